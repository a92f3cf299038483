Feature: Keeping house
  What holds nothing goes by itself. `coddy clean` shows what else takes room, and removes what only
  saves time. Work that has not landed is never removed.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository

  Scenario: An empty worktree goes with its chat
    When the model calls worktree_open {"branch": "subagent/x"}
    And the turn ends with end_turn
    And the operator has run: coddy sessions delete {session}
    Then no worktree, branch or temporary folder is left

  Scenario: A worktree with work outlives its chat, and goes on request once it is empty
    When the model calls worktree_open {"branch": "try"}
    And the model calls write {"path": "b.txt", "content": "x"}
    And the turn ends with end_turn
    And the operator has run: coddy clean --yes
    Then stdout contains "worktrees/try*stays: session {session} works in it"
    When the operator has run: coddy sessions delete {session}
    Then stderr contains "worktrees/try stays: it has uncommitted changes"
    When the operator has run: coddy clean --yes
    Then stdout contains "worktrees/try*stays: it has uncommitted changes"
    When the operator has run: rm .coddy/worktrees/try/b.txt && coddy clean
    Then stdout contains "worktrees/try*can go"
    And ".coddy/worktrees/try/a.txt" exists
    When the operator has run: coddy clean --yes && git branch
    Then stdout contains "worktrees/try*removed", "  try\n"
    And ".coddy/worktrees/try" does not exist

  Scenario: A commit keeps a worktree that no chat has
    When the model calls worktree_open {"branch": "try"}
    And the model runs: git checkout -q --detach && git commit -q --allow-empty -m stray && git checkout -q try
    And the turn ends with end_turn
    And the operator has run: coddy sessions delete {session} && coddy clean --yes
    Then stdout contains "worktrees/try*stays: it has commits"

  Scenario: Commits that a branch holds do not keep it, and the branch stays
    When the model calls worktree_open {"branch": "try"}
    And the model runs: git commit -q --allow-empty -m kept
    And the turn ends with end_turn
    And the operator has run: coddy sessions delete {session} && coddy clean --yes && git log --format=%s try
    Then stdout contains "worktrees/try*removed", "\nkept\n"

  Scenario: A chat that is open stays, however long it has waited for its first prompt
    Given the model answers "Hello" with: say Hi.
    And a session
    When the operator has run: touch -d 2020-01-01 {bundle} && coddy clean --yes
    And the user says "Hello"
    Then the answer contains "Hi."

  Scenario: Spare copies and snapshots go, and work can still be landed and taken back
    Given the model answers "Add b" with: call write {"path": "b.txt", "content": "new\n"}
    When the model calls spawn_agent {"agent": "apart", "prompt": "Add b"}
    And the subagent "apart" runs: true
    And the model runs: echo two >> a.txt
    And the turn ends with end_turn
    And the operator has run: coddy clean
    Then stdout contains "spare_copy*can go", "snapshot*can go", "`coddy clean --yes` removes"
    And stdout contains "stays: its work has not landed: run `coddy tasks land {session} bg_1`"
    When the operator has run: coddy clean --yes >/dev/null && coddy clean
    Then stdout contains "There is nothing to remove."
    And stdout lacks "spare_copy", "snapshot "
    When the user says "/rewind 1"
    And the turn ends with end_turn
    And the operator has run: coddy tasks land {session} bg_1
    Then the file "b.txt" reads "new\n"
    And the file "a.txt" reads "one\n"
    When the subagent "apart" runs: cat b.txt
    Then the child's result reads "new\n"

  @sandbox
  Scenario: A project that was sent here goes, and is sent again
    Given a runner far
    And the model answers "Look" with: call read {"path": "a.txt"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Look once", "runner": "far"}
    Then the far end keeps no session and no child's copy
    When the operator has run: coddy --home {outside}/far/.coddy clean --yes
    Then stdout contains "received_project*removed"
    When the model calls spawn_agent {"agent": "general", "prompt": "Look again", "runner": "far"}
    Then the child's result contains "one"

  Scenario Outline: Chats that were never used go <when>
    Given the file "{home}/sessions/old/session.json" holds '{"id": "old", "cwd": "{workspace}"}'
    And the file "{home}/sessions/recent/session.json" holds '{"id": "recent", "cwd": "{workspace}"}'
    And the file "{home}/sessions/kept/session.json" holds '{"id": "kept", "cwd": "{workspace}"}'
    And the file "{home}/sessions/kept/messages.json" holds "{}"
    And the file "{home}/sessions/.deleted-cut/session.json" holds "{}"
    And the file "new.json" holds '{"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": "{workspace}", "mcpServers": []}}'
    And the operator has run: cd {home}/sessions && touch -d 2020-01-01 old kept .deleted-cut
    When the operator has run: <command>
    Then "{home}/sessions/old" does not exist
    And "{home}/sessions/.deleted-cut" does not exist
    And "{home}/sessions/recent" exists
    And "{home}/sessions/kept/messages.json" exists

    Examples:
      | when                    | command                                                                                                                       |
      | on request              | coddy clean --yes                                                                                                             |
      | when another one is left | (echo '{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1}}'; cat new.json; echo) \| coddy acp |
