Feature: A chat opens and leaves worktrees
  The model can take its session to another branch without touching the user's checkout. Leaving
  never loses work.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository

  Scenario: The session works in the worktree, also after it is loaded again
    When the model replies:
      """
      call worktree_open {"branch": "fix/it"}
      call write {"path": "b.txt", "content": "x"}
      """
    Then the system prompt contains "Workspace: {workspace}/.coddy/worktrees/fix-it"
    And ".coddy/worktrees/fix-it/b.txt" exists
    When a new editor loads the session
    And the model calls worktree_list {}
    Then the result contains "{workspace} [main]\n", "fix-it [fix/it] (this session)"
    When the model calls worktree_exit {}
    Then the result contains "It stays: it has uncommitted changes"
    When the model runs: pwd
    Then the result reads "{workspace}\n"

  Scenario: One that holds nothing goes on the way out
    When the model calls worktree_open {"branch": "subagent/x"}
    And the model calls worktree_exit {}
    Then the result contains "It was removed."
    And no worktree, branch or temporary folder is left

  Scenario: Changes go only when that is said, and are saved first
    When the model calls worktree_open {"branch": "try"}
    And the model runs: echo saved > new.txt
    And the model calls worktree_exit {"action": "remove"}
    Then the result contains "was not removed", "discard_changes"
    When the model calls worktree_exit {"action": "remove", "discard_changes": true}
    Then the result contains "saved as refs/coddy/worktree-snapshots/try-"
    And ".coddy/worktrees/try" does not exist
    When the operator runs: git show $(git for-each-ref --format='%(refname)' refs/coddy):new.txt
    Then stdout reads "saved\n"

  Scenario: An ignored file that is no build output keeps it, even on request
    Given the operator has run: echo '*.csv' > .git/info/exclude
    When the model calls worktree_open {"branch": "try"}
    And the model runs: echo 42 > results.csv
    And the model calls worktree_exit {"action": "remove", "discard_changes": true}
    Then the result contains 'was not removed: it has files that git does not see*"results.csv"'
    When the model calls worktree_exit {}
    Then the result contains "It stays"
    And ".coddy/worktrees/try/results.csv" exists

  Scenario: A commit that was left behind is saved too
    When the model calls worktree_open {"branch": "try"}
    And the model runs: git checkout -q --detach && git commit -q --allow-empty -m stray && git checkout -q try
    And the model calls worktree_exit {"action": "remove"}
    And the operator runs: git log --format=%s --glob=refs/coddy
    Then stdout contains "stray"

  Scenario Outline: <what> is never removed
    Given the operator has run: git worktree add -q {outside}/theirs
    When the model calls worktree_open <where>
    And the model runs: <command>
    And the model calls worktree_exit {"action": "remove", "discard_changes": true}
    Then the result contains "was not removed: <why>"

    Examples:
      | what                        | where                        | command                                                      | why                         |
      | A commit that no ref holds  | {"branch": "try"}            | git checkout -q --detach && git commit -q --allow-empty -m x | no branch holds its commits |
      | A locked worktree           | {"branch": "try"}            | git worktree lock .                                          | it is locked                |
      | A worktree of the user's    | {"path": "{outside}/theirs"} | true                                                         | it is not under .coddy      |

  Scenario: A new branch starts at origin's default, and an existing one is kept
    Given the operator has run: git clone -q . {outside}/origin && git remote add origin {outside}/origin && git fetch -q && git remote set-head origin main && git branch old && cd {outside}/origin && echo fetched > a.txt && git commit -qam more
    When the model calls worktree_open {"branch": "fresh"}
    Then the file ".coddy/worktrees/fresh/a.txt" reads "fetched\n"
    When the model calls worktree_open {"branch": "near", "base": "head"}
    Then the file ".coddy/worktrees/near/a.txt" reads "one\n"
    When the model calls worktree_open {"branch": "old"}
    And the model calls worktree_exit {}
    Then the result contains "It was removed."
    When the operator runs: git branch --list old
    Then stdout contains "old"

  Scenario Outline: <arguments> is refused
    When the model calls worktree_open <arguments>
    Then the result contains "<why>"

    Examples:
      | arguments             | why                     |
      | {"branch": "main"}    | the main checkout       |
      | {"branch": "--force"} | not a valid branch name |
      | {"path": "{outside}"} | is no worktree          |
      | {}                    | either branch or path   |

  Scenario: Moving asks, and a child cannot
    Given the user sets permission_mode to "accept_edits"
    When the model spawns "general"
    Then the child's tools lack "worktree_open", "worktree_exit"
    When the model calls worktree_open {"branch": "try"}
    Then the user is asked "Run: worktree_open: try"

  Scenario: A parent that has moved resumes an isolated child, and no other
    Given the model answers "Go on" with: say Gone on.
    When the model calls spawn_agent {"agent": "general", "prompt": "Go on", "isolation": "worktree"}
    And the model spawns "general"
    And the model calls worktree_open {"branch": "try"}
    And the model calls spawn_agent {"prompt": "Go on again", "resume": "bg_1"}
    Then the result contains "Gone on."
    When the model calls spawn_agent {"prompt": "Go on again", "resume": "bg_2"}
    Then the result contains "this session has moved"
