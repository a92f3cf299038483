// The UI of the host's web page and of the VS Code view.

import { render } from "preact";

import { App } from "./app";
import { ClientContext } from "./parts/context";
import type { Controls, Shell } from "./shell";
import { Client } from "./state/client";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/chat.css";
import "./styles/tasks.css";
import "./styles/settings.css";

export function mount(root: HTMLElement, shell: Shell): Controls {
  const client = new Client(shell);
  render(
    <ClientContext.Provider value={client}>
      <App />
    </ClientContext.Provider>,
    root,
  );
  void client.connect();
  return {
    attach(attachment) {
      void client.attach([attachment]);
      client.pane.value = "chat";
    },
    open: (session) => void client.open(session),
  };
}
