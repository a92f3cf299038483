Feature: Children as sessions of their own
  An editor that knows ACP's child sessions sees each child's work under the child's own id, and can
  stop one child. Every other editor sees a child as one card in the chat.

  Background:
    Given the settings: {subagents: {max_depth: 2}}
    And the model answers "Test it" with:
      """
      call run_command {"command": "touch made; echo tested"}
      say It passes.
      """

  Scenario: Other editors keep the flat form
    When the subagent "general" replies: say Found it.
    Then the updates lack "subagent_update", "session_message"
    And the card matches: {status: completed, _meta: {coddy: {task: {status: succeeded}}}}

  Scenario: Every update of a call names its tool
    When the model calls spawn_agent {"agent": "general", "prompt": "Test it"}
    And the user answers allow
    Then the updates match:
      """
      - {sessionUpdate: tool_call, _meta: {coddy: {tool: spawn_agent}}}
      - {sessionUpdate: tool_call, _meta: {coddy: {tool: run_command}}}
      - {sessionUpdate: tool_call_update, status: completed, _meta: {coddy: {tool: run_command}}}
      - {sessionUpdate: tool_call_update, status: completed, _meta: {coddy: {tool: spawn_agent}}}
      """

  Rule: With the capability

    Background:
      Given an editor that advertises: {subagents: {}, _meta: {terminal_output: true}}

    Scenario: A child is announced, gets its task, works, asks and reports
      When the model calls spawn_agent {"agent": "general", "prompt": "Test it"}
      Then the user is asked "[subagent general] Run: run_command: touch made*"
      And the prompt matches: {sessionId: "{child}"}
      And the editor gets an update with {state: {state: requires_action}}
      When the user answers allow
      Then the notifications match:
        """
        - {sessionId: "{session}", update: {sessionId: "{child}", title: "agent general: Test it", description: "general on *"}}
        - {sessionId: "{child}", update: {senderSessionId: "{session}", content: [{text: Test it}]}}
        - {sessionId: "{child}", update: {sessionUpdate: tool_call, kind: execute}}
        - {sessionId: "{child}", update: {status: completed}}
        - {sessionId: "{child}", update: {sessionUpdate: agent_message_chunk}}
        - {sessionId: "{session}", update: {senderSessionId: "{child}", content: [{text: It passes.}]}}
        - {sessionId: "{session}", update: {state: {state: idle, stopReason: end_turn}, capabilities: {cancel: null}}}
        - {sessionId: "{session}", update: {status: completed}}
        """
      And the updates lack "user_message_chunk"

    Scenario: A grandchild belongs to its own parent, live and on a replay
      Given the user answers allow to every prompt
      When the subagent "general" calls spawn_agent {"agent": "general", "prompt": "Test it"}
      Then "made" exists
      And the prompts lack '"sessionId":"{session}"', '"sessionId":"{child}"'
      When a new editor loads the session
      Then the notifications match:
        """
        - {sessionId: "{session}", update: {sessionUpdate: subagent_update, sessionId: "{child}"}}
        - {sessionId: "{child}", update: {sessionUpdate: subagent_update}}
        - {update: {senderSessionId: "{child}", content: [{text: Test it}]}}
        - {update: {status: completed, content: [{content: {text: "*tested*"}}]}}
        - {sessionId: "{child}", update: {state: {state: idle, stopReason: end_turn}}}
        - {sessionId: "{session}", update: {state: {state: idle, stopReason: end_turn}}}
        """
      And the user was not asked

    Scenario: Cancelling a child leaves its parent's turn running
      Given the user answers allow to every prompt
      When the subagent "general" runs: echo started; sleep 600
      Then the terminal shows "started"
      When the user cancels the child
      Then the turn ends with end_turn
      And the updates match: [{capabilities: {cancel: {}}}, {state: {state: idle, stopReason: cancelled}}]
      And the result contains 'status="stopped"'

    Scenario: A failure is in the child's state
      When the subagent "general" replies: status 401 Bad key
      Then the updates match: [{state: {state: idle, stopReason: error, error: {message: "*Bad key*"}}}]

    Scenario: A resumed child keeps its session, and nothing old is sent again
      Given the model answers "Count" with: say Nine.
      When the subagent "general" replies: say Found it.
      And a new editor resumes the session
      And the model calls spawn_agent {"agent": "general", "resume": "bg_1", "prompt": "Count"}
      Then the notifications match:
        """
        - {sessionId: "{child}", update: {senderSessionId: "{session}", content: [{text: "*Count"}]}}
        - {sessionId: "{session}", update: {senderSessionId: "{child}", content: [{text: Nine.}]}}
        """
      And the updates lack "Found it."

    Scenario: A child's message to its parent is not shown as the user's or the model's words
      When the subagent "general" calls send_message {"id": "parent", "message": "Halfway"}
      Then the updates match: [{senderSessionId: "{child}", recipientSessionId: "{session}", content: [{text: "*Halfway*"}]}]
      And the answer lacks "Halfway"

    Scenario: A load in mid-run asks the waiting prompt again, under the child's id
      Given a woken model replies: say Noted.
      When a background child replies:
        """
        wait for go
        and call run_command {"command": "touch made"}
        """
      And the model is released from "go"
      And a prompt appears for "*touch made"
      And the editor requests session/load: {sessionId: "{session}", cwd: "{workspace}", mcpServers: []}
      And 2 prompts are open
      Then the prompt matches: {sessionId: "{child}"}
      Given the user answers allow to every prompt
      Then the editor shows "Noted."
      And "made" exists

    Scenario: A child that died with its process is replayed as failed, with its calls closed
      Given the user answers allow to every prompt
      When the subagent "general" runs: echo started; sleep 600
      And the terminal shows "started"
      And the agent is killed with SIGKILL
      And a new editor loads the session
      Then the updates match: [{kind: execute}, {status: failed}, {state: {stopReason: error}}]
