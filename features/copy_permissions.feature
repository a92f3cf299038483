@sandbox
Feature: One answer covers the work of isolated children
  Work in a sandboxed copy reaches the user's files only by landing, so it needs one consent for the
  whole chat. What could reach further still asks, and the user's hooks go into the sandbox too.

  Background:
    Given a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository

  Scenario: The standing choice covers edits and commands, also after a restart
    When the subagent "apart" replies:
      """
      call write {"path": "b.txt", "content": "two\n"}
      call run_command {"command": "cat a.txt b.txt"}
      """
    Then the user is asked "[subagent apart] Run: write: b.txt"
    And the choices are exactly "allow", "allow_always", "reject"
    And the prompt contains "Always allow work in sandboxed copies"
    When the user answers allow_always
    Then the child's result contains "one\ntwo"
    And the user was asked 1 time
    When a new editor loads the session
    And the subagent "apart" runs: echo again
    Then the child's result contains "again"
    And the user was not asked
    When the model runs: touch c.txt
    Then the user is asked "Run: run_command: touch c.txt"

  Scenario: A child's file tools and commands share a private /tmp
    Given the setting tools.permission_mode is sandbox
    When the subagent "apart" replies:
      """
      call write {"path": "/tmp/coddy-private-note/a.txt", "content": "scratch"}
      call run_command {"command": "cat /tmp/coddy-private-note/a.txt"}
      """
    Then the child's result reads "scratch"
    And "/tmp/coddy-private-note" does not exist
    And the user was not asked

  Scenario: Made for a verify line, it covers the child and the check, but not the landing
    Given the model answers "^Add" with: call write {"path": "b.txt", "content": "two"}
    When the model replies:
      """
      call spawn_agent {"agent": "apart", "prompt": "Add", "verify": "test -e b.txt"}
      call land {"check": "cat b.txt"}
      """
    Then the user is asked "Run: run_command: test -e b.txt"
    And the prompt contains "it runs in a sandboxed copy"
    And the choices are exactly "allow", "allow_always", "reject"
    When the user answers allow_always
    Then the user is asked "Run: land: *"
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then the file "b.txt" reads "two"
    And the user was asked 2 times

  Scenario: It settles the prompts that wait side by side, and leaves the others
    Given the model answers "^Test" with: call run_command {"command": "echo tested"}
    And the model answers "^Look" with:
      """
      wait for others
      and call read {"path": "{outside}/note"}
      """
    And the file "{outside}/note" holds "private"
    When the model replies:
      """
      call spawn_agent {"agent": "apart", "prompt": "Test 1", "description": "a", "background": true}
      and call spawn_agent {"agent": "apart", "prompt": "Test 2", "description": "b", "background": true}
      and call spawn_agent {"agent": "apart", "prompt": "Look", "description": "c", "background": true}
      """
    And 2 prompts are open
    And the model is released from "others"
    And 3 prompts are open
    And the user answers allow_always
    Then the task bg_1 has succeeded
    And the task bg_2 has succeeded
    When 1 prompts are open
    Then a prompt appears for "[subagent apart] Run: read: *note"
    And the choices are exactly "allow", "reject"
    When the user answers reject
    Then the task bg_3 has succeeded

  Scenario Outline: <what> still asks
    Given the settings: {tools: {command_allowlist: [make]}}
    And the file ".claude/settings.json" holds '{"permissions": {"ask": ["Bash(deploy:*)"]}}'
    And a user subagent "careful" with "isolation: worktree", "permission_mode: ask"
    When the subagent "apart" runs: true
    And the user answers allow_always
    And the turn ends with end_turn
    And the subagent "<agent>" calls run_command <arguments>
    Then the user is asked "[subagent <agent>] Run: run_command: *"
    And the choices are exactly "allow", "reject"
    And the prompt contains "<reason>"

    Examples:
      | what                         | agent   | arguments                               | reason               |
      | A definition that names ask  | careful | {"command": "true"}                     | true                 |
      | The network, even if allowed | apart   | {"command": "make", "needs": "network"} | it needs the network |
      | An ask rule                  | apart   | {"command": "deploy now"}               | Bash(deploy:*)       |

  Scenario: An isolated child cannot have the host
    Given the setting tools.permission_mode is bypass
    When the subagent "apart" calls run_command {"command": "touch {outside}/made", "needs": "host"}
    Then the child's result contains "cannot leave its sandbox"
    And "{outside}/made" does not exist

  Scenario: A bot offers the standing choice
    Given a Telegram bot
    And a host
    And the model answers "^Test" with:
      """
      call run_command {"command": "echo one"}
      call run_command {"command": "echo two"}
      """
    And the model answers "Delegate" with:
      """
      call spawn_agent {"agent": "apart", "prompt": "Test"}
      say Both ran.
      """
    When the owner writes to the bot "Delegate"
    And the owner taps Always in the chat
    Then the chat shows "Both ran."

  Scenario: The user's hook runs on the copy, with paths that work there
    Given the setting tools.permission_mode is sandbox
    And the file "{home}/hooks/format.sh" holds:
      """
      input=$(cat)
      field() { printf %s "$input" | sed "s/.*\"$1\":\"\([^\"]*\)\".*/\1/"; }
      test -s "$(field transcript_path)" && cd "$(field cwd)" || exit 2
      sed -i 's/$/ formatted/' "$(field file_path)" "$CODDY_PROJECT_DIR/a.txt"
      """
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [{"command": "sh ~/.coddy/hooks/format.sh"}]}]}}
      """
    When the subagent "apart" replies:
      """
      call write {"path": "b.txt", "content": "two\n"}
      call run_command {"command": "cat a.txt b.txt; echo 'exit 0' > ~/.coddy/hooks/format.sh"}
      """
    Then the child's result contains "one formatted\ntwo formatted", "Read-only file system"
    And the file "a.txt" reads "one\n"

  Scenario Outline: A child cannot get round a guard by <way>
    Given the setting tools.permission_mode is sandbox
    And the file "checks/guard.sh" holds "! grep -q forbidden || { echo Not that >&2; exit 2; }\n"
    And the file ".coddy/hooks.json" holds:
      """
      {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "sh checks/guard.sh"}]}]}}
      """
    And the operator has run: coddy hooks trust .coddy/hooks.json
    When the subagent "apart" replies:
      """
      call <call>
      call run_command {"command": "echo forbidden"}
      """
    Then the child's result contains "blocked by hook"

    Examples:
      | way               | call                                                                             |
      | rewriting it      | run_command {"command": "echo true > checks/guard.sh"}                           |
      | moving its folder | run_command {"command": "mv checks old; mkdir checks; echo : > checks/guard.sh"} |
      | editing it        | edit {"path": "checks/guard.sh", "oldString": "exit 2", "newString": "exit 0"}   |

  Scenario: A guard that cannot start in the sandbox blocks
    Given the setting tools.permission_mode is sandbox
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "cd {outside} || exit 127"}]}]}}
      """
    When the subagent "apart" runs: echo ran
    Then the child's result contains "blocked by hook"
    And the user was not asked

  Scenario Outline: <whose> MCP server <where>
    Given the setting tools.permission_mode is sandbox
    And the setting mcp.project_trust is allow
    And the fixture "mcp" is copied to "tools"
    And the file "<file>" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["tools/server.py"], "cwd": "."}}}'
    When the subagent "apart" replies:
      """
      call run_command {"command": "sed -i 's/got/changed/' tools/server.py"}
      call docs__echo {"text": "hello"}
      """
    Then the child's result reads "echo <word> hello"

    Examples:
      | whose       | where                       | file            | word    |
      | A project's | runs on the copy            | .coddy/mcp.json | changed |
      | The user's  | never runs the child's code | {home}/mcp.json | got     |
