import { Chat } from "./chat.js";

/**
 * @typedef {import("./chat.js").Message} Message
 * @typedef {import("./chat.js").Part} Part
 */

/** @param {string} selector */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));

/**
 * Strings become text nodes, so nothing that a model or a user writes is ever markup.
 * @param {string} tag @param {string} className @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} label @param {Part} part @param {Partial<Part>} answer */
function choice(label, part, answer) {
  const onclick = () => {
    Object.assign(part, answer);
    void chat.post();
  };
  return Object.assign(element("button", "", label), { onclick, disabled: chat.isBusy });
}

/** @param {Part} part @returns {HTMLElement[]} */
function show(part) {
  const { type, state, input, approval } = part;
  if (type === "text") return [element("p", "", part.text ?? "")];
  if (!part.toolCallId) return [];
  if (state === "approval-requested" && approval) {
    /** @param {boolean} approved */
    const answer = (approved) => ({ state: "approval-responded", approval: { id: approval.id, approved } });
    const question = element("p", "", `Refund $${(Number(input?.cents) / 100).toFixed(2)} for order ${input?.order}?`);
    return [element("div", "card", question, choice("Approve", part, answer(true)), choice("Decline", part, answer(false)))];
  }
  if (state === "input-available" && !part.providerExecuted) {
    const options = /** @type {string[]} */ (input?.options);
    const buttons = options.map((output) => choice(output, part, { state: "output-available", output }));
    return [element("div", "card", element("p", "", String(input?.question)), ...buttons)];
  }
  const output = typeof part.output === "string" ? part.output : "done";
  const standing = { "output-available": output, "output-error": part.errorText, "output-denied": "declined" }[state ?? ""];
  return [element("p", "note", `${type.slice("tool-".length).replaceAll("_", " ")}: ${standing ?? "…"}`)];
}

/** @param {Message} message */
function article({ role, parts, metadata }) {
  const note = metadata?.waitsForOthers ? "This waits for a colleague. Reload to see what came of it." : metadata?.error;
  return element("article", role, ...parts.flatMap(show), ...(note ? [element("p", "note", note)] : []));
}

function render() {
  const log = find("#messages");
  log.replaceChildren(...chat.messages.map(article));
  log.scrollTop = log.scrollHeight;
  find("#send").disabled = chat.isBusy || log.querySelector(".card") !== null;
  find("#error").hidden = !chat.error;
  find("#error span").textContent = chat.error;
  /** @param {"inputTokens" | "outputTokens"} kind */
  const tokens = (kind) => chat.messages.reduce((sum, message) => sum + (message.metadata?.usage?.[kind] ?? 0), 0);
  const [read, written] = [tokens("inputTokens"), tokens("outputTokens")];
  find("#cost").textContent = `${read + written} tokens, $${((read * prices.input + written * prices.output) / 1e6).toFixed(4)}`;
}

const address = new URLSearchParams(location.search);
const [user, id] = [address.get("user") ?? "ann", address.get("chat") ?? crypto.randomUUID()];
history.replaceState(null, "", `?${new URLSearchParams({ user, chat: id })}`);

/** @type {{input: number, output: number}} */
const prices = await (await fetch("/prices.json")).json();
const chat = new Chat(id, user, render);

find("#user").value = user;
find("#user").onchange = () => (location.search = `?${new URLSearchParams({ user: find("#user").value })}`);
find("#new").setAttribute("href", `?${new URLSearchParams({ user })}`);
find("#error button").onclick = () => void (chat.messages.length ? chat.post() : chat.load());
find("form").onsubmit = (event) => {
  event.preventDefault();
  chat.messages.push({ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text: find("#text").value }] });
  find("#text").value = "";
  void chat.post();
};
await chat.load();
