Feature: The OpenAPI document tells the truth
  Clients are generated from the document, our own UI among them. So every reply has a schema, and
  what a host really sends fits it, with no field left out of it.

  Background:
    Given the setting tools.permission_mode is accept_edits
    And a project subagent "reviewer" with "tools: read", "max_turns: 4"
    And the file ".coddy/scheduler/sweep.md" holds "---\nschedule: 0 0 30 2 *\n---\nSweep."
    And the model answers "Count the stock" with: say Twelve.
    And the model answers "Build" with:
      """
      call write {"path": "b.txt", "content": "x\n"}
      call run_command {"command": "echo ran >> log.txt"}
      """
    And the model answers "Leave it" with: call spawn_agent {"agent": "general", "prompt": "Build", "description": "chore", "background": true, "notify_on_finish": false}
    And a host started with --scheduler
    And that replies are checked against the OpenAPI document

  Scenario: No reply is a bare object, unless it can be any JSON
    Then every reply has a schema with named fields, but for GET /coddy/config and GET /openapi.json

  Scenario: Every route and every extension of ACP answers as it is documented
    Then GET /health gets 200
    And GET /openapi.json gets 200
    And GET /v1/models gets 200
    And GET /coddy/workspace/context gets 200
    And GET /coddy/config gets 200
    And PATCH /coddy/config gets 200 for: {"key": "subagents.max_depth", "value": 3}
    And GET /coddy/subagents gets 200
    And POST /coddy/subagents/reviewer/trust gets 200
    And POST /coddy/subagents/reviewer/untrust gets 200

    When POST /coddy/scheduler/jobs gets 201 for: {"job_id": "stock", "schedule": "0 0 30 2 *", "body": "Count"}
    Then PUT /coddy/scheduler/jobs/stock gets 200 for: {"schedule": "0 0 30 2 *", "body": "Count the stock"}
    And PATCH /coddy/scheduler/jobs/stock gets 200 for: {"description": "Counts"}
    And POST /coddy/scheduler/jobs/stock/pause gets 200
    And POST /coddy/scheduler/jobs/stock/resume gets 200
    And POST /coddy/scheduler/jobs/stock/run gets 202
    When the job stock has come to rest
    Then GET /coddy/scheduler/jobs gets 200
    And GET /coddy/scheduler/jobs/stock gets 200
    And GET /coddy/scheduler/jobs/stock/runs gets 200
    And POST /coddy/scheduler/jobs/stock/cancel gets 200
    And POST /coddy/scheduler/jobs/sweep/trust gets 200
    And POST /coddy/scheduler/jobs/sweep/untrust gets 200

    Given a remote editor
    Then the editor gets the documented reply to _coddy/jobs/list: {cwd: "{workspace}"}
    And the editor gets the documented reply to _coddy/jobs/run: {cwd: "{workspace}", jobId: stock}
    When the job stock has come to rest
    Then DELETE /coddy/scheduler/jobs/stock gets 200
    And the editor gets the documented reply to _coddy/settings/get: {key: subagents}
    And the editor gets the documented reply to _coddy/settings/set: {key: subagents.max_depth, value: 2}
    And the editor gets the documented reply to _coddy/agents/list: {cwd: "{workspace}"}
    And the editor gets the documented reply to _coddy/agents/show: {cwd: "{workspace}", name: reviewer}
    And the editor gets the documented reply to _coddy/agents/trust: {cwd: "{workspace}", name: reviewer, digest: "{digest}"}
    And the editor gets the documented reply to _coddy/agents/untrust: {cwd: "{workspace}", name: reviewer}

    When the editor opens a new session
    And the user says "Leave it"
    And a prompt appears for "*run_command*"
    And the turn ends with the prompt still open
    Then GET /coddy/sessions/{session}/background-tasks gets 200
    And the response contains "pending_permission"
    And the editor gets the documented reply to _coddy/sessions/busy: {}
    When the user answers allow
    And the task bg_1 has succeeded
    Then GET /coddy/sessions/{session}/background-tasks/bg_1 gets 200
    And the response contains "evidence"
    And POST /coddy/sessions/{session}/background-tasks/bg_1/stop gets 200
    And the editor gets the documented reply to _coddy/tasks/list: {sessionId: "{session}"}
    And the editor gets the documented reply to _coddy/tasks/output: {sessionId: "{session}", taskId: bg_1}
    And the editor gets the documented reply to _coddy/tasks/stop: {sessionId: "{session}", taskId: bg_1}
    And the editor gets the documented reply to _coddy/tasks/diff: {sessionId: "{session}", taskId: bg_1}
    # An undo that leaves a command's effects in place is refused the first time.
    When the editor requests _coddy/tasks/undo: {sessionId: "{session}", taskId: bg_1}
    Then the editor gets the documented reply to _coddy/tasks/undo: {sessionId: "{session}", taskId: bg_1}
    And the editor gets the documented reply to _coddy/session/state: {sessionId: "{session}"}
    And the editor gets the documented reply to _coddy/transcript: {sessionId: "{session}"}
    And the extras of the editor's updates are as documented
    And GET /coddy/sessions?include_subagents=true gets 200
    And GET /coddy/sessions/{session}/messages gets 200
    And GET /coddy/sessions/{child}/messages gets 200
    And PATCH /coddy/sessions/{session} gets 200 for: {"title": "Chores"}
    And POST /coddy/sessions/{session}/cancel gets 200
    And DELETE /coddy/sessions/{session} gets 200

    Given the workspace is a git repository
    And the model answers "Write c" with: call write {"path": "c.txt", "content": "c\n"}
    When the editor opens a new session
    And the model calls spawn_agent {"agent": "general", "prompt": "Write c", "isolation": "worktree"}
    And the turn ends with end_turn
    Then the editor gets the documented reply to _coddy/tasks/land: {sessionId: "{session}", check: "false"}
    And POST /coddy/sessions/{session}/land gets 200 for: {"tasks": ["bg_1"], "check": "cat c.txt"}
    And the response contains "c.txt"
    And the editor gets the documented reply to _coddy/tasks/list: {sessionId: "{session}"}
    And the editor gets the documented reply to _coddy/tasks/undo: {sessionId: "{session}"}
    And the editor gets the documented reply to _coddy/tasks/discard: {sessionId: "{session}", tasks: [bg_1]}
    And POST /coddy/sessions/{session}/background-tasks/bg_1/discard gets 200
    And the editor gets the documented reply to _coddy/session/run: {sessionId: "{session}", prompt: [{type: text, text: /tasks}], order: {maxTurns: 1}}
    And the editor gets the documented reply to _coddy/session/shell: {sessionId: "{session}", command: "true"}
    And the editor gets the documented reply to _coddy/workflows/run: {sessionId: "{session}", file: {path: /a.js, source: "export const meta = {name: 'a', description: 'b'}"}}
    And the editor gets the documented reply to _coddy/files/find: {cwd: "{workspace}", query: c}
    And the editor gets the documented reply to _coddy/workflows/runs: {cwd: "{workspace}"}

    When the editor opens a new session
    Then POST /v1/responses gets 200 for: {"model": "agent", "input": "Count the stock"}
    When the editor opens a new session
    And the operator has run: sed -i s,{workspace},{home}/gone, {bundle}/session.json
    Then the editor gets the documented reply to _coddy/session/move: {sessionId: "{session}", cwd: "{workspace}"}
    And the editor gets the documented reply to _coddy/session/read: {sessionId: "{session}"}
    And no documented reply is left unchecked

  Scenario: Server-sent events are as documented
    Given the model answers "Work" with:
      """
      think Both of us have to ask.
      and say Starting.
      and call run_command {"command": "touch own"}
      call spawn_agent {"agent": "general", "prompt": "Build"}
      reject the key
      """
    When the stream all is opened by GET /coddy/events
    And the stream prompts is opened by GET /coddy/events
    And the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Work", "stream": true}
    And the stream prompts delivers: {event: permission, data: {phase: asked}}
    And the stream again is opened by GET /coddy/sessions/{session}/composer-stream
    And POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "allow"}
    And the stream prompts delivers: {event: subagent_permission, data: {phase: asked}}
    And POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "allow"}
    And the stream turn ends
    Then the response contains "reasoning_content", "Starting.", "tool_call_update", "turn_failed", "coddy_meta"
    And the frames are as documented for POST /v1/responses
    When the stream again ends
    Then the response contains "user_message"
    And the frames are as documented for GET /coddy/sessions/{session}/composer-stream
    When the host gets SIGTERM
    And the stream all ends
    Then the response contains "turn_started", "coddy.permission", "agentName", "settled", "turn_ended"
    And the frames are as documented for GET /coddy/events
