// A model on loopback, for turns that the desk's own script never makes.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";

/** Each is a delta of OpenAI's chat stream. A turn that hangs never ends. */
export interface Turn {
  deltas: object[];
  hangs?: boolean;
}

export const say = (content: string): Turn => ({ deltas: [{ reasoning_content: "Let me see." }, { content }] });

export function call(...calls: [string, object][]): Turn {
  const halves = calls.flatMap(([name, input], index) => {
    const text = JSON.stringify(input);
    return [
      { index, id: `call_${index}`, type: "function", function: { name, arguments: text.slice(0, 1) } },
      { index, function: { arguments: text.slice(1) } },
    ];
  });
  return { deltas: halves.map((half) => ({ tool_calls: [half] })) };
}

export const REFUND: [string, object] = ["refund", { order: 1042, cents: "500" }];
export const QUESTION: [string, object] = ["ask_customer", { question: "Sure?", options: ["No", "Yes"] }];

/** Gives the base URL. Once the turns have run out, it refuses. */
export async function serve(test: TestContext, turns: Turn[]): Promise<string> {
  const server = createServer((_, response) => {
    const turn = turns.shift();
    if (!turn) return void response.writeHead(401).end();
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (choice: object) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    for (const delta of turn.deltas) send({ delta });
    if (turn.hangs) return;
    send({ delta: {}, finish_reason: "stop" });
    response.end("data: [DONE]\n\n");
  });
  test.after(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}
