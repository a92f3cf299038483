// An opened task: its log, and what can be done with it.

import { useState } from "preact/hooks";

import { Confirm } from "../parts/confirm";
import { useClient, useRequest } from "../parts/context";
import { PatchLines } from "../parts/diff";
import { plural } from "../parts/format";
import { Output } from "../parts/output";
import { messageOf } from "../state/rpc";
import { type Task, isUnfinished, titleOf } from "../state/task";
import { Landing, isUnlanded } from "./landing";

const LOG_LINES = 200;

export function Detail({ task }: { task: Task }) {
  const client = useClient();
  const [patch, setPatch] = useState<string>();
  const [note, setNote] = useState<string>();
  const [isAsking, setAsking] = useState(false);
  const named = { sessionId: task.session_id, taskId: task.id };
  const log = useRequest(
    "_coddy/tasks/output",
    { ...named, tail: LOG_LINES },
    `${task.status} ${task.last_output_at}`,
  );
  const run = task.agent;
  const changed = run?.changed_files?.length ?? 0;
  const noting = (work: () => Promise<unknown>) => () =>
    work().catch((error) => setNote(messageOf(error)));

  const stop = noting(() =>
    client.request("_coddy/tasks/stop", named).then(() => client.pollWithin(0)),
  );
  const diff = noting(async () => {
    const { patch } = await client.request("_coddy/tasks/diff", named);
    setNote(patch ? undefined : "It has no file edits to show.");
    if (patch && client.shell.openPatch) client.shell.openPatch(titleOf(task), patch);
    else setPatch(patch);
  });
  const undo = noting(async () => {
    setAsking(false);
    const { files } = await client.request("_coddy/tasks/undo", named);
    client.pollWithin(0);
    setPatch(undefined);
    setNote(
      files.length
        ? `Its edits in ${plural(files.length, "file")} were taken back.`
        : "It has no edits left to take back.",
    );
  });

  return (
    <div class="body">
      {task.command && <code>{task.command}</code>}
      {run?.branch && (
        <p class="muted" title={run.worktree ?? undefined}>
          In a worktree, on <code>{run.branch}</code>
        </p>
      )}
      {task.error && <p class="failure">{task.error}</p>}
      <Output text={log.error ?? log.value?.output ?? ""} label="Log" />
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
          {run && (changed > 0 || isUnfinished(task)) && (
            <button onClick={patch ? () => setPatch(undefined) : diff}>
              {patch ? "Hide diff" : "Diff"}
            </button>
          )}
          {changed > 0 && (run?.landing ? run.landing.state === "landed" : !run?.worktree) && (
            <button onClick={() => setAsking(true)}>Undo</button>
          )}
          {isUnfinished(task) && (
            <button class="danger" onClick={stop}>
              Stop
            </button>
          )}
        </div>
      )}
      {changed > 0 && isUnlanded(task) && <Landing task={task} onDone={setNote} />}
      {note && <p role="status">{note}</p>}
      {patch && (
        <figure class="diff">
          <PatchLines lines={patch.trimEnd().split("\n")} />
        </figure>
      )}
    </div>
  );
}
