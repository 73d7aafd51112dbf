//! Tells fenced code from prose.
//!
//! This goes by lines rather than by CommonMark, because Discord also sees a fence where CommonMark does
//! not: under an HTML tag such as `<details>`, or deeply indented.

const MAX_LANGUAGE_LEN: usize = 32;

pub(super) enum Segment<'a> {
    Prose(&'a str),
    Code(Fence<'a>),
}

pub(super) struct Fence<'a> {
    /// From the start of the opening line to the end of the closing one, without its line break.
    pub source: &'a str,
    /// What precedes the marker on the opening line: indentation, a list's bullet or a quote's `>`.
    pub margin: &'a str,
    /// The run of backticks or tildes.
    pub marker: &'a str,
    /// The rest of the opening line.
    pub label: &'a str,
    /// The lines between the opening and the closing one.
    pub code: &'a str,
    pub is_closed: bool,
}

/// The segments of `text`, which add up to exactly that text.
pub(super) fn segments(text: &str) -> Vec<Segment<'_>> {
    let mut segments = Vec::new();
    let (mut prose_start, mut at) = (0, 0);
    while let Some(line) = text[at..].split_inclusive('\n').next() {
        if let Some(fence) = Fence::at_start_of(&text[at..]) {
            segments.push(Segment::Prose(&text[prose_start..at]));
            at += fence.source.len();
            prose_start = at;
            segments.push(Segment::Code(fence));
        } else {
            at += line.len();
        }
    }
    segments.push(Segment::Prose(&text[prose_start..]));
    segments
}

impl<'a> Fence<'a> {
    fn at_start_of(text: &'a str) -> Option<Self> {
        let mut lines = text.split_inclusive('\n');
        let opening = lines.next()?;
        let (margin, rest) = opening.split_at(opening.find(|character| !is_margin(character))?);
        let symbol = ['`', '~'].into_iter().find(|&symbol| rest.starts_with(symbol))?;
        let (marker, label) = rest.split_at(rest.len() - rest.trim_start_matches(symbol).len());
        // Backticks in the label make the line inline code.
        if marker.len() < 3 || (symbol == '`' && label.contains('`')) {
            return None;
        }

        let is_quoted = margin.contains('>');
        let closes = |line: &str| {
            let line =
                line.trim_start_matches(|c: char| c.is_whitespace() || (is_quoted && c == '>')).trim_end();
            line.starts_with(marker) && line.chars().all(|character| character == symbol)
        };
        let code_end = opening.len() + lines.take_while(|line| !closes(line)).map(str::len).sum::<usize>();
        let closing = text[code_end..].split('\n').next().unwrap_or_default();
        Some(Self {
            source: &text[..code_end + closing.len()],
            margin,
            marker,
            label: label.trim(),
            code: &text[opening.len()..code_end],
            is_closed: !closing.is_empty(),
        })
    }

    /// The label's first word, or nothing if that cannot be a language's name.
    pub fn language(&self) -> &'a str {
        self.label.split([' ', '\t', ',', ':']).next().filter(|word| is_language(word)).unwrap_or_default()
    }

    /// What each line needs in front to stay in the fence's block quote.
    pub fn quote(&self) -> String {
        "> ".repeat(self.margin.matches('>').count())
    }
}

pub(super) fn is_language(name: &str) -> bool {
    name.len() <= MAX_LANGUAGE_LEN && name.chars().all(|c| c.is_ascii_alphanumeric() || "#+-._".contains(c))
}

pub(super) fn is_margin(character: char) -> bool {
    character.is_whitespace() || character.is_ascii_digit() || ">-+*.)".contains(character)
}
