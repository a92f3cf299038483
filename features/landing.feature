Feature: Landing the work of isolated children
  An isolated child reaches the user's files only by landing. Its work is merged three ways onto
  what the user has by then, checked, shown in one prompt, and written whole or not at all.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "1\n2\n3\n4\n5\n6\n7\n"
    And the file "old/b.txt" holds "b\n"
    And the file ".gitignore" holds "*.local\n__pycache__/\n"
    And the workspace is a git repository
    And the model answers "Hello" with: say Hi.

  Rule: The children are merged onto the user's present files

    Scenario: A private folder that a landing empties is still private after an undo
      Given the operator has run: chmod 755 . && chmod 700 old
      When the subagent "apart" runs: rm -r old
      And the user says "/land bg_1"
      Then "old/b.txt" does not exist
      When the user says "/undo"
      And the operator runs: ls -ld old | cut -c1-10 && cat old/b.txt
      Then stdout reads "drwx------\nb\n"

    Scenario: Two children land uncommitted, beside the user's staged and later edits
      Given the operator has run: echo staged > s.txt && git add s.txt && cp .git/index {outside}/index
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && echo new > n.sh && chmod +x n.sh
      And the subagent "apart" runs: sed -i s/7/seven/ a.txt && git mv old new && git commit -qam Moved
      And the operator has run: sed -i s/4/mine/ a.txt
      And the model calls land {"check": "grep one a.txt && grep mine a.txt && cat new/b.txt"}
      Then the result contains "Landed: bg_1 (*): a.txt +1 -1, n.sh +1 -0", "Landed: bg_2", "The check passed"
      And the file "a.txt" reads "one\n2\n3\nmine\n5\n6\nseven\n"
      And "old" does not exist
      And no worktree, branch or temporary folder is left
      When the operator runs: cmp .git/index {outside}/index && test -x n.sh && git rev-list --count HEAD && git status --short
      Then stdout reads "1\n M a.txt\n D old/b.txt\nA  s.txt\n?? n.sh\n?? new/\n"
      When the user says "/tasks"
      Then the answer contains "bg_1 [succeeded]*landed)"
      When the model calls land {}
      Then the result contains "Nothing to land"

    Scenario: A child that conflicts is named, the other lands, and a resume mends it
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the subagent "apart" runs: sed -i s/1/uno/ a.txt && echo more > m.txt
      And the model calls land {}
      Then the result contains "Not landed: bg_2 (*): it conflicts with bg_1 in a.txt", 'call spawn_agent with {"resume": "bg_2"'
      And the file "a.txt" reads "one\n2\n3\n4\n5\n6\n7\n"
      And "m.txt" does not exist
      When the model answers "Look at it" with: call read {"path": "a.txt"}
      And the model calls spawn_agent {"resume": "bg_2", "prompt": "Look at it"}
      Then the child's request contains "Your work has not landed: it conflicts with bg_1"
      And the child's result contains "<<<<<<<*one*=======*uno*>>>>>>>"
      When the model calls land {"tasks": ["bg_2"]}
      Then the result contains "Not landed: bg_3 (*): a.txt: it has conflict markers"
      When the model answers "Keep both" with: call run_command {"command": "sed -i '/^[<=>]/d' a.txt"}
      And the model calls spawn_agent {"resume": "bg_2", "prompt": "Keep both"}
      And the model calls land {}
      Then the result contains "Landed: bg_4"
      And the file "a.txt" reads "one\nuno\n2\n3\n4\n5\n6\n7\n"
      And the file "m.txt" reads "more\n"
      And no worktree, branch or temporary folder is left

    Scenario: A resume never settles a conflict against the user
      Given the operator has run: printf '\0old' > logo
      When the subagent "apart" runs: rm a.txt && printf '\0theirs' > logo && touch x
      And the operator has run: echo mine >> a.txt && printf '\0mine' > logo
      And the model calls land {}
      And the model answers "Do nothing" with: say Done.
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Do nothing"}
      Then the child's request contains "a.txt: it is to be deleted*it is back", "yours is*coddy-conflicts/logo"
      When the model calls land {}
      Then the result contains "coddy-conflicts/logo: it is left from a conflict"
      When the model answers "Give way" with: call run_command {"command": "grep -q theirs coddy-conflicts/logo && rm -r coddy-conflicts"}
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Give way"}
      And the model calls land {}
      Then the result contains "Landed: bg_3 (*): x +0 -0\n"
      When the operator runs: cat a.txt logo | grep -ac mine
      Then stdout reads "2\n"

    Scenario: What has landed does not come back with a resume
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && touch x && echo work > notes.local
      And the model calls land {}
      And the operator has run: sed -i s/one/mine/ a.txt && rm x
      And the model answers "Go on" with: call run_command {"command": "touch y; head -1 a.txt; ls"}
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
      Then the child's result reads "mine\na.txt\nnotes.local\nold\ny\n"
      When the model calls land {}
      Then the result contains "Landed: bg_2 (*): y +0 -0\n"

    Scenario Outline: A child is resumed with its work after <event>
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the turn ends with end_turn
      And the operator has run: <command> && sed -i s/7/mine/ a.txt
      And the model answers "Go on" with: call run_command {"command": "touch y"}
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
      And the model calls land {}
      Then the file "a.txt" reads "one\n2\n3\n4\n5\n6\nmine\n"
      And "y" exists

      Examples:
        | event                    | command                                                  |
        | an undo of its landing   | coddy tasks land {session} && coddy tasks undo {session} |
        | the deletion of its copy | rm -rf {home}/worktrees                                  |

    Scenario Outline: A kill while a copy moves onto the present files loses nothing: <then>
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && echo new > n && rm old/b.txt
      And the model calls land {"check": "test ! -e n"}
      And the operator has run: sed -i s/7/mine/ a.txt && mkfifo old/.gitignore
      And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on", "background": true}
      And the turn ends with end_turn
      And the operator has run: until test -e {home}/worktrees/*/subagent-*/carried/changes.json; do :; done
      And the agent is killed with SIGKILL
      And the operator has run: rm old/.gitignore && cd {home}/worktrees/*/subagent-*/files && rm n && : > a.txt
      And a new editor loads the session
      And the model answers "Go on" with: say Done.
      And the model calls <call>
      And the model calls land {"tasks": ["bg_1"]}
      Then the file "a.txt" reads "one\n2\n3\n4\n5\n6\nmine\n"
      And the file "n" reads "new\n"
      And "old" does not exist

      Examples:
        | then          | call                                              |
        | it is resumed | spawn_agent {"resume": "bg_1", "prompt": "Go on"} |
        | it lands      | read {"path": "a.txt"}                            |

    Scenario: A private file stays private when it is made, renamed or restored
      Given the operator has run: chmod 600 a.txt old/b.txt
      When the subagent "apart" replies:
        """
        call run_command {"command": "mv a.txt moved && rm old/b.txt && touch made && chmod 700 made"}
        call write {"path": "plain", "content": ""}
        """
      And the model calls land {}
      And the turn ends with end_turn
      And the operator runs: touch mine && test $(stat -c %a plain) = $(stat -c %a mine) && stat -c %a moved made && coddy tasks undo {session} > /dev/null && stat -c %a a.txt old/b.txt
      Then stdout reads "600\n700\n600\n600\n"

    Scenario: A child that failed lands only when it is named, and one that runs not at all
      Given the model answers "Try" with: call write {"path": "t.txt", "content": "t"}
      And the model answers "Dawdle" with: wait for never
      When the model calls spawn_agent {"agent": "apart", "prompt": "Try", "verify": "false"}
      And the model calls spawn_agent {"agent": "apart", "prompt": "Dawdle", "description": "slow", "background": true}
      And the model calls land {}
      Then the result contains "its run is failed, so it lands only if bg_1 is named", "bg_2 (*): it is still running"
      When the model calls land {"tasks": ["bg_1", "bg_2"]}
      Then the result contains "bg_2 is still running"
      And "t.txt" does not exist
      When the model calls land {"tasks": ["bg_1"]}
      Then the file "t.txt" reads "t"

    Scenario: What a kill has left of a write does not land
      When the subagent "apart" runs: touch x .coddy-write-a1B2c3
      And the model calls land {}
      Then "x" exists
      And ".coddy-write-a1B2c3" does not exist
      And no worktree, branch or temporary folder is left

    Scenario: The work of a child that was killed with the agent can land
      When the model answers "Cut off" with:
        """
        call write {"path": "c.txt", "content": "c"}
        call write {"path": "__pycache__/note.md", "content": "work"}
        call run_command {"command": "echo written"}
        wait for never
        """
      And the model calls spawn_agent {"agent": "apart", "prompt": "Cut off", "description": "cut", "background": true}
      And the log of bg_1 shows "run_command"
      And the agent is killed with SIGKILL
      And the operator runs: coddy tasks land {session} bg_1
      Then the exit status is 0
      And the file "c.txt" reads "c"
      And stdout contains "Its copy stays: *__pycache__/note.md"

    Scenario Outline: A worktree of an earlier version lands with <work>
      When the model spawns "general"
      And the child is given a worktree as version 0.1 did, in which it ran: sed -i s/1/one/ a.txt && echo new > new && <command>
      And the operator has run: sed -i s/7/mine/ a.txt
      And the user says "/land"
      Then the file "a.txt" reads "one\n2\n3\n4\n5\n6\nmine\n"
      And the file "new" reads "new\n"
      When the operator runs: ls .coddy/worktrees; git branch --list 'subagent/*'
      Then stdout reads ""

      Examples:
        | work                  | command                                         |
        | its uncommitted files | true                                            |
        | only its branch left  | git add -A && git commit -qm work && rm -r $PWD |

    Scenario: A session in a subfolder checks there, and asks about what lies outside it
      Given the file "old/check.sh" holds "cat b.txt ../a.txt\n"
      When the editor requests session/new: {cwd: "{workspace}/old", mcpServers: []}
      And the subagent "apart" runs: echo more >> b.txt && echo 8 >> ../a.txt
      And the turn ends with end_turn
      And the user sets permission_mode to "accept_edits"
      And the user says "/land -- sh check.sh | grep more"
      Then the user is asked "Run: land: bg_1 (2 files)"
      And the prompt contains "the path is outside the workspace (a.txt)", "The check passed"
      When the user answers allow
      Then the file "old/b.txt" reads "b\nmore\n"

    Scenario: An isolated parent lands its children in its own copy
      Given the setting subagents.max_depth is 2
      And the model answers "Leaf" with: call write {"path": "leaf.txt", "content": "leaf"}
      When the subagent "apart" replies:
        """
        call spawn_agent {"agent": "apart", "prompt": "Leaf"}
        call land {"check": "cat leaf.txt"}
        """
      Then the result contains '"leaf.txt"'
      And "leaf.txt" does not exist
      When the model calls land {}
      Then the file "leaf.txt" reads "leaf"
      And no worktree, branch or temporary folder is left

    Scenario: The parent has to read a landed file again before it replaces it
      When the model calls read {"path": "a.txt"}
      And the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the model calls land {}
      And the model calls write {"path": "a.txt", "content": "mine"}
      Then the result contains "it changed since you read it"
      When the model calls edit {"path": "a.txt", "oldString": "one", "newString": "first"}
      Then the file "a.txt" reads "first\n2\n3\n4\n5\n6\n7\n"

    Scenario: Text that the editor has not saved is merged too
      Given an editor that offers its buffers
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the turn ends with end_turn
      Given the unsaved buffer of "a.txt" holds "1\n2\n3\n4\n5\n6\ntyped\n"
      When the model calls land {"check": "grep typed a.txt"}
      Then the file "a.txt" reads "one\n2\n3\n4\n5\n6\ntyped\n"
      When the model calls read {"path": "a.txt"}
      Then the result contains "one*typed"

  Rule: The check runs on the merged files, away from the checkout

    Scenario: Of children that only fail together, the later one is left out and told why
      When the subagent "apart" runs: touch x
      And the subagent "apart" runs: touch y
      And the subagent "apart" runs: touch z
      And the model calls land {"check": "touch litter; if test -e x -a -e y; then echo clash; exit 3; fi"}
      Then the result contains "Landed: bg_1", "Landed: bg_3", "Not landed: bg_2 (*): it breaks the check (exit code 3)\n  | clash"
      And "y" does not exist
      And "litter" does not exist
      When the model answers "Mend it" with: call run_command {"command": "ls"}
      And the model calls spawn_agent {"resume": "bg_2", "prompt": "Mend it"}
      Then the child's request contains "it breaks the check*clash*Mend it"
      And the child's result contains "x\ny\nz"

    Scenario: Two children that each break it are both found
      When the subagent "apart" runs: touch bad1
      And the subagent "apart" runs: touch good
      And the subagent "apart" runs: touch bad2
      And the model calls land {"check": "! ls bad*1 && ! ls bad*2"}
      Then the result contains "Landed: bg_2", "Not landed: bg_1", "Not landed: bg_3"

    Scenario: Nothing that one run leaves is there for the next
      When the subagent "apart" runs: touch bad
      And the subagent "apart" runs: touch good
      And the model calls land {"check": "mkdir __pycache__ && touch __pycache__/a.pyc && test ! -e x.local && touch x.local && test ! -e bad"}
      Then the result contains "Landed: bg_2", "Not landed: bg_1"

    Scenario: A check that fails anyway blames no child
      When the subagent "apart" runs: touch x
      And the model calls land {"check": "echo broken {key}; exit 1"}
      Then the result contains "The check fails without any subagent (exit code 1)", "| broken"
      And the result lacks "it breaks the check", "{key}"
      And "x" does not exist

    Scenario: A pipe hides no failure of the check
      When the subagent "apart" runs: rm old/b.txt
      And the model calls land {"check": "cat old/b.txt | tail -1"}
      Then the result contains 'it breaks the check ("cat old/b.txt" failed with code 1)'

    Scenario: A check has a time limit
      Given the setting tools.background.default_timeout_seconds is 1
      When the subagent "apart" calls write {"path": "slow", "content": ""}
      And the model calls land {"check": "test ! -e slow || tail -f /dev/null"}
      Then the result contains "it breaks the check (stopped after 1s)"

    Scenario: A check's long output is cut, and the rest can be read
      When the subagent "apart" runs: touch x
      And the model calls land {"check": "seq 100; exit 1"}
      Then the result contains "exit 1\n  | 1\n*| 10\n*Output cut here*]\n  | 61\n*| 100"
      When the model reads line 50 of the file that the result names
      Then the result contains "50"
      When the model calls land {"check": "seq -s , 10000 12000; exit 1"}
      Then the result contains "10000,*12000"
      And the result lacks "11300,"

    Scenario: A landing runs its check only so often, and lands those that it has cleared
      Given the model answers "Break it" with: call run_command {"command": "mktemp bad.XXXXXXXX"}
      When the subagent "apart" runs: touch good
      And the model replies:
        """
        call spawn_agent {"agent": "apart", "prompt": "Break it 1.{n}"}
        and call spawn_agent {"agent": "apart", "prompt": "Break it 2.{n}"}
        again 11 times
        """
      Then the results contain 'status="succeeded"' 25 times
      When the operator runs: coddy tasks land {session} --check '! ls bad*'
      Then stdout contains "Landed: bg_1 ", "Not landed: bg_2 (*): it breaks the check"
      And stdout contains "Not landed: bg_25 (*): 40 runs of the check have not shown whether it breaks it"
      When the operator runs: ls
      Then stdout reads "a.txt\ngood\nold\n"

    Scenario: A landing gives up on a file that never rests
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the turn ends with end_turn
      And the operator runs: while date >> a.txt; do :; done & coddy tasks land {session} --check true; kill $!; head -1 a.txt
      Then stderr contains "the files keep changing"
      And stdout reads "1\n"

    Scenario: A check ends with the turn
      When the subagent "apart" runs: touch x
      And the model calls land {"check": "tail -f /dev/null"}
      And 1 running card shows "land all"
      And the user cancels
      Then the turn ends with cancelled
      And "x" does not exist

    Scenario: A check is gated as a command is
      Given the setting tools.deny is ["Bash(make:*)"]
      When the subagent "apart" runs: touch x
      And the model calls land {"check": "make test"}
      Then the result contains "The check was not run: permission not granted", "denies it"
      And "x" does not exist

  Rule: Landing is a write

    Scenario: One prompt shows who lands, the check and the combined diff, and an edit meanwhile stays
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && rm old/b.txt
      And the subagent "apart" runs: touch bad
      And the turn ends with end_turn
      And the user sets permission_mode to "ask"
      And the user says "/land all -- test ! -e bad"
      Then the user is asked "Run: land: bg_1 (2 files)"
      And the prompt contains "Lands: bg_1", "Left out: bg_2", "The check passed", "old/b.txt: deleted"
      And the prompt matches:
        """
        toolCall:
          content:
            - {type: content}
            - {content: {text: "`{workspace}/a.txt`"}, _meta: {coddy: {caption: true}}}
            - {type: diff, path: "{workspace}/a.txt", newText: "one\n2\n3\n4\n5\n6\n7\n"}
            - {content: {text: "`{workspace}/old/b.txt`"}}
            - {type: diff, path: "{workspace}/old/b.txt", oldText: "b\n", newText: ""}
        """
      And the choices are exactly "allow", "reject"
      When the operator meanwhile runs: sed -i s/7/mine/ a.txt
      And the user answers allow
      Then the answer contains "Landed: bg_1", "Not landed: bg_2"
      And the file "a.txt" reads "one\n2\n3\n4\n5\n6\nmine\n"
      And the user was asked 1 time
      When the user says "Hello"
      Then the request contains "The user ran land: bg_1 landed; bg_2 not landed: it breaks the check"

    Scenario: An edit of the same line while the prompt waits keeps that child out
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the subagent "apart" runs: touch x
      And the turn ends with end_turn
      And the user sets permission_mode to "ask"
      And the model calls land {}
      And the user is asked "Run: land: bg_1, bg_2 (2 files)"
      And the operator meanwhile runs: sed -i s/1/mine/ a.txt
      And the user answers allow
      Then the result contains "Landed: bg_2", "bg_1 (*): it conflicts with the present files"
      And the file "a.txt" reads "mine\n2\n3\n4\n5\n6\n7\n"

    Scenario: A prompt shows only so many files, and is closed after a kill
      When the subagent "apart" runs: seq 100 151 | xargs touch
      And the turn ends with end_turn
      And the user sets permission_mode to "ask"
      And the user says "/land"
      Then the user is asked "Run: land: bg_1 (52 files)"
      And the prompt contains "150: not shown here; /diff shows it"
      And the prompt lacks "149: not shown"
      When the agent is killed with SIGKILL
      And a new editor loads the session
      Then the card matches: {status: failed}
      And "100" does not exist

    Scenario: A hook sees the call, and can block it
      Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "land", "hooks": [{"type": "command", "command": "echo frozen >&2; exit 2"}]}]}}'
      When the subagent "apart" runs: touch x
      And the model calls land {}
      Then the result contains "blocked by hook: frozen"
      And "x" does not exist

    Scenario: A rejected or cancelled landing changes nothing, and keeps the work
      When the subagent "apart" runs: touch x
      And the turn ends with end_turn
      And the user sets permission_mode to "ask"
      And the model calls land {}
      And the user is asked "Run: land: bg_1 (1 file)"
      And the user answers reject
      Then the result contains "permission not granted"
      When the user says "/land"
      And the user is asked "Run: land: bg_1 (1 file)"
      And the user cancels
      Then the turn ends with cancelled
      And "x" does not exist
      When the operator has run: coddy tasks land {session}
      Then "x" exists

    Scenario Outline: With edits accepted, only a guarded path asks: <path>
      When the subagent "apart" runs: touch x
      And the subagent "apart" runs: <command>
      And the turn ends with end_turn
      And the user sets permission_mode to "accept_edits"
      And the model calls land {"tasks": ["bg_1"]}
      Then "x" exists
      And the user was not asked
      When the model calls land {}
      Then the user is asked "Run: land: bg_2 (1 file)"
      And the prompt contains "the path is <why> (<path>)"
      When the user answers reject
      And the operator runs: coddy tasks land {session}
      Then the exit status is 4
      And stdout contains "--allow-guarded"
      When the operator runs: coddy tasks land {session} --allow-guarded && ls -d <path>
      Then the exit status is 0

      Examples:
        | command                              | path         | why                       |
        | mkdir .agents && touch .agents/x.md  | .agents/x.md | agent configuration       |
        | ln -s /etc/passwd out                | out          | a link to a guarded place |

    Scenario: Scopes and deny rules hold for what a command changed
      Given the setting tools.deny is ["Edit(locked/**)"]
      And a user subagent "scoped" with "isolation: worktree", "write_scope: [docs]"
      And the file "make.sh" holds "mkdir -p locked docs; touch $1\n"
      When the subagent "scoped" runs: sh make.sh stray
      And the subagent "apart" runs: sh make.sh "$(echo locked)/x"
      And the subagent "scoped" runs: sh make.sh docs/y
      And the model calls land {}
      Then the result contains "bg_1 (*): stray: it is outside the subagent's write_scope [docs]", "bg_2 (*): locked/x: *denies it"
      And "docs/y" exists
      And "stray" does not exist
      And "locked" does not exist

    Scenario: Nothing is written through a link that the user has made since
      When the subagent "apart" runs: mkdir d && touch d/x
      And the operator has run: ln -s {outside} d
      And the model calls land {}
      Then the result contains 'd/x: "d" is a file or a link now'
      And "{outside}/x" does not exist

    Scenario: An ignored or withheld file is neither replaced nor deleted
      Given the file ".env" holds "KEY=mine\n"
      When the subagent "apart" runs: echo theirs > late.txt
      And the subagent "apart" runs: echo theirs > .env
      And the subagent "apart" runs: git clean -qfd; touch fine
      And the operator has run: echo mine > late.txt && echo late.txt >> .gitignore
      And the model calls land {}
      Then the result contains "late.txt: git ignores the file that is there", "Landed: bg_3 (*): fine +0 -0\n"
      And the file "late.txt" reads "mine\n"
      And the file ".env" reads "KEY=mine\n"

    Scenario: An agent's command can neither land nor discard
      When the subagent "apart" runs: touch x
      And the model runs: coddy tasks land {session}; coddy tasks discard {session} bg_1
      Then the result contains "an agent cannot approve for itself" 2 times
      And "x" does not exist

    Scenario: The tool is there only for a session that can spawn and write
      When the user says "Hello"
      Then the tools contain "land"
      When the user says "/plan Hello again"
      Then the tools lack "land"

  Rule: A landing is whole, and can be taken back

    Scenario: A kill in the middle of the renames is settled by the next command
      When the subagent "apart" runs: mkdir many && cd many && seq 300 | xargs touch
      And the turn ends with end_turn
      And the operator has run: coddy tasks land {session} > /dev/null & until test -d many || ! kill -0 $!; do :; done; kill -9 $!; wait
      And the operator runs: coddy tasks list {session} && ls many | wc -l && git status --short
      Then stdout contains "landed", "300\n?? many/\n"
      And stdout lacks ".coddy-landing"

    Scenario: A landing that finds no room leaves nothing, and can be tried again
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the subagent "apart" runs: seq 300000 > long
      And the turn ends with end_turn
      And the operator runs: trap '' XFSZ; ulimit -f 1000; coddy tasks land {session}; git status --short; ls {bundle}/applied
      Then stderr contains "nothing has landed: *File too large"
      And stdout reads ""
      When the operator has run: coddy tasks land {session}
      Then "long" exists

    Scenario: One child is undone and redone, and a bare undo takes the whole landing
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && mkdir d && touch d/x
      And the subagent "apart" runs: sed -i s/7/seven/ a.txt && rm -r old
      And the model calls land {}
      And the turn ends with end_turn
      And the operator has run: sed -i s/4/mine/ a.txt
      And the user says "/undo bg_1"
      Then the file "a.txt" reads "1\n2\n3\nmine\n5\n6\nseven\n"
      And "d" does not exist
      When the user says "/redo bg_1"
      Then "d/x" exists
      When the user says "/undo"
      Then the answer contains "The file edits of bg_1, bg_2 were taken back"
      And the file "a.txt" reads "1\n2\n3\nmine\n5\n6\n7\n"
      And the file "old/b.txt" reads "b\n"
      When the user says "/diff bg_2"
      Then the answer contains "-7\n+seven", "--- a/old/b.txt\n+++ /dev/null"
      When the user says "Hello"
      Then the request contains "The user took back the file edits of bg_1, bg_2."
      When the operator has run: coddy tasks redo {session}
      Then the file "a.txt" reads "one\n2\n3\nmine\n5\n6\nseven\n"

    Scenario: An undo that conflicts takes nothing back
      When the subagent "apart" runs: sed -i s/1/one/ a.txt && touch x
      And the model calls land {}
      And the turn ends with end_turn
      And the operator has run: sed -i s/one/mine/ a.txt
      And the operator runs: coddy tasks undo {session} bg_1
      Then the exit status is 4
      And stderr contains "a.txt: both sides changed the same lines"
      And "x" exists

  Rule: A copy goes only with its work landed, or when it is discarded

    Scenario: What cannot land keeps the copy, until the user discards it
      When the subagent "apart" runs: touch x && echo work > notes.local
      And the model calls land {}
      Then the result contains "Landed: bg_1", "Its copy stays: *notes.local"
      When the user says "/discard bg_1"
      Then the answer contains "Discarded, with copy and branch: bg_1"
      And "x" exists
      And no worktree, branch or temporary folder is left

    Scenario: The work that a child's own child has left keeps both copies, and a discard takes both
      Given the setting subagents.max_depth is 2
      And the model answers "Leaf" with: call write {"path": "leaf.txt", "content": "leaf"}
      When the subagent "apart" replies:
        """
        call spawn_agent {"agent": "apart", "prompt": "Leaf"}
        call write {"path": "x", "content": ""}
        """
      Then the result contains "cannot land: the copy *, which a subagent of its own has left"
      When the model calls land {}
      Then the result contains "Landed: bg_1", "Its copy stays"
      When the user says "/discard all"
      Then the answer contains "Discarded, with copy and branch: bg_1"
      And no worktree, branch or temporary folder is left

    Scenario: The model asks before it discards, and discarded work never lands
      When the subagent "apart" runs: touch x
      And the turn ends with end_turn
      And the user sets permission_mode to "accept_edits"
      And the model calls land {"tasks": ["bg_1"], "discard": true}
      Then the user is asked "Run: land: discard bg_1"
      When the user answers allow
      Then the result contains "Discarded"
      And no worktree, branch or temporary folder is left
      When the user says "/land bg_1"
      Then the answer contains "it was discarded"

    Scenario Outline: A mistaken request says what is wrong: <arguments>
      When the subagent "general" runs: true
      And the turn ends with end_turn
      And the operator runs: coddy tasks <arguments>
      Then the exit status is <status>
      And stderr contains "<message>"

      Examples:
        | arguments              | status | message                     |
        | land {session} bg_9    | 3      | no task bg_9                |
        | land {session} one     | 2      | is no task id               |
        | discard {session} bg_1 | 2      | bg_1 had no copy of its own |

  Rule: Every surface can land

    Scenario: A host lands for a remote command, and lists the prompt with its diff
      Given a host
      And a remote editor
      When the subagent "apart" runs: sed -i s/1/one/ a.txt
      And the subagent "apart" runs: touch y
      And the turn ends with end_turn
      And the laptop runs: coddy tasks land {session} bg_2 --check 'ls y' --remote {host} --remote-token {token}
      Then stdout contains "Landed: bg_2", "The check passed"
      When the user sets permission_mode to "ask"
      And the model calls land {}
      And the user is asked "Run: land: bg_1 (1 file)"
      And the laptop runs: coddy prompts list --remote {host} --remote-token {token}
      Then stdout contains "Lands: bg_1", "No check was run.", "a.txt*-1*+one"

    Scenario: The console shows the diff before it lands
      Given the model answers "Edit" with: call edit {"path": "a.txt", "oldString": "1", "newString": "one"}
      And the model answers "Delegate" with:
        """
        call spawn_agent {"agent": "apart", "prompt": "Edit"}
        say It is ready.
        """
      And a console
      When the console user sends "Delegate"
      And the console shows "It is ready."
      And the console no longer shows "Working"
      And the console user sends "/permissions ask"
      And the console user sends "/land"
      Then the console shows "Run: land: bg_1 (1 file)*Lands: bg_1*a.txt*- 1*+ one"
      When the console user chooses Allow
      Then the console shows "Landed: bg_1"

    Scenario: A bot shows the start of a long diff, and lands at a tap
      Given the file ".claude/settings.json" holds '{"permissions": {"ask": ["Edit(naa)"]}}'
      And a Telegram bot
      And a host
      And the model answers "Count" with: call run_command {"command": "seq 3000 | split -l 3000 - n"}
      And the model answers "Delegate" with:
        """
        call spawn_agent {"agent": "apart", "prompt": "Count"}
        say It is ready.
        """
      When the owner writes to the bot "Delegate"
      And the chat shows "It is ready."
      And the owner writes to the bot "/land — wc naa"
      Then the chat asks "The rest is not shown here"
      And the bot's messages add up to "*Lands: bg_1*The check passed*naa*+1\n+2\n*"
      When the owner taps Allow in the chat
      Then the chat shows "Landed: bg_1"
