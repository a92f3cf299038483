// What the replayed model says in the browser tests.

import { call } from "./rig.mjs";

const spawn = (agent, description, prompt, more) =>
  call("spawn_agent", { agent, description, prompt, ...more });

const ISOLATED = { isolation: "worktree" };

export const HOSTILE = `<script>document.title = "taken"</script>
<img src="http://127.0.0.1:9/a" onerror="document.title = 'taken'">

![pixel](http://127.0.0.1:9/b) [run](javascript:document.title='taken') <javascript:alert(1)>

| a |
|--:|
| 1 |`;

const AUDIT = `export const meta = {name: "audit", description: "Look at <b>each</b> file", phases: [{title: "Scan"}, {title: "<i>Fix</i>"}]}
// <img src="http://127.0.0.1:9/c"> \`\`\` **not markup**
const numbers = Array.from({length: 60}, (_, n) => n)
await pipeline(numbers, (n) => agent("Scan file " + n, {label: "file" + n, phase: "Scan", schema: n == 2 ? {type: "object"} : undefined}))
return await agent("Scan file 60", {label: "mender", phase: "<i>Fix</i>"})`;

export default [
  {
    when: "Audit the shop",
    replies: [{ calls: [call("run_workflow", { script: AUDIT })] }, { text: "The audit is done." }],
  },
  { when: "does not fit the schema", replies: [{ text: "No." }] },
  { when: "Scan file", replies: [{ text: "Seen." }] },
  {
    when: "side by side",
    replies: [
      { calls: ["a", "b", "c"].map((it) => spawn("general", it, `Fill ${it}.`, ISOLATED)) },
      { calls: [call("land", { check: "test ! -e c.txt" })] },
      { text: "It is in your files." },
    ],
  },
  ...["a", "b", "c"].map((it) => ({
    when: `Fill ${it}.`,
    replies: [
      { calls: [call("write", { path: `${it}.txt`, content: `${it}\n`.repeat(12) })] },
      { text: "Filled." },
    ],
  })),
  {
    when: "fix the discount",
    replies: [
      {
        text: "I will split this between **three subagents**.",
        calls: [
          spawn("explore", "Find uses of discount", "Find every use."),
          spawn("general", "Correct the rounding", "Correct prices.sh."),
          spawn("reviewer", "Run the tests", "Run the tests.", { background: true }),
        ],
      },
      { text: "`discount` now multiplies first (`prices.sh:2`). The tests are still running." },
    ],
  },
  {
    when: "find every use",
    pace_ms: 40,
    replies: [
      { calls: [call("grep", { pattern: "discount" })] },
      { text: "It is defined in prices.sh, and used nowhere else in the project." },
    ],
  },
  {
    when: "correct prices.sh",
    pace_ms: 40,
    replies: [
      {
        text: "The division comes first.",
        calls: [
          call("edit", { path: "prices.sh", old_string: "/ 100 * $2", new_string: "* $2 / 100" }),
        ],
      },
      { text: "It multiplies first now." },
    ],
  },
  {
    when: "these tasks have ended",
    replies: [{ text: "The reviewer has reported." }],
  },
  {
    when: "run the tests",
    pace_ms: 40,
    replies: [
      {
        text: "I will run the whole suite.",
        calls: [call("run_command", { command: "echo 12 passed" })],
      },
      { text: "The tests printed: {{results}}" },
    ],
  },
  {
    when: "check it first",
    replies: [
      { text: "Asking a subagent.", calls: [spawn("general", "Check", "Run the tests.")] },
      { text: "The check is over." },
    ],
  },
  {
    when: "watch the log",
    replies: [
      { calls: [call("run_command", { command: "tail -f prices.sh", timeout_seconds: 600 })] },
    ],
  },
  {
    when: "misbehave",
    replies: [
      {
        text: HOSTILE,
        calls: [call("read", { path: "hostile.md" }), spawn("general", HOSTILE, "Echo.")],
      },
      { text: "That was all." },
    ],
  },
  {
    when: "pad it",
    replies: [{ calls: [call("run_command", { command: `true${"\n".repeat(60)}touch x` })] }],
  },
  { when: "echo", replies: [{ text: HOSTILE }] },
];
