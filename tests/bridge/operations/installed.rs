//! The binary on its own, far from the checkout. `scripts/test-packaging` names the ones that it has installed.

use super::*;

fn rig() -> Rig {
    let mut rig = Rig::new("projects = [{ agent = 'demo' }]");
    rig.binary = std::env::var_os("THREADKEEPER_TEST_INSTALLED").map_or(BINARY.into(), Into::into);
    rig
}

#[test]
fn it_chats() {
    let rig = rig();
    rig.write("input", "!echo $((6 * 7))\n/help\n");
    let (is_done, said) =
        outcome(rig.command(&["chat"]).stdin(std::fs::File::open(rig.path("input")).unwrap()));
    assert!(is_done && said.contains("\n42\n") && said.contains("/stop"), "{said}");
}

#[test]
fn it_serves() {
    let mut rig = rig();
    rig.start();
    rig.reply(rig.discord.mention(CHANNEL, "!echo $((6 * 7))"), "\n42\n");
}
