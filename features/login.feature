Feature: Getting a key in
  Nearly everyone starts with a hosted provider's key. `coddy login` asks for it, tries it and stores
  it, and an editor is told enough to lead its user there. The key is never shown.

  Background:
    Given there is no config file
    And the variable ANTHROPIC_BASE_URL is "{server}"
    And the model answers "Say OK." with: say OK
    And the model answers "Hello" with: say Hi.

  Scenario: A piped key is tried, stored for its owner alone, and used
    When the operator has run: echo ' export ANTHROPIC_API_KEY="{key}" ' | coddy login Anthropic 2>&1
    Then stdout contains "ANTHROPIC_API_KEY in {home}/.env", "New sessions use anthropic/claude-"
    And stdout lacks "{key}", "warning"
    And the headers match: {x-api-key: "{key}"}
    And the request matches: {max_tokens: 256}
    And the file "{home}/.env" reads "ANTHROPIC_API_KEY={key}\n"
    When the operator has run: ls -l {home}/.env && coddy -p Hello
    Then stdout contains "-rw-------", "Hi."

  Scenario: An earlier key is replaced, the other lines stay, and an odd key is sent exactly
    Given the file "{home}/.env" holds "# mine\r\nANTHROPIC_API_KEY=old\r\nOTHER=1\r\n"
    And the file "key.txt" holds "a$HOME#b'c d=\n"
    When the operator has run: chmod 644 {home}/.env && coddy login anthropic < key.txt
    Then the file "{home}/.env" reads "# mine\r\nANTHROPIC_API_KEY=*\r\nOTHER=1\r\n"
    When the operator has run: ls -l {home}/.env && coddy -p Hello
    Then stdout contains "-rw-------", "Hi."
    And the headers match: {x-api-key: "a$HOME#b'c d="}

  Scenario Outline: A key that did not work is not stored: <status>
    Given the file "{home}/.env" holds "ANTHROPIC_API_KEY=earlier\n"
    And the model answers "Say OK." with: status <status> not with {key}
    When the operator runs: echo {key} | coddy login anthropic
    Then the exit status is 1
    And stderr contains "<words>", "not with"
    And stderr lacks "{key}"
    And the file "{home}/.env" reads "ANTHROPIC_API_KEY=earlier\n"

    Examples:
      | status | words                                |
      | 401    | was refused and is not stored        |
      | 503    | could not be tried and is not stored |

  Scenario: The key of an account that is over its limit is stored, with a warning
    Given the model answers "Say OK." with: status 429 slow down
    When the operator has run: echo {key} | coddy login anthropic
    Then stderr contains "warning: *slow down"
    And the file "{home}/.env" contains "{key}"

  Scenario Outline: Nothing is sent or stored by: <command>
    When the operator runs: <command>
    Then the exit status is <status>
    And stderr contains "<words>"
    And stderr lacks "{key}"
    And the model got 0 requests
    And "{home}/.env" does not exist

    Examples:
      | command                                                   | status | words               |
      | coddy login anthropic {key}                               | 2      | not an argument     |
      | coddy login {key}                                         | 2      | name the provider   |
      | echo {key} \| coddy login                                 | 2      | name the provider   |
      | coddy login anthropic                                     | 1      | no key was given    |
      | echo OPENAI_API_KEY={key} \| coddy login anthropic        | 1      | coddy login openai  |
      | echo {key} \| coddy login anthropic --remote {server}     | 2      | on the host         |
      | echo {key} \| CODDY_AGENT_COMMAND=1 coddy login anthropic | 5      | the operator must   |

  Scenario: The environment's own key would win, and the login says so
    Given the variable ANTHROPIC_API_KEY is "sk-from-the-shell"
    When the operator has run: echo {key} | coddy login anthropic
    Then the headers match: {x-api-key: "{key}"}
    And stderr contains "ANTHROPIC_API_KEY is also set in the environment, and wins"

  Scenario Outline: The file would keep the key from being used, and the login says so: <words>
    Given the file "{home}/config.yaml" holds:
      """
      providers: [{name: own, type: anthropic, api_base: "{server}", <setting>}]
      models: [{model: own/main}]
      """
    When the operator has run: echo {key} | coddy login <provider>
    Then the headers match: {x-api-key: "{key}"}
    And stdout contains "New sessions use own/main."
    And stderr contains "<words>"

    Examples:
      | provider  | setting                  | words                             |
      | own       | api_key: sk-in-the-file  | the api_key of own*wins           |
      | own       | api_key_command: echo sk | the api_key_command of own*wins   |
      | anthropic | api_key: sk-in-the-file  | goes unused*lists other providers |

  Scenario: With another provider's model as the default, the login says how to use the key
    Given the file "{home}/config.yaml" holds:
      """
      providers: [{name: a, type: anthropic, api_base: "{server}"}, {name: b, type: anthropic, api_base: "{server}"}]
      models: [{model: a/main}]
      """
    When the operator runs: echo {key} | coddy login b
    Then stderr contains "b has no model to try the key on"
    When the operator has run: echo {key} | coddy login b --model b/small
    Then the request matches: {model: small}
    And stdout contains "New sessions use a/main."
    And stderr contains "pass --model b/"

  Scenario: The key goes into the variable that the file names
    Given the file "{home}/config.yaml" holds:
      """
      providers: [{name: own, type: openai, api_base: "{server}/v1", api_key: "${WORK_KEY}"}]
      models: [{model: own/main}]
      """
    And the file "{home}/.env" holds "WORK_KEY=expired\n"
    When the operator has run: echo {key} | coddy login own
    Then stderr lacks "warning"
    And the file "{home}/.env" reads "WORK_KEY={key}\n"

  Scenario: In a terminal the user picks a provider, sees no key, and may try again
    Given the model answers "Say OK." with:
      """
      status 401 invalid x-api-key
      say OK
      """
    And a console started with login
    When the console shows "Anthropic", "OpenRouter", "Number"
    And the console user sends "anthropic"
    And the console shows "Get a key at https://", "Paste the key"
    And the console user sends "sk-mistyped-key"
    And the console shows "was refused*Paste the key"
    And the console user pastes "{key}\n"
    And the console user presses Enter
    Then the console exits and restores the terminal
    And the exit status is 0
    And stdout lacks "{key}", "sk-mistyped"
    And the file "{home}/.env" reads "ANTHROPIC_API_KEY={key}\n"

  Scenario: Ctrl-C stores nothing, and a key that is pasted too early is not shown
    Given a console started with login
    When the console shows "Number"
    And the console user pastes "{key}"
    And the console user presses Ctrl-C
    Then the console exits and restores the terminal
    And the exit status is 1
    And stdout lacks "{key}"
    And "{home}/.env" does not exist

  Scenario Outline: An editor with a terminal leads a new user to a key before the first prompt: <form>
    Given an editor that advertises: <offer>
    When the editor requests session/new: {cwd: "{workspace}", mcpServers: []}
    Then the error matches: {code: -32000}
    When the editor opens the login in a terminal
    And the console shows "Number"
    And the console user sends "anthropic"
    And the console shows "Paste the key"
    And the console user sends "{key}"
    Then the console exits and restores the terminal
    And the exit status is 0
    When the user says "Hello"
    Then the answer reads "Hi."

    Examples:
      | form      | offer                          |
      | ACP's     | {auth: {terminal: true}}       |
      | Zed's old | {_meta: {terminal-auth: true}} |

  Scenario: A warning stays on an editor's terminal until it has been read
    Given the variable ANTHROPIC_API_KEY is "sk-from-the-shell"
    And a console started with acp --mode plan login anthropic
    When the console shows "Paste the key"
    And the console user sends "{key}"
    And the console shows "warning", "Press Enter to close"
    And the console user presses Enter
    Then the console exits and restores the terminal
    And the exit status is 0

  Scenario: An editor without a terminal is told what to run, and goes on once that is done
    When an editor starts coddy acp
    Then the response matches: {authMethods: [{id: coddy-login, description: "Run `coddy login` in a terminal*"}]}
    And the response lacks "terminal-auth", '"type":"terminal"'
    When the user says "Hello"
    Then the turn fails
    And the error matches: {code: -32000, message: "*`coddy login`*"}
    When the editor requests authenticate: {methodId: coddy-login}
    Then the error matches: {code: -32000, message: "*`coddy login`*"}
    When the editor requests authenticate: {methodId: oauth}
    Then the error matches: {code: -32602}
    When the operator has run: echo {key} | coddy login anthropic
    And the editor requests authenticate: {methodId: coddy-login}
    Then the response matches: {}
    When the user says "Hello"
    Then the answer reads "Hi."

  Scenario: A model that is named before there is any provider needs a key too
    Given the file "{home}/config.yaml" holds "agent: {model: own/main}"
    And the variable ANTHROPIC_BASE_URL is ""
    When the user says "Hello"
    Then the turn fails
    And the error matches: {code: -32000, message: "*`coddy login`*"}

  Scenario: A refused key is the authentication error, and the prompt outlives the login
    Given the file "{home}/.env" holds "ANTHROPIC_API_KEY=sk-scripted-expired-89abcdef\n"
    And the model answers "Count the files" with: status 401 invalid x-api-key
    When the user says "Count the files"
    Then the turn fails
    And the error matches: {code: -32000, message: "*invalid x-api-key*`coddy login`*"}
    When the operator has run: echo {key} | coddy login anthropic
    And the user says "Hello"
    Then the answer reads "Hi."
    And the headers match: {x-api-key: "{key}"}
    And the request contains "Count the files"

  Scenario: Print mode names the login
    When the operator runs: ANTHROPIC_BASE_URL= coddy -p Hello
    Then the exit status is 1
    And stderr contains "no model is configured: run `coddy login`"

  Scenario: The console names the login, and the prompt can be sent again after it
    Given a console
    When the console user sends "Hello"
    And the console shows "run `coddy*login`"
    And the operator has run: echo {key} | coddy login anthropic
    And the console user presses Up, Enter
    Then the console shows "Hi."

  Scenario: The key of a remote editor belongs on the host
    Given the file "{home}/.env" holds "ANTHROPIC_API_KEY=sk-scripted-expired-89abcdef\n"
    And the model answers "Hello" with: status 401 invalid x-api-key
    And a host
    And a remote editor
    When the editor requests initialize: {protocolVersion: 1, clientCapabilities: {auth: {terminal: true}, _meta: {terminal-auth: true}}}
    Then the response matches: {authMethods: [{description: "*on the host*"}]}
    And the response lacks "terminal-auth", '"type":"terminal"'
    When the user says "Hello"
    Then the turn fails
    And the error matches: {code: -32000, message: "*`coddy login`*on the host*"}
