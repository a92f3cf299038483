Feature: Models
  A key is enough to start, because coddy knows the hosted models: their limits, prices and levels.
  Any of them can be chosen by name, and a typing error never becomes a model.

  Scenario Outline: A key alone is enough for <name>, and commands do not see it
    Given there is no config file
    And the variable <name>_API_KEY is "{key}"
    And the variable <name>_BASE_URL is "{server}/v1"
    And an editor starts coddy acp --permission-mode bypass
    When the model runs: env
    Then the request matches: {model: <model>}
    And the headers match: {authorization: "Bearer {key}"}
    And the result lacks "<name>_API_KEY"

    Examples:
      | name       | model                       |
      | OPENROUTER | anthropic/claude-sonnet-5.6 |
      | GEMINI     | gemini-4-argon              |
      | DEEPSEEK   | deepseek-v4-pro             |

  Scenario Outline: The context and the price of <row>
    Given the settings: {models: [{<row>}], agent: {model: null}}
    When the model replies:
      """
      say Hi.
      and count 1000000 in 0 out 0 cached
      """
    Then the updates match: [{sessionUpdate: usage_update, size: <size>, cost: <cost>}]

    Examples:
      | row                                                                            | size    | cost          |
      | model: anthropic/claude-sonnet-5-6-20261101                                    | 1000000 | {amount: 2.0} |
      | model: openai/gpt-5.4                                                          | 272000  | {amount: 5.0} |
      | model: openai/gpt-5.4, max_context_tokens: 90000, price: {input: 1, output: 1} | 90000   | {amount: 1.0} |
      | model: openai/qwen3-8b                                                         | 128000  | null          |

  Scenario Outline: --model <flag> reaches a custom base URL as <sent>
    Given there is no config file
    And the variable OPENAI_BASE_URL is "{server}/v1"
    And an editor starts coddy acp --model <flag>
    When the model replies: say Hi.
    Then the request matches: {model: <sent>}

    Examples:
      | flag               | sent               |
      | openai/gpt-oss-20b | openai/gpt-oss-20b |
      | meta-llama/X       | meta-llama/X       |
      | openai/tiny        | tiny               |

  Scenario: A key that the shell holds for another program takes no work from a base URL
    Given there is no config file
    And the variable OPENAI_BASE_URL is "{server}/v1"
    And the variable DEEPSEEK_API_KEY is "sk-of-another-program"
    And the variable DEEPSEEK_BASE_URL is "{server}/v1"
    And the model answers "Hello" with: say Hi.
    When the operator runs: coddy -p Hello
    Then stderr contains "--model"
    When the operator has run: coddy -p Hello --model deepseek/tiny
    Then the request matches: {model: deepseek/tiny}

  Scenario: A key that the login has stored counts beside a base URL
    Given there is no config file
    And the variable OPENAI_BASE_URL is "{server}/v1"
    And the variable DEEPSEEK_BASE_URL is "{server}/v1"
    And the model answers "Say OK." with: say OK
    And the model answers "Hello" with: say Hi.
    When the operator has run: echo {key} | coddy login deepseek && coddy -p Hello
    Then stdout contains "New sessions use deepseek/deepseek-v4-pro", "Hi."

  Scenario: A listed provider without an address follows its base variable
    Given the settings: {providers: [{name: openai, type: openai}], models: [{model: openai/main}]}
    And the variable OPENAI_BASE_URL is "{server}/v1"
    When the model replies: say Hi.
    Then the answer reads "Hi."

  Scenario Outline: On <parent>, a definition's <named> is <used>
    Given the setting agent.model is <parent>
    And a user subagent "guest" with "model: <named>"
    When the model spawns "guest"
    Then the child's request matches: {model: <used>}

    Examples:
      | parent                      | named           | used             |
      | anthropic/claude-sonnet-4-6 | Haiku           | claude-haiku-5-5 |
      | openai/main                 | haiku           | main             |
      | openai/main                 | claude-opus-4-8 | claude-opus-4-8  |

  Scenario: A server that speaks Anthropic's API is not taken to have Claude
    Given there is no config file
    And the variable ANTHROPIC_API_KEY is "{key}"
    And the variable ANTHROPIC_BASE_URL is "{server}"
    And a user subagent "guest" with "model: haiku"
    And an editor starts coddy acp --model tiny
    When the model spawns "guest"
    Then the child's request matches: {model: tiny}

  Scenario: A model of the table is no way out of a toolset
    Given the settings: {toolsets: [{name: safe, tools: [read, spawn_agent]}], models: [{model: anthropic/claude-sonnet-5-6, toolset: safe}], agent: {model: null}}
    When the model calls spawn_agent {"agent": "general", "prompt": "Go", "model": "opus"}
    Then the result contains "anthropic/claude-opus-5-6", "more tools than the toolset safe"

  Scenario: A model of the table is chosen by its name
    Given the user has said "/model claude-opus-5-6"
    When the model replies: say Hi.
    Then the request matches: {model: claude-opus-5-6}

  Scenario: A typing error is refused with the near names
    When the user says "/model claude-sonet-5-6"
    Then the turn fails
    And the error contains "near names are: anthropic/claude-sonnet-5-6"

  Scenario: The picker has the leading models of OpenRouter, and not its hundreds
    Given there is no config file
    And the variable OPENROUTER_API_KEY is "{key}"
    And the variable OPENROUTER_BASE_URL is "{server}/v1"
    And a session
    Then the response contains "openrouter/anthropic/claude-opus-5.6", "openrouter/moonshotai/kimi-k3"
    And the response lacks "gpt-4o"

  Scenario: coddy models searches, and shows what is known
    Given Ollama is not running
    When the operator runs: coddy models Sonnet 5.6
    Then stdout contains "anthropic/claude-sonnet-5-6 *1000000 *128000 *2 *10 *yes *low medium high xhigh max"
    And stdout lacks "opus", "openai/main"
    When the operator runs: coddy models main --json
    Then stdout contains '"id": "openai/main"', '"is_default": true', '"price": null'

  Scenario: coddy models lists what Ollama has, with no config
    Given there is no config file
    And Ollama serves a model with a context of 20000
    When the operator runs: coddy models
    Then stdout contains "ollama/smol:latest *20000"
    And stdout lacks "claude"

  Scenario: With no provider, coddy models shows what a key would bring
    Given there is no config file
    And Ollama is not running
    When the operator runs: coddy models deepseek pro
    Then stdout contains "\ndeepseek/deepseek-v4-pro ", "openrouter/deepseek/deepseek-v4-pro "
    And stderr contains "needs its key"

  Scenario: /model lists a local server's models, and takes only those
    Given Ollama serves a model
    When the user says "/model"
    Then the answer contains "Model: openai/main", "anthropic/claude-opus-5-6", "ollama/smol:latest"
    When the user says "/model ollama/smoll"
    Then the answer contains "was not changed", "ollama has ollama/smol:latest"
    When the user says "/model ollama/smol"
    And the user says "Hi"
    Then the answer reads "Hello."
