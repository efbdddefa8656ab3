//! Reads a message or its events.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::wire::draft::{Assemble, Draft, assistant_message};
use crate::wire::ending::Ending;
use crate::wire::error::ReadError;
use crate::wire::meter::Meter;
use crate::wire::object::{Object, append};
use crate::wire::sent_call::SentCall;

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
    /// Among the calls, if it is one.
    position: Option<usize>,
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

    fn finish(mut self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        self.drop_declined();
        assistant_message(self.blocks.into_iter().filter_map(|block| block.finish(draft)).collect())
    }
}

impl Assembler {
    fn message(&mut self, message: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        for block in message.objects("content")? {
            self.blocks.push(Block::read(&block?, draft)?);
        }
        note_stop_reason(message, draft)
    }

    /// Before the last `fallback` stands the work of a model that declined. Its text is kept, and what the provider
    /// ran to its end; its calls and thinking must not be answered or sent back.
    fn drop_declined(&mut self) {
        let Some(last) = self.blocks.iter().rposition(|block| block.kind == "fallback") else { return };
        let id = |block: &Block, key| block.members.get(key).and_then(Value::as_str).map(str::to_owned);
        let answered: HashSet<_> = self.blocks.iter().filter_map(|block| id(block, "tool_use_id")).collect();
        let served = self.blocks.split_off(last);
        self.blocks.retain(|block| match block.kind.as_str() {
            "tool_use" | "thinking" | "redacted_thinking" | "connector_text" => false,
            "server_tool_use" | "mcp_tool_use" => id(block, "id").is_some_and(|id| answered.contains(&id)),
            _ => true,
        });
        self.blocks.extend(served);
    }
}

fn note_stop_reason(holder: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
    match holder.string("stop_reason")? {
        Some(reason) if matches!(reason.as_str(), "pause_turn" | "compaction") => draft.end(Ending::Paused),
        Some(reason) => {
            draft.signs.announces_calls |= reason == "tool_use";
            draft.end(Ending::sort(reason, &["end_turn", "tool_use", "stop_sequence"], &["max_tokens"]));
            if draft.ending().is_cut_off() {
                draft.stop_details = holder.value("stop_details", &mut draft.meter)?.or(draft.stop_details.take());
            }
        }
        None => {}
    }
    Ok(())
}

impl Block {
    fn read(block: &Object<'_>, draft: &mut Draft) -> Result<Self, ReadError> {
        let kind = block.string("type")?.unwrap_or_default();
        let position = (kind == "tool_use").then(|| draft.open_call()).transpose()?;
        let (id, members, input) = if kind == "tool_use" {
            (block.id("id")?, block.without(&["input"], &mut draft.meter)?, block.arguments("input")?)
        } else {
            (None, block.without(&[], &mut draft.meter)?, String::new())
        };
        if kind == "text" {
            draft.text.extend(block.string("text")?);
        }
        draft.show_reasoning(|| block.label("thinking"));
        Ok(Self { kind, id, members, input, input_pieces: String::new(), position })
    }

    fn extend(&mut self, delta: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let pieces = delta.without(&["type"], &mut draft.meter)?;
        let is_joined = |key: &&String| *key == "partial_json" || self.members.contains_key(*key);
        draft.meter.refund(1 + 2 * pieces.keys().filter(is_joined).count());
        for (key, piece) in pieces {
            match (key.as_str(), piece) {
                ("partial_json", Value::String(piece)) => {
                    self.input_pieces.push_str(&piece);
                    if let Some(position) = self.position {
                        let name = self.members.get("name").and_then(Value::as_str);
                        draft.show_arguments(position, name, &self.input_pieces);
                    }
                }
                ("citation", citation) => match self.members.get_mut("citations") {
                    Some(Value::Array(citations)) => citations.push(citation),
                    _ => drop(self.members.insert("citations".to_owned(), json!([citation]))),
                },
                (_, Value::String(piece)) => {
                    if key == "text" {
                        draft.text.push_str(&piece);
                    }
                    draft.show_reasoning(|| (key == "thinking").then(|| piece.clone()));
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
                let call = draft.add_paired_call(SentCall::new(self.id, string("name").map(str::to_owned), arguments));
                return Some(echoed_call(self.members, &call, &mut draft.meter));
            }
            "text" if string("text").is_none() => return None,
            "text" | "fallback" => {}
            "thinking" if string("signature").is_none() && draft.ending().is_cut_off() => return None,
            "thinking" | "redacted_thinking" => draft.signs.has_reasoning = true,
            _ => draft.signs.has_other_content = true,
        }
        if !self.input_pieces.is_empty() {
            self.members.insert("input".to_owned(), draft.meter.value_or_empty(&self.input_pieces));
        }
        Some(self.members.into())
    }
}

pub(super) fn echoed_call(mut block: Map<String, Value>, call: &SentCall, meter: &mut Meter) -> Value {
    block.insert("type".to_owned(), "tool_use".into());
    block.insert("id".to_owned(), call.reply_id().into());
    block.insert("name".to_owned(), call.name.as_str().into());
    block.insert("input".to_owned(), call.echoed_object(meter));
    block.into()
}
