Feature: Local models
  A server of the user's own has whatever context it was started with, and Ollama cuts a longer
  prompt without a word. Coddy asks the server, and never lets a prompt be cut.

  Scenario: A delegation runs on Ollama with no config
    Given there is no config file
    And Ollama serves a model
    And the file "marker.txt" holds "kumquat"
    When the operator runs: coddy --model ollama/smol -p Delegate
    Then the exit status is 0
    And stdout contains "spawn_agent gave:*read gave:*kumquat"
    And each request to /api/chat has {truncate: false, shift: false, options: {num_ctx: 32768}}
    And the local server was asked for /api/chat 4 times
    And the local server was asked for /api/show 1 time

  Scenario Outline: Ollama's context is the configured one, else the Modelfile's
    Given Ollama serves a model with a context of 20000
    And the session uses that server as type ollama, with the model <row>
    When the user says "Hi"
    Then the answer reads "Hello."
    And the thinking reads "A greeting."
    And each request to /api/chat has {options: {num_ctx: <context>}}
    And the updates contain '"size":<context>'

    Examples:
      | row                                            | context |
      | {model: local/smol}                            | 20000   |
      | {model: local/smol, stream: false}             | 20000   |
      | {model: local/smol, max_context_tokens: 50000} | 50000   |

  Scenario: An Ollama that was set up as an OpenAI server is found out
    Given Ollama serves a model
    And the session uses that server as type openai, with the model {model: local/smol}
    When the user says "Hi"
    Then the answer reads "Hello."
    When the user says "Hi again"
    Then each request to /api/chat has {truncate: false, options: {num_ctx: 32768}}
    And the local server was asked for /api/chat 2 times
    And the local server was asked for /v1/models 1 time

  Scenario: Its answer to a prompt that it may have cut is not waited for
    Given Ollama serves a model
    And that model takes minutes to read a prompt on the OpenAI route
    And the session uses that server as type openai, with the model {model: local/smol}
    When the user says "Hi"
    Then the answer reads "Hello."

  Scenario: An Ollama that was set up as an Anthropic server is not left to cut the prompt
    Given Ollama serves a model
    And the session uses that server as type anthropic, with the model {model: local/smol}
    When the operator runs: coddy -p Hi
    Then the exit status is 1
    And stderr contains "set this provider's type to ollama"

  Scenario Outline: <program> is asked for its context once, and not at the start
    Given <program> serves a model with a context of 24576
    And the session uses that server as type openai, with the model {model: local/smol}
    And a session
    Then the local server was asked for /v1/models 0 times
    When the user says "Hi"
    Then the updates contain '"size":24576'
    When the user says "Hi again"
    Then the answer reads "Hello."
    And the local server was asked for /v1/models 1 time

    Examples:
      | program            |
      | llama.cpp          |
      | an older llama.cpp |
      | vLLM               |
      | LM Studio          |

  Scenario: A server that has yet to load the model is asked again when it has
    Given LM Studio serves a model with a context of 24576
    And that model is loaded by the first request
    And the session uses that server as type openai, with the model {model: local/smol}
    When the user says "Hi"
    Then the updates contain '"size":24576'

  Scenario: The config beats what the server says
    Given llama.cpp serves a model with a context of 24576
    And the session uses that server as type openai, with the model {model: local/smol, max_context_tokens: 16000}
    When the user says "Hi"
    Then the updates contain '"size":16000'

  Scenario Outline: A context too small for the first request is refused with the remedy for <program>
    Given <program> serves a model with a context of 1024
    And the session uses that server as type <type>, with the model {model: local/smol}
    When the operator runs: coddy -p Hi
    Then the exit status is 1
    And stdout reads ""
    And stderr contains "<remedy>"

    Examples:
      | program   | type   | remedy                   |
      | Ollama    | ollama | num_ctx in its Modelfile |
      | Ollama    | openai | num_ctx in its Modelfile |
      | llama.cpp | openai | --ctx-size               |
      | vLLM      | openai | --max-model-len          |

  Scenario: Ollama is not running
    Given Ollama is not running
    When the operator runs: coddy --model ollama/smol -p Hi
    Then the exit status is 1
    And stderr contains "ollama serve"

  Scenario: The model has not been pulled
    Given Ollama serves a model
    When the operator runs: coddy --model ollama/absent -p Hi
    Then the exit status is 1
    And stderr contains "model 'absent' not found", "ollama pull"

  Scenario: The model has no tools
    Given Ollama serves a model
    And that model has no tools
    When the operator runs: coddy --model ollama/smol -p Hi
    Then the exit status is 1
    And stderr contains "does not support tools", "choose a model"
    And the local server was asked for /api/chat 1 time
