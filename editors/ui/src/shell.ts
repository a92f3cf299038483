// What the UI needs from the place that it runs in: a browser tab or an editor's view.

import type { ClientCapabilities, ContentBlock } from "@agentclientprotocol/sdk";

/** Whole JSON-RPC messages, to and from one agent. */
export interface Channel {
  /** The folder that new sessions work in. */
  cwd: string;
  send(message: object): void;
  close(): void;
}

export interface Listener {
  onMessage(message: unknown): void;
  /** The agent or the host is gone. `reason` is shown, beside a button that connects again. */
  onClose(reason: string): void;
}

/** Thrown by `connect` when a token is wanted. */
export class Unauthorized extends Error {}

export interface Attachment {
  label: string;
  block: ContentBlock;
}

export interface Shell {
  /** The message of what it throws is shown. */
  connect(listener: Listener): Promise<Channel>;
  /** The agent is not the shell's to start, so a lost connection is tried again unasked. */
  isLasting?: boolean;
  /** It has one folder open, where a host may serve several. */
  hasOneProject?: boolean;
  /** What the shell answers by itself, such as `fs`. */
  capabilities?: ClientCapabilities;
  /** The session on screen, which is opened again after a reload. */
  shownSession(): string | undefined;
  showSession(id: string): void;
  useToken?(token: string): void;
  /** Runs `coddy login` where the user can type a key. */
  logIn?(): void;
  openFile?(path: string, line?: number): void;
  openDiff?(path: string, oldText: string, newText: string): void;
  /** A unified diff of several files. */
  openPatch?(title: string, patch: string): void;
  /** Called whenever the titles of the prompts that wait for an answer change. */
  announce?(waiting: string[]): void;
}

/** What `mount` gives back to its shell. */
export interface Controls {
  attach(attachment: Attachment): void;
  /** A new chat, without an id. */
  open(session?: string): void;
}
