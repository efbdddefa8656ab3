"""A direct and a guarded connection to the official servers, message by message: compare.py TOOLWRIGHT NODE_MODULES FOLDER

It fails on a difference that `REASONS` does not explain, and on a reason that explains none.
"""

import asyncio
import json
import os
import re
import shutil
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

toolwright, modules, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
files = folder / "files"
PREFIX = "server__"

# By the name of the step and the place in its answer.
REASONS = {
    r"initialize/result/capabilities/tasks": "tasks are not advertised",
    r"tasks/list/.*": "tasks stay out",
    r"tools/list/.*/execution": "`execution` speaks only of tasks",
    r"(tools/list/.*|call )simulate-research-query.*": "a tool that can be called only as a task is left out",
    r"bad arguments/result/content/0/text": "bad arguments are refused by the guard, in its words",
    r"unknown tool/.*": "an unknown tool is refused by the guard, with error -32602",
    r"notifications/tools/list_changed/.*": "only a change of a list that the client can have seen is announced",
}

CAPABILITIES = {"roots": {"listChanged": True}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
ANSWERS = {
    "roots/list": {"roots": [{"uri": files.as_uri(), "name": "files"}]},
    "sampling/createMessage": {"role": "assistant", "model": "none", "content": {"type": "text", "text": "Sampled."}},
    "elicitation/create": {"action": "accept", "content": {"name": "Ada", "check": True}},
}


class Connection:
    """Keeps each answer under the name of its step, and all else that the server says under its method."""

    def __init__(self, process: asyncio.subprocess.Process, prefix: str) -> None:
        self.process, self.prefix = process, prefix
        self.seen: dict[str, Any] = {}
        self.called: set[str] = set()

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")

    async def read(self) -> Any:
        assert self.process.stdout
        line = (await self.process.stdout.readline()).decode().replace(PREFIX, "")
        message = json.loads(re.sub(r"\d+:\d\d:\d\d|\w{8}(-\w{4}){3}-\w{12}", "(a time or a UUID)", line))
        if "method" in message:
            self.seen.setdefault(message["method"], []).append(message.get("params"))
            if "id" in message:
                self.send(id=message["id"], result=ANSWERS[message["method"]])
        return message

    async def until(self, method: str, count: int) -> None:
        while len(self.seen.get(method, [])) < count:
            await self.read()

    async def ask(self, step: str, method: str, **params: Any) -> Any:
        assert step not in self.seen, step
        self.send(id=step, method=method, params=params)
        while "method" in (message := await self.read()):
            pass
        assert message["id"] == step, message
        self.seen[step] = message
        return message.get("result")

    async def call(self, tool: str, step: str = "", **arguments: Any) -> Any:
        self.called.add(tool)
        meta = {"progressToken": tool}
        return await self.ask(step or f"call {tool}", "tools/call", name=self.prefix + tool, arguments=arguments, _meta=meta)

    async def begin(self) -> list[str]:
        hello = {"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "clientInfo": {"name": "c", "version": "1"}}
        await self.ask("initialize", "initialize", **hello)
        self.send(method="notifications/initialized")
        await self.until("roots/list", 1)
        listed = await self.ask("tools/list", "tools/list")
        listed["tools"] = {tool["name"]: tool for tool in listed["tools"]}
        for method in ["ping", "prompts/list", "resources/list", "resources/templates/list", "tasks/list", "no/such"]:
            await self.ask(method, method)
        await self.ask("logging/setLevel", "logging/setLevel", level="debug")
        await self.call("no_such_tool", "unknown tool")
        return list(listed["tools"])


async def everything(server: Connection) -> None:
    await server.until("notifications/message", 1)
    for prompt in server.seen["prompts/list"]["result"]["prompts"]:
        given = {"city": "Oslo", "department": "Sales", "name": "Eve", "resourceType": "Text", "resourceId": "1"}
        arguments = {it["name"]: given[it["name"]] for it in prompt.get("arguments", []) if it.get("required")}
        await server.ask(f"prompt {prompt['name']}", "prompts/get", name=server.prefix + prompt["name"], arguments=arguments)
    await server.ask("unknown prompt", "prompts/get", name=server.prefix + "none")
    uris = [resource["uri"] for resource in server.seen["resources/list"]["result"]["resources"]]
    for uri in [*uris, "demo://resource/dynamic/text/1", "demo://none"]:
        await server.ask(f"read {uri}", "resources/read", uri=uri)
    prompt = {"type": "ref/prompt", "name": server.prefix + "completable-prompt"}
    await server.ask("complete a prompt", "completion/complete", ref=prompt, argument={"name": "department", "value": "S"})
    template = {"type": "ref/resource", "uri": "demo://resource/dynamic/text/{resourceId}"}
    await server.ask("complete a URI", "completion/complete", ref=template, argument={"name": "resourceId", "value": "1"})

    await server.ask("resources/subscribe", "resources/subscribe", uri=uris[0])
    for toggle in ["toggle-subscriber-updates", "toggle-simulated-logging"]:
        await server.call(toggle)
        await server.call(toggle, f"call {toggle} again")
    await server.ask("resources/unsubscribe", "resources/unsubscribe", uri=uris[0])
    logged = len(server.seen["notifications/message"])
    server.send(method="notifications/roots/list_changed")
    await server.until("notifications/message", logged + 1)

    await server.call("echo", message="é\u2028" * 40_000)
    await server.call("get-sum", a=1.5, b=2)
    await server.call("get-sum", "bad arguments", a="one")
    for kind in ["error", "success", "debug"]:
        await server.call("get-annotated-message", f"annotated {kind}", messageType=kind, includeImage=True)
    await server.call("get-resource-links", count=3)
    await server.call("get-resource-reference", resourceType="Text", resourceId=2)
    await server.call("get-structured-content", location="Chicago")
    for kind in ["resource", "resourceLink"]:
        # Its default for `data` is an address on the internet, so it is always given one.
        link = await server.call("gzip-file-as-resource", f"gzip {kind}", name=kind, data="data:,text", outputType=kind)
    await server.ask("read a blob", "resources/read", uri=link["content"][0]["uri"])
    await server.call("trigger-long-running-operation", duration=0.2, steps=4)
    await server.call("trigger-sampling-request", prompt="Say something.")
    visit = {"url": "https://app.test/pay", "elicitationId": "one"}
    await server.call("trigger-url-elicitation", "call trigger-url-elicitation", **visit)
    await server.call("trigger-url-elicitation", "error -32042", errorPath=True, **visit)
    await server.call("simulate-research-query", topic="tea")
    for tool in ["get-env", "get-tiny-image", "get-roots-list", "trigger-elicitation-request"]:
        await server.call(tool)


async def filesystem(server: Connection) -> None:
    text, new = str(files / "long.txt"), str(files / "sub" / "new.txt")
    for tool in ["read_file", "read_text_file"]:
        await server.call(tool, path=text)
    await server.call("read_text_file", "a missing file", path=str(files / "none"))
    await server.call("read_text_file", "bad arguments")
    for name in ["dot.png", "data.bin"]:
        await server.call("read_media_file", f"media {name}", path=str(files / name))
    await server.call("read_multiple_files", paths=[text, str(files / "none")])
    await server.call("get_file_info", path=str(folder))
    await server.call("create_directory", path=str(files / "sub"))
    await server.call("write_file", path=new, content="one\n")
    await server.call("edit_file", path=new, edits=[{"oldText": "one", "newText": "two"}])
    await server.call("move_file", source=new, destination=str(files / "moved.txt"))
    for tool in ["list_directory", "list_directory_with_sizes", "directory_tree"]:
        await server.call(tool, path=str(files))
    await server.call("search_files", path=str(files), pattern="*.txt")
    await server.call("list_allowed_directories")


async def converse(command: list[str], prefix: str, steps: Callable[[Connection], Awaitable[None]]) -> dict[str, Any]:
    shutil.rmtree(files, ignore_errors=True)
    files.mkdir()
    for name, content in [("long.txt", b"line\n" * 16_000), ("dot.png", b"\x89PNG"), ("data.bin", b"\x00\x01")]:
        (files / name).write_bytes(content)
    pipe, environment = asyncio.subprocess.PIPE, {"PATH": os.environ["PATH"]}
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env=environment, limit=1 << 24)
    try:
        server = Connection(process, prefix)
        tools = await server.begin()
        await steps(server)
        assert not set(tools) - server.called, set(tools) - server.called
        return server.seen
    finally:
        process.terminate()
        await process.wait()


def differences(place: str, direct: Any, guarded: Any, is_ordered: bool) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(direct, list) and isinstance(guarded, list):
        direct, guarded = dict(enumerate(direct)), dict(enumerate(guarded))
    if not (isinstance(direct, dict) and isinstance(guarded, dict)):
        yield from [(place, direct, guarded)] if direct != guarded else []
        return
    orders = [[key for key in one if key in other] for one, other in [(direct, guarded), (guarded, direct)]]
    if is_ordered and orders[0] != orders[1]:
        yield f"{place} (order of keys)", orders[0], orders[1]
    for key in direct | guarded:
        is_data = is_ordered or key in ("result", "params") and not place.startswith("initialize")
        yield from differences(f"{place}/{key}", direct.get(key, "(absent)"), guarded.get(key, "(absent)"), is_data)


async def compare(name: str, arguments: list[str], steps: Callable[[Connection], Awaitable[None]]) -> set[str]:
    program = str(modules / "@modelcontextprotocol" / f"server-{name}" / "dist" / "index.js")
    command = ["node", "--import", "data:text/javascript,Math.random=()=>0", program, *arguments]
    servers = folder / "servers.json"
    servers.write_text(json.dumps({"mcpServers": {"server": {"command": command[0], "args": command[1:]}}}))
    direct = await converse(command, "", steps)
    guarded = await converse([toolwright, "mcp", "--servers", str(servers)], PREFIX, steps)

    explained: dict[str, dict[str, None]] = {}
    unexplained = []
    for step in direct | guarded:
        for place, one, other in differences(step, direct.get(step, []), guarded.get(step, []), False):
            if pattern := next((pattern for pattern in REASONS if re.fullmatch(pattern, place)), None):
                explained.setdefault(pattern, {})[step] = None
            else:
                unexplained.append(f"{name}, {place}: directly {one!r:.200}, guarded {other!r:.200}")
    assert not unexplained, "\n".join(unexplained)
    differing = {step for steps in explained.values() for step in steps}
    print(f"ok: {name}, {len(direct) - len(differing)} of {len(direct)} comparisons are equal")
    for pattern, places in explained.items():
        print(f"  {', '.join(places)}: {REASONS[pattern]}")
    return set(explained)


async def main() -> None:
    async with asyncio.timeout(120):
        used = await compare("everything", [], everything) | await compare("filesystem", [str(files)], filesystem)
    assert used == set(REASONS), set(REASONS) - used


asyncio.run(main())
