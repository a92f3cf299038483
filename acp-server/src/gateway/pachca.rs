//! Pachca's API, by polling the bot's history of events.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use coddy_store::Choice;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::Api;
use super::service::{Batch, Identity, Kind, MessageId, Place, Service, Tap, Update};

pub static KIND: Kind = Kind {
    name: "pachca",
    prefix: "pachca",
    api_base: "https://api.pachca.com/api/shared/v1",
    settings: |config| &config.gateways.pachca,
    connect: |api, settings| {
        let interval = Duration::from_secs(settings.poll_interval_seconds.max(1));
        Box::new(Pachca { api, me: OnceCell::new(), interval })
    },
};

const PAGE_SIZE: &str = "50";
const MAX_PAGES: usize = 200;

struct Pachca {
    api: Api,
    me: OnceCell<Identity>,
    interval: Duration,
}

impl Pachca {
    async fn get(&self, path: &str, query: &[(&str, &str)]) -> anyhow::Result<Value> {
        self.api.call(|| self.api.get(path).query(query).bearer_auth(self.api.token.expose())).await
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> anyhow::Result<Value> {
        let token = self.api.token.expose();
        self.api.call(|| self.api.json(method.clone(), path, &body).bearer_auth(token)).await
    }

    async fn identify(&self) -> anyhow::Result<Identity> {
        let me = &self.get("profile", &[]).await?["data"];
        let id = me["id"].as_i64().context("the profile names no bot")?;
        Ok(Identity { id, nickname: me["nickname"].as_str().unwrap_or_default().into() })
    }

    /// Payloads by their ids, which sort by time, back to `position` at least.
    async fn history(&self, position: Option<&str>) -> anyhow::Result<BTreeMap<String, Value>> {
        let (mut events, mut cursor) = (BTreeMap::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let mut query = vec![("limit", PAGE_SIZE)];
            query.extend(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let page = self.get("webhooks/events", &query).await?;
            let rows = page["data"].as_array().context("the history is no list")?;
            let id = |row: &Value| row["id"].as_str().unwrap_or_default().to_owned();
            events.extend(rows.iter().map(|row| (id(row), row["payload"].clone())));
            cursor = page["meta"]["paginate"]["next_page"].as_str().map(Into::into);
            // The order is not documented. Only when the newest come first can the rest be spared.
            let has_more = rows.first().zip(rows.last()).is_some_and(|(first, last)| {
                id(first) < id(last) || position.is_some_and(|seen| *id(last) > *seen)
            });
            if !has_more || cursor.is_none() {
                return Ok(events);
            }
        }
        tracing::warn!("pachca: only {MAX_PAGES} pages of the history of events were read");
        Ok(events)
    }

    async fn update(&self, event: &Value, me: &Identity) -> Option<Update> {
        let chat = event["chat_id"].as_i64()?;
        let from = event["user_id"].as_i64().filter(|&from| from != me.id)?;
        match (event["type"].as_str()?, event["event"].as_str()?) {
            ("button", "click") => {
                let (message, choice) = (event["message_id"].as_i64()?, event["data"].as_str()?);
                Some(Update::Tap(Tap { chat, message, from, choice: choice.into() }))
            }
            ("message", "new") => {
                let (text, is_private) =
                    (event["content"].as_str()?, event["entity_type"] == "user");
                let text = match me.called_in(text) {
                    Some(rest) => rest,
                    None if is_private || self.is_reply_to(me, event).await => text.into(),
                    None => return None,
                };
                Some(Update::Message { place: Place { chat, topic: None }, from, is_private, text })
            }
            _ => None,
        }
    }

    async fn is_reply_to(&self, me: &Identity, event: &Value) -> bool {
        let Some(parent) = event["parent_message_id"].as_i64() else { return false };
        let parent = self.get(&format!("messages/{parent}"), &[]).await;
        parent.is_ok_and(|parent| parent["data"]["user_id"] == me.id)
    }
}

#[async_trait]
impl Service for Pachca {
    async fn poll(&self, position: Option<&str>) -> anyhow::Result<Batch> {
        if self.me.initialized() {
            tokio::time::sleep(self.interval).await;
        }
        let me = self.me.get_or_try_init(|| self.identify()).await?;
        let (events, mut updates) = (self.history(position).await?, Vec::new());
        for (id, event) in &events {
            // The very first poll only finds out where the history ends.
            if position.is_some_and(|seen| id.as_str() > seen) {
                updates.extend(self.update(event, me).await);
            }
        }
        let newest = events.keys().next_back().map(String::as_str).max(position);
        Ok(Batch { updates, position: Some(newest.unwrap_or_default().into()) })
    }

    async fn send(
        &self,
        place: Place,
        text: &str,
        buttons: &[Choice],
    ) -> anyhow::Result<MessageId> {
        // As a discussion, any chat is reached by its id: a thread and a private one too.
        let mut message = json!({
            "entity_type": "discussion",
            "entity_id": place.chat,
            "content": verbatim(text),
            "skip_invite_mentions": true,
        });
        if !buttons.is_empty() {
            let row = |it: &Choice| json!([{"text": it.label(), "data": it.id()}]);
            message["buttons"] = buttons.iter().map(row).collect();
        }
        let body = json!({"message": message, "link_preview": false});
        let sent = self.write(Method::POST, "messages", body).await?;
        sent["data"]["id"].as_i64().context("the reply names no message")
    }

    async fn edit(&self, _: Place, message: MessageId, text: &str) -> anyhow::Result<()> {
        let body = json!({"message": {"content": verbatim(text), "buttons": []}});
        self.write(Method::PUT, &format!("messages/{message}"), body).await.map(drop)
    }
}

/// Pachca reads Markdown and documents no escapes, so what could be markup goes in a code block.
/// An invisible word joiner breaks mentions, and fences that would end the block.
fn verbatim(text: &str) -> String {
    if !text.contains(['*', '_', '~', '`', '[', '<', '>', '#', '@', '\\']) {
        return text.into();
    }
    let mut text = text.replace('@', "@\u{2060}");
    if text.contains("```") {
        text = text.replace("``", "`\u{2060}`\u{2060}");
    }
    format!("```text\n{text}\n```")
}

#[cfg(test)]
mod tests {
    use axum::extract::Query;
    use axum::{Json, Router};

    use super::*;

    #[test]
    fn nothing_gets_out_of_the_code_block() {
        for (text, sent) in [
            ("Plain words.", "Plain words."),
            ("rm *.a *.b", "```text\nrm *.a *.b\n```"),
            ("@all <@7>", "```text\n@|all <@|7>\n```"),
            ("````\n[a](b)", "```text\n`|`|`|`|\n[a](b)\n```"),
        ] {
            assert_eq!(verbatim(text).replace('\u{2060}', "|"), sent);
        }
    }

    #[tokio::test]
    async fn an_endless_history_is_read_only_so_far() {
        let (listener, url) = crate::testing::listener().await;
        let page = async |Query(asked): Query<BTreeMap<String, u32>>| {
            let number = asked.get("cursor").unwrap_or(&0);
            let rows = ["a", "b"].map(|row| json!({"id": format!("{number}{row}")}));
            let next = (number + 1).to_string();
            Json(json!({"data": rows, "meta": {"paginate": {"next_page": next}}}))
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(page)).into_future());
        let pachca = Pachca { api: Api::at(&url), me: OnceCell::new(), interval: Duration::ZERO };
        assert_eq!(pachca.history(None).await.unwrap().len(), 2 * 200);
    }
}
