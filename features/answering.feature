Feature: Answers that a button cannot give
  A refusal can say what to do instead. A change of permission mode, or /allow, settles the requests
  that wait, so that ten children need not be answered ten times.

  Rule: A refusal can carry a reason

    Scenario: In the answer's _meta, to a child too, and without keys
      When the subagent "general" runs: touch made
      And the editor responds to the prompt: {result: {outcome: {outcome: selected, optionId: reject}, _meta: {coddy: {reason: "Use make, not {key}"}}}}
      Then the child's result contains "rejected*The user says: Use make, not [redacted by coddy]"
      And "made" does not exist

    Scenario: By /deny
      When the model runs: touch made
      And the user is asked "Run: run_command: touch made"
      And the user adds "/deny use make"
      Then the editor shows "Rejected: Run: run_command: touch made"
      And the prompt is withdrawn
      And the result contains "The user says: use make"
      And "made" does not exist

    Scenario Outline: <command> says when nothing waits
      When the user says "<command>"
      Then the turn fails
      And the error contains "no permission request waits"

      Examples:
        | command    |
        | /deny stop |
        | /allow     |

  Rule: A permission mode applies at once

    Scenario: To a child's waiting request and its later calls, and back again
      When the subagent "general" replies:
        """
        call run_command {"command": "touch one"}
        call run_command {"command": "touch two"}
        say Halfway.
        and wait for go
        and call run_command {"command": "touch three"}
        """
      And the user is asked "[subagent general] Run: run_command: touch one"
      And the user sets permission_mode to "bypass"
      Then the prompt is withdrawn
      When children have made 3 requests
      And the user sets permission_mode to "ask"
      And the model is released from "go"
      Then the user is asked "[subagent general] Run: run_command: touch three"
      When the user answers reject
      Then "two" exists
      And the user was asked 2 times

    Scenario: Never past a definition's own mode
      Given a user subagent "editor" with "permission_mode: accept_edits"
      When the subagent "editor" replies:
        """
        call write {"path": "one", "content": "x"}
        call run_command {"command": "touch two"}
        """
      And the user is asked "[subagent editor] Run: write: one"
      And the user sets permission_mode to "bypass"
      Then a prompt appears for "[subagent editor] Run: run_command: touch two"
      When the user answers reject
      Then "one" exists
      And "two" does not exist

    Scenario: A request that the new mode does not cover goes on waiting
      When the model runs: touch made
      And the user is asked "Run: run_command: touch made"
      And the user sets permission_mode to "accept_edits"
      And the user answers reject
      Then "made" does not exist

    @sandbox
    Scenario: A command that waits moves into the sandbox
      When the model runs: touch made {outside}/escaped
      And the user is asked "Run: run_command: touch *"
      And the user sets permission_mode to "sandbox"
      Then the prompt is withdrawn
      And "made" exists
      And "{outside}/escaped" does not exist

    Scenario: To a landing
      Given the file "a.txt" holds "old"
      And the workspace is a git repository
      And the model answers "Add it" with: call write {"path": "b.txt", "content": "new"}
      When the model calls spawn_agent {"agent": "general", "prompt": "Add it", "isolation": "worktree"}
      And the user answers allow
      And the model calls land {}
      And the user is asked "Run: land: *"
      And the user sets permission_mode to "accept_edits"
      Then the prompt is withdrawn
      And "b.txt" exists

    Scenario: To the user's own landing
      Given the file "a.txt" holds "old"
      And the workspace is a git repository
      And the model answers "Add it" with: call write {"path": "b.txt", "content": "new"}
      When the model calls spawn_agent {"agent": "general", "prompt": "Add it", "isolation": "worktree"}
      And the user answers allow
      And the user says "/land"
      And the user is asked "Run: land: *"
      And the user sets permission_mode to "accept_edits"
      Then the prompt is withdrawn
      And "b.txt" exists

  Rule: /allow makes a grant for the chat

    Scenario: From a child's request, for its siblings and after a restart
      Given the model answers "Job 1" with: call run_command {"command": "touch one"}
      And the model answers "Job 2" with: call run_command {"command": "touch two"}
      When the model replies:
        """
        call spawn_agent {"agent": "general", "prompt": "Job 1"}
        and call spawn_agent {"agent": "general", "prompt": "Job 2"}
        """
      And the user is asked "[subagent general] Run: run_command: touch *"
      And the user adds "/allow"
      Then the editor shows "Granted for this chat: `touch`, with any further arguments"
      And the prompt is withdrawn
      And the user was asked 1 time
      And "one" exists
      And "two" exists
      When a new editor loads the session
      And the model runs: touch three
      Then "three" exists

    Scenario: Of several requests it answers only those that the named grant covers
      Given a woken model replies: say Noted.
      And the model answers "Job 1" with:
        """
        wait for go
        and call run_command {"command": "touch one"}
        """
      And the model answers "Job 2" with:
        """
        wait for go
        and call run_command {"command": "touch two"}
        """
      And the model answers "Job 3" with:
        """
        wait for go
        and call run_command {"command": "mkdir three"}
        """
      When the model replies:
        """
        call spawn_agent {"agent": "general", "prompt": "Job 1", "description": "a", "background": true}
        and call spawn_agent {"agent": "general", "prompt": "Job 2", "description": "b", "background": true}
        and call spawn_agent {"agent": "general", "prompt": "Job 3", "description": "c", "background": true}
        """
      And the turn ends with end_turn
      And the model is released from "go"
      And 3 prompts are open
      And the user adds "/allow"
      Then what was added fails
      And the error contains "say which", "/allow touch", "/allow mkdir three"
      When the user adds "/allow touch"
      And 1 prompt is open
      Then the user is asked "*mkdir three"
      When the user answers reject
      And the task bg_1 has succeeded
      And the task bg_2 has succeeded
      Then "one" exists
      And "two" exists

    Scenario: The whole line grants only that line
      When the model replies:
        """
        call run_command {"command": "touch one"}
        call run_command {"command": "touch two"}
        """
      And the user is asked "*touch one"
      And the user adds "/allow touch one"
      Then the editor shows "exactly `touch one`, in {workspace}"
      When a prompt appears for "*touch two"
      And the user answers reject
      Then "one" exists

    Scenario: It says that a stricter child will ask again
      Given the setting tools.permission_mode is accept_edits
      And a user subagent "careful" with "permission_mode: ask"
      When the subagent "careful" runs: touch made
      And the user is asked "*touch made"
      And the user adds "/allow"
      Then the editor shows "careful does not use the chat's grants"

    Scenario: It grants nothing for a request that must be looked at each time
      When the model calls write {"path": ".coddy/agents/a.md", "content": "x"}
      And the user is asked "Run: write: *"
      And the user adds "/allow"
      Then what was added fails
      And the error contains "no grant can cover"
      When the user answers reject
      Then ".coddy/agents/a.md" does not exist
