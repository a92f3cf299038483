//! One run of a child, from the task that its parent sees to the result.

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coddy_catalog::HookEvent;
use coddy_config::text::duration;
use coddy_store::{AgentRun, CallLimits, Purpose, RunResult, RunSpec, SessionMeta, Stop};
use coddy_store::{TaskKind, TaskRecord, TaskStatus, WorkflowProgress};
use coddy_tools::wait_in_line;
use serde_json::Value;

use super::budget::Budget;
use super::observer::Observer;
use super::plan::Plan;
use super::runner::Ending;
use super::{Origin, consent, resume};
use crate::session::tasks::{Claimed, Task, report};
use crate::session::{Child, Idle, Kind, Session, Watcher};

const MAX_CHANGED_FILES: usize = 100;

struct Run {
    plan: Plan,
    task: Arc<Task>,
    child: Arc<Session>,
    meta: SessionMeta,
    observer: Arc<Observer>,
}

pub(super) fn start(plan: Plan, claimed: Claimed, origin: &Origin) -> Result<Arc<Task>, String> {
    let (parent, id) = (plan.parent.clone(), plan.child.clone());
    // Two resumes of one child may both have passed their checks while they waited for hooks.
    let starting = parent.roster.begin_start(&id);
    if starting.is_none() || (plan.spec.resume.is_some() && parent.tasks.find_child(&id).is_some())
    {
        return Err(format!(
            "cannot resume {id}: it is in flight already; wait for it with background_wait"
        ));
    }
    let record =
        task_record(&plan, origin, plan.is_remote() || matches!(claimed, Claimed::Waiting(_)));
    let awaiting_turn = origin.turn.filter(|_| !plan.spec.background);
    let stop = awaiting_turn.map_or(&parent.closing, |turn| &turn.cancel).child_token();
    let may_answer = plan.resumes.is_some() && origin.child.is_none();
    let questions = if may_answer { resume::questions(&parent, &id) } else { Vec::new() };
    let spent = questions.iter().map(TaskRecord::usage);
    let budget = Budget::of(&plan, spent.chain(origin.child.as_ref().map(|it| it.spent)).sum());
    let task = Task::open(&parent, record, Some(plan.spec.clone()), stop, &plan.config)?;
    if let Some(question) = questions.into_iter().next() {
        resume::mark_answered(question, task.id, &parent);
    }
    let (terms, verb) = (&plan.terms, if plan.resumes.is_some() { "resuming" } else { "starting" });
    let name = &terms.definition.name;
    task.log(&format!("subagent {name} (task {}, session {id}) {verb}\n", task.id));
    for note in &plan.notes {
        task.log(&format!("note: {note}\n"));
    }

    let meta = child_meta(&plan, &task);
    let observer = Arc::new(Observer::new(task.clone(), &parent.bundle, budget));
    if let Some(verify) = &plan.verify {
        observer.witness.await_verification(&plan.config.secrets.redact(&verify.line));
    }
    if let Some(why) = &plan.unverified {
        observer.attest(why.clone());
    }
    let has_hooks =
        [HookEvent::PreToolUse, HookEvent::PostToolUse].iter().any(|&it| plan.hooks.has(it));
    if plan.placement.is_some() && has_hooks {
        observer.attest("The user's hooks on tools do not run on a runner.".into());
    }
    let kind = Kind::Child(Box::new(Child {
        parent: parent.clone(),
        purpose: plan.spec.purpose,
        copy: OnceLock::new(),
        forward: OnceLock::new(),
        definition: terms.definition.clone(),
        capabilities: terms.capabilities.clone(),
        uses_grants: terms.uses_grants,
        watcher: observer.clone(),
        task: task.clone(),
    }));
    let (engine, bundle, workspace) =
        (parent.engine.clone(), parent.bundle.child(id), parent.workspace());
    let child = Session::new(engine, kind, bundle, meta.clone(), &plan.config, workspace);
    task.child.get_or_init(|| Arc::downgrade(&child));
    task.drive(Run { plan, task: task.clone(), child, meta, observer }.live(claimed));
    Ok(task)
}

impl Run {
    async fn live(mut self, claimed: Claimed) {
        let slot = wait_in_line(&self.task.stop, claimed.slot()).await;
        let ending = match &slot {
            Some(Ok(_)) => self.supervise().await,
            Some(Err(refusal)) => Ending::Stopped(Stop::Failed(refusal.clone())),
            None => Ending::Stopped(Stop::Cancelled),
        };
        // This also stops what the child left running: it has no turn left to collect that.
        self.child.close().await;
        self.gather_evidence(&ending).await;
        drop(slot);
        let result = self.result(ending);
        if self.plan.spec.purpose == Purpose::Delegated {
            super::hooks::after_stop(&self.plan, &self.task.record(), &result).await;
            self.retire(result.status);
        }
        self.task.conclude(result, self.plan.spec.purpose);
    }

    async fn supervise(&mut self) -> Ending {
        let task = self.task.clone();
        // Another machine may have a queue of its own.
        if !self.plan.is_remote() {
            task.leave_queue();
        }
        if let Some(placement) = &self.plan.placement
            && let Err(why) = Box::pin(consent::obtain(&self.plan, placement, &self.child)).await
        {
            return Ending::Stopped(if task.stop.is_cancelled() {
                Stop::Cancelled
            } else {
                Stop::Failed(why)
            });
        }
        let mut time_is_up = pin!(task.clock.runs_for(self.plan.terms.timeout));
        if let Err(ending) = self.enter_copy(time_is_up.as_mut()).await {
            return ending;
        }
        if let Err(error) = self.child.bundle.create(&self.meta) {
            return Ending::Stopped(error.into());
        }
        if self.plan.goes_on()
            && let Err(error) = self.observer.recall(&self.child.bundle)
        {
            return Ending::Stopped(error.into());
        }
        let grace = Duration::from_secs(self.plan.config.subagents.startup_grace_seconds);
        let never_started = async {
            tokio::time::sleep(grace).await;
            let asks_no_model = self.plan.spec.workflow.is_some() || self.plan.placement.is_some();
            if self.observer.has_requested() || asks_no_model {
                std::future::pending::<()>().await;
            }
            let grace = duration(grace);
            format!(
                "the subagent made no model request within {grace} \
                 (subagents.startup_grace_seconds)"
            )
        };
        tokio::select! {
            ending = self.plan.runner.run(&self.plan, &self.child) => ending,
            problem = never_started => Ending::Stopped(Stop::Failed(problem)),
            () = time_is_up => Ending::TimedOut,
        }
    }

    /// The error is how the run ends instead.
    async fn enter_copy(
        &mut self,
        time_is_up: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<(), Ending> {
        let (Some(isolation), Some(run)) = (&mut self.plan.isolation, self.child.run()) else {
            return Ok(());
        };
        let cancel = self.task.stop.child_token();
        let mut entering = Box::pin(isolation.enter(&self.child, run, &self.plan.hooks, &cancel));
        let entered = tokio::select! {
            entered = &mut entering => entered,
            () = time_is_up => {
                cancel.cancel();
                // It takes back what it has made.
                let _ = entering.await;
                return Err(Ending::TimedOut);
            }
        };
        drop(entering);
        let stop = match entered {
            Ok(told) => {
                isolation.describe_in(&mut self.meta);
                self.plan.spec.context.splice(..0, told);
                return Ok(());
            }
            Err(_) if cancel.is_cancelled() => Stop::Cancelled,
            Err(why) => Stop::Failed(format!("cannot give the subagent its copy: {why}")),
        };
        Err(Ending::Stopped(stop))
    }

    async fn gather_evidence(&mut self, ending: &Ending) {
        let Some(run) = self.child.run() else { return };
        let mut from_copy = None;
        if let Some(isolation) = &self.plan.isolation {
            from_copy = Box::pin(isolation.leave(&self.child, run, &self.observer.witness)).await;
        }
        let task = (&run.parent.bundle, &self.task.record());
        let (mut evidence, files) = self.observer.witness.conclude(from_copy, task);
        // Its work is not done, so it is neither checked yet nor to be landed.
        if matches!(ending, Ending::Asked(_)) {
            evidence.verification.take_if(|it| it.attempts.is_empty());
            evidence.next_steps.clear();
        }
        let paths = files.into_iter().map(|file| file.path).take(MAX_CHANGED_FILES).collect();
        let unread_messages = self.observer.unread_messages();
        self.task.update_run(|run| {
            (run.evidence, run.changed_files) = (Some(evidence), paths);
            run.unread_messages = unread_messages;
        });
    }

    fn result(&self, ending: Ending) -> RunResult {
        let mut value = self.plan.output.as_ref().and_then(|output| output.value());
        let words = match (&ending, &value) {
            (Ending::Asked(question), _) => self.observer.report_of_question(question),
            (Ending::Returned(Value::String(text)), _) => text.clone(),
            (Ending::Returned(value), _) | (_, Some(value)) => report::of_value(value),
            (_, None) => self.observer.report(),
        };
        let (status, error, stop) = match ending {
            Ending::Asked(_) => (TaskStatus::NeedsInput, None, Stop::EndTurn),
            Ending::Returned(returned) => {
                value = Some(returned);
                (TaskStatus::Succeeded, None, Stop::EndTurn)
            }
            Ending::TimedOut => {
                let limit = duration(self.plan.terms.timeout);
                let error = format!("the run reached its time limit of {limit}");
                (TaskStatus::TimedOut, Some(error), Stop::Cancelled)
            }
            Ending::Lost(why) => (TaskStatus::Failed, Some(why), Stop::Interrupted),
            Ending::Stopped(Stop::EndTurn) if self.observer.has_concluded() => {
                (TaskStatus::Succeeded, None, Stop::EndTurn)
            }
            Ending::Stopped(Stop::Cancelled | Stop::Interrupted) => {
                (TaskStatus::Stopped, None, Stop::Cancelled)
            }
            Ending::Stopped(stop) => (TaskStatus::Failed, Some(self.failure(&stop)), stop),
        };
        // Only what enters a model's context is cut.
        let owns_chat = self.plan.parent.choices.read(|meta| meta.answered_by.is_some());
        let is_whole = (self.plan.spec.purpose == Purpose::Direct && owns_chat)
            || self.plan.spec.is_scripted();
        let report = if is_whole { words } else { report::bounded(&words).into_owned() };
        let value = value.filter(|_| status == TaskStatus::Succeeded);
        RunResult { status, stop, error, report, value, steps_bytes: self.observer.steps_bytes() }
    }

    fn failure(&self, stop: &Stop) -> String {
        match stop {
            Stop::EndTurn => "the subagent ended with no final message".into(),
            Stop::MaxTurns => format!(
                "the subagent reached max_turns ({}); what it wrote on the way is not a conclusion",
                self.plan.max_turns()
            ),
            Stop::MaxTokens => {
                "the report was cut at the model's output limit (models[].max_tokens) or context"
                    .into()
            }
            stop => stop.error().unwrap_or("the model refused the task").into(),
        }
    }

    fn retire(&self, status: TaskStatus) {
        let Plan { spec, parent, terms, config, .. } = &self.plan;
        let stays = status == TaskStatus::Succeeded && !config.subagents.auto_stop_when_done;
        let idle = stays.then(|| Idle {
            terms: terms.clone(),
            next: RunSpec {
                model: Some(self.plan.model.clone()).filter(|_| self.plan.placement.is_none()),
                reasoning: Some(self.plan.reasoning.clone().unwrap_or("default".into())),
                notify_on_finish: spec.notify_on_finish.filter(|_| spec.background),
                ..RunSpec::default()
            },
        });
        // Its transcript may hold what it read in either mode.
        let widest = terms.capabilities.permission_mode().max(self.child.permission_mode());
        parent.roster.retire(self.child.id(), terms.capabilities.following(widest), idle);
    }
}

fn task_record(plan: &Plan, origin: &Origin, is_queued: bool) -> TaskRecord {
    let Plan { spec, parent, terms, .. } = plan;
    let place = plan.isolation.as_ref().map(|isolation| isolation.place.clone());
    let (worktree, branch) = place.map(|place| (place.path, place.branch)).unzip();
    let mut write_scopes =
        Vec::from_iter(worktree.iter().flat_map(|_| terms.capabilities.write_scopes()));
    // What we cannot keep from writing is kept from landing.
    if plan.placement.is_some() && terms.capabilities.is_read_only() {
        write_scopes.push(Vec::new());
    }
    let model = spec.runner.as_ref().unwrap_or(&plan.model).clone();
    let mut run = AgentRun {
        runner: spec.runner.clone(),
        system: spec.purpose == Purpose::Memory,
        reasoning: plan.reasoning.clone().filter(|_| plan.placement.is_none()),
        write_scopes,
        phase: spec.phase.clone(),
        workflow: (spec.workflow.as_ref())
            .map(|it| WorkflowProgress { name: it.name.clone(), ..WorkflowProgress::default() }),
        worktree,
        branch: branch.filter(|_| !plan.is_remote()),
        ..AgentRun::new(terms.definition.name.clone(), plan.child.clone(), model)
    };
    run.set_waiting(is_queued);
    TaskRecord {
        status: if is_queued { TaskStatus::Queued } else { TaskStatus::Running },
        timeout_seconds: terms.timeout.as_secs(),
        expected_seconds: spec.expected_seconds,
        tool_call_id: origin.call_id.map(str::to_owned),
        background: spec.background,
        notify_on_finish: spec.background
            && spec.notify_on_finish != Some(false)
            && parent.can_wake(),
        agent: Some(run),
        ..TaskRecord::new(parent.id().clone(), TaskKind::Agent, plan.label())
    }
}

fn child_meta(plan: &Plan, task: &Task) -> SessionMeta {
    let Plan { parent, terms, .. } = plan;
    let fresh = || SessionMeta {
        title: Some(plan.label()),
        title_pinned: Some(plan.label()),
        ..SessionMeta::new(plan.child.clone(), parent.workspace().root().to_owned())
    };
    SessionMeta {
        mode: terms.capabilities.mode(),
        permission_mode: Some(terms.capabilities.permission_mode()),
        selected_model_id: Some(plan.model.clone()),
        selected_reasoning: plan.reasoning.clone(),
        updated_at: Some(coddy_store::now()),
        subagent_limits: Some(plan.limits.clone()).filter(|it| *it != CallLimits::default()),
        subagent_runner: plan.placement.as_ref().map(|it| it.to_store(plan.resumes.as_ref())),
        forked_from: plan.fork.as_ref().map(|fork| fork.point.span.clone()),
        subagent_run: true,
        parent_session_id: Some(parent.id().clone()),
        subagent_name: Some(terms.definition.name.clone()),
        subagent_task_id: Some(task.id),
        subagent_depth: Some(terms.capabilities.depth()),
        scheduler_job_id: parent.job().cloned(),
        scheduler_trigger: match plan.spec.purpose {
            Purpose::Scheduled(trigger) => Some(trigger.to_string()),
            _ => None,
        },
        ..plan.resumes.clone().unwrap_or_else(fresh)
    }
}
