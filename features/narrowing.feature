Feature: A child's powers only narrow
  Delegating must never be a way round the user's choices. Whatever a definition or a call asks
  for, a child can do at most what its parent can.

  Background:
    Given the setting tools.permission_mode is bypass

  Scenario: A child has the tools that its definition admits, checked again at each call
    Given a user subagent "reader" with "tools: read, g*", "disallowed_tools: glob"
    When the subagent "reader" runs: touch made
    Then the child's tools are exactly "grep", "read"
    And the child's result contains "tool run_command is not available to this subagent"
    And "made" does not exist

  Scenario: The built-in explorer can only look
    When the model spawns "explore"
    Then the child's tools contain "read", "glob", "grep", "print_tree", "background_list", "background_output", "background_wait"
    And the child's tools lack "write", "edit", "run_command", "spawn_agent", "background_stop"

  Scenario Outline: A parent in <parent> mode and a definition in <definition> mode make a planner
    Given a user subagent "worker" with "mode: <definition>", "tools: read, write"
    And the user sets mode to "<parent>"
    When the subagent "worker" calls write {"path": "made", "content": "x"}
    Then the child's tools are exactly "read"
    And "made" does not exist

    Examples:
      | parent | definition |
      | plan   | agent      |
      | agent  | plan       |

  Scenario: A change of mode during the turn does not widen its children
    Given the user sets mode to "plan"
    And the model answers "Work" with: say Worked.
    When the model replies:
      """
      say Planning.
      and wait for the switch
      and call spawn_agent {"agent": "general", "prompt": "Work"}
      """
    And the editor shows "Planning."
    And the user sets mode to "agent"
    And the model is released from "the switch"
    Then the child's tools lack "write", "edit"

  Scenario Outline: A parent in <parent> and a definition in <definition> make a child that asks
    Given a user subagent "worker" with "permission_mode: <definition>"
    And the user sets permission_mode to "<parent>"
    When the subagent "worker" calls write {"path": "made", "content": "x"}
    Then the user is asked "[subagent worker] Run: write: made"

    Examples:
      | parent | definition   |
      | ask    | bypass       |
      | ask    | accept_edits |
      | bypass | ask          |

  Scenario: A child that says nothing inherits bypass
    When the subagent "general" runs: touch made
    Then the user was not asked
    And "made" exists

  Scenario Outline: The call's model beats the definition's, which beats the parent's: <used>
    Given a user subagent "worker" with "model: <defined>", "reasoning: low"
    And the model answers "Work" with: say Worked.
    When the model calls spawn_agent {"agent": "worker", "prompt": "Work"<more>}
    Then the child's request matches: <used>

    Examples:
      | defined      | more                      | used                                   |
      | openai/gpt-5 |                           | {model: gpt-5, reasoning_effort: low}  |
      | openai/gpt-5 | , "reasoning": "high"     | {model: gpt-5, reasoning_effort: high} |
      | openai/gpt-5 | , "model": "openai/small" | {model: small, reasoning_effort: null} |

  Scenario: An unknown model in a definition falls back to the parent's, with a note in the log
    Given a user subagent "worker" with "model: openai/retired"
    When the model spawns "worker"
    Then the child's request matches: {model: main}
    And the file "{bundle}/background/bg_1/output.log" contains "openai/retired"

  Scenario: A child is bound by its own model's toolset, not by its parent's
    Given the settings:
      """
      toolsets: [{name: boss, tools: [spawn_agent]}, {name: lean, tools: [read, grep]}]
      models: [{model: openai/main, toolset: boss}, {model: openai/small, toolset: lean}]
      """
    And a user subagent "worker" with "model: openai/small"
    And a user subagent "writer" with "model: openai/small", "tools: write"
    When the model spawns "worker"
    Then the child's tools are exactly "grep", "read"
    When the model spawns "writer"
    Then the result contains "openai/small", "lean"

  Scenario: By default a child cannot spawn
    When the subagent "general" calls spawn_agent {"agent": "general", "prompt": "Go deeper"}
    Then the child's tools lack "spawn_agent"
    And the child's system prompt lacks "## Subagents"
    And the child's result contains "subagents.max_depth"
    And the model got 0 requests for "Go deeper"

  Scenario: A spawns list buys one more level, for the names on it
    Given a user subagent "lead" with "spawns: [explore]"
    And the model answers "Coordinate" with:
      """
      call spawn_agent {"agent": "explore", "prompt": "Look"}
      call spawn_agent {"agent": "general", "prompt": "Change"}
      """
    And the model answers "Look" with: say Looked.
    When the model calls spawn_agent {"agent": "lead", "prompt": "Coordinate"}
    Then the results for "Coordinate" contain "Looked."
    And the result for "Coordinate" contains "general", "explore"
    And the model got 0 requests for "Change"

  Scenario: A project's spawns list buys nothing
    Given the setting subagents.project_trust is allow
    And a project subagent "lead" with "spawns: [explore]"
    When the model spawns "lead"
    Then the child's tools lack "spawn_agent"

  Scenario: A grandchild has no tool that its parent lacks
    Given the setting subagents.max_depth is 2
    And a user subagent "lead" with "tools: read, spawn_agent"
    And the model answers "Work" with: say Worked.
    When the subagent "lead" calls spawn_agent {"agent": "general", "prompt": "Work"}
    Then the tools for "Work" are exactly "read"
