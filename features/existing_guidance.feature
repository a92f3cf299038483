Feature: The instructions, skills and commands that a repository already has
  A repository that was set up for Claude Code works as it is, from any of its folders. Nothing
  from outside it, and nothing secret, reaches the model that way.

  Rule: Guidance comes from the repository's root down to the working folder

    Background:
      Given the file "CLAUDE.md" holds "Root rule. @docs/style.md"
      And the file "docs/style.md" holds "Imported rule."
      And the file "web/AGENTS.md" holds "Web rule."
      And the file "web/CLAUDE.md" holds "Spare rule."
      And the file "api/CLAUDE.md" holds "Version every route. @../docs/style.md"
      And the file "api/main.rs" holds "fn main() {}"
      And the file ".claude/skills/deploy/SKILL.md" holds "# Ships a build\nDrain the node."

    Scenario: An isolated child in a subfolder gets it as the user has it
      Given the setting tools.permission_mode is bypass
      And a user subagent "apart" with "isolation: worktree"
      And the workspace is a git repository
      When the editor requests session/new: {"cwd": "{workspace}/web", "mcpServers": []}
      And the subagent "apart" replies:
        """
        call run_command {"command": "echo Shout. > ../api/CLAUDE.md"}
        call read {"path": "../api/main.rs"}
        """
      Then the system prompt contains "Root rule.*Imported rule.*Web rule.", "deploy: Ships a build"
      And the child's system prompt contains "Root rule.*Imported rule.*Web rule."
      And the child's results contain "Version every route."
      And every request lacks "Spare rule."

    Scenario: A subfolder's CLAUDE.md comes with its first file, without what was imported before
      When the model calls read {"path": "api/main.rs"}
      Then the result contains "Version every route."
      And the result lacks "Imported rule."

    Scenario: A linked worktree inside the checkout has only its own
      Given the workspace is a git repository
      And the operator has run: git worktree add -q linked && echo Linked rule. > linked/CLAUDE.md
      When the editor requests session/new: {"cwd": "{workspace}/linked/web", "mcpServers": []}
      And the model replies: say Hi.
      Then the system prompt contains "Linked rule.*Web rule."
      And every request lacks "Root rule."

    Scenario: Outside a repository nothing comes from above
      When the editor requests session/new: {"cwd": "{workspace}/web", "mcpServers": []}
      And the model replies: say Hi.
      Then the system prompt contains "Web rule."
      And every request lacks "Root rule.", "Ships a build"

  Scenario: A home folder that is a repository brings nothing
    Given the file "{user}/AGENTS.md" holds "Dotfiles rule."
    And the file "{user}/notes/AGENTS.md" holds "Notes rule."
    And the operator has run: git init -q {user}
    When the editor requests session/new: {"cwd": "{user}/notes", "mcpServers": []}
    And the model replies: say Hi.
    Then the system prompt contains "Notes rule."
    And every request lacks "Dotfiles rule."

  Scenario: An import that is secret, denied or outside is left out, and named once
    Given the file "CLAUDE.md" holds "Root rule. @.env @private.md @link.md @{outside}/key @.env"
    And the file ".env" holds "KEY=PRIVATE"
    And the file "private.md" holds "PRIVATE"
    And the file "{outside}/key" holds "PRIVATE"
    And the file "web/a.txt" holds "a"
    And the setting tools.deny is ["Read({workspace}/private.md)"]
    And the operator has run: ln -s {outside}/key link.md
    And the workspace is a git repository
    When the editor requests session/new: {"cwd": "{workspace}/web", "mcpServers": []}
    And the model replies: say Hi.
    Then the system prompt contains "Root rule."
    And the answer contains ".env is left out: it is a file that holds secrets" 1 time
    And the answer contains "private.md is left out: the rule", "link.md is left out: it is a link", "key is left out: it is imported from outside"
    And every request lacks "PRIVATE"

  Scenario: A command of the user's fills in its arguments, and runs nothing
    Given the file "{user}/.claude/commands/fix.md" holds "Mend <$1> of <$0>, from <$ARGUMENTS>. State: !`touch ran`"
    And the model answers "/fix" with: say Mended.
    When the editor opens a new session
    Then the editor is offered the commands "fix"
    When the user says "/fix #12 'the title'"
    Then the request contains "Mend <the title> of <#12>, from <#12 'the title'>.", "were not run"
    And "ran" does not exist

  Scenario: A command whose name is a built-in's gets another
    Given the file ".claude/commands/tasks.md" holds "List the chores."
    And the file ".claude/commands/review.md" holds "Look hard at <$ARGUMENTS>."
    And the model answers "/claude:review" with: say Looked.
    When the editor opens a new session
    Then the editor is offered the commands "tasks", "review", "claude:tasks", "claude:review"
    When the user says "/tasks"
    Then the answer contains "This session has no tasks"
    When the user says "/claude:review main"
    Then the request contains "Look hard at <main>."
