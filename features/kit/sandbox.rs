//! The folders, environment and config file of one scenario.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use super::matching::{items, text_of};

pub const CODDY: &str = env!("CARGO_BIN_EXE_coddy");
pub const API_KEY: &str = "sk-scripted-0123456789abcdef";

pub struct Sandbox {
    _folder: TempDir,
    /// `HOME`.
    pub user: PathBuf,
    /// `CODDY_HOME`.
    pub home: PathBuf,
    pub workspace: PathBuf,
    /// Belongs to neither the workspace nor a home.
    pub outside: PathBuf,
    /// First on the `PATH`. It holds `coddy`.
    pub bin: PathBuf,
    pub variables: BTreeMap<String, String>,
    config: Value,
}

impl Default for Sandbox {
    /// With no settings.
    fn default() -> Self {
        let folder = TempDir::with_prefix("coddy-feature-").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [user, home, workspace, outside, bin, temporary] =
            ["user", "user/.coddy", "workspace", "outside", "bin", "tmp"].map(|name| {
                fs::create_dir(root.join(name)).unwrap();
                root.join(name)
            });
        std::os::unix::fs::symlink(CODDY, bin.join("coddy")).unwrap();
        let path = PathBuf::from(format!("{}:/usr/bin:/bin", bin.display()));
        let variables =
            [("HOME", &user), ("CODDY_HOME", &home), ("TMPDIR", &temporary), ("PATH", &path)]
                .map(|(name, value)| (name.to_owned(), value.display().to_string()))
                .into();
        let config = Value::Null;
        Self { _folder: folder, user, home, workspace, outside, bin, variables, config }
    }
}

impl Sandbox {
    /// Merges settings into `config.yaml`. A list is replaced whole.
    pub fn configure(&mut self, settings: Value) {
        merge(&mut self.config, settings);
        write(&self.config_file(), &serde_yaml::to_string(&self.config).unwrap());
    }

    pub fn listed_models(&self) -> Vec<String> {
        items(&self.config["models"]).iter().map(|entry| text_of(&entry["model"])).collect()
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join("config.yaml")
    }

    /// A process that starts in the workspace and inherits nothing.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.workspace).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

pub fn starting_config(server: &str) -> Value {
    json!({
        "providers": [
            {"name": "openai", "type": "openai", "api_base": format!("{server}/v1"), "api_key": API_KEY},
            {"name": "anthropic", "type": "anthropic", "api_base": server, "api_key": API_KEY},
        ],
        "models": [
            {"model": "openai/main"},
            {"model": "openai/small"},
            {"model": "openai/gpt-5", "multimodal": true},
            {"model": "anthropic/claude-sonnet-4-6", "multimodal": true},
        ],
        "agent": {"model": "openai/main", "llm_retry_base_ms": 1},
    })
}

pub fn merge(into: &mut Value, from: Value) {
    match from {
        Value::Object(fields) => {
            fields.into_iter().for_each(|(key, value)| merge(&mut into[key], value));
        }
        other => *into = other,
    }
}

pub fn write(file: &Path, content: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

pub fn read(file: &Path) -> String {
    let bytes = fs::read(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}
