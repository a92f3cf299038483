Feature: Permission prompts in the console
  A prompt can appear at any moment, also under the fingers of someone who is typing. Only a
  deliberate choice answers it, and only about something that could be read to its end.

  Background:
    Given a woken model replies: say I have the news.
    And the model answers "Build" with:
      """
      wait for go
      and call run_command {"command": "touch made"}
      """
    And the model answers "^Delegate" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Build", "description": "chore", "background": true}
      say It is under way.
      """

  Scenario: /deny rejects the request on the screen, with a reason
    Given a console
    When the console user sends "Delegate"
    And the model is released from "go"
    And the console shows "[subagent general] Run: run_command: touch made", "/deny REASON"
    And the console user sends "/deny use the Makefile"
    Then the console shows "I have the news."
    And the child's result contains "rejected*The user says: use the Makefile"

  Scenario Outline: A background child asks after the turn, in a <kind>
    Given <setting>
    And a <kind>
    When the console user sends "Delegate"
    And the console shows "It is under way.", "└ bg_1 *chore"
    And the console no longer shows "Working"
    And the model is released from "go"
    Then the console shows "[subagent general] Run: run_command: touch made", "bg_1 (chore) waits for your answer"
    And the terminal has rung 1 time
    When the console user chooses <choice>
    Then the console shows "I have the news."
    And "made" <outcome>

    Examples:
      | setting                              | kind           | choice | outcome        |
      | the setting subagents.max_depth is 1 | console        | Allow  | exists         |
      | the setting subagents.max_depth is 1 | console        | Reject | does not exist |
      | a host                               | remote console | Allow  | exists         |

  Scenario: A prompt waits behind another
    Given the model answers "Mine" with: call run_command {"command": "touch own"}
    And a console
    When the console user sends "Delegate"
    And the console shows "It is under way."
    And the console user sends "Mine"
    And the console shows "Run: run_command: touch own"
    And the model is released from "go"
    And the console shows "Run: run_command: touch own*1 more waiting"
    And the console user chooses Reject
    And the console shows "[subagent general] Run: run_command: touch made"
    And the console user chooses Allow
    Then the console shows "I have the news."
    And "made" exists
    And "own" does not exist

  Scenario: Typing and pasting go to the draft, and answer nothing
    Given a console
    When the console user sends "Build"
    And the model is released from "go"
    And the console shows "Choose with"
    And the console user presses Enter
    And the console user types "y1a \t"
    And the console user pastes "yes\r\u001b[B\r"
    And the console user types "still typing"
    Then the console shows "Run: run_command: touch made", "y1a*yes*still typing"
    When the console user chooses Reject
    Then the console shows "✗ touch made · not allowed", "still typing"
    And "made" does not exist

  Scenario: A long command is not allowed before its end was shown
    Given the model answers "Long" with: call run_command {"command": "true {33 KiB}; touch tail"}
    And a console
    When the console user sends "Long"
    And the console user chooses Allow
    And the console user presses End
    Then the console shows "touch tail*❯ Allow"
    And "tail" does not exist
    When the console user presses Enter
    Then the console shows "Done."
    And "tail" exists

  Scenario: An edit is shown as a diff, before and after
    Given the model answers "Write" with: call write {"path": "notes.txt", "content": "fresh\n"}
    And a console
    When the console user sends "Write"
    Then the console shows "Run: write: *│+ fresh"
    When the console user chooses Allow
    Then the console shows "✓ Write *  + fresh*Done."

  Scenario: A remote console shows a foreground child, and leaves it running on the host
    Given a host
    And the model answers "^Wait" with: call spawn_agent {"agent": "general", "prompt": "Build", "description": "chore"}
    And a remote console
    When the console user sends "Wait"
    Then the console shows "Running a subagent", "└ bg_1 *chore"
    When the console user sends "/quit"
    And the console shows "will go on at the host"
    And the console user types "y"
    And the console exits and restores the terminal
    And the model is released from "go"
    And a remote console starts with -c
    Then the console shows "[subagent general] Run: run_command: touch made"
    When the console user chooses Allow
    Then the console shows "Done."
    And "made" exists

  Scenario Outline: A prompt that gets <answer> elsewhere leaves the remote console
    Given a host
    And a remote editor
    When the user says "Delegate"
    And the editor shows "It is under way."
    And a remote console starts with --resume {session}
    And the model is released from "go"
    And the console shows "[subagent general] Run: run_command: touch made"
    And a prompt appears for "[subagent general] Run: *"
    And the user answers <answer>
    Then the console no longer shows "[subagent general]"
    And the console shows "I have the news."

    Examples:
      | answer |
      | allow  |
      | reject |

  Scenario: A prompt that is raised while the connection is down appears when it is back
    Given a host
    And a remote console behind a proxy
    When the console user sends "Delegate"
    And the console shows "It is under way."
    And the connection drops
    And the console shows "The connection to the host is lost"
    And the model is released from "go"
    And the connection is back
    And the console user chooses Allow
    Then the console shows "I have the news."
    And "made" exists

  Scenario: A request that comes while a view is open waits for the way back
    Given a console
    When the console user sends "Delegate"
    And the console shows "It is under way."
    And the console user presses Ctrl-T
    And the console shows "Tasks · 1 at work"
    And the model is released from "go"
    Then the console shows "chore · waiting for permission", "bg_1 (chore) waits for your answer. Ctrl-T"
    When the console user presses Ctrl-T
    And the console user chooses Allow
    Then the console shows "I have the news."

  Scenario: The model's questions are a form
    Given the model answers "Plan" with: call question {"questions": [{"question": "Which colour?", "options": [{"label": "red", "description": "warm"}, {"label": "green"}]}, {"question": "Which sizes?", "multiple": true, "options": [{"label": "S"}, {"label": "M"}, {"label": "L"}]}, {"question": "What name?"}]}
    And a console
    When the console user sends "Plan"
    And the console shows "Question 1 of 3*Which colour?*red · warm*Pick with"
    And the console user presses Down, Down, Enter, Down
    And the console user types " "
    And the console user presses Down, Down
    And the console user types " "
    And the console shows "☑ S*☐ M*☑ L"
    And the console user presses Enter
    And the console user sends "Fern"
    Then the console shows "Done."
    And the request contains 'Which colour?\n→ green', "→ S, L", "→ Fern"
    And the terminal has rung 1 time

  Scenario: A question can be declined
    Given the model answers "Plan" with: call question {"questions": [{"question": "What name?"}]}
    And a console
    When the console user sends "Plan"
    And the console shows "Esc declines"
    And the console user presses Esc
    Then the console shows "Done."
    And the request contains "the user did not answer"

  Scenario: A wrong token ends the remote console with the reason
    Given a host
    When a console starts with --remote {host} --remote-token wrong
    Then the console exits and restores the terminal
    And stdout contains "the remote agent is not available"
