// Prints Chromium's long tasks (over 50 ms) on a long session and on a large tree.
// It fails if one is over the budget.

import console from "node:console";
import { appendFileSync } from "node:fs";
import process from "node:process";

import { Host, call, launch, say } from "./rig.mjs";

const [MESSAGES, CHILDREN, RUNNING] = [5000, 1000, 200];
const BUDGET_MS = 100;
const ANSWER =
  "The `total` is **wrong** in two places:\n\n- cart.sh\n- tax.sh\n\n```sh\necho $((a / 100))\n```";

const spawn = (n) =>
  call("spawn_agent", { agent: "general", description: `Part ${n}`, prompt: "Ramble." });
const script = [
  { when: "fan out", replies: [{ calls: Array.from({ length: CHILDREN }, (_, n) => spawn(n)) }] },
  { when: "ramble", pace_ms: 200, replies: [{ text: "word ".repeat(2000) }] },
  { when: "stream", pace_ms: 2, replies: [{ text: `${`${ANSWER}\n\n`.repeat(100)}Finished.` }] },
  { replies: [{ text: "Hello." }] },
];
const room = { max_concurrent: RUNNING };
const host = new Host(script, {
  subagents: { ...room, max_spawns_per_turn: CHILDREN },
  tools: { background: room },
});
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
await page.addInitScript(`
  window.long = [];
  new PerformanceObserver((list) => long.push(...list.getEntries().map((it) => it.duration)))
    .observe({ type: "longtask", buffered: true });`);

async function measure(what, work) {
  const began = Date.now();
  await work();
  const took = Date.now() - began;
  await page.waitForTimeout(200);
  const long = await page.evaluate("long.splice(0)");
  if (long.some((ms) => ms > BUDGET_MS)) process.exitCode = 1;
  console.log(`${what}: ${took} ms, ${long.length} long tasks, longest ${Math.max(0, ...long)} ms`);
}

async function scroll(selector) {
  const box = await page.evaluate(`document.querySelector("${selector}").getBoundingClientRect()`);
  await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);
  for (const step of [...Array(25).fill(300), ...Array(25).fill(-300)]) {
    await page.mouse.wheel(0, step);
    await page.waitForTimeout(100);
  }
}

/** Playwright's own locators walk the whole page, which would count as the page's work. */
function until(selector, count) {
  const isDrawn = ([selector, count]) =>
    globalThis.document.querySelectorAll(selector).length >= count;
  return page.waitForFunction(isDrawn, [selector, count], { polling: 100, timeout: 120_000 });
}

const press = (selector) => page.evaluate(`document.querySelector("${selector}").click()`);

function lengthen(session) {
  const at = new Date().toISOString();
  const turn = (n) => [
    { turn_started: { at } },
    { input: { from: "user", parts: [{ text: `Question ${n}` }] } },
    { text: ANSWER },
    { replied: { model: "replay/demo", usage: {} } },
    { turn_ended: { at, stop: "end_turn" } },
  ];
  const events = Array.from({ length: MESSAGES / 2 }, (_, n) => turn(n + 1)).flat();
  const lines = events.map((event) => `${JSON.stringify(event)}\n`).join("");
  appendFileSync(host.path(`.coddy/sessions/${session}/transcript.jsonl`), lines);
}

try {
  await page.goto(await host.start());
  await say(page, "Hi");
  await page.getByText("Hello.").waitFor();
  const session = page.url().split("/").at(-1);
  await host.stop();
  lengthen(session);
  await page.goto(await host.start());
  await page.getByText("What shall we work on?").waitFor();
  await page.evaluate("long.splice(0)");

  await measure(`open ${MESSAGES} messages`, async () => {
    await page.evaluate(`location.hash = "/s/${session}"`);
    await page.getByText(`Question ${MESSAGES / 2}`).waitFor();
  });
  await measure("scroll them", () => scroll(".entries"));
  await measure("stream a long answer into them", async () => {
    await say(page, "Stream");
    await page.getByRole("button", { name: "Stop the turn" }).waitFor({ state: "detached" });
  });
  await page.getByRole("button", { name: "New chat" }).click();
  await page.getByText("What shall we work on?").waitFor();
  await measure(`start ${CHILDREN} children, of which ${RUNNING} run`, async () => {
    await say(page, "Fan out");
    await until(".tasks .task", CHILDREN);
  });
  await measure("scroll their tree", () => scroll(".tasks"));
  await measure("open their timeline", async () => {
    await press(".segments :nth-child(2)");
    await until(".bar", CHILDREN);
  });
  await measure("scroll it", () => scroll(".tasks"));
  await measure("go back to the tree, and open a task", async () => {
    await press(".segments :nth-child(1)");
    await until(".tasks .task", CHILDREN);
    await press(".tasks .head");
    await until(".tasks .output", 1);
  });
  await measure("reload the page", async () => {
    await page.reload();
    await until(".tasks .task", CHILDREN);
  });
} finally {
  await browser.close();
  await host.remove();
}
