Feature: Long-term memory
  A child of coddy's own recalls and keeps notes around each message. It is off by default, reaches
  only the notes, and can neither hold up a turn for long nor fail it.

  Background:
    Given the setting memory.enable is true
    And the file "{home}/memory/style.md" holds "The user indents with tabs."
    And the model answers "Format it" with: say Formatted.

  Scenario: Off, it starts nothing and offers nothing
    Given the setting memory.enable is false
    When the user says "Format it"
    Then the model got 1 request
    And every request lacks "coddy_memory"

  Scenario: What it recalls reaches the model, and what it saves is a file
    Given the model answers "^The user wrote" with:
      """
      call coddy_memory_search {"query": "How the user INDENTS"}
      call coddy_memory_save {"title": "Line width", "body": "100 columns.", "scope": "project"}
      say Tabs are wanted.
      """
    When the user says "Format it"
    Then the results for "The user wrote" contain "global:style.md\nThe user indents with tabs."
    And the tools for "The user wrote" are exactly "coddy_memory_delete", "coddy_memory_list", "coddy_memory_mkdir", "coddy_memory_read", "coddy_memory_save", "coddy_memory_search"
    And the request for "Recalled from long-term notes" contains "Format it*Tabs are wanted."
    And the tools for "Recalled from long-term notes" lack "coddy_memory_search"
    And the file "memory/line-width.md" reads "# Line width\n\n100 columns.\n"
    And the user was not asked

  Scenario: An empty recall adds nothing, and in ask mode it only reads
    Given the model answers "^The user wrote" with: say (no memory hits)
    And the user sets mode to "ask"
    When the user says "Format it"
    Then the answer reads "Formatted."
    And every request lacks "Recalled from"
    And the tools for "The user wrote" are exactly "coddy_memory_list", "coddy_memory_read", "coddy_memory_search"

  Scenario Outline: It cannot <tool> <arguments>
    Given the file "{outside}/secret.md" holds "hidden words"
    And the operator has run: ln -s {outside} memory && ln -s {outside} {home}/memory/away && ln -s {outside}/secret.md {home}/memory/link.md
    And the model answers "^The user wrote" with: call coddy_memory_<tool> <arguments>
    When the user says "Format it"
    Then the result for "The user wrote" contains "<answer>"
    And everything under "{outside}" reads "hidden words"

    Examples:
      | tool   | arguments                                                                      | answer           |
      | read   | {"path": "global:../config.yaml"}                                              | not a plain path |
      | read   | {"path": "global:{outside}/secret.md"}                                         | not a plain path |
      | read   | {"path": "global:link.md"}                                                     | through a link   |
      | list   | {"path": "project:"}                                                           | through a link   |
      | search | {"query": "hidden words"}                                                      | No notes.        |
      | save   | {"title": "x", "body": "x", "scope": "project"}                                | through a link   |
      | save   | {"title": "x", "body": "x", "scope": "global", "relative_path": "away/new.md"} | through a link   |
      | save   | {"title": "x", "body": "x", "scope": "global", "relative_path": "run.sh"}      | .md or .txt      |
      | save   | {"title": "Style", "body": "x", "scope": "global"}                             | exists           |
      | save   | {"title": "x", "body": "x", "scope": "global", "relative_path": "agents.md"}   | instruction file |
      | delete | {"path": "global:away"}                                                        | through a link   |
      | delete | {"path": "global:"}                                                            | it is a root     |

  Scenario Outline: In <mode> mode, deleting a folder with <other> leaves "<left>"
    Given the file "memory/cache/notes.txt" holds "x"
    And the file "memory/cache/<other>" holds "x"
    And the user sets mode to "<mode>"
    And the model answers "^The user wrote" with: call coddy_memory_delete {"path": "project:cache"}
    When the user says "Format it"
    And the operator runs: echo $(ls memory/cache)
    Then stdout reads "<left>\n"

    Examples:
      | mode  | other   | left              |
      | agent | more.md |                   |
      | agent | pool.rs | notes.txt pool.rs |
      | plan  | more.md | more.md notes.txt |

  Scenario: A slow run holds up no turn, takes no slot and is hidden from the model
    Given the settings: {memory: {wait_seconds: 0}, subagents: {max_concurrent: 1}, tools: {background: {max_concurrent: 1}}}
    And the model answers "^The user wrote" with: stall
    And the model answers "Be brief" with: say Brief.
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Be brief"}
      call background_stop {"task_id": "bg_1"}
      call background_list {}
      """
    Then every request contains "Brief.", "this session has no task bg_1"
    When the editor requests _coddy/tasks/list: {"sessionId": "{session}"}
    Then the response matches: {tasks: [{id: bg_1, status: running, agent: {name: memory, system: true}}, {id: bg_2}]}
    When the user says "Format it"
    And the user says "Format it, again"
    Then the answer contains "Memory is skipped: its earlier runs are still at work", "Formatted."

  Scenario: A late report joins a later step
    Given the setting memory.wait_seconds is 0
    And the model answers "^The user wrote" with:
      """
      wait for the recall
      and say Tabs are wanted.
      """
    When the model replies:
      """
      wait for the step
      and call glob {"pattern": "*"}
      """
    And the model is released from "the recall"
    And the task bg_1 has succeeded
    And the model is released from "the step"
    Then every request contains "Recalled from long-term notes*Tabs are wanted."

  Scenario Outline: The turn goes on when <what>
    Given the setting memory.model is <model>
    And the model answers "^The user wrote" with: status 400 no such thing
    When the user says "Format it"
    Then the turn ends with end_turn
    And the answer contains "<notice>", "Formatted."

    Examples:
      | what                  | model        | notice                          |
      | the run fails         | openai/small | The memory run failed           |
      | its model is unknown  | openai/none  | Memory is skipped: memory.model |

  Scenario: It gives a failing provider up as soon as a chat would, and nobody is told to resume it
    Given the model answers "^The user wrote" with:
      """
      hang up
      hang up
      hang up
      """
    When the user says "Format it"
    Then the answer contains "The memory run failed", "Formatted."
    And the file "{bundle}/background/bg_1/output.log" contains "(attempt 2 of 2)"
    And the file "{bundle}/background/bg_1/output.log" lacks "resume="

  Scenario: Hooks know it by its kind, it is no delegation, and old runs go
    Given the setting memory.keep_runs is 1
    And the file "{home}/hooks.json" holds:
      """
      {"hooks": {
        "SubagentStart": [{"hooks": [{"type": "command", "command": "touch delegated"}]}],
        "SubagentStop": [{"hooks": [{"type": "command", "command": "touch delegated"}]}],
        "PreToolUse": [{"hooks": [{"type": "command", "command": "cat > seen"}]}]}}
      """
    And the model answers "^The user wrote" with: call coddy_memory_list {"path": "global:"}
    When the user says "Format it"
    And the user says "Format it, again"
    Then the file "seen" contains '"kind":"memory"'
    And "delegated" does not exist
    When the editor quits
    And the operator runs: ls {bundle}/background; ls {bundle}/subagents | wc -l
    Then stdout reads "bg_2\n1\n"
