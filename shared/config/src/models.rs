//! Providers, the models they serve, and the toolsets that models may name.

use serde::{Deserialize, Serialize};

use crate::RealPath;
use crate::{Config, ConfigError, Facts, Lookup, Models, Price, Secret, Tariff, vendors};

pub(crate) const PROVIDER_TYPES: &[&str] =
    &["openai", "openai_responses", "anthropic", "ollama", "replay"];
/// For a model that neither the config nor the table knows.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderConfig {
    pub name: String,
    /// Kept as written: a type that is not supported fails only when it is used.
    #[serde(rename = "type")]
    pub kind: String,
    pub api_base: Option<String>,
    pub api_key: Option<Secret>,
    pub api_key_command: Option<String>,
    /// `inherit` (the default), `none`, or a URL.
    pub proxy: Option<String>,
    /// A limit on one whole request. 0 is none.
    pub timeout_ms: u64,
    /// Requests that may be open at once. 0 is no cap.
    pub max_concurrent: usize,
    /// For `type: replay`, the conversation file. A relative path starts at the config file.
    pub script: Option<String>,
    /// Why its address is not the one that was meant, with the remedy.
    #[serde(skip)]
    pub fault: Option<String>,
    /// The variable that `api_key` names, if that is not set.
    #[serde(skip)]
    pub unset_key_variable: Option<String>,
    /// It comes from the environment, not from the file.
    #[serde(skip)]
    pub is_implicit: bool,
}

impl ProviderConfig {
    /// What to tell whoever would use it, if it has a fault.
    pub fn refusal(&self) -> Option<String> {
        Some(format!("provider {} cannot be used: {}", self.name, self.fault.as_ref()?))
    }

    /// Whose list of models applies: that of the vendor at its address, else of the one that it
    /// is named after.
    pub fn vendor(&self) -> Option<&'static str> {
        let by_name = || crate::HOSTED_PROVIDERS.iter().find(|hosted| hosted.name == self.name);
        vendors::at_address(self).or_else(|| Some(by_name()?.name))
    }

    /// Whether its address is that of a vendor in the table of facts.
    pub fn is_at_vendor(&self) -> bool {
        vendors::at_address(self).is_some()
    }

    /// Whether its address is on this machine or a private network.
    pub fn is_local(&self) -> bool {
        self.api_base.as_deref().is_some_and(vendors::is_local)
    }

    /// The variable that holds the key when neither `api_key` nor `api_key_command` gives one.
    pub fn key_variable(&self) -> String {
        format!("{}_API_KEY", self.name.to_uppercase().replace('-', "_"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelConfig {
    /// `provider/id`.
    pub model: String,
    /// Other names for it, such as `haiku`, in any letter case.
    pub aliases: Vec<String>,
    /// 0 leaves the limit to the provider.
    pub max_tokens: u64,
    pub temperature: Option<f64>,
    /// 0 leaves it to the table.
    pub max_context_tokens: u64,
    pub multimodal: Option<bool>,
    pub stream: Option<bool>,
    pub toolset: Option<String>,
    pub reasoning_levels: Option<Vec<String>>,
    pub reasoning_default: Option<String>,
    pub allow_reasoning_off: bool,
    pub price: Option<Price>,
    /// Asked in this order when this one is overloaded, out of quota or down.
    pub fallback_models: Vec<String>,
    #[serde(skip)]
    pub lookup: Lookup,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Toolset {
    pub name: String,
    /// Patterns. `None` admits every tool.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<String>,
    /// An unknown key that seems meant to restrict.
    #[serde(skip)]
    pub misspelt_key: Option<String>,
}

impl ModelConfig {
    pub(crate) fn implicit(model: String) -> Self {
        Self { model, ..Self::default() }
    }

    pub(crate) fn has_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name))
    }

    pub fn provider_name(&self) -> &str {
        self.model.split_once('/').map_or("", |(provider, _)| provider)
    }

    /// The model's name at its provider.
    pub fn api_id(&self) -> &str {
        self.model.split_once('/').map_or(&self.model, |(_, id)| id)
    }

    /// What the table says of it, whatever the config says. The first call looks it up.
    pub fn facts(&self) -> Option<&Facts> {
        self.lookup.facts(self.api_id())
    }

    /// The size of the context: the config's, else the table's.
    pub fn context_tokens(&self) -> u64 {
        match self.max_context_tokens {
            0 => self.facts().map_or(DEFAULT_CONTEXT_TOKENS, |facts| facts.context_tokens),
            configured => configured,
        }
    }

    /// Where nobody has said that a model takes no images, its server gets to decide.
    pub fn sees_images(&self) -> bool {
        self.multimodal.unwrap_or_else(|| self.facts().is_none_or(|facts| facts.sees_images))
    }

    pub fn tariff(&self) -> Option<Tariff> {
        self.price.map(Tariff::configured).or_else(|| self.facts()?.tariff)
    }

    /// The reasoning levels on offer: the configured ones, else the table's.
    pub fn levels(&self) -> Vec<&str> {
        let mut levels = match &self.reasoning_levels {
            Some(levels) => levels.iter().map(String::as_str).collect(),
            None => match self.facts() {
                Some(facts) => facts.levels.clone(),
                None => open_weight_levels(self.api_id()).to_vec(),
            },
        };
        if self.allow_reasoning_off && !levels.is_empty() && !levels.contains(&"off") {
            levels.insert(0, "off");
        }
        levels
    }

    /// Resolves a requested level. `Ok(None)` leaves the level to the provider.
    pub fn reasoning(&self, requested: Option<&str>) -> Result<Option<String>, String> {
        let levels = self.levels();
        let named = |wanted: &str| levels.iter().find(|level| level.eq_ignore_ascii_case(wanted));
        // OpenAI dropped `minimal` after GPT-5, and configs still have it.
        let find = |wanted: &str| {
            named(wanted)
                .or_else(|| named("low").filter(|_| wanted.eq_ignore_ascii_case("minimal")))
        };
        match requested.filter(|level| !level.eq_ignore_ascii_case("default")) {
            None => Ok(self.reasoning_default.as_deref().and_then(find).map(|l| l.to_string())),
            Some(level) if level.eq_ignore_ascii_case("off") => {
                Ok((!levels.is_empty()).then(|| "off".to_owned()))
            }
            Some(level) => find(level).map(|level| Some(level.to_string())).ok_or_else(|| {
                let offered = [&["default"], levels.as_slice()].concat().join(", ");
                format!(
                    "model {} has no reasoning level {level:?}; it offers: {offered}",
                    self.model
                )
            }),
        }
    }
}

/// For a model without facts. These two families take a level on whatever server runs them.
fn open_weight_levels(api_id: &str) -> &'static [&'static str] {
    let name = api_id.rsplit('/').next().unwrap_or(api_id).to_ascii_lowercase();
    let reasons = name.starts_with("gpt-oss") || name.starts_with("qwen3");
    if reasons { &["low", "medium", "high"] } else { &[] }
}

impl Config {
    pub fn no_model(&self) -> ConfigError {
        let file = self.file.clone();
        match self.providers.first() {
            Some(provider) => ConfigError::OnlyProvider { name: provider.name.clone(), file },
            None => ConfigError::NoModel { file, env_file: self.home.dir.join(".env") },
        }
    }

    /// Its models with those of the table.
    pub fn catalog(&self) -> Models<'_> {
        Models(self)
    }

    pub fn provider(&self, name: &str) -> Option<&ProviderConfig> {
        let ollama = Some(&self.ollama).filter(|ollama| ollama.is_implicit);
        self.providers.iter().chain(ollama).find(|provider| provider.name == name)
    }

    /// The model with this id, else the one with this alias.
    pub fn model(&self, id: &str) -> Result<&ModelConfig, ConfigError> {
        let by_id = self.models.iter().find(|row| row.model == id);
        let found = by_id.or_else(|| self.models.iter().find(|row| row.has_alias(id)));
        found.ok_or_else(|| match self.models.len() {
            0 => self.no_model(),
            _ => ConfigError::UnknownModel {
                id: id.to_owned(),
                known: self.models.iter().map(|row| row.model.clone()).collect(),
                near: Vec::new(),
            },
        })
    }

    /// Also takes a model that has no row, such as an earlier `--model`, if its provider is there.
    pub fn model_or_implicit(&self, id: &str) -> Result<ModelConfig, ConfigError> {
        if let Ok(row) = self.model(id) {
            return Ok(row.clone());
        }
        let row = self.catalog().row(id.to_owned());
        if self.provider_of(&row).is_ok() {
            return Ok(row);
        }
        // An id whose provider is gone must not move to another that has a model of that name.
        if id.contains('/') {
            return self.model(id).cloned();
        }
        self.catalog().find(id, self.default_model().ok())
    }

    /// The model of a new session: `--model`, else `agent.model`, else the first one listed.
    pub fn default_model(&self) -> Result<&ModelConfig, ConfigError> {
        let first = self.models.first().map(|row| row.model.as_str());
        self.model(self.agent.model.as_deref().or(first).unwrap_or_default())
    }

    pub fn provider_of(&self, model: &ModelConfig) -> Result<&ProviderConfig, ConfigError> {
        self.provider(model.provider_name()).ok_or_else(|| self.no_provider(model))
    }

    fn no_provider(&self, model: &ModelConfig) -> ConfigError {
        let id = model.model.clone();
        let hosted = crate::HOSTED_PROVIDERS.iter().find(|it| it.name == model.provider_name());
        match (self.providers.first(), hosted) {
            (None, _) => self.no_model(),
            (Some(first), Some(hosted)) if first.is_implicit => {
                let (name, variable) = (hosted.name, hosted.key_variable);
                ConfigError::NoKey { id, name, variable, env_file: self.home.dir.join(".env") }
            }
            _ => {
                let known = self.providers.iter().map(|provider| provider.name.clone()).collect();
                ConfigError::UnknownProvider { id, known }
            }
        }
    }

    /// The toolset of the innermost entry of `workspaces` that holds `root`.
    pub fn workspace_toolset(&self, root: &std::path::Path) -> Option<&Toolset> {
        let holding = self.workspaces.iter().filter_map(|entry| {
            let path = self.home.locate(&entry.path, &self.home.dir).real_path().ok()?;
            root.starts_with(&path).then_some((path, entry))
        });
        self.toolset(&holding.max_by(|(a, _), (b, _)| a.cmp(b))?.1.toolset)
    }

    pub fn toolset(&self, name: &str) -> Option<&Toolset> {
        self.toolsets.iter().find(|toolset| toolset.name == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_must_be_on_offer_but_off_and_default_always_are() {
        let row = |id: &str| ModelConfig {
            model: id.into(),
            reasoning_default: Some("low".into()),
            ..ModelConfig::default()
        };
        let (thinking, plain) = (row("a/claude-sonnet-4-6"), row("a/claude-3-5-haiku"));
        assert_eq!(thinking.reasoning(Some("HIGH")), Ok(Some("high".into())));
        assert_eq!(thinking.reasoning(Some("default")), Ok(Some("low".into())));
        assert_eq!(thinking.reasoning(Some("off")), Ok(Some("off".into())));
        assert_eq!((plain.reasoning(None), plain.reasoning(Some("off"))), (Ok(None), Ok(None)));
        let refusal = thinking.reasoning(Some("xhigh")).unwrap_err();
        assert!(refusal.ends_with("default, low, medium, high, max"), "{refusal}");
    }
}
