//! `/handoff` and `/adopt`: a conversation's way to a terminal, and back.

use threadkeeper_actors::agent::Launch;
use threadkeeper_actors::keeper::ThreadDir;
use threadkeeper_actors::session::Change;
use threadkeeper_journal::{Heritage, Point};

use super::{Call, Planned, change};
use crate::render::markdown::{code_block, plain, shorten};
use crate::render::{t, tail_block};

pub async fn adopt(call: &Call<'_>) -> Planned {
    let (settings, renderer) = (call.afresh_here()?, call.renderer);
    let survey =
        call.bridge.catalog.sessions(&call.bridge.router, call.project, &settings, call.stream).await;
    let sessions = survey.map_err(|exit| renderer.start_failed(&settings.agent, &exit))?;
    if sessions.is_empty() {
        return Err(t!(renderer, "adopt-none", agent = plain(&settings.agent, 100)));
    }
    let wanted = call.whole_argument();
    let by_number = || sessions.get(wanted.trim_start_matches('#').parse::<usize>().ok()?.checked_sub(1)?);
    let Some(session) = by_number().or(sessions.iter().find(|session| session.id == wanted)) else {
        let heading = t!(renderer, if wanted.is_empty() { "adopt-list" } else { "adopt-unknown" });
        let lines = sessions
            .iter()
            .zip(1..)
            .map(|(session, number)| format!("\n{number}. {}", plain(&session.title, 80)));
        let options =
            sessions.iter().map(|session| [session.id.clone(), session.title.clone(), String::new()]);
        return call.show_menu(&(heading + &lines.collect::<String>()), "adopt", options);
    };
    let lent = call.bridge.lend_session(call.workspace(), &settings, &session.id, call.stream).await;
    let id = lent.map_err(|error| t!(renderer, "adopt-failed", error = tail_block(&error)))?;
    // A branch leaves the session as it is for whoever else has it, and is a place that an undo can return to.
    let heritage = match call.launch(&settings)?.dialect.driver().sessions.can_branch {
        true => Heritage { point: Some(Point { session: id, marker: None }), ..Heritage::default() },
        false => Heritage { session: Some(id), ..Heritage::default() },
    };
    change(Change::Adopt { name: shorten(&session.title, 80), settings, heritage })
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
