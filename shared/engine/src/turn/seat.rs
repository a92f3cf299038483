//! Where one command runs: in which sandbox, if any, and with what more than that gives.

use std::path::Path;
use std::sync::Arc;

use coddy_store::TaskId;
use coddy_tools::fence::AtWork;
use coddy_tools::sandbox::{Confinement, Network};
use coddy_tools::trail::Watched;
use serde::de::{Deserialize, Deserializer, Error};

use super::{Turn, sandboxing};
use crate::permission::{Reach, only_looks};
use crate::session::Sandboxing;
use crate::session::sandboxes::{Lease, Visitor};

/// What programs print when they find no network, in lower case.
const NO_NETWORK: &str = "could not resolve,couldn't resolve,failure in name resolution,dns error,\
                          name or service not known,network is unreachable,eai_again,enotfound,\
                          enetunreach,econnrefused,connection refused,failed to connect,no such host";
const READ_ONLY: &str = "read-only file system,erofs,resource busy,ebusy";
const NO_HISTORY: &str = "fatal: bad object,fatal: unable to read,exists on disk";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    Network,
    Host,
}

impl Needs {
    /// Some models fill in every argument, so a word for nothing is nothing.
    pub fn read<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Self>, D::Error> {
        let word = Option::<String>::deserialize(value)?.unwrap_or_default();
        match word.trim().to_ascii_lowercase().as_str() {
            "" | "none" => Ok(None),
            "network" => Ok(Some(Self::Network)),
            "host" => Ok(Some(Self::Host)),
            _ => {
                Err(D::Error::custom("expected \"network\" or \"host\"; leave it out for neither"))
            }
        }
    }
}

/// The seat for which a line was let through that runs later.
#[derive(Clone, Copy)]
pub(crate) struct Judged {
    sandboxing: Sandboxing,
    lacks_undo: bool,
}

#[derive(Default)]
pub(crate) struct Seat {
    sandboxing: Sandboxing,
    needs: Option<Needs>,
    pub within: Option<Confinement>,
    /// For a sandbox on the user's files.
    lease: Option<Lease>,
    /// While it runs, if it can change the user's files.
    running: Option<Arc<AtWork>>,
    watched: Option<Watched>,
}

/// Until the result is dropped, what changes in the user's checkout may be the work of `line`,
/// which comes with the folder that it starts in. A hook or an MCP tool has none.
pub(crate) async fn watch_files(line: Option<(&str, &Path)>, turn: &Turn) -> Option<Watched> {
    let (trail, workspace) = (turn.session.trail()?, turn.session.workspace());
    let (line, cwd) = line.unwrap_or(("", workspace.root()));
    Box::pin(trail.watch(line, cwd, workspace.root(), &turn.config)).await
}

impl Seat {
    pub async fn take(needs: Option<Needs>, turn: &Turn) -> Self {
        Self::take_in(sandboxing::of(turn).await, needs, turn).await
    }

    /// One that lets the line reach no further than it was judged to.
    pub async fn retake(judged: Judged, turn: &Turn) -> Result<Self, String> {
        let mut seat = Self::take_in(judged.sandboxing, None, turn).await;
        match seat.reach() {
            _ if seat.sandboxing != judged.sandboxing => Err("its sandbox did not start".into()),
            Reach::WorkspaceForGood(why) if !judged.lacks_undo => Err(why.into()),
            _ => seat.confirm(turn).await.map(|()| seat),
        }
    }

    pub fn judged(&self) -> Judged {
        let lacks_undo = matches!(self.reach(), Reach::WorkspaceForGood(_));
        Judged { sandboxing: self.sandboxing, lacks_undo }
    }

    async fn take_in(mut sandboxing: Sandboxing, needs: Option<Needs>, turn: &Turn) -> Self {
        let mut lease = None;
        if sandboxing.is_on_users_files() && needs != Some(Needs::Host) {
            let (all, visitor) = (&turn.session.root().sandboxes, sandboxing::visitor(turn));
            match Box::pin(all.enter(&visitor, sandboxing == Sandboxing::ReadOnly)).await {
                Ok(entered) => lease = Some(entered),
                Err(why) => {
                    sandboxing::tell_user(turn, &why);
                    sandboxing = Sandboxing::None;
                }
            }
        }
        let network = if needs.is_some() { Network::Host } else { Network::Loopback };
        let within = match &lease {
            Some(lease) => Some(lease.sandbox.with(network)),
            None => turn.session.sandbox().map(|sandbox| sandbox.with(network)),
        };
        Self { sandboxing, needs, within, lease, running: None, watched: None }
    }

    pub fn reach(&self) -> Reach<'_> {
        match (self.sandboxing, self.needs) {
            (Sandboxing::None | Sandboxing::UnsealedCopy, _) => Reach::Unsealed,
            (Sandboxing::Copy, None) => Reach::Copy,
            (Sandboxing::Copy, Some(_)) => Reach::CopyAndNetwork,
            (_, Some(Needs::Host)) => Reach::Host,
            (_, Some(Needs::Network)) => Reach::WorkspaceAndNetwork,
            (_, None) => {
                let no_undo = self.lease.as_ref().and_then(|lease| lease.no_undo.as_deref());
                no_undo.map_or(Reach::Workspace, Reach::WorkspaceForGood)
            }
        }
    }

    /// Has what the line changes in the user's files kept for `/rewind`.
    pub async fn watch(&mut self, line: &str, cwd: &Path, turn: &Turn) {
        let is_read_only = self.sandboxing == Sandboxing::ReadOnly && self.within.is_some();
        let is_elsewhere = turn.session.copy().is_some();
        if !is_read_only && !is_elsewhere && !only_looks(line, cwd, &turn.config) {
            self.watched = watch_files(Some((line, cwd)), turn).await;
        }
    }

    /// Just before the command starts.
    pub async fn confirm(&mut self, turn: &Turn) -> Result<(), String> {
        if turn.cancel.is_cancelled() {
            return Err("The call was cancelled.".into());
        }
        let sandboxes = &turn.session.root().sandboxes;
        if self.within.is_none() || self.sandboxing == Sandboxing::Workspace {
            let who = if self.within.is_none() { AtWork::Host } else { AtWork::Command };
            self.running = Some(Box::pin(sandboxes.begin(who, &turn.session)).await);
        }
        let Some(lease) = &self.lease else { return Ok(()) };
        Box::pin(sandboxes.check(lease, &sandboxing::visitor(turn))).await
    }

    /// After a command that ran to its end. Outside the sandbox it can have made anything.
    pub async fn leave(mut self, turn: &Turn) {
        let sandboxes = &turn.session.root().sandboxes;
        if self.running.take().is_some() {
            Box::pin(sandboxes.look(&turn.session)).await;
        }
        if self.within.is_none() {
            sandboxes.note_write(turn.session.workspace().root()).await;
        }
    }

    /// Keeps the workspace guarded until the task, which the command has become, ends.
    pub fn keep_for(self, task: TaskId, turn: &Turn) {
        let Self { lease, mut running, watched, .. } = self;
        let Some(task) = turn.session.tasks.get(task) else { return };
        let is_fenced = lease.is_some();
        running.take_if(|_| !is_fenced);
        let (session, rules, config) =
            (turn.session.clone(), turn.rules.clone(), turn.config.clone());
        turn.session.spawn(async move {
            if running.is_some() {
                let sandboxes = &session.root().sandboxes;
                running.replace(sandboxes.begin(AtWork::Background, &session).await);
                sandboxes.look(&session).await;
            }
            task.finished().await;
            drop((lease, running, watched));
            if !is_fenced {
                return;
            }
            let (session, rules, config) = (session.root(), &rules, &config);
            let cancel = &session.closing;
            let visitor = Visitor { session, rules, config, cancel, is_in_chats_turn: false };
            session.sandboxes.settle(&visitor, false).await;
        });
    }

    /// For a command that failed with this output, if the sandbox may be why.
    pub fn hint(&self, output: &str) -> Option<&'static str> {
        let within = self.within.as_ref().filter(|it| it.sandbox.is_sealed())?;
        let output = output.to_ascii_lowercase();
        let says = |signs: &str| signs.split(',').any(|sign| output.contains(sign));
        if within.network == Network::Loopback && says(NO_NETWORK) {
            return Some("[The sandbox has no network. If it is needed, pass needs: \"network\".]");
        }
        if self.sandboxing.is_on_users_files() && says(NO_HISTORY) {
            return Some(
                "[git has a secret or denied file, so the sandbox hides its history. For git, \
                 pass needs: \"host\".]",
            );
        }
        says(READ_ONLY).then_some(match self.sandboxing {
            Sandboxing::Copy => "[The sandbox lets commands change only your copy and /tmp.]",
            _ => "[The sandbox keeps that path as it is. If it must change, pass needs: \"host\".]",
        })
    }
}
