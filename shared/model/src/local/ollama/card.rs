//! What Ollama says about its models, and the context that each is run with.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Failure, Result};
use crate::local::survey::{Served, Survey, presentable};
use crate::rejection;

/// Room for an agent's work. Ollama takes the memory for all of it when it loads the model.
const USUAL_CONTEXT_TOKENS: u64 = 32_768;
/// Ollama reads the model's file to answer.
const SHOW_WAIT: Duration = Duration::from_secs(15);
/// For all the models of a list together. Those that are left have no context in it.
const LIST_WAIT: Duration = Duration::from_secs(3);
const SHOWN_AT_ONCE: usize = 4;

pub(in crate::local) struct Card {
    /// The same in every request, because any other size makes Ollama load the model again.
    pub context_tokens: u64,
    pub(super) capabilities: Vec<String>,
}

/// `POST /api/show`.
#[derive(Deserialize)]
struct Shown {
    /// The Modelfile's, as a name and a value on each line.
    #[serde(default)]
    parameters: String,
    model_info: Option<HashMap<String, Value>>,
    #[serde(default)]
    capabilities: Vec<String>,
    remote_host: Option<String>,
}

/// `GET /api/tags` for the installed models, and `GET /api/ps` for the loaded ones.
#[derive(Default, Deserialize)]
struct Models {
    models: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    context_length: Option<u64>,
}

impl Card {
    pub async fn ask(survey: &Survey<'_>, id: &str) -> Result<Self> {
        Self::show(survey, id, &loaded(survey).await).await
    }

    async fn show(survey: &Survey<'_>, id: &str, loaded: &[Named]) -> Result<Self> {
        let (status, body) = survey.ask("/api/show", Some(json!({"model": id})), SHOW_WAIT).await?;
        if !status.is_success() {
            let said = String::from_utf8_lossy(&body);
            return Err(rejection::of_response(status.as_u16(), None, &said));
        }
        let shown: Shown = serde_json::from_slice(&body).map_err(|_| not_ollama())?;
        let running = loaded.iter().find(|model| {
            let name = model.name.as_str();
            name.eq_ignore_ascii_case(id)
                || name.trim_end_matches(":latest").eq_ignore_ascii_case(id)
        });
        let of_variable = survey.link.config.env.get("OLLAMA_CONTEXT_LENGTH");
        let chosen = Chosen {
            in_variable: of_variable.and_then(|tokens| tokens.trim().parse().ok()),
            loaded_with: running.and_then(|model| model.context_length),
            is_hosted: survey.link.endpoint.is_vendor() || id.ends_with("cloud"),
        };
        Ok(Self { context_tokens: shown.context_tokens(chosen), capabilities: shown.capabilities })
    }

    /// An old Ollama lists none, and then the server gets to decide.
    pub(super) fn lacks(&self, capability: &str) -> bool {
        !self.capabilities.is_empty() && !self.capabilities.iter().any(|each| each == capability)
    }
}

/// What bears on the context besides the model itself.
#[derive(Clone, Copy, Default)]
struct Chosen {
    in_variable: Option<u64>,
    loaded_with: Option<u64>,
    is_hosted: bool,
}

impl Shown {
    fn context_tokens(&self, chosen: Chosen) -> u64 {
        let is_size = |tokens: &u64| *tokens > 0;
        let trained = self.trained_context().filter(is_size);
        if let Some(trained) = trained.filter(|_| chosen.is_hosted || self.remote_host.is_some()) {
            return trained;
        }
        let in_modelfile = self.parameters.lines().find_map(|line| {
            // Go prints a million as `1e+06`.
            Some(line.strip_prefix("num_ctx ")?.trim().parse::<f64>().ok()? as u64)
        });
        let set = in_modelfile.filter(is_size).or(chosen.in_variable.filter(is_size));
        let usual = chosen.loaded_with.unwrap_or(0).max(USUAL_CONTEXT_TOKENS);
        set.unwrap_or(usual).min(trained.unwrap_or(u64::MAX))
    }

    fn trained_context(&self) -> Option<u64> {
        let info = self.model_info.as_ref()?;
        let architecture = info.get("general.architecture")?.as_str()?;
        info.get(&format!("{architecture}.context_length"))?.as_u64()
    }
}

async fn loaded(survey: &Survey<'_>) -> Vec<Named> {
    let running = survey.get::<Models>("/api/ps").await.ok().flatten();
    running.unwrap_or_default().models.unwrap_or_default()
}

/// The installed models, but for those that cannot chat.
pub(in crate::local) async fn served(survey: &Survey<'_>) -> Result<Vec<Served>> {
    let installed = survey.get::<Models>("/api/tags").await?.ok_or_else(not_ollama)?.models;
    let unsized_model = |model: Named| Served { id: model.name, context_tokens: None };
    let installed = presentable(installed.into_iter().flatten().map(unsized_model));
    let (loaded, deadline) = (&loaded(survey).await, tokio::time::Instant::now() + LIST_WAIT);
    let sized = stream::iter(installed).map(|model| async move {
        let card = tokio::time::timeout_at(deadline, Card::show(survey, &model.id, loaded)).await;
        match card {
            Ok(Ok(card)) if card.lacks("completion") => None,
            Ok(Ok(card)) => Some(Served { context_tokens: Some(card.context_tokens), ..model }),
            _ => Some(model),
        }
    });
    let sized: Vec<_> = sized.buffered(SHOWN_AT_ONCE).collect().await;
    Ok(sized.into_iter().flatten().collect())
}

fn not_ollama() -> Failure {
    Failure::fatal("the server does not answer as Ollama does", "check type and api_base")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_context_is_what_was_set_or_the_usual_one_and_no_more_than_the_model_holds() {
        let none = Chosen::default();
        let loaded = |tokens| Chosen { loaded_with: Some(tokens), ..none };
        let variable = Chosen { in_variable: Some(16_000), ..none };
        for (trained, parameters, chosen, expected) in [
            (131_072, "", none, 32_768),
            (8_192, "", none, 8_192),
            (0, "", none, 32_768),
            (131_072, "", loaded(4_096), 32_768),
            (131_072, "", loaded(65_536), 65_536),
            (131_072, "", variable, 16_000),
            (131_072, "stop   \"a\"\nnum_ctx      2048", variable, 2_048),
            (2_000_000, "num_ctx   1.048576e+06", none, 1_048_576),
            (131_072, "", Chosen { is_hosted: true, ..variable }, 131_072),
        ] {
            let model_info = json!({"general.architecture": "a", "a.context_length": trained});
            let shown = json!({"parameters": parameters, "model_info": model_info});
            let tokens = Shown::deserialize(shown).unwrap().context_tokens(chosen);
            assert_eq!(tokens, expected, "{trained} {parameters}");
        }
    }
}
