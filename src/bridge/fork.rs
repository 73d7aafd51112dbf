//! A fork: a new thread with a turn's conversation and files. The first thread has journaled the intent, and every
//! step from there can be taken again.

use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::sandbox::working_tree;
use threadkeeper_actors::session::{Command, Opening, Request};
use threadkeeper_actors::{Assignment, SendError, Setup};
use threadkeeper_journal::*;

use super::Bridge;
use super::workspace::{Start, Workspace};
use crate::render::markdown::shorten;
use crate::render::t;

impl Bridge {
    pub(super) async fn fork(
        &self,
        source: Workspace<'_>,
        assignment: &Assignment,
        fork: &Fork,
    ) -> Result<JobOutcome, String> {
        let (renderer, site) = (source.project.renderer(), &assignment.job.site);
        let key = format!("fork:{}:{}", source.thread, assignment.job.id);
        let starter = t!(
            renderer,
            "fork-starter",
            number = fork.number,
            turn = fork.turn.0,
            source = renderer.thread(&assignment.thread)
        );
        let placed = self.place_thread(source.thread, &key, renderer.remark(&starter).swap_remove(0)).await?;

        let own_branch =
            placed.is_none().then(|| format!("threadkeeper/{}-fork-{}", source.thread, fork.number));
        let target = Workspace { thread: placed.map_or(source.thread, |(thread, _)| thread), ..source };
        let (_, branch) = target.worktree_for(own_branch.as_deref());
        let dir = target
            .create_worktree((source, &site.dir), own_branch.as_deref(), Start::Commit(fork.head.as_deref()))
            .await?;
        let forked = |left| JobOutcome::Forked {
            thread: placed.map(|(thread, _)| thread),
            dir: dir.clone(),
            branch,
            left,
        };
        // People may have worked there since.
        if placed.is_some() && self.knows(target.thread).await {
            return Ok(forked(Vec::new()));
        }
        let after = match &fork.files {
            Some(files) => files.clone(),
            None => source.checkpoints(site).await?.take().await?,
        };
        let tree = working_tree(&dir).ok_or("the new worktree is gone")?.top;
        let checkpoints = target.checkpoints(&Site { dir: dir.clone(), tree }).await?;
        let restored = checkpoints.restore(&Span::new(checkpoints.look().await?, after)).await?;
        let outcome =
            forked(if let JobOutcome::Restored { left, .. } = restored { left } else { Vec::new() });
        drop(checkpoints);

        let Some((thread, place)) = placed else { return Ok(outcome) };
        if thread.is_local()
            && let Some(author) = self.author_of(source.thread).await
        {
            self.set_author(thread, author).await.map_err(|error| error.to_string())?;
        }
        let mut fork = fork.clone();
        if let Some(point) = &mut fork.heritage.point {
            // If this fails the agent cannot branch off, and gets the recap.
            let _ = self
                .lend_session(source, &fork.settings, &point.session, thread)
                .await
                .map(|lent| point.session = lent);
        }
        let title =
            t!(renderer, "fork-title", title = shorten(&assignment.thread.title, 60), number = fork.number);
        let opening = Opening {
            place,
            project: source.project.name.clone(),
            title,
            settings: Settings { dir, ..fork.settings.clone() },
        };
        let begin = Request::BeginAsFork { source: assignment.thread.clone(), fork: Box::new(fork) };
        match self
            .router
            .send(
                thread,
                Some(IdempotencyKey::key(thread, &key)),
                Command::Open { opening, then: Box::new(begin.into()) },
            )
            .await
        {
            Ok(_) | Err(SendError::Duplicate) => Ok(outcome),
            Err(error) => Err(renderer.failure(&error).unwrap_or_default()),
        }
    }

    /// Makes a session that the agent of `from` can see known to the agent of the thread `to`. Returns its id there.
    pub(super) async fn lend_session(
        &self,
        from: Workspace<'_>,
        settings: &Settings,
        session: &str,
        to: StreamId,
    ) -> Result<String, String> {
        let state_dir = |thread| ThreadDir::of(&from.config.data_dir, thread).state_dir();
        let mut launch = from
            .config
            .launch(from.thread, &from.project.name, settings)
            .map_err(|cause| from.project.renderer().cause(&cause))?;
        launch.state_dir = state_dir(from.thread);
        let (session, to) = (session.to_owned(), state_dir(to));
        let lending = tokio::task::spawn_blocking(move || {
            (launch.dialect.driver().sessions.lend)(&launch, &session, &to)
        });
        lending.await.map_err(std::io::Error::other).flatten().map_err(|error| error.to_string())
    }
}
