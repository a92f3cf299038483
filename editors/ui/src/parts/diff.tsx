// Changes to files, line by line.

import type * as acp from "@agentclientprotocol/sdk";
import { structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";

import { type FileDiff, filesOf } from "../state/patch";
import { useClient } from "./context";
import { Icon } from "./icon";

const LINES_AT_A_TIME = 400;
const FILES_AT_A_TIME = 20;
/** After this, the change is shown as one that replaces the whole text. */
const PATIENCE_MS = 30;

export function Diff({ diff: { path, oldText, newText } }: { diff: acp.Diff }) {
  const { shell, thread } = useClient();
  const lines = useMemo(() => linesOf(oldText ?? "", newText), [oldText, newText]);
  const folder = `${thread.value?.state.value?.cwd}/`;
  return (
    <figure class="diff">
      <figcaption>
        <span class="path">{path.startsWith(folder) ? path.slice(folder.length) : path}</span>
        <Counts lines={lines} />
        {shell.openDiff && (
          <button class="quiet" onClick={() => shell.openDiff?.(path, oldText ?? "", newText)}>
            Open diff
          </button>
        )}
      </figcaption>
      <PatchLines lines={lines} />
    </figure>
  );
}

/** A unified diff of any number of files. */
export function Patch({ text }: { text: string }) {
  const files = useMemo(() => filesOf(text), [text]);
  const [shown, setShown] = useState(FILES_AT_A_TIME);
  const isShort = files.reduce((sum, file) => sum + file.lines.length, 0) <= LINES_AT_A_TIME;
  return (
    <>
      {files.slice(0, shown).map((file, n) => (
        <FilePatch key={`${n} ${file.name}`} file={file} startsOpen={isShort || n === 0} />
      ))}
      {files.length > shown && (
        <button class="quiet" onClick={() => setShown(shown + FILES_AT_A_TIME * 5)}>
          Show more ({files.length - shown} are left)
        </button>
      )}
    </>
  );
}

function FilePatch({ file: { name, lines }, startsOpen }: { file: FileDiff; startsOpen: boolean }) {
  const [chosen, setOpen] = useState<boolean>();
  const isOpen = chosen ?? startsOpen;
  if (lines.length === 0) return <p class="muted mono">{name}</p>;
  return (
    <figure class="diff">
      <figcaption>
        <button class="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name="chevron" />
          <span class="path">{name}</span>
          <Counts lines={lines} />
        </button>
      </figcaption>
      {isOpen && <PatchLines lines={lines} />}
    </figure>
  );
}

function Counts({ lines }: { lines: string[] }) {
  return (
    <>
      <span class="added">+{lines.filter((line) => line.startsWith("+")).length}</span>
      <span class="removed">−{lines.filter((line) => line.startsWith("-")).length}</span>
    </>
  );
}

export function PatchLines({ lines }: { lines: string[] }) {
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  return (
    <div class="patch" tabIndex={0}>
      {lines.slice(0, shown).map((line, n) => (
        <div key={n} class={kindOf(line)}>
          {line || " "}
        </div>
      ))}
      {lines.length > shown && (
        <button class="quiet" onClick={() => setShown(shown + LINES_AT_A_TIME)}>
          Show more ({lines.length - shown} lines are left)
        </button>
      )}
    </div>
  );
}

function kindOf(line: string): string | undefined {
  return { "+": "added", "-": "removed", "@": "marker", "\\": "marker" }[line.charAt(0)];
}

function linesOf(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", {
    context: 3,
    timeout: PATIENCE_MS,
  });
  const all = (text: string, sign: string) => text.split("\n").map((line) => sign + line);
  if (!patch) return [...all(before, "-"), ...all(after, "+")];
  return patch.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]);
}
