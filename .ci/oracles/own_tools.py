"""Custom tools, and tools that a provider defines, from the providers' SDKs and back to them.

Usage: own_tools.py build, which prints the responses that tests/providers/own_tools.jsonl holds;
       own_tools.py check FILE, where FILE has a JSON line for each exchange: dialect, tools, reply.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import botocore.validate  # type: ignore[import-untyped]
import ollama
from anthropic import types as claude
from anthropic.types.beta import BetaMessageParam, BetaToolUnionParam
from exports import BEDROCK, require_same
from google.genai import types as gemini
from openai.types import chat, responses
from openai.types.chat import (
    chat_completion,
    chat_completion_chunk,
    chat_completion_message_custom_tool_call,
)
from openai.types.responses import response_apply_patch_tool_call as patching
from openai.types.responses import response_function_shell_tool_call as shelling
from openai.types.responses import response_function_tool_call as calling
from openai.types.responses import response_function_web_search as searching
from pydantic import BaseModel, TypeAdapter
from replies import exhaust, ollama_message

Json = dict[str, Any]

# Not JSON, though it begins as JSON does.
SUM = '{"2" +\n 3'


def dump(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def halves(text: str) -> tuple[str, str]:
    return text[: len(text) // 2], text[len(text) // 2 :]


def openai_responses() -> tuple[BaseModel, list[BaseModel]]:
    items: list[responses.ResponseOutputItem] = [
        responses.ResponseFunctionWebSearch(
            id="ws_1",
            type="web_search_call",
            status="completed",
            action=searching.ActionSearch(type="search", query="sums"),
        ),
        responses.ResponseFunctionShellToolCall(
            id="sh_0",
            call_id="hosted",
            type="shell_call",
            status="completed",
            action=shelling.Action(commands=["date"]),
            environment=responses.ResponseContainerReference(type="container_reference", container_id="cntr_1"),
        ),
        responses.ResponseCustomToolCall(
            id="ctc_1", call_id="sum", type="custom_tool_call", name="calculate", input=SUM
        ),
        responses.ResponseApplyPatchToolCall(
            id="apc_1",
            call_id="patch",
            type="apply_patch_call",
            status="completed",
            operation=patching.OperationDeleteFile(type="delete_file", path="old.txt"),
        ),
        responses.ResponseFunctionShellToolCall(
            id="sh_1",
            call_id="shell",
            type="shell_call",
            status="completed",
            action=shelling.Action(commands=["ls", "false"], max_output_length=4096),
        ),
        responses.ResponseFunctionToolCall(
            id="fc_1",
            call_id="manual",
            type="function_call",
            name="manual",
            arguments="{}",
            caller=calling.CallerProgram(type="program", caller_id="prog_1"),
        ),
    ]

    def response(output: list[responses.ResponseOutputItem]) -> responses.Response:
        fixed: Json = {"id": "resp_1", "created_at": 0, "model": "m", "object": "response", "tool_choice": "auto"}
        status = "completed" if output else "in_progress"
        return responses.Response(**fixed, parallel_tool_calls=True, tools=[], output=output, status=status)  # type: ignore[arg-type]

    def events() -> Iterator[BaseModel]:
        yield responses.ResponseCreatedEvent(type="response.created", sequence_number=0, response=response([]))
        for index, item in enumerate(items):
            at: Json = {"sequence_number": 0, "output_index": index}
            begun = item.model_copy(update={"input": ""}) if item.type == "custom_tool_call" else item
            yield responses.ResponseOutputItemAddedEvent(type="response.output_item.added", item=begun, **at)
            for piece in halves(SUM) if item.type == "custom_tool_call" else ():
                yield responses.ResponseCustomToolCallInputDeltaEvent(
                    type="response.custom_tool_call_input.delta", item_id="ctc_1", delta=piece, **at
                )
            yield responses.ResponseOutputItemDoneEvent(type="response.output_item.done", item=item, **at)
        yield responses.ResponseCompletedEvent(type="response.completed", sequence_number=0, response=response(items))

    return response(items), list(events())


def openai_chat() -> tuple[BaseModel, list[BaseModel]]:
    fixed: Json = {"id": "chatcmpl_1", "created": 0, "model": "m"}
    custom = chat_completion_message_custom_tool_call.Custom(name="calculate", input=SUM)
    manual: Json = {"id": "manual", "type": "function", "function": {"name": "manual", "arguments": "{}"}}
    calls: list[chat.ChatCompletionMessageToolCallUnion] = [
        chat.ChatCompletionMessageCustomToolCall(id="sum", type="custom", custom=custom),
        chat.ChatCompletionMessageFunctionToolCall(**manual),
    ]
    message = chat.ChatCompletionMessage(role="assistant", tool_calls=calls)
    choice = chat_completion.Choice(index=0, finish_reason="tool_calls", message=message)
    # The SDK's chunk has no `custom` member, and lets it pass as an extra one.
    first, second = halves(SUM)
    fragments: list[Json] = [
        {"index": 0, "id": "sum", "custom": {"name": "calculate", "input": first}},
        {"index": 0, "custom": {"input": second}},
        {"index": 1, **manual},
    ]
    deltas = [
        chat_completion_chunk.ChoiceDelta(tool_calls=[chat_completion_chunk.ChoiceDeltaToolCall(**fragment)])
        for fragment in fragments
    ]
    pieces = [chat_completion_chunk.Choice(index=0, delta=delta) for delta in deltas]
    pieces.append(
        chat_completion_chunk.Choice(index=0, delta=chat_completion_chunk.ChoiceDelta(), finish_reason="tool_calls")
    )
    chunks: list[BaseModel] = [
        chat.ChatCompletionChunk(**fixed, object="chat.completion.chunk", choices=[piece]) for piece in pieces
    ]
    return chat.ChatCompletion(**fixed, object="chat.completion", choices=[choice]), chunks


def anthropic() -> tuple[BaseModel, list[BaseModel]]:
    def use(call: str, name: str, arguments: Json) -> Json:
        return {"type": "tool_use", "id": call, "name": name, "input": arguments, "caller": {"type": "direct"}}

    blocks: list[Json] = [
        {**use("srv_1", "web_search", {"query": "sums"}), "type": "server_tool_use"},
        {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": [], "caller": {"type": "direct"}},
        use("sum", "calculate", {"sum": SUM}),
        use("edit", "str_replace_based_edit_tool", {"command": "view", "path": "old.txt"}),
        use("shell", "bash", {"command": "ls"}),
        use("manual", "manual", {}),
    ]
    fixed: Json = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m"}
    fixed["usage"] = {"input_tokens": 1, "output_tokens": 1}
    events: list[Json] = [{"type": "message_start", "message": {**fixed, "content": []}}]
    for index, block in enumerate(blocks):
        begun = {**block, "input": {}} if "input" in block else block
        events.append({"type": "content_block_start", "index": index, "content_block": begun})
        for piece in halves(json.dumps(block["input"])) if "input" in block else ():
            delta = {"type": "input_json_delta", "partial_json": piece}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 1}})
    adapter: TypeAdapter[BaseModel] = TypeAdapter(claude.RawMessageStreamEvent)
    whole = claude.Message.model_validate({**fixed, "content": blocks, "stop_reason": "tool_use"})
    return whole, [adapter.validate_python(event) for event in events]


def google() -> tuple[BaseModel, list[BaseModel]]:
    parts = [
        gemini.Part(executable_code=gemini.ExecutableCode(code="print(5)", language=gemini.Language.PYTHON)),
        gemini.Part(function_call=gemini.FunctionCall(id="sum", name="calculate", args={"sum": SUM})),
        gemini.Part(function_call=gemini.FunctionCall(id="manual", name="manual", args={})),
    ]

    def response(parts: list[gemini.Part], is_last: bool) -> BaseModel:
        reason = gemini.FinishReason.STOP if is_last else None
        candidate = gemini.Candidate(content=gemini.Content(role="model", parts=parts), finish_reason=reason)
        return gemini.GenerateContentResponse(candidates=[candidate], model_version="gemini-3-flash")

    return response(parts, True), [response([part], part is parts[-1]) for part in parts]


def build() -> int:
    builders = {
        "openai-responses": openai_responses,
        "openai-chat": openai_chat,
        "anthropic": anthropic,
        "gemini": google,
    }
    for dialect, builder in builders.items():
        body, events = builder()
        print(json.dumps({"dialect": dialect, "body": dump(body), "events": [dump(event) for event in events]}))
    return 0


def exactly(parameter: Any) -> Callable[[Json], None]:
    """The SDK's types drop a member that they do not know, so what comes out must be what went in."""
    adapter: TypeAdapter[object] = TypeAdapter(parameter)
    return lambda value: require_same(value, exhaust(adapter.validate_python(value)))


def converse(request: Json) -> None:
    botocore.validate.validate_parameters({"modelId": "m", **request}, BEDROCK.operation_model("Converse").input_shape)


# For each dialect, the check of a tool and that of a message.
CHECKS: dict[str, tuple[Callable[[Json], object], Callable[[Json], object]]] = {
    "openai-responses": (exactly(responses.ToolParam), exactly(responses.ResponseInputItemParam)),
    "openai-chat": (exactly(chat.ChatCompletionToolUnionParam), exactly(chat.ChatCompletionMessageParam)),
    "anthropic": (exactly(BetaToolUnionParam), exactly(BetaMessageParam)),
    "gemini": (gemini.Tool.model_validate, gemini.Content.model_validate),
    "bedrock": (
        lambda tool: converse({"toolConfig": {"tools": [tool]}}),
        lambda message: converse({"messages": [message]}),
    ),
    "ollama": (ollama.Tool.model_validate, ollama_message),
}


def check(path: Path) -> int:
    exchanges = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for exchange in exchanges:
        check_tool, check_message = CHECKS[exchange["dialect"]]
        for tool in exchange["tools"]:
            # Anthropic's type keeps few of a schema's keywords, and exports.py checks schemas.
            check_tool({**tool, "input_schema": {"type": "object"}} if "input_schema" in tool else tool)
        for message in exchange["reply"]:
            check_message(message)
    tools, messages = (sum(len(exchange[key]) for exchange in exchanges) for key in ("tools", "reply"))
    print(f"own tools: {tools} definitions and {messages} messages checked")
    return int({exchange["dialect"] for exchange in exchanges} != CHECKS.keys())


if __name__ == "__main__":
    sys.exit(build() if sys.argv[1] == "build" else check(Path(sys.argv[2])))
