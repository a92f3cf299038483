Feature: Bad input on the connection
  One bad line must not cost the user their conversation. It gets a short JSON-RPC error, and the
  next request is served as if nothing had happened.

  Scenario Outline: <input> is refused
    Given a session
    When the editor writes <input>
    Then the error matches: {code: <code>}
    When the model replies: say Still here.
    Then the answer reads "Still here."

    Examples:
      | input                    | code   |
      | the line "{not json"     | -32700 |
      | a line that is not UTF-8 | -32700 |
      | the line "42"            | -32600 |
      | a line of 65 MiB         | -32600 |

  Scenario Outline: <method> with <params> is refused
    Given a session
    When the editor requests <method>: <params>
    Then the error matches: {code: <code>, message: "*<cause>*"}
    When the model replies: say Still here.
    Then the answer reads "Still here."

    Examples:
      | method                    | params                                                       | code   | cause         |
      | session/dance             | {}                                                           | -32601 | session/dance |
      | session/new               | {cwd: some/folder, mcpServers: []}                           | -32602 | absolute      |
      | session/new               | {mcpServers: []}                                             | -32602 | cwd           |
      | session/prompt            | {sessionId: sess_gone, prompt: [{type: text, text: Hi}]}     | -32002 | sess_gone     |
      | session/load              | {sessionId: sess_gone, cwd: "{workspace}", mcpServers: []}   | -32002 | sess_gone     |
      | session/set_mode          | {sessionId: "{session}", modeId: turbo}                      | -32602 | turbo         |
      | session/set_config_option | {sessionId: "{session}", configId: model, value: openai/big} | -32602 | openai/main   |
      | session/set_config_option | {sessionId: "{session}", configId: colour, value: red}       | -32602 | colour        |

  Scenario: A session id is never taken for a path
    Given the file "{home}/agents/keep.txt" holds "kept"
    When the editor requests session/delete: {sessionId: ../agents}
    Then the file "{home}/agents/keep.txt" reads "kept"

  Scenario: What needs a turn of its own is refused during one, and that turn goes on
    When the model replies:
      """
      say First
      and wait for the refusal
      """
    And the editor shows "First"
    And the editor requests session/prompt: {sessionId: "{session}", prompt: [{type: text, text: /compact}]}
    Then the error contains "turn"
    When the model is released from "the refusal"
    Then the turn ends with end_turn

  Scenario: Stdout carries only the protocol, whatever commands print and the log says
    Given the settings: {logger: {level: debug}, tools: {permission_mode: bypass}}
    When the model runs: echo to-stdout; echo to-stderr >&2; cat
    Then the result contains "to-stdout", "to-stderr"
    And the turn ends with end_turn
