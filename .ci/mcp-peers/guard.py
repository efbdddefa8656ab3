"""`toolwright mcp --servers` between the official client and server.py: guard.py TOOLWRIGHT FOLDER [URL]

Without a URL the guard starts the server itself. Either way the server is killed in mid-call.
"""

import asyncio
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types

toolwright, folder = sys.argv[1], Path(sys.argv[2])
url = sys.argv[3] if len(sys.argv) > 3 else None
journal = str(folder / "guard.journal")


def saved(name: str, content: object) -> str:
    (folder / name).write_text(json.dumps(content, indent=2))
    return str(folder / name)


def text(result: types.CallToolResult) -> str:
    [block] = result.content
    assert isinstance(block, types.TextContent)
    return block.text


async def names(client: Client) -> list[str]:
    return [tool.name for tool in (await client.list_tools()).tools]


async def kill_server(progress: float, total: float | None, message: str | None) -> None:
    assert message
    process = os.pidfd_open(int(message))
    signal.pidfd_send_signal(process, signal.SIGKILL)
    # Blocks until it is gone, so that the next call cannot reach a socket that is about to close.
    select.select([process], [], [])


async def make_calls(client: Client) -> None:
    assert await names(client) == ["py__add", "py__hang", "py__grow"]
    added = await client.call_tool("py__add", {"a": 2, "b": "3"})
    assert (text(added), added.structured_content) == ("5", {"result": 5})

    denied = await client.call_tool("py__wipe")
    assert denied.is_error and "denied" in text(denied) and not (folder / "wiped").exists()

    async with client.listen(tools_list_changed=True) as changes:
        await client.call_tool("py__grow")
        await anext(changes)
    assert "py__grown" in await names(client)

    lost = await client.call_tool("py__hang", progress_callback=kill_server)
    assert lost.is_error and "check that before you repeat" in text(lost), lost
    after = await client.call_tool("py__add", {"a": 1, "b": 1})
    assert text(after) == ("Error: the MCP server `py` is not available" if url else "2"), after


def runs(*arguments: str) -> Any:
    printed = subprocess.check_output([toolwright, "runs", *arguments, "--journal", journal, "--json"])
    return json.loads(printed)


def check_journal() -> None:
    calls = [call["record"] for run in runs("list") for call in runs("show", run["id"])["calls"]]
    endings = {call["name"]: (call["status"], call["inDoubt"]) for call in calls}
    assert len(calls) == 5, calls
    assert endings["py__wipe"] == ("denied", False)
    assert endings["py__hang"] == ("unknown", True)


async def main() -> None:
    command = {"command": sys.executable, "args": [str(Path(__file__).with_name("server.py")), str(folder)]}
    servers = saved("servers.json", {"mcpServers": {"py": {"url": url} if url else command}})
    policy = saved("policy.json", {"py__wipe": {"enabled": False}})
    arguments = ["mcp", "--servers", servers, "--policy", policy, "--journal", journal]
    async with asyncio.timeout(120), Client(StdioServerParameters(command=toolwright, args=arguments)) as client:
        await make_calls(client)
    check_journal()
    print(f"ok: guard before a Python server, {'http' if url else 'stdio'}")


asyncio.run(main())
