//! From the text of `config.yaml`, the environment and the flags to a [`Config`].

mod slips;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_path_to_error::Segment;

use crate::models::PROVIDER_TYPES;
use crate::secrets::names_a_secret;
use crate::yaml::{self, Node, Step};
use crate::{Config, ConfigError, Env, Home, ModelConfig, PermissionMode, ProviderConfig, Secrets};

/// Variables that hold a key or token whether or not this run uses it.
const SECRET_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "BRAVE_API_KEY",
    "CODDY_HTTP_PASSWORD",
    "CODDY_HTTP_TOKEN",
    "CODDY_REMOTE_TOKEN",
    "PACHCA_BOT_TOKEN",
    "TELEGRAM_BOT_TOKEN",
];

/// The providers that need no file: name and type, base variable, default model.
const IMPLICIT_PROVIDERS: [(&str, &str, &str); 2] = [
    ("openai", "OPENAI_BASE_URL", "gpt-5.4"),
    ("anthropic", "ANTHROPIC_BASE_URL", "claude-sonnet-4-6"),
];

/// What the command line says. It beats the environment, which beats the file.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub home: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub sessions_dir: Option<PathBuf>,
    pub model: Option<String>,
    pub permission_mode: Option<PermissionMode>,
    pub project_trust: Option<crate::ProjectTrust>,
    pub mcp_project_trust: Option<crate::ProjectTrust>,
    pub scheduler: bool,
}

pub(crate) struct Loader<'a> {
    pub home: &'a Home,
    pub file: &'a Path,
    pub env: Env,
    pub secrets: &'a Secrets,
    pub overrides: &'a Overrides,
    pub text: &'a str,
}

impl Loader<'_> {
    pub fn load(mut self) -> Result<Config, ConfigError> {
        let mut tree = yaml::parse(self.text).map_err(|error| ConfigError::Invalid {
            file: self.file.to_owned(),
            line: error.line,
            key: String::new(),
            problem: format!("not valid YAML: {}", explain(&error, self.text)),
        })?;
        let written = tree.clone();
        self.expand("", &mut tree);
        let mut config = self.read(tree)?;
        (config.home, config.file) = (self.home.clone(), self.file.to_owned());
        (config.env, config.secrets) = (std::mem::take(&mut self.env), self.secrets.clone());
        slips::note(&written, &mut config);
        self.check(&config)?;
        config.fill_zeroes();
        config.warnings.extend(unsupported_features(&config));
        let lists_models = !config.models.is_empty();
        add_implicit_providers(&mut config);
        apply(self.overrides, &mut config);
        choose_model(self.overrides.model.as_ref(), lists_models, &mut config)?;
        remember_secret_variables(&config);
        Ok(config)
    }

    /// Expands variables inside values, where they cannot change the shape of the document.
    fn expand(&self, key: &str, node: &mut Node) {
        match node {
            Node::Null => {}
            Node::List(items) => {
                items.iter_mut().for_each(|item| self.expand(key, item));
                items.retain(|item| *item != Node::Null);
            }
            Node::Map(entries) => entries.iter_mut().for_each(|(key, node)| self.expand(key, node)),
            Node::Scalar(text) => {
                *text = self.env.expand(text, &self.home.dir);
                if text.is_empty() {
                    *node = Node::Null;
                } else if names_a_secret(key) {
                    self.secrets.add(text);
                }
            }
        }
    }

    fn read(&self, tree: Node) -> Result<Config, ConfigError> {
        let mut ignored = BTreeSet::new();
        let mut note = |path: serde_ignored::Path<'_>| {
            let path = path.to_string();
            let keys = path.split('.').filter(|key| *key != "?" && key.parse::<usize>().is_err());
            ignored.insert(keys.collect::<Vec<_>>().join("."));
        };
        let read =
            serde_path_to_error::deserialize(serde_ignored::Deserializer::new(tree, &mut note));
        let mut config: Config = read.map_err(|error| {
            let steps = error.path().iter().filter_map(|segment| match segment {
                Segment::Seq { index } => Some(Step::Index(*index)),
                Segment::Map { key } => Some(Step::Key(key.clone())),
                _ => None,
            });
            self.invalid(&steps.collect::<Vec<_>>(), error.inner().to_string())
        })?;
        if !ignored.is_empty() {
            let keys = Vec::from_iter(ignored).join(", ");
            config
                .warnings
                .push(format!("these keys are not supported and have no effect: {keys}"));
        }
        Ok(config)
    }

    /// The rules that a type cannot state.
    fn check(&self, config: &Config) -> Result<(), ConfigError> {
        let require = |holds: bool, list: &str, index: usize, key: &str, expected: &str| {
            let path = [Step::Key(list.into()), Step::Index(index), Step::Key(key.into())];
            if holds { Ok(()) } else { Err(self.invalid(&path, format!("expected {expected}"))) }
        };
        for (n, provider) in config.providers.iter().enumerate() {
            let name = &provider.name;
            let is_new = config.providers[..n].iter().all(|earlier| earlier.name != *name);
            let is_name = !name.is_empty() && !name.contains('/');
            require(is_name && is_new, "providers", n, "name", "a unique name without a slash")?;
            let types = format!("one of {}", PROVIDER_TYPES.join(", "));
            require(!provider.kind.is_empty(), "providers", n, "type", &types)?;
            let is_url =
                |base: &String| base.starts_with("http://") || base.starts_with("https://");
            let has_url = provider.fault.is_some() || provider.api_base.as_ref().is_none_or(is_url);
            require(
                has_url,
                "providers",
                n,
                "api_base",
                "a URL that starts with http:// or https://",
            )?;
        }
        for (n, row) in config.models.iter().enumerate() {
            let is_id = !row.provider_name().is_empty() && !row.api_id().is_empty();
            require(is_id, "models", n, "model", "<provider>/<id>, such as openai/gpt-5")?;
            let is_taken = |alias: &String| config.models[..n].iter().any(|it| it.has_alias(alias));
            let are_new = !row.aliases.iter().any(is_taken);
            require(are_new, "models", n, "aliases", "names that no other model has")?;
            let is_known = |name: &str| name == "default" || config.toolset(name).is_some();
            let has_toolset = row.toolset.as_deref().is_none_or(is_known);
            require(has_toolset, "models", n, "toolset", "the name of an entry of toolsets")?;
        }
        for (n, workspace) in config.workspaces.iter().enumerate() {
            let is_known =
                workspace.toolset == "default" || config.toolset(&workspace.toolset).is_some();
            require(is_known, "workspaces", n, "toolset", "the name of an entry of toolsets")?;
            let is_rooted =
                workspace.path.starts_with('~') || Path::new(&workspace.path).is_absolute();
            require(
                is_rooted,
                "workspaces",
                n,
                "path",
                "an absolute path, or one that starts with ~",
            )?;
        }
        for (n, toolset) in config.toolsets.iter().enumerate() {
            let is_name = !toolset.name.is_empty() && toolset.name != "default";
            require(is_name, "toolsets", n, "name", "a name other than \"default\"")?;
        }
        Ok(())
    }

    fn invalid(&self, path: &[Step], problem: String) -> ConfigError {
        let key = path.iter().fold(String::new(), |key, step| match step {
            Step::Key(name) if key.is_empty() => name.clone(),
            Step::Key(name) => format!("{key}.{name}"),
            Step::Index(index) => format!("{key}[{index}]"),
        });
        let line = yaml::line_of(self.text, path);
        ConfigError::Invalid { file: self.file.to_owned(), line, key, problem }
    }
}

/// The parser's own words say little about what pasting leaves in a file.
fn explain<'a>(error: &'a yaml::SyntaxError, text: &str) -> &'a str {
    let line = text.lines().nth(error.line.saturating_sub(1)).unwrap_or_default();
    if line.trim_start_matches(' ').starts_with('\t') {
        "the line is indented with a tab; use spaces"
    } else if line.starts_with("```") {
        "this is a Markdown fence; remove it and the one that closes it"
    } else if text.lines().take(error.line).any(|line| line.contains(":\u{a0}")) {
        "here or above, a non-breaking space follows a colon; type a plain one"
    } else {
        &error.problem
    }
}

fn unsupported_features(config: &Config) -> Vec<String> {
    let providers = config.providers.iter();
    let foreign = providers.filter(|each| !PROVIDER_TYPES.contains(&&*each.kind.to_lowercase()));
    let decisions = config.decisions.enable.then(|| {
        "decisions.enable: this check is not supported, so every command asks instead".to_owned()
    });
    let name = |each: &ProviderConfig| {
        format!(
            "provider {}: type {} is not supported, so its models will fail",
            each.name, each.kind
        )
    };
    let faulty = config.providers.iter().filter_map(ProviderConfig::refusal);
    foreign.map(name).chain(faulty).chain(decisions).collect()
}

/// With no providers in the file, a key or a base URL in the environment is enough.
fn add_implicit_providers(config: &mut Config) {
    config.providers.iter_mut().for_each(|provider| provider.kind.make_ascii_lowercase());
    if !config.providers.is_empty() {
        return;
    }
    let needs_models = config.models.is_empty();
    for (name, base_variable, default_model) in IMPLICIT_PROVIDERS {
        let api_base = config.env.get(base_variable).map(str::to_owned);
        let provider =
            ProviderConfig { name: name.into(), kind: name.into(), api_base, ..Default::default() };
        let has_key = config.env.get(&provider.key_variable()).is_some();
        if has_key && needs_models {
            config.models.push(ModelConfig::implicit(format!("{name}/{default_model}")));
        }
        if has_key || provider.api_base.is_some() {
            config.providers.push(provider);
        }
    }
}

fn apply(overrides: &Overrides, config: &mut Config) {
    config.permission_flag = overrides.permission_mode;
    if let Some(policy) = overrides.project_trust {
        config.subagents.project_trust = policy;
    }
    config.scheduler.enable |= overrides.scheduler;
    config.mcp.project_trust = overrides.mcp_project_trust.unwrap_or(config.mcp.project_trust);
    if let Some(dir) = &overrides.sessions_dir {
        let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.clone());
        config.sessions.dir = Some(dir.to_string_lossy().into_owned());
    }
}

fn choose_model(
    flag: Option<&String>,
    lists_models: bool,
    config: &mut Config,
) -> Result<(), ConfigError> {
    let Some(wanted) = flag.or(config.agent.model.as_ref()) else { return Ok(()) };
    let id = qualify(wanted, lists_models, config);
    if let Err(unknown) = config.model(&id) {
        let row = ModelConfig::implicit(id.clone());
        match config.provider_of(&row) {
            Ok(_) if lists_models => config.warnings.push(format!(
                "{id} is not one of models, so it has the default settings and no toolset"
            )),
            Err(_) if lists_models && flag.is_some() => return Err(unknown),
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
    let has = |name: &str| config.providers.iter().any(|provider| provider.name == name);
    if id.split_once('/').is_some_and(|(provider, _)| has(provider)) {
        return id.to_owned();
    }
    if let Some(row) = config.models.iter().find(|row| row.api_id() == id) {
        return row.model.clone();
    }
    let vendor = if id.starts_with("claude") { "anthropic" } else { "openai" };
    match config.providers.as_slice() {
        _ if lists_models => id.to_owned(),
        [only] => format!("{}/{id}", only.name),
        [_, _] if has("openai") && has("anthropic") => format!("{vendor}/{id}"),
        _ => id.to_owned(),
    }
}

fn remember_secret_variables(config: &Config) {
    let of_providers: Vec<_> = config.providers.iter().map(ProviderConfig::key_variable).collect();
    for name in of_providers.iter().map(String::as_str).chain(SECRET_VARIABLES.iter().copied()) {
        config.secrets.add_variable(name, config.env.get(name));
    }
    config.host_token().iter().for_each(|token| config.secrets.add(token.expose()));
    let in_file = config.env.file_variables().filter(|(name, _)| names_a_secret(name));
    in_file.for_each(|(_, value)| config.secrets.add(value));
}

#[cfg(test)]
mod tests;
