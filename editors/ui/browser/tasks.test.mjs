// Reading, landing and taking back the work of children, in real Chromium.

import { execSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { URL } from "node:url";

import { expect, onTestFinished, test } from "vitest";

import { call, say } from "./rig.mjs";
import { button, seen, shoot, visitor } from "./visit.mjs";

const visit = visitor();
const BYPASS = { tools: { permission_mode: "bypass" } };

const write = (path, content) => call("write", { path, content });
const run = (command) => call("run_command", { command });
const spawn = (description, more) =>
  call("spawn_agent", { agent: "general", description, prompt: `Job: ${description}`, ...more });
const chat = (...calls) => ({ when: "Begin", replies: [{ calls }, { text: "All is said." }] });
const child = (description, rounds, text = "Done.") => ({
  when: `Job: ${description}`,
  replies: [...rounds.map((calls) => ({ calls })), { text }],
});
const row = (within, title) => within.locator(".task", { hasText: title });
const open = (task) => task.locator(".head").click();

async function undo(task) {
  await button(task, "Undo").click();
  await button(task, "Take back").click();
}

function commit(host) {
  execSync("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm Start", {
    cwd: host.path("shop"),
    env: { PATH: "/usr/bin:/bin" },
  });
}

/** A replayed model costs nothing. This one's answers cost 3 cents each. */
async function pricedModel() {
  const choices = [{ index: 0, delta: { content: "Seen." }, finish_reason: "stop" }];
  const answer = JSON.stringify({
    choices,
    usage: { prompt_tokens: 10_000, completion_tokens: 0 },
  });
  const server = createServer((request, response) => {
    request.resume();
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${answer}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const api_base = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    providers: [
      { name: "replay", type: "replay", script: "script.yaml" },
      { name: "own", type: "openai", api_base, api_key: "key" },
    ],
    models: [
      { model: "replay/demo" },
      { model: "own/priced", max_context_tokens: 100_000, price: { input: 3, output: 15 } },
    ],
  };
}

test("a report is drawn, and a failed last command is not plain success", async () => {
  const report = "## Result\n\nThe tests **pass** now:\n\n- `tax.sh` rounds last\n- nothing else";
  const { page, tasks } = await visit(
    [
      chat(spawn("Mend the tax"), spawn("Try twice")),
      child("Mend the tax", [[write("tax.sh", "a\nb\n")], [run("exit 3")]], report),
      child("Try twice", [[run("false")], [run("true")]]),
    ],
    BYPASS,
  );
  await say(page, "Begin");
  const [doubtful, mended] = [row(tasks, "Mend the tax"), row(tasks, "Try twice")];
  await seen(doubtful, "ended, last command failed");
  await seen(doubtful, "1 file changed");
  expect(await doubtful.innerText()).not.toContain("succeeded");
  await seen(mended, "succeeded");
  await seen(mended, "1 of 2 commands failed");

  await open(doubtful);
  await seen(doubtful.getByLabel("Report").locator("strong"), "pass");
  await seen(doubtful.getByLabel("Evidence").locator("li", { hasText: "exit 3" }), "exit code 3");
  expect(await doubtful.innerText()).not.toMatch(/<subagent|CDATA|===|\*\*/);
  await shoot(page, "report", "Tasks");
});

test("a queued child and one that waits for an answer look so", async () => {
  const { page, tasks } = await visit(
    [chat(spawn("First"), spawn("Second")), child("", [[run("touch x")]])],
    { subagents: { max_concurrent: 1 } },
  );
  await say(page, "Begin");
  await seen(tasks.locator(".task.is-waiting"), "waits for you");
  await tasks.locator(".task.is-queued").getByRole("img", { name: "queued" }).waitFor();
  await seen(tasks, "1 queued");
  await seen(page, "From bg_1: First");
  await seen(tasks.locator(".task.is-waiting"), "bg_1");
  await shoot(page, "queued", "Tasks");
});

test("an open diff follows the edits, and outlives a killed host with its Undo", async () => {
  const rounds = ["one", "two"].flatMap((name) => [[write(name, `${name}\n`)], [run("make")]]);
  const { host, page, link, tasks } = await visit([chat(spawn("Write")), child("Write", rounds)], {
    tools: { permission_mode: "accept_edits" },
  });
  await say(page, "Begin");
  const task = row(tasks, "Write");
  await seen(task, "waits for you");
  await open(task);
  await button(task, "Diff").click();
  await seen(task, "+one");
  expect(await task.getByText("+two").count()).toBe(0);
  await page
    .getByRole("button", { name: /^Reject/ })
    .first()
    .click();
  await seen(task, "+two");
  await shoot(page, "diff", "Tasks");

  host.process.kill("SIGKILL");
  await once(host.process, "exit");
  const again = await host.start(new URL(link).port);
  const address = page.url();
  await page.goto("about:blank");
  await page.goto(again);
  await seen(page, "What shall we work on?");
  await page.goto(address);
  await seen(task, "cut off when coddy exited");
  await seen(task, "2 files changed");
  await open(task);
  await button(task, "Diff").click();
  await seen(task, "+two");
  await undo(task);
  await seen(task, "what this command did: make");
  await undo(task);
  await seen(task, "Its edits in 2 files were taken back.");
  expect(readdirSync(host.path("shop"))).toEqual([]);
});

test("an undo of 130 files counts them, marks the task, and is not done twice", async () => {
  const writes = Array.from({ length: 130 }, (_, n) => write(`${n}.txt`, "x\n"));
  const { host, page, link, tasks } = await visit(
    [chat(spawn("Fill")), child("Fill", [writes])],
    BYPASS,
  );
  await say(page, "Begin");
  await seen(page, "All is said.");
  const task = row(tasks, "Fill");
  await seen(task, "130 files changed");

  const other = await page.context().browser().newPage();
  await other.goto(link);
  await seen(other, "What shall we work on?");
  await other.goto(page.url());
  const stale = row(other.getByRole("complementary", { name: "Tasks" }), "Fill");
  await open(stale);
  await button(stale, "Undo").click();

  await open(task);
  await button(task, "Diff").click();
  await seen(task, "Show more (110 are left)");
  await undo(task);
  await seen(task, "Its edits in 130 files were taken back.");
  await task.getByRole("img", { name: "undone" }).waitFor();
  await page.locator(".call").getByRole("img", { name: "undone" }).waitFor();
  expect(await button(task, "Undo").count()).toBe(0);
  expect(readdirSync(host.path("shop"))).toEqual([]);
  await shoot(page, "undone", "Tasks");

  await button(stale, "Take back").click();
  await seen(stale, "Its edits were already taken back.");
  await other.close();
});

test("the question of Undo leaves the focus alone while another task runs", async () => {
  const slow = { when: "Job: Ramble", pace_ms: 200, replies: [{ text: "word ".repeat(2000) }] };
  const { host, page, tasks } = await visit(
    [
      chat(spawn("Note"), spawn("Ramble", { background: true })),
      slow,
      child("Note", [[write("n", "n")]]),
    ],
    BYPASS,
  );
  await say(page, "Begin");
  await seen(page, "All is said.");
  await open(row(tasks, "Note"));
  await button(tasks, "Undo").click();
  const box = page.getByRole("textbox", { name: "Message" });
  await box.pressSequentially("a b");
  const facts = row(tasks, "Ramble").locator(".facts");
  const before = await facts.innerText();
  await expect.poll(() => facts.innerText(), { timeout: 30_000 }).not.toBe(before);
  await page.keyboard.type(" c d");
  expect(await box.inputValue()).toBe("a b c d");
  expect(existsSync(host.path("shop/n"))).toBe(true);
});

test("the landing view has each diff, a conflict, the check, Land and Discard", async () => {
  const edit = (to) => [
    [call("edit", { path: "rate.txt", old_string: "= 19", new_string: `= ${to}` })],
  ];
  const isolated = (it) => spawn(it, { isolation: "worktree" });
  const { host, page, tasks } = await visit(
    [
      chat(...["Raise the rate", "Lower the rate", "Add notes", "Break it"].map(isolated)),
      child("Raise the rate", edit("21")),
      child("Lower the rate", edit("7")),
      child("Add notes", [[write("notes.txt", "Rates change.\n")]]),
      child("Break it", [[write("broken", "!\n")]]),
    ],
    BYPASS,
    (host) => (host.write("shop/rate.txt", "rate = 19\n"), commit(host)),
  );
  await say(page, "Begin");
  await seen(page, "All is said.");
  await tasks.getByRole("button", { name: /^Landing ?4/ }).click();
  await seen(row(tasks, "Raise the rate"), "+rate = 21");
  await seen(row(tasks, "Lower the rate"), "It may conflict: others also change rate.txt");
  await shoot(page, "landing", "Tasks");

  await row(tasks, "Add notes").getByRole("checkbox").uncheck();
  const check = "if test -e broken; then echo It is broken; false; else echo 12 passed; fi";
  await tasks.getByLabel("Check to run on the merged files").fill(check);
  await button(tasks, "Land").click();
  await seen(tasks, "Landed: bg_1.");
  await seen(tasks.getByLabel("The check's output", { exact: true }), "12 passed");
  await seen(tasks.getByLabel("The check's output with bg_4"), "It is broken");
  await seen(row(tasks, "Lower the rate"), "Not landed: it conflicts with bg_1");
  expect(readFileSync(host.path("shop/rate.txt"), "utf8")).toBe("rate = 21\n");
  await shoot(page, "landed", "Tasks");

  await button(tasks, "Discard").click();
  await button(tasks, "Keep").click();
  await button(tasks, "Discard").click();
  await seen(tasks, "Delete the work of bg_2, bg_4 for good?");
  await button(tasks, "Delete").click();
  await row(tasks, "Break it").getByRole("img", { name: "discarded" }).waitFor();
  await button(tasks, "Land").and(page.locator(":disabled")).waitFor();

  await button(tasks, "Tree").click();
  const notes = row(tasks, "Add notes");
  await open(notes);
  await button(notes, "Discard").click();
  await button(notes, "Delete").click();
  await seen(notes, "Discarded: bg_3.");
  expect(readdirSync(host.path("shop")).sort()).toEqual([".git", "rate.txt"]);
});

test("a workflow shows its phases with cost and all its agents, whose work lands", async () => {
  const script = `export const meta = {name: "sweep", description: "Sweeps", phases: [{title: "Scan"}, {title: "Fix"}]}
await pipeline(Array.from({length: 40}, (_, n) => n), (n) => agent("Job: Scan " + n, {label: "file" + n, phase: "Scan", model: "own/priced"}))
return await agent("Job: Fix", {label: "mender", phase: "Fix", isolation: "worktree"})`;
  const { host, page, tasks } = await visit(
    [chat(call("run_workflow", { script })), child("Fix", [[write("f", "f\n")]])],
    { ...BYPASS, ...(await pricedModel()) },
    (host) => (host.write("shop/a", "a\n"), commit(host)),
  );
  await say(page, "Begin");
  await seen(tasks, "41 of 41 agents done");
  const scan = tasks.locator(".phase", { hasText: "Scan" });
  await seen(scan.locator("summary"), "$1.20");
  await scan.locator("summary").click();
  await shoot(page, "workflow", "Tasks");
  await button(tasks, "Show all").click();
  await expect.poll(() => scan.locator(".task").count(), { timeout: 30_000 }).toBe(40);

  await tasks.getByRole("button", { name: /^Landing/ }).click();
  await seen(row(tasks, "bg_1/bg_41"), "+f");
  await button(tasks, "Land").click();
  await seen(tasks, "Landed: bg_1/bg_41.");
  await button(tasks, "Tree").click();
  const workflow = row(tasks, "41 agents done");
  await open(workflow);
  await undo(workflow);
  await seen(workflow, "Its edits in 1 file were taken back.");
  expect(existsSync(host.path("shop/f"))).toBe(false);
});
