// The work of a chat's isolated children side by side, to choose what lands.

import { useState } from "preact/hooks";

import { Icon, StateIcon } from "../parts/icon";
import { type Work, isUnlanded, sharedFiles } from "../state/isolated";
import { stateOf, titleOf } from "../state/task";
import { Changes } from "./changes";
import { Facts } from "./facts";
import { LandingForm } from "./landing-form";

/** With more children than this, a diff is read when it is opened. */
const MAX_OPEN_DIFFS = 5;

interface Props {
  sessionId: string;
  works: Work[];
  /** How many have a row so far. */
  drawn: number;
}

export function Landing({ sessionId, works, drawn }: Props) {
  const [choices, setChoices] = useState<Record<string, boolean>>({});
  const unlanded = works.filter(({ task }) => isUnlanded(task));
  // As with `/land`, a child that did not succeed lands only if it is named.
  const isChosen = ({ task, path }: Work) => choices[path] ?? task.status === "succeeded";
  const chosen = unlanded.filter(isChosen);
  const shared = sharedFiles(chosen);
  return (
    <section class="landings" aria-label="Landing">
      <LandingForm
        sessionId={sessionId}
        tasks={unlanded.length > 0 ? chosen.map(({ path }) => path) : undefined}
      />
      <ul class="tree">
        {works.slice(0, drawn).map((work) => (
          <Child
            key={work.path}
            work={work}
            shared={shared.get(work.path) ?? []}
            startsOpen={unlanded.length <= MAX_OPEN_DIFFS}
            isChosen={isChosen(work)}
            onChoose={(isOn) => setChoices({ ...choices, [work.path]: isOn })}
          />
        ))}
      </ul>
    </section>
  );
}

interface ChildProps {
  work: Work;
  /** Its files that another chosen child has changed too. */
  shared: string[];
  startsOpen: boolean;
  isChosen: boolean;
  onChoose(isOn: boolean): void;
}

function Child({ work: { task, path }, shared, startsOpen, isChosen, onChoose }: ChildProps) {
  const [wish, setOpen] = useState<boolean>();
  const [state, canLand] = [stateOf(task), isUnlanded(task)];
  const isOpen = wish ?? (startsOpen && canLand);
  const why = task.agent?.landing?.why;
  return (
    <li class={`task is-${state}`}>
      <div class="head">
        <div class="row">
          <label class="choice title">
            {canLand ? (
              <input type="checkbox" checked={isChosen} onChange={() => onChoose(!isChosen)} />
            ) : (
              <StateIcon state={state} />
            )}
            <span class="tag">{path}</span>
            <span class="title">{titleOf(task)}</span>
          </label>
          {state !== "discarded" && (
            <button class="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              Diff <Icon name="chevron" />
            </button>
          )}
        </div>
        <Facts task={task} isBrief />
      </div>
      {(why || shared.length > 0 || isOpen) && (
        <div class="body">
          {why && (
            <p class={canLand ? "failure" : "muted"}>{canLand ? `Not landed: ${why}` : why}</p>
          )}
          {!why && shared.length > 0 && (
            <p class="is-waiting">It may conflict: others also change {shared.join(", ")}</p>
          )}
          {isOpen && state !== "discarded" && <Changes task={task} />}
        </div>
      )}
    </li>
  );
}
