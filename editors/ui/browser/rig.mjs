// A real host with a replayed model in a temporary home, and a real Chromium on its page.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

const CODDY =
  process.env.CODDY ?? fileURLToPath(import.meta.resolve("../../../target/debug/coddy"));
const PATH = "/usr/bin:/bin";
const QUIET = ["gpu", "quic", "background-networking", "component-update"];

export function launch() {
  const installed = process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium"));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? installed.find(existsSync),
    args: QUIET.map((part) => `--disable-${part}`),
    env: { PATH, HOME: tmpdir() },
  });
}

export class Host {
  root = realpathSync(mkdtempSync(join(tmpdir(), "coddy-")));

  /** JSON is YAML, so the settings and the script are plain values. */
  constructor(script, settings = {}) {
    const providers = [{ name: "replay", type: "replay", script: "script.yaml" }];
    const config = { providers, models: [{ model: "replay/demo" }], ...settings };
    this.write(".coddy/config.yaml", JSON.stringify(config));
    this.write(".coddy/script.yaml", JSON.stringify(script));
    mkdirSync(this.path("shop"));
  }

  path(name) {
    return join(this.root, name);
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  /** Gives the link that the host prints. */
  async start(port = "0") {
    this.process = spawn(CODDY, ["serve", "-P", port], {
      cwd: this.path("shop"),
      env: { PATH, HOME: this.root },
      stdio: ["ignore", "pipe", "ignore"],
    });
    for await (const line of createInterface(this.process.stdout)) {
      if (line.includes("#token=")) return line.split(" ").at(-1);
    }
    throw new Error("the host did not start");
  }

  /** Runs another coddy on the host's home. */
  run(args, input = "") {
    const options = { cwd: this.root, env: { PATH, HOME: this.root } };
    const running = promisify(execFile)(CODDY, args, options);
    running.child.stdin.end(input);
    return running;
  }

  async stop(signal) {
    if (this.process.kill(signal)) await once(this.process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.root, { recursive: true });
  }
}

export async function say(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.getByRole("button", { name: "Send" }).click();
}

export const call = (tool, args) => ({ tool, arguments: args });
