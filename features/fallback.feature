Feature: Another model stands in
  When a model is overloaded, out of quota or down, the next of its `fallback_models` takes over
  for the rest of the turn. That never widens the tools, and never sends code to a provider that
  only a project's file names.

  Scenario Outline: On <trouble> a chat goes on, and its next turn asks its own model again
    Given the settings: {models: [{model: openai/main, fallback_models: [anthropic/claude-sonnet-4-6]}]}
    And the server refuses requests that hold '"model":"main"' with <status> "<words>"
    When the model replies: say Standing in.
    Then the answer contains "openai/main is <state>, so anthropic/claude-sonnet-4-6 takes over*<words>*Standing in."
    When the server takes every request again
    And the model replies: say Back again.
    Then the request matches: {model: main}

    Examples:
      | trouble     | status | words              | state        |
      | an overload | 529    | overloaded         | unavailable  |
      | a limit     | 429    | slow down          | rate limited |
      | no quota    | 429    | insufficient_quota | out of quota |

  Scenario: A key that is refused is no reason
    Given the settings: {models: [{model: openai/main, fallback_models: [openai/small]}]}
    When the model replies: status 401 no such key
    Then the turn fails
    And the model got 1 request

  Scenario: A definition's list is tried in order, and the report names the model that answered
    Given a user subagent "helper" with "model: openai/small\nfallback_models: [openai/gpt-5, anthropic/claude-sonnet-4-6]\nmax_turns: 1"
    And the server refuses requests that hold '"model":"small"' with 402 "no credit"
    And the server refuses requests that hold '"model":"gpt-5"' with 404 "no such model"
    When the subagent "helper" replies: say Stood in.
    Then the result contains 'status="succeeded"', "openai/small is out of quota*anthropic/claude-sonnet-4-6 takes over."
    And the file "{bundle}/background/bg_1/meta.json" matches: {agent: {model: anthropic/claude-sonnet-4-6}}

  Scenario: When none answers, the own model is waited for
    Given the settings: {models: [{model: openai/main, fallback_models: [openai/small]}]}
    And the server refuses requests that hold '"model":"small"' with 404 "no such model"
    When the model replies:
      """
      status 503 overloaded
      again 3 times
      say Up again.
      """
    Then the answer contains "no other model is left", "Up again."
    And the request matches: {model: main}

  Scenario: A project's file cannot move a run to another provider
    Given a project subagent "helper" with "model: openai/small\nfallback_models: [anthropic/claude-sonnet-4-6, openai/gpt-5]"
    And the operator has run: coddy agents trust helper
    And the server refuses requests that hold '"model":"small"' with 402 "no credit"
    When the subagent "helper" replies: say Stood in.
    Then the child's request matches: {model: gpt-5}
    And the answer contains "anthropic/claude-sonnet-4-6 is skipped: a project's file"
    And every request lacks "cache_control"

  Scenario: A model with more tools does not stand in
    Given the settings:
      """
      toolsets: [{name: looking, tools: [read, glob]}, {name: reading, tools: [read]}]
      models:
        - {model: openai/main, toolset: looking, fallback_models: [openai/gpt-5, openai/small]}
        - {model: openai/gpt-5}
        - {model: openai/small, toolset: reading}
      """
    And the server refuses requests that hold '"model":"main"' with 402 "no credit"
    When the model replies: say Standing in.
    Then the answer contains "openai/gpt-5 is skipped: its toolset has"
    And the tools are exactly "read"

  Scenario: The memory has a list of its own
    Given the settings: {memory: {enable: true, model: openai/small, fallback_models: [openai/gpt-5]}}
    And the server refuses requests that hold '"model":"small"' with 402 "no credit"
    And the model answers "^The user wrote" with: say Tabs are wanted.
    When the model replies: say Formatted.
    Then every request contains "Recalled from long-term notes*Tabs are wanted."
    And the log of bg_1 shows "openai/gpt-5 takes over"
