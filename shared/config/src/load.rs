//! From the text of `config.yaml`, the environment and the flags to a [`Config`].

mod choice;
mod providers;
mod slips;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::models::PROVIDER_TYPES;
use crate::secrets::{names_a_secret, secrets_in};
use crate::yaml::{self, Node, Step};
use crate::{
    Config, ConfigError, Env, HOSTED_PROVIDERS, Home, Lookup, PermissionMode, ProviderConfig,
    Secrets,
};

/// Variables that hold a key or token whether or not this run uses it.
const SECRET_VARIABLES: &[&str] = &[
    "BRAVE_API_KEY",
    "CODDY_HTTP_PASSWORD",
    "CODDY_HTTP_TOKEN",
    "CODDY_REMOTE_TOKEN",
    "PACHCA_BOT_TOKEN",
    "TELEGRAM_BOT_TOKEN",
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
        let mut cut_short = BTreeSet::new();
        self.expand("", &mut tree, &mut cut_short);
        let mut config = self.read(tree)?;
        let in_env_file = self.env.cut_short.iter().map(|name| (name, "in .env", "single quotes"));
        let in_config = cut_short.iter().map(|key| (key, "in this file", "$$"));
        config.warnings.extend(in_env_file.chain(in_config).map(|(name, place, remedy)| {
            format!(
                "{name} {place} is cut short, since it names a variable that is not set; set \
                 that, or keep the dollar with {remedy}"
            )
        }));
        (config.home, config.file) = (self.home.clone(), self.file.to_owned());
        (config.env, config.secrets) = (std::mem::take(&mut self.env), self.secrets.clone());
        slips::note(&written, &mut config);
        self.check(&config)?;
        config.fill_zeroes();
        let lists_models = !config.models.is_empty();
        providers::complete(&mut config);
        config.warnings.extend(unsupported_features(&config));
        attach_facts(&mut config);
        apply(self.overrides, &mut config);
        choice::choose_model(self.overrides.model.as_ref(), lists_models, &mut config)?;
        remember_secret_variables(&config);
        Ok(config)
    }

    /// Expands variables inside values, where they cannot change the shape of the document.
    fn expand(&self, key: &str, node: &mut Node, cut_short: &mut BTreeSet<String>) {
        match node {
            Node::Null => {}
            Node::List(items) => {
                items.iter_mut().for_each(|item| self.expand(key, item, cut_short));
                items.retain(|item| *item != Node::Null);
            }
            Node::Map(entries) => {
                entries.iter_mut().for_each(|(key, node)| self.expand(key, node, cut_short))
            }
            Node::Scalar(text) => {
                let expanded = self.env.expand(text, &self.home.dir);
                // A lost address fails its provider, in words of its own.
                if expanded.is_cut && key != "api_base" {
                    cut_short.insert(key.to_owned());
                }
                *text = expanded.text;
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
        let mut config: Config = read
            .map_err(|error| self.invalid(&yaml::steps(error.path()), error.inner().to_string()))?;
        if !ignored.is_empty() {
            let keys = Vec::from_iter(ignored).join(", ");
            let warning = format!("these keys are not supported and have no effect: {keys}");
            config.warnings.push(warning);
        }
        Ok(config)
    }

    /// The rules that a type cannot state.
    fn check(&self, config: &Config) -> Result<(), ConfigError> {
        let require = |holds: bool, list: &str, index: usize, key: &str, expected: &str| {
            let path = [Step::Key(list.into()), Step::Index(index), Step::Key(key.into())];
            if holds { Ok(()) } else { Err(self.invalid(&path, format!("expected {expected}"))) }
        };
        let is_toolset = |name: &str| name == "default" || config.toolset(name).is_some();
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
            let expected = "a URL that starts with http:// or https://";
            require(has_url, "providers", n, "api_base", expected)?;
        }
        for (n, row) in config.models.iter().enumerate() {
            let is_id = !row.provider_name().is_empty() && !row.api_id().is_empty();
            require(is_id, "models", n, "model", "<provider>/<id>, such as openai/gpt-5")?;
            let is_taken = |alias: &String| config.models[..n].iter().any(|it| it.has_alias(alias));
            let are_new = !row.aliases.iter().any(is_taken);
            require(are_new, "models", n, "aliases", "names that no other model has")?;
            let has_toolset = row.toolset.as_deref().is_none_or(is_toolset);
            require(has_toolset, "models", n, "toolset", "the name of an entry of toolsets")?;
        }
        for (n, workspace) in config.workspaces.iter().enumerate() {
            let is_known = is_toolset(&workspace.toolset);
            require(is_known, "workspaces", n, "toolset", "the name of an entry of toolsets")?;
            let is_rooted =
                workspace.path.starts_with('~') || Path::new(&workspace.path).is_absolute();
            let expected = "an absolute path, or one that starts with ~";
            require(is_rooted, "workspaces", n, "path", expected)?;
        }
        for (n, toolset) in config.toolsets.iter().enumerate() {
            let is_name = !toolset.name.is_empty() && toolset.name != "default";
            require(is_name, "toolsets", n, "name", "a name other than \"default\"")?;
        }
        for (n, runner) in config.runners.iter().enumerate() {
            if let Some((key, expected)) = runner.fault(&config.runners[..n], config) {
                require(false, "runners", n, key, expected)?;
            }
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
    let name = |ProviderConfig { name, kind, .. }: &ProviderConfig| {
        format!("provider {name}: type {kind} is not supported, so its models will fail")
    };
    let faulty = config.providers.iter().filter_map(ProviderConfig::refusal);
    foreign.map(name).chain(faulty).chain(decisions).collect()
}

fn apply(overrides: &Overrides, config: &mut Config) {
    config.permission_flag = overrides.permission_mode;
    let subagents = &mut config.subagents;
    subagents.project_trust = overrides.project_trust.unwrap_or(subagents.project_trust);
    config.scheduler.enable |= overrides.scheduler;
    config.mcp.project_trust = overrides.mcp_project_trust.unwrap_or(config.mcp.project_trust);
    if let Some(dir) = &overrides.sessions_dir {
        let dir = std::path::absolute(dir).unwrap_or_else(|_| dir.clone());
        config.sessions.dir = Some(dir.to_string_lossy().into_owned());
    }
}

fn attach_facts(config: &mut Config) {
    let lookup = |row| config.provider_of(row).map(Lookup::at).unwrap_or_default();
    let lookups: Vec<_> = config.models.iter().map(lookup).collect();
    for (row, lookup) in config.models.iter_mut().zip(lookups) {
        row.lookup = lookup;
    }
}

fn remember_secret_variables(config: &Config) {
    let of_providers: Vec<_> = config.providers.iter().map(ProviderConfig::key_variable).collect();
    let of_hosted = HOSTED_PROVIDERS.iter().map(|hosted| hosted.key_variable);
    let fixed = SECRET_VARIABLES.iter().copied().chain(of_hosted);
    for name in of_providers.iter().map(String::as_str).chain(fixed.map(|name| name as &str)) {
        config.secrets.add_variable(name, config.env.get(name));
    }
    config.host_token().iter().for_each(|token| config.secrets.add(token.expose()));
    for (name, value) in config.env.file_variables() {
        secrets_in(name, value.trim()).iter().for_each(|secret| _ = config.secrets.hide(secret));
    }
}

#[cfg(test)]
mod tests;
