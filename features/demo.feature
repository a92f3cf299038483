Feature: The demo
  `coddy demo` shows the main job to someone who has set up nothing. It works in a copy of a sample
  project, tools and children really run, and it is plain about whether the model is a real one.

  Scenario: With no model it replays a scripted conversation, and says so
    Given there is no config file
    When the operator runs: coddy demo 2>&1
    Then the exit status is 0
    And stdout contains "replay", "Uncommitted before:*?? check.sh", "attempt 1: exit code 1*attempt 2: exit code 0"
    And stdout contains "the whole check passes", "Uncommitted now:* M checkout.sh* M prices.sh*?? check.sh*?? receipt.sh"
    And everything under "{workspace}" reads ""
    And "{home}/worktrees" does not exist

  @sandbox
  Scenario: It takes one standing choice and one look at the result
    Given there is no config file
    When the operator runs: coddy demo 2>&1
    Then stdout contains "With no terminal to ask" 2 times
    And stdout contains "sandboxed copies*Run: land*+*printf"

  Scenario: Without git it shows a review
    Given there is no config file
    When the operator runs: mkdir {outside}/bin && ln -s "$(command -v sh)" "$(command -v coddy)" {outside}/bin && PATH={outside}/bin coddy demo 2>&1
    Then the exit status is 0
    And stdout contains "need git", "[subagent reviewer] Run: run_command: ", "FAIL  50% off 250"

  Scenario: With a model configured it uses that one
    Given the model answers "" with: say The configured model speaks.
    When the operator runs: coddy demo 2>&1
    Then the exit status is 0
    And stdout contains "openai/main", "The configured model speaks."
    And stdout lacks "replay"
    And the request contains "three isolated subagents", "land once"
