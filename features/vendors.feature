Feature: A key alone is enough
  Nearly everyone starts with the key of a hosted provider and no settings. Each stand-in here keeps
  its vendor's rules, and answers with its vendor's events, errors and counts.

  Background:
    Given there is no config file
    And the server also answers at OpenAI's own address
    And the variable ANTHROPIC_BASE_URL is "{server}/anthropic"
    And the variable OPENROUTER_BASE_URL is "{server}/openrouter/api/v1"
    And the variable GEMINI_BASE_URL is "{server}/gemini/v1beta/openai"
    And the variable DEEPSEEK_BASE_URL is "{server}/deepseek"

  Scenario Outline: With a key of <vendor>, a delegation thinks, calls tools, gets an image and is cached
    Given the variable <vendor>_API_KEY is "{key}"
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
      | vendor     | shows the image        | reasoning that goes back   |
      | ANTHROPIC  | contains "image/"      | signed-by-the-provider     |
      | OPENAI     | contains "data:image/" | sealed-by-the-provider     |
      | OPENROUTER | contains "data:image/" | signed-by-the-upstream     |
      | GEMINI     | contains "data:image/" | c2lnbmVkLWJ5LWdlbWluaQ==   |
      | DEEPSEEK   | lacks "data:image/"    | reasoning_content*can look |

  Scenario Outline: A key that <vendor> rejects asks the user to sign in, and is not tried again
    Given the variable <vendor>_API_KEY is "{key}"
    When the model replies: reject the key
    Then the turn fails
    And the error matches: {code: -32000}
    And the model got 1 request

    Examples:
      | vendor     |
      | ANTHROPIC  |
      | OPENAI     |
      | OPENROUTER |
      | GEMINI     |
      | DEEPSEEK   |

  Scenario Outline: A rate limit of <vendor> is waited out, and an empty account is not
    Given the variable <vendor>_API_KEY is "{key}"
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
      | vendor     | words                     |
      | ANTHROPIC  | credit balance is too low |
      | OPENAI     | exceeded your current     |
      | OPENROUTER | Insufficient credits      |
      | GEMINI     | credits are depleted      |
      | DEEPSEEK   | Insufficient Balance      |
