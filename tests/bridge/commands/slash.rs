//! The same commands through Discord's own picker.

use super::*;

fn registrations(rig: &Rig) -> usize {
    rig.discord.requests().iter().filter(|request| request.path.ends_with("/commands")).count()
}

#[test]
fn a_change_shows_in_the_thread_and_all_else_is_private() {
    let (mut rig, thread) = talking("");
    assert!(
        rig.discord.slash(thread, "model", &[("model", "huge")]).wait_reply("no model `huge`").ephemeral()
    );
    assert!(rig.discord.slash(thread, "status", &[]).wait_reply("Agent: scripted").ephemeral());
    assert!(rig.discord.slash(thread, "help", &[]).wait_reply("`/help`").ephemeral());
    assert_eq!(rig.headlines(thread), ["echo: hello"]);

    pick(&rig, &rig.discord.slash(thread, "model", &[]).wait_reply("Choices"), "large").wait_reply("✓");
    rig.discord.slash(thread, "reasoning", &[("reasoning", "max")]).wait_reply("✓ `/reasoning max`");
    rig.restart();
    rig.reply(thread, "now `large` (max)");
    rig.ask(thread, "@model", "model: large max");
}

#[test]
fn the_common_aliases_are_in_the_picker_too() {
    let (rig, thread) = talking("");
    let registered =
        rig.discord.wait_for("the commands", |it| Some(it.commands()).filter(|all| !all.is_empty()));
    for (alias, args, expected) in [
        ("current", &[][..], "Agent: scripted"),
        ("dir", &[("path", "sub")], "is not absolute"),
        ("session", &[("conversation", "2")], "no conversation `2`"),
    ] {
        assert!(registered.iter().any(|command| command["name"] == alias), "{alias}");
        rig.discord.slash(thread, alias, args).wait_reply(expected);
    }
}

#[test]
fn a_turn_can_be_steered_and_stopped() {
    let (rig, thread) = busy("");
    rig.discord.slash(thread, "steer", &[("text", "use \"tabs\"")]).wait_reply("✓");
    let steer = wait_until("the steer", || rig.agent_calls("_session/steering").pop());
    assert_eq!(steer["prompt"][0]["text"], "use \"tabs\"");
    rig.discord.slash(thread, "stop", &[]).wait_reply("✓");
    rig.reply(thread, "Stopped");
}

#[test]
fn outside_a_thread_only_what_needs_none_works() {
    let rig = Rig::serving("");
    rig.discord.slash(CHANNEL, "help", &[]).wait_reply("`/stop`");
    rig.discord.slash(CHANNEL, "new", &[]).wait_reply("Mention me in a channel");
    assert!(rig.json(&["sessions"]).is_empty());
}

#[test]
fn suggestions_are_this_threads_valid_choices() {
    let (rig, thread) = talking(&format!("agents.scripted.providers.local = {{}}{OTHER}"));
    // A suggestion does not wait for an agent that is slow to start, and these do.
    rig.say_each(thread, &["/model", "/agent other none"]);
    rig.reply(thread, "no model `none`");
    let work = rig.path("work").display().to_string();
    for (command, typed, expected) in [
        ("model", &[("model", "")][..], &["small", "large"][..]),
        ("model", &[("model", "LAR")], &["large"]),
        ("model", &[("scope", "default"), ("model", "small"), ("reasoning", "")], &["low", "high"]),
        ("reasoning", &[("reasoning", "")], &["low", "high"]),
        ("agent", &[("agent", "oth")], &["other"]),
        ("agent", &[("agent", "other"), ("path", "~/x"), ("model", "large"), ("reasoning", "u")], &["ultra"]),
        ("mode", &[("mode", "")], &["build", "plan", "next"]),
        ("provider", &[("provider", "")], &["local", "reset"]),
        ("path", &[("path", "")], &[&work, "reset"]),
        ("switch", &[("conversation", "")], &["1"]),
    ] {
        assert_eq!(
            rig.discord.autocomplete(thread, command, typed).wait_choices(),
            expected,
            "/{command} {typed:?}"
        );
    }
    assert!(
        rig.discord.acting_as(FRIEND).autocomplete(thread, "path", &[("path", "")]).wait_choices().is_empty()
    );
}

#[test]
fn they_are_registered_in_one_write_and_again_only_once_they_change() {
    let (mut rig, thread) = talking("");
    rig.discord.slash(thread, "status", &[]).wait_reply("idle");
    rig.ask(thread, "/config reload", "was reloaded");
    rig.restart();
    rig.ask(thread, "again", "echo: again");
    assert_eq!(registrations(&rig), 1);

    rig.configure("language = 'zh-CN'");
    rig.ask(thread, "/config reload", "配置已重新加载");
    let is_translated = |command: &Value| command["description"] == "列出命令";
    rig.discord.wait_for("new descriptions", |discord| discord.commands().into_iter().find(is_translated));
    assert_eq!(registrations(&rig), 2);
}
