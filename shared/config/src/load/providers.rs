//! The providers and addresses that the environment supplies.

use std::net::Ipv6Addr;

use crate::{Config, Env, HOSTED_PROVIDERS, HostedProvider, ModelConfig, ProviderConfig, vendors};

/// The default at another address than OpenAI's, where Chat Completions is spoken. On that API,
/// newer models refuse tools.
const CHAT_DEFAULT_MODEL: &str = "gpt-5.4";
const OLLAMA_PORT: u16 = 11_434;

pub(super) fn complete(config: &mut Config) {
    if config.providers.is_empty() {
        add_hosted(config);
    }
    for provider in &mut config.providers {
        provider.kind.make_ascii_lowercase();
        if provider.api_base.is_none() {
            match default_address(provider, &config.env) {
                Ok(address) => provider.api_base = address,
                Err(fault) => _ = provider.fault.get_or_insert(fault),
            }
        }
        if provider.kind == "openai" && vendors::at_address(provider) == Some("openai") {
            provider.kind = "openai_responses".into();
        }
    }
    config.ollama = ProviderConfig {
        name: "ollama".into(),
        kind: "ollama".into(),
        api_base: Some(ollama_address(config.env.get("OLLAMA_HOST"))),
        is_implicit: true,
        ..ProviderConfig::default()
    };
}

/// With no providers in the file, a key or a base URL in the environment is enough.
fn add_hosted(config: &mut Config) {
    let needs_models = config.models.is_empty();
    for hosted in HOSTED_PROVIDERS {
        if is_for_another_program(hosted, &config.env) {
            continue;
        }
        let has_key = config.env.get(hosted.key_variable).is_some();
        let api_base = config.env.get(hosted.base_variable).map(|base| base.trim().to_owned());
        if !has_key && api_base.is_none() {
            continue;
        }
        let (name, kind) = (hosted.name.into(), hosted.kind.into());
        let provider =
            ProviderConfig { name, kind, api_base, is_implicit: true, ..Default::default() };
        if has_key && needs_models {
            let id = match (hosted.name, vendors::at_address(&provider)) {
                ("openai", None) => CHAT_DEFAULT_MODEL,
                ("openai", Some(vendor)) => {
                    let there = HOSTED_PROVIDERS.iter().find(|other| other.name == vendor);
                    there.map_or(CHAT_DEFAULT_MODEL, |there| there.default_model)
                }
                _ => hosted.default_model,
            };
            config.models.push(ModelConfig::implicit(format!("{}/{id}", hosted.name)));
        }
        config.providers.push(provider);
    }
}

/// Whoever names a server of their own means the work to go there, whatever other keys their shell
/// holds. A gateway's names start with `deepseek/` or `gemini/` too.
fn is_for_another_program(hosted: &HostedProvider, env: &Env) -> bool {
    let has_own_api = |hosted: &HostedProvider| hosted.name == hosted.kind;
    let is_stored = |(name, key): (&str, &str)| name == hosted.key_variable && !key.is_empty();
    !has_own_api(hosted)
        && HOSTED_PROVIDERS.iter().any(|other| has_own_api(other) && is_redirected(other, env))
        && !env.file_variables().any(is_stored)
}

fn is_redirected(hosted: &HostedProvider, env: &Env) -> bool {
    let api_base = env.get(hosted.base_variable).map(str::to_owned);
    let provider = ProviderConfig { api_base, ..Default::default() };
    provider.api_base.is_some() && vendors::at_address(&provider) != Some(hosted.name)
}

/// None leaves it to the type. It fails where the work may be meant for one address, and the key
/// for another.
fn default_address(provider: &ProviderConfig, env: &Env) -> Result<Option<String>, String> {
    if provider.kind == "ollama" {
        return Ok(Some(ollama_address(env.get("OLLAMA_HOST"))));
    }
    let of_its_type = || HOSTED_PROVIDERS.iter().filter(|it| provider.kind.starts_with(it.kind));
    // A base variable goes with its key variable. Another key must not be sent there.
    let has_key_of = |hosted: &&HostedProvider| {
        let key = provider.api_key.as_ref().map(|key| key.expose());
        key.is_some() && key == env.get(hosted.key_variable).map(str::trim)
    };
    let by_name = of_its_type().find(|hosted| hosted.name.eq_ignore_ascii_case(&provider.name));
    let Some(hosted) = by_name.or(of_its_type().find(has_key_of)).or(of_its_type().next()) else {
        return Ok(None);
    };
    let own = (hosted.name != hosted.kind).then_some(hosted.api_base);
    let has_own_key = provider.api_key_command.is_some()
        || provider.api_key.as_ref().is_some_and(|key| !key.expose().is_empty());
    if has_key_of(&hosted) || (by_name.is_some() && !has_own_key) {
        return Ok(env.get(hosted.base_variable).map(str::trim).or(own).map(str::to_owned));
    }
    if is_redirected(hosted, env) {
        let HostedProvider { base_variable, key_variable, api_base, .. } = hosted;
        return Err(format!(
            "{base_variable} names another server, but this entry does not use {key_variable}, so \
             its address is in doubt; give it api_base: \"${{{base_variable}}}\" for that server, \
             or api_base: {api_base} for the vendor"
        ));
    }
    Ok(own.map(str::to_owned))
}

/// Reads `OLLAMA_HOST` as Ollama does: any of scheme, host, port and path may be left out.
fn ollama_address(variable: Option<&str>) -> String {
    let text = variable.unwrap_or_default().trim().trim_matches(['"', '\'']).trim();
    let (scheme, rest, default_port) = match text.split_once("://") {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => ("https", rest, 443),
        Some((scheme, rest)) => (scheme, rest, 80),
        None if text == "ollama.com" => ("https", text, 443),
        None => ("http", text, OLLAMA_PORT),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_ipv6 = |host: &str| host.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_ok();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !is_ipv6(authority) => (host, port.parse().unwrap_or(default_port)),
        _ => (authority, default_port),
    };
    // The server's "every interface" is no address to dial.
    let host = match host.trim_matches(['[', ']']) {
        "" | "0.0.0.0" => "127.0.0.1".to_owned(),
        "::" => "[::1]".to_owned(),
        host if is_ipv6(host) => format!("[{host}]"),
        host => host.to_owned(),
    };
    format!("{scheme}://{host}:{port}{}", path.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_has_many_forms() {
        for (variable, expected) in [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":1234", "http://127.0.0.1:1234"),
            (" \"box\" ", "http://box:11434"),
            ("box:99999", "http://box:11434"),
            ("box:1/ollama/", "http://box:1/ollama"),
            ("http://box", "http://box:80"),
            ("https://box/a", "https://box:443/a"),
            ("::1", "http://[::1]:11434"),
            ("[::1]", "http://[::1]:11434"),
            ("[::]:5", "http://[::1]:5"),
        ] {
            assert_eq!(ollama_address(Some(variable)), expected);
        }
    }
}
