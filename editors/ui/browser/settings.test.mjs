// The settings form and the approval of definitions, in real Chromium.

import { readFileSync } from "node:fs";

import { expect, test } from "vitest";

import { button, seen, shoot, tab, visitor } from "./visit.mjs";

const visit = visitor();
const CONFIG = ".coddy/config.yaml";
const FILE = `# My settings.
providers: [{name: replay, type: replay, script: script.yaml}]
models: [{model: replay/demo}]
subagents:
  dirs:
    # From my dotfiles.
    - \${HOME}/agents # personal
    - $TEAM_AGENTS # only at work
  max_depth: 2 # deep enough
`;

test("a new definitions folder is one new line in the file", async () => {
  const { host, page } = await visit([], {}, (host) => host.write(CONFIG, FILE));
  await tab(page, "Settings");
  const folders = page.getByLabel("Definition directories");
  expect(await folders.inputValue()).toBe("${HOME}/agents\n$TEAM_AGENTS");
  await folders.fill(`${await folders.inputValue()}\nmore/agents`);
  await button(page, "Save").click();
  await seen(page, "Saved.");
  const expected = FILE.replace("at work\n", "at work\n    - more/agents\n");
  expect(readFileSync(host.path(CONFIG), "utf8")).toBe(expected);
});

test.each([
  ["Running at once", "0", "the default of 4 would apply"],
  ["Spawns in a turn", "0", "the default of 256 would apply"],
  ["Time limit in seconds", "7200", "raise tools.background.max_timeout_seconds"],
])("%s is not saved as %s, which would not be in force", async (label, value, reason) => {
  const { host, page } = await visit([], {}, (host) => host.write(CONFIG, FILE));
  await tab(page, "Settings");
  await page.getByLabel(label).fill(value);
  await button(page, "Save").click();
  await seen(page.getByRole("status"), reason);
  expect(readFileSync(host.path(CONFIG), "utf8")).toBe(FILE);
  await shoot(page, "refusal", "Settings");
});

test("a changed definition shows what changed, and its approval can be withdrawn", async () => {
  const file = "shop/.coddy/agents/reviewer.md";
  const text = (tools) => `---\ndescription: Reviews.\ntools: ${tools}\n---\nReport defects.\n`;
  const { host, page } = await visit([], {}, (host) => host.write(file, text("read")));
  const reviewer = page.locator(".definition", { hasText: "reviewer.md" });
  async function change(tools) {
    await tab(page, "Chat");
    host.write(file, text(tools));
    await tab(page, "Settings");
  }
  await tab(page, "Settings");
  await button(page, "Approve reviewer").click();
  await button(page, "Withdraw the approval of reviewer").waitFor();

  await change("read, run_command");
  await seen(reviewer.locator(".badge"), "changed");
  await seen(reviewer.locator(".removed"), /^-tools: read$/);
  await seen(reviewer.locator(".added"), "+tools: read, run_command");
  await reviewer.scrollIntoViewIfNeeded();
  await shoot(page, "changed", "Settings");
  await button(reviewer, "Approve this version").click();
  await button(page, "Withdraw the approval of reviewer").waitFor();

  await change("write");
  await button(reviewer, "Withdraw the earlier approval").click();
  await seen(reviewer, "needs approval");
  await change("read, run_command");
  await seen(reviewer, "needs approval");
});
