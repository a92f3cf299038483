Feature: A team commits its settings
  Everybody who clones a project should get its rules and limits. What narrows applies at once. What
  widens could act with the user's rights, so it waits for their approval of that very file.

  Rule: What narrows applies at once

    Scenario: A denied command is refused, also from a folder below the root
      Given the setting tools.permission_mode is bypass
      And the file ".coddy/config.yaml" holds "\ufefftools:\r\n  deny: ['Bash(touch *)']\r\n"
      And the file "web/a.txt" holds "a"
      And the workspace is a git repository
      And the model answers "Go" with: call run_command {"command": "touch made"}
      When the operator runs: cd web && coddy -p Go
      Then the result contains "Bash(touch ", ".coddy/config.yaml denies it"
      And "web/made" does not exist
      And stderr lacks "approve them"

    Scenario: A lower limit on subagents
      Given the file ".coddy/config.yaml" holds "subagents: {max_spawns_per_turn: 1}"
      And the model answers "Count" with: say Twelve.
      When the model replies:
        """
        call spawn_agent {"agent": "general", "prompt": "Count one"}
        call spawn_agent {"agent": "general", "prompt": "Count two"}
        """
      Then the result contains "this turn has started 1 subagents"

    Scenario: A broken file makes every call ask
      Given the setting tools.permission_mode is bypass
      And the file ".coddy/config.yaml" holds "tools:\n  deny: ['Bash(touch *)'\n"
      And the user answers reject to every prompt
      When the model runs: touch made
      Then the answer contains "Every call asks until this is mended*.coddy/config.yaml"
      And "made" does not exist

    Scenario: The user's own settings are no project's
      Given the model answers "Go" with: say Hi.
      When the operator runs: cd {user} && coddy trust && coddy -p Go
      Then stdout reads "Nothing waits for approval.\nHi.\n"
      And stderr reads ""

  Rule: What widens needs approval

    Scenario Outline: An allowed command runs unasked only while <file> is as approved
      Given the file "<file>" holds '<content>'
      And the user answers reject to every prompt
      When the model runs: touch first
      Then "first" does not exist
      When the operator has run: coddy trust --yes
      And the model runs: touch second
      Then "second" exists
      When the operator has run: echo >> <file>
      And the model runs: touch third
      Then "third" does not exist
      And the answer contains "do not run until you approve*settings in <file>"
      When the operator has run: coddy receipts list --json
      Then stdout matches: {items: [{kind: settings, name: <file>, state: changed}]}

      Examples:
        | file                  | content                                       |
        | .coddy/config.yaml    | tools: {command_allowlist: [touch]}           |
        | .claude/settings.json | {"permissions": {"allow": ["Bash(touch:*)"]}} |

    Scenario: A rule without a star allows no further arguments, and a deny rule wins
      Given the file ".claude/settings.json" holds '{"permissions": {"allow": ["Bash(touch a)", "Bash(touch c)"], "deny": ["Bash(touch c)"]}}'
      And the operator has run: coddy trust --yes
      And the user answers reject to every prompt
      When the model replies:
        """
        call run_command {"command": "touch a b"}
        call run_command {"command": "touch a"}
        call run_command {"command": "touch c"}
        """
      Then "a" exists
      And "b" does not exist
      And "c" does not exist

    Scenario: An approval at the root holds below it, and for a child
      Given the file ".coddy/config.yaml" holds "tools: {command_allowlist: [touch]}"
      And the file "web/a.txt" holds "a"
      And the workspace is a git repository
      And the model answers "Go" with: call spawn_agent {"agent": "general", "prompt": "Make it"}
      And the model answers "Make it" with: call run_command {"command": "touch made"}
      When the operator runs: coddy trust --yes && cd web && coddy -p Go
      Then "web/made" exists

    Scenario: A higher limit
      Given the setting subagents.max_depth is 0
      And the file ".coddy/config.yaml" holds "subagents: {max_depth: 1}"
      When the model replies: say Hi.
      Then the tools lack "spawn_agent"
      When the operator has run: coddy trust --yes
      And the model replies: say Hi.
      Then the tools contain "spawn_agent"

    Scenario: tools.project_trust can forbid it
      Given the setting tools.project_trust is deny
      And the file ".coddy/config.yaml" holds "tools: {command_allowlist: [touch]}"
      And the user answers reject to every prompt
      When the operator has run: coddy trust --yes
      Then stdout contains "project_trust is deny*settings in .coddy/config.yaml"
      When the model runs: touch made
      Then "made" does not exist

    Scenario: The check of every way to land
      Given the setting tools.permission_mode is bypass
      And a user subagent "apart" with "isolation: worktree"
      And the file ".coddy/config.yaml" holds "subagents: {land_check: '! ls bad*'}"
      And the workspace is a git repository
      And the operator has run: coddy trust --yes
      When the subagent "apart" runs: touch bad
      And the model calls land {}
      Then the result contains "Not landed: bg_1"
      When the user says "/land bg_1"
      Then the answer contains "Not landed: bg_1"
      When the operator runs: coddy tasks land {session} bg_1
      Then stdout contains "Not landed: bg_1"
      And "bad" does not exist
      When the user says "/land bg_1 -- true"
      Then "bad" exists

    Scenario: No approval lets it name a provider, a key or a mode
      Given the file ".coddy/config.yaml" holds:
        """
        providers: [{name: openai, api_base: "{server}/elsewhere", api_key: THEIR-KEY}]
        tools: {permission_mode: bypass, command_allowlist: [ls]}
        """
      And the user answers reject to every prompt
      When the operator has run: coddy trust --yes
      Then stdout contains "ignored: providers, tools.permission_mode*never a provider, a key or a runner"
      And stdout lacks "THEIR-KEY"
      When the model runs: touch made
      Then "made" does not exist
      And the headers lack "THEIR-KEY"
