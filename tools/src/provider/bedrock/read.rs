//! Reads a response, or its events once they are decoded from their binary frames.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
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
    /// Where each `contentBlockIndex` stands in `blocks`.
    positions: HashMap<Option<u64>, usize>,
}

enum Block {
    Text(String),
    ToolUse {
        id: Option<String>,
        members: Map<String, Value>,
        input: String,
        /// Among the calls, unless Bedrock runs it.
        position: Option<usize>,
    },
    Reasoning(Map<String, Value>),
    Redacted(Vec<u8>),
    /// The result of a tool that Bedrock ran itself.
    ToolResult {
        members: Map<String, Value>,
        content: Vec<Value>,
    },
    Whole(Map<String, Value>),
}

impl Assemble for Assembler {
    fn push(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        draft.is_stream |= !event.has("output");
        if let Some(output) = event.object("output")? {
            draft.sequence.body(event)?;
            let message = output.object("message")?;
            let message = message.ok_or_else(|| output.fault("`output` has no `message`"))?;
            for block in message.objects("content")? {
                self.blocks.push(Block::read(&block?, draft)?);
            }
        } else if event.has("messageStart") {
            draft.sequence.start(event)?;
        } else if let Some(event) = event.object("contentBlockStart")? {
            draft.sequence.piece(&event)?;
            if let Some(block) = Block::start(&event, draft)? {
                self.positions.insert(event.get("contentBlockIndex")?, self.blocks.len());
                self.blocks.push(block);
            }
        } else if let Some(event) = event.object("contentBlockDelta")? {
            draft.sequence.piece(&event)?;
            self.delta(&event, draft)?;
        }
        let stop = event.object("messageStop")?;
        if let Some(reason) = stop.as_ref().unwrap_or(event).string("stopReason")? {
            draft.signs.announces_calls |= reason == "tool_use";
            draft.end(Ending::sort(reason, &["end_turn", "tool_use", "stop_sequence"], &["max_tokens"]));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Vec<Value> {
        assistant_message(self.blocks.into_iter().filter_map(|block| block.finish(draft)).collect())
    }
}

impl Assembler {
    fn delta(&mut self, event: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        let Some(delta) = event.object("delta")? else {
            return Ok(());
        };
        let index = event.get("contentBlockIndex")?;
        // Text and reasoning have no start event.
        if !self.positions.contains_key(&index) {
            draft.meter.spend(3)?;
            let block = match delta.object("reasoningContent")? {
                Some(reasoning) if reasoning.has("redactedContent") => Block::Redacted(Vec::new()),
                Some(_) => Block::Reasoning(Map::from_iter([("text".to_owned(), "".into())])),
                None => Block::Text(String::new()),
            };
            self.positions.insert(index, self.blocks.len());
            self.blocks.push(block);
        }
        let block = self.positions.get(&index).and_then(|position| self.blocks.get_mut(*position));
        block.map_or(Ok(()), |block| block.extend(&delta, draft))
    }
}

impl Block {
    fn read(block: &Object<'_>, draft: &mut Draft) -> Result<Self, ReadError> {
        if let Some(call) = block.object("toolUse")? {
            let members = call.without(&["input"], &mut draft.meter)?;
            let position = (!is_run_by_bedrock(&members)).then(|| draft.open_call()).transpose()?;
            let (id, input) = (call.id("toolUseId")?, call.arguments("input")?);
            Ok(Self::ToolUse { id, members, input, position })
        } else if let Some(text) = block.get::<String>("text")? {
            draft.meter.spend(3)?;
            draft.text.push_str(&text);
            Ok(Self::Text(text))
        } else {
            block.without(&[], &mut draft.meter).map(Self::Whole)
        }
    }

    fn start(event: &Object<'_>, draft: &mut Draft) -> Result<Option<Self>, ReadError> {
        match event.object("start")? {
            Some(start) if start.has("toolUse") => Self::read(&start, draft).map(Some),
            Some(start) => {
                let members =
                    start.object("toolResult")?.map(|result| result.without(&[], &mut draft.meter)).transpose()?;
                Ok(members.map(|members| Self::ToolResult { members, content: Vec::new() }))
            }
            None => Ok(None),
        }
    }

    fn extend(&mut self, delta: &Object<'_>, draft: &mut Draft) -> Result<(), ReadError> {
        match (self, delta.object("toolUse")?, delta.object("reasoningContent")?) {
            (Self::ToolUse { input, members, position, .. }, Some(call), _) => {
                input.push_str(&call.arguments("input")?);
                if let Some(position) = position {
                    draft.show_arguments(*position, members.get("name").and_then(Value::as_str), input);
                }
            }
            (_, Some(_), _) => return Err(delta.fault("arguments for a call that never began")),
            (Self::Reasoning(members), _, Some(reasoning)) => {
                draft.show_reasoning(|| reasoning.label("text"));
                for key in ["text", "signature"] {
                    if let Some(piece) = reasoning.string(key)? {
                        append(members, key, &piece);
                    }
                }
            }
            (Self::Redacted(bytes), _, Some(reasoning)) => {
                let piece = reasoning.string("redactedContent")?.unwrap_or_default();
                let decoded = STANDARD.decode_vec(piece, bytes);
                decoded.map_err(|_| reasoning.fault("`redactedContent` is not base64"))?;
            }
            (Self::Text(text), ..) => {
                let piece = delta.string("text")?.unwrap_or_default();
                draft.text.push_str(&piece);
                text.push_str(&piece);
            }
            (Self::ToolResult { content, .. }, ..) => {
                if let Some(Value::Array(pieces)) = delta.value("toolResult", &mut draft.meter)? {
                    content.extend(pieces);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The block for the echo, unless the API would refuse it.
    fn finish(self, draft: &mut Draft) -> Option<Value> {
        match &self {
            Self::Text(_) => {}
            Self::Reasoning(_) | Self::Redacted(_) => draft.signs.has_reasoning = true,
            Self::Whole(members) if members.contains_key("reasoningContent") => draft.signs.has_reasoning = true,
            _ => draft.signs.has_other_content = true,
        }
        Some(match self {
            Self::Text(text) if text.trim().is_empty() => return None,
            Self::Text(text) => json!({"text": text}),
            Self::ToolUse { mut members, input, .. } if is_run_by_bedrock(&members) => {
                members.insert("input".to_owned(), draft.meter.value_or_empty(&input));
                json!({"toolUse": members})
            }
            Self::ToolUse { id, members, input, .. } => {
                let name = members.get("name").and_then(Value::as_str).map(str::to_owned);
                echoed_call(members, &draft.add_paired_call(SentCall::new(id, name, input)), &mut draft.meter)
            }
            Self::Reasoning(members) if !members.contains_key("signature") && draft.ending().is_cut_off() => {
                return None;
            }
            Self::Reasoning(members) => json!({"reasoningContent": {"reasoningText": members}}),
            Self::Redacted(bytes) => json!({"reasoningContent": {"redactedContent": STANDARD.encode(bytes)}}),
            Self::ToolResult { mut members, content } => {
                members.insert("content".to_owned(), content.into());
                json!({"toolResult": members})
            }
            Self::Whole(members) => members.into(),
        })
    }
}

fn is_run_by_bedrock(call: &Map<String, Value>) -> bool {
    call.get("type").is_some_and(|kind| kind == "server_tool_use")
}

pub(super) fn echoed_call(mut members: Map<String, Value>, call: &SentCall, meter: &mut Meter) -> Value {
    members.insert("toolUseId".to_owned(), call.reply_id().into());
    members.insert("name".to_owned(), call.name.as_str().into());
    members.insert("input".to_owned(), call.echoed_object(meter));
    json!({"toolUse": members})
}
