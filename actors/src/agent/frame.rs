//! One line of an agent's output, as JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

/// The most values in one frame. Parsed, a value takes up to 200 times the two bytes that spell it.
const MAX_VALUES: usize = 500_000;
/// The most fields that [`outline`] keeps.
const MAX_FIELDS: usize = 256;

/// `None` unless `line` is a JSON object. One that is too large or too deep to hold comes as its
/// [`outline`], so that its protocol can tell what it was, and finds its content missing.
pub fn parse(line: &str) -> Option<Value> {
    let line = whole_characters(line);
    let whole = (!has_too_many_values(line.as_bytes())).then(|| serde_json::from_str(&line).ok()).flatten();
    whole.or_else(|| outline(&line)).filter(Value::is_object)
}

/// The object's own strings, numbers and flags. Whatever is nested in it reads as `"unreadable"`.
fn outline(line: &str) -> Option<Value> {
    let mut fields = serde_json::Deserializer::from_str(line);
    let fields = serde::Deserializer::deserialize_map(&mut fields, FirstFields).ok()?;
    let flat =
        |raw: &RawValue| (!raw.get().starts_with(['{', '['])).then(|| raw.get().parse().ok()).flatten();
    Some(
        fields
            .into_iter()
            .map(|(name, raw)| (name, flat(raw).unwrap_or(Value::from("unreadable"))))
            .collect(),
    )
}

struct FirstFields;

impl<'de> serde::de::Visitor<'de> for FirstFields {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some(field) = map.next_entry()? {
            fields.extend(Some(field).filter(|_| fields.len() < MAX_FIELDS));
        }
        Ok(fields)
    }
}

/// JavaScript cuts strings between the halves of a surrogate pair, and JSON can spell the result, as in
/// `"\ud83d"`. Such a half becomes U+FFFD, which is also what JavaScript hands to the operating system.
fn whole_characters(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at + 12,
            (Some(0xd800..0xe000), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
}

fn has_too_many_values(json: &[u8]) -> bool {
    let (mut in_string, mut escaped) = (false, false);
    let mut starts = json.iter().filter(|byte| {
        let is_start = !in_string && matches!(byte, b',' | b'[' | b'{');
        in_string ^= **byte == b'"' && !escaped;
        escaped = **byte == b'\\' && !escaped;
        is_start
    });
    json.len() > MAX_VALUES && starts.nth(MAX_VALUES).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn commas_count_only_outside_strings() {
        let commas = "0,".repeat(MAX_VALUES);
        assert!(has_too_many_values(format!(r#"["\\",{commas}0]"#).as_bytes()));
        assert!(!has_too_many_values(format!(r#"["\",{commas}"]"#).as_bytes()));
    }

    #[test]
    fn half_a_surrogate_pair_is_read_and_a_whole_one_is_kept() {
        let frame = parse(r#"{"a":"hi \ud83d > \ude00 \ud83d\ud83d\ude00 \\ud83d"}"#);
        assert_eq!(frame, Some(json!({ "a": "hi \u{fffd} > \u{fffd} \u{fffd}😀 \\ud83d" })));
    }

    #[test]
    fn a_frame_that_cannot_be_held_keeps_what_names_it() {
        let wide = format!("[{}0]", "0,".repeat(MAX_VALUES));
        let deep = "[".repeat(500) + &"]".repeat(500);
        for params in [wide, deep] {
            let frame = parse(&format!(r#"{{"id":7,"params":{params},"method":"ask"}}"#));
            assert_eq!(frame, Some(json!({ "id": 7, "method": "ask", "params": "unreadable" })));
        }
        assert_eq!([r#"{"id":7"#, "[]", "Starting…"].map(parse), [None, None, None]);
    }
}
