//! The model that `--model` or `agent.model` names. Unlike a name inside a session, it may be one
//! that nobody has heard of.

use crate::facts::table;
use crate::naming::is_size;
use crate::{Config, ConfigError, HOSTED_PROVIDERS, ProviderConfig, vendors};

pub(super) fn choose_model(
    flag: Option<&String>,
    lists_models: bool,
    config: &mut Config,
) -> Result<(), ConfigError> {
    let Some(wanted) = flag.or(config.agent.model.as_ref()) else { return Ok(()) };
    let id = qualify(wanted, lists_models, config);
    if config.model(&id).is_err() {
        let row = config.catalog().row(id.clone());
        match config.provider_of(&row) {
            Ok(_) if lists_models => config.warnings.push(format!(
                "{id} is not one of models, so it has the default settings and no toolset"
            )),
            Err(_) if lists_models && flag.is_some() => _ = config.catalog().find(&id, None)?,
            _ => {}
        }
        config.models.push(row);
    }
    if flag.is_some() {
        config.provider_of(config.model(&id)?)?;
    }
    config.agent.model = Some(id);
    Ok(())
}

/// Adds the provider to a model id that lacks one, where only one can be meant. Beside a list of
/// models, a name that matches none is more likely a typing error than another model.
fn qualify(id: &str, lists_models: bool, config: &Config) -> String {
    if let Ok(row) = config.model(id) {
        return row.model.clone();
    }
    let known = || config.catalog().find(id, None).ok().map(|row| row.model);
    let at = |provider: &ProviderConfig| format!("{}/{id}", provider.name);
    // OPENAI_BASE_URL, which takes its server's names.
    let custom = config.provider("openai").filter(|it| it.is_implicit && it.kind == "openai");
    let prefixed = id.split_once('/').and_then(|(name, rest)| Some((config.provider(name)?, rest)));
    match (prefixed, custom) {
        // Gateways have names such as `ollama/llama3`.
        (Some((provider, _)), Some(custom))
            if provider.kind == "ollama" && config.env.get("OLLAMA_HOST").is_none() =>
        {
            return at(custom);
        }
        (Some((provider, rest)), _) if is_servers_name(id, rest, provider) => return at(provider),
        (Some(_), _) => return known().unwrap_or_else(|| id.to_owned()),
        (None, _) if lists_models => return known().unwrap_or_else(|| id.to_owned()),
        (None, _) => {}
    }
    let anthropic = config.provider("anthropic");
    if let Some(provider) = anthropic.filter(|_| id.starts_with("claude")) {
        return at(provider);
    }
    // `sonnet` may be a gateway's own name, and must not lead away from it.
    let stays = |known: &String| custom.is_none() || is_size(id) && known.starts_with("openai/");
    if let Some(id) = known().filter(stays) {
        return id;
    }
    let provider = match config.providers.as_slice() {
        [only] => Some(only),
        [first, others @ ..] if first.is_implicit || (others.len() == 1 && anthropic.is_some()) => {
            let router = config.provider("openrouter").filter(|_| id.contains('/'));
            custom.or(router).or(config.provider("openai"))
        }
        _ => None,
    };
    provider.map_or_else(|| id.to_owned(), |it| at_other_maker(id, it).unwrap_or_else(|| at(it)))
}

/// The full id of another maker's model, which `provider` would only refuse as it serves its own.
fn at_other_maker(id: &str, provider: &ProviderConfig) -> Option<String> {
    let asked = vendors::at_address(provider)
        .filter(|vendor| provider.is_implicit && *vendor == provider.name)
        .filter(|vendor| *vendor != "openrouter")?;
    let mut others = HOSTED_PROVIDERS.iter().map(|it| it.name).filter(|name| *name != asked);
    if let Some((prefix, _)) = id.split_once('/') {
        return others.any(|name| name == prefix).then(|| id.to_owned());
    }
    let has = |name: &&str| table::get(name, id).is_some() || *name == "anthropic" && is_size(id);
    others.find(has).map(|name| format!("{name}/{id}"))
}

/// Whether `id` starts with its provider's name only by chance, as `openai/gpt-oss-20b` does.
fn is_servers_name(id: &str, rest: &str, provider: &ProviderConfig) -> bool {
    let has = |vendor, id: &str| table::get(vendor, id.split(':').next().unwrap_or(id)).is_some();
    match vendors::at_address(provider) {
        Some(vendor) => has(vendor, id) && !has(vendor, rest),
        None => {
            let is_custom = provider.is_implicit && provider.name == "openai";
            is_custom && has("openrouter", id) && !has("openai", rest)
        }
    }
}
