// The work of isolated children, as a chat can land it.

import { type Branch, type Task, changedIn, isUnfinished } from "./task";

export interface Work {
  task: Task;
  /** What the chat calls it: `bg_3`, or `bg_3/bg_7` in a workflow. */
  path: string;
}

/** The chat's own children and its workflows' agents. A resumed child is there by its last run. */
export function isolatedIn(tree: Branch[]): Work[] {
  const all = tree.flatMap(({ task, below }): Work[] =>
    task.agent?.workflow
      ? below.map((agent) => ({ task: agent.task, path: `${task.id}/${agent.task.id}` }))
      : [{ task, path: task.id }],
  );
  const latest = new Map<string, Work>();
  for (const work of all.toSorted((a, b) => startOf(a) - startOf(b))) {
    if (work.task.agent?.worktree) latest.set(work.task.agent.session_id, work);
  }
  return [...latest.values()].filter(({ task }) => isUnfinished(task) || mayHaveEdits(task));
}

function startOf({ task }: Work): number {
  return Date.parse(task.started_at);
}

/** What the commands of an orphan changed in its copy is not known before its diff is read. */
export function mayHaveEdits(task: Task): boolean {
  const isUnknown = task.status === "orphaned" && !!(task.agent?.worktree || task.agent?.workflow);
  return changedIn(task) > 0 || isUnknown;
}

export function isUnlanded(task: Task): boolean {
  const { worktree, landing } = task.agent ?? {};
  if (isUnfinished(task) || !mayHaveEdits(task)) return false;
  return landing ? landing.state === "not_landed" : !!worktree;
}

/** Whether something that it did is in the user's files, and can be taken back. */
export function isInForce({ task, below }: Branch): boolean {
  const { worktree, landing, undone, workflow } = task.agent ?? {};
  if (isUnfinished(task)) return false;
  if (worktree) return landing?.state === "landed";
  return (!undone && mayHaveEdits(task)) || (!!workflow && below.some(isInForce));
}

/** For each child, the files that others of `works` have changed too. */
export function sharedFiles(works: Work[]): Map<string, string[]> {
  const writers = new Map<string, number>();
  const filesOf = ({ task }: Work) => task.agent?.changed_files ?? [];
  for (const file of works.flatMap(filesOf)) writers.set(file, (writers.get(file) ?? 0) + 1);
  const isShared = (file: string) => (writers.get(file) ?? 0) > 1;
  return new Map(works.map((work) => [work.path, filesOf(work).filter(isShared)]));
}
