Feature: What carries over from one turn to the next
  A session keeps what its user chose for it. It does not keep a flag that was meant for one run,
  or a prompt that would fail every later turn.

  Background:
    Given the model answers "Hello" with: say Hi there.

  Scenario: A permission flag holds for its own run only
    Given the model answers "First" with: call run_command {"command": "touch one"}
    And the model answers "Second" with: call run_command {"command": "touch two"}
    When the operator has run: coddy -p Hello
    And the operator has run: coddy -c -p First --permission-mode bypass
    And the operator runs: coddy -c -p Second
    Then "one" exists
    And the result contains "permission not granted"
    And "two" does not exist

  Scenario: A continued session keeps its model when the default changes
    Given the operator has run: coddy -p Hello
    And the setting agent.model is openai/small
    When the operator has run: coddy -c -p Hello
    Then the request matches: {model: main}

  Scenario: A continued session keeps the model that it was started with
    When the operator has run: coddy -p Hello --model openai/small
    And the operator has run: coddy -c -p Hello
    Then the request matches: {model: small}

  Scenario: A long transcript comes in pages
    Given the setting compaction.enable is false
    When the model replies: say {400 KiB}
    And the turn ends with end_turn
    And the model replies: say The end.
    And the turn ends with end_turn
    And the editor requests _coddy/transcript: {sessionId: "{session}"}
    Then the response contains '"cursor":'
    And the response lacks "The end."

  Scenario: A prompt that the provider rejects is left out of later turns
    Given the server refuses requests that hold "Poison" with 400 "this cannot be read"
    When the user says "Poison"
    Then the turn fails
    And the error contains "this cannot be read", "left out"
    When the user says "Hello"
    Then the answer reads "Hi there."
    And the request lacks "Poison"
    When a new editor loads the session
    And the user says "Hello"
    Then the request lacks "Poison"

  Scenario: /plan with an attachment switches the mode and keeps the prompt
    When the user sends the blocks:
      """
      - {type: text, text: "/plan "}
      - {type: resource, resource: {uri: "file://{workspace}/draft.md", text: an unsaved draft}}
      - {type: text, text: Hello}
      """
    Then the request contains "Hello", "an unsaved draft"
    And the tools lack "write"

  Scenario: Slash commands change the settings without the model
    Given the user has said "/model openai/gpt-5"
    And the user has said "/reasoning high"
    And the user has said "/permissions accept_edits"
    Then the answer contains "openai/gpt-5", "high", "accept_edits"
    And the updates match: [{sessionUpdate: config_option_update, configOptions: [{id: permission_mode, currentValue: accept_edits}]}]
    And the model got 0 requests
    When the user says "/ask Hello"
    Then the request matches: {model: gpt-5, reasoning_effort: high}
    And the tools lack "run_command"

  Scenario: A slash command with an unknown value names the choices
    When the user says "/model nonesuch"
    Then the turn fails
    And the error contains "nonesuch", "openai/small"

  Scenario: Loading a session twice sends nothing twice
    Given the user has said "Hello"
    When a new editor loads the session
    And the editor requests session/load: {sessionId: "{session}", cwd: "{workspace}", mcpServers: []}
    Then the answer reads "Hi there."
    When the model replies: say Only once.
    Then the answer reads "Only once."
