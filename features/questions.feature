Feature: A child's questions
  A child that lacks a decision should ask, not guess. Its run ends as needs_input and holds nothing
  while it waits, and the parent's answer lets it go on where it was.

  Background:
    Given the setting tools.permission_mode is bypass
    And the model answers "Hello" with: say Hi.
    And the model answers "Pick a port" with: call send_message {"id": "parent", "message": "Which port?", "wait": true}
    And the model answers "Take 8080" with: say It listens on 8080.

  Scenario: A spawn returns with the question, and the answer continues the child
    Given the setting subagents.max_concurrent is 1
    When the model calls spawn_agent {"agent": "general", "prompt": "Pick a port"}
    Then the result contains 'status="needs_input" turns="1"', "<![CDATA[\nWhich port?\n]]>", 'resume="bg_1"*answer as prompt'
    And the result lacks "did not succeed"
    And the request contains "Which port?" 1 time
    And the child's request contains "wait:true"
    And the card matches: {status: completed, title: "*needs an answer*"}
    When the model calls check_agents {}
    Then the result contains "{child} waiting for an answer"
    When the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Take 8080"}
    Then the result contains 'task="bg_2" session="{child}"', 'status="succeeded"', "It listens on 8080."
    And the child's request contains "Pick a port*Which port?*Take 8080"
    And each request extends the one before it in its session
    When the model calls background_output {"task_id": "bg_1"}
    Then the result contains "bg_1 [needs_input]*answered in bg_2"
    And the result lacks "resume="

  Scenario: A background child's question wakes the parent, which answers with a message
    Given the model answers "^Serve" with:
      """
      wait for the child
      and call send_message {"id": "parent", "message": "Which port?", "wait": true}
      """
    And the model answers "Which port?" with: call send_message {"id": "bg_1", "message": "Take 8080"}
    And the model answers "It listens on 8080." with: say The server is up.
    And the user has said "Hello"
    When the model calls spawn_agent {"agent": "general", "prompt": "Serve", "description": "chore", "background": true}
    And the turn ends with end_turn
    And the model is released from "the child"
    And the task bg_1 is needs_input
    Then the editor shows "The server is up."

  Scenario: background_wait returns with the question
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Pick a port", "description": "chore", "background": true, "notify_on_finish": false}
      call background_wait {"task_id": "bg_1"}
      """
    Then the result contains "bg_1 [needs_input]", "outcome: needs_input", 'resume="bg_1"', "--- report ---\nWhich port?"

  Scenario: The question of a child that may not wake its parent comes with the next turn
    Given the model answers "^Serve" with:
      """
      wait for the child
      and call send_message {"id": "parent", "message": "Which port?", "wait": true}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Serve", "description": "chore", "background": true, "notify_on_finish": false}
    And the turn ends with end_turn
    And the model is released from "the child"
    And the task bg_1 is needs_input
    And the model replies: say Noted.
    Then the request contains "Which port?" 1 time

  Scenario: The other calls of the reply run, and its questions go together
    When the subagent "general" replies:
      """
      call send_message {"id": "parent", "message": "Which port?", "wait": true}
      and call write {"path": "draft.txt", "content": "x"}
      and call send_message {"id": "parent", "message": "Which host?", "wait": true}
      """
    Then the result contains "Which port?\n\nWhich host?", '- "draft.txt"'

  Scenario: A question does not end the child's own tasks
    Given a command linger that runs until it is killed
    When the subagent "general" replies:
      """
      call send_message {"id": "parent", "message": "Which port?", "wait": true}
      and call run_command {"command": "linger", "background": true}
      call background_stop {"task_id": "bg_1"}
      call send_message {"id": "parent", "message": "Now, which port?", "wait": true}
      """
    Then the child's request contains "not sent, since waiting would end bg_1"
    And the result contains 'status="needs_input"', "<![CDATA[\nNow, which port?\n]]>"

  Scenario: The schema, verify and time limit hold after the answer
    Given the model answers "Use 8080" with:
      """
      say It is 8080.
      say {"port": 8080}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Pick a port", "verify": "echo ran >> runs", "timeout_seconds": 77, "output_schema": {"required": ["port"]}}
    Then the result contains 'status="needs_input"', "Which port?"
    And the result lacks "Verify"
    And "runs" does not exist
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "Use 8080"}
    Then the result contains '{"port":8080}', "Verify * passed"
    And the file "{bundle}/background/bg_2/meta.json" matches: {timeout_seconds: 77}

  Scenario: Asking does not renew a budget
    Given the model answers "Look around" with:
      """
      call glob {"pattern": "*"}
      say Found it.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Pick a port", "token_budget": 200}
      call spawn_agent {"resume": "bg_1", "prompt": "Look around"}
      """
    Then the result contains 'status="failed"', "reached its token_budget of 200, with 220 tokens"

  Scenario: An isolated child keeps its work, which does not land before it has finished
    Given the file "a.txt" holds "one"
    And the workspace is a git repository
    And the model answers "Draft it" with:
      """
      call write {"path": "draft.txt", "content": "half"}
      call send_message {"id": "parent", "message": "Which port?", "wait": true}
      """
    And the model answers "Finish it" with: call edit {"path": "draft.txt", "old_string": "half", "new_string": "whole"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Draft it", "isolation": "worktree"}
    Then the result contains 'status="needs_input"', '- "draft.txt"'
    And the result lacks "`land`"
    When the user says "/land"
    Then the answer contains "its run is needs_input"
    And "draft.txt" does not exist
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "Finish it"}
    And the turn ends with end_turn
    And the user says "/land"
    Then the file "draft.txt" reads "whole"

  Scenario: A fork is told that it can ask, and goes on as a fork
    Given the model answers "^Serve" with: call send_message {"id": "parent", "message": "Which port?", "wait": true}
    And the model answers "^Take 8080" with: say It listens on 8080.
    When the model replies:
      """
      call spawn_agent {"fork": true, "prompt": "Serve"}
      call spawn_agent {"resume": "bg_1", "prompt": "Take 8080"}
      """
    Then the results contain 'status="needs_input"*Which port?*status="succeeded"*It listens on 8080.'
    And the request for "Take 8080" contains "To ask your parent*Serve*Which port?*Take 8080"

  Scenario: A grandchild asks the child that spawned it
    Given the setting subagents.max_depth is 2
    When the subagent "general" replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Pick a port"}
      call spawn_agent {"resume": "bg_1", "prompt": "Take 8080"}
      say All is set.
      """
    Then the result contains 'status="succeeded"', "All is set."
    And the child's results contain "Which port?*It listens on 8080."

  Scenario: Print mode names a question that was left open, and a later process answers it
    Given the model answers "Set it up" with: call spawn_agent {"agent": "general", "prompt": "Pick a port", "description": "chore"}
    And the model answers "Answer it" with: call spawn_agent {"resume": "bg_1", "prompt": "Take 8080"}
    When the operator runs: coddy -p "Set it up"
    Then stderr contains "bg_1 (agent general: chore) asked a question that was not answered"
    When the operator runs: coddy -c -p "Answer it"
    Then the result contains 'status="succeeded"', "It listens on 8080."
    And stderr lacks "not answered"

  Scenario: A scheduled job has nobody to ask
    Given the file "{home}/scheduler/often.md" holds "---\nschedule: '* * * * *'\n---\nPick a port."
    And a host started with --scheduler
    When the job often has come to rest
    Then the response matches: {last_run: {status: succeeded}}
    And the result for "Pick a port" contains "nobody can answer"

  Scenario: Only a parent can be asked
    When the model spawns "general"
    And the model calls send_message {"id": "bg_1", "message": "Which port?", "wait": true}
    Then the result contains "wait is for a subagent's question to its parent"
    And "{bundle}/background/bg_2" does not exist

  Scenario: A child without send_message is not told that it can ask
    When the model calls spawn_agent {"agent": "explore", "prompt": "Pick a port"}
    Then the child's result contains "not available to this subagent"
    And the child's request lacks "wait:true"
    And the result contains 'status="succeeded"'

  Scenario: An answer that was stopped in the queue is not lost
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    And the model answers "^Linger" with: stall
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Pick a port"}
      call spawn_agent {"agent": "general", "prompt": "Linger", "description": "chore", "background": true}
      call spawn_agent {"resume": "bg_1", "prompt": "Take 8080", "background": true}
      call background_stop {"task_id": "bg_3"}
      call background_stop {"task_id": "bg_2"}
      call spawn_agent {"resume": "bg_3", "prompt": "Go on"}
      """
    Then the result contains 'status="succeeded"', "It listens on 8080."
