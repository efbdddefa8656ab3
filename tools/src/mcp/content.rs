//! Parts of an output as MCP content blocks, and back.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::record::Exact;
use crate::{Media, Output, Part, Record, Resource};

/// The result that a client gets. `is_promised` says whether the list promised structured content.
pub(super) fn result_of(record: &Record, has_links: bool, is_promised: impl FnOnce() -> bool) -> CallToolResult {
    let parts = record.shown();
    let shows_data = parts.iter().any(|part| matches!(part, Part::Json(_)));
    let content = parts.into_iter().map(|part| block_of(part, has_links)).collect();
    if !record.is_success() {
        return CallToolResult::error(content);
    }
    let mut result = CallToolResult::success(content);
    // Without a promise to keep, what was cut from the text is not sent another way.
    result.structured_content = record.structured().filter(|data| data.is_object() && (shows_data || is_promised()));
    result
}

fn block_of(part: Part, has_links: bool) -> ContentBlock {
    match part {
        Part::Text(text) => ContentBlock::text(text),
        Part::Image(image) => ContentBlock::image(image.base64(), image.media_type()),
        Part::Audio(audio) => ContentBlock::audio(audio.base64(), audio.media_type()),
        Part::Resource(Resource { uri, media_type, text: Some(text) }) => {
            ContentBlock::resource(ResourceContents::TextResourceContents {
                uri,
                mime_type: media_type,
                text,
                meta: None,
            })
        }
        Part::Resource(Resource { uri, media_type, text: None }) if has_links => {
            let mut link = rmcp::model::Resource::new(uri.clone(), uri);
            link.mime_type = media_type;
            ContentBlock::ResourceLink(link)
        }
        Part::Json(_) | Part::Resource(_) | Part::Document(_) => ContentBlock::text(part.to_text()),
    }
}

/// What a server's result becomes. The model sees the content, which repeats any structured data.
pub(super) fn output_of(result: CallToolResult) -> Output {
    let mut output = result.content.into_iter().map(part_of).fold(Output::new(), Output::part);
    let Some(data) = result.structured_content else { return output };
    // The protocol layer has rounded any long number in the data, so then the text is the better copy.
    let is_repeat = |text: &str| {
        serde_json::from_str(text).is_ok_and(|read: serde_json::Value| read == data)
            && Exact(text).unholdable_numbers().next().is_none()
    };
    match output.parts() {
        [] => return Output::new().json(data),
        [Part::Text(text)] if is_repeat(text) => return Output::new().json(data),
        _ => output.structured = Some(data),
    }
    output
}

fn part_of(block: ContentBlock) -> Part {
    let resource = |uri, media_type, text| Part::Resource(Resource { uri, media_type, text });
    let unknown = || Part::Text("[content of an unknown kind]".to_owned());
    match block {
        ContentBlock::Text(block) => Part::Text(block.text),
        ContentBlock::Image(image) => Part::Image(Media::from_base64(image.mime_type, image.data)),
        ContentBlock::Audio(audio) => Part::Audio(Media::from_base64(audio.mime_type, audio.data)),
        ContentBlock::ResourceLink(link) => resource(link.uri, link.mime_type, None),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => resource(uri, mime_type, Some(text)),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => match mime_type {
                Some(kind) if kind.starts_with("image/") => Part::Image(Media::from_base64(kind, blob)),
                Some(kind) if kind.starts_with("audio/") => Part::Audio(Media::from_base64(kind, blob)),
                other => resource(uri, other, None),
            },
            _ => unknown(),
        },
        _ => unknown(),
    }
}
