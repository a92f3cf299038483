//! `coddy` in a pseudo-terminal, and the screen that a person would see there.

use std::num::NonZeroU16;

use pty_process::{Command, OwnedWritePty, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::sandbox::{CODDY, Sandbox};
use super::wait::{DEADLINE, within_deadline};
use super::world::Exit;

pub struct Console {
    pub process: Child,
    terminal: watch::Sender<Terminal>,
    keyboard: OwnedWritePty,
    reading: AbortOnDropHandle<()>,
}

type Terminal = vt100::Parser<Past>;

/// What is no longer on the screen.
#[derive(Default)]
pub struct Past {
    pub scrollback: String,
    pub bells: usize,
    capture: vt100::capture::BasicFormattedCaptureState,
}

impl vt100::Callbacks for Past {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn on_scroll(&mut self, row: vt100::capture::RowContents<'_>, is_alternate: bool) {
        if !is_alternate {
            let mut styled = String::new();
            row.write_formatted_basic(&mut styled, &mut self.capture).unwrap();
            self.scrollback.extend(vt100::capture::basic_formatted_to_plain(&styled));
        }
    }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

impl Console {
    /// On a screen of 80 columns and 24 rows.
    pub fn start(sandbox: &Sandbox, flags: &[String]) -> Self {
        let (pty, device) = pty_process::open().unwrap();
        pty.resize(Size::new(24, 80)).unwrap();
        let command = Command::new(CODDY).args(flags).env_clear().envs(&sandbox.variables);
        let process =
            command.current_dir(&sandbox.workspace).kill_on_drop(true).spawn(device).unwrap();
        let (mut output, keyboard) = pty.into_split();
        let terminal = watch::Sender::new(Terminal::new_with_callbacks(
            cells(24),
            cells(80),
            0,
            Past::default(),
        ));
        let shown = terminal.clone();
        let reading = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut bytes = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut bytes).await {
                shown.send_modify(|terminal| terminal.process(&bytes[..count]));
            }
        }));
        Self { process, terminal, keyboard, reading }
    }

    pub async fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).await.unwrap();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.terminal.send_modify(|terminal| terminal.set_size(cells(rows), cells(columns)));
        self.keyboard.resize(Size::new(rows, columns)).unwrap();
    }

    /// Waits until the text on the screen passes a check.
    pub async fn until(&self, what: &str, passes: impl Fn(&str) -> bool) {
        self.until_all(what, |_, screen| passes(screen)).await;
    }

    pub async fn until_all(&self, what: &str, passes: impl Fn(&Past, &str) -> bool) {
        let mut changes = self.terminal.subscribe();
        let change = changes.wait_for(|terminal| passes(terminal.callbacks(), &text(terminal)));
        let has_passed = tokio::time::timeout(DEADLINE, change).await.is_ok();
        let screen = text(&self.terminal.borrow());
        assert!(has_passed, "gave up waiting for {what} on this screen:\n{screen}");
    }

    /// Waits for the end, and checks that the terminal is as it was found.
    pub async fn exit(&mut self) -> Exit {
        let status = within_deadline("the console to exit", self.process.wait()).await.unwrap();
        within_deadline("its last output", &mut self.reading).await.unwrap();
        let terminal = self.terminal.borrow();
        let screen = terminal.screen();
        let modes = [screen.alternate_screen(), screen.bracketed_paste(), screen.hide_cursor()];
        assert_eq!(modes, [false; 3], "the terminal was not restored");
        Exit { status: status.code(), stdout: text(&terminal), stderr: String::new() }
    }
}

fn text(terminal: &Terminal) -> String {
    let screen = terminal.screen();
    let rows = screen.rows(0, screen.size().1.get());
    rows.map(|row| format!("{}\n", row.trim_end())).collect()
}
