Feature: What an earlier version stored opens whole
  The fixture was written by coddy itself, in transcript format 1, and is never written anew. A change
  of format adds a fixture beside it, and a migration that makes these scenarios pass.

  Background:
    Given the fixture "stored-1/home" is copied to "{home}"
    And the fixture "stored-1/project" is copied to "{workspace}"

  Scenario: Its session replays, goes on, and resumes its child with its limits
    Given the model answers "Once more" with: call write {"path": "other.txt", "content": "x"}
    When a new editor loads the session "sess_f882f236999c86e3974a0f7a"
    Then the answer contains "I will delegate.", "Tea costs 5 now."
    And the thinking contains "A subagent can do it."
    And the updates contain "Raise tea"
    When the user sets model to "openai/main"
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Once more", "model": "openai/main"}
    Then the request contains "Raise the price of tea", "I raised it."
    And the child's request contains "Make tea cost 5."
    And the child's result contains "write_scope [prices.txt]"

  Scenario: Its child's report can still be collected
    When a new editor loads the session "sess_f882f236999c86e3974a0f7a"
    And the user sets model to "openai/main"
    And the model calls background_output {"task_id": "bg_1"}
    Then the result contains "✓ edit", "outcome: end_turn | turns: 2 | duration: 19ms\n--- report ---\nI raised it.\n<evidence>"

  Scenario: Its tasks keep their records, logs and edits
    When the operator has run: coddy tasks list sess_f882f236999c86e3974a0f7a
    Then stdout contains "bg_1 [succeeded] agent mender: Tea", "bg_2 [succeeded] cat prices.txt"
    When the operator has run: coddy tasks output sess_f882f236999c86e3974a0f7a bg_2
    Then stdout contains "tea 5"
    When the operator has run: coddy tasks diff sess_f882f236999c86e3974a0f7a bg_1
    Then stdout contains "-tea 3\n+tea 5"

  Scenario: Its receipts of every kind still approve
    When the operator has run: coddy receipts list --json
    Then stdout contains '"current"' 4 times

  Scenario: A host knows its child's id from a name that a client has made up
    Given a host
    And the model answers "Hi" with: say Hello.
    When the operator has run: for id in sess_a95af6f2e439558e3c07689c sess_0123456789abcdef01234567; do curl -sS -w ' %{http_code}\n' {host}/v1/responses -H 'Authorization: Bearer {token}' -H "X-Coddy-Session-ID: $id" -d '{"model": "agent", "input": "Hi"}'; done
    Then stdout reads "*read-only transcripts* 409\n*Hello.* 200\n"
