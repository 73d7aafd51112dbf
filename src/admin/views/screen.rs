//! Standard output. All journal text goes through here, so none of it can steer a terminal.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use serde_json::Value;
use threadkeeper_journal::Timestamp;
use unicode_width::UnicodeWidthStr;

use crate::config::Config;
use crate::config::text::printable;
use crate::render::history::Kind;
use crate::render::plain::local;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const BLUE: Style = AnsiColor::Blue.on_default().bold();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();

pub struct Screen {
    out: BufWriter<StdoutLock<'static>>,
    colours: bool,
    pub zone: TimeZone,
}

impl Screen {
    pub fn new(config: &Config) -> Self {
        let colours = io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { out: BufWriter::new(io::stdout().lock()), colours, zone: config.time_zone.clone() }
    }

    /// One line of cells, two spaces apart.
    pub fn line<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = (Style, T)>) -> io::Result<()> {
        let paint = |(style, text): (Style, T)| {
            let (style, text) = (if self.colours { style } else { PLAIN }, printable(text.as_ref()));
            format!("{style}{text}{style:#}")
        };
        let cells: Vec<_> = cells.into_iter().map(paint).collect();
        writeln!(self.out, "{}", cells.join("  ").trim_end())
    }

    pub fn json(&mut self, object: &Value) -> io::Result<()> {
        writeln!(self.out, "{}", json_line(object))
    }

    pub fn time(&self, at: Timestamp) -> String {
        local(at, &self.zone, "%F %T")
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// JSON may hold some control characters as they are. Escaped, they mean the same and are harmless.
pub fn json_line(object: &Value) -> String {
    let mut line = String::new();
    for c in object.to_string().chars() {
        match crate::config::text::is_unprintable(c) {
            true => line += &format!("\\u{:04x}", u32::from(c)),
            false => line.push(c),
        }
    }
    line
}

pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

/// A bar on stderr, if that is a terminal. It leaves nothing behind.
pub fn progress(doing: &'static str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {eta}").expect("a valid template");
    ProgressBar::new(total).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}

impl Kind {
    pub(super) fn style(self) -> Style {
        match self {
            Self::Person | Self::Steer => BLUE,
            Self::Agent | Self::Turn => GREEN,
            Self::Question => MAGENTA,
            Self::Fault => RED,
            Self::Pause => YELLOW,
            Self::Bot | Self::Tool | Self::Delivery | Self::Note => PLAIN,
            Self::Detail => DIM,
        }
    }
}
