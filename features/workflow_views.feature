Feature: Seeing a workflow
  Whoever allows a workflow must be able to read all of it, and whoever watches one wants to know
  how far each phase has come. Ten thousand agents must not bury the few that run or have failed.

  Background:
    Given the settings: {models: [{model: openai/main, price: {input: 10000, output: 0}}]}
    And the file "{home}/workflows/audit.js" holds:
      """
      export const meta = {name: 'audit', description: 'Look,\nBudget: none', phases: [{title: 'Scan', detail: 'each file'}, {title: 'Fix'}, {title: 'Tell'}]}
      // ``` <b>**not markup**</b>
      const numbers = Array.from({length: args.count}, (_, n) => n)
      await pipeline(numbers, n => agent(n == args.broken ? 'Break' : 'Look at ' + n, {label: 'file' + n, phase: 'Scan'}))
      return await agent(args.then ?? 'Look at all', {label: 'mender', phase: 'Fix'})
      """
    And the model answers "Look at" with: say Seen.
    And the model answers "^Break" with: finish content_filter
    And the model answers "^Linger" with: stall
    And the model answers "^Audit" with: call run_workflow {"name": "audit", "args": {"count": 2, "then": "Linger"}, "budget": 5000}

  Rule: The request shows the phases, the budget and the whole script

    Scenario: In an editor they are text in fences
      When the user says "Audit"
      Then the user is asked "Run: run_workflow: audit"
      And the prompt matches:
        """
        toolCall:
          content:
            - {content: {text: "```\nWorkflow audit: Look, Budget: none\nPhase 1: Scan (each file)\nPhase 2: Fix\n*Arguments: *Linger*\nBudget: 5000 output tokens, and at most 25000 agents\n```"}}
            - {content: {text: "The script, 5 lines:\n\n````js\nexport const meta*// ``` <b>*'Fix'})\n````"}}
        """

    Scenario: Characters that would hide code are spelled out
      When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\n// harmless\u2028return 1 // \u001b[8m"}
      Then the user is asked "Run: run_workflow: a"
      And the prompt contains 'harmless\\u{2028}return 1 // \\u{1b}[8m'

    Scenario: On a host, REST and coddy prompts have it
      Given a host
      When the stream turn is opened by POST /v1/responses for: {"model": "agent", "input": "Audit", "stream": true}
      Then the stream turn delivers: {event: permission, data: {toolCall: {content: [{content: {text: "*Phase 2: Fix*"}}, {content: {text: "*label: 'mender'*"}}]}}}
      When the operator meanwhile runs: coddy prompts list > {outside}/listed; grep -q "Phase 2: Fix" {outside}/listed && grep -q mender {outside}/listed && touch whole
      Then POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "{call}", "optionId": "reject"}
      And the stream turn ends
      And "whole" exists

    Scenario: A bot sends it, and lists the phases on request
      Given a Telegram bot
      And a host
      When the owner writes to the bot "Audit"
      Then the chat asks "Phase 1: Scan (each file)*Budget: 5000*<b>*label: 'mender'"
      When the owner taps Allow in the chat
      And children have made 3 requests
      And the owner writes to the bot "/tasks"
      Then the chat shows "Scan: 2 of 2 done (220 tokens, $2.0000)*Fix: 0 of 1 done, 1 running*mender"

    Scenario: A bot says where to read the rest of a long one
      Given a Telegram bot
      And a host
      And the model answers "^Long" with: call run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\n// {33 KiB}\nreturn 1"}
      When the owner writes to the bot "Long"
      Then the chat asks "The rest is not shown here; before you allow it, read all of the script*coddy prompts list"

    Scenario: The console shows it, and then the agents under their phases
      Given a console
      When the console user sends "Audit"
      Then the console shows "Run: run_workflow: audit", "Phase 1: Scan (each file)"
      When the console user chooses Allow
      Then the console shows "label: 'mender'"
      When the console user presses Enter
      Then the console shows "Scan: 2 of 2 done (220 tokens, $2.0000)", "Fix: 0 of 1 done, 1 running", "bg_3 agent general: mender"

  Rule: Agents are grouped by phase

    Background:
      Given the setting tools.permission_mode is bypass

    Scenario: The card has the counts and the cost, and the child sessions name their phase
      Given an editor that advertises: {subagents: {}}
      When the model calls run_workflow {"name": "audit", "args": {"count": 2, "broken": 0}}
      Then the updates match:
        """
        - {sessionUpdate: subagent_update, title: "Scan · agent general: file1"}
        - {sessionUpdate: subagent_update, title: "Fix · agent general: mender"}
        - status: completed
          _meta: {coddy: {tool: run_workflow}}
          content: [{content: {text: "```\nScan: 1 of 2 done, 1 failed (*)\nFix: 1 of 1 done (110 tokens, $1.0000)\nTell: no agents\n```"}}]
        """

    Scenario: A long list keeps the failed agent, and --all has the rest
      When the model calls run_workflow {"name": "audit", "args": {"count": 60, "broken": 3}}
      And the operator has run: coddy tasks list {session}
      Then stdout reads:
        """
        bg_1 [succeeded] workflow audit *
          Scan: 59 of 60 done, 1 failed (*)
            sess_* bg_4 [failed] agent general: file3 *
          Fix: 1 of 1 done (110 tokens, $1.0000)
            sess_* bg_61 [succeeded] agent general: mender *
          Tell: no agents
        … and 30 more: coddy tasks list {session} --all
        (total 62)
        """
      When the operator has run: coddy tasks list {session} --all
      Then stdout contains "agent general" 61 times
      When the user says "/tasks"
      Then the answer contains "workflow audit*Scan: 59 of 60 done*[failed] agent general: file3*… and 30 more"
      When the editor requests _coddy/tasks/list: {"sessionId": "{session}"}
      Then the response matches: {omitted: 30, tasks: [{agent: {workflow: {phases: [{title: Scan, failed: 1}]}}}, {status: failed}]}

    Scenario: REST lists a workflow's agents under its session
      Given a host
      And the model answers "^Many" with: call run_workflow {"name": "audit", "args": {"count": 40}}
      When POST /v1/responses gets 200 for: {"model": "agent", "input": "Many"}
      And GET /coddy/sessions/{session}/background-tasks gets 200
      Then the response matches: {data: [{agent: {workflow: {phases: [{title: Scan, succeeded: 40, usage: {cost: 40.0}}]}}}]}
      When GET /coddy/sessions/{child}/background-tasks gets 200
      Then the response matches: {omitted: 11, data: [{agent: {phase: Scan}}, {agent: {phase: Fix}}]}
      When GET /coddy/sessions/{child}/background-tasks?all=true gets 200
      Then the response matches: {omitted: 0, data: [{id: bg_1}, {id: bg_41}]}

    Scenario: An editor gets 200 agents as sessions, and then those that fail
      Given an editor that advertises: {subagents: {}}
      When the model calls run_workflow {"name": "audit", "args": {"count": 205, "broken": 203}}
      Then the updates contain "Scan · agent general: file199", "Scan · agent general: file203", "Later steps get no card here"
      And the updates lack "general: file200", "general: file204"
