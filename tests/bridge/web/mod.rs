//! The web console.

mod browser;
mod guards;
mod threads;

use crate::support::*;

const FRIEND: u64 = 71;
const HOSTILE: &str = "<script>alert(1)</script><img src=x>";

fn config(more: &str) -> String {
    format!("{}discord.allow_users = [{FRIEND}, {OWNER}]\n{more}", console_config())
}

/// A bridge with a console and no token, which is not yet running.
fn without_discord(config: &str) -> Rig {
    let mut rig = Rig::new(&format!("{}{config}", console_config()));
    rig.env.retain(|(name, _)| name != "DISCORD_TOKEN");
    rig
}

fn link_for(rig: &Rig, person: u64) -> String {
    let reply = rig.discord.acting_as(person).slash(CHANNEL, "web", &[]).wait_reply("works once");
    assert!(reply.ephemeral());
    reply.content.split(['<', '>']).nth(1).unwrap().to_owned()
}

#[track_caller]
fn new_thread(visitor: &Visitor, project: &str, text: &str) -> u64 {
    let response = visitor.post("/threads", &[("key", "k"), ("project", project), ("text", text)]);
    response
        .header("location")
        .trim_start_matches("/threads/")
        .parse()
        .unwrap_or_else(|_| panic!("{response:?}"))
}
