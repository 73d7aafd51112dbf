use threadkeeper_actors::agent::Dialect;

use super::*;

pub fn load(text: &str) -> Result<Config, String> {
    let source = Source {
        path: Some("/etc/tk/config.toml".into()),
        current_dir: "/here".into(),
        own_binary: "/bin/tk".into(),
    };
    Config::resolve(parse::parse(text)?, &source)
}

fn problem(text: &str) -> String {
    load(text).err().expect("the config is invalid")
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest_valid_one() {
    let problem = problem("[discord]\n\nallow_user = [1]");
    assert!(
        problem.starts_with(", line 3: unknown key `allow_user`\nhelp: did you mean `allow_users`?"),
        "{problem}"
    );
}

#[test]
fn no_error_quotes_a_secret() {
    let secret = "MTIzNDU2Nzg5MDEyMzQ1Njc4.abcdef.0123456789abcdefghijklmnopq";
    for text in [
        "[discord]\ntoken = SECRET",
        "discord = 'SECRET'",
        "[discord]\nack_style = 'SECRET'",
        "'SECRET' = 1",
        "[discord]\nadmins = 'SECRET'",
    ] {
        let problem = problem(&text.replace("SECRET", secret));
        assert!(!problem.contains("abcdef"), "{problem}");
    }
}

#[test]
fn ids_and_tokens_are_read_however_they_are_written() {
    for ids in ["[1, 2]", r#"["1", "2"]"#, r#""1, 2""#, r#"["1,2"]"#] {
        assert_eq!(load(&format!("discord.allow_users = {ids}")).unwrap().discord.allow_users, [1, 2]);
    }
    for token in ["a.b.c", " a.b.c\\n", "Bot a.b.c", "a.b .c"] {
        let config = load(&format!("discord.token = \"{token}\"")).unwrap();
        assert_eq!(config.discord.token().unwrap().expose_secret(), "a.b.c");
    }
    assert!(problem(r#"discord.allow_users = "*""#).contains("expected Discord ids"));
}

#[test]
fn paths_and_durations_are_expanded() {
    let config = load("data_dir = 'state'\nlimits.idle_timeout = '1h 30m'\nprojects = [{ work_dir = '~/${CARGO_PKG_NAME}' }]").unwrap();
    assert_eq!(config.data_dir, Path::new("/etc/tk/state"));
    assert_eq!(config.projects[0].work_dir, std::env::home_dir().unwrap().join("threadkeeper"));
    assert_eq!(config.projects[0].policy.idle_limit, Duration::from_mins(90));
    assert!(problem("data_dir = '${NO_SUCH_VARIABLE}'").contains("NO_SUCH_VARIABLE is not set"));
    assert!(problem("limits.idle_timeout = 30").contains("with its unit"));
}

#[test]
fn a_projects_agent_options_lie_over_the_global_ones_and_reach_no_other_agent() {
    let config = load(
        "[agents.pi]\nrpc = false\nmodel = 'big'\nenv = { A = '1' }\n\
         [[projects]]\nname = 'shop'\nagents.pi = { model = 'small', env = { B = '2' } }\n\
         [[projects]]\nname = 'blog'",
    );
    let config = config.unwrap();
    let agent = |project: &str, name: &str| {
        let agent = &config.project(project).agents[name];
        (agent.dialect, agent.defaults.model.as_deref(), agent.environment(None).unwrap().len())
    };
    assert_eq!(agent("shop", "pi"), (Dialect::PiOneShot, Some("small"), 2));
    assert_eq!(agent("blog", "pi"), (Dialect::PiOneShot, Some("big"), 1));
    assert_eq!(agent("shop", "codex"), (Dialect::Codex, None, 0));
}

#[test]
fn a_new_mode_is_isolated_and_inherits_the_denials() {
    let config =
        load("[modes.review]\nallow_tools = ['Read']\ndeny_tools = ['*']\n[modes.docs]\ngroup = 'build'")
            .unwrap();
    let mode = |name| config.projects[0].policy.modes.get(name).unwrap();
    assert_eq!((mode("review").group.as_str(), mode("docs").group.as_str()), ("review", "build"));
    assert!(mode("review").tools.allows("read") && !mode("review").tools.allows("Bash"));
    assert!(!mode("docs").skills.allows("compose:outline") && !mode("docs").tools.allows("ExitPlanMode"));
    assert!(mode("compose").skills.allows("compose:outline") && mode("plan").tools.allows("ExitPlanMode"));
}

#[test]
fn an_empty_channel_list_is_no_channel() {
    assert!(load("projects = [{ channels = [] }]").unwrap().project_in(&[1]).is_none());
}
