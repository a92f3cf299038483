Feature: A key alone is enough
  Nearly everyone starts with the key of a hosted provider and no settings. Each stand-in here keeps
  its vendor's rules, and answers with its vendor's events, errors and counts.

  Background:
    Given there is no config file
    And the server also answers at OpenAI's own address

  Scenario Outline: With a key of <vendor>, a delegation thinks, calls tools, gets an image and is cached
    Given the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    And the server counts tokens and keeps a prompt cache
    And the file "page.png" is a png 20x9000
    And the model answers "Survey" with:
      """
      think The picture first.
      and call read {"path": "page.png"}
      and think And what is beside it.
      and call glob {"pattern": "*"}
      call glob {"pattern": "*.png"}
      think It is dark.
      and say A black page.
      """
    When the model replies:
      """
      think A child can look.
      and say I will ask.
      and call spawn_agent {"agent": "explore", "prompt": "Survey the page"}
      say It is black.
      """
    Then the turn ends with end_turn
    And the result contains 'status="succeeded"', "A black page."
    And the answer contains "It is black."
    And the answer lacks "A child can look."
    And the child's request <shows the image>
    And the request contains "<reasoning that goes back>"
    And the model got 5 requests
    And each request reads all of the one before it in its session from the cache

    Examples:
      | vendor     | base URL                      | shows the image        | reasoning that goes back   |
      | ANTHROPIC  | {server}/anthropic            | contains "image/"      | signed-by-the-provider     |
      | OPENAI     |                               | contains "data:image/" | sealed-by-the-provider     |
      | OPENROUTER | {server}/openrouter/api/v1    | contains "data:image/" | signed-by-the-upstream     |
      | GEMINI     | {server}/gemini/v1beta/openai | contains "data:image/" | c2lnbmVkLWJ5LWdlbWluaQ==   |
      | DEEPSEEK   | {server}/deepseek             | lacks "data:image/"    | reasoning_content*can look |

  Scenario Outline: A key that <vendor> rejects asks the user to sign in, and is not tried again
    Given the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    When the model replies: reject the key
    Then the turn fails
    And the error matches: {code: -32000}
    And the model got 1 request

    Examples:
      | vendor     | base URL                      |
      | ANTHROPIC  | {server}/anthropic            |
      | OPENAI     |                               |
      | OPENROUTER | {server}/openrouter/api/v1    |
      | GEMINI     | {server}/gemini/v1beta/openai |
      | DEEPSEEK   | {server}/deepseek             |

  Scenario Outline: A rate limit of <vendor> is waited out, and an empty account is not
    Given the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    When the model replies:
      """
      limit the rate
      say Got through.
      """
    Then the answer contains "Got through."
    When the model replies: run out of credit
    Then the turn fails
    And the error contains "<words>"
    And the model got 3 requests

    Examples:
      | vendor     | base URL                      | words                     |
      | ANTHROPIC  | {server}/anthropic            | credit balance is too low |
      | OPENAI     |                               | exceeded your current     |
      | OPENROUTER | {server}/openrouter/api/v1    | Insufficient credits      |
      | GEMINI     | {server}/gemini/v1beta/openai | credits are depleted      |
      | DEEPSEEK   | {server}/deepseek             | Insufficient Balance      |

  Scenario: OpenRouter's error shows what its upstream said
    Given the variable OPENROUTER_API_KEY is "{key}"
    And the variable OPENROUTER_BASE_URL is "{server}/openrouter/api/v1"
    When the model replies: status 403 {"error": {"message": "Provider returned error", "metadata": {"raw": "Not in your region"}}}
    Then the turn fails
    And the error contains "Not in your region"
