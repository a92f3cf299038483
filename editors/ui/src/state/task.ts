// Task records as coddy stores them, and the tree and the timeline that they make.

import type { PhaseProgress, TaskRecord as Task, TaskStatus } from "../api";

export type { Task };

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

/** The label, without the `agent name:` that the tag shows. */
export function titleOf(task: Task): string {
  const { label, agent } = task;
  if (agent?.workflow) return agent.workflow.name;
  const tag = agent && `${agent.system ? "" : "agent "}${agent.name}: `;
  return tag && label.startsWith(tag) ? label.slice(tag.length) : label;
}

export function stateOf(task: Task): TaskStatus | "waiting" {
  return task.status === "running" && task.agent?.asking ? "waiting" : task.status;
}

/** `tasks` has each task before those of its child. */
export function treeOf(tasks: Task[]): Branch[] {
  const roots: Branch[] = [];
  const belowSession = new Map<string, Branch[]>();
  for (const task of tasks) {
    const branch: Branch = { task, below: [] };
    (belowSession.get(task.session_id) ?? roots).push(branch);
    if (task.agent) belowSession.set(task.agent.session_id, branch.below);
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
