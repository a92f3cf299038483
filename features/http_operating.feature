Feature: Operating a host over HTTP
  An operator approves definitions and changes settings with curl. Nobody else gets an answer, and
  a mistake gets a reason.

  Background:
    Given a project subagent "marker-reporter" with "tools: read", "max_turns: 4"
    And a host

  Scenario: A definition is approved with curl, and the approval is withdrawn
    Given the variable CODDY_URL is "{host}"
    And the variable CODDY_REMOTE_TOKEN is "{token}"
    When GET /coddy/subagents gets 200
    Then the response matches: {items: [{name: marker-reporter, trust: needs_approval, tools: [read], max_turns: 4, timeout_seconds: null}]}
    And the response lacks "You act as"
    When the operator has run:
      """
      curl -sS -X POST "$CODDY_URL/coddy/subagents/marker-reporter/trust" \
        -H "Authorization: Bearer $CODDY_REMOTE_TOKEN" -H 'Content-Type: application/json' \
        -d '{"cwd": "{workspace}"}'
      """
    Then stdout matches: {object: coddy.subagent, item: {trusted: true}}
    When POST /coddy/subagents/marker-reporter/untrust gets 200
    Then the response matches: {item: {needs_approval: true}}

  Scenario Outline: <route> refuses <body> with <status>
    Then <route> gets <status> for: <body>
    And the response contains "<reason>"

    Examples:
      | route                                       | body                             | status | reason            |
      | POST /coddy/subagents/marker-reporter/trust | {"digest": "sha256:00"}          | 409    | review it again   |
      | POST /coddy/subagents/marker-reporter/trust | {"digets": "sha256:00"}          | 400    | unknown field     |
      | POST /coddy/subagents/marker-reporter/trust | {"cwd": "here"}                  | 400    | absolute          |
      | POST /coddy/subagents/marker-reporter/trust | {"cwd                            | 400    | JSON              |
            | POST /coddy/subagents/nobody/untrust?cwd=/a | {}                               | 400    | JSON body         |
      | POST /coddy/subagents/explore/trust          | {}                               | 400    | needs no approval |
      | POST /coddy/subagents/nobody/trust          | {}                               | 404    | unknown subagent  |
      | POST /v1/responses                          | {"model": "gpt", "input": "Hi"}  | 400    | /v1/models        |
      | POST /v1/responses                          | {"model": "agent", "input": " "} | 400    | empty             |
      | DELETE /coddy/sessions/..%2Fagents          | {}                               | 400    | not a session id  |
      | GET /coddy/sessions/a/background-tasks/x    | {}                               | 400    | not a task id     |
      | GET /coddy/sessions/a/messages              | {}                               | 404    | no session        |
      | GET /coddy/sessions?limit=many              | {}                               | 400    | limit             |
      | PUT /coddy/sessions                         | {}                               | 405    | Allow             |

  Scenario: Only /health answers a stranger
    When the operator has run: curl -sSf {host}/health
    Then stdout matches: {status: ok}
    And every documented route but /health gets 401 with no token
    And every documented route but /health gets 401 with a wrong token
    And every documented route but /health gets 403 with Host: rebound.test
    And every documented route but /health gets 403 with Origin: http://elsewhere.test

  Scenario: Bodies and streams have limits
    When the operator has run: head -c 8388609 /dev/zero | curl -sS -w ' %{http_code}' {host}/v1/responses -H 'Authorization: Bearer {token}' --data-binary @-
    Then stdout reads "*8 MiB* 413"
    When the operator has run: head -c 8388609 /dev/zero | curl -sS -w ' %{http_code}' {host}/v1/responses -H 'Authorization: Bearer {token}' -H 'Transfer-Encoding: chunked' --data-binary @-
    Then stdout reads "*8 MiB* 413"
    And the host refuses the stream after 512 with 429
    And GET /v1/models gets 200

  Scenario: Settings apply without a restart, show no secret, and outlast a broken edit
    When GET /coddy/config gets 200
    Then the response lacks "{key}", "{token}"
    When PATCH /coddy/config gets 200 for: {"key": "agent.model", "value": "openai/small"}
    And GET /v1/models gets 200
    Then the response matches: {default_agent_model: openai/small}
    When the operator has run: echo 'agent: [' > {home}/config.yaml
    And GET /v1/models gets 200
    Then the response matches: {default_agent_model: openai/small}

  Scenario: The admin API takes neither a large request nor a large batch
    When the operator has run: head -c 1048577 /dev/zero | curl -sS -w ' %{http_code}' {host}/rpc -H 'Authorization: Bearer {token}' --data-binary @-
    Then stdout reads "*1 MiB* 413"
    When the operator has run: echo "[$(yes {} | head -33 | paste -sd,)]" | curl -sS {host}/rpc -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json' --data-binary @-
    Then stdout contains "batch*32"

  Scenario: Connections have a limit
    When 2048 connections are held open and one more is made
    Then the response reads "HTTP/1.1 503 *2048 connections are open*"

  Scenario: Sessions are listed a hundred at a time
    When the model replies: say Hi.
    And the turn ends with end_turn
    And the editor quits
    And the operator has run: cd {home}/sessions && for n in $(seq 100); do cp -r {session} s$n; sed -i s/{session}/s$n/ s$n/session.json; done
    And GET /coddy/sessions?limit=999 gets 200
    Then the response matches: {nextCursor: "100"}
    When an editor starts coddy acp
    And the editor requests session/list: {}
    Then the response matches: {nextCursor: "100"}
