Feature: No history is fatal
  Whatever happened in a session, its next prompt has to be accepted, by whichever model the user
  picks and at the first try. docs/internals/reliability.md says what is mixed, and how to run more.

  Scenario Outline: Random cancels, compactions, models, modes, images and restarts from seed <seed>
    Given the settings:
      """
      providers:
        - {name: anthropic, type: anthropic, api_base: "{server}/anthropic", api_key: "{key}"}
        - {name: openai, type: openai_responses, api_base: "{server}/v1", api_key: "{key}"}
        - {name: relay, type: openai, api_base: "{server}/v1", api_key: "{key}"}
        - {name: openrouter, type: openai, api_base: "{server}/openrouter/api/v1", api_key: "{key}"}
        - {name: gemini, type: openai, api_base: "{server}/gemini/v1beta/openai", api_key: "{key}"}
        - {name: deepseek, type: openai, api_base: "{server}/deepseek", api_key: "{key}"}
        - {name: mistral, type: openai, api_base: "{server}/mistral/v1", api_key: "{key}"}
      models:
        - model: anthropic/claude-sonnet-5-6
        - model: anthropic/claude-haiku-4-5
        - model: openai/gpt-6.2-sol
        - model: relay/gpt-5.2
        - model: relay/lax
        - model: openrouter/anthropic/claude-sonnet-5.6
        - model: gemini/gemini-3.8-flash
        - model: deepseek/deepseek-v4-pro
        - model: mistral/mistral-medium-latest
      agent: {model: anthropic/claude-sonnet-5-6}
      compaction: {keep_recent_turns: <turns kept>}
      """
    When 8 random histories from seed <seed> are each continued on every listed model
    Then they included "cancel", "compaction", "model", "mode", "restart", "tall image"

    Examples:
      | seed  | turns kept |
      | 70000 | 0          |
      | 80000 | 1          |
