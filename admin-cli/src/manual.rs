//! Shell completions and man pages, derived from the flags of the program that mounts them.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::{Options, require_usage};

#[derive(Debug, clap::Subcommand)]
pub enum Manual {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Write it to this folder instead, with a page for each command
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

impl Manual {
    pub fn run(self, mut program: clap::Command, options: &Options) -> anyhow::Result<ExitCode> {
        require_usage(!options.json, "this command has no JSON form; leave out --json")?;
        // The generators panic on a closed pipe, so they write to memory.
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                let name = program.get_name().to_owned();
                clap_complete::generate(shell, &mut program, name, &mut text);
            }
            Self::Man { out: None } => clap_mangen::Man::new(program).render(&mut text)?,
            Self::Man { out: Some(folder) } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(program, &folder))
                .with_context(|| format!("cannot write man pages to {}", folder.display()))?,
        }
        io::stdout().write_all(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}
