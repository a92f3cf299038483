Feature: Administering a host
  An operator approves definitions, watches tasks and answers waiting children from another
  machine, with the same commands and the same output as on the host itself.

  Background:
    Given a project subagent "reviewer" with "tools: read"
    And a woken model replies: say I have the news.
    And a host

  Scenario: Every command that reads prints the same from elsewhere, refusals included
    Given an editor starts coddy acp --remote {host}
    When the subagent "general" replies: say All is well.
    And the operator has run: coddy agents trust reviewer
    And the operator runs:
      """
      while read -r line; do
        for form in "" --json; do
          here=$(coddy $line $form 2>&1; echo $?)
          there=$(cd {outside}; coddy --remote {host} $line $form 2>&1; echo $?)
          [ "$here" = "$there" ] || printf '%s differs:\n%s\n%s\n' "$line" "$here" "$there"
        done
        printf %s "${there##*[!0-9]}"
      done <<END
      agents list
      agents list --cwd {outside}
      agents show reviewer
      agents check
      hooks list
      mcp list
      receipts list
      receipts prune --dry-run
      sessions list --children
      sessions show {session}
      sessions tree {session}
      sessions export {child}
      tasks list {session}
      tasks output {session} bg_1
      tasks follow {session} bg_1
      config get subagents
      config check
      config path
      agents show nobody
      tasks output {session} bg_9
      tasks list ../x
      config set subagents.max_depth deep
      END
      """
    Then stdout reads "0000000000000000003326"

  Scenario: Approval from elsewhere prints the same, and its receipt stays on the host
    When the operator has run:
      """
      set -e
      coddy agents trust reviewer > {outside}/here
      coddy agents untrust reviewer
      token=$(cat {home}/serve-token)
      cd {outside}
      coddy --home laptop --remote {host} --remote-token $token agents trust reviewer --cwd . > there
      cmp here there
      """
    Then the file "{home}/subagents-trust.json" contains "reviewer"
    And "{outside}/laptop" does not exist

  Scenario: Hooks and MCP servers are approved and withdrawn from elsewhere
    Given the file ".coddy/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "make lint"}]}]}}'
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"docs": {"command": "serve-docs"}}}'
    When the operator has run:
      """
      cd {outside}
      coddy --remote {host} hooks trust .coddy/hooks.json && coddy --remote {host} mcp trust docs
      """
    Then stdout contains "make lint*Approved .coddy/hooks.json", "serve-docs*Approved docs"
    When the operator has run: coddy receipts list --json
    Then stdout matches: {items: [{kind: mcp, state: current}, {kind: hooks, state: current}]}
    When the operator has run: coddy --remote {host} hooks untrust .coddy/hooks.json && coddy hooks list
    Then stdout contains ".coddy/hooks.json: needs_approval"

  Scenario Outline: A command is refused: <message>
    When the operator runs: <command>
    Then the exit status is <status>
    And stderr contains "<message>"
    And "{home}/subagents-trust.json" does not exist

    Examples:
      | command                                                           | status | message                  |
      | coddy --remote {host} agents trust reviewer --digest 00           | 4      | was not approved         |
      | coddy --remote {host} --remote-token wrong agents trust reviewer  | 5      | refused the token        |
      | CODDY_AGENT_COMMAND=1 coddy --remote {host} agents trust reviewer | 5      | an agent cannot approve  |
      | CODDY_AGENT_COMMAND=1 coddy prompts allow sess_1 call_1           | 5      | the operator must run    |
      | coddy --remote {host} agents check {home}/config.yaml             | 2      | leave out the paths      |
      | coddy --remote {host} sessions list --sessions-dir {outside}      | 2      | a host has its own       |
      | coddy --remote {host} man                                         | 2      | --remote goes with       |
      | coddy prompts reject sess_1 call_1                                | 3      | nothing was answered     |
      | coddy prompts list --home {outside}                               | 1      | no host runs on          |

  Scenario Outline: The operator answers a waiting child with <answer>
    Given an editor starts coddy acp --remote {host}
    When a background child replies:
      """
      wait for go
      and call run_command {"command": "touch made"}
      """
    And the model is released from "go"
    And a prompt appears for "[subagent general] Run: *"
    And the operator has run: coddy prompts list
    Then stdout contains "{session} {child}:", "| [subagent general] Run: run_command: touch made"
    When the operator has run: coddy prompts <answer> $(coddy prompts list | head -1) <flags>
    Then stdout reads "<done>: [subagent general] Run: run_command: touch made\n"
    And the editor shows "I have the news."
    And "made" <outcome>

    Examples:
      | answer | flags           | done     | outcome        |
      | allow  | --remote {host} | Allowed  | exists         |
      | reject |                 | Rejected | does not exist |

  Scenario: A task is followed until it is stopped
    Given an editor starts coddy acp --remote {host}
    When a background child replies:
      """
      say Looking around.
      and call read {"path": ".coddy/agents/reviewer.md"}
      wait for ever
      """
    And the log of bg_1 shows "Looking around.*read"
    And the operator has run: coddy --remote {host} tasks list {session} --json
    Then stdout matches: {tasks: [{status: running, agent: {output_tokens: 10}}]}
    When the operator has run:
      """
      coddy --remote {host} tasks follow {session} bg_1 | {
        read -r first && coddy tasks stop {session} bg_1 && cat
      }
      """
    Then stdout contains "bg_1*stopped", "Looking around."

  Scenario: A client reads the catalog, cannot approve by a stale digest, and changes a setting
    When the editor requests _coddy/agents/trust: {cwd: "{workspace}", name: reviewer, digest: "00"}
    Then the error matches: {data: {status: 409}}
    When the editor requests _coddy/agents/show: {cwd: "{workspace}", name: reviewer}
    Then the response matches: {item: {trusted: false}, role: "You act as the reviewer.*"}
    When the operator has run: coddy agents trust reviewer
    And the editor requests _coddy/agents/untrust: {cwd: "{workspace}", name: reviewer}
    Then the response matches: {revoked: true}
    When the editor requests _coddy/agents/list: {cwd: "{workspace}"}
    Then the response contains "reviewer", "needs_approval"
    When the editor requests _coddy/settings/set: {key: subagents.max_depth, value: 3}
    And the editor requests _coddy/settings/get: {}
    Then the response matches: {value: {subagents: {max_depth: 3}}}
    And the response lacks "{key}"

  Scenario: An ACP server that an agent's command started changes no setting
    Given the variable CODDY_AGENT_COMMAND is "1"
    When the editor requests _coddy/settings/set: {key: subagents.project_trust, value: allow}
    Then the error matches: {data: {status: 403}}
