Feature: Tasks in the background
  Long work should not hold up the conversation. A child or a command can run on as a task, which
  the model follows with its tools and the user sees and stops without the model.

  Background:
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And a woken model replies: say I have the news.

  Scenario: A background spawn answers at once and outlasts the turn
    When a background child replies: stall
    Then the result reads:
      """
      Started subagent general as background task bg_1 (child session sess_*).
      Hard timeout 30m.
      You will be woken with the outcome when it finishes, so you can end your turn now.
      """
    When the model calls background_list {}
    Then the result contains "bg_1 [running] agent general: chore"

  Scenario: What holds for all the spawns of a reply is said once
    Given the model answers "Dig" with: stall
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Dig 1", "background": true}
      and call spawn_agent {"agent": "general", "prompt": "Dig 2", "background": true}
      and call spawn_agent {"agent": "general", "prompt": "Dig 3", "background": true, "notify_on_finish": false}
      """
    Then the results contain "Started subagent" 3 times
    And the results contain "You will be woken" 1 time
    And the results contain "Nothing will wake you" 1 time

  Scenario: A definition can insist on the background
    Given a user subagent "slow" with "background: true"
    When the subagent "slow" replies: stall
    Then the result contains "Started subagent slow as background task bg_1"

  Scenario: Waiting returns the log, which ends in the report
    Given the model answers "Survey" with:
      """
      call glob {"pattern": "*.rs"}
      and call read {"path": "missing.txt"}
      say Four modules.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "background": true, "notify_on_finish": false}
      call background_wait {"task_id": "bg_1"}
      """
    Then the result lacks "starting"
    And the result contains "→ glob", "✓ glob", "✗ read (failed)", "=== subagent report ==="
    And the result contains "outcome: end_turn | turns: 2", "--- report ---\nFour modules."

  Scenario: A wait that runs out leaves the task running
    When a background child replies: stall
    And the model calls background_wait {"task_id": "bg_1", "timeout_seconds": 1}
    Then the result contains "bg_1 [running]"

  Scenario: The model reads a running command's output, then stops it
    When the model calls run_command {"command": "seq 101 103; linger", "background": true}
    And linger has started
    And the log of bg_1 shows "103"
    And the model calls background_output {"task_id": "bg_1", "tail_lines": 2}
    Then the result reads "bg_1 [running] *)\n102\n103"
    When the model calls background_stop {"task_id": "bg_1"}
    Then the result contains "bg_1 [stopped]"
    And no process of linger is left
    And the file "{bundle}/background/bg_1/meta.json" matches: {kind: command, status: stopped}
    And the file "{bundle}/background/bg_1/output.log" contains "101\n102\n103"

  Scenario: A background command is held to its time limit
    When the model calls run_command {"command": "linger", "background": true, "timeout_seconds": 1}
    And the editor shows "I have the news."
    Then the request contains "bg_1 [timed_out]"
    And no process of linger is left

  Scenario: A foreground command that overruns becomes a task, and loses no output
    Given the operator has run: mkfifo gate
    When the model calls run_command {"command": "seq 101 102; cat gate", "timeout_seconds": 1}
    Then the result contains "bg_1"
    When the operator has run: echo the rest > gate
    And the editor shows "I have the news."
    Then the request contains "bg_1 [succeeded]"
    And the file "{bundle}/background/bg_1/output.log" reads "101\n102\nthe rest\n"
    And the file "{bundle}/background/bg_1/meta.json" matches: {timeout_seconds: 0}

  Scenario: A server outlasts the limits of other tasks
    Given the settings: {tools: {background: {default_timeout_seconds: 1, max_timeout_seconds: 1}}}
    When the model calls run_command {"command": "linger", "background": true, "expected_seconds": 1}
    Then the result contains "No time limit."
    When the model calls background_wait {"task_id": "bg_1", "timeout_seconds": 2}
    Then the result contains "bg_1 [running]"
    When the editor quits
    Then no process of linger is left

  Scenario: The user can limit every background command
    Given the setting tools.background.max_command_seconds is 1
    When the model calls run_command {"command": "linger", "background": true, "timeout_seconds": 999}
    And the editor shows "I have the news."
    Then the request contains "Hard timeout 1s", "bg_1 [timed_out]"

  Scenario: A command that nobody stays for has a limit, and ends with its script
    Given the model answers "Serve" with: call run_command {"command": "linger", "background": true}
    When the operator runs: coddy -p Serve
    Then the request contains "Hard timeout 1h"
    And no process of linger is left

  Scenario: Commands and children each have slots of their own
    Given the settings: {tools: {background: {max_concurrent: 1, max_commands: 1}}}
    When the model calls run_command {"command": "linger", "background": true}
    And a background child replies: stall
    Then the result contains "Started subagent general as background task bg_2"
    When the model calls run_command {"command": "touch made", "background": true}
    Then the result contains "tools.background.max_commands"
    And "made" does not exist
    When the model calls background_stop {"task_id": "bg_1"}
    And the model calls run_command {"command": "linger", "background": true}
    Then the result contains "Started background task bg_3"

  Scenario: Where there can be no tasks, a command has the time of one
    Given the settings: {tools: {background: {enable: false, default_timeout_seconds: 1}}}
    When the model runs: linger
    Then the result contains "stopped after 1s"
    And no process of linger is left

  Scenario: A model with a small context gets both ends of a long line
    Given the settings: {models: [{model: openai/main, max_context_tokens: 32768}]}
    When the model replies:
      """
      call run_command {"command": "printf 'fir%s%040000d la%s' st 0 st", "background": true}
      call background_wait {"task_id": "bg_1"}
      """
    Then the results contain "first0*0 last"
    And no request was larger than 32 KiB

  Scenario: One that overruns in a full session is stopped
    Given the setting tools.background.max_commands is 1
    When the model calls run_command {"command": "tail -f /dev/null", "background": true}
    And the model calls run_command {"command": "linger", "timeout_seconds": 1}
    Then the result contains "tools.background.max_commands"
    And no process of linger is left

  Scenario Outline: A spawn past <cap> is refused by that name, until a task ends
    Given the setting <cap> is 1
    When a background child replies: stall
    And a background child replies: stall
    Then the result contains "<cap>", "background_wait"
    And the result lacks "<other>"
    When the user says "/stop all"
    And the model spawns "general"
    Then the result contains 'status="succeeded"'

    Examples:
      | cap                             | other                           |
      | subagents.max_concurrent        | tools.background.max_concurrent |
      | tools.background.max_concurrent | subagents.max_concurrent        |

  Scenario Outline: <tool> names a task that does not exist
    When the model calls <tool> {"task_id": "bg_9"}
    Then the result contains "bg_9"
    And the card matches: {status: failed}

    Examples:
      | tool              |
      | background_output |
      | background_wait   |
      | background_stop   |

  Scenario: Stop ends the turn and leaves a background child at work
    When a background child replies:
      """
      wait for go
      and say Four modules.
      """
    And the model calls background_wait {"task_id": "bg_1"}
    And 1 running card shows "bg_1"
    And the user cancels
    Then the turn ends with cancelled
    When the model is released from "go"
    Then the editor shows "I have the news."
    And the request contains "bg_1 [succeeded]", "Four modules."

  Scenario: The user lists and stops tasks without the model, which learns of it later
    When the model calls run_command {"command": "linger", "background": true}
    And linger has started
    And the model calls run_command {"command": "tail -f /dev/null", "background": true}
    And the user says "/tasks"
    Then the answer contains "bg_1 [running] linger", "bg_2 [running] tail"
    When the user says "/stop bg_1"
    Then the answer contains "bg_1 [stopped]"
    And no process of linger is left
    And the task bg_2 is running
    When the user says "/stop all"
    Then the answer contains "bg_2 [stopped]"
    And the model got 4 requests
    When the model replies: say Going on.
    Then the request contains "bg_1 [stopped]", "bg_2 [stopped]"

  Scenario Outline: <command> explains itself
    When the user says "<command>"
    Then the answer contains "<answer>"
    And the model got 0 requests

    Examples:
      | command   | answer          |
      | /tasks    | no tasks        |
      | /stop all | Nothing to stop |

  Scenario: A client reads a running child's record, log and transcript, and stops it
    When a background child replies:
      """
      call glob {"pattern": "*.rs"}
      stall
      """
    And the log of bg_1 shows "✓ glob"
    And the editor requests _coddy/tasks/list: {sessionId: "{session}"}
    Then the response matches:
      """
      tasks:
        - id: bg_1
          kind: agent
          status: running
          session_id: "{session}"
          tool_call_id: call_*
          pid: null
          agent: {name: general, session_id: "{child}"}
      """
    When the editor requests _coddy/transcript: {sessionId: "{child}"}
    Then the response matches: {parentSessionId: "{session}"}
    And the response contains "Errand 1.", "glob"
    When the editor requests _coddy/tasks/stop: {sessionId: "{session}", taskId: bg_1}
    Then the response matches: {task: {status: stopped}}
    When the editor requests _coddy/tasks/output: {sessionId: "{session}", taskId: bg_9}
    Then the error contains "bg_9"

  Scenario: What a child leaves running is stopped before it reports
    Given the setting subagents.max_depth is 2
    And the model answers "Ponder" with: stall
    When the subagent "general" replies:
      """
      call run_command {"command": "linger", "background": true}
      call spawn_agent {"agent": "general", "prompt": "Ponder", "description": "chore", "background": true}
      wait for go
      and say Left two behind.
      """
    And linger has started
    And the model is working on "Ponder"
    And the model is released from "go"
    Then the result contains 'status="succeeded"', "Left two behind."
    And the file "{bundle}/subagents/{child}/background/bg_1/meta.json" matches: {status: stopped}
    And the file "{bundle}/subagents/{child}/background/bg_2/meta.json" matches: {status: stopped}
    And no process of linger is left
    And no connection to the model is left

  Scenario: Deleting a session stops its whole tree first
    Given the setting subagents.max_depth is 2
    And the model answers "Build" with: call run_command {"command": "linger"}
    When a background child replies: call spawn_agent {"agent": "general", "prompt": "Build"}
    And linger has started
    And the editor requests session/delete: {sessionId: "{session}"}
    Then the response matches: {}
    And no process of linger is left
    When the editor quits
    Then "{bundle}" does not exist

  Scenario: Only a part of a long log reaches the model and the editor
    When the model replies:
      """
      call run_command {"command": "printf %0500000d 0 | tr 0 x", "background": true, "notify_on_finish": false}
      call background_wait {"task_id": "bg_1"}
      """
    Then the result contains "Long lines are cut. All 500000 bytes", "x[… 499001 bytes …]x"
    When the editor requests _coddy/tasks/output: {sessionId: "{session}", taskId: bg_1}
    Then the response contains "{33 KiB}" 7 times

  Scenario Outline: The news of a command has only the end of <output>
    When the model calls run_command {"command": "<command>", "background": true}
    And the editor shows "I have the news."
    Then the request contains "<kept>"
    And the request lacks "<dropped>"

    Examples:
      | output      | command                    | kept   | dropped  |
      | many lines  | seq -f line%g 101 121      | line102 | line101  |
      | a long line | printf %s%04096d first 0  | 0000   | t00000   |
