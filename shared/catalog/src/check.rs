//! Linting: what the loader makes of a file, with lines, and whether the config can serve it.

use std::path::{Path, PathBuf};

use coddy_config::Config;

use crate::definition::Reading;
use crate::diagnostic::{Diagnostic, quoted};
use crate::discovery::{self, Folder};
use crate::{Definition, Scope};

#[derive(Debug)]
pub struct Checked {
    /// `None` if the file would be skipped.
    pub definition: Option<Definition>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks `bytes` as if they were saved at `path`, which is not opened.
pub fn check(path: &Path, bytes: &[u8], scope: Scope, config: &Config) -> Checked {
    let name = discovery::default_name(path, discovery::looks_nested(path));
    finish(Definition::read(bytes, &name, scope, Some(path.to_owned())), bytes, config)
}

/// Checks a file, or a folder as the loader reads it. A clean file is listed with no diagnostics.
pub fn check_path(path: &Path, config: &Config, cwd: &Path) -> Vec<(PathBuf, Vec<Diagnostic>)> {
    let mut checked = Vec::new();
    Folder::at(&cwd.join(path), config, cwd).walk_definitions(|path, bytes, reading| {
        checked.push((path, finish(reading, bytes, config).diagnostics));
    });
    checked
}

/// The folders that exist and may be read, lowest priority first.
pub fn definition_dirs(config: &Config, cwd: &Path) -> Vec<(PathBuf, Scope)> {
    discovery::folders(config, cwd).into_iter().map(|each| (each.path, each.scope)).collect()
}

fn finish(reading: Reading, bytes: &[u8], config: &Config) -> Checked {
    let Reading { definition, mut findings } = reading;
    if let Some(Definition { model, reasoning, .. }) = &definition {
        let row = model.as_deref().map(|id| config.catalog().find(id, config.default_model().ok()));
        if let (Some(id), Some(Err(_))) = (model, &row) {
            findings.at("model").word(id).warn(format!(
                "{} is not configured, so the parent's model is used; add it to the aliases of an \
                 entry of models",
                quoted(id)
            ));
        }
        // Without a model of its own, the levels depend on the parent of each run.
        if let (Some(level), Some(Ok(row))) = (reasoning, row)
            && let Err(problem) = row.reasoning(Some(level))
        {
            findings.at("reasoning").word(level).warn(format!("{problem}; its default is used"));
        }
    }
    Checked { definition, diagnostics: findings.locate(bytes) }
}

#[cfg(test)]
mod tests;
