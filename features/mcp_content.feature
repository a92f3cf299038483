@mcp_sdk
Feature: Prompts and resources of MCP servers
  A server's prompts are slash commands. Its resources can be read by the model, or mentioned by the
  user. The server here is made with the official Python SDK.

  Background:
    Given the fixture "mcp-sdk" is copied to "{outside}"
    And python-with-mcp is on the PATH
    And the file "{home}/mcp.json" holds '{"mcpServers": {"wiki": {"command": "python-with-mcp", "args": ["{outside}/server.py"]}}}'

  Scenario: A prompt works as the chat's first words, and is then offered to the editor
    Given the model answers "/mcp__wiki__review" with: say Reviewed.
    When the user says "/mcp__wiki__review 'the home' tone and length"
    Then the request contains "Review <the home> for <tone and length>."
    And the tools contain "wiki__echo"
    And the editor is offered the commands "compact", "mcp__wiki__review"

  Scenario Outline: <words> costs no request
    When the user says "<words>"
    Then the turn fails
    And the error contains "<cause>"
    And the model got 0 requests

    Examples:
      | words                 | cause                                  |
      | /mcp__wiki__review    | write /mcp__wiki__review               |
      | /mcp__wiki__reviw a   | MCP server wiki has /mcp__wiki__review |
      | /mcp__wika__review a  | it names no MCP server                 |
      | See @wiki:wiki://gone | cannot read @wiki:wiki://gone          |

  Scenario: The model lists and reads resources unasked
    Given the model answers "Look" with:
      """
      call wiki__list_resources {}
      call wiki__read_resource {"uri": "wiki://lines/1"}
      call wiki__read_resource {"uri": "wiki://archive"}
      """
    When the operator has run: coddy -p Look
    Then the results contain "wiki://lines/{count} | lines", "wiki://home | home*The first page"
    And the results contain "a line\nThe end.", "[application/zip content is left out]"

  Scenario: A server without resources brings no tools for them
    Given the file "{home}/mcp.json" holds '{"mcpServers": {"wiki": {"command": "python-with-mcp", "args": ["{outside}/server.py", "bare"]}}}'
    And the model answers "Look" with: say Seen.
    When the operator has run: coddy -p Look
    Then the tools contain "wiki__echo"
    And the tools lack "wiki__list_resources", "wiki__read_resource"

  Scenario: A mention attaches a resource, up to the limit, and other words stay words
    Given the model answers "Compare" with: say Compared.
    When the user says "Compare @wiki:wiki://home, @wiki:wiki://lines/9000 and @nobody:x://y"
    Then the request contains "Welcome home.", "[Cut at 32768 of 63008 bytes"
    And the request lacks "The end."

  Scenario: A deny rule holds for a mention
    Given the setting tools.deny is [mcp__wiki]
    When the user says "See @wiki:wiki://home"
    Then the turn fails
    And the error contains "cannot read*mcp__wiki"

  Scenario: A mention does not start a server that waits for approval
    Given the operator has run: mv {home}/mcp.json .mcp.json
    When the user says "See @wiki:wiki://home"
    Then the turn fails
    And the error contains "run `coddy mcp trust wiki`"
