//! A launch agent of launchd's. It has no readiness and no watchdog, and its one file holds the secrets too.

use std::path::PathBuf;

use super::definition::PUBLIC;
use super::{Definition, Manager, run};
use crate::config::expand_home;

const LABEL: &str = "threadkeeper";
const LOG: &str = "~/Library/Logs/threadkeeper.log";
const ENTITIES: [(&str, &str); 3] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];

pub struct Launchd;

impl Manager for Launchd {
    fn files(&self) -> Vec<PathBuf> {
        vec![expand_home(&format!("~/Library/LaunchAgents/{LABEL}.plist")).into()]
    }

    fn write(&self, service: &Definition) -> Vec<String> {
        let escape = |text: &str| {
            ENTITIES.iter().fold(text.to_owned(), |text, (plain, entity)| text.replace(plain, entity))
        };
        let command =
            service.command().map(|word| format!("    <string>{}</string>\n", escape(word))).concat();
        let variable = |(name, value): (&String, &String)| {
            format!("    <key>{}</key><string>{}</string>\n", escape(name), escape(value))
        };
        let environment: String = service.env.iter().chain(&service.private_env).map(variable).collect();
        let (dir, log) = (escape(&service.dir), escape(&expand_home(LOG)));
        vec![format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>WorkingDirectory</key><string>{dir}</string>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- Keepers and their agents outlive the bridge. -->
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key><string>{log}</string>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>
"#
        )]
    }

    fn read(&self, contents: &[String]) -> Option<Definition> {
        let after = |key: &str, end: &str| {
            Some(contents.first()?.split_once(&format!("<key>{key}</key>"))?.1.split_once(end)?.0)
        };
        let [binary, _, _, config] =
            elements(after("ProgramArguments", "</array>")?, "string").try_into().ok()?;
        let variables = after("EnvironmentVariables", "</dict>")?;
        let variables = elements(variables, "key").into_iter().zip(elements(variables, "string"));
        let (env, private_env) = variables.partition(|(name, _)| PUBLIC.contains(&name.as_str()));
        let dir = elements(after("WorkingDirectory", "<key>")?, "string").pop()?;
        Some(Definition { binary, config, dir, env, private_env })
    }

    fn start(&self) -> anyhow::Result<()> {
        // It fails if the agent was not loaded, which is just as good.
        let _ = self.stop();
        run("launchctl", &["bootstrap", &domain(), &self.files()[0].to_string_lossy()]).map(drop)
    }

    fn stop(&self) -> anyhow::Result<()> {
        run("launchctl", &["bootout", &format!("{}/{LABEL}", domain())]).map(drop)
    }

    fn is_running(&self) -> bool {
        run("launchctl", &["print", &format!("{}/{LABEL}", domain())])
            .is_ok_and(|it| it.contains("state = running"))
    }

    fn log_command(&self) -> String {
        format!("tail -f {LOG}")
    }

    fn caveat(&self) -> Option<String> {
        None
    }
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

/// The text of each element with this tag.
fn elements(xml: &str, tag: &str) -> Vec<String> {
    let unescape = |text: &str| {
        ENTITIES.iter().rfold(text.to_owned(), |text, (plain, entity)| text.replace(entity, plain))
    };
    xml.split(&format!("<{tag}>")).skip(1).filter_map(|rest| rest.split('<').next()).map(unescape).collect()
}
