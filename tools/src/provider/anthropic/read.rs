//! Reads a message or its events.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::wire::draft::{Assemble, Draft, Ending, SentCall, assistant_message};
use crate::wire::error::ReadError;
use crate::wire::object::{Object, append};

#[derive(Default)]
pub(super) struct Assembler {
    blocks: Vec<Block>,
    /// Where each `index` of the stream stands in `blocks`.
    positions: HashMap<Option<u64>, usize>,
}

struct Block {
    kind: String,
    id: Option<String>,
    members: Map<String, Value>,
    /// A call's `input` as the block began with it. In a stream that is `{}`, until pieces replace it.
    input: String,
    input_pieces: String,
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let kind = event.label("type").unwrap_or_default();
        draft.is_stream |= kind.contains('_');
        match kind.as_str() {
            "" | "message" => {
                draft.sequence.body(event)?;
                self.message(event, draft)?;
            }
            "message_start" => {
                draft.sequence.start(event)?;
                if let Some(message) = event.object("message")? {
                    self.message(&message, draft)?;
                }
                if !self.blocks.is_empty() {
                    draft.sequence.piece(event)?;
                }
            }
            "content_block_start" => {
                draft.sequence.piece(event)?;
                if let Some(block) = event.object("content_block")? {
                    self.positions.insert(event.get("index")?, self.blocks.len());
                    self.blocks.push(Block::read(&block, draft)?);
                }
            }
            "content_block_delta" => {
                let position = self.positions.get(&event.get("index")?);
                let block = position.and_then(|position| self.blocks.get_mut(*position));
                let block = block.ok_or_else(|| event.fault("a delta for a block that never began"))?;
                if let Some(delta) = event.object("delta")? {
                    block.extend(&delta, draft)?;
                }
            }
            "message_delta" => {
                draft.sequence.piece(event)?;
                if let Some(delta) = event.object("delta")? {
                    note_stop_reason(&delta, draft)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        assistant_message(self.blocks.into_iter().filter_map(|block| block.finish(draft)).collect())
    }
}

impl Assembler {
    fn message(&mut self, message: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        draft.response_id = message.label("id");
        for block in message.objects("content")? {
            self.blocks.push(Block::read(&block?, draft)?);
        }
        note_stop_reason(message, draft)
    }
}

fn note_stop_reason(holder: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
    match holder.string("stop_reason")? {
        Some(reason) if matches!(reason.as_str(), "pause_turn" | "compaction") => draft.end(Ending::Paused),
        Some(reason) => draft.end(Ending::sort(
            reason,
            &["end_turn", "tool_use", "stop_sequence"],
            &["max_tokens", "model_context_window_exceeded"],
        )),
        None => {}
    }
    Ok(())
}

impl Block {
    fn read(block: &Object<'_>, draft: &mut Draft) -> Result<Self, ReadError> {
        let kind = block.string("type")?.unwrap_or_default();
        let (id, members, input) = if kind == "tool_use" {
            draft.open_call()?;
            (block.id("id")?, block.without(&["input"])?, block.arguments("input")?)
        } else {
            (None, block.without(&[])?, String::new())
        };
        if kind == "text" {
            draft.text.extend(block.string("text")?);
        }
        Ok(Self { kind, id, members, input, input_pieces: String::new() })
    }

    fn extend(&mut self, delta: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        for (key, piece) in delta.without(&["type"])? {
            match (key.as_str(), piece) {
                ("partial_json", Value::String(piece)) => self.input_pieces.push_str(&piece),
                ("citation", citation) => match self.members.get_mut("citations") {
                    Some(Value::Array(citations)) => citations.push(citation),
                    _ => drop(self.members.insert("citations".to_owned(), json!([citation]))),
                },
                (_, Value::String(piece)) => {
                    if key == "text" {
                        draft.text.push_str(&piece);
                    }
                    append(&mut self.members, &key, &piece);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The block for the echo, unless the API would refuse it.
    fn finish(mut self, draft: &mut Draft) -> Option<Value> {
        let string = |key| self.members.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        match self.kind.as_str() {
            "tool_use" => {
                let arguments = if self.input_pieces.is_empty() { self.input } else { self.input_pieces };
                let call = draft.add_paired_call(self.id, string("name").map(str::to_owned), arguments);
                return Some(echoed_call(self.members, &call));
            }
            "text" if string("text").is_none() => return None,
            "thinking" if string("signature").is_none() && draft.ending().is_cut_off() => return None,
            _ => {}
        }
        if !self.input_pieces.is_empty() {
            let input = serde_json::from_str(&self.input_pieces).unwrap_or_else(|_| json!({}));
            self.members.insert("input".to_owned(), input);
        }
        Some(self.members.into())
    }
}

pub(super) fn echoed_call(mut block: Map<String, Value>, call: &SentCall) -> Value {
    block.insert("type".to_owned(), "tool_use".into());
    block.insert("id".to_owned(), call.reply_id().into());
    block.insert("name".to_owned(), call.name.as_str().into());
    block.insert("input".to_owned(), call.echoed_object());
    block.into()
}
