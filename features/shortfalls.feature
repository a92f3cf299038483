Feature: Work that did not happen is never a success
  A reply that was cut, empty or only thought, or that holds a call as text, is asked for again,
  twice at most. A model that goes round in circles is told, and then stopped.

  Scenario Outline: A reply with <what> is asked for again
    When the subagent "general" replies:
      """
      <reply>
      say The whole report.
      """
    Then the child's request contains "<told>"
    And the result contains 'status="succeeded"', "[CDATA[\nThe whole report.\n]]"
    And "made" does not exist

    Examples:
      | what           | reply                                                                                      | told           |
      | nothing        | nothing                                                                                    | was empty      |
      | only thought   | think Next I open the file.                                                                | was empty      |
      | a call as text | say <tool_call>{"name": "write", "arguments": {"path": "made", "content": ""}}</tool_call> | call as text   |
      | a foreign call | say <tool_call>{"name": "bash", "arguments": {"command": "touch made"}}</tool_call>        | call as text   |

  Scenario Outline: After three replies with <what> a chat's turn fails
    When the model replies:
      """
      <reply>
      again 2 times
      """
    Then the turn fails
    And the error contains "<cause>"
    And the model got 3 requests

    Examples:
      | what           | reply                                                | cause            |
      | only thought   | think Hm.                                            | no final message |
      | a call as text | say {"name": "glob", "parameters": {"pattern": "*"}} | chat template    |

  Scenario: The parts of a report that was cut are one report
    When the subagent "general" replies:
      """
      say Delete all, but NOT
      and run out of tokens
      say  the backups.
      """
    Then the result contains 'status="succeeded"', "Delete all, but NOT the backups."

  Scenario: A report that is cut every time is no success
    When the subagent "general" replies:
      """
      say Delete all, but NOT
      and run out of tokens
      again 2 times
      """
    Then the result contains 'status="failed"', "cut at the model's output limit"

  Scenario: A reply that the context cut gets room, and goes on
    Given the model answers "^<task>" with: say NOTES
    And the model answers "^[From coddy, not from the user] The earlier" with: say And the rest.
    When the model replies:
      """
      say The first half
      and finish model_context_window_exceeded
      """
    Then the answer contains "And the rest."
    And the request contains "NOTES", "Errand 1.", "Go on exactly where you stopped"

  Scenario: A model that repeats one call with one result is told, and then stopped
    When the subagent "general" replies:
      """
      call glob {"pattern": "*"}
      again 50 times
      """
    Then the child's request contains "the same call four times" 1 time
    And the result contains 'status="failed"', "kept making one call"
    And the model got 8 requests for "Errand 1."

  Scenario: One call whose result changes is no circle
    Given the setting tools.permission_mode is bypass
    When the model replies:
      """
      call run_command {"command": "echo x >> log; wc -l < log"}
      again 9 times
      """
    Then the turn ends with end_turn
    And the request lacks "the same call"
