use super::{Call, Planned};

pub async fn remind(call: &Call<'_>) -> Planned {
    let _ = call.reply_to;
    Err(call.usage())
}

pub async fn monitor(call: &Call<'_>) -> Planned {
    let _ = call.reply_to;
    Err(call.usage())
}

pub async fn reminders(call: &Call<'_>) -> Planned {
    let _ = call.reply_to;
    Err(call.usage())
}
