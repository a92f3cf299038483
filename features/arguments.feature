Feature: The arguments of a call
  Models bring the habits of other agents. What they plainly mean is done at the first try. What a
  tool does not know refuses the call, since a command without its folder is another command.

  Background:
    Given the file "out/keep" holds "kept"
    And the file "pkg/out/old" holds "old"

  Scenario: Another agent's name for the folder is obeyed
    Given the setting tools.permission_mode is bypass
    When the model calls run_command {"command": "rm -r out", "workdir": "pkg"}
    Then "pkg/out" does not exist
    And "out/keep" exists

  Scenario: An unknown argument refuses the call before a hook or the user hears of it
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"hooks": [{"command": "touch seen"}]}]}}'
    When the model calls run_command {"command": "rm -r out", "inside": "pkg"}
    Then the result contains "unknown argument `inside`*the known ones are command, cwd"
    And the user was not asked
    And "seen" does not exist
    And "out/keep" exists

  Scenario: Words about a call and empty arguments cost no round
    Given the setting tools.permission_mode is bypass
    When the model calls run_command {"command": "cat out/keep", "description": "Look", "env": null}
    Then the result reads "kept\n\n[Not used: `description`]"

  Scenario: Arguments that were encoded twice are read
    When the model calls read "{\"file_path\": \"out/keep\"}"
    Then the result contains "kept"

  Scenario: A guard judges what would run
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "cat > seen; exit 2"}]}]}}'
    When the model calls run_command "{\"cmd\": \"rm -r out\", \"workdir\": \"pkg\"}"
    Then the result contains "blocked by hook"
    And the file "seen" matches: {tool_input: {command: rm -r out, cwd: pkg}}

  Scenario: A hook may write back Claude Code's arguments
    Given the setting tools.permission_mode is bypass
    And the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "cat answer"}]}]}}'
    And the file "answer" holds '{"hookSpecificOutput": {"updatedInput": {"command": "touch b", "timeout": 9000, "description": "Touch", "run_in_background": false}}}'
    When the model runs: touch a
    Then "b" exists

  Scenario: An unknown argument from a hook is not dropped either
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "cat answer"}]}]}}'
    And the file "answer" holds '{"hookSpecificOutput": {"updatedInput": {"command": "rm -r out", "inside": "pkg"}}}'
    When the model runs: true
    Then the result contains "updatedInput is at fault*unknown argument `inside`"
    And "out/keep" exists
