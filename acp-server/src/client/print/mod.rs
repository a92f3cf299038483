//! `coddy -p`: one turn, with the answer on stdout and everything else on stderr.

mod arguments;
mod options;
mod printer;
mod report;
mod stream;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use agent_client_protocol_schema::v1::*;
use anyhow::Context;
use coddy_store::{Order, TaskRecord};
use serde::de::IgnoredAny;

pub use self::arguments::{asks_for_json, put_prompt_after_flag};
use self::options::Format;
pub use self::options::Options;
use self::printer::Printer;
pub use self::report::print_early_failure;
use self::report::{Failure, Report, print_line};
use self::stream::Stream;
use super::{Backend, Client, flags_as_requests, unattended};
use crate::acp::extensions::{Ran, SessionTasks, ToRun};
use crate::cli::SessionOptions;
use crate::signals::stop_requested;

/// How long an interrupted run may take to say what it has spent.
const SUMMARY_WAIT: Duration = Duration::from_secs(3);

struct Run<'a> {
    client: Client<Printer>,
    options: &'a Options,
    is_remote: bool,
    report: Report,
}

/// An error means that stdout has had no result.
pub async fn run(
    backend: Backend,
    cwd: PathBuf,
    flags: &SessionOptions,
    options: Options,
    resume: Option<String>,
) -> anyhow::Result<ExitCode> {
    let (began, mut interrupt) = (Instant::now(), pin!(stop_requested()));
    let may_have_agent = options.agent.is_some() || options.goes_on || resume.is_some();
    let order = options.order(flags.model.clone().filter(|_| may_have_agent))?;
    let is_remote = matches!(backend, Backend::Remote(..));
    crate::logging::leave_out_notices();
    let starting = async {
        let reader = options.clone();
        let blocks = tokio::task::spawn_blocking(move || reader.blocks()).await??;
        let stream = (options.format() == Format::StreamJson).then(Stream::default);
        let client = Client::start(backend, Printer::new(options.prints_words(), stream)).await?;
        anyhow::Ok((
            Run { client, options: &options, is_remote, report: Report::default() },
            blocks,
        ))
    };
    let (mut run, blocks) = tokio::select! {
        started = starting => started?,
        () = &mut interrupt => {
            return conclude(&Report { was_interrupted: true, ..Report::default() }, &options, began);
        }
    };
    let conversing = async {
        let opened = tokio::select! {
            opened = run.open(&cwd, flags, resume) => Some(opened?),
            () = &mut interrupt => None,
        };
        let Some((session, earlier)) = opened else {
            run.report.was_interrupted = true;
            return Ok(());
        };
        if let Err(error) = run.prompt(&session, blocks, order, interrupt).await {
            // A closed stdout is no failure of the turn.
            if error.is::<std::io::Error>() {
                return Err(error);
            }
            run.report.ran.error = Some(format!("{error:#}"));
        }
        run.account(session, &earlier).await
    };
    let conversed = conversing.await;
    let Run { mut client, mut report, .. } = run;
    let mut ended = client.screen.end_line();
    if report.tasks.iter().any(|task| report.is_main(task)) {
        ended = ended.and(client.screen.print_unless_said(report.ran.summary.answer.trim()));
    }
    let ended = ended.and(client.screen.stream.as_mut().map_or(Ok(()), Stream::end));
    client.connection.leave().await;
    ended?;
    match conversed {
        Err(error) if error.is::<std::io::Error>() || report.session.is_none() => {
            return Err(error);
        }
        Err(error) => {
            report.ran.stop_reason = None;
            report.ran.error.get_or_insert(format!("{error:#}"));
        }
        Ok(()) => {}
    }
    conclude(&report, &options, began)
}

fn conclude(report: &Report, options: &Options, began: Instant) -> anyhow::Result<ExitCode> {
    let failure = report.failure(options.strict);
    let printed = match (options.format(), &report.ran.summary.value) {
        (Format::Text, value) => value.as_ref().map_or(Ok(()), print_line),
        _ => print_line(&report.json(failure.as_ref(), began.elapsed())),
    };
    // A reader that has left must not turn a failure into a success.
    if failure.is_none() {
        printed?;
    }
    Ok(failure.map_or(ExitCode::SUCCESS, Failure::exit_code))
}

impl Run<'_> {
    /// The session, and the tasks that it has had before.
    async fn open(
        &mut self,
        cwd: &Path,
        flags: &SessionOptions,
        resume: Option<String>,
    ) -> anyhow::Result<(SessionId, Vec<TaskRecord>)> {
        let client = &mut self.client;
        let session = match resume {
            Some(id) => SessionId::new(id.trim()),
            None if self.options.goes_on => {
                let listed: ListSessionsResponse =
                    client.call("session/list", ListSessionsRequest::new().cwd(cwd)).await?;
                let none = || format!("{} has no session to continue; leave out -c", cwd.display());
                listed.sessions.into_iter().next().with_context(none)?.session_id
            }
            None => return Ok((client.new_session(cwd).await?, Vec::new())),
        };
        let _: IgnoredAny =
            client.call("session/resume", ResumeSessionRequest::new(session.clone(), cwd)).await?;
        let earlier = tasks(client, &session).await?;
        for request in flags_as_requests(flags, &session) {
            let _: IgnoredAny = client.call("session/set_config_option", request).await?;
        }
        Ok((session, earlier))
    }

    async fn prompt(
        &mut self,
        session: &SessionId,
        prompt: Vec<ContentBlock>,
        order: Order,
        interrupt: Pin<&mut impl Future<Output = ()>>,
    ) -> anyhow::Result<()> {
        let Self { client, options, report, .. } = self;
        report.session = Some(session.clone());
        if let Some(stream) = &mut client.screen.stream {
            stream.begin(session)?;
        }
        // Only a summary has the result of a workflow, or of a subagent that the prompt names.
        let is_command = matches!(prompt.first(), Some(ContentBlock::Text(it)) if coddy_engine::ops::may_answer_without_model(&it.text));
        let is_plain =
            order == Order::default() && options.prints_words() && !options.strict && !is_command;
        let peer = client.connection.peer.clone();
        let mut running = pin!(async {
            if is_plain {
                let request = PromptRequest::new(session.clone(), prompt);
                let response: PromptResponse = client.call("session/prompt", request).await?;
                return Ok(Ran { stop_reason: Some(response.stop_reason), ..Ran::default() });
            }
            let request = ToRun { session_id: session.to_string(), prompt, order };
            client.call("_coddy/session/run", request).await
        });
        tokio::select! {
            ran = &mut running => report.ran = ran?,
            () = interrupt => {
                report.was_interrupted = true;
                peer.notify("session/cancel", CancelNotification::new(session.clone()));
                if !is_plain && let Ok(ran) = tokio::time::timeout(SUMMARY_WAIT, running).await {
                    report.ran = ran?;
                }
            }
        }
        Ok(())
    }

    /// Says what the answer may leave out.
    async fn account(&mut self, session: SessionId, earlier: &[TaskRecord]) -> anyhow::Result<()> {
        let Self { client, options, report, is_remote } = self;
        let listed = tokio::select! {
            listed = tasks(client, &session) => listed,
            () = stop_requested() => {
                report.was_interrupted = true;
                return Ok(());
            }
        };
        let (mut all, listed) = match listed {
            Ok(all) => (all, Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        report.unlanded = unattended::unlanded(&all, *is_remote).into_iter().cloned().collect();
        let about_unlanded = unattended::about_unlanded(&all, &session, *is_remote);
        let earlier: HashSet<_> = earlier.iter().map(|it| (&it.session_id, it.id)).collect();
        all.retain(|it| !earlier.contains(&(&it.session_id, it.id)));
        report.tasks = all;
        let goes_on = *is_remote && !options.ephemeral;
        // The agent's own failure is the command's.
        let children = report.tasks.iter().filter(|task| !report.is_main(task));
        let fates = children.filter_map(|task| unattended::fate(task, goes_on));
        for remark in fates.chain(about_unlanded) {
            client.screen.remark(&remark)?;
        }
        if options.ephemeral {
            let _: IgnoredAny =
                client.call("session/delete", DeleteSessionRequest::new(session)).await?;
        }
        // Without the list, nothing can be said of the children.
        if options.strict || options.format() != Format::Text {
            listed?;
        }
        Ok(())
    }
}

/// At any depth.
async fn tasks(
    client: &mut Client<Printer>,
    session: &SessionId,
) -> anyhow::Result<Vec<TaskRecord>> {
    let whole = serde_json::json!({"sessionId": session, "all": true});
    let listed = client.call("_coddy/tasks/list", whole).await;
    listed.map(|listed: SessionTasks| listed.tasks)
}
