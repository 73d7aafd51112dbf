//! What a thread, or one of its turns, has changed.

use std::path::{Path, PathBuf};

use threadkeeper_actors::session::{Session, Step};
use threadkeeper_journal::{Checkpoint, Site, Span};

use super::git::Git;
use super::{Result, Workspace};

/// Within what Discord takes as one file.
const MAX_PATCH: usize = 8 << 20;
/// Whatever the user's config says about output.
const PLAIN: [&str; 7] = [
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--find-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

#[derive(Default)]
pub struct Diff {
    /// Empty if nothing has changed.
    pub summary: String,
    /// As git printed it, whatever the files' encoding. `None` if it is too large.
    pub patch: Option<Vec<u8>>,
    /// The files that have changed, and that no checkpoint has.
    pub too_large: Vec<String>,
}

pub enum Scope<'a> {
    /// Below this path, which starts at the conversation's directory.
    Thread(&'a Path),
    Turn(&'a Step),
}

impl Workspace<'_> {
    pub async fn diff(self, session: &Session, scope: Scope<'_>) -> Result<Diff> {
        let running = session.turn().filter(|turn| turn.is_in_flight());
        let running =
            running.and_then(|turn| Some((turn.id, &turn.prepared.as_ref()?.site, turn.checkpoint()?)));
        match scope {
            Scope::Turn(step) => {
                let running = running.filter(|(turn, ..)| *turn == step.last);
                let site = running.map(|(_, site, _)| site).or(step.end.as_ref().map(|(site, ..)| site));
                let before = running.map(|(.., before)| before);
                let Some((site, base)) = site.zip(step.spans.first().map(|span| &span.before).or(before))
                else {
                    return Ok(Diff::default());
                };
                let end = step.spans.last().filter(|_| running.is_none()).map(|span| &span.after);
                self.compare(site, (base, end), (Some(step.spans.clone()), before), Path::new("")).await
            }
            Scope::Thread(below) => {
                let dir = &session.conversations.current().settings.dir;
                let Some(base) = session.history.base(dir).filter(|_| self.project.policy.checkpoints) else {
                    return self.uncommitted(dir, below).await;
                };
                let before = running.filter(|(_, site, _)| site.dir == *dir).map(|(.., before)| before);
                self.compare(&base.site, (&base.checkpoint, None), (self.own_spans(session), before), below)
                    .await
            }
        }
    }

    /// What tells the thread's changes from other people's. `None` if all are its own, or if that is not known.
    fn own_spans(self, session: &Session) -> Option<Vec<Span>> {
        let dir = &session.conversations.current().settings.dir;
        session.history.spans_in(dir).filter(|_| self.project.policy.checkpoints && !self.owns(dir))
    }

    /// From `base` to `end`, or to now. With `spans`, only the files that those changed, or a turn has since `running`.
    async fn compare(
        self,
        site: &Site,
        (base, end): (&Checkpoint, Option<&Checkpoint>),
        (spans, running): (Option<Vec<Span>>, Option<&Checkpoint>),
        below: &Path,
    ) -> Result<Diff> {
        let checkpoints = self.checkpoints(site).await?;
        let end = match end {
            Some(end) => end.clone(),
            None => checkpoints.look().await?,
        };
        let running = running.map(|before| Span::new(before.clone(), end.clone()));
        let own = match spans {
            Some(spans) => {
                Some(checkpoints.touched(&Vec::from_iter(spans.into_iter().chain(running))).await?)
            }
            None => None,
        };
        let below = threadkeeper_actors::sandbox::real_path(&site.dir).join(below);
        let below: PathBuf =
            below.strip_prefix(&site.tree).map_err(|_| "that path is outside the working tree")?.into();
        let is_wanted =
            |path: &Path| path.starts_with(&below) && own.as_ref().is_none_or(|own| own.contains(path));
        let end = checkpoints.narrow(base, &end, is_wanted).await?;
        let diff =
            print(checkpoints.git(), &["--ignore-submodules", "--end-of-options", &base.0, &end.0]).await?;
        Ok(Diff { too_large: checkpoints.count(base, &end).await?.too_large, ..diff })
    }

    /// For a thread that has no checkpoint of `dir`.
    async fn uncommitted(self, dir: &Path, below: &Path) -> Result<Diff> {
        let git = self.git(dir, &[])?.without_filters().await?.with_copy_of_index().await?;
        // It fails for a nested repository that has no commit, and still marks the rest.
        git.run("git", &["add", "--intent-to-add", "--sparse", "--ignore-errors", "--", "."], &[]).await?;
        let base = match git.text(&["rev-parse", "--verify", "HEAD"]).await {
            Ok(head) => head,
            Err(_) => git.text(&["hash-object", "-t", "tree", "/dev/null"]).await?,
        };
        let below = format!(":(literal){}", Path::new(".").join(below).display());
        print(&git, &["--ignore-submodules=dirty", "--submodule=short", &base, "--", &below]).await
    }
}

async fn print(git: &Git, what: &[&str]) -> Result<Diff> {
    let args = |format| [&["diff", format], &PLAIN[..], what].concat();
    let summary = git.text(&args("--stat=40,24,25")).await?;
    let patch = git.feed(&args("--unified=3"), &[]).await.ok().filter(|patch| patch.len() <= MAX_PATCH);
    Ok(Diff { summary, patch, too_large: Vec::new() })
}
