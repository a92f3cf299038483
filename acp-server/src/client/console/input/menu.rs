//! Completion under the draft: commands after `/`, and subagents and files after `@`.

use coddy_admin_api::SubagentList;
use coddy_config::text::one_line;
use coddy_tools::fuzzy;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::text::Line;
use serde_json::json;

use super::Choice;
use crate::acp::extensions::FoundFiles;
use crate::client::console::{Console, commands, page};

const MAX_OFFERED_SUBAGENTS: usize = 3;

#[derive(Default)]
pub struct Menu {
    /// The word that is being completed. Empty while the menu is closed.
    word: String,
    /// The word that the choices were found for, since files are searched by the agent.
    answered: String,
    choices: Vec<Choice>,
    at: usize,
    is_searching: bool,
    /// Asked for when an `@` opens the menu.
    subagents: Vec<Choice>,
}

impl Menu {
    pub fn close(&mut self) {
        *self = Self { is_searching: self.is_searching, ..Self::default() };
    }

    pub fn rows(&self, most: usize) -> Vec<Line<'static>> {
        page::list((self.at, self.choices.len()), most, |at| self.choices[at].line())
    }

    /// What was typed in full comes first, so that Enter sends it as it is.
    fn offer(&mut self, word: String, mut choices: Vec<Choice>) {
        choices.sort_by_key(|choice| choice.value.trim_end() != word);
        (self.answered, self.choices, self.at) = (word, choices, 0);
    }
}

/// After an edit of the draft.
pub fn complete(console: &mut Console) {
    let (word, is_first) = console.draft.word();
    if word.starts_with('/') && is_first {
        let choices = commands_like(console, &word[1..]);
        console.menu.word.clone_from(&word);
        console.menu.offer(word, choices);
    } else if word.starts_with('@') && !console.draft.is_command() {
        let is_opening = !std::mem::replace(&mut console.menu.word, word).starts_with('@');
        if !console.menu.is_searching {
            search(console, is_opening);
        }
    } else {
        console.menu.close();
    }
}

fn commands_like(console: &Console, query: &str) -> Vec<Choice> {
    // One that takes words gets the space before them.
    let choice = |name: &str, about: &str, takes_words: bool| Choice {
        value: format!("/{name}{}", if takes_words { " " } else { "" }),
        label: format!("/{name:<12}"),
        detail: one_line(about),
    };
    let own = commands::OWN.iter().map(|[name, about, hint]| choice(name, about, !hint.is_empty()));
    let theirs = console.chat.commands.iter();
    let theirs = theirs.map(|it| choice(&it.name, &it.description, it.input.is_some()));
    fuzzy::best(query, own.chain(theirs), usize::MAX)
}

/// One search runs at a time. The next is for whatever has been typed by its end.
fn search(console: &mut Console, wants_subagents: bool) {
    let (word, peer) = (console.menu.word.clone(), &console.agent.peer);
    let cwd = console.cwd.to_string_lossy();
    let subagents =
        wants_subagents.then(|| peer.request("_coddy/agents/list", json!({"cwd": cwd})));
    let files = peer.request("_coddy/files/find", json!({"cwd": cwd, "query": word[1..]}));
    let both = async { (futures_util::future::OptionFuture::from(subagents).await, files.await) };
    console.menu.is_searching = true;
    console.agent.after(both, move |console, (subagents, files)| {
        let menu = &mut console.menu;
        menu.is_searching = false;
        if !menu.word.starts_with('@') {
            return;
        }
        if let Some(Ok(SubagentList { items, .. })) = subagents {
            let offered = items.into_iter().filter(|it| !it.hidden && !it.needs_approval);
            let choice =
                |name, about: &str| mention(name, format!("subagent: {}", one_line(about)));
            menu.subagents = offered.map(|it| choice(it.name, &it.description)).collect();
        }
        if menu.word != word {
            let lacks_subagents = menu.subagents.is_empty();
            return search(console, lacks_subagents);
        }
        let paths = files.map(|FoundFiles { paths }| paths).unwrap_or_default();
        let subagents = fuzzy::best(&word[1..], menu.subagents.iter(), MAX_OFFERED_SUBAGENTS);
        // A name that only fits loosely is less likely to be meant than a file.
        let (near, far): (Vec<_>, Vec<_>) =
            subagents.into_iter().cloned().partition(|it| it.label.starts_with(&word[1..]));
        let files = paths.into_iter().map(|path| mention(path, String::new()));
        menu.offer(word, near.into_iter().chain(files).chain(far).collect());
    });
}

fn mention(name: String, detail: String) -> Choice {
    Choice { value: format!("@{} ", name.replace(' ', "\\ ")), label: name, detail }
}

/// False for a key that the chat is to have, such as the Enter that sends a whole command.
pub fn press_in_menu(console: &mut Console, key: KeyEvent) -> bool {
    let menu = &mut console.menu;
    let Some(value) = menu.choices.get(menu.at).map(|choice| choice.value.clone()) else {
        return false;
    };
    match key.code {
        _ if !key.modifiers.is_empty() => return false,
        KeyCode::Up | KeyCode::Down => {
            menu.at = page::moved(menu.at, menu.choices.len(), key.code).unwrap_or(0);
        }
        KeyCode::Esc => menu.close(),
        KeyCode::Enter if menu.answered != menu.word || value.trim_end() == menu.word => {
            return false;
        }
        KeyCode::Enter | KeyCode::Tab => {
            menu.close();
            console.draft.replace_word(&value);
            return key.code == KeyCode::Tab || value.ends_with(' ');
        }
        _ => return false,
    }
    true
}
