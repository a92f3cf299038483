Feature: A finished task wakes its parent
  Polling costs the user money. The parent ends its turn, makes no request while it waits, and gets
  each outcome exactly once.

  Background:
    Given the setting tools.permission_mode is bypass
    And a woken model replies: say I have the news.
    And the model answers "Survey" with:
      """
      wait for go
      and say Four modules.
      """

  Scenario: The system prompt promises a wake to a chat, and not to its child
    Given the setting subagents.max_depth is 2
    When the model spawns "general"
    Then the system prompt contains "the report is brought to you"
    And the child's system prompt contains "collect the report with background_wait"
    And the child's system prompt lacks "brought to you"

  Scenario: Nor to print mode
    Given the model answers "Hello" with: say Hi there.
    When the operator has run: coddy -p Hello
    Then the system prompt contains "collect the report with background_wait"
    And every request lacks "brought to you", "you are woken"

  Scenario: An idle parent is woken, once, and asks nothing in between
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
    And the turn ends with end_turn
    And the model is released from "go"
    Then the editor shows "I have the news."
    And the model got 3 requests for "Errand 1."
    And the user's text reads ""
    When the model replies: say Going on.
    And a new editor loads the session
    Then the user's text lacks "These tasks have ended"
    When the model replies: say And on.
    Then the request contains "Four modules." 1 time
    And each request extends the one before it in its session

  Scenario: A report joins a running turn at its next step
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
      say Meanwhile.
      and wait for step
      and call glob {"pattern": "*.rs"}
      """
    And the editor shows "Meanwhile."
    And the model is released from "go"
    And the task bg_1 has succeeded
    And the model is released from "step"
    Then the answer contains "I have the news."
    And the request contains "Four modules." 1 time
    And the model got 3 requests for "Errand 1."

  Scenario: A command that fails brings its exit code and last lines
    When the model calls run_command {"command": "seq 101 102; exit 3", "background": true}
    Then the editor shows "I have the news."
    And the request contains "bg_1 [failed]", "exit code 3", '101\n102'

  Scenario: A report that was collected wakes nobody
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
      call background_wait {"task_id": "bg_1"}
      """
    And 1 running card shows "bg_1"
    And the model is released from "go"
    And the model replies: say Going on.
    Then the request contains "Four modules." 1 time
    And every request lacks "These tasks have ended"

  Scenario: Nor does a task that the model stopped
    When a background child replies: stall
    And the model calls background_stop {"task_id": "bg_1"}
    And the model replies: say Going on.
    Then every request lacks "These tasks have ended"

  Scenario: A quiet task waits to be collected
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "background": true, "notify_on_finish": false}
    Then the result lacks "You will be woken"
    When the model is released from "go"
    And the task bg_1 has succeeded
    And the model replies: say Going on.
    Then the request lacks "Four modules."
    When the model calls background_output {"task_id": "bg_1"}
    Then the result contains "Four modules."

  Scenario: A child is promised no wake, and gets none
    When the subagent "general" replies:
      """
      call run_command {"command": "true", "background": true, "notify_on_finish": true}
      call background_list {}
      """
    Then the child's results lack "You will be woken"
    And every request lacks "These tasks have ended"

  Scenario: Neither is print mode, whose tasks end with it
    Given the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Survey", "background": true}
    When the operator has run: coddy -p Delegate
    Then the result contains "background task bg_1", "othing will wake"
    And no connection to the model is left
    When the operator has run: cat {home}/sessions/*/background/bg_1/meta.json
    Then stdout matches: {status: stopped}

  Scenario: A prompt joins a woken turn
    Given a woken model replies:
      """
      say Reading the news.
      and wait for step
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
    And the turn ends with end_turn
    And the model is released from "go"
    And the editor shows "Reading the news."
    And the model replies: say And your question.
    And the task bg_1 has succeeded
    And the model is released from "step"
    Then the turn ends with end_turn
    And the answer contains "And your question."
    And the request contains "Four modules." 1 time
    And the request contains "Reading the news."

  Scenario: Stop ends a woken turn
    Given a woken model replies:
      """
      say Reading the news.
      and stall
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
    And the turn ends with end_turn
    And the model is released from "go"
    And the editor shows "Reading the news."
    And the user cancels
    Then no connection to the model is left

  Scenario: A report that was not yet delivered survives kill -9
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
      say Meanwhile.
      and stall
      """
    And the editor shows "Meanwhile."
    And the model is released from "go"
    And the task bg_1 has succeeded
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model replies: say Going on.
    And the model replies: say And on.
    Then the request contains "Four modules." 1 time

  Scenario: A run that kill -9 cut short is an orphan, and the next turn is told how to resume it
    When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
    And the turn ends with end_turn
    And the model is working on "Survey"
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the user says "/tasks"
    Then the answer contains "bg_1 [orphaned]"
    And the model got 2 requests for "Errand 1."
    When the model replies: say Going on.
    Then the request contains 'resume=\"bg_1\"' 1 time
    When the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Survey again", "description": "chore"}
    And the model is released from "go"
    Then the result contains 'task="bg_2" session="{child}"', "Four modules."

  Scenario: A model that starts a task whenever it is woken is not woken for ever
    Given a woken model replies: call run_command {"command": "true", "background": true}
    And the setting agent.max_turns is 1
    When the model calls run_command {"command": "true", "background": true}
    Then the editor shows "it was woken 50 times since your last message"
    And the model got 51 requests

  Scenario: A task that ends in a turn that is then cancelled is told with the next turn
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
      say Meanwhile.
      and stall
      """
    And the editor shows "Meanwhile."
    And the model is released from "go"
    And the task bg_1 has succeeded
    And the user cancels
    Then the turn ends with cancelled
    When the model replies: say Going on.
    Then the request contains "Four modules." 1 time
    And the model got 3 requests for "Errand 1."
