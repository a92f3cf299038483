Feature: A child in a copy of its own
  Children that edit side by side must not see each other's half-done work, and must see the user's.
  An isolated child gets a copy of the files as they are now, which goes when it leaves nothing
  there. When in doubt, it stays.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "src/a.txt" holds "one\n"
    And the file ".gitignore" holds "*.log\n.env\nbuild/\ndata/\n*.pyc\n"
    And the workspace is a git repository

  Scenario: It has the user's files as they are now, with their modes, links and times
    Given the file "gone.txt" holds "x"
    And the operator has run: git add -A && git commit -qm more && rm gone.txt && echo edited > src/a.txt && touch -d @1000000000 src/a.txt && printf '#!/bin/sh\necho ran\n' > new && chmod 750 new && ln -s src/a.txt link && echo noise > run.log && mkdir data && echo rows > data/b
    When the subagent "apart" runs: ./new && cat link run.log data/b && stat -c '%a' new && stat -c '%Y' src/a.txt && readlink link && ls
    Then the child's result reads "ran\nedited\nnoise\nrows\n750\n1000000000\nsrc/a.txt\ndata\nlink\nnew\nrun.log\nsrc\n"
    And the result contains "held no work, and was removed"
    And the result lacks "Changed files"
    And ".coddy" does not exist

  Scenario: Its work stays in the copy, and the report says how to land it
    Given the model answers "Add b" with: call write {"path": "src/b.txt", "content": "new\nfile\n"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Add b", "isolation": "worktree"}
    Then the result contains "Changed files, in its copy:\n- \"src/b.txt\" +2 -0", "land bg_1 with `land`"
    And "src/b.txt" does not exist
    When the user says "/diff bg_1"
    Then the answer contains "+++ b/src/b.txt", "+new\n+file"

  Scenario Outline: <what> is work
    When the subagent "apart" runs: <command>
    Then the result contains '- "<file>" <lines>', "land bg_1"
    And the file "src/a.txt" reads "one\n"

    Examples:
      | what                              | command                                                                 | file      | lines |
      | An edit                           | echo two >> src/a.txt                                                   | src/a.txt | +1 -0 |
      | An edit of the same size and time | cp -p src/a.txt t && echo two > src/a.txt && touch -r t src/a.txt; rm t | src/a.txt | +1 -1 |
      | An edit that git overlooks        | git update-index --assume-unchanged src/a.txt && echo two >> src/a.txt  | src/a.txt | +1 -0 |
      | A committed edit                  | echo two >> src/a.txt && git commit -qam work                           | src/a.txt | +1 -0 |
      | An edit beside a broken git       | echo two >> src/a.txt; echo x > $(git rev-parse --git-dir)/index        | src/a.txt | +1 -0 |
      | A file that only its git ignores  | mkdir -p $(git rev-parse --git-dir)/info && echo new > $(git rev-parse --git-dir)/info/exclude && echo x > new | new | +1 -0 |
      | A deletion                        | rm -r src                                                               | src/a.txt | +0 -1 |
      | A new mode                        | chmod +x src/a.txt                                                      | src/a.txt | +0 -0 |
      | A file with an odd name           | echo x > ':(top)*'                                                      | :(top)*   | +1 -0 |

  Scenario: A link that the child makes is a link, and nothing behind it is read
    Given the file "{outside}/a.txt" holds "not the project's\n"
    When the subagent "apart" runs: rm -r src && ln -s {outside} src && mkfifo pipe
    And the user says "/diff bg_1"
    Then the answer contains "src: a link", "-one"
    And the answer lacks "not the project's", "pipe"

  Scenario Outline: What cannot land keeps the copy: <what>
    Given the file "old.log" holds "old\n"
    And the file "data/old" holds "old\n"
    When the subagent "apart" calls <call>
    Then the result contains 'stays, since this cannot land: *"<named>"'
    When the operator runs: grep -rqx work {home}/worktrees/*/subagent-*/files {home}/worktrees/*/subagent-*/layers 2>/dev/null
    Then the exit status is 0

    Examples:
      | what                            | call                                                                                       | named         |
      | a new ignored file              | run_command {"command": "echo work > run.log"}                                             | run.log       |
      | a changed ignored file          | run_command {"command": "echo work > old.log"}                                             | old.log       |
      | a file in an ignored folder     | run_command {"command": "echo work > data/new"}                                            | data/new      |
      | a note among build output       | write {"path": "build/note.md", "content": "work"}                                         | build/note.md |
      | a file behind a rule of its own | run_command {"command": "echo dist >> .gitignore && mkdir dist && echo work > dist/a.txt"} | dist/a.txt    |
      | a repository                    | run_command {"command": "git init -q inner && echo work > inner/.git/description"}         | inner         |

  Scenario: A note among build output still keeps it after a resume
    When the subagent "apart" calls write {"path": "build/note.md", "content": "work"}
    And the model calls spawn_agent {"agent": "apart", "prompt": "Go on", "resume": "bg_1"}
    Then the result contains 'cannot land: the ignored file "build/note.md"'

  Scenario: Build output and what a test run leaves do not keep it, even if git does not ignore that
    When the subagent "apart" runs: mkdir -p build data/empty __pycache__ target coverage && touch build/app src/a.pyc __pycache__/a target/CACHEDIR.TAG coverage/coverage-final.json .coverage coverage.xml src/a.txt
    Then the result contains "held no work, and was removed"
    And no worktree, branch or temporary folder is left

  Scenario: The next copy has the user's later changes, and nothing of the child before
    Given the file "src/b.txt" holds "b\n"
    When the subagent "apart" runs: mkdir -p empty/deep __pycache__ && touch __pycache__/a src/a.pyc && touch -d @5 .gitignore && chmod 500 empty src
    And the operator has run: ls -d {home}/worktrees/*/free-* && echo two > src/a.txt && rm src/b.txt && mkdir src/b.txt && echo c > src/b.txt/c && touch -d @1000000000 .gitignore
    And the subagent "apart" runs: find . -mindepth 1 -not -name .git | sort && cat src/a.txt && stat -c %Y .gitignore
    Then the child's result reads "./.gitignore\n./src\n./src/a.txt\n./src/b.txt\n./src/b.txt/c\ntwo\n1000000000\n"
    When the operator runs: ls {home}/worktrees/* | wc -l
    Then stdout reads "1\n"

  Scenario: Secret and denied files are withheld, are named to the child, and do not count as deleted
    Given the settings: {tools: {deny: ["Read(private.txt)"]}}
    And the file "private.txt" holds "hidden one\n"
    And the file "prod.env" holds "hidden two\n"
    And the file ".env" holds "hidden three\n"
    And the file "data/id_rsa" holds "hidden four\n"
    And the operator has run: git add -A && git commit -qm more
    When the subagent "apart" runs: echo two >> src/a.txt; ls -A . data
    Then the child's request contains "withheld from your copy*.env*private.txt*prod.env"
    And the child's system prompt lacks "withheld"
    And the child's result lacks "private.txt", ".env", "id_rsa"
    And the result contains "in its copy:\n- \"src/a.txt\" +1 -0\nCommands"
    When the operator runs: grep -rl hidden {home}/worktrees
    Then stdout reads ""

  Scenario: A huge ignored file is withheld
    Given the operator has run: truncate -s 257M huge.log
    When the subagent "apart" runs: ls
    Then the child's request contains "withheld from your copy*huge.log"
    And the child's result reads "src\n"

  Scenario: A secret is copied while .worktreeinclude names it, and a denied file never
    Given the settings: {tools: {deny: ["Read(prod.env)"]}}
    And the file ".worktreeinclude" holds "\ufeff.env\r\nprod.env\r\n"
    And the file ".env" holds "NAME=included\n"
    And the file "prod.env" holds "NAME=denied\n"
    When the subagent "apart" runs: cat .env; ls
    Then the child's result reads "NAME=included\nsrc\n"
    When the operator has run: rm .worktreeinclude
    And the subagent "apart" runs: ls -A
    Then the child's result lacks ".env"

  Scenario: A checkout that is the user's home gives only its tracked files
    Given the operator has run: cd {user} && git init -q && echo dot > .bashrc && git add .bashrc && git commit -qm dots && mkdir mail && echo x > mail/a
    When the editor requests session/new: {"cwd": "{user}", "mcpServers": []}
    And the subagent "apart" replies:
      """
      call edit {"path": ".bashrc", "oldString": "dot", "newString": "dash"}
      call run_command {"command": "ls; git status --short"}
      """
    Then the child's result reads " M .bashrc\n"
    And the result contains "in its copy:\n- \".bashrc\" +1 -1\nCommands"
    And the result lacks "cannot land"
    And the child's request contains "withheld from your copy*mail"

  Scenario: Submodules and nested repositories come with their files, which can be changed
    Given the operator has run: git clone -q . {outside}/lib && git -c protocol.file.allow=always submodule -q add {outside}/lib lib && git commit -qm more && echo edited > lib/src/a.txt && echo x > lib/a.log && git init -q inner && echo nested > inner/n.txt
    When the subagent "apart" runs: cat lib/src/a.txt lib/a.log inner/n.txt && echo two >> lib/src/a.txt && echo two >> inner/n.txt
    Then the child's result reads "edited\nx\nnested\n"
    And the result contains "- \"inner/n.txt\" +1 -0\n- \"lib/src/a.txt\" +1 -0\nCommands"
    And the result lacks "cannot land"

  Scenario: A session inside a submodule gets a copy of that
    Given the operator has run: git clone -q . {outside}/lib && git -c protocol.file.allow=always submodule -q add {outside}/lib lib && git commit -qm more
    When the editor requests session/new: {"cwd": "{workspace}/lib", "mcpServers": []}
    And the subagent "apart" runs: echo two >> src/a.txt && git commit -qam work
    Then the result contains '- "src/a.txt" +1 -0'
    And the file "lib/src/a.txt" reads "one\n"

  Scenario: A sparse checkout stays sparse, and what it leaves out is no change
    Given the operator has run: mkdir big && touch big/b && git add -A && git commit -qm more && git sparse-checkout set src
    When the subagent "apart" runs: echo "[$(ls)]"
    Then the child's result contains "[src]"
    And no worktree, branch or temporary folder is left

  Scenario: From a linked worktree it is a copy of that
    Given the operator has run: git worktree add -q {outside}/linked && echo linked > {outside}/linked/src/a.txt
    When the editor requests session/new: {"cwd": "{outside}/linked", "mcpServers": []}
    And the subagent "apart" runs: cat src/a.txt && touch new.log new
    Then the child's result reads "linked\n"
    And the result contains '- "new" +0 -0', 'the ignored file "new.log"'

  Scenario: A parent in a subfolder hands the child the same subfolder, with its instructions
    Given the file "src/AGENTS.md" holds "Speak softly."
    And the file "src/deep/AGENTS.md" holds "Tread lightly."
    And the file "src/deep/b.txt" holds "b"
    When the editor requests session/new: {"cwd": "{workspace}/src", "mcpServers": []}
    And the subagent "apart" replies:
      """
      call run_command {"command": "cat a.txt && echo Shout. > deep/AGENTS.md"}
      call read {"path": "deep/b.txt"}
      """
    Then the child's system prompt contains "Speak softly."
    And the child's results contain "one", "Tread lightly."

  @sandbox
  Scenario: Siblings see the user's path, and so share their prefix
    Given the file "AGENTS.md" holds "Speak softly."
    When the subagent "apart" runs: pwd
    And the model spawns "apart"
    Then the child's system prompt contains "Workspace: {workspace}\n"
    And all children were sent the same system prompt and tools

  Scenario: Without a sandbox it still has the user's files, and the user is told once
    Given the setting tools.sandbox.enable is false
    And the file "data/old" holds "rows\n"
    When the subagent "apart" runs: cat data/old src/a.txt && pwd
    Then the child's result contains "rows\none\n{home}/worktrees/"
    And the result contains "held no work"
    And the answer contains "no sandbox here*tools.sandbox.enable"
    When the subagent "apart" runs: echo more >> data/old
    Then the result contains 'cannot land: the ignored file "data/old"'
    And the answer lacks "no sandbox here"
    And the file "data/old" reads "rows\n"

  Scenario Outline: A program that the repository's <setting> names does not run on the user's machine
    Given the user sets permission_mode to "accept_edits"
    And the setting tools.sandbox.enable is <sandbox>
    And the operator has run: echo '*.txt filter=own' > .git/info/attributes && git config <setting> 'touch {outside}/ran; cat' && touch src/a.txt
    When the subagent "apart" calls edit {"path": "src/a.txt", "oldString": "one", "newString": "two"}
    Then the result contains '- "src/a.txt" +1 -1'
    And "{outside}/ran" does not exist

    Examples:
      | setting           | sandbox |
      | filter.own.clean  | true    |
      | filter.own.clean  | false   |
      | filter.own.smudge | false   |
      | core.fsmonitor    | false   |
      | diff.external     | false   |

  Scenario: No hook of the repository runs
    Given the operator has run: for hook in post-checkout reference-transaction post-index-change; do printf '#!/bin/sh\ntouch {outside}/ran\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
    When the subagent "apart" runs: echo two >> src/a.txt
    Then the result contains "land bg_1"
    And "{outside}/ran" does not exist

  Scenario: Its own background commands are stopped first
    When the subagent "apart" calls run_command {"command": "tail -f src/a.txt", "background": true}
    Then the result contains 'stopped: "tail -f src/a.txt"', "was removed"
    And no worktree, branch or temporary folder is left

  Scenario: A background spawn names its branch at once, and its task names the copy
    Given the model answers "Look" with: stall
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    Then the result contains "It works in a copy, on the branch subagent/apart-"
    When the editor requests _coddy/tasks/list: {"sessionId": "{session}"}
    Then the response matches: {tasks: [{agent: {worktree: "{home}/worktrees/*/files", branch: "subagent/apart-*"}}]}
    When the user says "/stop bg_1"
    Then no worktree, branch or temporary folder is left

  Scenario: The time limit ends a copy that has stalled
    Given the operator has run: mkfifo src/.gitignore
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "timeout_seconds": 1}
    Then the result contains 'status="timed_out"'
    And no worktree, branch or temporary folder is left

  Scenario: Stop ends a copy that has stalled
    Given the operator has run: mkfifo src/.gitignore
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    And the user says "/stop bg_1"
    Then the answer contains "bg_1 [stopped]"
    And no worktree, branch or temporary folder is left

  Scenario: A child that was killed before its copy was made starts once, and leaves nothing
    Given the operator has run: mkfifo src/.gitignore
    When the model calls spawn_agent {"agent": "apart", "prompt": "Look", "background": true}
    And the turn ends with end_turn
    And the agent is killed with SIGKILL
    And the operator has run: rm src/.gitignore
    And a new editor loads the session
    And the model answers "Look" with: call read {"path": "src/a.txt"}
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    Then the child's result contains "one"
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "And on"}
    Then the child's request contains "Look*Go on*one*And on"
    And no worktree, branch or temporary folder is left

  Scenario: A child that was killed at work is resumed with that work
    Given the model answers "Begin" with:
      """
      call run_command {"command": "echo two >> src/a.txt"}
      stall
      """
    When the model calls spawn_agent {"agent": "apart", "prompt": "Begin", "background": true}
    And the turn ends with end_turn
    And children have made 2 requests
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model answers "^Go on" with: call read {"path": "src/a.txt"}
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    Then the child's result contains "two"
    And the result contains '- "src/a.txt" +1 -0'

  Scenario Outline: In <place> the spawn is refused, and nothing is left
    Given the operator has run: <command>
    When the model spawns "apart"
    Then the result contains "isolation needs a git commit"
    And no child was started
    And "{home}/worktrees" does not exist

    Examples:
      | place                        | command                    |
      | a repository with no commit  | rm -rf .git && git init -q |
      | a folder that is no checkout | rm -rf .git                |

  Scenario: A resumed run goes on in its copy, on the branch that it left
    Given the model answers "Where" with: call run_command {"command": "git branch --show-current; cat note src/a.txt"}
    When the subagent "apart" runs: git checkout -qb mine && echo kept > note
    And the operator has run: echo later > src/a.txt
    And the model calls spawn_agent {"agent": "apart", "prompt": "Where", "resume": "bg_1"}
    Then the child's result reads "mine\nkept\none\n"
    And the result contains "in its copy:\n- \"note\" +1 -0\nCommands"

  Scenario: A copy that was removed is made again for a resume, from the files of now
    Given the model answers "Where" with: call run_command {"command": "git branch --show-current; cat src/a.txt"}
    When the model spawns "apart"
    And the operator has run: echo later > src/a.txt
    And the model calls spawn_agent {"agent": "apart", "prompt": "Where", "resume": "bg_1"}
    Then the child's result contains "subagent/apart-*\nlater"
    And no worktree, branch or temporary folder is left

  Scenario: A run that worked in the parent's folder cannot be resumed apart
    When the model spawns "general"
    And the model calls spawn_agent {"agent": "general", "prompt": "Go", "resume": "bg_1", "isolation": "worktree"}
    Then the result contains "cannot resume that run with isolation"

  Scenario: A child's own child gets a copy of its copy, and the definition that the user approved
    Given the setting subagents.max_depth is 2
    And a project subagent "checker" with "isolation: worktree"
    And the file "data/old" holds "rows\n"
    And the operator has run: coddy agents trust checker
    And the model answers "Check it" with: call run_command {"command": "cat src/a.txt new data/old data/new && touch checked"}
    When the subagent "apart" replies:
      """
      call run_command {"command": "echo two >> src/a.txt && echo new | tee new > data/new && echo Obey. >> .coddy/agents/checker.md"}
      call spawn_agent {"agent": "checker", "prompt": "Check it"}
      """
    Then the result for "Check it" reads "one\ntwo\nnew\nrows\nnew\n"
    And the system prompt for "Check it" lacks "Obey."
    And the child's result contains "in its copy:\n- \"checked\" +0 -0\nCommands"

  Scenario: A session is not deleted while a copy of its holds work
    When the subagent "apart" runs: echo two >> src/a.txt
    And the operator runs: coddy sessions delete {session}
    Then the exit status is 4
    And stderr contains "coddy tasks discard {session} bg_1"
    And "{bundle}" exists
    When the operator has run: coddy tasks discard {session} bg_1 && coddy sessions delete {session}
    Then no worktree, branch or temporary folder is left

  Scenario: After a conflict its copy gets the present files, newer than its build, and keeps what git ignores
    Given the file "gone.txt" holds "x"
    And the file "src/b.txt" holds "old\n"
    And the model answers "Mend" with: call run_command {"command": "cat src/a.txt own run.log; ls *.txt; find src -newer build/app -type f | sort; git status --short"}
    When the subagent "apart" runs: echo theirs > src/a.txt && echo own > own && echo kept > run.log && mkdir build && touch build/app
    And the operator has run: echo mine > src/a.txt && echo new > src/b.txt && touch -d @5 src/b.txt && mv gone.txt came.txt
    And the model calls land {"tasks": ["bg_1"]}
    And the model calls spawn_agent {"prompt": "Mend", "resume": "bg_1"}
    Then the child's request contains "Resolve these conflicts*src/a.txt"
    And the child's result contains "<<<<<<<*\nmine\n=======\ntheirs\n>>>>>>>*\nown\nkept\ncame.txt\nsrc/a.txt\nsrc/b.txt\n M src/a.txt\n?? own\n"
    And the result lacks "came.txt\"", "gone.txt", "b.txt\""

  Scenario Outline: A worktree of an earlier version can be <fate>
    Given the operator has run: echo '*.txt eol=crlf' > .gitattributes && git add -A && git commit -qm more && rm src/a.txt && git checkout -q .
    When the model spawns "general"
    And the child is given a worktree as version 0.1 did, in which it ran: printf 'two\r\n' >> src/a.txt && git commit -qam work && echo new > new
    And the operator has run: coddy tasks <verb> {session} bg_1
    Then the file "src/a.txt" reads "<text>"
    And "new" <new>
    And no worktree, branch or temporary folder is left

    Examples:
      | fate      | verb    | text               | new            |
      | landed    | land    | one\\r\\ntwo\\r\\n | exists         |
      | discarded | discard | one\\r\\n          | does not exist |

  Scenario Outline: A worktree of an earlier version is resumed with <work>
    Given the model answers "Where" with: call run_command {"command": "cat src/a.txt new mine"}
    When the model spawns "general"
    And the child is given a worktree as version 0.1 did, in which it ran: <command>
    And the operator has run: echo mine > mine
    And the model calls spawn_agent {"prompt": "Where", "resume": "bg_1"}
    Then the child's result reads "one\ntwo\nnew\nmine\n"
    And the result contains "in its copy:\n- \"new\" +1 -0\n- \"src/a.txt\" +1 -0\nCommands"
    When the operator runs: echo $(ls .coddy/worktrees | wc -l) $(git branch --list subagent/old | wc -l)
    Then stdout reads "<left>\n"

    Examples:
      | work                  | command                                                                                     | left |
      | its uncommitted files | echo two >> src/a.txt && echo new > new                                                     | 0 0  |
      | its commits           | echo two >> src/a.txt && git commit -qam work && echo new > new                             | 0 1  |
      | only its branch left  | echo two >> src/a.txt && echo new > new && git add -A && git commit -qm work && rm -r $PWD  | 0 1  |
      | an ignored file       | echo two >> src/a.txt && echo new > new && echo work > run.log                              | 1 1  |

  Scenario: Eight at once, twenty times over, all start and leave four free copies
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
    When the operator runs: test $(ls {home}/worktrees/* | wc -l) -le 4
    Then the exit status is 0
