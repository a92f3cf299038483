@mcp_sdk
Feature: Logging in to a remote MCP server
  Most remote servers want OAuth. One login serves every coddy process on the machine, and its tokens
  go only to the URL that they were made for. The server here is made with the official Python SDK.

  Background:
    Given the fixture "mcp-sdk" is copied to "{outside}"
    And python-with-mcp is on the PATH
    And the setting tools.allow is [wiki__*]
    And the operator has run:
      """
      cd {outside}
      mkfifo url
      python-with-mcp {outside}/server.py http </dev/null >errors 2>&1 &
      echo "{\"mcpServers\": {\"wiki\": {\"url\": \"$(cat url)\"}}}" > {home}/mcp.json
      printf '#!/bin/sh\nexec curl -sL "$1"\n' > browser
      chmod +x browser
      """
    And the variable BROWSER is "{outside}/browser"

  Scenario: A 401 names the command, and an open chat follows the login and the logout
    When the model calls wiki__echo {"text": "early"}
    Then the answer contains "wiki is skipped: it answered 401*run `coddy mcp login wiki`"
    When the operator has run: coddy mcp login wiki && ls -l {home}/mcp-logins/*.json
    Then stdout contains "Logged in to wiki", "-rw-------"
    And stderr contains "code_challenge_method=S256"
    When the model calls wiki__echo {"text": "above"}
    Then the result reads "echo got above"
    When the subagent "general" calls wiki__echo {"text": "below"}
    Then the child's result reads "echo got below"
    When the operator has run: coddy mcp logout wiki
    And the model calls wiki__echo {"text": "late"}
    Then the result contains "wiki__echo is not available"
    And the file "{outside}/log" reads "login;revoke;"

  Scenario: Without a browser the address is pasted, and a wrong one does not end the wait
    When the operator has run:
      """
      cd {outside}
      mkfifo typed
      coddy mcp login wiki --no-browser <typed 2>&1 | {
        exec 3>typed
        while read -r line; do
          case $line in http*)
            back=$(curl -s -o /dev/null -w '%{redirect_url}' "$line")
            curl -s "${back%%\?*}?code=a&state=another"
            printf 'nonsense\n%s\r\n' "$back" >&3
          esac
          echo "$line"
        done
      }
      """
    Then stdout contains "not the login that coddy waits for*not the address of this login*Logged in to wiki"

  Scenario: A refusal fails the command and keeps the earlier login
    When the operator runs: coddy mcp login wiki && touch {outside}/refuse && coddy mcp login wiki
    Then the exit status is 1
    And stderr contains "the login was refused: access_denied"
    When the model calls wiki__echo {"text": "still"}
    Then the result reads "echo got still"

  Scenario Outline: Four processes refresh once when the token <ends>
    Given the model answers "Look" with: call wiki__echo {"text": "again"}
    When the operator has run:
      """
      coddy mcp login wiki
      <command>
      for n in 1 2 3 4; do coddy -p "Look $n" 2>&1 & done
      wait
      """
    Then stdout lacks "skipped"
    And the result reads "echo got again"
    And the file "{outside}/log" reads "login;refresh;"

    Examples:
      | ends        | command                                                                                   |
      | has expired | sed -i.old 's/"token_received_at":[0-9]*/"token_received_at":1/' {home}/mcp-logins/*.json |
      | is rejected | touch {outside}/forget                                                                    |

  Scenario: A server that takes the name, at another URL, gets no token
    When the operator has run:
      """
      coddy mcp login wiki
      sed -i.old 's|/mcp"|/mcp?other"|' {home}/mcp.json
      """
    And the model calls wiki__echo {"text": "elsewhere"}
    Then the answer contains "it answered 401"

  Scenario: Tools cannot read the tokens, in bypass too
    Given the setting tools.permission_mode is bypass
    And the operator has run: coddy mcp login wiki && ln -s {home}/mcp-logins/*.json tokens
    When the model replies:
      """
      call read {"path": "tokens"}
      call grep {"pattern": "access_token", "path": "{home}/mcp-logins"}
      call run_command {"command": "cat tokens"}
      """
    Then the results contain "the user's logins at MCP servers"
    And every request lacks ':\"access-', ':\"refresh-'

  Scenario: A project's server is approved before a login
    When the operator runs: mv {home}/mcp.json .mcp.json && coddy mcp login wiki
    Then stderr contains "first run `coddy mcp trust wiki`"
    When the operator has run: coddy mcp trust wiki && coddy mcp login wiki
    Then stdout contains "Logged in to wiki"
