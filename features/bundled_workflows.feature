Feature: The workflows that come with coddy
  Three kinds of work need many agents often enough that nobody should have to write the script:
  one task over a list, the best of several attempts, and a review whose findings are verified.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "src/a.txt" holds "old\n"
    And the file "src/[id].txt" holds "old\n"
    And the file "other.txt" holds "old\n"
    And the workspace is a git repository

  Scenario: A chat learns of workflows from one line, and a child does not
    When the model calls load_skill {"name": "use-workflow"}
    Then the system prompt contains "- use-workflow: Drive many subagents by script, to repeat a task over many files, pick the best of N or review a change.\n"
    And the result contains "# Workflow scripts", "run_workflow", "write_scope"
    When the subagent "general" calls read {"path": "other.txt"}
    Then the child's system prompt lacks "workflow"

  Scenario Outline: A workflow says what it lacks before an agent starts
    When the model calls run_workflow {"name": "<name>", "args": <args>}
    Then the result contains "<error>"

    Examples:
      | name    | args                             | error                                  |
      | map     | null                             | a glob, files or items and a task and  |
      | map     | "src/*.txt Renew it"             | map needs a check. Give it GLOB… TASK  |
      | map     | "lib/*.js Renew it --check true" | no file matches lib/                   |
      | best-of | "--check true"                   | best-of needs a task                   |
      | review  | null                             | nothing has changed since HEAD         |
      | review  | {"base": "a'; touch b'"}         | base must name a commit or branch      |

  Scenario: map lands the work of each file, and names what it left out
    Given the model answers "src/[id].txt" with: call write {"path": "src/[id].txt", "content": "new\n"}
    And the model answers "src/a.txt" with: call run_command {"command": "echo new | tee src/a.txt other.txt"}
    When the model calls run_workflow {"name": "map", "args": "src/*.txt Renew it --check 'grep -rq new src'"}
    Then the result contains '"landed":1', '"check":"passed"', '"items":["src/a.txt"],"why":"*other.txt'
    And the file "src/[id].txt" reads "new\n"
    And the file "src/a.txt" reads "old\n"
    And the file "other.txt" reads "old\n"

  Scenario: map takes a file that cannot be attached
    Given the model answers "fresh.txt" with: call write {"path": "fresh.txt", "content": "new\n"}
    When the model calls run_workflow {"name": "map", "args": {"files": ["fresh.txt"], "task": "Write it", "check": "true"}}
    Then the file "fresh.txt" reads "new\n"

  Scenario: map gives each group of items to one agent
    Given the model answers "red" with: call write {"path": "1.txt", "content": "1\n"}
    And the model answers "blue" with: call write {"path": "2.txt", "content": "2\n"}
    When the model calls run_workflow {"name": "map", "args": {"items": ["red", "green", "blue"], "group": 2, "task": "Paint", "check": "true"}}
    Then the result contains '"items":3,"agents":2,"landed":2'
    And the file "1.txt" reads "1\n"
    And the file "2.txt" reads "2\n"

  Scenario: best-of shows the judge only what passes the check, and lands its choice
    Given the model answers "smallest change" with: call run_command {"command": "echo new one > other.txt"}
    And the model answers "the cause, wherever" with: call run_command {"command": "echo broken > other.txt"}
    And the model answers "edge cases" with: call run_command {"command": "echo new three > other.txt"}
    And the model answers "^These attempts" with: say {"why": "It is thorough.", "best": "attempt 3"}
    When the model calls run_workflow {"name": "best-of", "args": "3 Renew it --check grep -q new other.txt"}
    Then the result contains '"passed":2,"best":"attempt 3","why":"It is thorough.","landed":true'
    And the child's request contains "## attempt 1*+new one*## attempt 3*+new three"
    And the child's request lacks "+broken"
    And the file "other.txt" reads "new three\n"
    And no worktree, branch or temporary folder is left

  Scenario: review keeps only what a second agent confirms, once
    Given the operator has run: echo changed > other.txt
    And the model answers "+changed" with: say {"findings": [{"file": "other.txt", "line": 1, "severity": "high", "claim": "It is lost"}, {"file": "src/a.txt", "line": 1, "severity": "low", "claim": "It is odd"}]}
    And the model answers "- It is lost" with: say {"fault": "The old word is gone.", "confirmed": true}
    And the model answers "- It is odd" with: say {"fault": "Nothing.", "confirmed": false}
    When the model calls run_workflow {"name": "review"}
    Then the result contains '{"findings":[{"place":"other.txt:1","severity":"high","fault":"The old word is gone."}],"refuted":1,"unverified":[],"failed_reviewers":[]}'
