"""The official Python client against two examples: examples.py RMCP_SERVER CODING_AGENT FOLDER"""

import asyncio
import sys
from typing import Any, Literal

from mcp import Client, MCPError, StdioServerParameters, types

REVISIONS: dict[Literal["legacy", "auto"], str] = {"legacy": "2025-11-25", "auto": "2026-07-28"}
BOOK = {"title": "Emma"}


class User:
    action: Literal["accept", "decline"] = "accept"

    async def __call__(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        return types.ElicitResult(action=self.action)


class Progress:
    def __init__(self) -> None:
        self.text = ""

    async def __call__(self, progress: float, total: float | None, message: str | None) -> None:
        self.text += message or ""

    async def becomes(self, expected: str) -> None:
        """The client hands notifications over in tasks of their own, which may run after the result."""
        while len(self.text) < len(expected):
            await asyncio.sleep(0.01)
        assert self.text == expected


def text(result: types.CallToolResult) -> str:
    [block] = result.content
    assert isinstance(block, types.TextContent)
    return block.text


async def check_what_it_had(client: Client) -> None:
    [message] = (await client.get_prompt("recommend", BOOK)).messages
    assert isinstance(message.content, types.TextContent) and "Emma" in message.content.text
    [resource] = (await client.list_resources()).resources
    [hours] = (await client.read_resource(str(resource.uri))).contents
    assert isinstance(hours, types.TextResourceContents) and hours.text == "Nine to five."
    await client.call_tool("shelve", BOOK)
    assert text(await client.call_tool("titles")) == "Emma"


async def check_library(client: Client, user: User) -> None:
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["discard", "shelve", "stocktake", "titles"]
    assert tools[0].title == "Discard a book" and list(tools[0].input_schema["properties"]) == ["title"]
    await check_what_it_had(client)

    progress = Progress()
    assert (await client.call_tool("stocktake", progress_callback=progress)).structured_content == {"copies": 1}
    await progress.becomes("Counting Emma")
    user.action = "decline"
    assert "denied" in text(await client.call_tool("discard", BOOK))
    user.action = "accept"
    assert text(await client.call_tool("discard", BOOK)) == "Discarded 1 copies."
    missing = await client.call_tool("discard", BOOK)
    assert missing.is_error and text(missing) == "There is no such book."
    try:
        await client.call_tool("discard", {"title": ""})
    except MCPError as refusal:
        assert (refusal.code, refusal.message) == (types.INVALID_PARAMS, "the title is empty")
    else:
        raise AssertionError("`ErrorData` was not served as an error")


async def check_coder(client: Client, user: User) -> None:
    progress = Progress()
    counted = await client.call_tool("shell", {"command": "seq 20000"}, progress_callback=progress)
    await progress.becomes("".join(f"{number}\n" for number in range(1, 20001)))
    assert not counted.is_error and text(counted).endswith("\n20000\n")
    failed = await client.call_tool("shell", {"command": "exit 1"})
    assert failed.is_error and text(failed) == "Error: exit status: 1"


async def main(library: str, coder: str, folder: str) -> None:
    for mode, revision in REVISIONS.items():
        for command, arguments, check in [(library, [], check_library), (coder, [folder], check_coder)]:
            server, user = StdioServerParameters(command=command, args=arguments), User()
            async with asyncio.timeout(60), Client(server, mode=mode, elicitation_callback=user) as client:
                assert client.protocol_version == revision
                await check(client, user)
            print(f"ok: Python client, {revision}, {command.rsplit('/')[-1]}")


asyncio.run(main(*sys.argv[1:]))
