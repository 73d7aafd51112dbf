//! Threadkeeper's edges: the command line, the config, Discord, the terminal, and the words for it all.
//! The rules of a session are in `threadkeeper-actors`; `docs/architecture.md` has the map.
//!
//! This library exists for the binary and the fuzz targets, and has no API.

mod admin;
mod bridge;
mod cli;
mod config;
mod frontend;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;
mod render;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

#[doc(hidden)]
pub fn main() -> ExitCode {
    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading, `head` say, has seen enough.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            admin::views::exit_code(&error)
        }
    }
}
