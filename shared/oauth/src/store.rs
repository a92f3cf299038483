//! The file that holds the login at one URL.

use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, anyhow};
use coddy_config::atomic::{self, Durability, Locked};
use coddy_config::text::hex;
use coddy_config::{Config, Secrets};
use rmcp::transport::StoredCredentials;
use rmcp::transport::auth::AuthorizationMetadata;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    /// Tells one login from the next. A refresh keeps it.
    pub made_at: SystemTime,
    /// As of the login, so that the server cannot send the refresh token elsewhere later.
    pub metadata: AuthorizationMetadata,
    /// What the tokens were asked for, to the letter.
    pub resource: String,
    pub client_secret: Option<String>,
    pub credentials: StoredCredentials,
}

impl Login {
    /// `kind` is `access_token` or `refresh_token`.
    pub fn token(&self, kind: &str) -> Option<String> {
        json!(self.credentials.token_response)[kind].as_str().map(str::to_owned)
    }
}

/// It is named after the whole URL, so no server gets another's tokens by taking its name.
#[derive(Clone)]
pub struct LoginFile {
    path: PathBuf,
    secrets: Secrets,
}

impl LoginFile {
    pub fn of(url: &Url, config: &Config) -> Self {
        let name = format!("{}.json", hex(&Sha256::digest(url.as_str())));
        Self { path: config.home.mcp_logins_dir().join(name), secrets: config.secrets.clone() }
    }

    /// When the user logged in, if they have.
    pub fn made_at(&self) -> Option<SystemTime> {
        Some(self.read().ok()??.made_at)
    }

    pub(crate) fn read(&self) -> anyhow::Result<Option<Login>> {
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", self.path.display()))?,
        };
        // The parser's own words could quote a token.
        let damaged = |_| anyhow!("{} is damaged", self.path.display());
        let login = serde_json::from_slice(&bytes).map_err(damaged)?;
        self.hide(&login);
        Ok(Some(login))
    }

    /// For the holder of the lock.
    pub(crate) fn write(&self, login: &Login) -> anyhow::Result<()> {
        self.hide(login);
        atomic::replace(&self.path, &serde_json::to_vec(login)?, Durability::Synced)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// For the holder of the lock.
    pub(crate) fn remove(&self) -> anyhow::Result<()> {
        std::fs::remove_file(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }

    pub(crate) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(crate) async fn lock(&self) -> anyhow::Result<Locked> {
        let path = self.path.clone();
        let locked = tokio::task::spawn_blocking(move || Locked::beside(&path)).await?;
        locked.with_context(|| format!("cannot lock {}", self.path.display()))
    }

    fn hide(&self, login: &Login) {
        let tokens = ["access_token", "refresh_token"].map(|kind| login.token(kind));
        tokens.iter().flatten().chain(&login.client_secret).for_each(|it| self.secrets.add(it));
    }
}
