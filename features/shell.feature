Feature: Commands do what was allowed, and say what happened
  A grant does not stretch to a checkout's code or to forcing and deleting. A result hides no
  failure and no killed server, and git needs no editor.

  Rule: A bare repository among the files is not obeyed unasked

    Background:
      Given the workspace is a git repository
      And the operator has run: git init -q --bare fixtures/r.git && ln -s fixtures/r.git/refs link
      And the setting tools.command_allowlist is [git status, git log, git pull, git push, git -C, cd, ls]

    Scenario Outline: It asks for <command> in <folder>
      When the model calls run_command {"command": "<command>", "cwd": "<folder>"}
      Then the user is asked "Run: run_command: <command>"

      Examples:
        | command                         | folder              |
        | git status                      | fixtures/r.git      |
        | git status                      | fixtures/r.git/refs |
        | cd fixtures/r.git && git status | .                   |
        | cd link && git log              | .                   |
        | git -C fixtures/r.git status    | .                   |
        | git push fixtures/r HEAD        | .                   |

    Scenario: A folder that the line itself may bring is not trusted
      When the model runs: git pull; git status
      Then the user was not asked
      When the model runs: git pull && cd new && git status
      Then the user is asked "Run: run_command: git pull && cd new && git status"

    Scenario: Looking at it does not ask, and git works there once allowed
      When the model runs: git status && ls fixtures/r.git
      Then the user was not asked
      When the model runs: cd fixtures/r.git && git rev-parse --is-bare-repository
      And the user answers allow
      Then the result contains "true"

  Rule: A grant does not cover forcing or deleting

    Scenario Outline: <granted> does not cover <command>
      Given the workspace is a git repository
      When the model runs: <granted>
      And the user answers allow_always_program
      And the model runs: <command>
      Then the user is asked "Run: run_command: <command>"

      Examples:
        | granted              | command                     |
        | git push origin main | git push origin +main       |
        | git push origin main | git push origin :main       |
        | git fetch origin     | git fetch origin +main:main |

  Rule: The result tells what the exit code does not

    Background:
      Given the setting tools.permission_mode is bypass
      And the file "test.sh" holds "exit 3"

    Scenario Outline: The failure in <command> is named
      When the model runs: <command>
      Then the result contains '[exit code 0; "sh test.sh" failed with code 3]'

      Examples:
        | command                          |
        | sh test.sh \| tail               |
        | sh test.sh; echo done            |
        | sh test.sh \|\| true             |
        | set -e; sh test.sh \| cat; echo  |

    Scenario: A closed pipe and a search that finds nothing are no failures
      When the model runs: grep absent test.sh; yes | head -1
      Then the result lacks "failed", "killed"

    Scenario Outline: The model is told what became of <command>
      When the model runs: <command>
      Then the result contains "coddy killed that", "background: true"

      Examples:
        | command                           |
        | sleep 600 &                       |
        | nohup sleep 600 >out 2>&1 & ls    |
        | sh -c 'sleep 600 &'               |
        | setsid sleep 1 >out 2>&1 &        |

    Scenario: A background command tells both
      When the model replies:
        """
        call run_command {"command": "sh test.sh | cat; sleep 600 &", "background": true, "notify_on_finish": false}
        call background_wait {"task_id": "bg_1"}
        """
      Then the result contains '"sh test.sh" failed with code 3', "coddy killed that"

  Rule: Git needs no editor

    Background:
      Given the setting tools.permission_mode is bypass
      And the file "a" holds "one"
      And the workspace is a git repository
      And the operator has run: git config user.name A && git config user.email a@example.com
      And the operator has run: git checkout -qb side && echo side > a && git commit -qam side && git checkout -q main && echo main > a && git commit -qam ours

    Scenario Outline: <command> goes through
      When the model runs: <first>; echo both > a && git add a && <command> && git log -1 --format='made %s'
      Then the result contains "made <subject>"

      Examples:
        | first                | command                               | subject |
        | git rebase main side | git rebase --continue                 | side    |
        | git merge side       | git merge --continue                  | Merge   |
        | git cherry-pick side | git cherry-pick --continue            | side    |
        | true                 | git commit --amend                    | ours    |
        | true                 | git stash && git revert --edit HEAD   | Revert  |
        | true                 | git stash && git rebase -i HEAD~      | ours    |

    Scenario: A commit with no message fails
      When the model runs: git commit --allow-empty
      Then the result contains "There is no editor", "empty commit message", "[exit code 1]"
