// The list of stored chats.

import { useState } from "preact/hooks";

import { useClient, useRequest } from "../parts/context";
import { when } from "../parts/format";
import { Jobs } from "./jobs";

export function History() {
  return (
    <nav class="pane history" aria-label="History">
      <Jobs />
      <h2>History</h2>
      <Page />
    </nav>
  );
}

function Page({ cursor }: { cursor?: string }) {
  const client = useClient();
  const [showsNext, setShowsNext] = useState(false);
  // An editor has one project open, and a host may serve several.
  const cwd = client.shell.openFile && client.cwd;
  const { value, error } = useRequest("session/list", { cwd, cursor }, client.historyVersion.value);
  if (!value?.sessions.length) return <p class="empty">{error ?? (value && "No chats yet.")}</p>;
  return (
    <>
      {value.sessions.map(({ sessionId, title, updatedAt, cwd }) => (
        <button
          key={sessionId}
          title={cwd}
          aria-current={sessionId === client.thread.value?.id}
          onClick={() => client.open(sessionId)}
        >
          <span class="title">{title ?? "Untitled"}</span>
          <span class="muted">{updatedAt && when.format(new Date(updatedAt))}</span>
        </button>
      ))}
      {value.nextCursor &&
        (showsNext ? (
          <Page cursor={value.nextCursor} />
        ) : (
          <button onClick={() => setShowsNext(true)}>Older chats</button>
        ))}
    </>
  );
}
