//! The token that every client needs.

use std::fs;

use anyhow::Context;
use coddy_config::atomic::{self, Durability};
use coddy_config::{Config, Secret};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

pub struct Token {
    flag: Option<Secret>,
    /// The one at the start. It stays in force if the configuration stops naming one.
    first: Secret,
    /// Where a person finds it.
    pub place: String,
    /// Stands in for the token in the link that is printed, and ends with the process.
    pub page_key: Secret,
}

impl Token {
    pub fn find(flag: Option<Secret>, config: &Config) -> anyhow::Result<Self> {
        let flag = flag.filter(|token| !token.expose().is_empty());
        let file = config.home.host_token_file();
        let (first, place) = match flag.clone().or_else(|| config.given_host_token()) {
            Some(given) => (given, "the one that it was given".to_owned()),
            None => {
                let kept = kept(config)
                    .with_context(|| format!("cannot keep a token in {}", file.display()))?;
                (kept, format!("in {}", file.display()))
            }
        };
        let page_key = Secret::new(random()?);
        config.secrets.add(first.expose());
        config.secrets.add(page_key.expose());
        Ok(Self { flag, first, place, page_key })
    }

    pub fn admits(&self, offered: &str, config: &Config) -> bool {
        let now = self.flag.clone().or_else(|| config.given_host_token());
        // Digests have one length, so the comparison does not give away the token's.
        let offered = Sha256::digest(offered);
        let is_offered = |own: &Secret| Sha256::digest(own.expose()).as_slice().ct_eq(&offered);
        (is_offered(now.as_ref().unwrap_or(&self.first)) | is_offered(&self.page_key)).into()
    }
}

fn kept(config: &Config) -> anyhow::Result<Secret> {
    let file = config.home.host_token_file();
    if let Some(token) = config.host_token() {
        #[cfg(unix)]
        fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        return Ok(token);
    }
    let token = random()?;
    atomic::create_private_dir(&config.home.dir)?;
    // An empty file would pass its mode on.
    let _ = fs::remove_file(&file);
    atomic::replace(&file, format!("{token}\n").as_bytes(), Durability::Synced)?;
    Ok(Secret::new(token))
}

fn random() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(coddy_config::text::hex(&bytes))
}

/// Whether stdout goes to the system's journal, or to a file that others can read.
pub fn is_stdout_shared(env: &coddy_config::Env) -> bool {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        use std::os::unix::fs::MetadataExt;
        let stdout = std::io::stdout();
        let file = stdout.as_fd().try_clone_to_owned().map(std::fs::File::from);
        let Ok(file) = file.and_then(|file| file.metadata()) else { return true };
        let place = format!("{}:{}", file.dev(), file.ino());
        let is_journal = env.get("JOURNAL_STREAM") == Some(&place);
        is_journal || (file.is_file() && file.mode() & 0o044 != 0)
    }
    #[cfg(not(unix))]
    env.get("JOURNAL_STREAM").is_some()
}
