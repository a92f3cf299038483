//! A runner's `setup`: the line that installs a received project's dependencies.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coddy_config::Config;
use coddy_config::text::{duration, is_listed, plain, tail};

use super::Listed;
use crate::sandbox::{KeptCaches, Layout, Mount, Network, Sandbox};
use crate::shell::{Process, Progress};

const MANIFESTS: &str = "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
    pnpm-workspace.yaml bun.lockb deno.json Cargo.toml rust-toolchain.toml go.mod go.sum pyproject.toml \
    setup.py setup.cfg Pipfile environment.yml Gemfile composer.json pom.xml build.gradle \
    build.gradle.kts mix.exs Package.swift pubspec.yaml vcpkg.json conanfile.txt";
const MAX_SHOWN_BYTES: usize = 2_000;

/// A digest of all that its result depends on: the line, the files that it names, and those that
/// list dependencies.
pub(super) fn inputs<'a>(line: &str, files: impl Iterator<Item = &'a Listed>) -> String {
    let words = line.split(|it: char| it.is_whitespace() || ";&|<>()'\"=".contains(it));
    let named = Vec::from_iter(words.map(|word| Path::new(word.trim_start_matches("./"))));
    let counts = |Listed(path, ..): &&Listed| {
        let path = path.to_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_pips = name.ends_with(".txt") && path.to_string_lossy().contains("requirements");
        is_listed(MANIFESTS, &name) || name.ends_with(".lock") || is_pips || named.contains(&&*path)
    };
    coddy_store::digest(format!("{line}\n{:?}", Vec::from_iter(files.filter(counts))).as_bytes())
}

/// It runs the project's own scripts, so it gets the network and nothing else of the machine.
pub(super) async fn run(
    line: &str,
    checkout: &Path,
    (scratch, caches): (PathBuf, KeptCaches),
    config: &Arc<Config>,
) -> Result<(), String> {
    let git = checkout.join(".git");
    let layout = Layout {
        files: checkout.into(),
        seen_at: checkout.into(),
        read_only: vec![Mount { source: git.clone(), at: git }],
        caches: Some(caches),
        scratch,
        ..Layout::default()
    };
    let cannot_start = |error| format!("its setup could not start: {error}");
    let sandbox = Sandbox::start(layout, config).await.map_err(cannot_start)?;
    let within = sandbox.with(Network::Host);
    let mut process =
        Process::start(line, checkout, Some(&within), config).map_err(cannot_start)?;
    let (mut output, limit) =
        (Vec::new(), Duration::from_secs(config.tools.background.max_timeout_seconds));
    let following = async {
        loop {
            match process.next().await.map_err(|error| error.to_string())? {
                Progress::Exited(exit) if exit.success() => return Ok(()),
                Progress::Exited(exit) => return Err(exit.to_string()),
                Progress::Output(bytes) => output.extend_from_slice(bytes),
            }
            output.drain(..output.len().saturating_sub(4 * MAX_SHOWN_BYTES));
        }
    };
    let late = |_| {
        Err(format!("stopped after {} (tools.background.max_timeout_seconds)", duration(limit)))
    };
    let ended = tokio::time::timeout(limit, following).await.unwrap_or_else(late);
    drop(process);
    sandbox.close().await;
    ended.map_err(|how| {
        let output = plain(&String::from_utf8_lossy(&output), &config.secrets);
        format!("its setup failed ({how}):\n{}", tail(output.trim_end(), None, MAX_SHOWN_BYTES))
    })
}
