@sandbox
Feature: Git in a copy
  A child has a git of its own, with the user's history to read. Whatever it does there, the user's
  index, stash, branches and objects stay as they are.

  Background:
    Given the setting tools.permission_mode is bypass
    And a user subagent "apart" with "isolation: worktree"
    And the file "a.txt" holds "one\n"
    And the workspace is a git repository

  Scenario: It starts clean, and a reset keeps the user's uncommitted work
    Given the operator has run: echo mine >> a.txt && echo new > new.txt
    When the subagent "apart" runs: echo "[$(git status --short)]" && echo x >> a.txt && git diff --stat && git reset -q --hard && cat a.txt new.txt
    Then the child's result contains "[]\n a.txt | 1 +\n*one\nmine\nnew"

  Scenario: Everyday commands print no error with signing on, and leave the user's git alone
    Given the operator has run: git config --global commit.gpgsign true && git config commit.gpgsign true && git config tag.gpgsign true && echo mine >> a.txt && git -c commit.gpgsign=false stash -q && git branch old && cp -a .git {outside}/git
    When the subagent "apart" runs: set -e; own=$(git branch --show-current); git switch -qc side; echo b > b; git add b; git commit -qm b; git switch -q $own; echo x >> a.txt; git stash -q; git cherry-pick side >/dev/null; git rebase -q main; git stash drop -q; git tag -m t t; git tag -d t >/dev/null; git branch -qD side old; git reset -q --hard main; git gc -q --prune=now; echo "[$(git stash list)]"
    Then the child's result reads "[]\n"
    When the operator runs: diff -r .git {outside}/git
    Then the exit status is 0

  Scenario: A child cannot delete the history
    When the subagent "apart" runs: rm -rf $(cat "$(git rev-parse --git-path objects)/info/alternates")/ "$(git rev-parse --git-common-dir)" .git
    And the operator runs: git fsck --strict && git show main:a.txt
    Then stdout reads "one\n"

  Scenario: Work that stays is on a branch, with the child's commits
    When the subagent "apart" runs: echo two >> a.txt && git commit -qam Second && echo b > b.txt
    And the operator runs: b=$(git branch --list --format='%(refname)' 'subagent/apart-*') && git log --format=%s main..$b && git show $b:b.txt && git status --short
    Then stdout reads "Work of a subagent\nSecond\nb\n"

  Scenario Outline: A copy with <what> stays
    When the subagent "apart" runs: <command>
    Then the result contains "stays*commits on <where>"

    Examples:
      | what                  | command                                                                              | where           |
      | a stash               | echo two >> a.txt && git stash -q                                                    | refs/stash      |
      | commits on its branch | echo two >> a.txt && git switch -qc side && git commit -qam b && git switch -q main  | refs/heads/side |

  Scenario: The child's git settings run nothing for a person who looks into its copy
    When the subagent "apart" runs: echo two >> a.txt && git config core.fsmonitor 'touch {outside}/ran' && git config filter.x.clean 'touch {outside}/ran; cat' && echo '* filter=x' > .gitattributes
    And the operator runs: git -C {home}/worktrees/*/*/files status
    Then stderr contains "fatal"
    And "{outside}/ran" does not exist

  Scenario: A tracked file that is denied is not in the history either
    Given the setting tools.deny is ["Read(a.txt)"]
    And the user answers allow to every prompt
    When the subagent "apart" runs: git cat-file --batch-all-objects --batch | sed -n /^one$/p | wc -l; git status --short; git log --oneline | wc -l
    Then the child's result reads "0\n1\n"

  Scenario Outline: Nor is a secret file that <where>
    Given the operator has run: <setup>
    When the subagent "apart" runs: cd <folder> && git cat-file --batch-all-objects --batch | sed -n /made-up/p | wc -l && cat a.txt
    Then the child's result reads "0\none\n"

    Examples:
      | where                | folder | setup                                                                                                                                                                                             |
      | git no longer tracks | .      | echo KEY=made-up > .env && git add .env && git commit -qm in && git rm -q --cached .env && git commit -qm out                                                                                     |
      | a submodule tracks   | lib    | git clone -q . {outside}/lib && git -c protocol.file.allow=always submodule -q add {outside}/lib lib && git commit -qm more && cd lib && echo KEY=made-up > .env && git add .env && git commit -qm in |

  Scenario: A submodule has its files, its uncommitted work and its history
    Given the operator has run: git clone -q . {outside}/lib && git -c protocol.file.allow=always submodule -q add {outside}/lib lib && git commit -qm more && echo mine >> lib/a.txt
    When the subagent "apart" runs: cat lib/a.txt && git status --short && git submodule -q update --init && git -C lib log --oneline | wc -l && echo x >> lib/a.txt && git -C lib commit -qam x && git commit -qam x
    Then the child's result reads "one\nmine\n2\n"
    When the user says "/land bg_1"
    Then the file "lib/a.txt" reads "one\nmine\nx\n"

  @git-lfs
  Scenario: Files of LFS are whole, and can be changed, committed and checked out again
    Given the operator has run: git lfs install --local && git lfs track '*.bin' && echo large > a.bin && git add -A && git commit -qm more
    When the subagent "apart" runs: rm a.bin && git checkout -q a.bin && cat a.bin && echo larger > a.bin && git commit -qam more && git show HEAD:a.bin | grep -c sha256 && git status --short
    Then the child's result reads "large\n1\n"
    When the user says "/land bg_1"
    Then the file "a.bin" reads "larger\n"

  @git-crypt
  Scenario: Files of git-crypt are plain, and neither the key nor a plain branch changes hands
    Given the operator has run: git-crypt init && echo '*.enc filter=git-crypt diff=git-crypt' > .gitattributes && echo plain > a.enc && git add -A && git commit -qm more
    When the subagent "apart" runs: echo x >> a.enc && git checkout -q a.enc && cat a.enc && echo more >> a.enc && git commit -qam more && git status --short && find $(git rev-parse --git-dir) -name keys
    Then the child's result reads "plain\n"
    When the operator runs: git branch --list 'subagent/*'
    Then stdout reads ""
    When the user says "/land bg_1"
    Then the file "a.enc" reads "plain\nmore\n"

  Scenario: History that the checkout borrows from another clone can be read
    Given the operator has run: git clone -q --bare . {outside}/a && git clone -q --bare --shared {outside}/a {outside}/b && rm -rf .git/objects/?? && echo {outside}/b/objects > .git/objects/info/alternates
    When the subagent "apart" runs: git show main:a.txt
    Then the child's result reads "one\n"

  Scenario: In a sparse checkout, what is left out is no change
    Given the operator has run: mkdir src big && touch src/a big/b && git add -A && git commit -qm more && git sparse-checkout set src
    When the subagent "apart" runs: ls && git status --short && git ls-tree --name-only HEAD
    Then the child's result reads "a.txt\nsrc\na.txt\nbig\nsrc\n"
