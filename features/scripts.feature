Feature: coddy in scripts and CI
  A pipeline needs one agent for one job, an answer that a program can read, a bill that cannot run
  away, and an exit code that it can trust. Each scripted reply costs 110 tokens.

  Background:
    Given the model answers "Hello" with: say Hi there.
    And the model answers "Fail" with: status 404 no such model
    And the model answers "Linger" with: stall
    And the model answers "Touch" with: call run_command {"command": "touch made"}
    And the model answers "Keep going" with:
      """
      call glob {"pattern": "*{n}"}
      again 20 times
      """
    And the file "count.json" holds '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'

  Rule: One definition does the task

    Scenario: It is the only one who is asked, and has only its own tools
      Given a user subagent "reader" with "tools: [read]"
      When the operator has run: echo piped data | coddy -p --agent Reader Hello
      Then stdout reads "Hi there.\n"
      And stderr reads ""
      And the model got 1 request
      And the tools for "Hello" are exactly "read"
      And the request for "Hello" contains "You are the agent reader", "piped data"

    Scenario: It takes a prompt that is too long for a spawn
      Given the file "long.txt" holds "Hello {33 KiB}"
      When the operator has run: coddy -p --agent general < long.txt
      Then stdout reads "Hi there.\n"

    Scenario: It has its definition's model, unless a flag names one
      Given a user subagent "small" with "model: openai/small"
      And the settings: {models: [{model: openai/main}, {model: openai/small}]}
      When the operator has run: coddy -p Hello --agent small
      Then the request for "Hello" matches: {model: small}
      When the operator has run: coddy -p Hello --agent small --model openai/main
      Then the request for "Hello" matches: {model: main}

    Scenario: It delegates as a chat does, and takes no subagent's slot
      Given the setting subagents.max_concurrent is 1
      And the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Hello"}
      When the operator has run: coddy -p Delegate --agent general --output-format json --strict
      Then stdout matches: {num_turns: 3, agent: {status: succeeded}, children: [{description: "*Hello"}]}

    Scenario: A project's definition needs approval first
      Given a project subagent "reviewer"
      When the operator runs: coddy -p Hello --agent reviewer
      Then the exit status is 1
      And stderr contains "coddy agents trust reviewer"
      And the model got 0 requests
      When the operator has run: coddy agents trust reviewer > /dev/null && coddy -p Hello --agent reviewer
      Then stdout reads "Hi there.\n"

    Scenario: Its failure is the command's, and is said once
      When the operator runs: coddy -p Fail --agent general
      Then the exit status is 1
      And stderr contains "no such model" 1 time

    Scenario: An isolated one works in a copy, which is named
      Given a user subagent "apart" with "isolation: worktree"
      And the workspace is a git repository
      And the model answers "Make" with: call write {"path": "made", "content": "x"}
      When the operator has run: coddy -p Make --agent apart --permission-mode accept_edits --strict --output-format json
      Then stdout matches: {subtype: success, unlanded: [{task_id: bg_1, files: [made]}]}
      And stderr contains "coddy tasks land"
      And "made" does not exist

    Scenario: Going on with its session goes on with it, and widens nothing
      Given a user subagent "reader" with "tools: [read]"
      And the model answers "^Again" with: say Hi again.
      When the operator has run: coddy -p Hello --agent reader --output-format json | grep -o '"session_id":"[^"]*' | cut -d'"' -f4 > {outside}/ids
      And the operator has run: coddy -p Again --resume $(coddy sessions list | grep -of {outside}/ids)
      Then stdout reads "Hi again.\n"
      And stderr reads ""
      And the request for "Again" contains "Hi there."
      And the tools for "Again" are exactly "read"
      When the operator runs: coddy -c -p Again --agent general
      Then the exit status is 1
      And stderr contains "belongs to the agent reader"

  Rule: Stdout is JSON whatever happens

    Scenario: The result has the last message, the bill and each child with its evidence
      Given the settings: {models: [{model: openai/main, price: {input: 10000, output: 0}}]}
      And the model answers "^Delegate" with:
        """
        say I will delegate.
        and call spawn_agent {"agent": "general", "prompt": "Touch"}
        say All done.
        """
      When the operator has run: coddy -p Delegate --output-format json --permission-mode bypass --strict
      Then stdout matches:
        """
        {type: result, subtype: success, is_error: false, result: All done., session_id: "sess_*", num_turns: 4,
         usage: {input_tokens: 400, output_tokens: 40}, total_cost_usd: 4.0, permission_denials: [], unlanded: [],
         children: [{task_id: bg_1, agent: general, status: succeeded, cost_usd: 2.0,
                     evidence: {commands: {latest: [[touch made, exit code 0]]}}}]}
        """

    Scenario Outline: It is when the command fails: <flags>
      When the operator runs: coddy <flags> --output-format json
      Then the exit status is <status>
      And stdout matches: {type: result, is_error: true, errors: ["*<reason>*"]}
      And stderr contains "<reason>"

      Examples:
        | flags                                     | status | reason            |
        | -p Fail                                   | 1      | no such model     |
        | -p Hello --agent nobody                   | 1      | unknown subagent  |
        | -p Hello --resume sess_none               | 1      | sess_none         |
        | -p Hello --resume                         | 2      | needs an id       |
        | -p Hello --max-turns 0                    | 2      | --max-turns       |
        | -p Hello --max-budget-usd free            | 2      | above 0           |
        | -p Hello --json-schema none.json          | 2      | none.json         |
        | -p Hello --json-schema '{"type":'         | 2      | not JSON          |
        | -p Hello --json-schema '{"type":"thing"}' | 1      | cannot be used    |
        | -p Hello --no-such-flag                   | 2      | --no-such-flag    |
        | --no-stdin                                | 2      | goes with -p      |

    Scenario Outline: It is after Ctrl-C, with what was spent: <flags>
      Given the model answers "Wait" with: call run_command {"command": "echo > {outside}/began; tail -f /dev/null"}
      When the operator runs:
        """
        mkfifo {outside}/began
        coddy -p Wait --output-format json --permission-mode bypass --no-stdin <flags> &
        cat {outside}/began > /dev/null; kill -INT $!; wait $!
        """
      Then the exit status is 130
      And stdout matches: {subtype: error_interrupted, session_id: "sess_*", usage: {input_tokens: 100}}

      Examples:
        | flags           |
        | --mode agent    |
        | --agent general |

    Scenario: A stream has a line for each message, a child's too
      Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Hello"}
      When the operator has run: coddy -p Delegate --output-format stream-json --verbose | paste -sd, - | sed 's/.*/[&]/'
      Then stdout matches:
        """
        - {type: system, subtype: init, session_id: "sess_*"}
        - {type: assistant, message: {content: [{type: tool_use, name: spawn_agent, input: {prompt: Hello}}]}}
        - {type: system, subtype: task_started, task_id: bg_1, subagent_type: general}
        - {type: assistant, parent_tool_use_id: "*", message: {content: [{type: text, text: Hi there.}]}}
        - {type: system, subtype: task_notification, status: completed}
        - {type: user, message: {content: [{type: tool_result, is_error: false, content: "<*Hi there.*"}]}}
        - {type: assistant, parent_tool_use_id: null, message: {content: [{text: Done.}]}}
        - {type: result, result: Done.}
        """

    Scenario: A workflow that is started as a slash command gives the result
      Given the file "{home}/workflows/greet.js" holds "export const meta = {name: 'greet', description: 'd'}\nreturn await agent('Hello', {phase: 'Greet'})"
      When the operator has run: coddy -p /greet --output-format json --strict
      Then stdout matches: {result: Hi there., num_turns: 1, children: [{agent: workflow}, {phase: Greet}]}

    Scenario: In a stream, the messages of --agent are the main ones
      When the operator has run: coddy -p Hello --agent general --output-format stream-json
      Then stdout contains '"type":"assistant"' 1 time
      And stdout contains '"parent_tool_use_id":null'
      And stdout lacks "task_started", '"tool_use"'

  Rule: The answer fits a schema

    Scenario Outline: Only the value is printed: <flags>
      Given the model answers "Count" with:
        """
        say There are three.
        say {"n": 3}
        """
      When the operator has run: coddy -p Count --json-schema count.json <flags>
      Then stdout reads '{"n":3}*'

      Examples:
        | flags           |
        | --mode agent    |
        | --agent general |

    Scenario Outline: A model that never fits it fails the command: <flags>
      When the operator runs: coddy -p Hello --json-schema "$(cat count.json)" --output-format json <flags>
      Then the exit status is 1
      And stdout matches: {subtype: error_max_structured_output_retries, structured_output: null}

      Examples:
        | flags           |
        | --mode agent    |
        | --agent general |

  Rule: Limits hold for the whole run

    Scenario Outline: <flag> stops a child, and its parent with it
      Given the settings: {models: [{model: openai/main, price: {input: 10000, output: 0}}]}
      And the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Keep going"}
      When the operator runs: coddy -p Delegate --output-format json <flag>
      Then the exit status is 1
      And stdout matches: {subtype: <subtype>, num_turns: 3, children: [{status: stopped}]}
      And stderr contains "the run reached <flag>"
      And the model got 3 requests

      Examples:
        | flag                 | subtype              |
        | --max-turns 3        | error_max_turns      |
        | --max-tokens 300     | error_max_tokens     |
        | --max-budget-usd 2.5 | error_max_budget_usd |

    Scenario: Children that race cannot pass the limit on turns
      Given the model answers "^Fan out" with:
        """
        call spawn_agent {"agent": "general", "prompt": "Keep going 1"}
        and call spawn_agent {"agent": "general", "prompt": "Keep going 2"}
        and call spawn_agent {"agent": "general", "prompt": "Keep going 3"}
        """
      When the operator runs: coddy -p "Fan out" --max-turns 6 --output-format json
      Then stdout matches: {subtype: error_max_turns, num_turns: 6}

    Scenario: A workflow stops at the limit, and loses no agent by it
      Given the file "{home}/workflows/row.js" holds "export const meta = {name: 'row', description: 'd'}\nconst said = []\nfor (const n of [1, 2, 3]) said.push(await agent('Hello ' + n))\nreturn said"
      And the model answers "^Start" with: call run_workflow {"name": "row"}
      And the model answers "^Go on" with: call run_workflow {"resume": "bg_1"}
      When the operator runs: coddy -p Start --max-turns 3 --permission-mode bypass --output-format json
      Then stdout matches: {subtype: error_max_turns, children: [{agent: workflow, status: stopped}, {status: succeeded}, {status: succeeded}]}
      When the operator has run: coddy -c -p /tasks
      Then stderr contains "Agents: 2 of 3 done"
      When the operator has run: coddy -c -p "Go on" --strict --permission-mode bypass --output-format json
      Then stdout matches: {num_turns: 3}
      And the result contains '["Hi there.","Hi there.","Hi there."]'

    Scenario: A cost that cannot be counted is not ignored
      When the operator runs: coddy -p "Keep going" --max-budget-usd 5
      Then the exit status is 1
      And stderr contains "cannot be kept", "models[].price"
      And the model got 1 request

    Scenario: --max-turns takes the place of the setting, and ends with its run
      Given the setting agent.max_turns is 2
      When the operator runs: coddy -p "Keep going" --max-turns 4
      Then the model got 4 requests
      When the operator has run: coddy -c -p Hello
      Then stdout reads "Hi there.\n"

  Rule: --strict lets no failure pass

    Scenario Outline: It fails for <what>
      Given the settings: {tools: {deny: ["Read(./count.json)"]}}
      And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Grep", "hooks": [{"command": "exit 2"}]}], "SubagentStart": [{"matcher": "explore", "hooks": [{"command": "exit 2"}]}]}}'
      And the model answers "^Try" with: call <call>
      When the operator runs: coddy -p Try --strict --output-format json
      Then the exit status is 1
      And stdout matches: {subtype: error_strict, result: Done., <shown>}
      And stderr contains "--strict: "

      Examples:
        | what                   | call                                                                     | shown                                                                              |
        | a call that would ask  | run_command {"command": "touch made"}                                    | permission_denials: [{tool_name: run_command, tool_input: {command: touch made}}] |
        | a rule                 | read {"path": "count.json"}                                              | permission_denials: [{tool_name: read}]                                            |
        | a hook                 | grep {"pattern": "x"}                                                    | permission_denials: [{reason: "blocked by hook*"}]                                 |
        | a hook on a spawn      | spawn_agent {"agent": "explore", "prompt": "Hello"}                      | permission_denials: [{tool_name: spawn_agent}]                                     |
        | a child that fails     | spawn_agent {"agent": "general", "prompt": "Fail"}                       | children: [{status: failed}]                                                       |
        | a child that is cut off | spawn_agent {"agent": "general", "prompt": "Linger", "background": true} | children: [{status: running}]                                                      |

    Scenario: It fails for a call that a child was refused
      Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Touch"}
      When the operator runs: coddy -p Delegate --strict
      Then the exit status is 1
      And stdout reads "Done.\n"
      And stderr contains "--strict: a call was refused (run_command touch made)"

    Scenario: It fails for a child's work that is still in its copy
      Given the workspace is a git repository
      And the model answers "Make" with: call write {"path": "made", "content": "x"}
      And the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Make", "isolation": "worktree"}
      When the operator runs: coddy -p Delegate --strict --permission-mode accept_edits
      Then the exit status is 1
      And stderr contains "--strict: bg_1 (agent general: Make) has not landed"

  Rule: All of it works on a host

    Background:
      Given a user subagent "counter" with "tools: [read, glob, run_command]"
      And a host

    Scenario: An agent, a schema and a refusal
      Given the model answers "Count" with:
        """
        call run_command {"command": "touch made"}
        say {"n": 3}
        """
      When the laptop runs: coddy -p Count --agent counter --json-schema '{"required": ["n"]}' --strict --output-format json --remote {host} --remote-token {token}
      Then the exit status is 1
      And stdout matches: {subtype: error_strict, structured_output: {n: 3}, permission_denials: [{subject: touch made}]}

    Scenario: A limit, which the next run on that session does not inherit
      When the laptop runs: coddy -p "Keep going" --max-turns 2 --output-format stream-json --remote {host} --remote-token {token} | tail -1
      Then stdout matches: {subtype: error_max_turns, num_turns: 2}
      When the laptop runs: coddy -c -p Hello --remote {host} --remote-token {token}
      Then stdout reads "Hi there.\n"

    Scenario: A wrong token
      When the laptop runs: coddy -p Hello --output-format json --remote {host} --remote-token wrong
      Then stdout matches: {is_error: true, errors: ["*token*"]}
