//! A record as the result of an MCP call.
//!
//! An output that was made of such a result keeps the rest of it, with null in place of each part's
//! text or data. So the rest is masked and stored as the parts are, and can be given out as it came.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Audience, Output, Part, Record, Resource};

/// The result that a client gets. `is_promised` says whether the list promised structured content.
pub(crate) fn result_of(record: &Record, has_links: bool, is_promised: impl FnOnce() -> bool) -> Value {
    let parts = record.parts();
    if let Some(result) = record.rendered().and_then(|output| restored(output, &parts)) {
        return result;
    }
    let shows_data = parts.iter().any(|(part, _)| matches!(part, Part::Json(_)));
    let content: Vec<_> = parts.into_iter().map(|(part, audience)| block_of(part, audience, has_links)).collect();
    let mut result = Value::from_iter([("content", content)]);
    // Without a promise to keep, what was cut from the text is not sent another way.
    let data = record.structured().filter(|data| record.is_success() && data.is_object());
    if let Some(data) = data.filter(|_| shows_data || is_promised()) {
        result["structuredContent"] = data;
    }
    result["isError"] = (!record.is_success()).into();
    result
}

fn block_of(part: Part, audience: Option<Audience>, has_links: bool) -> Value {
    let typed = |mut object: Value, media_type: Option<String>| {
        media_type.into_iter().for_each(|media_type| object["mimeType"] = media_type.into());
        object
    };
    let mut block = match part {
        Part::Image(image) => json!({ "type": "image", "mimeType": image.media_type(), "data": image.base64() }),
        Part::Audio(audio) => json!({ "type": "audio", "mimeType": audio.media_type(), "data": audio.base64() }),
        Part::Document(document) => {
            const IN_A_NAME: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
            let (uri, file) =
                (format!("attachment:///{}", utf8_percent_encode(document.name(), IN_A_NAME)), document.content());
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": file.media_type(), "blob": file.base64() } })
        }
        Part::Resource(Resource { uri, media_type, text: Some(text) }) => {
            json!({ "type": "resource", "resource": typed(json!({ "uri": uri, "text": text }), media_type) })
        }
        Part::Resource(Resource { uri, media_type, text: None }) if has_links => {
            typed(json!({ "type": "resource_link", "uri": uri, "name": uri }), media_type)
        }
        Part::Text(_) | Part::Json(_) | Part::Resource(_) => json!({ "type": "text", "text": part.to_text() }),
    };
    if let Some(audience) = audience {
        block["annotations"] = json!({ "audience": [if audience == Audience::User { "user" } else { "assistant" }] });
    }
    block
}

/// Where a block has the bulk that its part holds too.
pub(crate) fn bulk(block: &mut Value) -> Option<&mut Value> {
    let pointer = match block["type"].as_str()? {
        "text" => "/text",
        "image" | "audio" => "/data",
        "resource" if block["resource"].get("text").is_some() => "/resource/text",
        "resource" => "/resource/blob",
        _ => return None,
    };
    block.pointer_mut(pointer)
}

pub(crate) fn bulk_of(part: &Part) -> Option<String> {
    Some(match part {
        Part::Text(_) | Part::Json(_) => part.to_text().into_owned(),
        Part::Image(media) | Part::Audio(media) => media.base64().to_owned(),
        Part::Document(document) => document.content().base64().to_owned(),
        Part::Resource(resource) => resource.text.clone()?,
    })
}

/// The result as it came, unless its parts have been cut or added to.
fn restored(mut output: Output, parts: &[(Part, Option<Audience>)]) -> Option<Value> {
    let mut result = output.protocol.take()?;
    let blocks = result.get_mut("content").and_then(Value::as_array_mut).map_or(&mut [][..], Vec::as_mut_slice);
    let is_only_data = blocks.is_empty() && matches!(parts, [(Part::Json(_), None)]);
    if !(blocks.len() == parts.len() || is_only_data) || !output.parts().iter().eq(parts.iter().map(|(part, _)| part)) {
        return None;
    }
    for (block, (part, _)) in blocks.iter_mut().zip(parts) {
        if let Some(place) = bulk(block).filter(|place| place.is_null()) {
            *place = bulk_of(part).into();
        }
    }
    if let Some(place) = result.get_mut("structuredContent") {
        *place = output.first_json().cloned().unwrap_or_default();
    }
    Some(result)
}
