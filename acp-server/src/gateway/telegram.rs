//! Telegram's Bot API, by long polling.

use anyhow::Context;
use async_trait::async_trait;
use coddy_store::Choice;
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};

use super::api::Api;
use super::service::{Batch, Identity, Kind, MessageId, Place, Service, Tap, Update};

pub static KIND: Kind = Kind {
    name: "telegram",
    prefix: "tg",
    api_base: "https://api.telegram.org",
    settings: |config| &config.gateways.telegram,
    connect: |api, _| Box::new(Telegram { api, me: OnceCell::new(), offset: Mutex::new(None) }),
};

const POLL_SECONDS: u64 = 50;
const BATCH_SIZE: i64 = 100;
/// Telegram ignores the entities of a message past a hundred or so.
const MAX_ENTITIES: usize = 50;
/// Anyone in a group can tap a button, and each receipt for a tap takes a connection.
static OPEN_RECEIPTS: Semaphore = Semaphore::const_new(100);

struct Telegram {
    api: Api,
    me: OnceCell<Identity>,
    /// Confirms the last batch. It is never older than that: after a quiet week, ids start anew.
    offset: Mutex<Option<i64>>,
}

impl Telegram {
    fn request(&self, method: &str, body: &Value) -> RequestBuilder {
        self.api.json(Method::POST, &format!("bot{}/{method}", self.api.token.expose()), body)
    }

    async fn call(&self, method: &str, mut body: Value) -> anyhow::Result<Value> {
        body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null()));
        Ok(self.api.call(|| self.request(method, &body)).await?["result"].clone())
    }

    async fn identify(&self) -> anyhow::Result<Identity> {
        let me = self.call("getMe", json!({})).await?;
        let id = me["id"].as_i64().context("getMe named no bot")?;
        Ok(Identity { id, nickname: me["username"].as_str().unwrap_or_default().into() })
    }

    fn tap(&self, query: &Value) -> Option<Update> {
        // This only stops the button's spinner, so nothing waits for it.
        let receipt = json!({"callback_query_id": query["id"].as_str()?});
        if let Ok(place) = OPEN_RECEIPTS.try_acquire() {
            let sending = self.request("answerCallbackQuery", &receipt).send();
            tokio::spawn(async move { drop((sending.await, place)) });
        }
        Some(Update::Tap(Tap {
            chat: query["message"]["chat"]["id"].as_i64()?,
            message: query["message"]["message_id"].as_i64()?,
            from: query["from"]["id"].as_i64()?,
            choice: query["data"].as_str()?.into(),
        }))
    }
}

#[async_trait]
impl Service for Telegram {
    async fn poll(&self, position: Option<&str>) -> anyhow::Result<Batch> {
        let me = self.me.get_or_try_init(|| self.identify()).await?;
        let query = json!({
            "offset": *self.offset.lock(),
            "limit": BATCH_SIZE,
            "timeout": POLL_SECONDS,
            "allowed_updates": ["message", "callback_query"],
        });
        let reply = self.call("getUpdates", query).await?;
        let all = reply.as_array().context("getUpdates gave no list")?;
        let last = all.last().and_then(|update| update["update_id"].as_i64());
        *self.offset.lock() = last.map(|id| id + 1);
        // A batch that was filed and not yet confirmed comes again after a restart.
        let filed = position.and_then(|id| id.parse::<i64>().ok());
        let is_filed = |id| filed.is_some_and(|filed| filed - BATCH_SIZE < id && id <= filed);
        let updates = all
            .iter()
            .filter(|update| !update["update_id"].as_i64().is_some_and(is_filed))
            .filter_map(|it| {
                message(&it["message"], me).or_else(|| self.tap(&it["callback_query"]))
            });
        Ok(Batch { updates: updates.collect(), position: last.map(|id| id.to_string()) })
    }

    async fn send(
        &self,
        place: Place,
        text: &str,
        buttons: &[Choice],
    ) -> anyhow::Result<MessageId> {
        let mut body = plain(place, text);
        body["message_thread_id"] = json!(place.topic);
        if !buttons.is_empty() {
            let row = |it: &Choice| json!([{"text": it.label(), "callback_data": it.id()}]);
            let rows = Vec::from_iter(buttons.iter().map(row));
            body["reply_markup"] = json!({"inline_keyboard": rows});
        }
        let sent = self.call("sendMessage", body).await?;
        sent["message_id"].as_i64().context("sendMessage named no message")
    }

    async fn edit(&self, place: Place, message: MessageId, text: &str) -> anyhow::Result<()> {
        let mut body = plain(place, text);
        body["message_id"] = json!(message);
        match self.call("editMessageText", body).await {
            Err(error) if error.to_string().contains("message is not modified") => Ok(()),
            other => other.map(drop),
        }
    }
}

fn message(message: &Value, me: &Identity) -> Option<Update> {
    let text = message["text"].as_str().unwrap_or_default();
    let is_private = message["chat"]["type"] == "private";
    let is_for_me = is_private || message["reply_to_message"]["from"]["id"] == me.id;
    let topic =
        message["message_thread_id"].as_i64().filter(|_| message["is_topic_message"] == true);
    Some(Update::Message {
        place: Place { chat: message["chat"]["id"].as_i64()?, topic },
        from: message["from"]["id"].as_i64()?,
        is_private,
        text: me.called_in(text).or_else(|| is_for_me.then(|| text.into()))?,
    })
}

fn plain(place: Place, text: &str) -> Value {
    json!({
        "chat_id": place.chat,
        "text": text,
        "entities": inert_mentions(text),
        "link_preview_options": {"is_disabled": true},
    })
}

/// Telegram finds mentions even in plain text, but not in code.
fn inert_mentions(text: &str) -> Vec<Value> {
    let units = |text: &str| text.encode_utf16().count();
    let (mut entities, mut offset) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        if word.contains('@') {
            entities
                .push(json!({"type": "code", "offset": offset, "length": units(word.trim_end())}));
        }
        offset += units(word);
    }
    if entities.len() > MAX_ENTITIES {
        return vec![json!({"type": "pre", "offset": 0, "length": offset})];
    }
    entities
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_marked_as_code_in_utf16_units() {
        let code = json!({"type": "code", "offset": 3, "length": 6});
        assert_eq!(inert_mentions("🙂 @anna, hello"), [code]);
        let whole = json!({"type": "pre", "offset": 0, "length": 180});
        assert_eq!(inert_mentions(&"@a ".repeat(60)), [whole]);
    }

    #[tokio::test]
    async fn a_tap_counts_even_when_too_many_receipts_are_open() {
        let (_silent, url) = crate::testing::listener().await;
        let telegram =
            Telegram { api: Api::at(&url), me: OnceCell::new(), offset: Mutex::default() };
        let message = json!({"chat": {"id": 1}, "message_id": 1});
        let query = json!({"id": "1", "message": message, "from": {"id": 1}, "data": "allow"});
        assert!((0..101).all(|_| telegram.tap(&query).is_some()));
        assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 100);
    }
}
