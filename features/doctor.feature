Feature: Finding out what is wrong
  `coddy doctor` tries all that a chat depends on, and gives the remedy for each fault.

  Background:
    Given the file "a.txt" holds "one\n"
    And the model answers "Say OK." with: say OK

  Scenario: A sound install passes
    Given the workspace is a git repository
    And the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    And a runner far
    When the operator has run: coddy doctor | tr -s ' '
    Then stdout contains "config ok", "model ok", "context ok", "git ok", "\nsandbox "
    And stdout contains "mcp docs ok it answers; tools: ", "runner far ok a coddy of this version answers"
    And the request matches: {max_tokens: 256}
    When the operator runs: coddy doctor
    Then the exit status is 0

  Scenario: What only limits coddy is a warning, and nothing unapproved is started
    Given the setting tools.sandbox.enable is false
    And the file ".mcp.json" holds '{"mcpServers": {"docs": {"command": "touch", "args": ["{outside}/started"]}}}'
    When the operator has run: coddy doctor --json
    Then stdout contains '"git"*"warning"*git init', '"sandbox"*"warning"*tools.sandbox.enable', '"mcp docs"*"warning"*coddy mcp trust docs'
    And "{outside}/started" does not exist

  Scenario: A refused key is a fault, and is not shown
    Given the model answers "^Say OK." with: status 401 not with {key}
    When the operator runs: coddy doctor
    Then the exit status is 1
    And stdout contains "model*fault*not with*key"
    And stdout lacks "{key}"

  Scenario Outline: <what> is a fault
    Given <cause>
    When the operator runs: <command>
    Then the exit status is 1
    And stdout contains "<finding>"

    Examples:
      | what                         | cause                                                                                | command                          | finding                                       |
      | A broken config              | the file "bad.yaml" holds "tools: ["                                                 | coddy --config bad.yaml doctor   | config*fault*bad.yaml                         |
      | Having no model              | there is no config file                                                              | coddy doctor                     | model*fault*coddy login                       |
      | A small context              | the operator has run: coddy config set models.0.max_context_tokens 4096              | coddy doctor                     | context*fault*4.1k*max_context_tokens        |
      | An old git                   | the operator has run: (echo '#!/bin/sh'; echo echo git version 2.9.5) > {outside}/git && chmod +x {outside}/git | PATH={outside}:$PATH coddy doctor | git*fault*2.9.5*2.36 or later |
      | A server that does not start | the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "nothing-here"}}}' | coddy doctor                 | mcp docs*fault*nothing-here*mcp.json          |
      | An agent that is not there   | the setting runners is [{name: other, command: [nothing-here]}]                      | coddy doctor                     | runner other*fault*neither on PATH            |
      | A machine without coddy      | the setting runners is [{name: box, remote: true, command: [sh, -c, "echo no route >&2"]}] | coddy doctor               | runner box*fault*It said: no route*mend its entry |
