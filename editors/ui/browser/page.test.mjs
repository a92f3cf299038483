// The web page in real Chromium, against the real host. SHOTS names a folder for screenshots.

import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import process from "node:process";
import { URL } from "node:url";

import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";

import { Host, launch, say } from "./rig.mjs";
import script, { HOSTILE } from "./script.mjs";

vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 });

const PRICES = "discount() {\n  echo $(( $1 - $1 / 100 * $2 ))\n}\n";
const REVIEWER =
  "---\ndescription: Runs the tests.\ntools: read, run_command\n---\nReport defects.";
const [DESKTOP, PHONE] = [
  { width: 1280, height: 760 },
  { width: 375, height: 700 },
];

let browser, host, link, page, complaints, requested;

beforeAll(async () => void (browser = await launch()));
afterAll(() => browser.close());

beforeEach(async () => {
  host = new Host(script, { tools: { permission_mode: "accept_edits" } });
  host.write("shop/prices.sh", PRICES);
  host.write("shop/.coddy/agents/reviewer.md", REVIEWER);
  link = await host.start();
  page = await browser.newPage({ viewport: DESKTOP });
  [complaints, requested] = [[], []];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on(
    "console",
    (line) => line.text().includes("Security Policy") && complaints.push(line.text()),
  );
  page.on("request", (request) => requested.push(new URL(request.url()).origin));
  await page.goto(link);
  await seen("What shall we work on?");
});

afterEach(async () => {
  await page.close();
  await host.remove();
  expect(complaints).toEqual([]);
});

const seen = (text, within = page) => within.getByText(text).first().waitFor();
const button = (name, within = page) => within.getByRole("button", { name });
const tab = (name) => page.locator(".tab", { hasText: name }).click();
const tasks = () => page.getByRole("complementary", { name: "Tasks" });
const prompt = () => page.getByRole("region", { name: "Run: run_command" });
const allow = () => prompt().getByRole("button").first().click();

async function shoot(name, pane) {
  if (!process.env.SHOTS) return;
  await page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
  await page.setViewportSize(PHONE);
  await page.emulateMedia({ colorScheme: "dark" });
  if (pane) await tab(pane);
  await page.screenshot({ path: `${process.env.SHOTS}/${name}-phone.png` });
  if (pane) await tab("Chat");
  await page.setViewportSize(DESKTOP);
  await page.emulateMedia({ colorScheme: "light" });
}

test("approve a definition, fan out, answer a background child, read its transcript", async () => {
  expect(page.url()).not.toContain("token");
  await shoot("new");
  await tab("Settings");
  await page.getByRole("button", { name: "reviewer", exact: true }).click();
  await Promise.all(["needs approval", "Report defects.", /^[0-9a-f]{64}$/].map((it) => seen(it)));
  await page.locator(".role").scrollIntoViewIfNeeded();
  await shoot("definition");
  await button("Approve reviewer").click();
  await button("Withdraw the approval of reviewer").waitFor();
  await tab("Chat");

  await say(page, "Fix the discount and test it");
  await seen("The tests are still running.");
  await seen("Subagent reviewer asks to use run_command", prompt());
  await page.locator(".call", { hasText: /^reviewerecho 12 passedbg_3$/ }).waitFor();
  await seen("echo 12 passed", prompt());
  await seen("1 waiting for you", tasks());
  await shoot("fan-out");
  await allow();
  await seen("The reviewer has reported.");

  await tasks().getByText("waiting for you").waitFor({ state: "detached" });
  await button("Timeline").click();
  await expect.poll(() => page.locator(".bar").count()).toBe(3);
  await page.locator(".bar", { hasText: "reviewer" }).locator("rect.waited").waitFor();
  await shoot("timeline", "Tasks");
  await button("Tree").click();

  await button("Correct the rounding", tasks()).click();
  await tasks().getByText("Log", { exact: true }).click();
  await seen("→ edit", tasks());
  await button("Diff", tasks()).click();
  await seen("+ echo $(( $1 - $1 * $2 / 100 ))", tasks());
  await shoot("task", "Tasks");
  await button("Show transcript", tasks()).click();
  await seen("The division comes first.", page.getByRole("main"));
  expect(await page.getByRole("textbox").count()).toBe(0);
  await shoot("transcript");
  await page.reload();
  await button("Back to the parent").click();
  await seen("The reviewer has reported.");

  await button("Correct the rounding", tasks()).click();
  await button("Undo", tasks()).click();
  await button("Take back", tasks()).click();
  await seen("were taken back");
  expect(readFileSync(host.path("shop/prices.sh"), "utf8")).toBe(PRICES);
  await shoot("history", "History");
});

test("a definition that changed after it was shown is not approved", async () => {
  await tab("Settings");
  await seen("needs approval");
  host.write("shop/.coddy/agents/reviewer.md", `${REVIEWER} And more.`);
  await button("Approve reviewer").click();
  await seen("has changed since it was shown");
  await seen("needs approval");
});

test("the settings form saves what was changed", async () => {
  await tab("Settings");
  await page.getByLabel("Running at once").fill("7");
  await page.getByLabel("Definitions of a project").selectOption("allow");
  await button("Save").click();
  await seen("Saved.");
  await shoot("settings");
  await page.getByText("needs approval").waitFor({ state: "detached" });
  expect(readFileSync(host.path(".coddy/config.yaml"), "utf8")).toMatch(/max_concurrent"?: 7/);
});

test("Enter sends a whole command, although a longer one starts like it", async () => {
  host.write("shop/.coddy/skills/planner.md", "---\ndescription: Plans.\n---\nPlan it.");
  const message = page.getByRole("textbox");
  const ofFirstChat = await message.elementHandle();
  await button("New chat").click();
  await ofFirstChat.waitForElementState("hidden");
  await message.fill("/pla");
  await seen("/planner");
  await message.fill("/plan");
  await message.press("Enter");
  await seen("Mode: plan");
});

test("a picker goes back when its choice did not reach the host", async () => {
  await host.stop();
  await seen("The connection to the host is lost");
  const picker = page.getByLabel("Permissions");
  await picker.selectOption("ask");
  await expect.poll(() => picker.inputValue()).toBe("accept_edits");
});

test("a reload in mid-turn picks up the turn and its waiting prompt", async () => {
  await say(page, "Check it first");
  await prompt().waitFor();
  await page.reload();
  await seen("Asking a subagent.");
  await button("Stop the turn").waitFor();
  await allow();
  await seen("The check is over.");
  await button("Stop the turn").waitFor({ state: "detached" });
});

test("a prompt and a draft are not lost behind another session", async () => {
  await say(page, "Check it first");
  await prompt().waitFor();
  await page.getByRole("textbox").fill("Half a thought");
  await button("New chat").click();
  await seen("What shall we work on?");
  expect(await page.getByRole("textbox").inputValue()).toBe("");
  await page.reload();
  await seen(`“Check it first”, which works in ${host.path("shop")}`, prompt());
  await shoot("other-chat");
  await button("Go to its chat").click();
  await seen("Asking a subagent.");
  expect(await page.getByRole("textbox").inputValue()).toBe("Half a thought");
  await allow();
  await seen("The check is over.");
});

test("a prompt that is allowed on another surface leaves the page", async () => {
  await say(page, "Check it first");
  await prompt().waitFor();
  const other = await browser.newPage();
  await other.goto(link);
  await other.getByRole("button", { name: "Allow", exact: true }).click();
  await prompt().waitFor({ state: "detached" });
  await seen("The check is over.");
  await other.close();
});

test("a card says when its command goes on out of sight", async () => {
  await say(page, "Pad it");
  await seen("Scroll to its end", prompt());
});

test("stopping a child withdraws its prompt", async () => {
  await say(page, "Check it first");
  await prompt().waitFor();
  await button("Check", tasks()).click();
  await button("Stop", tasks()).click();
  await prompt().waitFor({ state: "detached" });
  await seen("stopped", tasks());
});

test("at phone width and by keyboard alone, with live output", async () => {
  await page.setViewportSize(PHONE);
  await page.getByRole("textbox").focus();
  await page.keyboard.type("/ta");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await seen("This session has no tasks.");
  await button("Stop the turn").waitFor({ state: "detached" });
  await page.keyboard.type("Watch the log\n");
  await prompt().locator("button:enabled").first().waitFor();
  for (let left = await prompt().getByRole("button").count(); left > 0; left--) {
    await page.keyboard.press("Shift+Tab");
  }
  await page.keyboard.press("Enter");
  await seen("discount() {", page.getByRole("log"));
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.width);
  await page.getByRole("textbox").press("Escape");
  await button("Stop the turn").waitFor({ state: "detached" });
});

test("what a model, a tool or a definition says stays text", async () => {
  host.write("shop/hostile.md", HOSTILE);
  host.write(
    "shop/.coddy/agents/bad.md",
    `---\ndescription: ${JSON.stringify(HOSTILE)}\n---\n${HOSTILE}`,
  );
  await say(page, "Misbehave");
  await seen("That was all.");
  await button("hostile.md").click();
  await button("general", tasks()).click();
  await seen("onerror", tasks().getByLabel("Report"));
  await tab("Settings");
  await page.getByRole("button", { name: "bad", exact: true }).click();
  await seen("onerror", page.locator(".role"));
  expect(await page.locator("body :is(script, img, a[href^=javascript])").count()).toBe(0);
  expect(await page.title()).toBe("coddy");
  expect(new Set(requested)).toEqual(new Set([new URL(link).origin]));
  const policy = (await page.request.get(link)).headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'; script-src 'self';");
});

test("a lost host shows as such, and its token brings the session back", async () => {
  await say(page, "Echo");
  await seen("onerror");
  await host.stop();
  await seen("The connection to the host is lost");
  await shoot("lost");
  await host.start(new URL(link).port);
  await seen("Its link changes when it restarts");
  await shoot("sign-in");
  await page.getByLabel("Token").fill(readFileSync(host.path(".coddy/serve-token"), "utf8"));
  await button("Connect").click();
  await seen("onerror");
});

test("a landing's prompt shows each diff whole, and its result says who is left out", async () => {
  execSync("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm Start", {
    cwd: host.path("shop"),
    env: { PATH: "/usr/bin:/bin" },
  });
  await say(page, "Work side by side");
  await seen("to check the merged files before they land", prompt());
  await page.getByRole("combobox", { name: "Permissions" }).selectOption("ask");
  await allow();
  const landing = page.getByRole("region", { name: "Run: land" });
  await seen("It goes on below", landing);
  await shoot("landing");
  const isWhole = (diffs) => diffs.map((diff) => diff.scrollHeight <= diff.clientHeight + 1);
  expect(await landing.locator(".diff").evaluateAll(isWhole)).toEqual([true, true]);
  expect(await landing.getByText(host.path("shop/a.txt")).count()).toBe(0);
  await button("Allow", landing).click();
  await seen(/Not landed: .*it breaks the check/);

  await button(/not landed/, tasks()).click();
  const check = page.getByLabel("Check to run on the merged files");
  await check.fill("test ! -e c.txt || { echo No room for c; false; }");
  await tasks().getByRole("button", { name: "Land", exact: true }).click();
  await seen("No room for c", tasks().getByLabel("The check's output with bg_3"));
  await shoot("land-by-hand", "Tasks");
  await check.fill("test -e c.txt");
  await check.press("Enter");
  await seen("The check passed: test -e c.txt", tasks());
  expect(readFileSync(host.path("shop/c.txt"), "utf8")).toBe("c\n".repeat(12));
  await tasks().getByRole("button", { name: "Undo", exact: true }).click();
  await button("Take back", tasks()).click();
  await seen("undone", tasks());
});

test("a workflow's prompt shows its script as text, and its agents are grouped by phase", async () => {
  await say(page, "Audit the shop");
  const asked = page.getByRole("region", { name: "Run: run_workflow" });
  await seen("Phase 2: <i>Fix</i>", asked);
  await seen('<img src="http://127.0.0.1:9/c"> ``` **not markup**', asked);
  await shoot("workflow-prompt");
  await button("Allow", asked).click();
  await seen("The audit is done.");
  const phase = (title) => tasks().locator(".phase", { hasText: title });
  await seen("1 of 1 done", phase("<i>Fix</i>"));
  await seen("59 of 60 done", phase("Scan"));
  await seen("and 30 more", tasks());
  expect(await phase("Scan").locator(".task .title").first().textContent()).toBe("file2");
  await shoot("workflow", "Tasks");
});
