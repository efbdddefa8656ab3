"""The official Python client against the notebook example: client.py PROGRAM URL"""

import asyncio
import sys
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters, types

REVISIONS: dict[Literal["legacy", "auto"], str] = {"legacy": "2025-11-25", "auto": "2026-07-28"}
NOTE = {"title": "Shopping"}


class User:
    action: Literal["accept", "decline"] = "decline"

    async def __call__(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert "delete_note" in params.message and "Shopping" in params.message
        return types.ElicitResult(action=self.action)


async def found(client: Client) -> Any:
    return (await client.call_tool("find_notes", {"phrase": "milk"})).structured_content


async def check_calls(client: Client, user: User) -> None:
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["delete_note", "find_notes", "save_note"]
    assert tools[1].output_schema and tools[1].annotations and tools[1].annotations.read_only_hint

    assert (await client.call_tool("save_note", {"title": "", "text": "milk"})).is_error
    await client.call_tool("save_note", NOTE | {"text": "milk"})
    assert (await client.call_tool("delete_note", NOTE)).is_error
    assert await found(client) == {"titles": ["Shopping"]}
    if client.protocol_version == REVISIONS["auto"]:
        await check_altered_state(client)
    user.action = "accept"
    await client.call_tool("delete_note", NOTE)
    assert await found(client) == {"titles": []}


async def check_altered_state(client: Client) -> None:
    asked = await client.session.call_tool("delete_note", NOTE, allow_input_required=True)
    assert isinstance(asked, types.InputRequiredResult) and asked.request_state and asked.input_requests
    yes: types.InputResponses = {key: types.ElicitResult(action="accept") for key in asked.input_requests}
    try:
        await client.call_tool("delete_note", NOTE, input_responses=yes, request_state=asked.request_state[:-1] + "x")
    except MCPError as refusal:
        assert refusal.code == types.INVALID_PARAMS
    else:
        raise AssertionError("an altered requestState was accepted")
    assert await found(client) == {"titles": ["Shopping"]}


async def check_progress(client: Client) -> None:
    messages: asyncio.Queue[str | None] = asyncio.Queue()

    async def note(progress: float, total: float | None, message: str | None) -> None:
        await messages.put(message)

    await client.call_tool("find_notes", {"phrase": ""}, progress_callback=note)
    assert await messages.get() == "Searching 0 notes"


async def main(program: str, url: str) -> None:
    servers: dict[str, StdioServerParameters | str] = {"stdio": StdioServerParameters(command=program), "http": url}
    for mode, revision in REVISIONS.items():
        for transport, server in servers.items():
            user = User()
            async with asyncio.timeout(60), Client(server, mode=mode, elicitation_callback=user) as client:
                assert client.protocol_version == revision
                await check_calls(client, user)
                await check_progress(client)
            print(f"ok: Python client, {revision}, {transport}")


asyncio.run(main(*sys.argv[1:]))
