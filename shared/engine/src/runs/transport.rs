//! The way to a runner: a process of ours, or a connection to a host.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use coddy_config::text::{duration, one_line, plain, tail};
use coddy_config::{Config, RunnerSettings};
use coddy_tools::sandbox::Confinement;
use coddy_tools::shell::ServerProcess;

use crate::{Connector, Engine, Pipes};

/// For each of: an exit of its own accord, and one after SIGTERM.
const EXIT_WAIT: Duration = Duration::from_millis(1_500);
const TRIAL_WAIT: Duration = Duration::from_secs(20);
const MAX_LAST_WORDS_LINES: usize = 6;
const MAX_LAST_WORDS_BYTES: usize = 800;

/// Dropping it kills the process at once.
pub(super) struct Transport(Option<ServerProcess>);

pub(super) fn connector(engine: &Engine) -> Result<&'static dyn Connector, String> {
    engine.connector.get().copied().ok_or_else(|| "this program starts no runners".into())
}

impl Transport {
    pub fn open(
        runner: &RunnerSettings,
        (cwd, within): (&Path, Option<&Confinement>),
        connector: &dyn Connector,
        config: &Config,
    ) -> Result<(Self, Pipes), String> {
        let Some((program, arguments)) = runner.command.split_first() else {
            return Ok((
                Self(None),
                connector.dial(runner.host.as_deref().unwrap_or_default(), config)?,
            ));
        };
        let file = ServerProcess::locate(program, config).ok_or(format!("{program} has gone"))?;
        let given = |name: &String| Some((name.clone(), config.env.get(name)?.to_owned()));
        let variables = BTreeMap::from_iter(runner.variables.iter().filter_map(given));
        let started = ServerProcess::start(
            &file.to_string_lossy(),
            arguments,
            &variables,
            cwd,
            within,
            config,
        );
        let (process, output, input) =
            started.map_err(|error| format!("cannot start {program}: {error}"))?;
        if runner.is_coddy() {
            process.spare();
        }
        Ok((Self(Some(process)), Pipes { reader: Box::new(output), writer: Box::new(input) }))
    }

    /// Call it once the pipes are dropped. Returns the last of what the process said on stderr.
    pub async fn close(self, ends_by_itself: bool, config: &Config) -> Option<String> {
        let mut process = self.0?;
        if !ends_by_itself || !process.exits_within(EXIT_WAIT).await {
            process.terminate();
        }
        let said = plain(&process.end(EXIT_WAIT).await, &config.secrets);
        let last = tail(said.trim_end(), Some(MAX_LAST_WORDS_LINES), MAX_LAST_WORDS_BYTES);
        Some(one_line(last)).filter(|it| !it.is_empty())
    }
}

/// Greets a coddy. Another maker's agent starts only in a child's sandbox, so it is just looked for.
pub(crate) async fn try_out(
    runner: &RunnerSettings,
    engine: &Engine,
    config: &Config,
) -> Result<(), String> {
    require_program(runner, config)?;
    if !runner.is_coddy() {
        return Ok(());
    }
    let connector = connector(engine)?;
    let (transport, pipes) = Transport::open(runner, (&config.home.dir, None), connector, config)?;
    let greeted = tokio::time::timeout(TRIAL_WAIT, connector.greet_coddy(pipes)).await;
    let late = |_| Err(format!("no answer came in {}, as with a full queue", duration(TRIAL_WAIT)));
    let greeted = greeted.unwrap_or_else(late).map(drop);
    let last_words = transport.close(true, config).await;
    greeted.map_err(|why| failure(runner, &format!("could not be used: {why}"), last_words))
}

pub(super) fn require_program(runner: &RunnerSettings, config: &Config) -> Result<(), String> {
    match runner.command.first().filter(|it| ServerProcess::locate(it, config).is_none()) {
        Some(program) => Err(format!(
            "its program {program:?} is neither on PATH nor a file with an absolute path"
        )),
        None => Ok(()),
    }
}

/// The error of a run whose runner has failed.
pub(super) fn failure(runner: &RunnerSettings, what: &str, last_words: Option<String>) -> String {
    let said = last_words.map(|words| format!(". It said: {words}")).unwrap_or_default();
    format!("the runner {} {what}{said}", runner.name)
}
