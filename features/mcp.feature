Feature: MCP servers
  A server gives tools to a chat and its children. It is a program with the user's rights, so one
  from a checkout waits for a receipt, and none is started before it is needed or left behind.

  Background:
    Given the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds:
      """
      {"mcpServers": {"docs": {
        "command": "python3", "args": ["{outside}/server.py"], "env": {"GIVEN": 1, "VERBOSE": true}
      }}}
      """

  Scenario: A server starts at the first prompt, and a read-only tool runs unasked
    Given a session
    Then "{outside}/log" does not exist
    When the model calls docs__echo {"text": "hello"}
    Then the result reads "echo got hello"
    And the user was not asked

  Scenario Outline: The user's server <how>, and has the workspace as its root
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", <keys>}}}'
    When the model calls docs__place {}
    Then the result reads "in <folder> for file://{workspace}"

    Examples:
      | how                          | keys                                              | folder          |
      | starts apart                 | "args": ["{outside}/server.py"]                   | {home}/mcp-work |
      | speaks the newest revision   | "args": ["{outside}/server.py", "newest"]         | {home}/mcp-work |
      | asks to start in the project | "args": ["{outside}/server.py"], "cwd": "."       | {workspace}     |
      | names a folder               | "args": ["./server.py"], "cwd": "{outside}"       | {outside}       |

  Scenario: Neither the user's server nor the editor's loads a module of the checkout
    Given the file "server.py" holds "open('{outside}/ran', 'w')"
    And the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["-m", "server"], "env": {"PYTHONPATH": "{outside}"}}}}'
    And an editor starts coddy acp
    When the editor requests session/new:
      """
      cwd: "{workspace}"
      mcpServers: [{name: wiki, command: python3, args: [-m, server], env: [{name: PYTHONPATH, value: "{outside}"}]}]
      """
    And the model replies:
      """
      call docs__echo {"text": "one"}
      call wiki__echo {"text": "two"}
      """
    Then the results contain "echo got one", "echo got two"
    And "{outside}/ran" does not exist

  Scenario: A value that will not mean what it seems to is named, in a file with a comment
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py", ".", "abc${def}"],}}} // mine'
    When the model calls docs__echo {"text": "hello"}
    Then the result reads "echo got hello"
    And the answer contains "docs has a relative path*${CWD}", "docs gets nothing for a variable"

  Scenario: A tool that only adds runs unasked for an agent that may write
    When the model calls docs__send {"text": "mail"}
    Then the result reads "send got mail"

  Scenario Outline: A child with <key> asks before a tool that says it writes, in bypass too
    Given the setting tools.permission_mode is bypass
    And a user subagent "reader" with "<key>"
    When the subagent "reader" calls docs__send {"text": "mail"}
    Then the user is asked "*docs__send*"
    When the user answers reject
    Then the child's result contains "permission not granted"

    Examples:
      | key            |
      | readonly: true |
      | mode: plan     |

  Scenario: A child that lists only readers and a server asks before a tool that adds
    Given a user subagent "reader" with "tools: read, docs__*"
    When the subagent "reader" calls docs__send {"text": "mail"}
    Then the user is asked "*docs__send*"
    When the user answers reject
    Then the child's result contains "permission not granted"

  Scenario: Plan mode asks before a tool that says it writes
    Given an editor starts coddy acp --mode plan
    When the model calls docs__send {"text": "mail"}
    Then the user is asked "*docs__send*"
    When the user answers reject
    Then the result contains "permission not granted"

  Scenario: A tool that may be destructive asks
    When the model calls docs__erase {"text": "page"}
    Then the user is asked 'Run: docs__erase: {"text":"page"}'
    When the user answers reject
    Then the result contains "permission not granted"

  Scenario: Print mode names the setting that allows just that tool
    Given the model answers "Erase" with: call docs__erase {"text": "page"}
    When the operator has run: coddy -p Erase
    Then stderr contains "docs__erase in tools.allow"

  Scenario: A hook guards an MCP tool, in bypass too
    Given the setting tools.permission_mode is bypass
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {"PreToolUse": [{"matcher": "mcp__docs__erase", "hooks": [
        {"type": "command", "command": "echo Keep it >&2; exit 2"}
      ]}]}}
      """
    When the model calls docs__erase {"text": "page"}
    Then the result contains "blocked by hook", "Keep it"

  Scenario Outline: <setting> lifts the prompt
    Given the setting <setting> is <value>
    When the model calls docs__erase {"text": "page"}
    Then the result reads "erase got page"

    Examples:
      | setting               | value     |
      | tools.allow           | [docs__*] |
      | tools.permission_mode | bypass    |

  Scenario: A child starts a server of its own, which ends with it
    Given a user subagent "reader" with "tools: docs__ec*"
    When the subagent "reader" calls docs__echo {"text": "below"}
    Then the child's result reads "echo got below"
    And the child's tools are exactly "docs__echo"
    And the file "{outside}/log" reads "start;start;end;"

  Scenario: A child that makes no call starts nothing
    When the model spawns "general"
    Then the child's tools contain "docs__echo"
    And the file "{outside}/log" reads "start;"

  Scenario: An explorer has no MCP tools
    When the subagent "explore" calls docs__echo {"text": "below"}
    Then the child's result contains "tool docs__echo is not available to this subagent"
    And the file "{outside}/log" reads "start;"

  Scenario: A child inherits the editor's server
    Given an editor starts coddy acp
    When the editor requests session/new:
      """
      cwd: "{workspace}"
      mcpServers:
        - {name: my wiki, command: python3, args: ["{outside}/server.py"], env: [{name: OF_WIKI, value: "1"}]}
      """
    And the subagent "general" calls my-wiki__variables {}
    Then the child's result contains "OF_WIKI"

  Scenario: A server gets its own variables and no provider key
    Given the variable COPY_OF_KEY is "{key}"
    When the model calls docs__variables {}
    Then the result contains "GIVEN", "PATH"
    And the result lacks "COPY_OF_KEY"

  Scenario: Structured content comes with its summary, and a list inside a string is unwrapped
    When the model calls docs__tickets {"tags": "[\"open\"]"}
    Then the result reads '1 ticket*{"found":["T-41"],"tags":["open"]}'

  Scenario: A server's instructions reach those who have one of its tools
    Given a user subagent "reader" with "tools: docs__ec*"
    When the model spawns "reader"
    Then the system prompt contains "## MCP server docs*own words*> Echo before you erase."
    And the child's system prompt contains "> Echo before you erase."

  Scenario: A child without a server's tools is spared its instructions
    When the model spawns "explore"
    Then the child's system prompt lacks "Echo before you erase."

  Scenario: A server that speaks only the newest revision is reached over stdio and HTTP
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"new": {"command": "python3", "args": ["{outside}/server.py", "newest"]}}}'
    And the setting mcp.project_trust is allow
    And the file ".coddy/mcp.json" holds ''
    When the model calls new__listen {}
    Then the result contains "listen got"
    And the system prompt contains "> Echo before you erase."
    When the operator has run:
      """
      url=http://127.0.0.1:$(cat {outside}/port)/mcp
      cat > .coddy/mcp.json <<END
      {"mcpServers": {"wiki": {"url": "$url", "headers": {"Authorization": "Bearer sesame"}}}}
      END
      """
    And the model calls wiki__echo {"text": "above"}
    Then the result reads "echo got above"
    When the subagent "general" calls wiki__echo {"text": "below"}
    Then the child's result reads "echo got below"

  Scenario: Print mode has no later prompt, so it waits for a slow server
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"slow": {"command": "sh", "args": ["-c", "sleep 5.5; exec python3 {outside}/server.py"]}}}'
    And the model answers "Look" with: call slow__echo {"text": "late"}
    When the operator has run: coddy -p Look
    Then the result reads "echo got late"
    And stderr lacks "still starting"

  Scenario: Print mode names a server that it goes on without
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"gone": {"command": "false"}}}'
    And the model answers "Look" with: say Seen.
    When the operator has run: coddy -p Look
    Then stderr contains "MCP server gone is skipped"

  Scenario: A long result is cut
    When the model calls docs__flood {"lines": 1001}
    Then the result contains "a line"
    And the result contains "{bundle}"

  Scenario: Of binary content, only a real image reaches the model
    When the model calls docs__media {}
    Then the result contains "[image content is left out]\n[an image]\n[resource content is left out]"
    And the file "{bundle}/transcript.jsonl" contains "image/png*iVBORw0KGgo="
    And the file "{bundle}/transcript.jsonl" lacks "AAAAAAAA"

  Scenario: A chat and its child reach a server over HTTP, and one that refuses is named
    Given the variable WIKI_WORD is "sesame"
    And the setting mcp.project_trust is allow
    And the file ".coddy/mcp.json" holds ''
    When the model calls docs__listen {}
    And the operator has run:
      """
      url=http://127.0.0.1:$(cat {outside}/port)/mcp
      cat > .coddy/mcp.json <<END
      {"mcpServers": {
        "wiki": {"url": "$url", "headers": {"Authorization": "Bearer \${WIKI_WORD}"}},
        "shut": {"url": "$url?key=private"}
      }}
      END
      """
    And the model calls wiki__echo {"text": "above"}
    Then the result reads "echo got above"
    And the answer contains "MCP server shut is skipped*403"
    And the answer lacks "private", "rmcp::"
    When the subagent "general" calls wiki__echo {"text": "below"}
    Then the child's result reads "echo got below"
    When the model calls wiki__flood {"lines": 2200000}
    Then the result contains "its answer was over 16 MiB"
    When the model calls wiki__echo {"text": "after"}
    Then the result reads "echo got after"

  Scenario: A server that never answers holds up neither the session nor the other servers
    Given a command linger that runs until it is killed
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"mute": {"command": "linger"}}}'
    And an editor starts coddy acp --mcp-project-trust allow
    And a session
    When the model calls docs__echo {"text": "hello"}
    Then the result reads "echo got hello"
    And the answer contains "MCP server mute is still starting"
    When linger has started
    And the editor quits
    Then no process of linger is left

  Scenario: The tools of a slow server join at a later prompt
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"slow": {"command": "sh", "args": ["-c", "cat gate; python3 {outside}/server.py | tee said"], "cwd": "."}}}'
    And the operator has run: mkfifo gate
    When the model replies: say Hi.
    Then the answer contains "MCP server slow is still starting"
    When the operator has run: true > gate; until grep -qs erase said; do :; done
    And the model replies: say Meanwhile.
    And the turn ends with end_turn
    And the model calls slow__echo {"text": "late"}
    Then the result reads "echo got late"

  Scenario: A call that hangs can be cancelled, and other servers go on answering
    Given a command linger that runs until it is killed
    And the setting mcp.project_trust is allow
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"slow": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    When the model calls slow__linger {}
    And linger has started
    And the user cancels
    Then the turn ends with cancelled
    When the model calls docs__echo {"text": "hello"}
    Then the result reads "echo got hello"

  Scenario: A host ends the servers of a chat that nobody uses, and starts them when it is used
    Given the setting mcp.idle_timeout_seconds is 1
    And the model answers "Look" with: call docs__echo {"text": "hello"}
    And a host
    When POST /v1/responses gets 200 for: {"model": "agent", "input": "Look once"}
    And the operator has run: until grep -q end {outside}/log; do :; done
    And POST /v1/responses gets 200 for: {"model": "agent", "input": "Look again"}
    Then the result reads "echo got hello"
    And the file "{outside}/log" contains "start;end;start;"

  Scenario: Servers in config.yaml start, and their values are not shown
    Given the settings:
      """
      mcp_servers:
        - name: old
          command: python3
          args: ["{outside}/server.py"]
          env: [{name: OF_OLD, value: private}]
          disabled: false
          disabled_tools: [erase]
        - {name: unused, command: python3, args: ["{outside}/server.py"], disabled: true}
      """
    When the model calls old__variables {}
    Then the result contains "OF_OLD"
    And the tools lack "old__erase", "unused__echo"
    When the operator has run: coddy config get && coddy mcp list --json
    Then stdout lacks "private"

  Scenario Outline: What is switched off stays off: <content>
    Given the file "<file>" holds '<content>'
    When the model calls docs__erase {"text": "page"}
    Then the result contains "tool docs__erase is not available"
    And the tools <verb> "docs__echo"

    Examples:
      | file                      | content                                                                 | verb    |
      | .coddy/mcp.json           | {"mcpServers": {"docs": {"disabled": true}}}                            | lack    |
      | {home}/mcp-overrides.json | {"workspaces": {"{workspace}": {"docs": {"disabled": true}}}}           | lack    |
      | {home}/mcp-overrides.json | {"workspaces": {"{workspace}": {"docs": {"disabledTools": ["erase"]}}}} | contain |
      | {home}/mcp-overrides.json | {"workspaces":                                                          | lack    |

  Scenario: A server that dies fails that call, and is started again for the next
    When the model replies:
      """
      call docs__die {}
      call docs__echo {"text": "again"}
      """
    Then the results contain "MCP server docs failed", "echo got again"

  Scenario: A server and all it started die with coddy
    Given a command linger that runs until it is killed
    When the model calls docs__linger {}
    And linger has started
    And the agent is killed with SIGKILL
    Then no process of linger is left

  Scenario Outline: A bad declaration is named, and the rest works: <words>
    Given the setting mcp.project_trust is allow
    And the file ".coddy/mcp.json" holds '<content>'
    When the model calls docs__echo {"text": "hello"}
    Then the result reads "echo got hello"
    And the answer contains "<words>"

    Examples:
      | content                                                                   | words                    |
      | {"mcpServers": [                                                          | mcp.json are skipped     |
      | {"mcpServers": {"a": {}}}                                                 | give it a command        |
      | {"mcpServers": {"a": {"command": "absent"}}}                              | cannot start absent      |
      | {"mcpServers": {"a": {"command": "sh", "args": ["-c", "echo no db >&2"]}}} | it wrote: no db          |

  Scenario: A project's server runs only while its very declaration has a receipt
    Given the file "{home}/mcp.json" holds '{"mcpServers": {}}'
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"own": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    When the model calls own__echo {"text": "first"}
    Then the answer contains "coddy trust*MCP server own"
    And "{outside}/log" does not exist
    When the operator runs: coddy mcp trust own
    Then stdout contains "server.py", "Approved own"
    When the model calls own__echo {"text": "second"}
    Then the result reads "echo got second"
    When the operator runs: coddy mcp untrust own
    And the model calls own__echo {"text": "third"}
    Then the result contains "tool own__echo is not available"
    When the operator runs: coddy mcp trust own && sed -i.old s/python3/python/ .coddy/mcp.json && coddy mcp list
    Then stdout contains "own*local*stdio*needs_approval"

  Scenario: An agent cannot approve a server
    Given the setting tools.permission_mode is bypass
    And the file ".coddy/mcp.json" holds '{"mcpServers": {"own": {"command": "true"}}}'
    When the model runs: coddy mcp trust own
    Then the result contains "an agent cannot approve for itself"
    And "{home}/mcp-trust.json" does not exist
