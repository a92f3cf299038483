//! What the core needs of a messaging service.

use async_trait::async_trait;
use coddy_config::{BotSettings, Config};
use coddy_store::Choice;
use serde::{Deserialize, Serialize};

use super::api::Api;

pub type MessageId = i64;
pub type UserId = i64;

pub struct Kind {
    /// As in `gateways.<name>` and `<NAME>_BOT_TOKEN`.
    pub name: &'static str,
    /// What the keys of its chats start with.
    pub prefix: &'static str,
    pub api_base: &'static str,
    pub settings: fn(&Config) -> &BotSettings,
    pub connect: fn(Api, &BotSettings) -> Box<dyn Service>,
}

/// Every call rides out rate limits and outages, so an error is a refusal.
#[async_trait]
pub trait Service: Send + Sync {
    /// Waits for what has happened after `position`, which is `None` at the very first start.
    async fn poll(&self, position: Option<&str>) -> anyhow::Result<Batch>;

    /// Shows `text` as it is, with no markup, mention or preview, and a row for each button.
    async fn send(&self, place: Place, text: &str, buttons: &[Choice])
    -> anyhow::Result<MessageId>;

    /// Replaces the text of a message, and takes its buttons away.
    async fn edit(&self, place: Place, message: MessageId, text: &str) -> anyhow::Result<()>;
}

pub struct Batch {
    /// Oldest first.
    pub updates: Vec<Update>,
    pub position: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub chat: i64,
    /// A topic of a Telegram forum.
    pub topic: Option<i64>,
}

/// Of messages, only those that are meant for the bot.
pub enum Update {
    Message { place: Place, from: UserId, is_private: bool, text: String },
    Tap(Tap),
}

#[derive(Clone)]
pub struct Tap {
    pub chat: i64,
    pub message: MessageId,
    pub from: UserId,
    pub choice: String,
}

/// The bot's own account.
pub struct Identity {
    pub id: UserId,
    pub nickname: String,
}

impl Identity {
    /// The text without the first mention of the bot, if it has one.
    pub fn called_in(&self, text: &str) -> Option<String> {
        let mention = format!("@{}", self.nickname).to_ascii_lowercase();
        let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let lower = text.to_ascii_lowercase();
        let mut found = lower.match_indices(&mention).map(|(at, _)| (at, at + mention.len()));
        let (start, end) = found.find(|&(_, end)| !goes_on(&text[end..]))?;
        let rest = format!("{}{}", &text[..start], &text[end..]);
        (!self.nickname.is_empty()).then(|| rest.trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_nickname_calls_the_bot() {
        let bot = Identity { id: 1, nickname: "Coddy_bot".into() };
        for (text, rest) in [
            ("@coddy_bot привет", Some("привет")),
            ("/model@CODDY_BOT small", Some("/model small")),
            ("@coddy_bot2 hello", None),
            ("coddy_bot hello", None),
        ] {
            assert_eq!(bot.called_in(text).as_deref(), rest, "{text}");
        }
    }
}
