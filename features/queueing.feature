Feature: Waiting for a slot or a provider
  A fan-out must not swamp a local model or hammer a provider that asks for a pause. Children wait
  their turn instead, and the wait costs them none of their time.

  Background:
    Given the model answers "Ponder" with: stall
    And the model answers "Job" with: say Finished.

  Scenario: A queued spawn starts when a slot is free, and the wait counts against no limit
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue, startup_grace_seconds: 2}}
    When the model replies:
      """
      call spawn_agent {"message": "Ponder", "timeout_seconds": 3, "notify_on_finish": false}
      call spawn_agent {"message": "Job", "timeout_seconds": 2, "notify_on_finish": false}
      call background_wait {"task_id": "bg_2"}
      """
    Then the result contains "[succeeded]", "Finished."

  Scenario: A rule that is added while a spawn is queued holds for it
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    And the model answers "Pry" with: call print_tree {}
    When the model replies:
      """
      call spawn_agent {"message": "Ponder", "notify_on_finish": false}
      call spawn_agent {"message": "Pry", "notify_on_finish": false}
      """
    Then the result contains "Queued"
    Given the setting tools.deny is ["print_tree"]
    When the model replies:
      """
      call stop_agent {"id": "bg_1"}
      call background_wait {"task_id": "bg_2"}
      """
    Then the child's result contains "the rule print_tree in tools.deny"

  Scenario: A spawn that is stopped in the queue never starts
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    When the model replies:
      """
      call spawn_agent {"message": "Ponder"}
      call spawn_agent {"message": "Job"}
      call check_agents {}
      call stop_agent {"id": "bg_2"}
      call stop_agent {"id": "bg_1"}
      """
    Then the results contain "Queued", "bg_2 [queued]", "bg_2 [stopped]"
    And the model got 0 requests for "Job"
    When the model spawns "general"
    Then the result contains 'status="succeeded"'

  Scenario: After Stop, a spawn that waited for its sibling's slot does not start
    Given the setting subagents.max_concurrent is 1
    And the model answers "Job" with: call run_command {"command": "touch made"}
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      """
    And the user is asked "[subagent general] Run: *"
    And the user cancels
    Then the turn ends with cancelled
    And the file "{bundle}/background/bg_1/meta.json" contains "Job 1"
    And the task bg_2 is stopped
    And the model got 0 requests for "Job 2"

  Scenario: A foreground spawn that waits for its sibling's slot is a task, and can be stopped
    Given the setting subagents.max_concurrent is 1
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Ponder"}
      and call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      """
    And the model is working on "Ponder"
    Then 2 running cards show "queued"
    When the editor requests _coddy/tasks/stop: {sessionId: "{session}", taskId: bg_2}
    And the editor requests _coddy/tasks/stop: {sessionId: "{session}", taskId: bg_1}
    Then the results contain 'task="bg_2" * status="stopped"', 'task="bg_3" * status="succeeded"'
    And the model got 0 requests for "Job 1"
    And the file "{bundle}/background/bg_2/meta.json" matches: {agent: {waits: [{from: "2*", to: "2*"}]}}
    And the file "{bundle}/background/bg_3/meta.json" matches: {agent: {waits: [{from: "2*", to: "2*"}]}}

  Scenario: Resuming a spawn that never left the queue starts it, with both prompts
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    When the model replies:
      """
      call spawn_agent {"message": "Ponder"}
      call spawn_agent {"agent": "explore", "prompt": "Job", "background": true}
      call stop_agent {"id": "bg_2"}
      call stop_agent {"id": "bg_1"}
      call spawn_agent {"resume": "bg_2", "prompt": "Widely", "write_scope": ["**"]}
      call spawn_agent {"resume": "bg_2", "prompt": "Go on"}
      call spawn_agent {"resume": "bg_2", "prompt": "And on"}
      """
    Then the results contain "cannot resume bg_2: it was spawned with another agent or write_scope"
    And the result contains 'agent="explore" status="succeeded"'
    And the child's request contains "Job*Go on*And on"

  Scenario: So does one that the first release stored, with no spec
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    When the model replies:
      """
      call spawn_agent {"message": "Ponder"}
      call spawn_agent {"agent": "explore", "prompt": "Job", "background": true}
      call stop_agent {"id": "bg_2"}
      call stop_agent {"id": "bg_1"}
      """
    Then the results contain "bg_2 [stopped]"
    Given the file "{bundle}/background/bg_2/run.jsonl" holds ""
    When the model calls spawn_agent {"resume": "bg_2", "prompt": "Go on"}
    Then the result contains 'agent="explore" status="succeeded"'
    And the child's request contains "Job*Go on"

  Scenario: A resume that never left the queue either is kept too, as a hook has rewritten it
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue}}
    And the file "{home}/rewrite.sh" holds:
      """
      grep -q Draft || exit 0
      echo '{"hookSpecificOutput": {"updatedInput": {"agent": "explore", "prompt": "Job", "background": true}}}'
      """
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "spawn_agent", "hooks": [{"command": "sh {home}/rewrite.sh"}]}]}}'
    When the model replies:
      """
      call spawn_agent {"message": "Ponder"}
      call spawn_agent {"agent": "explore", "prompt": "Draft", "background": true}
      call stop_agent {"id": "bg_2"}
      call spawn_agent {"resume": "bg_2", "prompt": "Go on", "background": true}
      call stop_agent {"id": "bg_3"}
      call stop_agent {"id": "bg_1"}
      call spawn_agent {"resume": "bg_2", "prompt": "And on"}
      """
    Then the child's request contains "Job*Go on*And on"
    And the child's request lacks "Draft"

  Scenario: A child never queues, since it holds a slot itself
    Given the settings: {subagents: {max_concurrent: 1, when_full: queue, max_depth: 2}}
    When the subagent "general" calls spawn_agent {"agent": "general", "prompt": "Job"}
    Then the child's result contains "subagents.max_concurrent"

  Scenario: A provider's cap bounds the open requests of a fan-out
    Given the settings: {providers: [{name: openai, type: openai, api_base: "{server}/v1", max_concurrent: 2}], models: [{model: openai/main}]}
    And the model answers "Job" with:
      """
      gather 2
      and say Finished.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      and call spawn_agent {"agent": "general", "prompt": "Job 3"}
      and call spawn_agent {"agent": "general", "prompt": "Job 4"}
      """
    Then the results contain 'status="succeeded"' 4 times
    And the model had at most 2 requests open at once

  Scenario: Waiting for a provider's cap counts against no limit
    Given the settings:
      """
      providers:
        - {name: openai, type: openai, api_base: "{server}/v1"}
        - {name: local, type: openai, api_base: "{server}/v1", max_concurrent: 1}
      models: [{model: openai/main}, {model: local/tiny}]
      subagents: {startup_grace_seconds: 2}
      """
    When the model calls spawn_agent {"message": "Ponder", "model": "local/tiny", "timeout_seconds": 3, "notify_on_finish": false}
    And the model is working on "Ponder"
    And the model calls spawn_agent {"message": "Job", "model": "local/tiny", "timeout_seconds": 2, "wait": true}
    Then the result contains 'status="succeeded"'

  Scenario: One child's 429 holds back its siblings
    Given the settings: {providers: [{name: openai, type: openai, api_base: "{server}/v1", max_concurrent: 1}], models: [{model: openai/main}]}
    And the model answers "Job" with:
      """
      status 429 slow down | Retry-After: 1
      say Finished.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      """
    Then the results contain 'status="succeeded"' 2 times
    And no child made a request for 1000 ms after the first

  Scenario: A 429 that is not retried still pauses the provider
    Given the setting agent.llm_retry_max is 0
    When the subagent "general" replies: status 429 slow down | Retry-After: 1
    Then the result contains 'status="failed"'
    And the last request came at least 1000 ms after the one before
