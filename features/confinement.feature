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
      | path              |
      | {workspace}/a.txt |
      | ../../../a.txt    |
      | way-out/made      |
      | .git              |

  @landlock
  Scenario Outline: Its commands cannot write to <path>
    Given the operator has run: mkdir -p {user}/.cargo/bin
    When the subagent "apart" runs: echo x >> <path>
    Then the child's result contains "Permission denied"

    Examples:
      | path                             |
      | {workspace}/a.txt                |
      | way-out/made                     |
      | {workspace}/.git/config          |
      | {workspace}/.git/hooks/pre-push  |
      | {workspace}/.git/HEAD            |
      | {user}/.cargo/bin/cargo          |
      | {home}/subagents-trust.json      |
      | $TMPDIR/../shared                |

  Scenario: Its commands can commit, use a temporary folder and fill the caches
    Given the operator has run: mkdir -p {user}/.cargo/registry && git pack-refs --all
    When the subagent "apart" runs: mktemp >/dev/null && touch ~/.cargo/registry/crate && mv a.txt b.txt && git add -A && git commit -qm moved && echo done
    Then the child's result contains "done\n"

  @landlock
  Scenario: The settings name what else is writable, and a descendant is confined too
    Given the settings: {subagents: {max_depth: 2}, tools: {sandbox: {writable: ["{outside}"]}}}
    And the model answers "Try both" with: call run_command {"command": "touch {outside}/made {workspace}/made"}
    When the subagent "apart" calls spawn_agent {"agent": "general", "prompt": "Try both"}
    Then the result contains 'exit code 1: "touch '
    And "{outside}/made" exists
    And "made" does not exist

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
