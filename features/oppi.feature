Feature: Oppi's names and settings
  Prompts and habits that were made for Oppi carry over: spawn_agent takes its arguments, and its
  lifecycle settings and workspace allowlist each have a counterpart.

  Background:
    Given the model answers "Survey" with:
      """
      wait for the survey
      and say Three crates.
      """

  Scenario: A message alone starts general in the background, and its report wakes the chat
    Given the model answers "Three crates." with: say The survey is in.
    When the model calls spawn_agent {"message": "Survey the code", "name": "scout"}
    Then the result contains "general", "bg_1", "{child}"
    And the file "{bundle}/background/bg_1/meta.json" matches: {label: "*scout", background: true}
    When the model is released from "the survey"
    Then the editor shows "The survey is in."

  Scenario: With wait the call returns the report, and model and thinking are the child's
    When the model is released from "the survey"
    And the model calls spawn_agent {"message": "Survey", "wait": true, "model": "openai/gpt-5", "thinking": "high"}
    Then the result contains 'agent="general" status="succeeded"', "Three crates."
    And the child's request matches: {model: gpt-5, reasoning_effort: high}

  Scenario: A child inherits the model and the thinking level
    Given the user sets model to "openai/gpt-5"
    And the user sets reasoning to "low"
    When the model is released from "the survey"
    And the model calls spawn_agent {"message": "Survey", "wait": true}
    Then the child's request matches: {model: gpt-5, reasoning_effort: low}

  Scenario: A model that gives both spellings is understood
    When the model is released from "the survey"
    And the model calls spawn_agent {"message": "Survey", "wait": true, "name": "scout", "description": "scout", "thinking": null, "reasoning": null}
    Then the result contains 'status="succeeded"'

  Scenario: A chat has all five tools, and a child neither spawns nor stops
    When the model spawns "general"
    Then the tools contain "spawn_agent", "check_agents", "inspect_agent", "send_message", "stop_agent"
    And the child's tools contain "check_agents", "inspect_agent", "send_message"
    And the child's tools lack "spawn_agent", "stop_agent"

  Scenario: A child's tool list decides whether it may talk to others
    Given a user subagent "quiet" with "tools: read, check_agents"
    When the subagent "quiet" calls send_message {"id": "parent", "message": "Psst"}
    Then the child's tools are exactly "check_agents", "read"
    And the child's result contains "send_message is not available"
    And the request lacks "Psst"

  Scenario: The default timeout bounds a wait
    Given the setting subagents.default_timeout_seconds is 1
    When the model calls spawn_agent {"message": "Survey", "wait": true}
    Then the result contains 'status="timed_out"'
    And no connection to the model is left

  Scenario: The startup grace ends at the first request, however slow the first token is
    Given the setting subagents.startup_grace_seconds is 2
    When the model calls spawn_agent {"message": "Survey", "wait": true, "timeout_seconds": 3}
    Then the result contains 'status="timed_out"'
    And the result lacks "startup_grace_seconds"

  Scenario: A workspace's toolset bounds its sessions and their children
    Given the settings:
      """
      toolsets: [{name: reading, tools: [read, spawn_agent]}]
      workspaces: [{path: "{workspace}", toolset: reading}]
      tools: {permission_mode: bypass}
      """
    When the subagent "general" runs: touch made
    Then the tools are exactly "read", "spawn_agent"
    And the child's tools are exactly "read"
    And "made" does not exist

  Scenario: Leaving spawn_agent out disables it in that workspace alone
    Given the settings:
      """
      toolsets: [{name: alone, tools: [read]}]
      workspaces: [{path: "{workspace}", toolset: alone}]
      """
    When the model spawns "general"
    Then the result contains "spawn_agent is not available"
    And the system prompt lacks "## Subagents"
    And no child was started
    When the editor requests session/new: {cwd: "{outside}", mcpServers: []}
    And the model spawns "general"
    Then the result contains 'status="succeeded"'

  Scenario: A child that makes no request within the startup grace has failed
    Given a command linger that runs until it is killed
    And the settings:
      """
      providers:
        - {name: openai, type: openai, api_base: "{server}/v1", api_key: "{key}"}
        - {name: slow, type: openai, api_base: "{server}/v1", api_key_command: linger}
      models: [{model: openai/main}, {model: slow/main}]
      subagents: {startup_grace_seconds: 1}
      """
    When the model calls spawn_agent {"message": "Survey", "model": "slow/main", "wait": true}
    Then the result contains "no model request within 1s (subagents.startup_grace_seconds)"
    And no process of linger is left
