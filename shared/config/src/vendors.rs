//! The hosted providers that need only a key, and whose address a provider has.

use url::{Host, Url};

use crate::ProviderConfig;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct HostedProvider {
    pub name: &'static str,
    pub title: &'static str,
    /// Its `type`. At OpenAI's own address, `openai` becomes `openai_responses`.
    pub kind: &'static str,
    pub api_base: &'static str,
    pub key_variable: &'static str,
    pub base_variable: &'static str,
    /// Where one gets a key.
    pub key_page: &'static str,
    /// Without the provider's name.
    pub default_model: &'static str,
}

/// With several keys, the first of these gives the default model.
pub const HOSTED_PROVIDERS: &[HostedProvider] = &[
    HostedProvider {
        name: "openai",
        title: "OpenAI",
        kind: "openai",
        api_base: "https://api.openai.com/v1",
        key_variable: "OPENAI_API_KEY",
        base_variable: "OPENAI_BASE_URL",
        key_page: "https://platform.openai.com/api-keys",
        default_model: "gpt-6.2-sol",
    },
    HostedProvider {
        name: "anthropic",
        title: "Anthropic",
        kind: "anthropic",
        api_base: "https://api.anthropic.com",
        key_variable: "ANTHROPIC_API_KEY",
        base_variable: "ANTHROPIC_BASE_URL",
        key_page: "https://platform.claude.com/settings/keys",
        default_model: "claude-sonnet-5-6",
    },
    HostedProvider {
        name: "openrouter",
        title: "OpenRouter",
        kind: "openai",
        api_base: "https://openrouter.ai/api/v1",
        key_variable: "OPENROUTER_API_KEY",
        base_variable: "OPENROUTER_BASE_URL",
        key_page: "https://openrouter.ai/settings/keys",
        default_model: "anthropic/claude-sonnet-5.6",
    },
    HostedProvider {
        name: "gemini",
        title: "Google Gemini",
        kind: "openai",
        api_base: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: "GEMINI_API_KEY",
        base_variable: "GEMINI_BASE_URL",
        key_page: "https://aistudio.google.com/apikey",
        default_model: "gemini-4-argon",
    },
    HostedProvider {
        name: "deepseek",
        title: "DeepSeek",
        kind: "openai",
        api_base: "https://api.deepseek.com",
        key_variable: "DEEPSEEK_API_KEY",
        base_variable: "DEEPSEEK_BASE_URL",
        key_page: "https://platform.deepseek.com/api_keys",
        default_model: "deepseek-v4-pro",
    },
];

/// The hosts of the vendors in the table of facts.
const HOSTS: [(&str, &str); 13] = [
    ("api.anthropic.com", "anthropic"),
    ("api.cerebras.ai", "cerebras"),
    ("api.deepseek.com", "deepseek"),
    ("api.fireworks.ai", "fireworks"),
    ("api.groq.com", "groq"),
    ("api.mistral.ai", "mistral"),
    ("api.moonshot.ai", "moonshot"),
    ("api.openai.com", "openai"),
    ("api.together.ai", "together"),
    ("api.together.xyz", "together"),
    ("api.x.ai", "xai"),
    ("generativelanguage.googleapis.com", "gemini"),
    ("openrouter.ai", "openrouter"),
];

/// The vendor whose own address the provider has.
pub(crate) fn at_address(provider: &ProviderConfig) -> Option<&'static str> {
    let Some(base) = &provider.api_base else {
        return match provider.kind.as_str() {
            "openai" | "openai_responses" => Some("openai"),
            "anthropic" => Some("anthropic"),
            _ => None,
        };
    };
    // Spares the start of a run on a local server the parsing.
    let (host, vendor) = HOSTS.iter().find(|(host, _)| base.to_ascii_lowercase().contains(host))?;
    (Url::parse(base).ok()?.host_str() == Some(host)).then_some(vendor)
}

/// Whether an address is on this machine or a private network.
pub(crate) fn is_local(api_base: &str) -> bool {
    let Ok(url) = Url::parse(api_base) else { return false };
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unique_local() || ip.is_unspecified(),
        Some(Host::Domain(name)) => name
            .rsplit_once('.')
            .is_none_or(|(_, end)| ["localhost", "local", "lan", "internal"].contains(&end)),
        None => false,
    }
}
