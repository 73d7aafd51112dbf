//! A patch as git prints it, taken apart into files and numbered lines.

#[derive(Debug, Default, PartialEq)]
pub struct File<'a> {
    pub name: String,
    pub lines: Vec<Line<'a>>,
}

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    /// The start of a hunk, or what git says of the file: that it is binary, say, or was renamed.
    Note(&'a str),
    /// With its number in the new file.
    Kept(u64, &'a str),
    Added(u64, &'a str),
    /// With its number in the old file.
    Removed(u64, &'a str),
}

pub fn parse(patch: &str) -> Vec<File<'_>> {
    // The numbers of the next old and the next new line. A file's header has none.
    let (mut files, mut numbers) = (Vec::<File>::new(), None::<(u64, u64)>);
    for line in patch.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Unless it was renamed, which a later line says, the two names are as long as each other.
            let name = path(names.get(names.len() / 2 + 1..).unwrap_or(names), "b/");
            files.push(File { name, lines: Vec::new() });
            numbers = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let next = |number: &mut u64| std::mem::replace(number, number.saturating_add(1));
        file.lines.push(match (line.split_at_checked(1).unwrap_or((" ", "")), &mut numbers) {
            (("@", _), _) => {
                let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
                numbers = start('-').zip(start('+'));
                Line::Note(line)
            }
            (("+", text), Some((_, new))) => Line::Added(next(new), text),
            (("-", text), Some((old, _))) => Line::Removed(next(old), text),
            ((" ", text), Some((old, new))) => Line::Kept((next(old), next(new)).1, text),
            _ if let Some(name) = line.strip_prefix("rename to ") => {
                file.name = path(name, "");
                continue;
            }
            _ if ["index ", "--- ", "+++ ", "similarity "].iter().any(|noise| line.starts_with(noise)) => {
                continue;
            }
            _ => Line::Note(line),
        });
    }
    files
}

/// Git quotes a name that has a quote or a control character. Its escapes are left, since they read better.
fn path(name: &str, prefix: &str) -> String {
    let name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
    name.strip_prefix(prefix).unwrap_or(name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::Line::*;
    use super::*;

    #[test]
    fn lines_that_look_like_headers_are_lines() {
        let patch = "diff --git a/a b/c b/a b/c\nindex 1..2\n--- a/a b/c\n+++ b/a b/c\n@@ -9,2 +7,2 @@ f(-1)\n x\n--- y\n+++ z\r\n\
                     diff --git a/old b/longer\nsimilarity index 100%\nrename from old\nrename to longer\n";
        let lines = vec![Note("@@ -9,2 +7,2 @@ f(-1)"), Kept(7, "x"), Removed(10, "-- y"), Added(8, "++ z")];
        let renamed = File { name: "longer".into(), lines: vec![Note("rename from old")] };
        assert_eq!(parse(patch), [File { name: "a b/c".into(), lines }, renamed]);
    }
}
