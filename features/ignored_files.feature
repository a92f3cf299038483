Feature: Searches and ignore rules
  Ignore rules keep noise out of a search. They must not make it miss the project's own files, since
  the model takes "No matches." for a fact.

  Background:
    Given the file "src/a.txt" holds "needle"
    And the file "src/noise.log" holds "needle"
    And the file ".gitignore" holds "*.log\nvendor/\n"

  Scenario Outline: A project is found under <what>
    Given the operator has run: cd .. && <setup>
    When the model calls grep {"pattern": "needle"}
    Then the result reads "src/a.txt:1:needle"
    When the model calls glob {"pattern": "src/*"}
    Then the result reads "src/a.txt"

    Examples:
      | what                             | setup                                       |
      | a repository that ignores all    | git init -q && echo '*' > .gitignore        |
      | a repository that excludes all   | git init -q && echo '*' > .git/info/exclude |
      | the ignore file of a bare one    | printf '*\\n!.bashrc' > .gitignore          |

  Scenario: At the top of a repository that ignores all, a search says what it left out
    Given the operator has run: git init -q && echo '*' > .gitignore && git add -f src/a.txt
    When the model calls grep {"pattern": "needle"}
    Then the result contains "src/a.txt:1:needle", "ignores whatever it does not track"

  Scenario: A tracked file is found although a rule matches it, and only once
    Given the file "vendor/lib/kept.txt" holds "needle"
    And the file "vendor/loose.txt" holds "hay"
    And the operator has run: git init -q && git add -f vendor/lib
    When the model calls grep {"pattern": "needle|hay"}
    Then the result reads "src/a.txt:1:needle\nvendor/lib/kept.txt:1:needle"
    When the model calls glob {"pattern": "kept.*", "path": "vendor"}
    Then the result reads "vendor/lib/kept.txt"
    When the model calls print_tree {"depth": 2}
    Then the result reads ".gitignore\nsrc/\n  a.txt\nvendor/\n  lib/"

  Scenario: So is one of a repository inside the workspace
    Given the operator has run: cd src && git init -q && echo '*.log' > .gitignore && git add -f noise.log
    When the model calls glob {"pattern": "*.log"}
    Then the result reads "src/noise.log"
