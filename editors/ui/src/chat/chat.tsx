// The conversation of a chat, or the read-only transcript of a child.

import { useMemo, useState } from "preact/hooks";

import { useClient } from "../parts/context";
import { useFollow } from "../parts/follow";
import { Icon, StateIcon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import type { Entry, Thread } from "../state/thread";
import { Chip } from "./attachment";
import { CallCard } from "./call";
import { Composer } from "./composer";
import { FolderIsGone } from "./folder";
import { NewsCards } from "./news";
import { Prompts } from "./prompts";
import { Silence } from "./silence";
import { Welcome } from "./welcome";

/** Older entries are drawn on request, so that a long session stays quick. */
const PAGE = 60;

export function Chat({ thread }: { thread: Thread }) {
  const client = useClient();
  const parent = thread.state.value?.parentSessionId;
  const job = thread.state.value?.jobId;

  // Left to the browser, a file that misses the message box would take the page's place.
  function takeFiles(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop" && !parent) void client.attach([...event.dataTransfer.files]);
  }

  return (
    <div class="chat" onDragOver={takeFiles} onDrop={takeFiles}>
      <Entries thread={thread} />
      <div class="dock">
        <Silence thread={thread} />
        <Plan thread={thread} />
        <Prompts />
        {parent ? (
          <div class="read-only">
            <span class="muted">Read-only transcript of {thread.state.value?.title}</span>
            <button onClick={() => client.open(parent)}>
              <Icon name="back" /> {job ? "Back to the job's runs" : "Back to the parent"}
            </button>
          </div>
        ) : thread.lacksFolder && !thread.state.value?.inTurn ? (
          <FolderIsGone thread={thread} />
        ) : (
          <Composer thread={thread} />
        )}
      </div>
    </div>
  );
}

function Entries({ thread }: { thread: Thread }) {
  const [limit, setLimit] = useState(PAGE);
  const entries = thread.entries.value;
  const first = Math.max(0, entries.length - limit);
  return (
    <div
      class="entries"
      ref={useFollow<HTMLDivElement>(thread.sent.value)}
      tabIndex={0}
      role="region"
      aria-label="Conversation"
    >
      <div>
        {first > 0 && (
          <button class="earlier" onClick={() => setLimit(limit + PAGE)}>
            Show earlier ({first})
          </button>
        )}
        {entries.length === 0 &&
          (thread.isLoading.value ? <p class="empty">Loading…</p> : <Welcome thread={thread} />)}
        {entries.slice(first).map((entry, n) => (
          <Shown key={first + n} entry={entry} />
        ))}
      </div>
    </div>
  );
}

function Shown({ entry }: { entry: Entry }) {
  return useMemo(() => draw(entry), [entry]);
}

function draw(entry: Entry) {
  switch (entry.kind) {
    case "call":
      return <CallCard entry={entry} />;
    case "news":
      return <NewsCards entry={entry} />;
    case "attachment":
      return <Chip attachment={entry.attachment} />;
    case "user":
    case "error":
      return <div class={`words ${entry.kind}`}>{entry.text}</div>;
    case "thought":
      return (
        <details class="thought">
          <summary>Thinking</summary>
          <div>{entry.text.trim()}</div>
        </details>
      );
    default:
      return (
        <div class={`words ${entry.kind}`}>
          <Markdown text={entry.text} />
        </div>
      );
  }
}

function Plan({ thread }: { thread: Thread }) {
  const todos = thread.plan.value;
  const done = todos.filter((todo) => todo.status === "completed").length;
  if (done === todos.length) return null;
  return (
    <details class="plan">
      <summary>
        Plan: {done} of {todos.length} done
      </summary>
      {todos.map(({ status, content }, n) => (
        <div key={n} class="row">
          <StateIcon state={status === "pending" ? "queued" : status} /> {content}
        </div>
      ))}
    </details>
  );
}
