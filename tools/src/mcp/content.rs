//! The result of a call as an [`Output`].

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::failure;
use super::protocol::take;
use crate::output::join;
use crate::provider::mcp::result::{bulk, bulk_of};
use crate::record::Exact;
use crate::{Audience, Document, Media, Output, Part, Resource, ToolError};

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
