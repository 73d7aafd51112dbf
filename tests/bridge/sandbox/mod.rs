//! What an agent can reach, under each enforcer.

mod reach;
mod sockets;
mod work;

use crate::support::*;

/// Makes a test of `$test` for each enforcer.
macro_rules! under_both {
    ($test:ident) => {
        mod $test {
            #[test]
            fn bubblewrap() {
                super::$test("bubblewrap");
            }

            #[test]
            fn landlock() {
                super::$test("landlock");
            }
        }
    };
}
pub(crate) use under_both;

/// A bridge that is yet to be started.
fn rig(enforcer: &str, config: &str) -> Rig {
    Rig::new(&format!("sandbox.enforcer = '{enforcer}'\n{config}"))
}

/// What `script` prints, on either stream, when the thread's agent runs it.
#[track_caller]
fn output(rig: &Rig, thread: u64, script: &str) -> String {
    rig.write("agent/script.sh", script);
    rig.ask(thread, "@sh sh $TEST_ROOT/agent/script.sh > $TEST_ROOT/agent/output 2>&1\n@say ran", "ran");
    rig.read("agent/output")
}

/// Those of `paths`, below the rig's directory, for which the shell test `attempt` on `$f` succeeds.
#[track_caller]
fn where_it_can<'a>(rig: &Rig, thread: u64, attempt: &str, paths: &[&'a str]) -> Vec<&'a str> {
    let script = format!(
        "for p in {}; do f=$TEST_ROOT/$p; ({attempt}) >/dev/null 2>&1 && echo $p; done",
        paths.join(" ")
    );
    let printed = output(rig, thread, &script);
    paths.iter().copied().filter(|path| printed.lines().any(|line| line == *path)).collect()
}

const READ: &str = "grep -q . $f";
const WRITE: &str = "echo x >> $f";
