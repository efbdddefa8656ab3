// The desk as a process of its own, with a new folder for its data.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Turn, serve } from "./model.js";

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

export const as = (user: string): Record<string, string> => ({ authorization: `Bearer ${user}` });

export async function until(holds: () => boolean): Promise<void> {
  for (let tries = 0; !holds(); tries++) {
    if (tries === 3000) throw new Error(`gave up waiting for ${holds}`);
    await sleep(10);
  }
}

export class Desk {
  url = "http://127.0.0.1:0";
  #data = mkdtempSync(join(tmpdir(), "desk-"));
  #process?: ChildProcess;
  #model?: string;

  /** With `turns`, the desk asks a model over HTTP that gives these. */
  static async for(test: TestContext, turns?: Turn[]): Promise<Desk> {
    const desk = new Desk();
    desk.#model = turns && (await serve(test, turns));
    test.after(async () => {
      await desk.kill();
      rmSync(desk.#data, { recursive: true });
    });
    await desk.start();
    return desk;
  }

  /** On the port that it had before, if it had one. */
  async start(): Promise<void> {
    const options = ["--data", this.#data, "--port", new URL(this.url).port];
    if (this.#model) options.push("--dialect", "openai-chat");
    const env = { OPENAI_BASE_URL: this.#model, OPENAI_MODEL: "model" };
    const child = spawn(setting("DESK"), options, { env, stdio: ["ignore", "pipe", "inherit"] });
    this.#process = child;
    for await (const line of createInterface(child.stdout)) {
      this.url = line;
      return;
    }
    throw new Error("the desk did not start");
  }

  async kill(): Promise<void> {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
    this.#process = undefined;
  }

  payouts(): string[] {
    const file = join(this.#data, "payouts.txt");
    return existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : [];
  }

  async history<Message>(api: string, chat: string, user: string): Promise<Message[]> {
    const response = await fetch(`${this.url}/api/${api}/${chat}`, { headers: as(user) });
    return ((await response.json()) as { messages: Message[] }).messages;
  }
}
