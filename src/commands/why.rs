use super::{Call, Planned};

pub async fn why(call: &Call<'_>) -> Planned {
    let _ = call.reply_to;
    Err(call.usage())
}
