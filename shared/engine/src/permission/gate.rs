//! The decision whether a call runs, asks or is refused. It has no effects.

use std::path::Path;

use coddy_catalog::{Tool, any_matches};
use coddy_config::{Config, PermissionMode};
use coddy_store::{Grant, WorkflowProposal};
use coddy_tools::shell::CommandLine;
use coddy_tools::{Access, Relocation, Workspace};

/// A hook's word on a call that it did not block.
pub(crate) enum HookPermission {
    Allow,
    Ask(String),
    /// It comes from coddy itself, in place of any hook's, and asks for just this reason.
    Insist(&'static str),
}

/// What a call needs to be allowed to do.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Nothing,
    /// A person's yes, in every mode, for this reason.
    Consent(&'static str),
    /// A person's yes, outside bypass, for this reason.
    Approval(&'static str),
    /// The same, to run this script.
    Workflow(&'a WorkflowProposal),
    Read(&'a Path, Access),
    Write(&'a Path, Access),
    /// A move or a deletion, which writes each path that it touches.
    Relocate(&'a Relocation),
    Command {
        line: &'a str,
        cwd: &'a Path,
        reach: Reach<'a>,
    },
}

/// How far the effects of a command can go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reach<'a> {
    /// It is sealed in a copy.
    Copy,
    CopyAndNetwork,
    /// It is sealed in the workspace, which is read-only or has a snapshot.
    Workspace,
    /// It is sealed in the workspace, which has no snapshot, for this reason.
    WorkspaceForGood(&'a str),
    WorkspaceAndNetwork,
    /// It asks to run outside the session's sandbox.
    Host,
    /// The session has no sandbox, or none that seals.
    Unsealed,
}

const WORKFLOW: &str = "it starts subagents by a script; a yes allows no command and no landing";
const IN_COPY: &str = "it runs in a sandboxed copy, not in your folder";
const COPY_NETWORK: &str = "it needs the network; it runs in a sandboxed copy";
const NETWORK: &str = "it needs the network; its files stay sandboxed";
const HOST: &str = "it needs the host, so it runs outside the sandbox";
const HOST_IN_PLAN: &str = "it needs the host, where plan mode cannot keep it from changing files";
const UNSEALED_IN_PLAN: &str = "plan mode has no sandbox here to keep it from changing files";

/// Allowlist entries that change nothing, whichever of the arguments that an entry covers follow.
const LOOKING: &str = "cat,cd,cut,diff,du,echo,file,find,grep,head,ls,nl,pwd,rg,stat,tail,tr,true,\
                       wc,which,git blame,git diff,git grep,git log,git ls-files,git rev-parse,\
                       git show,git status";

pub(crate) fn only_looks(line: &str, cwd: &Path, config: &Config) -> bool {
    let user_home = config.home.user.as_deref();
    CommandLine::parse(line).is_covered(LOOKING.split(','), cwd, user_home, &|_| false)
}

impl<'a> Need<'a> {
    pub fn path(&self) -> Option<&'a Path> {
        if let Self::Read(path, _) | Self::Write(path, _) = self { Some(path) } else { None }
    }

    pub fn written(&self) -> Vec<&'a Path> {
        match *self {
            Self::Write(path, _) => vec![path],
            Self::Relocate(call) => call.touches().iter().map(|touch| &*touch.path).collect(),
            _ => Vec::new(),
        }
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
    /// The session is in plan mode.
    pub plans: bool,
    /// Its files are a copy in a sandbox that seals.
    pub is_in_sealed_copy: bool,
    /// Neither its definition nor an ancestor's names `permission_mode: ask`.
    pub takes_standing_choice: bool,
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
            Need::Relocate(call) => self.relocation(call),
            Need::Consent(why) => ask(why),
            Need::Command { .. } if self.config.decisions.enable => {
                ask("decisions.enable is on, and coddy has no such check")
            }
            Need::Command { line, cwd, reach } if self.may_spoil_plan(line, cwd, reach) => {
                ask(if reach == Reach::Host { HOST_IN_PLAN } else { UNSEALED_IN_PLAN })
            }
            _ if self.mode == PermissionMode::Bypass => Verdict::Allow,
            Need::Approval(why) => ask(why),
            Need::Workflow(_)
                if any_matches(&self.config.tools.allow, Tool::RunWorkflow.name()) =>
            {
                Verdict::Allow
            }
            Need::Workflow(_) => ask(WORKFLOW),
            Need::Write(_, Access::Ordinary) if self.mode >= PermissionMode::AcceptEdits => {
                Verdict::Allow
            }
            Need::Write(_, Access::Ordinary) if self.is_in_sealed_copy => self.in_sealed_copy(None),
            Need::Write(path, Access::Ordinary) => {
                self.unless_granted(Grant::Write(path.into()), None)
            }
            Need::Read(path, Access::Guarded(why)) => {
                self.unless_granted(Grant::Read(path.into()), Some(why))
            }
            // Each such write can widen the agent's own powers, so each is looked at.
            Need::Write(_, Access::Guarded(why)) => ask(format!("the path is {why}")),
            Need::Command { line, cwd, reach } => self.command(line, cwd, reach),
        }
    }

    /// A hook can add a prompt in any mode. It lifts no refusal, and only an everyday prompt.
    pub fn judge_after_hooks(&self, need: &Need<'_>, hook: Option<&HookPermission>) -> Verdict {
        match (self.judge(need), hook) {
            (refusal @ Verdict::Refuse(_), _) => refusal,
            (_, Some(HookPermission::Ask(why))) => ask(format!("a hook asks: {why}")),
            (_, Some(HookPermission::Insist(why))) => ask(*why),
            (_, Some(HookPermission::Allow)) if self.is_everyday(need) => Verdict::Allow,
            (verdict, _) => verdict,
        }
    }

    fn is_everyday(&self, need: &Need<'_>) -> bool {
        match *need {
            // A hook in a copy may be running the child's own code.
            Need::Read(..) => !self.is_in_sealed_copy,
            Need::Write(_, Access::Ordinary) => true,
            Need::Relocate(call) => {
                call.loss().is_none()
                    && call.touches().iter().all(|it| it.access == Access::Ordinary)
            }
            Need::Command { line, cwd, reach } => {
                reach != Reach::CopyAndNetwork
                    && !self.config.decisions.enable
                    && !self.may_spoil_plan(line, cwd, reach)
            }
            _ => false,
        }
    }

    /// The strictest verdict on its paths. Leave to write one of them is no leave to take it away.
    fn relocation(&self, call: &Relocation) -> Verdict {
        let mut guarded = None;
        for touch in call.touches() {
            match touch.access {
                Access::Sealed(_) => return self.judge(&Need::Write(&touch.path, touch.access)),
                Access::Guarded(why) => _ = guarded.get_or_insert((&touch.shown, why)),
                Access::Ordinary => {}
            }
        }
        match (guarded, call.loss()) {
            _ if self.mode == PermissionMode::Bypass => Verdict::Allow,
            (Some((path, why)), None) => ask(format!("{path} is {why}")),
            (Some((path, why)), Some(loss)) => ask(format!("{path} is {why}, and {loss}")),
            (None, None) if self.mode >= PermissionMode::AcceptEdits => Verdict::Allow,
            // In a copy, a command that deletes would run unasked too.
            (None, _) if self.is_in_sealed_copy && self.mode == PermissionMode::Sandbox => {
                Verdict::Allow
            }
            (None, loss) if self.is_in_sealed_copy => self.in_sealed_copy(loss),
            (None, loss) => Verdict::Ask { reason: loss.map(Into::into), offers: Vec::new() },
        }
    }

    fn may_spoil_plan(&self, line: &str, cwd: &Path, reach: Reach<'_>) -> bool {
        self.plans
            && matches!(reach, Reach::Host | Reach::Unsealed)
            && !only_looks(line, cwd, self.config)
    }

    fn in_sealed_copy(&self, reason: Option<&str>) -> Verdict {
        let offers = Vec::from_iter(self.takes_standing_choice.then_some(Grant::SandboxedCopies));
        if offers.iter().any(|grant| self.grants.contains(grant)) {
            return Verdict::Allow;
        }
        Verdict::Ask { reason: reason.map(Into::into), offers }
    }

    fn unless_granted(&self, grant: Grant, reason: Option<&str>) -> Verdict {
        if self.grants.contains(&grant) {
            return Verdict::Allow;
        }
        Verdict::Ask { reason: reason.map(|why| format!("the path is {why}")), offers: vec![grant] }
    }

    fn command(&self, line: &str, cwd: &Path, reach: Reach<'_>) -> Verdict {
        match reach {
            // An allowed line would run code that nobody has reviewed.
            Reach::CopyAndNetwork => return ask(COPY_NETWORK),
            Reach::Copy | Reach::Workspace if self.mode == PermissionMode::Sandbox => {
                return Verdict::Allow;
            }
            _ => {}
        }
        let Verdict::Ask { reason: place, offers } = self.unless_listed(line, cwd) else {
            return Verdict::Allow;
        };
        let with_place = |why: &str| match &place {
            Some(place) => format!("{why}; {place}"),
            None => why.to_owned(),
        };
        match reach {
            Reach::Copy => self.in_sealed_copy(Some(IN_COPY)),
            // A grant for the line would also let it out of the sandbox, which was not asked.
            Reach::CopyAndNetwork | Reach::WorkspaceAndNetwork => ask(with_place(NETWORK)),
            Reach::WorkspaceForGood(why) => ask(format!("/undo could not take it back: {why}")),
            Reach::Host => Verdict::Ask { reason: Some(with_place(HOST)), offers },
            Reach::Workspace | Reach::Unsealed => Verdict::Ask { reason: place, offers },
        }
    }

    fn unless_listed(&self, line: &str, cwd: &Path) -> Verdict {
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
        let is_exact = cwd == root && self.config.tools.exact_commands.iter().any(|it| it == line);
        if is_exact || self.grants.contains(&exact) || is_covered_by(&mut allowed) {
            return Verdict::Allow;
        }
        let programs = parsed.program_grants().filter(|entries| is_covered_by(&mut entries.iter()));
        let workspace = self.chat_root.to_owned();
        let programs = programs.map(|entries| Grant::Programs { entries, workspace });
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

/// A prompt that offers no standing choice.
fn ask(reason: impl Into<String>) -> Verdict {
    Verdict::Ask { reason: Some(reason.into()), offers: Vec::new() }
}

#[cfg(test)]
mod tests;
