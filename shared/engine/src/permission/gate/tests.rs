use super::*;

struct Fixture {
    _dir: tempfile::TempDir,
    workspace: Workspace,
    config: Config,
}

impl Fixture {
    fn new() -> Self {
        let (dir, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        config.home.dir = "/nowhere".into();
        config.tools.command_allowlist = vec!["make".into()];
        Self { workspace: Workspace::new(dir.path(), &config).unwrap(), _dir: dir, config }
    }

    fn gate<'a>(&'a self, grants: &'a [Grant]) -> Gate<'a> {
        Gate {
            mode: PermissionMode::Ask,
            grants,
            config: &self.config,
            workspace: &self.workspace,
            chat_root: self.workspace.root(),
            plans: false,
            is_in_sealed_copy: false,
            takes_standing_choice: true,
        }
    }

    fn command<'a>(&'a self, line: &'a str, reach: Reach<'a>) -> Need<'a> {
        Need::Command { line, cwd: self.workspace.root(), reach }
    }
}

/// Each row has the verdicts in ask, accept_edits, sandbox and bypass. `offer` is a prompt with
/// the standing choice for copies, and no other.
#[track_caller]
fn check(gate: &Gate<'_>, hook: Option<&HookPermission>, rows: &[(Need<'_>, &str)]) {
    for (row, (need, expected)) in rows.iter().enumerate() {
        let verdict = |&mode| match (Gate { mode, ..*gate }).judge_after_hooks(need, hook) {
            Verdict::Allow => "run",
            Verdict::Ask { offers, .. } if offers == [Grant::SandboxedCopies] => "offer",
            Verdict::Ask { .. } => "ask",
            Verdict::Refuse(_) => "refuse",
        };
        let verdicts = Vec::from_iter(PermissionMode::ALL.iter().map(verdict));
        assert_eq!(verdicts.join(" "), *expected, "row {row}");
    }
}

#[test]
fn each_need_has_its_verdict_in_each_mode() {
    let it = Fixture::new();
    let (file, granted) = (Path::new("/f"), Path::new("/granted"));
    let grants = [
        Grant::Write(granted.into()),
        Grant::Programs { entries: vec!["just".into()], workspace: it.workspace.root().into() },
        Grant::Programs { entries: vec!["cargo test".into()], workspace: "/elsewhere".into() },
        Grant::SandboxedCopies,
    ];
    let outside = Need::Command { line: "just all", cwd: Path::new("/"), reach: Reach::Unsealed };
    let rows = [
        (Need::Read(file, Access::Ordinary), "run run run run"),
        (Need::Read(file, Access::Guarded("")), "ask ask ask run"),
        (Need::Write(file, Access::Ordinary), "ask run run run"),
        (Need::Write(granted, Access::Ordinary), "run run run run"),
        (Need::Write(granted, Access::Guarded("")), "ask ask ask run"),
        (Need::Write(granted, Access::Sealed("")), "refuse refuse refuse refuse"),
        (outside, "ask ask ask run"),
        (it.command("just all", Reach::Unsealed), "run run run run"),
        (it.command("cargo test", Reach::Unsealed), "ask ask ask run"),
        (it.command("cargo test", Reach::Workspace), "ask ask run run"),
        (it.command("cargo test", Reach::WorkspaceForGood("")), "ask ask ask run"),
        (it.command("cargo test", Reach::WorkspaceAndNetwork), "ask ask ask run"),
        (it.command("cargo test", Reach::Host), "ask ask ask run"),
        (it.command("make", Reach::WorkspaceAndNetwork), "run run run run"),
        (it.command("make", Reach::Host), "run run run run"),
    ];
    check(&it.gate(&grants), None, &rows);
}

#[test]
fn decisions_make_every_command_ask() {
    let mut it = Fixture::new();
    it.config.decisions.enable = true;
    let rows = [Reach::Unsealed, Reach::Workspace, Reach::Copy]
        .map(|reach| (it.command("make", reach), "ask ask ask ask"));
    check(&it.gate(&[Grant::SandboxedCopies]), Some(&HookPermission::Allow), &rows);
}

#[test]
fn the_standing_choice_covers_only_what_stays_in_a_sealed_copy() {
    let (it, file) = (Fixture::new(), Path::new("/f"));
    let (edit, test) = (Need::Write(file, Access::Ordinary), it.command("pytest", Reach::Copy));
    let gate = Gate { is_in_sealed_copy: true, ..it.gate(&[]) };
    check(&gate, None, &[(edit, "offer run run run"), (test, "offer offer run run")]);
    let strict = Gate { takes_standing_choice: false, ..gate };
    check(&strict, None, &[(edit, "ask run run run"), (test, "ask ask run run")]);

    let granted = Gate { grants: &[Grant::SandboxedCopies], ..gate };
    let rows = [
        (edit, "run run run run"),
        (test, "run run run run"),
        (it.command("pytest", Reach::CopyAndNetwork), "ask ask ask run"),
        (Need::Read(file, Access::Guarded("")), "ask ask ask run"),
        (Need::Write(file, Access::Guarded("")), "ask ask ask run"),
        (Need::Approval(""), "ask ask ask run"),
    ];
    check(&granted, None, &rows);
    check(&granted, Some(&HookPermission::Allow), &rows);
    check(&granted, Some(&HookPermission::Ask("why".into())), &[(test, "ask ask ask ask")]);
}

#[test]
fn nothing_but_bypass_gives_a_copy_the_network() {
    let it = Fixture::new();
    let grants = [Grant::Command { line: "make".into(), cwd: it.workspace.root().into() }];
    let rows = [(it.command("make", Reach::CopyAndNetwork), "ask ask ask run")];
    check(&it.gate(&grants), Some(&HookPermission::Allow), &rows);
}

#[test]
fn plan_mode_asks_for_an_unsealed_line_unless_it_only_looks() {
    let it = Fixture::new();
    let gate = Gate { plans: true, ..it.gate(&[]) };
    let rows = [
        (it.command("rm a", Reach::Workspace), "ask ask run run"),
        (it.command("git log -3 | head -n 1", Reach::Unsealed), "ask ask ask run"),
    ];
    check(&gate, None, &rows);
    for line in ["make", "echo a > b", "find . -delete", "git diff --output=a", "ls $(rm a)"] {
        let rows =
            [Reach::Host, Reach::Unsealed].map(|to| (it.command(line, to), "ask ask ask ask"));
        check(&gate, Some(&HookPermission::Allow), &rows);
    }
}
