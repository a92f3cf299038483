Feature: Definitions written for other agents
  People arrive with files for Claude Code, Copilot, opencode, Gemini CLI and Codex. They work as they are.
  Whatever is dropped is named, and a restriction that cannot be enforced as written gets stricter.

  Scenario Outline: A list of tools for <agent> grants the same tools here
    Given a user subagent "guest" with "tools: <tools>"
    When the model spawns "guest"
    Then the child's tools contain "read", "run_command"
    And the child's tools lack "write", "edit", "grep"

    Examples:
      | agent       | tools                                    |
      | Claude Code | Read, Bash, TodoWrite                    |
      | Copilot     | ['read/readFile', 'runCommands', 'todo'] |
      | Gemini CLI  | [read_file, run_shell_command]           |

  Scenario Outline: The shell stays away under <restriction>
    Given a user subagent "guest" with "<restriction>"
    When the model spawns "guest"
    Then the child's tools contain "read"
    And the child's tools lack "run_command"

    Examples:
      | restriction                            |
      | tools: Read, runTests                  |
      | disallowedTools: Bash(rm:*)            |
      | tools: {bash: false}                   |
      | permission: {bash: {'sudo *': 'deny'}} |

  Scenario: A repository's agents are found from a subfolder, and one approval holds everywhere
    Given the file ".github/agents/guest.agent.md" holds "---\ndescription: A guest.\n---\nWork as a guest."
    And the file "web/a.txt" holds "a"
    And the file "api/a.txt" holds "a"
    And the workspace is a git repository
    When the operator has run: cd web && coddy agents list
    Then stdout contains "guest*project*needs_approval"
    When the operator has run: cd api && coddy agents trust guest && coddy receipts list
    Then stdout contains "Approved guest*guest*current"
    When the editor requests session/new: {"cwd": "{workspace}/web", "mcpServers": []}
    And the model spawns "guest"
    Then the child's system prompt contains "Work as a guest."

  Scenario: A read-only agent of Codex cannot write, in bypass either
    Given the settings: {subagents: {project_trust: allow}, tools: {permission_mode: bypass}}
    And the file ".codex/agents/guest.toml" holds "description = 'A guest.'\nsandbox_mode = 'read-only'\ndeveloper_instructions = 'Only look.'"
    When the model spawns "guest"
    Then the child's system prompt contains "Only look."
    And the child's tools contain "read", "run_command"
    And the child's tools lack "write", "edit"

  Scenario: A display name and a description that is not valid YAML
    Given the file "{home}/agents/Net-4.8.agent.md" holds "---\nname: .NET Guide\ndescription: Use when: porting\ntools: Grep\n---\nPort it."
    When the model spawns "net-4-8"
    Then the system prompt contains "net-4-8*Use when: porting"
    And the child's tools contain "grep"
    And the child's tools lack "read"

  Scenario: Dropped entries and skipped files are reported with their cause
    Given a user subagent "guest" with "tools: Read, Telescope"
    And a user subagent "typo" with "disallowedTools: Wirte"
    When the operator has run: coddy agents list 2>&1
    Then stdout contains "Telescope*grants nothing", "typo.md*Wirte*names no tool"

  Scenario: A subagent whose tools were all dropped is refused
    Given a user subagent "guest" with "tools: Telescope, Read(src/*)"
    When the model spawns "guest"
    Then the result contains "would have no tools", "Telescope, Read(src/"
    And no child was started

  Scenario Outline: A subagent whose only tool is <tool> is refused with the setting that it lacks
    Given the setting tools.background.enable is false
    And a user subagent "guest" with "tools: <tool>"
    When the model spawns "guest"
    Then the result contains "would have no tools: * is off until the user sets <setting>"

    Examples:
      | tool            | setting                     |
      | WebSearch       | tools.websearch.searxng_url |
      | background_list | tools.background.enable     |

  Scenario: A subagent that asks for no tools runs with none
    Given a user subagent "thinker" with "tools: []", "handoffs: later"
    When the model spawns "thinker"
    Then the result contains 'status="succeeded"'
    And the child's tools lack "read", "write", "run_command"

  Scenario Outline: The model <named> resolves to <used>
    Given the settings: {models: [{model: openai/main}, {model: openai/small, aliases: [haiku]}]}
    And a user subagent "guest" with "model: <named>"
    When the model spawns "guest"
    Then the child's request matches: {model: <used>}

    Examples:
      | named | used  |
      | Haiku | small |
      | opus  | main  |
