// The `subagents` section of the configuration.

import { useState } from "preact/hooks";

import { useClient, useRequest } from "../parts/context";
import { messageOf } from "../state/rpc";

type Value = boolean | number | string | string[];

/** The key, its label, and for a word the choices. */
const FIELDS: [string, string, string[]?][] = [
  ["project_trust", "Definitions of a project", ["ask", "allow", "deny"]],
  ["when_full", "When every slot is taken", ["refuse", "queue"]],
  ["max_concurrent", "Running at once"],
  ["max_depth", "Levels of delegation"],
  ["default_timeout_seconds", "Time limit in seconds"],
  ["startup_grace_seconds", "Seconds until the first request"],
  ["max_turns", "Requests in a run (0: as a chat)"],
  ["max_spawns_per_turn", "Spawns in a turn"],
  ["token_budget", "Tokens in a run (0: no limit)"],
  ["cost_budget", "Dollars in a run (0: no limit)"],
  ["max_definitions", "Definitions in a folder"],
  ["auto_stop_when_done", "Stop a subagent when it is done"],
];

const PER_CHAT = "tools.background.max_concurrent";

export function Form({ version, onSaved }: { version: number; onSaved(): void }) {
  const client = useClient();
  const key = "subagents";
  const stored = useRequest("_coddy/settings/get", { key }, version);
  const perChat = useRequest("_coddy/settings/get", { key: PER_CHAT }, version).value?.value;
  const [changes, setChanges] = useState<Record<string, Value>>({});
  const [note, setNote] = useState<{ text: string; isRefusal?: boolean }>();
  if (!stored.value) return <p class="failure">{stored.error}</p>;
  const values = { ...(stored.value.written as Record<string, Value>), ...changes };
  const change = (name: string) => (value: Value) => {
    setChanges({ ...changes, [name]: value });
    setNote(undefined);
  };

  async function save(event: Event) {
    event.preventDefault();
    const dirs = (changes.dirs as string[] | undefined)?.map((dir) => dir.trim()).filter(Boolean);
    try {
      await client.request("_coddy/settings/set", { key, value: { ...changes, dirs } });
      setChanges({});
      setNote({ text: "Saved." });
      onSaved();
    } catch (error) {
      setNote({ text: `Not saved: ${messageOf(error)}`, isRefusal: true });
    }
  }

  return (
    <form onSubmit={save}>
      <Field
        label="Let the model start subagents"
        value={values.enable}
        onChange={change("enable")}
      />
      <label class="field">
        Definition directories
        <textarea
          rows={3}
          placeholder="More folders to read, one on each line"
          value={(values.dirs as string[]).join("\n")}
          onInput={(event) => change("dirs")(event.currentTarget.value.split("\n"))}
        />
      </label>
      <fieldset>
        <legend>Subagent settings</legend>
        {FIELDS.map(([name, label, choices]) => (
          <Field
            key={name}
            label={label}
            choices={choices}
            value={values[name]}
            onChange={change(name)}
          />
        ))}
      </fieldset>
      {Number(values.max_concurrent) > Number(perChat) && (
        <p class="muted">
          One chat runs at most {Number(perChat)} of them at once. <code>{PER_CHAT}</code> raises
          that.
        </p>
      )}
      <div class="actions">
        <button class="primary" disabled={Object.keys(changes).length === 0}>
          Save
        </button>
        <span role="status" class={note?.isRefusal ? "failure" : undefined}>
          {note?.text}
        </span>
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  value?: Value;
  choices?: string[];
  onChange(value: Value): void;
}

function Field({ label, value, choices, onChange }: FieldProps) {
  if (typeof value === "boolean") {
    return (
      <label class="switch">
        <input type="checkbox" role="switch" checked={value} onChange={() => onChange(!value)} />
        {label}
      </label>
    );
  }
  return (
    <label class="field">
      {label}
      {choices ? (
        <select value={String(value)} onChange={(event) => onChange(event.currentTarget.value)}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <input
          type="number"
          required
          step="any"
          defaultValue={String(value)}
          onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
        />
      )}
    </label>
  );
}
