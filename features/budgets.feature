Feature: A limit on what a child may spend
  A child that loops must not run up a bill. A budget covers it and its descendants, and whoever
  sets the lowest one is obeyed. Each scripted reply costs 110 tokens.

  Background:
    Given the model answers "Keep going" with:
      """
      say So far so good.
      and call glob {"pattern": "*"}
      again 9 times
      """

  Scenario Outline: The least of <settings>, <definition> and <call> tokens stops it within one call
    Given the setting subagents.token_budget is <settings>
    And a user subagent "worker" with "token_budget: <definition>"
    When the model calls spawn_agent {"agent": "worker", "prompt": "Keep going", "token_budget": <call>}
    Then the result contains 'status="failed"', "So far so good.", "reached its token_budget of 300", 'resume="bg_1"'
    And the result contains "Used 330 tokens"
    And the model got 3 requests for "Keep going"

    Examples:
      | settings | definition | call |
      | 300      | 9000       | 9000 |
      | 0        | 300        | 9000 |
      | 9000     | 9000       | 300  |

  Scenario: Descendants spend from their ancestor's budget
    Given the setting subagents.max_depth is 2
    And a user subagent "lead" with "token_budget: 300"
    When the subagent "lead" calls spawn_agent {"agent": "general", "prompt": "Keep going", "token_budget": 9000}
    Then the result contains "subagent lead reached its token_budget of 300, with 330 tokens"
    And the model got 2 requests for "Keep going"

  Scenario: A cost budget goes by the model's price, and a resume gets a new one
    Given the settings: {models: [{model: openai/main, price: {input: 10000, output: 0}}]}
    When the model calls spawn_agent {"agent": "general", "prompt": "Keep going", "cost_budget": 1.5}
    Then the result contains "reached its cost_budget of $1.5", "$2.00"
    When the model calls spawn_agent {"prompt": "Keep going, again", "resume": "bg_1"}
    Then the result contains "reached its cost_budget of $1.5", 'turns="2"'

  Scenario: A cost budget that cannot be counted is not ignored
    When the model calls spawn_agent {"agent": "general", "prompt": "Keep going", "cost_budget": 5}
    Then the result contains "cannot be kept", "models[].price"
    And the model got 1 request for "Keep going"

  Scenario: A turn starts only so many children
    Given the setting subagents.max_spawns_per_turn is 2
    And the model answers "Be brief" with: say Brief.
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Be brief"}
      again 2 times
      """
    Then the result contains "has started 2 subagents", "subagents.max_spawns_per_turn"
    When the model spawns "general"
    Then the result contains 'status="succeeded"'

  Scenario: That limit counts the whole tree
    Given the settings: {subagents: {max_spawns_per_turn: 3, max_depth: 2}}
    And the model answers "Be brief" with: say Brief.
    When the subagent "general" replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Be brief 1"}
      call spawn_agent {"agent": "general", "prompt": "Be brief 2"}
      call spawn_agent {"agent": "general", "prompt": "Be brief 3"}
      """
    Then the child's result contains "has started 3 subagents"
