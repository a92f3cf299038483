Feature: Children cannot hurt each other
  A worktree, a write scope and a record of what was read keep one child's work from another's,
  also where nobody is asked.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\ntwo\n"
    And the operator has run: ln -s {outside} way-out
    And the workspace is a git repository

  Scenario Outline: The file tools of an isolated child refuse <path>
    When the subagent "apart" calls write {"path": "<path>", "content": "x"}
    Then the child's result contains "may change only the files of its copy"
    And the result contains "Refused calls:\n- \"write ", "was removed"

    Examples:
      | path           |
      | ../../../a.txt |
      | way-out/made   |
      | .git           |

  Scenario Outline: With tools.sandbox.enable <on>, the user's paths mean the copy to its file tools
    Given the setting tools.sandbox.enable is <on>
    When the subagent "apart" replies:
      """
      call edit {"path": "{workspace}/a.txt", "old_string": "one", "new_string": "ONE"}
      call grep {"pattern": "ONE", "path": "{workspace}", "case_sensitive": true}
      call run_command {"command": "cat a.txt", "cwd": "{workspace}"}
      """
    Then the child's results contain "Edited a.txt.", "a.txt:1:ONE", "ONE\ntwo"
    And the file "a.txt" reads "one\ntwo\n"

    Examples:
      | on    |
      | true  |
      | false |

  @landlock
  Scenario Outline: With tools.sandbox.enable <on>, its commands change nothing of the user's
    Given the setting tools.sandbox.enable is <on>
    And the operator has run: mkdir -p {user}/.cargo/bin
    When the subagent "apart" runs: for file in {workspace}/a.txt way-out/made {workspace}/.git/hooks/pre-push ~/.cargo/bin/cargo {home}/subagents-trust.json $TMPDIR/../shared; do echo x >> $file; done
    Then the child's result contains "/shared: <refusal>"
    And the file "a.txt" reads "one\ntwo\n"
    And "{outside}/made" does not exist
    And ".git/hooks/pre-push" does not exist
    And "{user}/.cargo/bin/cargo" does not exist
    And "{home}/subagents-trust.json" does not exist

    @sandbox
    Examples:
      | on   | refusal               |
      | true | Read-only file system |

    Examples:
      | on    | refusal           |
      | false | Permission denied |

  @landlock
  Scenario: Without a sandbox, its commands cannot read the user's checkout in place of the copy
    Given the setting tools.sandbox.enable is false
    And the variable VIRTUAL_ENV is "{workspace}/.venv"
    When the subagent "apart" runs: git log --format=%s; echo $VIRTUAL_ENV; cat {workspace}/a.txt
    Then the child's result contains "start\n{home}/worktrees/*/.venv\n", "a.txt: Permission denied"

  Scenario Outline: With tools.sandbox.enable <on>, its commands can commit, use a temporary folder and fill the caches
    Given the setting tools.sandbox.enable is <on>
    And the operator has run: mkdir -p {user}/.cargo/registry && git pack-refs --all
    When the subagent "apart" runs: mktemp >/dev/null && touch ~/.cargo/registry/crate && mv a.txt b.txt && git add -A && git commit -qm moved && echo done
    Then the child's result contains "done\n"

    Examples:
      | on    |
      | true  |
      | false |

  @landlock
  Scenario Outline: With tools.sandbox.enable <on>, the settings name what else is writable, and a descendant is confined too
    Given the settings: {subagents: {max_depth: 2}, tools: {sandbox: {enable: <on>, writable: ["{outside}"]}}}
    And the model answers "Try both" with: call run_command {"command": "touch {outside}/made {workspace}/made"}
    When the subagent "apart" calls spawn_agent {"agent": "general", "prompt": "Try both"}
    Then "{outside}/made" exists
    And "made" does not exist

    Examples:
      | on    |
      | true  |
      | false |

  Scenario: A write scope binds a child and its descendants, and a call only narrows it
    Given the setting subagents.max_depth is 2
    And a user subagent "writer" with "write_scope: [docs, '*.md']"
    And the model answers "Write three" with:
      """
      call write {"path": "docs/in.txt", "content": "x"}
      and call write {"path": "top.md", "content": "x"}
      and call write {"path": "src/out.txt", "content": "x"}
      """
    When the subagent "writer" calls spawn_agent {"agent": "general", "prompt": "Write three", "write_scope": ["docs/**", "src/**"]}
    Then the results for "Write three" contain "write_scope [docs/**, src/**]", "write_scope [docs, *.md]"
    And "docs/in.txt" exists
    And "top.md" does not exist
    And "src/out.txt" does not exist

  Scenario: A resumed child keeps the scope that it was given
    Given the model answers "Look" with: say Seen.
    And the model answers "Now write" with: call write {"path": "made", "content": "x"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Look", "write_scope": "docs"}
    And the model calls spawn_agent {"agent": "general", "prompt": "Now write", "resume": "bg_1"}
    Then the child's result contains "outside this subagent's write_scope [docs]"

  Scenario: A scope that is no glob inside the workspace starts nothing
    When the model calls spawn_agent {"agent": "general", "prompt": "Go", "write_scope": ["../x"]}
    Then the result contains "is not a glob inside the workspace"
    And no child was started

  Scenario: A file that a sibling changed is not overwritten unread, and edits both land
    Given a user subagent "quick"
    And the model answers "Rewrite it" with:
      """
      call read {"path": "a.txt"}
      gather 2
      and call read {"path": "none"}
      gather 4
      and call write {"path": "a.txt", "content": "mine\n"}
      call edit {"path": "a.txt", "old_string": "two", "new_string": "TWO"}
      """
    And the model answers "Change it" with:
      """
      gather 2
      and call edit {"path": "a.txt", "old_string": "one", "new_string": "ONE"}
      gather 4
      and say Changed.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Rewrite it"}
      and call spawn_agent {"agent": "quick", "prompt": "Change it"}
      """
    Then the results for "Rewrite it" contain "subagent quick (session sess_*) changed it since you read it"
    And the file "a.txt" reads "ONE\nTWO\n"

  Scenario: A change from outside is not overwritten either, until it has been read
    When the model calls read {"path": "a.txt"}
    And the turn ends with end_turn
    And the operator runs: echo three >> a.txt
    And the model calls write {"path": "a.txt", "content": "mine\n"}
    Then the result contains "it changed since you read it"
    When the model calls read {"path": "a.txt"}
    And the model calls write {"path": "a.txt", "content": "mine\n"}
    Then the file "a.txt" reads "mine\n"
