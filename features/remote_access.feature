Feature: Who can reach a host
  Whoever reaches a host can run commands on it. So there is always a token, and it never crosses a
  network in the clear unless both ends say so.

  Background:
    Given the model answers "Hello" with: say Hi.

  Scenario: The token is made once, is private, and is found by commands on the same home
    Given a host
    When the host gets SIGTERM
    And the operator has run: cp {home}/serve-token before && chmod 644 {home}/serve-token
    And the host starts again
    And the operator has run: cmp before {home}/serve-token && ls -l {home}/serve-token
    Then stdout contains "-rw-------"
    When the operator has run: coddy -p Hello --remote {host}
    Then stdout reads "Hi.\n"

  Scenario: A new token is private from the start
    Given a host
    When the operator has run: ls -l {home}/serve-token
    Then stdout contains "-rw-------"

  Scenario Outline: The host takes its token from the <source>
    Given the setting httpserver.auth_token is token-of-config
    And the variable <variable> is "token-of-variable"
    And a host started with <flags>
    When the laptop runs: coddy -p Hello --remote {host} --remote-token token-of-<source>
    Then stdout reads "Hi.\n"
    And "{home}/serve-token" does not exist
    When the laptop runs: coddy -p Hello --remote {host} --remote-token token-of-<beaten>
    Then the exit status is 1
    And stderr contains "refused the token"

    Examples:
      | source   | beaten   | variable         | flags                      |
      | flag     | variable | CODDY_HTTP_TOKEN | --auth-token token-of-flag |
      | variable | config   | CODDY_HTTP_TOKEN | --log-level info           |
      | config   | variable | UNRELATED        | --log-level info           |

  Scenario: A named remote brings its own token
    Given a host
    When the laptop runs:
      """
      echo 'httpserver: {remotes: [{name: box, url: "{host}", token: "{token}"}]}' > $CODDY_HOME/config.yaml
      CODDY_REMOTE_TOKEN=of-another-host coddy -p Hello --remote box
      """
    Then stdout reads "Hi.\n"

  Scenario: A client with no token is told where to put one
    Given a host
    When the laptop runs: coddy -p Hello --remote {host}
    Then stderr contains "--remote-token", "CODDY_REMOTE_TOKEN"

  Scenario: An editor, which hides stderr, is told of a wrong token in a response
    Given a host
    And an editor on the laptop starts coddy acp --remote {host} --remote-token not-the-token
    Then the error contains "refused the token"
    When the editor quits
    Then the exit status is 1

  # The port is the model server's, so nothing could listen even if the check were gone.
  Scenario: A host refuses plain HTTP off loopback
    When the operator runs: url={server}; coddy serve -H 0.0.0.0 -P ${url##*:}
    Then the exit status is 1
    And stderr contains "httpserver.tls.cert", "httpserver.allow_insecure"

  # The proxy is the model server, so nothing could leave this machine even if the check were gone.
  Scenario: A client refuses plain HTTP off loopback
    When the laptop runs: http_proxy={server} coddy -p Hello --remote box.invalid:7 --remote-token t
    Then the exit status is 2
    And stderr contains "plain HTTP", "httpserver.allow_insecure"

  Scenario: Under TLS a client needs a reason to trust the certificate
    Given the fixture "tls" is copied to "{home}/tls"
    And the settings: {httpserver: {tls: {cert: tls/cert.pem, key: tls/key.pem}}}
    And a host
    When the laptop runs: coddy -p Hello --remote {host} --remote-token {token}
    Then the exit status is 1
    And stderr contains "SSL_CERT_FILE"
    When the laptop runs: SSL_CERT_FILE={home}/tls/cert.pem coddy -p Hello --remote {host} --remote-token {token}
    Then stdout reads "Hi.\n"

  Scenario: Under TLS a connection past the limit is closed without a word
    Given the fixture "tls" is copied to "{home}/tls"
    And the settings: {httpserver: {tls: {cert: tls/cert.pem, key: tls/key.pem}}}
    And a host
    When 2048 connections are held open and one more is made
    Then the response reads ""

  Scenario: The authority can be named in .env, and a wrong scheme is pointed out
    Given the fixture "tls" is copied to "{home}/tls"
    And the settings: {httpserver: {tls: {cert: tls/cert.pem, key: tls/key.pem}}}
    And a host
    When the laptop runs:
      """
      echo SSL_CERT_FILE={home}/tls/cert.pem > $CODDY_HOME/.env
      coddy -p Hello --remote {host} --remote-token {token}
      """
    Then stdout reads "Hi.\n"
    When the laptop runs: url={host}; coddy prompts list --remote ${url#*//} --remote-token {token}
    Then stderr contains "write https://"

  Scenario: TLS to a plain host is pointed out, and so is a host that has stopped
    Given a host
    When the operator runs: url={host}; coddy -p Hello --remote https://${url#*//}
    Then stderr contains "does not speak TLS"
    When the host gets SIGTERM
    And the operator runs: coddy -p Hello --remote {host}
    Then stderr contains "this home's host is not running"

  Scenario: Commands on the host trust the home's certificate, whatever it lists, and no other
    Given the fixture "tls-named" is copied to "{home}/tls"
    And the settings: {httpserver: {tls: {cert: tls/cert.pem, key: tls/key.pem}}}
    And a host
    When the operator has run: coddy prompts list && coddy -p Hello --remote {host}
    Then stdout contains "Hi."
    When the laptop runs: SSL_CERT_FILE={home}/tls/cert.pem coddy -p Hello --remote {host} --remote-token {token}
    Then stderr contains "CA:FALSE"
    And stderr lacks "SSL_CERT_FILE"
    Given the fixture "tls" is copied to "{home}/tls"
    When the operator runs: coddy prompts list
    Then stderr contains "not the one in httpserver.tls.cert"

  Scenario: The web page needs no token, and runs under a strict policy
    Given a host
    When the operator has run: curl -si {host}/ {host}/web.js
    Then stdout contains "200 OK", "default-src 'none'; script-src 'self'", 'src="web.js"'
    And stdout lacks "{token}"

  Scenario Outline: In a log file of mode <mode> the page's link has <key>
    When the operator has run: mkfifo ready; touch log; chmod <mode> log; coddy serve -P 0 > log & s=$!; tail -f log > ready & t=$!; grep -m1 browser ready; kill $t; kill $s
    Then stdout <verb> "#token="
    And stdout contains "In a browser"

    Examples:
      | mode | key    | verb     |
      | 644  | no key | lacks    |
      | 600  | a key  | contains |
