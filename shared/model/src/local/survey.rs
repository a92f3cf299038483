//! Asks a server which models it has, and tells from the answer which program it is.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Address, ollama};
use crate::error::{ErrorKind, Failure, Result};
use crate::net::{Answer, Link};
use crate::rejection;

const ANSWER_WAIT: Duration = Duration::from_secs(3);
const MAX_MODELS: usize = 1024;
const MAX_ID_BYTES: usize = 256;

/// A model that a server offers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Served {
    /// Its name at the provider.
    pub id: String,
    pub context_tokens: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Program {
    Ollama,
    LlamaCpp,
    Vllm,
    LmStudio,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Listing {
    pub program: Program,
    models: Vec<Served>,
}

impl Listing {
    pub fn context_of(&self, id: &str) -> Option<u64> {
        match self.models.as_slice() {
            // llama.cpp answers to any name.
            [only] if self.program == Program::LlamaCpp => only.context_tokens,
            models => models.iter().find(|model| model.id == id)?.context_tokens,
        }
    }
}

/// `GET /v1/models`, and LM Studio's `GET /api/v0/models`.
#[derive(Deserialize)]
struct List {
    data: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    owned_by: Option<String>,
    /// vLLM.
    max_model_len: Option<u64>,
    /// llama.cpp.
    meta: Option<Slot>,
    /// LM Studio. Its `max_context_length` is what the model could hold, and not what it does.
    loaded_context_length: Option<u64>,
}

/// llama.cpp's `GET /props`.
#[derive(Deserialize)]
struct Props {
    default_generation_settings: Slot,
}

#[derive(Deserialize)]
struct Slot {
    n_ctx: Option<u64>,
}

pub(crate) struct Survey<'a> {
    pub link: Link<'a>,
    pub address: &'a Address,
}

impl Survey<'_> {
    pub async fn served(&self) -> Result<Vec<Served>> {
        let listing = self.listing().await?;
        if listing.program == Program::Ollama {
            return ollama::served(self).await.map_err(ollama::explain);
        }
        Ok(listing.models)
    }

    /// A server that has no such list is some other program, with no models to offer.
    pub(super) async fn listing(&self) -> Result<Listing> {
        if self.address.is_ollama {
            return Ok(Listing { program: Program::Ollama, models: Vec::new() });
        }
        let Some(list) = self.get::<List>("/v1/models").await? else {
            return Ok(Listing::default());
        };
        let mut entries = list.data.unwrap_or_default();
        let program = match entries.first().and_then(|entry| entry.owned_by.as_deref()) {
            Some("llamacpp") => Program::LlamaCpp,
            Some("vllm") => Program::Vllm,
            Some("organization_owner") => Program::LmStudio,
            Some("library") => Program::Ollama,
            // There the owner may also be whoever published the model.
            _ if self.greets_as_ollama().await => Program::Ollama,
            _ => Program::Other,
        };
        if program == Program::LmStudio
            && let Ok(Some(List { data: Some(detailed) })) = self.get("/api/v0/models").await
        {
            entries = detailed;
        }
        // Older builds give the size of a slot only here.
        if let (Program::LlamaCpp, [only]) = (program, entries.as_mut_slice())
            && only.meta.as_ref().is_none_or(|slot| slot.n_ctx.is_none())
            && let Ok(Some(props)) = self.get::<Props>("/props").await
        {
            only.meta = Some(props.default_generation_settings);
        }
        let models = entries.into_iter().map(|entry| {
            let of_slot = entry.meta.and_then(|slot| slot.n_ctx);
            let tokens = of_slot.or(entry.max_model_len).or(entry.loaded_context_length);
            Served { id: entry.id, context_tokens: tokens.filter(|&tokens| tokens > 0) }
        });
        Ok(Listing { program, models: presentable(models) })
    }

    async fn greets_as_ollama(&self) -> bool {
        let answer = self.ask("/", None, ANSWER_WAIT).await;
        answer.is_ok_and(|(_, body)| body == b"Ollama is running")
    }

    /// Nothing if the server does not know the route, or answers it with something else.
    pub(super) async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>> {
        let (status, body) = self.ask(route, None, ANSWER_WAIT).await?;
        let refusal =
            || rejection::of_response(status.as_u16(), None, &String::from_utf8_lossy(&body));
        match status.as_u16() {
            200..300 => Ok(serde_json::from_slice(&body).ok()),
            // It is loading its model, or it is down behind a proxy.
            502 | 503 => Err(Failure { kind: ErrorKind::Unreachable, ..refusal() }),
            401 | 403 => Err(refusal()),
            _ => Ok(None),
        }
    }

    pub async fn ask(&self, route: &str, body: Option<Value>, wait: Duration) -> Result<Answer> {
        self.link.look_up(self.address.url(route), body, wait).await
    }
}

/// These names are shown in terminals and typed back in.
pub(super) fn presentable(models: impl Iterator<Item = Served>) -> Vec<Served> {
    let is_name = |id: &str| {
        (1..=MAX_ID_BYTES).contains(&id.len())
            && !id.contains(char::is_control)
            && coddy_config::text::printable(id) == id
    };
    models.filter(|model| is_name(&model.id)).take(MAX_MODELS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_plain_names_are_offered() {
        let named = |id: &str| Served { id: id.into(), context_tokens: None };
        let ids = ["", "a\nb", "\x1b[2J", &"x".repeat(MAX_ID_BYTES + 1), "org/model:8b"];
        assert_eq!(presentable(ids.into_iter().map(named)), [named("org/model:8b")]);
        assert_eq!(presentable(std::iter::repeat(named("a"))).len(), MAX_MODELS);
    }
}
