//! What a config comes to, in a few lines and with no secret.

use super::Config;
use super::text::printable;

impl Config {
    pub fn outline(&self) -> String {
        let ids = |ids: &[u64]| match ids {
            [] => "none".to_owned(),
            ids => ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
        };
        let channels = |list: &Option<Vec<u64>>| list.as_deref().map_or("any".into(), ids);
        let (file, discord) = (self.source.file(), &self.discord);
        let (users, roles, admins) = (&discord.allow_users, &discord.allow_roles, &discord.admins);
        let (owner, is_listed) = ("the application's owner", !users.is_empty() || !roles.is_empty());
        let default_admin = format!("{owner}{}", if is_listed { ", if those lists let them in" } else { "" });
        let mut lines = vec![
            format!("config    {}{}", file.display(), if file.exists() { "" } else { " (not written yet)" }),
            format!("data      {}", self.data_dir.display()),
            format!("users     {}", if is_listed { ids(users) } else { owner.into() }),
            format!("roles     {}", ids(roles)),
            format!("admins    {}", if admins.is_empty() { default_admin } else { ids(admins) }),
            format!("channels  {}", channels(&discord.allow_channels)),
        ];
        lines.extend(self.web.as_ref().map(|web| {
            let public = web.public_url.as_ref().map(|url| format!(", as {url}")).unwrap_or_default();
            let alone = if self.is_console_alone() { "; alone, since there is no Discord token" } else { "" };
            format!("console   {}{public}{alone}", web.listen)
        }));
        lines.extend(self.projects.iter().map(|project| {
            let (agent, dir) = (project.agent.as_deref().unwrap_or("no agent"), project.work_dir.display());
            let (channels, sandbox) = (channels(&project.channels), project.sandbox.describe());
            let sandbox = sandbox.unwrap_or_else(|_| "none works here".into());
            format!("project   {}: {agent} in {dir}; channels: {channels}; sandbox: {sandbox}", project.name)
        }));
        printable(&lines.join("\n"))
    }
}
