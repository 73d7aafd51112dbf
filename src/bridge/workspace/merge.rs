//! Brings a worktree's work onto another branch.
//!
//! The plan makes every commit, and moves no branch. The merge only moves the branches to those commits. So what
//! lands is what was shown, a conflict changes nothing, and a second try finds that there is nothing left to do.

use std::path::PathBuf;

use threadkeeper_actors::sandbox::working_tree;
use threadkeeper_journal::{Holder, JobOutcome, Merge, Obstacle, Site};

use super::checkpoints::count;
use super::commit::{commit_aside, commit_tree, current_branch, require_no_merge, uncommitted};
use super::git::{Git, fields, names};
use super::nested::require_no_nested_work;
use super::{Result, Workspace, worktrees};

impl Workspace<'_> {
    pub async fn plan_merge(self, site: &Site, message: &str, into: Option<&str>) -> Result<JobOutcome> {
        let git = self.locked_git(&site.dir, &[]).await?;
        require_no_merge(&git).await?;
        let branch = current_branch(&git).await?;
        let into = match into {
            Some(into) => into.to_owned(),
            None => self
                .base_of(&git, &branch)
                .await
                .ok_or("it is not known which branch this came from; name one: /merge BRANCH")?,
        };
        let onto = tip_of(&git, &into).await?;
        if into == branch {
            return Err(format!("this is the branch {into} itself; /commit commits to it"));
        }
        let (head, tip) = commit_aside(&git, message).await?;
        require_no_nested_work(&git.at(&site.tree), &tip).await?;
        if is_ancestor(&git, &tip, &onto).await? {
            return merged(&git, into).await;
        }
        let result = if is_ancestor(&git, &onto, &tip).await? {
            tip.clone()
        } else {
            let merging = git
                .run(
                    "git",
                    &["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &onto, &tip],
                    &[],
                )
                .await?;
            if merging.code == Some(1) && !merging.stdout.is_empty() {
                return Ok(JobOutcome::MergeBlocked {
                    into,
                    obstacle: Obstacle::Conflict {},
                    files: names(fields(&merging.stdout).skip(1)),
                });
            }
            let tree = names(fields(&merging.success()?)).concat();
            commit_tree(&git, &tree, &[&onto, &tip], &format!("Merge branch '{branch}' into {into}")).await?
        };
        if let Some(blocked) = self.dirt_in(self.checkout_of(&git, &into).await?, &into, &result).await? {
            return Ok(blocked);
        }
        let commits =
            git.text(&["rev-list", "--count", &format!("{onto}..{tip}")]).await?.parse().unwrap_or_default();
        let changes = count(&git, &onto, &result).await?;
        Ok(JobOutcome::MergePlanned {
            merge: Box::new(Merge { branch, head, tip, into, onto, result, commits, changes }),
        })
    }

    pub async fn merge(
        self,
        site: &Site,
        merge: &Merge,
        take_tree: impl Fn(&std::path::Path) -> std::result::Result<(), Holder>,
    ) -> Result<JobOutcome> {
        let Merge { branch, head, tip, into, onto, result, .. } = merge;
        let git = self.locked_git(&site.dir, &[]).await?;
        let now = tip_of(&git, into).await?;
        if !is_ancestor(&git, result, &now).await? {
            if now != *onto {
                return Err(format!(
                    "{into} has moved since this was shown, so nothing was changed; /merge shows it anew"
                ));
            }
            let checkout = self.checkout_of(&git, into).await?;
            if let Some(holder) = checkout.as_deref().and_then(|checkout| take_tree(checkout).err()) {
                return Ok(JobOutcome::TreeBusy { holder });
            } else if let Some(blocked) = self.dirt_in(checkout.clone(), into, result).await? {
                return Ok(blocked);
            }
            let forward =
                ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", result];
            match checkout {
                Some(checkout) => self.git(&checkout, &[])?.sharing_lock(&git).text(&forward).await?,
                // Unlike `update-ref`, this refuses a branch that is being rebased or bisected.
                None => git.text(&["branch", "--force", "--no-track", "--", into, result]).await?,
            };
        }
        // What was uncommitted here is now committed, unless somebody has moved this branch meanwhile.
        let _ = git.text(&["update-ref", "-m", "commit", &format!("refs/heads/{branch}"), tip, head]).await;
        if head != tip && git.text(&["rev-parse", "HEAD"]).await.as_ref() == Ok(tip) {
            let _ = git.text(&["reset", "--quiet"]).await;
        }
        merged(&git, into.clone()).await
    }

    /// The working tree that has `branch`. An agent can forge that list, so only one of the project's counts.
    async fn checkout_of(self, git: &Git, branch: &str) -> Result<Option<PathBuf>> {
        let Some(found) =
            worktrees::all(git).await?.into_iter().find(|it| it.branch.as_deref() == Some(branch))
        else {
            return Ok(None);
        };
        let is_ours = self.project.roots().iter().any(|root| {
            working_tree(root).is_some_and(|tree| tree.top == found.path)
                || root
                    .canonicalize()
                    .is_ok_and(|root| found.path.canonicalize().is_ok_and(|path| path.starts_with(root)))
        });
        let elsewhere =
            format!("{branch} is checked out in {}, which is outside this project", found.path.display());
        if is_ours { Ok(Some(found.path)) } else { Err(elsewhere) }
    }

    async fn dirt_in(
        self,
        checkout: Option<PathBuf>,
        into: &str,
        result: &str,
    ) -> Result<Option<JobOutcome>> {
        let Some(dir) = checkout else { return Ok(None) };
        let git = self.git(&dir, &[])?;
        let added = git
            .feed(
                &["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", "HEAD", result],
                &[],
            )
            .await?;
        let in_the_way =
            fields(&added).filter(|path| dir.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir()));
        let files = names(uncommitted(&git, "no").await?.into_iter().chain(in_the_way.map(Into::into)));
        Ok((!files.is_empty()).then(|| JobOutcome::MergeBlocked {
            into: into.into(),
            obstacle: Obstacle::Dirty { dir },
            files,
        }))
    }
}

async fn tip_of(git: &Git, branch: &str) -> Result<String> {
    let tip = git.text(&["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).await;
    tip.map_err(|_| format!("there is no local branch {branch}; name one: /merge BRANCH"))
}

async fn is_ancestor(git: &Git, ancestor: &str, of: &str) -> Result<bool> {
    git.holds(&["merge-base", "--is-ancestor", ancestor, of]).await
}

async fn merged(git: &Git, into: String) -> Result<JobOutcome> {
    Ok(JobOutcome::Merged {
        commit: git.text(&["rev-parse", "--short", &format!("refs/heads/{into}")]).await?,
        into,
    })
}
