@sandbox
Feature: A child on another machine
  Children that build and test outgrow one machine. A coddy at the other end of a command is sent the
  project and the child's limits, and its work comes back to land as a local child's does.

  Background:
    Given the file "a.txt" holds "one\n"
    And the file ".gitignore" holds "deps/\n"
    And the workspace is a git repository
    And a runner far
    And the model answers "You work on another machine" with: say Done.

  Scenario: The first use asks and says where the code goes, and the work lands
    Given the file "new.txt" holds "not committed\n"
    And the model answers "Change it" with:
      """
      call run_command {"command": "cat new.txt; echo two >> a.txt; mv new.txt moved.txt; echo $HOME"}
      say Changed.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Change it", "runner": "far"}
      call land {}
      """
    Then the user is asked "[subagent general] Run: runner: far: {outside}/far/start"
    And the prompt contains "the project's files go wherever that command leads", "a yes holds for this chat"
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then the user is asked "[subagent general] Run: run_command: cat new.txt*"
    And the prompt contains "it runs on far"
    When the user answers allow
    Then the user is asked "Run: land: *"
    When the user answers allow
    Then the child's result contains "not committed\n{outside}/far"
    And the results contain 'status="succeeded"*Changed.', "a.txt", "exit code 0", "Used 220 tokens"
    And the file "a.txt" reads "one\ntwo\n"
    And the file "moved.txt" reads "not committed\n"
    And "new.txt" does not exist
    And the file "{bundle}/subagents/{child}/transcript.jsonl" contains "Change it", "not committed", "Changed."
    And the far end keeps no session and no child's copy
    When a new editor loads the session
    And the model calls spawn_agent {"agent": "general", "prompt": "Look again", "runner": "far"}
    Then the result contains 'status="succeeded"'
    And the user was not asked

  Scenario: One no holds for all that were spawned together, and nothing is sent
    Given the user answers reject to every prompt
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "One", "runner": "far"}
      and call spawn_agent {"agent": "general", "prompt": "Two", "runner": "far"}
      """
    Then the results contain "permission not granted" 2 times
    And the results lack "resume="
    And the user was asked 1 time
    And "{outside}/far/pid" does not exist

  Scenario: The standing choice and a change of mode reach it
    Given a runner far with: {ask: false}
    And the model answers "Work" with:
      """
      call write {"path": "b.txt", "content": "two"}
      call run_command {"command": "cat b.txt"}
      call run_command {"command": "true", "needs": "network"}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    Then the user is asked "[subagent general] Run: write: b.txt"
    And the prompt contains "{workspace}/b.txt"
    When the user answers allow_always
    Then the user is asked "[subagent general] Run: run_command: true"
    When the user sets permission_mode to "bypass"
    Then the prompt is withdrawn
    And the result contains 'status="succeeded"'
    And the user was asked 2 times

  Scenario: A child that was not let go there has nothing to land
    Given the user answers reject to every prompt
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And the model calls land {}
    Then the result contains "Nothing to land"

  Scenario: A refusal reaches it with its reason, whatever that machine's own settings allow
    Given a runner far with: {ask: false}
    And the far end has the settings: {tools: {permission_mode: bypass, command_allowlist: [touch]}}
    And the model answers "Work" with: call run_command {"command": "touch made"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And the user is asked "[subagent general] Run: run_command: touch made"
    And the user adds "/deny Not there"
    Then the prompt is withdrawn
    And the child's result contains "permission not granted", "Not there"

  Scenario: A definition names it, and its tools, scope and the user's rules hold there
    Given the settings: {tools: {permission_mode: bypass, deny: ["Bash(curl:*)", "Edit(/{workspace}/docs/frozen.md)"]}}
    And the file "{home}/AGENTS.md" holds "Always sign with a tilde."
    And a user subagent "builder" with "runner: far", "tools: read, write, run_command", "write_scope: [docs]"
    When the subagent "builder" replies:
      """
      call write {"path": "b.txt", "content": "x"}
      call write {"path": "docs/frozen.md", "content": "x"}
      call run_command {"command": "curl --version"}
      call write {"path": "docs/free.md", "content": "x"}
      """
    Then the child's tools are exactly "read", "run_command", "write"
    And the child's system prompt contains "You are the subagent builder", "Always sign with a tilde."
    And the child's results contain "write_scope [docs]", "the rule Edit(*frozen.md)", "the rule Bash(curl:"
    And the result contains "docs/free.md"

  Scenario: Secret and denied files, unapproved agent configuration and our keys stay here
    Given the settings: {tools: {permission_mode: bypass, deny: ["Read(private.txt)"]}}
    And the variable OPENAI_API_KEY is "sk-ours-0123456789abcdef"
    And the variable BRAVE_API_KEY is "named-0123456789abcdef"
    And a runner far with: {variables: [BRAVE_API_KEY]}
    And the file "{outside}/far/before" holds "env > variables"
    And the file "private.txt" holds "marker-denied"
    And the file ".env" holds "A=marker-secret"
    And the file ".worktreeinclude" holds ".env"
    And the file ".claude/settings.json" holds '{"model": "marker-settings"}'
    And the file ".claude/skills/tidy/SKILL.md" holds "---\ndescription: marker-skill\n---\nTidy."
    And the file ".coddy/agents/new.md" holds "---\ndescription: marker-unapproved\n---\nWork."
    And the file ".coddy/agents/old.md" holds "---\ndescription: marker-approved\n---\nWork."
    And the operator has run: coddy agents trust old
    When the model calls spawn_agent {"agent": "general", "prompt": "Look", "runner": "far"}
    Then everything under "{outside}/far" contains "marker-approved", "marker-skill", "named-0123456789abcdef"
    And everything under "{outside}/far" lacks "marker-denied", "marker-secret", "marker-settings", "marker-unapproved", "sk-ours"
    And the child's request contains "withheld from your copy", "private.txt"
    When the model calls spawn_agent {"agent": "general", "prompt": "Look", "runner": "far", "files": [".env"]}
    Then the result contains '".env" is secret*is not sent to a runner'

  Scenario: What only the user's own rules ignore is no work there, and neither is what its setup rewrote
    Given the settings: {tools: {permission_mode: bypass, background: {enable: false}}}
    And the file ".git/info/exclude" holds "*.log\n"
    And a runner far with: {setup: "echo setup >> a.txt"}
    And the model answers "Work" with: call run_command {"command": "echo child >> a.txt; echo noise > run.log"}
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
      call land {}
      """
    Then the file "a.txt" reads "one\nchild\n"
    And "run.log" does not exist
    And the child's tools lack "background_wait"

  Scenario: It has a typed result, a verify and a budget
    Given the setting tools.permission_mode is bypass
    And the model answers "Count" with:
      """
      say {"count": 1}
      call write {"path": "b.txt", "content": "two"}
      say {"count": 2}
      """
    And the model answers "Spend" with:
      """
      call read {"path": "a.txt"}
      again 5 times
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Count", "runner": "far", "verify": "test -e b.txt", "output_schema": {"type": "object", "required": ["count"]}}
      call spawn_agent {"agent": "general", "prompt": "Spend", "runner": "far", "token_budget": 200}
      """
    Then the results contain '{"count":2}', 'Verify "test -e b.txt" passed', "attempt 1: exit code 1"
    And the result contains "reached its token_budget of 200"

  Scenario: Where there is no sandbox, a verify that was allowed for one asks
    Given the setting tools.permission_mode is sandbox
    And a runner far with: {ask: false}
    And the far end has the settings: {tools: {sandbox: {enable: false}}}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far", "verify": "make check"}
    Then the user is asked "[subagent general] Run: run_command: make check"
    And the prompt contains "that machine has no sandbox"
    When the user answers reject
    Then the result contains "permission not granted"

  Scenario: A resumed child has its conversation, its work and the user's latest files
    Given the setting tools.permission_mode is bypass
    And the model answers "Begin" with: call write {"path": "b.txt", "content": "first\n"}
    And the model answers "Go on" with: call run_command {"command": "cat a.txt b.txt; echo second >> b.txt"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Begin", "runner": "far"}
    And the turn ends with end_turn
    And the operator runs: echo mine >> a.txt; rm -r {outside}/far/.coddy/worktrees
    And the model replies:
      """
      call spawn_agent {"resume": "bg_1", "prompt": "Go on"}
      call land {}
      """
    Then the child's request contains "Begin", "with your changes merged in"
    And the child's result contains "one\nmine\nfirst"
    And the file "b.txt" reads "first\nsecond\n"
    And the file "a.txt" reads "one\nmine\n"

  Scenario: A message reaches it, and a stop ends its command and brings its work back
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the far end has the settings: {tools: {sandbox: {writable: ["{outside}/../bin/alive", "{outside}/../bin/leash"]}}}
    And the model answers "Work" with:
      """
      wait for message
      and call write {"path": "b.txt", "content": "so far"}
      call run_command {"command": "linger"}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "description": "d", "runner": "far", "background": true}
    And the model is working on "Work"
    And the log of bg_1 shows "running on far"
    And the turn ends with end_turn
    And the user says "/tell bg_1 Mind the gap"
    And the turn ends with end_turn
    And the model is released from "message"
    And linger has started
    And the user says "/stop bg_1"
    Then the task bg_1 has stopped
    And no process of linger is left
    And the file "{bundle}/subagents/{child}/transcript.jsonl" contains "Mind the gap"
    When the operator runs: coddy sessions delete {session}
    Then stderr contains "nothing was deleted"
    When the user says "/land bg_1"
    Then the file "b.txt" reads "so far"

  Scenario: Work that is not wanted is discarded without being named
    Given the setting tools.permission_mode is bypass
    And the model answers "Work" with: call write {"path": "b.txt", "content": "two"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And the turn ends with end_turn
    And the user says "/discard all"
    Then the answer contains "bg_1"
    When the user says "/land bg_1"
    Then the answer contains "it was discarded"

  Scenario: Its setup runs once, and again when the dependencies change
    Given the setting tools.permission_mode is bypass
    And the file "package.json" holds "{}"
    And a runner far with: {setup: "mkdir -p deps ~/.cargo/registry && echo run >> deps/runs && echo crate > ~/.cargo/registry/x"}
    And the model answers "Look" with: call run_command {"command": "wc -l < deps/runs; cat ~/.cargo/registry/x"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Look first", "runner": "far"}
    And the turn ends with end_turn
    And the operator runs: echo more >> a.txt
    And the model calls spawn_agent {"agent": "general", "prompt": "Look second", "runner": "far"}
    Then the result for "Look second" contains "1\ncrate"
    And "{outside}/far/.cargo/registry" does not exist
    When the operator runs: echo >> package.json
    And the model calls spawn_agent {"agent": "general", "prompt": "Look third", "runner": "far"}
    Then the result for "Look third" contains "2\ncrate"

  Scenario Outline: <fault> gives a clear result
    Given the setting tools.permission_mode is bypass
    And the file "{outside}/far/old" holds '{"id":1,"result":{"protocolVersion":1,"agentInfo":{"name":"coddy","version":"0.0.9"}}}'
    And the file "{outside}/far/before" holds '<before>'
    And a runner far with: <entry>
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    Then the result contains 'status="failed"', "<error>"
    And the far end keeps no session and no child's copy

    Examples:
      | fault           | entry                           | before                             | error                                                        |
      | A full queue    | {}                              | echo the queue is full >&2; exit 1 | far could not be used*It said: the queue is full             |
      | Another version | {}                              | read line; cat old; exit           | coddy 0.0.9*install the same one at both ends                |
      | A failed setup  | {setup: "echo no lock; exit 3"} | echo Welcome                       | far refused the work: its setup failed (exit code 3)*no lock |
      | A missing model | {}                              | rm .coddy/config.yaml              | the runner far refused the work*model                        |

  Scenario Outline: A far end that gets SIG<signal> is lost, and the next child clears what it left
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the far end has the settings: {tools: {sandbox: {writable: ["{outside}/../bin/alive", "{outside}/../bin/leash"]}}}
    And the model answers "Work" with: call run_command {"command": "linger"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And linger has started
    And the far end gets SIG<signal>
    Then the result contains 'status="failed"', "the runner far was"
    And no process of linger is left
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    Then the result contains 'status="succeeded"'
    And the far end keeps no session and no child's copy

    Examples:
      | signal |
      | KILL   |
      | TERM   |

  Scenario: When the parent is killed, nothing goes on at the far end
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the far end has the settings: {tools: {sandbox: {writable: ["{outside}/../bin/alive", "{outside}/../bin/leash"]}}}
    And the model answers "Work" with: call run_command {"command": "linger"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And linger has started
    And the agent is killed with SIGKILL
    Then no process of linger is left

  Scenario: When the parent is killed, a scheduler's client gets to take its job back
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the file "{outside}/far/before" holds "trap 'echo withdrawn > job; exit' TERM; linger & wait"
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "far"}
    And linger has started
    And the agent is killed with SIGKILL
    Then no process of linger is left
    And the file "{outside}/far/job" reads "withdrawn\n"

  Scenario: A child waits in the scheduler's queue with its time stopped, and a stop takes it out
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the file "{outside}/far/before" holds "loiter"
    And the model answers "Busy" with: stall
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Work", "description": "a", "runner": "far", "background": true, "timeout_seconds": 1}
      call spawn_agent {"agent": "general", "prompt": "Busy", "description": "b", "timeout_seconds": 2}
      """
    And linger has started
    Then the task bg_2 has timed_out
    And the task bg_1 is queued
    When the turn ends with end_turn
    And the user says "/stop bg_1"
    Then no process of linger is left

  Scenario: A workflow runs as many there as the runner allows, and tries a lost agent again
    Given the settings: {tools: {permission_mode: bypass}, subagents: {max_concurrent: 1}}
    And a runner far with: {max_concurrent: 3}
    And the file "{outside}/far/before" holds "mkdir failed 2>/dev/null && exit 1"
    And the model answers "Write" with:
      """
      gather 3
      and call run_command {"command": "mktemp made-XXXXXX"}
      """
    When the model calls run_workflow {"script": "export const meta = {name: 'far', description: 'd'}\nawait parallel([1, 2, 3].map(n => () => agent('Write ' + n, {runner: 'far'})))\nreturn await land()"}
    Then the result contains "Agents: 3 succeeded, 0 failed"
    When the operator runs: ls made-* | wc -l
    Then stdout reads "3\n"

  Scenario: A workflow whose runner stays away ends, and can be resumed
    Given the setting tools.permission_mode is bypass
    And a runner far with: {retries: 1}
    And the file "{outside}/far/before" holds "echo tried >> tries; exit 1"
    When the model calls run_workflow {"script": "export const meta = {name: 'far', description: 'd'}\nreturn await agent('Work', {runner: 'far'})"}
    Then the result contains 'status="failed"', "the runner far could not be used"
    And the file "{outside}/far/tries" reads "tried\ntried\n"
    When the operator runs: rm {outside}/far/before
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains 'status="succeeded"*Done.'

  Scenario: A host is a runner too
    Given the setting tools.permission_mode is bypass
    And a host
    And the settings: {httpserver: {remotes: [{name: office, url: "{host}", token: "{token}"}]}, runners: [{name: office, host: office}]}
    And the model answers "Work" with: call write {"path": "b.txt", "content": "two"}
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Work", "runner": "office"}
      call land {}
      """
    Then the file "b.txt" reads "two"
    And the child's system prompt contains "worktrees/received-"
    When the host gets SIGTERM
    And the model calls spawn_agent {"agent": "general", "prompt": "Again", "runner": "office"}
    Then the result contains "the runner office could not be used: the remote agent is not available"

  Scenario Outline: A spawn with <what> is refused
    Given the setting tools.permission_mode is bypass
    And a runner far with: <entry>
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "<guarded>", "hooks": [{"command": "true"}]}]}}'
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", <arguments>}
    Then the result contains "<refusal>"
    And no child was started

    Examples:
      | what              | arguments                     | entry              | guarded | refusal                                             |
      | an unknown runner | "runner": "near"              | {}                 | Task    | the runners are far                                 |
      | a fork            | "runner": "far", "fork": true | {}                 | Task    | leave fork out                                      |
      | a guard           | "runner": "far"               | {}                 | Bash    | cannot judge calls there*exempt_from: [hooks]       |
      | no such program   | "runner": "far"               | {command: [./run]} | Task    | is neither on PATH nor a file with an absolute path |

  Scenario: Only the user's own config declares runners, and only then is the model told
    Given the settings: {runners: []}
    And the file ".coddy/config.yaml" holds "runners: [{name: theirs, command: [sh]}]"
    And the setting tools.project_trust is allow
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "theirs"}
    Then the result contains "unknown runner"
    And the request lacks "The runners are"
    Given a runner far
    When the user says "Hello"
    Then the request contains "The runners are other machines: far."
