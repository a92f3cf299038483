// Task records as coddy stores them, and the tree and the timeline that they make.

import type { PhaseProgress, TaskRecord as Task, TaskStatus } from "../api";

export type { Task };

/** A list with all agents is read every second, so a longer one is left to the command. */
export const MAX_WHOLE_LIST = 2000;

export interface Branch {
  task: Task;
  below: Branch[];
}

/** In milliseconds since the epoch. */
export interface Span {
  from: number;
  to: number;
}

export function isUnfinished(task: Task): boolean {
  return task.status === "running" || task.status === "queued";
}

export function keyOf(task: Task): string {
  return `${task.session_id}/${task.id}`;
}

/** A card's record ends with its run, while the list also follows a landing or an undo. */
export function asListed(task: Task, listed: Task[] = []): Task {
  const isSame = (it: Task) => it.id === task.id && it.session_id === task.session_id;
  const now = isUnfinished(task) ? undefined : listed.find(isSame);
  return now && !isUnfinished(now) ? now : task;
}

/** The label, without the `agent name:` that the tag shows. */
export function titleOf(task: Task): string {
  const { label, agent } = task;
  if (agent?.workflow) return agent.workflow.name;
  const tag = agent && `${agent.system ? "" : "agent "}${agent.name}: `;
  return tag && label.startsWith(tag) ? label.slice(tag.length) : label;
}

export type State = TaskStatus | "waiting" | "undone" | "discarded" | "doubtful";

export function stateOf(task: Task): State {
  const { status, agent: run } = task;
  if (status === "running" && run?.asking) return "waiting";
  if (run?.undone || run?.landing?.state === "undone") return "undone";
  if (run?.landing?.state === "discarded") return "discarded";
  return doubtOf(task) ? "doubtful" : status;
}

/** What speaks against a run that says it is done. A `verify` has the last word. */
export function doubtOf({ status, agent }: Task): string | undefined {
  const evidence = status === "succeeded" ? agent?.evidence : undefined;
  if (evidence?.verification)
    return evidence.verification.has_passed ? undefined : "verify did not pass";
  return evidence?.last_command_failed ? "last command failed" : undefined;
}

export function countOf(sample?: { latest: unknown[]; earlier: number }): number {
  return sample ? sample.latest.length + sample.earlier : 0;
}

/** The files that it changed. `changed_files` lists only the first hundred. */
export function changedIn({ agent }: Task): number {
  return Math.max(countOf(agent?.evidence?.files), agent?.changed_files?.length ?? 0);
}

/** A child that was resumed has several runs, and its own tasks belong to the one of their time. */
export function treeOf(tasks: Task[]): Branch[] {
  const branches = tasks.map((task): Branch => ({ task, below: [] }));
  const runsOf = new Map<string, Branch[]>();
  for (const run of branches) {
    const child = run.task.agent?.session_id;
    if (child) runsOf.set(child, [...(runsOf.get(child) ?? []), run]);
  }
  const roots: Branch[] = [];
  const startOf = ({ task }: Branch) => Date.parse(task.started_at);
  for (const branch of branches) {
    const runs = runsOf.get(branch.task.session_id) ?? [];
    const owner = runs.filter((run) => startOf(run) <= startOf(branch)).at(-1) ?? runs[0];
    (owner?.below ?? roots).push(branch);
  }
  return roots;
}

/** A workflow's agents under its phases. Those of an unknown phase are counted with the last. */
export function byPhase(phases: PhaseProgress[], agents: Branch[]): Branch[][] {
  const groups = phases.map((): Branch[] => []);
  for (const agent of agents) {
    const place = phases.findIndex(({ title }) => title === (agent.task.agent?.phase ?? ""));
    groups.at(place)?.push(agent);
  }
  return groups;
}

/** With the time in the queue. An orphan ends when it was last heard of. */
export function spanOf(task: Task, now: number): Span {
  const starts = [task.started_at, task.agent?.waits?.[0]?.from ?? task.started_at];
  const end = task.finished_at ?? task.last_output_at ?? task.started_at;
  return {
    from: Math.min(...starts.map(Date.parse)),
    to: isUnfinished(task) ? now : Date.parse(end),
  };
}

export function waitsOf(task: Task, now: number): Span[] {
  const whole = spanOf(task, now);
  if (task.status === "queued") return [whole];
  return (task.agent?.waits ?? []).map(({ from, to }) => ({
    from: Date.parse(from),
    to: to ? Date.parse(to) : whole.to,
  }));
}

/** A child that starts this soon after another has ended took its slot. */
const HANDOVER_MS = 100;

/** The children in groups that ran at the same time, the latest group first. */
export function fanOutsOf(tasks: Task[], now: number): (Span & { tasks: Task[] })[] {
  const runs = tasks.filter((task) => task.agent).map((task) => ({ task, ...spanOf(task, now) }));
  const groups: (Span & { tasks: Task[] })[] = [];
  for (const { task, from, to } of runs.sort((a, b) => a.from - b.from)) {
    const last = groups.at(-1);
    if (last && from <= last.to + HANDOVER_MS) {
      last.tasks.push(task);
      last.to = Math.max(last.to, to);
    } else {
      groups.push({ from, to, tasks: [task] });
    }
  }
  return groups.reverse();
}
