//! `coddy login`: asks for a provider's key, tries it, and stores it in `<home>/.env`.

mod account;
mod key;
pub mod keyboard;
mod outcome;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, bail};
use coddy_admin::{Locations, require_usage, usage};
use coddy_config::text::printable;
use coddy_config::{Config, ConfigSource, Env, Overrides, Secret, env_file};
use coddy_engine::KeyVerdict;

use self::account::Account;

#[derive(clap::Args)]
pub struct Options {
    /// Whose key it is; without this, pick from a list. The key is typed in, or read from stdin
    provider: Option<String>,
    /// Try the key on this model
    #[arg(long)]
    model: Option<String>,
    // Taken here, because the parser's own error would repeat a key.
    #[arg(hide = true)]
    surplus: Vec<String>,
}

/// An editor starts the login by adding a word to the command that starts the agent.
#[derive(clap::Subcommand)]
pub enum FromEditor {
    /// The same as `coddy login`, for an editor to start
    Login(Options),
}

impl FromEditor {
    /// The editor closes the terminal at the exit, so a problem waits to be read.
    pub async fn run(
        self,
        agents_model: Option<String>,
        locations: &Locations,
        env: Env,
    ) -> anyhow::Result<ExitCode> {
        let Self::Login(options) = self;
        let ended = log_in(options, agents_model, locations, env).await;
        let needs_reading = match &ended {
            Ok(caveats) => !caveats.is_empty(),
            Err(error) => !error.is::<keyboard::Cancelled>(),
        };
        let code = coddy_admin::exit_code(ended.map(warn));
        if needs_reading && io::stdin().is_terminal() {
            let _ = keyboard::ask("Press Enter to close.", |_| false).await;
        }
        Ok(code)
    }
}

/// `model` is the same flag, where it stood before the subcommand.
pub async fn run(
    mut options: Options,
    model: Option<String>,
    locations: &Locations,
    env: Env,
) -> anyhow::Result<ExitCode> {
    options.model = options.model.or(model);
    log_in(options, None, locations, env).await.map(warn)
}

fn warn(caveats: Vec<String>) -> ExitCode {
    caveats.iter().for_each(|caveat| say(&format!("warning: {caveat}")));
    ExitCode::SUCCESS
}

fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Returns what may still keep the stored key from working.
async fn log_in(
    options: Options,
    agents_model: Option<String>,
    locations: &Locations,
    env: Env,
) -> anyhow::Result<Vec<String>> {
    coddy_admin_api::require_operator(&env)?;
    require_usage(
        locations.remote.is_none(),
        "a host uses its own keys: run `coddy login` on the host, without --remote",
    )?;
    require_usage(
        options.surplus.is_empty(),
        "the key is not an argument, which other users could see: type it when asked, or pipe it in",
    )?;
    // Without the model, which may not load before there is a key.
    let source = ConfigSource::new(env.clone(), locations.overrides())?;
    let accounts = account::all(&source)?;
    let account = choose(&accounts, options.provider.as_deref()).await?;
    let with_model = |model| Overrides { model, ..locations.overrides() };

    let for_trial = with_model(options.model.or(agents_model.clone()));
    let (key, doubt) = working_key(account, &accounts, &env, &for_trial).await?;
    let file = source.home().dir.join(".env");
    env_file::store(&file, &account.variable, key.expose())?;
    let stored = format!("Stored the key as {} in {}.", account.variable, file.display());
    writeln!(io::stdout(), "{}", printable(&stored))?;

    let config = ConfigSource::new(env, with_model(agents_model))?.read()?;
    if let Ok(row) = config.default_model() {
        writeln!(io::stdout(), "New sessions use {}.", printable(&row.model))?;
    }
    Ok(doubt.into_iter().chain(outcome::why_unused(account, &key, &config)).collect())
}

async fn choose<'a>(accounts: &'a [Account], named: Option<&str>) -> anyhow::Result<&'a Account> {
    let find = |name: &str| {
        let exact = accounts.iter().find(|each| each.name == name);
        exact.or_else(|| accounts.iter().find(|each| each.name.eq_ignore_ascii_case(name)))
    };
    if named.is_some() || !io::stdin().is_terminal() {
        // An unknown name is not repeated, since it may be a key.
        return named.and_then(find).ok_or_else(|| {
            let names: Vec<_> = accounts.iter().map(|each| each.name.as_str()).collect();
            usage(&format!(
                "name the provider, as in `coddy login PROVIDER`, with one of: {}. The key is \
                 typed when asked, or piped in",
                names.join(", ")
            ))
        });
    }
    say("Which provider is the key for?");
    for (number, account) in (1..).zip(accounts) {
        say(&format!("  {number}. {}", account.title));
    }
    // A key that is pasted too early stays off the screen.
    let may_show = |typed: &str| {
        let typed = typed.to_lowercase();
        typed.parse::<u8>().is_ok()
            || accounts.iter().any(|each| each.name.to_lowercase().starts_with(&typed))
    };
    loop {
        let answer = keyboard::ask(&format!("Number (1-{}): ", accounts.len()), may_show).await?;
        let index = answer.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        if let Some(account) = index.and_then(|at| accounts.get(at)).or(find(answer.trim())) {
            return Ok(account);
        }
    }
}

/// A key that the provider knows, and what it had against the request. A person may try again.
async fn working_key(
    account: &Account,
    accounts: &[Account],
    env: &Env,
    overrides: &Overrides,
) -> anyhow::Result<(Secret, Option<String>)> {
    let is_typed = io::stdin().is_terminal();
    if is_typed && let Some(page) = account.key_page {
        say(&format!("Get a key at {page}"));
    }
    loop {
        let pasted = if is_typed {
            keyboard::ask("Paste the key, which is not shown, and press Enter: ", |_| false).await?
        } else {
            key::from_stdin().context("cannot read the key from stdin")?
        };
        let problem = match key::clean(&pasted, account, accounts) {
            Err(problem) => problem,
            Ok(key) => match try_key(account, &key, account.config_with(&key, env, overrides)?)
                .await?
            {
                KeyVerdict::Accepted => return Ok((key, None)),
                KeyVerdict::Limited(why) => return Ok((key, Some(why))),
                KeyVerdict::Refused(why) => format!("the key was refused and is not stored: {why}"),
                KeyVerdict::Unknown(why) => bail!(
                    "the key could not be tried and is not stored: {why}. --model tries it on \
                     another model"
                ),
            },
        };
        if !is_typed {
            let page = account.key_page.map(|page| format!(". Get a key at {page}"));
            bail!("{problem}{}", page.unwrap_or_default());
        }
        say(&format!("error: {problem}"));
    }
}

async fn try_key(account: &Account, key: &Secret, config: Config) -> anyhow::Result<KeyVerdict> {
    let model = account.model_in(&config).with_context(|| {
        let name = &account.name;
        format!("{name} has no model to try the key on: pass --model {name}/<name>")
    })?;
    say(&format!("Trying the key on {model}..."));
    tokio::select! {
        verdict = coddy_engine::try_key(config, &model, key) => Ok(verdict),
        () = crate::signals::stop_requested() => Err(keyboard::Cancelled.into()),
    }
}
