// The page in the webview: the shared UI, with the extension host as its shell.

import { mount } from "../../ui/src/index";
import type { Channel, Listener, Shell } from "../../ui/src/shell";
import type { FromPage, ToPage } from "../src/messages";
import "./theme.css";

interface State {
  session: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): State | undefined;
  setState(state: State): void;
};

const host = acquireVsCodeApi();
let connecting: { resolve(cwd: string): void; reject(error: Error): void } | undefined;
let listening: Listener | undefined;

async function connect(listener: Listener): Promise<Channel> {
  listening = undefined;
  const cwd = await new Promise<string>((resolve, reject) => {
    connecting = { resolve, reject };
    host.postMessage({ type: "connect" });
  });
  listening = listener;
  return {
    cwd,
    send: (message) => host.postMessage({ type: "rpc", message }),
    // The agent is the window's, and goes on.
    close() {
      if (listening === listener) listening = undefined;
    },
  };
}

const shell: Shell = {
  connect,
  hasOneProject: true,
  logIn: () => host.postMessage({ type: "logIn" }),
  capabilities: { fs: { readTextFile: true, writeTextFile: true } },
  shownSession: () => host.getState()?.session,
  showSession: (session) => host.setState({ session }),
  openFile: (path, line) => host.postMessage({ type: "openFile", path, line }),
  openDiff: (path, oldText, newText) =>
    host.postMessage({ type: "openDiff", path, oldText, newText }),
  openPatch: (title, patch) => host.postMessage({ type: "openPatch", title, patch }),
};

const controls = mount(document.body, shell);

window.addEventListener("message", ({ data, origin }: MessageEvent<ToPage>) => {
  if (origin !== window.origin) return;
  switch (data.type) {
    case "connected":
      return connecting?.resolve(data.cwd);
    case "closed":
      connecting?.reject(new Error(data.reason));
      return listening?.onClose(data.reason);
    case "rpc":
      return listening?.onMessage(data.message);
    case "attach":
      return controls.attach(data.attachment);
    case "newChat":
      return controls.open();
  }
});
