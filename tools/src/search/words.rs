//! Text as the terms that a search compares.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};

/// Stop words elsewhere, but all that tells `volume_up` from `volume_down`.
const PARTICLES: [&str; 4] = ["up", "down", "off", "out"];

/// Tools' names begin with few verbs, and the one who asks cannot know which of a kind the author chose.
const VERBS: [&[&str]; 10] = [
    &["create", "make", "add", "new"],
    &["delete", "remove", "erase", "drop", "destroy", "discard", "uninstall"],
    &["update", "change", "edit", "modify", "set", "replace", "patch"],
    &["get", "fetch", "retrieve", "read", "show", "view", "display", "see", "list"],
    &["search", "find", "look", "lookup", "query"],
    &["start", "launch", "run", "execute", "trigger"],
    &["stop", "kill", "terminate", "cancel", "abort", "halt"],
    &["copy", "clone", "duplicate"],
    &["enable", "activate"],
    &["calculate", "compute"],
];

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    stop_words::lookup("en").unwrap_or_default().iter().copied().filter(|word| !PARTICLES.contains(word)).collect()
});

static KINDS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    VERBS.iter().flat_map(|kind| kind.iter().map(|verb| (stem(verb), format!("#{}", kind[0])))).collect()
});

fn stem(word: &str) -> String {
    // The stemmer copies a word for each letter that it marks.
    if word.len() > 64 { word.to_owned() } else { Stemmer::create(Algorithm::English).stem(word).into_owned() }
}

/// In lower-case ASCII, with identifiers split. A Chinese character becomes a word.
fn words(text: &str) -> Vec<String> {
    let joined = deunicode::deunicode(text).to_snake_case();
    joined.split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn stems(words: &[String]) -> impl Iterator<Item = String> {
    words.iter().filter(|word| !STOP_WORDS.contains(word.as_str())).map(|word| stem(word))
}

/// The terms of running text.
pub(super) fn of_prose(text: &str) -> Vec<String> {
    stems(&words(text)).collect()
}

/// The terms of a name or a query. Neighbours are also joined, so that `log_in`, "log in" and "login" meet.
pub(super) fn of_phrase(text: &str) -> Vec<String> {
    let words = words(text);
    let mut terms: Vec<_> = stems(&words).collect();
    let kinds: Vec<_> = terms.iter().filter_map(|term| KINDS.get(term)).cloned().collect();
    terms.extend(words.windows(2).map(|pair| stem(&pair.concat())).chain(kinds));
    terms
}
