//! `/help`: every command's name on one screen, and the details of a group or a command on request.

use super::{Call, Planned, Spec, TABLE, find};
use crate::render::markdown::{inline_code, plain};
use crate::render::{Renderer, t};

pub async fn help(call: &Call<'_>) -> Planned {
    let mut text = text(call.renderer, &call.whole_argument().to_lowercase())?;
    let theirs =
        call.session.agent_commands().iter().filter(|name| call.args.is_empty() && find(name).is_none());
    let theirs: Vec<_> = theirs.map(|name| inline_code(&format!("/{name}"), 100)).collect();
    if !theirs.is_empty() {
        let agent = plain(&call.settings().agent, 100);
        text += &format!(
            "\n\n{}",
            t!(call.renderer, "agent-commands", agent = agent, commands = theirs.join(" "))
        );
    }
    call.show(&text)
}

pub fn text(renderer: &Renderer, topic: &str) -> Result<String, String> {
    let groups = || TABLE.chunk_by(|a, b| a.group == b.group);
    let describe =
        |spec: &Spec| format!("{} {}", spec.synopsis(), t!(renderer, &format!("help-{}", spec.name)));
    let title = |group: &[Spec]| t!(renderer, &format!("group-{}", group[0].group));
    let lines: Vec<_> = match (
        groups().find(|group| group[0].group == topic || title(group).to_lowercase() == topic),
        find(topic.trim_start_matches('/')),
    ) {
        (Some(group), _) => group.iter().map(describe).collect(),
        (None, Some(spec)) => vec![describe(spec)],
        (None, None) if topic.is_empty() => {
            let names =
                |group: &[Spec]| group.iter().map(|spec| format!(" `/{}`", spec.name)).collect::<String>();
            groups()
                .map(|group| format!("**{}**{}", title(group), names(group)))
                .chain([t!(renderer, "help-hint")])
                .collect()
        }
        (None, None) => {
            return Err(t!(
                renderer,
                "help-unknown",
                choices = renderer.choices(groups().map(|group| group[0].group))
            ));
        }
    };
    Ok(lines.join("\n"))
}
