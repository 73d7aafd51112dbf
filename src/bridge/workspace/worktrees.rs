//! A thread's own git worktrees, from their making to their removal.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use threadkeeper_journal::{private_dir, sha256};

use super::commit::commit_aside;
use super::git::Git;
use super::nested::{clone_submodules, require_no_ignored_work, require_no_nested_work};
use super::{Result, Workspace, said};

const SETUP_LIMIT: Duration = Duration::from_mins(20);
/// Beside a worktree, for as long as it lacks its submodules and copies, and until its set-up command has run.
const UNFURNISHED: &str = "unfurnished";
const NOT_SET_UP: &str = "not-set-up";

pub struct Worktree {
    pub path: PathBuf,
    pub branch: Option<String>,
}

/// Where a new branch begins.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// At the project's base branch, or else where the source is.
    Base,
    /// At this commit, or else where the source is.
    Commit(Option<&'a str>),
}

/// Those of the repository, its main one included.
pub(super) async fn all(git: &Git) -> Result<Vec<Worktree>> {
    let mut found = Vec::<Worktree>::new();
    for line in git.text(&["worktree", "list", "--porcelain", "-z"]).await?.split('\0') {
        match (line.strip_prefix("worktree "), line.strip_prefix("branch refs/heads/"), found.last_mut()) {
            (Some(path), ..) => found.push(Worktree { path: path.into(), branch: None }),
            (_, Some(branch), Some(worktree)) => worktree.branch = Some(branch.into()),
            _ => {}
        }
    }
    Ok(found)
}

impl Workspace<'_> {
    /// The thread's, in whichever repository.
    pub fn worktrees(self) -> Vec<Worktree> {
        let paths =
            fs::read_dir(self.worktree_root()).into_iter().flatten().flatten().map(|entry| entry.path());
        let branch = |path: &Path| threadkeeper_actors::sandbox::working_tree(path)?.branch;
        let mut found: Vec<_> =
            paths.filter(|path| path.is_dir()).map(|path| Worktree { branch: branch(&path), path }).collect();
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found
    }

    /// Where the worktree of `branch` is, and that branch. Asking again names the same, so a crash leaves no second one.
    pub fn worktree_for(self, branch: Option<&str>) -> (PathBuf, String) {
        let Some(branch) = branch else {
            return (self.worktree_root().join("default"), format!("threadkeeper/{}", self.thread));
        };
        let existing =
            self.worktrees().into_iter().find(|worktree| worktree.branch.as_deref() == Some(branch));
        // Build tools stumble over most signs in a path.
        let plain: String =
            branch.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(60).collect();
        let name = if plain == branch {
            format!("branch-{plain}")
        } else {
            format!("branch-{plain}-{}", &sha256(branch)[..6])
        };
        (
            existing.map_or_else(|| self.worktree_root().join(name), |worktree| worktree.path),
            branch.to_owned(),
        )
    }

    /// Checks `branch` out, creating it if need be. Returns the directory that corresponds to `source`, in which
    /// `owner` works.
    pub async fn create_worktree(
        self,
        (owner, source): (Workspace<'_>, &Path),
        branch: Option<&str>,
        start: Start<'_>,
    ) -> Result<PathBuf> {
        let (root, (path, branch)) = (self.worktree_root(), self.worktree_for(branch));
        private_dir(&root).map_err(said)?;
        let registry = threadkeeper_actors::sandbox::worktree_registry(source);
        let git = owner.locked_git(source, &[&root, registry.as_ref().unwrap_or(&root)]).await?;
        // Files that are checked out without their filter would go through it twice at the next commit.
        if git.prefix.is_empty() && git.uses_any(&git.own_filters().await?).await? {
            return Err(
                "this repository has a filter of its own, which we run only in the sandbox; turn that on"
                    .into(),
            );
        }
        let below_top = git.text(&["rev-parse", "--show-prefix"]).await?;
        if branch.starts_with('-')
            || git.text(&["check-ref-format", &format!("refs/heads/{branch}")]).await.is_err()
        {
            return Err(format!("'{branch}' is not a valid branch name"));
        }
        let repository = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        if path.with_extension(UNFURNISHED).exists() || !path.join(".git").exists() {
            self.add_worktree(&git, &path, &branch, start).await?;
        } else if git.at(&path).text(&repository).await.ok() != Some(git.text(&repository).await?) {
            return Err("this thread has that worktree of another repository; name another branch".into());
        }
        let dir: PathBuf = path.join(below_top).components().collect();
        git.run("mkdir", &["-p", "--", &dir.to_string_lossy()], &[]).await?.success().map(|_| dir)
    }

    async fn add_worktree(self, git: &Git, path: &Path, branch: &str, start: Start<'_>) -> Result<()> {
        let (shown, source) =
            (path.to_string_lossy(), PathBuf::from(git.text(&["rev-parse", "--show-toplevel"]).await?));
        if path.with_extension(UNFURNISHED).exists() {
            let _ = fs::remove_dir_all(path);
        }
        // Git still counts a worktree whose directory was deleted, and its branch as checked out.
        let _ = git.unconfined().text(&["worktree", "unlock", "--", &shown]).await;
        if !path.exists() {
            let _ = git.unconfined().text(&["worktree", "remove", "--", &shown]).await;
        }
        [UNFURNISHED, NOT_SET_UP]
            .iter()
            .try_for_each(|mark| fs::write(path.with_extension(mark), ""))
            .map_err(said)?;
        let here = git.text(&["branch", "--show-current"]).await?;
        let base = match &self.project.worktrees.base {
            Some(base) if matches!(start, Start::Base) => Some(base.clone()),
            _ => recorded_base(git, &here).await.or(Some(here).filter(|here| !here.is_empty())),
        };
        if !has_branch(git, branch).await? {
            let upstream = remote_branch(git, branch).await?;
            let start = match (start, &self.project.worktrees.base) {
                _ if upstream.is_some() => upstream.clone(),
                (Start::Base, Some(base)) if has_branch(git, base).await? => {
                    Some(format!("refs/heads/{base}"))
                }
                (Start::Base, Some(base)) => Some(
                    remote_branch(git, base)
                        .await?
                        .ok_or(format!("`worktree_base` is {base}, and there is no such branch"))?,
                ),
                (Start::Base, None) => None,
                (Start::Commit(commit), _) => commit.map(str::to_owned),
            };
            git.text(&["branch", "--no-track", "--", branch, start.as_deref().unwrap_or("HEAD")]).await?;
            // The sandbox guards the config, and writing that runs no program.
            if let Some(upstream) = upstream {
                git.unconfined().text(&["branch", "--set-upstream-to", &upstream, "--", branch]).await?;
            }
        }
        git.text(&["worktree", "add", "--quiet", "--", &shown, branch]).await?;
        if let (Some(base), None) = (base, recorded_base(git, branch).await) {
            git.unconfined().text(&["config", "--", &base_key(branch), &base]).await?;
        }
        clone_submodules(&git.clone().setting("protocol.file.allow", "always"), &source, path).await?;
        for file in self.project.worktrees.copy.iter().filter(|file| source.join(file).exists()) {
            let (from, to) = (source.join(file), path.join(file));
            let parent = to.parent().unwrap_or(path).to_string_lossy();
            git.run("mkdir", &["-p", "--", &parent], &[]).await?.success()?;
            git.run("cp", &["-RpH", "--", &from.to_string_lossy(), &parent], &[]).await?.success()?;
        }
        fs::remove_file(path.with_extension(UNFURNISHED)).map_err(said)
    }

    /// Runs the project's set-up command, if `dir` is in a new worktree. One that fails is not tried again.
    pub async fn set_up(self, dir: &Path) -> Result<()> {
        let root = self.worktree_root();
        let mark = dir
            .ancestors()
            .find(|it| it.parent() == Some(&root))
            .map(|worktree| worktree.with_extension(NOT_SET_UP));
        let Some(mark) = mark.filter(|mark| mark.exists()) else { return Ok(()) };
        let ran = match &self.project.worktrees.setup {
            Some(line) => Some(self.shell(dir, line, SETUP_LIMIT).await?),
            None => None,
        };
        fs::remove_file(mark).map_err(said)?;
        ran.filter(|ran| ran.code != Some(0)).map_or(Ok(()), |ran| Err(ran.output))
    }

    /// The branch that `branch` came from.
    pub(super) async fn base_of(self, git: &Git, branch: &str) -> Option<String> {
        let known = recorded_base(git, branch).await.or(self.project.worktrees.base.clone());
        known.or(all(git).await.ok()?.into_iter().next()?.branch)
    }

    /// Commits what is uncommitted, and then deletes the worktree. Returns the branch that has its work.
    pub async fn remove_worktree(self, Worktree { path, branch }: &Worktree) -> Result<String> {
        let git = self.git(path, &[])?.setting("commit.gpgSign", "false");
        let git = ["AUTHOR", "COMMITTER"].iter().fold(git, |git, role| {
            git.with(format!("GIT_{role}_NAME"), "Threadkeeper").with(format!("GIT_{role}_EMAIL"), "")
        });
        if Path::new(&git.text(&["rev-parse", "--show-toplevel"]).await?)
            != path.canonicalize().map_err(said)?
        {
            return Err(format!(
                "{} is no longer a worktree, and may hold the only copy of its files",
                path.display()
            ));
        }
        let (head, tip) = commit_aside(&git, "Keep the uncommitted work of a removed worktree").await?;
        require_no_nested_work(&git, &tip).await?;
        require_no_ignored_work(&git).await?;
        let kept = branch.clone().unwrap_or_else(|| format!("threadkeeper/{}-{}", self.thread, &tip[..8]));
        git.text(&Vec::from_iter(
            ["update-ref", &format!("refs/heads/{kept}"), &tip]
                .into_iter()
                .chain(branch.as_ref().map(|_| &*head)),
        ))
        .await?;
        let repository =
            PathBuf::from(git.text(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await?);
        let doomed = path.clone();
        tokio::task::spawn_blocking(|| fs::remove_dir_all(doomed)).await.map_err(said)?.map_err(said)?;
        let _ = [UNFURNISHED, NOT_SET_UP].map(|mark| fs::remove_file(path.with_extension(mark)));
        let _ = git
            .unconfined()
            .at(&repository)
            .text(&["worktree", "remove", "--", &path.to_string_lossy()])
            .await;
        Ok(kept)
    }
}

fn base_key(branch: &str) -> String {
    format!("branch.{branch}.threadkeeperBase")
}

async fn recorded_base(git: &Git, branch: &str) -> Option<String> {
    git.text(&["config", "--", &base_key(branch)]).await.ok()
}

async fn has_branch(git: &Git, branch: &str) -> Result<bool> {
    git.holds(&["show-ref", "--quiet", "--verify", &format!("refs/heads/{branch}")]).await
}

/// A fetched branch of that name, from `origin` if several remotes have one.
async fn remote_branch(git: &Git, branch: &str) -> Result<Option<String>> {
    let found =
        git.text(&["for-each-ref", "--format=%(refname)", &format!("refs/remotes/*/{branch}")]).await?;
    Ok(found.lines().min_by_key(|name| !name.starts_with("refs/remotes/origin/")).map(str::to_owned))
}
