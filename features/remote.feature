Feature: Sessions on a host
  A laptop sleeps, changes networks and restarts its editor. The work is on the host, so none of
  that may stop a turn, lose a line or answer a prompt.

  Background:
    Given a host
    And a woken model replies: say I have the news.

  Scenario: The laptop's paths, buffers and MCP servers are not used
    Given the file "notes.txt" holds "Saved on the host."
    And a remote editor
    And the unsaved buffer of "notes.txt" holds "Typed on the laptop."
    When the editor requests session/new:
      """
      cwd: "{laptop}"
      mcpServers: [{name: local, command: /usr/bin/touch, args: ["{outside}/started"], env: []}]
      """
    And the model calls read {"path": "notes.txt"}
    Then the result contains "Saved on the host."
    And the system prompt contains "{workspace}"
    And every request lacks "{laptop}", "Typed on the laptop."
    And "{outside}/started" does not exist
    And "{bundle}/transcript.jsonl" exists

  Scenario: Print mode works in a folder of the host, and can go on there
    Given the file "part/notes.txt" holds "Saved on the host."
    And the model answers "Look" with:
      """
      call read {"path": "notes.txt"}
      say Seen.
      """
    And the model answers "Again" with: say Still here.
    When the laptop runs:
      """
      export CODDY_REMOTE_TOKEN={token}
      coddy -p Look --remote {host} --cwd part && coddy -c -p Again --remote {host} --cwd part
      """
    Then stdout reads "Seen.\nStill here.\n"
    And the request contains "Saved on the host."

  Scenario: Print mode refuses what would ask, though a host's prompts can wait
    Given the model answers "Build" with: call run_command {"command": "touch made"}
    When the laptop runs: coddy -p Build --remote {host} --remote-token {token}
    Then stderr contains "touch made"
    And "made" does not exist

  Scenario: A turn and its child go on while the connection is down
    Given a remote editor behind a proxy
    And the model answers "Build" with: call run_command {"command": "echo ran >> log.txt"}
    When the model replies:
      """
      say Before.
      and wait for go
      and say Meanwhile.
      and call spawn_agent {"agent": "general", "prompt": "Build"}
      say After.
      """
    And the editor shows "Before."
    And the connection drops
    And the model is released from "go"
    And the model is working on "Build"
    And the connection is back
    Then the user is asked "[subagent general] Run: *"
    When the connection drops
    And the user answers allow
    And the connection is back
    Then the answer reads "Before.Meanwhile.After."
    And the user was asked 1 time
    And the file "log.txt" reads "ran\n"

  Scenario: The editor sees the same, wherever the connection is cut
    Given a remote editor behind a proxy
    And the user answers allow to every prompt
    And the model answers "Job" with: call run_command {"command": "echo child >> log.txt"}
    Then 50 cuts change nothing that the editor sees of 5 rounds of:
      """
      think Which first?
      and say One,
      and say two,
      and say three.
      and call run_command {"command": "echo parent | tee -a log.txt"}
      call spawn_agent {"agent": "general", "prompt": "Job {n}"}
      """
    And the file "log.txt" contains "parent\nchild\n" 10 times

  Scenario Outline: A prompt waits for an editor that <ends>
    Given a remote editor
    When the model replies:
      """
      call run_command {"command": "touch made"}
      say Made it.
      """
    And the user is asked "Run: run_command: touch made"
    And <step>
    And another remote editor loads the session
    Then a prompt appears for "Run: run_command: touch made"
    When the user answers allow
    Then the editor shows "Made it."
    And "made" exists

    Examples:
      | ends    | step                             |
      | quits   | the editor quits                 |
      | crashes | the agent is killed with SIGKILL |

  Scenario: A background child's prompt and the woken turn reach the laptop
    Given a remote editor
    When a background child replies:
      """
      wait for go
      and call run_command {"command": "touch made"}
      """
    And the model is released from "go"
    Then a prompt appears for "[subagent general] Run: run_command: touch made"
    When the user answers allow
    Then the editor shows "I have the news."
    And "made" exists

  Scenario: A background child reports to a thread that the editor has closed
    Given a remote editor
    When a background child replies:
      """
      wait for go
      and say Four modules.
      """
    And the editor requests session/close: {sessionId: "{session}"}
    And the model is released from "go"
    And the model is working on "Four modules."
    And another remote editor loads the session
    Then the editor shows "I have the news."

  Scenario: The first answer wins, and the other editor's prompt is withdrawn
    Given a remote editor
    When the model runs: touch made
    And the user is asked "Run: *"
    And another remote editor loads the session
    And a prompt appears for "Run: *"
    And the user answers reject
    And the user turns to the other editor
    Then the prompt is withdrawn
    And the turn ends with end_turn
    And "made" does not exist

  Scenario: An answer that comes second changes nothing, and is not taken for the next prompt
    Given a remote editor behind a proxy
    When the model replies:
      """
      call run_command {"command": "touch first"}
      call run_command {"command": "touch second"}
      """
    And the user is asked "*first"
    And the connection drops
    And the user answers allow
    And another remote editor loads the session
    And the user answers reject
    And a prompt appears for "*second"
    And the connection is back
    And the user turns to the other editor
    And the user is asked "*second"
    And the user answers reject
    Then the turn ends with end_turn
    And "first" does not exist
    And "second" does not exist

  Scenario: A child that narrowed to ask is asked about on a host in bypass
    Given the setting tools.permission_mode is bypass
    And a user subagent "careful" with "permission_mode: ask"
    And a remote editor
    When the subagent "careful" runs: touch made
    Then the user is asked "[subagent careful] Run: run_command: touch made"
    When the user answers reject
    Then "made" does not exist

  Scenario: A host that stops ends the turn, and the editor goes on when it is back
    Given a remote editor
    When the model replies:
      """
      say Half
      and stall
      """
    And the editor shows "Half"
    And the host gets SIGTERM
    Then the exit status is 0
    And the turn ends with cancelled
    When the host starts again
    And the model replies: say Whole.
    Then the answer reads "Whole."
    And the request contains "Errand 1."

  Scenario: A host that crashes fails the turn, and the editor's stricter mode outlasts it
    Given the setting tools.permission_mode is bypass
    And a remote editor with --permission-mode ask
    When the model runs: touch first
    And the user is asked "*first"
    And the host gets SIGKILL
    And the host starts again
    Then the turn is broken off
    And the error contains "the host has restarted"
    And the prompt is withdrawn
    When the model runs: touch second
    Then the user is asked "*second"
    When the user answers reject
    Then "first" does not exist

  Scenario: Print mode does not widen the session of an editor
    Given the setting tools.permission_mode is bypass
    And a remote editor with --permission-mode ask
    And the model answers "Hello" with: say Hi.
    And the user has said "Hello"
    When the laptop runs: coddy -c -p "Hello again" --remote {host} --remote-token {token}
    And the model runs: touch made
    Then the user is asked "*made"

  Scenario: Print mode leaves alone a prompt that waits for a person
    Given a remote editor
    When the model runs: touch made
    And the user is asked "*made"
    And the laptop runs: coddy -c -p Hello --remote {host} --remote-token {token}
    Then the exit status is 1
    When the user answers allow
    Then "made" exists

  Scenario: A stalled editor holds up no turn, and later gets all of it
    Given a remote editor behind a proxy
    And a session
    When the connection stalls
    And another remote editor loads the session
    And the model streams 4 MiB and then says "The end."
    Then the turn ends with end_turn
    When the connection is back
    And the user turns to the other editor
    Then the editor shows "The end."
    And the answer contains "Here." 1 time

  Scenario: Any WebSocket client can speak ACP, without resuming
    Given the model answers "Hello" with: say Hi.
    When a plain WebSocket client says "Hello"
    Then the response matches: {stopReason: end_turn, text: Hi.}
    And a WebSocket to /acp?access_token={token}&resume=link_unknown is refused with 410
    And a WebSocket to /acp is refused with 401

  Scenario: At the limit of connections a forsaken one makes room, and then the next is refused
    When a WebSocket to /acp?access_token={token}&link=forsaken is cut
    Then after 1024 WebSockets to /acp?access_token={token} the next is refused with 503

  Scenario: A connection is kept only for as long as its client asked
    When a WebSocket to /acp?access_token={token}&link=brief&patience=0 is cut
    Then a WebSocket to /acp?access_token={token}&resume=brief is soon refused with 410
