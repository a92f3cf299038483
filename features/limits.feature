Feature: How many children run, and for how long
  Fanning out is the point, so the spawns of one message run together and never refuse each other.
  The caps and time limits keep that from running away, and can never lock it up.

  Scenario Outline: A batch larger than <cap> waits for its own children
    Given the setting <cap> is 2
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
      and call spawn_agent {"agent": "general", "prompt": "Job 5"}
      """
    Then the results contain 'status="succeeded"' 5 times
    And the model had at most 2 requests open at once

    Examples:
      | cap                             |
      | subagents.max_concurrent        |
      | tools.background.max_concurrent |

  Scenario: Four children that hold every slot and all spawn are refused, not stuck
    Given the setting subagents.max_depth is 2
    And the model answers "Job" with:
      """
      gather 4
      and call spawn_agent {"agent": "general", "prompt": "Go deeper"}
      gather 8
      and say I did it myself.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Job 1"}
      and call spawn_agent {"agent": "general", "prompt": "Job 2"}
      and call spawn_agent {"agent": "general", "prompt": "Job 3"}
      and call spawn_agent {"agent": "general", "prompt": "Job 4"}
      """
    Then the results contain 'status="succeeded"' 4 times
    And the result for "Job 1" contains "subagents.max_concurrent"
    And the result for "Job 4" contains "subagents.max_concurrent"
    And the model got 0 requests for "Go deeper"

  Scenario: The cap counts the children of every session
    Given the setting subagents.max_concurrent is 1
    And the model answers "Ponder" with: stall
    When the model calls spawn_agent {"agent": "general", "prompt": "Ponder"}
    And the model is working on "Ponder"
    And the user leaves that turn running and opens a new session
    And the model spawns "general"
    Then the result contains "subagents.max_concurrent"

  Scenario: A child that overruns is stopped with its commands, and its slot is free again
    Given the settings: {subagents: {max_concurrent: 1}, tools: {permission_mode: bypass}}
    And a command linger that runs until it is killed
    And a user subagent "brief" with "timeout_seconds: 2"
    When the subagent "brief" runs: linger
    And linger has started
    Then the result contains 'status="timed_out"'
    And no process of linger is left
    And the file "{bundle}/background/bg_1/meta.json" matches: {status: timed_out}
    When the model spawns "general"
    Then the result contains 'status="succeeded"'

  Scenario Outline: The time limit of <agent> with <arguments> is <seconds> s
    Given a user subagent "timed" with "timeout_seconds: 500"
    And the model answers "Work" with: say Worked.
    When the model calls spawn_agent {"agent": "<agent>", "prompt": "Work", <arguments>}
    Then the file "{bundle}/background/bg_1/meta.json" matches: {timeout_seconds: <seconds>}

    Examples:
      | agent   | arguments                 | seconds |
      | timed   | "timeout_seconds": 70     | 70      |
      | timed   | "expected_seconds": 40    | 500     |
      | general | "expected_seconds": 700   | 2100    |
      | general | "expected_seconds": 5     | 1800    |
      | general | "description": "no limit" | 1800    |
      | general | "timeout_seconds": 99999  | 3600    |
