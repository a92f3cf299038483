Feature: The web
  A URL that the model composes can carry data out, so it asks, and one that came from the user or
  from a search does not. No fetch reaches this machine or its network. The scenario's own
  server is on loopback, so a permitted fetch of it ends in that refusal.

  Scenario: A composed URL asks
    When the model calls webfetch {"url": "{server}/page?data=1"}
    Then the user is asked "Run: webfetch: *page?data=1*"
    And the choices are exactly "allow", "reject"
    When the user answers reject
    Then the result contains "permission not granted"
    And the card matches: {kind: fetch}

  Scenario: A URL from the user does not ask, and loopback is refused
    Given the model answers "Look at" with: call webfetch {"url": "{server}/page"}
    When the user says "Look at {server}/page."
    Then the result contains "only public pages are fetched"
    And the user was not asked

  Scenario: A yes covers the site until the user's next message
    Given the user answers allow to every prompt
    And the model answers "Look" with:
      """
      call webfetch {"url": "{server}/one"}
      call webfetch {"url": "{server}/two"}
      """
    When the user says "Look"
    Then the result contains "only public pages are fetched"
    And the user was asked 1 time
    When the user says "Look again"
    Then the result contains "only public pages are fetched"
    And the user was asked 2 times

  Scenario Outline: <setting> lifts the prompt, and not the refusal
    Given the setting <setting> is <value>
    When the model calls webfetch {"url": "{server}/page"}
    Then the result contains "only public pages are fetched"
    And the user was not asked

    Examples:
      | setting               | value    |
      | tools.allow           | ["web*"] |
      | tools.permission_mode | bypass   |

  Scenario: A URL that holds a key is refused
    When the model calls webfetch {"url": "{server}/page?{key}"}
    Then the result contains "holds one of coddy's secrets"
    And the user was not asked

  Scenario: A parent cannot vouch for a URL by giving it to a child
    Given the model answers "Survey" with: call webfetch {"url": "{server}/page"}
    When the model calls spawn_agent {"agent": "explore", "prompt": "Survey {server}/page"}
    Then the user is asked "[subagent explore] Run: webfetch: *"
    When the user answers reject
    Then the child's result contains "permission not granted"

  Scenario: Search is offered only when it is configured
    When the model replies: say Hello.
    Then the tools contain "webfetch"
    And the tools lack "websearch"

  Scenario: A search result may be fetched unasked
    Given a search engine that finds "{server}/found"
    When the model replies:
      """
      call websearch {"query": "pears", "site": "fruit.test"}
      call webfetch {"url": "{server}/found"}
      """
    Then the results contain "Found\n{server}/found\nAbout pears site:fruit.test, as json"
    And the result contains "only public pages are fetched"
    And the user was not asked

  Scenario: A child with Claude Code's tool names searches and fetches
    Given a search engine that finds "{server}/found"
    And a user subagent "guest" with "tools: WebFetch, WebSearch"
    When the subagent "guest" replies:
      """
      call websearch {"query": "pears"}
      call webfetch {"url": "{server}/found"}
      """
    Then the child's tools contain "webfetch", "websearch"
    And the child's results contain "About pears", "only public pages are fetched"
    And the user was not asked

  Scenario: A search engine that fails is named with its setting
    Given the setting tools.websearch.searxng_url is "{server}"
    When the model calls websearch {"query": "pears"}
    Then the result contains "404", "tools.websearch.searxng_url"

  Scenario: The Brave key is a secret
    Given the setting tools.websearch.brave_api_key is brave-0123456789
    And the file "notes.txt" holds "key brave-0123456789"
    When the model calls read {"path": "notes.txt"}
    Then the tools contain "websearch"
    And the result contains "key [redacted by coddy]"

  Scenario: Of a flood of search results the first are given, or none
    Given a search engine that finds "{server}/found"
    When the model calls websearch {"query": "21", "max_results": 99}
    Then the result contains "About 21" 20 times
    When the model calls websearch {"query": "60000"}
    Then the result contains "reply is over 4 MiB"

  Rule: A public page is read
    The address is one that is reserved for documentation. Only the scenario's proxy is dialled.

    Background:
      Given a web proxy with a menu that links to prices

    Scenario: A page comes as Markdown, and a child follows its link unasked
      Given the model answers "Look at" with: call webfetch {"url": "http://203.0.113.7/menu"}
      When the user says "Look at http://203.0.113.7/menu"
      Then the result reads "Content of http://203.0.113.7/menu:\n\n# Café\n\n[Prices](/prices)"
      When the subagent "explore" calls webfetch {"url": "http://203.0.113.7/prices"}
      Then the child's result contains "Tea is ", "free"
      And the child's result lacks "<b>"
      And the user was not asked

    Scenario: A page that is cut says so
      Given the user answers allow to every prompt
      When the model calls webfetch {"url": "http://203.0.113.7/menu", "max_chars": 6}
      Then the result reads "The start of http://203.0.113.7/menu:\n\n# Café"
      When the model calls webfetch {"url": "http://203.0.113.7/huge"}
      Then the result contains "The start of http://203.0.113.7/huge"

    Scenario Outline: A long result of <tool> is cut
      Given a search engine that finds "{server}/found"
      And the settings: {tools: {permission_mode: bypass, output_limits: {<tool>: 2}}}
      When the model calls <tool> <arguments>
      Then the result contains "[Output cut here."

      Examples:
        | tool      | arguments                          |
        | webfetch  | {"url": "http://203.0.113.7/menu"} |
        | websearch | {"query": "pears"}                 |

    Scenario: A redirect to this machine is refused
      Given the user answers allow to every prompt
      When the model calls webfetch {"url": "http://203.0.113.7/inward"}
      Then the result contains "127.0.0.1 is a loopback"

    Scenario: A page that never comes is given up
      Given the user answers allow to every prompt
      When the model calls webfetch {"url": "http://203.0.113.7/slow", "timeout_seconds": 1}
      Then the result reads "the page was not fetched: it took longer than 1 s"
