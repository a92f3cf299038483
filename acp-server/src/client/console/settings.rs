//! The chat's mode, model and permissions: the keys that step through them, and their pickers.

use agent_client_protocol_schema::v1::*;
use serde_json::json;

use super::Console;
use super::chat::Chat;
use super::input::{Choice, Picker};

const MODES: [&str; 3] = ["agent", "plan", "ask"];
/// No key leads to `bypass`, since a key can be hit by mistake.
const PERMISSION_MODES: [&str; 3] = ["ask", "accept_edits", "sandbox"];

fn find<'a>(chat: &'a Chat, key: &str) -> Option<(&'a str, &'a SessionConfigSelect)> {
    let setting = chat.settings.iter().find(|setting| &*setting.id.0 == key)?;
    let SessionConfigKind::Select(select) = &setting.kind else { return None };
    Some((&setting.name, select))
}

pub fn current<'a>(chat: &'a Chat, key: &str) -> Option<&'a str> {
    find(chat, key).map(|(_, select)| &*select.current_value.0)
}

pub fn next_mode(console: &mut Console) {
    step(console, "mode", &MODES);
}

pub fn next_permission_mode(console: &mut Console) {
    step(console, "permission_mode", &PERMISSION_MODES);
}

fn step(console: &mut Console, key: &'static str, values: &[&'static str; 3]) {
    let Some(now) = current(&console.chat, key) else { return };
    let next = values.iter().skip_while(|value| **value != now).nth(1);
    set(console, key, next.unwrap_or(&values[0]), next.map(|_| values[0]));
}

/// False if the chat has no such setting.
pub fn pick(console: &mut Console, key: &'static str) -> bool {
    let Some((name, select)) = find(&console.chat, key) else { return false };
    let SessionConfigSelectOptions::Ungrouped(options) = &select.options else { return false };
    let choice = |option: &SessionConfigSelectOption| Choice {
        value: option.value.to_string(),
        label: option.name.clone(),
        detail: option.description.clone().unwrap_or_default(),
    };
    let picker = Picker::new(name, options.iter().map(choice).collect(), move |console, value| {
        if let Some(value) = value {
            set(console, key, &value, None);
        }
    });
    console.picker = Some(picker.starting_at(&select.current_value.0));
    true
}

/// `instead` keeps a key from sticking before a value that this system refuses.
fn set(console: &mut Console, key: &'static str, value: &str, instead: Option<&'static str>) {
    let id = console.chat.id.clone();
    let request = json!({"sessionId": id, "configId": key, "value": value});
    console.agent.call("session/set_config_option", request, move |console, reply| match reply {
        _ if console.chat.id != id => {}
        Ok(SetSessionConfigOptionResponse { config_options, .. }) => {
            console.chat.settings = config_options;
        }
        Err(error) => {
            console.remark = Some(error.message);
            if let Some(value) = instead {
                set(console, key, value, None);
            }
        }
    });
}
