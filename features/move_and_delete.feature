Feature: Moving and deleting
  They are file tools, so scopes, rules, hooks, evidence and undo see them. Neither loses what the
  user has without asking.

  Background:
    Given the setting tools.permission_mode is accept_edits
    And the file "a.txt" holds "one\n"
    And the file "old/b.txt" holds "two\n"

  Scenario: A file that was read is moved and deleted without a prompt
    When the model replies:
      """
      call read {"path": "a.txt"}
      call mv {"src": "a.txt", "dst": "old"}
      call mv {"source": "old", "destination": "deep/new"}
      call rm {"path": "deep/new/a.txt"}
      """
    Then the user was not asked
    And the cards match: [{kind: read}, {kind: move, title: Move a.txt to old/a.txt}, {kind: move}, {kind: delete}]
    And the file "deep/new/b.txt" reads "two\n"
    And "deep/new/a.txt" does not exist
    And "old" does not exist

  Scenario: A move never overwrites
    When the model calls mv {"src": "a.txt", "dst": "old/b.txt"}
    Then the result contains "old/b.txt exists, so nothing was moved"
    And the file "old/b.txt" reads "two\n"

  Scenario Outline: What could lose or expose something asks
    Given the file "conf/.env" holds "A=1"
    When the model calls <call>
    Then a prompt appears for "*<title>*"
    And the prompt contains "<reason>"
    When the user answers reject
    Then "<path>" exists

    Examples:
      | call                                       | title | reason                    | path      |
      | rm {"path": "a.txt"}                       | rm    | has not seen              | a.txt     |
      | rm {"path": "old"}                         | rm    | it deletes a folder       | old/b.txt |
      | mv {"src": "conf/.env", "dst": "open.txt"} | mv    | holds secrets             | conf/.env |
      | mv {"src": "conf", "dst": "other"}         | mv    | conf/.env is a file that  | conf/.env |
      | mv {"src": "old", "dst": ".claude"}        | mv    | agent configuration       | old/b.txt |
      | mv {"src": "a.txt", "dst": "../a.txt"}     | mv    | outside the workspace     | a.txt     |

  Scenario: A file that changes while the user is asked stays
    When the model calls rm {"path": "old"}
    And a prompt appears for "*rm*"
    Given the file "old/c.txt" holds "mine"
    When the user answers allow
    Then the result contains "has changed since the call was checked"
    And "old/c.txt" exists

  Scenario: Deleting a link leaves what it leads to
    Given the operator has run: ln -s old link
    When the model calls rm {"path": "link/"}
    Then "link" does not exist
    And "old/b.txt" exists

  Scenario Outline: Rules hold in bypass, also inside a folder
    Given the setting tools.permission_mode is bypass
    And the setting tools.deny is ["<rule>"]
    When the model calls <call>
    Then the result contains "denies it"
    And "old/b.txt" exists

    Examples:
      | rule            | call                                  |
      | Read(old/b.txt) | mv {"src": "old", "dst": "new"}       |
      | Edit(b.txt)     | rm {"path": "old"}                    |
      | Edit(new/b.txt) | mv {"src": "old", "dst": "new"}       |
      | Read            | mv {"src": "old/b.txt", "dst": "new"} |
      | Write           | rm {"path": "old/b.txt"}              |
      | Bash(rm -rf *)  | rm {"path": "old"}                    |

  Scenario Outline: Guards written for Claude Code see them
    Given the setting tools.permission_mode is bypass
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "<matcher>", "hooks": [{"command": "! grep -q <word> || exit 2"}]}]}}'
    When the model calls <call>
    Then the result contains "blocked by hook"

    Examples:
      | matcher | word                 | call                              |
      | Edit    | file_path.*old/a.txt | mv {"src": "a.txt", "dst": "old"} |
      | Write   | file_path.*a.txt     | rm {"path": "a.txt"}              |
      | Bash    | rm.-rf.old           | rm {"path": "old"}                |

  Scenario: A definition that may write and edit has them
    Given a user subagent "author" with "tools: Read, Write, Edit"
    When the model spawns "author"
    Then the child's tools are exactly "edit", "mv", "read", "rm", "write"

  Scenario Outline: No other gains them
    Given a user subagent "careful" with "<line>"
    When the model spawns "careful"
    Then the child's tools lack "mv", "rm"

    Examples:
      | line                   |
      | tools: Read, Edit      |
      | disallowedTools: Write |
      | disallowedTools: Edit  |

  Scenario Outline: Both ends of a move must be in the write scope
    Given a user subagent "scoped" with "write_scope: [old]"
    When the subagent "scoped" calls mv <arguments>
    Then the child's result contains "outside this subagent's write_scope"

    Examples:
      | arguments                            |
      | {"src": "a.txt", "dst": "old/a.txt"} |
      | {"src": "old/b.txt", "dst": "b.txt"} |

  Scenario: A child's moves and deletions are reported, shown, undone and redone
    Given the setting tools.permission_mode is bypass
    And the operator has run: mkdir -p bin/empty && printf '\0x' > bin/tool && chmod 750 bin/tool && ln -s tool bin/link
    When the subagent "general" replies:
      """
      call mv {"src": "old", "dst": "new"}
      call edit {"path": "new/b.txt", "oldString": "two", "newString": "2"}
      call rm {"path": "a.txt"}
      call rm {"path": "bin"}
      """
    Then the result contains '"a.txt" +0 -1', 'Moved: "old to new"', 'Deleted: "bin"'
    When the user says "/diff bg_1"
    Then the answer contains "rename from old/b.txt\nrename to new/b.txt", "-two\n+2", "--- a/a.txt\n+++ /dev/null", "bin/tool: deleted"
    When the user says "/undo bg_1"
    Then the answer contains "taken back"
    And "new" does not exist
    When the operator runs: cat a.txt old/b.txt && readlink bin/link && ls -ld bin/tool bin/empty
    Then stdout contains "one\ntwo\ntool\n", "-rwxr-x---", "bin/empty"
    When the user says "/redo bg_1"
    Then the answer lacks "nothing was changed"
    And the file "new/b.txt" reads "2\n"
    And "bin" does not exist
    And "old" does not exist

  Scenario: An undo does not overwrite a file that took a deleted one's place
    Given the setting tools.permission_mode is bypass
    When the subagent "general" calls rm {"path": "a.txt"}
    And the operator runs: echo mine > a.txt && coddy tasks undo {session} bg_1
    Then stderr contains "a.txt: another file is in its place"
    And the file "a.txt" reads "mine\n"

  Scenario: A move of a huge file is listed, and cannot be undone
    Given the operator has run: printf '%08388609d' 0 > big
    When the subagent "general" calls mv {"src": "big", "dst": "moved"}
    Then the result contains '- "moved"'
    When the user says "/undo bg_1"
    Then the answer contains "too large to keep a copy of"
    And "moved" exists

  Scenario: A folder of very many files is left to a command
    Given the operator has run: cd old && touch $(seq 2000)
    When the model calls rm {"path": "old"}
    Then the result contains "has over 2000 items"

  Scenario: An isolated child's moves and deletions land
    Given the setting tools.permission_mode is bypass
    And the operator has run: git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm one
    And a user subagent "apart" with "isolation: worktree"
    When the subagent "apart" replies:
      """
      call mv {"src": "old", "dst": "new"}
      call rm {"path": "a.txt"}
      """
    Then the result contains 'Moved: "old to new"'
    And "a.txt" exists
    When the model calls land {}
    Then the result contains "bg_1"
    And the file "new/b.txt" reads "two\n"
    And "a.txt" does not exist

  Scenario: In the mode sandbox, they are undone with the turn's commands
    Given the setting tools.permission_mode is sandbox
    When the model replies:
      """
      call run_command {"command": "touch made"}
      call mv {"src": "old", "dst": "new"}
      """
    And the user says "/undo"
    Then the answer contains "taken back"
    And the file "old/b.txt" reads "two\n"
    And "new/b.txt" does not exist
