// Tasks under the children that started them, and a workflow's agents under its phases.

import { useMemo, useState } from "preact/hooks";

import type { PhaseProgress } from "../api";
import { plural } from "../parts/format";
import { Icon, StateIcon } from "../parts/icon";
import { type Branch, type Task, byPhase, keyOf, stateOf, titleOf } from "../state/task";
import { Detail } from "./detail";
import { Facts, PhaseFacts, agentsIn } from "./facts";

export function Tree({ branches }: { branches: Branch[] }) {
  return (
    <ul class="tree">
      {branches.map((branch) => (
        <Node key={keyOf(branch.task)} branch={branch} />
      ))}
    </ul>
  );
}

function Node({ branch }: { branch: Branch }) {
  const { task, below } = branch;
  const [isOpen, setOpen] = useState(false);
  const [isFolded, setFolded] = useState(false);
  const phases = task.agent?.workflow?.phases;
  // Each reading brings new records, of which few differ. Only a running task's time goes on.
  const version = useMemo(() => (task.status === "running" ? task : JSON.stringify(task)), [task]);
  const head = useMemo(() => <Head task={task} />, [version]);
  return (
    <li>
      <div class={`task is-${stateOf(task)}`}>
        <button class="head" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {head}
        </button>
        {isOpen && <Detail branch={branch} />}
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

function Head({ task }: { task: Task }) {
  return (
    <>
      <span class="row">
        <StateIcon state={stateOf(task)} />
        <span class={task.agent?.system ? "badge" : "tag"}>{task.agent?.name ?? "shell"}</span>
        <span class="title">{titleOf(task)}</span>
        <span class="muted">{task.id}</span>
        <Icon name="chevron" />
      </span>
      <Facts task={task} />
    </>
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
        <progress value={phase.succeeded + phase.failed} max={agentsIn(phase) || 1} />
      </summary>
      <Tree branches={groups[place] ?? []} />
    </details>
  ));
}
