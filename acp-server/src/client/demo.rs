//! `coddy demo`: a delegation in a sample project, through the real ACP agent.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use agent_client_protocol_schema::v1::*;
use anyhow::Context;
use coddy_config::text::printable;
use coddy_config::{ConfigSource, Env, Overrides, ProjectTrust};

use super::{Backend, Client, Decision, Screen, content_text, text_of};
use crate::acp::Extras;
use crate::cli::SessionOptions;

const FILES: [(&str, &str); 6] = [
    ("shop/prices.sh", include_str!("../../demo/prices.sh")),
    ("shop/checkout.sh", include_str!("../../demo/checkout.sh")),
    ("shop/test.sh", include_str!("../../demo/test.sh")),
    ("shop/.coddy/agents/reviewer.md", include_str!("../../demo/reviewer.md")),
    ("config.yaml", include_str!("../../demo/config.yaml")),
    ("conversation.yaml", include_str!("../../demo/conversation.yaml")),
];

const PROMPT: &str = "Delegate two tasks in one message: have the explore subagent find every use \
                      of `discount`, and have the reviewer subagent run `sh test.sh` and review \
                      prices.sh. Then tell me what they found.";

/// The one call that the demo allows when there is nobody to ask.
const SAMPLE_TESTS: &str = "[subagent reviewer] Run: run_command: sh test.sh";

pub async fn run(flags: SessionOptions, env: Env, places: Overrides) -> anyhow::Result<ExitCode> {
    let folder =
        tempfile::TempDir::with_prefix("coddy-demo-").context("cannot make a temporary folder")?;
    for (name, content) in FILES {
        let path = folder.path().join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&path, content)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let has_model = flags.model.is_some()
        || ConfigSource::new(env.clone(), places.clone())?.current()?.default_model().is_ok();
    // The sample's definition is our own, and nothing of the demo is left in the user's home.
    let places = Overrides {
        config: if has_model { places.config } else { Some(folder.path().join("config.yaml")) },
        sessions_dir: Some(folder.path().join("sessions")),
        project_trust: Some(ProjectTrust::Allow),
        ..places
    };
    let engine = flags.start_engine(env, places)?;

    let project = folder.path().join("shop");
    let mut out = io::stdout();
    writeln!(out, "Sample project: {}", project.display())?;
    match has_model {
        true => writeln!(out, "Model: {}", engine.config()?.default_model()?.model)?,
        false => writeln!(
            out,
            "No model is configured, so the model's words are a replay of a scripted \
             conversation.\nThe subagents and their tools really run. To use a model, run \
             `coddy login`."
        )?,
    }
    writeln!(out, "\n> {PROMPT}\n")?;

    let mut client =
        Client::start(Backend::Local(engine, Default::default()), Narrator::default()).await?;
    let stop = match client.new_session(&project).await {
        Ok(session) => client.prompt(&session, vec![PROMPT.into()]).await,
        Err(error) => Err(error),
    };
    client.connection.leave().await;
    writeln!(out)?;
    Ok(if stop? == StopReason::EndTurn { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Default)]
struct Narrator {
    /// What each child was last seen doing, by its spawn call.
    children: HashMap<ToolCallId, String>,
    is_mid_line: bool,
}

impl Narrator {
    fn line(&mut self, text: &str) -> io::Result<()> {
        let gap = if std::mem::take(&mut self.is_mid_line) { "\n\n" } else { "" };
        writeln!(io::stdout(), "{gap}{}", printable(text))
    }

    fn follow(&mut self, update: ToolCallUpdate) -> io::Result<()> {
        if let (Some(task), Some(title)) = (Extras::of(&update.meta).task, &update.fields.title) {
            let activity = task.agent.map(|run| (run.activity, run.asking));
            let doing = format!("{} {activity:?}", task.status);
            let has_changed =
                self.children.insert(update.tool_call_id, doing.clone()) != Some(doing);
            return if has_changed { self.line(&format!("  {title}")) } else { Ok(()) };
        }
        if self.children.contains_key(&update.tool_call_id) {
            for text in update.fields.content.iter().flatten().filter_map(content_text) {
                self.line(&format!("\n{}\n", quoted_report(text)))?;
            }
        }
        Ok(())
    }
}

fn quoted_report(envelope: &str) -> String {
    let report = envelope.split_once("<![CDATA[").and_then(|(_, rest)| rest.rsplit_once("]]>"));
    let lines = report.map_or(envelope, |(report, _)| report).trim().lines();
    lines.map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}

impl Screen for Narrator {
    fn show(&mut self, update: SessionUpdate) -> io::Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.is_mid_line = true;
                write!(io::stdout(), "{}", printable(text_of(&chunk)))
                    .and_then(|()| io::stdout().flush())
            }
            SessionUpdate::ToolCall(call) if Extras::of(&call.meta).subagent.is_none() => {
                self.line(&format!("→ {}", call.title))
            }
            SessionUpdate::ToolCallUpdate(update) => self.follow(update),
            _ => Ok(()),
        }
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision {
        let title = request.tool_call.fields.title.unwrap_or_default();
        let mut say = |text: &str| self.line(text).map_err(|error| error.to_string());
        say(&format!("\n? {title}"))?;
        if !io::stdin().is_terminal() {
            let is_ours = title == SAMPLE_TESTS;
            let verdict = if is_ours { "allows its own test command" } else { "refuses it" };
            say(&format!("  There is no terminal to ask, so the demo {verdict}.\n"))?;
            return is_ours
                .then_some("allow")
                .ok_or_else(|| "nobody can approve it in this demo".into());
        }
        let _ = write!(io::stdout(), "  Allow it? [y/N] ").and_then(|()| io::stdout().flush());
        let typed = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        let is_yes =
            matches!(typed, Ok(Some(Ok(line))) if line.trim().to_lowercase().starts_with('y'));
        Ok(if is_yes { "allow" } else { "reject" })
    }
}
