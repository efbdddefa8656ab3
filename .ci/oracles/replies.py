"""Checks our replies with the providers' own SDKs.

Usage: replies.py FILE, where FILE has a JSON line for each reply: id, dialect, vendor, echo, results.
An echo is checked only if the provider itself sent the turn, as look-alike servers add members of their own.
"""

import base64
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import botocore.session  # type: ignore[import-untyped]
import botocore.validate  # type: ignore[import-untyped]
import ollama
from anthropic.types.beta import BetaMessageParam
from google.genai import types as genai
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

Message = dict[str, Any]
Check = Callable[[Message], object]


def exhaust(value: object) -> object:
    """Pydantic checks an `Iterable` member only as it is read."""
    if isinstance(value, dict):
        return {key: exhaust(member) for key, member in value.items()}
    if isinstance(value, list | Iterator):
        return [exhaust(item) for item in value]
    return value


def typed(parameter: Any) -> Check:
    adapter: TypeAdapter[object] = TypeAdapter(parameter)
    return lambda message: exhaust(adapter.validate_python(message))


def converse() -> Check:
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    shape = service.operation_model("Converse").input_shape
    return lambda message: botocore.validate.validate_parameters({"modelId": "m", "messages": [message]}, shape)


def ollama_message(message: Message) -> object:
    for image in message.get("images", []):
        base64.b64decode(image, validate=True)
    return ollama.Message.model_validate({**message, "images": None})


CHECKS: dict[str, Check] = {
    "openai-chat": typed(ChatCompletionMessageParam),
    "openai-responses": typed(ResponseInputItemParam),
    "anthropic": typed(BetaMessageParam),
    "gemini": genai.Content.model_validate,
    "bedrock": converse(),
    "ollama": ollama_message,
}

# Each SDK must refuse its entry, or it is not checking anything.
BROKEN: dict[str, Message] = {
    "openai-chat": {"role": "tool", "content": "no id"},
    "openai-responses": {"type": "function_call_output", "call_id": "a"},
    "anthropic": {"role": "user", "content": [{"type": "tool_result", "content": "no id"}]},
    "gemini": {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": "no object"}}]},
    "bedrock": {"role": "user", "content": [{"toolResult": {"content": []}}]},
    "ollama": {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]},
}

PROVIDERS = {"openai", "anthropic", "google", "google_vertex", "aws_bedrock", "ollama"}


def fault(dialect: str, message: Message) -> str | None:
    try:
        CHECKS[dialect](message)
    except (ValueError, botocore.validate.ParamValidationError) as error:
        return str(error)[:600]
    return None


def main(path: Path) -> int:
    faults = [f"{dialect}: the SDK took a broken message" for dialect in CHECKS if not fault(dialect, BROKEN[dialect])]
    checked: Counter[str] = Counter()
    with path.open(encoding="utf-8") as lines:
        for reply in map(json.loads, lines):
            echo = reply["echo"] if reply["vendor"] in PROVIDERS else []
            for message in echo + reply["results"]:
                checked[reply["dialect"]] += 1
                if found := fault(reply["dialect"], message):
                    faults.append(f"{reply['id']}: {found}")
    faults += [f"{dialect}: no replies" for dialect in CHECKS if not checked[dialect]]
    print(*faults, sep="\n", end="\n" if faults else "")
    print(f"replies: {checked.total()} messages checked, {len(faults)} faults ({dict(sorted(checked.items()))})")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
