Feature: Three children change a project, and their work arrives checked
  The whole job, with real toolchains and the user's work uncommitted. Each child's check must run
  that child's code, on the user's dependencies and build output.

  @sandbox
  Scenario Outline: A <kind> project takes two prompts and three requests of the parent
    Given the <kind> project, built with <program> and checked once
    And the workspace is a git repository
    And the operator has run: sed -i s/3/4/ <a> && git add <a> && echo '<note>' >> <a> && cp .git/index {outside}
    And the model answers "Change a" with: call edit {"path": "<a>", "oldString": "return 4", "newString": "return 5"}
    And the model answers "Change b" with: call edit {"path": "<b>", "oldString": "return 3", "newString": "return 6"}
    And the model answers "Change c" with: call edit {"path": "<c>", "oldString": "return 3", "newString": "return 7"}
    And the model answers "Do all three" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Change a", "isolation": "worktree", "verify": "sh check | grep 'sides: 5 3 3'"}
      and call spawn_agent {"agent": "general", "prompt": "Change b", "isolation": "worktree", "verify": "sh check | grep 'sides: 4 6 3'"}
      and call spawn_agent {"agent": "general", "prompt": "Change c", "isolation": "worktree", "verify": "sh check | grep 'sides: 4 3 7'"}
      call land {"check": "sh check | grep 'sides: 5 6 7'"}
      """
    When the user says "Do all three"
    And the user answers allow_always
    Then the user is asked "Run: land: *"
    When the user answers allow
    Then the results contain 'status="succeeded"' 3 times
    And the user was asked 2 times
    And the model got 3 requests for "Do all three"
    When the operator runs: sh check && tail -1 <a> && cmp .git/index {outside}/index
    Then stdout contains "sides: 5 6 7", "<note>"
    And the exit status is 0
    And no worktree, branch or temporary folder is left

    @python3
    Examples:
      | kind   | program | a               | b               | c               | note   |
      | python | python3 | src/shapes/a.py | src/shapes/b.py | src/shapes/c.py | # mine |

    @npm
    Examples:
      | kind | program | a                   | b                   | c                   | note    |
      | npm  | npm     | packages/a/index.js | packages/b/index.js | packages/c/index.js | // mine |

    Examples:
      | kind  | program | a        | b        | c        | note    |
      | cargo | cargo   | src/a.rs | src/b.rs | src/c.rs | // mine |

  Scenario Outline: With tools.sandbox.enable <on>, a later build of the user's does not reach a child of a <kind> project
    Given the settings: {tools: {permission_mode: bypass, sandbox: {enable: <on>}}}
    And the <kind> project, built with <program> and checked once
    And the workspace is a git repository
    And the model answers "Change it" with:
      """
      call edit {"path": "<file>", "oldString": "return 3", "newString": "return 5"}
      wait for the user
      and call run_command {"command": "sh check"}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Change it", "isolation": "worktree", "background": true, "notify_on_finish": false}
    And children have made 2 requests
    And the operator runs: sed -i s/3/90/ <file> && sh check
    And the model is released from "the user"
    And the task bg_1 has succeeded
    Then the child's result contains "sides: 5 3 3"
    When the operator runs: sh check
    Then stdout contains "sides: 90 3 3"

    Examples:
      | kind  | program | file     | on    |
      | cargo | cargo   | src/a.rs | true  |
      | cargo | cargo   | src/a.rs | false |

    @python3
    Examples:
      | kind   | program | file            | on    |
      | python | python3 | src/shapes/a.py | true  |
      | python | python3 | src/shapes/a.py | false |

    @npm
    Examples:
      | kind | program | file                | on    |
      | npm  | npm     | packages/a/index.js | true  |
      | npm  | npm     | packages/a/index.js | false |
