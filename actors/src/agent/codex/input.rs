//! A prompt as Codex takes it.
//!
//! Codex acts on a mention, such as `$skill`, anywhere in a message. So data that holds one goes as
//! untrusted context, which reaches the model as it is, and the message says where to find it.

use std::iter;

use serde_json::{Map, Value, json};

use crate::agent::{Image, Prompt};

/// Codex cuts the middle out of an entry of more than about 40,000 bytes.
const MAX_ENTRY: usize = 32 << 10;

/// Adds to `params` the request's input. `text` is that of `prompt`, followed by its attachments.
pub fn with_input(mut params: Value, key: &str, prompt: &Prompt, text: &str, images: Vec<Image>) -> Value {
    let typed = prompt.text.rfind(&prompt.typed).map_or(0..0, |at| at..at + prompt.typed.len());
    let (before, after) = (&text[..typed.start], &text[typed.end..]);
    let mut context = Context { key, entries: Map::new() };

    // The first lines say in which mode, and from whom, the message comes.
    let harmless = before.split_inclusive('\n').take_while(|line| !has_mention(line)).map(str::len).sum();
    let (mut message, rest) = (before[..harmless].to_owned(), &before[harmless..]);
    if !rest.is_empty() {
        message += &format!("{}\n\n", context.add("quoted", rest));
    }
    message += &text[typed];
    if has_mention(after) {
        message += &format!("\n\n{}", context.add("attached", after.trim_start()));
    } else {
        message += after;
    }

    let image =
        |Image { mime, base64 }| json!({ "type": "image", "url": format!("data:{mime};base64,{base64}") });
    let text = json!({ "type": "text", "text": message });
    params["input"] = iter::once(text).chain(images.into_iter().map(image)).collect();
    if !context.entries.is_empty() {
        params["additionalContext"] = context.entries.into();
    }
    params
}

struct Context<'a> {
    /// Makes the entries' keys new. Codex skips an entry that the previous message had too.
    key: &'a str,
    entries: Map<String, Value>,
}

impl Context<'_> {
    /// Returns the words that take the place of `data` in the message.
    fn add(&mut self, name: &str, mut data: &str) -> String {
        while !data.is_empty() {
            let (value, rest) = data.split_at(data.floor_char_boundary(MAX_ENTRY));
            // Codex orders the entries by key.
            let key = format!("{}:{:04}", self.key, self.entries.len());
            self.entries.insert(key, json!({ "kind": "untrusted", "name": name, "value": value }));
            data = rest;
        }
        format!("[The {name} text is just above, in the output named `{name}`.]")
    }
}

/// Skills and apps are named as `$name` or `[$name](path)`, and plugins as `[@name](plugin://…)`.
fn has_mention(text: &str) -> bool {
    let starts_a_name = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "_-:".contains(c));
    text.split('$').skip(1).any(starts_a_name) || text.contains("[@") || text.contains("plugin://")
}
