//! `coddy-admin`: the admin commands as a program of their own.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use coddy_admin::{Locations, Manual, Options};
use coddy_config::Env;

/// Manage the subagents, approvals, sessions and settings of coddy
#[derive(Parser)]
#[command(version, long_about = None)]
struct Arguments {
    #[command(flatten)]
    locations: Locations,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Admin(coddy_admin::Command),
    #[command(flatten)]
    Manual(Manual),
}

fn main() -> ExitCode {
    coddy_tools::sandbox::hold_if_asked();
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    coddy_admin::use_built_in_name_services();
    run()
}

#[tokio::main(flavor = "current_thread")]
async fn run() -> ExitCode {
    let words = coddy_admin::normalise_flags(&Arguments::command(), std::env::args_os());
    let Arguments { locations, options, command } = Arguments::parse_from(words);
    coddy_admin::exit_code(match command {
        Command::Admin(command) => {
            coddy_admin::run(command, &options, &locations, Env::of_process()).await
        }
        Command::Manual(_) if locations.remote.is_some() => {
            Err(anyhow::anyhow!("--remote goes with the admin commands"))
        }
        Command::Manual(manual) => manual.run(Arguments::command(), &options),
    })
}
