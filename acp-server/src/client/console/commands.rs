//! Sending the draft, and the slash commands that the console answers itself.

use super::input::{self, Prompt};
use super::transcript::Voice;
use super::{Console, Start, chat, settings, views};

/// For the menu: the name, description and hint of each command that the agent does not list.
pub const OWN: [[&str; 3]; 7] = [
    ["help", "List the keys", ""],
    ["new", "Start a new chat", ""],
    ["resume", "Go on with an earlier chat", ""],
    ["landing", "Review the work of isolated subagents, and land or discard it", ""],
    ["image", "Attach an image to the next prompt", "its path"],
    ["quit", "Leave the console", ""],
    ["exit", "Leave the console", ""],
];

const HELP: &str = "\
| Key | Effect |
|---|---|
| Enter | Sends, also during a turn. Ctrl-J or Alt-Enter breaks the line |
| Esc | Stops the turn |
| `/`  `@`  `!` | Lists the commands; names a file or subagent; runs a command |
| Up, Ctrl-R | Recalls or searches earlier prompts |
| Ctrl-G | Opens the draft in your editor |
| Ctrl-V | Attaches the clipboard's image. Or drop an image file here |
| Tab | Steps through agent, plan and ask mode |
| Shift-Tab | Steps through the permission modes |
| Alt-M | Picks the model |
| Ctrl-T | Lists the tasks, and opens a subagent's transcript |
| Ctrl-O | Shows this chat with nothing folded |
| Ctrl-D | Quits |";

pub fn submit(console: &mut Console) {
    let prompt = console.draft.take();
    if !prompt.is_empty() && !run(console, &prompt) {
        return chat::send(console, prompt);
    }
    // They are for the next prompt to the model.
    console.draft.images.splice(..0, prompt.images);
}

/// False for what is the agent's.
fn run(console: &mut Console, Prompt { text, .. }: &Prompt) -> bool {
    let (name, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    match (name, rest.trim()) {
        ("/quit" | "/exit", "") => console.quit(),
        ("/help", "") => {
            chat::pause_text(console);
            console.chat.transcript.say(Voice::Model, HELP);
        }
        ("/new" | "/resume", _) if console.is_opening => console.draft.set(text),
        ("/new", "") => chat::open(console, Start::New),
        ("/resume", "") => chat::open(console, Start::Pick),
        ("/resume", id) => chat::open(console, Start::Session(id.to_owned().into())),
        ("/landing", "") => views::open_landing(console),
        ("/agents", "") => views::pick_definition(console),
        ("/image", path) => input::attach_file(console, path),
        ("/model", "") => return settings::pick(console, "model"),
        ("/reasoning", "") => return settings::pick(console, "reasoning"),
        ("/permissions", "") => return settings::pick(console, "permission_mode"),
        ("/deny", reason) if console.asks.deny(reason, &console.agent.peer) => {
            console.chat.transcript.say(Voice::User, text);
        }
        _ => return false,
    }
    true
}
