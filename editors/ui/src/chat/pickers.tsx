// The session's mode, model and permissions, and what it has used.

import type * as acp from "@agentclientprotocol/sdk";

import { useClient } from "../parts/context";
import { dollars } from "../parts/format";
import type { Thread } from "../state/thread";

export function Pickers({ thread }: { thread: Thread }) {
  return (
    <div class="pickers">
      {thread.options.value.map((option) => (
        <Picker key={option.id} option={option} thread={thread} />
      ))}
      <Usage usage={thread.usage.value} />
    </div>
  );
}

function Picker({ option, thread }: { option: acp.SessionConfigOption; thread: Thread }) {
  const client = useClient();
  if (option.type !== "select") return null;

  async function choose(select: HTMLSelectElement) {
    await client.choose(thread, option.id, select.value);
    // A choice that was refused must not stay on show.
    select.value = String(thread.options.value.find(({ id }) => id === option.id)?.currentValue);
  }

  return (
    <select
      aria-label={option.name}
      title={option.name}
      class={option.currentValue === "bypass" ? "is-risky" : undefined}
      value={option.currentValue}
      onChange={(event) => choose(event.currentTarget)}
    >
      {(option.options as acp.SessionConfigSelectOption[]).map(({ value, name }) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

function Usage({ usage }: { usage?: acp.UsageUpdate }) {
  if (!usage) return null;
  const cost = usage.cost ? ` · ${dollars(usage.cost.amount)}` : "";
  return (
    <span class="muted">{`${Math.round((100 * usage.used) / usage.size)}% of context${cost}`}</span>
  );
}
