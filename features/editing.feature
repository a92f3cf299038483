Feature: Edits that waste no rounds
  A model often gets white space, a quote or a path slightly wrong. Where only one thing can be
  meant, the call works. Otherwise the refusal holds what the next call needs.

  Background:
    Given the setting tools.permission_mode is accept_edits
    And the file "src/list.txt" holds "one\ntwo\nthree apples\nfour\n"

  Scenario: Several edits are made at once, as Claude Code spells them too
    When the model calls edit {"file_path": "src/list.txt", "edits": [{"old_string": "one", "new_string": "1"}, {"oldText": "four", "newText": "4"}]}
    Then the result reads "Edited src/list.txt in 2 places."
    And the file "src/list.txt" reads "1\ntwo\nthree apples\n4\n"

  Scenario: If one of them fails, none is made, and the nearest lines are shown
    When the model calls edit {"path": "src/list.txt", "edits": [{"oldString": "one", "newString": "1"}, {"oldString": "three apple pies", "newString": "3"}]}
    Then the result contains "no edit was made", "Edit 2 of 2", "3\tthree apples"
    And the file "src/list.txt" reads "one\ntwo\nthree apples\nfour\n"

  Scenario Outline: Arguments that could mean two things are refused
    When the model calls edit <arguments>
    Then the result contains "<problem>"
    And the file "src/list.txt" reads "one\ntwo\nthree apples\nfour\n"

    Examples:
      | arguments                                                                                                  | problem                   |
      | {"path": "src/list.txt", "edits": [{"oldString": "one"}]}                                                  | missing field `newString` |
      | {"path": "src/list.txt", "oldString": "two", "newString": "2", "edits": [{"oldString": "one", "newString": "1"}]} | belongs inside them |

  Scenario: The file keeps its tabs, quotes and line ends
    Given the file "a.js" holds "if (a) {\r\n\tsay('hi');\r\n}\r\n"
    When the model calls edit {"path": "a.js", "oldString": "    say(\"hi\");\n}", "newString": "    if (b) {\n        say(\"bye\");\n    }\n}"}
    Then the result contains "At line 2, oldString differed in white space or quotes"
    And the file "a.js" reads "if (a) {\r\n\tif (b) {\r\n\t\tsay('bye');\r\n\t}\r\n}\r\n"

  Scenario: A line that was cut is not overwritten before it is read whole
    Given the file "data.txt" holds "top\n{33 KiB}\nend\n"
    When the model calls read {"path": "data.txt"}
    Then the result contains "[… cut. Read offset=2 with column=1 for all of it, or grep.]\n3\tend"
    When the model calls write {"path": "data.txt", "content": "new"}
    Then the result contains "Read on from offset=2"
    When the model calls read {"path": "data.txt", "offset": 2, "column": 1}
    And the model calls write {"path": "data.txt", "content": "new"}
    Then the file "data.txt" reads "new"

  Scenario: Indentation that is uneven is refused
    Given the file "a.py" holds "if a:\n    b()\nc()\n"
    When the model calls edit {"path": "a.py", "oldString": "    b()\n    c()", "newString": "    b()\n    d()"}
    Then the result contains "too much to be sure", "2\t    b()\n3\tc()"
    And the file "a.py" reads "if a:\n    b()\nc()\n"

  Scenario: A guard that knows only the single form sees the text of every edit
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [{"command": "cat > seen"}]}]}}'
    When the model calls edit {"path": "src/list.txt", "edits": [{"oldString": "one", "newString": "1"}, {"oldString": "two", "newString": "2"}]}
    Then the file "seen" matches: {tool_input: {new_string: "1\n2", edits: [{old_string: one}, {old_string: two}]}}

  Scenario: A child that may not read is shown no lines
    Given a user subagent "blind" with "tools: edit"
    When the subagent "blind" calls edit {"path": "src/list.txt", "oldString": "three apple pies", "newString": "3"}
    Then the child's result contains "oldString was not found"
    And the child's result lacks "apples"

  Scenario Outline: A near miss of a path or a glob names what was probably meant
    When the model calls <call>
    Then the result contains "<meant>"

    Examples:
      | call                                                          | meant                      |
      | read {"path": "list.txt"}                                     | Did you mean: src/list.txt |
      | edit {"path": "src/List.md", "oldString": "a", "newString": "b"} | Did you mean: src/list.txt |
      | mv {"src": "src/lsit.txt", "dst": "a"}                        | Did you mean: src/list.txt |
      | rm {"path": "lib/list.txt"}                                   | Did you mean: src/list.txt |
      | grep {"pattern": "one", "path": "Src"}                        | Did you mean: src/         |
      | glob {"pattern": "*.md", "path": "app/src"}                   | Did you mean: src/         |
      | glob {"pattern": "SRC/*.txt"}                                 | letter case:*src/list.txt  |
      | glob {"pattern": "./*.txt"}                                   | src/list.txt               |

  Scenario: Brackets in a glob also stand for themselves
    Given the file "app/[user-id]/(shop)/page.tsx" holds "x"
    When the model calls glob {"pattern": "app/[user-id]/(shop)/**"}
    Then the result reads "app/[user-id]/(shop)/page.tsx"

  Scenario Outline: That help names no denied or secret file
    Given the setting tools.deny is ["Read(hideout/**)"]
    And the file "hideout/plan.txt" holds "x"
    And the file "hideaway/prod.env" holds "A=1"
    When the model calls <call>
    Then the result lacks "hide"

    Examples:
      | call                                                          |
      | read {"path": "plan.txt"}                                     |
      | read {"path": "prod.env"}                                     |
      | edit {"path": "plan.txt", "oldString": "a", "newString": "b"} |
      | rm {"path": "plan.txt"}                                       |
      | glob {"pattern": "./plan.*"}                                  |

  Scenario: A failed edit of a secret file shows none of it
    Given the file ".env" holds "DATABASE_PASSWORD=made-up\n"
    And the user answers allow to every prompt
    When the model calls edit {"path": ".env", "oldString": "DATABASE_PASSWORD=x", "newString": "b"}
    Then the result contains "oldString was not found"
    And the result lacks "made-up"
