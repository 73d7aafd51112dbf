//! The binary on its own, far from the checkout. `scripts/test-packaging` names the ones that it has installed.

use super::*;

fn rig() -> Rig {
    Rig::new(&format!("{}projects = [{{ agent = 'demo' }}]", console_config()))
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

#[test]
fn it_serves_the_console_with_its_assets() {
    let mut rig = rig();
    rig.start();
    let owner = rig.owner();
    let board = owner.get("/").body;
    for (asset, kind) in
        [("/app.css", "text/css"), ("/app.js", "text/javascript"), ("/icon.svg", "image/svg+xml")]
    {
        let response = owner.get(asset);
        assert!(
            board.contains(asset)
                && response.header("content-type").starts_with(kind)
                && !response.body.is_empty(),
            "{asset}"
        );
    }
}
