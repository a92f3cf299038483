// One `coddy acp` process, as JSON-RPC messages in and out.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Readable } from "node:stream";
import type { Launch } from "./launch";

const MAX_LAST_WORDS = 1_000;
/** Twice what the agent allows itself. */
const STOP_MS = 10_000;

export interface Message {
  id?: string | number;
  method?: string;
  params?: unknown;
}

interface AgentListener {
  onMessage(message: Message): void;
  onLog(line: string): void;
}

export class Agent {
  /** Resolves with the reason, in words for the user, when the process has ended. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor({ command, args, options }: Launch, listener: AgentListener) {
    const child = (this.#child = spawn(command, args, { ...options, windowsHide: true }));
    let lastWords = "";
    onLines(child.stderr, (line) => {
      lastWords = `${lastWords}\n${line}`.slice(-MAX_LAST_WORDS);
      listener.onLog(line);
    });
    onLines(child.stdout, (line) => {
      const message = parse(line);
      if (message) listener.onMessage(message);
      else listener.onLog(`Not JSON-RPC: ${line}`);
    });
    child.stdin.on("error", (error) => listener.onLog(error.message));
    this.ended = new Promise((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) => {
        const cause = error.code === "ENOENT" ? "it was not found" : error.message;
        resolve(`Cannot start ${command}: ${cause}. Install coddy, or set coddy.path.`);
      });
      child.on("close", (code, signal) => {
        const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
        resolve(`coddy ${how}.${lastWords}`);
      });
    });
  }

  send(message: object): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** At the end of its input, the agent stops its work and saves it. */
  async stop(): Promise<void> {
    this.#child.stdin.end();
    const deadline = setTimeout(() => this.#child.kill("SIGKILL"), STOP_MS);
    await this.ended;
    clearTimeout(deadline);
  }
}

/** Not `readline`, which can also end a line at U+2028, inside a JSON string. */
function onLines(stream: Readable, onLine: (line: string) => void): void {
  let unfinished = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    lines.forEach((line) => onLine(line));
  });
}

function parse(line: string): Message | null {
  try {
    const value: unknown = JSON.parse(line);
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}
