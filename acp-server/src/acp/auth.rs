//! How an editor leads its user to a key: the method that it is offered, and the error that
//! makes it use the method. The key itself never passes through ACP.

use agent_client_protocol_schema::v1::*;
use coddy_config::text::clip;
use coddy_config::{Config, ConfigError, ConfigSource, HOSTED_PROVIDERS, ProviderConfig};
use serde_json::{Map, Value, json};

use super::errors::refusal;
use super::wire::error;

const METHOD_ID: &str = "coddy-login";
const TERMINAL_NAME: &str = "Add an API key";
const TERMINAL_DESCRIPTION: &str = "Asks for a provider's API key, tries it and stores it";
/// What Zed used before ACP had terminal methods, and the ACP registry still sends.
const OLDER_TERMINAL_AUTH: &str = "terminal-auth";

pub fn can_open_a_terminal(client: &ClientCapabilities) -> bool {
    client.auth.terminal || knows_older_form(client)
}

fn knows_older_form(client: &ClientCapabilities) -> bool {
    client.meta.as_ref().and_then(|meta| meta.get(OLDER_TERMINAL_AUTH)) == Some(&json!(true))
}

/// For a client on this machine.
pub fn local_method(client: &ClientCapabilities, source: &ConfigSource) -> AuthMethod {
    let older = if knows_older_form(client) { older_form(source) } else { None };
    if client.auth.terminal {
        // Added to the agent's own arguments or put in their place, this word starts the login.
        let method = AuthMethodTerminal::new(METHOD_ID, TERMINAL_NAME).args(vec!["login".into()]);
        return AuthMethod::Terminal(method.description(TERMINAL_DESCRIPTION).meta(older));
    }
    if older.is_some() {
        let method = AuthMethodAgent::new(METHOD_ID, TERMINAL_NAME);
        return AuthMethod::Agent(method.description(TERMINAL_DESCRIPTION).meta(older));
    }
    run_by_hand("I have run coddy login", "in a terminal")
}

/// A terminal would open on the client's machine, where a key is of no use to a host.
pub fn host_method() -> AuthMethod {
    run_by_hand("I have run coddy login on the host", "on the host")
}

fn run_by_hand(name: &str, place: &str) -> AuthMethod {
    let description = format!("Run `coddy login` {place} to store an API key, then choose this");
    AuthMethod::Agent(AuthMethodAgent::new(METHOD_ID, name).description(description))
}

/// The client runs this with none of the agent's arguments or variables, so it repeats those
/// that say where the key is stored and where it is sent.
fn older_form(source: &ConfigSource) -> Option<Meta> {
    let program = std::env::current_exe().ok()?;
    let mut args = vec!["acp", "--home", source.home().dir.to_str()?];
    if source.file() != source.home().dir.join("config.yaml") {
        args.extend(["--config", source.file().to_str()?]);
    }
    args.push("login");
    let addresses = HOSTED_PROVIDERS.iter().filter_map(|provider| {
        let name = provider.base_variable;
        Some((name.to_owned(), Value::from(source.env().get(name)?)))
    });
    let env: Map<_, _> = addresses.collect();
    let task =
        json!({"label": "coddy login", "command": program.to_str()?, "args": args, "env": env});
    Some(Meta::from_iter([(OLDER_TERMINAL_AUTH.to_owned(), task)]))
}

/// Succeeds once the default model has a key, or may need none. No request is spent on it.
pub fn authenticate(request: &AuthenticateRequest, config: &Config) -> Result<()> {
    if &*request.method_id.0 != METHOD_ID {
        let asked = clip(&request.method_id.0, 60);
        let problem = format!("unknown authentication method {asked:?}; use {METHOD_ID}");
        return Err(error(ErrorCode::InvalidParams, problem));
    }
    require_default_model(config)
}

pub fn require_default_model(config: &Config) -> Result<()> {
    require_first_key(config)?;
    let provider = config.default_model().and_then(|model| config.provider_of(model));
    let provider = provider.map_err(|error| refusal(error.into()))?;
    let variable = provider.key_variable();
    let has_key = provider.api_key.is_some()
        || provider.api_key_command.is_some()
        || config.env.get(&variable).is_some();
    if has_key || (!provider.is_at_vendor() && provider.unset_key_variable.is_none()) {
        return Ok(());
    }
    let variable = provider.unset_key_variable.as_ref().unwrap_or(&variable);
    Err(needs_key(format!("provider {:?} has no key, as {variable} is not set", provider.name)))
}

/// Fails while there is no model, if a key would bring one.
pub fn require_first_key(config: &Config) -> Result<()> {
    // A base URL alone names a gateway, unless it is that of a local server, which takes no key.
    let is_gateway = |provider: &ProviderConfig| {
        provider.is_implicit && !(provider.name == "openai" && provider.is_local())
    };
    match config.default_model().and_then(|model| config.provider_of(model)) {
        Err(none @ ConfigError::OnlyProvider { .. }) if config.providers.iter().all(is_gateway) => {
            Err(needs_key(none.to_string()))
        }
        Err(none @ (ConfigError::NoModel { .. } | ConfigError::NoKey { .. })) => {
            Err(refusal(none.into()))
        }
        _ => Ok(()),
    }
}

/// A key is missing, or a provider has refused it.
pub fn needs_key(mut why: String) -> Error {
    if !why.contains("coddy login") {
        why.push_str(". To store a key, run `coddy login`");
    }
    error(ErrorCode::AuthRequired, why)
}

/// Tells a host's client which machine the remedy is meant for.
pub fn point_to_host(mut error: Error) -> Error {
    if error.code == ErrorCode::AuthRequired {
        error.message.push_str(". Do that on the host, where `coddy serve` runs");
    }
    error
}
