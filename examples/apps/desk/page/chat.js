// As much of the AI SDK's client as this page needs, so that it runs without a bundler. Yours would call `useChat`.

/**
 * @typedef {{inputTokens: number, outputTokens: number}} Usage
 * @typedef {{usage?: Usage, waitsForOthers?: number, error?: string}} Metadata
 * @typedef {{type: string, text?: string, toolCallId?: string, state?: string, providerExecuted?: boolean,
 *   input?: Record<string, unknown>, output?: unknown, errorText?: string, approval?: {id: string, approved?: boolean}}} Part
 * @typedef {{id: string, role: "user" | "assistant", parts: Part[], metadata?: Metadata}} Message
 * @typedef {Part & {messageId: string, delta: string, toolName: string, approvalId: string, messageMetadata: Metadata}} Chunk
 */

export class Chat {
  /** @type {Message[]} */
  messages = [];
  isBusy = false;
  error = "";

  /** @param {string} id @param {string} token @param {() => void} changed */
  constructor(id, token, changed) {
    this.id = id;
    this.headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    this.changed = changed;
  }

  /** Reads the chat from the server's journal, and follows a reply that has not ended. */
  load() {
    const path = `/api/chat/${encodeURIComponent(this.id)}`;
    return this.#attempt(async () => {
      this.messages = (await (await this.#fetch(path)).json()).messages;
      await this.#read(await this.#fetch(`${path}/stream`), true);
    });
  }

  /** Sends the last message, which is the user's or holds their answers. Sending it twice is harmless. */
  post() {
    const body = JSON.stringify({ id: this.id, message: this.messages.at(-1) });
    return this.#attempt(async () => this.#read(await this.#fetch("/api/chat", { method: "POST", body }), false));
  }

  /** @param {() => Promise<void>} work */
  async #attempt(work) {
    [this.isBusy, this.error] = [true, ""];
    this.changed();
    try {
      await work();
    } catch (error) {
      this.error = error instanceof Error && !(error instanceof TypeError) ? error.message : "The desk cannot be reached.";
    }
    this.isBusy = false;
    this.changed();
  }

  /** @param {string} path @param {RequestInit} [request] */
  async #fetch(path, request) {
    const response = await fetch(path, { ...request, headers: this.headers });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  /** @param {Response} response @param {boolean} isFromTheStart */
  async #read(response, isFromTheStart) {
    if (response.status === 204 || !response.body) return;
    if (isFromTheStart) this.messages.pop();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.startsWith("data: {"))) this.#apply(JSON.parse(line.slice(6)));
      this.changed();
    }
  }

  /** @param {Chunk} chunk */
  #apply({ type, ...chunk }) {
    if (type === "start" && this.messages.at(-1)?.id !== chunk.messageId) {
      this.messages.push({ id: chunk.messageId, role: "assistant", parts: [] });
    }
    const message = this.messages[this.messages.length - 1];
    /** @param {Partial<Part>} change */
    const call = (change) => {
      const { toolCallId, providerExecuted = true } = chunk;
      const known = message.parts.find((part) => part.toolCallId === toolCallId);
      if (known) Object.assign(known, change, { providerExecuted });
      else message.parts.push({ type: `tool-${chunk.toolName}`, toolCallId, providerExecuted, ...change });
    };
    if (type === "start-step") message.parts.push({ type: "step-start" });
    else if (type === "text-start") message.parts.push({ type: "text", text: "" });
    else if (type === "text-delta") message.parts[message.parts.length - 1].text += chunk.delta;
    else if (type === "tool-input-available") call({ state: "input-available", input: chunk.input });
    else if (type === "tool-approval-request") call({ state: "approval-requested", approval: { id: chunk.approvalId } });
    else if (type === "tool-output-available") call({ state: "output-available", output: chunk.output });
    else if (type === "tool-output-error") call({ state: "output-error", errorText: chunk.errorText });
    else if (type === "tool-output-denied") call({ state: "output-denied" });
    else if (type === "finish" || type === "message-metadata") message.metadata = chunk.messageMetadata;
    else if (type === "error") throw new Error(chunk.errorText);
  }
}
