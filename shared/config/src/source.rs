//! The configuration as it is now: read again when the file changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::load::Loader;
use crate::yaml::{self, Node};
use crate::{Config, ConfigError, Env, Home, Overrides, ProviderConfig, Secrets, text};

pub struct ConfigSource {
    home: Home,
    file: PathBuf,
    /// A file that was asked for by name has to exist.
    is_named: bool,
    env: Env,
    secrets: Secrets,
    overrides: Overrides,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    /// Of the file and of `.env`.
    stamp: [Option<Stamp>; 2],
    config: Arc<Config>,
}

/// Time, size and inode. One key may replace another of its length within a tick of the clock.
type Stamp = (SystemTime, u64, u64);

fn stamp(file: &Path) -> Option<Stamp> {
    let meta = file.metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&meta);
    #[cfg(not(unix))]
    let inode = 0;
    Some((meta.modified().ok()?, meta.len(), inode))
}

impl ConfigSource {
    /// Finds the home and the file. Nothing is read before [`Self::current`].
    pub fn new(env: Env, overrides: Overrides) -> Result<Self, ConfigError> {
        let home = Home::resolve(overrides.home.as_deref(), &env)?;
        let named = overrides.config.as_deref().or_else(|| env.get("CODDY_CONFIG").map(Path::new));
        let file = named.and_then(|file| std::path::absolute(file).ok());
        Ok(Self {
            is_named: file.is_some(),
            file: file.unwrap_or_else(|| home.dir.join("config.yaml")),
            home,
            env,
            secrets: Secrets::default(),
            overrides,
            loaded: Mutex::default(),
        })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The latest good configuration. This fails only while there has never been one.
    pub fn current(&self) -> Result<Arc<Config>, ConfigError> {
        let stamp = [stamp(&self.file), stamp(&self.home.dir.join(".env"))];
        let mut loaded = self.loaded.lock();
        let config = match loaded.as_ref() {
            Some(last) if last.stamp == stamp => return Ok(last.config.clone()),
            Some(last) => self.read().map(Arc::new).unwrap_or_else(|error| {
                tracing::warn!("{error}; the last good configuration stays in force");
                last.config.clone()
            }),
            None => Arc::new(self.read()?),
        };
        *loaded = Some(Loaded { stamp, config: config.clone() });
        Ok(config)
    }

    /// What the configuration would be if the file held `text`.
    pub fn resolve(&self, text: &str) -> Result<Config, ConfigError> {
        self.load(text, &self.secrets)
    }

    /// The same for a text that nobody has approved. What it calls a secret does not become one,
    /// or `api_key: ${PATH}` would take that variable from every command.
    pub(crate) fn try_out(&self, text: &str) -> Result<Config, ConfigError> {
        self.load(text, &self.secrets.fork())
    }

    fn load(&self, text: &str, secrets: &Secrets) -> Result<Config, ConfigError> {
        let env = self.env.with_file(&self.home.dir.join(".env"))?;
        let Self { home, file, overrides, .. } = self;
        Loader { home, file, env, secrets, overrides, text: text::without_bom(text) }.load()
    }

    /// What the file says now, whatever it said before.
    pub fn read(&self) -> Result<Config, ConfigError> {
        self.resolve(&self.text()?)
    }

    /// The file as it is saved. One that need not exist, and does not, is empty.
    pub fn text(&self) -> Result<String, ConfigError> {
        match text::read_if_present(&self.file)? {
            None if self.is_named => Err(ConfigError::Unreadable {
                file: self.file.clone(),
                cause: "no such file; check --config and CODDY_CONFIG".into(),
            }),
            text => Ok(text.unwrap_or_default()),
        }
    }

    /// The providers that the file itself lists, each with the variable for its key: the one
    /// that its `api_key` stands for, else the usual one.
    pub fn listed_providers<'a>(
        &self,
        config: &'a Config,
    ) -> Result<Vec<(&'a ProviderConfig, String)>, ConfigError> {
        let written = yaml::parse(text::without_bom(&self.text()?)).unwrap_or(Node::Null);
        let entries = written.mappings_in("providers");
        let listed = config.providers.iter().zip(entries).map(|(provider, entry)| {
            let named = entry.get("api_key").and_then(Node::as_str).and_then(sole_variable);
            (provider, named.map_or_else(|| provider.key_variable(), str::to_owned))
        });
        Ok(listed.collect())
    }
}

/// The name in `${NAME}` or `$NAME`, if that is all of the text.
fn sole_variable(text: &str) -> Option<&str> {
    let name = text.trim().strip_prefix('$')?;
    let name = name.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(name);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && name.starts_with(|c: char| !c.is_ascii_digit())).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_pasting_leaves_behind_is_named() {
        let source = ConfigSource::new(Env::from_iter([("HOME", "/u")]), Overrides::default());
        for (text, cause) in [
            ("agent:\n\tmax_turns: 3\n", "with a tab"),
            ("```yaml\nagent: {}\n```\n", "Markdown fence"),
            ("providers:\n  - name:\u{a0}a\n    type: b\n", "non-breaking space"),
            ("agent:\n  model: a\n  max_turns:\u{a0}3\n", "non-breaking space"),
        ] {
            let error = source.as_ref().unwrap().resolve(text).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_edit_applies_and_a_broken_one_does_not() {
        let home = tempfile::tempdir().unwrap();
        let overrides = Overrides { home: Some(home.path().into()), ..Overrides::default() };
        let source = ConfigSource::new(Env::default(), overrides).unwrap();
        let turns_after = |text: &str| {
            std::fs::write(source.file(), text).unwrap();
            source.current().map(|config| config.agent.max_turns).ok()
        };
        assert_eq!(turns_after("agent: []"), None);
        assert_eq!(turns_after("\u{feff}agent:\r\n  max_turns: 3\r\n"), Some(3));
        assert_eq!(turns_after("agent: {max_turns: 40}"), Some(40));
        assert_eq!(turns_after("agent: {"), Some(40));
    }
}
