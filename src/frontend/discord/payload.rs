//! Our messages in serenity's builders.

use serenity::all::{
    ButtonStyle, CreateActionRow, CreateAllowedMentions, CreateButton, CreateSelectMenu,
    CreateSelectMenuKind, CreateSelectMenuOption,
};
use threadkeeper_journal::{Body, Button, Controls, MenuOption, Row, Tone};

use super::model::Convert;

/// Puts a body into any of the builders of a message, which share their methods and no trait.
/// An edit is parsed for mentions afresh, so every payload says whom it may ping.
macro_rules! filled {
    ($builder:expr, $body:expr) => {{
        use $crate::frontend::discord::payload::{mentions, rows};
        $builder.content(&$body.text).components(rows($body)).allowed_mentions(mentions($body))
    }};
}
pub(super) use filled;

pub fn mentions(body: &Body) -> CreateAllowedMentions {
    CreateAllowedMentions::new().users(body.ping.map(Convert::convert))
}

pub fn rows(body: &Body) -> Vec<CreateActionRow> {
    body.rows.iter().map(row).collect()
}

fn row(Row { controls, disabled }: &Row) -> CreateActionRow {
    let button = |Button { id, label, tone }: &Button| {
        let style = match tone {
            Tone::Primary => ButtonStyle::Primary,
            Tone::Plain => ButtonStyle::Secondary,
            Tone::Danger => ButtonStyle::Danger,
        };
        CreateButton::new(id).label(label).style(style).disabled(*disabled)
    };
    let option = |MenuOption { value, label, description }: &MenuOption| match description.as_str() {
        "" => CreateSelectMenuOption::new(label, value),
        _ => CreateSelectMenuOption::new(label, value).description(description),
    };
    match controls {
        Controls::Buttons { buttons } => CreateActionRow::Buttons(buttons.iter().map(button).collect()),
        Controls::Menu { id, placeholder, options, multiple } => {
            let most = if *multiple { options.len().try_into().unwrap_or(u8::MAX) } else { 1 };
            let kind = CreateSelectMenuKind::String { options: options.iter().map(option).collect() };
            CreateActionRow::SelectMenu(
                CreateSelectMenu::new(id, kind).placeholder(placeholder).disabled(*disabled).max_values(most),
            )
        }
    }
}
