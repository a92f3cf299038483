Feature: A shell that is limited to some commands
  A reviewer needs git diff and no other command. Bash(git diff:*) in its tools gives it that much,
  in every permission mode, and nothing that it starts has more.

  Background:
    Given a user subagent "reviewer" with "tools: Read, Task, Bash(git diff:*), Bash(echo:*), Bash(find:*)"
    And the file "kept" holds "x"

  Scenario: The child is told, and a listed command asks as usual
    When the subagent "reviewer" runs: echo hello
    Then the user is asked "[subagent reviewer] Run: run_command: echo hello"
    When the user answers allow
    Then the child's result contains "hello"
    And the child's system prompt contains "shell is limited*`git diff *`echo "

  Scenario: Another command is refused without a prompt
    When the subagent "reviewer" runs: rm kept
    Then the child's result contains "shell is limited"
    And the user was not asked

  Rule: It holds in bypass

    Background:
      Given the setting tools.permission_mode is bypass

    Scenario: Listed commands can be joined
      When the subagent "reviewer" runs: echo one && find . -name kept
      Then the child's result contains "one*./kept"

    Scenario Outline: <line> is refused
      When the subagent "reviewer" runs: <line>
      Then the child's result contains "shell is limited"
      And the file "kept" contains "x"

      Examples:
        | line                   |
        | git diff; rm kept      |
        | echo $(rm kept)        |
        | echo y > kept          |
        | git diff --output=kept |
        | find . -delete         |
        | A=1 git diff           |
        | 'git diff' a           |
        | git difftool           |

    Scenario: In a copy
      Given a user subagent "apart" with "tools: Bash(echo:*)", "isolation: worktree"
      And the workspace is a git repository
      When the subagent "apart" runs: rm kept
      Then the child's result contains "shell is limited"

    Scenario: For a grandchild
      Given the setting subagents.max_depth is 2
      And the model answers "Remove it" with: call run_command {"command": "rm kept"}
      When the subagent "reviewer" calls spawn_agent {"agent": "general", "prompt": "Remove it"}
      Then the model got 2 requests for "Remove it"
      And "kept" exists

    Scenario: For the verify that the child names
      Given the setting subagents.max_depth is 2
      When the subagent "reviewer" calls spawn_agent {"agent": "general", "prompt": "Go", "verify": "rm kept"}
      Then the child's result contains "its verify may not run*shell is limited"
      And "kept" exists

    Scenario: On a resume, although the definition has been widened
      Given the model answers "Look" with: say Seen.
      And the model answers "Remove it" with: call run_command {"command": "rm kept"}
      When the model calls spawn_agent {"agent": "reviewer", "prompt": "Look"}
      Then the result contains "Seen."
      When a user subagent "reviewer" with "tools: Read, Bash"
      And the model calls spawn_agent {"prompt": "Remove it", "resume": "bg_1"}
      Then the child's result contains "shell is limited"
      And "kept" exists
