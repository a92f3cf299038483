Feature: What the model is told about git
  A model that does not know of uncommitted work commits or stashes it. So it is told what is there,
  to leave it alone, and how parallel edits reach it. Each only where it applies, since bytes cost.

  Scenario: The way of working is taught in a repository, to a session that can follow it
    Given the file "a.txt" holds "one"
    And the workspace is a git repository
    When the subagent "general" replies: say Hello.
    Then the system prompt contains "Never commit, stash or reset", "isolation worktree*verify*land*check"
    And the child's system prompt contains "Never commit, stash or reset"
    And the child's request lacks "land once", "Git:"
    When the user sets mode to "ask"
    And the model replies: say Hello.
    Then the system prompt lacks "Never commit", "land once"

  Scenario: Nothing is said of parallel edits or a branch outside a repository
    When the model replies: say Hello.
    Then the request lacks "land once", "Git:"

  Scenario: The state is history, and comes again only when it has changed
    Given the file "a.txt" holds "one"
    And the workspace is a git repository
    And the operator has run: git checkout -q -b feature/x && echo two > a.txt && touch new.txt
    When the model calls glob {"pattern": "*.md"}
    Then the request contains "Git: on branch*feature/x*Uncommitted*M*a.txt*??*new.txt"
    And the system prompt lacks "feature/x"
    When the model calls glob {"pattern": "*.rs"}
    Then the request contains "Git: on branch" 1 time
    When the operator has run: git checkout -q a.txt && rm new.txt
    And the model calls glob {"pattern": "*.py"}
    Then the request contains "Nothing is uncommitted"
    And each request extends the one before it in its session
    And the updates lack "Git:"

  Scenario: A large checkout's state comes by the second request, and is bounded
    Given the operator has run: mkdir many && cd many && seq -f 'a-long-name-that-fills-the-index-%040g' 2500 | xargs touch
    And the workspace is a git repository
    And the operator has run: rm -r many
    When the model calls glob {"pattern": "*.md"}
    Then the request contains "Git: on branch*2480 not named here"

  Scenario: It comes again after a compaction
    Given the setting compaction.keep_recent_turns is 0
    And the model answers "^<task>" with: say NOTES
    And the file "a.txt" holds "one"
    And the workspace is a git repository
    When the model calls glob {"pattern": "*.md"}
    And the user says "/compact"
    And the model calls glob {"pattern": "*.rs"}
    Then the request contains "NOTES*Git: on branch"

  Scenario: No program of the repository runs for it, and a denied name is not told
    Given the settings: {tools: {deny: ["Read(./plans.txt)"]}}
    And the file "a.txt" holds "one"
    And the file ".gitattributes" holds "*.txt filter=x"
    And the workspace is a git repository
    And the operator has run: git config filter.x.clean 'touch filtered; cat' && git config core.fsmonitor 'touch monitored' && echo two > a.txt && touch plans.txt
    When the model calls glob {"pattern": "*.md"}
    Then the request contains "Uncommitted*a.txt*1 not named here"
    And the request lacks "plans.txt"
    And "filtered" does not exist
    And "monitored" does not exist
