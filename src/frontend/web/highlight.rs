//! Colours for a line of code. A patch shows lines without what came before them, so each is read alone, by the few
//! rules that most languages share.

use maud::{Markup, html};

/// By extension or by name, with what begins a comment.
const LANGUAGES: [(&str, &str); 3] = [
    (
        "//",
        "c cc cjs cpp cs css dart go h hpp java javascript js json jsx kt mjs php rs rust scala scss swift ts tsx typescript zig",
    ),
    ("#", "bash ex exs nix pl py python r rb ruby sh shell tf toml yaml yml zsh"),
    ("--", "hs lua sql"),
];
const KEYWORDS: &str = "False None True and as async await break case catch class const continue def defer do done elif else end \
    enum except export extends false fi finally fn for from func function if impl import in interface let loop match mod mut \
    new nil not null or package private pub public raise return self static struct switch then this throw trait true try type \
    use var void where while with yield";
/// A longer line was not written by hand.
const LONGEST: usize = 1000;

pub fn highlight(line: &str, language: &str) -> Markup {
    let known =
        LANGUAGES.iter().find(|(_, names)| names.split(' ').any(|name| name.eq_ignore_ascii_case(language)));
    let Some((comment, _)) = known.filter(|_| line.len() <= LONGEST) else { return html! { (line) } };
    let mut rest = line;
    let tokens = std::iter::from_fn(|| {
        let (class, length) = token(rest, comment, matches!(language, "rs" | "rust"))?;
        let token;
        (token, rest) = rest.split_at(length);
        Some((class, token))
    });
    html! { @for (class, token) in tokens { @if let Some(class) = class { span.(class) { (token) } } @else { (token) } } }
}

/// The class and the length of what `code` begins with.
fn token(code: &str, comment: &str, has_lifetimes: bool) -> Option<(Option<&'static str>, usize)> {
    let first = code.chars().next()?;
    let word = &code[..code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len())];
    Some(match first {
        _ if code.starts_with(comment) => (Some("comment"), code.len()),
        '"' | '\'' | '`'
            if let Some(length) = quoted(code, first)
                && !(has_lifetimes && first == '\'' && length > 4) =>
        {
            (Some("string"), length)
        }
        '0'..='9' => (Some("number"), word.len()),
        _ if word.is_empty() => (None, first.len_utf8()),
        _ => (KEYWORDS.split(' ').any(|keyword| keyword == word).then_some("keyword"), word.len()),
    })
}

fn quoted(code: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let closes = |c: char| {
        !std::mem::replace(&mut is_escaped, false) && {
            is_escaped = c == '\\';
            c == quote
        }
    };
    code[1..].find(closes).map(|end| end + 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_sign_in_a_string_begins_no_comment() {
        let expected = r#"<span class="keyword">if</span> a1 &lt; <span class="string">'\'#'</span>: <span class="comment"># é</span>"#;
        assert_eq!(highlight(r"if a1 < '\'#': # é", "py").0, expected);
        assert_eq!(highlight("if <", "md").0, "if &lt;");
    }
}
