Feature: Work that has not landed is in plain sight
  A model's answer may say "done" while a child's work is still in its copy. The console and
  `coddy -p` say so themselves.

  Background:
    Given a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository
    And the model answers "Make good" with: call write {"path": "good.txt", "content": "x"}
    And the model answers "Make bad" with: call write {"path": "bad.txt", "content": "x"}
    And the model answers "Rest" with: say Nothing to do.
    And the model answers "^Build" with:
      """
      call spawn_agent {"agent": "apart", "prompt": "Make good"}
      call spawn_agent {"agent": "apart", "prompt": "Make bad"}
      call spawn_agent {"agent": "apart", "prompt": "Rest"}
      call land {"check": "test ! -e bad.txt"}
      """

  Scenario: Print mode names who was left out, and a command that lands it
    When the operator has run: coddy -p Build --permission-mode bypass 2> {outside}/said; cat {outside}/said
    Then stdout contains "coddy: bg_2 (agent apart: Make bad) has not landed: it breaks the check"
    And stdout lacks "bg_1", "bg_3"
    When the operator has run: $(grep -o 'coddy tasks land [a-z0-9_ ]*' {outside}/said)
    Then the file "bad.txt" reads "x"
    When the operator has run: coddy -c -p Rest
    Then stderr lacks "coddy:"

  Scenario: A resumed child is named once, by its latest run
    Given the model answers "^Again" with:
      """
      call spawn_agent {"agent": "apart", "prompt": "Make good"}
      call spawn_agent {"resume": "bg_1", "prompt": "Rest"}
      """
    When the operator has run: coddy -p Again --permission-mode accept_edits
    Then stderr contains "bg_2 (*) has not landed", "coddy tasks land sess_* bg_2`"
    And stderr lacks "bg_1"

  @sandbox
  Scenario: A refused check names the mildest mode that allows it
    When the operator has run: coddy -p Build --permission-mode accept_edits
    Then stderr contains "test ! -e bad.txt\n  --permission-mode sandbox allows it", "coddy tasks land sess_* bg_1 bg_2`"
    And "good.txt" does not exist

  Scenario: The console shows the result of a landing
    Given a console started with --permission-mode bypass
    When the console user sends "Build"
    Then the console shows "Landed: bg_1", "Not landed: bg_2"
