"""Shows exported tool lists to the providers' own SDKs.

Usage: exports.py FILE, where each line of FILE is {"dialect", "tools"}.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anthropic
import botocore.session  # type: ignore[import-untyped]
import botocore.validate  # type: ignore[import-untyped]
import mcp.types
import ollama
from google.genai import types as gemini
from openai.types.chat import ChatCompletionFunctionToolParam
from openai.types.responses import FunctionToolParam
from pydantic import TypeAdapter

Json = dict[str, Any]

CHAT = TypeAdapter(ChatCompletionFunctionToolParam)
RESPONSES = TypeAdapter(FunctionToolParam)
ANTHROPIC = TypeAdapter(anthropic.types.ToolParam)
BEDROCK = botocore.session.get_session().get_service_model("bedrock-runtime")


def require_same(ours: object, theirs: object) -> None:
    if ours != theirs:
        raise ValueError(f"the SDK would make\n{json.dumps(theirs)}\nof\n{json.dumps(ours)}")


def without(schema: Json, keywords: Callable[[Json], set[str]]) -> Json:
    """A copy in which each subschema lacks the keywords chosen for it."""
    copy = {keyword: value for keyword, value in schema.items() if keyword not in keywords(schema)}
    if "properties" in copy:
        copy["properties"] = {name: without(field, keywords) for name, field in copy["properties"].items()}
    if "anyOf" in copy:
        copy["anyOf"] = [without(branch, keywords) for branch in copy["anyOf"]]
    if "items" in copy:
        copy["items"] = without(copy["items"], keywords)
    return copy


def check_claude_strict(schema: Json) -> None:
    # The SDK rewrites these though the API takes them.
    legal = without(schema, lambda node: {"pattern", "default"} | ({"type"} if "enum" in node else set()))
    require_same(legal, anthropic.transform_schema(legal))


def check_anthropic(tool: Json) -> None:
    ANTHROPIC.validate_python(tool)
    if tool.get("strict"):
        check_claude_strict(tool["input_schema"])


def check_bedrock(tool: Json) -> None:
    request = {"modelId": "model", "messages": [], "toolConfig": {"tools": [tool]}}
    report = botocore.validate.ParamValidator().validate(request, BEDROCK.operation_model("Converse").input_shape)
    if report.has_errors():
        raise ValueError(report.generate_report())
    spec, rule = tool["toolSpec"], BEDROCK.shape_for("ToolName").metadata
    if len(spec["name"]) > rule["max"] or not re.fullmatch(rule["pattern"], spec["name"]):
        raise ValueError(f"illegal name {spec['name']}")
    if spec.get("strict"):
        check_claude_strict(spec["inputSchema"]["json"])


def check_mcp(tool: Json) -> None:
    require_same(tool, mcp.types.Tool.model_validate(tool).model_dump(by_alias=True, exclude_unset=True))


CHECKS: dict[str, Callable[[Json], object]] = {
    "openai-chat": CHAT.validate_python,
    "openai-responses": RESPONSES.validate_python,
    "anthropic": check_anthropic,
    "gemini": gemini.Tool.model_validate,
    "bedrock": check_bedrock,
    "ollama": ollama.Tool.model_validate,
    "mcp": check_mcp,
}


def main(path: Path) -> int:
    checked: Counter[str] = Counter()
    refused = 0
    with path.open(encoding="utf-8") as lines:
        for export in map(json.loads, lines):
            for tool in export["tools"]:
                checked[export["dialect"]] += 1
                try:
                    CHECKS[export["dialect"]](tool)
                except ValueError as error:
                    refused += 1
                    print(f"{export['dialect']} refuses {json.dumps(tool):.200}: {error}", file=sys.stderr)
    print(f"exports: {refused} refused of {dict(checked)}")
    return int(refused > 0 or checked.keys() != CHECKS.keys())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
