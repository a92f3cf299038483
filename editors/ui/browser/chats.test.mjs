// A chat's folder, and what its children ask, run and report.

import { mkdirSync, renameSync } from "node:fs";

import { beforeEach, expect, test } from "vitest";

import { call, say } from "./rig.mjs";
import { shoot, visitor } from "./visit.mjs";

const visit = visitor();

const spawn = (description, prompt, more) =>
  call("spawn_agent", { agent: "general", description, prompt, ...more });
const run = (command) => ({ calls: [call("run_command", { command })] });

const SCRIPT = [
  {
    when: "Tidy up",
    replies: [{ calls: [spawn("Sweep the floor", "Use a broom.")] }, { text: "Tidied." }],
  },
  {
    when: "Use a broom",
    replies: [run("touch swept"), run("sh dust.sh"), { text: "The floor is **still dusty**." }],
  },
  {
    when: "Count later",
    replies: [
      { calls: [spawn("Count the birds", "Look outside.", { background: true })] },
      { text: "It counts." },
    ],
  },
  {
    when: "Look outside",
    replies: [run("touch seen"), { text: "## Birds\n\n- **3** pelicans\n- 2 herons" }],
  },
  { when: "these tasks have ended", replies: [{ text: "Counted." }] },
  {
    when: "Read the sign",
    replies: [{ calls: [call("read", { path: "sign" })] }, { text: "It says {{results}}" }],
  },
  { when: "Hello", replies: [{ text: "Good day." }] },
];

let host, link, page;

beforeEach(async () => void ({ host, link, page } = await visit(SCRIPT)));

const seen = (text, within = page) => within.getByText(text).first().waitFor();
const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const box = () => page.getByRole("textbox", { name: "Message" });
const prompt = (command) => page.getByRole("region", { name: `Run: run_command: ${command}` });
const card = (text) =>
  page.locator(".call").filter({ has: page.locator(".row", { hasText: text }) });
const conversation = () => page.getByRole("region", { name: "Conversation" });

async function enterFolder(name) {
  await page.getByRole("textbox", { name: "Folder" }).fill(host.path(name));
  await page.keyboard.press("Enter");
}

async function chatIn(name) {
  mkdirSync(host.path(name));
  await button("Choose another folder").click();
  await enterFolder(name);
  await seen(host.path(name), conversation());
  await say(page, "Hello");
  await seen("Good day.");
  await button("Stop the turn").waitFor({ state: "detached" });
}

test("a child's rejected command and one that exits 3 are different rows, also after a reload", async () => {
  host.write("shop/dust.sh", "echo Too much dust; exit 3");
  await say(page, "Tidy up");
  await seen("From bg_1: Sweep the floor", prompt("touch swept"));
  expect(await prompt("touch swept").getByText("From bg_1").count()).toBe(1);
  await shoot(page, "prompt", "Chat");
  await button("Reject", prompt("touch swept")).click();
  await button("Allow", prompt("sh dust.sh")).click();
  for (const isReplayed of [false, true]) {
    if (isReplayed) await page.reload();
    await seen("Tidied.");
    await card("touch swept").getByRole("img", { name: "not allowed" }).waitFor();
    await card("sh dust.sh").getByRole("img", { name: "failed" }).waitFor();
    await card("sh dust.sh").getByText("exit code 3").click();
    await seen("Too much dust", card("sh dust.sh"));
    await card("Sweep the floor").getByRole("button").click();
    await seen("still dusty", card("Sweep the floor").locator("strong"));
    expect(await conversation().textContent()).not.toMatch(/<subagent|CDATA/);
  }
  await shoot(page, "rows", "Chat");
});

test("a background child's report is drawn where it arrives, also after a reload", async () => {
  await say(page, "Count later");
  await seen("It counts.");
  await button("Allow", prompt("touch seen")).click();
  for (const isReplayed of [false, true]) {
    if (isReplayed) await page.reload();
    await seen("Counted.");
    await card("bg_1 reports").getByRole("heading", { name: "Birds" }).waitFor();
    expect(await card("bg_1 reports").locator("li strong").textContent()).toBe("3");
    expect(await conversation().textContent()).not.toMatch(/<subagent|CDATA/);
  }
  await shoot(page, "news", "Chat");
});

test("a prompt of a chat that began elsewhere arrives, with its chat and folder", async () => {
  const other = await page.context().browser().newPage();
  await other.goto(link);
  await say(other, "Tidy up");
  await seen("Sweep the floor", other);
  await other.close();
  await seen(`“Tidy up”, which works in ${host.path("shop")}`, prompt("touch swept"));
  await seen("Waits for you", page.getByRole("navigation", { name: "History" }));
  await shoot(page, "elsewhere", "Chat");
  await button("Reject", prompt("touch swept")).click();
  await prompt("sh dust.sh").waitFor();
});

test("a new chat can work in another folder, and takes its draft along", async () => {
  host.write("zoo/sign", "Pelicans ahead");
  await box().fill("Read the sign");
  await button("Choose another folder").click();
  await enterFolder("nowhere");
  await seen(/cannot work in .*nowhere.*choose a folder that exists/);
  await enterFolder("zoo");
  await seen(host.path("zoo"), conversation());
  expect(await box().inputValue()).toBe("Read the sign");
  await button("Send").click();
  await seen(/It says.*Pelicans ahead/s);

  await button("New chat").click();
  await seen(`coddy works in ${host.path("zoo")}`);
  await button("Choose another folder").click();
  await shoot(page, "folders", "Chat");
  await button(host.path("shop")).click();
  await seen(`coddy works in ${host.path("shop")}`);
});

test("a chat whose folder has moved can be read, and goes on in the new place", async () => {
  await chatIn("zoo");
  renameSync(host.path("zoo"), host.path("park"));
  host.write("park/sign", "Pelicans ahead");
  await seen("has been moved or deleted");
  await page.reload();
  await seen("Good day.");
  await seen("has been moved or deleted");
  expect(await box().count()).toBe(0);
  await shoot(page, "moved", "Chat");
  await enterFolder("nowhere");
  await seen("choose a folder that exists");
  await enterFolder("park");
  await say(page, "Read the sign");
  await seen(/It says.*Pelicans ahead/s);
  expect(await page.getByText("Good day.").count()).toBe(1);
  await seen("in park");
});

test("such a chat goes on by itself when its folder is back", async () => {
  await chatIn("zoo");
  renameSync(host.path("zoo"), host.path("park"));
  await page.reload();
  await seen("has been moved or deleted");
  renameSync(host.path("park"), host.path("zoo"));
  host.write("zoo/sign", "Pelicans ahead");
  await say(page, "Read the sign");
  await seen(/It says.*Pelicans ahead/s);
});
