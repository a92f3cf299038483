//! The decision whether a call runs, asks or is refused. It has no effects.

use std::path::Path;

use coddy_config::{Config, PermissionMode};
use coddy_store::Grant;
use coddy_tools::shell::CommandLine;
use coddy_tools::{Access, Workspace};

/// A hook's word on a call that it did not block.
pub(crate) enum HookPermission {
    Allow,
    Ask(String),
}

/// What a call needs to be allowed to do.
pub(crate) enum Need<'a> {
    Nothing,
    /// A person's yes, in every mode, for this reason.
    Consent(&'static str),
    /// A person's yes, outside bypass, for this reason.
    Approval(&'static str),
    Read(&'a Path, Access),
    Write(&'a Path, Access),
    Command {
        line: &'a str,
        cwd: &'a Path,
    },
}

impl<'a> Need<'a> {
    pub fn path(&self) -> Option<&'a Path> {
        if let Self::Read(path, _) | Self::Write(path, _) = self { Some(path) } else { None }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    /// `offers` are the standing grants that would cover the call.
    Ask {
        reason: Option<String>,
        offers: Vec<Grant>,
    },
    Refuse(String),
}

pub(crate) struct Gate<'a> {
    pub mode: PermissionMode,
    pub grants: &'a [Grant],
    pub config: &'a Config,
    pub workspace: &'a Workspace,
    /// Where the grants were given. They hold in a child's worktree too.
    pub chat_root: &'a Path,
}

impl Gate<'_> {
    pub fn judge(&self, need: &Need<'_>) -> Verdict {
        match *need {
            Need::Nothing | Need::Read(_, Access::Ordinary) => Verdict::Allow,
            Need::Read(_, Access::Sealed(why)) | Need::Write(_, Access::Sealed(why)) => {
                Verdict::Refuse(format!(
                    "the path is {why}, which the agent may not touch in any mode"
                ))
            }
            Need::Consent(why) => Verdict::Ask { reason: Some(why.into()), offers: Vec::new() },
            Need::Command { .. } if self.config.decisions.enable => {
                let reason = "decisions.enable is on, and coddy has no such check".to_owned();
                Verdict::Ask { reason: Some(reason), offers: Vec::new() }
            }
            _ if self.mode == PermissionMode::Bypass => Verdict::Allow,
            Need::Approval(why) => Verdict::Ask { reason: Some(why.into()), offers: Vec::new() },
            Need::Write(_, Access::Ordinary) if self.mode == PermissionMode::AcceptEdits => {
                Verdict::Allow
            }
            Need::Write(path, Access::Ordinary) => {
                self.unless_granted(Grant::Write(path.into()), None)
            }
            Need::Read(path, Access::Guarded(why)) => {
                self.unless_granted(Grant::Read(path.into()), Some(why))
            }
            // Each such write can widen the agent's own powers, so each is looked at.
            Need::Write(_, Access::Guarded(why)) => {
                Verdict::Ask { reason: Some(format!("the path is {why}")), offers: Vec::new() }
            }
            Need::Command { line, cwd } => self.command(line, cwd),
        }
    }

    /// A hook can add a prompt in any mode. It lifts no refusal, and only an everyday prompt.
    pub fn judge_after_hooks(&self, need: &Need<'_>, hook: Option<&HookPermission>) -> Verdict {
        let is_everyday = matches!(need, Need::Read(..) | Need::Write(_, Access::Ordinary))
            || (matches!(need, Need::Command { .. }) && !self.config.decisions.enable);
        match (self.judge(need), hook) {
            (refusal @ Verdict::Refuse(_), _) => refusal,
            (_, Some(HookPermission::Ask(why))) => {
                Verdict::Ask { reason: Some(format!("a hook asks: {why}")), offers: Vec::new() }
            }
            (_, Some(HookPermission::Allow)) if is_everyday => Verdict::Allow,
            (verdict, _) => verdict,
        }
    }

    fn unless_granted(&self, grant: Grant, reason: Option<&str>) -> Verdict {
        if self.grants.contains(&grant) {
            return Verdict::Allow;
        }
        Verdict::Ask { reason: reason.map(|why| format!("the path is {why}")), offers: vec![grant] }
    }

    fn command(&self, line: &str, cwd: &Path) -> Verdict {
        let root = self.workspace.root();
        let exact = Grant::Command { line: line.into(), cwd: cwd.into() };
        let parsed = CommandLine::parse(line);
        // Nothing says whether a program reads or writes its arguments.
        let is_guarded = |path: &Path| self.workspace.writing(path) != Access::Ordinary;
        let is_covered_by = |entries: &mut dyn Iterator<Item = &String>| {
            let user_home = self.config.home.user.as_deref();
            !is_guarded(cwd)
                && parsed.is_covered(entries.map(String::as_str), cwd, user_home, &is_guarded)
        };
        let granted = self.grants.iter().flat_map(|grant| match grant {
            Grant::Programs { entries, workspace } if workspace == self.chat_root => {
                entries.as_slice()
            }
            _ => &[],
        });
        let mut allowed = self.config.tools.command_allowlist.iter().chain(granted);
        if self.grants.contains(&exact) || is_covered_by(&mut allowed) {
            return Verdict::Allow;
        }
        let programs = parsed.program_grants().filter(|entries| is_covered_by(&mut entries.iter()));
        let programs = programs.map(|entries| Grant::Programs { entries, workspace: root.into() });
        Verdict::Ask {
            reason: (cwd != root).then(|| format!("it runs in {}", cwd.display())),
            // A grant is stored, and a key must not be.
            offers: [exact]
                .into_iter()
                .chain(programs)
                .filter(|_| self.config.secrets.redact(line) == line)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict in each of ask, accept_edits and bypass.
    fn verdicts(config: &Config, root: &Path, grants: &[Grant], need: &Need<'_>) -> String {
        let workspace = Workspace::new(root, config).unwrap();
        let verdict =
            |&mode| match (Gate { mode, grants, config, workspace: &workspace, chat_root: root })
                .judge(need)
            {
                Verdict::Allow => "run",
                Verdict::Ask { .. } => "ask",
                Verdict::Refuse(_) => "refuse",
            };
        PermissionMode::ALL.iter().map(verdict).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_need_has_its_verdict_in_each_mode() {
        let dir = tempfile::tempdir().unwrap();
        let root = &dir.path().canonicalize().unwrap();
        let (file, granted) = (Path::new("/f"), Path::new("/granted"));
        let grants = [
            Grant::Write(granted.into()),
            Grant::Programs { entries: vec!["make".into()], workspace: root.clone() },
            Grant::Programs { entries: vec!["cargo test".into()], workspace: "/elsewhere".into() },
        ];
        let mut config = Config::default();
        config.home.dir = "/nowhere".into();
        for (need, expected) in [
            (Need::Read(file, Access::Ordinary), "run run run"),
            (Need::Read(file, Access::Guarded("")), "ask ask run"),
            (Need::Write(file, Access::Ordinary), "ask run run"),
            (Need::Write(granted, Access::Ordinary), "run run run"),
            (Need::Write(granted, Access::Guarded("")), "ask ask run"),
            (Need::Write(granted, Access::Sealed("")), "refuse refuse refuse"),
            (Need::Command { line: "make all", cwd: root }, "run run run"),
            (Need::Command { line: "make all", cwd: Path::new("/") }, "ask ask run"),
            (Need::Command { line: "cargo test", cwd: root }, "ask ask run"),
        ] {
            assert_eq!(verdicts(&config, root, &grants, &need), expected);
        }
        config.decisions.enable = true;
        let make = Need::Command { line: "make", cwd: root };
        assert_eq!(verdicts(&config, root, &grants, &make), "ask ask ask");
    }
}
