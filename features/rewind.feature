Feature: Going back
  /rewind takes back whole turns: the conversation, and what the chat, its children and their
  commands did to the files. What the user and other chats did stays.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "1\n2\n3\n4\n5\n6\n7\n"
    And the file "old/b.txt" holds "b\n"
    And the file ".gitignore" holds "*.local\n"
    And the workspace is a git repository

  Scenario: A turn of edits and commands is shown, taken back and restored, beside the user's edits
    Given the operator has run: echo draft > draft.txt && git ls-files --stage > {outside}/index
    When the model replies: say An early answer.
    And the model replies:
      """
      call edit {"path": "a.txt", "old_string": "1", "new_string": "one"}
      call run_command {"command": "echo 8 >> a.txt; rm old/b.txt draft.txt; touch made"}
      call write {"path": "x.local", "content": "ignored"}
      call coddy_todo_item_add {"content": "Feed the bird"}
      say A late answer.
      """
    And the turn ends with end_turn
    And the operator has run: sed -i s/4/mine/ a.txt && echo mine > mine.txt
    And the user says "/diff"
    Then the answer contains "-1\n+one", "+8", "-draft", "made: a new empty file", "+ignored"
    And the answer lacks "mine"
    When the user says "/rewind"
    Then the answer contains "Took back the last turn.", "old/b.txt", "ignored files"
    And the user was not asked
    When the operator runs: git ls-files --stage | cmp - {outside}/index && git status --short --ignored && cat draft.txt
    Then stdout reads " M a.txt\n?? draft.txt\n?? mine.txt\ndraft\n"
    And the file "a.txt" reads "1\n2\n3\nmine\n5\n6\n7\n"
    When a new editor loads the session
    And the model replies: say Going on.
    Then the request contains "An early answer."
    And the request lacks "A late answer.", "Feed the bird"
    When the user says "/rewind undo"
    Then the file "a.txt" reads "one\n2\n3\nmine\n5\n6\n7\n8\n"
    And "old" does not exist
    When the model replies: say And on.
    Then the request contains "A late answer.*Going on."

  Scenario: Children's edits and landings go back, over several turns
    When the subagent "general" runs: echo 8 >> a.txt
    And the subagent "apart" runs: sed -i s/1/one/ a.txt
    And the model calls land {}
    And the model calls mv {"src": "old", "dst": "new"}
    And the user says "/rewind 4"
    And the operator runs: git status --short
    Then stdout reads ""
    When the user says "/tasks"
    Then the answer contains "undone"
    When the user says "/rewind"
    Then the answer contains "this chat has no turn to take back"

  Scenario Outline: A file that changed during a command is confirmed: <answer>
    Given the operator has run: mkfifo {outside}/up {outside}/go
    And the model answers "Go" with:
      """
      call write {"path": "sure.txt", "content": "x"}
      call run_command {"command": "echo > {outside}/up; read line < {outside}/go; python3 a.txt; true"}
      """
    When the user says "Go"
    And the operator meanwhile runs: read line < {outside}/up; sed -i s/4/mine/ a.txt; echo > {outside}/go
    And the turn ends with end_turn
    And the user says "/rewind"
    Then the user is asked "Run: rewind: also take back a.txt"
    When the user answers <answer>
    And the turn ends with end_turn
    Then "sure.txt" does not exist
    And the file "a.txt" contains "3\n<line>\n5"

    Examples:
      | answer | line |
      | reject | mine |
      | allow  | 4    |

  Scenario: What the user saves between two calls of a turn stays, without a question
    Given the setting tools.permission_mode is ask
    And the model answers "Go" with:
      """
      call run_command {"command": "echo 8 >> a.txt"}
      call edit {"path": "a.txt", "old_string": "1", "new_string": "one"}
      """
    When the user says "Go"
    And the user answers allow
    And the user is asked "Run: edit: a.txt"
    And the operator meanwhile runs: until ls {home}/sessions/*/steps/*/changes/changes.json; do :; done; sed -i s/4/mine/ a.txt
    And the user answers allow
    And the turn ends with end_turn
    And the user says "/rewind"
    Then the file "a.txt" reads "1\n2\n3\nmine\n5\n6\n7\n"

  Scenario: A conflict writes nothing, and its file can be left out
    When the model replies:
      """
      call edit {"path": "a.txt", "old_string": "1", "new_string": "one"}
      call write {"path": "c.txt", "content": "c"}
      say A late answer.
      """
    And the operator has run: sed -i s/one/mine/ a.txt
    And the user says "/rewind"
    Then the answer contains "a.txt: both sides changed the same lines", "except PATH"
    And "c.txt" exists
    When the user says "/rewind files except a.txt"
    Then "c.txt" does not exist
    When the model replies: say Going on.
    Then the request contains "A late answer.", "The user took back what the last turn did to *c.txt"

  Scenario: Only the conversation goes, with a summary that was made meanwhile and what was read
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "^<task>" with: say NOTES
    When the model replies: say An early answer.
    And the model calls write {"path": "c.txt", "content": "c"}
    And the user says "/compact"
    And the user says "/rewind conversation"
    And the model calls write {"path": "c.txt", "content": "other"}
    Then the result contains "Read it first"
    And the request contains "An early answer."
    And the request lacks "NOTES"
    And the file "c.txt" reads "c"

  Scenario: Uncommitted work that a command threw away comes back, and commits stay
    Given the operator has run: echo precious >> a.txt && echo draft > draft.txt
    When the model runs: git checkout -q a.txt && git clean -qf && git commit -q --allow-empty -m Empty && chmod +x old/b.txt
    And the user says "/rewind all"
    Then the answer contains "commits: a command moved HEAD"
    When the operator runs: git rev-list --count HEAD && git status --short && tail -1 a.txt
    Then stdout reads "2\n M a.txt\n?? draft.txt\nprecious\n"

  Scenario Outline: A file that was moved in is not deleted without a question: <source>
    Given the operator has run: echo precious > <file>
    When the model runs: mv <source> kept.txt
    And the user says "/rewind"
    And the user answers reject
    And the turn ends with end_turn
    Then the file "kept.txt" reads "precious\n"

    Examples:
      | file               | source             |
      | {outside}/mine.txt | {outside}/mine.txt |
      | draft.txt          | dr*.txt            |

  Scenario: A move that names both files goes back without a question, and what is staged stays
    When the model runs: git mv old/b.txt c.txt && git rm -q --cached a.txt && echo a.txt >> .gitignore
    And the user says "/rewind"
    Then the answer contains "Restored:*old/b.txt*Deleted:*c.txt", "what is staged"
    And the answer lacks "too large"
    And the user was not asked

  Scenario: A command names its files from the folder that it runs in
    When the model calls run_command {"command": "echo c >> b.txt; rm ../a.txt", "cwd": "old"}
    And the user says "/rewind"
    Then the answer contains "Took back the last turn."
    And the user was not asked
    And the file "old/b.txt" reads "b\n"

  Scenario Outline: What a move of HEAD brought into a file stays: <command>
    Given the operator has run: git checkout -qb other && sed -i s/7/theirs/ a.txt && git commit -qam Theirs && git checkout -q <start> && sed -i s/1/mine/ a.txt
    When the model runs: <command>
    And the user says "/rewind all"
    Then the file "a.txt" reads "mine\n2\n3\n4\n5\n6\ntheirs\n"

    Examples:
      | start | command                                   |
      | -     | git merge -q --autostash other            |
      | -     | git checkout -qf other                    |
      | other | git reset -q HEAD~ && sed -i s/4/x/ a.txt |

  Scenario: With nobody to ask, an uncertain file stays, and the way to take it back is named
    Given the model answers "Go" with:
      """
      call run_command {"command": "sed -i s/1/one/ a.txt"}
      """
    When the operator runs: coddy -p Go; coddy -c -p /rewind
    Then stderr contains "also take back a.txt", "`/rewind` with `all`"
    And the file "a.txt" contains "one"
    When the operator runs: coddy -c -p "/rewind undo" && coddy -c -p "/rewind all"
    Then the file "a.txt" reads "1\n2\n3\n4\n5\n6\n7\n"

  Scenario: A rewind that cannot be taken back says what to do
    When the model runs: echo 8 >> a.txt
    And the user says "/rewind"
    And the operator has run: echo mine >> a.txt
    And the user says "/rewind undo"
    Then the answer contains "both sides changed the same lines", "Take those later changes out"
    And the answer lacks "except"

  Scenario: A file that was ignored is not deleted as new, and line ends come back as they were
    Given the operator has run: echo '* text=auto' > .gitattributes && printf 'x\r\ny\r\n' > dos.txt && ln -s a.txt link && git add -A && git commit -qm Dos && echo key > x.local
    When the model runs: echo > .gitignore; sed -i s/x/z/ dos.txt; ln -sf dos.txt link
    And the user says "/rewind all"
    Then the file "x.local" reads "key\n"
    When the operator runs: printf 'x\r\ny\r\n' | cmp - dos.txt && readlink link
    Then stdout reads "a.txt\n"

  Scenario: What a hook formats after an edit goes back with it
    Given the file "{home}/hooks.json" holds '{"hooks": {"PostToolUse": [{"hooks": [{"command": "sed -i s/one/ONE/ a.txt"}]}]}}'
    When the model calls edit {"path": "a.txt", "old_string": "1", "new_string": "one"}
    And the user says "/rewind all"
    Then the file "a.txt" reads "1\n2\n3\n4\n5\n6\n7\n"

  Scenario: A task of those turns must end first, and its report does not come afterwards
    When the model calls run_command {"command": "touch made; echo up; sleep 600", "background": true}
    And the turn ends with end_turn
    And the log of bg_1 shows "up\n"
    And the user says "/rewind"
    Then the answer contains "/stop bg_1"
    When the user says "/stop bg_1"
    And the user says "/rewind"
    Then "made" does not exist
    When the model replies: say Going on.
    Then the request lacks "bg_1"

  Scenario: Outside git the file tools are covered, and the answer says that commands are not
    Given the operator has run: rm -rf .git
    When the model replies:
      """
      call write {"path": "{outside}/c.txt", "content": "c"}
      call run_command {"command": "touch made"}
      """
    And the user says "/rewind"
    Then the answer contains "in no git repository"
    And "made" exists
    And "{outside}/c.txt" does not exist

  Scenario: A turn that only looks takes no snapshot
    When the model runs: grep 1 a.txt && git status
    Then "{home}/snapshots" does not exist
    When the user says "/diff"
    Then the answer contains "No change to your files"
