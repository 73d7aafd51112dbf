//! The token, the intent, and the permissions in each channel.

use std::collections::BTreeSet;

use anyhow::ensure;

use super::Report;
use crate::config::Config;
use crate::frontend::discord::{Inquiry, Reach};

const GRANT: &str =
    "help: allow that for the bot's role, under Server Settings > Roles or Edit Channel > Permissions";

pub(super) async fn examine(config: &Config, report: &mut Report) {
    let accepted = |inquiry: &Inquiry| format!("accepted; the bot is {}", inquiry.bot_name);
    if config.is_console_alone() {
        report.step("token", anyhow::Ok(()), |()| {
            "there is none, so `serve` runs the web console alone".into()
        });
        return;
    }
    let Some(inquiry) = report.step("token", Inquiry::new(config).await, accepted) else { return };
    report.step("intents", inquiry.check_application().await, |()| "Message Content is on".into());
    let usable = channels(&inquiry, config, report).await;
    report.step("channels", usable, |count| format!("the bot has every permission that it needs in {count}"));
}

/// A channel that the config names must work. Any other is only worth a warning.
async fn channels(inquiry: &Inquiry, config: &Config, report: &mut Report) -> anyhow::Result<usize> {
    let lists =
        config.projects.iter().map(|project| &project.channels).chain([&config.discord.allow_channels]);
    let mut named: BTreeSet<_> = lists.flatten().flatten().copied().collect();
    let mut usable = 0;
    for Reach { id, name, is_visible, lacks } in inquiry.reach(config).await? {
        let problem = format!("in {name} the bot lacks {}\n{GRANT}", lacks.join(", "));
        match (lacks.is_empty(), named.remove(&id)) {
            (true, _) => usable += 1,
            (false, true) => report.fail("channels", &problem),
            (false, false) if is_visible => report.warn("channels", &problem),
            (false, false) => {}
        }
    }
    // What is left is a thread, a direct message or a mistake.
    for id in named {
        if inquiry.can_see(id).await? {
            usable += 1;
        } else {
            let help = "help: copy its id again, or add the bot to its server and let it view the channel";
            report.fail("channels", &format!("the bot sees no channel {id}\n{help}"));
        }
    }
    ensure!(
        usable > 0,
        "there is no channel where the bot has every permission that it needs\n\
         help: grant them in one, and see that `channels` and `allow_channels` do not leave it out"
    );
    Ok(usable)
}
