// A tool call in the chat.

import type * as acp from "@agentclientprotocol/sdk";
import { useState } from "preact/hooks";

import type { Extras } from "../api";
import { useClient } from "../parts/context";
import { Diff } from "../parts/diff";
import { Icon, StateIcon } from "../parts/icon";
import { Markdown, Title } from "../parts/markdown";
import { Output } from "../parts/output";
import { extrasOf } from "../state/methods";
import { asListed, stateOf, titleOf } from "../state/task";
import { type Call, textOf } from "../state/thread";
import { Facts } from "../tasks/facts";

export function CallCard({ entry: { call, extras, output } }: { entry: Call }) {
  const client = useClient();
  const [chosen, setOpen] = useState<boolean>();
  const isLive = call.status === "in_progress" && !!output;
  const isEdit = call.status === "completed" && !!call.content?.some((it) => it.type === "diff");
  // It says who did not land. The card of a landing's prompt has a subject.
  const isLandingResult = extras.tool === "land" && !extras.subject && !!call.content?.length;
  const isOpen = chosen ?? (isLive || isEdit || isLandingResult);
  const [place] = call.locations ?? [];
  // A child's call is in this chat only because it asked here.
  const asker = extras.subagent;
  const task = extras.task && asListed(extras.task, client.thread.value?.tasks.value);
  const child = task?.agent;
  const session = child?.session_id ?? asker?.session;
  const title = asker ? askedTitle(extras) : call.title;
  const isRefused = extras.refused && call.status === "failed";
  const state = isRefused ? "not_allowed" : (call.status ?? "pending");
  const verdict = isRefused ? "not allowed" : call.status === "failed" && extras.exit;
  return (
    <div class="call">
      <button class="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <StateIcon state={task ? stateOf(task) : state} />
        {(child || asker) && <span class="tag">{child?.name ?? asker?.name}</span>}
        <span class={call.kind === "execute" ? "title mono" : "title"}>
          {child ? (
            titleOf(task)
          ) : asker || isLiteral(call) ? (
            title.replace(/\n+/g, " ⏎ ")
          ) : (
            <Title text={title} />
          )}
        </span>
        {child && <Facts task={task} isBrief />}
        {asker?.task && (
          <span class="muted asker" title={asker.description ?? undefined}>
            {asker.task}
          </span>
        )}
        {verdict && <span class={isRefused ? "verdict" : "verdict failure"}>{verdict}</span>}
        <Icon name="chevron" />
      </button>
      {isOpen && (
        <div class="body">
          {asker?.task && (
            <p class="muted">
              From {asker.task}: {asker.description}
            </p>
          )}
          {asker && extras.exit && <pre>$ {extras.subject}</pre>}
          {isLive ? <Output text={output} label="Output" /> : <Content content={call.content} />}
          <div class="actions">
            {session && <button onClick={() => client.open(session)}>Show transcript</button>}
            {place && client.shell.openFile && (
              <button onClick={() => client.shell.openFile?.(place.path, place.line ?? undefined)}>
                Open file
              </button>
            )}
          </div>
        </div>
      )}
    </div>
  );
}

function askedTitle({ tool, subject }: Extras): string {
  return tool === "run_command" ? `${subject}` : `${tool}: ${subject}`;
}

function isLiteral(call: acp.ToolCall): boolean {
  return call.kind === "execute" || call.kind === "edit";
}

export function Content({ content }: { content?: acp.ToolCallContent[] | null }) {
  const show = (piece: acp.ToolCallContent, n: number) => {
    if (piece.type === "diff") return <Diff key={n} diff={piece} />;
    const { caption, origin } = extrasOf(piece);
    if (piece.type !== "content" || caption || origin) return null;
    return <Markdown key={n} text={textOf(piece.content)} />;
  };
  return <>{content?.map(show)}</>;
}
