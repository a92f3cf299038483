Feature: Files and commands
  The model reads, searches and changes the project through a few tools. Their output is bounded so
  that it cannot flood the context, and a change touches nothing but what was asked for.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "src/lib.rs" holds "fn one() {}\nfn two() {}\nfn three() {}\n"

  Scenario: Reading part of a file tells the editor where
    When the model calls read {"path": "src/lib.rs", "offset": 2, "limit": 1}
    Then the result contains "fn two"
    And the result lacks "fn one", "fn three"
    And the card matches: {kind: read, status: completed, locations: [{path: "{workspace}/src/lib.rs", line: 2}]}

  Scenario Outline: <tool> finds its way around
    Given the file "notes.txt" holds "nothing here"
    When the model calls <tool> <arguments>
    Then the result contains "<found>"
    And the result lacks "<not found>"

    Examples:
      | tool       | arguments              | found           | not found |
      | glob       | {"pattern": "**/*.rs"} | src/lib.rs      | notes.txt |
      | grep       | {"pattern": "fn tw."}  | lib.rs*2*fn two | fn one    |
      | print_tree | {"depth": 1}           | src             | lib.rs    |

  Scenario: Reads in one message run together
    Given an editor that offers its buffers
    And the editor answers no read until 3 are waiting
    And the file "a.txt" holds "apple"
    And the file "b.txt" holds "banana"
    When the model replies:
      """
      call read {"path": "a.txt"}
      and call read {"path": "b.txt"}
      and call read {"path": "src/lib.rs"}
      """
    Then the results read "*apple*banana*fn one*"

  Scenario: A read that follows a write in one message sees it
    When the model replies:
      """
      call write {"path": "docs/new.md", "content": "fresh text"}
      and call read {"path": "docs/new.md"}
      """
    Then the result contains "fresh text"
    And the cards match: [{kind: edit, content: [{type: diff, path: "{workspace}/docs/new.md", newText: fresh text}]}]

  Scenario: An edit keeps line ends, the byte order mark and the mode, and shows as a diff
    Given the file "run.sh" holds "\ufeffone\r\ntwo\r\nthree\r\n"
    And the operator has run: chmod 750 run.sh
    When the model calls edit {"path": "run.sh", "oldString": "one\ntwo", "newString": "1\n2"}
    Then the file "run.sh" reads "\ufeff1\r\n2\r\nthree\r\n"
    And the card matches: {content: [{type: diff, oldText: "*one*two*", newText: "*1*2*"}]}
    When the operator runs: ls -l run.sh
    Then stdout contains "-rwxr-x---"

  Scenario Outline: A mistake is explained to the model and changes nothing: <call>
    When the model calls <call>
    Then the result contains "<explanation>"
    And the card matches: {status: failed}
    And the file "src/lib.rs" reads "fn one() {}\nfn two() {}\nfn three() {}\n"

    Examples:
      | call                                                               | explanation |
      | edit {"path": "src/lib.rs", "oldString": "fn", "newString": "x"}   | replaceAll  |
      | edit {"path": "src/lib.rs", "oldString": "four", "newString": "x"} | oldString   |
      | write {"path": "src/lib.rs"}                                       | content     |
      | read {"path": "missing.txt"}                                       | missing.txt |
      | teleport {}                                                        | teleport    |

  Scenario: A long file is read a page at a time
    Given the operator has run: seq -f 'row-%g.' 1500 > long.txt
    When the model calls read {"path": "long.txt"}
    Then the result contains "row-1000.", "offset"
    And the result lacks "row-1001."

  Scenario: A command runs in the workspace, and a failure shows its exit code
    When the model runs: pwd; exit 3
    Then the result reads "*{workspace}*[exit code 3]"
    And the card matches: {kind: execute, status: failed}

  Scenario: Long output is cut, and the rest is saved where the model may read it
    Given the settings: {tools: {permission_mode: ask, command_allowlist: [seq]}}
    When the model runs: seq -f row-%g. 5000
    Then the result contains "row-5000.", "{bundle}/"
    And the result lacks "row-2500."
    When the model reads line 2500 of the file that the result names
    Then the result contains "row-2500."
    And the user was not asked

  Scenario: Reads see what the user has not saved yet
    Given an editor that offers its buffers
    And the unsaved buffer of "src/lib.rs" holds "fn unsaved() {}\n"
    When the model calls read {"path": "src/lib.rs"}
    Then the result contains "fn unsaved"

  Scenario: An edit builds on what the user has not saved yet
    Given an editor that offers its buffers
    And the unsaved buffer of "src/lib.rs" holds "fn one() {}\nfn unsaved() {}\n"
    When the model calls edit {"path": "src/lib.rs", "oldString": "one", "newString": "first"}
    Then the file "src/lib.rs" reads "fn first() {}\nfn unsaved() {}\n"

  Scenario: A child sees unsaved text too
    Given an editor that offers its buffers
    And the unsaved buffer of "src/lib.rs" holds "fn unsaved() {}\n"
    When the subagent "explore" calls read {"path": "src/lib.rs"}
    Then the child's result contains "fn unsaved"

  Scenario: A file that the editor will not serve is read from the disk
    Given an editor that offers its buffers
    And the file "{outside}/notes.txt" holds "from the disk"
    When the model calls read {"path": "{outside}/notes.txt"}
    Then the result contains "from the disk"

  Scenario: Long arguments are not repeated on the card
    When the model calls write {"path": "long.txt", "content": "{33 KiB}"}
    Then the card matches: {status: completed, rawInput: null}
