Feature: Nothing is lost or left behind, whatever goes wrong
  People leave coddy at work in their repositories, so its promises have to hold in orders of events
  that nobody thought of. docs/internals/reliability.md says what each audit checks, and how to run more.

  @linux
  Scenario Outline: Random spawns, prompts, cancels, timeouts, resets, 429s and stops
    Given the setting agent.model is <model>
    And the setting subagents.when_full is <when_full>
    When 8 random runs from seed <seed> pass their audit in one process
    Then they included "task succeeded", "task stopped", "request retried", "answer allow"

    Examples:
      | seed  | model                       | when_full |
      | 10000 | openai/main                 | refuse    |
      | 20000 | openai/main                 | queue     |
      | 30000 | anthropic/claude-sonnet-4-6 | refuse    |
      | 40000 | anthropic/claude-sonnet-4-6 | queue     |

  @linux
  Scenario Outline: Random work on a project <how>
    Given the file "a.txt" holds ""
    And the workspace is a git repository
    And a runner far
    When 6 random projects from seed <seed> pass their audit <kill>
    Then they included "line landed"

    Examples:
      | how              | seed  | kill           |
      | by many hands    | 70000 | in one process |
      | survives kill -9 | 80000 | across a kill  |

  Scenario: A workflow that is killed at random moments ends as if it never was
    Given the file "best.txt" holds "old\n"
    And the operator has run: mkdir src && for name in a b c; do echo old > src/$name.txt; done
    And the workspace is a git repository
    And the setting tools.permission_mode is bypass
    When workflows are killed and resumed 8 times from seed 50000
    Then they included "workflow"

  Scenario Outline: kill -9 at random moments
    Given the setting subagents.when_full is <when_full>
    When 10 random runs from seed <seed> are killed and recovered
    Then they included "orphan resumed", "thing shown"

    Examples:
      | seed  | when_full |
      | 50000 | refuse    |
      | 60000 | queue     |

  @mounts
  Scenario: A full disk is named, and the session goes on once there is room
    Given the model answers "Remember" with: say The first answer.
    And the model answers "Fill" with:
      """
      call run_command {"command": "cat /dev/zero > {home}/filler; true"}
      say {33 KiB}
      """
    And the model answers "Go on" with: say The last answer.
    When the home is a disk of 256 KiB and the operator runs:
      """
      coddy -p Remember
      coddy -c -p Fill --permission-mode bypass > /dev/null; echo "status $?"
      coddy -p Remember; echo "status $?"
      coddy config set agent.max_turns 9; echo "status $?"
      rm {home}/filler
      coddy -c -p "Go on" && coddy config check
      """
    Then the exit status is 0
    And stdout contains "status 1\nstatus 1\nstatus 1\nThe last answer."
    And stderr contains "{home}/sessions/*No space left on device"
    And the request matches: {messages: [{content: The first answer.}, {content: Go on}]}

  @mounts
  Scenario: A read-only home is named, and what it holds can still be read
    Given the model answers "Remember" with: say The first answer.
    When the home is a disk of 256 KiB and the operator runs:
      """
      coddy -p Remember > /dev/null
      mount -o remount,ro {home}
      coddy -c -p Remember; echo "status $?"
      coddy -p Remember; echo "status $?"
      coddy config set agent.max_turns 9; echo "status $?"
      coddy sessions export "$(ls {home}/sessions)"
      """
    Then the exit status is 0
    And stdout contains "status 1\nstatus 1\nstatus 1\n", "The first answer."
    And stderr contains "{home}/*Read-only file system"
