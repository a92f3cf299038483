//! A configured model, and what all models of the process share.

use std::sync::{Arc, OnceLock};

use coddy_config::{Config, ConfigError, ModelConfig, ProviderConfig};
use coddy_store::ToolSpec;

use crate::api::{self, Opening};
use crate::error::Failure;
use crate::net::{Endpoint, Network};
use crate::prompt::{Encoded, Form};
use crate::replay::{Cue, Scripts};
use crate::{ErrorKind, ModelError, Prompt, ReplyStream};

/// Connections, keys that commands made, and replay scripts, each loaded at its first use.
#[derive(Default)]
pub struct Providers(OnceLock<Arc<Caches>>);

#[derive(Default)]
struct Caches {
    network: Network,
    scripts: Scripts,
}

#[derive(Clone)]
pub struct Model(Arc<Parts>);

struct Parts {
    config: Arc<Config>,
    row: ModelConfig,
    provider: ProviderConfig,
    backend: Backend,
    caches: Arc<Caches>,
}

enum Backend {
    Remote(Endpoint),
    Replay,
}

impl Providers {
    /// Does no I/O.
    pub fn model(&self, config: &Arc<Config>, id: &str) -> Result<Model, ModelError> {
        let unknown =
            |error: ConfigError| ModelError { kind: ErrorKind::Fatal, message: error.to_string() };
        let row = config.model_or_implicit(id).map_err(unknown)?;
        let provider = config.provider_of(&row).map_err(unknown)?.clone();
        if let Some(message) = provider.refusal() {
            return Err(ModelError { kind: ErrorKind::Fatal, message });
        }
        let backend = Backend::of(&provider).map_err(|failure| {
            failure.report(&format!("provider {:?}", provider.name), &config.secrets)
        })?;
        let caches = self.0.get_or_init(Arc::default).clone();
        Ok(Model(Arc::new(Parts { config: config.clone(), row, provider, backend, caches })))
    }
}

impl Backend {
    fn of(provider: &ProviderConfig) -> Result<Self, Failure> {
        match api::of_type(&provider.kind) {
            Some(api) => Endpoint::new(api, provider).map(Self::Remote),
            None if provider.kind == "replay" => Ok(Self::Replay),
            None => Err(Failure::fatal(
                format!("the type {:?} is not supported", provider.kind),
                "use openai (any compatible server), openai_responses, anthropic or replay",
            )),
        }
    }
}

impl Model {
    pub fn row(&self) -> &ModelConfig {
        &self.0.row
    }

    pub fn provider(&self) -> &ProviderConfig {
        &self.0.provider
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    /// `reasoning` is what [`ModelConfig::reasoning`] resolved: nothing, `off` or a level.
    pub fn prompt(&self, system: &str, tools: &[ToolSpec], reasoning: Option<&str>) -> Prompt {
        let Backend::Remote(endpoint) = &self.0.backend else {
            return Prompt(Form::Replay(Cue::new(system, tools)));
        };
        let (row, url, is_vendor) = (self.row(), &endpoint.url, endpoint.is_vendor());
        let opening = Opening { row, url, is_vendor, system, tools, reasoning };
        Prompt(Form::Encoded(Encoded::open(endpoint.api, &opening)))
    }

    /// Runs the provider's `api_key_command`, so that its key is known as a secret from now on.
    pub async fn learn_key(&self) -> Result<(), ModelError> {
        let Parts { config, provider, caches, .. } = &*self.0;
        caches.network.learn_key(config, provider).await.map_err(|failure| self.report(failure))
    }

    /// Makes one attempt. Dropping the future closes the connection.
    pub async fn stream(&self, prompt: &Prompt) -> Result<ReplyStream, ModelError> {
        let Parts { config, provider, backend, caches, .. } = &*self.0;
        let source = match (backend, &prompt.0) {
            (Backend::Remote(endpoint), Form::Encoded(encoded)) => {
                caches.network.ask(self, endpoint, encoded.body()).await
            }
            (Backend::Replay, Form::Replay(cue)) => caches.scripts.answer(config, provider, cue),
            _ => Err(Failure::fatal("the prompt is another provider's", "make a new one")),
        };
        let source = source.map_err(|failure| self.report(failure))?;
        Ok(ReplyStream { model: self.clone(), source })
    }

    pub(crate) fn report(&self, failure: Failure) -> ModelError {
        let Parts { config, provider, backend, .. } = &*self.0;
        let place = match backend {
            Backend::Remote(endpoint) => &endpoint.shown,
            Backend::Replay => "replay",
        };
        failure.report(&format!("provider {:?} ({place})", provider.name), &config.secrets)
    }
}
