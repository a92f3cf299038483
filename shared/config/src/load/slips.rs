//! Slips that would otherwise fall back to a wider default: the vendor's address, or every tool.
//!
//! They show only in the file as it is written. Each fails its entry when that is used.

use crate::yaml::Node;
use crate::{Config, ProviderConfig};

/// Parts of the names that other programs have for `api_base`.
const ADDRESS_WORDS: &[&str] = &["base", "url", "uri", "endpoint", "host", "address", "server"];
/// The keys of a provider whose value may be a URL with no mistake.
const KEYS_WITH_URLS: &[&str] = &["api_base", "api_key_command", "proxy"];
const TOOLSET_KEYS: &[&str] = &["name", "tools", "disallowed_tools"];
const RESTRICTING_WORDS: &[&str] = &["tool", "allow", "deny"];

/// `written` is the file before its variables were expanded.
pub(super) fn note(written: &Node, config: &mut Config) {
    let env_file = config.home.dir.join(".env");
    for (provider, entry) in config.providers.iter_mut().zip(written.mappings_in("providers")) {
        let unset_in = |key| config.env.expand(entry.get(key)?.as_str()?, &config.home.dir).unset;
        // What follows a dollar in a literal key is no name, and must not be shown.
        let is_name = |name: &String| !name.contains(char::is_lowercase);
        provider.unset_key_variable = unset_in("api_key").filter(is_name);
        provider.fault = match unset_in("api_base") {
            Some(name) if !is_name(&name) => Some(
                "api_base has a $ that names no variable which is set; for a dollar, write $$"
                    .into(),
            ),
            Some(name) => Some(format!(
                "api_base needs the variable {name}, which is not set; set it in the environment \
                 or in {}",
                env_file.display()
            )),
            None => misspelt_address(provider, entry),
        };
    }
    for (toolset, entry) in config.toolsets.iter_mut().zip(written.mappings_in("toolsets")) {
        let mut unknown =
            entry.entries().iter().filter(|(key, _)| !TOOLSET_KEYS.contains(&key.as_str()));
        let restricting = unknown.find(|(key, value)| {
            matches!(value, Node::List(_) | Node::Map(_)) || has_any(key, RESTRICTING_WORDS)
        });
        toolset.misspelt_key = restricting.map(|(key, _)| key.clone());
    }
}

fn misspelt_address(provider: &ProviderConfig, entry: &Node) -> Option<String> {
    let mut others =
        entry.entries().iter().filter(|(key, _)| !KEYS_WITH_URLS.contains(&key.as_str()));
    let (key, _) = others.find(|(key, value)| looks_like_an_address(key, value))?;
    provider.api_base.is_none().then(|| {
        format!(
            "{key} is not a key of a provider, and without api_base requests would go to the \
             vendor; write the address as api_base"
        )
    })
}

fn looks_like_an_address(key: &str, value: &Node) -> bool {
    has_any(key, ADDRESS_WORDS)
        || value.as_str().is_some_and(|text| text.contains("://"))
        || value.entries().iter().any(|(key, value)| looks_like_an_address(key, value))
}

fn has_any(key: &str, words: &[&str]) -> bool {
    let key = key.to_ascii_lowercase();
    words.iter().any(|word| key.contains(word))
}
