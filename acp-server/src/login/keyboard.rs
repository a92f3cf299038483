//! One line from the terminal, which is shown only if the caller says so.

use std::io;

use crossterm::event::{
    DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyCode, KeyEventKind,
    KeyModifiers,
};
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType};
use futures_util::StreamExt;

use super::key::MAX_KEY_BYTES;

#[derive(Debug, thiserror::Error)]
#[error("cancelled, and no key was stored")]
pub struct Cancelled;

/// The terminal echoes nothing until this is dropped.
struct Quiet;

impl Drop for Quiet {
    fn drop(&mut self) {
        let _ = execute!(io::stderr(), DisableBracketedPaste, Print("\r\n"));
        let _ = terminal::disable_raw_mode();
    }
}

pub async fn ask(question: &str, may_show: impl Fn(&str) -> bool) -> anyhow::Result<String> {
    let mut stop = std::pin::pin!(crate::signals::stop_requested());
    terminal::enable_raw_mode()?;
    let _quiet = Quiet;
    // A paste then arrives whole, and the lines after its first cannot spill into the shell.
    let _ = execute!(io::stderr(), EnableBracketedPaste);
    execute!(io::stderr(), Print(question))?;
    let (mut events, mut line, mut shown) = (EventStream::new(), String::new(), String::new());
    loop {
        let event = tokio::select! {
            event = events.next() => event.ok_or(Cancelled)??,
            () = &mut stop => return Err(Cancelled.into()),
        };
        let has_room = line.len() <= MAX_KEY_BYTES;
        match event {
            Event::Paste(text) if has_room => line.push_str(&text),
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                    (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(line),
                    (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => {
                        return Err(Cancelled.into());
                    }
                    (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = line.pop(),
                    (KeyCode::Char('u'), true) => line.clear(),
                    (KeyCode::Char(typed), false) if has_room => line.push(typed),
                    _ => {}
                }
            }
            _ => {}
        }
        let visible = if may_show(&line) { line.as_str() } else { "" };
        if visible != shown {
            visible.clone_into(&mut shown);
            let whole = format!("\r{question}{shown}");
            execute!(io::stderr(), Print(whole), Clear(ClearType::UntilNewLine))?;
        }
    }
}
