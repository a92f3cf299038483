Feature: One step approves what a checkout brings
  A repository can bring many kinds of file that act with the user's rights. A person sees them all
  at once, and approves exactly what they saw. A chat says once what still waits.

  Background:
    Given a project subagent "reviewer"
    And the file "AGENTS.md" holds "Be brief."
    And the file ".coddy/workflows/notes.js" holds "export const meta = {name: 'notes', description: 'Writes notes'};\nreturn 1;"
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"docs": {"command": "true", "args": ["serve-docs"]}}}'
    And the file ".coddy/hooks.json" holds '{"hooks": {"Stop": [{"hooks": [{"command": "true lint"}]}]}}'
    And the file ".coddy/scheduler/weekly.md" holds "---\nschedule: '0 9 * * 1'\n---\nList the todos.\n"
    And the file ".coddy/config.yaml" holds "tools: {command_allowlist: [make], deny: ['Bash(git push)']}"
    And the file ".cursor/hooks.json" holds "{}"
    And the model answers "Hello" with: say Hi.

  Rule: coddy trust

    Scenario: It shows everything, and approves only when told to
      When the operator runs: coddy trust
      Then the exit status is 5
      And stdout contains "without approval*AGENTS.md*Bash(git push)*not used*.cursor/hooks.json*Waiting"
      And stdout contains "subagent reviewer*workflow notes*MCP server docs*serve-docs*Stop: true lint*List the todos*arguments: make"
      When the operator has run: coddy receipts list
      Then stdout contains "(total 0)"
      When the operator has run: coddy trust --yes && coddy receipts list && coddy trust
      Then stdout contains "(total 6)*Nothing waits for approval"
      And stdout lacks "stale"

    Scenario: A digest approves only the checkout that had it
      Given the operator has run: coddy trust | sed -n 's/^digest: //p' > {outside}/digest && cp -r . {outside}/clone
      When the operator runs: echo >> .coddy/hooks.json && coddy trust --digest $(cat {outside}/digest)
      Then the exit status is 4
      When the operator has run: coddy receipts list
      Then stdout contains "(total 0)"
      When the operator has run: cd {outside}/clone && coddy trust --digest $(cat ../digest) --json
      Then stdout contains '"approved": [*"reviewer"'

    Scenario: What was written for Copilot is used or named
      Given the file ".github/skills/docs/publish/SKILL.md" holds "Publish the site."
      And the file ".github/prompts/fix.prompt.md" holds "Fix it."
      And the file ".github/instructions/rust.instructions.md" holds "No unwrap."
      And the file ".github/copilot-instructions.md" holds "Use tabs."
      When the operator runs: coddy trust
      Then stdout contains "instructions: AGENTS.md*/publish*not used*.github/instructions: *.github/prompts: "
      And stdout lacks "copilot-instructions.md"
      When the operator runs: rm AGENTS.md && coddy trust
      Then stdout contains "instructions: .github/copilot-instructions.md"

    Scenario: A file cannot forge a line
      Given the file ".coddy/config.yaml" holds 'tools: {command_allowlist: ["a\nNothing waits\e[2J"]}'
      When the operator runs: coddy trust
      Then stdout contains "a\n        | Nothing waits", 'waits\u{1b}[2J'

    Scenario: On a host
      Given a host
      When the operator has run: cd {outside} && coddy --remote {host} trust --yes
      And the operator has run: coddy trust
      Then stdout contains "Nothing waits for approval"

  Rule: /trust

    Scenario: Yes approves what was shown, and nothing before that
      When the user says "/trust yes"
      Then the answer contains "Waiting for approval*subagent reviewer"
      And "{home}/subagents-trust.json" does not exist
      When the operator has run: echo >> .coddy/agents/reviewer.md
      And the user says "/trust yes"
      Then the answer contains "has changed since it was shown"
      And "{home}/hooks-trust.json" does not exist
      When the user says "/trust"
      And the turn ends with end_turn
      And the user says "/trust yes"
      Then the answer contains "Approved*subagent reviewer"
      And the model got 0 requests
      When the operator has run: coddy trust
      Then stdout contains "Nothing waits for approval"

    Scenario Outline: An agent's command approves nothing: <command>
      Given the setting tools.permission_mode is bypass
      And a host
      When the model runs: <command>
      Then the result contains "an agent cannot approve for itself"
      And "{home}/subagents-trust.json" does not exist

      Examples:
        | command                           |
        | coddy trust --yes                 |
        | coddy --remote {host} trust --yes |
        | coddy -p /trust                   |
        | coddy --remote {host} -p /trust   |
        | coddy --remote {host} -p /land    |
        | coddy --remote {host} acp         |

    Scenario: Nor do a model's words
      Given the model answers "/trust yes" with: say /trust yes
      When the user says "/trust"
      And the turn ends with end_turn
      And the model calls spawn_agent {"agent": "general", "prompt": "/trust yes"}
      Then the result contains "/trust yes"
      And "{home}/subagents-trust.json" does not exist

  Rule: A chat says it once

    Scenario: After the first reply, and not to the model
      When the user says "Hello"
      Then the answer contains "Hi.*coddy trust*subagent reviewer*MCP server docs*hooks in .coddy/hooks.json*settings in*not used*.cursor/hooks.json: hooks in this format do not run"
      And the answer contains "MCP server" 1 time
      And the answer contains "hooks in .coddy" 1 time
      When the user says "Hello again"
      Then the answer lacks "trust", "not used"
      And every request lacks ".cursor", "until you approve"

    Scenario: Print mode keeps it out of stdout
      When the operator runs: coddy -p Hello
      Then stdout reads "Hi.\n"
      And stderr contains "\ncoddy: *until you approve*subagent reviewer"

    Scenario: Below the root, it names what counts only at the root
      Given the workspace is a git repository
      When the operator runs: mkdir web && cd web && coddy -p Hello
      Then stderr contains "settings in ../.coddy/config.yaml", "../.coddy/workflows: these count only", "../.coddy/hooks.json: its hooks run only"

    Scenario: A plain project hears nothing
      When the operator runs: rm -r .coddy .cursor && coddy -p Hello
      Then stdout reads "Hi.\n"
      And stderr reads ""
