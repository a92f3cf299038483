// The Tasks panel: who is running, on what, at what cost, and who waits for an answer.

import { useState } from "preact/hooks";

import type { PhaseProgress } from "../api";
import { dollars, plural, tokens } from "../parts/format";
import { Icon, StateIcon } from "../parts/icon";
import { type Branch, type Task, byPhase, keyOf, stateOf, titleOf, treeOf } from "../state/task";
import { Detail } from "./detail";
import { Facts, PhaseFacts } from "./facts";
import { Timeline } from "./timeline";

export function TasksPanel({ tasks, omitted }: { tasks: Task[]; omitted: number }) {
  const [view, setView] = useState("Tree");
  const tree = treeOf(tasks);
  return (
    <aside class="pane tasks" aria-label="Tasks">
      <header>
        <h2>Tasks</h2>
        <div class="segments">
          {["Tree", "Timeline"].map((name) => (
            <button key={name} aria-pressed={view === name} onClick={() => setView(name)}>
              {name}
            </button>
          ))}
        </div>
      </header>
      {tasks.length === 0 ? (
        <p class="empty">Subagents and background commands appear here.</p>
      ) : (
        <>
          <Totals tasks={tasks} tree={tree} omitted={omitted} />
          {view === "Tree" ? <Tree branches={tree} /> : <Timeline tasks={tasks} />}
          {omitted > 0 && (
            <p class="muted">
              … and {omitted} more: <code>coddy tasks list {tasks[0]?.session_id} --all</code>
            </p>
          )}
        </>
      )}
    </aside>
  );
}

/** What a run has used includes its descendants, so only the top of the tree is summed. */
function Totals({ tasks, tree, omitted }: { tasks: Task[]; tree: Branch[]; omitted: number }) {
  const count = (state: string) => tasks.filter((task) => stateOf(task) === state).length;
  const runs = tree.flatMap(({ task }) => task.agent ?? []);
  const used = runs.reduce((sum, run) => sum + run.input_tokens + run.output_tokens, 0);
  const cost = runs.reduce((sum, run) => sum + (run.cost ?? 0), 0);
  return (
    <p class="facts">
      <span>{plural(tasks.length + omitted, "task")}</span>
      {count("running") > 0 && <span>{count("running")} running</span>}
      {count("waiting") > 0 && <span class="is-waiting">{count("waiting")} waiting for you</span>}
      {used > 0 && <span>{tokens(used)}</span>}
      {cost > 0 && <span>{dollars(cost)}</span>}
    </p>
  );
}

function Tree({ branches }: { branches: Branch[] }) {
  return (
    <ul class="tree">
      {branches.map((branch) => (
        <Node key={keyOf(branch.task)} branch={branch} />
      ))}
    </ul>
  );
}

function Phases({ phases, agents }: { phases: PhaseProgress[]; agents: Branch[] }) {
  const groups = byPhase(phases, agents);
  return phases.map((phase, place) => (
    <details
      key={phase.title}
      class="phase"
      open={phase.waiting + phase.running + phase.failed > 0}
    >
      <summary>
        <strong>{phase.title || "Agents"}</strong> <PhaseFacts phase={phase} />
      </summary>
      <Tree branches={groups[place] ?? []} />
    </details>
  ));
}

function Node({ branch: { task, below } }: { branch: Branch }) {
  const [isOpen, setOpen] = useState(false);
  const [isFolded, setFolded] = useState(false);
  const phases = task.agent?.workflow?.phases;
  return (
    <li>
      <div class={`task is-${stateOf(task)}`}>
        <button class="head" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <span class="row">
            <StateIcon state={stateOf(task)} />
            <span class={task.agent?.system ? "badge" : "tag"}>{task.agent?.name ?? "shell"}</span>
            <span class="title">{titleOf(task)}</span>
            <Icon name="chevron" />
          </span>
          <Facts task={task} />
        </button>
        {isOpen && <Detail task={task} />}
      </div>
      {phases && <Phases phases={phases} agents={below} />}
      {!phases && below.length > 0 && (
        <button class="quiet fold" aria-expanded={!isFolded} onClick={() => setFolded(!isFolded)}>
          <Icon name="chevron" /> {plural(below.length, "task")} of its own
        </button>
      )}
      {!phases && below.length > 0 && !isFolded && <Tree branches={below} />}
    </li>
  );
}
