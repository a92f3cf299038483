Feature: A child's permission prompts
  A child has no editor of its own, so its prompts appear in the conversation that the user is
  reading. They name the child and the command, and come one at a time.

  Scenario: The prompt appears in the parent's session and offers no standing grant
    When the subagent "general" calls run_command as call_0 {"command": "touch made"}
    Then the user is asked "[subagent general] Run: run_command: touch made"
    And the prompt matches: {sessionId: "{session}", toolCall: {toolCallId: "sess_*:call_0"}}
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then "made" exists
    And the card matches: {toolCallId: "{child}:call_0", status: completed}

  Scenario: A rejection refuses one call, and the child carries on
    When the subagent "general" runs: touch made
    And the user answers reject
    Then the child's result contains "permission not granted"
    And the result contains 'status="succeeded"'
    And "made" does not exist

  Scenario: An "always" that was not offered is no consent
    When the subagent "general" runs: touch made
    And the editor responds to the prompt: {result: {outcome: {outcome: selected, optionId: allow_always}}}
    Then "made" does not exist

  Scenario: After Stop, children that waited for their turn to ask do not ask
    Given the model answers "Job" with:
      """
      gather 4
      and call run_command {"command": "touch made"}
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      and call spawn_agent {"agent": "general", "prompt": "Job 3"}
      and call spawn_agent {"agent": "general", "prompt": "Job 4"}
      """
    And 4 running cards show "main", "run_command"
    And the user is asked "[subagent general] Run: *"
    And the user cancels
    Then the turn ends with cancelled
    And the file "{bundle}/transcript.jsonl" contains '"asked"' 1 time
    And "made" does not exist

  Scenario: Four children ask at once under one provider call id
    Given the model answers "Job" with:
      """
      gather 4
      and call run_command as call_0 {"command": "echo ran >> log.txt"}
      """
    When the model replies:
      """
      call spawn_agent as call_0 {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      and call spawn_agent {"agent": "general", "prompt": "Job 3"}
      and call spawn_agent {"agent": "general", "prompt": "Job 4"}
      """
    And 4 running cards show "main", "run_command"
    And the user answers allow
    And the user answers reject
    And the user answers allow
    And the user answers allow
    Then the user was asked 4 times
    And only one prompt was open at a time
    And the file "log.txt" reads "ran\nran\nran\n"
    And the results contain 'status="succeeded"' 4 times

  Scenario: A grandchild's prompt reaches the user, and no level above can widen it
    Given the settings: {subagents: {max_depth: 2}, tools: {permission_mode: bypass}}
    And a user subagent "lead" with "permission_mode: ask"
    And a user subagent "tester" with "permission_mode: bypass"
    And the model answers "Test it" with: call run_command {"command": "touch made"}
    When the subagent "lead" calls spawn_agent {"agent": "tester", "prompt": "Test it"}
    Then the user is asked "[subagent tester] Run: run_command: touch made"
    And the prompt matches: {sessionId: "{session}"}
    When the user answers allow
    Then "made" exists
    When the operator runs: cat {bundle}/subagents/{child}/subagents/*/session.json
    Then stdout matches: {subagentName: tester, subagentDepth: 2, parentSessionId: "{child}"}

  Scenario: A child uses the grants of its parent's session
    When the model runs: touch made
    And the user answers allow_always
    And the subagent "general" runs: touch made
    Then the user was asked 1 time
    And the child's result lacks "permission not granted"

  Scenario: A child that is stricter than its parent does not
    Given the setting tools.permission_mode is accept_edits
    And a user subagent "careful" with "permission_mode: ask"
    When the model runs: touch made
    And the user answers allow_always
    And the subagent "careful" runs: touch made
    Then the user is asked "[subagent careful] Run: run_command: touch made"

  Scenario: The prompt of a child whose turn is cancelled is withdrawn
    When the subagent "general" runs: touch made
    Then the user is asked "[subagent general] Run: run_command: touch made"
    When the user cancels
    Then the prompt is withdrawn
    And the task bg_1 is stopped
    And "made" does not exist

  Scenario: A child is shown as waiting until its last prompt is answered
    Given the file "{outside}/a" holds "a"
    And the file "{outside}/b" holds "b"
    When the subagent "general" replies:
      """
      call read {"path": "{outside}/a"}
      and call read {"path": "{outside}/b"}
      """
    Then a prompt appears for "*/a"
    When the user answers allow
    Then a prompt appears for "*/b"
    When the editor requests _coddy/tasks/list: {sessionId: "{session}"}
    Then the response matches: {tasks: [{agent: {asking: true}}]}
