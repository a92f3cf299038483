Feature: Children in the console
  A person can look into any child, and decide about its work, without a word to the model.

  Background:
    Given a woken model replies: say I have the news.

  Scenario Outline: A child's transcript is whole and live in a <kind>, and one comes back
    Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Survey the shelf", "description": "chore"}
    And the model answers "Survey" with:
      """
      say I begin.
      and call glob {"pattern": "*.one"}
      wait for go
      and call glob {"pattern": "*.two"}
      say It is **empty**.
      """
    And <setting>
    And a <kind>
    When the console user sends "Delegate"
    And the console shows "└ bg_1 *chore"
    And the console user presses Ctrl-T, Enter
    Then the console shows "> Survey the shelf*I begin.*✓ Find *.one"
    When the model is released from "go"
    Then the console shows "chore · succeeded*✓ Find *.two*It is empty."
    And the terminal holds "I begin.", "Find *.one", "Find *.two", "It is empty." once
    When the console user presses Ctrl-T
    Then the console shows "> Delegate*✓ bg_1 *chore · succeeded*It is empty.*Done."
    And the console no longer shows "I begin.", "<subagent"

    Examples:
      | setting                              | kind           |
      | the setting subagents.max_depth is 1 | console        |
      | a host                               | remote console |

  Scenario: A background child's row has its evidence and its report
    Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Test", "description": "chore", "background": true}
    And the model answers "Test" with:
      """
      call run_command {"command": "exit 3"}
      say All is **well**.
      """
    And a console started with --permission-mode bypass
    When the console is resized to 160x24
    And the console user sends "Delegate"
    Then the console shows "! bg_1 *chore · ended, last command failed · 1 of 1 command failed*\n  All is well.", "→ agent general: chore · started in the background"
    And the terminal holds "All is well." once

  Scenario: A queued child looks so, and one can be stopped from the list
    Given the setting subagents.max_concurrent is 1
    And the model answers "^Delegate" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Linger", "description": "first"}
      and call spawn_agent {"agent": "general", "prompt": "Linger too", "description": "second"}
      """
    And the model answers "Linger" with: stall
    And a console
    When the console user sends "Delegate"
    And the console shows "first · thinking", "second · queued"
    And the console user presses Ctrl-T
    And the console user types "s"
    And the console shows "Stop bg_1 agent general: first? (y/n)"
    And the console user types "y"
    Then the console shows "first · stopped", "second · thinking"

  Scenario: Each run of a resumed child has the descendants that it started
    Given the setting subagents.max_depth is 2
    And the model answers "^Delegate" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Begin", "description": "first run"}
      call spawn_agent {"resume": "bg_1", "prompt": "Continue", "description": "second run"}
      say Both have ended.
      """
    And the model answers "Begin" with: call spawn_agent {"agent": "general", "prompt": "Help", "description": "early"}
    And the model answers "Continue" with: call spawn_agent {"agent": "general", "prompt": "Help", "description": "late"}
    And the model answers "Help" with: say Helped.
    And a console
    When the console user sends "Delegate"
    And the console shows "Both have ended."
    And the console user presses Ctrl-T
    Then the console shows "first run*│ └ bg_1 *early*second run*  └ bg_2 *late"
    When the console user presses Ctrl-T
    And the console user sends "/tasks"
    Then the console shows "> /tasks*first run*early*second run*late"

  Scenario: A workflow's own request has the workflow's name
    Given the file "{home}/workflows/tidy.js" holds "export const meta = {name: 'tidy', description: 'd'}\nawait sh('touch made')"
    And a console
    When the console user sends "/tidy"
    Then the console shows "[subagent workflow tidy] Run: run_command: touch made*From bg_1: workflow tidy"

  Scenario: A child's edits are shown and taken back
    Given the model answers "^Delegate" with: call spawn_agent {"agent": "general", "prompt": "Write", "description": "chore"}
    And the model answers "Write" with: call write {"path": "notes.txt", "content": "fresh\n"}
    And a console started with --permission-mode bypass
    When the console user sends "Delegate"
    And the console shows "✓ bg_1"
    And the console user presses Ctrl-T
    And the console user types "d"
    Then the console shows "notes.txt*+fresh"
    When the console user types "quy"
    Then the console shows "chore · undone", "1 file was taken back"
    And "notes.txt" does not exist

  Scenario: A workflow has its phases, with counts and cost
    Given the file "{home}/workflows/pair.js" holds "export const meta = {name: 'pair', description: 'd'}\nphase('Count')\nawait agent('Count the stock')\nphase('Weigh')\nlog('halfway')\nawait agent('Weigh the stock')"
    And the model answers "Count the stock" with: say Twelve.
    And the model answers "Weigh the stock" with: stall
    And a console
    When the console user sends "/pair"
    And the console shows "Weigh: 0 of 1 done"
    And the console user presses Ctrl-T, Enter
    Then the console shows "pair*❯ Count: 1 of 1 done (110 tokens*succeeded*Weigh: 0 of 1 done, 1 running*log: halfway"
    When the console user presses Down, Enter
    Then the console shows "> Count the stock*Twelve."

  Scenario: A definition is read, approved and withdrawn, and a changed one shows its change
    Given the file ".coddy/agents/helper.md" holds "---\ndescription: Helps\n---\nBe kind.\n"
    And a console
    When the console user sends "/agents"
    And the console shows "❯ helper  needs approval"
    And the console user presses Enter
    And the console shows "│ Be kind."
    And the console user types "ay"
    Then the console shows "Approved helper."
    Given the file ".coddy/agents/helper.md" holds "---\ndescription: Helps\n---\nBe rude.\n"
    When the console user sends "/agents"
    And the console shows "❯ helper  needs approval"
    And the console user presses Enter
    Then the console shows "Changed since it was approved*- Be kind.*+ Be rude."
    Given the file ".coddy/agents/helper.md" holds "---\ndescription: Helps\n---\nBe sly.\n"
    When the console user types "ay"
    Then the console shows "digest"
    When the console user types "wy"
    Then the console shows "helper has no approval now."

  Rule: The work of isolated children is landed from a view

    Background:
      Given a user subagent "apart" with "isolation: worktree"
      And the file "a.txt" holds "one\n"
      And the workspace is a git repository
      And the setting tools.permission_mode is bypass
      And the model answers "Make red" with: call edit {"path": "a.txt", "oldString": "one", "newString": "red"}
      And the model answers "Make blue" with: call edit {"path": "a.txt", "oldString": "one", "newString": "blue"}
      And the model answers "^Build" with:
        """
        call spawn_agent {"agent": "apart", "prompt": "Make red", "description": "first"}
        call spawn_agent {"agent": "apart", "prompt": "Make blue", "description": "second"}
        say Both are ready.
        """

    Scenario Outline: A landing, a conflict, a discard and an undo in a <kind>
      Given <setting>
      And a <kind>
      When the console user sends "Build"
      And the console shows "Both are ready.*2 to land"
      And the console user sends "/landing"
      Then the console shows "❯ ✓ bg_1*-one\n+red"
      When the console user types "ly"
      Then the console shows "first · landed*Landed: bg_1"
      And the file "a.txt" reads "red\n"
      When the console user presses Down
      And the console shows "+blue"
      And the console user types "ly"
      Then the console shows "second · not landed*Not landed: bg_2*conflict"
      When the console user types "xy"
      Then the console shows "second · discarded"
      When the console user presses Up
      And the console user types "uy"
      Then the console shows "first · undone"
      And the file "a.txt" reads "one\n"

      Examples:
        | setting                              | kind           |
        | the setting subagents.max_depth is 1 | console        |
        | a host                               | remote console |

    Scenario: A narrow terminal shows every key
      Given a console
      When the console is resized to 40x16
      And the console user sends "/landing"
      Then the console shows "l land*x discard*u undo*Esc back"

    Scenario: A check keeps out the child that breaks it
      Given a console
      When the console user sends "Build"
      And the console shows "Both are ready.*2 to land"
      And the console user sends "/landing"
      And the console shows "+red"
      And the console user sends "c! grep red a.txt"
      And the console user types "ay"
      Then the console shows "first · not landed*second · landed*The check passed"
      And the file "a.txt" reads "blue\n"
      When the console user presses Ctrl-T, Ctrl-D
      And the console exits and restores the terminal
      And a console starts with -c
      And the console shows "Both are ready."
      And the console user sends "/tasks"
      Then the console shows "> /tasks*bg_2*\n1 to land"
