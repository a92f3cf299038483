// The scheduled jobs. Each opens its session, whose tasks are its runs.

import type { JobRow } from "../api";
import { useClient, useRequest } from "../parts/context";
import { when } from "../parts/format";

export function Jobs() {
  const client = useClient();
  const thread = client.thread.value;
  const runs = thread?.state.value?.jobId && thread.tasks.value.map((task) => task.status);
  const { value } = useRequest(
    "_coddy/jobs/list",
    { cwd: client.cwd },
    `${client.historyVersion.value} ${client.ticks.value} ${runs}`,
  );
  if (!value?.jobs.length && !value?.warnings.length) return null;
  return (
    <>
      <h2>Jobs</h2>
      {value.jobs.map((job) => (
        <button
          key={job.path}
          title={job.obstacle ?? job.last_error ?? job.description ?? job.path}
          disabled={!job.session_id}
          aria-current={job.session_id === thread?.id}
          onClick={() => job.session_id && client.open(job.session_id)}
        >
          <span class="title">{job.job_id}</span>
          <span class="muted">{standingOf(job)}</span>
        </button>
      ))}
      {value.warnings.map((warning) => (
        <p key={warning} class="empty">
          {warning}
        </p>
      ))}
    </>
  );
}

function standingOf(job: JobRow): string {
  if (job.running) return "Running";
  if (job.trust !== "trusted") return job.trust === "denied" ? "Denied" : "Needs approval";
  if (job.paused) return "Paused";
  if (job.obstacle) return "Cannot run";
  if (job.last_error) return "Its last slot did not start";
  return job.next_run_utc ? `Next ${when.format(new Date(job.next_run_utc))}` : "Never due";
}
