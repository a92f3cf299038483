//! The sandboxes on the user's own files, which a chat shares with its children that are not
//! isolated, and the snapshots that let `/undo` take back what commands did in them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use coddy_catalog::Rules;
use coddy_config::{Config, Mode, PermissionMode};
use coddy_tools::fence::{AtWork, Fence, RestorePoint};
use coddy_tools::sandbox::Sandbox;
use tokio::sync::{Mutex, OnceCell};
use tokio_util::sync::CancellationToken;

use super::Session;

/// After more writes than this between two commands, the whole workspace is looked through.
const MAX_NOTED_WRITES: usize = 256;
/// Of what one command has planted. The rest is counted.
const MAX_TOLD: usize = 5;

/// Where a session's commands run, unless one says that it needs more.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sandboxing {
    #[default]
    None,
    UnsealedCopy,
    Copy,
    Workspace,
    ReadOnly,
}

impl Sandboxing {
    pub fn is_on_users_files(self) -> bool {
        matches!(self, Self::Workspace | Self::ReadOnly)
    }
}

/// What a model has been told of that, since its session came into `mode`.
pub(crate) struct ToldOfSandbox {
    pub mode: Mode,
    pub in_frame: Sandboxing,
    pub last: Sandboxing,
}

#[derive(Default)]
pub(crate) struct Sandboxes {
    state: Mutex<State>,
    /// Each command that is about to run, or runs, holds a clone.
    in_use: Arc<()>,
    recovered: OnceCell<()>,
}

#[derive(Default)]
struct State {
    open: Vec<Open>,
    /// The chat's running turn has used one, and its changes are to be undone as a whole.
    is_held_by_turn: bool,
    /// The commands that can change the files.
    running: Vec<Weak<AtWork>>,
}

struct Open {
    fence: Fence,
    /// The chat's turn in which it was made ready. `None` while it rests.
    turn: Option<u32>,
    /// With the reason why there is none. A read-only sandbox needs none.
    restore_point: Option<Result<RestorePoint, String>>,
    /// What coddy has changed since the last command.
    written: Vec<PathBuf>,
}

/// Who wants a sandbox, and with what.
pub(crate) struct Visitor<'a> {
    pub session: &'a Session,
    pub rules: &'a Arc<Rules>,
    pub config: &'a Arc<Config>,
    pub cancel: &'a CancellationToken,
    pub is_in_chats_turn: bool,
}

/// Keeps a sandbox ready, and its snapshot open.
pub(crate) struct Lease {
    pub sandbox: Arc<Sandbox>,
    /// Why what a command does here could not be undone.
    pub no_undo: Option<String>,
    _in_use: Arc<()>,
}

impl Sandboxes {
    /// Starts the sandbox if need be. Once a turn it surveys the workspace and takes a snapshot.
    pub async fn enter(&self, visitor: &Visitor<'_>, is_read_only: bool) -> Result<Lease, String> {
        let (mut state, workspace) = (self.state.lock().await, visitor.session.workspace());
        state.is_held_by_turn |= visitor.is_in_chats_turn;
        let known = state.open.iter().position(|open| {
            let layout = open.fence.sandbox.layout();
            layout.files == workspace.root() && layout.is_read_only == is_read_only
        });
        if known.is_none() {
            let fence = Fence::start(workspace, is_read_only, visitor.config).await;
            let fence = fence.map_err(|error| format!("the sandbox did not start: {error}"))?;
            state.open.push(Open { fence, turn: None, restore_point: None, written: Vec::new() });
        }
        let at = known.unwrap_or(state.open.len() - 1);
        let turn = *visitor.session.root().notes.turn.lock();
        if state.open[at].turn != Some(turn) {
            state.look(visitor.session).await;
        }
        let (at_work, open) = (state.at_work(), &mut state.open[at]);
        if open.turn != Some(turn) {
            open.make_ready(visitor, at_work).await?;
            open.turn = Some(turn).filter(|_| !visitor.cancel.is_cancelled());
        }
        Ok(Lease {
            sandbox: open.fence.sandbox.clone(),
            no_undo: open.restore_point.as_ref().and_then(|it| it.as_ref().err().cloned()),
            _in_use: self.in_use.clone(),
        })
    }

    /// What changes is put down to `who`, until the result is dropped and [`Self::look`] follows.
    pub async fn begin(&self, who: AtWork, session: &Session) -> Arc<AtWork> {
        let (mut state, running) = (self.state.lock().await, Arc::new(who));
        state.running.push(Arc::downgrade(&running));
        state.look(session).await;
        running
    }

    /// After a command.
    pub async fn look(&self, session: &Session) {
        self.state.lock().await.look(session).await;
    }

    /// Before and after a file tool writes.
    pub async fn look_at(&self, path: &Path, is_written: bool) {
        let state = self.state.lock().await;
        for point in state.open.iter().filter_map(Open::restore_point) {
            point.look_at(path, is_written);
        }
    }

    /// Just before a command starts, since a prompt may have waited for long.
    pub async fn check(&self, lease: &Lease, visitor: &Visitor<'_>) -> Result<(), String> {
        let is_leased = |open: &&mut Open| Arc::ptr_eq(&open.fence.sandbox, &lease.sandbox);
        let mut state = self.state.lock().await;
        let open = state.open.iter_mut().find(is_leased).ok_or("the sandbox is closed")?;
        let written = std::mem::take(&mut open.written);
        let mut checked = open.fence.check(written, visitor.rules, visitor.config).await;
        // In the other modes a person sees each line, or has chosen to guard nothing.
        if checked.is_ok() && visitor.session.root().permission_mode() == PermissionMode::Sandbox {
            checked = open.fence.mask_histories(visitor.config).await;
        }
        checked.inspect_err(|_| open.turn = None).map_err(cannot_guard)
    }

    /// Something that may be a secret or a repository has been written at `path`, or under it.
    pub async fn note_write(&self, path: &Path) {
        for open in &mut self.state.lock().await.open {
            open.written.push(path.to_owned());
            if open.written.len() > MAX_NOTED_WRITES {
                open.written = vec![open.fence.sandbox.layout().files.clone()];
            }
        }
    }

    /// After a turn or a background command. Stores the changes, unless more are to come.
    pub async fn settle(&self, visitor: &Visitor<'_>, ends_chats_turn: bool) {
        let mut state = self.state.lock().await;
        state.is_held_by_turn &= !ends_chats_turn;
        state.look(visitor.session).await;
        let at_work = state.at_work();
        let is_idle = !state.is_held_by_turn
            && at_work != AtWork::Background
            && Arc::strong_count(&self.in_use) == 1;
        for open in &mut state.open {
            if is_idle {
                open.keep_changes(visitor.session, visitor.config).await;
                open.fence.rest();
                open.turn = None;
            } else if ends_chats_turn && open.restore_point().is_some() {
                // `/undo` is to work now, and what still runs must stay covered.
                open.renew_restore_point(visitor, at_work).await;
            }
        }
    }

    /// Stores the changes so far, so that a landing is undone by itself and not as a command's work.
    pub async fn before_landing(&self, session: &Session, config: &Arc<Config>) {
        let mut state = self.state.lock().await;
        state.look(session).await;
        if Arc::strong_count(&self.in_use) == 1 {
            for open in &mut state.open {
                open.keep_changes(session, config).await;
                open.turn = None;
            }
        }
    }

    /// Stores what commands changed in a turn during which coddy was killed, and sees to what
    /// has gone on since the last turn.
    pub async fn recover(&self, chat: &Session, config: &Arc<Config>) {
        let recover = || async { Fence::recover(&chat.workspace(), config).await };
        self.recovered.get_or_init(|| Box::pin(recover())).await;
        Box::pin(self.look(chat)).await;
    }

    pub(super) async fn close(&self, chat: &Session) {
        let mut state = self.state.lock().await;
        for open in &state.open {
            open.fence.sandbox.close().await;
        }
        state.look(chat).await;
        for mut open in state.open.drain(..) {
            open.fence.rest();
        }
    }
}

impl State {
    fn at_work(&self) -> AtWork {
        let has_daemon = |open: &Open| {
            !open.fence.sandbox.layout().is_read_only && open.fence.sandbox.has_processes()
        };
        match self.running.iter().filter_map(|it| Some(*it.upgrade()?)).max() {
            Some(who) => who,
            None if self.open.iter().any(has_daemon) => AtWork::Background,
            None => AtWork::User,
        }
    }

    /// Notes who has changed what, and tells of settings that a command has planted.
    async fn look(&mut self, session: &Session) {
        self.running.retain(|it| it.strong_count() > 0);
        let next = self.at_work();
        for open in &mut self.open {
            let Some(point) = open.restore_point() else { continue };
            let found = point.look(next, [open.fence.fixed(), open.written.clone()].concat()).await;
            open.written.extend(found.to_guard);
            if !found.disabled.is_empty() {
                let mut told = Vec::from_iter(found.disabled.iter().map(ToString::to_string));
                let more = told.split_off(told.len().min(MAX_TOLD)).len();
                told.extend((more > 0).then(|| format!("So it is with {more} more.")));
                _ = session.tell_once(&told.join("\n"));
                _ = session.bundle.leave_note(&told.join("\n"));
            }
        }
    }
}

impl Open {
    fn restore_point(&self) -> Option<&RestorePoint> {
        self.restore_point.as_ref()?.as_ref().ok()
    }

    async fn make_ready(&mut self, visitor: &Visitor<'_>, at_work: AtWork) -> Result<(), String> {
        self.written.clear();
        self.fence.survey(visitor.rules, visitor.config).await.map_err(cannot_guard)?;
        if !self.fence.sandbox.layout().is_read_only {
            self.renew_restore_point(visitor, at_work).await;
        }
        Ok(())
    }

    async fn renew_restore_point(&mut self, visitor: &Visitor<'_>, at_work: AtWork) {
        self.keep_changes(visitor.session, visitor.config).await;
        let Visitor { session, rules, config, cancel, .. } = *visitor;
        let (root, fixed) = (self.fence.sandbox.layout().files.clone(), self.fence.fixed());
        let taken = async {
            let point =
                RestorePoint::take(session.root().id(), &root, &fixed, at_work, config, cancel)
                    .await?;
            self.fence.fix(&point.too_large, rules, config).await.map(|()| point)
        };
        let taken = taken.await.map_err(|error| format!("no snapshot was taken: {error}"));
        self.restore_point = Some(taken);
    }

    async fn keep_changes(&mut self, session: &Session, config: &Arc<Config>) {
        if let Some(Ok(point)) = self.restore_point.take()
            && let Err(error) = point.keep_changes(config).await
        {
            _ = session.tell_once(&format!(
                "What commands changed could not be stored for /undo, and coddy will try again \
                 before the next one: {error}"
            ));
        }
    }
}

fn cannot_guard(error: std::io::Error) -> String {
    format!("the workspace cannot be guarded: {error}")
}
