//! The console: bare `coddy` on a terminal. This file has its state and its loop.
//!
//! Keys (`keys`), the agent's messages (`incoming`) and its replies (`agent`) change the state,
//! and `layout` turns that into rows. What is finished is printed once, into the terminal's own
//! scrollback. Only the rows below it are drawn again. `views` take the whole screen.

mod agent;
mod asks;
mod call;
mod chat;
mod commands;
mod incoming;
mod input;
mod keys;
mod layout;
mod markdown;
mod page;
mod painter;
pub(super) mod rows;
mod settings;
mod task_rows;
mod tasks;
mod terminal;
mod transcript;
mod views;

use std::collections::VecDeque;
use std::future::ready;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::SessionId;
use anyhow::{Context, bail};
use coddy_config::text::{printable, shell_word};
use coddy_config::{ConfigSource, Env, Overrides};
use crossterm::event::EventStream;
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use ratatui::text::Line;
use tokio::time::{Instant, sleep_until};

use self::agent::{Agent, Change};
use self::asks::Asks;
use self::chat::Chat;
use self::input::{Draft, History, Menu, Picker, Prompt};
use self::tasks::Tasks;
use self::terminal::Terminal;
pub use self::terminal::has_terminal;
use self::views::View;
use super::{Backend, Connection};
use crate::cli::SessionOptions;
use crate::signals::stop_requested;

/// The least time between two frames, so that a fast stream is drawn in batches. Keys do not wait.
const FRAME_GAP: Duration = Duration::from_millis(16);
/// How often the time that a turn has taken is drawn.
const TICK: Duration = Duration::from_secs(1);

/// Which session to open.
pub enum Start {
    New,
    Latest,
    Pick,
    Session(SessionId),
}

struct Console {
    agent: Agent,
    /// Of the machine that the console runs on.
    source: Arc<ConfigSource>,
    cwd: PathBuf,
    /// Its address, for a remote console.
    host: Option<String>,
    is_cut_off: bool,
    /// For the first session, if that is an old one.
    flags: Option<SessionOptions>,
    chat: Chat,
    is_opening: bool,
    /// The session and the start of each prompt of ours that is open.
    turns: Vec<(SessionId, Instant)>,
    /// Prompts that wait for a session to open.
    queue: VecDeque<Prompt>,
    tasks: Tasks,
    asks: Asks,
    draft: Draft,
    menu: Menu,
    picker: Option<Picker>,
    /// The last is on the screen, in place of the chat.
    views: Vec<View>,
    confirmation: Option<Confirmation>,
    /// Shown until the next key.
    remark: Option<String>,
    /// Finished lines that the terminal has not got yet.
    scrollback: Vec<Line<'static>>,
    next: Next,
}

/// A question that `y` answers, and any other key drops.
struct Confirmation {
    question: String,
    deed: Change,
}

/// What the loop is to do.
#[derive(PartialEq)]
enum Next {
    GoOn,
    QuitAtInterrupt,
    OpenEditor,
    Quit,
    Fail(String),
}

pub async fn run(
    backend: Backend,
    (env, places): (Env, Overrides),
    cwd: PathBuf,
    mut flags: SessionOptions,
    start: Start,
) -> anyhow::Result<ExitCode> {
    let (source, host, folder) = match &backend {
        Backend::Local(engine, _) => (engine.config_source().clone(), None, cwd.as_path()),
        Backend::Remote(remote, terms) => {
            // Others share a host's session, so the host only lets this flag narrow an old one.
            flags.permission_mode = None;
            let source = Arc::new(ConfigSource::new(env, places)?);
            (source, Some(remote.url().to_string()), terms.folder(&cwd))
        }
    };
    let history = History::of(source.clone(), host.as_deref(), folder);
    let mut connection = Connection::open(backend);
    let mut console = Console {
        agent: Agent::new(connection.peer.clone()),
        source,
        cwd,
        host,
        is_cut_off: false,
        flags: Some(flags),
        chat: Chat::default(),
        is_opening: true,
        turns: Vec::new(),
        queue: VecDeque::new(),
        tasks: Tasks::default(),
        asks: Asks::default(),
        draft: Draft::new(history),
        menu: Menu::default(),
        picker: None,
        views: Vec::new(),
        confirmation: None,
        remark: None,
        scrollback: Vec::new(),
        next: Next::GoOn,
    };
    chat::greet(&mut console, start);
    let ended = console.attend(&mut connection).await;
    connection.leave().await;
    if let Some(command) = console.command_to_resume() {
        let _ = writeln!(std::io::stdout(), "To go on with this chat: {}", printable(&command));
    }
    ended.map(|()| ExitCode::SUCCESS)
}

impl Console {
    /// Sleeps until a key, a message or a signal comes. Outside a turn, nothing ticks.
    async fn attend(&mut self, connection: &mut Connection) -> anyhow::Result<()> {
        let mut stop = std::pin::pin!(stop_requested());
        let mut terminal = Terminal::take().context("cannot use the terminal")?;
        let (mut events, mut outage) = (EventStream::new(), connection.outage.clone());
        let (mut is_stale, mut next_frame) = (true, Instant::now());
        loop {
            match &self.next {
                Next::Quit => break,
                Next::Fail(why) => bail!("{why}"),
                Next::OpenEditor => {
                    // Or it would take the editor's keys.
                    drop(events);
                    let text = self.draft.text();
                    match terminal.lend(input::edit(&text, self.source.env())).await? {
                        Ok(text) => self.draft.set(&text),
                        Err(error) => {
                            self.remark = Some(format!("{error:#}"));
                            // A Ctrl-C that ended the editor was not meant for the console.
                            stop.set(stop_requested());
                        }
                    }
                    (events, self.next) = (EventStream::new(), Next::GoOn);
                }
                Next::GoOn | Next::QuitAtInterrupt => {}
            }
            let is_due = is_stale && Instant::now() >= next_frame;
            let tick = self.turn_began().map(|_| next_frame + TICK);
            let arms_at = self.asks.arms_at();
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = terminal::panicked() => bail!("the console closed after an internal error"),
                event = events.next() => {
                    keys::take(self, event.context("the terminal has gone")??);
                    next_frame = Instant::now();
                }
                () = ready(()), if is_due => {
                    terminal.draw(|size| layout::frame(self, size))?;
                    (is_stale, next_frame) = (false, Instant::now() + FRAME_GAP);
                    continue;
                }
                Some(()) = OptionFuture::from(arms_at.map(sleep_until)) => self.asks.arm(),
                Some(change) = self.agent.next_reply() => change(self),
                message = connection.next() => incoming::take(self, message?),
                Ok(()) = outage.changed() => {
                    self.is_cut_off = *outage.borrow();
                    // A host that has restarted does not tell what ended with it.
                    views::list_tasks(self, |_| {});
                }
                () = sleep_until(next_frame), if is_stale => {}
                Some(()) = OptionFuture::from(tick.map(sleep_until)) => {}
            }
            is_stale = true;
        }
        // A terminal that has hung up takes nothing more.
        let _ = terminal.draw(|size| layout::last_frame(self, size));
        Ok(())
    }

    /// `None` unless a prompt of ours is open in the chat.
    fn turn_began(&self) -> Option<Instant> {
        let id = self.chat.id.as_ref()?;
        self.turns.iter().find(|(session, _)| session == id).map(|(_, began)| *began)
    }

    fn confirm(&mut self, question: String, deed: impl FnOnce(&mut Self) + 'static) {
        self.confirmation = Some(Confirmation { question, deed: Box::new(deed) });
    }

    fn quit(&mut self) {
        let tasks = match self.tasks.at_work() {
            0 => return self.next = Next::Quit,
            1 => "1 task is".to_owned(),
            count => format!("{count} tasks are"),
        };
        let fate = if self.host.is_some() { "go on at the host" } else { "be stopped" };
        self.confirm(format!("{tasks} at work, and will {fate}. Quit?"), |console| {
            console.next = Next::Quit;
        });
    }

    fn command_to_resume(&self) -> Option<String> {
        let id = self.chat.id.as_ref().filter(|_| self.chat.is_stored)?;
        let host = self.host.as_ref().map(|host| format!(" --remote {}", shell_word(host)));
        Some(format!("coddy{} --resume {id}", host.unwrap_or_default()))
    }
}
