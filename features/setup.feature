Feature: Settings for an editor
  An editor does not share the shell's PATH or variables. `coddy setup` prints settings that name
  this install in full, and that are safe to share because they hold no token.

  Scenario: Zed gets the agent and the language server
    When the operator runs: coddy setup zed
    Then the exit status is 0
    And stdout matches:
      """
      agent_servers: {coddy: {type: custom, command: "/*/coddy", args: [acp]}}
      lsp: {coddy: {binary: {path: "/*/coddy", arguments: [lsp]}}}
      """
    And stderr contains "zed: open settings file"

  Scenario: The default home is not named
    When the operator runs: coddy setup vscode
    Then stdout matches: {coddy.path: "/*/coddy", coddy.remote: ""}
    And stdout lacks "--home"
    And stderr contains "Open User Settings (JSON)"

  Scenario: A home that only the shell knows is named
    When the operator runs: CODDY_HOME={outside} coddy setup zed
    Then stdout matches:
      """
      agent_servers: {coddy: {args: [acp, --home, "{outside}"]}}
      lsp: {coddy: {binary: {arguments: [lsp, --home, "{outside}"]}}}
      """

  Scenario: Relative places become absolute
    When the operator runs: coddy setup vscode --home state --config my.yaml --sessions-dir chats
    Then stdout matches:
      """
      coddy.arguments:
        [--home, "{workspace}/state", --config, "{workspace}/my.yaml", --sessions-dir, "{workspace}/chats"]
      """

  Scenario: Only Zed's agent goes to a host
    When the operator runs: coddy setup zed --remote localhost:7 --cwd /srv/shop
    Then stdout matches:
      """
      agent_servers: {coddy: {args: [acp, --remote, "localhost:7", --cwd, /srv/shop]}}
      lsp: {coddy: {binary: {arguments: [lsp]}}}
      """

  Scenario: A token is left out, and stderr says where it belongs
    When the operator runs: CODDY_REMOTE_TOKEN=hush coddy setup vscode --remote localhost:7 --remote-token hush
    Then stdout matches: {coddy.remote: "localhost:7"}
    And stdout lacks "hush"
    And stderr lacks "hush"
    And stderr contains "coddy: Set Remote Token"
    When the operator runs: coddy setup zed --remote localhost:7
    Then stderr contains "CODDY_REMOTE_TOKEN in {home}/.env"

  Scenario Outline: Settings that could not work are not printed
    When the operator runs: coddy setup <arguments>
    Then the exit status is <status>
    And stdout reads ""
    And stderr contains "<reason>"
    And stderr lacks "hush"

    Examples:
      | arguments                             | status | reason                           |
      | emacs                                 | 2      | zed, vscode                      |
      | zed --remote nobody                   | 2      | not a name in httpserver.remotes |
      | zed --remote http://:hush@localhost:7 | 2      | takes no credentials             |
      | vscode --cwd .                        | 2      | --cwd goes only with             |
