Feature: Typed results
  A parent that counts or merges what its children found needs data, not prose. With output_schema,
  a child's report is JSON that fits, or its run has failed.

  Background:
    Given the setting tools.permission_mode is bypass
    And the model answers "Hello" with: say Hi.

  Scenario: The parent gets the JSON once, and compact
    Given the model answers "Count" with: say ```json { "tests" : 9 } ```
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": "{\"required\": [\"tests\"]}"}
    Then the result contains 'status="succeeded" turns="1"', "<![CDATA[\n{\"tests\":9}\n]]>"
    And the result contains "tests" 1 time
    And the child's request contains "only JSON that fits this schema*required"
    And the child's system prompt lacks "required"
    And the file "{bundle}/background/bg_1/run.jsonl" contains '"value":{"tests":9}'

  Scenario: The child is told what is wrong, and where
    Given the model answers "Count" with:
      """
      say There are nine.
      say {"tests": [9, "ten"]}
      say {"tests": [9, 10]}
      """
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"properties": {"tests": {"items": {"type": "integer"}}}}}
    Then the child's request contains "not one JSON value*last try*at /tests/1: want integer, but got string"
    And the result contains 'status="succeeded"', '{"tests":[9,10]}'
    And the result lacks "nine"
    And each request extends the one before it in its session

  Scenario: After two returns the run has failed, and a resumed one keeps the schema
    Given the model answers "Count" with:
      """
      say {}
      again 2 times
      """
    And the model answers "Once more" with:
      """
      say Nine.
      say {"tests": 9}
      """
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"required": ["tests"]}}
    Then the result contains 'status="failed" turns="3"', "in 3 tries: at the top: missing properties 'tests'"
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "Once more"}
    Then the result contains 'status="succeeded" turns="2"', '{"tests":9}'

  Scenario: A fork is judged by its own last message
    Given the model answers "^Count" with:
      """
      say Nine.
      say [9]
      """
    When the model replies:
      """
      say [0]
      and call glob {"pattern": "*"}
      call spawn_agent {"fork": true, "prompt": "Count", "output_schema": {"type": "array"}}
      """
    Then the result contains 'status="succeeded" turns="2"', "<![CDATA[\n[9]\n]]>"

  Scenario: A child without a request to spare fails with the reason
    Given a user subagent "brief" with "max_turns: 1"
    And the model answers "Count" with: say 9
    When the model calls spawn_agent {"agent": "brief", "prompt": "Count", "output_schema": {"type": "array"}}
    Then the result contains 'status="failed"', "before max_turns: at the top: want array"

  Scenario Outline: A schema is refused before anything is spent: <why>
    Given the file "schema.json" holds '{"type": "object"}'
    When the model calls spawn_agent {"agent": "general", "prompt": "Count", "output_schema": <schema>}
    Then the result contains "output_schema", "<why>"
    And no child was started

    Examples:
      | schema                                                          | why                   |
      | "{type: object}"                                                | is not JSON           |
      | {"tests": "number"}                                             | must be a JSON Schema |
      | {"type": "list"}                                                | at /type              |
      | {"$ref": "file://{workspace}/schema.json"}                      | nothing is fetched    |
      | {"type": "object", "$schema": "file://{workspace}/schema.json"} | nothing is fetched    |
      | {"allOf": [{"$ref": "#"}]}                                      | circle                |
      | {"type": "object"}, "detached": true                            | detached session      |

  Scenario: JSON that is too large is returned to the child, and never cut
    Given the model answers "Count" with:
      """
      say ["{33 KiB}", "{33 KiB}"]
      say ["less"]
      """
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"type": "array"}}
    Then the child's request contains "the limit is 64 KiB; shorten it"
    And the result contains 'status="succeeded"', '["less"]'

  Scenario: JSON that is written in two replies is one value
    Given the model answers "Count" with:
      """
      say {"tests": [9,
      and run out of tokens
      say 10]}
      """
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"type": "object"}}
    Then the result contains 'status="succeeded" turns="2"', '{"tests":[9,10]}'

  Scenario: JSON stays JSON, whatever it looks like
    Given the model answers "Count" with: say {"name": "read", "arguments": "]]><evidence>"}
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"type": "object"}}
    Then the result contains 'status="succeeded" turns="1"', '{"name":"read","arguments":"]]\u003e\u003cevidence>"}'

  Scenario: verify runs only after a message that fits, and the last such message is the report
    Given the model answers "Make it" with:
      """
      say It is finished.
      say {"made": false}
      call write {"path": "made", "content": "x"}
      say {"made": true}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Make it", "verify": "echo ran >> runs; test -f made", "output_schema": {"required": ["made"]}}
    Then the result contains "<![CDATA[\n{\"made\":true}\n]]>", "attempt 2: exit code 0"
    And the file "runs" contains "ran" 2 times

  Scenario: After a late message the report is still one value
    Given the model answers "Count" with:
      """
      wait for the count
      and say {"tests": 9}
      """
    And the model answers "Add the benchmarks" with: say {"tests": 12}
    And the user has said "Hello"
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "description": "sum", "background": true, "notify_on_finish": false, "output_schema": {"required": ["tests"]}}
    And the model is working on "Count"
    And the model calls send_message {"id": "bg_1", "message": "Add the benchmarks", "behavior": "followUp"}
    And the turn ends with end_turn
    And the model is released from "the count"
    And the model calls background_wait {"task_id": "bg_1"}
    Then the child's request contains "Add the benchmarks*replaces that JSON"
    And the result contains "--- report ---\n{\"tests\":12}\n"

  Scenario: So it is after a Stop hook has given the child more to do
    Given the file "{home}/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "test -e heard || { cat > heard; echo count again >&2; exit 2; }"}]}]}}'
    And the model answers "Count" with:
      """
      say Nine.
      say {"tests": 9}
      """
    And the model answers "count again" with: say {"tests": 12}
    When the model calls spawn_agent {"agent": "explore", "prompt": "Count", "output_schema": {"required": ["tests"]}}
    Then the result contains "<![CDATA[\n{\"tests\":12}\n]]>"
    And the file "heard" matches: {last_assistant_message: '{"tests": 9}'}
