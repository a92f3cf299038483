//! Tries all that a chat depends on, and gives the remedy for what fails.

use std::path::Path;
use std::sync::Arc;

use coddy_admin_api::AdminServer;
use coddy_catalog::{McpCatalog, McpServer, McpState};
use coddy_config::text::{count, shell_word};
use coddy_config::{Config, canonical};
use coddy_tools::{git, sandbox};
use futures_util::future::join_all;
use serde::Serialize;

use super::direct::{KeyVerdict, ask_for_a_word, trial_model};
use crate::mcp::{self, Venue};
use crate::{Engine, runs};

/// The instructions and tools take about a third of this, and one file the rest.
const LEAST_CONTEXT_TOKENS: u64 = 8_000;
const EASY_CONTEXT_TOKENS: u64 = 32_000;
const LEAST_GIT: [u32; 2] = [2, 36];

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub subject: String,
    pub health: Health,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// coddy works, with less.
    Warning,
    Fault,
}

impl Health {
    fn of(self, subject: &str, text: impl ToString) -> Diagnosis {
        Diagnosis { subject: subject.into(), health: self, text: text.to_string() }
    }
}

/// It makes one small request to the model, and starts the MCP servers that may start.
pub async fn check_up(engine: &Arc<Engine>, cwd: &Path) -> Vec<Diagnosis> {
    let mut all = of_config(engine, cwd);
    let Ok(config) = engine.config() else { return all };
    let cwd = canonical(cwd);
    let (model, git, sandbox, servers, runners) = tokio::join!(
        of_model(&config),
        of_git(&cwd, &config),
        of_sandbox(&config),
        of_servers(&cwd, engine, &config),
        of_runners(engine, &config),
    );
    all.extend(model.into_iter().chain([git, sandbox]).chain(servers).chain(runners));
    all.iter_mut().for_each(|it| config.secrets.redact_in_place(&mut it.text));
    all
}

fn of_config(engine: &Engine, cwd: &Path) -> Vec<Diagnosis> {
    match super::files(engine).check_config(Some(cwd.into())) {
        Err(error) => vec![Health::Fault.of("config", error)],
        Ok(check) if check.warnings.is_empty() => {
            let verdict = if check.file.exists { "is valid" } else { "is absent; defaults apply" };
            vec![Health::Ok.of("config", format!("{} {verdict}", check.file.path.display()))]
        }
        Ok(check) => check.warnings.iter().map(|it| Health::Warning.of("config", it)).collect(),
    }
}

async fn of_model(config: &Config) -> Vec<Diagnosis> {
    let id = config.default_model().map(|row| &row.model).map_err(|error| error.to_string());
    let model = match id.and_then(|id| trial_model(config.clone(), id, None)) {
        Ok(model) => model,
        Err(why) => return vec![Health::Fault.of("model", why)],
    };
    let id = &model.row().model;
    let answer = match ask_for_a_word(&model).await {
        KeyVerdict::Accepted => Health::Ok.of("model", format!("{id} answers")),
        KeyVerdict::Limited(why) | KeyVerdict::Refused(why) | KeyVerdict::Unknown(why) => {
            return vec![Health::Fault.of("model", format!("{id}: {why}"))];
        }
    };
    let tokens = model.context_tokens();
    let (size, remedy) = (count(tokens), model.context_remedy());
    let context = match tokens {
        ..LEAST_CONTEXT_TOKENS => {
            Health::Fault.of("context", format!("{size} tokens are too few to work in; {remedy}"))
        }
        LEAST_CONTEXT_TOKENS..EASY_CONTEXT_TOKENS => Health::Warning
            .of("context", format!("with {size} tokens a chat is compacted often; {remedy}")),
        _ => Health::Ok.of("context", format!("{size} tokens")),
    };
    vec![answer, context]
}

async fn of_git(cwd: &Path, config: &Arc<Config>) -> Diagnosis {
    const NEEDS: &str = "isolated children and runners need";
    let [major, minor] = LEAST_GIT;
    let install = format!("{NEEDS} git {major}.{minor} or later, so install that");
    let version = match git::version(cwd, config).await {
        Ok(version) => version,
        Err(why) => return Health::Fault.of("git", format!("{why}; {install}")),
    };
    if version.split('.').map_while(|it| it.parse::<u32>().ok()).lt(LEAST_GIT) {
        return Health::Fault.of("git", format!("this is {version}; {install}"));
    }
    match git::Repository::around(cwd, config).await {
        Ok(found) => Health::Ok.of("git", format!("{version}, in {}", found.checkout.display())),
        Err(why) => Health::Warning
            .of("git", format!("{NEEDS} a repository, so run `git init` and commit: {why}")),
    }
}

async fn of_sandbox(config: &Config) -> Diagnosis {
    match sandbox::probe(config).await {
        Ok(()) => Health::Ok.of("sandbox", "a command ran in it"),
        Err(why) => Health::Warning.of("sandbox", format!("there is none, so commands ask: {why}")),
    }
}

async fn of_servers(cwd: &Path, engine: &Engine, config: &Config) -> Vec<Diagnosis> {
    let catalog = McpCatalog::load(config, cwd);
    let subject = |server: &McpServer| format!("mcp {}", server.name);
    let (venue, runnable) = (Venue { workspace: cwd.into(), within: None }, catalog.runnable(&[]));
    let tried = runnable.iter().map(async |server| {
        match mcp::try_out(server, &venue, config, &engine.draining).await {
            Ok(tools) => Health::Ok.of(&subject(server), format!("it answers; tools: {tools}")),
            Err(why) => {
                let remedy = "its entry is in mcp.json, where `\"disabled\": true` turns it off";
                Health::Fault.of(&subject(server), format!("{why}; {remedy}"))
            }
        }
    });
    let waiting = catalog.servers.iter().filter(|(_, state)| *state == McpState::NeedsApproval);
    let waiting = waiting.map(|(server, _)| {
        let remedy = format!("run `coddy mcp trust {}`", shell_word(&server.name));
        Health::Warning.of(&subject(server), format!("it waits for approval; {remedy}"))
    });
    let problems = catalog.problems.iter().map(|it| Health::Fault.of("mcp", it));
    join_all(tried).await.into_iter().chain(waiting).chain(problems).collect()
}

async fn of_runners(engine: &Engine, config: &Config) -> Vec<Diagnosis> {
    let tried = config.runners.iter().map(async |runner| {
        let subject = format!("runner {}", runner.name);
        match runs::transport::try_out(runner, engine, config).await {
            Ok(()) if runner.is_coddy() => {
                Health::Ok.of(&subject, "a coddy of this version answers")
            }
            Ok(()) => {
                Health::Ok.of(&subject, "it is installed; its login is tried at its first use")
            }
            Err(why) => {
                let remedy =
                    format!("try `{}` yourself, or mend its entry", runner.address(config));
                Health::Fault.of(&subject, format!("{why}; {remedy}"))
            }
        }
    });
    join_all(tried).await
}
