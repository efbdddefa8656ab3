//! Second tries at requests that Anthropic would refuse for good.

use serde_json::{Value, json};

use crate::provider::endpoint::Outgoing;

/// The API has no default, and thinking counts towards it. The later ones are for models that refuse the first.
pub(super) const MAX_TOKENS: [u64; 3] = [32_000, 8192, 4096];

const BINDING_BETA: (&str, &str) = ("anthropic-beta", "thinking-binding-controls-2026-08-01");

pub(super) fn lower_max_tokens(outgoing: &mut Outgoing<'_>, words: &str) -> bool {
    let is_ours = words.contains("max_tokens") && !outgoing.parameters.contains_key("max_tokens");
    let sent = outgoing.body["max_tokens"].as_u64().filter(|_| is_ours && !words.contains("budget_tokens"));
    let lower = sent.and_then(|sent| MAX_TOKENS.into_iter().find(|lower| *lower < sent));
    lower.map(|lower| outgoing.body["max_tokens"] = lower.into()).is_some()
}

/// A thinking block is bound to the tools and the system prompt that it was made with. When they have changed, the
/// server is first asked to drop the blocks that no longer fit. If it cannot be asked, all are left out.
pub(super) fn unbind_thinking(outgoing: &mut Outgoing<'_>, words: &str) -> bool {
    let has_asked = outgoing.headers.contains(&BINDING_BETA);
    let is_about_blocks = words.contains("thinking") && (words.contains("signature") || words.contains("bound to"));
    let is_about_asking =
        has_asked && ["block_binding", "anthropic-beta", "adaptive"].iter().any(|word| words.contains(word));
    let given = outgoing.parameters.get("thinking");
    if !(is_about_blocks || is_about_asking) || given.is_some_and(|thinking| thinking.get("block_binding").is_some()) {
        return false;
    }
    let has_blocks = blocks(&mut outgoing.body).any(|blocks| blocks.iter().any(is_thinking));
    if has_blocks && !has_asked && words.contains("block_binding") {
        let mut thinking =
            given.filter(|thinking| thinking.is_object()).cloned().unwrap_or(json!({"type": "adaptive"}));
        thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        outgoing.body["thinking"] = thinking;
        outgoing.headers.push(BINDING_BETA);
        return true;
    }
    outgoing.headers.retain(|header| *header != BINDING_BETA);
    if let Some(body) = outgoing.body.as_object_mut() {
        body.remove("thinking");
        body.extend(
            given.filter(|thinking| !thinking.is_null()).map(|thinking| ("thinking".to_owned(), thinking.clone())),
        );
    }
    blocks(&mut outgoing.body).for_each(|blocks| blocks.retain(|block| !is_thinking(block)));
    if let Some(messages) = outgoing.body["messages"].as_array_mut() {
        messages.retain(|message| message["content"] != json!([]));
    }
    has_blocks
}

fn blocks(body: &mut Value) -> impl Iterator<Item = &mut Vec<Value>> {
    let messages = body["messages"].as_array_mut().into_iter().flatten();
    messages.filter_map(|message| message.get_mut("content")?.as_array_mut())
}

fn is_thinking(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
}
