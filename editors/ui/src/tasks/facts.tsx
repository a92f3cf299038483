// What a task is doing, what it has done and what it has used, in one line.

import type { PhaseProgress } from "../api";
import { dollars, duration, plural, tokens } from "../parts/format";
import { isUnlanded } from "../state/isolated";
import { type Task, changedIn, countOf, doubtOf, spanOf, stateOf } from "../state/task";

export function Facts({ task, isBrief }: { task: Task; isBrief?: boolean }) {
  const [run, state] = [task.agent, stateOf(task)];
  const { commands, refused, verification, failed_commands: failed } = run?.evidence ?? {};
  const hasStarted = state !== "queued";
  const facts = [
    run?.landing?.state === "landed" && "landed",
    isUnlanded(task) && "not landed",
    run?.workflow?.phases && progressOf(run.workflow.phases),
    changedIn(task) > 0 && `${plural(changedIn(task), "file")} changed`,
    !isBrief && !failed && countOf(commands) > 0 && plural(countOf(commands), "command"),
    countOf(refused) > 0 && `${plural(countOf(refused), "call")} refused`,
    verification?.has_passed && "verified",
    run?.runner && `on ${run.runner}`,
    !isBrief && run?.model !== run?.runner && run?.model,
    hasStarted && run && tokens(run.input_tokens + run.output_tokens),
    typeof run?.cost === "number" && dollars(run.cost),
    hasStarted &&
      task.status !== "orphaned" &&
      !isBrief &&
      duration(spanOf(task, Date.now()).to - Date.parse(task.started_at)),
  ];
  return (
    <span class="facts">
      <span class={`is-${state}`}>{standingOf(task)}</span>
      {!!failed && (state !== "doubtful" || (!isBrief && failed > 1)) && (
        <span class="is-failed">
          {failed} of {plural(countOf(commands), "command")} failed
        </span>
      )}
      {facts.map((fact, n) => fact && <span key={n}>{fact}</span>)}
    </span>
  );
}

function standingOf(task: Task): string {
  const [run, state] = [task.agent, stateOf(task)];
  switch (state) {
    case "running": {
      if (!run?.workflow) return run ? (run.activity ?? "thinking") : state;
      return run.workflow.phases?.find((it) => it.waiting + it.running > 0)?.title || state;
    }
    case "waiting":
      return "waits for you";
    case "doubtful":
      return `ended, ${doubtOf(task)}`;
    case "needs_input":
      return run?.answered_in ? `answered in ${run.answered_in}` : "needs an answer";
    case "orphaned":
      return "cut off when coddy exited";
    default:
      return state.replace("_", " ");
  }
}

export function agentsIn({ waiting, running, succeeded, failed }: PhaseProgress): number {
  return waiting + running + succeeded + failed;
}

function progressOf(phases: PhaseProgress[]): string {
  const sum = (count: (phase: PhaseProgress) => number) =>
    phases.reduce((n, it) => n + count(it), 0);
  return `${sum((phase) => phase.succeeded)} of ${plural(sum(agentsIn), "agent")} done`;
}

export function PhaseFacts({ phase }: { phase: PhaseProgress }) {
  const { waiting, running, succeeded, failed, usage } = phase;
  const used = usage.input_tokens + usage.output_tokens;
  return (
    <span class="facts">
      <span>{agentsIn(phase) > 0 ? `${succeeded} of ${agentsIn(phase)} done` : "no agents"}</span>
      {running > 0 && <span>{running} running</span>}
      {waiting > 0 && <span>{waiting} queued</span>}
      {failed > 0 && <span class="is-failed">{failed} failed</span>}
      {used > 0 && <span>{tokens(used)}</span>}
      {typeof usage.cost === "number" && <span>{dollars(usage.cost)}</span>}
    </span>
  );
}
