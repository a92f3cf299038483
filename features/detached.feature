Feature: Detached sessions
  A detached session is a chat of its own, so the depth limit no longer holds it back. That is why
  only a chat may start one, the user always decides, and it stays within reach of that chat.

  Background:
    Given the model answers "Hello" with: say Hi there.
    And the model answers "Migrate" with: stall

  Scenario: The user is asked even in bypass, and a rejection starts nothing
    Given the setting tools.permission_mode is bypass
    When the model calls spawn_agent {"message": "Migrate", "detached": true}
    Then the user is asked "*detached*Migrate*"
    When the user answers reject
    Then the model got 0 requests for "Migrate"

  Scenario: It is a listed chat with the caller's mode and model, and can spawn
    Given the user sets model to "openai/small"
    And the user sets mode to "plan"
    And the user has said "Hello"
    When the model calls spawn_agent {"message": "Migrate", "name": "mover", "detached": true}
    And the user answers allow
    And the model is working on "Migrate"
    Then the request for "Migrate" matches: {model: small}
    And the tools for "Migrate" contain "spawn_agent"
    And the tools for "Migrate" lack "write"
    And no child was started
    When the editor requests session/list: {}
    Then the response matches: {sessions: [{title: mover}]}

  Scenario: Its prompts appear in the chat that started it
    Given the user has said "Hello"
    And the model answers "Migrate" with:
      """
      wait for the move
      and call run_command {"command": "touch made"}
      """
    When the model calls spawn_agent {"message": "Migrate", "detached": true}
    And the user answers allow
    And the turn ends with end_turn
    And the model is released from "the move"
    Then a prompt appears for "[subagent detached] Run: run_command: touch made"
    And the prompt matches: {sessionId: "{session}"}
    When the user answers allow
    Then 0 running cards show "touch made"
    And "made" exists

  Scenario: It holds a slot until the user stops it from that chat
    Given the setting subagents.max_concurrent is 1
    And the user has said "Hello"
    When the model calls spawn_agent {"message": "Migrate", "detached": true}
    And the user answers allow
    And the model is working on "Migrate"
    And the model spawns "general"
    Then the result contains "subagents.max_concurrent"
    When the user says "/tasks"
    Then the answer contains "[running] detached: Migrate"
    When the user says "/stop all"
    Then no connection to the model is left
    When the model spawns "general"
    Then the result contains 'status="succeeded"'

  Scenario Outline: It cannot be given <argument>
    When the model calls spawn_agent {"message": "Migrate", "detached": true, <argument>}
    Then the result contains "leave out wait and timeout_seconds"
    And the user was not asked

    Examples:
      | argument              |
      | "wait": true          |
      | "timeout_seconds": 60 |

  Scenario: A child cannot start one
    Given the setting subagents.max_depth is 2
    When the subagent "general" calls spawn_agent {"message": "Migrate", "detached": true}
    Then the child's result contains "only a chat session"
    And the user was not asked

  Scenario: Print mode cannot start one
    Given the model answers "Delegate" with: call spawn_agent {"message": "Migrate", "detached": true}
    When the operator has run: coddy -p Delegate --permission-mode bypass
    Then the result contains "leave out detached"
    And the model got 0 requests for "Migrate"
