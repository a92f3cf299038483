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

/** For these, a stored 0 stands for the default. */
const NEVER_ZERO = ["max_concurrent", "default_timeout_seconds", "startup_grace_seconds"];

export function Form({ version, onSaved }: { version: number; onSaved(): void }) {
  const client = useClient();
  const key = "subagents";
  const stored = useRequest("_coddy/settings/get", { key }, version);
  const longest = useRequest(
    "_coddy/settings/get",
    { key: "tools.background.max_timeout_seconds" },
    version,
  );
  const [changes, setChanges] = useState<Record<string, Value>>({});
  const [note, setNote] = useState("");
  if (!stored.value) return <p class="failure">{stored.error}</p>;
  const values = { ...(stored.value.value as Record<string, Value>), ...changes };
  const change = (name: string) => (value: Value) => {
    setChanges({ ...changes, [name]: value });
    setNote("");
  };

  async function save(event: Event) {
    event.preventDefault();
    const dirs = (changes.dirs as string[] | undefined)?.map((dir) => dir.trim()).filter(Boolean);
    try {
      await client.request("_coddy/settings/set", { key, value: { ...changes, dirs } });
      setChanges({});
      setNote("Saved.");
      onSaved();
    } catch (error) {
      setNote(messageOf(error));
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
          rows={2}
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
            min={NEVER_ZERO.includes(name) ? 1 : 0}
            max={
              name === "default_timeout_seconds" && name in changes
                ? Number(longest.value?.value) || undefined
                : undefined
            }
            value={values[name]}
            onChange={change(name)}
          />
        ))}
      </fieldset>
      <div class="actions">
        <button class="primary" disabled={Object.keys(changes).length === 0}>
          Save
        </button>
        <span role="status">{note}</span>
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  value?: Value;
  choices?: string[];
  min?: number;
  max?: number;
  onChange(value: Value): void;
}

function Field({ label, value, choices, min, max, onChange }: FieldProps) {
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
          min={min}
          max={max}
          step="any"
          defaultValue={String(value)}
          onInput={(event) => onChange(event.currentTarget.valueAsNumber)}
        />
      )}
    </label>
  );
}
