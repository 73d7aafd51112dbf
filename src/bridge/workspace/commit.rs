//! Commits in the user's repository. Its filters run, in the sandbox, since one may encrypt. Its hooks do not.

use std::path::{Path, PathBuf};

use threadkeeper_journal::{JobOutcome, Site, Span};

use super::git::{Git, fields, in_question, listing, names};
use super::nested::require_no_nested_work;
use super::{Result, Workspace};

impl Workspace<'_> {
    /// Commits the files that `spans` changed. Any other is a person's, or is asked about where that is not certain.
    /// Done again, it finds nothing left to commit.
    pub async fn commit(
        self,
        site: &Site,
        message: &str,
        spans: Option<&[Span]>,
        agreed: &[String],
    ) -> Result<JobOutcome> {
        let (is_worktree, has_checkpoints) = (self.owns(&site.dir), self.project.policy.checkpoints);
        let spans = spans.filter(|_| has_checkpoints);
        let own = match spans {
            Some(spans) => self.checkpoints(site).await?.touched(spans).await?,
            None => Default::default(),
        };
        let git = self.locked_git(&site.dir, &[]).await?;
        require_no_merge(&git).await?;
        if is_worktree {
            require_no_nested_work(&git.at(&site.tree), "HEAD").await?;
        }
        let is_own = |path: &PathBuf| {
            (is_worktree && !has_checkpoints) || own.iter().any(|file| file.starts_with(path))
        };
        let (mut paths, mut others): (Vec<_>, Vec<_>) =
            uncommitted(&git, "all").await?.into_iter().partition(is_own);
        if is_worktree || spans.is_none() {
            if let Some(files) = in_question(&others, agreed)? {
                return Ok(JobOutcome::NotOurs { files, branch: None });
            }
            paths.append(&mut others);
        }
        if !paths.is_empty() {
            commit_only(&git.at(&site.tree), paths, message).await?;
        }
        let latest = git.text(&["log", "-1", "--no-show-signature", "--format=%h %s"]).await?;
        let (commit, subject) = latest.split_once(' ').unwrap_or((&latest, ""));
        Ok(JobOutcome::Committed {
            commit: commit.into(),
            subject: subject.chars().take(200).collect(),
            left: names(others),
        })
    }
}

/// Leaves whatever else is staged as it is. A file that was untracked and is now ignored stays out, which
/// `git commit --only` would put back.
async fn commit_only(git: &Git, mut paths: Vec<PathBuf>, message: &str) -> Result<()> {
    let relative = listing(paths.iter().map(|path| Path::new(".").join(path)));
    let ignored = git.run("git", &["check-ignore", "-z", "--stdin"], &relative).await?.stdout;
    let ignored: Vec<_> = fields(&ignored).filter_map(|path| path.strip_prefix(".").ok()).collect();
    paths.retain(|path| !ignored.contains(&path.as_path()));
    let (index, _) = git.with_scratch_index();
    if git.holds(&["rev-parse", "--quiet", "--verify", "HEAD"]).await? {
        index.text(&["read-tree", "HEAD"]).await?;
    }
    for git in [git, &index] {
        git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &listing(&paths))
            .await?;
    }
    index.feed(&["update-index", "--force-remove", "-z", "--stdin"], &listing(ignored)).await?;
    index.text(&["commit", "--quiet", "--cleanup=whitespace", "--message", message]).await.map(drop)
}

/// The changed files below git's directory, from the top of its working tree. `untracked` is `all` or `no`.
pub(super) async fn uncommitted(git: &Git, untracked: &str) -> Result<Vec<PathBuf>> {
    let untracked = format!("--untracked-files={untracked}");
    let status = [
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--ignore-submodules=dirty",
        &untracked,
        "--",
        ".",
    ];
    let status = git.feed(&status, &[]).await?;
    // Each begins with two letters and a space. One that ends in a slash is a repository of its own.
    let paths = fields(&status)
        .filter_map(|line| line.as_os_str().as_encoded_bytes().get(3..))
        .filter(|path| !path.ends_with(b"/"));
    Ok(paths.flat_map(fields).map(Into::into).collect())
}

/// Its conflict markers would be committed, and its other parent forgotten.
pub(super) async fn require_no_merge(git: &Git) -> Result<()> {
    let is_merging = git.holds(&["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).await?;
    if is_merging || !git.text(&["ls-files", "--unmerged"]).await?.is_empty() {
        return Err("a merge or a rebase is unfinished here; ask the agent to finish it".into());
    }
    Ok(())
}

/// A commit of `tree` that no branch has.
pub(super) async fn commit_tree(git: &Git, tree: &str, parents: &[&str], message: &str) -> Result<String> {
    let signs = git.text(&["config", "--bool", "commit.gpgSign"]).await.is_ok_and(|value| value == "true");
    let parents = parents.iter().flat_map(|parent| ["-p", parent]);
    git.text(&Vec::from_iter(
        ["commit-tree", tree, "-m", message].into_iter().chain(parents).chain(signs.then_some("-S")),
    ))
    .await
}

/// `HEAD`, and a commit on top of it with all that is uncommitted. They are the same if nothing is.
pub(super) async fn commit_aside(git: &Git, message: &str) -> Result<(String, String)> {
    let (head, index) =
        (git.text(&["rev-parse", "--verify", "HEAD"]).await?, git.with_copy_of_index().await?);
    index.text(&["add", "--all", "--sparse", "--", ":/"]).await?;
    let tree = index.text(&["write-tree"]).await?;
    let is_same = tree == git.text(&["rev-parse", "HEAD^{tree}"]).await?;
    Ok((head.clone(), if is_same { head } else { commit_tree(git, &tree, &[&head], message).await? }))
}

pub(super) async fn current_branch(git: &Git) -> Result<String> {
    let branch = git.text(&["branch", "--show-current"]).await?;
    Some(branch)
        .filter(|branch| !branch.is_empty())
        .ok_or("no branch is checked out here; ask the agent to make one".into())
}
