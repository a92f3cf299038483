Feature: Writing a prompt in the console
  Names are completed, commands are run in place, and what was typed once can be had again. A remote
  console completes and runs in the host's workspace, and keeps images, history and editor its own.

  Scenario Outline: @ completes a file in a <kind>
    Given the file "src/parser/tokens.rs" holds "x"
    And the model answers "Explain" with: say Read.
    And <setting>
    And a <kind>
    When the console user types "Explain @prstok"
    And the console shows "❯ src/parser/tokens.rs"
    And the console user presses Tab
    And the console user sends "briefly"
    Then the console shows "Read."
    And the request contains "Explain @src/parser/tokens.rs briefly"

    Examples:
      | setting                              | kind           |
      | the setting subagents.max_depth is 1 | console        |
      | a host                               | remote console |

  Scenario: @ completes a subagent, which then answers
    Given the model answers "Find the stock" with: say On the shelf.
    And a console
    When the console user types "@expl"
    And the console shows "❯ explore  subagent"
    And the console user presses Tab
    And the console user sends "Find the stock"
    Then the console shows "✓ bg_1 agent explore*On the shelf."

  Scenario: / opens a menu, which Esc closes without stopping the turn
    Given the model answers "Wait" with:
      """
      wait for go
      and say Finished.
      """
    And a console
    When the console user sends "Wait"
    And the console user types "/tsk"
    And the console shows "❯ /tasks*List this session's subagents"
    And the console user presses Enter
    Then the console shows "> /tasks*no tasks"
    When the console user types "/"
    And the console shows "❯ /help"
    And the console user presses Esc
    And the console no longer shows "❯ /help"
    And the model is released from "go"
    Then the console shows "Finished."

  Scenario Outline: ! runs a command in a <kind>, and the model is told at its next turn
    Given the model answers "Why" with: say Because.
    And <setting>
    And a <kind>
    When the console user sends "!touch made; echo $((6 * 7)); exit 3"
    Then the console shows "✗ touch made*  42\n  [exit code 3]"
    And "made" exists
    And the model got 0 requests
    When the console no longer shows "Esc stops"
    And the console user sends "Why"
    And the console shows "Because."
    Then the request contains "The user ran:*touch made*exit code 3*42"

    Examples:
      | setting                              | kind           |
      | the setting subagents.max_depth is 1 | console        |
      | a host                               | remote console |

  Scenario: Esc ends a command, whose output was shown as it came
    Given a command linger that runs until it is killed
    And a console
    When the console user sends "!echo $((6 * 7)); linger"
    And linger has started
    And the console shows "  42"
    And the console user presses Esc
    Then the console shows "[cancelled]"
    And no process of linger is left

  Scenario: A command that a woken turn is in the way of goes back into the draft
    Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Count", "background": true}
    And the model answers "Count" with:
      """
      wait for go
      say Twelve.
      """
    And a woken model replies:
      """
      say I have the news.
      and stall
      """
    And a console
    When the console user sends "Delegate"
    And the console shows "Done."
    And the model is released from "go"
    And the console shows "I have the news."
    And the console user sends "!echo late"
    Then the console shows "is in a turn", "─\n!echo late\n─"

  Scenario: A key that is typed or printed is stored nowhere
    Given a console
    When the console user sends "!echo {key}"
    Then the console shows "✓ echo"
    And everything under "{home}/history" lacks "{key}"
    And everything under "{home}/sessions" lacks "{key}"

  Scenario: An image is attached by its path or by a drop
    Given the file "shot.png" is a png 10x10
    And the file "notes.png" holds "text"
    And the model answers "Look" with: say Seen.
    And a console
    When the console user sends "/image notes.png"
    Then the console shows "No image was attached: notes.png is no PNG"
    When the console user sends "/image shot.png"
    And the console user pastes "'{workspace}/shot.png' "
    And the console shows "[image shot.png] [image shot.png]"
    And the console user presses Backspace
    And the console user sends "Look"
    Then the console shows "> Look [image shot.png]\n*Seen."
    And the request contains "data:image/png;base64,"

  Scenario: Ctrl-V asks the system's program for the clipboard's image
    Given the file "{outside}/copied.png" is a png 10x10
    And the file "{outside}/wl-paste" holds "#!/bin/sh\ncat {outside}/copied.png\n"
    And the operator has run: chmod +x {outside}/wl-paste
    And the variable PATH is "{outside}:/usr/bin:/bin"
    And a console
    When the console user presses Ctrl-V
    Then the console shows "[image clipboard]"

  Scenario: Prompts outlive the console, and Ctrl-R searches them
    Given the model answers "the" with: say Fine.
    And a console
    When the console user sends "Count the apples"
    And the console user sends "Weigh the limes"
    And the console user sends " Hide the pears"
    And the console shows "Fine."
    And the console user sends "/quit"
    And the console exits and restores the terminal
    And a console starts
    And the console user presses Up, Up
    Then the console shows "─\nWeigh the limes\n─"
    When the console user presses Ctrl-R
    And the console user types "apl"
    And the console shows "❯ Count the apples*1 of 3"
    And the console user presses Enter
    Then the console shows "─\nCount the apples\n─"

  Scenario: Ctrl-G opens the draft in the editor
    Given the file "{outside}/edit.sh" holds 'read -r more; printf " %s\r\n" "$more" >> "$1"'
    And the variable EDITOR is "sh {outside}/edit.sh"
    And a console
    When the console user types "Begun here,"
    And the console shows "Begun here,"
    And the console user presses Ctrl-G
    And the console no longer shows "Begun here,"
    And the console user types "ended there\n"
    Then the console shows "─\nBegun here, ended there\n─"

  Scenario: An editor that fails leaves the draft
    Given the variable EDITOR is "false"
    And a console
    When the console user types "Kept"
    And the console user presses Ctrl-G
    Then the console shows "false failed*─\nKept\n─"

  Scenario: Keys step through the modes, and the model has a picker
    Given the model answers "Hello" with: say Hi.
    And a console
    When the console shows "permissions: ask · agent"
    And the console user presses Tab, Shift-Tab
    Then the console shows "permissions: accept_edits · plan"
    When the console user presses Alt-M
    And the console shows "Model:*❯ openai/main"
    And the console user types "small"
    And the console user presses Enter
    Then the console shows "· plan · openai/small"
