//! What only tests do with the stand-in. `threadkeeper crash-test` is built without it.

mod commands;
mod gateway;
mod people;

pub use people::Draft;
