//! Every word that a thread is shown, by key.

use std::sync::LazyLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};

use crate::config::Language;

macro_rules! catalogue {
    ($locale:literal) => {
        concat!(
            include_str!(concat!("../../locales/", $locale, "/thread.ftl")),
            include_str!(concat!("../../locales/", $locale, "/reminders.ftl")),
            include_str!(concat!("../../locales/", $locale, "/why.ftl")),
            include_str!(concat!("../../locales/", $locale, "/hosts.ftl")),
            include_str!(concat!("../../locales/", $locale, "/workspace.ftl")),
            include_str!(concat!("../../locales/", $locale, "/overview.ftl")),
            include_str!(concat!("../../locales/", $locale, "/web.ftl")),
        )
    };
}

const ENGLISH: &str = catalogue!("en");
const CHINESE: &str = catalogue!("zh-CN");

pub fn translate(language: Language, key: &str, args: &FluentArgs<'_>) -> String {
    static EN: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("en", ENGLISH));
    static ZH: LazyLock<FluentBundle<FluentResource>> = LazyLock::new(|| bundle("zh-CN", CHINESE));
    let bundle = match language {
        Language::English => &*EN,
        Language::Chinese => &*ZH,
    };
    let mut errors = Vec::new();
    let pattern = bundle.get_message(key).and_then(|message| message.value());
    let text = pattern.map(|pattern| bundle.format_pattern(pattern, Some(args), &mut errors).into_owned());
    debug_assert!(text.is_some() && errors.is_empty(), "{key}: {errors:?}");
    text.unwrap_or_else(|| key.to_owned())
}

fn bundle(locale: &str, source: &str) -> FluentBundle<FluentResource> {
    let mut bundle = FluentBundle::new_concurrent(vec![locale.parse().expect("a valid locale")]);
    // The marks that isolate right-to-left text would end up inside commands that people copy.
    bundle.set_use_isolating(false);
    bundle
        .add_resource(FluentResource::try_new(source.to_owned()).expect("a valid catalogue"))
        .expect("no key twice");
    bundle
}

/// The words for a key: `t!(renderer, "queued", ahead = 2)`. Arguments go in as they are, so other
/// people's text must pass through [`crate::render::markdown`] first.
macro_rules! t {
    ($renderer:expr, $key:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::render::translate($renderer.language, $key, &fluent_bundle::FluentArgs::from_iter::<[(&str, fluent_bundle::FluentValue<'_>); _]>(
            [$((stringify!($name), $value.into())),*],
        ))
    };
}
pub(crate) use t;

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};
    use std::path::Path;

    use super::*;

    /// Each key with the variables that it uses.
    fn outline(catalogue: &str) -> BTreeMap<&str, BTreeSet<&str>> {
        let (mut outline, mut key) = (BTreeMap::<_, BTreeSet<_>>::new(), "");
        for line in catalogue.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            key = line.split_once(" =").filter(|_| !line.starts_with(' ')).map_or(key, |(key, _)| key);
            let variables = line.split("{ $").skip(1).filter_map(|rest| rest.split(' ').next());
            outline.entry(key).or_default().extend(variables);
        }
        outline
    }

    fn sources(dir: &Path) -> String {
        let read =
            |path: &Path| if path.is_dir() { sources(path) } else { std::fs::read_to_string(path).unwrap() };
        dir.read_dir().unwrap().map(|entry| read(&entry.unwrap().path())).collect()
    }

    #[test]
    fn both_languages_hold_every_key_with_the_same_variables() {
        let (english, chinese) = (outline(ENGLISH), outline(CHINESE));
        for key in english.keys().chain(chinese.keys()) {
            assert_eq!(english.get(key), chinese.get(key), "{key}");
        }
        assert_ne!(
            translate(Language::Chinese, "working", &FluentArgs::new()),
            translate(Language::English, "working", &FluentArgs::new())
        );
    }

    #[test]
    fn the_catalogue_and_the_code_name_the_same_keys() {
        let (code, english) = (sources(Path::new("src")), outline(ENGLISH));
        let is_composed = |key: &str| {
            key.split_once('-').is_some_and(|(family, _)| code.contains(&format!("&format!(\"{family}-{{")))
        };
        for key in english.keys().filter(|key| !is_composed(key)) {
            assert!(code.contains(&format!("\"{key}\"")), "{key} is never used");
        }
        let calls = [" t!(", "(t!(", "&t!(", "[t!("].into_iter().flat_map(|call| code.split(call).skip(1));
        for key in
            calls.filter_map(|call| call.split_once(',')?.1.trim_start().strip_prefix('"')?.split('"').next())
        {
            assert!(
                english.contains_key(key) || !key.starts_with(char::is_alphabetic),
                "{key} is not in the catalogue"
            );
        }
    }
}
