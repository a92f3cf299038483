// An opened task: its report, its evidence and its log, and what can be done with it.

import { useState } from "preact/hooks";

import type { Undone } from "../api";
import { Confirm } from "../parts/confirm";
import { useClient, useRequest } from "../parts/context";
import { plural } from "../parts/format";
import { Markdown } from "../parts/markdown";
import { Output } from "../parts/output";
import { isInForce, isUnlanded, mayHaveEdits } from "../state/isolated";
import { messageOf } from "../state/rpc";
import { type Branch, isUnfinished, stateOf } from "../state/task";
import { Changes } from "./changes";
import { Seen } from "./evidence";
import { LandingForm } from "./landing-form";

const LOG_LINES = 200;

export function Detail({ branch }: { branch: Branch }) {
  const client = useClient();
  const { task, below } = branch;
  const [showsDiff, setShowsDiff] = useState(false);
  const [note, setNote] = useState<string>();
  const [isAsking, setAsking] = useState(false);
  const named = { sessionId: task.session_id, taskId: task.id };
  const { value, error } = useRequest(
    "_coddy/tasks/output",
    { ...named, tail: LOG_LINES },
    `${task.status} ${task.last_output_at}`,
  );
  const run = task.agent;
  const doers = run?.workflow ? [task, ...below.map((agent) => agent.task)] : [task];
  const hasDiff = stateOf(task) !== "discarded" && !run?.undone && doers.some(mayHaveEdits);
  const canLand = !isUnfinished(task) && doers.some(isUnlanded);
  const log = <Output text={error ?? value?.output ?? ""} label="Log" />;

  async function tell(outcome: Promise<string | undefined>) {
    setAsking(false);
    setNote(await outcome.catch(messageOf));
    client.pollWithin(0);
  }
  const stop = () => tell(client.request("_coddy/tasks/stop", named).then(() => undefined));
  function undo() {
    setShowsDiff(false);
    void tell(client.request("_coddy/tasks/undo", named).then(accountOf));
  }

  return (
    <div class="body">
      {value?.report && <Report text={value.report} />}
      {task.command && <code>{task.command}</code>}
      {task.error && <p class="failure">{task.error}</p>}
      {run?.evidence && <Seen evidence={run.evidence} />}
      {run?.landing?.why && <p class="is-waiting">{run.landing.why}</p>}
      {run?.branch && isUnlanded(task) && (
        <p class="muted" title={run.worktree ?? undefined}>
          In a copy, on <code>{run.branch}</code>
        </p>
      )}
      {value?.report ? (
        <details>
          <summary>Log</summary>
          {log}
        </details>
      ) : (
        log
      )}
      {isAsking ? (
        <Confirm
          question="Take back all of its edits?"
          action="Take back"
          onKeep={() => setAsking(false)}
          onConfirm={undo}
        />
      ) : (
        <div class="actions">
          {run && <button onClick={() => client.open(run.session_id)}>Show transcript</button>}
          {run && (hasDiff || showsDiff || isUnfinished(task)) && (
            <button onClick={() => setShowsDiff(!showsDiff)}>
              {showsDiff ? "Hide diff" : "Diff"}
            </button>
          )}
          {isInForce(branch) && <button onClick={() => setAsking(true)}>Undo</button>}
          {isUnfinished(task) && (
            <button class="danger" onClick={stop}>
              Stop
            </button>
          )}
        </div>
      )}
      {note && (
        <p role="status" class="note">
          {note}
        </p>
      )}
      {showsDiff && <Changes task={task} />}
      <LandingForm sessionId={task.session_id} tasks={canLand ? [task.id] : undefined} />
    </div>
  );
}

/** A typed result is JSON, in which `*` and `_` are no markup. */
export function Report({ text }: { text: string }) {
  const json = jsonIn(text);
  return (
    <section class="report" aria-label="Report" tabIndex={0}>
      {json ? <pre>{json}</pre> : <Markdown text={text} />}
    </section>
  );
}

function jsonIn(text: string): string | undefined {
  try {
    return typeof JSON.parse(text) === "object" ? text : undefined;
  } catch {
    return undefined;
  }
}

function accountOf({ files, kept, already_undone }: Undone): string {
  const stay = kept.length ? ` These stay, since each may be a last copy: ${kept.join(", ")}` : "";
  if (files.length) return `Its edits in ${plural(files.length, "file")} were taken back.${stay}`;
  return (
    (already_undone ? "Its edits were already taken back." : "It has no edits to take back.") + stay
  );
}
