//! Both stores, and several hosts on PostgreSQL. `scripts/test-postgres` supplies the server.

/// Declares tests that `cargo test` leaves out, and says why.
macro_rules! needs_postgres {
    ($($test:item)+) => {$(
        #[test]
        #[ignore = "needs PostgreSQL: run scripts/test-postgres"]
        $test
    )+};
}

mod cluster;
mod conformance;
mod connection;
mod faults;
mod fence;
mod lapses;
mod measure;
mod moves;
mod outages;
mod proxy;
mod server;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
mod upkeep;
