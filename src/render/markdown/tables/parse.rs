//! Finds the tables in prose.

use std::ops::Range;

use pulldown_cmark::{Alignment, Event, OffsetIter, Options, Parser, Tag, TagEnd};

/// The headings and every row have one cell for each alignment.
pub(super) struct Table {
    /// Where the table is in the prose, without its last line break.
    pub source: Range<usize>,
    pub alignments: Vec<Alignment>,
    pub headings: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Default)]
pub(super) struct Cell {
    /// What the cell shows, without its formatting.
    pub text: String,
    /// The cell as it would be written outside a table.
    pub markdown: String,
    pub has_link: bool,
}

pub(super) fn tables(prose: &str) -> Vec<Table> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut events = Parser::new_ext(prose, options).into_offset_iter();
    let mut tables = Vec::new();
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::Table(alignments)) = event
            && let Some(mut rows) = rows(prose, &mut events)
        {
            let source = range.start..prose[..range.end].trim_end().len();
            tables.push(Table { source, alignments, headings: rows.remove(0), rows });
        }
    }
    tables
}

/// Gives up on a row with too many cells, since the parser drops those and their text would be lost.
fn rows(prose: &str, events: &mut OffsetIter) -> Option<Vec<Vec<Cell>>> {
    let mut rows = Vec::new();
    let mut row = Vec::new();
    let mut cells_end = 0;
    loop {
        match events.next()? {
            (Event::Start(Tag::TableCell), range) => {
                cells_end = range.end;
                row.push(cell(prose, range, events));
            }
            (Event::End(TagEnd::TableHead | TagEnd::TableRow), range) => {
                let surplus = prose.get(cells_end..range.end).unwrap_or_default();
                if surplus.contains(|character: char| character != '|' && !character.is_whitespace()) {
                    return None;
                }
                rows.push(std::mem::take(&mut row));
            }
            (Event::End(TagEnd::Table), _) => return Some(rows),
            _ => {}
        }
    }
}

fn cell(prose: &str, source: Range<usize>, events: &mut OffsetIter) -> Cell {
    let mut cell = Cell::default();
    let mut copied = source.start;
    let mut rewrite = |range: Range<usize>, replacement: &str| {
        cell.markdown.extend([&prose[copied..range.start], replacement]);
        copied = range.end;
    };
    for (event, range) in events.take_while(|(event, _)| *event != Event::End(TagEnd::TableCell)) {
        match event {
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                cell.text.push(' ');
                rewrite(range, " ");
            }
            Event::Code(code) => {
                cell.text.push_str(&code);
                // Only in a table does code need its pipes escaped.
                rewrite(range.clone(), &prose[range].replace("\\|", "|"));
            }
            Event::Text(text) | Event::InlineHtml(text) => cell.text.push_str(&text),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => cell.has_link = true,
            _ => {}
        }
    }
    rewrite(source.end..source.end, "");
    Cell {
        markdown: cell.markdown.trim().to_owned(),
        has_link: cell.has_link || cell.text.contains("://"),
        ..cell
    }
}
