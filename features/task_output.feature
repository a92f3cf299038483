Feature: Output that costs few tokens and few rounds
  All that a tool returns is paid for again in each later request. So a model gets each part of a
  task's output once, can wait for the line that it needs, and gets the failures of a long run
  without its noise. What is left out can be read without running anything again.

  Background:
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And a woken model replies: say I have the news.
    And the operator has run: mkfifo gate

  Rule: A task's output is given once

    Scenario: Each tool goes on where the last one stopped, and earlier lines can be asked for
      When the model calls run_command {"command": "seq 101 102; cat gate; linger", "background": true}
      And the log of bg_1 shows "102"
      And the model calls background_output {"task_id": "bg_1"}
      Then the result reads "bg_1 [running] *)\n101\n102"
      When the model calls background_output {"task_id": "bg_1"}
      Then the result reads "bg_1 [running] *)\n[no new output; tail_lines gives earlier lines]"
      When the operator has run: echo 103 > gate
      And the log of bg_1 shows "103"
      And the model calls background_stop {"task_id": "bg_1"}
      Then the result reads "bg_1 [stopped] *)\n103"
      When the model calls background_output {"task_id": "bg_1", "tail_lines": 2}
      Then the result reads "bg_1 [stopped] *)\n102\n103"

    Scenario: What a command printed before it went to the background is not repeated
      When the model calls run_command {"command": "printf '101\\n102'; cat gate; linger", "timeout_seconds": 1}
      Then the result contains "101\n102\nStill running"
      When the operator has run: (echo; echo 103) > gate
      And the log of bg_1 shows "103"
      And the model calls background_output {"task_id": "bg_1"}
      Then the result reads "bg_1 [running] *)\n103"

    Scenario: A restart forgets nothing of what was read
      When the model calls run_command {"command": "seq 101 102; cat gate; linger", "background": true}
      And the model calls background_wait {"task_id": "bg_1", "pattern": "102"}
      And the operator has run: echo 103 > gate
      And the log of bg_1 shows "103"
      And the agent is killed with SIGKILL
      And a new editor loads the session
      And the model calls background_output {"task_id": "bg_1"}
      Then the result reads "bg_1 [orphaned] *linger\n103"

    Scenario: After a compaction all of it is new again
      Given the setting compaction.keep_recent_turns is 0
      And the model answers "^<task>" with: say NOTES
      When the model calls run_command {"command": "seq 101 102; linger", "background": true}
      And the model calls background_wait {"task_id": "bg_1", "pattern": "102"}
      And the user says "/compact"
      And the model calls background_wait {"task_id": "bg_1", "pattern": "102"}
      Then the result reads "bg_1 [running] *)\n101\n102\n[Matched: 102]"

    Scenario: A full log is still followed, here and by other processes
      When the model calls run_command {"command": "yes $(printf %0999d 0) | head -n 19000; echo mark$((1)); cat gate; linger", "background": true}
      And the model calls background_wait {"task_id": "bg_1", "pattern": "mark1"}
      Then the result contains "0\nmark1\n[Matched: mark1]"
      When the operator has run: echo later > gate
      And the model calls background_wait {"task_id": "bg_1", "pattern": "later"}
      Then the result reads "bg_1 [running] *)\nlater\n[Matched: later]"
      When the operator runs: until coddy tasks output {session} bg_1 | tail -n 1 | grep later; do :; done
      And the model calls background_stop {"task_id": "bg_1"}
      Then the result reads "bg_1 [stopped] *)\n[no new output; *]"
      And "{bundle}/background/bg_1/output-end.log" does not exist

  Rule: A wait can end at a line

    Scenario: The line comes in pieces and in colour, and does not end
      When the model calls run_command {"command": "printf 'Lis\\033[1mten'; cat gate; linger", "background": true}
      And the log of bg_1 shows "Listen"
      And the model replies:
        """
        call background_wait {"task_id": "bg_1", "pattern": "listening on \\d+", "timeout_seconds": 300}
        and call run_command {"command": "printf 'ing on 80' > gate"}
        """
      Then the results contain ")\nListening on 80\n[Matched: Listening on 80]"

    Scenario: Python does not hold its lines back
      When the model calls run_command {"command": "python3 -c 'print(6 * 7); open(\"gate\").read()'", "background": true}
      And the model calls background_wait {"task_id": "bg_1", "pattern": "^42"}
      Then the result contains "[Matched: 42]"

    Scenario: An old line matches once, so that the next one can be waited for
      When the model calls run_command {"command": "echo built 1; cat gate; linger", "background": true}
      And the log of bg_1 shows "built 1"
      And the model calls background_output {"task_id": "bg_1"}
      And the model calls background_wait {"task_id": "bg_1", "pattern": "built"}
      Then the result contains "[Matched in output that you have read (wait again for a new match): built 1]"
      When the model calls background_wait {"task_id": "bg_1", "pattern": "built", "timeout_seconds": 1}
      Then the result contains "[No line has matched since your last wait for it, and the task is still running.]"
      When the operator has run: echo built 2 > gate
      And the model calls background_wait {"task_id": "bg_1", "pattern": "built"}
      Then the result contains "[Matched: built 2]"

    Scenario: The task ends first
      When the model replies:
        """
        call run_command {"command": "echo port in use; exit 3", "background": true, "notify_on_finish": false}
        call background_wait {"task_id": "bg_1", "pattern": "ready (", "timeout_seconds": 300}
        """
      Then the results contain "exit code 3)\nport in use\n[The task ended, and no line has matched.]"

  Rule: Long output is cut to what matters

    Scenario: A failure among thousands of passes is shown, and the rest can be read unasked
      Given the file "tests.sh" holds "seq -f 'test_%g PASSED' 2000; echo 'KeyError: id'; seq -f 'more_%g PASSED' 2000; echo 1 failed; exit 1"
      When the model runs: sh tests.sh
      Then the result contains "test_1 PASSED", "\n2001: KeyError: id\n", "more_2000 PASSED\n1 failed\n[exit code 1]"
      And the result lacks "test_1000 ", "more_1000 "
      When the model reads line 1000 of the file that the result names
      Then the result contains "test_1000 PASSED"

    Scenario: The middle of a minified line can be read
      When the model runs: printf %0100000d 0; printf mid%s dle; printf %0100000d 0
      Then the result contains "Long lines are cut"
      And the result lacks "middle"
      When the model reads line 51 of the file that the result names
      Then the result contains "middle"

    Scenario Outline: grep takes <arguments>
      Given the file "a.txt" holds "one\nneedle\nthree\n"
      And the file ".env" holds "before\nneedle\nPASS=made-up\n"
      And the user sets permission_mode to "ask"
      When the model calls grep {"pattern": "needle", <arguments>}
      Then the result reads "<found>\n[Not searched, since they hold secrets: .env. *]"

      Examples:
        | arguments                                              | found                            |
        | "context": 1                                           | a.txt\\n1-one\\n2:needle\\n3-three |
        | "output_mode": "content", "-A": 1, "-n": true          | a.txt\\n2:needle\\n3-three         |
        | "-B": "1", "-i": true, "multiline": false              | a.txt\\n1-one\\n2:needle           |
        | "output_mode": "files_with_matches", "head_limit": 5   | a.txt                            |
        | "output_mode": "count"                                 | a.txt:1                          |
