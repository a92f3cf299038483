Feature: Faults stay small
  One child's bad connection costs its siblings nothing, a stopped child leaves nothing behind, and
  two processes never write one conversation.

  Background:
    Given a command linger that runs until it is killed

  Scenario: Of five children one goes silent, one sends only keep-alives and one is reset mid-call
    Given the settings:
      """
      subagents: {max_concurrent: 5}
      tools: {permission_mode: bypass}
      agent: {llm_stream_idle_timeout_ms: 2000}
      """
    And the model answers "Healthy" with: say Untouched.
    And the model answers "Silent" with:
      """
      say Before the silence.
      and stall
      say Recovered.
      """
    And the model answers "Idling" with:
      """
      say Before the idling.
      and keep alive
      say Recovered.
      """
    And the model answers "Cut off" with:
      """
      call run_command {"command": "echo first >> log.txt"}
      say Before the reset.
      and call run_command {"command": "echo second >> log.txt"}
      and reset
      call run_command {"command": "echo second >> log.txt"}
      say Recovered.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Healthy 1"}
      and call spawn_agent {"agent": "general", "prompt": "Silent"}
      and call spawn_agent {"agent": "general", "prompt": "Idling"}
      and call spawn_agent {"agent": "general", "prompt": "Cut off"}
      and call spawn_agent {"agent": "general", "prompt": "Healthy 2"}
      """
    Then the results contain 'status="succeeded"' 5 times
    And the results contain "Recovered." 3 times
    And the results contain "Untouched." 2 times
    And the model got 2 requests for "Healthy"
    And the request for "Silent" contains "Before the silence."
    And the request for "Idling" contains "Before the idling."
    And the request for "Cut off" contains "Before the reset."
    And the file "log.txt" reads "first\nsecond\n"

  Scenario Outline: Mid-stream, <ending>
    When a background child replies: keep alive
    And the model is working on "Errand 1."
    And <ending>
    Then no connection to the model is left

    Examples:
      | ending                           |
      | the user says "/stop bg_1"       |
      | the agent is killed with SIGKILL |

  Scenario Outline: Mid-command, with a grandchild process that ignores SIGTERM, <ending>
    Given the setting tools.permission_mode is bypass
    When a background child replies: call run_command {"command": "linger"}
    And linger has started
    And <ending>
    Then no process of linger is left

    Examples:
      | ending                           |
      | the user says "/stop bg_1"       |
      | the editor quits                 |
      | the agent is killed with SIGKILL |

  Scenario: A background command does not outlive kill -9
    Given the setting tools.permission_mode is bypass
    When the model calls run_command {"command": "linger", "background": true}
    And the turn ends with end_turn
    And linger has started
    And the agent is killed with SIGKILL
    Then no process of linger is left
    When a new editor loads the session
    Then the task bg_1 is orphaned

  Scenario: A child is stopped mid-backoff
    Given the setting agent.llm_retry_base_ms is 60000
    When a background child replies: hang up
    And the log of bg_1 shows "reconnecting in 5m"
    And the user says "/stop bg_1"
    Then the answer contains "bg_1 [stopped]"
    And the model got 1 request for "Errand 1."
    And no connection to the model is left

  Scenario: A child is stopped mid-prompt
    When a background child replies:
      """
      wait for go
      and call run_command {"command": "touch made"}
      """
    And the model is released from "go"
    And a prompt appears for "[subagent general] Run: *"
    And the user says "/stop bg_1"
    Then the prompt is withdrawn
    And the answer contains "bg_1 [stopped]"
    And "made" does not exist

  Scenario: A prompt that kill -9 left open is closed on load
    When a background child replies:
      """
      wait for go
      and call run_command {"command": "touch made"}
      """
    And the model is released from "go"
    And a prompt appears for "[subagent general] Run: *"
    And the agent is killed with SIGKILL
    And a new editor loads the session
    Then the task bg_1 is orphaned
    And the user was not asked
    And "made" does not exist

  Scenario: A second process cannot run a turn in a session that is in one
    When the model replies: stall
    And the model is working on "Errand 1."
    And another editor starts coddy acp
    And the editor requests session/load: {sessionId: "{session}", cwd: "{workspace}", mcpServers: []}
    And the user says "Me too"
    Then the turn fails
    And the error contains "another"
    And the model got 1 request

  Scenario: A second process does not take a living task for an orphan
    When a background child replies: stall
    And a new editor loads the session
    And the user says "/tasks"
    Then the answer contains "bg_1 [running]"
    When the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains "still in flight"
    When the model calls background_stop {"task_id": "bg_1"}
    Then the result contains "another"

  Scenario: A workspace that was deleted is named, and not made anew
    Given the setting tools.permission_mode is bypass
    And a session
    And the operator has run: rmdir {workspace}
    When the model replies:
      """
      call write {"path": "a.txt", "content": "x"}
      call run_command {"command": "pwd"}
      """
    Then the results contain "The workspace {workspace} is gone", "cannot run a command in {workspace}"
    And "{workspace}" does not exist

  Scenario: A transcript that is cut short while its session is open is named, and left alone
    When the model replies: say One.
    And the operator has run: head -n 3 {bundle}/transcript.jsonl > cut && cat cut > {bundle}/transcript.jsonl
    And the model replies: say Two.
    Then the turn fails
    And the error contains "transcript.jsonl was cut short while its session was open"
    When the operator has run: cmp cut {bundle}/transcript.jsonl

  Scenario: A transcript that an editor saved with a blank last line opens and goes on
    When the model replies: say One.
    And the turn ends with end_turn
    And the editor quits
    And the operator has run: echo >> {bundle}/transcript.jsonl
    And a new editor loads the session
    Then the answer contains "One."
    When the model replies: say Two.
    Then the request contains "One."
    And the answer contains "Two."
