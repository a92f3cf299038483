Feature: The workspace's secret files
  Whatever the agent reads goes to a provider. Passwords and private keys go there only when the
  user says so.

  Background:
    Given the setting tools.permission_mode is accept_edits
    And the file ".env" holds "PASSWORD=made-up-one\n"
    And the file "ops/deploy" holds "-----BEGIN OPENSSH PRIVATE KEY-----\nmade-up-two\n"
    And the file "ops/shared" holds "PASSWORD=made-up-three\n"
    And the file "src/.env.example" holds "PASSWORD=fill-me-in\n"
    And the operator has run: ln -s .env notes.txt && ln -s ops/shared .env.local

  Scenario Outline: It asks: <call>
    Given the settings: {tools: {command_allowlist: [cat, grep]}}
    When the model calls <call>
    And the user answers reject
    Then the result contains "permission not granted"
    And every request lacks "made-up"

    Examples:
      | call                                                           |
      | read {"path": ".env"}                                          |
      | read {"path": "ops/deploy"}                                    |
      | read {"path": "notes.txt"}                                     |
      | read {"path": ".env.local"}                                    |
      | grep {"pattern": "PASS", "path": ".env"}                       |
      | edit {"path": ".env", "oldString": "=guess", "newString": "x"} |
      | write {"path": ".env", "content": "x"}                         |
      | run_command {"command": "cat .env"}                            |
      | run_command {"command": "cat ops/d*"}                          |
      | run_command {"command": "grep -rn PASSWORD"}                   |
      | run_command {"command": "grep -r made ops"}                    |

  Scenario: It is read once the user agrees
    When the model calls read {"path": ".env"}
    And the user answers allow
    Then the result contains "made-up-one"

  Scenario: One that the user has mentioned is read unasked
    Given the model answers "Check this" with: call read {"path": ".env"}
    When the user sends the blocks:
      """
      - {type: text, text: Check this}
      - {type: resource_link, uri: "file://{workspace}/.env", name: .env}
      """
    Then the result contains "made-up-one"

  Scenario: An example is read unasked, and so is a folder without secrets
    Given the settings: {tools: {command_allowlist: [grep]}}
    When the model calls read {"path": "src/.env.example"}
    Then the result contains "fill-me-in"
    When the model runs: grep -r PASSWORD src
    Then the result contains "fill-me-in"

  Scenario: A search skips them and says so
    When the model calls grep {"pattern": "fill|made-up", "glob": "!shared"}
    Then the result contains "fill-me-in", "since they hold secrets: .env, .env.local, notes.txt, ops/deploy."
    And the result lacks "made-up"

  Scenario: In bypass they are ordinary
    Given the setting tools.permission_mode is bypass
    When the model calls grep {"pattern": "made-up"}
    Then the result contains "made-up-one", "made-up-two"

  Scenario: Instructions do not import them
    Given the file "AGENTS.md" holds "Speak softly.\n@.env\n@notes.txt\n@.env.local\n"
    When the model replies: say Hi.
    Then the system prompt contains "Speak softly."
    And every request lacks "made-up"
