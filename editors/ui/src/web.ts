// The shell of the page that `coddy serve` serves.

import type { WorkspaceContext } from "./api";
import { mount } from "./index";
import { type Channel, type Listener, Unauthorized } from "./shell";

const TOKEN = "coddy-token";
const LOST = "The connection to the host is lost. What runs there goes on, if the host is up.";

/** Moves the key of a link out of the address bar, and out of the browser's history. */
function takeKey(): boolean {
  const key = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!key) return false;
  sessionStorage.setItem(TOKEN, decodeURIComponent(key));
  history.replaceState(null, "", location.pathname);
  return true;
}

function shownSession(): string | undefined {
  return /^#\/s\/([\w-]+)$/.exec(location.hash)?.[1];
}

async function connect(listener: Listener): Promise<Channel> {
  const token = sessionStorage.getItem(TOKEN);
  if (!token) throw new Unauthorized("Open the link that coddy serve printed, or enter its token.");
  const headers = { authorization: `Bearer ${token.replace(/[^ -~]/g, "")}` };
  const response = await fetch("coddy/workspace/context", { headers }).catch(() => {
    throw new Error("The host does not answer. Is coddy serve running?");
  });
  if (response.status === 401) {
    throw new Unauthorized(
      "The host refused that. Its link changes when it restarts: open the new one, or enter its token.",
    );
  }
  const body = (await response.json()) as WorkspaceContext & { error?: { message: string } };
  if (body.error) throw new Error(body.error.message);

  const address = new URL(`acp?access_token=${encodeURIComponent(token)}`, location.href);
  const socket = new WebSocket(address.href.replace(/^http/, "ws"));
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onclose = () => reject(new Error("The host refused the WebSocket."));
  });
  socket.onmessage = ({ data }) => listener.onMessage(JSON.parse(data as string));
  socket.onclose = () => listener.onClose(LOST);
  return {
    cwd: body.path,
    send: (message) => socket.send(JSON.stringify(message)),
    close: () => socket.close(),
  };
}

takeKey();
const controls = mount(document.body, {
  connect,
  isLasting: true,
  shownSession,
  showSession(id) {
    if (id === shownSession()) return;
    history[shownSession() ? "pushState" : "replaceState"](null, "", `#/s/${id}`);
  },
  useToken: (token) => sessionStorage.setItem(TOKEN, token),
  announce: ({ length }) => (document.title = length ? `(${length}) waiting · coddy` : "coddy"),
});
addEventListener("hashchange", () =>
  takeKey() ? location.reload() : controls.open(shownSession()),
);
