//! `/board`, `/usage`, `/search` and `/web`. They need no thread.

use threadkeeper_journal::{Author, MessageId, StreamId};

use super::{Call, Planned, Spec, help, is};
use crate::bridge::Bridge;
use crate::bridge::access::{OWNER, Person, Readers};
use crate::bridge::index::{Dimension, MARKS, Reported, Spent};
use crate::bridge::overview::{Period, board_text};
use crate::bridge::pinned::MAX_BOARDS;
use crate::bridge::sign_in::LINK_LIFE;
use crate::render::markdown::plain;
use crate::render::{Renderer, t, time};

/// Of each kind, in a message.
const SHOWN: usize = 15;
const HITS: usize = 8;

/// One use of such a command.
pub struct Query<'a> {
    pub bridge: &'a Bridge,
    pub renderer: &'a Renderer,
    pub readers: Readers,
    /// The asker's.
    pub name: &'a str,
    pub channel: StreamId,
    pub project: &'a str,
    pub id: MessageId,
    pub spec: &'static Spec,
    pub args: &'a str,
}

pub async fn run(call: &Call<'_>) -> Planned {
    let Call { bridge, renderer, stream: channel, spec, args, readers, .. } = *call;
    if spec.name == "usage" && is(args, "allow") {
        call.require_admin()?;
        bridge.lift_budget(call.session.project()).await.map_err(|error| failed(renderer, &error))?;
        return Ok(super::Plan::Ask(threadkeeper_actors::session::Request::Say(
            renderer.remark(&t!(renderer, "budget-lifted")),
        )));
    }
    let name = call.message.input.author.as_ref().map_or("", |author| &author.name);
    let query = Query {
        bridge,
        renderer,
        readers,
        name,
        channel,
        project: call.session.project(),
        id: call.message.id,
        spec,
        args,
    };
    call.show(&query.answer().await.unwrap_or_else(|| Err(call.usage()))?)
}

fn failed(renderer: &Renderer, error: &anyhow::Error) -> String {
    t!(renderer, "overview-failed", error = plain(&format!("{error:#}"), 300))
}

impl Query<'_> {
    /// `None` if the command needs a thread.
    pub async fn answer(&self) -> Option<Result<String, String>> {
        let answer = match (self.spec.name, self.args.to_lowercase().as_str()) {
            ("help", topic) => return Some(help::text(self.renderer, topic)),
            ("board" | "status", "") => self
                .bridge
                .board(self.readers)
                .await
                .map(|board| self.with_hint(board_text(self.renderer, &board, SHOWN))),
            ("board", "pin") => self.pin().await,
            ("board", "unpin") => self
                .bridge
                .set_board(self.channel, MessageId(0))
                .await
                .map(|()| t!(self.renderer, "board-unpinned")),
            ("usage", "" | "month") => self.usage(Period::Month).await,
            ("usage", "today" | "day") => self.usage(Period::Today).await,
            ("search", words) if !words.is_empty() => self.search().await,
            ("web", "") => self.web().await,
            ("web", "revoke") => {
                let revoked = self.bridge.revoke_sign_ins(Some(self.readers.asker?.id)).await;
                revoked.map(|count| t!(self.renderer, "web-revoked", count = count)).map_err(Into::into)
            }
            ("board" | "usage" | "search" | "web", _) => {
                return Some(Err(t!(self.renderer, "usage", synopsis = self.spec.synopsis())));
            }
            _ => return None,
        };
        Some(answer.map_err(|error| failed(self.renderer, &error)))
    }

    fn with_hint(&self, text: String) -> String {
        let is_public = self.readers.channel.is_some_and(|channel| !channel.is_local());
        if is_public { format!("{text}\n{}", t!(self.renderer, "overview-public")) } else { text }
    }

    /// Whoever reads the link could sign in, so it is never posted in a thread.
    async fn web(&self) -> anyhow::Result<String> {
        let is_private = |asker: &Person| {
            self.readers.channel.is_none() && (asker.id == OWNER || !self.channel.is_local())
        };
        let Some(asker) = self.readers.asker.filter(is_private) else {
            return Ok(t!(self.renderer, "web-only-private"));
        };
        Ok(
            match self
                .bridge
                .sign_in_link(Author { id: asker.id, name: self.name.into() }, self.channel)
                .await?
            {
                Some(link) => {
                    t!(self.renderer, "web-link", link = link.to_string(), minutes = LINK_LIFE.as_secs() / 60)
                }
                None => t!(self.renderer, "web-off"),
            },
        )
    }

    async fn pin(&self) -> anyhow::Result<String> {
        let others =
            self.bridge.pinned_boards().await.iter().filter(|(channel, _)| *channel != self.channel).count();
        Ok(match others {
            _ if self.channel.is_local() => t!(self.renderer, "board-pin-local"),
            MAX_BOARDS.. => t!(self.renderer, "board-too-many", limit = MAX_BOARDS),
            _ if self.bridge.pin_board(self.channel, self.id).await? => t!(self.renderer, "board-pin-done"),
            _ => t!(self.renderer, "board-pin-by-hand"),
        })
    }

    async fn search(&self) -> anyhow::Result<String> {
        let (renderer, hits) = (self.renderer, self.bridge.search(self.readers, self.args).await?);
        let lines = hits.iter().take(HITS).map(|hit| {
            let excerpt = plain(&hit.excerpt, 300).replace(&MARKS[..], "**").replace("****", "");
            format!(
                "{} · {} · {}\n> {excerpt}",
                renderer.thread(&hit.thread),
                t!(renderer, &format!("hit-{}", hit.kind)),
                time(hit.at, 'R')
            )
        });
        let lines: Vec<_> = lines.chain((hits.len() > HITS).then(|| t!(renderer, "search-more"))).collect();
        Ok(self.with_hint(if lines.is_empty() { t!(renderer, "search-none") } else { lines.join("\n") }))
    }

    async fn usage(&self, period: Period) -> anyhow::Result<String> {
        let (renderer, report) =
            (self.renderer, self.bridge.report_usage(self.readers, period, vec![self.project.into()]).await?);
        let here = Some(self.bridge.usage_of(self.channel).await?).filter(|here| here.turns > 0);
        let heading = t!(renderer, if period == Period::Today { "usage-today" } else { "usage-month" });
        let mut lines = vec![format!("**{heading}:** {}", spent_text(renderer, &report.total))];
        lines.extend(here.map(|here| t!(renderer, "usage-here", spent = spent_text(renderer, &here))));
        let mut section = |key: &str, rows: Vec<(String, &Spent)>| {
            lines.extend((!rows.is_empty()).then(|| format!("**{}**", t!(renderer, key))));
            lines.extend(
                rows.iter().take(5).map(|(name, spent)| format!("- {name}: {}", spent_text(renderer, spent))),
            );
        };
        for (dimension, rows) in
            report.by.iter().filter(|(by, _)| (*by, period) != (Dimension::Day, Period::Today))
        {
            let mut rows: Vec<_> =
                rows.iter().map(|spent| (plain(&name_of(renderer, spent), 80), spent)).collect();
            (*dimension == Dimension::Day).then(|| rows.reverse());
            section(&format!("by-{}", <&str>::from(dimension)), rows);
        }
        section(
            "by-thread",
            report.threads.iter().map(|(thread, spent)| (renderer.thread(thread), spent)).collect(),
        );
        lines.extend(report.quotas.iter().map(|reported| quota_text(renderer, reported)));
        Ok(lines.join("\n"))
    }
}

/// Only a script or the agent's own reminder has no name.
pub fn name_of(renderer: &Renderer, spent: &Spent) -> String {
    spent.keys.first().filter(|key| !key.is_empty()).cloned().unwrap_or_else(|| t!(renderer, "nobody"))
}

pub fn spent_text(renderer: &Renderer, spent: &Spent) -> String {
    let Spent { turns, uncounted, unpriced, .. } = *spent;
    let tokens = match (spent.input_tokens, spent.output_tokens) {
        (Some(input), Some(output)) => {
            Some(t!(renderer, "spent-tokens", input = brief(input), output = brief(output)))
        }
        _ => (turns > 0).then(|| t!(renderer, "spent-unknown")),
    };
    let cost = spent.cost.map(|cost| {
        format!(
            "{}${:.*}",
            if unpriced > 0 { "≥ " } else { "" },
            if cost < 100_000 { 4 } else { 2 },
            cost as f64 / 1e6
        )
    });
    let gaps = (1..turns).contains(&uncounted).then(|| t!(renderer, "spent-gaps", count = uncounted));
    [Some(t!(renderer, "turn-count", count = turns)), tokens, cost, gaps]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ")
}

fn brief(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

pub fn quota_text(renderer: &Renderer, Reported { project, agent, quota }: &Reported) -> String {
    let window = quota.minutes.map(|minutes| {
        format!(
            " ({})",
            humantime::format_duration(std::time::Duration::from_secs(minutes.saturating_mul(60)))
        )
    });
    let resets = quota.resets.map(|at| t!(renderer, "quota-resets", time = time(at, 'R')));
    let (agent, left) =
        (plain(&format!("{project} · {agent}"), 160), 100_u8.saturating_sub(quota.used_percent));
    [t!(renderer, "quota", agent = agent, window = window.unwrap_or_default(), left = left)]
        .into_iter()
        .chain(resets)
        .collect::<Vec<_>>()
        .join(" · ")
}
