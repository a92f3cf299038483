//! The providers that a key can be stored for.

use std::ffi::OsStr;

use coddy_config::{Config, ConfigError, ConfigSource, Env, HOSTED_PROVIDERS, Overrides, Secret};

#[derive(Default)]
pub struct Account {
    pub name: String,
    pub title: String,
    /// Where its key is looked for.
    pub variable: String,
    pub key_page: Option<&'static str>,
    pub default_model: Option<&'static str>,
}

/// The file's own providers, then the hosted ones whose names it leaves free.
pub fn all(source: &ConfigSource) -> Result<Vec<Account>, ConfigError> {
    let config = source.read()?;
    let mut accounts = Vec::new();
    for (provider, variable) in source.listed_providers(&config)? {
        if provider.kind == "replay" {
            continue;
        }
        let hosted = HOSTED_PROVIDERS.iter().find(|hosted| hosted.name == provider.name);
        let at_address = HOSTED_PROVIDERS
            .iter()
            .find(|hosted| provider.is_at_vendor() && provider.vendor() == Some(hosted.name));
        accounts.push(Account {
            name: provider.name.clone(),
            title: format!("{} (from {})", provider.name, config.file.display()),
            variable,
            key_page: at_address.map(|hosted| hosted.key_page),
            default_model: at_address.or(hosted).map(|hosted| hosted.default_model),
        });
    }
    for hosted in HOSTED_PROVIDERS {
        if accounts.iter().all(|account| account.name != hosted.name) {
            accounts.push(Account {
                name: hosted.name.into(),
                title: hosted.title.into(),
                variable: hosted.key_variable.into(),
                key_page: Some(hosted.key_page),
                default_model: Some(hosted.default_model),
            });
        }
    }
    Ok(accounts)
}

impl Account {
    pub fn is_in(&self, config: &Config) -> bool {
        config.providers.iter().any(|provider| provider.name == self.name)
    }

    /// A configuration that has this provider, as it would be with `key` in its variable.
    pub fn config_with(
        &self,
        key: &Secret,
        env: &Env,
        overrides: &Overrides,
    ) -> Result<Config, ConfigError> {
        let variable = (OsStr::new(&self.variable), OsStr::new(key.expose()));
        let env: Env = env.inherited().chain([variable]).collect();
        let source = ConfigSource::new(env, overrides.clone())?;
        let config = source.read()?;
        if self.is_in(&config) {
            return Ok(config);
        }
        // A file that lists providers hides the hosted ones.
        let config = source.resolve("")?;
        if self.is_in(&config) {
            return Ok(config);
        }
        // Beside a base URL, the providers that speak OpenAI's API wait for their key to be stored.
        source.resolve(&format!("providers: [{{name: {}, type: openai}}]", self.name))
    }

    /// The model that the key is most likely to be used with.
    pub fn model_in(&self, config: &Config) -> Option<String> {
        let mut rows = config.default_model().into_iter().chain(&config.models);
        let listed = rows.find(|row| row.provider_name() == self.name).map(|row| row.model.clone());
        listed.or_else(|| Some(format!("{}/{}", self.name, self.default_model?)))
    }
}
