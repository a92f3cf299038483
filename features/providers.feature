Feature: Model providers
  Coddy speaks Chat Completions, which most servers offer, and Anthropic's Messages. Both have to
  carry everything a turn needs, and a broken reply must never pass for a finished one.

  Scenario Outline: <model> streams text and runs parallel calls
    Given the setting agent.model is <model>
    And the file "a.txt" holds "apple"
    And the file "b.txt" holds "banana"
    When the model replies:
      """
      say Looking.
      and wait for the user
      and call read {"path": "a.txt"}
      and call read {"path": "b.txt"}
      say Two fruits.
      """
    Then the editor shows "Looking."
    When the model is released from "the user"
    Then the results read "*apple*banana*"
    And the answer contains "Two fruits."

    Examples:
      | model                       |
      | openai/main                 |
      | anthropic/claude-sonnet-4-6 |

  Scenario: A reasoning level goes to a chat server, and its reasoning shows as thinking
    Given the setting agent.model is openai/gpt-5
    And the user sets reasoning to "low"
    When the model replies:
      """
      think Let me see.
      and say Seen.
      """
    Then the thinking reads "Let me see."
    And the answer reads "Seen."
    And the request matches: {reasoning_effort: low, stream_options: {include_usage: true}}

  Scenario: Signed thinking goes back to Anthropic with the call that it led to
    Given the setting agent.model is anthropic/claude-sonnet-4-6
    And the user sets reasoning to "high"
    When the model replies:
      """
      think I should look.
      and call glob {"pattern": "*"}
      """
    Then the thinking reads "I should look."
    And the request matches:
      """
      thinking: {}
      messages:
        - role: assistant
          content:
            - {type: thinking, thinking: I should look., signature: signed-by-the-provider}
            - {type: tool_use, name: glob}
      """

  Scenario: Requests to Anthropic mark where the cache ends
    Given the setting agent.model is anthropic/claude-sonnet-4-6
    When the model replies: say Hi.
    Then the request matches:
      """
      system: [{cache_control: {type: ephemeral}}]
      messages: [{content: [{cache_control: {type: ephemeral}}]}]
      """

  Scenario Outline: An image reaches <model> as what it is, and a broken one as a note
    Given the setting agent.model is <model>
    And the model answers "What is this" with: say A dot.
    When the user sends the blocks:
      """
      - {type: text, text: What is this}
      - type: image
        mimeType: image/jpeg
        data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC
      - {type: image, mimeType: image/png, data: iVBORw0KGgo=}
      """
    Then the answer reads "A dot."
    And every request contains 'image/png*iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC*not a readable PNG'

    Examples:
      | model                       |
      | openai/gpt-5                |
      | anthropic/claude-sonnet-4-6 |

  Scenario: A template that wants roles to take turns gets them so, whatever the model is called
    Given the setting agent.llm_retry_max is 0
    When the model replies: status 503 the upstream is down
    Then the turn fails
    When the model replies:
      """
      status 400 Conversation roles must alternate user/assistant/user/assistant
      say Got through.
      """
    Then the answer contains "Got through."
    And the request matches: {messages: [{role: assistant, content: Noted.}]}

  Scenario Outline: Usage from <model> counts cached tokens once
    Given the setting agent.model is <model>
    When the model replies:
      """
      say Hi.
      and count 1000 in 50 out 800 cached
      """
    Then the updates match: [{sessionUpdate: usage_update, used: 1050, size: <size>}]

    Examples:
      | model                       | size    |
      | openai/main                 | 128000  |
      | anthropic/claude-sonnet-4-6 | 1000000 |

  Scenario Outline: Retry-After from <model> decides the pause
    Given the settings: {agent: {model: <model>, llm_retry_base_ms: <own pause>}}
    When the model replies:
      """
      status <status> busy | Retry-After: 1
      say Got through.
      """
    Then the answer contains "Got through."
    And the last request came at least 1000 ms after the one before

    Examples:
      | model                       | status | own pause |
      | openai/main                 | 429    | 1         |
      | anthropic/claude-sonnet-4-6 | 529    | 3600000   |

  Scenario: A refused key is reported at once
    When the model replies: status 401 this key is not valid
    Then the turn fails
    And the error contains "401", "this key is not valid"
    And the model got 1 request

  Scenario: An outage that outlasts the retries fails the turn, and the session goes on
    Given the setting agent.llm_retry_max is 0
    When the model replies: status 503 the upstream is down
    Then the turn fails
    And the error contains "the upstream is down"
    When the model replies: say Back again.
    Then the answer reads "Back again."

  Scenario Outline: Arguments that <model> cut short never run
    Given the settings: {agent: {model: <model>}, tools: {permission_mode: bypass}}
    When the model replies:
      """
      call write {"path": "half.txt", "content": "the first ha
      and run out of tokens
      """
    Then the result contains "cut short"
    And the card matches: {status: failed}
    And "half.txt" does not exist

    Examples:
      | model                       |
      | openai/main                 |
      | anthropic/claude-sonnet-4-6 |

  Scenario: An answer that keeps reaching the token limit ends the turn as such
    When the model replies:
      """
      say It was a dark and
      and run out of tokens
      again 2 times
      """
    Then the turn ends with max_tokens

  Scenario Outline: It is a failure when <model> does this: <fault>
    Given the settings:
      """
      agent: {model: <model>, llm_retry_max: 0, <limit>}
      """
    When the model replies: <fault>
    Then the turn fails
    And no connection to the model is left

    Examples:
      | model                       | fault      | limit                           |
      | openai/main                 | hang up    |                                 |
      | anthropic/claude-sonnet-4-6 | hang up    |                                 |
      | openai/main                 | reset      |                                 |
      | openai/main                 | stall      | llm_first_token_timeout_ms: 100 |
      | openai/main                 | keep alive | llm_first_token_timeout_ms: 100 |
      | anthropic/claude-sonnet-4-6 | keep alive | llm_first_token_timeout_ms: 100 |

  Scenario Outline: Text followed by "<fault>" is kept, and is no finished answer
    Given the settings: {agent: {llm_retry_max: 0, llm_stream_idle_timeout_ms: 1000}}
    When the model replies:
      """
      say The first half
      and <fault>
      """
    Then the turn fails
    And the answer contains "The first half"

    Examples:
      | fault      |
      | hang up    |
      | stall      |
      | keep alive |

  Scenario: A server that cannot answer is tried again, as often as configured in each of three calls
    Given the setting agent.llm_retry_max is 1
    When the model replies:
      """
      status 503 first
      status 502 again
      status 500 second
      status 500 again
      status 500 third
      status 500 last
      """
    Then the turn fails
    And the error contains "last"
    And the model got 6 requests
