//! Passwords and keys in the URLs that errors quote. No schema marks these: they come from the host's settings.

use std::ops::Range;

use super::mask::masked;

/// Which values of a query are masked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Queries {
    All,
    /// Only those whose names suggest one, so that a link which was meant for the reader still works.
    Credentials,
}

const CREDENTIALS: [&str; 10] =
    ["key", "token", "secret", "pass", "pwd", "sig", "credential", "auth", "session", "appid"];

pub(super) fn mask_urls(text: &str, queries: Queries) -> String {
    let offsets = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Range { start, end: start + part.len() }
    };
    let mut hidden = Vec::new();
    for word in text.split(|next: char| next.is_whitespace() || matches!(next, '"' | '<' | '>' | '`')) {
        let Some((_, url)) = word.split_once("://") else { continue };
        // One word may hold several, as a list of hosts or a link with a link in its query does.
        let pieces = word.split("://");
        hidden.extend(pieces.clone().zip(pieces.skip(1)).filter_map(|(scheme, rest)| password(scheme, rest)));
        let url = url.trim_end_matches([')', ']', '}', '\'', '.', ',', ';', ':', '\\']);
        hidden.extend(url.split_once(['?', '#']).into_iter().flat_map(|(_, query)| values(query, queries)));
    }
    let hidden = hidden.into_iter().filter(|part| !part.is_empty() && !part.starts_with("[secret"));
    masked(text, hidden.map(offsets).collect()).unwrap_or_else(|| text.to_owned())
}

fn password<'a>(scheme: &str, rest: &'a str) -> Option<&'a str> {
    let authority = rest.split(['/', '?', '#']).next()?;
    let is_port = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_http = scheme.trim_end_matches('s').ends_with("http");
    let user = match (authority.rsplit_once('@'), authority.rsplit_once(':')) {
        // People paste any password into a connection string, unescaped. Only on the web is an `@` common in a path.
        (_, Some(_)) if !is_http && !authority.starts_with('[') => rest.rsplit_once('@')?.0,
        (Some((user, _)), _) => user,
        // A password in which someone left a `/` unescaped.
        (None, Some((_, port))) if !is_port(port) && !authority.starts_with('[') => rest.rsplit_once('@')?.0,
        (None, _) => return None,
    };
    // Over HTTP, a name without a password is a token.
    user.split_once(':').map(|(_, password)| password).or(is_http.then_some(user))
}

fn values(query: &str, queries: Queries) -> impl Iterator<Item = &str> {
    let is_credential = |name: &str| {
        let name = name.to_ascii_lowercase();
        CREDENTIALS.iter().any(|word| name.contains(word))
    };
    query.split(['&', '?', '#']).filter_map(move |pair| {
        let (name, value) = pair.split_once('=')?;
        (queries == Queries::All || is_credential(name)).then_some(value)
    })
}
