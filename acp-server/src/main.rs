//! `coddy`: a coding agent whose strength is subagents.

mod acp;
mod cli;
mod client;
mod gateway;
mod host;
mod logging;
mod login;
mod lsp;
mod models;
mod setup;
mod signals;
#[cfg(test)]
mod testing;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use tokio::runtime::Builder;

/// Enough for searches and disk work to overlap, and few enough that a fan-out stays small.
const MAX_BLOCKING_THREADS: usize = 16;

fn main() -> ExitCode {
    coddy_tools::sandbox::hold_if_asked();
    let command = cli::Cli::command();
    let arguments = coddy_admin::normalise_flags(&command, std::env::args_os());
    let parsed = cli::Cli::from_arg_matches(&command.get_matches_from(arguments));
    coddy_admin::exit_code(run(parsed.unwrap_or_else(|error| error.exit())))
}

fn run(cli: cli::Cli) -> anyhow::Result<ExitCode> {
    coddy_tools::shell::raise_descriptor_limit();
    let mut builder = if cli.wants_threads() {
        Builder::new_multi_thread()
    } else {
        Builder::new_current_thread()
    };
    let runtime = builder.max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build()?;
    let result = runtime.block_on(cli.run(coddy_config::Env::of_process()));
    // A thread may be stuck reading a terminal, and everything that matters has been awaited.
    runtime.shutdown_background();
    result
}
