//! Takes the terminal, and gives it back however the console ends.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute, queue};
use ratatui::layout::Size;
use ratatui::text::Line;
use tokio::sync::Notify;

use super::painter::{ERASE, Painter};
use crate::logging;

static PANIC: Notify = Notify::const_new();
static HAS_WHOLE_SCREEN: AtomicBool = AtomicBool::new(false);

/// For a terminal that does not tell its size.
const USUAL_SIZE: Size = Size::new(80, 24);

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Resolves after a panic in any task, when the screen is no longer ours.
pub async fn panicked() {
    PANIC.notified().await;
}

#[derive(Default)]
pub struct Frame {
    /// Printed once, above the live rows.
    pub finished: Vec<Line<'static>>,
    /// No more than the screen has.
    pub live: Vec<Line<'static>>,
    /// It goes on the alternate screen, which leaves the scrollback as it is.
    pub is_whole_screen: bool,
    pub rings: bool,
}

impl Frame {
    pub fn whole_screen(live: Vec<Line<'static>>) -> Self {
        Self { live, is_whole_screen: true, ..Self::default() }
    }
}

pub struct Terminal {
    painter: Painter,
    size: Size,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let taken = Self { painter: Painter::default(), size: Size::ZERO };
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            PANIC.notify_one();
        }));
        logging::hold();
        prepare().map(|()| taken)
    }

    /// To another program, until `guest` has ended.
    pub async fn lend<T>(&mut self, guest: impl Future<Output = T>) -> io::Result<T> {
        restore();
        let value = guest.await;
        self.size = Size::ZERO;
        prepare().map(|()| value)
    }

    pub fn draw(&mut self, lay_out: impl FnOnce(Size) -> Frame) -> io::Result<()> {
        let size = match terminal::size() {
            Ok((width @ 1.., height @ 1..)) => Size::new(width, height),
            _ => USUAL_SIZE,
        };
        let (frame, mut bytes, mut rows) = (lay_out(size), Vec::new(), String::new());
        queue!(bytes, BeginSynchronizedUpdate)?;
        let had_whole_screen = HAS_WHOLE_SCREEN.swap(frame.is_whole_screen, Ordering::Relaxed);
        match (had_whole_screen, frame.is_whole_screen) {
            (false, true) => queue!(bytes, Print(ERASE), EnterAlternateScreen)?,
            (true, false) => queue!(bytes, LeaveAlternateScreen)?,
            _ => {}
        }
        if frame.is_whole_screen {
            queue!(bytes, cursor::MoveTo(0, 0))?;
        }
        let is_resized = std::mem::replace(&mut self.size, size) != size;
        if is_resized || had_whole_screen != frame.is_whole_screen {
            self.painter.erase(&mut rows);
        }
        self.painter.print(&mut rows, &frame.finished);
        self.painter.paint(&mut rows, &frame.live, size.width);
        rows.extend(frame.rings.then_some('\x07'));
        queue!(bytes, Print(rows), EndSynchronizedUpdate)?;
        let mut stdout = io::stdout().lock();
        stdout.write_all(&bytes).and_then(|()| stdout.flush())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
        logging::release();
    }
}

fn prepare() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnableBracketedPaste, cursor::Hide)
}

fn restore() {
    // Doing it twice would erase a panic's message.
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        if HAS_WHOLE_SCREEN.swap(false, Ordering::Relaxed) {
            let _ = execute!(io::stdout(), LeaveAlternateScreen);
        }
        let _ = execute!(io::stdout(), Print(ERASE), DisableBracketedPaste, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
