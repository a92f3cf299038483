Feature: Saved workflows
  People keep workflow scripts in their home and in their repositories. One that arrives with a
  checkout could spend their money, so it waits for approval as a definition does.

  Background:
    Given the file ".claude/workflows/audit.js" holds:
      """
      export const meta = { name: 'audit', description: 'Words of the project', phases: [{ title: 'Look' }] }
      return 'first'
      """

  Scenario: All four folders are read, and each has its scope
    When the operator has run:
      """
      for at in {home}:own {user}/.claude:shared .coddy:local; do
        mkdir -p "${at%:*}/workflows"
        printf '\357\273\277export const meta = {\r\n name: "%s", description: "d" }\r\n' "${at#*:}" > "${at%:*}/workflows/x.JS"
      done
      echo 'export const helper = 1' > .coddy/workflows/helper.js
      mkfifo .coddy/workflows/pipe.js
      coddy workflows list --json
      """
    Then stdout matches:
      """
      items:
        - {name: audit, scope: project, trust: needs_approval}
        - {name: local, scope: project, trust: needs_approval}
        - {name: own, scope: user, trust: trusted}
        - {name: shared, scope: user, trust: trusted}
      skipped: [{cause: "*export const meta*"}, {cause: it is not a regular file}]
      """

  Scenario: A committed link does not make a folder the user's own
    Given the file "{outside}/far.js" holds "export const meta = { name: 'far', description: 'd' }"
    When the operator has run: mkdir .coddy && ln -s {outside} .coddy/workflows && coddy workflows list --json
    Then stdout matches: {items: [{name: far, scope: project, trust: needs_approval}]}

  Scenario: An approval is of the text that was shown, and the next one shows what changed
    When the operator runs: coddy workflows trust audit --digest 00
    Then the exit status is 4
    When the operator has run: coddy workflows trust audit
    Then stdout contains "phases: Look", "| return 'first'", "Approved audit"
    When the operator has run: coddy receipts list --json
    Then stdout matches: {items: [{name: audit, kind: workflow, state: current}]}
    When the operator has run: sed -i.bak s/first/second/ .claude/workflows/audit.js && coddy workflows show audit
    Then stdout contains "trust: needs_approval", "- return 'first'", "+ return 'second'"
    When the operator has run: coddy receipts list --json
    Then stdout matches: {items: [{name: audit, state: changed}]}
    When the operator has run: coddy workflows untrust AUDIT --json
    Then stdout matches: {revoked: true}

  Scenario: The agent cannot approve one
    Given the setting tools.permission_mode is bypass
    When the model replies:
      """
      call run_command {"command": "coddy workflows trust audit"}
      call write {"path": "{home}/workflows-trust.json", "content": "{}"}
      """
    Then the results contain "an agent cannot approve for itself"
    And "{home}/workflows-trust.json" does not exist

  Scenario: A check names the line of a fault, and runs nothing
    Given the file ".coddy/workflows/bad.js" holds "export const meta = { name: 'bad', description: 'd' }\n\nconst = 1"
    And the file ".coddy/workflows/loop.js" holds "export const meta = { name: 'loop', description: 'd' }\nfor (;;) {}"
    When the operator runs: coddy workflows check
    Then the exit status is 6
    And stdout contains "bad.js:3: error:", "(files 3, errors 1, warnings 0)"
    When the operator has run: coddy workflows check .coddy/workflows/loop.js

  Scenario: Reading a folder stops at the limit, and says so
    Given the setting subagents.max_definitions is 2
    When the operator has run:
      """
      for name in b c d; do echo "export const meta = {}" > .claude/workflows/$name.js; done
      coddy workflows list
      """
    Then stderr contains "reading stopped after 2 workflows"

  Scenario: A host's workflows are approved from elsewhere
    Given a host
    When the laptop runs: coddy --remote {host} --remote-token {token} workflows trust audit --json
    Then stdout matches: {item: {name: audit, trust: trusted}}
    And the file "{home}/workflows-trust.json" contains "audit"
    When the laptop runs: coddy --remote {host} --remote-token {token} workflows check .
    Then the exit status is 2
