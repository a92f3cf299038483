// The frame: three panes side by side where there is room, else one at a time.

import { Chat } from "./chat/chat";
import { History } from "./chat/history";
import { Job } from "./chat/job";
import { useClient } from "./parts/context";
import { Icon } from "./parts/icon";
import { Settings } from "./settings/settings";
import type { Pane } from "./state/client";
import { isUnfinished } from "./state/task";
import { TasksPanel } from "./tasks/panel";

export function App() {
  const client = useClient();
  const [thread, pane] = [client.thread.value, client.pane.value];
  if (client.link.value.is === "locked") return <SignIn reason={client.link.value.reason} />;
  const tasks = thread?.tasks.value ?? [];
  const state = thread?.state.value;
  const isJob = thread ? state?.jobId && !state.parentSessionId : client.newJob.value;
  return (
    <div class="app" data-pane={pane} data-link={client.link.value.is}>
      <header class="top">
        <h1>coddy</h1>
        <span class="title">{thread?.state.value?.title}</span>
        <Tab pane="chat" label="Chat" count={client.prompts.value.length} />
        <Tab pane="tasks" label="Tasks" count={tasks.filter(isUnfinished).length} />
        <Tab pane="history" label="History" />
        <Tab pane="settings" label="Settings" />
        <button class="round" aria-label="New chat" title="New chat" onClick={() => client.open()}>
          <Icon name="plus" />
        </button>
      </header>
      <Banner />
      <main class="pane">
        {pane === "settings" && <Settings />}
        {isJob ? (
          <div class="chat">
            <Job />
          </div>
        ) : (
          thread && <Chat key={thread.id} thread={thread} />
        )}
      </main>
      <TasksPanel key={thread?.id} thread={thread} />
      <History />
    </div>
  );
}

function Tab({ pane, label, count }: { pane: Pane; label: string; count?: number }) {
  const shown = useClient().pane;
  return (
    <button
      class={`tab to-${pane}`}
      aria-current={shown.value === pane}
      onClick={() => (shown.value = pane)}
    >
      {label}
      {!!count && <span class="count">{count}</span>}
    </button>
  );
}

function Banner() {
  const client = useClient();
  const [link, problem] = [client.link.value, client.problem.value];
  if (link.is === "connecting")
    return (
      <div class="banner" role="status">
        Connecting…
      </div>
    );
  if (link.is !== "down" && !problem) return null;
  return (
    <div class="banner is-bad" role="alert">
      <span>{link.is === "down" ? link.reason : problem}</span>
      {link.is === "down" ? (
        <button onClick={() => client.connect()}>Reconnect</button>
      ) : client.thread.value ? (
        <button onClick={() => (client.problem.value = undefined)}>Dismiss</button>
      ) : (
        <button onClick={() => client.open()}>Start a new chat</button>
      )}
    </div>
  );
}

function SignIn({ reason }: { reason: string }) {
  const client = useClient();
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const token = new FormData(event.target as HTMLFormElement).get("token");
    client.shell.useToken?.(String(token).trim());
    void client.connect();
  }
  return (
    <form class="sign-in" onSubmit={submit}>
      <h1>coddy</h1>
      <p role="alert">{reason}</p>
      <label class="field">
        Token
        <input name="token" type="password" required autoFocus />
      </label>
      <button class="primary">Connect</button>
    </form>
  );
}
