// One definition of the catalog, with the shield that approves it.

import { useState } from "preact/hooks";

import type { Subagent } from "../api";
import { useClient, useRequest } from "../parts/context";
import { Icon } from "../parts/icon";

/** The key, its label, and what it means when the file leaves it out. */
const DECLARATIONS: [keyof Subagent, string, string?][] = [
  ["model", "Model"],
  ["reasoning", "Reasoning"],
  ["mode", "Mode"],
  ["permission_mode", "Permission mode"],
  ["tools", "Tools"],
  ["disallowed_tools", "Disallowed tools", "none"],
  ["spawns", "May spawn"],
  ["timeout_seconds", "Timeout in seconds"],
  ["max_turns", "Turn cap"],
  ["background", "Always in the background", "no"],
  ["isolation", "Isolation", "none"],
  ["write_scope", "Write scope"],
  ["token_budget", "Token budget"],
  ["cost_budget", "Cost budget"],
  ["role_bytes", "Instructions in bytes"],
  ["digest", "Digest"],
];

interface Props {
  item: Subagent;
  cwd: string;
  /** The policy is `ask`. */
  asks: boolean;
  onChanged(): void;
}

export function DefinitionRow({ item, cwd, asks, onChanged }: Props) {
  const client = useClient();
  const [isOpen, setOpen] = useState(false);
  const { name, digest, trusted } = item;
  const action = trusted ? `Withdraw the approval of ${name}` : `Approve ${name}`;
  const toggle = () => {
    const method = trusted ? "_coddy/agents/untrust" : "_coddy/agents/trust";
    return client.attempt(client.request(method, { cwd, name, digest })).then(onChanged);
  };
  return (
    <li class="definition">
      <div class="row">
        <button class="row name" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" /> <span class="title">{name}</span>
        </button>
        <span class="badge">{item.scope === "builtin" ? "built in" : item.scope}</span>
        {item.needs_approval && (
          <span class="badge amber" title={`Click the shield, or run: coddy agents trust ${name}`}>
            needs approval
          </span>
        )}
        {asks && item.scope === "project" && (
          <button
            class={`round approval ${trusted ? "is-on" : ""}`}
            aria-label={action}
            title={action}
            onClick={toggle}
          >
            <Icon name={trusted ? "approved" : "shield"} />
          </button>
        )}
      </div>
      <p>{item.description}</p>
      {item.path && <p class="muted mono">{item.path}</p>}
      {isOpen && (
        <div class="body">
          <dl>
            {DECLARATIONS.flatMap(([key, label, absent = "inherited"]) => [
              <dt key={label}>{label}</dt>,
              <dd key={key} class={key in item ? "mono" : "muted"}>
                {key in item ? shown(item[key]) : absent}
              </dd>,
            ])}
          </dl>
          {item.warnings.map((warning) => (
            <p key={warning} class="is-waiting">
              {warning}
            </p>
          ))}
          <Role item={item} cwd={cwd} />
        </div>
      )}
    </li>
  );
}

function Role({ item: { name, digest }, cwd }: Pick<Props, "item" | "cwd">) {
  const { value, error } = useRequest("_coddy/agents/show", { cwd, name }, digest);
  const hasChanged = value && value.item.digest !== digest;
  return (
    <pre class="role" tabIndex={0}>
      {hasChanged ? "The file has changed. Open the settings again." : (error ?? value?.role)}
    </pre>
  );
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.join(", ") || "none";
  return value === true ? "yes" : String(value);
}
