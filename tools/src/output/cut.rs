//! Brings what a model is shown within its limit.

use std::borrow::Cow;

use super::part::Part;

pub(crate) fn join(parts: &[Part]) -> String {
    parts.iter().map(Part::to_text).collect::<Vec<_>>().join("\n")
}

/// Keeps the head and tail of `text` around a marker, in at most `limit` characters.
#[inline]
pub(crate) fn cut(text: Cow<'_, str>, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text } else { cut_by_characters(text, limit) }
}

fn cut_by_characters(text: Cow<'_, str>, limit: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= limit {
        return text;
    }
    let marker = |omitted: usize| format!("\n[{omitted} characters omitted]\n");
    let Some(kept) = limit.checked_sub(marker(length).len()) else {
        return text.chars().take(limit.saturating_sub(1)).chain(['…']).take(limit).collect();
    };
    let mut shown: String = text.chars().take(kept.div_ceil(2)).collect();
    shown.push_str(&marker(length - kept));
    shown.extend(text.chars().skip(length - kept / 2));
    shown.into()
}

/// Parts whose text is too long together become one cut text; pictures, sounds and documents follow it.
pub(crate) fn cut_parts(parts: Vec<Part>, limit: usize) -> Vec<Part> {
    let is_media = |part: &Part| matches!(part, Part::Image(_) | Part::Audio(_) | Part::Document(_));
    let texts = parts.iter().filter(|part| !is_media(part));
    if texts.map(|part| part.to_text().chars().count()).sum::<usize>() <= limit {
        return parts;
    }
    let (media, texts): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_media);
    let text = Part::Text(cut(join(&texts).into(), limit).into_owned());
    [text].into_iter().chain(media).collect()
}
