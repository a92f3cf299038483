// What a chat shows before its first message.

import { useState } from "preact/hooks";

import { useClient } from "../parts/context";
import type { Thread } from "../state/thread";
import { FolderChoice } from "./folder";

export function Welcome({ thread }: { thread: Thread }) {
  const client = useClient();
  const [isChoosing, setChoosing] = useState(false);
  const state = thread.state.value;
  if (!state || state.parentSessionId) return null;
  if (state.needsModel) return <NoModel why={state.needsModel} />;
  return (
    <div class="empty welcome">
      <h2>What shall we work on?</h2>
      <p>
        coddy works in <code>{state.cwd}</code>. Subagents that it starts appear under Tasks.
      </p>
      {!client.shell.hasOneProject && (
        <button aria-expanded={isChoosing} onClick={() => setChoosing(!isChoosing)}>
          Choose another folder
        </button>
      )}
      {isChoosing && (
        <FolderChoice
          current={state.cwd}
          action="Work there"
          onChoose={(folder) => client.startOver(folder)}
        />
      )}
    </div>
  );
}

function NoModel({ why }: { why: string }) {
  const { shell } = useClient();
  return (
    <div class="no-model">
      <h2>No model is set up yet</h2>
      <p>
        Run one of these in a terminal on the machine where coddy runs. This screen goes on by
        itself once there is a model.
      </p>
      <h3>With an API key</h3>
      <pre>coddy login</pre>
      {shell.logIn && (
        <button class="primary" onClick={shell.logIn}>
          Add an API key
        </button>
      )}
      <h3>With a model in Ollama, which needs no key</h3>
      <pre>coddy config set agent.model ollama/NAME</pre>
      <details>
        <summary>What coddy found</summary>
        <p class="muted">{why}</p>
      </details>
    </div>
  );
}
