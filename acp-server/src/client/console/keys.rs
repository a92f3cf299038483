//! Which part of the console a key goes to, and what it does in the chat.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::{Console, Next, chat, commands, input, settings, views};

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;

pub fn take(console: &mut Console, event: Event) {
    match event {
        Event::Key(key) if !key.is_release() => press(console, key),
        Event::Paste(text) => paste(console, &text),
        _ => {}
    }
}

pub fn is_interrupt(key: KeyEvent) -> bool {
    (key.modifiers, key.code) == (CONTROL, KeyCode::Char('c'))
}

/// The character of a key that was pressed without Ctrl or Alt.
pub fn typed(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| (key.modifiers - KeyModifiers::SHIFT).is_empty())
}

fn press(console: &mut Console, key: KeyEvent) {
    let is_warned = std::mem::replace(&mut console.next, Next::GoOn) == Next::QuitAtInterrupt;
    console.remark = None;
    if let Some(confirmation) = console.confirmation.take() {
        if matches!(typed(key), Some('y' | 'Y')) {
            (confirmation.deed)(console);
        }
    } else if !console.views.is_empty() {
        views::press(console, key);
    } else if let Some(picker) = console.picker.take() {
        console.asks.hide();
        picker.press(console, key);
    } else if !console.asks.press(key, &console.agent.peer) && !input::press_in_menu(console, key) {
        press_in_chat(console, key, is_warned);
    }
}

fn press_in_chat(console: &mut Console, key: KeyEvent, is_warned: bool) {
    let is_empty = console.draft.is_empty();
    match (key.modifiers, key.code) {
        _ if is_interrupt(key) && is_warned => console.quit(),
        _ if is_interrupt(key) && is_empty => {
            chat::cancel(console);
            console.next = Next::QuitAtInterrupt;
        }
        _ if is_interrupt(key) => console.draft.clear(),
        (CONTROL, KeyCode::Char('d')) if is_empty => console.quit(),
        (CONTROL, KeyCode::Char('g')) => console.next = Next::OpenEditor,
        (CONTROL, KeyCode::Char('o')) | (_, KeyCode::PageUp) => views::read_chat(console),
        (CONTROL, KeyCode::Char('r')) => input::search_history(console),
        (CONTROL, KeyCode::Char('t')) => views::open_tasks(console),
        (CONTROL, KeyCode::Char('v')) => input::attach_from_clipboard(console),
        (KeyModifiers::ALT, KeyCode::Char('m')) => _ = settings::pick(console, "model"),
        (_, KeyCode::BackTab) => settings::next_permission_mode(console),
        (_, KeyCode::Tab) if is_empty => settings::next_mode(console),
        (_, KeyCode::Esc) => chat::cancel(console),
        (KeyModifiers::NONE, KeyCode::Enter) => commands::submit(console),
        _ => {
            if console.draft.press(key) {
                return input::complete(console);
            }
        }
    }
    console.menu.close();
}

fn paste(console: &mut Console, text: &str) {
    console.confirmation = None;
    if !console.views.is_empty() {
        views::paste(console, text);
    } else if let Some(picker) = &mut console.picker {
        picker.paste(text);
    } else if !console.asks.paste(text) {
        console.menu.close();
        if !input::attach_dropped(console, text) {
            console.draft.paste(text);
        }
    }
}
