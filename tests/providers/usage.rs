//! What a response says about itself.

use serde_json::json;
use toolwright::Dialect;
use toolwright::wire::{Turn, Usage};

use crate::support::{lines, read, sse};

/// 100 tokens in, of which 30 came from the cache and 20 went to it, and 10 out, of which 4 were reasoning.
fn usage(has_writes: bool, has_reasoning: bool) -> Usage {
    let mut usage = Usage::new(100, 10);
    (usage.cache_read_tokens, usage.cache_write_tokens) = (30, 20 * u64::from(has_writes));
    usage.reasoning_tokens = 4 * u64::from(has_reasoning);
    usage
}

fn expect(dialect: Dialect, bodies: [String; 2], id: Option<&str>, model: Option<&str>, usage: Usage) {
    for body in bodies {
        let turn = read(dialect, &body);
        assert_eq!((turn.id(), turn.model(), turn.usage()), (id, model, Some(usage)), "{body}");
        assert_eq!(serde_json::from_str::<Turn>(&json!(turn).to_string()).unwrap(), turn);
    }
}

#[test]
fn openai_counts_the_cache_and_reasoning_inside() {
    let (cache, reasoning) = (json!({"cached_tokens": 30, "cache_write_tokens": 20}), json!({"reasoning_tokens": 4}));
    let counts = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": cache, "completion_tokens_details": reasoning});
    let whole = json!({"id": "r", "model": "m", "choices": [{"message": {}}], "usage": counts});
    let first = json!({"id": "r", "model": "m", "choices": [{"delta": {}, "finish_reason": "stop"}], "usage": null});
    let stream = sse(&[first, json!({"usage": counts}), json!({"choices": [], "usage": {"prompt_tokens": 0}})]);
    expect(Dialect::OpenAiChat, [whole.to_string(), stream], Some("r"), Some("m"), usage(true, true));

    let counts = json!({"input_tokens": 100, "output_tokens": 10, "input_tokens_details": cache, "output_tokens_details": reasoning});
    let whole = json!({"id": "r", "model": "m", "output": [], "usage": counts});
    let stream = sse(&[json!({"type": "response.completed", "response": whole})]);
    expect(Dialect::OpenAiResponses, [whole.to_string(), stream], Some("r"), Some("m"), usage(true, true));
}

#[test]
fn anthropic_and_bedrock_count_the_cache_apart() {
    let message = |output, thinking| {
        let counts = json!({
            "input_tokens": 50, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 20,
            "output_tokens": output, "output_tokens_details": {"thinking_tokens": thinking},
        });
        json!({"type": "message", "id": "r", "model": "m", "content": [], "usage": counts})
    };
    let end = json!({"type": "message_delta", "usage": {"output_tokens": 10, "output_tokens_details": {"thinking_tokens": 4}}});
    let stream = sse(&[json!({"type": "message_start", "message": message(1, 0)}), end]);
    expect(Dialect::Anthropic, [message(10, 4).to_string(), stream], Some("r"), Some("m"), usage(true, true));

    let counts =
        json!({"inputTokens": 50, "outputTokens": 10, "cacheReadInputTokens": 30, "cacheWriteInputTokens": 20});
    let whole = json!({"output": {"message": {}}, "usage": counts});
    let stream = lines(&[json!({"messageStop": {"stopReason": "end_turn"}}), json!({"metadata": {"usage": counts}})]);
    expect(Dialect::Bedrock, [whole.to_string(), stream], None, None, usage(true, false));
}

#[test]
fn gemini_counts_thoughts_apart() {
    let counts = json!({
        "promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 30,
        "candidatesTokenCount": 6, "thoughtsTokenCount": 4,
    });
    let chunk = |counts: &serde_json::Value| json!({"responseId": "r", "modelVersion": "m", "candidates": [{}], "usageMetadata": counts});
    let stream = sse(&[chunk(&json!({"promptTokenCount": 90})), json!({"usageMetadata": counts})]);
    expect(Dialect::Gemini, [chunk(&counts).to_string(), stream], Some("r"), Some("m"), usage(false, true));
}

#[test]
fn ollama_counts_in_its_last_line() {
    let last = json!({"model": "m", "message": {}, "done": true, "prompt_eval_count": 100, "eval_count": 10});
    let stream = lines(&[json!({"model": "m", "message": {}, "done": false}), last.clone()]);
    expect(Dialect::Ollama, [last.to_string(), stream], None, Some("m"), Usage::new(100, 10));
}

#[test]
fn odd_counts_spoil_nothing() {
    let usage = |counts| read(Dialect::OpenAiChat, json!({"choices": [{"message": {}}], "usage": counts})).usage();
    assert_eq!(usage(json!("many")), None);
    assert_eq!(usage(json!({"prompt_tokens": -1, "completion_tokens": 2.0})), Some(Usage::new(0, 2)));
    assert_eq!([Usage::new(u64::MAX, 1); 2].into_iter().sum::<Usage>().total_tokens(), u64::MAX);
}
