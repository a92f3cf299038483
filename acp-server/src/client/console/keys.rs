//! What keys and the console's own slash commands do.

use coddy_store::Choice;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::{Console, Leaving, Modal, Start};
use crate::acp::Extras;
use crate::client::selected;

const HELP: &str = "\
- **Enter** sends, also during a turn; **Ctrl-J** or **Alt-Enter** breaks the line; **Up** and **Down** recall prompts
- **Esc** stops the turn; **PgUp** and **PgDn** scroll; **Ctrl-O** unfolds output and reasoning
- `/new`, `/resume [ID]`, `/quit`
- `/tasks`, `/stop TASK`, `/diff TASK`, `/land`, `/discard TASK`, `/undo`, `/redo`, `/compact`, `/SKILL`
- `/allow` and `/deny REASON` answer a permission request
- `/agents`, `@AGENT TASK`, `/tell TASK MESSAGE`, `/cost`
- `/agent`, `/plan`, `/ask`, `/model`, `/reasoning`, `/permissions`";

impl Console {
    pub(super) fn take_event(&mut self, event: Event) {
        match event {
            Event::Key(key) if !key.is_release() => self.press(key),
            Event::Paste(text) => {
                self.modals.iter_mut().take(1).for_each(Modal::disarm);
                self.input.paste(&text);
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let is_warned = std::mem::replace(&mut self.leaving, Leaving::No) != Leaving::No;
        if self.press_in_modal(key) || self.press_in_picker(key) {
            return;
        }
        match (key.modifiers, key.code) {
            (KeyModifiers::CONTROL, KeyCode::Char('c')) if is_warned => self.leaving = Leaving::Now,
            (KeyModifiers::CONTROL, KeyCode::Char('c')) => {
                if self.input.take().is_empty() {
                    self.cancel();
                    self.leaving = Leaving::AtNextInterrupt;
                }
            }
            (KeyModifiers::CONTROL, KeyCode::Char('d')) if self.input.is_empty() => {
                self.leaving = Leaving::Now;
            }
            (KeyModifiers::CONTROL, KeyCode::Char('o')) => self.chat.transcript.toggle_folding(),
            (_, KeyCode::Esc) => self.cancel(),
            (_, KeyCode::PageUp) => self.chat.transcript.scroll.page_up(),
            (_, KeyCode::PageDown) => self.chat.transcript.scroll.page_down(),
            (KeyModifiers::NONE, KeyCode::Enter) => self.submit(),
            _ => self.input.press(key),
        }
    }

    /// False for a key that belongs to the draft, as all typing does.
    fn press_in_modal(&mut self, key: KeyEvent) -> bool {
        let Some(modal) = self.modals.front_mut() else { return false };
        let is_taken = modal.press(key.code);
        if let Some(option) = modal.answer.take() {
            self.peer.respond(&modal.id, Ok(selected(option)));
            self.modals.pop_front();
        }
        is_taken
    }

    fn press_in_picker(&mut self, key: KeyEvent) -> bool {
        let Some(picker) = self.picker.as_mut().filter(|_| self.modals.is_empty()) else {
            return false;
        };
        match key.code {
            KeyCode::Up => picker.list.select_previous(),
            KeyCode::Down => picker.list.select_next(),
            KeyCode::Enter => {
                let chosen = picker.list.selected().and_then(|at| picker.sessions.get(at));
                if let Some(chosen) = chosen.or(picker.sessions.last()) {
                    let start = Start::Session(chosen.session_id.clone());
                    self.picker = None;
                    self.open(start);
                }
            }
            KeyCode::Esc => {
                (self.picker, self.is_opening) = (None, false);
                self.take_back_queue();
                if self.chat.id.is_none() {
                    self.open(Start::New);
                }
            }
            _ => return false,
        }
        true
    }

    fn submit(&mut self) {
        let text = self.input.take();
        match text.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            [] => {}
            ["/quit" | "/exit"] => self.leaving = Leaving::Now,
            ["/help"] => self.chat.transcript.add_note(HELP),
            ["/new" | "/resume", ..] if self.is_opening => self.input.paste(&text),
            ["/new"] => self.switch(Start::New),
            ["/resume"] => self.switch(Start::Pick),
            ["/resume", id] => self.switch(Start::Session(id.to_owned().into())),
            ["/deny", ..] if !self.modals.is_empty() => self.deny(&text),
            _ => {
                self.queue.push_back(text);
                self.send_queue();
            }
        }
    }

    /// Rejects the request on the screen, which need not be the oldest, or this chat's.
    fn deny(&mut self, line: &str) {
        let Some(modal) = self.modals.pop_front() else { return };
        let reason = line.trim_start().strip_prefix("/deny").map(str::to_owned);
        let answer =
            selected(Choice::Reject.id()).meta(Extras { reason, ..Extras::default() }.meta());
        self.peer.respond(&modal.id, Ok(answer));
        self.chat.transcript.add_prompt(line);
    }

    fn switch(&mut self, start: Start) {
        self.take_back_queue();
        self.open(start);
    }

    /// What cannot be sent goes back into the draft.
    pub(super) fn take_back_queue(&mut self) {
        if !self.queue.is_empty() {
            let mut texts = Vec::from(std::mem::take(&mut self.queue));
            texts.push(self.input.take());
            self.input.paste(texts.join("\n").trim_end());
        }
    }
}
