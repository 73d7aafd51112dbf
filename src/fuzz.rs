//! What must hold for any text at all. `fuzz/` feeds these checks to libFuzzer, and the tests below
//! feed them random text from a fixed seed.

use jiff::tz::TimeZone;
use threadkeeper_journal::Timestamp;

use crate::admin::import::plan;
use crate::bridge::commands::parse::{Parsed, parse};
use crate::bridge::when::When;
use crate::bridge::words::{arguments, first_word};
use crate::bridge::workspace::{Forge, read_deltas};
use crate::frontend::{discord, web};
use crate::render::Control;
use crate::render::markdown;

pub fn commands(text: &str) {
    let Parsed::Command(_, args) = parse(text) else { return };
    assert!(text.trim().ends_with(args), "arguments are passed on as they were typed");
    assert!(arguments(args).len() <= args.len());

    let (word, schedule) = first_word(args);
    let home = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").expect("a valid rule");
    let now = Timestamp(1_800_000_000_000);
    if let Some(Ok((_, prompt))) = When::named(word).map(|when| when.read(schedule, now, &home)) {
        assert!(schedule.ends_with(prompt), "a reminder's prompt is what follows its schedule");
    }
}

pub fn custom_ids(id: &str) {
    if let Some(control) = Control::parse(id) {
        assert_eq!(control.to_string(), id, "each control has one spelling");
        assert!(id.len() <= 100, "Discord takes no longer one");
    }
}

pub fn markdown(text: &str) {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).collect::<Vec<_>>();
    let narrowed = markdown::narrow_tables(text);
    for limit in [2 + text.len() % 100, 2000] {
        let chunks = markdown::split(&narrowed, limit);
        assert!(chunks.iter().all(|chunk| (1..=limit).contains(&chunk.encode_utf16().count())), "{chunks:?}");
        // A reopened fence repeats its language, so there may be more than there was.
        let mut kept = letters(&chunks.concat()).into_iter();
        assert!(letters(&narrowed).into_iter().all(|letter| kept.any(|it| it == letter)), "{chunks:?}");
    }
    let (plain, code) = (markdown::plain(text, 80), markdown::inline_code(text, 80));
    assert!([&plain, &code].iter().all(|line| line.chars().count() <= 80 && !line.contains('\n')));
    assert!(!plain.contains("@everyone") && !plain.contains("<@1"));
    assert_eq!(markdown::code_block(text, text).matches("```").count(), 2);
    assert!(text.contains(['[', '<']) || markdown::name_local_links(text) == text);
    assert!(markdown::shorten(&markdown::name_local_links(text), 80).encode_utf16().count() <= 80);
}

/// What git prints for changed files, and a remote's address. An agent can choose the names in both.
pub fn git(output: &[u8]) -> usize {
    let deltas = read_deltas(output).unwrap_or_default();
    let names = output.split(|byte| *byte == 0).filter(|field| !field.is_empty()).skip(1).step_by(2);
    let paths = deltas.iter().map(|delta| delta.path.as_os_str().as_encoded_bytes());
    assert!(deltas.is_empty() || paths.eq(names), "a list is read whole, or not at all");

    let address = String::from_utf8_lossy(output);
    if let Some(link) = Forge::at(&address).map(|forge| forge.compare_link(&address, None)) {
        assert!(!link.contains(char::is_whitespace) && !link.contains(['<', '>']), "{link}");
        assert!(!link["https://".len()..].split('/').next().is_some_and(|host| host.contains('@')), "{link}");
    }
    deltas.len()
}

/// Any object is read as a Discord message, and its files are named in what is read.
pub fn messages(json: &str) -> Option<String> {
    let message = discord::message(serde_json::Value::Object(serde_json::from_str(json).ok()?));
    let reader = discord::Reader { bot: 1.into(), server: None };
    assert!(!(reader.addresses_bot(&message) && reader.addresses_somebody_else(&message)));
    let reading = reader.read(&message);
    let text = reading.as_text();
    assert!(message.attachments.iter().all(|file| text.contains(&file.filename)), "{text}");
    assert!(message.content.contains('<') || reading.typed == message.content.trim(), "{text}");
    Some(text)
}

/// Whatever a file or an agent holds, none of it becomes markup.
pub fn console(text: &str) {
    const OURS: &str =
        "a b blockquote br code del em h3 hr li ol p pre span strong table tbody td th thead time tr ul";
    assert!(web::parse_patch(text).into_iter().flat_map(|file| file.lines).count() <= text.lines().count());
    for page in [web::markdown(text, &Default::default()), web::highlight(text, "rs")] {
        for tag in
            page.0.split('<').skip(1).filter_map(|tag| tag.trim_start_matches('/').split([' ', '>']).next())
        {
            assert!(OURS.split(' ').any(|name| name == tag), "{tag}");
        }
    }
}

/// The config, the sessions and the cron jobs, with a line of `===` between them. True if they were taken.
pub fn import(installation: &str) -> bool {
    let mut parts = installation.split("\n===\n").map(|part| part.as_bytes().to_vec());
    let config = parts.next().unwrap_or_default();
    let files = ["sessions/shop.json", "crons/jobs.json"].map(str::to_owned).into_iter().zip(parts).collect();
    let options = plan::Options { project: None, resolve: &str::to_owned };
    let Ok(plan) = plan::plan(&config, &files, &options) else { return false };

    let written: toml::Table = plan.config.to_string().parse().expect("the new config is TOML");
    let users = written.get("discord").and_then(|discord| discord.get("allow_users")?.as_array());
    assert!(
        users.into_iter().flatten().all(|user| !user.to_string().contains('*')),
        "an open list was carried over"
    );
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const INSTALLATION: &str = include_str!("../fuzz/seeds/import/installation");

    #[test]
    fn the_seed_for_the_import_is_a_valid_installation() {
        assert!(import(INSTALLATION));
    }

    #[test]
    fn the_seed_for_messages_has_every_part() {
        let text = messages(include_str!("../fuzz/seeds/messages/everything")).unwrap();
        for part in [
            "ask @sam :ok:",
            "Build failed",
            "Button: Log",
            "Poll: Ship?",
            "Sticker",
            "passed on",
            "报告.txt",
        ] {
            assert!(text.contains(part), "{part}: {text}");
        }
    }

    #[test]
    fn a_list_of_changes_is_read_whole_or_not_at_all() {
        let list = include_bytes!("../fuzz/seeds/git/changes");
        assert_eq!(git(list), 2);
        assert_eq!(git(&list[..list.len() - "b c.rs\0".len()]), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_command(text in "/(remind|MODEL|stpo) (in |at |every |cron )?([0-9]{1,20}|[hmsd :.\"“'*é\u{3000}]|pm|UTC){0,9}") {
            commands(&text);
        }

        #[test]
        fn any_custom_id(id in "tk:(ask|pause|held|reminder)(:[qo+]?[0-9]{0,21}|:retry|:resume){0,4}") {
            custom_ids(&id);
        }

        #[test]
        fn any_markdown(text in "([-a |:>*`~\\[\\]()\\\\\n\r\u{301}漢👍]|\n```|\n\\|-\\|-\\|\n|@everyone){0,80}") {
            markdown(&text);
        }

        #[test]
        fn any_page(text in "([-+a <>@#:'\"`\\[\\]()!\n漢]|<img|<t:1:|\n```|diff --git |\n@@ -1 [+]1){0,60}") {
            console(&text);
        }

        #[test]
        fn any_remote(address in "(https://|ssh://|git@)?([a.:@/ <>%#?é]|gitlab|\\.git){0,20}") {
            git(address.as_bytes());
        }

        #[test]
        fn any_installation(at in 0..INSTALLATION.len(), length in 0..12usize, patch in "[\"*0-9a\\[\\]{}.,=\n]{0,3}") {
            let mut mangled = INSTALLATION.to_owned();
            mangled.replace_range(at..(at + length).min(INSTALLATION.len()), &patch);
            import(&mangled);
        }
    }
}
