// A task's diff, which follows its edits.

import { useClient, useRequest } from "../parts/context";
import { Patch } from "../parts/diff";
import { type Task, isUnfinished, stateOf, titleOf } from "../state/task";

export function Changes({ task }: { task: Task }) {
  const client = useClient();
  // A descendant's edit leaves no trace in the task's own record.
  const clock = isUnfinished(task) && client.ticks.value;
  const { value, error } = useRequest(
    "_coddy/tasks/diff",
    { sessionId: task.session_id, taskId: task.id },
    `${stateOf(task)} ${task.last_output_at} ${clock}`,
  );
  if (!value) return <p class={error ? "failure" : "muted"}>{error ?? "Reading its edits…"}</p>;
  if (!value.patch) return <p class="muted">It has no file edits to show.</p>;
  const { shell } = client;
  return (
    <>
      <Patch text={value.patch} />
      {shell.openPatch && (
        <button class="quiet" onClick={() => shell.openPatch?.(titleOf(task), value.patch)}>
          Open in the editor
        </button>
      )}
    </>
  );
}
