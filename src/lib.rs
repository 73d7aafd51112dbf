//! Threadkeeper's edges: the command line, the config, Discord, the terminal, and the words for it all.
//! The rules of a session are in `threadkeeper-actors`; `docs/architecture.md` has the map.
//!
//! This library exists for the binary and the fuzz targets, and has no API.

mod bridge;
mod cli;
mod commands;
mod config;
mod control;
mod crash_test;
mod demo;
mod discord;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;
mod git;
mod hosts;
mod import;
mod markdown;
mod operations;
mod service;
mod speech;
mod terminal;
mod text;
mod tools;
mod upkeep;
mod views;
mod voice;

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
            views::exit_code(&error)
        }
    }
}
