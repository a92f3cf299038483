// The list of stored chats.

import type { SessionInfo } from "@agentclientprotocol/sdk";
import { useState } from "preact/hooks";

import { useClient, useRequest } from "../parts/context";
import { Confirm } from "../parts/confirm";
import { when } from "../parts/format";
import { Icon } from "../parts/icon";
import { Jobs } from "./jobs";

export function History() {
  const [wanted, setWanted] = useState("");
  return (
    <nav class="pane history" aria-label="History">
      <Jobs />
      <h2>History</h2>
      <input
        type="search"
        aria-label="Search chats"
        placeholder="Search titles and folders"
        onInput={(event) => setWanted(event.currentTarget.value.trim().toLowerCase())}
      />
      <Page wanted={wanted} hasFound={false} />
    </nav>
  );
}

interface PageProps {
  cursor?: string;
  wanted: string;
  /** An earlier page shows a chat. */
  hasFound: boolean;
}

function Page({ cursor, wanted, hasFound }: PageProps) {
  const client = useClient();
  const [showsNext, setShowsNext] = useState(false);
  const cwd = client.shell.hasOneProject ? client.cwd : undefined;
  // Only the latest chats are read again by the clock.
  const version = `${client.historyVersion.value} ${cursor ?? client.ticks.value}`;
  const { value, error } = useRequest("session/list", { cwd, cursor }, version);
  if (!value) return <p class="empty">{error}</p>;
  const chats = value.sessions.filter((it) =>
    `${it.title ?? ""}\n${it.cwd}`.toLowerCase().includes(wanted),
  );
  const isFound = hasFound || chats.length > 0;
  if (!isFound && !value.nextCursor)
    return <p class="empty">{wanted ? "No chat matches." : "No chats yet."}</p>;
  return (
    <>
      {chats.map((chat) => (
        <Row key={chat.sessionId} chat={chat} />
      ))}
      {value.nextCursor &&
        (showsNext || chats.length === 0 ? (
          <Page cursor={value.nextCursor} wanted={wanted} hasFound={isFound} />
        ) : (
          <button onClick={() => setShowsNext(true)}>Older chats</button>
        ))}
    </>
  );
}

function Row({ chat: { sessionId, title, updatedAt, cwd } }: { chat: SessionInfo }) {
  const client = useClient();
  const [isAsking, setAsking] = useState(false);
  const name = title ?? "Untitled";
  const busy = client.busyChats.value.find((chat) => chat.sessionId === sessionId);
  if (isAsking)
    return (
      <Confirm
        question={`Delete “${name}” for good?`}
        action="Delete"
        onKeep={() => setAsking(false)}
        onConfirm={() => (setAsking(false), client.delete(sessionId))}
      />
    );
  return (
    <div class="stored">
      <button
        title={cwd}
        aria-current={sessionId === client.thread.value?.id}
        onClick={() => client.open(sessionId)}
      >
        <span class="title">{name}</span>
        {!client.shell.hasOneProject && (
          <span class="muted title">in {cwd.split(/[/\\]/).at(-1)}</span>
        )}
        {busy?.asks ? (
          <span class="muted title is-waiting">Waits for you</span>
        ) : (
          <span class="muted title">
            {busy ? "At work" : updatedAt && when.format(new Date(updatedAt))}
          </span>
        )}
      </button>
      <button aria-label="Delete this chat" title="Delete" onClick={() => setAsking(true)}>
        <Icon name="close" />
      </button>
    </div>
  );
}
