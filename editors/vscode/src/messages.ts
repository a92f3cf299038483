// What the page in the webview and the extension host say to each other.

import type { Attachment } from "../../ui/src/shell";

export type FromPage =
  | { type: "connect" }
  | { type: "logIn" }
  | { type: "rpc"; message: object }
  | { type: "openFile"; path: string; line: number | undefined }
  | { type: "openDiff"; path: string; oldText: string; newText: string }
  | { type: "openPatch"; title: string; patch: string };

export type ToPage =
  | { type: "connected"; cwd: string }
  | { type: "closed"; reason: string }
  | { type: "rpc"; message: unknown }
  | { type: "attach"; attachment: Attachment }
  | { type: "newChat" };
