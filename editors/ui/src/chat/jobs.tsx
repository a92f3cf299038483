// The list of scheduled jobs.

import type { JobRow } from "../api";
import { useClient, useRequest } from "../parts/context";
import { when } from "../parts/format";

/** The workspace's jobs, which follow what is started here or elsewhere. */
export function useJobs() {
  const client = useClient();
  const thread = client.thread.value;
  const runs = thread?.state.value?.jobId && thread.tasks.value.map((task) => task.status);
  const version = `${client.historyVersion.value} ${client.ticks.value} ${runs}`;
  const { value } = useRequest("_coddy/jobs/list", { cwd: client.cwd }, version);
  const isShown = (job: JobRow) =>
    thread ? job.session_id === thread.id : job.path === client.newJob.value;
  return { list: value, shown: value?.jobs.find(isShown) };
}

export function Jobs() {
  const client = useClient();
  const { list, shown } = useJobs();
  function open({ session_id: session, path }: JobRow) {
    if (session) return client.open(session);
    [client.thread.value, client.newJob.value, client.pane.value] = [undefined, path, "chat"];
  }
  if (!list?.jobs.length && !list?.warnings.length) return null;
  return (
    <>
      <h2>Jobs</h2>
      {list.jobs.map((job) => (
        <button
          key={job.path}
          title={job.obstacle ?? job.last_error ?? job.description ?? job.path}
          aria-current={job === shown}
          onClick={() => open(job)}
        >
          <span class="title">{job.job_id}</span>
          <span class="muted">{standingOf(job)}</span>
        </button>
      ))}
      {list.warnings.map((warning) => (
        <p key={warning} class="empty">
          {warning}
        </p>
      ))}
    </>
  );
}

export function standingOf(job: JobRow): string {
  if (job.running) return "Running";
  if (job.trust !== "trusted") return job.trust === "denied" ? "Denied" : "Needs approval";
  if (job.paused) return "Paused";
  if (job.obstacle) return "Cannot run";
  if (job.last_error) return "Its last slot did not start";
  return job.next_run_utc ? `Next ${when.format(new Date(job.next_run_utc))}` : "Never due";
}
