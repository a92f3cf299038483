// Settings → Subagents: the configuration, and the catalog of the session's workspace.

import { useState } from "preact/hooks";

import type { Subagent } from "../api";
import { useClient, useRequest } from "../parts/context";
import { DefinitionRow } from "./definition";
import { Form } from "./form";

export function Settings() {
  const client = useClient();
  const [version, setVersion] = useState(0);
  const readAgain = () => setVersion((now) => now + 1);
  const state = client.thread.value?.state.value;
  const cwd = state && !state.parentSessionId ? state.cwd : client.cwd;
  const { value: catalog, error } = useRequest("_coddy/agents/list", { cwd }, version);
  const skipped = catalog?.skipped.map(({ path, cause }) => `${path} was skipped: ${cause}`) ?? [];
  return (
    <div class="settings">
      <div>
        <h2>Subagents</h2>
        <Form version={version} onSaved={readAgain} />
        <h3>Definitions</h3>
        <p class="muted mono">{catalog?.workspace}</p>
        {[error, catalog?.receipt_error, ...skipped].map(
          (problem) =>
            problem && (
              <p key={problem} class="failure">
                {problem}
              </p>
            ),
        )}
        <ul>
          {catalog?.items.toSorted(projectFirst).map((item) => (
            <DefinitionRow
              key={item.name}
              item={item}
              cwd={cwd}
              asks={catalog.policy === "ask"}
              onChanged={readAgain}
            />
          ))}
        </ul>
      </div>
    </div>
  );
}

function projectFirst(a: Subagent, b: Subagent): number {
  return Number(b.scope === "project") - Number(a.scope === "project");
}
