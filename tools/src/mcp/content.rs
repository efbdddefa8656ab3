//! The result of a call as an [`Output`], and back.
//!
//! What a result holds beyond its parts stays with the output, with null in place of each part's
//! text or data. So it is masked and stored as the parts are, and a server can give it out as it came.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use super::failure;
use super::protocol::take;
use crate::output::join;
use crate::record::Exact;
use crate::{Audience, Document, Media, Output, Part, Record, Resource, ToolError};

/// The result that a client gets. `is_promised` says whether the list promised structured content.
pub(super) fn result_of(record: &Record, has_links: bool, is_promised: impl FnOnce() -> bool) -> Value {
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
fn bulk(block: &mut Value) -> Option<&mut Value> {
    let pointer = match block["type"].as_str()? {
        "text" => "/text",
        "image" | "audio" => "/data",
        "resource" if block["resource"].get("text").is_some() => "/resource/text",
        "resource" => "/resource/blob",
        _ => return None,
    };
    block.pointer_mut(pointer)
}

fn bulk_of(part: &Part) -> Option<String> {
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

/// What a result becomes. The model sees the content, which repeats any structured data. With
/// `is_relayed`, even a result that says no more than its parts is kept to the letter.
pub(crate) fn outcome_of(mut result: Value, is_relayed: bool) -> Result<Output, ToolError> {
    let is_result = result.is_object() && matches!(result["content"], Value::Array(_) | Value::Null);
    if !is_result {
        return Err(ToolError::unknown("the answer is not a tool's result"));
    }
    take(&mut result, "resultType");
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut parts: Vec<_> = blocks.iter().map(|block| (part_of(block), audience_of(block))).collect();
    let mut data = Some(result["structuredContent"].clone()).filter(|data| !data.is_null());
    // The data has had any long number rounded, so then the text is the better copy.
    let repeats = |text: &str, data: &Value| {
        serde_json::from_str(text).is_ok_and(|read: Value| read == *data)
            && Exact(text).unholdable_numbers().next().is_none()
    };
    match &mut parts[..] {
        [] => parts.extend(data.take().map(|data| (Part::Json(data), None))),
        [(part, _)] => {
            if let Some(data) = data.take_if(|data| matches!(part, Part::Text(text) if repeats(text, data))) {
                *part = Part::Json(data);
            }
        }
        _ => {}
    }
    let add = |output: Output, (part, audience): (Part, Option<Audience>)| {
        audience.into_iter().fold(output.part(part), Output::only_for)
    };
    let mut output = parts.into_iter().fold(Output::new(), add);
    if result["isError"] == true {
        return Err(failure::of_result(&join(&output.for_model()), result));
    }
    output.structured = data;
    output.protocol = (is_relayed || says_more_than_parts(&result)).then(|| without_bulk(result, &output, is_relayed));
    Ok(output)
}

fn says_more_than_parts(result: &Value) -> bool {
    let has_only = |object: &Value, known: &[&str]| {
        object.as_object().is_some_and(|it| it.keys().all(|key| known.contains(&&**key)))
    };
    let is_plain = |block: &Value| {
        has_only(block, &["type", "text", "data", "mimeType"])
            && ["text", "image", "audio"].iter().any(|kind| block["type"] == *kind)
    };
    !has_only(result, &["content", "structuredContent", "isError"])
        || !result["content"].as_array().is_some_and(|blocks| blocks.iter().all(is_plain))
}

fn without_bulk(mut result: Value, output: &Output, keeps_layout: bool) -> Value {
    let blocks = result.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    for (block, part) in blocks.zip(output.parts()) {
        let is_in_part =
            |text: &str| !keeps_layout && matches!(part, Part::Json(_)) || Some(text) == bulk_of(part).as_deref();
        if let Some(place) = bulk(block).filter(|place| place.as_str().is_some_and(is_in_part)) {
            place.take();
        }
    }
    result.get_mut("structuredContent").map(Value::take);
    result
}

fn audience_of(block: &Value) -> Option<Audience> {
    let is_for =
        |role: &str| block["annotations"]["audience"].as_array().is_some_and(|all| all.iter().any(|it| it == role));
    match (is_for("user"), is_for("assistant")) {
        (true, false) => Some(Audience::User),
        (false, true) => Some(Audience::Model),
        _ => None,
    }
}

fn part_of(block: &Value) -> Part {
    let text = |object: &Value, key| object[key].as_str().map(str::to_owned);
    let media = |object: &Value, key| {
        let media_type = text(object, "mimeType").unwrap_or_else(|| "application/octet-stream".to_owned());
        Some(Media::from_base64(media_type, text(object, key)?))
    };
    let resource =
        |it: &Value| Some(Resource { uri: text(it, "uri")?, media_type: text(it, "mimeType"), text: text(it, "text") });
    let embedded = &block["resource"];
    let part = match (block["type"].as_str(), media(embedded, "blob")) {
        (Some("text"), _) => text(block, "text").map(Part::Text),
        (Some("image"), _) => media(block, "data").map(Part::Image),
        (Some("audio"), _) => media(block, "data").map(Part::Audio),
        (Some("resource_link"), _) => resource(block).map(Part::Resource),
        (Some("resource"), None) => resource(embedded).map(Part::Resource),
        (Some("resource"), Some(file)) if file.media_type().starts_with("image/") => Some(Part::Image(file)),
        (Some("resource"), Some(file)) if file.media_type().starts_with("audio/") => Some(Part::Audio(file)),
        (Some("resource"), Some(file)) => text(embedded, "uri").map(|uri| {
            let name = uri.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
            Part::Document(Document::new(percent_decode_str(name).decode_utf8_lossy(), file))
        }),
        _ => None,
    };
    part.unwrap_or_else(|| Part::Text("[content of an unknown kind]".to_owned()))
}
