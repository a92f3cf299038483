Feature: A prompt during a turn
  A correction is worth most before the next step. It joins the running turn, is answered once, and
  is never lost.

  Background:
    Given the model answers "Refactor" with:
      """
      say Looking.
      and wait for go
      and call glob {"pattern": "*"}
      say Too late.
      """
    And the model answers "Leave the tests" with: say Left alone.

  Scenario: Prompts join at the next step, in their order, and stay part of that turn
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "Be brief"
    And the user adds "Leave the tests"
    And the model is released from "go"
    Then what was added ends with end_turn
    And the turn ends with end_turn
    And the model got 2 requests
    And the request contains "Refactor*Be brief*Leave the tests"
    And each request extends the one before it in its session
    And the file "{bundle}/transcript.jsonl" contains "turn_started" 1 times

  Scenario: A prompt does not overtake one that is still being admitted
    Given the file "{home}/hooks.json" holds '{"hooks": {"SessionStart": [{"hooks": [{"command": "cat {home}/gate"}]}]}}'
    And the operator has run: mkfifo {home}/gate
    And the model answers "Begin" with: say Begun.
    When the user says "Begin"
    And the user adds "Leave the tests"
    And the operator meanwhile runs: echo open > {home}/gate
    Then what was added ends with end_turn
    And the request contains "Begin*Leave the tests"

  Scenario Outline: It ends a wait that <when>
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    When the model replies:
      """
      call run_command {"command": "linger", "background": true}
      say Waiting.
      and wait for go
      and call background_wait {"task_id": "bg_1", "timeout_seconds": 300}
      """
    And the editor shows "Waiting."
    And <first>
    And <second>
    And <third>
    Then what was added ends with end_turn
    And the request contains "[running]*Leave the tests"

    Examples:
      | when          | first                           | second                                   | third                           |
      | has begun     | the model is released from "go" | 1 running card shows "background_wait"   | the user adds "Leave the tests" |
      | is yet to run | the user adds "Leave the tests" | the model is working on "Errand 1."      | the model is released from "go" |

  Scenario: After a cancel it waits for the next prompt
    Given the model answers "Go on" with: say Going.
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "Leave the tests"
    And the user cancels
    Then what was added ends with cancelled
    And the editor shows "before the model read your message"
    And the model got 1 request
    When a new editor loads the session
    And the user says "Go on"
    Then the request contains "Refactor*Leave the tests*Go on"

  Scenario: So it does after an error
    Given the setting agent.llm_retry_max is 0
    And the model answers "Go on" with: say Going.
    When the model replies:
      """
      say Looking.
      and wait for go
      and hang up
      """
    And the editor shows "Looking."
    And the user adds "Leave the tests"
    And the model is released from "go"
    Then what was added fails
    When the user says "Go on"
    Then the request contains "Leave the tests*Go on"

  Scenario: One that comes during the last allowed request gets a turn, and its response waits for that
    Given the setting agent.max_turns is 1
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "Leave the tests"
    And the model is released from "go"
    Then the turn ends with max_turn_requests
    And what was added ends with end_turn
    And the updates contain "Left alone."

  Scenario: A prompt for another mode does not run with this turn's tools
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "/plan Leave the tests"
    And the model is released from "go"
    Then what was added ends with end_turn
    And the request contains "Too late.*Leave the tests"
    And the tools lack "write"

  Scenario: A hook screens it, and the turn goes on
    Given the file "{home}/hooks.json" holds '{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "! grep -q tests || { echo Not those >&2; exit 2; }"}]}]}}'
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "Leave the tests"
    Then what was added fails
    And the error contains "blocked by hook*Not those"
    When the model is released from "go"
    Then the turn ends with end_turn
    And the file "{bundle}/transcript.jsonl" lacks "Leave the tests"

  Scenario: A command is answered at once
    When the user says "Refactor"
    And the editor shows "Looking."
    And the user adds "/agents"
    Then what was added ends with end_turn
    And the editor shows "explore"
    When the model is released from "go"
    Then the request lacks "/agents"
