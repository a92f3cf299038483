Feature: One turn from a script
  `coddy -p` puts the answer, and only the answer, on stdout. Nobody is there to approve anything,
  so it says on stderr what it refused and which flag would change that.

  Background:
    Given the model answers "Hello" with:
      """
      think A greeting.
      and say Hi there.
      """

  Scenario Outline: The prompt comes from: <command>
    Given the file "prompt.txt" holds "Hello"
    When the operator runs: <command>
    Then the exit status is 0
    And stdout reads "Hi there.\n"

    Examples:
      | command                  |
      | coddy -p Hello           |
      | echo Hello \| coddy -p - |
      | coddy -i prompt.txt      |

  Scenario Outline: Stderr says so when <what>
    Given the model answers "Delegate" with: call spawn_agent <arguments>
    And the model answers "Fail" with: status 404 no such model
    And the model answers "Linger" with: stall
    When the operator has run: coddy -p Delegate
    Then stdout reads "Done.\n"
    And stderr reads "coddy: <line>\n"
    When the operator has run: coddy -p Hello -c
    Then stderr lacks "coddy:"

    Examples:
      | what                        | arguments                                                    | line                                              |
      | a spawn was refused         | {"agent": "nobody", "prompt": "Fail"}                        | a spawn was refused: unknown subagent *general    |
      | a child failed              | {"agent": "general", "prompt": "Fail"}                       | bg_1 (agent general: Fail) failed: *no such model* |
      | background work was cut off | {"agent": "general", "prompt": "Linger", "background": true} | bg_1 (agent general: Linger) is cut off*          |

  @linux
  Scenario: A folder whose name is not UTF-8 is refused with the remedy
    When the operator runs: d=$(printf 'caf\351'); mkdir "$d" && cd "$d" && coddy -p Hello
    Then the exit status is 1
    And stderr contains "not UTF-8", "rename it"
    When the operator runs: ln -s caf* link && coddy -p Hello --cwd link
    Then the exit status is 1
    And stderr contains "not UTF-8"

  Scenario: Piped data is attached
    When the operator has run: echo piped data | coddy -p Hello
    Then the request contains "Hello", "Attached from stdin:", "piped data"
    And the request lacks "stdin::"

  Scenario: Piped data can be left alone
    When the operator has run: echo piped data | coddy -p Hello --no-stdin
    Then the request lacks "piped data"

  Scenario: What needed an approver is refused and named, for the model and its children
    Given the model answers "Build" with:
      """
      call run_command {"command": "touch one"}
      call spawn_agent {"agent": "general", "prompt": "Help"}
      """
    And the model answers "Help" with: call run_command {"command": "touch two"}
    When the operator runs: coddy -p Build
    Then stderr contains "Run: run_command: touch one", "[subagent general] Run: run_command: touch two"
    And stderr contains "--permission-mode"
    And the child's result contains "permission not granted"
    And stdout reads "Done.\n"
    And "one" does not exist
    And "two" does not exist

  Scenario: The flag lets it run, except for a child whose definition asks
    Given a user subagent "careful" with "permission_mode: ask"
    And the model answers "Build" with:
      """
      call run_command {"command": "touch one"}
      call spawn_agent {"agent": "careful", "prompt": "Help"}
      """
    And the model answers "Help" with: call run_command {"command": "touch two"}
    When the operator has run: coddy -p Build --permission-mode bypass
    Then "one" exists
    And "two" does not exist

  Scenario: No flag leaves plan mode, so the remedy is a second run
    Given the model answers "Plan" with: call plan_exit {}
    And the model answers "Build" with: call write {"path": "made", "content": "x"}
    When the operator runs: coddy -p Plan --mode plan --permission-mode bypass
    Then stderr contains "plan_exit", "going on with -c --mode agent"
    And stderr lacks "--permission-mode"
    When the operator has run: coddy -c --mode agent -p Build --permission-mode accept_edits
    Then "made" exists

  Scenario: The latest session of the folder can be continued
    Given the model answers "Again" with: say Hi again.
    When the operator has run: coddy -p Hello
    And the operator has run: coddy -c -p Again
    Then stdout reads "Hi again.\n"
    And the request contains "Hi there."

  Scenario: An ephemeral run leaves no session
    When the operator has run: coddy -p Hello --ephemeral
    Then stdout reads "Hi there.\n"
    And everything under "{home}" lacks "Hi there."

  Scenario: A failure goes to stderr and into the exit status
    Given the model answers "Hello" with: status 401 this key is not valid
    When the operator runs: coddy -p Hello
    Then the exit status is 1
    And stdout reads ""
    And stderr contains "this key is not valid"

  Scenario: A notice is on stderr once, and leaves no trace on stdout
    Given the settings: {memory: {enable: true, model: openai/none}}
    When the operator has run: coddy -p Hello
    Then stdout reads "Hi there.\n"
    And stderr contains "Memory is skipped" 1 time

  Scenario: A key command that fails is the only thing reported
    Given the settings:
      """
      providers: [{name: openai, type: openai, api_base: "{server}/v1", api_key_command: exit 3}]
      """
    When the operator runs: coddy -p Hello
    Then stderr contains "api_key_command"
    And stderr lacks "WARN"

  Scenario Outline: A wrong command line exits with 2 and says why: <flags>
    When the operator runs: coddy <flags>
    Then the exit status is 2
    And stdout reads ""
    And stderr contains "<reason>"

    Examples:
      | flags           | reason                       |
      | -p Hello --json | --json goes with an admin    |
      | --resume x      | the console needs a terminal |
