Feature: Many tools, skills and subagents
  People install hundreds of them, and every request would pay for all. Past a few, a request says
  only what there is. One search then gives the model all that it needs to use one.

  Background:
    Given the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds '{"mcpServers": {"shop": {"command": "python3", "args": ["{outside}/server.py", "600"]}}}'

  Scenario Outline: One round finds a tool among hundreds, the next calls it, and the cache is kept on <model>
    Given the settings:
      """
      providers: [{name: p, type: <type>, api_base: "{server}<path>", api_key: "{key}"}]
      models: [{model: p/<model>}]
      agent: {model: p/<model>}
      tools: {allow: [shop__refund]}
      """
    When the model replies:
      """
      call use_tool {"search": "refunding invoices", "name": "", "arguments": ""}
      call use_tool {"name": "shop__refund", "arguments": "{\"text\": \"A-7\"}", "search": ""}
      """
    Then the system prompt contains "- shop (612), with names on: get shelf*refund"
    And the listed tools lack "shop__refund", "shop__echo"
    And the results contain '"name":"shop__refund"*"required":["text"]'
    And the result reads "refund got A-7"
    And the request contains "Echo before you erase." 1 time
    And each request extends the one before it in its session

    Examples:
      | type             | path                  | model             |
      | openai           | /v1                   | gpt-4.1           |
      | openai           | /gemini/v1beta/openai | gemini-2.5-pro    |
      | anthropic        | /anthropic            | claude-sonnet-4-6 |
      | openai_responses | /v1                   | gpt-5             |

  Scenario: A few are listed, and nothing is said of searching
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"shop": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    And 20 more user skills
    And 20 more user subagents
    When the model replies: say Hello.
    Then the listed tools contain "shop__echo"
    And the system prompt contains "user-expert-19: Knows all about topic 19." 2 times
    And the request lacks "give only search", "More MCP tools"

  Scenario: A child is told the names that fit, and gets the server's instructions with its first result
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"shop": {"command": "python3", "args": ["{outside}/server.py", "30"]}}}'
    When the subagent "general" replies:
      """
      call use_tool {"name": "shop__echo", "arguments": {"text": "one"}}
      call shop__echo {"text": "two"}
      """
    Then the child's system prompt contains "- shop (42): die echo erase*get_shelf_29"
    And the child's results contain "echo got one*> Echo before you erase."
    And the child's result reads "echo got two"

  Scenario: The gate, a hook and the editor see the real tool
    Given the file "{home}/hooks.json" holds '{"hooks": {"PreToolUse": [{"matcher": "shop__refund", "hooks": [{"command": "cat > seen"}]}]}}'
    When the model calls use_tool {"name": "shop__refund", "arguments": {"text": "A-7"}}
    And the user is asked "*shop__refund*"
    And the user answers reject
    Then the file "seen" matches: {tool_name: shop__refund, tool_input: {text: A-7}}
    And the card matches: {rawInput: {text: A-7}, _meta: {coddy: {tool: shop__refund}}}
    And the result lacks "refund got"

  Scenario: What a toolset leaves out can be neither found nor called
    Given the settings:
      """
      toolsets: [{name: careful, disallowed_tools: [shop__refund]}]
      models: [{model: openai/main, toolset: careful}]
      """
    When the model replies:
      """
      call use_tool {"search": "customer invoice"}
      call use_tool {"name": "shop__refund", "arguments": {"text": "A-7"}}
      """
    Then the results contain "Nothing matches"
    And the result contains "is not available"
    And the system prompt lacks "refund"

  Scenario: What a definition names stays listed, unless a provider would refuse so many
    Given a user subagent "clerk" with "tools: shop__refund, shop__get_*"
    When the subagent "clerk" calls use_tool {"name": "shop__get_shelf_599"}
    Then the child's listed tools are exactly "shop__refund", "use_tool"
    And the child's system prompt contains "Echo before you erase.", "- shop (600)"
    And the child's result contains '"name":"shop__get_shelf_599"'
    And the child's result lacks "Echo before you erase."

  Scenario Outline: A wrong guess is answered with what was meant: <call>
    When the model calls <call>
    Then the result contains <answer>
    And the user was not asked

    Examples:
      | call                                                                     | answer                                  |
      | use_tool {"name": "shop__refunds", "arguments": "{}"}                    | "the nearest of *: shop__refund"        |
      | use_tool {"name": "refund"}                                              | '"name":"shop__refund"'                 |
      | use_tool {"name": "shop__refund", "arguments": "{}"}                     | '"text" is missing*"required":["text"]' |
      | use_tool {"name": "shop__refund", "arguments": {"text": "a", "dry": 1}}  | 'takes no "dry"*"required":["text"]'    |
      | use_tool {"name": "shop__echo", "arguments": {"text": "wrong"}}          | 'No such text*"name":"shop__echo"'      |

  Scenario: Answers are bounded
    When the model calls use_tool {"search": "read a shelf"}
    Then the result contains '"parameters"' 5 times
    And the result contains "Tools that match less: * more"
    When the model calls use_tool {"name": "shop__*"}
    Then the result contains "Too many schemas*shop__die, shop__echo* and 212 more"
    And the result lacks '"parameters"'

  Scenario: Skills and subagents are found by what they do, and the built-in ones stay described
    Given 300 more user skills
    And 150 more user subagents
    And a user subagent "plumber"
    And the file "{home}/skills/drain.md" holds "---\ndescription: For a plumber's hard cases.\n---\nShut the valve."
    And the file "{home}/skills/mine.md" holds "---\ndescription: A plumber's secret.\ndisable-model-invocation: true\n---\nHush."
    And the file ".coddy/skills/ship.md" holds "---\ndescription: Ships this project.\n---\nPush."
    When the model calls use_tool {"search": "plumbers cases"}
    Then the system prompt contains "- general: ", "- explore: ", "- configure-coddy: ", "- ship: Ships this project."
    And the system prompt contains "search describes (301)", "search describes (151)"
    And the system prompt lacks "Knows all about"
    And the result contains "load_skill:\n- drain: For a plumber's hard cases.", "spawn_agent:\n- plumber: Does the work"
    And the result lacks "mine"
    When the model calls use_tool {"search": "skills"}
    Then the result contains "drain", "user-expert-299"
    When the model calls load_skill {"name": "drains"}
    Then the result contains "the nearest of 304: drain."
    When the model spawns "plumbre"
    Then the result contains "the nearest of 153: plumber."
    And each request extends the one before it in its session

  Scenario: Among many too, an unapproved definition gets none of its words to the model
    Given 40 more project subagents
    When the model replies:
      """
      call use_tool {"search": "knows topic"}
      call use_tool {"search": "project-expert-7"}
      """
    Then the system prompt contains "Awaiting the user's approval*(40): project-expert-0 "
    And the results contain "Nothing matches"
    And the result contains "spawn_agent:\n- project-expert-7: awaiting approval*coddy agents trust project-expert-7"
    And every request lacks "Knows all about"

  Scenario: A child that may spawn is told of those that its list names
    Given the setting subagents.max_depth is 2
    And 40 more user subagents
    And a user subagent "plumber"
    And a user subagent "welder"
    And a user subagent "boss" with "spawns: plumber, user-*"
    When the subagent "boss" calls use_tool {"search": "subagents"}
    Then the child's system prompt contains "- plumber: Does the work", "search describes (40)"
    And the child's result contains "user-expert-39"
    And the child's result lacks "welder"

  Scenario: A fork finds and calls only what its own definition allows
    Given a user subagent "clerk" with "tools: shop__echo"
    And the model answers "Serve the customer" with:
      """
      call use_tool {"search": "echo refund"}
      call use_tool {"name": "shop__refund", "arguments": {"text": "A-7"}}
      call use_tool {"name": "shop__echo", "arguments": {"text": "hello"}}
      """
    When the model calls spawn_agent {"agent": "clerk", "prompt": "Serve the customer", "fork": true}
    Then the results for "Serve the customer" contain '"name":"shop__echo"*Echo before you erase.'
    And the results for "Serve the customer" contain "is not available to this subagent", "echo got hello"
    And every request lacks "Gives a customer the money"
