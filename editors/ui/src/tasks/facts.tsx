// What a task is doing and what it has used, in one line.

import { dollars, duration, tokens } from "../parts/format";
import { type Task, spanOf, stateOf } from "../state/task";

export function Facts({ task, isBrief }: { task: Task; isBrief?: boolean }) {
  const [run, state] = [task.agent, stateOf(task)];
  const doing = state === "running" && run ? (run.activity ?? "thinking") : state.replace("_", " ");
  const time = spanOf(task, Date.now()).to - Date.parse(task.started_at);
  const facts = [
    !isBrief && run?.model,
    run && tokens(run.input_tokens + run.output_tokens),
    typeof run?.cost === "number" && dollars(run.cost),
    !isBrief && duration(time),
  ];
  return (
    <span class="facts">
      <span class={`is-${state}`}>{state === "waiting" ? "waits for you" : doing}</span>
      {facts.map((fact, n) => fact && <span key={n}>{fact}</span>)}
    </span>
  );
}
