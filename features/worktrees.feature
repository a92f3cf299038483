Feature: A child in a worktree of its own
  Children that edit side by side must not see each other's half-done work. An isolated child gets
  a checkout and a branch, which go when it leaves nothing there. When in doubt, they stay.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "src/a.txt" holds "one\n"
    And the file ".gitignore" holds "*.log\n.env\nbuild/\ndata/\n*.pyc\n"
    And the workspace is a git repository

  Scenario: A worktree without work goes with its branch, and the report names what went with it
    When the subagent "apart" runs: pwd && git branch --show-current && mkdir -p build data/empty && touch build/app src/a.pyc
    Then the child's result contains "{workspace}/.coddy/worktrees/subagent-apart-*\nsubagent/apart-"
    And the result contains "held no work, and was removed", 'Ignored files went with it: "build/", '
    And no worktree, branch or temporary folder is left

  Scenario: Stop ends a checkout that has stalled
    Given a command linger that runs until it is killed
    And the operator has run: echo '*.txt filter=slow' > .git/info/attributes && git config filter.slow.smudge linger
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    And the turn ends with end_turn
    And linger has started
    And the user says "/stop bg_1"
    Then the answer contains "bg_1 [stopped]"
    And no process of linger is left
    And no worktree, branch or temporary folder is left

  Scenario: A child that was killed in its checkout starts once, in a new worktree
    Given a command linger that runs until it is killed
    And the operator has run: echo '*.txt filter=slow' > .git/info/attributes && git config filter.slow.smudge linger
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    And the turn ends with end_turn
    And linger has started
    And the agent is killed with SIGKILL
    And the operator has run: rm .git/info/attributes
    And a new editor loads the session
    And the model answers "Look" with: call read {"path": "src/a.txt"}
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    Then the child's result contains "one"
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "And on"}
    Then the child's request contains "Look*Go on*one*And on"

  Scenario: The time limit ends a checkout that has stalled
    Given a command linger that runs until it is killed
    And the operator has run: echo '*.txt filter=slow' > .git/info/attributes && git config filter.slow.smudge linger
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "timeout_seconds": 1}
    Then the result contains 'status="timed_out"'
    And no worktree, branch or temporary folder is left

  Scenario: The call asks for it, the work stays, and the report's commands merge it
    Given the model answers "Add b" with: call write {"path": "src/b.txt", "content": "new\nfile\n"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Add b", "isolation": "worktree"}
    Then the result contains "stays, with the branch subagent/general-*: it has uncommitted changes"
    And the result contains 'Changed files, from git:', '- "src/b.txt" +2 -0', "To review: git -C "
    And "src/b.txt" does not exist
    When the user says "/diff bg_1"
    Then the answer contains "+++ b/src/b.txt", "+new\n+file"
    When the operator runs: git status --short; sh -ec "$(sed -n 's/.*"To merge: \(.*\)".*/\1/p' {bundle}/background/bg_1/meta.json)" >&2
    Then stdout reads ""
    And the file "src/b.txt" reads "new\nfile\n"

  Scenario Outline: It stays after <what>
    When the subagent "apart" runs: <command>
    Then the result contains "stays, with the branch *: <why>"
    When the operator runs: ls .coddy/worktrees/*/src
    Then the exit status is 0

    Examples:
      | what                        | command                                                                      | why                           |
      | an edit                     | echo two >> src/a.txt                                                        | it has uncommitted changes    |
      | an untracked file           | touch new                                                                    | it has uncommitted changes    |
      | a commit                    | git commit -q --allow-empty -m work                                          | it has commits                |
      | a commit on a detached head | git checkout -q --detach && git commit -q --allow-empty -m work              | it has commits                |
      | a commit that is reset away | git commit -q --allow-empty -m work && git reset -q --hard HEAD~             | it has commits                |
      | an edit that git overlooks  | git update-index --assume-unchanged src/a.txt && echo two >> src/a.txt       | git status cannot vouch       |
      | a stash                     | echo two >> src/a.txt && git stash -q                                        | the stash, which all          |
      | a broken index              | echo broken > $(git rev-parse --git-dir)/index                               | git failed                    |
      | a huge log of its head      | truncate -s 17M $(git rev-parse --git-dir)/logs/HEAD                         | the log of its head is over   |
      | a changed link to git       | echo gitdir: /nowhere > .git                                                 | its git links                 |
      | huge settings of git        | truncate -s 1M $(git rev-parse --git-dir)/config.worktree                    | its git links                 |
      | an ignored repository       | git init -q inner.log                                                        | *is a repository of its own   |

  Scenario Outline: Work in <place> keeps it, and the report names it
    Given the operator has run: git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib && git commit -qm more
    When the subagent "apart" calls <call>
    Then the result contains 'stays, with the branch *: it has files that git does not see*: "<named>".'
    When the operator runs: grep -r work .coddy/worktrees/*/<named>
    Then the exit status is 0

    Examples:
      | place                     | call                                                        | named         |
      | an ignored file           | run_command {"command": "echo work > run.log"}              | run.log       |
      | an ignored folder         | run_command {"command": "mkdir data && echo work > data/a"} | data/         |
      | a submodule's folder      | run_command {"command": "echo work > lib/new.rs"}           | lib           |
      | a note among build output | write {"path": "build/note.md", "content": "work"}          | build/note.md |

  Scenario Outline: A program that the repository's <setting> names does not run unasked
    Given the user sets permission_mode to "accept_edits"
    And the operator has run: echo '*.txt filter=own' > .git/info/attributes && git config <setting> 'touch {outside}/ran; cat' && <more> && touch src/a.txt
    When the subagent "apart" calls edit {"path": "src/a.txt", "oldString": "one", "newString": "two"}
    Then the result contains '- "src/a.txt" +1 -1'
    And "{outside}/ran" does not exist

    Examples:
      | setting          | more                                |
      | filter.own.clean | git config filter.own.required true |
      | core.fsmonitor   | true                                |
      | diff.external    | true                                |

  Scenario: A filter that the checkout needs runs only once the user agrees
    Given the user sets permission_mode to "accept_edits"
    And the operator has run: echo '*.txt filter=own' > .git/info/attributes && git config filter.own.smudge 'touch {outside}/ran; tr a-z A-Z'
    When the model spawns "apart"
    Then the user is asked "[subagent apart] Run: git: filter.own.smudge = touch *"
    When the user answers reject
    Then the result contains "its checkout would run filter.own.smudge"
    And "{outside}/ran" does not exist
    And no worktree, branch or temporary folder is left
    When the subagent "apart" calls read {"path": "src/a.txt"}
    And the user answers allow
    Then the child's result contains "ONE"

  Scenario: A filter of the user's own settings runs unasked
    Given the user sets permission_mode to "accept_edits"
    And the operator has run: echo '*.txt filter=mine' > .git/info/attributes && git config --file {user}/.gitconfig filter.mine.smudge 'tr a-z A-Z'
    When the subagent "apart" calls read {"path": "src/a.txt"}
    Then the child's result contains "ONE"

  Scenario: The work of a child that went back to the base is found on its branch, and is not undone
    When the subagent "apart" runs: echo two >> src/a.txt && git commit -qam work && git checkout -q --detach main
    Then the result contains '- "src/a.txt" +1 -0', "merge subagent/apart-"
    When the user says "/undo bg_1"
    Then the answer contains "worked in a worktree of its own"

  Scenario: It stays while another process works in it
    Given a command linger that runs until it is killed
    And the model answers "Look" with: stall
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    And the model is working on "Look"
    And the operator runs: cd .coddy/worktrees/*/ && (linger >/dev/null 2>&1 & echo $! > {outside}/pid)
    And linger has started
    And the model calls background_stop {"task_id": "bg_1"}
    Then the result contains "stays, with the branch *: process * is using it"
    When the operator runs: kill $(cat {outside}/pid)

  Scenario: Its own background commands are stopped first
    When the subagent "apart" calls run_command {"command": "tail -f src/a.txt", "background": true}
    Then the result contains 'stopped: "tail -f src/a.txt"', "was removed"
    And no worktree, branch or temporary folder is left

  Scenario: It starts at the parent's commit, with the included files and without the parent's changes
    Given the file ".worktreeinclude" holds ".env\r\n"
    And the file ".env" holds "NAME=included\n"
    And the file "src/a.txt" holds "uncommitted\n"
    When the subagent "apart" runs: cat .env src/a.txt
    Then the child's result contains "NAME=included\none"
    And the result contains "had uncommitted changes, which the subagent did not see", "was removed"
    When the subagent "apart" runs: echo MORE=1 >> .env
    Then the result contains "stays", '- ".env"'

  Scenario: No hook of the repository runs
    Given the operator has run: for hook in post-checkout reference-transaction post-index-change; do printf '#!/bin/sh\ntouch {outside}/ran\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
    When the model spawns "apart"
    Then the result contains "was removed"
    And "{outside}/ran" does not exist

  Scenario: A background spawn names its worktree at once, and so does its task
    Given the model answers "Look" with: stall
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    Then the result contains "It works in the worktree {workspace}/.coddy/worktrees/subagent-apart-*, on the branch subagent/apart-"
    When the editor requests _coddy/tasks/list: {"sessionId": "{session}"}
    Then the response matches: {tasks: [{agent: {worktree: "{workspace}/.coddy/worktrees/*", branch: "subagent/apart-*"}}]}
    When the user says "/stop bg_1"
    Then no worktree, branch or temporary folder is left

  Scenario: A parent in a subfolder hands the child the same subfolder, with its instructions
    Given the operator has run: echo Speak softly. > src/AGENTS.md && git add -A && git commit -qm more && echo Shout. > src/AGENTS.md
    When the editor requests session/new: {"cwd": "{workspace}/src", "mcpServers": []}
    And the subagent "apart" runs: pwd
    Then the child's result contains "{workspace}/.coddy/worktrees/subagent-apart-*/src"
    And the child's system prompt contains "Speak softly."

  Scenario: From a linked worktree it starts at that commit, under the main checkout
    Given the operator has run: git worktree add -q {outside}/linked && cd {outside}/linked && echo linked > src/a.txt && git commit -qam more
    When the editor requests session/new: {"cwd": "{outside}/linked", "mcpServers": []}
    And the subagent "apart" runs: pwd && cat src/a.txt
    Then the child's result contains "{workspace}/.coddy/worktrees/subagent-apart-*\nlinked"
    And the result contains "was removed"

  Scenario: A submodule is left out, and a session inside one gets a worktree of that
    Given the operator has run: git clone -q . {outside}/lib && git -c protocol.file.allow=always submodule -q add {outside}/lib lib && git commit -qm more
    When the subagent "apart" runs: echo "[$(ls lib)]"
    Then the child's result contains "[]"
    And the result contains "was removed"
    When the editor requests session/new: {"cwd": "{workspace}/lib", "mcpServers": []}
    And the subagent "apart" runs: echo two >> src/a.txt && git commit -qam work && pwd
    Then the child's result contains "{workspace}/lib/.coddy/worktrees/subagent-apart-"
    And the result contains "it has commits", '- "src/a.txt" +1 -0'
    And the file "lib/src/a.txt" reads "one\n"

  Scenario: A sparse checkout stays sparse, and what it leaves out is no change
    Given the operator has run: mkdir big && touch big/b && git add -A && git commit -qm more && git sparse-checkout set src
    When the subagent "apart" runs: echo "[$(ls)]"
    Then the child's result contains "[src]"
    And no worktree, branch or temporary folder is left

  Scenario Outline: In <place> the spawn is refused, and nothing is left
    Given the operator has run: <command>
    When the model spawns "apart"
    Then the result contains "isolation needs a git commit"
    And no child was started
    And ".coddy" does not exist

    Examples:
      | place                         | command                    |
      | a repository with no commit   | rm -rf .git && git init -q |
      | a folder that is no checkout  | rm -rf .git                |

  Scenario: A resumed run goes on in its worktree, on the branch that it left
    Given the model answers "Where" with: call run_command {"command": "git branch --show-current; cat note"}
    When the subagent "apart" runs: git checkout -qb mine && echo kept > note
    And the model calls spawn_agent {"agent": "apart", "prompt": "Where", "resume": "bg_1"}
    Then the child's result contains "mine\nkept"
    And the result contains "stays, with the branch mine"

  Scenario: A note among build output still keeps it after a resume
    When the subagent "apart" calls write {"path": "build/note.md", "content": "work"}
    And the model calls spawn_agent {"agent": "apart", "prompt": "Go on", "resume": "bg_1"}
    And the operator runs: grep work .coddy/worktrees/*/build/note.md
    Then the exit status is 0

  Scenario: What a test run leaves does not keep it, even if git does not ignore that
    When the subagent "apart" runs: mkdir __pycache__ target coverage && touch __pycache__/a target/CACHEDIR.TAG coverage/coverage-final.json .coverage coverage.xml
    Then the result contains "held no work, and was removed", '"coverage.xml"'
    And no worktree, branch or temporary folder is left

  Scenario: A worktree that was removed is checked out again for a resume
    Given the model answers "Where" with: call run_command {"command": "git branch --show-current"}
    When the model spawns "apart"
    And the model calls spawn_agent {"agent": "apart", "prompt": "Where", "resume": "bg_1"}
    Then the child's result contains "subagent/apart-"
    And no worktree, branch or temporary folder is left

  Scenario: A run that worked in the parent's folder cannot be resumed apart
    When the model spawns "general"
    And the model calls spawn_agent {"agent": "general", "prompt": "Go", "resume": "bg_1", "isolation": "worktree"}
    Then the result contains "cannot resume that run with isolation"

  Scenario: What the main checkout approved holds in a worktree, and a worktree has its own children's
    Given the setting subagents.max_depth is 2
    And a project subagent "checker" with "isolation: worktree"
    And the operator has run: git add -A && git commit -qm more && coddy agents trust checker
    And the model answers "Check it" with: call run_command {"command": "cat src/a.txt && touch checked"}
    When the subagent "apart" replies:
      """
      call run_command {"command": "echo two >> src/a.txt && git commit -qam work"}
      call spawn_agent {"agent": "checker", "prompt": "Check it"}
      """
    Then the result for "Check it" contains "one\ntwo"
    And the result contains "stays, with the branch subagent/checker-", "stays, with the branch subagent/apart-"

  Scenario: Eight at once, twenty times over, all start and leave nothing
    Given the setting subagents.max_concurrent is 8
    And the model answers "Look around" with: say Seen.
    When the model replies:
      """
      call spawn_agent {"agent": "apart", "prompt": "Look around 1"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 2"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 3"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 4"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 5"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 6"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 7"}
      and call spawn_agent {"agent": "apart", "prompt": "Look around 8"}
      again 19 times
      """
    Then the results contain 'status="succeeded"' 160 times
    And no worktree, branch or temporary folder is left
