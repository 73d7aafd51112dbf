//! What a block of an agent's message comes to: words, or a file.

use super::wire::{Block, Resource};
use crate::agent::rpc::title;
use crate::agent::{Content, Signal, Transcript};

/// Adds the block of message `id` to `transcript`, unless it is a file. Returns what to show of it at once.
pub fn take(id: Option<&str>, block: Block, transcript: &mut Transcript) -> Option<Signal> {
    let file = |name: &str, content| Some(Signal::File { name: title(name), content });
    let text = match block {
        Block::Text { text } => text,
        Block::ResourceLink { uri, name } => {
            format!("\n[{}](<{}>)\n", name.replace(['[', ']'], " "), uri.replace('>', "%3E"))
        }
        Block::Image { mime_type, data } | Block::Audio { mime_type, data } => {
            return file(&mime_type.split('+').next()?.replace('/', "."), Content::from_base64(&data));
        }
        Block::Resource { resource: Resource { uri, text, blob } } => {
            let content = match text {
                Some(text) => Content::Bytes(text.into()),
                None => Content::from_base64(&blob.unwrap_or_default()),
            };
            return file(uri.rsplit('/').next()?, content);
        }
        Block::Other => "\n[The agent sent a kind of content that cannot be shown.]\n".into(),
    };
    (!text.is_empty()).then(|| {
        transcript.streamed(id, &text);
        Signal::Text { delta: text }
    })
}
