// Drives coddy.vsix in code-server, through the demo's fan-out and each tie to the editor.
// Usage: node drive.mjs [FOLDER_FOR_SCREENSHOTS]. CODDY, CODE_SERVER and CHROMIUM name the programs.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import console from "node:console";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const here = import.meta.dirname;
const demo = join(here, "../../acp-server/demo");
const { CODDY, CODE_SERVER, CHROMIUM, HOME: home } = process.env;

/** Runs this script again, with an empty home and environment and no network but loopback. */
function isolate() {
  const find = (name) => resolve(execFileSync("which", [name], { encoding: "utf8" }).trim());
  const codeServer = find(CODE_SERVER ?? "code-server");
  const env = {
    CODDY: find(CODDY ?? "coddy"),
    CODE_SERVER: codeServer,
    CHROMIUM: find(CHROMIUM ?? "chromium"),
    PATH: `${dirname(codeServer)}:/usr/sbin:/usr/bin:/bin`,
    HOME: fs.mkdtempSync(join(tmpdir(), "coddy-vscode-")),
    SCREENSHOTS: resolve(process.argv[2] ?? fs.mkdtempSync(join(tmpdir(), "coddy-screenshots-"))),
    EXTENSIONS_GALLERY: "{}",
    LANG: "C.UTF-8",
  };
  // When the first process of a PID namespace ends, so does everything that it started.
  const flags = ["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"];
  const script = [process.execPath, import.meta.filename, "--isolated"];
  const { status } = spawnSync("unshare", [...flags, ...script], { env, stdio: "inherit" });
  fs.rmSync(env.HOME, { recursive: true });
  console.log(`Screenshots are in ${env.SCREENSHOTS}`);
  process.exit(status ?? 1);
}

function write(path, content) {
  fs.mkdirSync(dirname(join(home, path)), { recursive: true });
  fs.writeFileSync(join(home, path), content);
}

const EDIT_CONVERSATION = `
- when: fix the selected line
  replies:
    - calls: [{tool: read, arguments: {path: prices.sh}}]
    - text: "I read: {{results}}"
      calls: [{tool: edit, arguments: {path: prices.sh, oldString: "$1 / 100 * $2", newString: "$1 * $2 / 100"}}]
    - text: It multiplies first now, at \`prices.sh:5\`.
      if_failed: {text: "{{results}}"}
`;

const configure = (settings) =>
  write(".local/share/code-server/Machine/settings.json", JSON.stringify(settings));

const signalAgent = (signal) =>
  process.kill(Number(fs.readFileSync(join(home, "acp.pid"), "utf8")), signal);

function writeFiles() {
  const sample = (name) => fs.readFileSync(join(demo, name), "utf8");
  for (const name of ["prices.sh", "checkout.sh", "test.sh"]) write(`shop/${name}`, sample(name));
  write(
    "shop/.coddy/agents/broken.md",
    "---\nname: broken\ndescription: Wrong.\npermission_mode: sometimes\n---\nHi.\n",
  );
  write(
    "shop/.vscode/settings.json",
    JSON.stringify({ "coddy.path": "/bin/false", "coddy.arguments": ["--bad"] }),
  );
  write(".coddy/agents/reviewer.md", sample("reviewer.md"));
  const identity = ["-c", "user.name=drive", "-c", "user.email=drive@example.com"];
  for (const step of [
    ["init", "-q"],
    ["add", "."],
    [...identity, "commit", "-qm", "Start"],
  ]) {
    execFileSync("git", step, { cwd: join(home, "shop") });
  }
  const landing = fs.readFileSync(join(here, "../landing.yaml"), "utf8");
  write(".coddy/config.yaml", sample("config.yaml"));
  write(".coddy/conversation.yaml", sample("conversation.yaml") + landing + EDIT_CONVERSATION);
  write(
    ".local/share/code-server/User/settings.json",
    JSON.stringify({
      "chat.disableAIFeatures": true,
      "extensions.autoCheckUpdates": false,
      "files.autoSave": "off",
      "security.workspace.trust.startupPrompt": "never",
      "window.autoDetectColorScheme": true,
      "workbench.secondarySideBar.defaultVisibility": "hidden",
      "workbench.startupEditor": "none",
    }),
  );
  configure({ "coddy.path": "/no/coddy" });
  write("coddy", `#!/bin/sh\necho $$ > "$HOME/$1.pid"\nexec "$CODDY" "$@"\n`);
  fs.chmodSync(join(home, "coddy"), 0o755);
}

/** Starts a server, and resolves with the first URL that it prints. */
async function serve(program, args, env = {}) {
  const server = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(server, "exit").then(() => assert.fail(`${program} ended`));
  const listening = new Promise((resolve) =>
    createInterface(server.stdout).on("line", (line) => {
      const url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0];
      if (url) resolve(url);
    }),
  );
  return Promise.race([listening, ended]);
}

function startCodeServer() {
  const extensions = ["--extensions-dir", join(home, "extensions")];
  execFileSync(CODE_SERVER, [...extensions, "--install-extension", join(here, "coddy.vsix")]);
  const flags = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check";
  return serve(CODE_SERVER, [...extensions, ...flags.split(" ")]);
}

async function drive(page, screenshot) {
  const view = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  const icon = page.locator('.activitybar [role=tab]:has(a[aria-label^="coddy"])');
  const shows = (text) => view.getByText(text).first().waitFor();
  const button = (name) => view.getByRole("button", { name }).last();
  const passed = (what) => console.log(`ok  ${what}`);
  async function pick(text) {
    await page.locator(".command-center-center").click();
    await page.locator(".quick-input-box input").fill(text);
    await page
      .locator(".quick-input-list .monaco-list-row", { hasText: text.replace(/^>/, "") })
      .first()
      .click();
  }
  async function say(text) {
    await view.locator("textarea").fill(text);
    await view.locator("textarea").press("Enter");
  }

  await icon.click();
  await shows("only in a trusted workspace");
  const sash = await page.locator(".part.sidebar").boundingBox();
  await page.mouse.move(sash.x + sash.width, 400);
  await page.mouse.down();
  await page.mouse.move(560, 400);
  await page.mouse.up();
  await pick(">Workspaces: Manage Workspace Trust");
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await shows("Cannot start /no/coddy");
  await page
    .locator(".monaco-modal-editor-block")
    .getByRole("button", { name: /^Close/ })
    .click();
  await screenshot("missing");
  passed("nothing starts before trust, and a missing program is named");

  configure({ "coddy.path": "~/coddy" });
  await view.locator("textarea:enabled").waitFor();
  await view.getByText("Cannot start").waitFor({ state: "hidden" });
  passed("the user's settings choose the program, and the workspace's do not");

  // Paused, so that the prompt cannot come before the view is hidden.
  signalAgent("SIGSTOP");
  await say("Delegate two tasks: find the uses of discount, and test prices.sh.");
  await icon.click();
  await page.locator(".part.sidebar").waitFor({ state: "hidden" });
  signalAgent("SIGCONT");
  const toast = page.locator(".notification-toast", { hasText: "[subagent reviewer]" });
  await toast.waitFor();
  assert.equal(await icon.locator(".badge-content").innerText(), "1");
  await screenshot("hidden");
  await toast.getByRole("button", { name: "Show" }).click();
  await button(/^Allow$/).waitFor();
  passed("a hidden view announces the child's prompt");

  await pick("prices.sh");
  for (const name of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme: name });
    await view.locator(`body.vscode-${name}`).waitFor();
    await screenshot(name);
  }

  await view.locator("body").evaluate((body) => (body.dataset.old = ""));
  await pick(">Developer: Reload Webviews");
  await view.locator("body:not([data-old])").waitFor();
  await button(/^Allow$/).click();
  await shows("Both reports are in");
  await icon.locator(".badge").waitFor({ state: "hidden" });
  passed("the child and its prompt outlive a reload of the view");

  const prices = () => fs.readFileSync(join(home, "shop/prices.sh"), "utf8");
  const unmended = prices();
  await say("Mend the discount in a copy, and land it.");
  await button(/^Always allow work in sandboxed copies/).click();
  await shows("The check passed on the merged files");
  assert.equal(prices(), unmended);
  await screenshot("landing");
  await button(/^Allow$/).click();
  await shows("The mended discount is in your files");
  assert.match(prices(), /\$1 \* \$2 \/ 100/);
  await say("/undo");
  await shows("restores the edits");
  assert.equal(prices(), unmended);
  passed("a child's work lands after its check, and is taken back");

  await pick("prices.sh");
  await page.locator(".editor-instance .view-line").first().click();
  await page.keyboard.press("End");
  await page.keyboard.type(" Unsaved.");
  await page.locator(".editor-instance .view-line", { hasText: "echo" }).click();
  await page.keyboard.press("Control+l");
  await pick(">coddy: Attach Selection to Chat");
  await shows("prices.sh:5");
  await say("Fix the selected line.");
  await shows("cents. Unsaved.");
  await button("Open diff").click();
  await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await screenshot("diff");
  passed("a diff opens in the editor");

  await button(/^Allow$/).click();
  await shows("It multiplies first now");
  assert.match(prices(), /Unsaved\.[^]*\$1 \* \$2 \/ 100/);
  passed("an unsaved buffer is read, edited and kept");
  assert.match(
    execFileSync("grep", ["-rh", "prices.sh#L5:5", join(home, ".coddy/sessions")], {
      encoding: "utf8",
    }),
    /echo/,
  );
  passed("the selection reaches the agent");

  await pick(">View: Close All Editors");
  await view.getByRole("link", { name: "prices.sh:5" }).last().click();
  await page.locator('.tab.active[data-resource-name="prices.sh"]').waitFor();
  await page.locator(".statusbar").getByText("Ln 5, Col 1").waitFor();
  passed("a file link jumps to its line");

  await pick("broken.md");
  await page.locator(".squiggly-error, .squiggly-warning").first().waitFor();
  await pick(">Problems: Focus on Problems View");
  await page.locator(".markers-panel").getByText("permission_mode: expected").waitFor();
  passed("the language server finds the fault in a definition");

  signalAgent("SIGKILL");
  await shows("coddy was ended by SIGKILL");
  await button("Reconnect").click();
  await view.locator(".banner").waitFor({ state: "hidden" });
  await shows("It multiplies first now");
  passed("a dead agent is shown, and the chat comes back");

  const token = randomUUID();
  const host = await serve(CODDY, ["serve", "--port", "0", "--cwd", join(home, "shop")], {
    CODDY_HTTP_TOKEN: token,
  });
  configure({ "coddy.path": "~/coddy", "coddy.remote": host });
  await page.locator(".notification-toast").getByRole("button", { name: "Restart" }).click();
  await view.getByRole("alert").getByText("Set Remote Token").waitFor();
  await screenshot("token");
  await pick(">coddy: Set Remote Token");
  await page.locator(".quick-input-box input[type=password]").fill(token);
  await page.keyboard.press("Enter");
  await shows("It multiplies first now");
  await say("Delegate two tasks again.");
  await button(/^Allow$/).waitFor();
  passed("a host is reached with the stored token");

  await pick(">Preferences: Color Theme");
  await page.locator(".quick-input-box input").fill("High Contrast");
  await page
    .locator(".quick-input-list .monaco-list-row", { hasText: "High Contrast" })
    .first()
    .click();
  await view.locator("body.vscode-high-contrast").waitFor();
  await screenshot("contrast");
}

if (process.argv[2] !== "--isolated") isolate();
execFileSync("ip", ["link", "set", "lo", "up"]);
writeFiles();
const url = await startCodeServer();
const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
const screenshot = (name) =>
  page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
try {
  page.setDefaultTimeout(20_000);
  await page.goto(`${url}?folder=${join(home, "shop")}`);
  await drive(page, screenshot);
} catch (error) {
  await screenshot("failure");
  throw error;
}
process.exit(0);
