Feature: The steps of a workflow beyond its agents
  A script can run a command, list files, land its agents' work and ask the user. Each meets the
  gate as the chat's own call would, and none is repeated when the run is resumed.

  Background:
    Given the setting tools.permission_mode is bypass
    And the file "{home}/workflows/do.js" holds:
      """
      export const meta = {name: 'do', description: 'Take the steps in args'}
      const steps = {sh, glob, land, diff, ask, agent}
      const make = name => agent('Make ' + name, {label: name, isolation: 'worktree'})
      const results = []
      for (const [step, ...given] of args.steps) {
        if (step === 'make') for (const name of given) await make(name)
        else results.push(await steps[step](...given))
      }
      return results
      """
    And the file "a.txt" holds "a\n"
    And the file ".gitignore" holds "*.local\n"
    And the workspace is a git repository
    And the model answers "Make x" with: call write {"path": "x", "content": "ex\n"}
    And the model answers "Make y" with: call write {"path": "y", "content": "why\n"}
    And the model answers "Make bad" with: call write {"path": "bad", "content": "bad\n"}

  Rule: sh() is a command of the chat's

    Scenario: It gives the exit code and the output, and is not run again on a resume
      When the model calls run_workflow {"name": "do", "args": {"steps": [["sh", "echo ran >> log; echo said; exit 3"]]}}
      Then the result contains '"ok":false', '"code":3', '"output":"said\n"'
      When the model calls run_workflow {"resume": "bg_1"}
      Then the result contains '"code":3'
      And the file "log" reads "ran\n"

    Scenario: Its output is whole up to a limit that is not a model's
      When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\nconst [long, huge] = [await sh('seq 100000'), await sh('seq 1000000')]\nreturn [long.output.split('\\n').length, !long.truncated, huge.truncated, huge.output.length < 1100000]"}
      Then the result contains "[100001,true,true,true]"

    Scenario: It has a time limit, and never goes to the background
      When the model calls run_workflow {"name": "do", "args": {"steps": [["sh", "tail -f /dev/null", {"timeout_seconds": 1}]]}}
      Then the result contains '"code":null', "stopped after 1s"

    Scenario: A rule denies it
      Given the setting tools.deny is ["Bash(touch:*)"]
      When the model calls run_workflow {"name": "do", "args": {"steps": [["sh", "touch made"]]}}
      Then the result contains 'status="failed"', "denies it"
      And "made" does not exist

    Scenario: A refusal throws and is not stored
      Given the setting tools.permission_mode is ask
      When the model calls run_workflow {"name": "do", "args": {"steps": [["sh", "touch made"]]}}
      And a prompt appears for "Run: run_workflow: do"
      And the user answers allow
      And a prompt appears for "*touch made"
      And the user answers reject
      Then the result contains 'status="failed"', "do:7: *the user rejected"
      When the model calls run_workflow {"resume": "bg_1"}
      And a prompt appears for "*touch made"
      Then the prompt lacks "cut off"
      When the user answers allow
      Then the result contains '"ok":true'

    Scenario: One that was cut off asks in bypass too, and halts the run where nobody can answer
      Given the model answers "Go on" with: call run_workflow {"resume": "bg_1"}
      And the operator has run: mkfifo begun
      When the model calls run_workflow {"name": "do", "background": true, "args": {"steps": [["sh", "echo ran >> log; test ! -p begun || { echo > begun; tail -f /dev/null; }"]]}}
      And the operator runs: cat begun && rm begun
      And the agent is killed with SIGKILL
      And the operator runs: coddy -c -p "Go on"
      Then the result contains 'status="failed"', "was cut off in an earlier run", "--rerun-commands"
      And the file "log" reads "ran\n"
      When a new editor loads the session
      And the model calls run_workflow {"resume": "bg_2"}
      And a prompt appears for "*echo ran*"
      Then the prompt contains "it was cut off in an earlier run"
      When the user answers allow
      Then the result contains '"ok":true'
      And the file "log" reads "ran\nran\n"

  Rule: glob() lists what read would show

    Scenario: The paths are sorted, and lack what is ignored or denied
      Given the setting tools.deny is ["Read(src/hidden.txt)"]
      And the operator has run: mkdir src && touch src/b.txt src/a.txt src/c.local src/hidden.txt
      When the model calls run_workflow {"name": "do", "args": {"steps": [["glob", "src/*"], ["glob", "none/*"]]}}
      Then the result contains '[["src/a.txt","src/b.txt"],[]]'

    Scenario: It is not cut to a model's size
      Given the operator has run: mkdir many && cd many && seq 10500 | xargs touch
      When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\nreturn [(await glob('many/*')).length]"}
      Then the result contains "[10500]"

  Rule: land() is a landing

    Scenario: One prompt shows all who land, and who breaks the check stays out
      Given the settings: {tools: {permission_mode: ask, command_allowlist: [test]}}
      And the user answers allow to every prompt
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x", "bad", "y"], ["land", {"check": "test ! -e bad"}]]}}
      Then the result contains '"landed":["x","y"]', '"label":"bad"*it breaks the check', '"passed":true'
      And the file "x" reads "ex\n"
      And "bad" does not exist
      # The workflow, the write of each agent, and the landing.
      And the user was asked 5 times

    Scenario: The landing's prompt covers the work that it drops, and a no keeps everything
      Given the setting tools.permission_mode is accept_edits
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x", "y"], ["diff", "x"], ["land", {"labels": ["x"], "discard_others": true}]]}}
      And a prompt appears for "Run: run_workflow: do"
      And the user answers allow
      And a prompt appears for "*land: bg_1/bg_1 (1 file)"
      Then the prompt contains 'it also deletes the work of', "Lands: bg_1/bg_1"
      When the user answers reject
      Then the result contains "nothing has landed", 'until you land bg_1 with `land`: "x", "y"'
      When the model calls run_workflow {"resume": "bg_1"}
      And a prompt appears for "*land: bg_1/bg_1 (1 file)"
      And the user answers allow
      Then the result contains '+++ b/x*+ex', '"landed":["x"]'
      And "y" does not exist
      And no worktree, branch or temporary folder is left

    Scenario: Nothing is dropped if the chosen one does not land
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "bad", "y"], ["land", {"labels": ["bad"], "check": "test ! -e bad", "discard_others": true}]]}}
      And the user says "/land bg_1/bg_2"
      Then the file "y" reads "why\n"

    Scenario: A nested workflow lands and drops only the work of its own agents
      Given the file "{home}/workflows/pick.js" holds:
        """
        export const meta = {name: 'pick', description: 'Land one attempt'}
        await agent('Make ' + args, {label: 'attempt', isolation: 'worktree'})
        return (await land({labels: ['attempt'], discard_others: true})).landed
        """
      When the model calls run_workflow {"script": "export const meta = {name: 'a', description: 'b'}\nawait agent('Make bad', {label: 'attempt', isolation: 'worktree'})\nawait agent('Make y', {isolation: 'worktree'})\nreturn workflow('pick', 'x')"}
      Then the result contains '["attempt"]'
      And the file "x" reads "ex\n"
      And "bad" does not exist
      When the user says "/land bg_1/bg_2"
      Then the file "y" reads "why\n"

    Scenario: A label that no agent has is an error
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x"], ["land", {"labels": ["z"]}]]}}
      Then the result contains 'land() cannot take "z": no agent with that label has ended'
      And "x" does not exist

    Scenario: A landing whose result a kill kept from the journal is not made again
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x"], ["land", {"check": "cat x"}]]}}
      And the operator has run: rm x && sed -i '$d' {bundle}/subagents/*/workflow.jsonl
      And the model calls run_workflow {"resume": "bg_1"}
      Then the result contains '"landed":["x"]', '"output":"ex"'
      And "x" does not exist

  Rule: ask() gets the user's word

    Scenario: A form answers it
      Given an editor whose user fills in every form with: {q1: blue}
      When the model calls run_workflow {"name": "do", "args": {"steps": [["ask", "Which?", ["red", "blue"]]]}}
      Then the result contains '["blue"]'

    Scenario: Without forms, prompts do, and the answers are stored
      When the model calls run_workflow {"name": "do", "args": {"steps": [["ask", "Go on?"], ["ask", "Which?", ["red", "blue"]]]}}
      And a prompt appears for "*Go on?"
      And the user answers reject
      And a prompt appears for "*Which? → red"
      And the user answers reject
      And a prompt appears for "*Which? → blue"
      And the user answers allow
      Then the result contains '[false,"blue"]'
      When the model calls run_workflow {"resume": "bg_1"}
      Then the result contains '[false,"blue"]'
      And the user was asked 3 times

    Scenario: Nobody's silence is no answer
      Given the model answers "Run it" with: call run_workflow {"name": "do", "args": {"steps": [["ask", "Go on?"]]}}
      When the operator runs: coddy -p "Run it"
      Then the result contains 'status="failed"', 'the question "Go on?" has no answer'

  Rule: The chat names a workflow's work by the workflow's task

    Scenario: The model lands what the agents left, and the user takes that back
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x", "y"]]}}
      And the model calls land {"tasks": ["bg_1"]}
      Then the result contains "Landed: bg_1/bg_1", "Landed: bg_1/bg_2"
      When the user says "/undo bg_1/bg_2"
      Then "y" does not exist
      And the file "x" reads "ex\n"
      When the user says "/land bg_1"
      Then the file "y" reads "why\n"
      And no worktree, branch or temporary folder is left

    Scenario: Landing all takes a workflow's agents and the chat's own children together
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x"]]}}
      And the model calls spawn_agent {"agent": "general", "prompt": "Make y", "isolation": "worktree"}
      And the user says "/land"
      Then the file "x" reads "ex\n"
      And the file "y" reads "why\n"
      When the user says "/undo"
      Then "x" does not exist
      And "y" does not exist

    Scenario: The work of a workflow that failed lands only when it is named
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x"], ["diff", "none"]]}}
      And the model calls land {}
      Then the result contains "Not landed: bg_1 (*): its run is failed, so it lands only if bg_1 is named"
      And "x" does not exist

    Scenario: Its diff and its undo cover every landing and edit of all its runs
      Given the model answers "Edit here" with: call edit {"path": "a.txt", "oldString": "a", "newString": "b"}
      When the model calls run_workflow {"name": "do", "args": {"steps": [["agent", "Edit here"], ["make", "x"], ["land"]]}}
      And the model calls run_workflow {"resume": "bg_1", "args": {"steps": [["agent", "Edit here"], ["make", "x"], ["land"], ["make", "y"], ["land"]]}}
      And the operator runs: coddy tasks diff {session} bg_2
      Then stdout contains "-a\n+b\n*# bg_1/bg_2 (*): succeeded, landed*+ex*+why"
      When the user says "/undo"
      Then "y" does not exist
      And the file "x" reads "ex\n"
      When the user says "/redo"
      And the user says "/undo bg_2"
      And the operator runs: git status --short
      Then stdout reads ""
      When the operator runs: coddy tasks redo {session} bg_1 && cat a.txt x y
      Then stdout contains "b\nex\nwhy\n"

    Scenario: A session is not deleted with that work, and one command discards it
      When the model calls run_workflow {"name": "do", "args": {"steps": [["make", "x", "y"]]}}
      And the operator runs: coddy sessions delete {session}
      Then stderr contains "coddy tasks discard {session} bg_1`"
      When the operator runs: coddy tasks discard {session} bg_1
      Then stdout contains "bg_1/bg_1, bg_1/bg_2"
      And no worktree, branch or temporary folder is left

    Scenario: Print mode names it
      Given the model answers "Run it" with: call run_workflow {"name": "do", "args": {"steps": [["make", "x", "y"]]}}
      When the operator runs: coddy -p "Run it"
      Then stderr contains "bg_1 (workflow do) has work that has not landed", "coddy tasks land sess_* bg_1`"
