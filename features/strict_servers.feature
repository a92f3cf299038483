Feature: The scripted servers are as strict as the real ones
  No feature reaches a hosted API, so they are worth only as much as the stand-in refuses.
  These requests are written by hand, and each breaks one rule of its vendor.

  Background:
    Given the model answers "Hi" with:
      """
      think One.
      and call glob as a {}
      and think Two.
      and call glob as b {}
      """

  Scenario: Claude's thinking is bound to what stood before it, and to its place
    Then the server answers 200 "Two." to /v1/messages: {model: claude-sonnet-5-6, max_tokens: 9, system: A, messages: [{role: user, content: Hi}]}
    And the server answers 400 "bound to a different conversation" to /v1/messages:
      """
      model: claude-sonnet-5-6
      max_tokens: 9
      system: B
      messages:
        - {role: user, content: Hi}
        - {role: assistant, content: [{type: thinking, thinking: One., signature: signed-by-the-provider}, {type: text, text: So.}]}
        - {role: user, content: More}
      """
    And the server answers 400 "cannot be modified" to /v1/messages:
      """
      model: claude-sonnet-4-6
      max_tokens: 9
      messages:
        - {role: user, content: Hi}
        - {role: assistant, content: [{type: thinking, thinking: Two., signature: signed-by-the-provider}, {type: text, text: So.}]}
        - {role: user, content: More}
      """
    And the server answers 200 "Done." to /v1/messages:
      """
      model: claude-sonnet-5-6
      max_tokens: 9
      system: A
      messages:
        - {role: user, content: Hi}
        - {role: assistant, content: [{type: thinking, thinking: One., signature: signed-by-the-provider}, {type: text, text: So.}]}
        - {role: user, content: More}
      """

  Scenario Outline: Anthropic refuses: <said>
    Then the server answers 400 "<said>" to /v1/messages: {model: claude-<model>, messages: [{role: user, content: <content>}], <rest>}

    Examples:
      | model      | content                                                                  | rest                                                                        | said                      |
      | sonnet-5-6 | [{type: image, source: {media_type: image/png, data: "{png 1x8001}"}}]   | max_tokens: 9                                                               | 8000 pixels               |
      | sonnet-5-6 | [{type: image, source: {media_type: image/jpeg, data: "{png 1x1}"}}]     | max_tokens: 9                                                               | does not match            |
      | sonnet-5-6 | [{type: image, source: {media_type: image/png, data: iVBORw0KGgo=}}]     | max_tokens: 9                                                               | Could not process image   |
      | sonnet-5-6 | " "                                                                      | max_tokens: 9                                                               | non-whitespace            |
      | sonnet-5-6 | [{type: tool_result, tool_use_id: a}]                                    | max_tokens: 9                                                               | answers no call           |
      | sonnet-5-6 | Hi                                                                       | max_tokens: 9, temperature: 0.2                                             | deprecated for this model |
      | sonnet-5-6 | Hi                                                                       | max_tokens: 9, thinking: {type: disabled}                                   | disabled*not supported    |
      | haiku-4-5  | Hi                                                                       | max_tokens: 9, thinking: {type: adaptive}                                   | adaptive*not supported    |
      | haiku-4-5  | Hi                                                                       | max_tokens: 128000                                                          | 128000 > 64000            |
      | haiku-4-5  | Hi                                                                       | max_tokens: 9, tools: [{name: t, input_schema: {type: object, anyOf: []}}]  | at the top level          |

  Scenario Outline: Responses refuses: <said>
    Then the server answers 400 "<said>" to /v1/responses: {model: gpt-5.6-sol, input: [<item>, {role: user, content: Hi}]}

    Examples:
      | item                                                                   | said                    |
      | {type: reasoning, id: rs_1}                                            | not persisted           |
      | {type: reasoning, id: rs_1, encrypted_content: sealed-by-the-provider} | required following item |
      | {role: assistant, id: fc_1, content: So.}                              | begins with 'msg'       |

  Scenario Outline: <base> refuses a request for <model>: <said>
    Then the server answers 400 "<said>" to <base>/chat/completions:
      """
      model: <model>
      tools: [{function: {name: t, parameters: {type: object, properties: {p: <schema>}}}}]
      messages:
        - {role: user, content: Hi}
        - {role: assistant, tool_calls: [{id: "<id>", function: {name: t, arguments: "{}"}}]}
        - {role: tool, tool_call_id: "<id>", content: So.}
        <more>
      """

    Examples:
      | base                  | model                       | schema        | id        | more                        | said                               |
      | /v1                   | gpt-5.4                     | {type: array} | a         |                             | missing items                      |
      | /v1                   | gpt-5.6-sol                 | {}            | a         |                             | use /v1/responses                  |
      | /openrouter/api/v1    | anthropic/claude-sonnet-5.6 | {}            | t:0       |                             | Provider returned error*pattern    |
      | /gemini/v1beta/openai | gemini-3.8-flash            | {}            | a         |                             | missing a thought_signature        |
      | /gemini/v1beta/openai | gemini-3.8-flash            | {const: 1}    | a         |                             | Unknown name*INVALID_ARGUMENT      |
      | /deepseek             | deepseek-flash              | {}            | a         |                             | must be passed back                |
      | /mistral/v1           | mistral-medium-latest       | {}            | a         |                             | length of 9                        |
      | /mistral/v1           | mistral-medium-latest       | {}            | abcdefghi | - {role: user, content: Hi} | roles must alternate               |
