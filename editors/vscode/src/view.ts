// The webview view: joins its page to the agent and to the editor.

import * as vscode from "vscode";
import { messageOf } from "../../ui/src/state/rpc";
import type { Message } from "./agent";
import type { Connection } from "./connection";
import { showFile, type Previews } from "./documents";
import { reporting } from "./errors";
import { launch } from "./launch";
import type { FromPage, ToPage } from "./messages";
import { page } from "./page";
import { Prompts } from "./prompts";
import { settings } from "./settings";
import { withoutLinks } from "./text";

export const VIEW = "coddy.chat";

export class ChatView implements vscode.WebviewViewProvider {
  #view: vscode.WebviewView | undefined;
  /** What waits for a page to load. Undefined once it has. */
  #held: ToPage[] | undefined = [];
  #prompts = new Prompts();

  constructor(
    private readonly dist: vscode.Uri,
    private readonly connection: Connection,
    private readonly previews: Previews,
  ) {
    connection.onMessage((message) => this.#relay(message));
    connection.onClose((reason) => {
      this.#prompts = new Prompts();
      this.#showBadge();
      this.#post({ type: "closed", reason });
    });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.#view = view;
    const { webview } = view;
    webview.options = { enableScripts: true, localResourceRoots: [this.dist] };
    webview.onDidReceiveMessage((message: FromPage) => reporting(() => this.#receive(message)));
    view.onDidDispose(() => {
      this.#view = undefined;
      this.#held = [];
    });
    this.reload();
  }

  /** Brings the view forward, and hands it the message. */
  async reveal(message?: ToPage): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    if (!message) return;
    if (this.#held) this.#held.push(message);
    else this.#post(message);
  }

  /** Starts the page afresh, which connects it. */
  reload(): void {
    if (!this.#view) return;
    const { webview } = this.#view;
    const asset = (name: string) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.dist, name)).toString();
    this.#held ??= [];
    webview.html = page(webview.cspSource, asset("webview.js"), asset("webview.css"));
  }

  async #receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "connect":
        return this.#connect();
      case "rpc":
        this.#prompts.fromPage(message.message);
        this.#showBadge();
        return this.connection.send(message.message);
      case "logIn":
        return this.#logIn();
      case "openFile":
        return this.#openFile(message.path, message.line);
      case "openDiff":
        return this.previews.showDiff(message.path, message.oldText, message.newText);
      case "openPatch":
        return this.previews.showPatch(message.title, message.patch);
    }
  }

  async #connect(): Promise<void> {
    try {
      this.#post({ type: "connected", cwd: (await this.connection.open()).cwd });
      this.#prompts.waiting.forEach((message) => this.#post({ type: "rpc", message }));
    } catch (error) {
      this.#post({ type: "closed", reason: messageOf(error) });
    }
    this.#held?.forEach((message) => this.#post(message));
    this.#held = undefined;
  }

  /** The key is typed into coddy itself, and passes through neither the page nor the extension. */
  #logIn(): void {
    const remote = this.connection.place?.remote;
    if (remote) throw new Error(`${remote} uses its own keys. Run "coddy login" there.`);
    const { command, args, options } = launch("acp", { ...settings(), remote: "" });
    const program = { shellPath: command, shellArgs: [...args, "login"], cwd: options.cwd };
    vscode.window.createTerminal({ name: "coddy login", ...program }).show();
  }

  async #openFile(path: string, line: number | undefined): Promise<void> {
    const { cwd, remote } = this.connection.place ?? (await this.connection.open());
    if (remote) throw new Error(`${path} is on ${remote}, so this window cannot open it.`);
    await showFile(cwd, path, line);
  }

  #relay(message: Message): void {
    this.#post({ type: "rpc", message });
    const asked = this.#prompts.fromAgent(message);
    this.#showBadge();
    if (asked && !this.#view?.visible) void this.#notify(asked);
  }

  /** A badge of zero is not shown. */
  #showBadge(): void {
    const value = this.#prompts.waiting.length;
    if (!this.#view || value === (this.#view.badge?.value ?? 0)) return;
    this.#view.badge = { value, tooltip: value ? `${value} waiting for an answer` : "" };
  }

  async #notify(title: string): Promise<void> {
    const text = withoutLinks(`Waiting for your answer: ${title}`);
    if (await vscode.window.showInformationMessage(text, "Show")) await this.reveal();
  }

  #post(message: ToPage): void {
    void this.#view?.webview.postMessage(message);
  }
}
