//! What stands in the place of a secret.

use std::ops::Range;

pub(super) const MASK: &str = "[secret]";

/// `None` if there is nothing to mask. Ranges that touch get one mask.
pub(super) fn masked(text: &str, mut ranges: Vec<Range<usize>>) -> Option<String> {
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut shown, mut end) = (String::new(), None);
    for range in ranges {
        if end.is_none_or(|end| end < range.start) {
            shown.extend([&text[end.unwrap_or(0)..range.start], MASK]);
        }
        end = end.max(Some(range.end));
    }
    Some(shown + &text[end?..])
}
