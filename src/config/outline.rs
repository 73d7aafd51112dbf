//! What a config comes to, in a few lines and with no secret.

use super::Config;
use crate::text::printable;

impl Config {
    pub fn outline(&self) -> String {
        let ids = |ids: &[u64]| match ids {
            [] => "none".to_owned(),
            ids => ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
        };
        let or_owner =
            |list: &[u64], applies| if applies { "the application's owner".into() } else { ids(list) };
        let channels = |list: &Option<Vec<u64>>| list.as_deref().map_or("any".into(), ids);
        let (file, discord) = (self.source.file(), &self.discord);
        let (users, roles, admins) = (&discord.allow_users, &discord.allow_roles, &discord.admins);
        let mut lines = vec![
            format!("config    {}{}", file.display(), if file.exists() { "" } else { " (not written yet)" }),
            format!("data      {}", self.data_dir.display()),
            format!("users     {}", or_owner(users, users.is_empty() && roles.is_empty())),
            format!("roles     {}", ids(roles)),
            format!("admins    {}", or_owner(admins, admins.is_empty())),
            format!("channels  {}", channels(&discord.allow_channels)),
        ];
        lines.extend(self.projects.iter().map(|project| {
            let (agent, dir) = (project.agent.as_deref().unwrap_or("no agent"), project.work_dir.display());
            format!("project   {}: {agent} in {dir}; channels: {}", project.name, channels(&project.channels))
        }));
        printable(&lines.join("\n"))
    }
}
