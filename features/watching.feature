Feature: Watching children, and what they cost
  A parent's context is expensive, so nothing of a child's work enters it unasked. The user sees
  progress on the card, the model looks as deep as it needs to, and the bill adds up the tree.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "notes.txt" holds "remember the milk"
    And the model answers "Ponder" with: stall
    And the model answers "Tidy" with:
      """
      call read {"path": "notes.txt"}
      call read {"path": "missing.txt"}
      call write {"path": "list.txt", "content": "milk"}
      say The list is written.
      """

  Scenario: Progress shows on the card and stays out of the parent's context
    Given the model answers "Study" with:
      """
      say Let me look.
      and call read {"path": "notes.txt"}
      wait for the answer
      and say Studied.
      """
    When the model calls spawn_agent {"message": "Study", "wait": true}
    Then 1 running card shows "read", "tokens", "main"
    When the model is released from "the answer"
    Then the result contains "Studied."
    And the request lacks "Let me look.", "remember the milk"
    And the answer lacks "Let me look."

  Scenario: check_agents lists each child with its state and what it has used
    When the model calls check_agents {}
    Then the result contains "no subagents"
    When the model replies:
      """
      call spawn_agent {"message": "Tidy", "wait": true}
      call spawn_agent {"message": "Ponder"}
      call check_agents {}
      """
    Then the result reads "sess_* stopped, 4 messages*bg_1*succeeded*tokens*cache*warm\nsess_* busy*bg_2*"

  Scenario: The workspace scope has the other chats of this folder, and none from elsewhere
    When the editor requests session/new: {cwd: "{outside}", mcpServers: []}
    And the user says "Tidy elsewhere"
    And the editor opens a new session
    And the user says "Tidy here"
    And the editor opens a new session
    And the model calls check_agents {"scope": "workspace"}
    Then the result contains 'idle, 4 messages: chat "Tidy here" (started * ago, 440 tokens', "{session} busy*(you)"
    And the result lacks "elsewhere"

  Scenario Outline: inspect_agent shows <level>
    When the model calls spawn_agent {"message": "Tidy", "wait": true}
    And the turn ends with end_turn
    And the model calls inspect_agent <arguments>
    Then the result contains <shown>
    And the result lacks <hidden>

    Examples:
      | level          | arguments                            | shown                                        | hidden              |
      | an overview    | {"id": "{child}"}                    | "turns: 1", "read 2", "1 failed", "list.txt" | "notes.txt"         |
      | a turn         | {"id": "bg_1", "turn": 1}            | "1. ✓ read*notes.txt", "2. ✗ read*error: "   | "remember the milk" |
      | one call       | {"id": "bg_1", "turn": 1, "tool": 1} | "notes.txt", "remember the milk"             | "missing.txt"       |
      | the response   | {"id": "bg_1", "response": true}     | "The list is written."                       | "notes.txt"         |
      | how many exist | {"id": "bg_1", "turn": 1, "tool": 9} | "no tool 9", "there are 3"                   | "notes.txt"         |

  Scenario: A child can be inspected while it works
    When the model calls spawn_agent {"message": "Ponder"}
    And the turn ends with end_turn
    And the model is working on "Ponder"
    And the model calls inspect_agent {"id": "bg_1"}
    Then the result contains "turn 1 (unfinished)"

  Scenario: A child can be checked and inspected after a restart
    When the model calls spawn_agent {"message": "Tidy", "wait": true}
    And a new editor loads the session
    And the model calls check_agents {}
    Then the result contains "{child} stopped"
    When the model calls inspect_agent {"id": "{child}", "turn": 1, "tool": 1}
    Then the result contains "remember the milk"

  Scenario: A child cannot read its parent's conversation
    When the subagent "general" calls inspect_agent {"id": "parent", "turn": 1}
    Then the child's result contains "neither a descendant"

  Scenario: Tokens, cost and changed files add up the tree
    Given the settings:
      """
      models: [{model: openai/main, price: {input: 1000, output: 10000}}]
      subagents: {max_depth: 2}
      """
    When the subagent "general" replies:
      """
      call write {"path": "plan.txt", "content": "delegate"}
      call spawn_agent {"message": "Tidy", "wait": true}
      """
    Then the result contains "770 tokens", "$1.40", " in *s.", '- "plan.txt" +1 -0', '- "list.txt" +1 -0'
    And the file "{bundle}/background/bg_1/meta.json" matches: {agent: {input_tokens: 700, output_tokens: 70}}
    And the updates match: [{sessionUpdate: usage_update, _meta: {coddy: {usage: {input_tokens: 900, output_tokens: 90}}}, cost: {currency: USD}}]

  Scenario: Without a price there are only tokens
    When the model calls spawn_agent {"message": "Tidy", "wait": true}
    Then the result contains "440 tokens"
    And the result lacks "$"
    And the updates lack "USD"

  Scenario: A resumed child's earlier run is counted once, also after a restart
    When the model spawns "general"
    And a new editor loads the session
    And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Go on"}
    Then the updates match: [{_meta: {coddy: {usage: {input_tokens: 600, output_tokens: 60}}}}]
    And the updates lack '"input_tokens":700'

  Scenario: check_agents counts all the runs of a resumed child
    When the model spawns "general"
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    And the model calls check_agents {}
    Then the result reads "{child} stopped, 2 messages: bg_2 *220 tokens*"

  Scenario: A stopped child keeps no estimate of the request that was cut off
    When a background child replies:
      """
      call glob {"pattern": "*.rs"}
      say Reading on.
      and stall
      """
    And the log of bg_1 shows "Reading on."
    And the model calls stop_agent {"id": "bg_1"}
    Then the result contains "bg_1 [stopped] * 110 tokens)"

  Rule: What a running grandchild has spent is in every total above it

    Background:
      Given the setting subagents.max_depth is 2
      And the model answers "Dig" with:
        """
        wait for the chat's end
        and call glob {"pattern": "*.rs"}
        and count 9000 in 0 out 0 cached
        say Digging on.
        and stall
        """
      When a background child replies: call spawn_agent {"agent": "general", "prompt": "Dig"}
      And the model is released from "the chat's end"
      And children have made 3 requests

    Scenario: The editor is told, although the chat is idle
      Then the editor gets an update with {_meta: {coddy: {usage: {input_tokens: 9300}}}}
      When the model replies: say It is still at work.
      Then the editor gets an update with {_meta: {coddy: {usage: {input_tokens: 9400}}}}

    Scenario Outline: Another process reads it when <moment>
      When <moment>
      And the operator has run: coddy sessions show {session} --json
      Then stdout matches: {usage: {input_tokens: 9300}}
      When the operator has run: coddy tasks list {session} --json
      Then stdout matches: {tasks: [{status: <status>, agent: {input_tokens: 9100}}, {agent: {input_tokens: 9000}}]}

      Examples:
        | moment                           | status   |
        | the model is working on "Dig"    | running  |
        | the agent is killed with SIGKILL | orphaned |
