// Lands the work of isolated children after a check, or discards it, and says what came of that.

import { useState } from "preact/hooks";

import type { CheckRun, LandingReport } from "../api";
import { Confirm } from "../parts/confirm";
import { useClient } from "../parts/context";
import { plural } from "../parts/format";
import { Output } from "../parts/output";
import { messageOf } from "../state/rpc";

interface Props {
  sessionId: string;
  /** The chosen ones. Without a list nothing is left to land, and only the outcome shows. */
  tasks?: string[];
}

export function LandingForm({ sessionId, tasks }: Props) {
  const client = useClient();
  const [doing, setDoing] = useState<"asking" | "landing" | "discarding">();
  const [check, setCheck] = useState("");
  const [allowGuarded, setAllowGuarded] = useState(false);
  const [outcome, setOutcome] = useState<LandingReport | string>();
  // The server takes an empty list for all of them.
  const isIdle = !doing && !!tasks?.length;

  async function work(what: typeof doing, request: (tasks: string[]) => Promise<typeof outcome>) {
    if (!tasks?.length) return setDoing(undefined);
    setDoing(what);
    setOutcome(undefined);
    setOutcome(await request(tasks).catch(messageOf));
    setDoing(undefined);
    client.pollWithin(0);
  }
  function land(event: Event) {
    event.preventDefault();
    const request = { sessionId, check: check.trim() || null, allowGuarded };
    void work("landing", (tasks) => client.request("_coddy/tasks/land", { ...request, tasks }));
  }
  const discard = () =>
    work("discarding", async (tasks) => {
      const discarded = await client.request("_coddy/tasks/discard", { sessionId, tasks });
      return `Discarded: ${discarded.tasks.join(", ") || "nothing"}.`;
    });

  return (
    <div class="landing">
      {tasks && (
        <form class="body" onSubmit={land}>
          <label class="field">
            Check to run on the merged files
            <input
              placeholder="Optional, such as npm test"
              value={check}
              onInput={(event) => setCheck(event.currentTarget.value)}
            />
          </label>
          <label class="choice muted">
            <input
              type="checkbox"
              checked={allowGuarded}
              onChange={() => setAllowGuarded(!allowGuarded)}
            />
            Also land guarded paths, such as agent configuration
          </label>
          {doing !== "asking" && (
            <div class="actions">
              <button class="primary" disabled={!isIdle}>
                Land
              </button>
              <button
                type="button"
                class="danger"
                disabled={!isIdle}
                onClick={() => setDoing("asking")}
              >
                Discard
              </button>
              <span class="muted">
                {doing === "landing"
                  ? "Merging and checking…"
                  : tasks.length !== 1 && `${tasks.length} chosen`}
              </span>
            </div>
          )}
        </form>
      )}
      {tasks && doing === "asking" && (
        <Confirm
          question={`Delete the work of ${tasks.length > 3 ? plural(tasks.length, "subagent") : tasks.join(", ")} for good?`}
          action="Delete"
          onKeep={() => setDoing(undefined)}
          onConfirm={discard}
        />
      )}
      {typeof outcome === "string" && <p role="status">{outcome}</p>}
      {typeof outcome === "object" && <Outcome report={outcome} />}
    </div>
  );
}

function Outcome({ report: { landed, left_out: leftOut, check } }: { report: LandingReport }) {
  return (
    <div class="body" role="status">
      <p>
        {landed.length
          ? `Landed: ${landed.map((it) => it.task).join(", ")}.`
          : "Nothing has landed."}
      </p>
      {check && <Check run={check} />}
      {leftOut.map(({ task, why, check }) => (
        <div key={task} class="body">
          <p class="failure">
            {task} did not land: {why}
          </p>
          {check?.output && (
            <Output text={check.output} label={`The check's output with ${task}`} />
          )}
        </div>
      ))}
    </div>
  );
}

function Check({ run: { command, passed, ending, output } }: { run: CheckRun }) {
  return (
    <>
      <p class={passed ? undefined : "failure"}>
        The check {passed ? "passed" : `failed (${ending})`}: <code>{command}</code>
      </p>
      {output && <Output text={output} label="The check's output" />}
    </>
  );
}
