//! `/worktree`.

use threadkeeper_actors::session::{Change, Refusal, Request};
use threadkeeper_journal::Settings;

use super::{Call, Plan, Planned, change, is};
use crate::bridge::workspace::Start;
use crate::render::markdown::inline_code;
use crate::render::{short_path, t, tail_block};

pub async fn worktree(call: &Call<'_>) -> Planned {
    let is_removal = |word| ["remove", "rm", "delete"].iter().any(|keyword| is(word, keyword));
    match call.arguments()[..] {
        [word] if is(word, "list") || is(word, "ls") => list(call),
        [word] if is_removal(word) => remove(call, None).await,
        [word, branch] if is_removal(word) => remove(call, Some(branch)).await,
        [] => enter(call, None).await,
        [branch] => enter(call, Some(branch)).await,
        _ => Err(call.usage()),
    }
}

async fn enter(call: &Call<'_>, branch: Option<&str>) -> Planned {
    let settings = call.afresh_here()?;
    let source = if settings.dir.is_dir() { &settings.dir } else { &call.project.work_dir };
    let dir = call.workspace().create_worktree((call.workspace(), source), branch, Start::Base).await;
    let dir = dir.map_err(|error| t!(call.renderer, "worktree-failed", error = tail_block(&error)))?;
    change(Change::Worktree(Settings { dir, ..settings }))
}

fn list(call: &Call<'_>) -> Planned {
    let lines = call.workspace().worktrees().into_iter().map(|worktree| {
        let mark = if call.settings().dir.starts_with(&worktree.path) { " ◀" } else { "" };
        let branch = inline_code(worktree.branch.as_deref().unwrap_or("HEAD"), 200);
        format!("- {branch} · {}{mark}", inline_code(&short_path(&worktree.path), 300))
    });
    call.show(
        &lines
            .reduce(|list, line| format!("{list}\n{line}"))
            .unwrap_or_else(|| t!(call.renderer, "worktree-none")),
    )
}

/// The one that is named, or else the one in use, or else the only one.
async fn remove(call: &Call<'_>, branch: Option<&str>) -> Planned {
    let (renderer, session, all) = (call.renderer, call.session, call.workspace().worktrees());
    let in_use = all.iter().find(|worktree| call.settings().dir.starts_with(&worktree.path));
    let worktree = match (branch, &all[..]) {
        (_, []) => return Err(t!(renderer, "worktree-none")),
        (Some(_), _) => all.iter().find(|worktree| worktree.branch.as_deref() == branch),
        (None, [only]) => Some(only),
        (None, _) => in_use,
    };
    let which = || {
        t!(
            renderer,
            "worktree-which",
            choices = renderer.choices(all.iter().filter_map(|it| it.branch.as_ref()))
        )
    };
    let worktree = worktree.ok_or_else(which)?;
    let has_background = session.agent().is_some_and(|agent| !agent.background.is_empty());
    if session.turn().is_some()
        || session.jobs.current().is_some()
        || session.queue.next().is_some()
        || has_background
    {
        return Err(renderer.refusal(&Refusal::Busy));
    }
    let is_in_use = in_use.is_some_and(|it| it.path == worktree.path);
    let settings =
        Settings { dir: call.agent(&call.settings().agent)?.defaults.dir.clone(), ..call.afresh_here()? };
    let kept = call.workspace().remove_worktree(worktree).await;
    let kept = kept.map_err(|error| t!(renderer, "worktree-kept", error = tail_block(&error)))?;
    let told =
        Request::Say(renderer.remark(&t!(renderer, "worktree-removed", branch = inline_code(&kept, 200))));
    let leave = is_in_use.then_some(Request::Change(Change::NewConversation {
        name: None,
        settings,
        stop_before: None,
    }));
    Ok(Plan::Ask(Request::All([told].into_iter().chain(leave).collect())))
}
