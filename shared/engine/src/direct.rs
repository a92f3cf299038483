//! One call to a model, with no tools and no session.

use coddy_model::{Finish, Piece, ReplyStream};
use coddy_store::{Event, Input, Message, Stop};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use crate::{Engine, EngineError};

/// Dropping it ends the call.
pub struct DirectReply {
    stream: ReplyStream,
    draining: CancellationToken,
    _lane: Option<OwnedSemaphorePermit>,
}

impl Engine {
    /// Makes one attempt, in the lane that the provider's sessions share.
    pub async fn call_model(
        &self,
        id: &str,
        reasoning: Option<&str>,
        mut input: Input,
    ) -> Result<DirectReply, EngineError> {
        let config = self.config()?;
        let model = self.providers.model(&config, &config.catalog().find(id, None)?.model)?;
        let reasoning = model.row().reasoning(reasoning).map_err(EngineError::Invalid)?;
        let call = async {
            model.learn_key().await?;
            input.redact(&config.secrets);
            let mut prompt = model.prompt("", &[], reasoning.as_deref());
            prompt.push(&Message::User(input.parts));
            let _lane = self.lanes.enter(model.provider()).await;
            let stream = model.stream(&prompt).await?;
            Ok(DirectReply { stream, draining: self.draining.clone(), _lane })
        };
        self.draining.run_until_cancelled(call).await.unwrap_or(Err(EngineError::Draining))
    }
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
