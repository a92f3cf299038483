Feature: Scheduled jobs
  A host runs job files on a schedule, with nobody watching. So a run may do only what its file
  allows, a project's job needs approval, and no slot is run twice.

  The schedule "0 0 30 2 *" is never due, and "* * * * *" is due as a host starts.

  Background:
    Given the file "{home}/scheduler/stock.md" holds:
      """
      ---
      schedule: 0 0 30 2 *
      ---
      Count the stock.
      """

  Scenario: The scheduler is off unless it is asked for
    Given the file "{home}/scheduler/often.md" holds "---\nschedule: '* * * * *'\n---\nLook round."
    And a host
    Then GET /coddy/scheduler/jobs gets 503
    And POST /coddy/scheduler/jobs/stock/run gets 503
    When the operator runs: coddy jobs run stock
    Then stderr contains "--scheduler"
    And "{home}/scheduler/often.state" does not exist

  Scenario Outline: A job that could not start is not listed as ready
    Given the file "{home}/scheduler/stock.md" holds "---\nschedule: 0 0 30 2 *\n<key>\n---\nCount."
    When the operator has run: coddy jobs list
    Then stdout contains "cannot run"
    And stderr contains "stock: <cause>"

    Examples:
      | key           | cause                        |
      | agent: nobody | unknown subagent             |
      | model: none   | unknown model                |
      | cwd: gone     | its cwd *gone is not a folder |

  Scenario: A start under a wrong clock does not stop a job
    Given the file "{home}/scheduler/often.md" holds "---\nschedule: '* * * * *'\n---\nLook round."
    And the file "{home}/scheduler/often.state" holds '{"last_scheduled_utc": "2999-01-01T00:00:00Z"}'
    And the model answers "Look round" with: say All is quiet.
    And a host started with --scheduler
    When the job often has come to rest
    Then the response matches: {last_run: {status: succeeded}}
    And the response lacks "2999"

  Scenario: A due job runs as a child of its session, and a bad file beside it is named
    Given the file "{home}/scheduler/often.md" holds "---\nschedule: '* * * * *'\n---\nLook round."
    And the file "{home}/scheduler/broken.md" holds "---\nschedule: daily\n---\nSweep."
    And the model answers "Look round" with: say All is quiet.
    And a host started with --scheduler
    When the job often has come to rest
    Then the response matches: {last_run: {kind: agent, status: succeeded, label: "often · cron * UTC"}}
    And the system prompt for "Look round" contains "the scheduled job often", "unattended"
    And the tools for "Look round" contain "write", "spawn_agent"
    And the tools for "Look round" lack "question", "config_set"
    And everything under "{bundle}/subagents" contains '"schedulerJobId": "often"', '"schedulerTrigger": "cron"'
    When the operator has run: coddy jobs list
    Then stdout contains "often", "succeeded", "(total 2)"
    And stderr contains "broken.md", "five cron fields"
    When GET /coddy/sessions?include_subagents=true gets 200
    Then the response lacks "often"
    When GET /coddy/sessions?include_scheduler=true gets 200
    Then the response matches: {sessions: [{title: often}]}
    And POST /v1/responses gets 409 for: {"model": "agent", "input": "Hello"}

  Scenario: Neither a restart nor a second host runs a slot again
    Given the file "{home}/scheduler/often.md" holds "---\nschedule: '* * * * *'\n---\nLook round."
    And the model answers "Look round" with: say All is quiet.
    And a host started with --scheduler
    When the job often has come to rest
    And the host gets SIGKILL
    And the host starts again
    And the job often has come to rest
    And a second host has started and stopped
    And the operator has run: coddy jobs runs often | grep -o 'cron .* UTC' | uniq -c
    Then stdout contains "1 cron"
    And stdout lacks "2 cron", "3 cron"

  Scenario: A job never overlaps itself, and max_queue bounds all jobs
    Given the file "{home}/scheduler/other.md" holds "---\nschedule: 0 0 30 2 *\n---\nSweep."
    And the setting scheduler.max_queue is 1
    And the model answers "Count the stock" with: stall
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs/stock/run gets 202
    And the model is working on "Count the stock"
    Then POST /coddy/scheduler/jobs/stock/run gets 409
    And the response contains "still running"
    And POST /coddy/scheduler/jobs/other/run gets 409
    And the response contains "scheduler.max_queue"
    And DELETE /coddy/scheduler/jobs/stock gets 409
    When POST /coddy/scheduler/jobs/stock/cancel gets 200
    And GET /coddy/scheduler/jobs/stock/runs gets 200
    Then the response matches: {runs: [{status: stopped, label: "stock · manual *"}]}

  Scenario Outline: A run with <keys> in its file is <outcome>, whatever chats start in
    Given the file "{home}/scheduler/stock.md" holds "---\nschedule: 0 0 30 2 *\n<keys>\n---\nCount the stock."
    And the setting tools.permission_mode is <chats>
    And the model answers "Count the stock" with: call write {"path": "<path>", "content": "12"}
    And a host started with --scheduler
    When the operator has run: coddy jobs run stock
    And the job stock has come to rest
    Then "<path>" <exists>
    And the result for "Count the stock" <has> "permission not granted: a scheduled job runs unattended"

    Examples:
      | keys                          | chats  | path                     | outcome | exists         | has      |
      | mode: agent                   | bypass | stock.txt                | refused | does not exist | contains |
      | permission_mode: accept_edits | ask    | stock.txt                | allowed | exists         | lacks    |
      | permission_mode: accept_edits | ask    | {home}/scheduler/mine.md | refused | does not exist | contains |

  Scenario: A job runs under the subagent that it names, once that is approved
    Given a project subagent "clerk" with "tools: read"
    And the file "{home}/scheduler/stock.md" holds "---\nschedule: 0 0 30 2 *\nagent: clerk\n---\nCount the stock."
    And the model answers "Count the stock" with: say Twelve.
    And a host started with --scheduler
    Then POST /coddy/scheduler/jobs/stock/run gets 403
    And the response contains "coddy agents trust clerk"
    When the operator has run: coddy agents trust clerk
    And POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then the tools for "Count the stock" are exactly "read"
    And the system prompt for "Count the stock" contains "You act as"

  Scenario: A run may spawn a child of its own
    Given the model answers "Count the stock" with: call spawn_agent {"agent": "explore", "prompt": "Find the ledger"}
    And the model answers "^Find the ledger" with: say On the shelf.
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then the result for "Count the stock" contains "On the shelf."

  Scenario: A project's job runs only as it was approved, and not by an agent
    Given the file ".coddy/scheduler/sweep.md" holds "---\nschedule: '* * * * *'\n---\nSweep the floor."
    And the model answers "Sweep the floor" with: say Swept.
    And a host started with --scheduler
    When GET /coddy/scheduler/jobs/sweep gets 200
    Then the response matches: {scope: project, trust: needs_approval, last_run: null}
    And POST /coddy/scheduler/jobs/sweep/run gets 403
    And POST /coddy/scheduler/jobs/sweep/trust?scope=project gets 409 for: {"digest": "00"}
    When the operator runs: CODDY_AGENT_COMMAND=1 coddy jobs trust sweep
    Then stderr contains "cannot approve for itself"
    When the operator has run: coddy jobs trust sweep
    Then stdout contains "Sweep the floor.", "Approved sweep"
    When the operator has run: coddy jobs pause sweep && coddy receipts list
    Then stdout contains "sweep*job*current"
    When the operator has run: echo More >> .coddy/scheduler/sweep.md && coddy jobs list
    Then stdout contains "needs approval"
    When the operator has run: coddy jobs untrust sweep
    Then stdout contains "Withdrew"

  Scenario: An approved project job runs at its slot, and leaves no state in the project
    Given the file ".coddy/scheduler/sweep.md" holds "---\nschedule: '* * * * *'\n---\nSweep the floor."
    And the model answers "Sweep the floor" with: say Swept.
    And the operator has run: coddy jobs trust sweep
    And a host started with --scheduler
    When the job sweep has come to rest
    Then the response matches: {last_run: {status: succeeded}}
    And ".coddy/scheduler/sweep.state" does not exist

  Scenario: A paused job does not run until it is resumed
    Given the file "{home}/scheduler/stock.md" holds "---\nschedule: 0 0 30 2 *\npaused: true\n---\nCount the stock."
    And the model answers "Count the stock" with: say Twelve.
    And a host started with --scheduler
    Then POST /coddy/scheduler/jobs/stock/run gets 409
    When the operator has run: coddy jobs resume stock
    Then POST /coddy/scheduler/jobs/stock/run gets 202
    When the job stock has come to rest
    And POST /coddy/scheduler/jobs/stock/pause gets 200
    Then POST /coddy/scheduler/jobs/stock/run gets 409
    And the response contains "paused"

  Scenario: Only the newest runs are kept, also after the job has moved
    Given the setting scheduler.retain_sessions is 1
    And the model answers "Count the stock" with: say Twelve.
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    And PATCH /coddy/scheduler/jobs/stock gets 200 for: {"cwd": "{outside}"}
    And POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then the system prompt for "Count the stock" contains "Workspace: {outside}"
    And "{bundle}/background/bg_1" does not exist
    And "{bundle}/background/bg_2" exists
    And "{bundle}/subagents/{child}" exists

  Scenario: An old run stays while a copy holds work of its
    Given the settings: {scheduler: {retain_sessions: 1}, tools: {permission_mode: bypass}}
    And the file "a.txt" holds "a"
    And the workspace is a git repository
    And the file "{home}/scheduler/stock.md" holds "---\nschedule: 0 0 30 2 *\ncwd: {workspace}\npermission_mode: bypass\n---\nDelegate."
    And the setting subagents.max_depth is 2
    And the model answers "Delegate" with: call spawn_agent {"agent": "general", "prompt": "Note it", "isolation": "worktree"}
    And the model answers "Note it" with: call write {"path": "n.txt", "content": "n"}
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    And POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then "{bundle}/background/bg_1" exists
    When the operator has run: rm -rf {home}/worktrees
    And POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then "{bundle}/background/bg_1" does not exist

  Scenario: Jobs of the home are written over HTTP
    Given a host started with --scheduler
    When POST /coddy/scheduler/jobs gets 201 for: {"job_id": "news", "schedule": "0 0 30 2 *", "mode": "ask", "body": "Read."}
    Then the response matches: {job_id: news, scope: user, permission_mode: ask, next_run_utc: null}
    And POST /coddy/scheduler/jobs gets 409 for: {"job_id": "news"}
    And POST /coddy/scheduler/jobs gets 400 for: {"job_id": "../news"}
    And PATCH /coddy/scheduler/jobs/news gets 400 for: {"schedule": "daily"}
    When PATCH /coddy/scheduler/jobs/news gets 200 for: {"description": "The news"}
    Then the response matches: {description: The news, mode: ask, body: Read.}
    When PUT /coddy/scheduler/jobs/news gets 200 for: {"schedule": "0 0 31 2 *", "body": "Skim."}
    Then the response matches: {description: null, mode: agent, body: Skim.}
    When DELETE /coddy/scheduler/jobs/news gets 200
    Then GET /coddy/scheduler/jobs/news gets 404

  Scenario: A run is held to scheduler.timeout
    Given the setting scheduler.timeout is 1s
    And the model answers "Count the stock" with: stall
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs/stock/run gets 202
    And the job stock has come to rest
    Then the response matches: {last_run: {status: timed_out}}

  Scenario: A full home takes no new job, which would push another out
    Given the operator has run: cd {home}/scheduler && tee $(seq -f %g.md 499) < stock.md
    And a host started with --scheduler
    When POST /coddy/scheduler/jobs gets 409 for: {"job_id": "news", "schedule": "0 0 30 2 *", "body": "Read."}
    Then the response contains "the home has 500 jobs"
    And "{home}/scheduler/news.md" does not exist
