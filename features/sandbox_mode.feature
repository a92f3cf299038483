@sandbox
Feature: The permission mode sandbox
  Edits and commands run unasked, because a command reaches only the project's files and what it
  does to them can be undone. A command that needs more says so, and asks.

  Background:
    Given the setting tools.permission_mode is sandbox
    And the file "src/a.txt" holds "one\n"
    And the file ".gitignore" holds "*.db\n.env\n"
    And the workspace is a git repository

  Scenario: The chat and its children work unasked, in one sandbox that leaves nothing behind
    When the model replies:
      """
      call write {"path": "src/b.txt", "content": "two\n"}
      call run_command {"command": "cat src/*.txt > all.txt && echo shared > /tmp/note && git status --short"}
      """
    Then the result contains "?? all.txt"
    And the file "all.txt" reads "one\ntwo\n"
    And the system prompt contains "sandbox"
    When the subagent "general" runs: cat /tmp/note; touch {outside}/made
    Then the child's result contains "shared"
    And "{outside}/made" does not exist
    And the user was not asked
    When the operator runs: LC_ALL=C ls -A
    Then stdout reads ".git\n.gitignore\nall.txt\nsrc\n"

  Scenario Outline: A command cannot change <what>
    Given the file ".husky/pre-commit" holds "true\n"
    And the file "tooling/a.md" holds "kept\n"
    And the operator has run: git config core.hooksPath .husky/_ && git init -q libs/inner && mkdir .coddy && ln -s ../tooling .coddy/agents
    When the model runs: <command>
    Then the result contains "exit code", 'needs: "host"'
    And "<made>" does not exist

    Examples:
      | what                            | command                          | made                  |
      | git's data                      | git branch other                 | .git/refs/heads/other |
      | git's hooks                     | touch .husky/pre-push            | .husky/pre-push       |
      | a nested repository             | touch libs/inner/.git/made       | libs/inner/.git/made  |
      | the folder above one            | mv libs moved                    | moved                 |
      | configuration that is not there | touch .claude/settings.json      | .claude               |
      | linked configuration            | touch tooling/b.md               | tooling/b.md          |

  Scenario Outline: A command's new <what> is put out of action, and kept
    When the model runs: <command>
    And the turn ends with end_turn
    Then "<made>" does not exist
    And "<made>.disabled" exists
    And the request contains "<made>.disabled"
    And the answer contains "<made>.disabled"

    Examples:
      | what                 | command                                                       | made        |
      | git setting          | git init -q src && git -C src config core.fsmonitor ./run     | src/.git    |
      | git hook             | git init -q src && touch src/.git/hooks/pre-commit            | src/.git    |
      | pointer to a folder  | echo gitdir: ../data > src/.git                               | src/.git    |
      | bare repository      | git init -q --bare src && git -C src config core.pager ./run  | src/HEAD    |
      | agent configuration  | mkdir src/.claude && touch src/.claude/settings.json          | src/.claude |
      | agent for Copilot    | mkdir -p .github/agents && touch .github/agents/a.md          | .github/agents |

  Scenario: A new repository that runs nothing stays, as does the user's, and both are read-only
    When the model replies:
      """
      call run_command {"command": "git init -q src/new"}
      call read {"path": "{outside}"}
      call run_command {"command": "touch src/new/.git/made src/.claude/made"}
      """
    And the user is asked "Run: read: *"
    And the operator meanwhile runs: mkdir src/.claude
    And the user answers reject
    And the turn ends with end_turn
    Then "src/new/.git/HEAD" exists
    And "src/.claude" exists
    And "src/new/.git/made" does not exist
    And "src/.claude/made" does not exist

  Scenario: Git works in a clone that borrows its objects
    Given the operator has run: mv .git {outside}/lender.git && git clone -q --shared --no-checkout {outside}/lender.git clone && mv clone/.git .
    When the model runs: git log --format=%s; ls {outside}/lender.git
    Then the result reads "start\nobjects*"

  Scenario: A file tool asks before it writes a git hook
    Given the operator has run: git config core.hooksPath .githooks
    When the model calls write {"path": ".githooks/pre-commit", "content": "true"}
    Then the user is asked "Run: write: .githooks/pre-commit"

  Scenario Outline: Secret and denied files look empty, also one that is <how> during the turn
    Given the setting tools.deny is ["Read(./data/customers/**)"]
    And the file ".env" holds "first-secret"
    And the file "data/customers/list" holds "denied-secret"
    And the model answers "Go" with:
      """
      call run_command {"command": "true"}
      call read {"path": "{outside}"}
      call write {"path": "src/prod.env", "content": "written-secret"}
      call run_command {"command": "sh look.sh"}
      """
    And the file "look.sh" holds "mv data other; cat src/a.txt .env new.env src/prod.env */customers/list\n"
    When the user says "Go"
    And the user is asked "Run: read: *"
    And the operator meanwhile runs: <change>
    And the user answers reject
    Then the result contains "one"
    And the result lacks "-secret"

    Examples:
      | how      | change                                      |
      | replaced | echo replaced-secret > next && mv next .env |
      | created  | echo new-secret > new.env                   |

  Scenario: Git's history is hidden while it tracks a secret file, and not for one that it ignores
    Given the file "prod.env" holds "tracked-secret\n"
    When the model runs: git log --format=%s
    Then the result reads "start\n"
    When the operator runs: mv prod.env test.env && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm more
    And the model runs: git show HEAD:test.env; git cat-file --batch-all-objects --batch; git status
    Then the result contains 'hides its history. For git, pass needs: "host"'
    And the result lacks "-secret"

  Scenario: It is hidden too if git once tracked that file
    Given the file "prod.env" holds "tracked-secret\n"
    And the operator has run: git add -A && git -c user.name=a -c user.email=a@example.com commit -qm in && git rm -q --cached prod.env && git -c user.name=a -c user.email=a@example.com commit -qm out
    When the model runs: git show HEAD~:prod.env; git status
    Then the result contains "hides its history"
    And the result lacks "-secret"

  Scenario: In plan mode, a diff does not print the secret and denied files that git tracks
    Given the setting tools.deny is ["Read(./our customers)"]
    And the file "prod.env" holds "tracked-secret\n"
    And the file "our customers/list" holds "denied-secret\n"
    And the operator has run: git add -A && git -c user.name=a -c user.email=a@example.com commit -qm more && echo two > src/a.txt
    And the user sets permission_mode to "bypass"
    And the user sets mode to "plan"
    And the user answers allow to every prompt
    When the model runs: git diff; git log -p
    Then the result contains "+two", "prod.env", "customers/list"
    And the result lacks "-secret"

  Scenario: coddy's home is invisible inside the workspace
    Given the file "{home}/note" holds "private"
    And the operator has run: cp -a {home} home
    When the model answers "Look" with: call run_command {"command": "ls -A home; echo end"}
    And the operator runs: CODDY_HOME=$PWD/home coddy -p Look
    Then the result reads "end*"

  Scenario: Git works in a subfolder of a checkout
    When the editor requests session/new: {"cwd": "{workspace}/src", "mcpServers": []}
    And the model runs: git log --format=%s && git status --short && touch ../made
    Then the result reads "start\ntouch: *Read-only file system*"

  Scenario: The user's home folder gets no unasked commands
    When the editor requests session/new: {"cwd": "{user}", "mcpServers": []}
    And the model runs: touch made
    Then the user is asked "Run: run_command: touch made"
    When the user answers reject
    Then the answer contains "holds your home folder"

  Scenario: A child with a write scope cannot write past it with a command
    Given the model answers "^Tidy" with: call run_command {"command": "rm src/a.txt"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Tidy", "write_scope": ["docs/**"]}
    Then the child's result contains "Read-only file system"
    And "src/a.txt" exists

  Scenario: Deny rules still apply
    Given the setting tools.deny is ["Bash(rm:*)"]
    When the model runs: rm src/a.txt
    Then the result contains "permission not granted"
    And "src/a.txt" exists

  Scenario: A command that needs the host asks, and runs outside
    When the model calls run_command {"command": "touch {outside}/made", "needs": "host"}
    Then the user is asked "Run: run_command: touch *"
    And the prompt contains "runs outside the sandbox"
    When the user answers allow
    Then "{outside}/made" exists

  Scenario: A command that needs the network asks, and keeps the sandbox
    Given the file "dial.sh" holds 'url={server}; exec 3<>"/dev/tcp/127.0.0.1/${url##*:}" && echo reached'
    When the model runs: bash dial.sh
    Then the result contains "Connection refused", 'needs: "network"'
    When the model calls run_command {"command": "bash dial.sh; touch {outside}/made", "needs": "network"}
    Then the user is asked "Run: run_command: bash dial.sh*"
    And the prompt contains "it needs the network"
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then the result contains "reached"
    And "{outside}/made" does not exist

  Scenario: Undo restores what a turn's commands did, ignored files included
    Given the file "local.db" holds "rows"
    When the model replies:
      """
      call run_command {"command": "rm local.db; echo two > src/a.txt"}
      call run_command {"command": "touch made"}
      """
    And the turn ends with end_turn
    And the user says "/undo"
    Then the file "local.db" reads "rows"
    And the file "src/a.txt" reads "one\n"
    And "made" does not exist

  Scenario: Undo leaves alone what the user did during the turn
    Given the file "old.txt" holds "old"
    When the model replies:
      """
      call run_command {"command": "touch made"}
      call read {"path": "{outside}"}
      call write {"path": "written", "content": "x"}
      call run_command {"command": "touch later"}
      """
    And the user is asked "Run: read: *"
    And the operator meanwhile runs: echo mine > src/a.txt; echo mine > new.txt; rm old.txt
    And the user answers reject
    And the turn ends with end_turn
    And the user says "/undo"
    Then the file "src/a.txt" reads "mine\n"
    And "new.txt" exists
    And "old.txt" does not exist
    And "made" does not exist
    And "written" does not exist
    And "later" does not exist

  Scenario: Undo first names a file that both the user and a command changed
    When the model replies:
      """
      call run_command {"command": "true"}
      call read {"path": "{outside}"}
      call run_command {"command": "echo two >> src/a.txt"}
      """
    And the user is asked "Run: read: *"
    And the operator meanwhile runs: echo mine >> src/a.txt
    And the user answers reject
    And the turn ends with end_turn
    And the user says "/undo"
    Then the answer contains "If you edited these files", "src/a.txt"
    And the file "src/a.txt" reads "one\nmine\ntwo\n"
    When the user says "/undo"
    Then the file "src/a.txt" reads "one\n"

  Scenario: Undo does not delete a secret file that moved with its folder
    Given the file "src/.env" holds "only-copy"
    When the model runs: mv src moved
    And the turn ends with end_turn
    And the user says "/undo"
    Then the file "src/a.txt" reads "one\n"
    And the file "moved/.env" reads "only-copy"

  Scenario: A landing and the commands before it are undone one after the other
    Given the model answers "^Add" with: call write {"path": "src/b.txt", "content": "two"}
    When the model replies:
      """
      call run_command {"command": "touch made"}
      call spawn_agent {"agent": "general", "prompt": "Add", "isolation": "worktree", "verify": "test -e src/b.txt"}
      call land {"check": "test -e made"}
      """
    Then the file "src/b.txt" reads "two"
    When the user says "/undo"
    Then "src/b.txt" does not exist
    And "made" exists
    When the user says "/undo"
    Then "made" does not exist

  Scenario: Undo works outside git, and after the agent was killed in mid-turn
    Given the operator has run: rm -rf .git
    When the model replies:
      """
      call run_command {"command": "rm -r src"}
      call read {"path": "{outside}"}
      """
    And the user is asked "Run: read: *"
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the user says "/undo"
    Then the answer contains "If you edited these files", "src/a.txt"
    When the user says "/undo"
    Then the file "src/a.txt" reads "one\n"
    And ".claude" does not exist

  Scenario: A background command stays fenced in after its turn, and can be undone
    Given a woken model replies: say Seen.
    When the model calls run_command {"command": "echo ready; until [ -e go ]; do sleep 0.02; done; rm src/a.txt; touch .claude/made", "background": true}
    And the turn ends with end_turn
    And the log of bg_1 shows "ready\n"
    And the model replies:
      """
      call write {"path": "go", "content": "now"}
      call background_wait {"task_id": "bg_1"}
      """
    And the turn ends with end_turn
    Then the log of bg_1 shows "Read-only file system"
    When the user says "/undo"
    Then the answer contains "If you edited these files", "src/a.txt"
    When the user says "/undo"
    Then the file "src/a.txt" reads "one\n"

  Scenario: A daemon that a command left stays fenced in after the turn
    Given the file "daemon.sh" holds "echo > /tmp/up; read line < /tmp/go; mkdir src/.claude; echo > /tmp/up"
    When the model runs: mkfifo /tmp/up /tmp/go; setsid sh daemon.sh > /dev/null 2>&1 & read < /tmp/up
    And the turn ends with end_turn
    Then ".claude" exists
    When the model runs: echo > /tmp/go; read < /tmp/up
    Then "src/.claude.disabled" exists

  Scenario: What is too large for the snapshot is read-only
    Given the operator has run: truncate -s 33M big.db
    When the model runs: rm big.db
    Then the result contains 'needs: "host"'
    And "big.db" exists

  Scenario: Without a snapshot the command asks
    Given the file "{home}/snapshots" holds "in the way"
    When the model runs: rm src/a.txt
    Then the user is asked "Run: run_command: rm src/a.txt"
    And the prompt contains "/undo could not take it back"

  Scenario: In plan mode no command changes the workspace unasked, in bypass too
    Given the setting tools.permission_mode is bypass
    And the setting tools.command_allowlist is [touch]
    And the user sets mode to "plan"
    When the model runs: cat src/a.txt; rm src/a.txt
    Then the result contains "one", "Read-only file system"
    When the subagent "general" runs: rm src/a.txt
    Then the child's result contains "Read-only file system"
    And the user was not asked
    When the model calls run_command {"command": "touch made", "needs": "host"}
    Then the user is asked "Run: run_command: touch made"
    And the choices are exactly "allow", "reject"

  Scenario: A change of mode reaches the model as news, and resets no cache
    Given the setting tools.permission_mode is accept_edits
    When the model replies: say Hello.
    Then every request lacks "sandbox", '"needs"'
    When the user sets permission_mode to "sandbox"
    And the model runs: touch made
    Then the request contains "Commands now run in a sandbox"
    And "made" exists
    And each request extends the one before it in its session
