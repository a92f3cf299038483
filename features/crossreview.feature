Feature: Cross-review
  Reviewers that cannot see each other miss different things. A coordinator gives them one brief
  and checks what they claim, which takes one level of subagents more than the default allows.

  Background:
    Given the setting tools.permission_mode is bypass

  Scenario: Only the user starts one, since it can send code to other providers
    When the model calls load_skill {"name": "crossreview"}
    Then the result contains "unknown skill"
    And the system prompt lacks "crossreview"
    Given the model answers "/crossreview" with: say Which reviewers?
    When the user says "/crossreview the last commit"
    Then every request contains "Find further agents", "command -v"

  Scenario: A parent cannot start one by naming it in a child's task
    Given the model answers "/crossreview" with: say I know no such command.
    When the model calls spawn_agent {"agent": "general", "prompt": "/crossreview it"}
    Then the result contains "no such command"
    And every request lacks "Find the installed agents"

  Scenario: The coordinator hears a command and an explorer, who is blind to the command's answer
    Given the model answers "Coordinate" with:
      """
      call run_command {"command": "echo finding-$((6*7))", "background": true, "notify_on_finish": false}
      call background_wait {"task_id": "bg_1"}
      call spawn_agent {"agent": "explore", "prompt": "Judge the change"}
      say Fix the overflow.
      """
    And the model answers "Judge the change" with:
      """
      call spawn_agent {"agent": "explore", "prompt": "Go deeper"}
      say It overflows.
      """
    When the model calls spawn_agent {"agent": "crossreview", "prompt": "Coordinate"}
    Then the results for "Coordinate" contain "finding-42", "It overflows."
    And the system prompt for "Judge the change" lacks "finding-42"
    And the results for "Judge the change" lack "finding-42"
    And the tools for "Judge the change" lack "spawn_agent", "run_command", "write", "inspect_agent"
    And the model got 0 requests for "Go deeper"
    And the result contains "Fix the overflow."

  Scenario: The coordinator spawns nothing but explorers
    When the subagent "crossreview" calls spawn_agent {"agent": "general", "prompt": "Change it"}
    Then the child's result contains "spawns allowlist: explore"
    And the model got 0 requests for "Change it"

  Scenario: The coordinator outlasts two rounds of reviewers
    When the model spawns "crossreview"
    Then the child's system prompt contains "timeout_seconds: 1200"
    And the file "{bundle}/background/bg_1/meta.json" contains "timeout_seconds*3600"
