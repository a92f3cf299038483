import { expect, test } from "vitest";

import { filesOf } from "./patch";

test("a line that looks like a heading stays in its file", () => {
  const lines = ["@@ -1,2 +1,2 @@", " a", "--- a/other", "+++ b/other", "\\ No newline"];
  const gone = ["--- a/y", "+++ /dev/null", "@@ -1 +0,0 @@", "-y"];
  const patch = ["--- a/x", "+++ b/x", ...lines, "z.png: changed, and not text", ...gone, ""];
  expect(filesOf(patch.join("\n"))).toEqual([
    { name: "x", lines },
    { name: "z.png: changed, and not text", lines: [] },
    { name: "y (deleted)", lines: gone.slice(2) },
  ]);
});
