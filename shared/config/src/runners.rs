//! `runners`: other agents and other machines that can do a child's work.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Config;
use crate::text::{clip, shell_word, some_of};

const MAX_NAMED: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunnerSettings {
    pub name: String,
    /// A program and its arguments. It speaks ACP on its stdio.
    pub command: Vec<String>,
    /// The command leads to a coddy that need not share this disk.
    pub remote: bool,
    /// An entry of `httpserver.remotes`, in place of a command.
    pub host: Option<String>,
    pub max_concurrent: usize,
    /// A line that installs the project's dependencies at the other end.
    pub setup: Option<String>,
    /// The names of the variables that the command gets, even if they hold keys.
    pub variables: Vec<String>,
    /// What another maker's agent may read and write beside its copy and its login.
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    /// Whether its first use in a chat asks.
    pub ask: bool,
    /// The user's guards that need not hold for its children.
    pub exempt_from: Vec<Guards>,
    /// How often a workflow starts an agent again that was lost there.
    pub retries: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guards {
    Hooks,
    Rules,
}

impl Default for RunnerSettings {
    fn default() -> Self {
        Self {
            name: String::new(),
            command: Vec::new(),
            remote: false,
            host: None,
            max_concurrent: 4,
            setup: None,
            variables: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            ask: true,
            exempt_from: Vec::new(),
            retries: 5,
        }
    }
}

impl RunnerSettings {
    /// Whether a coddy is at the other end, which is sent the files and keeps to the child's limits.
    pub fn is_coddy(&self) -> bool {
        let program = self.command.first().and_then(|it| Path::new(it).file_stem());
        self.remote || self.host.is_some() || program.is_some_and(|name| name == "coddy")
    }

    /// Where it is, for a person.
    pub fn address(&self, config: &Config) -> String {
        let entry =
            config.httpserver.remotes.iter().find(|it| Some(&it.name) == self.host.as_ref());
        let words = || Vec::from_iter(self.command.iter().map(shell_word));
        entry.map_or_else(|| words().join(" "), |entry| entry.url.clone())
    }

    /// The key that is wrong, and what is expected there. `earlier` are the entries before it.
    pub(crate) fn fault(
        &self,
        earlier: &[Self],
        config: &Config,
    ) -> Option<(&'static str, &'static str)> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let is_taken = earlier.iter().any(|it| it.name.eq_ignore_ascii_case(&self.name));
        let is_listed = |host: &String| config.httpserver.remotes.iter().any(|it| it.name == *host);
        let has_paths = !self.readable.is_empty() || !self.writable.is_empty();
        Some(if self.name.is_empty() || !self.name.chars().all(is_word) || is_taken {
            ("name", "a unique name of letters, digits, _ and -")
        } else if self.command.is_empty() == self.host.is_none() {
            ("command", "either a command, such as [codex-acp], or a host")
        } else if !self.host.iter().all(is_listed) {
            ("host", "the name of an entry of httpserver.remotes")
        } else if self.max_concurrent == 0 {
            ("max_concurrent", "1 or more")
        } else if self.setup.is_some() && !self.is_coddy() {
            ("setup", "no setup without remote or host: a local copy has your dependencies")
        } else if self.host.is_some() && !self.variables.is_empty() {
            ("variables", "none for a host, which has its own; set them there")
        } else if has_paths && self.is_coddy() {
            let key = if self.readable.is_empty() { "writable" } else { "readable" };
            (key, "none for a coddy; set tools.sandbox in its own config")
        } else {
            return None;
        })
    }
}

impl Config {
    /// The error names the runners that there are.
    pub fn runner(&self, name: &str) -> Result<&RunnerSettings, String> {
        let found = self.runners.iter().find(|it| it.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            let known = match self.runners.is_empty() {
                true => "the user declares one under runners in config.yaml".into(),
                false => {
                    let names = self.runners.iter().map(|it| it.name.clone());
                    format!("the runners are {}", some_of(names, MAX_NAMED))
                }
            };
            format!("unknown runner {:?}; {known}", clip(name, 80))
        })
    }
}
