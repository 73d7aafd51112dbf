//! What must hold for any bytes at all. `fuzz/` feeds these checks to libFuzzer, and the tests
//! below feed them mutations of the same seeds.

mod protocol;

use threadkeeper_journal::{Part, PartOption};

pub use self::protocol::protocol;
use crate::agent::sessions;
pub use crate::keeper::fuzz::keeper;
use crate::session::typed;

/// The first line is read as one of an agent's stored session, and as an answer to a question whose options are the rest.
pub fn words(text: &str) -> (Option<String>, Vec<String>) {
    let (line, labels) = text.split_once('\n').unwrap_or((text, ""));
    let title = sessions::title(line);
    assert!(title.iter().all(|title| title.chars().count() <= 121 && !title.contains('\n')), "{title:?}");

    let options = labels.lines().map(|label| PartOption { label: label.into(), ..Default::default() });
    let values =
        typed::values(&Part { options: options.collect(), multiple: true, ..Default::default() }, line);
    let are_options = !values.is_empty() && values.iter().all(|value| labels.lines().any(|it| it == value));
    assert!(are_options || values == [line.trim()], "an answer is options, or all that was typed");
    (title, values)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::agent::Dialect;

    const ROUNDS: u64 = 150;
    const ODDITIES: [&str; 8] =
        ["null", "\"\"", "[]", "{}", "-1", "1e999", "18446744073709551615", "\"é \\n\""];

    fn seeds(target: &str) -> Vec<String> {
        let dir = format!("{}/../fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_dir(dir)
            .unwrap()
            .map(|seed| std::fs::read_to_string(seed.unwrap().path()).unwrap())
            .collect()
    }

    /// Drops, repeats and swaps lines, and puts odd values in place of strings.
    fn mutate(seed: &str, rng: &mut Rng) -> String {
        let mut lines: Vec<_> = seed.lines().map(str::to_owned).collect();
        for _ in 0..rng.u8(1..5) {
            let (here, there) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
            let values: Vec<_> = lines[here].match_indices(":\"").map(|(at, _)| at + 1).collect();
            match (rng.u8(..5), rng.choice(values)) {
                (0, _) => lines[here].clear(),
                (1, _) => lines.insert(there, lines[here].clone()),
                (2, _) | (_, None) => lines.swap(here, there),
                (_, Some(start)) => {
                    let end = lines[here][start + 1..].find('"').map_or(start, |length| start + length + 2);
                    lines[here].replace_range(start..end, ODDITIES[rng.usize(..ODDITIES.len())]);
                }
            }
        }
        lines.join("\n") + "\n"
    }

    fn mutants(seed: &str) -> impl Iterator<Item = String> {
        (0..ROUNDS).map(|round| mutate(seed, &mut Rng::with_seed(round)))
    }

    #[test]
    fn protocols_withstand_mangled_conversations() {
        use Dialect::*;
        for (target, dialect) in
            [("acp", Acp), ("codex", Codex), ("claude", Claude), ("pi", Pi), ("pi", PiOneShot)]
        {
            let seeds = seeds(target);
            let turns: usize = seeds.iter().map(|seed| protocol(dialect, seed.as_bytes())).sum();
            assert!(turns > 0, "the seeds no longer take {dialect:?} through a turn");
            seeds
                .iter()
                .flat_map(|seed| mutants(seed))
                .for_each(|script| _ = protocol(dialect, script.as_bytes()));
        }
    }

    #[test]
    fn the_seeds_for_words_are_understood() {
        assert_eq!(words(include_str!("../../../fuzz/seeds/words/answer")).1, ["One", "Two", "Three"]);
        assert_eq!(words(include_str!("../../../fuzz/seeds/words/session")).0.unwrap(), "fix the build");
    }

    #[test]
    fn the_keeper_withstands_mangled_frames() {
        seeds("keeper").iter().flat_map(|seed| mutants(seed)).for_each(|bytes| keeper(bytes.as_bytes()));
    }
}
