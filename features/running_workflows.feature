Feature: A person starts a workflow
  Whoever names a saved workflow, in a chat or on the command line, needs no model to start it and
  no prompt to confirm it. `coddy run` prints only the result, so that a script can read it.

  Background:
    Given the file "{home}/workflows/echo.js" holds "export const meta = { name: 'echo', description: 'Gives its args' }\nreturn { got: args }"
    And the file "{home}/workflows/pair.js" holds:
      """
      export const meta = { name: 'pair', description: 'Two agents', phases: [{ title: 'Count' }, { title: 'Weigh' }] }
      phase('Count')
      const count = await agent('Count the stock')
      log('counted \u001b[2J')
      phase('Weigh')
      return { count, weight: await agent('Weigh the stock') }
      """
    And the file ".claude/workflows/audit.js" holds "export const meta = { name: 'audit', description: 'Words of the project' }\nreturn 'first'"
    And the model answers "Count the stock" with: say Twelve.

  Rule: A workflow is a slash command

    Scenario: It runs unasked, shows its result, and the model is told at its next turn
      Given the model answers "Weigh the stock" with: say Heavy.
      When the user says "/pair"
      Then the editor is offered the commands "pair", "map", "best-of", "review"
      And the answer contains '"count": "Twelve."', '"weight": "Heavy."'
      And the user was not asked
      And the model got 2 requests
      When the model replies: say I see.
      Then the request contains "These tasks have ended", "Heavy."

    Scenario Outline: The words after it are its args: <words>
      When the user says '/echo <words>'
      Then the answer contains '<shown>'

      Examples:
        | words       | shown                 |
        | {"n": 1}    | "got": {*"n": 1       |
        | two  {words | "got": "two  {words"  |

    Scenario: Built-in commands and skills keep their names
      Given the file "{home}/workflows/tasks.js" holds "export const meta = { name: 'tasks', description: 'd' }\nreturn 'the script'"
      And the file "{home}/skills/review.md" holds "---\ndescription: Mine.\n---\nReview it my way."
      And the model answers "/review" with: say As you like.
      When the user says "/tasks"
      Then the answer contains "This session has no tasks"
      When the user says "/workflows run tasks"
      Then the answer contains "the script"
      When the user says "/review"
      Then the request contains "Review it my way."

    Scenario: A project's says nothing and does nothing until it is approved
      When the user says "/workflows"
      Then the answer contains "/audit  (needs approval)", "/echo  Gives its args"
      And the updates lack "Words of the project"
      When the editor requests session/prompt: {sessionId: "{session}", prompt: [{type: text, text: /audit}]}
      Then the error contains "coddy workflows trust audit"
      When the operator has run: coddy workflows trust audit
      And the user says "/audit"
      Then the answer contains "first"
      When a new editor loads the session
      Then the editor is offered the commands "audit"

    Scenario: It is cancelled, listed and resumed, and what had finished does not run again
      Given the model answers "Weigh the stock" with:
        """
        stall
        say Heavy.
        """
      When the user says "/pair"
      And the model is working on "Weigh the stock"
      And the user cancels
      Then the turn ends with cancelled
      And the answer contains "/workflows resume bg_1"
      When the user says "/workflows"
      Then the answer contains "bg_1 [stopped]"
      When the user says "/workflows resume"
      Then the answer contains "Twelve.", "Heavy."
      And the model got 1 request for "Count the stock"

    Scenario: A kill leaves no card open
      Given the model answers "Weigh the stock" with: stall
      When the user says "/pair"
      And the model is working on "Weigh the stock"
      And the agent is killed with SIGKILL
      And a new editor loads the session
      Then the user's text contains "/pair"
      And the card matches: {status: failed}

  Rule: coddy run needs no chat

    Scenario: The result goes to stdout, and the progress to stderr
      Given the model answers "Weigh the stock" with: say Heavy.
      When the operator has run: coddy run pair
      Then stdout matches: {count: Twelve., weight: Heavy.}
      And stderr contains "phase Count", "counted \\u{1b}[2J", "Weigh: 1 of 1 done"
      And stderr lacks "Heavy."
      And the model got 2 requests

    Scenario: It says why an agent failed
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nreturn [await agent('Count the stock', {schema: {type: 'object'}})]"
      When the operator has run: coddy run job.js
      Then stderr contains "failed: *Count the stock*no final message fitted the schema"

    Scenario: Print mode gives a slash command's result to its reader
      When the operator has run: coddy -p '/echo [1]'
      Then stdout matches: {got: [1]}
      And stderr lacks "got"
      When the operator has run: coddy -p '/echo [1]' --output-format json
      Then stdout matches: {result: "*got*", structured_output: {got: [1]}}

    Scenario Outline: It is refused: <message>
      When the operator runs: <command>
      Then the exit status is <status>
      And stderr contains "<message>"
      And stdout reads ""

      Examples:
        | command                                                      | status | message                          |
        | coddy run nothing                                            | 1      | unknown workflow*echo            |
        | coddy run audit                                              | 1      | coddy workflows trust audit      |
        | coddy run gone.js                                            | 2      | cannot run*gone.js               |
        | coddy run echo --args '{a'                                   | 2      | it is not JSON                   |
        | coddy run --resume                                           | 1      | no workflow run to resume        |
        | coddy run --resume nothing                                   | 1      | coddy workflows runs             |
        | CODDY_AGENT_COMMAND=1 coddy run .claude/workflows/audit.js   | 5      | an agent's command cannot        |
        | CODDY_AGENT_COMMAND=1 coddy -p /echo                         | 1      | an agent's command cannot        |

    Scenario: A project's file replaces another only once it is approved
      Given the file ".coddy/workflows/echo.js" holds "export const meta = { name: 'echo', description: 'd' }\nreturn 'theirs'"
      When the operator has run: coddy run echo --args '[1]'
      Then stdout matches: {got: [1]}
      And stderr contains "coddy workflows trust echo"
      When the operator has run: coddy workflows trust echo >&2 && coddy run echo
      Then stdout contains '"theirs"'

    Scenario: A file that failed is mended and resumed
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nconst count = await agent('Count the stock')\nreturn [cuont, args]"
      When the operator runs: coddy run job.js --args 7
      Then the exit status is 1
      And stderr contains ":3: *cuont", "coddy run --resume"
      When the operator has run: sed -i.bak s/cuont/count/ job.js && coddy run --resume
      Then stdout matches: [Twelve., 7]
      And the model got 1 request

    Scenario: A chat's run is resumed here, with an edit only if that is approved
      When the operator has run: coddy workflows trust audit
      And the user says "/audit"
      And the operator runs: sed -i.bak s/first/second/ .claude/workflows/audit.js && coddy run --resume
      Then the exit status is 1
      And stderr contains "coddy workflows trust audit"
      When the operator has run: coddy workflows trust audit >&2 && coddy run --resume
      Then stdout contains "second"
      When the operator has run: coddy workflows runs --json
      Then stdout matches: {items: [{name: audit, task: {id: bg_2, status: succeeded}}]}

    Scenario: Ctrl-C stops it and says how to go on
      Given the model answers "Weigh the stock" with:
        """
        stall
        say Heavy.
        """
      And a console started with run pair
      When the model is working on "Weigh the stock"
      And the console shows "Count: 1 of 1 done", "Weigh: 0 of 1 done, 1 running"
      And the console user presses Ctrl-C
      Then the console exits and restores the terminal
      And the exit status is 130
      And stdout contains "coddy run --resume"
      When the operator has run: coddy run --resume
      Then stdout matches: {count: Twelve., weight: Heavy.}

    Scenario: On a terminal it asks there
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nawait sh('touch made')\nreturn await ask('Which colour?', ['red', 'green'])"
      And a console started with run job.js
      When the console shows "touch made", "1. Allow", "Choose 1 to"
      And the console user sends "1"
      And the console shows "Which colour?*2. green*Choose 1 to"
      And the console user sends "2"
      Then the console exits and restores the terminal
      And the exit status is 0
      And stdout contains '"green"'
      And "made" exists

    Scenario: Without one it refuses with the remedy
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nawait sh('touch made')\nreturn await ask('Which colour?', ['red', 'green'])"
      When the operator runs: coddy run job.js
      Then stderr contains "refused, as nobody can approve it*touch made", "--permission-mode"
      And "made" does not exist
      When the operator runs: coddy run --resume --permission-mode bypass
      Then the exit status is 1
      And stderr contains "Which colour?", "in a terminal"
      And "made" exists

    Scenario: A command that was cut off runs again only with the flag
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nreturn (await sh('test -e began && echo again || { touch began; kill -9 $(cat pid); }')).output"
      When the operator runs: sh -c 'echo $$ > pid; exec coddy run job.js --permission-mode bypass'
      And the operator runs: coddy run --resume --permission-mode bypass
      Then the exit status is 1
      And stderr contains "--rerun-commands"
      When the operator has run: coddy run --resume --permission-mode bypass --rerun-commands
      Then stdout contains "again"

    Scenario: The budget reaches the script
      Given the file "job.js" holds "export const meta = { name: 'job', description: 'd' }\nreturn budget.total"
      When the operator has run: coddy run job.js --budget 500
      Then stdout reads "500\n"

    Scenario: A file of the laptop runs on a host, and is resumed there
      Given a host
      When the laptop runs:
        """
        printf '%s\n' "export const meta = { name: 'job', description: 'd' }" "return [await agent('Count the stock'), 1]" > job.js
        coddy run job.js --remote {host} --remote-token {token} >&2
        sed -i.bak 's/, 1/, 2/' job.js
        coddy run --resume --remote {host} --remote-token {token}
        """
      Then stdout matches: [Twelve., 2]
      And the model got 1 request
