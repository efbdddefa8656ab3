//! A string-aware pass over JSON text. It finds where things are; serde_json judges the syntax.

/// The pieces of any text with their offsets: a punctuation mark, a string with its quotes (an
/// unclosed one runs to the end), or a run of anything else. White space is passed over.
pub(crate) fn lexemes(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes.get(end..)?.iter().position(|byte| !is_space(*byte))?;
        let (first, rest) = bytes.get(start..)?.split_first()?;
        let length = match first {
            b'"' => string_length(rest),
            mark if is_mark(*mark) => 0,
            _ => rest.iter().take_while(|&&b| !is_space(b) && !is_mark(b) && b != b'"').count(),
        };
        end = start + 1 + length;
        Some((start, text.get(start..end)?))
    })
}

/// Whether arrays and objects open more than `limit` deep. It stops at the first that does.
pub(crate) fn nests_deeper(text: &str, limit: usize) -> bool {
    let mut depth = 0usize;
    lexemes(text).any(|(_, lexeme)| {
        match lexeme {
            "[" | "{" => depth += 1,
            "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

fn string_length(after_quote: &[u8]) -> usize {
    let mut escaped = false;
    let closing = after_quote.iter().position(|&byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    closing.map_or(after_quote.len(), |at| at + 1)
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

fn is_mark(byte: u8) -> bool {
    matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':')
}
