//! Commands about the working tree.

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_journal::{Media, Settings, Upload};

use super::{Call, Plan, Planned, agent};
use crate::bridge::workspace::{self, Diff, Worktree};
use crate::render::markdown::code_block;
use crate::render::{t, tail_block};

pub async fn worktree(call: &Call<'_>) -> Planned {
    let branch = match call.arguments()[..] {
        [] => None,
        [branch] => Some(branch),
        _ => return Err(call.usage()),
    };
    let settings = call.afresh_here()?;
    let source = if settings.dir.is_dir() { &settings.dir } else { &call.project.work_dir };
    let (worktree, branch) = Worktree::named(&call.config.data_dir, call.stream, branch);
    let dir = async {
        worktree.create(&call.config.git_sandbox(call.project, call.stream)?, source, &branch).await
    }
    .await;
    agent::open(Settings {
        dir: dir.map_err(|error| t!(call.renderer, "worktree-failed", error = tail_block(&error)))?,
        ..settings
    })
}

pub async fn diff(call: &Call<'_>) -> Planned {
    let failed = |error: String| t!(call.renderer, "diff-failed", error = tail_block(&error));
    let sandbox = call.config.git_sandbox(call.project, call.stream).map_err(failed)?;
    let Diff { summary, patch } = workspace::diff(&sandbox, &call.settings().dir).await.map_err(failed)?;
    if summary.is_empty() {
        return call.show(&t!(call.renderer, "diff-empty"));
    }
    let summary = code_block("", summary.trim_end());
    let Some(patch) = patch else {
        return call.show(&format!("{summary}\n{}", t!(call.renderer, "diff-too-large")));
    };
    if call.config.holds_secret(&String::from_utf8_lossy(&patch)) {
        return call.show(&format!("{summary}\n{}", t!(call.renderer, "diff-holds-token")));
    }
    let files = call.bridge.files.clone();
    let storing = tokio::task::spawn_blocking(move || files.put("changes.diff", Media::Other {}, &patch));
    let file =
        storing.await.map_err(std::io::Error::other).flatten().map_err(|error| failed(error.to_string()))?;
    let mut bodies = call.renderer.remark(&summary);
    if let Some(last) = bodies.last_mut() {
        last.files.push(Upload::Stored { file });
    }
    Ok(Plan::Show(bodies))
}

pub async fn handoff(call: &Call<'_>) -> Planned {
    let (settings, conversation) = (call.settings(), call.session.conversations.current());
    if conversation.session.is_none() {
        return Err(t!(call.renderer, "handoff-unused"));
    }
    let agent = call.agent(&settings.agent)?;
    let launch = Launch {
        dialect: agent.dialect,
        command: agent.public_command.clone(),
        dir: settings.dir.clone(),
        state_dir: ThreadDir::of(&call.config.data_dir, call.stream).state_dir(),
        session: conversation.session.clone(),
        ..Launch::default()
    };
    let resume = (agent.dialect.driver().handoff)(&launch);
    let resume =
        resume.and_then(|words| words.iter().map(|word| for_shell(word)).collect::<Option<Vec<_>>>());
    let enter = shlex::try_join(["cd", &settings.dir.to_string_lossy()]).ok();
    let (enter, resume) = enter.zip(resume).ok_or_else(|| t!(call.renderer, "handoff-unknown"))?;
    let line = format!("{enter} && {}", resume.join(" "));
    call.show(&t!(call.renderer, "handoff", command = code_block("sh", &line)))
}

/// Quoted so that a shell expands its `${VAR}`s, and nothing else.
fn for_shell(word: &str) -> Option<String> {
    if !word.contains("${") {
        return shlex::try_quote(word).ok().map(String::from);
    }
    let escape = |word: String, special: char| word.replace(special, &format!("\\{special}"));
    let escaped = ['\\', '"', '`', '$'].into_iter().fold(word.to_owned(), escape);
    Some(format!("\"{}\"", escaped.replace("\\${", "${")))
}
