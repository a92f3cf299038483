Feature: Turns and sessions over HTTP
  A script or a dashboard drives a host without speaking ACP. It must be able to leave in the middle
  of a turn and come back without losing a word or getting one twice.

  Background:
    Given a host

  Scenario: A turn that ran into a limit is not called completed
    Given the setting agent.max_turns is 1
    And the model answers "Hello" with: call glob {"pattern": "*"}
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Hello"}
    Then the response matches: {status: incomplete}

  Scenario: The first turn makes a session, and the header goes on in it
    Given the model answers "Hello" with: say Hi there.
    And the model answers "Again" with: say Still here.
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Hello"}
    Then the response matches: {id: "{session}", object: response, status: completed, output: [{type: text, text: Hi there.}]}
    When POST /v1/responses gets 200 for: {"model": "ask", "input": "Again", "metadata": {"model": "openai/small"}}
    Then the request matches: {model: small}
    And the tools lack "write"
    When GET /coddy/sessions/{session}/messages gets 200
    Then the response matches: {selectedModelId: openai/small, readOnly: null, messages: [{content: Hello}, {content: Hi there.}, {content: Again}, {content: Still here.}]}
    When PATCH /coddy/sessions/{session} gets 400 for: {"selectedModelId": "openai/main", "selectedReasoning": "zzz"}
    And PATCH /coddy/sessions/{session} gets 200 for: {"title": "Greetings"}
    Then the response matches: {selectedModelId: openai/small}
    When GET /coddy/sessions?q=greet gets 200
    Then the response matches: {object: coddy.session_list, hasMore: false, sessions: [{id: "{session}", cwd: "{workspace}"}]}
    When GET /coddy/workspace/context gets 200
    Then the response matches: {path: "{workspace}", name: workspace, is_git_repo: false}

  Scenario: A model's own id is one call without tools
    Given the model answers "Hello" with: say Hi there.
    When GET /v1/models gets 200
    Then the response matches: {default_agent_model: openai/main, data: [{id: agent, owned_by: coddy}, {id: plan}, {id: ask}, {id: openai/small}]}
    When POST /v1/responses gets 200 for: {"model": "openai/small", "input": "Hello, my key is {key}"}
    Then the response matches: {output: [{text: Hi there.}]}
    And the request matches: {model: small, tools: null}
    And every request lacks "{key}"

  Scenario: A streamed turn outlives its client, which resumes where it was cut
    Given the file "a.txt" holds "apples"
    And the model answers "Count" with:
      """
      say One.
      and call read {"path": "a.txt"}
      wait for go
      and say Two.
      """
    When the stream all is opened by GET /coddy/events
    And the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Count", "stream": true}
    And the stream turn delivers: {event: tool_call, data: {kind: read}}
    And the stream turn is cut
    Then POST /v1/responses gets 409 for: {"model": "plan", "input": "Me too"}
    When the stream running is opened by GET /coddy/sessions/{session}/composer-stream where it was cut
    And the model is released from "go"
    And the stream running ends
    Then the response matches: {text: Two., frames: [{event: tool_call_update}, {event: coddy_meta, data: {metadata: {stop_reason: end_turn}}}, {data: "[DONE]"}]}
    When the stream ended is opened by GET /coddy/sessions/{session}/composer-stream where it was cut
    And the stream ended ends
    Then the response matches: {text: Two., frames: [{event: tool_call_update}, {event: coddy_meta, data: {metadata: {stop_reason: end_turn}}}]}
    And the stream all delivers: {event: turn_ended, data: {sessionId: "{session}"}}
    When the stream idle is opened by GET /coddy/sessions/{session}/composer-stream
    Then the stream idle delivers: {event: error, data: {error: {code: no_active_stream}}}
    When PATCH /coddy/sessions/{session} gets 200 for: {}
    Then the response matches: {mode: agent}

  Scenario: A turn without a stream ends when its client leaves
    Given the model answers "Think" with: stall
    When the stream all is opened by GET /coddy/events
    And a client asks "Think" without a stream and leaves when the model starts
    Then the stream all delivers: {event: turn_ended}
    And no connection to the model is left

  Scenario: A running turn is replayed to a new follower, and can be cancelled
    Given the model answers "Think" with: stall
    When the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Think", "stream": true}
    And the stream all is opened by GET /coddy/events
    Then the stream all delivers: {event: turn_started, data: {sessionId: "{session}"}}
    And the stream all delivers: {event: ready}
    When POST /coddy/sessions/{session}/cancel gets 200
    Then the stream turn delivers: {event: coddy_meta, data: {metadata: {stop_reason: cancelled}}}

  Scenario: A turn that runs in another process cannot be cancelled here
    When the model replies: stall
    And the model is working on "Errand 1."
    Then POST /coddy/sessions/{session}/cancel gets 409
    And the response contains "in another process*cancel it there"
    When the user cancels
    And the turn ends with cancelled
    Then POST /coddy/sessions/{session}/cancel gets 200

  Scenario: A child has a task row and a read-only transcript, and goes with its parent
    Given the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Report", "description": "chore"}
    And the model answers "Report" with: say The marker is 42.
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Delegate"}
    And GET /coddy/sessions/{session}/background-tasks gets 200
    Then the response matches: {running: 0, data: [{id: bg_1, kind: agent, pid: null, running: false, agent: {name: general, session_id: "{child}"}}]}
    When GET /coddy/sessions/{session}/background-tasks/bg_1 gets 200
    Then the response matches: {output: "*The marker is 42.*"}
    When GET /coddy/sessions gets 200
    Then the response lacks "{child}"
    When GET /coddy/sessions?include_subagents=true gets 200
    Then the response matches: {sessions: [{id: "{child}", subagent: {parentSessionId: "{session}", taskId: bg_1}}]}
    When GET /coddy/sessions/{child}/messages gets 200
    Then the response matches: {readOnly: true, subagent: {name: general}, messages: [{content: The marker is 42.}]}
    When the operator has run: curl -sS -w ' %{http_code}' {host}/v1/responses -H 'Authorization: Bearer {token}' -H 'X-Coddy-Session-ID: {child}' -d '{"model": "agent", "input": "Hi"}'
    Then stdout reads "*read-only transcripts: {child} belongs to {session}* 409"
    When DELETE /coddy/sessions/{session} gets 200
    Then "{bundle}" does not exist
    And DELETE /coddy/sessions/{session} gets 200

  Scenario Outline: A running child can be read, and <route> stops it
    Given the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Ponder", "description": "chore", "background": true}
    And the model answers "Ponder" with: stall
    And a woken model replies: say Noted.
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Delegate"}
    And the model is working on "Ponder"
    And GET /coddy/sessions/{child}/messages gets 200
    Then the response matches: {messages: [{content: "*Ponder*"}]}
    When <route> gets 200
    Then the response matches: <reply>
    And no connection to the model is left

    Examples:
      | route                                                     | reply                           |
      | POST /coddy/sessions/{session}/background-tasks/bg_1/stop | {task: {status: stopped}}       |
      | DELETE /coddy/sessions/{session}                          | {object: coddy.session_deleted} |

  Scenario: SIGTERM ends the turn, and each stream says its last
    Given the model answers "Think" with: stall
    When the stream all is opened by GET /coddy/events
    And the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Think", "stream": true}
    And the model is working on "Think"
    And the host gets SIGTERM
    Then the exit status is 0
    And the stream turn ends
    And the response matches: {frames: [{data: {metadata: {stop_reason: cancelled}}}, {data: "[DONE]"}]}
    And the stream all ends
    And the response matches: {frames: [{event: turn_ended}]}
