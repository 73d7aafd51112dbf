//! Rewrites tables, which Discord does not render, into shapes that read well on a phone.

mod parse;
#[cfg(test)]
mod tests;

use pulldown_cmark::Alignment;
use unicode_width::UnicodeWidthStr;

use self::parse::{Cell, Table, tables};
use super::escape::{code_block, plain};
use super::fences::{Segment, segments};

/// About what a phone shows of a code block before it wraps.
const MAX_GRID_COLUMNS: usize = 40;
const GUTTER: &str = "  ";

/// Every record repeats the headings, so without a bound a short text could grow quadratically.
const MAX_HEADING_CHARS: usize = 100;

/// Turns each table into an aligned code block if that fits 40 columns, and otherwise into a list of records.
///
/// A table with links always becomes records, where they still work. All other text is untouched, as is a
/// table in a fence, or one with a row of more cells than it has headings.
pub fn narrow_tables(text: &str) -> String {
    let mut narrowed = String::with_capacity(text.len());
    for segment in segments(text) {
        match segment {
            Segment::Prose(prose) => narrow_prose(prose, &mut narrowed),
            Segment::Code(fence) => narrowed.push_str(fence.source),
        }
    }
    narrowed
}

fn narrow_prose(prose: &str, narrowed: &mut String) {
    let mut copied = 0;
    for table in tables(prose) {
        narrowed.push_str(&prose[copied..table.source.start]);
        copied = table.source.end;
        // The new lines stay in the list item or quote that held the table.
        let margin = prose[..table.source.start].rsplit('\n').next().unwrap_or_default();
        let line_break = format!("\n{}", margin.replace(|character| character != '>', " "));
        narrowed.push_str(&grid(&table).unwrap_or_else(|| records(&table)).replace('\n', &line_break));
    }
    narrowed.push_str(&prose[copied..]);
}

fn grid(table: &Table) -> Option<String> {
    let all_rows = || [&table.headings].into_iter().chain(&table.rows);
    let column_width = |column: usize| all_rows().map(|row| row[column].text.width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..table.alignments.len()).map(column_width).collect();
    let width = widths.iter().sum::<usize>() + GUTTER.len() * (widths.len() - 1);
    if width > MAX_GRID_COLUMNS || all_rows().flatten().any(|cell| cell.has_link) {
        return None;
    }

    let line = |row: &Vec<Cell>| {
        let cells = row.iter().zip(&widths).zip(&table.alignments);
        let padded: Vec<_> =
            cells.map(|((cell, &width), &alignment)| pad(&cell.text, width, alignment)).collect();
        padded.join(GUTTER).trim_end().to_owned()
    };
    let mut lines: Vec<_> = all_rows().map(line).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect::<Vec<_>>().join(GUTTER));
    Some(code_block("", &lines.join("\n")))
}

/// Pads by display width, where `format!` would count characters.
fn pad(text: &str, width: usize, alignment: Alignment) -> String {
    let spare = width - text.width();
    let left = match alignment {
        Alignment::None | Alignment::Left => 0,
        Alignment::Center => spare / 2,
        Alignment::Right => spare,
    };
    [&" ".repeat(left), text, &" ".repeat(spare - left)].concat()
}

fn records(table: &Table) -> String {
    if table.rows.is_empty() {
        return table.headings.iter().map(|cell| cell.markdown.as_str()).collect::<Vec<_>>().join("\n");
    }
    let labels: Vec<_> = table.headings.iter().map(label).collect();
    let record = |row: &Vec<Cell>| {
        let fields = labels.iter().zip(row).filter(|(_, cell)| !cell.markdown.is_empty());
        fields.map(|(label, cell)| format!("{label}{}", cell.markdown)).collect::<Vec<_>>().join("\n")
    };
    table.rows.iter().map(record).collect::<Vec<_>>().join("\n\n")
}

fn label(heading: &Cell) -> String {
    match plain(&heading.text, MAX_HEADING_CHARS) {
        name if name.is_empty() => name,
        name => format!("**{name}:** "),
    }
}
