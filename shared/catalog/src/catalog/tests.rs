//! Folders, scopes and trust, on a real file system.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use coddy_config::Home;

use super::*;

const DEFINITION: &str = "---\ndescription: Helps.\n---\n";

/// A user's home at `me`, with workspaces beside it.
struct Machine {
    root: PathBuf,
    config: Config,
    _guard: tempfile::TempDir,
}

impl Machine {
    fn with(definitions: &[&str]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let root = guard.path().canonicalize().unwrap();
        let home = Home { dir: root.join("me/.coddy"), user: Some(root.join("me")) };
        let machine = Self { root, config: Config { home, ..Config::default() }, _guard: guard };
        definitions.iter().for_each(|path| machine.write(path, DEFINITION));
        machine
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, content: &str) {
        fs::write(self.place(path), content).unwrap();
    }

    fn link(&self, path: &str, target: &str) {
        symlink(self.root.join(target), self.place(path)).unwrap();
    }

    fn load(&self, cwd: &str) -> Catalog {
        Catalog::load(&self.config, &self.root.join(cwd))
    }

    /// One line for each file that was loaded, then one for each that was skipped.
    #[track_caller]
    fn expect(&self, cwd: &str, expected: &[&str]) {
        let catalog = self.load(cwd);
        let loaded = catalog.definitions().filter_map(|each| {
            Some(format!("{} {} {}", each.name, each.scope, each.path.as_ref()?.display()))
        });
        let lines = loaded.chain(catalog.skipped.iter().map(Skipped::to_string));
        let root = format!("{}/", self.root.display());
        assert_eq!(Vec::from_iter(lines.map(|line| line.replace(&root, ""))), expected);
    }
}

#[test]
fn each_folder_of_the_chain_replaces_the_ones_before() {
    let mut machine = Machine::with(&[]);
    machine.config.subagents.dirs = vec!["${CWD}/.claude/agents".into(), "~/extra".into()];
    assert_eq!(machine.load("app").get("general").unwrap().scope, Scope::Builtin);
    for (folder, scope) in [
        ("me/.agents/agents", "user"),
        ("app/.agents/agents", "project"),
        ("me/.coddy/agents", "user"),
        ("app/.coddy/agents", "project"),
        ("app/.claude/agents", "project"),
        ("me/extra", "user"),
    ] {
        machine.write(&format!("{folder}/general.md"), DEFINITION);
        machine.expect("app", &[&format!("general {scope} {folder}/general.md")]);
    }
    machine.config.subagents.dirs.push("~/.agents/agents".into());
    machine.expect("app", &["general user me/.agents/agents/general.md"]);
}

#[test]
fn other_agents_folders_rank_lowest_and_the_nearest_wins() {
    let machine = Machine::with(&["app/.git/x", ".claude/agents/outside.md"]);
    for (folder, scope) in [
        ("me/.claude/agents", "user"),
        ("app/.gemini/agents", "project"),
        ("app/.opencode/agent", "project"),
        ("app/.opencode/agents", "project"),
        ("app/.github/agents", "project"),
        ("app/.claude/agents", "project"),
        ("app/web/.gemini/agents", "project"),
        ("me/.agents/agents", "user"),
        ("app/.coddy/agents", "project"),
        ("app/web/.coddy/agents", "project"),
    ] {
        machine.place("app/web/x");
        machine.write(&format!("{folder}/a.md"), DEFINITION);
        machine.expect("app/web", &[&format!("a {scope} {folder}/a.md")]);
    }
}

#[test]
fn another_agents_file_replaces_no_builtin_and_toml_counts_only_for_codex() {
    let machine = Machine::with(&["me/.claude/agents/Explore.md", "app/.coddy/agents/b.toml"]);
    machine.write("app/.codex/agents/a.toml", "description = 'Helps.'");
    let refusal = "me/.claude/agents/Explore.md: the built-in explore keeps its name; rename this \
                   one, or move it to .coddy/agents to replace the built-in";
    machine.expect("app", &["a project app/.codex/agents/a.toml", refusal]);
}

#[test]
fn an_approval_holds_in_every_subfolder_of_the_folder_that_brings_the_file() {
    let mut machine = Machine::with(&[
        "app/.git/x",
        "app/.claude/agents/a.md",
        "app/web/.claude/agents/b.md",
        "app/web/src/x",
        "app/api/.claude/agents/b.md",
        "app/tools/c.md",
    ]);
    machine.config.subagents.dirs = vec![machine.root.join("app/tools").display().to_string()];
    let trusted = |cwd: &str| {
        let catalog = machine.load(cwd);
        let all = catalog.with_trust();
        assert!(all.iter().all(|(it, trusted)| catalog.approve(it).is_ok() == *trusted));
        let own = all.into_iter().filter(|(it, trusted)| *trusted && it.path.is_some());
        String::from_iter(own.map(|(it, _)| it.name.as_str()))
    };
    let deep = machine.load("app/web/src");
    for definition in ["a", "b"].map(|name| deep.get(name).unwrap()) {
        let workspace = deep.approvals_for(definition).workspace();
        deep.receipts().grant(workspace, &definition.name, &definition.digest, []).unwrap();
    }
    assert_eq!(["app", "app/api", "app/web", "app/web/src"].map(trusted), ["a", "a", "ab", "ab"]);
    assert_eq!([deep.revoke("a"), deep.revoke("a")], [Ok(true), Ok(false)]);
    assert_eq!(["app", "app/web"].map(trusted), ["", "b"]);
}

#[test]
fn files_are_found_in_lexical_order() {
    let mut machine = Machine::with(&[
        "me/x/b.md",
        "me/x/a/b.md",
        "me/x/c/AGENT.md",
        "me/x/D.MD",
        "me/x/.e.md",
        "me/x/.f/g.md",
        "me/x/h.txt",
        "elsewhere/i.md",
    ]);
    machine.config.subagents.dirs = vec!["~/x".into()];
    machine.link("me/x/j.md", "elsewhere/i.md");
    machine.link("me/x/k", "elsewhere");
    machine.expect(
        "app",
        &[
            "b user me/x/a/b.md",
            "c user me/x/c/AGENT.md",
            "d user me/x/D.MD",
            "j user me/x/j.md",
            "me/x/b.md: the name b is already taken by me/x/a/b.md",
            "me/x/k: a linked folder is not entered; name it in subagents.dirs",
        ],
    );
}

#[test]
fn no_link_or_wider_folder_takes_a_project_out_of_the_gate() {
    let mut machine =
        Machine::with(&["out/agents/a.md", "out/more/b.md", "all/app/in/c.md", "all/d.md"]);
    machine.link("all/app/.coddy", "out");
    machine.link("alias", "all/app");
    machine.link("me/back", "all/app/in");
    let through_alias = machine.root.join("alias/.coddy/more").display().to_string();
    machine.config.subagents.dirs = vec![through_alias, "~/back".into()];
    let (b, c) = ("b project alias/.coddy/more/b.md", "c project me/back/c.md");
    machine.expect("all/app", &["a project all/app/.coddy/agents/a.md", b, c]);
    machine.expect("alias", &["a project alias/.coddy/agents/a.md", b, c]);

    machine.config.subagents.dirs = vec!["..".into()];
    let scopes = |machine: &Machine| {
        let catalog = machine.load("all/app");
        ["a", "c", "d"].map(|name| catalog.get(name).map(|each| each.scope))
    };
    assert_eq!(scopes(&machine), [Scope::Project, Scope::Project, Scope::User].map(Some));
    machine.config.subagents.project_trust = ProjectTrust::Deny;
    assert_eq!(scopes(&machine), [None, None, Some(Scope::User)]);
}

#[test]
fn a_session_in_the_home_folder_does_not_gate_the_users_own_files() {
    let mut machine = Machine::with(&["me/.agents/agents/a.md", "me/.coddy/agents/b.md"]);
    for policy in ProjectTrust::ALL {
        machine.config.subagents.project_trust = *policy;
        machine.expect("me", &["a user me/.agents/agents/a.md", "b user me/.coddy/agents/b.md"]);
    }
}

#[test]
fn files_that_would_block_or_flood_are_named_and_under_deny_not_even_seen() {
    let mut machine = Machine::with(&[]);
    machine.write("app/.coddy/agents/big.md", &DEFINITION.repeat(20_000));
    let fifo = machine.place("app/.coddy/agents/pipe.md");
    assert!(std::process::Command::new("mkfifo").arg(fifo).status().unwrap().success());
    machine.expect(
        "app",
        &[
            "app/.coddy/agents/big.md: it is larger than 256 KiB",
            "app/.coddy/agents/pipe.md: it is not a regular file",
        ],
    );
    machine.config.subagents.project_trust = ProjectTrust::Deny;
    machine.expect("app", &[]);
}

#[test]
fn a_folder_gives_at_most_max_definitions() {
    let mut machine = Machine::with(&[]);
    (0..200).for_each(|n| machine.write(&format!("app/.coddy/agents/a{n}.md"), DEFINITION));
    assert_eq!(machine.load("app").skipped, []);
    machine.write("app/.coddy/agents/last.md", DEFINITION);
    let catalog = machine.load("app");
    assert!(catalog.get("a99").is_some() && catalog.get("last").is_none());
    assert!(catalog.skipped[0].cause.contains("after 200 definitions"));
    machine.config.subagents.max_definitions = 201;
    assert!(machine.load("app").get("last").is_some());
}

#[test]
fn files_that_are_slow_to_parse_share_one_bound() {
    let mut machine = Machine::with(&[]);
    let file = format!("---\ndescription: {}\n---\n", "a,".repeat(30_000));
    (0..5).for_each(|n| machine.write(&format!("app/.coddy/agents/a{n}.md"), &file));
    let catalog = machine.load("app");
    assert!(catalog.get("a3").is_some() && catalog.get("a4").is_none());
    assert!(catalog.skipped[0].cause.contains("after 100000 YAML separators"));
    machine.config.subagents.max_definitions = 400;
    assert!(machine.load("app").get("a4").is_some());
}

#[test]
fn what_is_replaced_is_remembered() {
    let machine = Machine::with(&["me/.coddy/agents/general.md", "app/.coddy/agents/general.md"]);
    let scopes = Vec::from_iter(machine.load("app").shadowed("General").iter().map(|it| it.scope));
    assert_eq!(scopes, [Scope::User, Scope::Builtin]);
}

#[test]
fn a_check_sees_what_the_loader_sees() {
    let mut machine = Machine::with(&["app/x/a.md", "app/x/b/a.md"]);
    machine.link("app/x/loop.md", "app/x/loop.md");
    let counts = |machine: &Machine, path: &str| {
        let found = crate::check_path(Path::new(path), &machine.config, &machine.root.join("app"));
        Vec::from_iter(found.iter().map(|(_, diagnostics)| diagnostics.len()))
    };
    assert_eq!(counts(&machine, "x"), [0, 1, 1]);
    assert_eq!([counts(&machine, "x/a.md"), counts(&machine, "absent")], [[0], [1]]);
    machine.config.subagents.project_trust = ProjectTrust::Deny;
    assert_eq!([counts(&machine, "x"), counts(&machine, "x/a.md")], [[1], [1]]);
}

#[test]
fn approval_follows_the_receipts_as_they_are_now() {
    let mut machine = Machine::with(&["it's/.coddy/agents/a.md"]);
    let catalog = machine.load("it's");
    let definition = catalog.get("a").unwrap();
    let refusal = || catalog.approve(definition).err();
    let command = format!(r"coddy agents trust a --cwd '{}/it'\''s'", machine.root.display());
    assert_eq!(
        refusal(),
        Some(NotApproved::NoReceipt { kind: ReceiptKind::Subagent, name: "a".into(), command })
    );

    catalog.receipts().grant(catalog.workspace(), "a", &definition.digest, []).unwrap();
    assert_eq!(refusal(), None);
    machine.config.subagents.project_trust = ProjectTrust::Deny;
    let denied = machine.load("it's").approve(definition).err();
    assert_eq!(denied, Some(NotApproved::Denied { kind: ReceiptKind::Subagent, name: "a".into() }));

    machine.write("me/.coddy/subagents-trust.json", "{");
    assert!(matches!(refusal(), Some(NotApproved::Receipts { .. })));
    assert!(catalog.approve(catalog.get("general").unwrap()).is_ok());
    machine.config.subagents.project_trust = ProjectTrust::Allow;
    assert!(machine.load("it's").approve(definition).is_ok());
}

#[test]
fn a_worktree_shares_a_key_only_if_the_main_checkout_names_it() {
    let machine = Machine::with(&["linked/sub/file", "copy/sub/file"]);
    let key = |cwd: &str| machine.load(cwd).workspace().key.clone();
    machine.write("main/.git/config", "[core]\n\tbare = false\n");
    machine.write("main/.git/worktrees/w/gitdir", "../../../../linked/.git\n");
    machine.write("linked/.git", "gitdir: ../main/.git/worktrees/w\n");
    machine.write("copy/.git", "gitdir: ../main/.git/worktrees/w\n");
    assert_eq!(key("linked/sub"), machine.root.join("main/sub"));
    assert_eq!(key("copy/sub"), machine.root.join("copy/sub"));

    for config in ["[core]\n\tbare = true\n".into(), "#".repeat((1 << 20) + 1)] {
        machine.write("main/.git/config", &config);
        assert_eq!(key("linked/sub"), machine.root.join("linked/sub"));
    }
}

#[test]
fn reading_a_folder_stops_at_each_of_its_bounds() {
    let large = format!("{DEFINITION}{}", "x".repeat(255 << 10));
    for (count, extension, content, bound) in [
        (501, "md", "", "500 skipped files"),
        (10_001, "txt", "", "10000 entries"),
        (52, "md", &large, "12800 KiB"),
    ] {
        let machine = Machine::with(&[]);
        (0..count)
            .for_each(|n| machine.write(&format!("me/.coddy/agents/a{n}.{extension}"), content));
        let last = machine.load("app").skipped.last().unwrap().cause.clone();
        assert!(last.starts_with(&format!("reading stopped after {bound};")), "{last}");
    }
}
