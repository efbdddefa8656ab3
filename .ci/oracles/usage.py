"""Compares the usage, model and id that we read with what the providers' own SDKs read.

Usage: usage.py FILE, where FILE has a JSON line for each response: id, dialect, body, read.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import botocore.parsers  # type: ignore[import-untyped]
import ollama
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import Message
from exports import BEDROCK
from google.genai import types as gemini
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import Response

Json = dict[str, Any]
# The id, the model, and the tokens: input, output, read from the cache, written to it, and reasoning.
Reading = tuple[str | None, str | None, list[int] | None]

KEYS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens"]


def count(holder: object, *path: str) -> int:
    for name in path:
        holder = getattr(holder, name, None)
    return holder if isinstance(holder, int) else 0


def openai_tokens(usage: object, read: str, written: str) -> list[int]:
    cached = count(usage, f"{read}_details", "cached_tokens") or count(usage, "num_cached_tokens")
    stored, reasoning = (
        count(usage, f"{read}_details", "cache_write_tokens"),
        count(usage, f"{written}_details", "reasoning_tokens"),
    )
    is_apart = count(usage, "total_tokens") == count(usage, read) + count(usage, written) + reasoning
    return [count(usage, read), count(usage, written) + reasoning * is_apart, cached, stored, reasoning]


def chat(documents: list[Json]) -> Reading:
    chunks = [ChatCompletionChunk.construct(**document) for document in documents]
    groq = [
        CompletionUsage.construct(**usage)
        for document in documents
        if (usage := (document.get("x_groq") or {}).get("usage"))
    ]
    usages = [chunk.usage for chunk in chunks if chunk.usage] or groq
    tokens = openai_tokens(usages[-1], "prompt_tokens", "completion_tokens") if usages else None
    models = [chunk.model for chunk in chunks if chunk.model]
    return next((chunk.id for chunk in chunks if chunk.id), None), models[-1] if models else None, tokens


def responses(documents: list[Json]) -> Reading:
    wholes = [
        Response.construct(**document.get("response", document))
        for document in documents
        if {"response", "output"} & document.keys()
    ]
    usage = wholes[-1].usage
    return wholes[0].id, wholes[-1].model, openai_tokens(usage, "input_tokens", "output_tokens") if usage else None


def anthropic(documents: list[Json]) -> Reading:
    message: Any = Message.construct(**documents[0]) if len(documents) == 1 else None
    for event in documents:
        if event["type"] in ("message_start", "message_delta"):
            message = accumulate_event(event=event, current_snapshot=message, json_bufs={})  # type: ignore[arg-type]
    usage = message.usage
    cached, stored = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    reasoning = count(usage, "output_tokens_details", "thinking_tokens")
    return (
        message.id,
        message.model,
        [usage.input_tokens + cached + stored, usage.output_tokens, cached, stored, reasoning],
    )


def google(documents: list[Json]) -> Reading:
    chunks = [gemini.GenerateContentResponse._from_response(response=document, kwargs={}) for document in documents]
    usage = [chunk.usage_metadata for chunk in chunks if chunk.usage_metadata][-1]
    read, thought = (
        count(usage, "prompt_token_count") + count(usage, "tool_use_prompt_token_count"),
        count(usage, "thoughts_token_count"),
    )
    tokens = [
        read,
        count(usage, "candidates_token_count") + thought,
        count(usage, "cached_content_token_count"),
        0,
        thought,
    ]
    return chunks[0].response_id, chunks[-1].model_version, tokens


def bedrock(documents: list[Json]) -> Reading:
    response = {"status_code": 200, "headers": {}, "body": json.dumps(documents[0]).encode()}
    usage = botocore.parsers.create_parser("rest-json").parse(
        response, BEDROCK.operation_model("Converse").output_shape
    )["usage"]
    cached, stored = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    return None, None, [usage["inputTokens"] + cached + stored, usage["outputTokens"], cached, stored, 0]


def local(documents: list[Json]) -> Reading:
    last = ollama.ChatResponse(**documents[-1])
    return None, last.model, [last.prompt_eval_count or 0, last.eval_count or 0, 0, 0, 0]


READERS: dict[str, Callable[[list[Json]], Reading]] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": google,
    "bedrock": bedrock,
    "ollama": local,
}


def documents_of(body: str | Json) -> list[Json]:
    if isinstance(body, dict):
        return [body]
    lines = (line.removeprefix("data:").strip() for line in body.split("\n"))
    return [json.loads(line) for line in lines if line.startswith("{")]


def main(path: Path) -> int:
    checked: Counter[str] = Counter()
    faults = []
    with path.open(encoding="utf-8") as lines:
        for line in map(json.loads, lines):
            read = line["read"]
            ours = read["id"], read["model"], read["usage"] and [read["usage"][key] for key in KEYS]
            theirs = READERS[line["dialect"]](documents_of(line["body"]))
            checked[line["dialect"]] += theirs[2] is not None
            if ours != theirs:
                faults.append(f"{line['id']}: we read {ours}, and the SDK {theirs}")
    print(*faults, sep="\n", end="\n" if faults else "")
    print(f"usage: {checked.total()} responses with usage, {len(faults)} faults ({dict(sorted(checked.items()))})")
    return int(bool(faults) or not all(checked[dialect] for dialect in READERS))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
