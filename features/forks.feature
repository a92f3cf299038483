Feature: Forks
  A child that needs what its parent has read should not pay to read it again. A fork starts from
  the parent's conversation, which the provider has cached, and still has only its own powers.

  Background:
    Given the file "spec.txt" holds "PELICAN {9 KiB}"
    And the model answers "^<task>" with: say NOTES

  Scenario Outline: With <vendor>, forks read the parent's request from the cache
    Given there is no config file
    And the server also answers at OpenAI's own address
    And the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    And the server counts tokens and keeps a prompt cache
    And the model answers "^Survey" with:
      """
      call glob {"pattern": "*"}
      say It is a bird.
      """
    When the model replies:
      """
      think The spec first.
      and call read {"path": "spec.txt"}
      think Two can look.
      and say THE PLAN has two parts.
      and call spawn_agent {"agent": "explore", "fork": true, "prompt": "Survey the north"}
      and call spawn_agent {"fork": true, "prompt": "Survey the south"}
      """
    Then the results contain 'agent="explore" status="succeeded"', 'agent="general" status="succeeded"'
    And 2 forks repeat the parent's request, and read it from the cache
    And the request for "Survey the north" contains "PELICAN*THE PLAN*You cannot change anything*Survey the north"
    And the request for "Survey the north" lacks "Survey the south"

    Examples:
      | vendor     | base URL                      |
      | ANTHROPIC  | {server}/anthropic            |
      | OPENAI     |                               |
      | OPENROUTER | {server}/openrouter/api/v1    |
      | GEMINI     | {server}/gemini/v1beta/openai |
      | DEEPSEEK   | {server}/deepseek             |

  Scenario: A fork is shown its parent's tools, and may call only its own
    Given the setting tools.permission_mode is bypass
    And the model answers "^Survey" with:
      """
      call write {"path": "made", "content": "x"}
      and call run_command {"command": "touch made"}
      and call use_tool {"name": "worktree_open", "arguments": "{}"}
      and call spawn_agent {"agent": "general", "prompt": "Make it"}
      """
    When the model calls spawn_agent {"agent": "explore", "fork": true, "prompt": "Survey"}
    Then the child's listed tools contain "write", "run_command"
    And the child's request contains "call only read, glob, grep"
    And the child's results contain "write is not available*run_command is not available*worktree_open is not available*spawn_agent is not available"
    And "made" does not exist

  Scenario: Its requests for permission come in its own name, and its mode is the definition's
    Given a user subagent "planner" with "mode: plan"
    And the model answers "^Survey" with: call read {"path": "{outside}/notes"}
    When the model calls spawn_agent {"agent": "planner", "fork": true, "prompt": "Survey"}
    Then a prompt appears for "[subagent planner] *"
    When the user answers reject
    Then the child's request contains "You are now the subagent planner*Plan mode"

  Scenario: The history is stored once, and outlives a compaction and a restart of the parent
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "^Survey" with: say It is a bird.
    When the model replies:
      """
      call read {"path": "spec.txt"}
      call spawn_agent {"fork": true, "prompt": "Survey"}
      say SAID LATER
      """
    Then everything under "{bundle}/subagents" lacks "PELICAN"
    When the user says "/compact"
    And the turn ends with end_turn
    And a new editor loads the session
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Survey again"}
    Then the result contains 'status="succeeded"'
    And the request lacks "PELICAN"
    And the child's request contains "PELICAN*It is a bird.*Survey again"
    And the child's request lacks "SAID LATER", "NOTES"

  Scenario: A fork of a compacted chat starts from the summary
    Given the settings: {agent: {model: anthropic/claude-sonnet-4-6}, compaction: {keep_recent_turns: 0}}
    And the server counts tokens and keeps a prompt cache
    And the model answers "^Survey" with: say It is a bird.
    When the model calls read {"path": "spec.txt"}
    And the user says "/compact"
    And the model calls spawn_agent {"fork": true, "prompt": "Survey"}
    Then 1 fork repeats the parent's request, and reads it from the cache
    And the child's request contains "NOTES"
    And the child's request lacks "PELICAN"

  Scenario: A fork that is compacted keeps its role and its task
    Given the model answers "^Survey" with:
      """
      call glob {"pattern": "*"}
      status 400 This model's maximum context length is 8192 tokens
      """
    And the model answers "^[From coddy, not from the user] The earlier" with: say It fits now.
    When the model replies:
      """
      call read {"path": "spec.txt"}
      call spawn_agent {"agent": "explore", "fork": true, "prompt": "Survey the north"}
      """
    Then the result contains 'status="succeeded"'
    And the child's request contains "Your role*the subagent explore", "Survey the north", "NOTES"
    And the child's request lacks "PELICAN"

  Scenario: A fork of a fork has both conversations
    Given the setting subagents.max_depth is 2
    And the model answers "^Survey" with:
      """
      say FOUND A NEST
      and call spawn_agent {"fork": true, "prompt": "Count the eggs"}
      """
    And the model answers "^Count" with: say Three.
    When the model replies:
      """
      call read {"path": "spec.txt"}
      call spawn_agent {"fork": true, "prompt": "Survey"}
      """
    Then the request for "Count the eggs" contains "PELICAN*Survey*FOUND A NEST*Count the eggs"

  Scenario Outline: A fork <where> may replace a file that its parent has read
    Given the setting tools.permission_mode is bypass
    And the file "unread.txt" holds "old"
    And the workspace is a git repository
    And the server counts tokens and keeps a prompt cache
    And the model answers "^Rewrite" with:
      """
      call write {"path": "spec.txt", "content": "new"}
      and call write {"path": "unread.txt", "content": "new"}
      """
    When the model replies:
      """
      call read {"path": "spec.txt"}
      call spawn_agent {"fork": true, "isolation": "<isolation>", "prompt": "Rewrite"}
      """
    Then 1 fork repeats the parent's request, and reads it from the cache
    And the child's request <is told> "your own copy"
    And the child's result contains "Read it first"
    And the result contains "spec.txt"
    And the file "spec.txt" contains "<afterwards>"

    Examples:
      | where         | isolation | is told  | afterwards |
      | in the folder | none      | lacks    | new        |
      | in a copy     | worktree  | contains | PELICAN    |

  Scenario: A fork keeps its parent's model unless the call names another
    Given a user subagent "cheap" with "model: anthropic/claude-sonnet-4-6"
    And the model answers "^Survey" with: say It is a bird.
    When the model calls spawn_agent {"agent": "cheap", "fork": true, "prompt": "Survey"}
    Then the child's request matches: {model: main}
    When the model calls spawn_agent {"agent": "explore", "fork": true, "model": "anthropic/claude-sonnet-4-6", "prompt": "Survey more"}
    Then the child's request matches: {model: claude-sonnet-4-6}
    And the child's request contains "It is a bird.*Survey more"
    And the child's tools lack "write"

  Scenario: A child with a conversation of its own cannot become a fork
    When the model spawns "explore"
    And the model calls spawn_agent {"resume": "bg_1", "fork": true, "prompt": "Go on"}
    Then the result contains "leave fork out"

  Scenario: A fork is told that it has its parent's skills and MCP tools
    Given the fixture "mcp" is copied to "{outside}"
    And the file "{home}/mcp.json" holds '{"mcpServers": {"docs": {"command": "python3", "args": ["{outside}/server.py"]}}}'
    And the model answers "^Survey" with: call docs__echo {"text": "below"}
    When the model calls spawn_agent {"fork": true, "prompt": "Survey"}
    Then the child's request contains 'You may not call spawn_agent."'
    And the child's result reads "echo got below"

  Scenario: A fork that may spawn is told that nothing wakes it
    Given the setting subagents.max_depth is 2
    And the model answers "^Survey" with: say It is a bird.
    When the model calls spawn_agent {"fork": true, "prompt": "Survey"}
    Then the child's request contains "do not poll*You are now the subagent*nothing wakes you"

  Scenario: A fork reads the long output that was saved for its parent, unasked
    Given the setting tools.permission_mode is bypass
    And a user subagent "careful" with "permission_mode: ask"
    When the model runs: seq 1 20000
    And the turn ends with end_turn
    And the model answers "^Survey" with: call grep {"pattern": "^7777$", "path": "{bundle}/output"}
    And the model calls spawn_agent {"agent": "careful", "fork": true, "prompt": "Survey"}
    Then the child's result contains ":7777:7777"
    And the user was not asked

  Scenario: A fork keeps its role when the server refuses its files
    Given the file "odd.txt" holds "POISON"
    And the server refuses requests that hold "POISON" with 400 "Bad input"
    And the model answers "^Survey" with: say It is a bird.
    When the model calls spawn_agent {"agent": "explore", "fork": true, "prompt": "Survey", "files": ["odd.txt"]}
    Then the result contains 'status="succeeded"', "left out of the request"
    And the child's request contains "You are now the subagent explore*This is left out*Survey"

  Scenario: Forks share their files after a wide reply of the parent
    Given the setting agent.model is anthropic/claude-sonnet-4-6
    And the server counts tokens and keeps a prompt cache
    And the model answers "^Survey" with: say It is a bird.
    When the model replies:
      """
      call glob {"pattern": "0"}
      and call glob {"pattern": "1"}
      and call glob {"pattern": "2"}
      and call glob {"pattern": "3"}
      and call glob {"pattern": "4"}
      and call glob {"pattern": "5"}
      and call glob {"pattern": "6"}
      and call glob {"pattern": "7"}
      and call glob {"pattern": "8"}
      and call glob {"pattern": "9"}
      and call glob {"pattern": "10"}
      call spawn_agent {"fork": true, "prompt": "Survey the north", "files": ["spec.txt"]}
      and call spawn_agent {"fork": true, "prompt": "Survey the south", "files": ["spec.txt"]}
      """
    Then 2 forks repeat the parent's request, and read it from the cache
    And 1 of 2 children began with under 150 tokens that were not cached

  Scenario: A fork gets no instructions with its files that it has from its parent
    Given the file "api/AGENTS.md" holds "Version every route."
    And the file "api/a.txt" holds "one"
    And the model answers "^Survey" with: say It is a bird.
    When the model replies:
      """
      call read {"path": "api/a.txt"}
      call spawn_agent {"fork": true, "prompt": "Survey", "files": ["api/a.txt"]}
      """
    Then the child's request contains "Version every route." 1 time

  Scenario: A fork that was killed with the agent goes on with its conversation, role and files
    Given the setting tools.permission_mode is bypass
    And a command linger that runs until it is killed
    And the file "south.txt" holds "PENGUIN"
    And the model answers "^Survey" with: call run_command {"command": "linger"}
    And the model answers "^Go on" with: say It is a bird.
    When the model replies:
      """
      call read {"path": "spec.txt"}
      call spawn_agent {"fork": true, "prompt": "Survey", "files": ["south.txt"]}
      """
    And linger has started
    And the agent is killed with SIGKILL
    And a new editor loads the session
    And the model calls spawn_agent {"resume": "bg_1", "prompt": "Go on"}
    Then the result contains 'status="succeeded"'
    And the request for "Go on" contains "PELICAN*You are now the subagent*PENGUIN*Survey*no recorded result*Go on"
