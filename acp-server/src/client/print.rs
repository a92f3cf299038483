//! `coddy -p`: one turn, with the answer on stdout and everything else on stderr.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agent_client_protocol_schema::v1::*;
use anyhow::{Context, ensure};
use coddy_catalog::Tool;
use coddy_config::text::{one_line, printable, without_bom};
use coddy_store::{Part, TaskRecord};
use serde::de::IgnoredAny;

use super::unattended;
use super::{Backend, Client, Decision, Screen, content_text, flags_as_requests, text_of};
use crate::acp::extensions::SessionTasks;
use crate::acp::{Extras, to_block};
use crate::cli::SessionOptions;

const MAX_INPUT_BYTES: u64 = 8 << 20;
const CANCELLED: u8 = 130;

#[derive(clap::Args)]
#[group(id = "print")]
pub struct Options {
    /// Run one turn and print the answer; - reads the prompt from stdin
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Take the prompt from a file
    #[arg(short = 'i', long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Go on with the latest session of this folder
    #[arg(short = 'c', long = "continue")]
    pub goes_on: bool,
    /// Do not attach what is piped in
    #[arg(long)]
    no_stdin: bool,
    /// Delete the session afterwards
    #[arg(long, conflicts_with = "goes_on")]
    ephemeral: bool,
}

impl Options {
    pub fn is_asked_for(&self) -> bool {
        self.prompt.is_some() || self.prompt_file.is_some()
    }

    pub fn needs_prompt(&self) -> bool {
        self.ephemeral || self.no_stdin
    }

    fn blocks(&self) -> anyhow::Result<Vec<ContentBlock>> {
        let prompt = match (&self.prompt_file, self.prompt.as_deref().unwrap_or_default()) {
            (Some(path), _) => {
                let file = std::fs::File::open(path).map_err(anyhow::Error::from);
                file.and_then(read_text)
                    .with_context(|| format!("cannot read {}", path.display()))?
            }
            (None, "-") => {
                return Ok(vec![read_text(io::stdin()).context("cannot read stdin")?.into()]);
            }
            (None, text) => text.to_owned(),
        };
        let mut blocks = vec![prompt.into()];
        if !self.no_stdin && !io::stdin().is_terminal() {
            let piped =
                read_text(io::stdin()).context("cannot attach stdin (--no-stdin leaves it out)")?;
            if !piped.trim().is_empty() {
                blocks.push(to_block(&Part::Attachment { uri: "stdin:".into(), text: piped }));
            }
        }
        Ok(blocks)
    }
}

fn read_text(source: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_INPUT_BYTES,
        "it is over 8 MiB; name the file in the prompt instead"
    );
    Ok(without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}

pub async fn run(
    backend: Backend,
    cwd: PathBuf,
    flags: &SessionOptions,
    options: Options,
) -> anyhow::Result<ExitCode> {
    let blocks = options.blocks()?;
    crate::logging::leave_out_notices();
    let printer =
        Printer { is_remote: matches!(backend, Backend::Remote(..)), ..Printer::default() };
    let mut client = Client::start(backend, printer).await?;
    let stop = converse(&mut client, &cwd, flags, &options, blocks).await;
    let ended = client.screen.end_line();
    client.connection.leave().await;
    ended?;
    Ok(match stop? {
        StopReason::EndTurn => ExitCode::SUCCESS,
        StopReason::Cancelled => ExitCode::from(CANCELLED),
        StopReason::Refusal => anyhow::bail!("the model refused the prompt"),
        _ => ExitCode::FAILURE,
    })
}

async fn converse(
    client: &mut Client<Printer>,
    cwd: &Path,
    flags: &SessionOptions,
    options: &Options,
    blocks: Vec<ContentBlock>,
) -> anyhow::Result<StopReason> {
    let (session, earlier) = if options.goes_on {
        let listed: ListSessionsResponse =
            client.call("session/list", ListSessionsRequest::new().cwd(cwd)).await?;
        let none = || format!("{} has no session to continue; leave out -c", cwd.display());
        let session = listed.sessions.into_iter().next().with_context(none)?.session_id;
        let _: IgnoredAny =
            client.call("session/resume", ResumeSessionRequest::new(session.clone(), cwd)).await?;
        let earlier = tasks(client, &session).await;
        for request in flags_as_requests(flags, &session) {
            let _: IgnoredAny = client.call("session/set_config_option", request).await?;
        }
        (session, earlier)
    } else {
        (client.new_session(cwd).await?, Vec::new())
    };
    let stop = client.prompt(&session, blocks).await;
    let is_new = |task: &TaskRecord| {
        earlier.iter().all(|old| (&old.session_id, old.id) != (&task.session_id, task.id))
    };
    let tasks = tasks(client, &session).await;
    let is_remote = client.screen.is_remote;
    let goes_on = is_remote && !options.ephemeral;
    let fates = tasks.iter().filter(|it| is_new(it)).filter_map(|it| unattended::fate(it, goes_on));
    for remark in fates.chain(unattended::about_unlanded(&tasks, &session, is_remote)) {
        client.screen.remark(&remark)?;
    }
    if options.ephemeral {
        let _: IgnoredAny =
            client.call("session/delete", DeleteSessionRequest::new(session)).await?;
    }
    stop
}

/// At any depth. When they cannot be listed, the turn's own outcome says why.
async fn tasks(client: &mut Client<Printer>, session: &SessionId) -> Vec<TaskRecord> {
    let listed = client.call("_coddy/tasks/list", serde_json::json!({"sessionId": session})).await;
    listed.map(|listed: SessionTasks| listed.tasks).unwrap_or_default()
}

#[derive(Default)]
struct Printer {
    is_remote: bool,
    /// The calls of `spawn_agent` that have started no task so far.
    spawns: HashSet<ToolCallId>,
    is_mid_line: bool,
    /// The next text opens with a blank line, to set it off from a notice that stdout never got.
    follows_notice: bool,
}

impl Printer {
    fn end_line(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_mid_line) { writeln!(io::stdout()) } else { Ok(()) }
    }

    fn remark(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        writeln!(io::stderr(), "coddy: {}", printable(text.trim()))
    }

    fn follow_spawn(&mut self, update: &ToolCallUpdate) -> io::Result<()> {
        if Extras::of(&update.meta).task.is_some() {
            self.spawns.remove(&update.tool_call_id);
        }
        let has_failed = update.fields.status == Some(ToolCallStatus::Failed);
        if has_failed && self.spawns.remove(&update.tool_call_id) {
            let why = update.fields.content.iter().flatten().find_map(content_text);
            let why = one_line(why.unwrap_or_default().trim_matches(['`', '\n']));
            return self.remark(&format!("a spawn was refused: {why}"));
        }
        Ok(())
    }
}

impl Screen for Printer {
    fn show(&mut self, update: SessionUpdate) -> io::Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk)
                if Extras::of(&chunk.meta).notice.is_some() =>
            {
                self.follows_notice = true;
                writeln!(io::stderr(), "coddy: {}", printable(text_of(&chunk).trim()))
            }
            SessionUpdate::AgentMessageChunk(chunk) => {
                let mut text = text_of(&chunk);
                if std::mem::take(&mut self.follows_notice) && !self.is_mid_line {
                    text = text.strip_prefix("\n\n").unwrap_or(text);
                }
                self.is_mid_line = !text.ends_with('\n');
                let mut stdout = io::stdout().lock();
                stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush())
            }
            SessionUpdate::ToolCall(call) => {
                if Extras::of(&call.meta).tool.is_some_and(|it| it == Tool::SpawnAgent.name()) {
                    self.spawns.insert(call.tool_call_id);
                }
                self.end_line()
            }
            SessionUpdate::ToolCallUpdate(update) => self.follow_spawn(&update),
            _ => Ok(()),
        }
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision {
        let _ = self.remark(&unattended::refusal(&request));
        Err("nobody can approve it, since coddy is running unattended (print mode)".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_input_is_refused() {
        let refusal = read_text(io::repeat(b'x')).unwrap_err().to_string();
        assert_eq!(refusal, "it is over 8 MiB; name the file in the prompt instead");
    }
}
