//! `coddy setup`: the settings that make an editor start this install.

use std::io::Write;
use std::path::{Path, absolute};
use std::process::ExitCode;

use anyhow::Context;
use coddy_admin::{Locations, require_usage};
use coddy_config::{ConfigSource, Env};
use coddy_http::{Remote, RemoteError};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Options {
    /// The editor to print settings for
    editor: Editor,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Editor {
    Zed,
    Vscode,
}

pub fn run(options: Options, locations: &Locations, env: Env) -> anyhow::Result<ExitCode> {
    let remote = locations.remote.as_deref();
    require_usage(
        locations.cwd.is_none() || (options.editor == Editor::Zed && remote.is_some()),
        "--cwd goes only with `setup zed --remote`, where it names a folder on the host",
    )?;
    let source = ConfigSource::new(env, locations.overrides())?;
    let needs_token = remote.map_or(Ok(false), |target| needs_token(target, &source))?;
    let program = text(&std::env::current_exe().context("cannot find the running program")?)?;
    let places = place_flags(&source, locations)?;
    let (settings, command) = match options.editor {
        Editor::Zed => (zed(&program, &places, locations)?, "zed: open settings file"),
        Editor::Vscode => (
            json!({
                "coddy.path": program,
                "coddy.remote": remote.unwrap_or_default(),
                "coddy.arguments": places,
            }),
            "Preferences: Open User Settings (JSON)",
        ),
    };
    writeln!(std::io::stdout(), "{settings:#}")?;
    eprintln!("Merge this into settings.json. \"{command}\" in the command palette opens it.");
    if needs_token && options.editor == Editor::Vscode {
        eprintln!("It holds no token. Run \"coddy: Set Remote Token\" in the command palette.");
    } else if needs_token {
        eprintln!(
            "It holds no token. Set CODDY_REMOTE_TOKEN in {}, or give the host an entry in \
             httpserver.remotes.",
            source.home().dir.join(".env").display()
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// The language server reads the files of this machine, so only the agent goes to a host.
fn zed(program: &str, places: &[String], locations: &Locations) -> anyhow::Result<Value> {
    let [mut acp, lsp] = ["acp", "lsp"].map(|command| [&[command.to_owned()], places].concat());
    if let Some(target) = &locations.remote {
        acp.extend(["--remote".into(), target.clone()]);
    }
    if let Some(folder) = &locations.cwd {
        acp.extend(["--cwd".into(), text(folder)?]);
    }
    Ok(json!({
        "agent_servers": {"coddy": {"type": "custom", "command": program, "args": acp}},
        "lsp": {"coddy": {"binary": {"path": program, "arguments": lsp}}},
    }))
}

/// An editor has neither this shell's variables nor its folder, so each place is spelt out.
fn place_flags(source: &ConfigSource, locations: &Locations) -> anyhow::Result<Vec<String>> {
    let home = source.home();
    let mut flags = Vec::new();
    if home.user.as_ref().is_none_or(|user| user.join(".coddy") != home.dir) {
        flags.extend(["--home".into(), text(&home.dir)?]);
    }
    if source.file() != home.dir.join("config.yaml") {
        flags.extend(["--config".into(), text(source.file())?]);
    }
    if let Some(folder) = &locations.sessions_dir {
        flags.extend(["--sessions-dir".into(), text(&absolute(folder)?)?]);
    }
    Ok(flags)
}

/// Also refuses a target that the editor could not use. Nothing is dialled.
fn needs_token(target: &str, source: &ConfigSource) -> anyhow::Result<bool> {
    let config = source.current()?;
    let entry = config.httpserver.remotes.iter().find(|entry| entry.name == target);
    match Remote::resolve(target, None, &config) {
        Ok(_) | Err(RemoteError::NoToken(_) | RemoteError::Stopped(_)) => {
            Ok(entry.is_none_or(|entry| entry.token.is_none()))
        }
        Err(error) => Err(error.into()),
    }
}

fn text(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.with_context(|| format!("settings cannot hold {path:?}; rename it to valid UTF-8"))
}
