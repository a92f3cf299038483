//! Earlier prompts. Each workspace has a file of them, with a JSON string on each line.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::atomic::{self, Durability, Locked};
use coddy_config::{ConfigSource, text};
use sha2::{Digest, Sha256};

use super::{Choice, Picker};
use crate::client::console::Console;

const MAX_PROMPTS: usize = 1_000;
/// A longer prompt is only kept until the console ends.
const MAX_STORED_PROMPT_BYTES: usize = 16 << 10;
/// A file that reaches this keeps its later half.
const MAX_FILE_BYTES: usize = 1 << 20;

pub struct History {
    source: Arc<ConfigSource>,
    file: PathBuf,
    /// The latest first.
    prompts: VecDeque<String>,
    has_read_file: bool,
}

impl History {
    pub fn of(source: Arc<ConfigSource>, host: Option<&str>, folder: &Path) -> Self {
        let place = format!("{} {}", host.unwrap_or_default(), folder.display());
        let name = format!("{:.32}.jsonl", text::hex(&Sha256::digest(place)));
        let file = source.home().dir.join("history").join(name);
        Self { source, file, prompts: VecDeque::new(), has_read_file: false }
    }

    /// The latest first. The file is read when they are first wanted.
    pub fn prompts(&mut self) -> &VecDeque<String> {
        if !std::mem::replace(&mut self.has_read_file, true) {
            let stored = std::fs::read(&self.file).unwrap_or_default();
            let lines = stored.rsplit(|byte| *byte == b'\n');
            self.prompts.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
            let mut seen = HashSet::new();
            self.prompts.retain(|prompt| seen.insert(prompt.clone()));
            self.prompts.truncate(MAX_PROMPTS);
        }
        &self.prompts
    }

    pub fn add(&mut self, prompt: &str) {
        if !prompt.trim().is_empty() {
            self.prompts.retain(|known| known != prompt);
            self.prompts.push_front(prompt.to_owned());
            self.prompts.truncate(MAX_PROMPTS);
        }
    }

    /// As in a shell, one that begins with a space is kept out of the file.
    pub fn store(&mut self, prompt: &str) {
        self.add(prompt);
        let is_private = prompt.chars().next().is_none_or(char::is_whitespace);
        if is_private || prompt.len() > MAX_STORED_PROMPT_BYTES {
            return;
        }
        // Reading the settings is what makes their keys known.
        let _ = self.source.current();
        if let Err(error) = append(&self.file, &self.source.secrets().redact(prompt)) {
            tracing::warn!("cannot keep a prompt in {}: {error}", self.file.display());
        }
    }
}

fn append(file: &Path, prompt: &str) -> io::Result<()> {
    let _lock = Locked::beside(file)?;
    let mut log = atomic::open_private_log(file)?;
    log.write_all((serde_json::to_string(prompt)? + "\n").as_bytes())?;
    if log.metadata()?.len() < MAX_FILE_BYTES as u64 {
        return Ok(());
    }
    let stored = std::fs::read(file)?;
    let later = &stored[stored.len().saturating_sub(MAX_FILE_BYTES / 2)..];
    let start = memchr::memchr(b'\n', later).map_or(0, |end| end + 1);
    atomic::replace(file, &later[start..], Durability::Lazy)
}

pub fn search_history(console: &mut Console) {
    let choice = |prompt: &String| Choice {
        value: prompt.clone(),
        label: text::clip(&text::one_line(prompt), 500).into(),
        detail: String::new(),
    };
    let choices = console.draft.history.prompts().iter().map(choice).collect();
    console.picker = Some(Picker::new("Earlier prompts", choices, |console, prompt| {
        if let Some(prompt) = prompt {
            console.draft.history.add(&console.draft.text());
            console.draft.set(&prompt);
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_and_the_list_forget_the_oldest() {
        let home = tempfile::tempdir().unwrap();
        let env = [("CODDY_HOME", home.path())].into_iter().collect();
        let source = Arc::new(ConfigSource::new(env, Default::default()).unwrap());
        let history = || History::of(source.clone(), None, Path::new("/work"));
        let mut first = history();
        (0..=2_200).for_each(|n| first.store(&format!("{n:0500}")));
        first.store(&"x".repeat((16 << 10) + 1));
        assert!(std::fs::metadata(&first.file).unwrap().len() < 1 << 20);
        let expected = VecDeque::from_iter((1_201..=2_200).rev().map(|n| format!("{n:0500}")));
        assert_eq!(*history().prompts(), expected);
    }
}
