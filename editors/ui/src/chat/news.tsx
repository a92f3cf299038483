// The reports of background tasks, at the place in the chat where the model was told of them.

import { useState } from "preact/hooks";

import type { TaskId } from "../api";
import { useClient, useRequest } from "../parts/context";
import { Icon, StateIcon } from "../parts/icon";
import { Output } from "../parts/output";
import { type Task, stateOf, titleOf } from "../state/task";
import type { News } from "../state/thread";
import { Report } from "../tasks/detail";
import { Facts } from "../tasks/facts";

/** More reports than this at once begin folded. */
const MAX_UNFOLDED = 3;
const OUTPUT_LINES = 20;

export function NewsCards({ entry: { tasks } }: { entry: News }) {
  return tasks.map((id) => <NewsCard key={id} id={id} startsOpen={tasks.length <= MAX_UNFOLDED} />);
}

function NewsCard({ id, startsOpen }: { id: TaskId; startsOpen: boolean }) {
  const thread = useClient().thread.value;
  const [isOpen, setOpen] = useState(startsOpen);
  const task = thread?.tasks.value.find((it) => it.id === id && it.session_id === thread.id);
  if (!task) return <div class="words notice">{id} has ended.</div>;
  return (
    <div class="call news">
      <button class="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <StateIcon state={stateOf(task)} />
        <span class="tag">{task.agent?.name ?? "shell"}</span>
        <span class="title">
          <span class="muted">{id} reports:</span> {titleOf(task)}
        </span>
        <Facts task={task} isBrief />
        <Icon name="chevron" />
      </button>
      {isOpen && (
        <div class="body">
          <Outcome task={task} />
        </div>
      )}
    </div>
  );
}

/** A child's own words, or the end of a command's output. */
function Outcome({ task }: { task: Task }) {
  const of = { sessionId: task.session_id, taskId: task.id, tail: OUTPUT_LINES };
  const { value, error } = useRequest("_coddy/tasks/output", of, task.status);
  const failure = error ?? task.error;
  return (
    <>
      {failure && <p class="failure">{failure}</p>}
      {value?.report && <Report text={value.report} />}
      {value && !task.agent && <Output text={value.output} label="Output" />}
    </>
  );
}
