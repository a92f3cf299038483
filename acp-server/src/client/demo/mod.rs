//! `coddy demo`: parallel edits in a sample project, through the real ACP agent.

mod narrator;
mod sample;

use std::io::{self, Write};
use std::process::ExitCode;

use agent_client_protocol_schema::v1::StopReason;
use anyhow::Context;
use coddy_config::text::printable;
use coddy_config::{ConfigSource, Env, Overrides, ProjectTrust};

use self::narrator::Narrator;
use self::sample::Sample;
use super::{Backend, Client};
use crate::cli::SessionOptions;

pub async fn run(flags: SessionOptions, env: Env, places: Overrides) -> anyhow::Result<ExitCode> {
    let folder =
        tempfile::TempDir::with_prefix("coddy-demo-").context("cannot make a temporary folder")?;
    let sample = Sample::create(folder.path(), &env)?;
    let has_model = flags.model.is_some()
        || ConfigSource::new(env.clone(), places.clone())?.current()?.default_model().is_ok();
    // The sample's definition is our own, and nothing of the demo is left in the user's home.
    let places = Overrides {
        home: if has_model { places.home } else { Some(folder.path().join("home")) },
        config: if has_model { places.config } else { Some(folder.path().join("config.yaml")) },
        sessions_dir: Some(folder.path().join("sessions")),
        project_trust: Some(ProjectTrust::Allow),
        ..places
    };
    crate::logging::leave_out_notices();
    let engine = flags.start_engine(env, places)?;
    let config = engine.config()?;

    let Sample { project, job, git_problem, .. } = &sample;
    let mut out = io::stdout();
    writeln!(out, "Sample project: {}", project.display())?;
    match has_model {
        true => writeln!(out, "Model: {}", config.default_model()?.model)?,
        false => writeln!(
            out,
            "No model is configured, so the model's words are a replay of a scripted \
             conversation.\nThe subagents and their tools really run. To use a model, run \
             `coddy login`."
        )?,
    }
    match git_problem {
        None => write!(out, "\nUncommitted before:\n{}", sample.uncommitted()?)?,
        Some(problem) => {
            writeln!(out, "\nParallel edits need git ({problem:#}), so this demo shows a review.")?
        }
    }
    writeln!(out, "\n> {}\n", job.prompt())?;

    let mut client =
        Client::start(Backend::Local(engine, Default::default()), Narrator::new(!has_model))
            .await?;
    let stop = match client.new_session(project).await {
        Ok(session) => client.prompt(&session, vec![job.prompt().into()]).await,
        Err(error) => Err(error),
    };
    client.connection.leave().await;
    writeln!(out)?;
    if git_problem.is_none() {
        coddy_tools::copy::remove_all_of(project, &config).context("cannot remove the copies")?;
        write!(out, "\nUncommitted now:\n{}", printable(&sample.uncommitted()?))?;
    }
    // Dropping it would leave what git has made read-only.
    _ = coddy_tools::snapshot::remove(folder.path());
    Ok(if stop? == StopReason::EndTurn { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
