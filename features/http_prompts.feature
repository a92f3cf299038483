Feature: Permission prompts over HTTP
  A prompt is offered to everyone who follows a host, waits while nobody does, and is answered once.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "careful" with "permission_mode: ask"
    And the model answers "Build" with: call run_command {"command": "echo ran >> log.txt"}
    And the model answers "Wait for it" with: call spawn_agent {"agent": "careful", "prompt": "Build", "description": "chore"}
    And the model answers "Leave it" with: call spawn_agent {"agent": "careful", "prompt": "Build", "description": "chore", "background": true}
    And a woken model replies: say I have the news.
    And a host

  Scenario: A child narrowed to ask is asked about on a bypass host
    When the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Wait for it", "stream": true}
    Then the stream turn delivers: {event: permission, data: {sessionId: "{session}", toolCall: {title: "[subagent careful] Run: *"}}}
    And POST /coddy/sessions/{session}/permission gets 400 for: {"toolCallId": "{call}", "optionId": "allow_always"}
    And POST /coddy/sessions/{session}/permission gets 400 for: {"toolCallId": "{call}", "optionId": "allow", "outcome": "reject"}

    And POST /coddy/sessions/another/permission gets 404 for: {"toolCallId": "{call}", "optionId": "allow"}
    And POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "allow"}
    And the stream turn ends
    And the file "log.txt" reads "ran\n"

  Scenario: A second request joins the turn, and a rejection carries its reason
    Given the model answers "Also this" with: say Noted.
    When the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Wait for it", "stream": true}
    Then the stream turn delivers: {event: permission}
    And POST /coddy/sessions/{session}/permission gets 400 for: {"toolCallId": "{call}", "optionId": "allow", "reason": "Why not"}
    And POST /v1/responses gets 200 for: {"model": "agent", "input": "/tasks"}
    And the response contains "bg_1"
    When the stream more is opened by POST /v1/responses for: {"model": "agent", "input": "Also this", "stream": true}
    And POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "reject", "reason": "Not that log"}
    And the stream more ends
    Then the response contains "Noted."
    And the child's result contains "The user says: Not that log"

  Scenario: The admin command rejects with a reason
    When the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Wait for it", "stream": true}
    And the stream turn delivers: {event: permission}
    And the operator has run: coddy prompts reject $(coddy prompts list | head -1) --reason 'Not that log'
    And the stream turn ends
    Then the child's result contains "The user says: Not that log"

  Scenario: A turn without a stream cannot be asked, so the call is refused
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Wait for it"}
    Then the child's result contains "permission not granted: the client of this turn cannot show a prompt*as a stream"
    And "log.txt" does not exist

  Scenario: A child that has outlived its turn and finds nobody to ask is told that it runs detached
    Given the model answers "Build" with:
      """
      wait for go
      and call run_command {"command": "echo ran >> log.txt"}
      """
    And the model answers "Meanwhile" with: stall
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Leave it"}
    And the operator has run: curl -s {host}/v1/responses -H 'Authorization: Bearer {token}' -H 'X-Coddy-Session-ID: {session}' -d '{"model": "agent", "input": "Meanwhile"}' >/dev/null 2>&1 &
    And the model is working on "Meanwhile"
    And the model is released from "go"
    And the task bg_1 has succeeded
    Then the child's result contains "permission not granted: this subagent is running detached"

  Scenario: A background child's prompt is on its row, is replayed, and is answered through the child
    When the stream early is opened by GET /coddy/events
    And the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Leave it", "stream": true}
    And the stream turn ends
    And the stream early delivers: {event: subagent_permission, data: {phase: asked}}
    And GET /coddy/sessions/{session}/background-tasks gets 200
    Then the response matches: {running: 1, data: [{pending_permission: {sessionId: "{child}", parent_session_id: "{session}", task_id: bg_1, agent_name: careful, asked_at: "2*"}}]}
    When the stream late is opened by GET /coddy/events
    Then the stream late delivers: {data: {phase: asked, parentSessionId: "{session}", childSessionId: "{child}", taskId: bg_1, request: {sessionId: "{child}"}}}
    And the stream late delivers: {event: ready}
    When POST /coddy/sessions/{child}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "allow"}
    Then the stream late delivers: {event: subagent_permission, data: {phase: settled, childSessionId: "{child}"}}
    And POST /coddy/sessions/{child}/permission gets 409 for: {"toolCallId": "{call}", "optionId": "allow"}
    And the stream late delivers: {event: turn_started}
    And the file "log.txt" reads "ran\n"

  Scenario: An answer over HTTP wins over a later one from the editor
    Given the variable CODDY_REMOTE_TOKEN is "{token}"
    And an editor starts coddy acp --remote {host}
    When the stream all is opened by GET /coddy/events
    And the user says "Wait for it"
    And a prompt appears for "[subagent careful] Run: *"
    And the stream all delivers: {event: subagent_permission, data: {phase: asked}}
    And POST /coddy/sessions/{child}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "reject"}
    Then the prompt is withdrawn
    And "log.txt" does not exist

  Scenario: The editor's answer wins over a later one over HTTP
    Given the variable CODDY_REMOTE_TOKEN is "{token}"
    And an editor starts coddy acp --remote {host}
    When the stream all is opened by GET /coddy/events
    And the user says "Wait for it"
    And the stream all delivers: {event: subagent_permission, data: {phase: asked}}
    And the user answers reject
    Then the stream all delivers: {event: subagent_permission, data: {phase: settled}}
    And POST /coddy/sessions/{session}/permission gets 404 for: {"toolCallId": "{call}", "optionId": "allow"}
    And "log.txt" does not exist
