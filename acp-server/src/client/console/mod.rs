//! The console: bare `coddy` on a terminal. This file has its state and its loop.

mod agent;
mod children;
mod input;
mod keys;
mod markdown;
mod modal;
pub(super) mod rows;
mod terminal;
mod transcript;
mod view;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::{SessionConfigOption, SessionId, SessionInfo};
use anyhow::{Context, bail};
use crossterm::event::EventStream;
use futures_util::StreamExt;
use futures_util::future::{LocalBoxFuture, OptionFuture};
use futures_util::stream::FuturesUnordered;
use ratatui::widgets::ListState;
use tokio::time::{Instant, sleep_until};

use self::agent::Reply;
use self::children::Children;
use self::input::Input;
use self::modal::Modal;
use self::terminal::Terminal;
pub use self::terminal::has_terminal;
use self::transcript::Transcript;
use super::{Backend, Connection};
use crate::acp::wire::Peer;
use crate::cli::SessionOptions;

/// The least time between two frames, so that a fast stream is drawn in batches.
const FRAME_GAP: Duration = Duration::from_millis(16);

/// Which session to open.
pub enum Start {
    New,
    Latest,
    Pick,
    Session(SessionId),
}

#[derive(Default)]
struct Console {
    peer: Arc<Peer>,
    /// The responses that are still to come.
    replies: FuturesUnordered<LocalBoxFuture<'static, Reply>>,
    cwd: PathBuf,
    /// The workspace or the host, for the footer.
    place: String,
    /// For the first session, if that is an old one.
    flags: Option<SessionOptions>,
    chat: Chat,
    is_opening: bool,
    /// The session of each prompt of ours that is open.
    turns: Vec<SessionId>,
    children: Children,
    /// The first is on the screen.
    modals: VecDeque<Modal>,
    picker: Option<Picker>,
    input: Input,
    /// Prompts that wait for a session to open.
    queue: VecDeque<String>,
    leaving: Leaving,
}

/// The session on the screen.
#[derive(Default)]
struct Chat {
    id: Option<SessionId>,
    transcript: Transcript,
    settings: Vec<SessionConfigOption>,
    context_percent: Option<u64>,
    /// What was said of the latest end, which each prompt that joined the turn reports.
    ending: String,
}

struct Picker {
    sessions: Vec<SessionInfo>,
    list: ListState,
}

#[derive(Default, PartialEq)]
enum Leaving {
    #[default]
    No,
    AtNextInterrupt,
    Now,
}

pub async fn run(
    backend: Backend,
    cwd: PathBuf,
    mut flags: SessionOptions,
    start: Start,
) -> anyhow::Result<ExitCode> {
    let place = match &backend {
        Backend::Local(..) => cwd.display().to_string(),
        Backend::Remote(remote, _) => {
            // Others share a host's session, so the host only lets this flag narrow an old one.
            flags.permission_mode = None;
            remote.url().to_string()
        }
    };
    let mut connection = Connection::open(backend);
    let (peer, flags) = (connection.peer.clone(), Some(flags));
    let mut console = Console { peer, cwd, place, flags, is_opening: true, ..Console::default() };
    console.greet(start);
    let ended = console.attend(&mut connection).await;
    connection.leave().await;
    ended.map(|()| ExitCode::SUCCESS)
}

impl Console {
    /// Sleeps until a key, a message or a signal comes. Nothing ticks.
    async fn attend(&mut self, connection: &mut Connection) -> anyhow::Result<()> {
        let mut stop = std::pin::pin!(crate::signals::stop_requested());
        let mut terminal = Terminal::take().context("cannot use the terminal")?;
        let mut events = EventStream::new();
        let (mut is_stale, mut next_frame) = (true, Instant::now());
        while self.leaving != Leaving::Now {
            let arms_at = self.modals.front().and_then(Modal::arms_at);
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = terminal::panicked() => bail!("the console closed after an internal error"),
                () = sleep_until(next_frame), if is_stale => {
                    terminal.draw(|frame| self.draw(frame))?;
                    (is_stale, next_frame) = (false, Instant::now() + FRAME_GAP);
                    continue;
                }
                event = events.next() => self.take_event(event.context("the terminal has gone")??),
                Some(reply) = self.replies.next() => self.take_reply(reply)?,
                message = connection.next() => self.take_message(message?),
                Some(()) = OptionFuture::from(arms_at.map(sleep_until)) => {
                    self.modals.iter_mut().take(1).for_each(Modal::arm);
                }
            }
            is_stale = true;
        }
        Ok(())
    }

    fn is_in_turn(&self) -> bool {
        self.chat.id.as_ref().is_some_and(|id| self.turns.contains(id))
    }
}
