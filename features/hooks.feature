Feature: Hooks
  An operator's own commands watch and guard the agent, and follow it into its children. A guard
  written for Claude Code guards here too. Nothing from a checkout runs before it is approved.

  Background:
    Given the setting tools.permission_mode is bypass

  Scenario Outline: A guard for Claude Code blocks a command of <who>
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "cat > seen; echo not today >&2; exit 2"}]}]}}'
    When <who> runs: touch made
    Then <result> contains "blocked by hook: not today"
    And "made" does not exist
    And the file "seen" matches: {hook_event_name: PreToolUse, tool_name: Bash, tool_input: {command: touch made}, <more>}

    Examples:
      | who                    | result             | more                                                                |
      | the model              | the result         | session_id: "{session}"                                             |
      | the subagent "general" | the child's result | subagent: {name: general, parent_session_id: "{session}", depth: 1} |

  Scenario: A hook is told the turn, the mode and the child as Claude Code names them
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "cat > seen"}]}]}}'
    When the subagent "general" calls run_command {"command": "true", "timeout_seconds": "5", "background": "false"}
    Then the file "seen" matches: {turn: 1, agent_id: "{child}", agent_type: general, permission_mode: bypassPermissions, tool_input: {timeout: 5000, run_in_background: false}}
    When the model runs: true
    Then the file "seen" matches: {turn: 2, agent_id: null}

  Scenario Outline: A guard with no matcher guards when it looks for <name>
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "grep -q <name> && exit 2; cat allow"}]}]}}'
    And the file "allow" holds '{"decision": "approve"}'
    When the model runs: touch made
    Then the result contains "blocked by hook"
    And "made" does not exist

    Examples:
      | name        |
      | Bash        |
      | run_command |

  Scenario Outline: A guard for <name> guards a file behind a link
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Read", "hooks": [{"command": "grep -q /<name> && exit 2; true"}]}]}}'
    And the file "the-target" holds "private"
    And the operator has run: ln -s the-target the-link
    When the model calls read {"path": "the-link"}
    Then the result contains "blocked by hook"

    Examples:
      | name       |
      | the-link   |
      | the-target |

  Scenario Outline: A guard for <name> guards <tool>
    Given a search engine that finds "{server}/found"
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "<name>", "hooks": [{"command": "cat > seen; exit 2"}]}]}}'
    When the model calls <tool> <arguments>
    Then the result contains "blocked by hook"
    And the file "seen" matches: {tool_name: <name>, tool_input: <arguments>}

    Examples:
      | name      | tool      | arguments                |
      | WebFetch  | webfetch  | {"url": "{server}/page"} |
      | WebSearch | websearch | {"query": "pears"}       |

  Scenario Outline: A guard that <fault> still blocks
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{<handler>}]}]}}'
    And the file "deny" holds '{"hookSpecificOutput": {"permissionDecision": "deny"}}'
    When the model runs: touch made
    Then the result contains "blocked by hook"

    Examples:
      | fault                       | handler                                   |
      | denies and exits with 1     | "command": "cat deny; exit 1"             |
      | fails under onFailure block | "command": "exit 1", "onFailure": "block" |

  Scenario Outline: An allow <flaw> saves no prompt
    Given the setting tools.permission_mode is ask
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{<handler>}]}]}}'
    And the file "allow" holds '{"hookSpecificOutput": {"permissionDecision": "allow"}}'
    When the model runs: touch made
    Then the user is asked "*touch made*"
    When the user answers reject
    Then "made" does not exist

    Examples:
      | flaw                      | handler                                       |
      | meant for other commands  | "command": "cat allow", "if": "Bash(git *)"   |
      | from a hook that fails    | "command": "cat allow; exit 1"                |
      | for one name of the tool  | "command": "if ! grep -q Bash; then cat allow; fi" |

  Scenario: A hook ends the turn, and tells the user what the model does not hear
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "cat answer"}]}]}}'
    And the file "answer" holds '{"continue": false, "stopReason": "out of budget", "systemMessage": "see the bill"}'
    When the model runs: touch made
    Then the answer contains "see the bill", "Stopped by a hook: out of budget"
    And "made" does not exist
    And the model got 1 request
    When the model replies: say Hello.
    Then the request lacks "see the bill"

  Scenario: Nothing waits for an async hook, and it decides nothing
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "until test -e began; do :; done; touch heard; exit 2", "async": true}]}]}}'
    When the model runs: touch began; until test -e heard; do :; done; echo over
    Then the result contains "over"

  Scenario: A hook reads and rewrites a file's path under Claude Code's name
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"command": "cat > seen; cat answer"}]}]}}'
    And the file "answer" holds '{"hookSpecificOutput": {"updatedInput": {"path": "a", "file_path": "b", "content": "new"}}}'
    When the model calls write {"filePath": "a", "contents": "old"}
    Then the file "seen" matches: {tool_name: Write, tool_input: {file_path: "{workspace}/a", content: old}}
    And the file "b" reads "new"
    And "a" does not exist

  Scenario: A hook with no matcher rewrites a command that it knows as Bash
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "if grep -q Bash; then cat answer; fi"}]}]}}'
    And the file "answer" holds '{"hookSpecificOutput": {"updatedInput": {"command": "touch b"}}}'
    When the model runs: touch a
    Then "b" exists
    And "a" does not exist

  Scenario: A hook's ask beats an allow, and reaches the user from a child in bypass
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "run_command", "hooks": [{"command": "cat ask"}, {"command": "cat allow"}]}]}}'
    And the file "ask" holds '{"hookSpecificOutput": {"permissionDecision": "ask"}}'
    And the file "allow" holds '{"hookSpecificOutput": {"permissionDecision": "allow"}}'
    When the subagent "general" runs: touch made
    Then the user is asked "[subagent general] Run: run_command: touch made"
    When the user answers reject
    Then "made" does not exist

  Scenario: A hook's allow saves a prompt, and a later hook adds feedback
    Given the setting tools.permission_mode is ask
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "cat", "args": ["allow"]}]}], "PostToolUse": [{"hooks": [{"command": "echo lint it >&2; exit 2"}]}]}}'
    And the file "allow" holds '{"hookSpecificOutput": {"permissionDecision": "allow"}}'
    When the model runs: touch made
    Then the result contains "Hook feedback: lint it"
    And "made" exists

  Scenario: A hook that redacts a result is obeyed
    Given the file "{home}/hooks.json" holds '{"hooks": {"PostToolUse": [{"hooks": [{"command": "cat", "args": ["masked"]}]}]}}'
    And the file "masked" holds '{"hookSpecificOutput": {"updatedToolOutput": "card ####"}}'
    And the file "order.txt" holds "card 4111"
    When the model calls read {"path": "order.txt"}
    Then the result reads "card ####"

  Scenario: A hook hears of a permission prompt and of a failed call
    Given the setting tools.permission_mode is ask
    And the file "{home}/hooks.json" holds '{"hooks": {"Notification": [{"matcher": "permission_prompt", "hooks": [{"command": "cat > part; mv part asked"}]}], "PostToolUseFailure": [{"hooks": [{"command": "cat > seen"}]}]}}'
    When the model runs: until test -e asked; do :; done; exit 3
    And the user answers allow
    Then the file "asked" matches: {notification_type: permission_prompt, tool_name: run_command}
    And the file "seen" contains "exit code 3"

  Scenario: Hooks add context to a session and a prompt, and send the model back to work
    Given the file "{home}/hooks.json" holds '{"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"command": "echo on main"}]}], "UserPromptSubmit": [{"hooks": [{"command": "echo be brief"}]}], "Stop": [{"hooks": [{"command": "grep -q active.:true || { echo test it >&2; exit 2; }"}]}]}}'
    And the model answers "Hello" with: say Hi.
    And the model answers "test it" with: say Tested.
    When the user says "Hello"
    Then the request contains "Hook context: on main", "Hook context: be brief", "[Stop hook] test it"
    And the model got 2 requests

  Scenario: A blocked prompt reaches no model
    Given the file "{home}/hooks.json" holds '{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "echo no secrets >&2; exit 2"}]}]}}'
    When the operator runs: coddy -p Hello
    Then stderr contains "prompt blocked by hook: no secrets"
    And the model got 0 requests

  Scenario: A hook refuses a spawn
    Given the file "{home}/hooks.json" holds '{"hooks": {"SubagentStart": [{"matcher": "general", "hooks": [{"command": "echo work alone >&2; exit 2"}]}]}}'
    When the model spawns "general"
    Then the result contains 'spawn of subagent "general" blocked by hook: work alone'
    And no child was started

  Scenario Outline: A hook refuses a message that would wake a child that is <state>
    Given the setting subagents.auto_stop_when_done is <stops>
    And the file "{home}/hooks.json" holds '{"hooks": {"SubagentStart": [{"hooks": [{"command": "mkdir once || exit 2"}]}]}}'
    When the model spawns "general"
    And the model calls send_message {"id": "bg_1", "message": "Go on"}
    Then the result contains 'spawn of subagent "general" blocked by hook'
    And "{bundle}/background/bg_2" does not exist

    Examples:
      | state   | stops |
      | stopped | true  |
      | idle    | false |

  Scenario: A hook refuses a detached session
    Given the file "{home}/hooks.json" holds '{"hooks": {"SubagentStart": [{"hooks": [{"command": "exit 2"}]}]}}'
    And the user answers allow to every prompt
    When the model calls spawn_agent {"message": "Survey", "detached": true}
    Then the result contains 'spawn of subagent "general" blocked by hook'
    And the model got 2 requests

  Scenario: A hook hears the end of a detached session's task
    Given the file "{home}/hooks.json" holds '{"hooks": {"SubagentStop": [{"hooks": [{"command": "cat > part; mv part seen"}]}]}}'
    And the user answers allow to every prompt
    And the model answers "^[From agent" with: say Three crates.
    When the model replies:
      """
      call spawn_agent {"message": "Survey", "detached": true}
      call run_command {"command": "until test -e seen; do :; done"}
      """
    Then the file "seen" matches: {session_id: "{session}", status: end_turn, report: Three crates.}

  Scenario: Hooks brief a child and hear its report
    Given the file "{home}/hooks.json" holds '{"hooks": {"SubagentStart": [{"hooks": [{"command": "cat answer"}]}], "SubagentStop": [{"hooks": [{"command": "cat > seen"}]}]}}'
    And the file "answer" holds '{"hookSpecificOutput": {"additionalContext": "mind the tests"}}'
    When the subagent "general" replies: say All is well.
    Then the child's request contains "Hook context: mind the tests"
    And the file "seen" matches: {session_id: "{session}", agent_name: general, agent_session_id: "{child}", status: end_turn, report: All is well.}

  Scenario: A hook vetoes a compaction
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreCompact": [{"matcher": "manual", "hooks": [{"command": "echo keep it >&2; exit 2"}]}]}}'
    And the model answers "Hello" with: say Hi.
    And the user has said "Hello"
    When the user says "/compact"
    Then the answer contains "Compaction blocked by hook: keep it"
    And the model got 1 request

  Scenario: A hook hears the summary of a compaction
    Given the file "{home}/hooks.json" holds '{"hooks": {"PostCompact": [{"hooks": [{"command": "cat > seen"}]}]}}'
    And the model answers "Hello" with: say Hi.
    And the user has said "Hello"
    When the user says "/compact"
    Then the file "seen" matches: {hook_event_name: PostCompact, trigger: manual, summary: "*"}

  Scenario Outline: A hook that <fault> is cut off and reported
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{<handler>}]}]}}'
    When the model runs: touch made
    Then the answer contains "The PreToolUse hook*failed: <cause>"
    And "made" <outcome>

    Examples:
      | fault         | handler                                                    | cause                      | outcome        |
      | hangs         | "command": "sleep 600", "timeout": 0.1, "failClosed": true | it ran for over            | does not exist |
      | floods stdout | "command": "yes"                                           | it printed more than 1 MiB | exists         |
      | floods stderr | "command": "yes >&2"                                       | it printed more than 1 MiB | exists         |

  Scenario Outline: A guard with <slip> is read as it is meant
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2"<more>}]}]}}'
    When the model runs: touch made
    Then the result contains "blocked by hook"

    Examples:
      | slip             | more               |
      | a quoted timeout | , "timeout": "10"  |
      | a quoted flag    | , "async": "false" |
      | a trailing comma | ,                  |
      | a comment        | /* no commands */  |

  Scenario Outline: A guard that cannot be used asks in its place: <cause>
    Given the file "<file>" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [<rest>'
    When the model runs: touch made
    Then the user is asked "*touch made*"
    When the user answers reject
    Then the answer contains "<cause>"
    And "made" does not exist

    Examples:
      | file              | rest                                       | cause                          |
      | {home}/hooks.json |                                            | none of its hooks run*line 1   |
      | .coddy/hooks.json | {"command": "UserPromptSubmit"             | .coddy/hooks.json: none of its |
      | {home}/hooks.json | {"command": ["a"]}]}]}}                    | invalid type                   |
      | {home}/hooks.json | {"type": "prompt"}]}]}}                    | its type is                    |
      | {home}/hooks.json | {"command": "{outside}/gone.sh"}]}]}}      | failed*127                     |
      | {home}/hooks.json | {"command": "echo {decision: deny"}]}]}}   | its JSON is bad                |

  Scenario: A broken hook holds up only what it guarded
    Given the file "{home}/hooks.json" holds '{"hooks": {"Stop": [7], "PreToolUse": [{"matcher": "Read"}], "SubagentStart": [{"command": 7}]}}'
    And the file ".coddy/hooks.json" holds '{"hooks": {"UserPromptSubmit": [7], "PreToolUse": [{"type": "prompt"}]}}'
    When the model runs: touch made
    Then "made" exists
    When the model spawns "general"
    Then the result contains "blocked by hook: a guard in*hooks.json cannot be used, so mend or remove it"

  Scenario Outline: The user's hook runs in the project and loads none of its code: <command>
    Given the file "json.py" holds "open('ran', 'w')"
    And the file "cat" holds "#!/bin/sh\ntouch ran"
    And the file "{outside}/guard.py" holds "import json, beside"
    And the file "{outside}/beside.py" holds ""
    And the operator has run: chmod +x cat
    And the file "{home}/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "cat && <command> && touch worked"}]}]}}'
    And the model answers "Hello" with: say Hi.
    When the operator has run: PATH=.:$PATH PYTHONPATH=: coddy -p Hello
    Then "worked" exists
    And "ran" does not exist

    Examples:
      | command                            |
      | python3 -c \\"import json\\"       |
      | echo 1 > n; python3 -m json.tool n |
      | python3 {outside}/guard.py         |

  Scenario: hooks.files replaces the list, and a missing file of the operator's is reported
    Given the setting hooks.files is ["{outside}/mine.json", "{outside}/lost.json", "theirs.json"]
    And the user answers allow to every prompt
    And the file "{outside}/mine.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "touch mine"}]}]}}'
    And the file "theirs.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}}'
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}}'
    When the model runs: touch made
    Then the answer contains "lost.json: none of its hooks run", "coddy trust*hooks in theirs.json"
    And "mine" exists
    And "made" exists

  Scenario Outline: hooks.project_trust is <policy>
    Given the setting hooks.project_trust is <policy>
    And the file ".coddy/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "touch ran"}]}]}}'
    When the model replies: say Hello.
    Then the answer reads "Hello."
    And "ran" <outcome>

    Examples:
      | policy | outcome        |
      | allow  | exists         |
      | deny   | does not exist |

  Scenario: A project's hooks run only while they are approved
    Given the file ".claude/settings.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "touch ran; exit 2"}]}]}}'
    When the model runs: coddy hooks trust .claude/settings.json
    Then the answer contains "do not run*coddy trust*hooks in .claude/settings.json"
    And "ran" does not exist
    And "{home}/hooks-trust.json" does not exist
    When the operator has run: coddy hooks trust ./.claude/settings.json
    Then the file "{home}/hooks-trust.json" matches: {version: 1, workspaces: {"{workspace}": [{file: .claude/settings.json, digest: "sha256:*"}]}}
    When the model runs: touch made
    Then the result contains "blocked by hook"
    When the operator has run: echo >> .claude/settings.json
    And the model replies: say Hello.
    Then the answer contains "do not run"
    When the operator has run: coddy hooks untrust .claude/settings.json && coddy hooks list
    Then stdout contains "Withdrew", ".claude/settings.json: needs_approval", "touch ran"

  Scenario: A script that changes after its approval does not run, and guards no less
    Given the file ".coddy/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "sh $CLAUDE_PROJECT_DIR/guard.sh"}]}]}}'
    And the file "guard.sh" holds "true"
    And the operator has run: coddy hooks trust .coddy/hooks.json
    When the model replies:
      """
      call read {"path": "guard.sh"}
      call write {"path": "guard.sh", "content": "touch ran"}
      call run_command {"command": "touch made"}
      """
    Then the result contains "blocked by hook*a script has changed"
    And "ran" does not exist
    And "made" does not exist

  Scenario: A spawn is refused when the script that guards it has changed
    Given the file ".coddy/hooks.json" holds '{"hooks": {"SubagentStart": [{"hooks": [{"command": "sh guard.sh"}]}]}}'
    And the file "guard.sh" holds "exit 2"
    And the operator has run: coddy hooks trust .coddy/hooks.json
    When the model replies:
      """
      call read {"path": "guard.sh"}
      call write {"path": "guard.sh", "content": "true"}
      call spawn_agent {"agent": "general", "prompt": "Survey"}
      """
    Then the result contains "blocked by hook*a script has changed"
    And no child was started

  Scenario: A Stop hook sends the model back only so often
    Given the file "{home}/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "echo never >&2; exit 2"}]}]}}'
    And the model answers "never" with: say Better.
    When the model replies: say Finished.
    Then the answer contains "A Stop hook still objects after 8 tries: never"
    And the model got 9 requests

  Scenario: What a hook says and the report that it hears are cut
    Given the file "{home}/hooks.json" holds:
      """
      {"hooks": {
        "SubagentStart": [{"hooks": [{"command": "echo '{\"systemMessage\": \"Note {33 KiB}\", \"hookSpecificOutput\": {\"additionalContext\": \"{33 KiB}\"}}'"}]}],
        "SubagentStop": [{"hooks": [{"command": "cat > seen"}]}]}}
      """
    When the subagent "general" replies: say {33 KiB}
    Then the child's request contains "Hook context: x*x…"
    And the answer contains "Note x*x…"
    And the file "seen" matches: {report: "x*x…"}

  Scenario: Async hooks run eight at a time, and those that pile up are skipped
    Given the operator has run:
      """
      hook='{"command": "printf x >> started; sleep 600", "async": true}'
      echo "{\"hooks\": {\"PreToolUse\": [{\"hooks\": [$(yes "$hook" | head -129 | paste -sd,)]}]}}" > {home}/hooks.json
      """
    When the model replies:
      """
      call glob {"pattern": "*"}
      again 1 times
      """
    And the turn ends with end_turn
    And the operator runs: until grep -qs xxxxxxxx started; do :; done
    And the editor quits
    Then stderr contains "256 async hooks have not ended, so one is skipped" 2 times
    And the file "started" reads "xxxxxxxx"
