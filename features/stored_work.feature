Feature: Stored workflows, landings and turns open whole
  The fixture was written by coddy itself, and is never written anew. Its chat ran a workflow, landed
  one child's work, left that of a child on another machine, and changed a file by a command.

  Background:
    Given the fixture "stored-2/home" is copied to "{home}"
    And the fixture "stored-2/project" is copied to "{workspace}"
    And the workspace is a git repository
    And the setting tools.permission_mode is bypass

  Scenario: Its chat replays, and its workflow goes on without paying again
    When a new editor loads the session "sess_120c53c64f0103b25dfed56e"
    Then the answer contains "The menu has landed, and the sign waits.", "We close at nine."
    When the model calls run_workflow {"resume": "bg_1"}
    Then the result contains '["One.","Two."]'
    And the model got 0 requests for "First task"

  Scenario: Its landing can be taken back, and its other work landed
    When the operator has run: coddy tasks undo sess_120c53c64f0103b25dfed56e && coddy tasks land sess_120c53c64f0103b25dfed56e bg_3
    Then "menu.txt" does not exist
    And the file "sign.txt" reads "open\n"

  Scenario: Its last turn can be taken back
    When a new editor loads the session "sess_120c53c64f0103b25dfed56e"
    And the user says "/rewind 1"
    Then the answer contains "Restored:*hours.txt"
    And the file "hours.txt" reads "9 to 5\n"
