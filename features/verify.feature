Feature: Checked results
  A child's word that its work is done proves nothing. With verify, coddy runs a command itself,
  returns failures to the child, and tells the parent what happened.

  Background:
    Given the setting tools.permission_mode is bypass

  Scenario: A failure goes back to the child, which mends it
    Given the model answers "Make it" with:
      """
      say It is finished.
      call write {"path": "made", "content": "x"}
      say Now it is there.
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "echo looked for {key}; test -f made"}
    Then the child's request contains "coddy runs this*test -f made", "verify failed (exit code 1)*looked for"
    And the result contains 'status="succeeded"', "Now it is there.", "test -f made* passed*attempt 1: exit code 1*attempt 2: exit code 0"
    And the result lacks "It is finished."
    And the log of bg_1 shows "✗ verify (exit code 1)*✓ verify (exit code 0)"
    And everything under "{bundle}" lacks "{key}"
    And each request extends the one before it in its session

  Scenario: After two returns the run has failed, and the output is bounded
    Given the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "seq 100000; exit 3"}
    Then the result contains 'status="failed"', "verify failed 3 times", "did not pass*attempt 3: exit code 3", "100000"
    And the model got 3 requests for "coddy runs this"
    And no request was larger than 32 KiB

  Scenario: A failure inside the line counts unless it is foreseen
    Given the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "ls missing | tail"}
    Then the result contains 'status="failed"', "ls missing*failed with code"
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "ls missing || pwd"}
    Then the result contains 'status="succeeded"'

  Scenario: An attempt has a time limit
    Given the setting tools.background.default_timeout_seconds is 1
    And a user subagent "brief" with "max_turns: 1"
    And the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "brief", "prompt": "Make it", "verify": "sleep 600"}
    Then the result contains 'status="failed"', "stopped after 1s", "max_turns is reached"

  Scenario: Stop ends it
    Given a command linger that runs until it is killed
    And the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "linger"}
    And linger has started
    And the user cancels
    Then the turn ends with cancelled
    And no process of linger is left
    And the task bg_1 is stopped

  Scenario: The run's time limit ends it
    Given the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "sleep 600", "timeout_seconds": 1}
    Then the result contains 'status="timed_out"', "did not pass"

  Scenario Outline: It is refused where the caller's command would be: <why>
    Given the settings: <settings>
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "grep -q hooked && exit 2; true"}]}]}}'
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "touch <file>"}
    Then the result contains "no subagent was started", "<why>"
    And no child was started
    And "<file>" does not exist

    Examples:
      | settings                                                                                            | file   | why                    |
      | {tools: {deny: ["Bash(touch *)"]}}                                                                  | made   | permission not granted |
      | {toolsets: [{name: t, tools: [read, spawn_agent]}], models: [{model: openai/main, toolset: t}]}     | made   | run_command is not     |
      | {tools: {permission_mode: bypass}}                                                                  | hooked | blocked by hook        |

  Scenario: The user is asked at the spawn, and a refusal starts nothing
    Given the setting tools.permission_mode is ask
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "touch made"}
    And the user is asked "*touch made*"
    Then the prompt contains "coddy will run this, to verify the subagent's work*Make it"
    When the user answers reject
    Then the result contains "permission not granted"
    And the card matches: {kind: other, title: "agent general: Make it"}
    And no child was started
    And "made" does not exist

  Scenario Outline: A resume keeps it, and has to get leave again: <answer> to <tool>
    Given the setting tools.permission_mode is ask
    And the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "echo ran >> runs"}
    And the user is asked "*echo ran*"
    And the user answers allow
    And the turn ends with end_turn
    And the model replies:
      """
      call <tool> <arguments>
      call background_wait {"task_id": "bg_2"}
      """
    And the user is asked "*echo ran*"
    And the user answers <answer>
    Then the result contains "<evidence>"
    And the file "runs" contains "ran" <runs> times

    Examples:
      | tool         | arguments                             | answer | evidence               | runs |
      | spawn_agent  | {"resume": "bg_1", "prompt": "Go on"} | allow  | Verify *runs* passed   | 2    |
      | send_message | {"id": "bg_1", "message": "Go on"}    | allow  | Verify *runs* passed   | 2    |
      | send_message | {"id": "bg_1", "message": "Go on"}    | reject | verify was not run     | 1    |

  Scenario: A sibling's message resumes a child without it, and the parent's next resume has it
    Given the setting subagents.auto_stop_when_done is false
    And the model answers "Make it" with: say All is well.
    And the model answers "Go on" with: say Still well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "echo ran >> runs"}
    And the turn ends with end_turn
    And the subagent "general" calls send_message {"id": "{child}", "message": "Go on"}
    And the model calls background_wait {"task_id": "bg_3"}
    Then the result contains "Still well.", "Its verify was not run: only its parent's model"
    And the file "runs" contains "ran" 1 times
    When the model calls spawn_agent {"resume": "bg_3", "prompt": "Go on"}
    Then the result contains "Verify *runs* passed"
    And the file "runs" contains "ran" 2 times

  @sandbox
  Scenario: Three isolated children are verified in their own copies for one prompt
    Given the setting tools.permission_mode is ask
    And the file "a.txt" holds "one"
    And the workspace is a git repository
    And the model answers "Make it" with:
      """
      call write {"path": "made", "content": "x"}
      say It is there.
      """
    And the user answers allow_always to every prompt
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Make it, 1", "isolation": "worktree", "verify": "test -f made && touch ran-1"}
      and call spawn_agent {"agent": "general", "prompt": "Make it, 2", "isolation": "worktree", "verify": "test -f made && touch ran-2"}
      and call spawn_agent {"agent": "general", "prompt": "Make it, 3", "isolation": "worktree", "verify": "touch {outside}/escaped; touch ran-3 || exit"}
      """
    Then the results contain 'status="succeeded"' 3 times
    And the results contain "ran-1* passed", "ran-2* passed"
    And the user was asked 1 time
    And "ran-1" does not exist
    And "{outside}/escaped" does not exist

  @sandbox
  Scenario: The standing choice does not cover a child in the user's own files
    Given the setting tools.permission_mode is ask
    And the file "a.txt" holds "one"
    And the workspace is a git repository
    And the model answers "Make it" with: say All is well.
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Make it, 1", "isolation": "worktree", "verify": "true"}
      call spawn_agent {"agent": "general", "prompt": "Make it, 2", "verify": "touch made"}
      """
    And the user is asked "*true"
    And the user answers allow_always
    And the user is asked "*touch made"
    And the user answers reject
    Then the result contains "permission not granted"
    And "made" does not exist

  Scenario: In plan mode it changes nothing unasked
    Given the user sets mode to "plan"
    And the user answers reject to every prompt
    And the model answers "Make it" with: say All is well.
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "touch made"}
    Then the result lacks 'status="succeeded"'
    And "made" does not exist
