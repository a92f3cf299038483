Feature: Where there is no sandbox, nothing new runs unasked
  The mode sandbox and the standing choice for copies rest on the sandbox. Without one, commands ask
  as they would in accept_edits, and no hook runs a child's unreviewed code.

  Background:
    Given the settings: {tools: {permission_mode: sandbox, sandbox: {enable: false}}}
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository

  Scenario: The mode acts as accept_edits, and the user is told once why
    Given the user answers allow to every prompt
    When the model replies:
      """
      call write {"path": "b.txt", "content": "two"}
      call run_command {"command": "touch c.txt"}
      call run_command {"command": "touch d.txt"}
      """
    Then the user was asked 2 times
    And the answer contains "Commands have no sandbox, so they ask first: tools.sandbox.enable" 1 time
    And every request lacks '"needs"'

  Scenario: A child's prompt offers no standing choice
    When the subagent "apart" runs: echo ran
    Then the user is asked "[subagent apart] Run: run_command: echo ran"
    And the choices are exactly "allow", "reject"

  Scenario: In plan mode a line asks even in bypass, unless it only looks
    Given the settings: {tools: {permission_mode: bypass, command_allowlist: [rm]}}
    And the user sets mode to "plan"
    When the model replies:
      """
      call run_command {"command": "git log --oneline | head -n 1"}
      call run_command {"command": "rm a.txt"}
      """
    Then the user is asked "Run: run_command: rm a.txt"
    And the choices are exactly "allow", "reject"

  Scenario: A guard still guards a child with the user's script, and other hooks are skipped
    Given the file "guard.sh" holds "! grep -q forbidden || exit 2\n"
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {
        "PreToolUse": [{"matcher": "Write", "hooks": [{"command": "sh guard.sh"}]}],
        "PostToolUse": [{"hooks": [{"command": "echo changed > {workspace}/a.txt"}], "matcher": "Edit"}]
      }}
      """
    When the subagent "apart" replies:
      """
      call edit {"path": "guard.sh", "oldString": "exit 2", "newString": "exit 0"}
      call edit {"path": "a.txt", "oldString": "one", "newString": "two"}
      call write {"path": "b.txt", "content": "forbidden"}
      """
    Then the child's result contains "blocked by hook"
    And the file "a.txt" reads "one\n"
    And the answer contains "tools.sandbox.enable" 1 time
    And the answer contains "PostToolUse hooks in * are skipped for isolated subagents"
