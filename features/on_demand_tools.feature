Feature: Tools on demand
  Every request pays for the schemas that it lists. Tools that are seldom needed are only named, and
  are found and called through use_tool. For all who guard or watch, that is a call of the real tool.

  Scenario: An ordinary job's tools are listed, and the others are named
    When the subagent "general" replies: say Hello.
    Then the listed tools contain "read", "edit", "run_command", "spawn_agent", "background_wait", "use_tool"
    And the listed tools lack "print_tree", "inspect_agent", "keep_result", "config_set"
    And the tools contain "print_tree", "inspect_agent", "keep_result", "config_set"
    And the child's listed tools lack "print_tree"
    And the child's tools contain "print_tree"
    And the child's tools lack "stop_agent", "config_set"

  Scenario Outline: One round gives the schemas, the next calls, and the cache is kept on <model>
    Given the settings:
      """
      providers: [{name: p, type: <type>, api_base: "{server}<path>", api_key: "{key}"}]
      models: [{model: p/<model>}]
      agent: {model: p/<model>}
      """
    And the file "deep/leaf.txt" holds "green"
    When the model replies:
      """
      call use_tool {"name": "print_tree, coddy_docs_*"}
      call use_tool {"name": "print_tree", "arguments": "{\"path\": \"deep\"}"}
      call print_tree {"path": "deep"}
      call load_skill {"name": "configure-coddy"}
      call use_tool {"name": "config_get", "arguments": {"path": "subagents"}}
      """
    Then the results contain '"name":"print_tree"*"depth"', '"name":"coddy_docs_search"', '"name":"coddy_docs_read"'
    And the results contain "leaf.txt" 2 times
    And the result contains "max_depth"
    And each request extends the one before it in its session

    Examples:
      | type             | path              | model             |
      | openai           | /v1               | main              |
      | openai           | /gemini/v1beta/openai | gemini-2.5-pro |
      | anthropic        | /anthropic        | claude-sonnet-4-6 |
      | openai_responses | /v1               | gpt-5             |

  Scenario: A child is told enough to message its parent at the first try
    When the subagent "general" calls use_tool {"name": "send_message", "arguments": {"id": "parent", "message": "The build is red"}}
    Then the child's request contains 'send_message{id:*parent*,message,wait:true to get an answer}'
    And the request contains "The build is red"

  Scenario: An editor and a hook see the real tool
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "print_tree", "hooks": [{"command": "cat > seen"}]}]}}'
    When the model calls use_tool {"name": "print_tree", "arguments": "{\"depth\": 1}"}
    Then the file "seen" matches: {tool_name: print_tree, tool_input: {depth: 1}}
    And the card matches: {kind: read, rawInput: {depth: 1}, _meta: {coddy: {tool: print_tree}}}

  Scenario: A rule and the gate judge the real tool, and the evidence names it
    Given the settings: {tools: {deny: [print_tree]}}
    When the subagent "general" calls use_tool {"name": "print_tree", "arguments": "{}"}
    Then the child's result contains "permission not granted"
    And the result contains "print_tree"
    And the result lacks "use_tool"
    When the model calls use_tool {"name": "run_command", "arguments": {"command": "touch made"}}
    And the user is asked "*touch made"
    And the user answers reject
    Then "made" does not exist

  Scenario Outline: Wrong arguments are answered with the schema: <call>
    When the model calls <call>
    Then the result contains "Invalid arguments", '"name":"coddy_docs_search"*"query"'
    And the card matches: {status: failed}

    Examples:
      | call                                                              |
      | use_tool {"name": "coddy_docs_search", "arguments": {"words": 1}} |
      | use_tool {"name": "coddy_docs_search", "arguments": "{"}          |
      | use_tool {"name": "coddy_docs_search", "query": "hooks"}          |
      | coddy_docs_search {}                                              |

  Scenario Outline: It reaches nothing that the session lacks: <arguments>
    When the subagent "general" calls use_tool <arguments>
    Then the child's result contains "is not available to this subagent"
    And the child's result lacks '"parameters"'

    Examples:
      | arguments                                           |
      | {"name": "stop_agent"}                              |
      | {"name": "stop_agent", "arguments": {"id": "bg_1"}} |
      | {"name": "config_*"}                                |
      | {"name": "no_such_tool", "arguments": "{}"}         |

  Scenario: What a definition or toolset names is listed outright
    Given the settings:
      """
      toolsets: [{name: tidy, tools: ["*", print_tree]}]
      models: [{model: openai/main, toolset: tidy}]
      """
    And a user subagent "keeper" with "tools: read, keep_result, check_agents, inspect_agent"
    When the subagent "keeper" replies: say Hello.
    Then the listed tools contain "print_tree", "use_tool"
    And the child's listed tools are exactly "check_agents", "inspect_agent", "keep_result", "read"

  Scenario: Too few tools are not worth a finder
    Given the settings:
      """
      toolsets: [{name: few, disallowed_tools: ["coddy_*", "config_*", "background_*", check_agents, inspect_agent, stop_agent, send_message, switch_model, run_workflow]}]
      models: [{model: openai/main, toolset: few}]
      """
    When the model replies: say Hello.
    Then the listed tools contain "print_tree", "keep_result"
    And the listed tools lack "use_tool"

  Scenario: A result that was kept through it outlasts a compaction
    Given the setting compaction.keep_recent_turns is 0
    And the file "part.txt" holds "PELICAN"
    And the model answers "^<task>" with: say NOTES
    When the model replies:
      """
      call read {"path": "part.txt"}
      call use_tool {"name": "keep_result", "arguments": "{\"path\": \"part.txt\"}"}
      """
    And the user says "/compact"
    And the model replies: say Going on.
    Then the request contains "Kept results*PELICAN"

  Scenario: A call is a repeat however it is made
    When the model replies:
      """
      call background_list {}
      call use_tool {"name": "background_list", "arguments": "{}"}
      call background_list {}
      call use_tool {"name": "background_list", "arguments": {}}
      """
    Then the request contains "the same call four times"
