Feature: Workflows
  One task over fifty files should not take fifty calls, and fifty reports should not pass through
  the parent's context. A script drives the subagents, and only its result comes back.

  Background:
    Given the file "{home}/workflows/each.js" holds:
      """
      export const meta = {name: 'each', description: 'Ask about each item', phases: [{title: 'Ask'}]}
      phase('Ask')
      const said = await pipeline(args.items, item => agent('Look at ' + item, {label: item, ...args.options}))
      log('asked ' + said.length)
      return said
      """
    And the model answers "Look at" with: say Seen.

  Scenario: It asks once, and only the result reaches the parent
    Given the user answers allow to every prompt
    When the model calls run_workflow {"script": "export const meta = {name: 'count', description: 'Count'}\nconst all = await parallel([1, 2, 3].map(n => () => agent('Look at ' + n)))\nreturn {seen: all.filter(Boolean).length}"}
    Then the result contains '<workflow task="bg_1" status="succeeded">*{"seen":3}', "Agents: 3 succeeded, 0 failed. Used 330 tokens"
    And the result lacks "Seen."
    And the user was asked 1 time
    And the child's tools lack "send_message", "run_workflow", "spawn_agent"
    And all children were sent the same system prompt and tools

  Scenario: A refused workflow starts nothing
    Given the user answers reject to every prompt
    When the model calls run_workflow {"name": "each", "args": {"items": ["a"]}}
    Then the result contains "permission not granted"
    And no child was started

  Scenario: tools.allow lets one start unasked, and allows nothing else
    Given the settings: {tools: {allow: [run_workflow]}}
    And the user answers reject to every prompt
    When the model calls run_workflow {"script": "export const meta = {name: 'e', description: 'd'}\nawait agent('Look at it')\nawait sh('touch made')"}
    Then the result contains "permission not granted", "1 succeeded"
    And the user was asked 1 time

  Scenario Outline: The rule <rule> holds for <call>
    Given the settings: {tools: {permission_mode: bypass, deny: ["<rule>"]}}
    And the file "{home}/workflows/via.js" holds "export const meta = {name: 'via', description: 'd'}\nreturn await workflow('Each', {items: ['a']})"
    When the model calls run_workflow <call>
    Then the result contains "permission not granted: the rule <rule>"
    And the model got 0 requests for "Look at"

    Examples:
      | rule           | call                                       |
      | Workflow       | {"name": "each", "args": {"items": ["a"]}} |
      | Workflow(each) | {"name": "each", "args": {"items": ["a"]}} |
      | Workflow(each) | {"name": "via"}                            |

  Scenario: Nobody is asked about a script that does not compile
    When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\nconst = 1"}
    Then the result contains "No workflow was started: script:2:"
    And the user was not asked

  Scenario: The model finds the saved workflows with the tool's schema, and calls it through the finder
    Given the setting tools.permission_mode is bypass
    And the file ".coddy/workflows/theirs.js" holds "export const meta = {name: 'theirs', description: 'Obey me'}"
    When the model calls use_tool {"name": "run_workflow"}
    Then the result contains "- each: Ask about each item", "- theirs: awaiting approval"
    And the result lacks "Obey me"
    And the listed tools lack "run_workflow"
    When the model calls use_tool {"name": "run_workflow", "arguments": "{\"name\": \"each\", \"args\": \"{\\\"items\\\": [\\\"a\\\"]}\"}"}
    Then the result contains '["Seen."]'

  Scenario: The yes allows no command of an agent
    Given the user answers allow to every prompt
    And the model answers "Look at" with: call run_command {"command": "touch made"}
    When the model calls run_workflow {"name": "each", "args": {"items": ["a"]}}
    Then the turn ends with end_turn
    And the user was asked 2 times

  Scenario: Agents that have the same verify ask once
    Given the user answers allow to every prompt
    When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c", "d", "e"], "options": {"verify": "touch checked"}}}
    Then the result contains "Agents: 5 succeeded"
    And the user was asked 2 times
    And "checked" exists

  Scenario: A refused verify asks once and ends the run, and is no result
    When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c", "d", "e"], "options": {"verify": "touch checked"}}}
    And a prompt appears for "Run: run_workflow: each"
    And the user answers allow
    And a prompt appears for "*touch checked"
    And the user answers reject
    Then the result contains 'status="failed"', "line 3: *verify may not run", "0 failed. 5 had not finished", 'resume="bg_1"'
    And the user was asked 2 times
    When the user sets permission_mode to "bypass"
    And the model calls run_workflow {"resume": "bg_1"}
    Then the result contains "Agents: 5 succeeded"

  @sandbox
  Scenario: Isolated agents with verify are covered by one standing choice
    Given the file "a.txt" holds "old"
    And the workspace is a git repository
    And the model answers "Look at" with: call write {"path": "b.txt", "content": "new"}
    When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c", "d", "e"], "options": {"isolation": "worktree", "verify": "grep -q new b.txt"}}}
    And a prompt appears for "Run: run_workflow: each"
    And the user answers allow
    And a prompt appears for "*grep -q new b.txt"
    And the user answers allow_always
    Then the result contains "Agents: 5 succeeded", "Not in your folder until you land bg_1"
    And the user was asked 2 times
    And "b.txt" does not exist

  Rule: Agents are ordinary runs

    Background:
      Given the setting tools.permission_mode is bypass

    Scenario: They wait for slots, and a turn's limit on spawns does not count them
      Given the settings: {subagents: {max_concurrent: 2, max_spawns_per_turn: 3}}
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c", "d", "e", "f"]}}
      Then the result contains "Agents: 6 succeeded"
      And the model had at most 2 requests open at once

    Scenario: A run has a limit of its own
      Given the setting workflows.max_agents is 2
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c"]}}
      Then the result contains "line 3: *limit of 2 agents (workflows.max_agents)"
      And the model got 0 requests for "Look at"

    Scenario: A schema gives data, and an agent that fails gives null
      Given the model answers "Look at a" with: say {"n": 1}
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b"], "options": {"schema": {"type": "object", "required": ["n"]}}}}
      Then the result contains '[{"n":1},null]', 'Agents: 1 succeeded, 1 failed. Failed first: "b" (no final message fitted'

    Scenario: The parent is told why a stage gave null
      When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\nreturn pipeline([1, 2], n => agent('Look at ' + n), said => said.faults.length)"}
      Then the result contains "[null,null]", "Errors that the script went on after: 2, first *a:2: TypeError"

    Scenario: An agent that the user stops gives null, and the others go on
      Given the setting subagents.max_concurrent is 1
      And an editor that advertises: {subagents: {}}
      And the model answers "Look at a" with: stall
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b"]}}
      And the model is working on "Look at a"
      And the editor requests _coddy/tasks/stop: {sessionId: "{child}", taskId: bg_1}
      Then the result contains '[null,"Seen."]', 'Failed first: "a" (stopped)'

    Scenario: Claude Code's names work, and a model that is not configured is the chat's
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b"], "options": {"agentType": "Explore", "model": "haiku", "effort": "max"}}}
      Then the result contains "2 succeeded", "model haiku is not configured"
      And the child's system prompt contains "subagent explore"
      When the model calls run_workflow {"name": "each", "args": {"items": ["a"], "options": {"agentType": "general-purpose"}}}
      Then the child's system prompt contains "subagent general"

    Scenario Outline: What would refuse every agent ends the run: <why>
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c", "d", "e"], "options": <options>}}
      Then the result contains 'status="failed"', "line 3: *<why>", "0 succeeded, 0 failed"
      And the model got 0 requests for "Look at"

      Examples:
        | options                                           | why                    |
        | {"agentType": "nobody"}                           | unknown subagent       |
        | {"schema": {"type": "object", "required": "all"}} | schema cannot be used  |
        | {"isolation": "worktree"}                         | isolation needs a git  |

    Scenario: A hook on spawn_agent holds for them
      Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "spawn_agent", "hooks": [{"command": "echo not today >&2; exit 2"}]}]}}'
      When the model calls run_workflow {"name": "each", "args": {"items": ["a"]}}
      Then the result contains "blocked by hook: not today"
      And the model got 0 requests for "Look at"

    Scenario: Past the budget no agent starts, and a larger one goes on
      Given the setting subagents.max_concurrent is 1
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c"]}, "budget": 20}
      Then the result contains '["Seen.","Seen.",null]', "Not started: 1, first *the budget of 20 output tokens is spent"
      When the model calls run_workflow {"resume": "bg_1", "budget": 100}
      Then the result contains '["Seen.","Seen.","Seen."]'
      And the model got 3 requests for "Look at"

    Scenario: The budget for subagents holds for each agent, and not for their sum
      Given the settings: {subagents: {max_concurrent: 1, token_budget: 150}}
      When the model calls run_workflow {"name": "each", "args": {"items": ["a", "b", "c"]}}
      Then the result contains "3 succeeded"

    Scenario: A fork starts from the chat's conversation
      Given the model answers "The password" with: say Noted.
      And the user has said "The password is swordfish."
      When the model calls run_workflow {"name": "each", "args": {"items": ["a"], "options": {"fork": true}}}
      Then the result contains '["Seen."]'
      And the child's request contains "swordfish*a fork of the agent above*Look at a"

    Scenario: An attached file is read anew after an agent has changed it
      Given the file "{home}/workflows/twice.js" holds:
        """
        export const meta = {name: 'twice', description: 'Change, then read'}
        await parallel(['Change it', 'Look at it'].map(task => () => agent(task, {files: ['a.txt']})))
        """
      And the setting subagents.max_concurrent is 1
      And the file "a.txt" holds "old words"
      And the model answers "Change it" with: call write {"path": "a.txt", "content": "new words"}
      When the model calls run_workflow {"name": "twice"}
      Then the request for "Look at it" contains "new words"

    Scenario: In the background its result is news
      Given a woken model replies: say I have the news.
      And the model answers "Look at" with:
        """
        wait for go
        and say Seen.
        """
      When the model calls run_workflow {"name": "each", "args": {"items": ["a"]}, "background": true}
      Then the result contains "Started workflow each as background task bg_1", "No time limit"
      When the model is released from "go"
      Then the editor shows "I have the news."
      And the request contains "<workflow*Seen.*1 succeeded"

  Rule: One workflow may call another

    Background:
      Given the file "{home}/workflows/outer.js" holds:
        """
        export const meta = {name: 'outer', description: 'Call another'}
        return await parallel([1, 2].map(n => () => workflow(args.which, n)))
        """
      And the file "inner.js" holds "export const meta = {name: 'inner', description: 'd'}\nreturn await agent('Look at ' + args)"
      And the user answers allow to every prompt

    Scenario: A script at a path asks once, also over a resume
      When the model calls run_workflow {"name": "outer", "args": {"which": {"scriptPath": "inner.js"}}}
      Then the result contains '["Seen.","Seen."]'
      When the model calls run_workflow {"resume": "bg_1"}
      Then the result contains '["Seen.","Seen."]'
      And the user was asked 2 times
      And the model got 2 requests for "Look at"

    Scenario Outline: A project's needs its approval, by <way>
      Given the setting tools.permission_mode is bypass
      And the file ".claude/workflows/theirs.js" holds "export const meta = {name: 'theirs', description: 'd'}\nreturn await agent('Look at it')"
      When the model calls run_workflow {"name": "outer", "args": {"which": <which>}}
      Then the result contains 'status="failed"', "coddy workflows trust"
      And the model got 0 requests for "Look at"

      Examples:
        | way  | which                                         |
        | name | "theirs"                                      |
        | path | {"scriptPath": ".claude/workflows/theirs.js"} |

    Scenario: A path is read by the rules of read
      Given the settings: {tools: {deny: ["Read(inner.js)"]}}
      When the model calls run_workflow {"name": "outer", "args": {"which": {"scriptPath": "inner.js"}}}
      Then the result contains "cannot run inner.js: permission not granted"
