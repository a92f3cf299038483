Feature: A child rides out an outage, or is resumed after it
  Nobody can type "continue" into a child. It keeps what it has written and tries again, and when the
  provider stays down its parent continues the same child instead of starting over.

  Scenario: A child whose connection is reset goes on, and its log says so
    When the subagent "general" replies:
      """
      say First half.
      and reset
      say Second half.
      """
    Then the result contains 'status="succeeded"', "Second half."
    And the child's request contains "First half."
    And the log of bg_1 shows "[assistant] First half.\n↻ provider failed (*); reconnecting in * (attempt 1 of 5)\n"

  Scenario: The two halves of a cut message are one report
    When the subagent "general" replies:
      """
      say The bug is in par
      and hang up
      say ser.rs.
      """
    Then the result contains 'status="succeeded"', "The bug is in parser.rs."

  Scenario: A cut message that the model does not continue is no success
    When the subagent "general" replies:
      """
      say The bug is in
      and hang up
      think Nothing to add.
      again 2 times
      """
    Then the result contains 'status="failed"', "The bug is in", "no final message"

  Scenario: Requests that were turned away have their own lines in the log, and cost no tokens
    Given the setting agent.llm_retry_max is 1
    And a user subagent "brief" with "max_turns: 2"
    When the subagent "brief" replies:
      """
      status 503 overloaded
      status 503 overloaded
      status 503 overloaded
      status 503 overloaded
      """
    Then the result contains 'status="failed"', "Used 0 tokens"
    And the log of bg_1 shows "↻ request not accepted (*); retry 1 of 1 in *\n↻ provider failed (*(attempt 1 of 5)\n↻ request not accepted"

  Scenario: An orphan is listed with what it spent
    When a background child replies:
      """
      call glob {"pattern": "*.rs"}
      say Reading on.
      and stall
      """
    And the log of bg_1 shows "Reading on."
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model calls background_list {}
    Then the result contains "bg_1 [orphaned] *110 tokens"

  Scenario: A child outlasts five failed calls in a row, and a good call renews that budget
    When the subagent "general" replies:
      """
      hang up
      hang up
      hang up
      hang up
      hang up
      call glob {"pattern": "*.rs"}
      hang up
      say Made it.
      """
    Then the result contains 'status="succeeded"', "Made it."
    And the log of bg_1 shows "(attempt 5 of 5)*✓ glob*(attempt 1 of 5)"

  Scenario: The sixth ends the run, and the parent resumes the same child
    When the subagent "general" replies:
      """
      say Got this far.
      and call glob {"pattern": "*.rs"}
      hang up
      hang up
      hang up
      hang up
      hang up
      hang up
      """
    Then the result contains 'status="failed"', 'call spawn_agent with resume="bg_1" and agent "general"'
    And the result contains "The run was cut by a failure of the model provider, not by its task."
    And the model got 7 requests for "Errand 1."
    Given the model answers "Go on" with: say The rest.
    When the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains 'task="bg_2" session="{child}" agent="general" status="succeeded" turns="1"'
    And the child's request contains "Errand 1.", "Got this far.", "Go on"
    And the log of bg_2 shows "subagent general (task bg_2, session {child}) resuming"

  Scenario: With retries off, one failure ends a run, and the wake says how to resume it
    Given the setting agent.llm_retry_max is 0
    And a woken model replies: say I have the news.
    When a background child replies: hang up
    Then the editor shows "I have the news."
    And the request contains "bg_1 [failed]", 'resume=\"bg_1\"'
    And the model got 1 request for "Errand 1."

  Scenario: A provider's pause does not count against the time limit
    Given a user subagent "brief" with "timeout_seconds: 2"
    When the subagent "brief" replies:
      """
      status 503 overloaded | Retry-After: 3
      say Made it.
      """
    Then the result contains 'status="succeeded"', "Made it."

  Scenario: Nor does waiting for the user
    Given a user subagent "brief" with "timeout_seconds: 2"
    And a user subagent "timer" with "timeout_seconds: 3"
    And the model answers "Touch it" with: call run_command {"command": "touch made"}
    And the model answers "Keep time" with: stall
    When the model replies:
      """
      call spawn_agent {"agent": "brief", "prompt": "Touch it"}
      and call spawn_agent {"agent": "timer", "prompt": "Keep time"}
      """
    And the log of bg_2 shows "time limit"
    And the user answers allow
    Then the results contain 'agent="brief" status="succeeded"', 'agent="timer" status="timed_out"'

  Scenario: A background resume by session id keeps the model of the earlier run
    Given the model answers "Survey" with: say Four modules.
    And the model answers "Go on" with: stall
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "model": "openai/small"}
    And the turn ends with end_turn
    And the model calls spawn_agent {"agent": "general", "resume": "{child}", "prompt": "Go on", "background": true}
    And the model is working on "Go on"
    Then the result contains "Resumed subagent general as background task bg_2"
    And the child's request matches: {model: small}

  Scenario: An earlier answer is not the report of a run that wrote nothing
    Given the model answers "Go on" with: status 401 no such key
    When the subagent "general" replies: say Four modules.
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains 'status="failed"'
    And the result lacks "Four modules."

  Scenario: A call that kill -9 left open is answered as unknown, and does not run again
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the model answers "Go on" with: say The rest.
    When a background child replies: call run_command {"command": "echo ran >> log.txt; linger"}
    And linger has started
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model replies: say Going on.
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the child's result contains "no recorded result"
    And the file "log.txt" reads "ran\n"

  Scenario: A resumed run is bound by the definition as it is now
    Given a user subagent "helper"
    And the model answers "Go on" with: say The rest.
    When the model spawns "helper"
    And the turn ends with end_turn
    And a user subagent "helper" with "tools: read"
    And the model calls spawn_agent {"agent": "helper", "resume": "bg_1", "prompt": "Go on"}
    Then the child's tools are exactly "read"

  Scenario Outline: A resume of <what> is refused
    Given the setting tools.permission_mode is bypass
    When the model spawns "general"
    And the model calls run_command {"command": "true", "background": true, "notify_on_finish": false}
    And a background child replies: stall
    And the model calls spawn_agent {"agent": "<agent>", "resume": "<id>", "prompt": "Go on"}
    Then the result contains "<cause>"
    And the model got 0 requests for "Go on"

    Examples:
      | what                      | agent   | id        | cause                           |
      | another subagent's run    | explore | bg_1      | general                         |
      | a command                 | general | bg_2      | not a subagent                  |
      | a run in flight           | general | bg_3      | background_wait*background_stop |
      | an unknown task           | general | bg_9      | cannot resume bg_9              |
      | a session that is a chat  | general | {session} | not a subagent run of this      |

  Scenario: A resume is refused when the transcript is gone
    When the model spawns "general"
    And the operator has run: rm -r {bundle}/subagents/*
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains "not on disk"
    And "{bundle}/background/bg_2" does not exist

  Scenario: A resume is refused after the session has moved
    When the model spawns "general"
    And the turn ends with end_turn
    And another editor starts coddy acp
    And the editor requests session/load: {sessionId: "{session}", cwd: "{outside}", mcpServers: []}
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains "{workspace}", "start a new subagent"

  Scenario: A resume of another session's child is refused
    When the model spawns "general"
    And the turn ends with end_turn
    And the model answers "Take over" with: call spawn_agent {"agent": "general", "resume": "{child}", "prompt": "Go on"}
    And the editor opens a new session
    And the user says "Take over"
    Then the result contains "not a subagent run of this session"
    And the model got 0 requests for "Go on"

  Scenario: A resume is refused once the definition has lost its approval
    Given a project subagent "helper"
    And the operator has run: coddy agents trust helper
    When the model spawns "helper"
    And the operator has run: coddy agents untrust helper
    And the model calls spawn_agent {"agent": "helper", "resume": "bg_1", "prompt": "Go on"}
    Then the result contains "coddy agents trust helper"
    And the model got 0 requests for "Go on"

  Scenario: What an earlier run was allowed is asked again
    Given the model answers "Go on" with: call run_command {"command": "touch made"}
    When the subagent "general" runs: touch made
    And the user answers allow
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the user is asked "[subagent general] Run: run_command: touch made"
