//! What the bridge has posted, with its buttons and menus as forms.

use maud::{Markup, html};
use threadkeeper_journal::*;

use super::files;
use super::markdown::{Names, markdown};
use super::page::key_field;
use crate::render::{Control, Renderer, t};

pub struct Post<'a> {
    pub renderer: &'a Renderer,
    pub names: &'a Names,
    pub thread: StreamId,
    /// Its place in the outbox and in the journal. A private reply has neither.
    pub queued: Option<(PostId, Seq)>,
}

impl Post<'_> {
    pub fn show(&self, Body { text, rows, files, ping, .. }: &Body) -> Markup {
        let text = ping.and_then(|person| text.strip_suffix(&format!("<@{person}>"))).unwrap_or(text);
        let stored = files
            .iter()
            .filter_map(|upload| if let Upload::Stored { file } = upload { Some(file) } else { None });
        html! {
            div.text dir="auto" { (markdown(text, self.names)) }
            @for upload in files {
                @if let Upload::Text { name, text } = upload {
                    details {
                        summary { bdi { (name) } }
                        @if name.ends_with(".md") { div.text { (markdown(text, self.names)) } } @else { pre { (text) } }
                    }
                }
            }
            @for (index, file) in stored.enumerate() {
                @match self.queued {
                    Some((_, record)) => (files::link(self.thread, record, index, file)),
                    // Only `/diff` answers in private with a file.
                    None => a.button href={ "/threads/" (self.thread) "/review" } { (t!(self.renderer, "web-review")) },
                }
            }
            @for row in rows.iter().filter(|row| !row.disabled) { div.row { (self.controls(&row.controls)) } }
        }
    }

    fn controls(&self, controls: &Controls) -> Markup {
        match controls {
            Controls::Buttons { buttons } => html! { @for button in buttons { (self.button(button, buttons.len() == 1)) } },
            Controls::Menu { id, placeholder, options, multiple } => self.form(id, html! {
                fieldset {
                    legend { (placeholder) }
                    @for MenuOption { value, label, description } in options {
                        label {
                            input type=(if *multiple { "checkbox" } else { "radio" }) name="value" value=(value) required[!multiple];
                            " " (label) " " small { (description) }
                        }
                    }
                }
                button.primary { (t!(self.renderer, "web-choose")) }
            }),
        }
    }

    pub fn button(&self, Button { id, label, tone }: &Button, is_alone: bool) -> Markup {
        match Control::parse(id) {
            Some(Control::Diff(turn)) => {
                html! { a.button href={ "/threads/" (self.thread) "/review?turn=" (turn) } { (label) } }
            }
            // It leads to a field: for a reason among an approval's buttons, and for a secret on its own.
            Some(Control::Ask { option: None, .. }) => html! {
                details.field {
                    summary.button { (label) }
                    (self.form(id, html! {
                        input type=(if is_alone { "password" } else { "text" }) name="text" aria-label=(label) autocomplete="off" required;
                        button.primary { (t!(self.renderer, "web-send")) }
                    }))
                }
            },
            _ => self.form(
                id,
                html! { button.primary[*tone == Tone::Primary].danger[*tone == Tone::Danger] { (label) } },
            ),
        }
    }

    fn form(&self, control: &str, fields: Markup) -> Markup {
        html! {
            form method="post" action={ "/threads/" (self.thread) "/clicks" } data-post {
                (key_field())
                input type="hidden" name="control" value=(control);
                @if let Some((post, _)) = self.queued { input type="hidden" name="post" value=(post); }
                (fields)
            }
        }
    }
}
