// What people do on the page all day: writing, attaching, steering, and finding their chats.

import { once } from "node:events";
import { createServer } from "node:http";
import process from "node:process";
import { json } from "node:stream/consumers";

import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";

import { Host, launch, say } from "./rig.mjs";

vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 });

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

let browser, model, host, link, page;

beforeAll(async () => void (browser = await launch()));
afterAll(() => browser.close());

beforeEach(async () => {
  model = createServer().listen(0, "127.0.0.1");
  await once(model, "listening");
  const api_base = `http://127.0.0.1:${model.address().port}/v1`;
  host = new Host([], {
    providers: [{ name: "own", type: "openai", api_base, api_key: "key" }],
    models: [{ model: "own/main", max_context_tokens: 100_000, multimodal: true }],
  });
  link = await host.start();
  page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  await page.goto(link);
  await seen("What shall we work on?");
});

afterEach(async () => {
  await page.close();
  model.closeAllConnections();
  model.close();
  await host.remove();
});

const seen = (text, within = page) => within.getByText(text).first().waitFor();
const button = (name) => page.getByRole("button", { name, exact: true });
const box = () => page.getByRole("textbox", { name: "Message" });
const history = () => page.getByRole("navigation", { name: "History" });

/** The model's next request, which the test answers. */
function nextRequest() {
  return new Promise((resolve) => {
    model.on("request", async function take(request, response) {
      if (request.method !== "POST") return response.writeHead(404).end();
      model.off("request", take);
      const send = (choice) => {
        if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
      };
      resolve({
        body: JSON.stringify(await json(request)),
        say: (content) => send({ delta: { content } }),
        end: () => (send({ delta: {}, finish_reason: "stop" }), response.end("data: [DONE]\n\n")),
        fail: (status, headers) => response.writeHead(status, headers).end("Refused"),
      });
    });
  });
}

async function ask(text, on = page) {
  const request = nextRequest();
  await say(on, text);
  return request;
}

test("a message that is sent during a turn joins it, and the page scrolls down to it", async () => {
  await page.locator("textarea:focus").waitFor();
  const first = await ask("Write the report");
  first.say(`${"A line.\n\n".repeat(80)}So far.`);
  await seen("So far.");
  await page.getByRole("region", { name: "Conversation" }).evaluate((it) => it.scrollTo(0, 0));
  const next = nextRequest();
  await say(page, "In French, please");
  await expect
    .poll(async () => (await page.getByText("In French").boundingBox()).y, { timeout: 60_000 })
    .toBeLessThan(760);
  first.end();
  const second = await next;
  expect(second.body).toMatch(/So far.*In French, please/);
  second.say("Voilà.");
  second.end();
  await seen("Voilà.");
  expect(await page.getByText("In French").count()).toBe(1);
});

test("Escape closes the menu before it stops the turn, and the cut answer is marked", async () => {
  (await ask("Go")).say("Half an ans");
  await seen("Half an ans");
  await box().fill("/");
  await page.getByRole("listbox").waitFor();
  await box().press("Escape");
  await page.getByRole("listbox").waitFor({ state: "detached" });
  expect(await button("Stop the turn").isVisible()).toBe(true);
  await box().press("Escape");
  await seen("The answer was cut off here.");
  await page.reload();
  await seen("The answer was cut off here.");
  expect(await box().inputValue()).toBe("/");
});

test("a failure shows after a reload in mid-turn, and a retry shows while it waits", async () => {
  const request = await ask("Go");
  await page.reload();
  await button("Stop the turn").waitFor();
  request.fail(401);
  await seen(/The turn failed.*401/);
  (await ask("Again")).fail(429, { "retry-after": "30" });
  await seen(/429.*retry 1 of \d+ in/);
});

test("dropped files reach the model, and one that cannot is named", async () => {
  const dataTransfer = await page.evaluateHandle((pixel) => {
    const { DataTransfer, File, atob } = globalThis;
    const files = new DataTransfer();
    const bytes = Uint8Array.from(atob(pixel), (letter) => letter.charCodeAt(0));
    files.items.add(new File([bytes], "dot.png", { type: "image/png" }));
    files.items.add(new File(["\0"], "app.exe"));
    files.items.add(new File(["Buy pelicans"], "notes.txt"));
    return files;
  }, PIXEL);
  await box().dispatchEvent("drop", { dataTransfer });
  await seen("app.exe was not attached");
  const { body } = await ask("Look");
  expect(body).toContain("data:image/png;base64,");
  expect(body).toContain("Buy pelicans");
});

test("a chat that begins elsewhere is listed with its folder, found and deleted", async () => {
  const other = await browser.newPage();
  await other.goto(link);
  for (const [title, on] of [
    ["Weigh the herons", page],
    ["Count the pelicans", other],
  ]) {
    const request = await ask(title, on);
    request.say("Done.");
    request.end();
    await seen("Done.", on);
  }
  await other.close();
  await seen("Count the pelicans", history());
  await seen("in shop", history());
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/history.png` });
  await page.getByRole("searchbox").fill("HERON");
  await history().getByText("pelicans").waitFor({ state: "detached" });
  await button("Delete this chat").click();
  if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/delete.png` });
  await button("Delete").click();
  await seen("No chat matches.");
  await seen("What shall we work on?");
});
