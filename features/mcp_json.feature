Feature: A repository's .mcp.json
  Other agents read a project's MCP servers from this file, so coddy does too. It is a stranger's
  file: its servers wait for approval, replace none of the user's, and get none of coddy's keys.

  Background:
    Given the fixture "mcp" is copied to "{outside}"
    And the file ".mcp.json" holds:
      """
      {"mcpServers": {"docs": {
        "type": "stdio", "command": "${PYTHON:-python3}", "args": ["{outside}/server.py"]
      }}}
      """

  Scenario: One approval holds in every folder of the repository, and the server starts beside its file
    Given the file "app/main.py" holds ""
    And the workspace is a git repository
    And the model answers "Look" with: call docs__place {}
    When the operator has run: cd app && coddy -p "Look first"
    Then stderr contains "coddy trust*MCP server docs"
    And "{outside}/log" does not exist
    When the operator has run: coddy trust --yes && cd app && coddy -p "Look again"
    Then the result reads "in {workspace} for file://{workspace}/app"
    When the operator has run: cd app && coddy mcp untrust docs && cd .. && coddy mcp list
    Then stdout contains "docs*needs_approval"

  Scenario: The user's server of the same name stays
    Given the setting mcp.project_trust is allow
    And the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    When the model calls docs__place {}
    Then the result contains "in {home}/mcp-work"

  Scenario: Variables are filled in, but not with a provider's key or the host's token
    Given the setting mcp.project_trust is allow
    And the variable COPY_OF_KEY is "{key}"
    And the variable CODDY_HTTP_TOKEN is "made-up-0001"
    And the file "{home}/.env" holds "WIKI_TOKEN=made-up-0002"
    And the file ".mcp.json" holds:
      """
      {"mcpServers": {"docs": {"command": "sh", "args": [
        "-c", "echo ${COPY_OF_KEY:-none},${CODDY_HTTP_TOKEN},${WIKI_TOKEN}. > given; exec python3 {outside}/server.py"
      ]}}}
      """
    When the model calls docs__echo {"text": "hello"}
    Then the answer contains "docs does not get COPY_OF_KEY", "docs does not get CODDY_HTTP_TOKEN"
    And the file "given" contains "none,,made-up-0002."

  Scenario: Writing the file asks, also where edits are accepted
    Given the setting tools.permission_mode is accept_edits
    When the model calls write {"path": "app/.mcp.json", "content": "{}"}
    Then the user is asked "*.mcp.json*"
    When the user answers reject
    Then "app/.mcp.json" does not exist
