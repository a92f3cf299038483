Feature: No work is lost
  A write replaces only what the model has seen. An undo says what it leaves out, and can be
  reversed. A power cut costs the end of one turn, and never the session.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "a.txt" holds "one\ntwo\nthree\n"

  Rule: A write replaces only what was seen

    Scenario Outline: A write is refused after <call>
      When the model replies:
        """
        call <call>
        call write {"path": "a.txt", "content": "mine"}
        """
      Then the result contains "a.txt was not changed", "<remedy>"
      And the file "a.txt" contains "three"

      Examples:
        | call                                                         | remedy                |
        | glob {"pattern": "*"}                                        | Read it first         |
        | read {"path": "a.txt", "limit": 2}                           | Read on from offset=3 |
        | read {"path": "a.txt", "offset": 2}                          | Read on from offset=1 |
        | edit {"path": "a.txt", "oldString": "one", "newString": "1"} | Read it first         |
        | run_command {"command": "head -n 1 a.txt"}                   | Read it first         |

    Scenario Outline: A write needs no further reading after <first> and <second>
      When the model replies:
        """
        call <first>
        call <second>
        call write {"path": "a.txt", "content": "mine"}
        """
      Then the file "a.txt" reads "mine"

      Examples:
        | first                                  | second                                                       |
        | read {"path": "a.txt", "offset": 3}    | read {"path": "a.txt", "limit": 2}                           |
        | read {"path": "a.txt"}                 | edit {"path": "a.txt", "oldString": "one", "newString": "1"} |
        | read {"path": "a.txt"}                 | run_command {"command": "touch a.txt"}                       |
        | run_command {"command": "cat a.txt"}   | glob {"pattern": "*"}                                        |
        | run_command {"command": "rm a.txt"}    | run_command {"command": "touch a.txt"}                       |

    Scenario: A read in the same reply has not been seen yet
      When the model replies:
        """
        call read {"path": "a.txt"}
        and call write {"path": "a.txt", "content": "mine"}
        """
      Then the results contain "Read it first"
      And the file "a.txt" contains "three"

    Scenario Outline: What was seen outlives the process: <meanwhile>
      When the model calls read {"path": "a.txt"}
      And the turn ends with end_turn
      And the editor quits
      And the operator has run: <meanwhile>
      And a new editor loads the session
      And the model calls write {"path": "a.txt", "content": "mine"}
      Then the result contains "<result>"
      And the file "a.txt" contains "<left>"

      Examples:
        | meanwhile          | result                       | left |
        | true               | Wrote a.txt                  | mine |
        | echo USER >> a.txt | it changed since you read it | USER |

    Scenario Outline: A resumed child knows what it has read: <meanwhile>
      Given the model answers "Now rewrite" with: call write {"path": "a.txt", "content": "mine"}
      When the subagent "general" calls read {"path": "a.txt"}
      And the turn ends with end_turn
      And the operator has run: <meanwhile>
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Now rewrite"}
      And the turn ends with end_turn
      Then the file "a.txt" contains "<left>"

      Examples:
        | meanwhile          | left |
        | true               | mine |
        | echo USER >> a.txt | USER |

    Scenario: Unsaved typing stays
      Given an editor that offers its buffers
      When the model calls read {"path": "a.txt"}
      And the turn ends with end_turn
      Given the unsaved buffer of "a.txt" holds "one\ntwo\nthree\nUSER\n"
      When the model calls write {"path": "a.txt", "content": "mine"}
      Then the result contains "it changed since you read it"

    Scenario Outline: An attachment counts if it is the whole file as it is: <left>
      Given the model answers "Rewrite" with: call write {"path": "a.txt", "content": "mine"}
      When the user sends the blocks:
        """
        - {type: text, text: Rewrite}
        - {type: resource, resource: {uri: "file://{workspace}/a.txt", text: "<text>"}}
        """
      And the turn ends with end_turn
      Then the file "a.txt" contains "<left>"

      Examples:
        | text              | left  |
        | one\\ntwo\\nthree\\n | mine  |
        | one\\ntwo\\n        | three |

  Rule: An undo loses nothing

    Scenario: A file that was moved with a command stays, and the user hears of it first
      Given the file "old.py" holds "precious"
      When the subagent "general" replies:
        """
        call write {"path": "new.py", "content": "precious"}
        call edit {"path": "a.txt", "oldString": "one", "newString": "1"}
        call run_command {"command": "rm old.py"}
        """
      And the turn ends with end_turn
      And the user says "/undo bg_1"
      And the turn ends with end_turn
      Then the answer contains "nothing was changed yet", "rm old.py", "new.py*last copy"
      And the file "a.txt" reads "1\ntwo\nthree\n"
      When the user says "/undo bg_1"
      And the turn ends with end_turn
      Then the file "a.txt" reads "one\ntwo\nthree\n"
      And the file "new.py" reads "precious"

    Scenario: An undo is taken back, with a file's mode and beside later changes
      When the subagent "general" replies:
        """
        call write {"path": "run.sh", "content": "true"}
        call edit {"path": "a.txt", "oldString": "one", "newString": "1"}
        call run_command {"command": "chmod +x run.sh"}
        """
      And the turn ends with end_turn
      And the operator runs: coddy tasks undo {session} bg_1
      Then stderr contains "does not cover", "chmod +x run.sh"
      When the operator has run: coddy tasks undo {session} bg_1 && echo four >> a.txt
      Then "run.sh" does not exist
      When the user says "/redo bg_1"
      And the turn ends with end_turn
      Then the file "a.txt" reads "1\ntwo\nthree\nfour\n"
      When the operator has run: test -x run.sh && coddy tasks undo {session} bg_1 && coddy tasks redo {session} bg_1
      Then stdout contains "(restored: 2)"

    Scenario: The clock was set back during a run
      Given the setting subagents.max_depth is 2
      And the model answers "Deep job" with: call edit {"path": "a.txt", "oldString": "1", "newString": "uno"}
      When the subagent "general" replies:
        """
        call edit {"path": "a.txt", "oldString": "one", "newString": "1"}
        call spawn_agent {"agent": "general", "prompt": "Deep job"}
        """
      And the turn ends with end_turn
      And the editor quits
      And the operator has run: cd {bundle}/subagents/*/background/bg_1 && sed -i 's/at": "20../at": "2001/' meta.json edits/1.json
      And the operator has run: coddy tasks undo {session} bg_1
      Then the file "a.txt" reads "one\ntwo\nthree\n"

  Rule: A power cut costs the end of one turn

    Scenario Outline: The last turn is loaded up to the damage: <damage>
      When the model replies: say First.
      And the turn ends with end_turn
      And the model replies: say Second.
      And the turn ends with end_turn
      And the editor quits
      And the operator has run: cd {bundle} && <damage> transcript.jsonl && cp transcript.jsonl {outside}/cut
      And the operator has run: coddy sessions export {session} && coddy sessions show {session}
      Then stdout contains "First.", "is damaged"
      And stderr contains "is damaged"
      When a new editor loads the session
      Then the answer contains "First.", "The last turn was damaged", "transcript.jsonl.damaged-1"
      When the operator has run: cmp {outside}/cut {bundle}/transcript.jsonl.damaged-1
      And the model replies: say Third.
      Then the request contains "First."
      When a new editor loads the session
      Then the answer contains "First.", "Third."

      Examples:
        | damage                                      |
        | sed -i '/^{"text":"Second/s/S/\\x00\\x00/'    |
        | sed -i '/^{"text":"Second/s/^/garbage/'     |
        | truncate -s +4096                           |

    Scenario: Damage in an earlier turn is an error
      When the model replies: say First.
      And the turn ends with end_turn
      And the model replies: say Second.
      And the turn ends with end_turn
      And the editor quits
      And the operator has run: sed -i '/^{"text":"First/s/F/\x00/' {bundle}/transcript.jsonl
      And another editor starts coddy acp
      And the editor requests session/load: {sessionId: "{session}", cwd: "{workspace}", mcpServers: []}
      Then the error contains "is damaged"

    Scenario: A child whose transcript is damaged is resumed
      Given the model answers "Go on" with: say Went on.
      When the subagent "general" replies: say Halfway.
      And the turn ends with end_turn
      And the operator has run: sed -i '/^{"text":"Half/s/H/\x00/' {bundle}/subagents/*/transcript.jsonl
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
      Then the result contains "Went on.", "The last turn was damaged"

    Scenario: Wiped settings and task records hide neither the session nor the task
      When the subagent "general" replies: say Halfway.
      And the turn ends with end_turn
      And the editor quits
      And the operator has run: cd {bundle} && truncate -s 0 session.json background/bg_1/meta.json
      And a new editor loads the session
      Then the answer contains "session.json.damaged-1"
      When the operator has run: coddy tasks list {session} && coddy tasks output {session} bg_1
      Then stdout contains "bg_1 [orphaned]", "Halfway."

    Scenario Outline: A damaged journal is never written into a file: <part>
      When the subagent "general" calls edit {"path": "a.txt", "oldString": "one", "newString": "1"}
      And the turn ends with end_turn
      And the operator has run: truncate -s 0 {bundle}/background/bg_1/edits/<part>
      And the turn ends with end_turn
      And the user says "/undo bg_1"
      And the turn ends with end_turn
      Then the answer contains "is damaged"
      And the file "a.txt" reads "1\ntwo\nthree\n"

      Examples:
        | part     |
        | 1.before |
        | 1.json   |
