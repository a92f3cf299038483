//! Logs go to stderr, and to a file if one is named. Stdout belongs to the protocol.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use coddy_config::{ConfigSource, LogLevel, Secrets, atomic, text, yaml};
use parking_lot::Mutex;
use serde::Deserialize;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;

const MAX_HELD_BYTES: usize = 64 << 10;

/// What stderr is owed, while the console has the screen.
static HELD: Mutex<Option<String>> = Mutex::new(None);

static HIDES_NOTICES: AtomicBool = AtomicBool::new(false);

/// For a client that prints notices on stderr itself. It calls this before the first one.
pub fn leave_out_notices() {
    HIDES_NOTICES.store(true, Ordering::Relaxed);
}

/// Keeps the log off stderr until `release`. A log file is written as ever.
pub fn hold() {
    *HELD.lock() = Some(String::new());
}

pub fn release() {
    let held = HELD.lock().take().unwrap_or_default();
    let _ = io::stderr().write_all(held.as_bytes());
}

pub fn parse_level(word: &str) -> Result<LogLevel, String> {
    LogLevel::deserialize(yaml::Node::Scalar(word.into())).map_err(|error| error.to_string())
}

/// The flags beat the configuration, whose warnings are the first lines of the log.
pub fn start(source: &ConfigSource, level: Option<LogLevel>, file: Option<PathBuf>) {
    let config = source.current().unwrap_or_default();
    let home = source.home();
    let path = file.or_else(|| Some(home.locate(config.logger.file.as_ref()?, &home.dir)));
    let opened = path.as_ref().map(|path| {
        path.parent().map(atomic::create_private_dir).transpose()?;
        atomic::open_private_log(path)
    });
    let (file, failure) =
        opened.transpose().map_or_else(|error| (None, Some(error)), |file| (file, None));
    let level = match level.unwrap_or(config.logger.level) {
        LogLevel::Debug => Level::DEBUG,
        LogLevel::Info => Level::INFO,
        LogLevel::Warn => Level::WARN,
        LogLevel::Error => Level::ERROR,
    };
    let sink = std::sync::Arc::new(Sink { file, secrets: source.secrets().clone() });
    // rmcp logs what servers send, their URLs and session ids too. Its errors reach us as values.
    let targets = Targets::new().with_default(level).with_target("rmcp", LevelFilter::OFF);
    let _ = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .with_writer(sink)
        .finish()
        .with(targets)
        .with(filter_fn(|record| {
            record.target() != coddy_engine::NOTICE_TARGET || !HIDES_NOTICES.load(Ordering::Relaxed)
        }))
        .try_init();
    if let (Some(path), Some(error)) = (path, failure) {
        tracing::warn!("cannot log to {}: {error}", path.display());
    }
    for warning in &config.warnings {
        tracing::warn!("{}: {warning}", config.file.display());
    }
}

struct Sink {
    file: Option<File>,
    secrets: Secrets,
}

impl Write for &Sink {
    /// Each call carries one whole record. A log that cannot be written stops nothing.
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(record);
        let line = text::printable(&self.secrets.redact(&line)).into_owned();
        match &mut *HELD.lock() {
            Some(held) if held.len() < MAX_HELD_BYTES => held.push_str(&line),
            Some(_) => {}
            None => drop(io::stderr().write_all(line.as_bytes())),
        }
        let _ = self.file.as_ref().map(|mut file| file.write_all(line.as_bytes()));
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_the_log_is_held_back() {
        hold();
        let mut sink = &Sink { file: None, secrets: Secrets::default() };
        (0..65).for_each(|_| sink.write_all(&[b'x'; 1024]).unwrap());
        assert_eq!(HELD.lock().take().unwrap().len(), 64 << 10);
    }
}
