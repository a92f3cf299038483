// What coddy saw a child do, as opposed to what the child says.

import type { ComponentChildren } from "preact";

import type { Evidence } from "../api";
import { Output } from "../parts/output";
import { countOf } from "../state/task";

const CLEAN_EXIT = "exit code 0";

export function Seen({ evidence }: { evidence: Evidence }) {
  const { files, commands, refused, notes, verification } = evidence;
  const missesSome = !evidence.is_from_git && countOf(commands) > 0;
  const isIdle = countOf(files) + countOf(commands) === 0 && !verification;
  return (
    <section class="evidence" aria-label="Evidence">
      {isIdle && <p class="muted">coddy saw no edit and no command.</p>}
      <List title={missesSome ? "Changed by file tools" : "Changed files"} sample={files}>
        {({ path, lines }) => (
          <>
            <code>{path}</code>
            <span class="muted">{lines && `+${lines[0]} −${lines[1]}`}</span>
          </>
        )}
      </List>
      <List title="Commands" sample={commands}>
        {([line, ending]) => (
          <>
            <code>{line}</code>
            <span class={ending === CLEAN_EXIT ? "muted" : "failure"}>{ending}</span>
          </>
        )}
      </List>
      <List title="Refused calls" sample={refused}>
        {(call) => <code>{call}</code>}
      </List>
      {verification && (
        <p class={verification.has_passed ? undefined : "failure"}>
          Verify {verification.has_passed ? "passed" : "did not pass"}:{" "}
          <code>{verification.command}</code>
        </p>
      )}
      {verification?.output && <Output text={verification.output} label="What verify printed" />}
      {notes.latest.map((note, n) => (
        <p key={n} class="muted">
          {note}
        </p>
      ))}
    </section>
  );
}

interface ListProps<Item> {
  title: string;
  sample: { latest: Item[]; earlier: number };
  children(item: Item): ComponentChildren;
}

function List<Item>({ title, sample, children: show }: ListProps<Item>) {
  if (sample.latest.length === 0) return null;
  return (
    <>
      <h4>
        {title}
        {sample.earlier > 0 && ` (${sample.latest.length} of ${countOf(sample)})`}
      </h4>
      <ul>
        {sample.latest.map((item, n) => (
          <li key={n}>{show(item)}</li>
        ))}
      </ul>
    </>
  );
}
