Feature: The console
  Bare `coddy` on a terminal is a whole client. What it shows comes from models and commands, so it
  stays text, and the terminal is handed back as it was found.

  Scenario: Without a terminal there is only the help
    When the operator runs: coddy
    Then stdout contains "Usage:"
    And the exit status is 2

  Scenario: An answer is shown as Markdown while it streams, and follows a resize
    Given the model answers "Explain" with:
      """
      say Use **bold** and `code` in a sentence that is wider than forty columns.
      and wait for go
      and say The end.
      """
    And a console
    When the console user sends "Explain"
    Then the console shows "> Explain", "Use bold and code in a sentence that is wider than forty", "Working"
    When the console is resized to 40x24
    Then the console shows "Use bold and code in a sentence that is\nwider than forty columns."
    When the model is released from "go"
    Then the console shows "The end."
    When the console is resized to 5x3
    And the console is resized to 120x40
    Then the console shows "permissions: ask · agent · openai/main"

  Scenario: A prompt may have several lines, and can be recalled
    Given the model answers "three" with: say Counted.
    And a console
    When the console user types "one"
    And the console user presses Ctrl-J
    And the console user pastes "two\rthree"
    And the console user presses Enter
    And the console shows "Counted."
    Then the request contains 'one\ntwo\nthree'
    When the console user presses Up
    Then the console shows "─\none\ntwo\nthree\n─"
    When the console user presses Down
    Then the console shows "Type a prompt"

  Scenario: A prompt that is sent during a turn joins it
    Given the model answers "First" with:
      """
      wait for go
      and call glob {"pattern": "*"}
      say Too late.
      """
    And the model answers "Second" with: say Two.
    And a console
    When the console user sends "First"
    And the model is working on "First"
    And the console user sends "Second"
    And the console user sends "/tasks"
    And the console shows "> Second*> /tasks*no tasks"
    And the model is released from "go"
    Then the console shows "Two."
    And the console no longer shows "Working"
    And the model got 2 requests

  Scenario: Esc stops the turn and keeps what was sent, and what cannot join goes back into the draft
    Given the model answers "First" with: stall
    And a console
    When the console user sends "First"
    And the model is working on "First"
    And the console user sends "Second"
    And the console user sends "/compact"
    And the console shows "is in a turn", "─\n/compact\n─"
    And the console user presses Esc
    Then the console shows "Stopped.", "before the model read your message"

  Scenario: Children are a live tree, and /tasks answers during the turn
    Given the setting subagents.max_depth is 2
    And the model answers "^Delegate" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Middle", "description": "upper"}
      say All back.
      """
    And the model answers "Middle" with: call spawn_agent {"agent": "explore", "prompt": "Leaf", "description": "lower"}
    And the model answers "Leaf" with:
      """
      wait for go
      and say Found.
      """
    And a console
    When the console user sends "Delegate"
    Then the console shows "Running a subagent*\n└ bg_1 *upper*\n  └ bg_*lower · thinking"
    When the console user sends "/tasks"
    Then the console shows "> /tasks*bg_1*running*Running a subagent"
    When the model is released from "go"
    Then the console shows "All back."
    And the console no longer shows "Running a subagent", "└ bg_"

  Scenario: Escapes in an answer stay text
    Given the model answers "Paint" with: say Before &#27;[2J after
    And a console
    When the console user sends "Paint"
    Then the console shows "> Paint", 'Before \u{1b}[2J after'

  Scenario: Long output is folded, and can be unfolded and scrolled
    Given the model answers "Count" with: call run_command {"command": "seq 101 160"}
    And a console started with --permission-mode bypass
    When the console user sends "Count"
    And the console shows "lines (Ctrl-O)*160*Done."
    And the console user presses Ctrl-O
    And the console shows "  150"
    And the console user presses PgUp
    Then the console shows "  135", "rows below"
    When the console user presses Esc
    Then the console shows "lines (Ctrl-O)*160*Done.*Type a prompt"

  Scenario: What is finished is in the terminal's own scrollback once, and stays after the end
    Given the model answers "Tell" with:
      """
      say The first words.
      and call run_command {"command": "echo step-{n}-done | tr a-z A-Z"}
      again 11 times
      say The last words.
      """
    And a console started with --permission-mode bypass
    When the console user sends "Tell"
    And the console shows "STEP-12-DONE*The last words."
    And the console user presses Ctrl-D
    Then the console exits and restores the terminal
    And the terminal holds "> Tell", "STEP-1-DONE", "STEP-7-DONE", "The last words." once
    And stdout contains "To go on with this chat: coddy --resume sess_"
    And stdout lacks "Type a prompt"

  Scenario: The footer has the cost
    Given the settings: {models: [{model: openai/main, price: {input: 10000, output: 0}}]}
    And the model answers "Hello" with: say Hi.
    And a console
    When the console user sends "Hello"
    Then the console shows "openai/main · $1.00"

  Scenario: Quitting with a child at work asks first
    Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Linger", "description": "chore", "background": true}
    And the model answers "Linger" with: stall
    And a console
    When the console user sends "Delegate"
    And the console shows "Done.*1 at work"
    And the console user presses Ctrl-D
    And the console shows "1 task is at work, and will be stopped. Quit? (y/n)"
    And the console user types "n"
    Then the console shows "1 at work*Type a prompt"
    When the console user sends "/quit"
    And the console user types "y"
    Then the console exits and restores the terminal
    And stdout contains "coddy --resume sess_"

  Scenario: Sessions are continued, started and resumed
    Given the model answers "Apples" with: say Red.
    And the model answers "Limes" with: say Green.
    And the operator has run: coddy -p Apples
    And a console started with -c --mode plan
    Then the console shows "> Apples*Red.", "· plan ·"
    When the console user sends "/new"
    And the console user sends "Limes"
    And the console shows "Green."
    Then the request lacks "Apples"
    When the console user sends "/resume sess_000000000000000000000000"
    Then the console shows "Green.*sess_000000000000000000000000"
    When the console user sends "/resume"
    And the console shows "❯ *Limes*Apples"
    And the console user presses Down, Enter
    Then the console shows "Green.*Going on with*> Apples*Red."
    When the console user sends "/quit"
    Then the console exits and restores the terminal
    And the exit status is 0
    When a console starts with --resume
    Then the console shows "Resume a session*2 of 2"
    When the console user types "lim"
    And the console shows "❯ Limes*1 of 2"
    And the console user presses Enter
    Then the console shows "> Limes*Green."

  Scenario: With nothing to continue, the console says so and ends
    When a console starts with -c
    Then the console exits and restores the terminal
    And stdout contains "no earlier session"
    And the exit status is 1

  Scenario Outline: SIG<signal> restores the terminal and ends what runs
    Given a command linger that runs until it is killed
    And the model answers "Wait" with: call run_command {"command": "linger"}
    And a console started with --permission-mode bypass
    When the console user sends "Wait"
    And linger has started
    And the console gets SIG<signal>
    Then the console exits and restores the terminal
    And no process of linger is left

    Examples:
      | signal |
      | TERM   |
      | HUP    |
