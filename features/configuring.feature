Feature: The agent reads its manual and changes its settings
  Settings decide what runs unasked, so a change is staged, shown and approved before it is saved.

  Scenario: The tools wait for their skill, and show no secret
    When the model calls config_get {}
    Then the result contains "not available", "load the skill configure-coddy"
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_get {}
      """
    Then the tools contain "config_set", "config_changes", "config_revert", "config_commit"
    And the result contains "max_depth", "redacted by coddy"
    And the result lacks "{key}"

  Scenario: No child gets them
    When the subagent "general" calls load_skill {"name": "configure-coddy"}
    Then the child's tools lack "config_get", "config_set", "config_commit", "config_rollback"

  Scenario Outline: A commit shows its difference and asks, even where edits are accepted: <answer>
    Given the setting tools.permission_mode is accept_edits
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_set {"commands": ["set subagents.project_trust=allow"]}
      call config_commit {}
      """
    And the user is asked "*config_commit*"
    Then the prompt matches: {toolCall: {content: [{type: diff, newText: "subagents.project_trust: \"allow\"\n"}]}}
    When the user answers <answer>
    Then the file "{home}/config.yaml" <has> "project_trust"

    Examples:
      | answer | has      |
      | allow  | contains |
      | reject | lacks    |

  Scenario: An edit made while the prompt is open is not overwritten
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_set {"commands": ["set subagents.max_depth=2"]}
      call config_commit {}
      """
    And the user is asked "*config_commit*"
    Given the file "{home}/config.yaml" holds "# mine"
    When the user answers allow
    Then the result contains "changed meanwhile"
    And the file "{home}/config.yaml" reads "# mine"

  Scenario: A bad command stages nothing of its call, and a revert drops what it names
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_set {"commands": ["set subagents.max_depth=2", "set agent.max_turns=9"]}
      call config_set {"commands": ["set logger.level=debug", "set subagents.maxDepth=3"]}
      call config_revert {"path": "agent"}
      call config_changes {}
      """
    Then the results contain "here it is called max_depth"
    And the result contains "+ subagents.max_depth"
    And the result lacks "max_turns", "logger"
    And the file "{home}/config.yaml" lacks "max_depth"

  Scenario: What is only staged has no effect
    Given the variable REGION is "northern-europe"
    And the user answers allow to every prompt
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_set {"commands": ["set providers.0.api_key=${REGION}"]}
      call run_command {"command": "echo in $REGION"}
      """
    Then the results contain "Staged"
    And the result contains "in northern-europe"

  Scenario: A rollback undoes the last commit, once
    Given the setting tools.permission_mode is bypass
    When the model replies:
      """
      call load_skill {"name": "configure-coddy"}
      call config_set {"commands": ["set subagents.max_depth=2"]}
      call config_commit {}
      call config_rollback {}
      call config_rollback {}
      """
    Then the results contain "Saved." 2 times
    And the result contains "no commit to undo"
    And the file "{home}/config.yaml" lacks "max_depth"

  Scenario: The manual is searched and read without a prompt, by a chat and by an explorer
    When the model calls coddy_docs_search {"query": "Subagents.max_depth"}
    Then the result contains "reference/configuration:*subagents.max_depth"
    When the subagent "explore" calls coddy_docs_read {"page": "docs/reference/configuration.md#the-home"}
    Then the child's result contains "# Configuration"
    And the user was not asked

  Scenario Outline: A page is found by its path, its last name or a link to it
    When the model calls coddy_docs_read {"page": "<page>"}
    Then the result contains "# Troubleshooting"

    Examples:
      | page                        |
      | guide/troubleshooting       |
      | Troubleshooting             |
      | ../guide/troubleshooting.md |

  Scenario: An unknown page is answered with the pages that there are
    When the model calls coddy_docs_read {"page": "../README"}
    Then the result contains "unknown page", "glossary, *guide/first-delegation, *reference/configuration"
