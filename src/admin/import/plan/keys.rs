//! A table whose keys are taken out as they are converted, so that whatever stays behind is reported.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use toml::{Table, Value};

/// No key is this long, and every token is.
const LONGEST_KEY: usize = 40;

#[derive(Clone, Default)]
pub struct Notes(Rc<RefCell<BTreeSet<String>>>);

impl Notes {
    pub fn add(&self, note: String) {
        self.0.borrow_mut().insert(note);
    }

    pub fn into_list(self) -> Vec<String> {
        self.0.take().into_iter().collect()
    }
}

pub struct Keys {
    /// Of this table, with a dot after it.
    path: String,
    table: Table,
    notes: Notes,
}

impl Keys {
    pub fn new(table: Table, notes: &Notes) -> Self {
        Self { path: String::new(), table, notes: notes.clone() }
    }

    pub fn note(&self, key: &str, why: &str) {
        self.notes.add(format!("{}{}: {why}", self.path, if key.len() > LONGEST_KEY { "…" } else { key }));
    }

    /// Like cc-connect, this ignores the case of keys. A value that `read` cannot use is reported.
    fn take<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Option<T>) -> Option<T> {
        let found = self.table.keys().find(|known| known.eq_ignore_ascii_case(key))?.clone();
        let value = self
            .table
            .remove(&found)
            .filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))?;
        read(value).or_else(|| {
            self.note(key, "its value means nothing here");
            None
        })
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.take(key, text)
    }

    pub fn choice(&mut self, key: &str, choices: &[&'static str]) -> Option<&'static str> {
        self.take(key, |value| {
            text(value).and_then(|text| choices.iter().copied().find(|it| it.eq_ignore_ascii_case(&text)))
        })
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.choice(key, &["true", "false"]).map(|choice| choice == "true")
    }

    /// Up to a million, which is a valid count of anything and under ten years of minutes.
    pub fn number(&mut self, key: &str) -> Option<u32> {
        self.take(key, |value| text(value)?.parse().ok().filter(|number| *number <= 1_000_000))
    }

    /// An array, or one string with commas.
    pub fn list(&mut self, key: &str) -> Vec<String> {
        let split = |list: &str| Some(list.split(',').map(|item| item.trim().to_owned()).collect());
        self.strings(key, split).into_iter().filter(|item| !item.is_empty()).collect()
    }

    /// An array, or one command line.
    pub fn words(&mut self, key: &str) -> Vec<String> {
        self.strings(key, shlex::split)
    }

    fn strings(&mut self, key: &str, split: impl Fn(&str) -> Option<Vec<String>>) -> Vec<String> {
        let read = |value| match value {
            Value::Array(items) => items.into_iter().map(text).collect(),
            one => split(&text(one)?),
        };
        self.take(key, read).unwrap_or_default()
    }

    /// A table of strings, such as an environment.
    pub fn variables(&mut self, key: &str) -> Table {
        let variable = |(name, value)| Some((name, text(value)?.into()));
        self.take(key, |value| table(value)?.into_iter().map(variable).collect()).unwrap_or_default()
    }

    /// Empty if there is none.
    pub fn table(&mut self, key: &str) -> Self {
        let table = self.take(key, table).unwrap_or_default();
        self.child(key, table)
    }

    pub fn tables(&mut self, key: &str) -> Vec<Self> {
        let read = |value| match value {
            Value::Array(items) => items.into_iter().map(table).collect(),
            one => Some(vec![table(one)?]),
        };
        self.take(key, read).unwrap_or_default().into_iter().map(|table| self.child(key, table)).collect()
    }

    /// Each table in the table `key`, with its name.
    pub fn named_tables(&mut self, key: &str) -> Vec<(String, Self)> {
        let mut outer = self.table(key);
        let names: Vec<_> = outer.table.keys().cloned().collect();
        names.into_iter().map(|name| (name.clone(), outer.table(&name))).collect()
    }

    fn child(&self, key: &str, table: Table) -> Self {
        Self { path: format!("{}{key}.", self.path), table, notes: self.notes.clone() }
    }

    pub fn peek(&self, key: &str) -> Option<&Value> {
        self.table.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    /// Whether `key` is this word.
    pub fn is(&self, key: &str, word: &str) -> bool {
        self.peek(key).and_then(Value::as_str).is_some_and(|value| value.trim().eq_ignore_ascii_case(word))
    }

    /// Takes over the keys of `over`, in place of its own.
    pub fn overlay(&mut self, mut over: Self) {
        self.table.extend(std::mem::take(&mut over.table));
    }

    /// Forgets the keys of a table that is reported as a whole.
    pub fn discard(mut self) {
        self.table.clear();
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        self.table.keys().for_each(|key| self.note(key, "there is no such setting here"));
    }
}

fn table(value: Value) -> Option<Table> {
    if let Value::Table(table) = value { Some(table) } else { None }
}

/// cc-connect leaves a `${` alone unless a variable's name follows, where we need it written `$${`.
fn text(value: Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text,
        Value::Integer(_) | Value::Boolean(_) => return Some(value.to_string()),
        _ => return None,
    };
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut parts = text.trim().split("${");
    let first = parts.next().unwrap_or_default().to_owned();
    Some(parts.fold(first, |text, part| {
        let names_variable = part.split_once('}').is_some_and(|(name, _)| is_name(name));
        text + if names_variable { "${" } else { "$${" } + part
    }))
}

/// Sets the key at a dotted `path`, if there is a value for it that is not an empty list or table.
pub fn set(table: &mut Table, path: &str, value: Option<impl Into<Value>>) {
    let is_empty = |value: &Value| {
        value.as_array().is_some_and(Vec::is_empty) || value.as_table().is_some_and(Table::is_empty)
    };
    let Some(value) = value.map(Into::into).filter(|value| !is_empty(value)) else { return };
    match path.split_once('.') {
        Some((first, rest)) => {
            if let Value::Table(inner) = table.entry(first).or_insert_with(|| Table::new().into()) {
                set(inner, rest, Some(value));
            }
        }
        None => drop(table.insert(path.into(), value)),
    }
}
