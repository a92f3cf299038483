//! One run of a child: a task of its parent, and one turn of a session of its own.

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coddy_config::text::duration;
use coddy_store::{AgentRun, CallLimits, Input, Sender, SessionId, SessionMeta, Stop};
use coddy_store::{TaskKind, TaskRecord, TaskStatus};
use coddy_tools::wait_in_line;
use tokio_util::sync::CancellationToken;

use super::budget::Budget;
use super::plan::Plan;
use super::{Observer, profile};
use crate::session::tasks::report;
use crate::session::tasks::{Claimed, Task};
use crate::session::{Cause, Child, Choices, Kind, Purpose};
use crate::turn::{Lineage, Tools, Turn};
use crate::{EngineError, Session, TurnHandle};

const MAX_CHANGED_FILES: usize = 100;

/// Where a run comes from.
pub(crate) struct Origin {
    pub parent: Arc<Session>,
    /// The parent's call, on whose card the run is shown.
    pub call_id: Option<String>,
    /// Ends a foreground run.
    pub turn_cancel: CancellationToken,
    pub lineage: Lineage,
    pub tools: &'static dyn Tools,
}

impl Origin {
    pub fn of(turn: &Turn, call_id: &str) -> Self {
        Self {
            parent: turn.session.clone(),
            call_id: Some(call_id.to_owned()),
            turn_cancel: turn.cancel.clone(),
            lineage: turn.lineage.clone(),
            tools: turn.profile.tools,
        }
    }
}

struct Run {
    plan: Plan,
    task: Arc<Task>,
    child: Arc<Session>,
    meta: SessionMeta,
    observer: Arc<Observer>,
    origin: Origin,
}

/// How a run ended. `stop` is `None` when its time ran out.
struct Ending {
    stop: Option<Stop>,
    limit: Duration,
}

/// Starts the child, at once or when its slot comes. It runs to its end even if nobody waits.
pub(crate) fn start(plan: Plan, claimed: Claimed, origin: Origin) -> Result<Arc<Task>, String> {
    let parent = &origin.parent.clone();
    let id = plan.child.clone();
    // Two resumes of one child may both have passed their checks while they waited for slots.
    let _starting = parent.roster.starting.lock();
    if plan.call.resume.is_some() && parent.tasks.find_child(&id).is_some() {
        return Err(format!(
            "cannot resume {id}: it is in flight already; wait for it with background_wait"
        ));
    }
    let is_queued = matches!(claimed, Claimed::Waiting(_));
    let status = if is_queued { TaskStatus::Queued } else { TaskStatus::Running };
    let stop = if plan.is_background { &parent.closing } else { &origin.turn_cancel }.child_token();
    let task = Task::open(
        parent,
        TaskRecord { status, ..task_record(&plan, &origin, &id) },
        stop,
        &plan.config,
    )
    .map_err(|error| error.to_string())?;
    let verb = if plan.resumes.is_some() { "resuming" } else { "starting" };
    task.log(&format!(
        "subagent {} (task {}, session {id}) {verb}\n",
        plan.definition.name, task.id
    ));
    plan.notes.iter().for_each(|note| task.log(&format!("note: {note}\n")));

    let meta = child_meta(&plan, parent, id.clone(), &task);
    let observer = Arc::new(Observer::new(task.clone(), &parent.bundle, Budget::of(&plan)));
    let kind = Kind::Child(Box::new(Child {
        parent: parent.clone(),
        purpose: plan.purpose.clone(),
        worktree: OnceLock::new(),
        definition: plan.definition.clone(),
        capabilities: plan.capabilities.clone(),
        uses_grants: plan.uses_grants,
        watcher: observer.clone(),
        task: task.clone(),
    }));
    let (engine, workspace) = (parent.engine.clone(), parent.workspace());
    let choices = Choices::new(meta.clone(), &plan.config);
    let child = Session::new(engine, kind, parent.bundle.child(id), choices, workspace);
    task.set_child(&child);
    let run = Run { plan, task: task.clone(), child, meta, observer, origin };
    task.drive(run.live(claimed, is_queued));
    Ok(task)
}

impl Run {
    async fn live(mut self, claimed: Claimed, is_queued: bool) {
        let slot = wait_in_line(&self.task.stop, claimed.slot()).await;
        let ending = match &slot {
            Some(Ok(_)) => {
                is_queued.then(|| self.task.leave_queue());
                self.supervise().await
            }
            Some(Err(refusal)) => self.ended_by(Stop::Failed(refusal.clone())),
            None => self.ended_by(Stop::Cancelled),
        };
        // This also stops what the child left running: it has no turn left to collect that.
        self.child.close().await;
        self.gather_evidence().await;
        drop(slot);
        if let Some(run) = self.child.run()
            && run.purpose == Purpose::Delegated
        {
            super::hooks::after_stop(&self.plan, run, &self.observer, ending.stop.as_ref()).await;
        }
        self.conclude(ending);
    }

    /// The error is how the run ends instead.
    async fn enter_worktree(
        &mut self,
        time_is_up: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<(), Ending> {
        let (Some(checkout), Some(run)) = (&mut self.plan.checkout, self.child.run()) else {
            return Ok(());
        };
        let cancel = self.task.stop.child_token();
        let mut entering = Box::pin(checkout.enter(
            &self.child,
            run,
            &self.origin.lineage.chat_turn_over,
            &cancel,
        ));
        let entered = tokio::select! {
            entered = &mut entering => entered,
            () = time_is_up => {
                cancel.cancel();
                // It takes back what it has made.
                let _ = entering.await;
                return Err(Ending { stop: None, limit: self.plan.timeout });
            }
        };
        drop(entering);
        let stop = match entered {
            Ok(()) => {
                checkout.describe_in(&mut self.meta);
                return Ok(());
            }
            Err(_) if cancel.is_cancelled() => Stop::Cancelled,
            Err(why) => Stop::Failed(format!("cannot give the subagent its worktree: {why}")),
        };
        Err(self.ended_by(stop))
    }

    async fn gather_evidence(&mut self) {
        let Some(run) = self.child.run() else { return };
        let mut from_git = None;
        if let Some(checkout) = &mut self.plan.checkout {
            from_git = Box::pin(checkout.leave(&self.child, run, &self.observer.witness)).await;
            if self.meta.worktree_place.as_ref().is_some_and(|place| *place != checkout.place) {
                checkout.describe_in(&mut self.meta);
                if let Err(error) = self.child.bundle.save_meta(&self.meta) {
                    tracing::warn!("{error}");
                }
            }
        }
        let task = (&run.parent.bundle, &self.task.record());
        let (evidence, files) = self.observer.witness.conclude(from_git, task);
        let paths = files.into_iter().map(|file| file.path).take(MAX_CHANGED_FILES).collect();
        self.task.update(|record| {
            if let Some(agent) = &mut record.agent {
                (agent.evidence, agent.changed_files) = (Some(evidence), paths);
                agent.branch =
                    self.plan.checkout.as_ref().map(|checkout| checkout.place.branch.clone());
            }
        });
    }

    fn begin(&mut self) -> Result<TurnHandle, EngineError> {
        self.child.bundle.create(&self.meta)?;
        let sender = self.plan.call.sender.take().unwrap_or(Sender::User);
        let input = Input::text(sender, std::mem::take(&mut self.plan.call.prompt));
        let run = self.child.run().ok_or(EngineError::Draining)?;
        let profile = profile::of_child(&self.child, run, &self.plan, &self.origin);
        self.child.run_turn(Turn::admit(self.child.clone(), profile)?, Cause::Input(input))
    }

    async fn supervise(&mut self) -> Ending {
        let (task, limit) = (self.task.clone(), self.plan.timeout);
        let mut time_is_up = pin!(task.clock.runs_for(limit));
        if let Err(ending) = self.enter_worktree(time_is_up.as_mut()).await {
            return ending;
        }
        let turn = match self.begin() {
            Ok(turn) => turn,
            Err(EngineError::Draining) => return self.ended_by(Stop::Cancelled),
            Err(error) => return self.ended_by(Stop::Failed(error.to_string())),
        };
        let grace = Duration::from_secs(self.plan.config.subagents.startup_grace_seconds);
        let never_started = async {
            tokio::time::sleep(grace).await;
            if self.child.run().is_some_and(|run| run.watcher.has_requested()) {
                std::future::pending::<()>().await;
            }
            let grace = duration(grace);
            format!(
                "the subagent made no model request within {grace} \
                 (subagents.startup_grace_seconds)"
            )
        };
        tokio::select! {
            end = turn.ended() => self.ended_by(end.stop),
            problem = never_started => self.ended_by(Stop::Failed(problem)),
            () = time_is_up => Ending { stop: None, limit },
        }
    }

    fn ended_by(&self, stop: Stop) -> Ending {
        Ending { stop: Some(stop), limit: self.plan.timeout }
    }

    fn conclude(self, ending: Ending) {
        let Some(run) = self.child.run() else { return };
        let ((status, error), unread) = (ending.verdict(&self), self.observer.unread_messages());
        self.task.update(|record| {
            record.error = error;
            record.exit_code = Some(i32::from(status != TaskStatus::Succeeded));
            let provider_failed =
                matches!(ending.stop, Some(Stop::ProviderFailed(_) | Stop::NeedsKey(_)));
            if let Some(agent) = &mut record.agent {
                (agent.provider_failed, agent.unread_messages) = (provider_failed, unread);
            }
        });
        let record = TaskRecord { status, ..self.task.record() };
        let heading = report::heading(&record, ending.stop.as_ref(), &run.purpose);
        self.task.log_report(&heading, &report::bounded(&self.observer.report()));
        if run.purpose == Purpose::Delegated {
            run.parent.roster.retire(self.child.id(), self.plan, status);
        }
        self.task.finish(status, |_| {});
    }
}

impl Ending {
    fn verdict(&self, run: &Run) -> (TaskStatus, Option<String>) {
        let error = match &self.stop {
            None => {
                let error = format!("the run reached its time limit of {}", duration(self.limit));
                return (TaskStatus::TimedOut, Some(error));
            }
            Some(Stop::EndTurn) if run.observer.has_concluded() => {
                return (TaskStatus::Succeeded, None);
            }
            Some(Stop::Cancelled | Stop::Interrupted) => return (TaskStatus::Stopped, None),
            Some(Stop::EndTurn) => "the subagent ended with no final message".into(),
            Some(Stop::MaxTurns) => format!(
                "the subagent reached max_turns ({}); what it wrote on the way is not a conclusion",
                run.plan.max_turns()
            ),
            Some(Stop::MaxTokens) => {
                "the report was cut at the model's output limit (models[].max_tokens) or context"
                    .into()
            }
            Some(stop) => stop.error().unwrap_or("the model refused the task").into(),
        };
        (TaskStatus::Failed, Some(error))
    }
}

fn task_record(plan: &Plan, origin: &Origin, child: &SessionId) -> TaskRecord {
    let run = AgentRun::new(plan.definition.name.clone(), child.clone(), plan.model.clone());
    let place = plan.checkout.as_ref().map(|checkout| checkout.place.clone());
    let (worktree, branch) = place.map(|place| (place.path, place.branch)).unzip();
    TaskRecord {
        timeout_seconds: plan.timeout.as_secs(),
        expected_seconds: plan.call.expected_seconds,
        tool_call_id: origin.call_id.clone(),
        background: plan.is_background,
        notify_on_finish: plan.notifies,
        agent: Some(AgentRun {
            system: plan.purpose == Purpose::Memory,
            reasoning: plan.reasoning.clone(),
            worktree,
            branch,
            ..run
        }),
        ..TaskRecord::new(origin.parent.id().clone(), TaskKind::Agent, plan.label.clone())
    }
}

fn child_meta(plan: &Plan, parent: &Session, id: SessionId, task: &Task) -> SessionMeta {
    let fresh = || SessionMeta {
        title: Some(plan.label.clone()),
        title_pinned: Some(plan.label.clone()),
        ..SessionMeta::new(id, parent.workspace().root().to_owned())
    };
    SessionMeta {
        mode: plan.capabilities.mode(),
        permission_mode: Some(plan.capabilities.permission_mode()),
        selected_model_id: Some(plan.model.clone()),
        selected_reasoning: plan.reasoning.clone(),
        updated_at: Some(coddy_store::now()),
        subagent_limits: Some(plan.limits.clone()).filter(|it| *it != CallLimits::default()),
        subagent_run: true,
        parent_session_id: Some(parent.id().clone()),
        subagent_name: Some(plan.definition.name.clone()),
        subagent_task_id: Some(task.id),
        subagent_depth: Some(plan.capabilities.depth()),
        scheduler_job_id: parent.job().cloned(),
        scheduler_trigger: match plan.purpose {
            Purpose::Scheduled(trigger) => Some(trigger.as_str().into()),
            _ => None,
        },
        ..plan.resumes.clone().unwrap_or_else(fresh)
    }
}
