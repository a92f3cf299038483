Feature: No history ends a session
  A server may refuse what another one took, or what it took itself a moment ago. coddy finds what
  it minds, leaves that out of the request, says so and goes on. The transcript keeps everything.

  Background:
    Given the model answers "^<task>" with: say NOTES
    And the model answers "^[From coddy, not from the user] The earlier" with: say It fits now.

  Scenario: A refused image is left out, also after a restart
    Given the setting agent.model is openai/gpt-5
    And the file "page.png" is a png 10x10
    And the server refuses requests that hold "data:image/" with 400 "no pictures, please"
    When the model replies:
      """
      call read {"path": "page.png"}
      say I cannot see it.
      """
    Then the answer contains "Images are left out*no pictures, please*I cannot see it."
    And the result contains "An image is left out"
    When a new editor loads the session
    And the model replies: say Going on.
    Then the turn ends with end_turn
    And the server has refused 1 request

  Scenario: Images that the server took before stay, and another model gets them all
    Given the setting agent.model is openai/gpt-5
    And the file "old.png" is a png 10x10
    And the file "new.png" is a png 20x20
    And the server refuses requests that hold "data:image/*data:image/" with 400 "one picture at most"
    When the model replies:
      """
      call read {"path": "old.png"}
      call read {"path": "new.png"}
      """
    Then the request contains "data:image/" 1 time
    And the result contains "An image is left out"
    When the user says "/model anthropic/claude-sonnet-4-6"
    And the model replies: say Both are here.
    Then the request contains "media_type" 2 times

  Scenario: A server that refuses all thinking is found out once, not at every round
    Given the setting agent.model is anthropic/claude-sonnet-4-6
    And the server refuses requests that hold "signature" with 400 "bad block"
    When the model replies:
      """
      think One.
      and call glob {"pattern": "a"}
      think Two.
      and call glob {"pattern": "b"}
      think Three.
      and call glob {"pattern": "c"}
      think Four.
      and call glob {"pattern": "d"}
      say Nothing there.
      """
    Then the answer contains "Earlier thinking is left out", "Nothing there."
    And the server has refused 2 requests

  Scenario: The one tool that the server minds is found, though the error does not name it
    Given the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds:
      """
      {"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py"]}}}
      """
    And the server refuses requests that hold "docs__erase" with 400 "invalid argument"
    When the subagent "general" replies: say Found it.
    Then the answer contains "Tools that openai/main refuses are left out: docs__erase."
    And the tools contain "docs__echo", "read"
    And the child's tools contain "docs__echo"
    And the result contains 'status="succeeded"'

  Scenario: An overflow in unknown words leads to compaction, and the prompt stays
    When the model replies: say {33 KiB}{33 KiB}
    And the server refuses requests over 75000 bytes with 400 "E4711"
    And the model replies:
      """
      say It fits alone.
      say It fits now.
      """
    Then the answer contains "It fits now."
    And the request contains "NOTES", "Errand 2."

  Scenario: A compaction that does not help is not kept, and neither is the prompt dropped
    When the model replies: say An old answer.
    And the server refuses requests that hold "Errand 1.*Errand 2." with 400 "not today"
    And the model answers "^<task>" with:
      """
      say Errand 1. was done.
      again 3 times
      """
    And the model replies: say Only alone.
    Then the turn fails
    And the error contains "not today"
    When the server takes every request again
    And the model replies: say Back again.
    Then the request contains "An old answer.", "Errand 2."
    And the request lacks "was done."

  Scenario: A result that the server will not have is left out of a child's request, and its report says so
    Given the file "bad.txt" holds "POISON"
    And the server refuses requests that hold "POISON" with 400 "content exists risk"
    When the subagent "general" replies:
      """
      call read {"path": "bad.txt"}
      say I could not read it.
      """
    Then the child's result contains "left out"
    And the result contains 'status="succeeded"', "The latest results or messages are left out"

  Scenario: So is the model's own last reply, when the server will not even summarise it
    Given the server refuses requests that hold "POISON" with 400 "content exists risk"
    When the model replies:
      """
      call glob {"pattern": "POISON"}
      say Going on.
      """
    Then the answer contains "left out", "Going on."
    And the request contains "Errand 1."

  Scenario: One refusal that does not come again costs nothing
    When the model replies:
      """
      status 400 Provider returned error
      say Here it is.
      """
    Then the answer contains "Here it is."
    And the request contains "Errand 1."

  Scenario: A prompt that the server minds is left out at no cost, and the history stays
    When the model replies: say An old answer.
    And the server refuses requests that hold "Poison" with 400 "this cannot be read"
    And the user says "Poison"
    Then the turn fails
    And the error contains "this cannot be read", "left out"
    When the model replies: say Going on.
    Then the request contains "An old answer."
    And the request lacks "Poison"
    And the model got 0 requests for "<task>"

  Scenario: An earlier prompt that was never answered does not take later ones with it
    Given the model answers "Poison" with: status 402 no credit
    When the model replies: say An old answer.
    And the user says "Poison"
    And the server refuses requests that hold "Poison" with 400 "this cannot be read"
    And the model replies: say Going on.
    Then the turn ends with end_turn
    And the request contains "Errand 2."

  Scenario Outline: <fault> costs neither the prompt nor a summary
    When the model replies: say An old answer.
    And the server refuses requests that hold "model" with <status> "<words>"
    And the model replies: say Never asked.
    Then the turn fails
    And the error contains "<words>"
    And the server has refused <requests>
    When the server takes every request again
    And the model replies: say Back again.
    Then the request contains "An old answer.", "Errand 2."

    Examples:
      | fault                | status | words                        | requests   |
      | A setting            | 400    | top_k is not supported       | 2 requests |
      | An unknown model     | 404    | no such model                | 1 request  |
      | A spent limit        | 429    | enforced_spend_limit_reached | 1 request  |

  Scenario: A context that is known to be too small is refused with the remedy, and nothing is sent
    Given the settings: {models: [{model: openai/main, max_context_tokens: 1024}]}
    When the model replies: say Never asked.
    Then the turn fails
    And the error contains "The context of openai/main is too small", "To make room"
    And the model got 0 requests

  Scenario: So is one that only the server knows of
    Given the server refuses requests over 2000 bytes with 400 "the request exceeds the available context size"
    When the model replies: say Never asked.
    Then the turn fails
    And the error contains "The context of openai/main is too small", "To make room"
