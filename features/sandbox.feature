@sandbox
Feature: What a sandboxed command can reach
  Commands in a sandbox may run unasked, so they must be unable to take anything out of the machine
  or to change anything but the project. Builds and tests have to work there all the same.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the file ".gitignore" holds "node_modules\n"
    And the fixture "sockets" is copied to "."
    And the workspace is a git repository

  Scenario: Two children serve the same port, and each reaches its own
    Given the model answers "^Serve left" with:
      """
      call run_command {"command": "setsid -w python3 serve left >/dev/null 2>&1"}
      gather 2
      and call run_command {"command": "cat </dev/tcp/127.0.0.1/3000"}
      """
    And the model answers "^Serve right" with:
      """
      call run_command {"command": "setsid -w python3 serve right >/dev/null 2>&1"}
      gather 2
      and call run_command {"command": "cat </dev/tcp/127.0.0.1/3000"}
      """
    When the model replies:
      """
      call spawn_agent {"agent": "apart", "prompt": "Serve left"}
      and call spawn_agent {"agent": "apart", "prompt": "Serve right"}
      """
    Then the result for "Serve left" reads "left"
    And the result for "Serve right" reads "right"

  Scenario Outline: No server outside answers, but for the network that a call <asks>
    Given servers listen at "{outside}/db", "{user}/.cargo/registry/db", "{workspace}/../bin/db"
    When the operator runs: python3 reach {server} @{outside}/db {outside}/db {user}/.cargo/registry/db {workspace}/../bin/db
    Then stdout reads "open open open open open\n"
    When the subagent "apart" calls run_command {"command": "python3 reach {server} <abstract> {outside}/db {user}/.cargo/registry/db {workspace}/../bin/db"<needs>}
    Then the child's result contains "<answers>"

    Examples:
      | asks             | needs                | abstract      | answers                  |
      | does not ask for |                      | @{outside}/db | shut shut shut shut shut |
      | asks for         | , "needs": "network" |               | open shut shut shut      |

  @landlock @linux_6_12
  Scenario: The host's network does not bring its abstract sockets along
    Given servers listen at "{outside}/db"
    When the subagent "apart" calls run_command {"command": "python3 reach {server} @{outside}/db", "needs": "network"}
    Then the child's result contains "open shut"

  Scenario: Keys and other projects are out of sight, and toolchains are not
    Given the file "{user}/.ssh/id_ed25519" holds "planted"
    And the file "{user}/.cargo/credentials.toml" holds "planted"
    And the file "{user}/other/main.rs" holds "planted"
    And the file "{outside}/note" holds "planted"
    And the file "{user}/.npmrc" holds "registry=https://me:planted@mirror.test\n//mirror.test/:_authToken=planted\n"
    And the file "{user}/.kit/lib/answer" holds "from the toolchain"
    And the file "{user}/.kit/bin/tool" holds "#!/bin/sh\ncat ~/.kit/lib/answer"
    And the operator has run: chmod +x ~/.kit/bin/tool && git config --global github.token planted
    And the variable PATH is "{user}/.kit/bin:{user}/.cargo/bin:/usr/bin:/bin"
    And the variable DATABASE_URL is "planted"
    And the variable RUSTFLAGS is "-Copt-level=1"
    When the subagent "apart" runs: grep -r plante[d] {user} {outside}; cat {home}/config.yaml ~/.npmrc; env; git config user.name; tool
    Then the child's result contains "registry=https://mirror.test\n", "RUSTFLAGS=-Copt-level=1", "test\nfrom the toolchain"
    And the child's result contains "config.yaml: No such file"
    And the child's result lacks "planted"

  Scenario: What it writes outside the project stays in the sandbox
    Given the file "{user}/.cargo/registry/crate" holds "cached\n"
    When the subagent "apart" replies:
      """
      call run_command {"command": "echo more >> ~/.cargo/registry/crate && echo home > ~/made && echo temporary > /tmp/made"}
      call run_command {"command": "cat ~/.cargo/registry/crate ~/made"}
      call read {"path": "/tmp/made"}
      """
    Then the child's results contain "cached\nmore\nhome", "1\ttemporary"
    And the file "{user}/.cargo/registry/crate" reads "cached\n"
    And "{user}/made" does not exist
    And no worktree, branch or temporary folder is left

  Scenario: The settings let more in, and a cache stays private even if it is listed
    Given the settings: {tools: {sandbox: {readable: ["~/library"], writable: ["{outside}", "~/.cache/pip"], variables: [DATABASE_URL]}}}
    And the file "{user}/library/code" holds "shared\n"
    And the file "{user}/.cache/pip/wheel" holds "cached\n"
    And the variable DATABASE_URL is "listed"
    When the subagent "apart" runs: cat ~/library/code; echo $DATABASE_URL > {outside}/made; rm ~/.cache/pip/wheel ~/library/code
    Then the child's result contains "shared\n", "library/code*Read-only file system"
    And the file "{outside}/made" reads "listed\n"
    And "{user}/.cache/pip/wheel" exists

  Scenario: It holds no capability, and has nothing of coddy's
    When the subagent "apart" replies:
      """
      call run_command {"command": "grep -E '^(Cap|NoNew)' /proc/self/status; ls /proc/self/fd | xargs; cat /proc/[0-9]*/comm"}
      call run_command {"command": "unshare -Ur true || echo no namespace; ls /proc/1/root || echo no holder; test -w /proc/sys/kernel/hostname || echo no settings; test -s /etc/shadow || echo no passwords; python3 -c 'import socket; socket.socket(socket.AF_PACKET)'"}
      """
    Then the child's results contain "\t0000000000000000\n" 5 times
    And the child's results contain "NoNewPrivs:\t1\n0 1 2 3\ncoddy-sandbox\n"
    And the child's result contains "no namespace", "no holder", "no settings", "no passwords", "Address family not supported"

  Scenario Outline: A command ends as it would outside: <command>
    When the subagent "apart" runs: <command>
    Then the child's result contains "<outcome>"

    Examples:
      | command              | outcome               |
      | exit 7               | exit code 7           |
      | kill -TERM -- -$$    | killed by signal 15   |
      | ls missing; echo end | ls missing*2          |
      | sleep 600 & echo end | background: true      |

  Scenario: A cancel ends a command that would lead a group of its own
    Given a command linger that runs until it is killed
    And the setting tools.permission_mode is sandbox
    When the model runs: timeout 600 linger
    And linger has started
    And the user cancels
    Then no process of linger is left

  Scenario: A daemon dies when coddy is killed
    Given a command linger that runs until it is killed
    When the subagent "apart" replies:
      """
      call run_command {"command": "setsid -w sh -c 'linger >/dev/null 2>&1 &'"}
      stall
      """
    And linger has started
    And the agent is killed with SIGKILL
    Then no process of linger is left

  Scenario: File tools work in ignored folders, and a link there leads where it does for a command
    Given the file "node_modules/left/index.js" holds "module\n"
    And the file "{outside}/note" holds "planted"
    And the settings: {tools: {deny: ["Read(/{outside}/**)", "Edit(/{workspace}/node_modules/fixed/**)"]}}
    And the operator has run: ln -s {workspace} node_modules/app && ln -s {outside} node_modules/out
    When the subagent "apart" replies:
      """
      call edit {"path": "{workspace}/node_modules/left/index.js", "old_string": "module", "new_string": "patched"}
      call write {"path": "node_modules/app/made.txt", "content": "through the link\n"}
      call write {"path": "node_modules/fixed/index.js", "content": "denied\n"}
      call read {"path": "node_modules/out/note"}
      call grep {"pattern": "patched|plante.", "path": "node_modules"}
      call glob {"pattern": "{workspace}/node_modules/**/*.js"}
      call run_command {"command": "cat index.js {workspace}/made.txt; pwd; ls ..", "cwd": "{workspace}/node_modules/left"}
      """
    Then the child's results contain "Edited node_modules/left/index.js", "node_modules/left/index.js:1:patched\nnode_modules/left/index.js\n"
    And the child's result reads "patched\nthrough the link\n{workspace}/node_modules/left\napp\nleft\nout*"
    And the child's results lack "planted", "Created node_modules/fixed"
    And the file "node_modules/left/index.js" reads "module\n"
    And "made.txt" does not exist

  Scenario: Where the system allows no namespace, the user learns the cause and the remedy
    Given the model answers "Delegate" with: call spawn_agent {"agent": "apart", "prompt": "Look"}
    And the model answers "Look" with: call run_command {"command": "cat a.txt"}
    When the operator runs: unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && coddy -p Delegate 2>&1'
    Then stdout contains "no sandbox here*user namespaces are turned off*sysctl user.max_user_namespaces"
    And the child's result contains "one"
