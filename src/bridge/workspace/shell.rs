//! Runs a command line in a thread's directory and sandbox.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use threadkeeper_actors::Setup;
use threadkeeper_actors::confinement::CREDENTIAL_VARIABLES;
use tokio::io::AsyncReadExt;

use super::{Result, Workspace, said};

/// Of what it prints, the end is kept.
const KEPT_BYTES: usize = 32 << 10;
/// Ends the whole group once our end of stdin is closed: when the time is up, the job is dropped or we are killed.
const GUARD: &str = r#"exec 3<&0 </dev/null 2>&1; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & "$@" 3<&-"#;

pub struct Ran {
    /// `None` if it was killed.
    pub code: Option<i32>,
    pub output: String,
}

impl Workspace<'_> {
    pub async fn shell(self, dir: &Path, line: &str, limit: Duration) -> Result<Ran> {
        let sandbox = self.git(dir, &[])?;
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", GUARD, "sh"]).args(&sandbox.prefix).args(["sh", "-c", line]).current_dir(dir);
        let credentials =
            CREDENTIAL_VARIABLES.iter().filter(|_| !sandbox.prefix.is_empty()).map(|name| (*name).to_owned());
        for name in self.config.secret_variables().into_iter().chain(credentials) {
            command.env_remove(name);
        }
        command
            .env("TMPDIR", sandbox.scratch())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().map_err(said)?;
        let (lifeline, mut stdout) = (child.stdin.take(), child.stdout.take().expect("stdout is piped"));
        let waiting = async {
            let status = tokio::time::timeout(limit, child.wait()).await;
            drop(lifeline);
            status.ok().and_then(|status| status.ok()?.code())
        };
        let mut output = Vec::new();
        let reading = async {
            while stdout.read_buf(&mut output).await.is_ok_and(|length| length > 0) {
                output.drain(..output.len().saturating_sub(KEPT_BYTES));
                output.reserve(KEPT_BYTES);
            }
        };
        // A process that has left the group can keep the pipe open.
        let (code, _) = tokio::join!(waiting, tokio::time::timeout(limit + Duration::from_secs(1), reading));
        Ok(Ran { code, output: String::from_utf8_lossy(&output).into_owned() })
    }
}
