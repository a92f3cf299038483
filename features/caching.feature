Feature: Requests that a provider can cache
  Providers charge far less for a prefix they have seen. So the tools and the system prompt stay
  byte for byte the same within a session, and each request only adds to the one before.

  Scenario Outline: Across rounds, turns and children on <model>
    Given the settings: {agent: {model: <model>}, tools: {permission_mode: bypass}}
    And the model answers "Survey" with:
      """
      call glob {"pattern": "*"}
      call read {"path": "new.txt"}
      """
    When the model replies:
      """
      think A file first.
      and call write {"path": "new.txt", "content": "fresh"}
      call spawn_agent {"agent": "explore", "prompt": "Survey the north"}
      and call spawn_agent {"agent": "explore", "prompt": "Survey the south"}
      """
    And the model runs: echo again
    Then the model got 11 requests
    And each request extends the one before it in its session
    And all children were sent the same system prompt and tools

    Examples:
      | model                       |
      | openai/main                 |
      | anthropic/claude-sonnet-4-6 |

  Scenario: An operator's change, such as a new definition, starts the prefix anew
    When the model replies: say Hi.
    And the turn ends with end_turn
    And a user subagent "latecomer"
    And the model spawns "latecomer"
    Then the system prompt contains "latecomer"
    And the result contains 'status="succeeded"'

  Scenario: Over thirty rounds with instructions, a skill and todos
    Given the file "AGENTS.md" holds "Use tabs."
    And the file "api/AGENTS.md" holds "Version every route."
    And the file ".agents/skills/deploy.md" holds "---\ndescription: Ships a build\n---\nDrain the node."
    When the model replies:
      """
      call read {"path": "api/AGENTS.md", "limit": 10{n}}
      again 14 times
      call load_skill {"name": "deploy"}
      call coddy_todo_item_add {"content": "Check {n}"}
      again 13 times
      """
    Then the model got 31 requests
    And each request extends the one before it in its session

  Scenario Outline: Siblings <where> wait until the first is answered, since only then is their prefix cached
    Given the settings: {agent: {model: anthropic/claude-sonnet-4-6}, tools: {permission_mode: bypass}}
    And the file "AGENTS.md" holds "{9 KiB}"
    And the workspace is a git repository
    And the server counts tokens and keeps a prompt cache
    And the model answers "^Survey" with:
      """
      stall
      """
    When the model replies:
      """
      call spawn_agent {"agent": "general", "isolation": "<isolation>", "prompt": "Survey the north"}
      and call spawn_agent {"agent": "general", "isolation": "<isolation>", "prompt": "Survey the south"}
      """
    And children have made 2 requests
    And the user cancels
    Then the last request came at least 1000 ms after the one before
    And 1 of 2 children began with under 50 tokens that were not cached

    Examples:
      | where         | isolation |
      | in one folder | none      |

    @sandbox
    Examples:
      | where     | isolation |
      | in copies | worktree  |
