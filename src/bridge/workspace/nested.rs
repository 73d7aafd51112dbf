//! Repositories within a worktree. A commit holds nothing of one but a name, so what only that has is easily lost.

use std::path::{Path, PathBuf};

use super::Result;
use super::git::{Git, fields};

/// The repositories within a commit, each with the commit that it is at.
async fn submodules(git: &Git, commit: &str) -> Result<Vec<(PathBuf, String)>> {
    let listed = git
        .feed(&["ls-tree", "-r", "-d", "-z", "--format=%(objecttype) %(objectname)%x00%(path)", commit], &[])
        .await?;
    let listed: Vec<_> = fields(&listed).collect();
    let submodule =
        |[object, path]: &[&Path; 2]| Some((path.into(), object.to_str()?.strip_prefix("commit ")?.into()));
    Ok(listed.as_chunks().0.iter().filter_map(submodule).collect())
}

/// Those that `source` has, from there. That needs neither the network nor a credential.
pub async fn clone_submodules(git: &Git, source: &Path, worktree: &Path) -> Result<()> {
    let mut unvisited = vec![(source.to_owned(), worktree.to_owned())];
    while let Some((source, worktree)) = unvisited.pop() {
        for (path, commit) in submodules(&git.at(&worktree), "HEAD").await? {
            let (from, to) = (source.join(&path), worktree.join(&path));
            if from.join(".git").exists() {
                git.text(&[
                    "clone",
                    "--quiet",
                    "--no-checkout",
                    "--no-hardlinks",
                    "--",
                    &from.to_string_lossy(),
                    &to.to_string_lossy(),
                ])
                .await?;
                git.at(&to).text(&["checkout", "--quiet", "--detach", &commit]).await?;
                git.at(&to).text(&["update-ref", "refs/remotes/origin/threadkeeper-start", &commit]).await?;
                if let Ok(address) = git.at(&from).text(&["config", "remote.origin.url"]).await {
                    git.at(&to).text(&["config", "--", "remote.origin.url", &address]).await?;
                }
                unvisited.push((from, to));
            }
        }
    }
    Ok(())
}

pub async fn require_no_nested_work(git: &Git, commit: &str) -> Result<()> {
    let mut unvisited = vec![(git.dir.clone(), commit.to_owned())];
    while let Some((dir, commit)) = unvisited.pop() {
        for (path, _) in submodules(&git.at(&dir), &commit)
            .await?
            .iter()
            .filter(|(path, _)| dir.join(path).join(".git").exists())
        {
            require_pushed(&git.at(&dir), path).await?;
            unvisited.push((dir.join(path), "HEAD".into()));
        }
    }
    Ok(())
}

/// The same for those in directories that git ignores.
pub async fn require_no_ignored_work(git: &Git) -> Result<()> {
    let ignored = git.feed(&["ls-files", "--others", "--ignored", "--exclude-standard", "-z"], &[]).await?;
    for path in fields(&ignored).filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b"/")) {
        require_pushed(git, path).await?;
    }
    Ok(())
}

async fn require_pushed(git: &Git, path: &Path) -> Result<()> {
    let nested = git.at(&git.dir.join(path));
    let unpushed =
        nested.text(&["rev-list", "-1", "--exclude=refs/tags/*", "--all", "--not", "--remotes"]).await?;
    match (unpushed + &nested.text(&["status", "--porcelain", "--untracked-files=normal"]).await?).is_empty()
    {
        true => Ok(()),
        false => Err(format!(
            "the repository in {} has work that exists nowhere else; have it committed and pushed first",
            path.display()
        )),
    }
}
