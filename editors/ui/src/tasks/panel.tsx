// The Tasks panel: who is running, on what, at what cost, and who waits for an answer.

import { useEffect, useMemo, useState } from "preact/hooks";

import { useClient } from "../parts/context";
import { dollars, plural, tokens } from "../parts/format";
import { type Work, isUnlanded, isolatedIn } from "../state/isolated";
import { MAX_WHOLE_LIST, type Branch, type Task, stateOf, treeOf } from "../state/task";
import type { Thread } from "../state/thread";
import { Landing } from "./landing";
import { Timeline } from "./timeline";
import { Tree } from "./tree";

type View = "Tree" | "Timeline" | "Landing";

const ROWS_PER_FRAME = 50;
const NONE: Task[] = [];

export function TasksPanel({ thread }: { thread?: Thread }) {
  const [chosen, setView] = useState<View>("Tree");
  const [tasks, omitted] = [thread?.tasks.value ?? NONE, thread?.omittedTasks.value ?? 0];
  const tree = useMemo(() => treeOf(tasks), [tasks]);
  const works = useMemo(() => isolatedIn(tree), [tree]);
  const views: View[] = works.length > 0 ? ["Tree", "Timeline", "Landing"] : ["Tree", "Timeline"];
  const view = views.includes(chosen) ? chosen : "Tree";
  const unlanded = works.filter(({ task }) => isUnlanded(task)).length;
  return (
    <aside class="pane tasks" aria-label="Tasks">
      <header>
        <h2>Tasks</h2>
        <div class="segments">
          {views.map((name) => (
            <button key={name} aria-pressed={view === name} onClick={() => setView(name)}>
              {name}
              {name === "Landing" && unlanded > 0 && <span class="count">{unlanded}</span>}
            </button>
          ))}
        </div>
      </header>
      {!thread || tasks.length === 0 ? (
        <p class="empty">Subagents and background commands appear here.</p>
      ) : (
        <>
          <Totals tasks={tasks} tree={tree} omitted={omitted} />
          <Rows key={view} view={view} sessionId={thread.id} tasks={tasks} works={works} />
          {omitted > 0 && <Omitted thread={thread} />}
        </>
      )}
    </aside>
  );
}

interface RowsProps {
  view: View;
  sessionId: string;
  tasks: Task[];
  works: Work[];
}

/** Many new rows are drawn over several frames, so that the page answers meanwhile. */
function Rows({ view, sessionId, tasks, works }: RowsProps) {
  const [drawn, setDrawn] = useState(ROWS_PER_FRAME);
  const count = (view === "Landing" ? works : tasks).length;
  useEffect(() => {
    if (drawn < count) setDrawn(drawn + ROWS_PER_FRAME);
  }, [drawn, count]);
  if (view === "Landing") return <Landing sessionId={sessionId} works={works} drawn={drawn} />;
  const some = tasks.slice(0, drawn);
  return view === "Tree" ? <Tree branches={treeOf(some)} /> : <Timeline tasks={some} />;
}

function Omitted({ thread }: { thread: Thread }) {
  const client = useClient();
  const omitted = thread.omittedTasks.value;
  function showAll() {
    thread.listsAllTasks.value = true;
    client.pollWithin(0);
  }
  return (
    <p class="muted">
      … and {omitted} more:{" "}
      {thread.tasks.value.length + omitted <= MAX_WHOLE_LIST ? (
        <button class="quiet" onClick={showAll}>
          Show all
        </button>
      ) : (
        <code>coddy tasks list {thread.id} --all</code>
      )}
    </p>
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
      {count("queued") > 0 && <span>{count("queued")} queued</span>}
      {count("waiting") > 0 && <span class="is-waiting">{count("waiting")} waiting for you</span>}
      {used > 0 && <span>{tokens(used)}</span>}
      {cost > 0 && <span>{dollars(cost)}</span>}
    </p>
  );
}
