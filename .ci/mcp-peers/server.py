"""A server written with the official Python SDK: server.py FOLDER [PORT]"""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer

folder = Path(sys.argv[1])
server = MCPServer("python", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def wipe() -> str:
    """Leave a mark that shows the call got through."""
    (folder / "wiped").touch()
    return "wiped"


@server.tool()
async def hang(context: Context) -> str:
    """Report this process's id, and never answer."""
    await context.report_progress(1, message=str(os.getpid()))
    await asyncio.Event().wait()
    return "unreachable"


@server.tool()
async def grow(context: Context) -> str:
    """Add a tool."""
    server.add_tool(add, name="grown")
    await context.notify_tools_changed()
    return "grown"


if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
