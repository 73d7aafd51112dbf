//! Reloading the config, and the language that it selects.

use super::*;

#[test]
fn the_command_and_sighup_apply_the_file_and_disturb_no_turn() {
    let (rig, thread) = busy("");
    rig.configure("display.reply_footer = false");
    rig.ask(thread, "/config reload", "was reloaded");
    rig.write("work/go", "");
    assert_eq!(rig.reply(thread, "model:").content, "model: small low");

    rig.configure(&format!("{TWO_PEOPLE}{OTHER}"));
    signal(rig.pid(), Signal::HUP);
    wait_until("the reload", || rig.read("bridge.log").contains("reloaded the config").then_some(()));
    rig.reply_after(thread, rig.discord.acting_as(FRIEND).say(thread, "/agent other"), "Conversation 2");
    rig.ask(thread, "there", "-# other · small");
}

#[test]
fn an_invalid_file_leaves_the_old_config_in_force_and_says_why() {
    let (rig, thread) = talking("display.reply_footer = false");
    rig.ask(thread, "/config", "Usage: `/config reload`");
    for (config, reason) in [
        ("discord.allow_user = [71]", "did you mean `allow_users`?"),
        ("agents.scripted.mode = 'plna'", "did you mean `plan`?"),
        ("data_dir = 'elsewhere'", "only with a restart"),
    ] {
        rig.configure(config);
        assert!(rig.ask(thread, "/config reload", "old config stays").content.contains(reason), "{config}");
    }
    rig.write("config.toml", format!("[discord]\ntoken = \"{TOKEN}"));
    assert!(!rig.ask(thread, "/config reload", "line 2").content.contains(TOKEN));
    signal(rig.pid(), Signal::HUP);
    wait_until("the refusal", || rig.read("bridge.log").contains("old config stays").then_some(()));
    assert_eq!(rig.ask(thread, "still", "echo:").content, "echo: still");
}

#[test]
fn a_reload_takes_access_away_at_once_and_admins_replace_the_owner() {
    let (rig, thread) = talking(TWO_PEOPLE);
    let (friend, admin) = (rig.discord.acting_as(FRIEND), rig.discord.acting_as(72));
    let menu = rig.reply_after(thread, friend.say(thread, "/mode"), "Choices");
    rig.configure("discord.admins = [72]");
    rig.ask(thread, "/config reload", "was reloaded");

    friend.select(menu.id, &menu.menu().unwrap().custom_id, &["plan"]).wait_reply("may not");
    friend.say(thread, "/mode plan");
    rig.ask(thread, "/unlock", "Only an admin");
    rig.reply_after(thread, admin.say(thread, "/unlock"), "Unlocked");
    rig.ask(thread, "/status", "Mode: `build`");
}

#[test]
fn a_thread_whose_agent_has_left_the_config_can_choose_another() {
    let (rig, thread) = talking(OTHER);
    rig.ask(thread, "/agent other", "Conversation 2");
    rig.configure("");
    rig.ask(thread, "/config reload", "was reloaded");
    rig.ask(thread, "/new", "no agent `other`. Choices:");
    rig.ask(thread, "/agent reset", "Conversation 3");
    rig.ask(thread, "back", "echo: back");
}

#[test]
fn in_chinese_the_bridge_speaks_and_understands_it() {
    let (rig, thread) = talking("language = 'zh-CN'");
    rig.ask(thread, "/status", "**对话 1**：空闲");
    rig.ask(thread, "/modle", "你是想用 `/model` 吗？");
    rig.ask(thread, "/model 大", "此智能体不提供模型 `大`。可选：`small`, `large`");
    for (word, decision) in [("好的。", "allow_once"), ("不要", "reject_once"), ("yes", "allow_once")] {
        assert!(rig.ask(thread, "@approve true", "允许运行这条命令吗？").button("允许一次").is_some());
        rig.ask(thread, word, &format!("decision: {decision}"));
    }
}
