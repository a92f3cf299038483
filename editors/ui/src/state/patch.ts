// A task's unified diff, cut into its files.

export interface FileDiff {
  /** Without lines, it is a remark, such as that a binary file has changed. */
  name: string;
  lines: string[];
}

const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** A hunk's lines are counted, so that no content passes for the heading of a file. */
export function filesOf(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [oldName, oldLeft, newLeft] = ["", 0, 0];
  for (const line of patch.split("\n")) {
    const [file, hunk] = [files.at(-1), HUNK.exec(line)];
    if (file && (oldLeft > 0 || newLeft > 0 || line.startsWith("\\ "))) {
      file.lines.push(line);
      if (/^[- ]/.test(line)) oldLeft--;
      if (/^[+ ]/.test(line)) newLeft--;
    } else if (file && hunk) {
      file.lines.push(line);
      [oldLeft, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
    } else if (line.startsWith("--- ")) {
      oldName = line.slice("--- a/".length);
    } else if (line.startsWith("+++ ")) {
      const isDeleted = line === "+++ /dev/null";
      files.push({
        name: isDeleted ? `${oldName} (deleted)` : line.slice("+++ b/".length),
        lines: [],
      });
    } else if (line && !line.startsWith("diff --git ")) {
      files.push({ name: line, lines: [] });
    }
  }
  return files;
}
