// One definition of the catalog, with the shield that approves it.

import { useState } from "preact/hooks";

import type { Subagent } from "../api";
import { useClient, useRequest } from "../parts/context";
import { PatchLines } from "../parts/diff";
import { when } from "../parts/format";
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
  ["runner", "Runner", "none"],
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
  const decide = (method: "_coddy/agents/trust" | "_coddy/agents/untrust") => () =>
    client.attempt(client.request(method, { cwd, name, digest })).then(onChanged);
  const [approve, withdraw] = [decide("_coddy/agents/trust"), decide("_coddy/agents/untrust")];
  return (
    <li class="definition">
      <div class="row">
        <button class="row name" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" /> <span class="title">{name}</span>
        </button>
        <span class="badge">{item.scope === "builtin" ? "built in" : item.scope}</span>
        {item.needs_approval && (
          <span class="badge amber" title={`Click the shield, or run: coddy agents trust ${name}`}>
            {item.changed_since_approval ? "changed" : "needs approval"}
          </span>
        )}
        {asks && item.scope === "project" && (
          <button
            class={`round approval ${trusted ? "is-on" : ""}`}
            aria-label={action}
            title={action}
            onClick={trusted ? withdraw : approve}
          >
            <Icon name={trusted ? "approved" : "shield"} />
          </button>
        )}
      </div>
      <p>{item.description}</p>
      {item.path && <p class="muted mono">{item.path}</p>}
      {item.changed_since_approval && (
        <div class="body">
          <Changes item={item} cwd={cwd} />
          <div class="actions">
            {asks && <button onClick={approve}>Approve this version</button>}
            <button class="danger" onClick={withdraw}>
              Withdraw the earlier approval
            </button>
          </div>
        </div>
      )}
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

type Shown = Pick<Props, "item" | "cwd">;

/** Only of the text that the row is about, since that is what a click approves. */
function useDetail({ item: { name, digest }, cwd }: Shown) {
  const { value, error } = useRequest("_coddy/agents/show", { cwd, name }, digest);
  const hasChanged = value && value.item.digest !== digest;
  if (hasChanged) return { problem: "The file has changed. Open the settings again." };
  return { detail: value, problem: error };
}

function Role(props: Shown) {
  const { detail, problem } = useDetail(props);
  return (
    <pre class="role" tabIndex={0}>
      {problem ?? detail?.role}
    </pre>
  );
}

function Changes(props: Shown) {
  const { detail, problem } = useDetail(props);
  if (!detail?.last_approval) return <p class="failure">{problem}</p>;
  const { approved_at: at, diff } = detail.last_approval;
  const time = Date.parse(at ?? "");
  const approval = time ? `your approval of ${when.format(time)}` : "your approval";
  if (!diff)
    return (
      <p class="is-waiting">
        {diff === ""
          ? `Only its encoding or line ends have changed since ${approval}.`
          : `It has changed since ${approval}, of which there is no copy. Read all of it.`}
      </p>
    );
  return (
    <figure class="diff">
      <figcaption>What has changed since {approval}</figcaption>
      <PatchLines lines={diff.replace(/\n$/, "").split("\n")} />
    </figure>
  );
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.join(", ") || "none";
  return value === true ? "yes" : String(value);
}
