//! Finds the text of the rules, in the settings and in the project's files.

use std::path::{Path, PathBuf};

use coddy_config::{Config, canonical};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Effect;
use crate::project_settings::{self, FILES, team};

const MAX_RULES_IN_FILE: usize = 1_000;
const MAX_SEEN: usize = 5_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    /// The rule, or with [`Effect::Unclear`] why its file cannot be read.
    pub text: String,
    pub effect: Effect,
    pub file: PathBuf,
    /// The folder that holds `.claude` or `.coddy`. `None` for the user's own.
    pub project: Option<PathBuf>,
    /// The file no longer holds it.
    pub is_removed: bool,
}

/// The rules that a session has met.
#[derive(Clone, Default)]
pub struct SeenRules {
    entries: Vec<Entry>,
    pub(super) handed: Option<HandedRules>,
}

/// A session's rules on their way to another machine, with the places that their paths start from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HandedRules {
    pub(super) entries: Vec<Entry>,
    pub(super) roots: Vec<PathBuf>,
    pub(super) checkouts: Vec<PathBuf>,
    pub(super) home: Option<PathBuf>,
}

impl From<HandedRules> for SeenRules {
    fn from(handed: HandedRules) -> Self {
        Self { entries: Vec::new(), handed: Some(handed) }
    }
}

pub(super) fn read(config: &Config, roots: &[PathBuf], seen: &mut SeenRules) -> Vec<Entry> {
    let entry = |(effect, text), file: &Path, project: Option<&Path>| Entry {
        text,
        effect,
        file: file.to_owned(),
        project: project.map(Path::to_owned),
        is_removed: false,
    };
    let own = config.tools.deny.iter().map(|text| (Effect::Deny, text.clone()));
    let mut entries: Vec<_> = own.map(|rule| entry(rule, &config.file, None)).collect();
    for project in projects(config, roots) {
        for file in FILES.map(|name| project.join(name)) {
            let rules =
                rules_in(&file, config).unwrap_or_else(|cause| vec![(Effect::Unclear, cause)]);
            entries.extend(rules.into_iter().map(|rule| entry(rule, &file, Some(project))));
        }
    }
    let removed: Vec<_> =
        seen.entries.iter().filter(|old| !entries.contains(old)).cloned().collect();
    let readable = entries.iter().filter(|entry| entry.effect != Effect::Unclear);
    seen.entries = removed.iter().chain(readable).take(MAX_SEEN).cloned().collect();
    entries.extend(removed.into_iter().map(|old| Entry { is_removed: true, ..old }));
    entries
}

/// The folders at and above `roots` that have a `.claude` or a `.coddy`. The user's home is no
/// project, unless the session works there.
fn projects<'a>(config: &Config, roots: &'a [PathBuf]) -> Vec<&'a Path> {
    let is_home = |folder: &Path| config.home.user.iter().any(|home| canonical(home) == folder);
    let mut projects = Vec::new();
    for root in roots.iter().rev() {
        for folder in root.ancestors() {
            let has = |name| folder.join(name).symlink_metadata().is_ok();
            let is_new = !projects.contains(&folder) && (has(".claude") || has(".coddy"));
            if is_new && (folder == root || !is_home(folder)) {
                projects.push(folder);
            }
        }
    }
    projects
}

fn rules_in(file: &Path, config: &Config) -> Result<Vec<(Effect, String)>, String> {
    let rules = match project_settings::read(file, config)? {
        None => Vec::new(),
        Some(text) if file.ends_with(team::FILE) => {
            team::parse(&text)?.deny.into_iter().map(|rule| (Effect::Deny, rule)).collect()
        }
        Some(text) => claude_rules(&text)?,
    };
    if rules.len() > MAX_RULES_IN_FILE {
        return Err(format!("it has more than {MAX_RULES_IN_FILE} rules"));
    }
    Ok(rules)
}

fn claude_rules(text: &str) -> Result<Vec<(Effect, String)>, String> {
    let settings: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let mut rules = Vec::new();
    for permissions in values_of(&settings, "permissions")? {
        for (key, effect) in [("deny", Effect::Deny), ("ask", Effect::Ask)] {
            for list in values_of(permissions, key)? {
                for rule in list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice) {
                    let text = rule.as_str().ok_or(format!("permissions.{key} must list texts"))?;
                    rules.push((effect, text.to_owned()));
                }
            }
        }
    }
    Ok(rules)
}

fn values_of<'a>(object: &'a Value, key: &str) -> Result<Vec<&'a Value>, String> {
    let object = object.as_object().ok_or(format!("{key} must be a key of an object"))?;
    let found =
        object.iter().filter(|(name, value)| name.eq_ignore_ascii_case(key) && !value.is_null());
    Ok(found.map(|(_, value)| value).collect())
}
