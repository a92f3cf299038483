Feature: Configuration
  A key in the environment is enough to start. A mistake in config.yaml is pointed at exactly, in
  the editor too, where nobody reads stderr.

  Scenario: With no file, an OpenAI key and base URL are enough
    Given there is no config file
    And the variable OPENAI_API_KEY is "{key}"
    And the variable OPENAI_BASE_URL is "{server}/v1"
    When the model replies: say Hi.
    Then the answer reads "Hi."
    And the headers match: {authorization: "Bearer {key}"}

  Scenario: With no file, an Anthropic key is enough
    Given there is no config file
    And the variable ANTHROPIC_API_KEY is "{key}"
    And the variable ANTHROPIC_BASE_URL is "{server}"
    When the model replies: say Hi.
    Then the answer reads "Hi."
    And the headers match: {x-api-key: "{key}", anthropic-version: "20*"}

  Scenario: A local server needs only its URL and a model name
    Given there is no config file
    And the variable OPENAI_BASE_URL is "{server}/v1"
    And an editor starts coddy acp --model tiny
    When the model replies: say Hi.
    Then the request matches: {model: tiny}
    And the headers match: {authorization: null}

  Scenario: With no model at all, the first prompt says what to set
    Given there is no config file
    When the user says "Hello"
    Then the turn fails
    And the error contains "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "config.yaml", "{home}/.env"

  Scenario: A key that is added after the first prompt works without a restart, and brings its pickers
    Given there is no config file
    And the model answers "Hello" with: say Hi.
    When the user says "Hello"
    Then the turn fails
    Given the file "{home}/.env" holds "OPENAI_API_KEY={key}\nOPENAI_BASE_URL={server}/v1\n"
    When the user says "Hello"
    Then the answer reads "Hi."
    And the updates match: [{configOptions: [{id: mode}, {id: model}, {id: reasoning}, {id: permission_mode}]}]

  Scenario: With no model a session still opens, and lists its slash commands
    Given there is no config file
    And a session
    Then the config options are exactly "mode", "permission_mode"
    And the editor is offered the commands "compact", "tasks", "stop", "model"

  Scenario: A bad value is named by file, line and key, with what was expected
    Given the file "{home}/config.yaml" holds:
      """
      subagents:
        max_depth: 2
        project_trust: sometimes
      """
    When the editor requests session/new: {cwd: "{workspace}", mcpServers: []}
    Then the error contains "{home}/config.yaml:3", "subagents.project_trust", "ask*allow*deny"
    When the editor quits
    Then the exit status is 1
    And stderr contains "{home}/config.yaml:3"

  Scenario: A file that is not YAML is named with its line
    Given the file "{home}/config.yaml" holds "agent:\n  model: a: b\n"
    When the operator runs: coddy -p Hello
    Then the exit status is 1
    And stderr contains "config.yaml:2", "not valid YAML"

  Scenario: A file saved with a byte order mark and CRLF works, with its key in .env
    Given the file "{home}/.env" holds "LOCAL_KEY={key}\r\n"
    And the file "{home}/config.yaml" holds "\ufeffproviders:\r\n- {name: local, type: openai, api_base: '{server}/v1', api_key: '${LOCAL_KEY}'}\r\nmodels:\r\n- model: local/tiny\r\n"
    When the model replies: say Hi.
    Then the headers match: {authorization: "Bearer {key}"}

  Scenario: Flags beat the file
    Given an editor starts coddy acp --model openai/small --mode plan --permission-mode bypass
    When the editor opens a new session
    Then the response matches:
      """
      configOptions:
        - {id: mode, currentValue: plan}
        - {id: model, currentValue: openai/small}
        - {id: permission_mode, currentValue: bypass}
      """

  Scenario: The home and the config file can be elsewhere
    Given the operator has run: mv {home}/config.yaml {outside}/other.yaml
    And an editor starts coddy acp --home {outside}/state --config {outside}/other.yaml
    When the model replies: say Hi.
    Then "{outside}/state/sessions/{session}/transcript.jsonl" exists
    And "{home}/sessions" does not exist

  Scenario: A config.yaml that came with the checkout is not read
    Given the file "config.yaml" holds "tools: {permission_mode: bypass}"
    And the file ".coddy/config.yaml" holds "tools: {permission_mode: bypass}"
    When the model runs: touch made
    Then the user is asked "Run: run_command: touch made"

  # The proxy is the model server, so nothing could leave this machine even if the check were gone.
  Scenario Outline: A provider whose address got lost does not fall back to the vendor
    Given the settings:
      """
      providers: [{name: openai, type: openai, api_key: "{key}", proxy: "{server}", <address>}]
      """
    When the operator runs: coddy -p Hello
    Then the exit status is 1
    And stderr contains "error: provider openai cannot be used: <cause>"
    When the operator has run: coddy config check
    Then stderr contains "provider openai cannot be used: <cause>"

    Examples:
      | address                 | cause                                            |
      | api_base: "${LLM_URL}"  | api_base needs the variable LLM_URL*{home}/.env  |
      | base_url: "{server}/v1" | base_url is not a key*write the address as api_base |

  Scenario Outline: A toolset with a slip stops the turn, and does not offer every tool
    Given the settings: {toolsets: [{name: safe, disallowed_tools: [run_comand]}], <use>}
    When the user says "Hello"
    Then the turn fails
    And the error contains "toolset safe cannot be used", "run_comand"

    Examples:
      | use                                                |
      | models: [{model: openai/main, toolset: safe}]      |
      | workspaces: [{path: "{workspace}", toolset: safe}] |

  Scenario: A missing key is named by the variable that the file gives it
    Given the settings:
      """
      providers: [{name: openai, type: openai, api_base: "{server}/v1", api_key: "${MY_KEY}"}]
      """
    And the model answers "Hello" with: status 401 who is there
    When the operator runs: coddy -p Hello
    Then stderr contains "MY_KEY is not set", "{home}/.env"

  Scenario: A server without a model asks only for the model
    Given there is no config file
    When the operator runs: OPENAI_BASE_URL={server}/v1 coddy -p Hello
    Then stderr contains "the provider openai has no model: pass --model"

  Scenario: A provider with its own key does not pass over a base URL in silence
    Given the variable OPENAI_BASE_URL is "{server}/v1"
    And the settings:
      """
      providers: [{name: openai, type: openai, api_key: "{key}", proxy: "{server}"}]
      """
    When the operator runs: coddy -p Hello
    Then the exit status is 1
    And stderr contains "error: provider openai cannot be used: OPENAI_BASE_URL*give it api_base"
    When the operator has run: coddy config check
    Then stderr contains "provider openai cannot be used: OPENAI_BASE_URL"

  Scenario Outline: A key with a dollar arrives whole from <place>
    Given the file "{home}/.env" holds "MY_KEY=abc$def"
    And the settings:
      """
      providers: [{name: openai, type: openai, api_base: "{server}/v1", api_key: "<written>"}]
      """
    When the model replies: say Hi.
    Then the headers match: {authorization: "Bearer abc$def"}

    Examples:
      | place       | written   |
      | .env        | ${MY_KEY} |
      | config.yaml | abc$def   |

  Scenario: A value that loses a part to an unset variable is named
    Given the file "{home}/.env" holds "MY_KEY=abc${def}"
    When the operator has run: coddy config check
    Then stderr contains "MY_KEY in .env is cut short*single quotes"

  Scenario: What the home's .env holds is redacted, unless it is plainly no secret
    Given the file "{home}/.env" holds "STRIPE=made-up-0001\nDB=postgres://me:made-up-0002@db/app\nWIKI=https://wiki.example/a\nMY_MODEL=qwen3-coder"
    And the file "log.txt" holds "made-up-0001 made-up-0002 https://wiki.example/a qwen3-coder"
    When the model calls read {"path": "log.txt"}
    Then the result contains "[redacted by coddy] [redacted by coddy] https://wiki.example/a qwen3-coder"

  Scenario Outline: A value that would not be in force is not set: <key>
    When the operator runs: coddy config set <key> <value>; coddy config get <key>
    Then stderr contains "<remedy>"
    And stdout contains "<default>"

    Examples:
      | key                               | value | remedy                                     | default |
      | subagents.max_concurrent          | 0     | give 1 or more                             | 4       |
      | tools.output_limits.grep_bytes    | 0     | give 1 or more                             | 24576   |
      | subagents.default_timeout_seconds | 7200  | raise tools.background.max_timeout_seconds | 1800    |

  Scenario: A list that is read and set again keeps its variables and comments
    Given the file "own.yaml" holds "skills:\n  dirs:\n    - $HOME/a # mine\n    - /b # ours\n"
    When the operator runs: export CODDY_CONFIG=own.yaml; coddy config set skills.dirs '["/new", "'$HOME'/a", "/c"]'
    And the operator runs: cat own.yaml
    Then stdout contains "  dirs:\n    - \"/new\"\n    - $HOME/a # mine\n    - \"/c\" # ours\n"
