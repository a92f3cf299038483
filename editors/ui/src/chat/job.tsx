// One scheduled job: its schedule, its prompt and its runs, which are the tasks of its session.

import { useEffect, useState } from "preact/hooks";

import type { JobRow } from "../api";
import { useClient } from "../parts/context";
import { when } from "../parts/format";
import { StateIcon } from "../parts/icon";
import { type Task, stateOf, titleOf } from "../state/task";
import { Facts } from "../tasks/facts";
import { standingOf, useJobs } from "./jobs";
import { Prompts } from "./prompts";

export function Job() {
  const client = useClient();
  const thread = client.thread.value;
  const { list, shown: job } = useJobs();
  const runs = thread?.tasks.value.filter((task) => task.session_id === thread.id) ?? [];
  // A run may have begun elsewhere. The first one makes the job's session.
  useEffect(() => {
    if (thread) client.pollWithin(0);
    else if (job?.session_id && client.pane.value === "chat") void client.open(job.session_id);
  }, [job?.session_id, job?.last_run?.id, client.pane.value]);
  return (
    <>
      <section class="job" aria-label="Job">
        <div>
          {job ? (
            <Declaration key={job.path} job={job} />
          ) : (
            <>
              <h2>{thread?.state.value?.jobId}</h2>
              {list && <p class="muted">This job is not among those that are scheduled here.</p>}
            </>
          )}
          <h3>Runs</h3>
          {runs.length === 0 && <p class="muted">It has not run yet.</p>}
          <ul class="tree" aria-label="Runs">
            {runs.toReversed().map((run) => (
              <Run key={run.id} task={run} />
            ))}
          </ul>
        </div>
      </section>
      <div class="dock">
        <Prompts />
      </div>
    </>
  );
}

function Declaration({ job }: { job: JobRow }) {
  const client = useClient();
  const [isStarting, setStarting] = useState(false);
  const hindrance = hindranceOf(job);
  const facts = {
    Schedule: `${job.schedule} (UTC)`,
    Status: standingOf(job),
    Subagent: job.agent,
    Model: job.model,
    Mode: job.mode,
    Permissions: job.permission_mode,
    Folder: job.cwd,
    File: job.path,
  };
  async function run() {
    setStarting(true);
    const named = { cwd: client.cwd, jobId: job.job_id, scope: job.scope };
    await client.attempt(client.request("_coddy/jobs/run", named));
    setStarting(false);
    client.historyVersion.value++;
  }
  return (
    <>
      <div class="row">
        <h2 class="title">{job.job_id}</h2>
        <span class="badge">{job.scope}</span>
        <button class="primary" disabled={isStarting || job.running || !!hindrance} onClick={run}>
          Run now
        </button>
      </div>
      {job.description && <p>{job.description}</p>}
      {hindrance && <p class="is-waiting">{hindrance}</p>}
      {job.last_error && <p class="failure">{job.last_error}</p>}
      <dl>
        {Object.entries(facts).flatMap(([label, value]) =>
          value ? [<dt key={label}>{label}</dt>, <dd key={`${label} is`}>{value}</dd>] : [],
        )}
      </dl>
      <h3>Prompt</h3>
      <pre class="role" tabIndex={0}>
        {job.body}
      </pre>
    </>
  );
}

function hindranceOf({ trust, paused, obstacle, job_id: id, scope }: JobRow): string | undefined {
  if (trust === "denied") return "It cannot run, since scheduler.project_trust is deny.";
  if (trust !== "trusted") return `It runs once you approve it: coddy jobs trust ${id}`;
  const flag = scope === "project" ? " --project" : "";
  if (paused) return `It runs once you resume it: coddy jobs resume ${id}${flag}`;
  return obstacle ? `It cannot run: ${obstacle}` : undefined;
}

function Run({ task }: { task: Task }) {
  const client = useClient();
  return (
    <li class={`task is-${stateOf(task)}`}>
      <button
        class="head"
        title={`Show the transcript of ${titleOf(task)}`}
        onClick={() => task.agent && client.open(task.agent.session_id)}
      >
        <span class="row">
          <StateIcon state={stateOf(task)} />
          <span class="title">{when.format(Date.parse(task.started_at))}</span>
        </span>
        <Facts task={task} />
      </button>
    </li>
  );
}
