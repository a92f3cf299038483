Feature: An operation does the same on every surface
  An editor, a script and an operator's terminal reach the same sessions. Which of them asks for an
  undo or a deletion must not change what happens.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "a.txt" holds "one"
    And a command linger that runs until it is killed
    And a woken model replies: say I have the news.
    And a host

  Scenario Outline: The model hears once of an undo by <surface>
    Given an editor starts coddy <command>
    When the subagent "general" calls edit {"path": "a.txt", "old_string": "one", "new_string": "two"}
    And the turn ends with end_turn
    And <undo>
    Then the file "a.txt" reads "one"
    When the model replies: say Noted.
    And the turn ends with end_turn
    And the model replies: say Noted again.
    Then the request contains "The user took back the file edits of bg_1" 1 time

    Examples:
      | surface                         | command             | undo                                                                          |
      | the editor                      | acp                 | the editor requests _coddy/tasks/undo: {sessionId: "{session}", taskId: bg_1} |
      | another process                 | acp                 | the operator has run: coddy tasks undo {session} bg_1                         |
      | a host that lacks the session   | acp                 | the operator has run: coddy --remote {host} tasks undo {session} bg_1         |
      | the host that holds the session | acp --remote {host} | the operator has run: coddy --remote {host} tasks undo {session} bg_1         |

  Scenario: A session that was closed hears of an undo and a redo in their order
    Given an editor starts coddy acp
    When the subagent "general" calls edit {"path": "a.txt", "old_string": "one", "new_string": "two"}
    And the turn ends with end_turn
    And the editor quits
    And the operator has run: coddy tasks undo {session} bg_1 && coddy tasks redo {session} bg_1
    And POST /v1/responses gets 200 for: {"model": "agent", "input": "Where were we?"}
    Then the request contains "The user took back the file edits of bg_1*The user restored the file edits of bg_1"

  Scenario: A turn that runs in another process hears of an undo at its next step
    Given an editor starts coddy acp
    And the model answers "Look around" with:
      """
      wait for undone
      and call glob {"pattern": "*"}
      """
    When the subagent "general" calls edit {"path": "a.txt", "old_string": "one", "new_string": "two"}
    And the turn ends with end_turn
    And the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Look around", "stream": true}
    And the model is working on "Look around"
    And the operator has run: coddy tasks undo {session} bg_1
    And the model is released from "undone"
    And the stream turn ends
    Then the request contains "The user took back the file edits of bg_1"

  @linux
  Scenario: An undo changes nothing while another process is editing
    Given an editor starts coddy acp
    When the subagent "general" calls edit {"path": "a.txt", "old_string": "one", "new_string": "two"}
    And the operator runs: flock --shared {home}/sessions/.edits.lock timeout 1 coddy tasks undo {session} bg_1
    Then the exit status is 124
    And the file "a.txt" reads "two"

  Scenario Outline: Deleting by <surface> stops what the session runs
    Given an editor starts coddy acp --remote {host}
    When a background child replies: call run_command {"command": "linger"}
    And linger has started
    And <delete>
    Then no process of linger is left
    And "{bundle}" does not exist

    Examples:
      | surface        | delete                                                                |
      | the editor     | the editor requests session/delete: {sessionId: "{session}"}          |
      | REST           | DELETE /coddy/sessions/{session} gets 200                             |
      | a remote admin | the operator has run: coddy --remote {host} sessions delete {session} |
      | a local admin  | the operator has run: coddy sessions delete {session}                 |

  Scenario: What another process runs cannot be stopped, so nothing is deleted
    Given an editor starts coddy acp
    When a background child replies: stall
    And DELETE /coddy/sessions/{session} gets 409
    Then the response contains "nothing was deleted"
    When the operator runs: coddy --remote {host} sessions delete {session}
    Then the exit status is 4
    When the operator runs: coddy sessions delete {session}
    Then the exit status is 4
    And stderr contains "stop it in the program that runs it"
    And "{bundle}" exists
