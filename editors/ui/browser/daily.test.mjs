// What people do on the page all day: writing, attaching, steering, and finding their chats.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { URL } from "node:url";

import { afterEach, beforeEach, expect, test } from "vitest";

import { say } from "./rig.mjs";
import { shoot, visitor } from "./visit.mjs";

const visit = visitor();

const LONG = { timeout: 60_000 };
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

let model, api_base, host, link, page;

beforeEach(async () => {
  model = createServer().listen(0, "127.0.0.1");
  await once(model, "listening");
  api_base = `http://127.0.0.1:${model.address().port}/v1`;
  ({ host, link, page } = await visit([], {
    providers: [{ name: "own", type: "openai", api_base, api_key: "key" }],
    models: [{ model: "own/main", max_context_tokens: 100_000, multimodal: true }],
  }));
});

afterEach(() => {
  model.closeAllConnections();
  model.close();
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

async function answer(text, words, on = page) {
  const request = await ask(text, on);
  request.say(words);
  request.end();
  await seen(words, on);
  await on.getByRole("button", { name: "Stop the turn" }).waitFor({ state: "detached" });
  return request;
}

function configure(settings) {
  const config = JSON.parse(readFileSync(host.path(".coddy/config.yaml"), "utf8"));
  host.write(".coddy/config.yaml", JSON.stringify({ ...config, ...settings }));
}

function stored(words) {
  const transcript = `.coddy/sessions/${page.url().split("/").at(-1)}/transcript.jsonl`;
  return expect.poll(() => readFileSync(host.path(transcript), "utf8"), LONG).toContain(words);
}

/** A second page on the same chat. */
async function twin() {
  const other = await page.context().browser().newPage();
  await other.goto(link);
  await seen("What shall we work on?", other);
  await other.goto(page.url());
  return other;
}

/** Pastes files, with `texts` as the clipboard's other forms. False if the page took it over. */
function paste(files, texts = {}) {
  return box().evaluate(
    (box, { files, texts }) => {
      const { ClipboardEvent, DataTransfer, File, atob } = globalThis;
      const clipboardData = new DataTransfer();
      for (const [name, type, base64] of files) {
        const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
        clipboardData.items.add(new File([bytes], name, { type }));
      }
      Object.entries(texts).forEach(([type, text]) => clipboardData.setData(type, text));
      return box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
    },
    { files, texts },
  );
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
    .poll(async () => (await page.getByText("In French").boundingBox()).y, LONG)
    .toBeLessThan(page.viewportSize().height);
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
  await page.getByRole("region", { name: "Conversation" }).dispatchEvent("drop", { dataTransfer });
  await seen("app.exe was not attached");
  const { body } = await ask("Look");
  expect(body).toContain("data:image/png;base64,");
  expect(body).toContain("Buy pelicans");
});

test("a chat that begins elsewhere is listed with its folder, found and deleted", async () => {
  const other = await page.context().browser().newPage();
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
  await shoot(page, "history", "History");
  await page.getByRole("searchbox").fill("HERON");
  await history().getByText("pelicans").waitFor({ state: "detached" });
  await button("Delete this chat").click();
  await button("Delete").click();
  await seen("No chat matches.");
  await seen("What shall we work on?");
});

test("a pasted image and a pasted file outlast a reload and reach the model", async () => {
  const image = ["dot.png", "image/png", PIXEL];
  expect(await paste([image], { "text/plain": "A cell", "text/html": "<td>A cell" })).toBe(true);
  expect(await paste([image])).toBe(false);
  await button("Remove dot.png").waitFor();
  const notes = ["notes.txt", "text/plain", globalThis.btoa("Buy pelicans")];
  await paste([notes], { "text/plain": "notes.txt" });
  await button("Remove notes.txt").waitFor();
  await page.reload();
  await button("Remove dot.png").waitFor();
  await shoot(page, "draft", "Chat");
  const { body } = await answer("", "A dot.");
  expect(body.match(/data:image\/png;base64,/g)).toHaveLength(1);
  expect(body).toContain("Buy pelicans");
  await page.reload();
  await page.getByRole("img", { name: "image" }).waitFor();
  await seen("notes.txt", page.getByRole("main"));
});

test("@ completes a subagent, and a file that becomes an attachment", async () => {
  host.write("shop/src/price list.txt", "Pelicans: 3");
  host.write("shop/export.sh", "");
  await box().fill("@ex");
  await page.getByRole("option", { name: "@export.sh" }).waitFor();
  await shoot(page, "mention", "Chat");
  await page.getByRole("option", { name: "@explore" }).click();
  expect(await box().inputValue()).toBe("@explore ");

  await box().fill("Mail me@exp or read  now");
  expect(await page.getByRole("listbox").count()).toBe(0);
  for (let left = " now".length; left > 0; left--) await box().press("ArrowLeft");
  await page.keyboard.type("@prlist\n");
  await button("Remove src/price list.txt").waitFor();
  expect(await box().inputValue()).toBe("Mail me@exp or read @src/price list.txt  now");
  const { body } = await answer(await box().inputValue(), "Three.");
  expect(body).toContain(`(file://${host.path("shop/src/price%20list.txt")})`);
  await page.reload();
  await seen("src/price list.txt", page.locator(".entries .chip"));
  await shoot(page, "attached", "Chat");
});

test("a model that hangs is named, with the time of the next try", async () => {
  configure({ agent: { llm_first_token_timeout_ms: 600_000 } });
  const request = await ask("Go");
  const waiting = /own\/main, which has sent nothing for \d+s\. The next try is in 9m/;
  await seen(waiting);
  await shoot(page, "hanging", "Chat");
  request.say("Here.");
  await page.getByText(waiting).waitFor({ state: "detached" });
  request.end();
  await button("Stop the turn").waitFor({ state: "detached" });

  configure({ agent: { llm_first_token_timeout_ms: 200, llm_retry_base_ms: 60_000 } });
  await say(page, "Again");
  await seen(/no first token came.*reconnecting in 5m/);
});

test("an answer that a killed host cut off is marked, once the page has reconnected", async () => {
  await page.evaluate(
    (token) => globalThis.sessionStorage.setItem("coddy-token", token),
    readFileSync(host.path(".coddy/serve-token"), "utf8").trim(),
  );
  (await ask("Go")).say("Half an ans");
  await seen("Half an ans");
  await host.stop("SIGKILL");
  await seen("The connection to the host is lost");
  await host.start(new URL(link).port);
  await seen("The answer was cut off here.");
  await answer("Go on", "The whole answer.");
});

test("two pages on one chat each show every prompt once", async () => {
  await answer("Begin", "Begun.");
  const other = await twin();
  await seen("Begun.", other);
  const first = await ask("Write it");
  first.say("So far.");
  await seen("So far.", other);
  const next = nextRequest();
  await say(other, "In French");
  await stored("In French");
  first.end();
  const second = await next;
  second.say("Voilà.");
  for (const on of [page, other]) {
    await seen("Voilà.", on);
    const prompts = await on.locator(".words.user").allTextContents();
    expect(prompts).toEqual(["Begin", "Write it", "In French"]);
  }
  await other.close();
});

test("a message that a stop left unread is shown once, although a later turn reads it", async () => {
  await ask("Write it");
  await say(page, "In French");
  await stored("In French");
  await button("Stop the turn").click();
  await seen("It gets that with your next one.");
  expect((await answer("Go on", "Voilà.")).body).toContain("In French");
  const prompts = await page.locator(".words.user").allTextContents();
  expect(prompts).toEqual(["Write it", "In French", "Go on"]);
});

test("the model picker follows the config, /model and another page", async () => {
  const picker = (on) => on.getByRole("combobox", { name: "Model" });
  await answer("Begin", "Begun.");
  configure({ models: ["own/main", "own/big"].map((model) => ({ model })) });
  await picker(page).getByText("own/big").waitFor({ state: "attached" });
  await say(page, "/model own/big");
  await expect.poll(() => picker(page).inputValue(), LONG).toBe("own/big");
  const other = await twin();
  await seen("Begun.", other);
  await picker(other).selectOption("own/main");
  await expect.poll(() => picker(page).inputValue(), LONG).toBe("own/main");
  await other.close();
});

test("without a model the first screen says so, and its commands lead to one", async () => {
  host.write(".coddy/config.yaml", "{}");
  await page.reload();
  await seen("No model is set up yet");
  await shoot(page, "no-model", "Chat");
  const [login, ollama] = await page.locator(".no-model pre").allTextContents();
  await host.run(ollama.split(" ").slice(1));
  await seen("What shall we work on?");
  expect(await page.getByRole("combobox", { name: "Model" }).inputValue()).toBe("ollama/NAME");

  host.write(".coddy/config.yaml", "{}");
  host.write(".coddy/.env", `OPENROUTER_BASE_URL=${api_base}\n`);
  await seen("No model is set up yet");
  void nextRequest().then((trial) => (trial.say("Hi."), trial.end()));
  await host.run([...login.split(" ").slice(1), "openrouter"], "a-test-key");
  await seen("What shall we work on?");
  await answer("Hello", "At your service.");
});
