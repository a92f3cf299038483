Feature: A language server for definition files
  Whoever writes a definition learns what it comes to while typing, and can approve it where they
  read it. An approval covers only text that is both on the screen and on disk.

  Background:
    Given the file ".coddy/agents/reviewer.md" holds "\ufeff---\r\ndescription: Reviews.\r\ntools: read, grep\r\n---\r\nReview.\r\n"

  Scenario: Diagnostics follow the typing
    When the author opens ".coddy/agents/reviewer.md"
    Then the response matches: {diagnostics: []}
    When the author changes "grep" to "gerp"
    Then the response matches: {diagnostics: [{message: "*gerp*", range: {start: {line: 2, character: 13}, end: {character: 17}}}]}
    When the author changes "gerp" to "grep"
    Then the response matches: {diagnostics: []}

  Scenario: A quick fix writes the native spelling
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "grep" to "🦀, Bash"
    And the author asks for actions on line 3
    And the author picks "Change to run_command"
    And the author saves
    Then the file ".coddy/agents/reviewer.md" contains "tools: read, 🦀, run_command\r\n"

  Scenario Outline: <path> is <what>
    Given the settings: {subagents: {dirs: ["${CWD}/my team"]}}
    And the file "<path>" holds "---\nname: x\n---\nNo description."
    When the author opens "<path>"
    Then the response matches: {diagnostics: <diagnostics>}

    Examples:
      | path                    | what       | diagnostics     |
      | {home}/agents/x.md      | checked    | [{severity: 1}] |
      | my team/x.md            | checked    | [{severity: 1}] |
      | .claude/agents/sub/x.md | checked    | [{severity: 1}] |
      | docs/x.agent.md         | checked    | [{severity: 1}] |
      | README.md               | left alone | null            |
      | docs/agents/x.md        | left alone | null            |
      | .coddy/agents/x.txt     | left alone | null            |

  Scenario Outline: Completion after "<typed>"
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "tools: read, grep" to "<typed>"
    And the author asks for completion on line <line>
    Then the response matches: [{textEdit: {newText: "<offered>", range: {start: {character: <column>}}}}]

    Examples:
      | typed             | line | offered      | column |
      | too               | 3    | tools:*      | 0      |
      | tools: [read, gr  | 3    | grep         | 14     |
      | model: openai/s   | 3    | openai/small | 7      |
      | mode: p           | 3    | plan         | 6      |
      | permissionMode: a | 3    | accept_edits | 16     |

  Scenario: Completion in a list under its key
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "read, grep" to "\r\n  - ru"
    And the author asks for completion on line 4
    Then the response matches: [{textEdit: {newText: run_command, range: {start: {character: 4}}}}]

  Scenario: Hover shows the effective tools, and the file's text stays text
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "grep" to "grep, glob\ndisallowed_tools: grep\nmodel: \"a\\e[2J\\nTrust: trusted\""
    And the author asks for hover on line 2
    Then the response matches: {contents: {kind: plaintext, value: "*Trust: this text differs*Tools: read, glob\n*"}}
    And the response lacks '\u001b', '\nTrust: trusted'

  Scenario: The saved file is approved from the editor
    When the author opens ".coddy/agents/reviewer.md"
    And the author asks for hover on line 2
    Then the response contains "Trust: needs approval"
    When the author asks for actions on line 1
    And the author picks "Approve reviewer for this workspace"
    And the author asks for hover on line 2
    Then the response contains "Trust: trusted"
    When the model spawns "reviewer"
    Then the child's system prompt contains "Review."

  Scenario: Unsaved text is not approved, nor is text that was saved after the offer
    When the author opens ".coddy/agents/reviewer.md"
    And the author asks for actions on line 1
    And the author changes "grep" to "write"
    And the author picks "Approve reviewer for this workspace"
    Then the error contains "differs from the saved file"
    When the author saves
    And the author picks "Approve reviewer for this workspace"
    Then the error contains "changed since the offer"
    And "{home}/subagents-trust.json" does not exist

  Scenario: A file that changed behind the editor is not approved
    When the author opens ".coddy/agents/reviewer.md"
    And the author asks for actions on line 1
    And a project subagent "reviewer" with "tools: run_command"
    And the author picks "Approve reviewer for this workspace"
    Then the error contains "differs from the saved file"
    And "{home}/subagents-trust.json" does not exist
    When the author asks for actions on line 1
    Then the response matches: []

  Scenario: An agent cannot approve through the language server
    Given the variable CODDY_AGENT_COMMAND is "1"
    When the author opens ".coddy/agents/reviewer.md"
    And the author asks for actions on line 1
    And the author picks "Approve reviewer for this workspace"
    Then the error contains "an agent cannot approve for itself"
    And "{home}/subagents-trust.json" does not exist

  Scenario: An oversized text is refused
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "Review." to "########"
    And the author changes "#" to "{33 KiB}"
    Then the response matches: {diagnostics: [{severity: 1, message: "*larger than 256 KiB*"}]}

  Scenario: A bad configuration is reported once, and checking goes on
    Given the file "{home}/config.yaml" holds "agent: {"
    When the author opens ".coddy/agents/reviewer.md"
    And the author changes "grep" to "gerp"
    Then the response matches: {diagnostics: [{message: "*gerp*"}], messages: [{message: "*config.yaml*"}]}
    And the response contains "the default settings apply" 1 time

  Scenario Outline: The server ends when the editor <leaves>
    When the author opens ".coddy/agents/reviewer.md"
    And the author's editor <leaves>
    Then the exit status is 0

    Examples:
      | leaves          |
      | says exit       |
      | closes the pipe |

  Scenario: Only so many definitions are open at once
    When the author opens ".coddy/agents/reviewer.md"
    And the author opens 1000 more beside it
    Then the response matches: {diagnostics: [{message: "not checked, as 1000 definitions are open; close some"}]}
