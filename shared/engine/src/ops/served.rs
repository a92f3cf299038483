//! The models that the user's local servers have now.

use std::sync::Arc;
use std::time::Duration;

use coddy_config::{Config, ProviderConfig};
use futures_util::future::join_all;

use crate::Engine;

/// A person is waiting for the list.
const SERVER_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct LocalModels {
    /// Each `provider/id`, with its context if the server says.
    pub models: Vec<(String, Option<u64>)>,
    /// Why a server gave no list.
    pub problems: Vec<String>,
}

impl LocalModels {
    /// Asks every local server, and Ollama whether or not the config names it.
    pub async fn of_all(engine: &Engine, config: &Arc<Config>) -> Self {
        let unlisted = config.provider("ollama").filter(|ollama| ollama.is_implicit);
        let all_known = config.providers.iter().chain(unlisted);
        let providers: Vec<_> = all_known.filter(|provider| Self::asks(provider)).collect();
        let asking: Vec<_> = providers.iter().map(|it| Self::of(engine, config, it)).collect();
        let mut all = Self::default();
        for (found, provider) in join_all(asking).await.into_iter().zip(providers) {
            all.models.extend(found.models);
            // Most people have no Ollama, and need not hear of it.
            if unlisted != Some(provider) || config.env.get("OLLAMA_HOST").is_some() {
                all.problems.extend(found.problems);
            }
        }
        all
    }

    pub(crate) fn asks(provider: &ProviderConfig) -> bool {
        provider.kind == "ollama" || provider.is_local()
    }

    pub(crate) async fn of(
        engine: &Engine,
        config: &Arc<Config>,
        provider: &ProviderConfig,
    ) -> Self {
        let (name, asking) = (&provider.name, engine.providers.served(config, provider));
        let problem = match tokio::time::timeout(SERVER_WAIT, asking).await {
            Ok(Ok(served)) => {
                let named =
                    served.iter().map(|it| (format!("{name}/{}", it.id), it.context_tokens));
                return Self { models: named.collect(), problems: Vec::new() };
            }
            Ok(Err(error)) => error.message,
            Err(_) => format!("provider {name:?} listed no models in {} s", SERVER_WAIT.as_secs()),
        };
        Self { models: Vec::new(), problems: vec![problem] }
    }
}
