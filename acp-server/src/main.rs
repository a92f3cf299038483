//! `coddy`: a coding agent whose strength is subagents.

mod acp;
mod cli;
mod client;
mod doctor;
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

use crate::client::print;

/// Enough for searches and disk work to overlap, and few enough that a fan-out stays small.
const MAX_BLOCKING_THREADS: usize = 16;

fn main() -> ExitCode {
    coddy_tools::sandbox::hold_if_asked();
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    coddy_admin::use_built_in_name_services();
    let command = cli::Cli::command();
    let arguments = coddy_admin::normalise_flags(&command, std::env::args_os());
    let arguments = print::put_prompt_after_flag(&command, arguments);
    let owes_json = print::asks_for_json(&arguments);
    let matches = command.try_get_matches_from(arguments);
    let cli = matches.and_then(|it| cli::Cli::from_arg_matches(&it)).unwrap_or_else(|error| {
        if owes_json && error.use_stderr() {
            let message = error.to_string();
            let cause = message.split("\n\n").next().unwrap_or_default();
            print::print_early_failure(cause.trim_start_matches("error: "));
        }
        error.exit()
    });
    let result = run(cli);
    if owes_json && let Err(error) = &result {
        print::print_early_failure(&format!("{error:#}"));
    }
    coddy_admin::exit_code(result)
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
