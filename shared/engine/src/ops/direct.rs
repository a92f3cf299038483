//! One call to a model, with no tools and no session.

use std::sync::Arc;
use std::time::Duration;

use coddy_config::{Config, Secret, text};
use coddy_model::{ErrorKind, Finish, Model, ModelError, Piece, Providers, ReplyStream};
use coddy_store::{Event, Input, Message, Sender, Stop};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use crate::{Engine, EngineError, Result};

const TRIAL_PROMPT: &str = "Say OK.";
const TRIAL_TOKENS: u64 = 256;
const TRIAL_WAIT: Duration = Duration::from_secs(60);

/// Dropping it ends the call.
pub struct DirectReply {
    stream: ReplyStream,
    draining: CancellationToken,
    _permit: Option<OwnedSemaphorePermit>,
}

/// Makes one attempt, within the provider's cap on open requests.
pub async fn call_model(
    engine: &Engine,
    id: &str,
    reasoning: Option<&str>,
    mut input: Input,
) -> Result<DirectReply> {
    let config = engine.config()?;
    let model = engine.providers.model(&config, &config.catalog().find(id, None)?.model)?;
    let reasoning = model.row().reasoning(reasoning).map_err(EngineError::Invalid)?;
    let call = async {
        model.learn_key().await?;
        input.redact(&config.secrets);
        let mut request = model.open_request("", &[], reasoning.as_deref());
        request.push(&Message::User(input.parts));
        let _permit = engine.provider_state.enter(model.provider()).await;
        let stream = model.stream(&request).await?;
        Ok(DirectReply { stream, draining: engine.draining.clone(), _permit })
    };
    engine.draining.run_until_cancelled(call).await.unwrap_or(Err(EngineError::Draining))
}

impl DirectReply {
    /// `Text` and `Thought`, and at last `TurnEnded`.
    pub async fn next(&mut self) -> Event {
        let stop = match self.draining.run_until_cancelled(self.stream.next()).await {
            Some(Ok(Piece::Text(text))) => return Event::Text(text),
            Some(Ok(Piece::Thought(text))) => return Event::Thought(text),
            Some(Ok(Piece::Done(reply))) => match reply.finish {
                Finish::Length | Finish::ContextFull => Stop::MaxTokens,
                Finish::Refusal => Stop::Refusal,
                _ => Stop::EndTurn,
            },
            Some(Err(error)) => Stop::ProviderFailed(error.message),
            None => Stop::Cancelled,
        };
        Event::TurnEnded { at: coddy_store::now(), stop }
    }
}

/// What a provider made of a key, in its own words where it had any.
pub enum KeyVerdict {
    Accepted,
    /// The key is known, but its account has no credit or is over a limit.
    Limited(String),
    Refused(String),
    /// The request failed for a reason that says nothing about the key.
    Unknown(String),
}

/// Asks a model for one word with `key`, whatever key its provider has. A list of models would
/// be free, but some providers give that to anyone.
pub async fn try_key(config: Config, id: &str, key: &Secret) -> KeyVerdict {
    match trial_model(config, id, Some(key)) {
        Ok(model) => ask_for_a_word(&model).await,
        Err(why) => KeyVerdict::Unknown(why),
    }
}

pub(super) fn trial_model(
    mut config: Config,
    id: &str,
    key: Option<&Secret>,
) -> Result<Model, String> {
    let mut row = config.model_or_implicit(id).map_err(|error| error.to_string())?;
    row.max_tokens = TRIAL_TOKENS;
    if let Some(key) = key {
        config.secrets.add(key.expose());
        for provider in config.providers.iter_mut().filter(|it| it.name == row.provider_name()) {
            provider.api_key = Some(key.clone());
        }
    }
    config.models = vec![row];
    Providers::default().model(&Arc::new(config), id).map_err(|error| error.message)
}

pub(super) async fn ask_for_a_word(model: &Model) -> KeyVerdict {
    let first_piece = async {
        let mut request = model.open_request("", &[], None);
        request.push(&Message::User(Input::text(Sender::User, TRIAL_PROMPT).parts));
        model.stream(&request).await?.next().await
    };
    match tokio::time::timeout(TRIAL_WAIT, first_piece).await {
        Ok(Ok(_)) => KeyVerdict::Accepted,
        Ok(Err(ModelError { kind, message })) => match kind {
            ErrorKind::Unauthenticated => KeyVerdict::Refused(message),
            ErrorKind::OutOfQuota | ErrorKind::RateLimited { .. } => KeyVerdict::Limited(message),
            _ => KeyVerdict::Unknown(message),
        },
        Err(_) => KeyVerdict::Unknown(format!("no answer came in {}", text::duration(TRIAL_WAIT))),
    }
}
