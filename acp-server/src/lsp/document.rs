//! An open definition file: which files count as one, and whose they are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{AGENT_FOLDERS, Checked, Scope};
use coddy_config::{Config, canonical};

#[derive(Clone)]
pub struct Document {
    pub path: PathBuf,
    pub workspace: PathBuf,
    pub scope: Scope,
    /// As the editor shows it, saved or not.
    pub text: Arc<str>,
}

impl Document {
    pub fn check(&self, config: &Config) -> Checked {
        coddy_catalog::check(&self.path, self.text.as_bytes(), self.scope, config)
    }
}

/// `None` for a file that is not a definition.
pub fn scope_of(path: &Path, workspace: &Path, config: &Config) -> Option<Scope> {
    path.extension().filter(|extension| extension.eq_ignore_ascii_case("md"))?;
    let resolved = canonical(path);
    let holds_it =
        |folder: &Path| path.starts_with(folder) || resolved.starts_with(canonical(folder));
    let folders = coddy_catalog::definition_dirs(config, workspace);
    let listed = folders.into_iter().rfind(|(folder, _)| holds_it(folder));
    listed.map(|(_, scope)| scope).or_else(|| is_conventional(path).then_some(Scope::Project))
}

fn is_conventional(path: &Path) -> bool {
    let path = PathBuf::from(path.as_os_str().to_ascii_lowercase());
    let is_agents_folder = |folder: &Path| {
        AGENT_FOLDERS.iter().flat_map(|each| each.definitions).any(|place| folder.ends_with(place))
    };
    path.to_string_lossy().ends_with(".agent.md") || path.ancestors().any(is_agents_folder)
}
