//! The turn loop: ask the model, run its calls, and repeat until it has none.

pub(crate) mod attachments;
mod calls;
mod checkout;
mod compaction;
mod demand;
mod exchanges;
mod fallback;
mod fork;
mod framing;
mod git_state;
pub(crate) mod guidance;
mod hooks;
pub(crate) mod leftover;
mod mail;
pub(crate) mod mcp_input;
mod opening;
pub(crate) mod output;
mod patience;
mod permit;
mod profile;
mod question;
mod refit;
mod repetition;
mod reply;
mod sandboxing;
pub(crate) mod scripted;
mod seat;
mod shortfall;
mod step;
mod system_prompt;
mod toolbox;
mod tools;
pub(crate) mod verify;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use coddy_catalog::{Capabilities, HookEvent, Rules, Tool};
use coddy_config::Config;
use coddy_model::{Completion, Finish, Model, ModelError};
use coddy_store::{Event, Input, Sender, Stop, StoreError};
use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::compaction::Compactor;
pub(crate) use self::demand::findings::workflow_list;
pub(crate) use self::demand::search::choices;
pub(crate) use self::demand::unlisted;
pub(crate) use self::exchanges::Respondent;
use self::fallback::Fallback;
pub(crate) use self::fork::Fork;
use self::framing::FrameChange;
pub(crate) use self::hooks::announce_permission_request;
pub(crate) use self::permit::{
    judge, not_granted, permit_command, permit_own_command, relay_ended,
};
pub(crate) use self::profile::{Audience, FallbackModel, Lineage, Memory, Profile, Role, StandIn};
use self::repetition::{Repetition, Response};
pub(crate) use self::seat::{Needs, Seat, watch_files};
use self::shortfall::Shortfall;
pub(crate) use self::toolbox::Toolbox;
pub(crate) use self::tools::{Action, Batch, Call, Condition, Offer, Tools};
use crate::arguments::as_run;
use crate::error::or_warn;
use crate::hooks::{Ruling, Site, Subject};
use crate::session::asking::Asking;
use crate::session::tasks::news::FROM_CODDY;
use crate::session::tasks::{Task, bill};
use crate::session::{
    AdmittedTurn, Cause, Conversation, ForkPoint, Framing, TurnBody, recovery, settings,
    unless_panicked,
};
use crate::{EngineError, Result, Session, Settings};

/// How often in a row a reply that falls short is asked for again.
const MAX_SHORTFALLS: u32 = 2;

/// What is fixed when a turn is admitted. Changes to the session wait for the next one.
pub(crate) struct Turn {
    pub session: Arc<Session>,
    pub config: Arc<Config>,
    pub model: Model,
    pub settings: Settings,
    pub cancel: CancellationToken,
    pub rules: Arc<Rules>,
    pub lineage: Lineage,
    pub profile: Profile,
    /// Both are of the latest request, and for forks.
    pub framing: Option<Arc<Framing>>,
    pub fork_point: ForkPoint,
    /// What it opened with that its siblings do too, until its first request.
    shared: Option<opening::Shared>,
    /// This turn's memory run, until its report has been taken.
    memory_run: Option<Arc<Task>>,
    toolbox: Toolbox,
    frame_change: Mutex<Option<FrameChange>>,
    /// Why its workspace can have no sandbox.
    objection: OnceLock<Option<&'static str>>,
    has_told_of_checkout: bool,
}

#[derive(Default)]
struct Progress {
    round: u32,
    /// Since the last reply: failed calls that were made again, and requests that were too long.
    failures: u32,
    overflows: u32,
    /// Replies in a row that had neither calls nor an answer.
    shortfalls: u32,
    failed_verifies: u32,
    hook_objections: u32,
    repetition: Repetition,
    fallback: Option<Fallback>,
    /// A summary has failed, so the turn tries no other until the provider asks for room.
    cannot_compact: bool,
}

impl Turn {
    pub fn admit(
        session: Arc<Session>,
        config: Arc<Config>,
        profile: Profile,
    ) -> Result<AdmittedTurn> {
        let turn = Self::new(session, config.clone(), profile)?;
        let (settings, cancel) = (turn.settings.clone(), turn.cancel.clone());
        let run: TurnBody = Box::new(|cause, conversation| turn.run(cause, conversation).boxed());
        Ok(AdmittedTurn { settings, config, cancel, run })
    }

    fn new(session: Arc<Session>, config: Arc<Config>, profile: Profile) -> Result<Self> {
        let cancel = session.closing.child_token();
        let settings = session.settings(&config);
        let row = settings.model.clone().ok_or_else(|| config.no_model())?;
        coddy_catalog::require_toolsets(&config, &row, session.opened_in())
            .map_err(EngineError::Invalid)?;
        let capabilities = session.capabilities_in(settings.mode, &config);
        Ok(Self {
            model: session.engine.providers.model(&config, &row.model)?,
            toolbox: Toolbox::new(profile.tools, capabilities, &row, &config),
            frame_change: Mutex::new(Some(FrameChange::default())),
            rules: Arc::new(guidance::load_rules(&session, &config)),
            lineage: profile.lineage.clone().unwrap_or_default(),
            settings,
            config,
            cancel,
            framing: None,
            fork_point: ForkPoint::default(),
            shared: None,
            memory_run: None,
            objection: OnceLock::new(),
            has_told_of_checkout: false,
            session,
            profile,
        })
    }

    /// Whatever happens, the turn ends with a stop reason and a result for every call.
    async fn run(mut self, cause: Cause, conversation: &mut Conversation) -> Stop {
        let begins_lineage = self.profile.lineage.is_none();
        let _over = begins_lineage.then(|| self.lineage.chat_turn_over.clone().drop_guard());
        let (mut focus, mut to_recall) = (None, None);
        let has_answered = matches!(cause, Cause::GoingOn { has_answered: true });
        match (&cause, self.profile.memory) {
            (Cause::Compaction(words), _) => focus = Some(words.clone()),
            (Cause::Input(input), Some(memory)) if input.from == Sender::User => {
                to_recall = Some((memory, input.texts().collect::<Vec<_>>().join("\n")));
            }
            _ => {}
        }
        if begins_lineage {
            self.session.sandboxes.recover(&self.session, &self.config).await;
        }
        if let Err(stop) = self.begin(conversation, cause).await {
            return stop;
        }
        let work = async {
            if let Some((memory, prompt)) = to_recall {
                self.memory_run = memory.consult(&prompt, &self).await;
            }
            match (&self.profile.role, focus) {
                (Role::Ceded(stand_in), _) => stand_in.answer(&self).await,
                (Role::Lent(agent), _) => {
                    Box::pin(exchanges::run(&self, &**agent, conversation)).await
                }
                (_, Some(focus)) => Compactor::new(&self, conversation).on_command(&focus).await,
                (_, None) => self.rounds(conversation, has_answered).await,
            }
        };
        let stop = match unless_panicked(work).await {
            _ if self.cancel.is_cancelled() => Stop::Cancelled,
            Ok(Ok(stop) | Err(stop)) | Err(stop) => stop,
        };
        if begins_lineage {
            self.lineage.chat_turn_over.cancel();
        }
        or_warn(checkout::tell(&mut self));
        Box::pin(sandboxing::after_turn(&self, begins_lineage)).await;
        self.end(conversation, stop.clone()).err().unwrap_or(stop)
    }

    async fn rounds(
        &mut self,
        conversation: &mut Conversation,
        has_answered: bool,
    ) -> Result<Stop, Stop> {
        let (mut progress, mut is_idle) = (Progress::default(), false);
        let mut tries = output::Tries::new(self, has_answered);
        self.session.turns.listen(&self.cancel);
        if has_answered && !self.is_sent_back(&mut tries, &mut progress, conversation).await? {
            return Ok(Stop::EndTurn);
        }
        Box::pin(framing::gather_mcp_tools(self)).await?;
        while self.has_round_after(progress.round) && !self.cancel.is_cancelled() {
            progress.round += 1;
            git_state::before_round(self, progress.round).await?;
            mail::deliver(self, conversation, std::mem::take(&mut is_idle))?;
            output::reopen(self)?;
            let recalled = self.memory_run.take_if(|run| !run.record().status.is_unfinished());
            if let Some((run, memory)) = recalled.zip(self.profile.memory) {
                memory.deliver(&run.record(), self)?;
            }
            sandboxing::deliver_news(self).await?;
            framing::frame_request(self, conversation).await?;
            Compactor::new(self, conversation).ensure_room(&mut progress).await?;
            let warmer = match self.shared.take() {
                Some(first) => opening::wait_for_cache(self, first, conversation).await?,
                None => None,
            };
            let Some(mut reply) = reply::next(self, &mut progress, conversation, warmer).await?
            else {
                continue;
            };
            self.fork_point = conversation.fork_point(&self.session.feed)?;
            (progress.failures, progress.overflows) = (0, 0);
            if let Some(shortfall) = reply::record(self, &mut reply, conversation)? {
                Box::pin(self.ask_again(shortfall, reply.finish, &mut progress, conversation))
                    .await?;
                continue;
            }
            progress.shortfalls = 0;
            checkout::tell(self)?;
            match reply.finish {
                // A client erases a refused turn, which must not hide calls that already ran.
                Finish::Refusal if progress.round == 1 && reply.calls.is_empty() => {
                    return Ok(Stop::Refusal);
                }
                Finish::Refusal => return Err(Stop::Failed("the model refused to go on".into())),
                _ if !reply.calls.is_empty() => {
                    self.act(&reply, &mut progress).await?;
                    if question::ends_turn(self)? {
                        return Ok(Stop::EndTurn);
                    }
                }
                _ if self.is_sent_back(&mut tries, &mut progress, conversation).await? => {}
                _ if self.has_round_after(progress.round)
                    && mail::finds_any(self, conversation)? =>
                {
                    is_idle = true
                }
                _ => return Ok(Stop::EndTurn),
            }
        }
        if self.cancel.is_cancelled() {
            return Ok(Stop::Cancelled);
        }
        let notice = format!(
            "Stopped after {} model requests (agent.max_turns). Send a message to go on.",
            progress.round
        );
        self.explain(Stop::MaxTurns, &notice)
    }

    /// Whether a check of the final message has given the model more to do.
    async fn is_sent_back(
        &self,
        tries: &mut output::Tries,
        progress: &mut Progress,
        conversation: &mut Conversation,
    ) -> Result<bool, Stop> {
        Ok(tries.is_sent_back(self, progress.round).await?
            || hooks::is_sent_back(self, conversation, &mut progress.hook_objections).await?
            || verify::is_sent_back(self, progress.round, &mut progress.failed_verifies).await?)
    }

    async fn act(&self, reply: &Completion, progress: &mut Progress) -> Result<(), Stop> {
        match progress.repetition.after_round(calls::run(self, reply).await?) {
            Response::None => Ok(()),
            Response::Warn => Ok(self.tell_model(repetition::WARNING)?),
            Response::Stop => Err(Stop::Failed(repetition::STOPPED.into())),
        }
    }

    /// Work that did not happen is no success, so when asking does not help, the turn fails.
    async fn ask_again(
        &self,
        shortfall: Shortfall,
        finish: Finish,
        progress: &mut Progress,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        progress.shortfalls += 1;
        let may_ask = progress.shortfalls <= MAX_SHORTFALLS && self.has_round_after(progress.round);
        let lacks_room = finish == Finish::ContextFull;
        if may_ask && (!lacks_room || Compactor::new(self, conversation).make_room().await?) {
            return Ok(self.tell_model(shortfall.request())?);
        }
        Err(match shortfall {
            Shortfall::Cut if lacks_room => {
                let remedy = self.model.context_remedy();
                let notice =
                    format!("The reply was cut at the end of the model's context; {remedy}.");
                self.explain(Stop::MaxTokens, &notice)?
            }
            Shortfall::Cut => self.explain(Stop::MaxTokens, shortfall.failure())?,
            Shortfall::Empty | Shortfall::CallAsText => Stop::Failed(shortfall.failure().into()),
        })
    }

    pub fn tell_model(&self, text: &str) -> Result<(), StoreError> {
        let input = Input::text(Sender::Runtime, format!("{FROM_CODDY} {text}"));
        self.session.record(Event::Input(input))
    }

    /// Says what was changed so that the turn can go on, now with `model`. A child's report gets
    /// the note without the server's words.
    fn note(&self, note: &str, cause: &ModelError, model: &str) -> Result<(), Stop> {
        if let Some(watcher) = &self.profile.watcher {
            watcher.note(note, model);
        }
        Ok(self.session.record(Event::Notice(format!("{note} ({cause})")))?)
    }

    fn has_round_after(&self, round: u32) -> bool {
        self.profile.max_rounds == 0 || round < self.profile.max_rounds
    }

    pub fn context_tokens(&self) -> u64 {
        self.session.engine.provider_state.context_of(&self.model)
    }

    pub fn reframe(&self, edit: impl FnOnce(&mut FrameChange)) {
        edit(self.frame_change.lock().get_or_insert_default());
    }

    /// `None` if the turn is cancelled before earlier requests have been answered.
    pub async fn line_up_to_ask(&self) -> Option<Asking<'_>> {
        Asking::line_up(&self.session, &self.cancel, &self.lineage.chat_turn_over).await
    }

    pub fn site(&self) -> Site<'_> {
        let Self { session, config, profile, cancel, .. } = self;
        Site { session, config, hooks: &profile.hooks, cancel }
    }

    pub async fn fire(
        &self,
        event: HookEvent,
        subject: Subject<'_>,
        fields: impl FnOnce() -> Value,
    ) -> Ruling {
        let ruling = self.site().fire(event, subject, fields).await;
        self.heed(&ruling);
        ruling
    }

    /// A hook that answers `continue: false` ends the turn.
    fn heed(&self, ruling: &Ruling) {
        if let Some(reason) = &ruling.halt {
            self.site().tell(&format!("Stopped by a hook: {reason}"));
            self.cancel.cancel();
        }
    }

    fn show_spending(&self, conversation: &Conversation) {
        let history = conversation.history();
        if history.context_tokens > 0 && self.is_persons() {
            bill::show(&self.session, history, self.context_tokens());
        }
    }

    /// The arguments that a built-in tool was given for a call as the transcript has it.
    pub fn as_run<'a>(&self, tool: &str, written: &'a str) -> Cow<'a, str> {
        as_run(Tool::named(tool).map(|it| self.profile.tools.accepted(it)), written)
    }

    fn is_persons(&self) -> bool {
        self.profile.audience == Audience::Person
    }

    /// What a child of this turn starts from: the admitted mode, and the permission mode of now.
    pub fn capabilities(&self, config: &Config) -> Capabilities {
        self.session.capabilities_in(self.toolbox.capabilities.mode(), config)
    }

    /// Whether the model will be woken for a background task that it starts.
    pub fn notifies(&self, asked: Option<bool>) -> bool {
        self.session.can_wake() && asked != Some(false)
    }

    /// A task may go to the background only if its outcome can reach the model.
    pub fn check_background(&self) -> Result<(), String> {
        let can_collect = [Tool::BackgroundWait, Tool::BackgroundOutput]
            .iter()
            .any(|&tool| self.toolbox.offers(tool));
        match self.config.tools.background.enable {
            false => {
                Err("background tasks are turned off (tools.background.enable is false)".into())
            }
            true if can_collect || self.session.can_wake() => Ok(()),
            true => Err("this session has no background_wait with which to collect a background \
                         task"
                .into()),
        }
    }

    async fn begin(&mut self, conversation: &mut Conversation, cause: Cause) -> Result<(), Stop> {
        if self.model.provider().api_key_command.is_some() {
            let learned = self.cancel.run_until_cancelled(Box::pin(self.model.learn_key())).await;
            learned.ok_or(Stop::Cancelled)?.map_err(|error| Stop::ProviderFailed(error.message))?;
        }
        let (is_woken, only_compacts) =
            (matches!(cause, Cause::Mail), matches!(cause, Cause::Compaction(_)));
        let is_for_model = !matches!(cause, Cause::Command);
        let mut input = if let Cause::Input(input) = cause { Some(input) } else { None };
        let mut withheld = Vec::new();
        if let Some(input) = &mut input {
            let mentions = self.is_persons().then_some(&*self.profile.guidance);
            withheld =
                guidance::admit_input(input, &self.session, &self.rules, mentions, &self.config);
        }
        recovery::mend(&self.session, conversation)?;
        // What was to wake the session may have been collected since.
        if is_woken && !mail::finds_any(self, conversation)? {
            return Err(Stop::EndTurn);
        }
        *self.session.notes.turn.lock() = conversation.history().turns + 1;
        let hook_context = match &input {
            Some(input) => hooks::screen_prompt(self, input).await?,
            None => None,
        };
        if let Some(input) = &mut input {
            mcp_input::attach(self, input).await?;
        }
        if self.is_persons() {
            let parts = input.as_ref().map_or(&[][..], |input| &input.parts);
            settings::touch(&self.session, parts, &self.model.row().model)?;
        }
        self.session.record(Event::TurnStarted { at: coddy_store::now() })?;
        for problem in self.profile.guidance.problems.iter().filter(|_| self.is_persons()) {
            self.session.tell_once(problem)?;
        }
        for problem in self.rules.problems.iter().chain(&withheld) {
            self.session.tell_once(problem)?;
        }
        // A chat hears of held hooks with all else that waits.
        let held = self.profile.hooks.held().filter(|_| !self.session.root().is_chat());
        for notice in held.chain(self.profile.hooks.problems()) {
            self.session.tell_once(&notice)?;
        }
        if only_compacts {
            self.session.notes.restore(conversation.history());
            return Ok(());
        }
        self.shared = Box::pin(opening::record(self, conversation)).await?;
        // Older news first, so that the prompt is what the model reads last.
        if is_for_model {
            sandboxing::deliver_news(self).await?;
            mail::deliver(self, conversation, true)?;
        }
        if self.is_persons() && input.is_some() {
            Box::pin(git_state::before_prompt(self, conversation.history())).await?;
        }
        let mut inputs = hook_context.into_iter().chain(input);
        Ok(inputs.try_for_each(|input| self.session.record(Event::Input(input)))?)
    }

    fn end(&self, conversation: &mut Conversation, stop: Stop) -> Result<(), Stop> {
        self.session.turns.close_mail(&self.cancel, || true);
        conversation.catch_up(&self.session.feed)?;
        let unanswered = match stop {
            Stop::Failed(_) => coddy_store::NO_RECORDED_RESULT,
            _ => "This call was not run: the turn was cancelled or ended first.",
        };
        for event in conversation.history().close_calls(unanswered) {
            self.session.record(event)?;
        }
        self.show_spending(conversation);
        mail::pass_on(self, conversation, &stop);
        Ok(self.session.record(Event::TurnEnded { at: coddy_store::now(), stop })?)
    }

    /// Clients show little or nothing for an early stop, so it is said in words.
    fn explain(&self, stop: Stop, notice: &str) -> Result<Stop, Stop> {
        self.session.record(Event::Notice(notice.to_owned()))?;
        Ok(stop)
    }
}
