Feature: What a person sees of a finished child
  The model gets a report in an envelope. A person gets the child's words, what coddy saw it do,
  and a card that follows what becomes of its work.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "a.txt" holds "one\n"

  Scenario: A report is drawn, and a failed last command is no plain success
    When the subagent "general" replies:
      """
      call write {"path": "b.txt", "content": "x\n"}
      call run_command {"command": "exit 3"}
      say All **passes**.
      """
    Then the card matches:
      """
      title: "* · ended, last command failed · 1 file changed, 1 of 1 command failed · *"
      rawOutput: "<subagent task=*"
      content:
        - content: {text: "All **passes**."}
        - content: {text: "*b.txt  +1 -0\n$ exit 3  # exit code 3*"}
        - content: {text: "`/diff bg_1` shows its changes, and `/undo bg_1` takes them back."}
      """
    When the user says "/tasks"
    Then the answer contains "bg_1 [succeeded]*last command failed)"

  Scenario: A failure that the child has mended leaves no doubt
    When the subagent "general" replies:
      """
      call run_command {"command": "exit 3"}
      call run_command {"command": "true"}
      """
    Then the card matches: {title: "* · succeeded · 1 of 2 commands failed · *"}

  Scenario: The card of a child in the background gets its report
    Given the model answers "Count" with: say There are *three*.
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Count", "description": "count", "background": true, "notify_on_finish": false}
      call background_wait {"task_id": "bg_1"}
      """
    Then the editor gets an update with {toolCallId: call_1, content: [{content: {text: "There are *three*."}}]}
    And the card matches: {content: [{content: {text: "**bg_1** agent general: count · succeeded*"}}, {content: {text: "There are *three*."}}]}

  Scenario: An undone child looks so, also in a chat that is loaded later
    When the subagent "general" calls write {"path": "b.txt", "content": "x\n"}
    And the user says "/undo bg_1"
    Then the card matches: {title: "* · undone · *"}
    When the editor quits
    And a new editor loads the session
    Then the card matches: {title: "* · undone · *"}

  Scenario Outline: The card of an isolated child follows <command>
    Given a user subagent "apart" with "isolation: worktree"
    And the workspace is a git repository
    When the subagent "apart" runs: echo two > a.txt
    Then the card contains "Its work is not in your files yet", "`/land bg_1`", "`/discard bg_1`"
    When the user says "<command> bg_1"
    Then the card matches: {title: "* · <state> · 1 file changed*"}

    Examples:
      | command  | state     |
      | /land    | landed    |
      | /discard | discarded |

  Scenario: The spawns of one reply are numbered in its order, whatever each has to wait for
    Given a user subagent "apart" with "isolation: worktree"
    And the workspace is a git repository
    And the model answers "Rest" with: say Rested.
    When the model replies:
      """
      call spawn_agent {"agent": "apart", "prompt": "Rest 1", "description": "first"}
      and call spawn_agent {"agent": "general", "prompt": "Rest 2", "description": "second"}
      and call spawn_agent {"agent": "apart", "prompt": "Rest 3", "description": "third"}
      """
    And the turn ends with end_turn
    And the user says "/tasks"
    Then the answer contains "bg_1 [succeeded] agent apart: first*bg_2 [succeeded] agent general: second*bg_3"

  Scenario: Files are completed from a few letters, and ignored ones are left out
    Given the file "src/pricing.rs" holds ""
    And the file "build/pricing.rs" holds ""
    And the file ".gitignore" holds "build/"
    When the editor requests _coddy/files/find: {cwd: "{workspace}", query: PRCrs}
    Then the response matches: {paths: [src/pricing.rs]}
    And the response lacks "build"
