//! The byte-order mark that Windows programs put before UTF-8 text, and that no format here expects.

pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) fn unmarked(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

#[cfg(any(feature = "mcp", feature = "postgres"))]
pub(crate) fn unmarked_bytes(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(bytes)
}
