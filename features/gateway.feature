Feature: Bots on Telegram and Pachca
  A chat is a session that can be reached from a phone. The bot answers only listed people, never
  approves a call for them, and neither loses nor repeats a message when the network or the host fails.

  Background:
    Given the model answers "Hello" with: say Hi.
    And the model answers "Again" with: say Once more.
    And the model answers "Touch" with:
      """
      call run_command {"command": "touch made"}
      say Finished.
      """
    And the model answers "Count" with:
      """
      say One,
      and wait for go
      and say two.
      """

  Scenario Outline: An answer streams into one message, and what is written meanwhile is answered next
    Given a <service> bot
    And a host
    When the owner writes to the bot "Count"
    And the chat shows "One,"
    And the owner writes to the bot "Hello"
    And the bot has fetched everything
    And the model is released from "go"
    Then the bot has sent exactly: ["One,*two.", "Hi."]
    And the request contains "Count", "Hello"

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario: A message joins the turn, and /deny answers its request
    Given a Telegram bot
    And a host
    When the owner writes to the bot "Touch"
    And the chat asks "Run: run_command: touch made"
    And the owner writes to the bot "Hello"
    And the operator meanwhile runs: until grep -q '^{"queued"' {home}/sessions/*/transcript.jsonl; do :; done
    And the owner writes to the bot "/deny not now"
    Then the chat shows "Hi."
    And the request contains "The user says: not now*Hello"
    And the model got 2 requests

  Scenario Outline: A long answer is split, and stays text
    Given a <service> bot
    And a host
    And the model answers "Essay" with: say {33 KiB} **Ask** @all at [this](https://example.com)
    When the owner writes to the bot "Essay"
    Then the chat shows "Ask* @all at [this](https://example.com)"
    And the bot's messages add up to "{33 KiB} *"

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: Only listed people are answered, whatever default_access says
    Given a <service> bot
    And the setting gateways.<key>.default_access is all
    And a host
    When a stranger writes to the bot "Touch"
    And the owner writes to the bot "Hello"
    Then the bot has sent exactly: ["Hi."]
    And the model got 1 request
    When the host gets SIGTERM
    Then stderr contains "ignored user 3", "default_access"

    Examples:
      | service  | key      |
      | Telegram | telegram |
      | Pachca   | pachca   |

  Scenario Outline: In a group the bot needs a mention or a reply
    Given a <service> bot
    And a host
    When the owner writes in the group "Touch"
    And the owner writes in the group "@coddy_bot Hello"
    And the chat shows "Hi."
    And the owner replies in the group "Again"
    Then the bot has sent exactly: ["Hi.", "Once more."]

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: The chat's own call asks, and shows its whole command
    Given a <service> bot
    And a host
    And the model answers "Long" with: call run_command {"command": "echo {33 KiB}; touch made"}
    When the owner writes to the bot "Long"
    Then the chat asks "touch made"
    And the bot's messages add up to "Run: run_command: echo {33 KiB}; touch made*"
    And "made" does not exist
    When the owner taps Allow in the chat
    Then the chat shows "touch made*Allowed"
    And the chat shows "Done."
    And "made" exists

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: Only the tap of the person whose session asked counts
    Given a <service> bot
    And a host
    When a colleague writes in the group "@coddy_bot Hello"
    And the chat shows "Hi."
    And the owner writes in the group "@coddy_bot Touch"
    And a stranger taps Allow in the chat
    And a colleague taps Allow in the chat
    And the owner taps Reject in the chat
    Then the bot has sent exactly: ["Hi.", "*touch made*Rejected", "Finished."]
    And "made" does not exist

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: In a shared session every listed person may answer
    Given a <service> bot
    And the setting gateways.<key>.chats is [{chat_id: 500, isolation: shared}]
    And a host
    When the owner writes in the group "@coddy_bot Touch"
    And a stranger taps Reject in the chat
    And a colleague taps Allow in the chat
    Then the bot has sent exactly: ["*touch made*Allowed", "Finished."]

    Examples:
      | service  | key      |
      | Telegram | telegram |
      | Pachca   | pachca   |

  Scenario Outline: A subagent asks during the turn
    Given a <service> bot
    And a host
    And the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Touch"}
    When the owner writes to the bot "Delegate"
    Then the chat asks "[subagent general] Run: run_command: touch made"
    When the owner taps Allow in the chat
    Then the bot has sent exactly: ["*Allowed", "Done."]
    And "made" exists

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: A subagent asks after the turn, and the woken turn reaches the chat
    Given a <service> bot
    And a host
    And a woken model replies: say I have the news.
    And the model answers "Chore" with:
      """
      wait for child
      and call run_command {"command": "touch made"}
      """
    And the model answers "Delegate" with:
      """
      call spawn_agent {"agent": "general", "prompt": "Chore", "description": "job", "background": true}
      say Started.
      """
    When the owner writes to the bot "Delegate"
    And the chat shows "Started."
    And the model is released from "child"
    Then the chat asks "[subagent general] Run: run_command: touch made"
    When the owner taps Allow in the chat
    Then the bot has sent exactly: ["Started.", "*Allowed", "I have the news."]
    And "made" exists

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: A prompt that is answered elsewhere is withdrawn
    Given a <service> bot
    And a host
    And the model answers "Make" with: call run_command as c1 {"command": "touch made"}
    When the owner writes to the bot "Make"
    And the chat asks "touch made"
    And the chat's session is the scenario's
    And POST /coddy/sessions/{session}/permission gets 204 for: {"toolCallId": "c1", "optionId": "allow"}
    Then the chat shows "touch made*No longer waiting"
    And the chat shows "Done."

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: /cancel ends the turn and withdraws its prompt
    Given a <service> bot
    And a host
    When the owner writes to the bot "Touch"
    And the chat asks "touch made"
    And the owner writes to the bot "/cancel"
    Then the bot has sent exactly: ["*No longer waiting", "The turn was stopped*"]
    And "made" does not exist

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: Commands
    Given a <service> bot
    And a host
    When the owner writes to the bot "/help"
    And the owner writes to the bot "Hello"
    And the chat shows "Hi."
    And the chat's session is the scenario's
    And the owner writes to the bot "/context"
    And the owner writes to the bot "/permissions bypass"
    And the owner writes to the bot "/plan"
    And the owner writes to the bot "/model openai/small"
    And the owner writes to the bot "/clear"
    And the owner writes to the bot "Again"
    Then the chat shows "Once more."
    And the request lacks "Hello"
    When the owner writes to the bot "/resume"
    And the owner writes to the bot "/resume {session}"
    Then the bot has sent exactly:
      """
      - "*/clear*"
      - Hi.
      - "Context: * tokens."
      - "*cannot be changed from a chat."
      - "Mode: plan"
      - "Model: openai/small*permissions: ask"
      - This is a new session.
      - Once more.
      - "Recent sessions:*/resume {session}*"
      - "Resumed: Hello"
      """

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: A dropped poll and a 429 lose nothing and repeat nothing
    Given a <service> bot
    And a host
    And the messenger drops the next poll
    And the messenger answers the next message with 429
    When the owner writes to the bot "Hello"
    And the owner writes to the bot "Again"
    Then the bot has sent exactly: ["Hi.", "Once more."]
    And the model got 2 requests

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: A restart goes on where the bot was
    Given a <service> bot
    And a host
    And the messenger hands old updates out again
    When the owner writes to the bot "Hello"
    And the chat shows "Hi."
    And the owner writes to the bot "Count"
    And the chat shows "One,"
    And the owner writes to the bot "/plan"
    And the bot has fetched everything
    And the host gets SIG<signal>
    And a stranger writes to the bot "Touch"
    And the owner writes to the bot "Again"
    And a stranger writes to the bot "Touch"
    And a stranger writes to the bot "Touch"
    And the host starts again
    Then the bot has sent exactly: ["Hi.", "One,*", "The turn was stopped*", "Mode: plan", "Once more."]
    And the model got 3 requests
    And the request contains "Hello" 1 time

    Examples:
      | service  | signal |
      | Telegram | TERM   |
      | Telegram | KILL   |
      | Pachca   | TERM   |
      | Pachca   | KILL   |

  Scenario Outline: An answer that could not be sent goes out after a restart
    Given a <service> bot
    And a host
    And the messenger takes no messages
    When the owner writes to the bot "Hello"
    And the model is working on "Hello"
    And the bot has fetched everything
    And the chat's session is the scenario's
    And the stream turn is opened by GET /coddy/sessions/{session}/composer-stream
    And the stream turn ends
    And the host gets SIGTERM
    And the messenger takes messages again
    And the host starts again
    Then the bot has sent exactly: ["Hi."]
    And the model got 1 request

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: Buttons do not outlive a host that was killed
    Given a <service> bot
    And a host
    When the owner writes to the bot "Touch"
    And the chat asks "touch made"
    And the owner writes to the bot "/help"
    And the chat shows "/clear"
    And the host gets SIGKILL
    And the host starts again
    Then the chat shows "touch made*No longer waiting"
    And "made" does not exist

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario Outline: The token is shown nowhere
    Given a <service> bot
    And the setting tools.permission_mode is bypass
    And a host
    And the messenger drops the next poll
    And the messenger answers the next message with 429
    And the model answers "Look" with:
      """
      call run_command {"command": "env > seen"}
      say Looked.
      """
    When the owner writes to the bot "Look at 4711:bot-token-of-the-scenario"
    And the chat shows "Looked."
    And the host gets SIGTERM
    Then stderr contains "HTTP 429"
    And stderr lacks "bot-token"
    And the file "seen" lacks "bot-token"
    And everything under "{home}" lacks "bot-token"
    And every request lacks "bot-token"

    Examples:
      | service  |
      | Telegram |
      | Pachca   |

  Scenario: The first start on Pachca skips the history
    Given a Pachca bot
    And the owner writes to the bot "Touch"
    And a host
    When the owner writes to the bot "Hello"
    Then the bot has sent exactly: ["Hi."]

  Scenario: A bot without a token stops the host with the remedy
    Given the settings: {gateways: {telegram: {enable: true, api_base: "{server}"}}}
    When the operator runs: coddy serve -P 0
    Then stderr contains "gateways.telegram", "set token or TELEGRAM_BOT_TOKEN"

  Scenario: A message that a hook blocks gets the reason
    Given the file "{home}/hooks.json" holds '{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "echo no secrets >&2; exit 2"}]}]}}'
    And a Telegram bot
    And a host
    When the owner writes to the bot "Hello"
    Then the bot has sent exactly: ["The turn failed: *no secrets*"]

  Scenario: Someone who is taken off the list hears no more of a turn that was running
    Given a Telegram bot
    And a host
    When a colleague writes to the bot "Count"
    And the chat shows "One,"
    And the operator has run: coddy config set gateways.telegram.admins '[1]'
    And the model is released from "go"
    Then no connection to the model is left
    When the owner writes to the bot "Hello"
    And the chat shows "Hi."
    Then the bot's messages add up to "One,Hi."
