Feature: Files that come with a task
  A parent that knows what a child must read attaches it. That saves the child a round, and siblings
  pay once for the files that they have in common.

  Background:
    Given the file "spec.txt" holds "PELICAN {9 KiB}"
    And the file "north.txt" holds "one\ntwo\nthree\nfour\n"
    And the file "south.txt" holds "PENGUIN"
    And the model answers "^Survey" with: say It is a bird.

  Scenario: Files, ranges and images come before the prompt, with the instructions that apply to them
    Given the file "api/AGENTS.md" holds "Version every route."
    And the file "api/page.png" is a png 20x20
    When the model calls spawn_agent {"agent": "explore", "prompt": "Survey", "files": ["north.txt:2-3", "south.txt", "api/page.png"]}
    Then the child's request contains "Version every route.*data:image/*2\\ttwo\\n3\\tthree*PENGUIN*Survey"
    And the child's request lacks "four"
    And the request lacks "PENGUIN", "Version every route."
    And the model got 3 requests

  Scenario Outline: With <vendor>, siblings share the files that they all name, in whatever order
    Given there is no config file
    And the server also answers at OpenAI's own address
    And the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    And the server counts tokens and keeps a prompt cache
    When the model replies:
      """
      call spawn_agent {"agent": "explore", "prompt": "Survey the north", "files": ["north.txt", "spec.txt"]}
      and call spawn_agent {"agent": "explore", "prompt": "Survey the south", "files": ["spec.txt", "south.txt"]}
      and call spawn_agent {"agent": "explore", "prompt": "Survey the rest", "files": ["spec.txt"]}
      """
    Then 2 of 3 children began with under 150 tokens that were not cached
    And the request for "Survey the north" contains "PELICAN*three"
    And the request for "Survey the north" lacks "PENGUIN"

    Examples:
      | vendor     | base URL                   |
      | ANTHROPIC  | {server}/anthropic         |
      | OPENAI     |                            |
      | OPENROUTER | {server}/openrouter/api/v1 |
      | DEEPSEEK   | {server}/deepseek          |

  Scenario: A child may replace a file that it was given whole
    Given the setting tools.permission_mode is bypass
    And the model answers "^Rewrite" with:
      """
      call write {"path": "south.txt", "content": "new"}
      and call write {"path": "north.txt", "content": "new"}
      """
    When the model calls spawn_agent {"agent": "general", "prompt": "Rewrite", "files": ["south.txt", "north.txt:1-2"]}
    Then the file "south.txt" reads "new"
    And the child's result contains "only a part"

  Scenario Outline: A file that read would ask for asks once for all siblings
    Given the file "{outside}/notes" holds "PRIVATE {key}"
    And the user answers <answer> to every prompt
    When the model replies:
      """
      call spawn_agent {"agent": "explore", "prompt": "Survey the north", "files": ["{outside}/notes"]}
      and call spawn_agent {"agent": "explore", "prompt": "Survey the south", "files": ["{outside}/notes"]}
      """
    Then the results contain "<outcome>*<outcome>"
    And the user was asked 1 time
    And every request <shows> "PRIVATE"
    And every request lacks "{key}"

    Examples:
      | answer | outcome                | shows    |
      | allow  | succeeded              | contains |
      | reject | permission not granted | lacks    |

  Scenario Outline: No child starts with <what>
    Given the setting tools.permission_mode is bypass
    And the file ".claude/settings.json" holds '{"permissions": {"deny": ["Read(./south.txt)"]}}'
    When the model calls spawn_agent {"agent": "explore", "prompt": "Survey", "files": ["north.txt", "<file>"]}
    Then the result contains "no subagent was started: cannot attach <file>*<why>"
    And no child was started

    Examples:
      | what                  | file          | why                   |
      | a denied file         | south.txt     | Read(./south.txt)     |
      | a missing file        | west.txt      | west.txt              |
      | a range that is wrong | north.txt:3-2 | ends before it starts |

  Scenario: A parent that may not read cannot attach
    Given the setting subagents.max_depth is 2
    And a user subagent "blind" with "disallowed_tools: read"
    When the subagent "blind" calls spawn_agent {"agent": "general", "prompt": "Survey", "files": ["south.txt"]}
    Then the child's result contains "read is not available"
    And every request lacks "PENGUIN"

  Scenario: Hooks see an attachment as a read
    Given the file "{home}/hooks.json" holds:
      """
      {"hooks": {"PreToolUse": [{"matcher": "read", "hooks": [{"type": "command", "command": "echo not that one >&2; exit 2"}]}]}}
      """
    When the model calls spawn_agent {"agent": "explore", "prompt": "Survey", "files": ["south.txt"]}
    Then the result contains "blocked by hook: not that one"
    And no child was started

  Scenario: Files may take half of the child's context
    Given the settings: {models: [{model: openai/main}, {model: openai/small, max_context_tokens: 4000}]}
    When the model calls spawn_agent {"agent": "explore", "model": "openai/small", "prompt": "Survey", "files": ["spec.txt"]}
    Then the result contains "the limit is 2000", "ranges of lines"
    And no child was started

  Scenario: A spawn after an edit of the same reply gets the edited file
    Given the setting tools.permission_mode is bypass
    When the model replies:
      """
      call spawn_agent {"agent": "explore", "prompt": "Survey the old", "files": ["south.txt"]}
      and call run_command {"command": "printf PUF%s FIN > south.txt"}
      and call spawn_agent {"agent": "explore", "prompt": "Survey the new", "files": ["south.txt"]}
      """
    Then the request for "Survey the new" contains "PUFFIN"

  Scenario: A child that goes on in its copy is told whose files these are
    Given the workspace is a git repository
    When the model replies:
      """
      call spawn_agent {"agent": "general", "prompt": "Survey", "isolation": "worktree"}
      call spawn_agent {"resume": "bg_1", "prompt": "Survey again", "files": ["south.txt"]}
      """
    Then the request for "Survey again" contains "Your copy may differ*PENGUIN"

  Scenario Outline: With <vendor>, the shared part may end in an image
    Given there is no config file
    And the server also answers at OpenAI's own address
    And the variable <vendor>_API_KEY is "{key}"
    And the variable <vendor>_BASE_URL is "<base URL>"
    And the file "page.png" is a png 20x20
    When the model calls spawn_agent {"fork": true, "prompt": "Survey", "files": ["page.png"]}
    Then the result contains 'status="succeeded"'
    And the result lacks "left out"

    Examples:
      | vendor     | base URL                   |
      | ANTHROPIC  | {server}/anthropic         |
      | OPENAI     |                            |
      | OPENROUTER | {server}/openrouter/api/v1 |
