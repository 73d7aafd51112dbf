//! Discord's documented limits on what a bot sends.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::File;
use crate::refusal::{Outcome, Refusal};
use crate::world::{list, text};

pub(crate) const FILE_BYTES: usize = 10 << 20;
pub(crate) const REQUEST_BYTES: usize = 25 << 20;

pub(crate) fn require(holds: bool, rule: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Refusal::INVALID.because(rule)) }
}

pub(crate) fn within(what: &str, size: usize, range: RangeInclusive<usize>) -> Outcome<()> {
    require(range.contains(&size), &format!("{what} is {size}, outside {range:?}"))
}

fn length(object: &Value, field: &str, range: RangeInclusive<usize>) -> Outcome<()> {
    within(&format!("the length of {field}"), text(&object[field]).chars().count(), range)
}

fn items<'a>(object: &'a Value, field: &str, range: RangeInclusive<usize>) -> Outcome<&'a [Value]> {
    let items = list(&object[field]);
    within(&format!("the number of {field}"), items.len(), range).map(|()| items)
}

fn distinct<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> Outcome<()> {
    let mut seen = HashSet::new();
    let mut values = items.into_iter().filter_map(|item| item[field].as_str());
    values.try_for_each(|value| require(seen.insert(value), &format!("{field} {value:?} is repeated")))
}

pub(crate) fn message(body: &Value, files: &[File]) -> Outcome<()> {
    length(body, "content", 0..=2000)?;
    length(body, "nonce", 0..=25)?;
    within("the number of files", files.len(), 0..=10)?;
    if let Some(file) = files.iter().find(|file| file.bytes.len() > FILE_BYTES) {
        return Err(Refusal::TOO_LARGE.because(format!("{file:?} is over {FILE_BYTES} bytes")));
    }
    let allowed = &body["allowed_mentions"];
    for kind in ["users", "roles"] {
        let listed = !items(allowed, kind, 0..=100)?.is_empty();
        let parsed = list(&allowed["parse"]).iter().any(|it| it == kind);
        require(!(listed && parsed), "allowed_mentions both parses and lists one kind")?;
    }
    embeds(items(body, "embeds", 0..=10)?)?;
    rows(items(body, "components", 0..=5)?, false)
}

fn embeds(embeds: &[Value]) -> Outcome<()> {
    let mut total = 0;
    for embed in embeds {
        length(embed, "title", 0..=256)?;
        length(embed, "description", 0..=4096)?;
        let fields = items(embed, "fields", 0..=25)?.iter().flat_map(|it| [&it["name"], &it["value"]]);
        let rest =
            [&embed["title"], &embed["description"], &embed["footer"]["text"], &embed["author"]["name"]];
        total += fields.chain(rest).map(|it| text(it).chars().count()).sum::<usize>();
    }
    within("the length of all embeds", total, 0..=6000)
}

fn rows(rows: &[Value], in_modal: bool) -> Outcome<()> {
    for row in rows {
        require(row["type"] == 1, "a top-level component is not a row")?;
        let components = items(row, "components", 1..=5)?;
        for component in components {
            require(component["type"] == 2 || components.len() == 1, "only buttons may share a row")?;
            match component["type"].as_u64() {
                Some(2) if !in_modal => button(component)?,
                Some(3) if !in_modal => menu(component)?,
                Some(4) if in_modal => text_input(component)?,
                _ => require(false, "a component's type is not allowed here")?,
            }
        }
    }
    distinct(rows.iter().flat_map(|row| list(&row["components"])), "custom_id")
}

fn button(button: &Value) -> Outcome<()> {
    length(button, "label", usize::from(button["emoji"].is_null())..=80)?;
    match button["style"].as_u64() {
        Some(1..=4) => length(button, "custom_id", 1..=100),
        Some(5) => length(button, "url", 1..=512),
        _ => require(false, "a button's style is not 1 to 5"),
    }
}

fn menu(menu: &Value) -> Outcome<()> {
    length(menu, "custom_id", 1..=100)?;
    length(menu, "placeholder", 0..=150)?;
    let options = items(menu, "options", 1..=25)?;
    for option in options {
        length(option, "label", 1..=100)?;
        length(option, "value", 1..=100)?;
        length(option, "description", 0..=100)?;
    }
    let bound = |field: &str| menu[field].as_u64().unwrap_or(1) as usize;
    within("max_values", bound("max_values"), bound("min_values").max(1)..=options.len())?;
    distinct(options, "value")
}

fn text_input(input: &Value) -> Outcome<()> {
    length(input, "custom_id", 1..=100)?;
    length(input, "label", 1..=45)?;
    length(input, "placeholder", 0..=100)
}

pub(crate) fn modal(modal: &Value) -> Outcome<()> {
    length(modal, "custom_id", 1..=100)?;
    length(modal, "title", 1..=45)?;
    rows(items(modal, "components", 1..=5)?, true)
}

pub(crate) fn choices(holder: &Value) -> Outcome<()> {
    items(holder, "choices", 0..=25)?.iter().try_for_each(|choice| {
        length(choice, "name", 1..=100)?;
        length(choice, "value", 0..=100)
    })
}

pub(crate) fn thread(body: &Value) -> Outcome<()> {
    length(body, "name", 1..=100)?;
    require(!text(&body["name"]).trim().is_empty(), "a thread's name is blank")?;
    let minutes = body["auto_archive_duration"].as_u64();
    require(matches!(minutes, None | Some(60 | 1440 | 4320 | 10080)), "auto_archive_duration is not offered")
}

pub(crate) fn commands(body: &Value) -> Outcome<()> {
    require(body.is_array(), "commands are not a list")?;
    let (slash, menus): (Vec<_>, Vec<_>) =
        list(body).iter().partition(|it| it["type"].as_u64().unwrap_or(1) == 1);
    within("the number of slash commands", slash.len(), 0..=100)?;
    within("the number of context-menu commands", menus.len(), 0..=15)?;
    for command in &menus {
        length(command, "name", 1..=32)?;
        length(command, "description", 0..=0)?;
    }
    slash.iter().copied().try_for_each(command_or_option)?;
    distinct(slash, "name").and(distinct(menus, "name"))
}

fn command_or_option(it: &Value) -> Outcome<()> {
    length(it, "name", 1..=32)?;
    length(it, "description", 1..=100)?;
    let name = text(&it["name"]);
    let allowed = |c: char| matches!(c, '-' | '_') || (c.is_alphanumeric() && !c.is_uppercase());
    require(name.chars().all(allowed), &format!("{name:?} is not a valid command or option name"))?;
    require(it["autocomplete"] != true || list(&it["choices"]).is_empty(), "autocomplete excludes choices")?;
    choices(it)?;
    let options = items(it, "options", 0..=25)?;
    require(
        options.is_sorted_by_key(|it| it["required"] != true),
        "a required option follows an optional one",
    )?;
    options.iter().try_for_each(command_or_option)?;
    distinct(options, "name")
}
