//! Events and notices as words. Nothing here knows an actor or a socket.

mod catalogue;
mod control;
pub mod history;
pub mod markdown;
mod notices;
pub mod plain;

pub(crate) use self::catalogue::t;
pub use self::catalogue::translate;
pub use self::control::{Control, ReminderButton};
pub use self::notices::*;
