//! Who may use the bot. Where cc-connect's rule has no twin here, fewer people get in, and never more.

use toml::Table;

use super::keys::{Keys, set};

/// Commands that we lack, so that disabling one restricted nobody in what they could do here.
const LACKED: &[&str] = &[
    "alias",
    "allow",
    "bind",
    "commands",
    "delete",
    "doctor",
    "exec",
    "lang",
    "memory",
    "restart",
    "run",
    "search",
    "sh",
    "shell",
    "show",
    "skills",
    "tts",
    "update",
    "upgrade",
    "usage",
    "version",
    "web",
    "whoami",
    "workspace",
];

pub fn convert(project: &mut Keys, discord: &mut Keys, out: &mut Table) -> Result<(), String> {
    if project.text("run_as_user").is_some() {
        return Err("`run_as_user` confines the agents to another account, and here they run as whoever runs the bridge\n\
                    help: import a copy of the config without that key, as that user"
            .into());
    }
    let allowed = discord.list("allow_from");
    let is_open = allowed.is_empty() || allowed.iter().any(|user| user == "*");
    let mut users = ids(allowed, discord, "allow_from");
    if is_open {
        discord
            .note("allow_from", "it let everybody in; add those who should get in to `discord.allow_users`");
    }

    let named_admins = project.list("admin_from");
    if named_admins.iter().any(|admin| admin == "*") {
        project.note("admin_from", "it made everybody an admin; name the admins in `discord.admins`");
    }
    // Here an admin is let in too.
    let mut admins = ids(named_admins, project, "admin_from");
    for barred in admins.extract_if(.., |admin| !is_open && !users.contains(admin)) {
        project.note("admin_from", &format!("{barred} is not in `allow_from`"));
    }

    let is_restricted = restrictions(project);
    for user in users.extract_if(.., |user| !admins.contains(user) && is_restricted(user)) {
        let why = "could not use every command, which cannot be enforced here; to let them in, add them to `discord.allow_users`";
        discord.note("allow_from", &format!("{user} {why}"));
    }
    set(out, "discord.allow_users", Some(users));
    set(out, "discord.admins", Some(admins));
    // Of the commands that need `admin_from` there, these are the ones that we have.
    set(out, "discord.admin_commands", Some(vec!["diff", "path"]));
    Ok(())
}

fn ids(mut listed: Vec<String>, keys: &Keys, key: &str) -> Vec<String> {
    listed.retain(|entry| {
        let is_variable = entry.starts_with("${") && entry.ends_with('}');
        let is_id = entry.parse::<u64>().is_ok() || is_variable;
        if !is_id && entry != "*" {
            keys.note(key, "an entry is no Discord id");
        }
        is_id
    });
    listed
}

/// Tells whether a user was denied some command that we have.
fn restrictions(project: &mut Keys) -> impl Fn(&String) -> bool + use<> {
    let restricts = |keys: &mut Keys| {
        let disabled = keys.list("disabled_commands");
        if !disabled.is_empty() {
            keys.note("disabled_commands", "commands cannot be disabled here");
        }
        disabled.iter().any(|command| !LACKED.contains(&command.trim_start_matches('/')))
    };
    let (mut free, mut any_role_restricts) = (Vec::new(), false);
    for (_, mut role) in project.table("users").named_tables("roles") {
        let members = role.list("user_ids");
        match restricts(&mut role) {
            true => any_role_restricts = true,
            false => free.extend(members),
        }
    }
    let all_are_restricted = restricts(project);
    move |user| all_are_restricted || (any_role_restricts && !free.contains(user))
}
