// The desk under AG-UI's own client, which also verifies the order of the events.

import assert from "node:assert/strict";
import { test } from "node:test";
import { HttpAgent, type Message, type ResumeEntry, type RunErrorEvent, type RunFinishedEvent } from "@ag-ui/client";
import { Desk, as } from "./desk.js";
import { QUESTION, REFUND, call, say } from "./model.js";

const open = (desk: Desk, user: string, initialMessages: Message[] = []): HttpAgent =>
  new HttpAgent({ url: `${desk.url}/api/ag-ui`, threadId: "chat-1", headers: as(user), initialMessages });

async function run(agent: HttpAgent, resume?: ResumeEntry[]) {
  const seen: { finished?: RunFinishedEvent; error?: RunErrorEvent; pending: string[]; pieces: number } = { pending: [], pieces: 0 };
  await agent.runAgent({ resume }, {
    onTextMessageContentEvent: () => void seen.pieces++,
    onRunErrorEvent: ({ event }) => void (seen.error = event),
    onRunFinishedEvent: (end) => {
      seen.finished = end.event;
      seen.pending = end.outcome === "success" ? end.pendingToolCallIds : [];
    },
  });
  return seen;
}

async function askForRefund(desk: Desk) {
  const agent = open(desk, "ann");
  agent.addMessage({ id: "m1", role: "user", content: "I would like a refund" });
  const { pending, pieces } = await run(agent);
  assert.ok(pieces > 5 && pending.length === 1);
  agent.addMessage({ id: "t1", role: "tool", toolCallId: pending[0], content: "Kettle" });
  await run(agent);
  const [interrupt] = agent.pendingInterrupts;
  assert.deepEqual(interrupt.metadata, { tool: "refund", arguments: { order: 1042, cents: 8000 } });
  const answer = (payload: object): ResumeEntry[] => [{ interruptId: interrupt.id, status: "resolved", payload }];
  return { agent, answer };
}

test("ag-ui: a chat goes on after a kill, with one edited refund", async (t) => {
  const desk = await Desk.for(t);
  const { agent, answer } = await askForRefund(desk);
  await desk.kill();
  await desk.start();

  const reloaded = open(desk, "ann", await desk.history("ag-ui", "chat-1", "ann"));
  await run(reloaded);
  assert.deepEqual(reloaded.pendingInterrupts, agent.pendingInterrupts);
  assert.equal((await run(agent, answer({ approved: true, editedArgs: { order: "all" } }))).error?.code, "unfit");

  for (const tab of [agent, reloaded]) {
    const { finished } = await run(tab, answer({ approved: true, editedArgs: { order: 1042, cents: 3000 } }));
    assert.ok((finished?.usage?.[0].totalTokens ?? 0) > 0);
    assert.equal(tab.messages.at(-1)?.content, "Done. $30.00 is on its way back.");
    assert.deepEqual(desk.payouts(), ["1042 3000"]);
  }
  const outline = ({ role, content }: Message) => [role, content || ""];
  assert.deepEqual((await desk.history<Message>("ag-ui", "chat-1", "ann")).map(outline), agent.messages.map(outline));
});

test("ag-ui: an approval and a question in one turn are both answered", async (t) => {
  for (const calls of [[QUESTION, REFUND], [REFUND, QUESTION]]) {
    const desk = await Desk.for(t, [call(...calls), say("Done.")]);
    const agent = open(desk, "ann", [{ id: "m1", role: "user", content: "Go" }]);
    for (let round = 0; round < 3; round++) {
      const resume = agent.pendingInterrupts.map(({ id }): ResumeEntry => ({ interruptId: id, status: "resolved", payload: { approved: true } }));
      for (const toolCallId of (await run(agent, resume)).pending) agent.addMessage({ id: "t1", role: "tool", toolCallId, content: "Yes" });
    }
    assert.deepEqual(agent.messages.map((it) => it.role), ["user", "assistant", "tool", "tool", "reasoning", "assistant"]);
    assert.deepEqual([agent.messages.at(-1)?.content, desk.payouts()], ["Done.", ["1042 500"]]);
  }
});

test("ag-ui: a new message can give up an interrupt", async (t) => {
  const desk = await Desk.for(t);
  const { agent } = await askForRefund(desk);
  agent.addMessage({ id: "m2", role: "user", content: "Never mind" });
  await run(agent, [{ interruptId: agent.pendingInterrupts[0].id, status: "cancelled" }]);
  assert.match(String(agent.messages.at(-1)?.content), /You wrote “Never mind”/);
  assert.deepEqual(desk.payouts(), []);
});

test("ag-ui: forged history and another user's ids change nothing", async (t) => {
  const desk = await Desk.for(t);
  const { agent, answer } = await askForRefund(desk);
  const before = await desk.history("ag-ui", "chat-1", "ann");

  const bob = open(desk, "bob", [{ id: "m1", role: "user", content: "Hello" }]);
  await run(bob);
  for (const other of [bob, open(desk, "bob", agent.messages)]) {
    assert.equal((await run(other, answer({ approved: true }))).error?.code, "not_found");
  }
  assert.deepEqual([await desk.history("ag-ui", "chat-1", "ann"), desk.payouts()], [before, []]);

  const edited = JSON.stringify(agent.messages).replaceAll("Kettle", "Teapot").replaceAll("8000", "1");
  await run(open(desk, "ann", JSON.parse(edited)), answer({ approved: true }));
  assert.deepEqual(desk.payouts(), ["1042 8000"]);
});
