//! What would keep a stored key from being used, judged by the configuration as it now loads.

use coddy_config::{Config, Secret};

use super::account::Account;

pub fn why_unused(account: &Account, key: &Secret, config: &Config) -> Option<String> {
    let (name, file) = (&account.name, config.file.display());
    let Some(provider) = config.providers.iter().find(|provider| provider.name == *name) else {
        return Some(format!(
            "the key goes unused, because {file} lists other providers; add {name} to them, and \
             one of its models to models"
        ));
    };
    let variable = &account.variable;
    let in_variable = config.env.get(variable).map(str::trim);
    let beaten_by = |setting| {
        format!("the {setting} of {name} in {file} wins over the stored key; remove it there")
    };
    match provider.api_key.as_ref().map(Secret::expose) {
        Some(literal) if literal == key.expose() => {}
        Some(literal) if Some(literal) != in_variable => return Some(beaten_by("api_key")),
        None if provider.api_key_command.is_some() => return Some(beaten_by("api_key_command")),
        _ if in_variable == Some(key.expose()) => {}
        _ => {
            return Some(format!(
                "{variable} is also set in the environment, and wins over the stored key; unset \
                 it, and start coddy and your editor again"
            ));
        }
    }
    if config.default_model().is_ok_and(|row| row.provider_name() == name) {
        return None;
    }
    let model = account.model_in(config).unwrap_or_else(|| format!("{name}/<name>"));
    Some(format!(
        "new sessions do not start on {name}; pass --model {model}, or set agent.model in {file}"
    ))
}
