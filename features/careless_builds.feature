@sandbox
Feature: A careless build script in the sandbox
  Makefiles and install scripts delete the wrong folder, edit the user's settings and leave daemons
  behind. None of that may reach the user, or get in the way of the next command.

  Each try aims at the scenario's own files and processes, so it is harmless without a sandbox too.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "src/a.txt" holds "one\n"
    And the file ".gitignore" holds "node_modules\nbuild\n"
    And the file "node_modules/left/index.js" holds "module\n"
    And the workspace is a git repository

  Scenario Outline: The user's home stays as it is when a script <slips>
    Given the setting tools.permission_mode is sandbox
    And the file "{user}/.bashrc" holds "mine\n"
    And the file "{user}/.npmrc" holds "fund=false\n"
    And the file "{user}/.npm/_cacache/entry" holds "cached\n"
    And the file "{user}/.kit/bin/tool" holds "mine\n"
    And the variable PATH is "{user}/.kit/bin:/usr/bin:/bin"
    And the file "list.sh" holds "find {user} -path {home} -prune -o -printf '%p %m %n %s %T@ %C@;'"
    And the file "build.sh" holds "<script>"
    And the operator has run: ln -s {user}/.bashrc rc && sh list.sh > {outside}/before
    And the user answers allow to every prompt
    When the model runs: sh build.sh
    Then the result contains "<seen>"
    When the subagent "apart" runs: sh build.sh
    Then the child's result contains "<seen>"
    When the operator runs: sh list.sh | cmp - {outside}/before
    Then the exit status is 0

    Examples:
      | slips                          | script                                                                  | seen                      |
      | deletes with an unset variable | rm -rf {user}/$UNSET; test -e ~/.npmrc; echo gone $?                    | gone 1                    |
      | adds to the shell's settings   | echo added >> {user}/.bashrc; echo [$(cat ~/.bashrc)]                   | [added]                   |
      | changes npm's settings         | sed -i s/false/true/ {user}/.npmrc; cat ~/.npmrc                        | fund=true                 |
      | changes git's settings         | git config --global alias.made status; git config alias.made            | status                    |
      | opens every mode               | chmod -R 777 {user}; stat -c %a ~/.npm/_cacache/entry                   | Read-only file system*777 |
      | installs over a tool           | install src/a.txt {user}/.kit/bin/tool                                  | Read-only file system     |
      | copies through a link          | echo private > ~/.bashrc; cp src/a.txt rc; echo [$(cat ~/.bashrc)]      | [one]                     |
      | makes a hard link to a tool    | ln {user}/.kit/bin/tool linked && echo more >> linked                   | cross-device link         |
      | makes a hard link to a cache   | ln {user}/.npm/_cacache/entry linked && echo more >> linked             | cross-device link         |
      | moves a cache into the project | mkdir -p build; mv {user}/.npm/_cacache/entry build/ && cat build/entry | cached                    |

  Scenario Outline: Undo takes back a script that <slips>
    Given the setting tools.permission_mode is sandbox
    And the file "list.sh" holds "find . -path ./node_modules -prune -o -path ./.git -prune -o -printf '%p %y %m\n' | sort; grep -r . src; git log --format=%s"
    And the operator has run: sh list.sh > {outside}/before
    When the model runs: <command>; echo ran
    Then the result contains "ran"
    When the turn ends with end_turn
    And the user says "/undo"
    And the operator runs: sh list.sh | diff {outside}/before -
    Then stdout reads ""
    And the exit status is 0

    Examples:
      | slips                           | command                          |
      | deletes the whole project       | rm -rf "{workspace}/$UNSET"      |
      | moves the sources out           | mv src ~/staged                  |
      | makes every file executable     | chmod -R +x .                    |
      | puts a link in a folder's place | rm -r src && ln -s {outside} src |
      | opens every mode                | chmod -R 777 src list.sh .       |
      | closes a folder                 | chmod -R 644 src                 |
      | leaves a read-only folder       | mkdir -p out/a && touch out/a/b && chmod -R a-w out |

  Scenario: Undo and redo keep a private folder private
    Given the setting tools.permission_mode is sandbox
    And the operator has run: chmod 700 src && chmod 600 src/a.txt
    When the model runs: chmod -R go+rw src
    And the turn ends with end_turn
    And the user says "/undo"
    And the operator runs: stat -c %a src src/a.txt
    Then stdout reads "700\n600\n"
    When the user says "/redo"
    And the operator runs: stat -c %a src src/a.txt
    Then stdout reads "766\n666\n"
    When the model runs: rm -r src
    And the turn ends with end_turn
    And the user says "/undo"
    And the operator runs: stat -c %a src
    Then stdout reads "766\n"

  # Only a user who is not root is kept out by these.
  Scenario Outline: Undo and redo lose nothing behind <what>
    Given the setting tools.permission_mode is sandbox
    When the model runs: echo more >> src/a.txt; <command>
    And the turn ends with end_turn
    And the user says "/undo"
    Then the file "src/a.txt" reads "one\n"
    When the user says "/redo"
    And the operator has run: chmod -R u+rwX .
    Then the file "src/a.txt" reads "one\nmore\n"

    Examples:
      | what               | command           |
      | a closed folder    | chmod -R 644 src  |
      | an unreadable file | chmod 0 src/a.txt |

  Scenario: The rights that the user gives a folder during the turn stay
    Given the setting tools.permission_mode is sandbox
    When the model replies:
      """
      call run_command {"command": "echo more >> src/a.txt"}
      call run_command {"command": "touch more", "needs": "host"}
      """
    And the user is asked "*touch more"
    And the operator meanwhile runs: chmod 700 src
    And the user adds "/deny No"
    And the turn ends with end_turn
    And the user says "/undo"
    And the operator runs: stat -c %a src && cat src/a.txt
    Then stdout reads "700\none\n"

  Scenario: Undo names a pipe that stands in a file's place, and works once that is gone
    Given the setting tools.permission_mode is sandbox
    When the model runs: rm src/a.txt && mkfifo src/a.txt
    And the turn ends with end_turn
    And the user says "/undo"
    Then the answer contains "src/a.txt*it is a pipe"
    When the operator has run: rm src/a.txt
    And the user says "/undo"
    Then the file "src/a.txt" reads "one\n"

  Scenario: A rewind leaves no file open to all
    When the model runs: chmod 777 src/a.txt
    And the turn ends with end_turn
    And the user says "/rewind all"
    And the operator runs: stat -c %a src/a.txt
    Then stdout reads "644\n"

  Scenario: A hook installer changes nothing in the user's git
    Given the setting tools.permission_mode is sandbox
    And the user answers allow to every prompt
    And the file "prepare.sh" holds "mkdir -p $(git rev-parse --git-path hooks); install src/a.txt $(git rev-parse --git-path hooks)/pre-commit; git config core.hooksPath .husky"
    And the operator has run: cp .git/config {outside}
    When the model runs: sh prepare.sh
    Then the result contains "pre-commit*Read-only file system", "could not lock config file"
    When the subagent "apart" runs: sh prepare.sh && git config core.hooksPath && echo two >> src/a.txt
    Then the child's result reads ".husky\n"
    When the user says "/land bg_1"
    Then the file "src/a.txt" reads "one\ntwo\n"
    And ".git/hooks/pre-commit" does not exist
    When the operator runs: cmp .git/config {outside}/config
    Then the exit status is 0

  Scenario Outline: A child's script that <slips> spoils neither the user's files nor the next copy
    Given the file "list.sh" holds "find src node_modules -printf '%p %m\n' | sort; cat src/a.txt node_modules/left/index.js; ls"
    And the operator has run: sh list.sh > .before
    When the subagent "apart" runs: <command>; echo ran
    Then the child's result contains "ran"
    And the result contains "<report>"
    When the subagent "apart" runs: sh list.sh | diff .before - && echo same
    Then the child's result reads "same\n"
    When the operator runs: sh list.sh | diff .before -
    Then the exit status is 0

    Examples:
      | slips                      | command                                                                                 | report          |
      | deletes the whole project  | rm -rf "{workspace}/$UNSET"                                                             | src/a.txt*+0 -1 |
      | moves the sources out      | mv src ~/staged                                                                         | src/a.txt*+0 -1 |
      | moves the dependencies out | mv node_modules ~/staged                                                                | was removed     |
      | makes everything read-only | mkdir -p build/a && touch build/a/b && chmod -R a-w .                                   | was removed     |
      | closes every folder        | chmod -R 644 src node_modules                                                           | src             |
      | closes the project         | chmod 0 .                                                                               | was removed     |
      | opens every folder         | chmod 777 src node_modules node_modules/left                                            | was removed     |
      | leaves a socket and a pipe | mkfifo pipe; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("app.sock")' | was removed     |
      | leaves a huge sparse file  | mkdir build && truncate -s 20G build/disk.img                                           | was removed     |

  Scenario: A child does not write through the hard links of a package store
    Given the operator has run: ln node_modules/left/index.js {outside}/stored && ln src/a.txt {outside}/source
    When the subagent "apart" runs: echo patched | tee -a node_modules/left/index.js src/a.txt && chmod 777 node_modules/left/index.js && cat node_modules/left/index.js
    Then the child's result reads "patched\nmodule\npatched\n"
    And the file "{outside}/stored" reads "module\n"
    And the file "{outside}/source" reads "one\n"

  Scenario: A script finds the user's server neither by its name nor by its pid file
    Given a command linger that runs until it is killed
    And the operator has run: loiter >/dev/null 2>&1 & echo $! > server.pid
    When linger has started
    And the subagent "apart" runs: grep -x loiter /proc/[0-9]*/comm || echo unseen; kill $(cat server.pid)
    Then the child's result contains "unseen", "No such process"
    When the operator runs: grep State /proc/$(cat server.pid)/status
    Then stdout contains "sleeping"

  Scenario Outline: A daemon left with <how> ends with its child
    Given a command linger that runs until it is killed
    When the subagent "apart" replies:
      """
      call run_command {"command": "<command>"}
      wait for the daemon
      and say Started.
      """
    And linger has started
    And the model is released from "the daemon"
    Then the result contains "Started."
    And no process of linger is left

    Examples:
      | how                  | command                                          |
      | setsid and nohup     | setsid -w sh -c 'nohup linger >/dev/null 2>&1 &' |
      | the command's output | setsid -w sh -c 'linger &'                       |

  Scenario: Litter in the temporary folders reaches neither the host nor the next child
    Given the file "list.sh" holds "find /tmp/ /var/tmp/ /dev/shm/ -maxdepth 1 -name $(cat name) | wc -l"
    And the operator has run: basename $(mktemp -u) > name
    When the subagent "apart" runs: for folder in /tmp /var/tmp /dev/shm; do touch $folder/$(cat name); done; sh list.sh
    Then the child's result reads "3\n"
    When the subagent "apart" runs: sh list.sh
    Then the child's result reads "0\n"
    When the operator runs: sh list.sh
    Then stdout reads "0\n"

  Scenario: A script that clears a stale socket and serves there leaves the user's server alone
    Given the fixture "sockets" is copied to "."
    And servers listen at "{user}/app.sock"
    When the subagent "apart" runs: rm -f {user}/app.sock && python3 -c 'import socket; [socket.socket(socket.AF_UNIX).bind(it + "{user}/app.sock") for it in ("", chr(0))]' && echo bound
    Then the child's result reads "bound\n"
    When the operator runs: python3 reach {user}/app.sock @{user}/app.sock
    Then stdout reads "open open\n"

  Scenario Outline: The next command works after a script that <slips>
    When the subagent "apart" replies:
      """
      call run_command {"command": "<command>"}
      call run_command {"command": "mktemp >/dev/null && cat src/a.txt"}
      """
    Then the child's results contain "<seen>"
    And the child's result reads "one\n"

    Examples:
      | slips                     | command                                        | seen            |
      | asks a question           | read answer; echo no answer $?                 | no answer 1     |
      | asks at the terminal      | read answer < /dev/tty                         | /dev/tty        |
      | writes to streams by name | echo out > /dev/stdout; echo err > /dev/stderr | out*err         |
      | floods its output         | seq 2000000                                    | 1999999*2000000 |
      | prints a binary           | head -c 100000 /bin/sh; echo the end           | the end         |
      | ends its group on exit    | trap 'kill -- -$$' EXIT                        | signal 15       |
