import { expect, test } from "vitest";

import { type Branch, type Task, fanOutsOf, titleOf, treeOf, waitsOf } from "./task";

const at = (second: number) => new Date(second * 1000).toISOString();

function child(parent: string, name: string, from: number, to?: number, waits = []): Task {
  const agent = { name, session_id: name, model: "", input_tokens: 0, output_tokens: 0, waits };
  const end = to ? { status: "succeeded", finished_at: at(to) } : { status: "running" };
  return { id: name, session_id: parent, label: name, started_at: at(from), agent, ...end } as Task;
}

test("a task hangs under the child that started it", () => {
  const names = (branches: Branch[]) => branches.map((it) => [it.task.id, ...names(it.below)]);
  const tasks = [child("chat", "a", 0), child("a", "b", 1), child("chat", "c", 2)];
  expect(names(treeOf(tasks))).toEqual([["a", ["b"]], ["c"]]);
});

test("children that overlap or hand a slot over are one fan-out", () => {
  const tasks = [child("s", "a", 0, 5), child("s", "b", 1, 2), child("s", "c", 5, 6)];
  const groups = fanOutsOf([...tasks, child("s", "d", 9)], 10_000);
  expect(groups.map(({ from, to, tasks }) => [from, to, tasks.length])).toEqual([
    [9000, 10_000, 1],
    [0, 6000, 3],
  ]);
});

test("the tasks of a resumed child hang under the run that started them", () => {
  const [first, second] = [child("s", "a", 0, 3), child("s", "a", 5, 9)];
  const [early, late] = [child("a", "b", 1, 2), child("a", "c", 6, 7)];
  const below = treeOf([first, second, early, late]).map((run) => run.below.map((it) => it.task));
  expect(below).toEqual([[early], [late]]);
});

test("a wait that is open lasts until now", () => {
  const task = child("s", "a", 0, undefined, [{ from: at(1), to: at(2) }, { from: at(3) }]);
  expect(waitsOf(task, 7000)).toEqual([
    { from: 1000, to: 2000 },
    { from: 3000, to: 7000 },
  ]);
});

test.each([
  ["general", false, "agent general: agent x: fix", "agent x: fix"],
  ["memory", true, "memory: hello", "hello"],
  ["general", false, "memory: a job", "memory: a job"],
])(
  "a title leaves out only the name of its own agent: %s, %s, %s",
  (name, system, label, title) => {
    const task = child("s", name, 0);
    expect(titleOf({ ...task, label, agent: { ...task.agent, system } } as Task)).toBe(title);
  },
);
