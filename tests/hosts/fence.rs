//! What the database refuses, whatever a host believes.

use std::time::Duration;

use threadkeeper_journal::*;

use crate::conformance::{STREAM, block_on, said, say};
use crate::server::Database;

/// Longer than any test, so that leases end only when a test turns the database's clock.
pub const LEASE: Duration = Duration::from_hours(1);

pub async fn join(database: &Database, host: &str) -> Journal {
    let journal = database.location(host).join().unwrap();
    renew(&journal).await.unwrap();
    journal
}

async fn renew(journal: &Journal) -> Result<(), Error> {
    let profile = Profile { lease: LEASE, detach_grace: LEASE, ..Profile::default() };
    journal.member().unwrap().renew(profile).await
}

fn lapse(database: &Database, host: &str, ago: &str) {
    database.sql(&format!(
        "UPDATE threadkeeper.hosts SET held_since = now() - interval '1 day';
         UPDATE threadkeeper.hosts SET expires = now() - interval '{ago}' WHERE name = '{host}'"
    ));
}

fn placed(head: &Head, host: &str, moving_to: Option<&str>) -> Append {
    let placement =
        Placement { host: host.into(), moving_to: moving_to.map(Into::into), ..Placement::default() };
    Append { summary: Summary { placement: Some(placement), ..Summary::default() }, ..say(head, host) }
}

/// The hosts `a` and `b`, and the head of a thread that lives on `a`.
async fn two_hosts(database: &Database) -> (Journal, Journal, Head) {
    let (a, b) = (join(database, "a").await, join(database, "b").await);
    let head = a.append(placed(&a.claim(STREAM).await.unwrap(), "a", None)).await.unwrap();
    (a, b, head)
}

needs_postgres! {
    fn a_host_whose_lease_ran_out_can_append_nothing_even_after_renewing() {
        let database = Database::create();
        block_on(async {
            let (a, b, head) = two_hosts(&database).await;
            let elsewhere = Err(Error::Elsewhere("a".into()));
            assert_eq!(b.claim(STREAM).await, elsewhere);
            assert_eq!(b.forget(STREAM, None).await, elsewhere.clone().map(drop));
            assert_eq!(database.location("guest").open().unwrap().claim(STREAM).await, elsewhere);

            lapse(&database, "a", "1s");
            assert!(matches!(a.append(say(&head, "late")).await, Err(Error::Storage(_))));
            let stand_in = b.claim(STREAM).await.unwrap();
            renew(&a).await.unwrap();
            assert_eq!(a.append(say(&head, "late")).await, Err(Error::Fenced));
            assert_eq!(b.append(say(&stand_in, "late")).await, elsewhere);
            assert_eq!(a.read(said).await.unwrap(), ["a"]);
        });
    }

    fn a_thread_changes_hosts_no_sooner_than_the_grace_after_a_lost_lease() {
        let database = Database::create();
        block_on(async {
            let (_a, b, _) = two_hosts(&database).await;
            lapse(&database, "a", "59 min");
            let head = b.append(placed(&b.claim(STREAM).await.unwrap(), "a", Some("b"))).await.unwrap();
            assert_eq!(b.append(placed(&head, "b", None)).await, Err(Error::Elsewhere("a".into())));
            assert_eq!(database.location("b").retire("a"), Err(Error::NotLongGone("a".into())));

            lapse(&database, "a", "1 hour");
            b.append(placed(&head, "b", None)).await.unwrap();
            assert_eq!(database.location("b").retire("a"), Ok(()));
        });
    }

    fn of_two_hosts_that_race_for_a_cause_one_gets_it() {
        let database = Database::create();
        block_on(async {
            let (a, b, _) = two_hosts(&database).await;
            for cause in (0..50).map(|id| IdempotencyKey::answering(MessageId(id))) {
                let outcomes = <[_; 2]>::from(tokio::join!(a.turn_away(cause.clone()), b.turn_away(cause)));
                assert!(outcomes.contains(&Ok(())) && outcomes.contains(&Err(Error::Duplicate)), "{outcomes:?}");
            }
        });
    }

    fn a_name_is_taken_for_as_long_as_its_lease_lasts() {
        let database = Database::create();
        block_on(async {
            let _a = join(&database, "a").await;
            let twin = Location::postgres(&database.data_dir("twin"), &database.url(), "a").unwrap().join().unwrap();
            assert_eq!(renew(&twin).await, Err(Error::NameTaken("a".into())));
            lapse(&database, "a", "1s");
            assert_eq!(renew(&twin).await, Ok(()));
        });
    }

    fn nobody_can_write_to_a_journal_that_was_replaced_or_migrated_under_them() {
        fn restore(database: &Database) {
            database.location("b").load::<Error>(Existing::Replace, []).unwrap();
        }
        fn start_over(database: &Database) {
            database.sql("DROP SCHEMA threadkeeper CASCADE");
            restore(database);
        }
        fn migrate(database: &Database) {
            database.sql("INSERT INTO threadkeeper.migrations VALUES (3)");
        }
        let errors = [Error::Replaced, Error::Replaced, Error::NewerSchema(3)];
        for (change, error) in [restore, start_over, migrate].into_iter().zip(errors) {
            let database = Database::create();
            restore(&database);
            let (a, guest) = (block_on(join(&database, "a")), database.location("guest").open().unwrap());
            lapse(&database, "a", "1s");
            change(&database);
            for writer in [&a, &guest] {
                assert!(matches!(block_on(writer.set_note("cursor".into(), 1)), Err(Error::Storage(_))));
                assert_eq!(block_on(writer.superseded()), error);
            }
            assert_eq!(block_on(renew(&a)), Err(error));
        }
    }

    fn the_journal_is_not_replaced_or_rewritten_under_a_running_host() {
        let database = Database::create();
        let (_a, other) = (block_on(join(&database, "a")), database.location("b"));
        assert_eq!(other.load(Existing::Replace, []), Err(Error::HostRunning("a".into())));
        assert_eq!(other.compact(), Err(Error::HostRunning("a".into())));
    }
}
