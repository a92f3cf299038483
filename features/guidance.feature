Feature: Instructions, rules and skills
  A repository says how work is done in it. Parents and children get that text when it applies, and
  a link in a checkout cannot turn a private file into it.

  Scenario: AGENTS.md of the home and of the project reach parent and child
    Given the file "{home}/AGENTS.md" holds "Answer briefly."
    And the file "AGENTS.md" holds "\ufeffUse tabs.\r\n"
    When the model spawns "explore"
    Then the system prompt contains "Answer briefly.*Use tabs."
    And the child's system prompt contains "Answer briefly.*Use tabs."

  Scenario: A folder's instructions and a matching rule come with the first file, once
    Given the file "api/AGENTS.md" holds "Version every route."
    And the file ".cursor/rules/rust.mdc" holds "---\nglobs: *.rs\n---\nNo unwrap."
    And the file "api/main.rs" holds "fn main() {}"
    When the model replies:
      """
      call read {"path": "api/main.rs"}
      call read {"path": "api/main.rs"}
      """
    Then the system prompt lacks "Version every route.", "No unwrap."
    And the results contain "Version every route." 1 time
    And the results contain "No unwrap." 1 time
    And each request extends the one before it in its session
    When the subagent "explore" calls read {"path": "api/main.rs"}
    Then the child's result contains "Version every route.", "No unwrap."

  Scenario: A rule with no patterns waits to be named
    Given the file ".coddy/rules/release.mdc" holds "---\ndescription: Releases\n---\nTag first."
    And the model answers "Ship" with: say Shipped.
    When the model replies: say Hi.
    Then every request lacks "Tag first."
    When the user says "Ship it by @release"
    Then the request contains "Tag first."

  Scenario: Instructions are not read through a link that leaves the workspace
    Given the file "{outside}/key" holds "PRIVATE"
    And the operator has run: ln -s {outside}/key AGENTS.md
    When the model spawns "explore"
    Then every request lacks "PRIVATE"
    And the answer contains "AGENTS.md is left out: it is a link that leaves the workspace"

  Scenario: A folder's instructions that would crowd the context are only named
    Given the file "docs/AGENTS.md" holds "{33 KiB}{33 KiB}{33 KiB}{33 KiB}"
    And the file "docs/a.md" holds "Words."
    When the model calls read {"path": "docs/a.md"}
    Then the result contains "docs/AGENTS.md]\n(Too long for your context."

  Scenario: The user is told of a folder's instructions that are left out
    Given the file "docs/AGENTS.md" holds "{400 KiB}"
    And the file "docs/a.md" holds "Words."
    When the subagent "explore" calls read {"path": "docs/a.md"}
    Then the answer contains "docs/AGENTS.md is left out: it is larger than 256 KiB"

  Rule: A skill costs one line until it is used

    Background:
      Given the file ".agents/skills/deploy/SKILL.md" holds "---\ndescription: Ships a build\n---\nDrain the node."
      And the file ".agents/skills/deploy/hosts.txt" holds "blue, green"

    Scenario: A parent and a child load it and its files
      When the model calls load_skill {"name": "deploy"}
      Then the system prompt contains "deploy*Ships a build"
      And the system prompt lacks "Drain the node."
      And the result contains "Drain the node."
      When the subagent "general" calls load_skill {"name": "deploy", "file": "hosts.txt"}
      Then the child's result contains "blue, green"

    Scenario: Its files end at its folder
      Given the file "{outside}/key" holds "PRIVATE"
      When the model calls load_skill {"name": "deploy", "file": "{outside}/key"}
      Then the result contains "is not a file inside"

    Scenario: Its secret and denied files stay unread
      Given the file ".agents/skills/deploy/.env" holds "KEY=PRIVATE"
      And the setting tools.deny is ["Read(hosts.txt)"]
      When the model replies:
        """
        call load_skill {"name": "deploy", "file": ".env"}
        call load_skill {"name": "deploy", "file": "hosts.txt"}
        """
      Then the results contain "holds secrets", "Read(hosts.txt)"
      And every request lacks "PRIVATE", "blue, green"

    Scenario: It is a slash command
      Given the model answers "staging" with: say Deployed.
      When the editor opens a new session
      And the user says "/deploy staging"
      Then the request contains "Drain the node."

    Scenario: A broken skill is named, and the rest work
      Given the file ".agents/skills/broken/SKILL.md" holds "---\nname: broken\nText."
      When the model calls load_skill {"name": "deploy"}
      Then the result contains "Drain the node."
      And the answer contains "broken/SKILL.md is left out: its frontmatter has no closing"
