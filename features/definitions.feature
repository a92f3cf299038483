Feature: Subagent definitions and project trust
  A subagent is a Markdown file. The user's own files are trusted. One that arrived with a checkout
  directs a child's tools, so it runs only after the user approved that very content in a terminal.

  Scenario Outline: In <mode> mode the model is told whom it can delegate to
    Given a user subagent "reviewer"
    And the user sets mode to "<mode>"
    When the model replies: say Ready.
    Then the system prompt contains "## Subagents", "general", "explore", "reviewer*Does the work of a reviewer."

    Examples:
      | mode  |
      | agent |
      | plan  |

  Scenario Outline: With <key> set to <value> there is no delegation
    Given the setting <key> is <value>
    When the model spawns "general"
    Then the tools lack "spawn_agent"
    And the system prompt lacks "## Subagents"
    And the card matches: {status: failed}
    And no child was started

    Examples:
      | key                 | value |
      | subagents.enable    | false |
      | subagents.max_depth | 0     |

  Scenario Outline: A definition in <stronger> replaces one in <weaker>
    Given the settings: {subagents: {project_trust: allow, dirs: ["${CWD}/.claude/agents"]}}
    And the file "<weaker>/twin.md" holds "---\ndescription: A twin.\n---\nThe weaker role."
    And the file "<stronger>/twin/AGENT.md" holds "---\ndescription: A twin.\n---\nThe stronger role."
    When the model spawns "twin"
    Then the child's system prompt contains "The stronger role."

    Examples:
      | weaker                | stronger       |
      | {user}/.agents/agents | .agents/agents |
      | .agents/agents        | {home}/agents  |
      | {home}/agents         | .coddy/agents  |
      | .coddy/agents         | .claude/agents |

  Scenario: A user's file replaces a built-in
    Given a user subagent "explore"
    When the model spawns "explore"
    Then the child's system prompt contains "You act as the explore."

  Scenario: A hidden definition is not advertised, and can be spawned
    Given a user subagent "backstage" with "hidden: true"
    When the model spawns "nobody"
    Then every request lacks "backstage"
    When the model spawns "backstage"
    Then the result contains 'status="succeeded"'

  Scenario: The catalog shows scope and trust, and says why a file was skipped
    Given a user subagent "planner" with "mode: plan", "hidden: true"
    And a project subagent "reviewer"
    And the file "{home}/agents/broken.md" holds "---\nname: broken\n---\nA role."
    When the operator runs: coddy agents list 2>&1 | tr -s ' '
    Then stdout contains "Workspace: {workspace}", "Project trust: ask"
    And stdout contains "explore builtin trusted*(embedded)", "planner user trusted hidden,*mode=plan"
    And stdout contains "reviewer project needs_approval", "coddy agents trust"
    And stdout contains "broken.md*description"

  Scenario: An unapproved project definition is only named, and is refused even in bypass
    Given the setting tools.permission_mode is bypass
    And a project subagent "reviewer"
    When the model spawns "reviewer"
    Then the system prompt contains "reviewer*approv"
    And every request lacks "Does the work of a reviewer."
    And the result contains "not approved", "coddy agents trust reviewer", "--remote*Settings → Subagents"
    And the system prompt contains "reviewer: awaiting approval*--remote*Settings → Subagents"
    And no child was started

  Scenario: An approval reaches a running agent, and so does its withdrawal
    Given a project subagent "reviewer" with "tools: read"
    And a session
    When the operator has run: coddy agents trust reviewer
    Then stdout contains "{workspace}/.coddy/agents/reviewer.md", "tools:*read", "digest:", "{home}/subagents-trust.json"
    And the file "{home}/subagents-trust.json" matches: {version: 1, workspaces: {"{workspace}": [{name: reviewer}]}}
    When the model spawns "reviewer"
    Then the result contains 'status="succeeded"'
    When the operator has run: coddy agents untrust reviewer
    And the model spawns "reviewer"
    Then the result contains "not approved"

  Scenario: Changing an approved file takes its approval away
    Given a project subagent "reviewer" with "tools: read"
    And the operator has run: cd / && coddy agents trust reviewer --cwd {workspace}
    And a session
    When a project subagent "reviewer" with "tools: run_command"
    And the model spawns "reviewer"
    Then the result contains "not approved"

  Scenario: An approval holds for one workspace
    Given a project subagent "reviewer"
    And the operator has run: cp -R .coddy {outside} && coddy agents trust reviewer --cwd {outside}
    When the model spawns "reviewer"
    Then the result contains "not approved"

  Scenario: Under deny, project definitions do not exist
    Given the setting subagents.project_trust is deny
    And a project subagent "reviewer"
    When the operator has run: coddy agents list
    Then stdout lacks "reviewer.md"
    When the model spawns "reviewer"
    Then the system prompt lacks "reviewer"
    And no child was started

  Scenario: The user's own files stay theirs when the workspace is their home folder
    Given a user subagent "reviewer"
    When the operator runs: coddy agents list --cwd {user} | tr -s ' '
    Then stdout contains "reviewer user trusted"

  Scenario: Trusting a built-in is not needed, and an unknown name lists the known ones
    When the operator has run: coddy agents trust explore
    Then "{home}/subagents-trust.json" does not exist
    When the operator runs: coddy agents trust nobody
    Then the exit status is 3
    And stderr contains "nobody", "explore", "general"

  Scenario: An approval holds in a linked worktree for as long as the file is the same
    Given a project subagent "reviewer"
    And the operator has run: git init -q && git add .coddy && git -c user.name=t -c user.email=t@example.com commit -qm start && git worktree add -q {outside}/linked
    And the operator has run: coddy agents trust reviewer
    When the operator has run: coddy agents list --cwd {outside}/linked | tr -s ' '
    Then stdout contains "reviewer project trusted"
    When the operator has run: cd {outside}/linked && echo More. >> .coddy/agents/reviewer.md && coddy agents list | tr -s ' '
    Then stdout contains "reviewer project needs_approval"
