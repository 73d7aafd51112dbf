//! Any Discord message as words and files, be it a prompt, the message that it replies to, or earlier talk.

use std::sync::Arc;

use serenity::all::{
    ActionRow, ActionRowComponent, Attachment, ButtonKind, Embed, GuildChannel, Message, StickerItem, User,
    UserId,
};
use serenity::utils::{parse_channel_mention, parse_emoji, parse_role_mention, parse_user_mention};

use super::guilds::Server;

/// What a person sees of a message.
#[derive(Default)]
pub struct Reading<'a> {
    /// What its author typed.
    pub typed: String,
    /// What else it shows: a forward, embeds, a poll, buttons, stickers.
    pub shown: Vec<String>,
    pub files: Vec<&'a Attachment>,
}

impl Reading<'_> {
    /// All of it, with each file by name.
    pub fn as_text(&self) -> String {
        let files = self.files.iter().map(|file| format!("[File: {}]", file.filename));
        let lines = [self.typed.clone()].into_iter().chain(self.shown.iter().cloned()).chain(files);
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }
}

pub struct Reader {
    pub bot: UserId,
    /// For the names of roles and channels.
    pub server: Option<Arc<Server>>,
}

impl Reader {
    /// Whether reading `message` takes a [`Server`].
    pub fn needs_server(message: &Message) -> bool {
        let forwarded = message.message_snapshots.iter().map(|forward| &forward.content);
        forwarded.chain([&message.content]).any(|text| text.contains("<@&") || text.contains("<#"))
    }

    /// By a mention of the bot or of its role, or by a reply that pings it.
    pub fn addresses_bot(&self, message: &Message) -> bool {
        tags(&message.content).any(|tag| self.means_bot(tag)) || message.mentions_user_id(self.bot)
    }

    /// By a reply to another person, or by beginning with a mention of one.
    pub fn addresses_somebody_else(&self, message: &Message) -> bool {
        let is_other_person = |user: &User| !user.bot && user.id != message.author.id;
        let first = tags(&message.content).next().filter(|tag| message.content.starts_with(tag));
        let named = first
            .and_then(parse_user_mention)
            .and_then(|id| message.mentions.iter().find(|user| user.id == id));
        let replied_to = message.referenced_message.as_ref().map(|other| &other.author);
        !self.addresses_bot(message) && named.or(replied_to).is_some_and(is_other_person)
    }

    fn means_bot(&self, tag: &str) -> bool {
        let is_role = |(server, role): (&Arc<Server>, _)| server.is_bots_role(role);
        parse_user_mention(tag) == Some(self.bot)
            || self.server.as_ref().zip(parse_role_mention(tag)).is_some_and(is_role)
    }

    pub fn read<'a>(&self, message: &'a Message) -> Reading<'a> {
        let mut reading =
            Reading { typed: self.with_names(&message.content, &message.mentions), ..Reading::default() };
        // A person's embeds are previews of their links, which say nothing that they meant to say.
        let embeds = if message.author.bot { &message.embeds[..] } else { &[] };
        reading.add(embeds, &message.components, &message.sticker_items, &message.attachments);
        if let Some(poll) = &message.poll {
            let answers = poll.answers.iter().filter_map(|answer| answer.poll_media.text.as_deref());
            let question = poll.question.text.as_deref().unwrap_or_default();
            reading.shown.push(format!("[Poll: {question}]\n- {}", answers.collect::<Vec<_>>().join("\n- ")));
        }
        for forward in &message.message_snapshots {
            reading.shown.push(self.with_names(&forward.content, &forward.mentions));
            reading.add(&forward.embeds, &forward.components, &forward.sticker_items, &forward.attachments);
        }
        reading.shown.retain(|text| !text.trim().is_empty());
        reading
    }

    /// The title and the tags of a post in `forum`, which its first message does not hold.
    pub fn heading(post: &GuildChannel, forum: &GuildChannel) -> String {
        let tags = forum.available_tags.iter().filter(|tag| post.applied_tags.contains(&tag.id));
        tags.fold(post.name.clone(), |heading, tag| format!("{heading} [{}]", tag.name))
    }

    /// `text` as Discord shows it, and without the mentions that only call the bot.
    fn with_names(&self, text: &str, users: &[User]) -> String {
        let guild = self.server.as_ref().map(|server| &server.guild);
        let name = |tag: &str| {
            let user = || {
                Some(format!(
                    "@{}",
                    users.iter().find(|it| Some(it.id) == parse_user_mention(tag))?.display_name()
                ))
            };
            let role = || Some(format!("@{}", guild?.roles.get(&parse_role_mention(tag)?)?.name));
            let channel = || Some(format!("#{}", guild?.channels.get(&parse_channel_mention(tag)?)?.name));
            let emoji = || Some(format!(":{}:", parse_emoji(tag)?.name));
            self.means_bot(tag).then(String::new).or_else(user).or_else(role).or_else(channel).or_else(emoji)
        };
        let named = tags(text).filter_map(|tag| Some((tag, name(tag)?)));
        named.fold(text.to_owned(), |text, (tag, name)| text.replace(tag, &name)).trim().to_owned()
    }
}

impl<'a> Reading<'a> {
    fn add(
        &mut self,
        embeds: &[Embed],
        rows: &[ActionRow],
        stickers: &[StickerItem],
        files: &'a [Attachment],
    ) {
        for embed in embeds {
            let fields = embed.fields.iter().flat_map(|field| [&field.name, &field.value]);
            let (author, footer) =
                (embed.author.as_ref().map(|it| &it.name), embed.footer.as_ref().map(|it| &it.text));
            let texts = author
                .into_iter()
                .chain(&embed.title)
                .chain(&embed.url)
                .chain(&embed.description)
                .chain(fields)
                .chain(footer);
            self.shown.extend(texts.cloned());
        }
        for component in rows.iter().flat_map(|row| &row.components) {
            if let ActionRowComponent::Button(button) = component {
                let link = if let ButtonKind::Link { url } = &button.data {
                    format!(" {url}")
                } else {
                    String::new()
                };
                self.shown.push(format!("[Button: {}{link}]", button.label.as_deref().unwrap_or_default()));
            }
        }
        self.shown.extend(stickers.iter().map(|sticker| format!("[Sticker: {}]", sticker.name)));
        self.files.extend(files);
    }
}

/// Each `<…>` in `text`.
fn tags(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('<').filter_map(|(start, _)| Some(&text[start..=start + text[start..].find('>')?]))
}
