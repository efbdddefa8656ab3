// The desk's page in Chromium. With SCREENSHOTS set to a folder, it leaves pictures there.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { Desk, setting } from "./desk.js";

const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b>`;

test("the page keeps text as text, and goes on after a kill", async (t) => {
  const desk = await Desk.for(t);
  const browser = await chromium.launch({ executablePath: setting("CHROMIUM") });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 760, height: 640 } });
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  const press = (name: string) => page.getByRole("button", { name }).click();
  const picture = async (name: string) => {
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  };

  await page.goto(desk.url);
  await page.getByText("0 tokens").waitFor();
  await page.getByLabel("Message").fill(MARKUP);
  await press("Send");
  await page.getByText(`You wrote “${MARKUP}”`).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);

  await page.getByLabel("Message").fill("My kettle leaks, so I would like a refund.");
  await press("Send");
  await press("Kettle");
  await page.getByText("Refund $80.00 for order 1042?").waitFor();

  await desk.kill();
  await press("Approve");
  await page.getByText("The desk cannot be reached.").waitFor();
  await desk.start();
  await page.reload();
  await page.getByRole("button", { name: "Approve", disabled: false }).waitFor();
  await picture("approval");
  await press("Approve");
  await page.getByText("Done. $80.00 is on its way back.").waitFor();
  await page.getByRole("button", { name: "Send", disabled: false }).waitFor();
  await picture("done");

  assert.match(await page.locator("#cost").innerText(), /^[1-9]\d* tokens, \$0\.\d*[1-9]/);
  assert.deepEqual([desk.payouts(), errors], [["1042 8000"], []]);
});
