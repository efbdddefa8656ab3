// The official TypeScript clients against the notebook example: node client.js PROGRAM URL

import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Transport = "stdio" | "http";
type Ask = () => { action: "accept" | "decline" };

/** What both generations of the client have in common. */
interface Connected {
  listTools(): Promise<{ tools: { name: string; annotations?: { readOnlyHint?: boolean } }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

const [command, address] = process.argv.slice(2);
const url = new URL(address);
const identity = { name: "check", version: "1" };
const capabilities = { elicitation: {} };

async function connectV1(transport: Transport, ask: Ask): Promise<Connected> {
  const client = new ClientV1(identity, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, ask);
  await client.connect(transport === "stdio" ? new StdioV1({ command }) : new HttpV1(url));
  return client;
}

async function connectV2(transport: Transport, ask: Ask): Promise<Connected> {
  const client = new Client(identity, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", ask);
  await client.connect(
    transport === "stdio" ? new StdioClientTransport({ command }) : new StreamableHTTPClientTransport(url),
  );
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  return client;
}

for (const connect of [connectV1, connectV2]) {
  for (const transport of ["stdio", "http"] as const) {
    let action: "accept" | "decline" = "decline";
    const client = await connect(transport, () => ({ action }));
    const call = (name: string, values: Record<string, unknown>) => client.callTool({ name, arguments: values });
    const found = async () => (await call("find_notes", { phrase: "milk" })).structuredContent;

    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map((tool) => [tool.name, tool.annotations?.readOnlyHint]),
      [["delete_note", false], ["find_notes", true], ["save_note", false]],
    );
    assert.equal((await call("save_note", { title: "", text: "milk" })).isError, true);
    await call("save_note", { title: "Shopping", text: "milk" });
    assert.equal((await call("delete_note", { title: "Shopping" })).isError, true);
    assert.deepEqual(await found(), { titles: ["Shopping"] });
    action = "accept";
    await call("delete_note", { title: "Shopping" });
    assert.deepEqual(await found(), { titles: [] });
    await assert.rejects(call("no_such_tool", {}), { code: -32602 });

    await client.close();
    console.log(`ok: TypeScript client, ${connect.name}, ${transport}`);
  }
}
