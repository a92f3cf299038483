//! A server's prompts, which a person runs as `/mcp__server__prompt`.

use coddy_catalog::{McpServer, argument_words};
use coddy_config::text::{clip, one_line};
use rmcp::model::{GetPromptRequestParams, Prompt, PromptArgument};
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};

use super::Request;
use super::dial::list_in_time;

pub(crate) const PROMPT_PREFIX: &str = "mcp__";
const MAX_PROMPTS: usize = 256;
const MAX_NAME_CHARS: usize = 100;
const MAX_SHOWN_CHARS: usize = 300;

pub(crate) struct McpPrompt {
    /// Without its slash.
    pub command: String,
    own_name: String,
    description: String,
    arguments: Vec<PromptArgument>,
}

impl McpPrompt {
    /// What the commands of `server` start with.
    pub fn prefix_of(server: &McpServer) -> String {
        format!("{PROMPT_PREFIX}{}__", server.prefix())
    }

    pub async fn all_of(server: &McpServer, peer: &Peer<RoleClient>) -> Result<Vec<Self>, String> {
        if peer.peer_info().is_none_or(|info| info.capabilities.prompts.is_none()) {
            return Ok(Vec::new());
        }
        let listed = list_in_time("prompts", peer.list_all_prompts()).await?;
        Ok(listed.into_iter().take(MAX_PROMPTS).map(|it| Self::new(server, it)).collect())
    }

    fn new(server: &McpServer, prompt: Prompt) -> Self {
        let plain = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
        let name = String::from_iter(prompt.name.chars().take(MAX_NAME_CHARS).map(plain));
        let about = prompt.description.filter(|it| !it.trim().is_empty()).or(prompt.title);
        let about = about.unwrap_or_else(|| format!("A prompt of MCP server {}", server.name));
        Self {
            command: Self::prefix_of(server) + &name,
            own_name: prompt.name,
            description: clip(&one_line(&about), MAX_SHOWN_CHARS).into_owned(),
            arguments: prompt.arguments.unwrap_or_default(),
        }
    }

    /// Its name, description and hint.
    pub fn menu_entry(&self) -> [String; 3] {
        [self.command.clone(), self.description.clone(), self.hint()]
    }

    fn hint(&self) -> String {
        let shown = |argument: &PromptArgument| match argument.required {
            Some(true) => format!("<{}>", argument.name),
            _ => format!("[{}]", argument.name),
        };
        let hint = Vec::from_iter(self.arguments.iter().map(shown)).join(" ");
        clip(&one_line(&hint), MAX_SHOWN_CHARS).into_owned()
    }

    /// The words fill the arguments in order, and the last takes all that are left.
    pub fn request(&self, typed: &str) -> Result<Request, String> {
        let (words, mut given) = (argument_words(typed), Map::new());
        for (at, argument) in self.arguments.iter().enumerate() {
            let value = match words.get(at..).unwrap_or_default() {
                [] => String::new(),
                [_, _, ..] if self.arguments.len() == 1 => typed.to_owned(),
                rest if at + 1 == self.arguments.len() => rest.join(" "),
                [word, ..] => (*word).to_owned(),
            };
            if !value.is_empty() {
                given.insert(argument.name.clone(), value.into());
            } else if argument.required == Some(true) {
                return Err(format!(
                    "an argument is missing: write /{} {}",
                    self.command,
                    self.hint()
                ));
            }
        }
        let mut params = GetPromptRequestParams::new(self.own_name.clone());
        params.arguments = Some(given);
        Ok(Request::Prompt(params))
    }
}

/// Its messages as a tool's result. Their roles are named only if they are not all the user's.
pub(super) fn as_result(prompt: &Value) -> Value {
    let messages = prompt["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let is_dialogue = messages.iter().any(|message| message["role"] != "user");
    let mut blocks = Vec::new();
    for message in messages {
        if let Some(role) = message["role"].as_str().filter(|_| is_dialogue) {
            blocks.push(json!({"type": "text", "text": format!("[{role}]")}));
        }
        blocks.push(message["content"].clone());
    }
    json!({"content": blocks})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_fill_the_arguments_in_order() {
        let server = McpServer::parse("a", json!({"url": "u"}), Default::default()).unwrap();
        let one = json!([{"name": "x"}]);
        let two = json!([{"name": "x"}, {"name": "y", "required": true}]);
        for (arguments, typed, expected) in [
            (&one, "", Ok(json!({}))),
            (&one, "'a b'", Ok(json!({"x": "a b"}))),
            (&one, "'a'\n  b", Ok(json!({"x": "'a'\n  b"}))),
            (&two, "'a b' c d", Ok(json!({"x": "a b", "y": "c d"}))),
            (&two, "'' c", Ok(json!({"y": "c"}))),
            (&two, "a", Err("an argument is missing: write /mcp__a__b_c [x] <y>".to_owned())),
        ] {
            let listed = serde_json::from_value(json!({"name": "b c", "arguments": arguments}));
            let given = McpPrompt::new(&server, listed.unwrap()).request(typed).map(|request| {
                let Request::Prompt(params) = request else { panic!("another request") };
                json!(params.arguments)
            });
            assert_eq!(given, expected);
        }
    }
}
