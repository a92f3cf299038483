// What a task is doing and what it has used, in one line.

import type { PhaseProgress } from "../api";
import { dollars, duration, plural, tokens } from "../parts/format";
import { type Task, spanOf, stateOf } from "../state/task";

export function Facts({ task, isBrief }: { task: Task; isBrief?: boolean }) {
  const [run, state] = [task.agent, stateOf(task)];
  const phase = run?.workflow?.phases?.find(({ waiting, running }) => waiting + running > 0);
  const activity = run?.workflow ? phase?.title || "running" : (run?.activity ?? "thinking");
  const doing = state === "running" && run ? activity : state.replace("_", " ");
  const time = spanOf(task, Date.now()).to - Date.parse(task.started_at);
  const failures = run?.evidence?.failed_commands;
  const facts = [
    run?.landing?.state.replace("_", " "),
    !isBrief && run?.model,
    run && tokens(run.input_tokens + run.output_tokens),
    typeof run?.cost === "number" && dollars(run.cost),
    !isBrief && duration(time),
  ];
  return (
    <span class="facts">
      <span class={`is-${state}`}>{state === "waiting" ? "waits for you" : doing}</span>
      {!!failures && <span class="is-failed">{plural(failures, "failed command")}</span>}
      {facts.map((fact, n) => fact && <span key={n}>{fact}</span>)}
    </span>
  );
}

export function PhaseFacts({ phase }: { phase: PhaseProgress }) {
  const { waiting, running, succeeded, failed, usage } = phase;
  const agents = waiting + running + succeeded + failed;
  const used = usage.input_tokens + usage.output_tokens;
  return (
    <span class="facts">
      <span>{agents > 0 ? `${succeeded} of ${agents} done` : "no agents"}</span>
      {running > 0 && <span>{running} running</span>}
      {failed > 0 && <span class="is-failed">{failed} failed</span>}
      {used > 0 && <span>{tokens(used)}</span>}
      {typeof usage.cost === "number" && <span>{dollars(usage.cost)}</span>}
    </span>
  );
}
