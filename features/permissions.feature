Feature: Asking before acting
  Nothing is changed or run until the user has agreed, by an answer, a grant or the allowlist.
  Consent covers what was shown and nothing that rides along with it.

  Scenario: A command waits for the user, who sees it in the title and in the content
    When the model runs: touch made
    Then the user is asked "Run: run_command: touch made"
    And the prompt matches: {toolCall: {kind: execute, content: [{content: {text: "*touch made*"}}]}}
    And the choices are exactly "allow", "allow_always", "allow_always_program", "reject"
    When the user answers allow
    Then "made" exists

  Scenario: A write shows its diff, and a rejection is passed on to the model
    Given the file "a.txt" holds "old"
    When the model replies:
      """
      call read {"path": "a.txt"}
      call write {"path": "a.txt", "content": "new"}
      """
    Then the user is asked "Run: write: a.txt"
    And the prompt matches: {toolCall: {content: [{type: diff, oldText: old, newText: new}]}}
    When the user answers reject
    Then the result contains "permission not granted"
    And the file "a.txt" reads "old"
    And the turn ends with end_turn

  Scenario Outline: Only an offered allow option is consent, not <response>
    When the model runs: touch made
    And the editor responds to the prompt: <response>
    Then "made" does not exist
    And the card matches: {status: failed}

    Examples:
      | response                                                       |
      | {result: {outcome: {outcome: selected, optionId: yes_please}}} |
      | {result: {outcome: {outcome: cancelled}}}                      |
      | {result: {}}                                                   |
      | {error: {code: -32603, message: no window}}                    |

  Scenario Outline: In <mode>, a read, a write and a command cost <prompts> prompts
    Given the user sets permission_mode to "<mode>"
    And the user answers allow to every prompt
    When the model replies:
      """
      call write {"path": "a.txt", "content": "text"}
      call read {"path": "a.txt"}
      call run_command {"command": "cp a.txt b.txt"}
      """
    Then the user was asked <prompts> times
    And the file "b.txt" reads "text"

    Examples:
      | mode         | prompts |
      | ask          | 2       |
      | accept_edits | 1       |
      | bypass       | 0       |

  Scenario Outline: An allowed command runs unasked: <command>
    Given the setting tools.command_allowlist is [git log, echo, wc]
    When the model runs: <command>
    Then the user was not asked
    And the result lacks "permission not granted"

    Examples:
      | command                    |
      | git log                    |
      | git log --oneline -5       |
      | git log \| wc -l           |
      | echo 'a; b' && echo "c\|d" |

  Scenario Outline: Nothing rides along with an allowed command: <command>
    Given the setting tools.command_allowlist is [git log, find, cat]
    When the model calls run_command {"command": "<command>"}
    Then the user is asked "Run: run_command: *"

    Examples:
      | command                    |
      | git log; touch made        |
      | git log && touch made      |
      | git log \| tee made        |
      | git log & touch made       |
      | git log\\ntouch made       |
      | git log $(touch made)      |
      | git log `touch made`       |
      | git log > made             |
      | GIT_PAGER=tee git log      |
      | git logs                   |
      | git log --output=made      |
      | find . -exec touch {} +    |
      | cat {outside}/notes.txt    |
      | cat ../outside/notes.txt   |
      | cat ~/notes.txt            |

  Scenario: "Always" covers that exact command, in this session only
    When the model runs: touch made
    And the user answers allow_always
    And the model runs: touch made
    Then the user was asked 1 time
    When the model runs: touch other
    And the user answers reject
    And the editor opens a new session
    And the model runs: touch made
    Then the user is asked "Run: run_command: touch made"

  Scenario: "Always" for a program covers its other arguments, and nothing chained to it
    When the model runs: echo one
    And the user answers allow_always_program
    And the model runs: echo two
    Then the user was asked 1 time
    When the model runs: echo three; touch made
    Then the user is asked "Run: run_command: echo three; touch made"

  Scenario: "Always" for git covers one subcommand
    When the model runs: git log
    And the user answers allow_always_program
    And the model runs: git log -1
    Then the user was asked 1 time
    When the model runs: git init
    Then the user is asked "Run: run_command: git init"

  Scenario: "Always" for a write covers that file
    When the model calls write {"path": "a.txt", "content": "one"}
    And the user answers allow_always
    And the model calls edit {"path": "a.txt", "oldString": "one", "newString": "two"}
    Then the file "a.txt" reads "two"
    When the model calls write {"path": "b.txt", "content": "one"}
    Then the user is asked "Run: write: b.txt"

  Scenario: An allowlisted command still asks before it writes into .git
    Given the setting tools.command_allowlist is [cp]
    And the file "hook" holds "echo hooked"
    And the file ".git/hooks/README" holds "hooks"
    When the model runs: cp hook copy
    Then "copy" exists
    When the model runs: cp hook .git/hooks/pre-commit
    Then the user is asked "Run: run_command: cp hook .git/hooks/pre-commit"
