@sandbox
Feature: Another maker's agent as a child
  People have logins with other agents, and want one to hand work to another. coddy cannot bind such an
  agent, so it gets a copy in a sandbox, and only what is in that copy counts.

  Background:
    Given the file "a.txt" holds "one\n"
    And the workspace is a git repository
    And a runner guest

  Scenario: It asks through our prompt, also in sandbox mode, and its work lands
    Given the setting tools.permission_mode is sandbox
    And the model answers "Change it" with:
      """
      call write {"path": "b.txt", "content": "two"}
      call run_command {"command": "touch c.txt"}
      say Changed.
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Change it", "runner": "guest"}
      call land {}
      """
    Then the user is asked "[subagent general] Run: runner: guest: {outside}/guest/codex-like"
    And the prompt contains "sends what it reads to its own provider"
    When the user answers allow
    Then the user is asked "[subagent general] Run: edit: {workspace}/b.txt"
    And the choices are exactly "allow", "reject"
    When the user answers allow
    Then the user is asked "[subagent general] Run: run_command: touch c.txt"
    When the user answers reject
    Then the results contain 'status="succeeded"*Changed.', "b.txt", "only its copy is evidence"
    And the file "b.txt" reads "two"
    And "c.txt" does not exist
    And the request for "## Your task" contains "You are the subagent general", "ask for approval to run"

  Scenario: It sees its own login, and no secret, key or unapproved configuration of ours
    Given the settings: {tools: {permission_mode: bypass, deny: ["Read(private.txt)"]}}
    And the variable OPENAI_API_KEY is "sk-ours-0123456789abcdef"
    And the variable GIVEN is "given-value"
    And a runner guest with: {variables: [GIVEN]}
    And the operator has run: echo A=marker-history > old.env && git add old.env && git commit -qm add && git rm -q old.env && git commit -qm drop
    And the file "private.txt" holds "marker-denied"
    And the file ".env" holds "A=marker-secret"
    And the file ".worktreeinclude" holds ".env"
    And the file ".codex/config.toml" holds "marker-project"
    And the file "{user}/.codex/auth.json" holds "own-login"
    And the file "{user}/.codex/config.toml" holds "own-settings"
    And the file "{user}/.claude/.credentials.json" holds "marker-other-login"
    And the model answers "Look" with: call run_command {"command": "cat private.txt .env .codex/* ~/.codex/* ~/.claude/.cred* ~/.coddy/config.yaml; git log --all -p; env; echo {} > ~/new; mv ~/new ~/.codex/auth.json; echo x > ~/.codex/config.toml; touch {outside}/made"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Look", "runner": "guest"}
    Then the result for "## Your task" contains "own-login", "own-settings", "given-value", "INITIAL_AGENT_MODE=workspace-write"
    And the result for "## Your task" lacks "marker-", "sk-ours", "api_base"
    And the file "{user}/.codex/auth.json" reads "{}\n"
    And the file "{user}/.codex/config.toml" reads "own-settings"
    And "{outside}/made" does not exist

  Scenario: A login that it has only half written does not replace the user's
    Given the setting tools.permission_mode is bypass
    And the file "{user}/.codex/auth.json" holds "own-login"
    And the model answers "Renew" with: call run_command {"command": "echo { > ~/.codex/auth.json"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Renew", "runner": "guest"}
    Then the result contains 'status="succeeded"'
    And the file "{user}/.codex/auth.json" reads "own-login"

  Scenario: It is sent back for its typed result and its verify, and is resumed in its own session
    Given the setting tools.permission_mode is bypass
    And the model answers "Count" with: say Two.
    And the model answers "does not fit the schema" with: say {"count": 1}
    And the model answers "verify failed" with:
      """
      call write {"path": "b.txt", "content": "two"}
      say {"count": 2}
      """
    And the model answers "Once more" with: say {"count": 3}
    When the model calls spawn_agent {"agent": "general", "prompt": "Count", "runner": "guest", "model": "small", "verify": "test -e b.txt", "output_schema": {"type": "object", "required": ["count"]}}
    Then the result contains '{"count":2}', 'Verify "test -e b.txt" passed'
    And the request for "## Your task" contains '"model":"small"'
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "/model Once more"}
    Then the result contains '{"count":3}'
    And the request for "## Your task" contains "Two.", "Message: /model Once more"

  Scenario: A resumed run is billed only for what it adds to the conversation's cost
    Given the setting tools.permission_mode is bypass
    And a runner guest that plays fixed messages
    When the model calls spawn_agent {"agent": "general", "prompt": "Spend", "runner": "guest"}
    Then the result contains "$2.0000"
    When the model calls spawn_agent {"resume": "bg_1", "prompt": "Spend"}
    Then the result contains "$2.0000"

  Scenario: Each file of a patch is shown, and an agent that stops at a refusal is told to go on
    Given a runner guest that plays fixed messages
    When the model calls spawn_agent {"agent": "general", "prompt": "Patch", "runner": "guest"}
    Then the user is asked "[subagent general] Run: edit: /first.txt"
    When the user answers allow
    Then the user is asked "[subagent general] Run: edit: /second.txt"
    When the user answers reject
    Then the result contains 'status="succeeded"*The answer was no.', "Refused calls"

  Scenario: A request that can only be allowed for good is refused unasked
    Given a runner guest that plays fixed messages
    When the model calls spawn_agent {"agent": "general", "prompt": "Insist", "runner": "guest"}
    Then the result contains "The answer was no.", "Refused calls"
    And the user was asked 0 times

  Scenario: What a read-only one changes cannot land
    Given the setting tools.permission_mode is bypass
    And the model answers "Review" with: call run_command {"command": "echo two >> a.txt"}
    When the model replies:
      """
      call spawn_agent {"agent": "crossreviewer", "prompt": "Review", "runner": "guest"}
      call land {}
      """
    Then the result contains "outside the subagent's write_scope"
    And the file "a.txt" reads "one\n"

  Scenario: Its time limit ends it with all that it started
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the model answers "Work" with: call run_command {"command": "linger"}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "guest", "timeout_seconds": 5}
    And linger has started
    Then the result contains 'status="timed_out"'
    And no process of linger is left

  Scenario: Without a sandbox each spawn asks
    Given the setting tools.sandbox.enable is false
    And a runner guest with: {ask: false, writable: ["{user}"]}
    And the user answers allow to every prompt
    And the model answers "## Your task" with: say Done.
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "One", "runner": "guest"}
      call spawn_agent {"agent": "general", "prompt": "Two", "runner": "guest"}
      """
    Then the results contain 'status="succeeded"' 2 times
    And the user was asked 2 times
    And the prompt contains "it can read your other files, since there is no sandbox"

  Scenario: An agent that exits gives a clear result
    Given the setting tools.permission_mode is bypass
    And a runner guest with: {command: [sh, -c, "echo out of memory >&2"]}
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "guest"}
    Then the result contains 'status="failed"', "guest ended before its work was done. It said: out of memory"

  Scenario: An agent that is not logged in says so
    Given the setting tools.permission_mode is bypass
    And the file "{outside}/guest/config.yaml" holds "{}"
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "guest"}
    Then the result contains 'status="failed"', "the runner guest is not logged in"

  Scenario Outline: A spawn with <limit> is refused, since nothing would hold it
    Given the settings: {tools: {permission_mode: bypass, deny: [<rule>]}}
    When the model calls spawn_agent {"prompt": "Work", "runner": "guest", <arguments>}
    Then the result contains "cannot run on guest: another maker's agent cannot be held to <refusal>"
    And no child was started

    Examples:
      | limit          | arguments                                | rule             | refusal                                |
      | no shell       | "agent": "explore"                       |                  | tools without a whole shell            |
      | a budget       | "agent": "general", "token_budget": 1000 |                  | a limit on tokens                      |
      | a command rule | "agent": "general"                       | "Bash(git push)" | the rule Bash(git push)*exempt_from    |

  Scenario: The user can exempt it from rules
    Given the settings: {tools: {permission_mode: bypass, deny: ["Bash(git push)"]}}
    And a runner guest with: {exempt_from: [rules]}
    And the model answers "Work" with: say Done.
    When the model calls spawn_agent {"agent": "general", "prompt": "Work", "runner": "guest"}
    Then the result contains 'status="succeeded"'

  Scenario: The coordinator of a cross-review uses it in place of a command line
    Given the setting tools.permission_mode is bypass
    And the model answers "Judge the change" with: say It overflows.
    When the subagent "crossreview" calls spawn_agent {"agent": "crossreviewer", "prompt": "Judge the change", "runner": "guest"}
    Then the child's result contains "It overflows."
