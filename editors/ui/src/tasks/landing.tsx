// An isolated child's work: landed after a check, or discarded.

import { useState } from "preact/hooks";

import { Confirm } from "../parts/confirm";
import { useClient } from "../parts/context";
import { Output } from "../parts/output";
import { messageOf } from "../state/rpc";
import { type Task, isUnfinished } from "../state/task";

export function isUnlanded(task: Task): boolean {
  const { worktree, landing } = task.agent ?? {};
  if (isUnfinished(task)) return false;
  return landing ? landing.state === "not_landed" : !!worktree;
}

export function Landing({ task, onDone }: { task: Task; onDone(note: string): void }) {
  const client = useClient();
  const [doing, setDoing] = useState<"asking" | "working">();
  const [check, setCheck] = useState("");
  const [output, setOutput] = useState<string>();
  const named = { sessionId: task.session_id, tasks: [task.id] };

  async function work(outcome: Promise<string>) {
    setDoing("working");
    onDone(await outcome.catch(messageOf));
    setDoing(undefined);
    client.pollWithin(0);
  }

  async function land(): Promise<string> {
    const request = { ...named, check: check.trim() || null, allowGuarded: false };
    const report = await client.request("_coddy/tasks/land", request);
    const [left] = report.left_out;
    const run = left?.check ?? report.check;
    setOutput(run?.passed === false ? run.output : undefined);
    if (left) return `Not landed: ${left.why}`;
    if (!report.landed.length) return "Nothing has landed.";
    return run?.passed ? `Landed. The check passed: ${run.command}` : "Landed.";
  }

  const discard = () => client.request("_coddy/tasks/discard", named).then(() => "Discarded.");

  if (doing === "asking")
    return (
      <Confirm
        question="Delete its work for good?"
        action="Delete"
        onKeep={() => setDoing(undefined)}
        onConfirm={() => work(discard())}
      />
    );
  return (
    <form class="landing" onSubmit={(event) => (event.preventDefault(), work(land()))}>
      <label class="field">
        Check to run on the merged files
        <input
          placeholder="Optional, such as npm test"
          value={check}
          onInput={(event) => setCheck(event.currentTarget.value)}
        />
      </label>
      <div class="actions">
        <button class="primary" disabled={!!doing}>
          Land
        </button>
        <button type="button" class="danger" disabled={!!doing} onClick={() => setDoing("asking")}>
          Discard
        </button>
      </div>
      {output && <Output text={output} label="The check's output" />}
    </form>
  );
}
