// The window's agent. It outlives the page, so that a reload stops no work.

import * as vscode from "vscode";
import { Agent, type Message } from "./agent";
import { answerFromBuffers } from "./buffers";
import { launch, type Launch } from "./launch";
import { settings, tokenKey } from "./settings";

interface Place {
  cwd: string;
  /** Empty for this machine. */
  remote: string;
}

export class Connection {
  readonly #messages = new vscode.EventEmitter<Message>();
  readonly #closes = new vscode.EventEmitter<string>();
  readonly onMessage = this.#messages.event;
  readonly onClose = this.#closes.event;
  #running: { agent: Agent; place: Place } | undefined;

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get place(): Place | undefined {
    return this.#running?.place;
  }

  /** Starts the agent, unless it runs. */
  async open(): Promise<Place> {
    if (!vscode.workspace.isTrusted) {
      throw new Error(
        'coddy starts only in a trusted workspace. Run "Workspaces: Manage Workspace Trust".',
      );
    }
    const now = settings();
    const { remote } = now;
    // A host works in its own folder, whichever one is named.
    const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? (remote && "/");
    if (!cwd) throw new Error("Open a folder for coddy to work in.");
    const token = remote ? await this.secrets.get(tokenKey(remote)) : undefined;
    this.#running ??= { agent: this.#start(launch("acp", now, token)), place: { cwd, remote } };
    return this.#running.place;
  }

  send(message: object): void {
    this.#running?.agent.send(message);
  }

  async stop(): Promise<void> {
    await this.#running?.agent.stop();
  }

  #start(command: Launch): Agent {
    const agent: Agent = new Agent(command, {
      onLog: (line) => this.log.appendLine(line),
      onMessage: (message) => {
        if (!message.method?.startsWith("fs/")) return this.#messages.fire(message);
        void answerFromBuffers(message).then((answer) => agent.send(answer));
      },
    });
    void agent.ended.then((reason) => {
      this.#running = undefined;
      // The program's own remedy is a flag, which the settings refuse.
      const remedy = reason.includes("--remote-token")
        ? '. Here, run "coddy: Set Remote Token".'
        : "";
      this.#closes.fire(reason + remedy);
    });
    return agent;
  }
}
