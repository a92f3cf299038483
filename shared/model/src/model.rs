//! A configured model, and what all models of the process share.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use coddy_config::{AgentSettings, Config, ConfigError, ModelConfig, ProviderConfig};
use coddy_store::ToolSpec;

use crate::api::{self, Opening};
use crate::error::{Failure, Result};
use crate::family::Family;
use crate::local::{self, Address, Local, Survey};
use crate::net::{self, Endpoint, Link, Network, Quiet};
use crate::replay::{Cue, Scripts};
use crate::request::{Encoded, Form};
use crate::{ErrorKind, ModelError, ModelRequest, ReplyStream, Served};

/// Connections, keys, what local servers said and replay scripts, each loaded at its first use.
#[derive(Default)]
pub struct Providers(OnceLock<Arc<Caches>>);

#[derive(Default)]
struct Caches {
    network: Network,
    local: local::Memory,
    scripts: Scripts,
}

#[derive(Clone)]
pub struct Model(Arc<Parts>);

struct Parts {
    config: Arc<Config>,
    row: ModelConfig,
    provider: ProviderConfig,
    backend: Backend,
    local: Option<Local>,
    caches: Arc<Caches>,
    quiet: Quiet,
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
        let backend = Backend::checked(config, &provider)?;
        let caches = self.0.get_or_init(Arc::default).clone();
        let local = match &backend {
            Backend::Remote(endpoint) => caches.local.local(&provider, endpoint, row.api_id()),
            Backend::Replay => None,
        };
        let (config, quiet) = (config.clone(), Quiet::default());
        Ok(Model(Arc::new(Parts { config, row, provider, backend, local, caches, quiet })))
    }

    /// The models that a local server has now. A hosted provider is not asked, and has none.
    pub async fn served(
        &self,
        config: &Arc<Config>,
        provider: &ProviderConfig,
    ) -> Result<Vec<Served>, ModelError> {
        let Backend::Remote(endpoint) = &Backend::checked(config, provider)? else {
            return Ok(Vec::new());
        };
        let Some(address) = &Address::of(provider, endpoint) else { return Ok(Vec::new()) };
        let network = &self.0.get_or_init(Arc::default).network;
        let survey = Survey { link: Link { network, config, provider, endpoint }, address };
        survey.served().await.map_err(|failure| report(failure, config, provider, &endpoint.shown))
    }
}

fn report(failure: Failure, config: &Config, provider: &ProviderConfig, place: &str) -> ModelError {
    failure.report(&format!("provider {:?} ({place})", provider.name), &config.secrets)
}

impl Backend {
    fn checked(config: &Config, provider: &ProviderConfig) -> Result<Self, ModelError> {
        if let Some(message) = provider.refusal() {
            return Err(ModelError { kind: ErrorKind::Fatal, message });
        }
        Self::of(provider).map_err(|failure| {
            failure.report(&format!("provider {:?}", provider.name), &config.secrets)
        })
    }

    fn of(provider: &ProviderConfig) -> Result<Self> {
        if let Some(endpoint) = local::ollama_endpoint(provider) {
            return endpoint.map(Self::Remote);
        }
        match api::of_type(&provider.kind) {
            Some(api) => Endpoint::at(api, provider.api_base.as_deref().unwrap_or(api.vendor_base))
                .map(Self::Remote),
            None if provider.kind == "replay" => Ok(Self::Replay),
            None => Err(Failure::fatal(
                format!("the type {:?} is not supported", provider.kind),
                "use openai (any compatible server), openai_responses, anthropic, ollama or replay",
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

    pub fn quiet(&self) -> Quiet {
        self.0.quiet.clone()
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    pub(crate) fn link<'a>(&'a self, endpoint: &'a Endpoint) -> Link<'a> {
        let network = &self.0.caches.network;
        Link { network, config: self.config(), provider: self.provider(), endpoint }
    }

    pub(crate) fn timeouts(&self) -> Cow<'_, AgentSettings> {
        let settings = &self.0.config.agent;
        if self.provider().is_local() {
            Cow::Owned(net::for_local_model(settings))
        } else {
            Cow::Borrowed(settings)
        }
    }

    /// Asks a local server that would cut a prompt in silence, once. Any other local server is
    /// asked beside the first request, so its context is known once that is answered or refused.
    pub async fn learn_context(&self) {
        if let Some(local) = &self.0.local {
            Box::pin(local.learn(self)).await;
        }
    }

    /// The configured size, else what a local server has said, else what is known of the model.
    pub fn context_tokens(&self) -> u64 {
        let said = self.0.local.as_ref().and_then(Local::context_tokens);
        let row = self.row();
        said.filter(|_| row.max_context_tokens == 0).unwrap_or_else(|| row.context_tokens())
    }

    /// Whether input that is read from the provider's cache costs less. Two of the APIs say so
    /// of all their models, and Chat Completions is spoken by servers of every kind.
    pub fn prices_cache_reads(&self) -> bool {
        match self.row().tariff().map(|tariff| tariff.base) {
            Some(price) => price.cache_read.is_some_and(|read| read < price.input),
            None => matches!(&*self.provider().kind, "anthropic" | "openai_responses"),
        }
    }

    /// How to give this model a larger context.
    pub fn context_remedy(&self) -> &'static str {
        let is_configured = self.row().max_context_tokens > 0;
        match &self.0.local {
            Some(local)
                if is_configured && local.context_tokens() > Some(self.context_tokens()) =>
            {
                "raise or remove this model's max_context_tokens"
            }
            Some(local) => local.context_remedy(),
            None => "choose a model with a larger context, or correct its max_context_tokens",
        }
    }

    /// `reasoning` is what [`ModelConfig::reasoning`] resolved: nothing, `off` or a level.
    pub fn open_request(
        &self,
        system: &str,
        tools: &[ToolSpec],
        reasoning: Option<&str>,
    ) -> ModelRequest {
        let Backend::Remote(endpoint) = &self.0.backend else {
            return ModelRequest(Form::Replay(Cue::new(system, tools)));
        };
        let (row, url, is_vendor) = (self.row(), &endpoint.url, endpoint.is_vendor());
        let family = Family::of(row.api_id());
        let opening = Opening { row, family, url, is_vendor, system, tools, reasoning };
        ModelRequest(Form::Encoded(Encoded::open(endpoint.api, &opening)))
    }

    /// Runs the provider's `api_key_command`, so that its key is known as a secret from now on.
    pub async fn learn_key(&self) -> Result<(), ModelError> {
        let Parts { config, provider, caches, .. } = &*self.0;
        caches.network.learn_key(config, provider).await.map_err(|failure| self.report(failure))
    }

    /// Makes one attempt. Dropping the future closes the connection.
    pub async fn stream(&self, request: &ModelRequest) -> Result<ReplyStream, ModelError> {
        let Parts { config, provider, backend, local, caches, .. } = &*self.0;
        let source = match (backend, &request.0) {
            (Backend::Remote(endpoint), Form::Encoded(encoded)) => loop {
                let answer = match local {
                    // Boxed, or every session's future would be as large as this one.
                    Some(local) => Box::pin(local.ask(self, encoded.body())).await,
                    None => net::ask(self, endpoint, encoded.body()).await,
                };
                match answer {
                    Err(failure) if encoded.refit(&failure.cause) => {}
                    answer => break answer,
                }
            },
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
        report(failure, config, provider, place)
    }
}
