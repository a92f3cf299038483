//! Lines that run unasked, lines that ask, and the grants that they offer.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::*;

const ENTRIES: &[&str] = &[
    "git log",
    "git diff",
    "git grep",
    "git fetch",
    "cargo test",
    "go test",
    "make test",
    "ls",
    "cat",
    "cd",
    "grep",
    "head",
    "find",
    "sort",
    "uniq",
    "rg",
    "sed",
    "awk",
    "tar",
    "tree",
    "printf",
    "eval",
    "./build",
];

/// Judges in a workspace with links that lead out of it, and a file that is named like a flag.
fn check(entries: &[&str], expected: bool, lines: &[&str]) {
    let home = tempfile::tempdir().unwrap();
    let home = home.path().canonicalize().unwrap();
    let workspace = home.join("project");
    for folder in ["src", "deep", "odd"] {
        std::fs::create_dir_all(workspace.join(folder)).unwrap();
    }
    for file in ["../key", "src/a.rs", "src/b.rs", "odd/--output=x"] {
        std::fs::write(workspace.join(file), "").unwrap();
    }
    symlink(home.join("key"), workspace.join("link")).unwrap();
    symlink(home.join("key"), workspace.join("deep/inner.txt")).unwrap();
    let is_guarded = |path: &Path| {
        assert!(path.is_absolute());
        let existing: Option<PathBuf> = path.ancestors().find_map(|each| each.canonicalize().ok());
        !existing.unwrap().starts_with(&workspace)
    };
    let is_covered = |line: &str| {
        let entries = entries.iter().copied();
        CommandLine::parse(line).is_covered(entries, &workspace, Some(&home), &is_guarded)
    };
    let wrong: Vec<_> = lines.iter().filter(|line| is_covered(line) != expected).collect();
    assert!(wrong.is_empty(), "expected covered = {expected}: {wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn ordinary_lines_run_unasked() {
    check(ENTRIES, true, &[
        "git log", "  git  log\t-5 \n", "'git' l\"o\"g", "git log main..HEAD", "git log HEAD~2 HEAD^",
        "git log --grep=\"a; b\" --format='%h %s'", "git log --oneline -c -- src", "git grep -c x",
        "grep 'x|y' f", "grep \"end$\" f", "grep 'é $(x)' f", "grep 'a\nb' f", "grep -rn a\\ b .",
        "cargo test -- --nocapture", "cargo test a::b", "go test -count=1 -cover ./...",
        "ls src/*.rs", "ls src/[ab].rs", "ls *.md", "cat ~/project/src/a.rs", "cat src/../src/a.rs",
        "git log | head -3", "ls && ls || ls; ls & ls\nls", "ls &&\n ls", "ls;", "cd src && ls *.rs",
        "cargo test 2>&1 | head", "ls >/dev/null 2>&1 && ls 2> /dev/null", "git diff /dev/null f",
        "find . -name '*.rs' -o -type d", "sort -rn f | uniq -c", "uniq -c f", "rg --pretty x",
        "sed -n '1,20p;$p' f", "sed -E -e 's/[a-z]+/w e/g' -e 2d f", "awk '{print $1}' f",
        "tar tf a.tar", "make test -j4", "./build x",
    ]);
}

#[test]
#[rustfmt::skip]
fn nothing_rides_along() {
    check(ENTRIES, false, &[
        "", " \n", "git", "git logx", "git 'log x'", "git push", "./git log", "git log; id",
        "git log && id", "git log || id", "git log | id", "git log |& ls", "git log & id",
        "git log\nid", "git log\rid", "git log\r\n", "git log\0", "git\u{a0}log", "git log $(id)",
        "git log `id`", "git log \"$(id)\"", "git log \"`id`\"", "git log <(id)", "git log $((1))",
        "git log $[1]", "git log $X", "git log \"${X}\"", "git log $'a'", "git log $\"a\"",
        "git log >f", "git log >>f", "git log <f", "git log 2>f", "git log >&f", "git log <<<a",
        "git log <<E\na\nE", "git log &>/dev/null id", "git log >/dev/null --output=x",
        "git log >/dev/nullx", "git log >/dev/null'x'", "git log\n>/dev/null id", "(git log)",
        "{ git log; }", "git log {a,b}", "git log {1..3}", "git log # a", "git log \\\n-1",
        "git log\n\\id", "git log \"a\\\nb\"", "A=1 git log", "A=1; git log", "! git log",
        "time git log", "git log 'a", "git log &&", "ls;;", "ls() { id; }", "l[s]", "eval id",
        &format!("ls {}", "a".repeat(20_000)), &"ls|".repeat(5_000),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_guarded_path_asks() {
    check(ENTRIES, false, &[
        "cat /etc/passwd", "cat ../key", "cat '..'/key", "cat src/../../key", "cat ~/key", "ls ~",
        "ls ~root", "ls ~-", "cat link", "grep --file=../key", "grep --file=~/key", "grep -f../key",
        "grep -iflink", "cat @link", "cat a,link,b", "cat file:///etc/passwd", "cat li*", "cat *",
        "cat l[i]nk", "cat l?nk", "cat */*.txt", "cat .*/key", "cat ~/project/l*", "cat /e*/passwd",
        "cd deep && cat inner.txt", "cd deep; cat *", "cd nowhere; cat link", "cd; ls", "cd -",
        "cd ..", "cd /", "cd d*", "cd src && ./build", &"cd src;".repeat(10),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_flag_that_writes_or_executes_asks() {
    check(ENTRIES, false, &[
        "git log --output=x", "git log --output x", "git log '--out'put=x", "git log --outp=x",
        "git log \\--output=x", "git log --grep -- --output=x", "cd odd && git log *",
        "git diff --ext-diff", "git grep -Oid x", "git grep -iO x", "git fetch --upload-pa=id",
        "find . -exec id ';'", "find . -delete", "find . -fprint x", "find -L .", "grep -Rn x .",
        "sort -o x", "sort -ruox", "rg --pre id", "tree -o x", "uniq a b", "uniq - b", "uniq -- -a b",
        "uniq src/*", "go test -exec id", "go test --exec=id", "go test -o x", "make test CC=id",
        "cargo test --config a=b", "tar xf a --to-command=id", "tar xIf id a", "printf -v PATH .",
        "sed -i s/a/b/ f", "sed -ni p f", "sed 'w x' f", "sed 1eid f", "sed s/a/b/e f",
        "sed 's/a/b/gw x' f", "sed -e p -e 'w x' f", "sed -ne 'w x'", "sed --expr='w x'",
        "sed -f x", "sed 's/[/]/p/w x'", "sed s,*,b, f", "awk 'BEGIN{system(\"id\")}'",
    ]);
    check(&["git"], false, &["git -c a=b log", "git --no-pager -c a=b log", "git branch -D x"]);
}

#[test]
#[rustfmt::skip]
fn an_argument_that_forces_or_deletes_asks() {
    let entries = ["git", "gh pr", "docker compose", "aws s3"];
    check(&entries, false, &[
        "git push o +main", "git push o :main", "git push o '+a:b'", "git push o -- a :b",
        "git fetch o +a:b", "git pull -f", "git fetch --prune", "git stash drop", "git mv -f a b",
        "git worktree add -B a b", "git update-ref -d a", "git reflog expire", "git remote rm o",
        "gh pr merge -d", "docker compose down -v", "aws s3 sync a b --delete", "aws s3 rm a",
    ]);
    check(&entries, true, &[
        "git push -u o a:b", "git fetch o a:b", "git stash pop", "git grep drop", "git show :a",
        "git log --follow a", "gh pr merge 1", "docker compose down", "aws s3 sync a b",
    ]);
}

#[test]
fn an_entry_allows_what_it_spells_and_no_more() {
    let entries = ["sed -i", "cat /etc/hosts", "git -c a=b", "source env", "ls; id", ""];
    check(&entries, true, &["sed -i s/a/b/ f", "cat /etc/hosts f", "git -c a=b log", "source env"]);
    check(&entries, false, &["sed -i 'w x' f", "cat /etc/hosts link", "git -c a=b -c c=d log"]);
    check(&entries, false, &["source env x", "ls", "id"]);
    check(&["*"], true, &["cat /etc/hosts > $(id)"]);
}

#[test]
fn text_that_is_hard_on_the_grammar_just_asks() {
    let here_documents = (1000..1030).map(|length| format!("cat <<{}\n", "E".repeat(length)));
    for line in here_documents.chain(["ls {\u{10fffd}".into(), ")".repeat(16_000)]) {
        assert_eq!(CommandLine::parse(&line).commands, None);
    }
}

#[test]
fn a_guarded_working_folder_asks() {
    assert!(!CommandLine::parse("ls").is_covered(["ls"], Path::new("/"), None, &|_| true));
}

#[test]
fn a_grant_names_the_program_and_its_subcommand() {
    for (line, expected) in [
        ("ls -l | wc; ls", &["ls", "wc"][..]),
        ("git log -3 && cargo test -p x 2>&1", &["git log", "cargo test"]),
        ("npm run test:unit -- -u", &["npm run test:unit"]),
        ("gh pr view 1; docker compose ps", &["gh pr view", "docker compose ps"]),
        ("./gradlew check", &["./gradlew check"]),
    ] {
        assert_eq!(CommandLine::parse(line).program_grants().unwrap(), expected);
    }
}

#[test]
#[rustfmt::skip]
fn no_grant_is_offered_where_it_would_allow_too_much() {
    for line in [
        "", "ls > f", "sh x", "/bin/BASH x", "python3.12 x", "ls | xargs id", ". x", "rm x",
        "mkfs.ext4 x", "make", "git -C x log", "cargo +nightly test", "npm run", "npm exec x",
        "docker compose run x", "uv run x", "git reset", "'*'", "'a b'",
    ] {
        assert_eq!(CommandLine::parse(line).program_grants(), None, "{line}");
    }
}

#[test]
fn a_line_asks_as_soon_as_it_passes_a_limit() {
    for (more, is_covered) in [(0, true), (1, false)] {
        check(
            ENTRIES,
            is_covered,
            &[
                &format!("ls{}", " ".repeat((16 << 10) - 2 + more)),
                &format!("{}ls", "ls|".repeat(128 + more)),
                &"cd src;".repeat(4 + more),
                // Each word is looked up from four folders.
                &format!("cd src; cd src; ls{}", " a".repeat(4_990 + 10 * more)),
            ],
        );
    }
}
