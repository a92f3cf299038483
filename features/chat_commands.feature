Feature: A person sees what a chat spends, and talks to its subagents
  Cost, the list of subagents and a typo need no model. Nor does a word to one subagent need the
  chat's model as a go-between, though that model must learn of it.

  Background:
    Given the model answers "Hello" with: say Hi.
    And the model answers "Count the stock" with: say Twelve.

  Scenario: A command runs although the editor has attached a file
    Given the model answers "Wait" with: stall
    When the model calls spawn_agent {"agent": "general", "prompt": "Wait", "description": "chore", "background": true}
    And the user sends the blocks: [{type: text, text: /stop bg_1}, {type: resource, resource: {uri: "file:///a.txt", text: one}}]
    Then the task bg_1 has stopped

  Scenario: The cap on background commands does not hold a named subagent back
    Given the setting tools.background.max_commands is 1
    And the model answers "Wait" with: stall
    When the model calls spawn_agent {"agent": "general", "prompt": "Wait", "description": "chore", "background": true}
    And the user says "@general Count the stock"
    Then the answer contains "Twelve."

  Rule: /cost shows the tree

    Scenario: The chat, its child and the total
      Given the settings: {models: [{model: openai/main, price: {input: 1000, output: 0}}]}
      When the model calls spawn_agent {"agent": "general", "prompt": "Count the stock"}
      And the turn ends with end_turn
      And the user says "/cost"
      Then the answer contains "this chat * 200 * 0% * 20  $0.2000\nbg_1 general * 100 * 10  $0.1000\ntotal * 300 * 30  $0.3000"
      And the answer lacks "no known price"
      And the model got 3 requests

    Scenario: Cache hits, with no price
      When the model replies:
        """
        say Yes.
        and count 1000 in 50 out 800 cached
        """
      And the turn ends with end_turn
      And the user says "/cost"
      Then the answer contains "total * 1.0k * 80% * 50  unknown", "models[].price"

    Scenario: A grandchild with no price makes the sums above it a lower bound
      Given the settings: {models: [{model: openai/main, price: {input: 1000, output: 0}}, {model: openai/other}], subagents: {max_depth: 2}}
      And the model answers "Delegate" with: call spawn_agent {"agent": "explore", "prompt": "Count the stock", "model": "openai/other"}
      When the model calls spawn_agent {"agent": "general", "prompt": "Delegate"}
      And the turn ends with end_turn
      And the user says "/cost"
      Then the answer contains "20  $0.2000\nbg_1 general * at least $0.2000\ntotal * at least $0.4000"

    Scenario: Runs past the twentieth share a row
      When the model replies:
        """
        call spawn_agent {"agent": "general", "prompt": "Count the stock {n}"}
        again 21 times
        """
      And the turn ends with end_turn
      And the user says "/cost"
      Then the answer contains " general " 20 times
      And the answer contains " more "

  Rule: /agents lists definitions

    Scenario: One that waits for approval shows only its name, and does not run
      Given a user subagent "scout"
      And a project subagent "reviewer"
      When the user says "/agents"
      Then the answer contains "@scout  Does the work of a scout.", "wait for approval*coddy agents trust reviewer"
      And the answer lacks "work of a reviewer"
      When the user says "@reviewer Count the stock"
      Then the turn fails
      And the error contains "coddy agents trust reviewer"
      And the model got 0 requests

    Scenario: A long list is cut
      Given 60 more user subagents
      When the user says "/agents"
      Then the answer contains "\n@" 50 times
      And the answer contains "more, which `coddy agents list` shows"

  Rule: A typo costs no request

    Scenario Outline: <prompt> is answered by coddy
      Given the file "{home}/skills/deploy.md" holds "---\ndescription: Mine.\n---\nDrain the node."
      When the user says "<prompt>"
      Then the turn fails
      And the error contains "<advice>"
      And the model got 0 requests

      Examples:
        | prompt                | advice                 |
        | /cots                 | did you mean /cost?    |
        | /Cost                 | did you mean /cost?    |
        | /perm                 | mean /permissions?     |
        | /models               | did you mean /model?   |
        | /pln mend the build   | did you mean /plan?    |
        | /deplyo to staging    | did you mean /deploy?  |
        | /best-off             | did you mean /best-of? |
        | /frobnicate           | there are /compact,    |

    Scenario Outline: <prompt> reaches the model
      Given the model answers "<prompt>" with: say I will look.
      When the user says "<prompt>"
      Then the answer contains "I will look."

      Examples:
        | prompt                   |
        | /usr/bin/env fails       |
        | /tmp is full             |
        | /tmp                     |
        | /api returns 500         |
        | /models answers with 404 |
        | /post takes too long     |
        | /shop is down            |
        | @nobody wrote this       |
        | @general.md is stale     |

    Scenario: A script learns of its typo
      When the operator runs: coddy -p /cots
      Then the exit status is 1
      And stderr contains "did you mean /cost?"
      And the model got 0 requests

  Rule: /tell reaches a running child

    Background:
      Given the model answers "^Survey" with:
        """
        wait for the survey
        and call glob {"pattern": "*.rs"}
        """

    Scenario: During the chat's turn, from the console
      Given the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Survey"}
      And a console
      When the console user sends "Delegate"
      And the model is working on "Survey"
      And the console user sends "/tell bg_1 Count the stock"
      Then the console shows "bg_1 reads it at its next step"
      When the model is released from "the survey"
      Then the console shows "succeeded*Twelve."
      And the child's request contains '[From the user, to you directly]\nCount the stock'
      And the request contains "The user told bg_1 directly: Count the stock", "<subagent*Twelve."

    Scenario: A hook that screens prompts screens it too
      Given the file "{home}/hooks.json" holds '{"hooks": {"UserPromptSubmit": [{"hooks": [{"command": "if grep -q hunter2; then echo no secrets >&2; exit 2; fi"}]}]}}'
      When the model calls spawn_agent {"agent": "general", "prompt": "Survey", "description": "chore", "background": true}
      And the turn ends with end_turn
      And the user says "/tell bg_1 use hunter2"
      Then the answer contains "Nothing was sent*no secrets"
      And everything under "{bundle}" lacks "hunter2"

    Scenario Outline: It says what to do instead: <advice>
      Given the model answers "Pick a port" with: call send_message {"id": "parent", "message": "Which port?", "wait": true}
      When the model calls spawn_agent {"agent": "general", "prompt": "<task>"}
      And the turn ends with end_turn
      And the user says "<command>"
      Then the turn fails
      And the error contains "<advice>"

      Examples:
        | task            | command         | advice                |
        | Count the stock | /tell bg_1 more | has ended*Resume bg_1 |
        | Pick a port     | /tell bg_1 8080 | question*Answer bg_1  |
        | Count the stock | /tell bg_7 more | no task bg_7          |
        | Count the stock | /tell bg_1      | write /tell bg_3      |

  Rule: @name runs that subagent

    Background:
      Given a user subagent "reviewer"

    Scenario: Its report is shown, and the chat's model gets it at its next turn
      When the user says "@Reviewer: Count the stock"
      Then the answer contains "Twelve."
      And the request for "Count the stock" contains "You act as the reviewer."
      And the request for "Count the stock" lacks "@Reviewer"
      And the model got 1 request
      When the user says "Hello"
      Then the request for "Hello" contains "went to the subagent as bg_1", "<subagent*Twelve."
      And the request for "Hello" lacks "You act as the reviewer."

    Scenario: A file keeps its name
      Given the file "reviewer" holds "A file."
      When the user says "@reviewer Hello"
      Then the request for "Hello" lacks "You act as the reviewer."
      When the user says "@agent-reviewer Count the stock"
      Then the request for "Count the stock" contains "You act as the reviewer."

    Scenario: A name alone asks for the task
      When the user says "@reviewer"
      Then the turn fails
      And the error contains "what it is to do"

    Scenario: A script gets the report
      When the operator has run: coddy -p '@reviewer Count the stock'
      Then stdout reads "Twelve.\n"
      When the operator has run: coddy -p '@reviewer Count the stock, please' --output-format json
      Then stdout matches: {result: Twelve., num_turns: 1}
