//! A provider's key: the literal one, else what its command prints, else its variable.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::{Config, ProviderConfig, Secret, text};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::error::{ErrorKind, Failure, Result};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

pub(super) struct Key {
    pub value: String,
    pub origin: Origin,
}

#[derive(PartialEq)]
pub(super) enum Origin {
    Configured,
    Command,
    EarlierCommand,
}

/// Held while a command runs, so that requests which start together run it once.
type Made = Arc<tokio::sync::Mutex<Option<String>>>;

/// What each command printed.
#[derive(Default)]
pub(super) struct Keys(parking_lot::Mutex<HashMap<String, Made>>);

impl Keys {
    pub async fn find(&self, config: &Config, provider: &ProviderConfig) -> Result<Option<Key>> {
        let literal = provider.api_key.as_ref().map(Secret::expose).filter(|key| !key.is_empty());
        let (None, Some(command)) = (literal, &provider.api_key_command) else {
            let key = literal.or_else(|| config.env.get(&provider.key_variable()));
            return Ok(key.map(|key| Key { value: key.trim().into(), origin: Origin::Configured }));
        };
        let mut made = self.made_by(command).lock_owned().await;
        if let Some(value) = made.clone() {
            return Ok(Some(Key { value, origin: Origin::EarlierCommand }));
        }
        let late = || format!("no key came in {}", text::duration(COMMAND_TIMEOUT));
        let ran = tokio::time::timeout(COMMAND_TIMEOUT, run(command, config)).await;
        let value = ran.unwrap_or_else(|_| Err(late())).map_err(|cause| {
            Failure::fatal(format!("api_key_command: {cause}"), "run it in a terminal to see why")
        })?;
        config.secrets.add(&value);
        *made = Some(value.clone());
        Ok(Some(Key { value, origin: Origin::Command }))
    }

    /// Has the command run again, unless another request has replaced this key already.
    pub async fn forget(&self, provider: &ProviderConfig, key: &Key) {
        if let Some(command) = &provider.api_key_command {
            self.made_by(command).lock().await.take_if(|made| *made == key.value);
        }
    }

    fn made_by(&self, command: &str) -> Made {
        self.0.lock().entry(command.to_owned()).or_default().clone()
    }
}

pub(super) fn missing(config: &Config, provider: &ProviderConfig) -> Failure {
    let cause = format!(
        "a key is needed and {} is not set in the environment or in {}",
        provider.unset_key_variable.clone().unwrap_or_else(|| provider.key_variable()),
        config.home.dir.join(".env").display()
    );
    let remedy = "run `coddy login`, or set this provider's api_key or api_key_command";
    Failure { kind: ErrorKind::Unauthenticated, cause, remedy }
}

/// Returns the first line of output. Nothing else that it prints is kept: any of it may be secret.
async fn run(script: &str, config: &Config) -> Result<String, String> {
    let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    let mut command = Command::new(shell);
    command.args([flag, script]).env_clear().envs(config.env.inherited()).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // Not in the workspace, where a relative path would name a stranger's file.
    if let Some(dir) = config.file.ancestors().find(|dir| dir.is_dir()) {
        command.current_dir(dir);
    }
    #[cfg(unix)]
    command.process_group(0);

    let mut running = Running(command.spawn().map_err(|error| error.to_string())?);
    let mut output = String::new();
    if let Some(stdout) = running.0.stdout.take() {
        let read = stdout.take(MAX_OUTPUT_BYTES).read_to_string(&mut output).await;
        if read.map_err(|error| error.to_string())? as u64 == MAX_OUTPUT_BYTES {
            return Err("it printed too much for a key".into());
        }
    }
    let status = running.0.wait().await.map_err(|error| error.to_string())?;
    match text::without_bom(&output).trim().lines().next() {
        _ if !status.success() => Err(format!("it failed ({status})")),
        None => Err("it printed nothing".into()),
        Some(key) => Ok(key.trim().to_owned()),
    }
}

/// A command that is given up on takes what it started with it.
struct Running(Child);

#[cfg(unix)]
impl Drop for Running {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
