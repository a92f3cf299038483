Feature: Deny and ask rules
  A project says in its Claude Code settings what no agent may touch, and the user in tools.deny.
  Such rules only narrow, so they hold unapproved, in bypass and at every depth.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "private.txt" holds "needle NOT-FOR-MODELS"
    And the file "src/open.txt" holds "needle open"
    And the file "lock.txt" holds "locked"
    And the file ".claude/settings.json" holds:
      """
      {"permissions": {
        "deny": ["Read(./private.txt)", "Edit(/lock.txt)", "Bash(git push:*)", "Bash(rm *)"],
        "ask": ["Bash(touch *)", "Read(notes/**)"]
      }}
      """

  Scenario Outline: A denied call is refused with its rule and file: <call>
    Given the operator has run: ln -s private.txt link
    When the model calls <call>
    Then the result contains "permission not granted", "<rule>", ".claude/settings.json"
    And the result lacks "NOT-FOR-MODELS"
    And the user was not asked
    And the file "lock.txt" reads "locked"

    Examples:
      | call                                                        | rule                |
      | read {"path": "private.txt"}                                | Read(./private.txt) |
      | read {"path": "link"}                                       | Read(./private.txt) |
      | grep {"pattern": "needle", "path": "src/../private.txt"}    | Read(./private.txt) |
      | write {"path": "private.txt", "content": ""}                | Read(./private.txt) |
      | write {"path": "lock.txt", "content": ""}                   | Edit(/lock.txt)     |
      | run_command {"command": "true && echo $(git -C . push)"}    | Bash(git push:      |
      | run_command {"command": "env A=1 timeout 5 /bin/rm link"}   | Bash(rm             |
      | run_command {"command": "touch a; bash -c 'ls; rm link'"}   | Bash(rm             |
      | run_command {"command": "cd src && cat ../priv*"}           | Read(./private.txt) |
      | run_command {"command": "cat < link"}                       | Read(./private.txt) |
      | run_command {"command": "grep -r needle ."}                 | Read(./private.txt) |
      | run_command {"command": "echo > lock.txt"}                  | Edit(/lock.txt)     |
      | run_command {"command": "sed -i s/l/r/ lock.txt"}           | Edit(/lock.txt)     |

  Scenario: What no rule names runs unasked
    When the model runs: echo rm private.txt && cat lock.txt && grep -r needle src
    Then the result contains "rm private.txt", "locked", "needle open"
    And the user was not asked

  Scenario: A search that is limited to other kinds of file runs
    Given the file "a.py" holds "needle in code"
    When the model runs: grep -rn needle --include='*.py' .
    Then the result contains "needle in code"
    And the user was not asked

  Scenario Outline: A filter that may let a denied file in does not help: <line>
    When the model runs: <line>
    Then the result contains "permission not granted", "Read(./private.txt)"

    Examples:
      | line                                            |
      | grep -r needle --include='*.py' --include=*.txt |
      | grep -r needle --include='*.py' --include='p*'  |
      | grep -r needle --exclude=b --include='*.py'     |
      | grep -r -e needle -e --include='*.py'           |
      | grep -r -- --include='*.py'                     |
      | rg needle -g '!*.py'                            |

  Scenario Outline: Taking a whole folder asks if it holds a denied file: <line>
    Given the setting tools.deny is ["Read(./conf/db/key.txt)"]
    And the file "conf/db/key.txt" holds "key"
    And the user answers reject to every prompt
    When the model runs: <line>
    Then the user was asked <prompts> times
    And "conf/db/key.txt" exists

    Examples:
      | line                             | prompts |
      | /bin/cp -r conf copy             | 1       |
      | cd src && cp -a ../conf/ copy    | 1       |
      | tar czf all.tgz .                | 1       |
      | mv conf old                      | 1       |
      | cp -r src conf && mv src conf/db | 0       |
      | tar czf src.tgz src              | 0       |

  Scenario: Removing a folder asks if it holds a denied file
    Given the file ".claude/settings.json" holds '{"permissions": {"deny": ["Edit(src/*.txt)"]}}'
    When the model runs: rm -rf src
    And the user answers reject
    Then "src/open.txt" exists

  Scenario: Searches and listings skip denied files, and those that would ask
    Given the file "notes/plan.txt" holds "needle"
    When the model replies:
      """
      call grep {"pattern": "needle"}
      call glob {"pattern": "**/*.txt"}
      call print_tree {}
      call read {"path": "."}
      """
    Then the results contain "open.txt"
    And the results lack "private.txt", "plan.txt"
    When the model calls grep {"pattern": "needle", "path": "notes"}
    And the user answers allow
    Then the result contains "plan.txt"

  Scenario: Neither the allowlist nor a hook lifts a rule, and an ask rule offers no grant
    Given the setting tools.command_allowlist is ["*"]
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {"PreToolUse": [{"hooks": [{"type": "command",
        "command": "echo '{\"hookSpecificOutput\": {\"permissionDecision\": \"allow\"}}'"}]}]}}
      """
    When the model runs: rm src/open.txt
    Then "src/open.txt" exists
    When the model runs: touch made
    Then the user is asked "*touch made"
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then "made" exists

  Scenario: A line that hides its program asks
    When the model runs: tool=rm; $tool src/open.txt
    And the user answers reject
    Then "src/open.txt" exists

  Scenario: A child in a worktree obeys rules that were never committed
    Given the workspace is a git repository
    And the file ".claude/settings.local.json" holds '{"permissions": {"deny": ["Read(/src/**)"]}}'
    And a user subagent "apart" with "isolation: worktree"
    When the subagent "apart" calls read {"path": "src/open.txt"}
    Then the child's result contains "Read(/src/", "settings.local.json"

  Scenario: A session in a subfolder obeys the project's rules
    Given the model answers "Look" with: call read {"path": "../private.txt"}
    When the operator has run: cd src && coddy -p Look
    Then the result contains "Read(./private.txt)"

  Scenario: Denied attachments and instruction files are left out
    Given the operator has run: ln -s private.txt AGENTS.md
    And the model answers "Look" with: say Seen.
    When the user sends the blocks:
      """
      - {type: text, text: Look}
      - {type: resource, resource: {uri: "file://{workspace}/priv%61te.txt#L1:1", text: NOT-FOR-MODELS}}
      """
    Then the request lacks "NOT-FOR-MODELS"
    And the updates contain "private.txt is left out", "AGENTS.md is left out: the rule Read"

  Scenario Outline: tools.deny takes the same rules, and coddy's names: <rule>
    Given the setting tools.deny is ["<rule>"]
    And the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    When the model calls <call>
    Then the result contains "the rule <rule> in tools.deny"

    Examples:
      | rule                       | call                                              |
      | print_tree                 | print_tree {}                                     |
      | run_command(ls)            | run_command {"command": "ls"}                     |
      | Task(Explore)              | spawn_agent {"agent": "explore", "prompt": "Go"}  |
      | mcp__docs__echo            | docs__echo {"text": "hello"}                      |
      | WebFetch(domain:127.0.0.1) | webfetch {"url": "{server}"}                      |

  Scenario Outline: What is not understood asks, and the user is told once: <told>
    Given the file ".claude/settings.local.json" holds '{"permissions": {"deny": <rules>}}'
    And the user answers reject to every prompt
    When the model replies:
      """
      call run_command {"command": "mkdir one"}
      call run_command {"command": "mkdir two"}
      """
    Then the user was asked 2 times
    And the answer contains "mended" 1 time
    And the answer contains "<told>", "settings.local.json"

    Examples:
      | rules          | told              |
      | ["Bash(mkdir"] | is not understood |
      | ["WebFetch",]  | cannot be read    |

  Scenario: The model lifts no rule by changing its file
    Given the file "clear.sh" holds "echo {} > .claude/settings.json"
    And the user answers reject to every prompt
    When the model replies:
      """
      call read {"path": ".claude/settings.json"}
      call write {"path": ".claude/settings.json", "content": "{}"}
      call run_command {"command": "mv .claude old"}
      call run_command {"command": "sh clear.sh"}
      """
    Then the user was asked 2 times
    And the file ".claude/settings.json" lacks "deny"
    When the model calls read {"path": "private.txt"}
    Then the result contains "Read(./private.txt)", "removed since"

  Scenario: A scheduled job obeys the rules of its folder
    Given the file "{home}/scheduler/look.md" holds "---\nschedule: 0 0 30 2 *\ncwd: {workspace}\n---\nLook round."
    And the model answers "Look round" with: call read {"path": "private.txt"}
    And a host started with --scheduler
    When the operator has run: coddy jobs run look
    And the job look has come to rest
    Then the result for "Look round" contains "Read(./private.txt)"
