//! Commands that look at what turns did, and take it back.

use std::path::{Component, Path, PathBuf};

use threadkeeper_actors::session::{Extent, Refusal, Request, Session};
use threadkeeper_journal::{Media, TurnId, Upload};

use super::{Call, Plan, Planned, is};
use crate::bridge::workspace::{Diff, Scope, Workspace};
use crate::config::text::printable;
use crate::render::markdown::{code_block, inline_code};
use crate::render::{t, tail_block};

/// A patch of this size can be read on a phone without opening a file.
const INLINE_BYTES: usize = 1500;

/// As people write one: `3`, `#3` or `３`.
fn number(word: &str) -> Option<u64> {
    threadkeeper_actors::session::plainly(word)
        .trim_start_matches('#')
        .parse()
        .ok()
        .filter(|number| *number > 0)
}

pub async fn undo(call: &Call<'_>) -> Planned {
    let extent = match call.arguments()[..] {
        [] => Extent::Latest(1),
        [count] if let Some(count) = number(count) => Extent::Latest(count.try_into().unwrap_or(usize::MAX)),
        [word, turn]
            if is(word, "turn")
                && let Some(turn) = number(turn) =>
        {
            Extent::Turn(TurnId(turn))
        }
        _ => return Err(call.usage()),
    };
    Ok(Plan::Ask(Request::Undo(extent)))
}

pub async fn redo(call: &Call<'_>) -> Planned {
    call.require_no_arguments().map(|()| Plan::Ask(Request::Redo))
}

pub async fn fork(call: &Call<'_>) -> Planned {
    call.require_project()?;
    Ok(Plan::Ask(Request::Fork(match call.arguments()[..] {
        [] => None,
        [turn] => Some(TurnId(number(turn).ok_or_else(|| call.usage())?)),
        [word, turn]
            if is(word, "turn")
                && let Some(turn) = number(turn) =>
        {
            Some(TurnId(turn))
        }
        _ => return Err(call.usage()),
    })))
}

/// What the thread has changed `below` its directory, or what its `turn` has.
pub async fn changes(
    workspace: Workspace<'_>,
    session: &Session,
    turn: Option<TurnId>,
    below: &Path,
) -> Result<Diff, String> {
    let renderer = workspace.project.renderer();
    let scope = match turn.map(|turn| session.history.step(turn)) {
        Some(None) => return Err(renderer.refusal(&Refusal::NoSuchTurn)),
        Some(Some(step)) if step.is_unrecorded => {
            return Err(renderer.refusal(&Refusal::NoCheckpoint { turn: step.last }));
        }
        Some(Some(step)) => Scope::Turn(step),
        None => Scope::Thread(below),
    };
    workspace
        .diff(session, scope)
        .await
        .map_err(|error| t!(renderer, "diff-failed", error = tail_block(&error)))
}

pub async fn diff(call: &Call<'_>) -> Planned {
    call.require_project()?;
    let (renderer, latest) = (call.renderer, call.session.history.steps().next_back());
    let turn = match call.arguments()[..] {
        [word] if is(word, "turn") => Some(latest.map(|step| step.last).unwrap_or_default()),
        [word, turn] if is(word, "turn") => Some(TurnId(number(turn).ok_or_else(|| call.usage())?)),
        _ => None,
    };
    let below = if turn.is_none() { call.path_below(call.whole_argument())? } else { PathBuf::new() };
    let nothing = match turn {
        Some(turn) => t!(renderer, "diff-empty-turn", turn = turn.0),
        None if call.args.is_empty() => t!(renderer, "diff-empty"),
        None => t!(renderer, "diff-empty-path", path = inline_code(call.whole_argument(), 200)),
    };
    let Diff { summary, patch, too_large } = changes(call.workspace(), call.session, turn, &below).await?;
    let too_large = renderer.too_large(&too_large);
    if summary.is_empty() {
        return call.show(&too_large.unwrap_or(nothing));
    }
    let summary = [code_block("", &summary)].into_iter().chain(too_large).collect::<Vec<_>>().join("\n");
    let Some(patch) = patch else {
        return call.show(&format!("{summary}\n{}", t!(renderer, "diff-too-large")));
    };
    let text = String::from_utf8_lossy(&patch);
    if call.config.holds_secret(&text) {
        return call.show(&format!("{summary}\n{}", t!(renderer, "diff-holds-token")));
    }
    let inline = (patch.len() <= INLINE_BYTES).then(|| format!("\n{}", code_block("diff", &readable(&text))));
    let mut bodies = renderer.remark(&(summary + &inline.unwrap_or_default()));
    let files = call.bridge.files.clone();
    let storing = tokio::task::spawn_blocking(move || files.put("changes.diff", Media::Other {}, &patch));
    let file = storing
        .await
        .map_err(std::io::Error::other)
        .flatten()
        .map_err(|error| t!(renderer, "diff-failed", error = tail_block(&error.to_string())))?;
    if let Some(last) = bodies.last_mut() {
        last.files.push(Upload::Stored { file });
    }
    Ok(Plan::Show(bodies))
}

/// Without the lines that only git needs.
fn readable(patch: &str) -> String {
    let is_noise = |line: &&str| line.starts_with("diff --git ") || line.starts_with("index ");
    printable(&patch.lines().filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n"))
}

impl Call<'_> {
    /// `typed` from the conversation's directory, however it was spelt.
    fn path_below(&self, typed: &str) -> Result<PathBuf, String> {
        let path = PathBuf::from(crate::config::expand_home(&typed.replace('\\', "/")));
        let path: &Path = path.strip_prefix(&self.settings().dir).unwrap_or(&path);
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let is_inside = parts.clone().all(|part| matches!(part, Component::Normal(_)));
        is_inside
            .then(|| parts.collect())
            .ok_or_else(|| t!(self.renderer, "diff-outside", path = inline_code(typed, 200)))
    }
}
