//! `threadkeeper usage` and `threadkeeper search`.

use jiff::civil::Date;
use serde_json::{Map, json};
use unicode_width::UnicodeWidthStr;

use super::screen::{BOLD, DIM, PLAIN, Screen, pad};
use crate::bridge::control::{self, Request};
use crate::bridge::index::{Dimension, Index, MARKS, Spent};
use crate::config::Config;
use crate::render::plain::{fit, instant};

#[derive(clap::Args)]
pub struct Usage {
    /// What gets a row of its own
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "day,project,agent")]
    by: Vec<Dimension>,
    /// The first day to count, as YYYY-MM-DD [default: all that the journal has]
    #[arg(long, value_name = "DAY", value_parser = day)]
    since: Option<Date>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Search {
    /// A prompt, an answer or a turn's list of changed files must have all of these
    #[arg(required = true)]
    words: Vec<String>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

/// With the year first, any separator will do. With the year last, nobody can tell the day from the month.
fn day(text: &str) -> Result<Date, String> {
    let parts: Vec<_> = text.trim().split(['-', '/', '.']).collect();
    let date = match parts[..] {
        [year, month] if year.len() == 4 => format!("{year}-{month:0>2}-01"),
        [year, month, day] if year.len() == 4 => format!("{year}-{month:0>2}-{day:0>2}"),
        _ => return Err("begin with the year, as in 2027-01-31".into()),
    };
    date.parse().map_err(|_| "there is no such day".into())
}

/// A running bridge knows which threads have changed, which saves looking at them all.
fn ask<T>(config: &Config, question: impl Fn(&Index) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let (reader, runtime) =
        (super::open(config)?, tokio::runtime::Builder::new_current_thread().enable_all().build()?);
    let is_current =
        matches!(runtime.block_on(control::ask(&config.data_dir, &Request::Index {})), Ok(Some(Ok(_))));
    Index::ask(config, &reader, is_current.then(Default::default).as_ref(), question)
}

impl Usage {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let (rows, names) =
            (ask(config, |index| index.usage(&self.by, self.since, None))?, self.by.iter().map(<&str>::from));
        let dollars = |spent: &Spent| spent.cost.map(|cost| cost as f64 / 1e6);
        if self.json {
            for spent in &rows {
                let mut object: Map<_, _> = names
                    .clone()
                    .zip(&spent.keys)
                    .map(|(name, key)| (name.into(), json!(Some(key).filter(|key| !key.is_empty()))))
                    .collect();
                let figures = json!({
                    "turns": spent.turns, "input_tokens": spent.input_tokens, "output_tokens": spent.output_tokens, "cost_usd": dollars(spent),
                    "turns_without_tokens": spent.uncounted, "turns_without_cost": spent.unpriced,
                });
                object.extend(figures.as_object().cloned().unwrap_or_default());
                screen.json(&object.into())?;
            }
            return Ok(());
        }
        // A figure that some turns lack is only a floor.
        let figure = |figure: Option<String>, lacking| {
            figure.map_or("unknown".into(), |it| if lacking > 0 { format!("≥ {it}") } else { it })
        };
        let row = |spent: &Spent| {
            let tokens = [spent.input_tokens, spent.output_tokens]
                .map(|count| figure(count.map(|it| it.to_string()), spent.uncounted));
            let cost = figure(dollars(spent).map(|dollars| format!("${dollars:.4}")), spent.unpriced);
            Vec::from_iter(
                spent
                    .keys
                    .iter()
                    .map(|key| fit(key, 40))
                    .chain([spent.turns.to_string()])
                    .chain(tokens)
                    .chain([cost]),
            )
        };
        let headings = names.chain(["turns", "input", "output", "cost"]).map(str::to_uppercase).collect();
        let table: Vec<Vec<_>> = [headings].into_iter().chain(rows.iter().map(row)).collect();
        let widths: Vec<_> = (0..table[0].len())
            .map(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0))
            .collect();
        for (number, row) in table.iter().enumerate() {
            screen.line(
                row.iter()
                    .zip(&widths)
                    .map(|(cell, width)| (if number == 0 { BOLD } else { PLAIN }, pad(cell, *width))),
            )?;
        }
        Ok(())
    }
}

impl Search {
    pub fn show(self, config: &Config, screen: &mut Screen) -> anyhow::Result<()> {
        let hits = ask(config, |index| index.search(&self.words.join(" ")))?;
        hits.is_empty()
            .then(|| eprintln!("No prompt, answer or list of changed files has all of those words."));
        for hit in hits {
            let (thread, title, excerpt) =
                (hit.thread.thread, hit.thread.title, hit.excerpt.replace(MARKS, ""));
            if self.json {
                screen.json(&json!({ "thread": thread, "title": title, "seq": hit.seq, "at": instant(hit.at), "kind": hit.kind, "excerpt": excerpt }))?;
            } else {
                screen.line([
                    (DIM, thread.to_string()),
                    (BOLD, fit(&title, 44)),
                    (DIM, screen.time(hit.at)),
                    (DIM, hit.kind),
                ])?;
                screen.line([(PLAIN, ""), (PLAIN, &excerpt)])?;
            }
        }
        Ok(())
    }
}
