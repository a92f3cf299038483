Feature: A workflow never pays twice
  Hours of paid work must outlast a kill, a spent quota and an edit of the script. Each result is
  stored under what was asked, and an agent that was cut off goes on from its transcript.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "{home}/workflows/two.js" holds:
      """
      export const meta = {name: 'two', description: 'Two agents in a row'}
      const first = await agent('First task')
      return [first, await agent('Second task', args)]
      """
    And the model answers "First task" with: say One.

  Scenario: After a kill, an agent goes on from its transcript with no new prompt
    Given the model answers "Second task" with:
      """
      call write {"path": "made", "content": "x"}
      stall
      say Two.
      """
    When the model calls run_workflow {"name": "two"}
    And children have made 3 requests
    And the agent is killed with SIGKILL
    And a new editor loads the session
    Then the task bg_1 is orphaned
    When the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]', "Agents: 2 succeeded"
    And the model got 1 request for "First task"
    And the model got 3 requests for "Second task"
    And the child's request contains "Second task" 1 time
    And the child's request lacks "From coddy"

  Scenario: One whose last message is there makes no request, and is still checked
    Given a command linger that runs until it is killed
    And the model answers "Second task" with: say {"n": 2}
    When the model calls run_workflow {"name": "two", "args": {"schema": {"type": "object"}, "verify": "test -f once && touch checked || { touch once; linger; }"}}
    And linger has started
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.",{"n":2}]'
    And the model got 1 request for "Second task"
    And "checked" exists

  Scenario: A journal that lacks its results and ends in the middle of a line loses nothing
    Given the model answers "Second task" with: say Two.
    When the model calls run_workflow {"name": "two"}
    And the operator has run:
      """
      cd {bundle}/subagents/*/ && grep started workflow.jsonl > kept && printf '{"ended":{"ke' >> kept && mv kept workflow.jsonl
      """
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]'
    And the model got 2 requests for " task"

  Scenario: An agent that was killed before it had a session starts anew
    Given the model answers "Second task" with:
      """
      stall
      say Two.
      """
    When the model calls run_workflow {"name": "two"}
    And the model is working on "Second task"
    And the agent is killed with SIGKILL
    And the operator has run: rm -r "$(dirname "$(grep -l 'Second task' {bundle}/subagents/*/subagents/*/transcript.jsonl)")"
    And a new editor loads the session
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]'
    And the model got 1 request for "First task"

  Scenario: A message that broke off is given again, whole
    Given the model answers "Second task" with:
      """
      say {"n":
      and hang up
      run out of credit
      say {"n": 2}
      """
    And the setting agent.llm_retry_base_ms is 1
    When the model calls run_workflow {"name": "two", "args": {"schema": {"type": "object"}}}
    Then the result contains 'status="failed"'
    When the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.",{"n":2}]'
    And the child's request contains "give it again, whole"

  Scenario: A spent quota ends the run, and is no agent's result
    Given the model answers "Second task" with:
      """
      run out of credit
      say Two.
      """
    When the model calls run_workflow {"name": "two"}
    Then the result contains 'status="failed"', "failure of the model provider", 'run_workflow with resume="bg_1"', "1 succeeded, 0 failed"
    When the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]'
    And the model got 1 request for "First task"

  Scenario: A stop of the whole keeps the agent that it cut off
    Given the model answers "Second task" with:
      """
      stall
      say Two.
      """
    When the model calls run_workflow {"name": "two"}
    And the model is working on "Second task"
    And the user cancels
    Then the turn ends with cancelled
    And the task bg_1 is stopped
    When the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]'

  Scenario: An agent that failed for good stays null
    Given the model answers "Second task" with: say No JSON.
    When the model calls run_workflow {"name": "two", "args": {"schema": {"type": "object"}}}
    And the turn ends with end_turn
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.",null]', "1 failed"
    And the model got 3 requests for "Second task"

  Scenario: An edited script asks again, and runs only what is new
    Given the setting tools.permission_mode is ask
    And the user answers allow to every prompt
    And the model answers "Second task" with: say Two.
    And the model answers "New task" with: say New.
    When the model calls run_workflow {"name": "two"}
    And the turn ends with end_turn
    And the model calls run_workflow {"resume": "bg_1", "name": "two"}
    Then the result contains '["One.","Two."]'
    And the user was asked 1 time
    When the model calls run_workflow {"resume": "bg_1", "script": "export const meta = {name: 'e', description: 'd'}\nreturn [await agent('New ' + 'task'), await agent('Second task', {label: 'renamed'}), await agent('First task'), await agent('First task')]"}
    Then the result contains '["New.","Two.","One.",'
    And the user was asked 2 times
    And the model got 1 request for "Second task"
    And the model got 2 requests for "First task"

  Scenario: Results come back in the order in which they first came
    Given the file "{home}/workflows/race.js" holds:
      """
      export const meta = {name: 'race', description: 'Depend on who is first'}
      const order = []
      await parallel(['Slow task', 'First task'].map(task => async () => { order.push(await agent(task)); await agent('After ' + order.join()) }))
      return order
      """
    And the model answers "Slow task" with:
      """
      wait for go
      and say Slow.
      """
    And the model answers "After " with: say Noted.
    When the model calls run_workflow {"name": "race"}
    And the model is working on "After One."
    And the model is released from "go"
    And the turn ends with end_turn
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Slow."]'
    And the model got 2 requests for "After "

  Scenario: A run that is going cannot be resumed, and spawn_agent resumes none
    Given the model answers "Second task" with: stall
    When the model calls run_workflow {"name": "two", "background": true}
    And the turn ends with end_turn
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains "still running as bg_1"
    When the model calls spawn_agent {"agent": "general", "prompt": "Go on", "resume": "bg_1"}
    Then the result contains "it is a workflow"

  Scenario: No key is stored
    Given the file "{home}/workflows/leak.js" holds:
      """
      export const meta = {name: 'leak', description: 'Hold a key'}
      log('{key}')
      return [args, await agent('First task {key}')]
      """
    When the model calls run_workflow {"name": "leak", "args": {"key": "{key}"}}
    Then the result contains "One."
    And everything under "{bundle}" lacks "{key}"
