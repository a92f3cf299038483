//! The far end of `runs::delegation`: does the work of one child for a coddy on another machine.
//!
//! The child is an ordinary isolated one. Its parent here is a session that no list shows, and that
//! goes when the run has ended: all that lasts of the child is kept by the coddy that sent it.

mod arrival;
mod reporter;

use std::sync::Arc;
use std::time::{Duration, Instant};

use coddy_catalog::{Approved, Guidance, ToolFilter};
use coddy_config::{Config, is_older};
use coddy_store::{Bundle, ChangeSet, Grant, RunSpec, SessionId, SessionMeta, Sessions, TurnLock};
use coddy_tools::parcel::{Depot, Inbox, Revision, Supplier};
use coddy_tools::{Workspace, copy, sandbox};
use parking_lot::Mutex;

use self::arrival::Arrival;
use self::reporter::Reporter;
use crate::runs::delegation::line::Line;
use crate::runs::delegation::message::{Assignment, Consent, Message};
use crate::runs::verify::Leaves;
use crate::runs::{self, Origin};
use crate::session::tasks::{Claim, Slot};
use crate::session::{Deputy, Kind, Terms};
use crate::turn::{Tools, guidance};
use crate::{Engine, Session, Wire};

/// A session that has neither a child nor a lock by then was left by a killed process.
const MAX_CHILDLESS: Duration = Duration::from_secs(10);

pub(crate) async fn serve(engine: Arc<Engine>, tools: &'static dyn Tools, wire: Wire) {
    let mut sender = Sender { line: Line::new(wire), engine: &engine };
    if let Ok(config) = engine.config() {
        // The child's copy needs the answer, and the sender is still packing its files.
        engine.work.spawn(async move { sandbox::probe(&config).await });
    }
    let Some(Ok(Message::Start(assignment))) =
        engine.draining.run_until_cancelled(sender.line.next()).await
    else {
        return;
    };
    if let Err(why) = Box::pin(work(*assignment, &mut sender, tools)).await {
        let may_pass = engine.is_draining();
        _ = sender.line.send(Message::Refused { why, may_pass }).await;
    }
}

/// The coddy at the other end.
struct Sender<'a> {
    line: Line,
    engine: &'a Arc<Engine>,
}

#[async_trait::async_trait]
impl Supplier for Sender<'_> {
    async fn fetch(&mut self, digests: Vec<String>, inbox: &mut Inbox) -> Result<(), String> {
        let fetched =
            self.engine.draining.run_until_cancelled(self.line.fetch(&digests, inbox)).await;
        fetched.unwrap_or_else(|| Err(SHUTTING_DOWN.into()))
    }

    async fn tell(&mut self, what: String) -> Result<(), String> {
        self.line.send(Message::Waiting(what)).await
    }

    async fn gone(&mut self) -> String {
        let heard = self.engine.draining.run_until_cancelled(self.line.next()).await;
        heard.map_or(SHUTTING_DOWN.into(), |heard| heard.err().unwrap_or("it was stopped".into()))
    }
}

const SHUTTING_DOWN: &str = "the coddy there is shutting down";

async fn work(
    assignment: Assignment,
    sender: &mut Sender<'_>,
    tools: &'static dyn Tools,
) -> Result<(), String> {
    let (engine, config) = (sender.engine, sender.engine.config()?);
    if !config.subagents.enable {
        return Err("subagents are turned off there (subagents.enable is false)".into());
    }
    // Those of a host's clients wait for each other.
    let claimed = engine.slots.claim(Claim { queues: true, ..Claim::for_detached(&config) });
    let slot = tokio::select! {
        slot = claimed.slot() => slot,
        why = sender.gone() => return Err(why),
    };
    let slot = match slot {
        Ok(slot) => slot,
        Err(why) => return sender.line.send(Message::Refused { why, may_pass: true }).await,
    };
    let sessions = engine.store()?.of_deputies();
    clear_abandoned(&sessions, &config).await;
    let depot = Depot::prepare(&assignment.project, &assignment.files, sender, &config).await?;

    let bundle = sessions.chat(SessionId::mint());
    bundle.create(&SessionMeta::new(bundle.id().clone(), depot.checkout.clone()))?;
    let lock = bundle.lock_turn()?;
    let ended = Box::pin(attend(assignment, (depot, &bundle), sender, slot, tools)).await;
    clear(&bundle, lock, &config).await;
    ended
}

async fn attend(
    assignment: Assignment,
    (depot, bundle): (Depot, &Bundle),
    sender: &mut Sender<'_>,
    slot: Slot,
    tools: &'static dyn Tools,
) -> Result<(), String> {
    let Assignment { project, subfolder, transcript, carried, spec, attachments, mut role, .. } =
        assignment;
    let (engine, text) = (sender.engine, |error: std::io::Error| error.to_string());
    let mut inbox = Inbox::new(bundle.dir().join("inbox")).map_err(text)?;
    let digests = carried.iter().filter_map(Revision::digest).chain(&transcript).cloned();
    sender.fetch(digests.collect(), &mut inbox).await?;

    if !subfolder.as_os_str().is_empty() && !ChangeSet::admits(&subfolder) {
        return Err("the parent's folder is not inside its project".into());
    }
    let (folder, own) = (depot.checkout.join(&subfolder), engine.config()?);
    std::fs::create_dir_all(&folder).map_err(text)?;
    let workspace = Arc::new(Workspace::new(&folder, &own).map_err(text)?);
    let (leeway, caches, listing) = (assignment.leeway, depot.caches(), depot.listing().into());
    let kind = Kind::Deputy(Box::new(Deputy { leeway, caches, listing }));
    let deputy =
        Session::new(engine.clone(), kind, bundle.clone(), bundle.meta()?, &own, workspace);
    *deputy.notes.rules.lock() = assignment.rules.into();
    heed(&deputy, assignment.consent);

    let config = deputy.config()?;
    let is_known =
        |model: &String| config.catalog().find(model, config.default_model().ok()).is_ok();
    role.model = role.model.or(Some(assignment.parents_model).filter(is_known));
    let mut guidance: Guidance = guidance::load(&deputy, &config);
    guidance.standing = assignment.instructions;
    let terms = Terms {
        definition: Approved::handed(role)?,
        capabilities: (assignment.capabilities)
            .receive(config.workspace_toolset(deputy.opened_in()).map(ToolFilter::of_toolset))?,
        uses_grants: true,
        guidance: Arc::new(guidance),
        // The parent keeps the time.
        timeout: Duration::ZERO,
    };
    let mut reporter = Reporter::new(&deputy, project, depot.checkout.clone());
    let (arrival, arrived) = Arrival::new(
        depot,
        Revision::to_apply(&carried, &inbox).map_err(text)?,
        transcript.map(|digest| inbox.content(&digest)).transpose().map_err(text)?,
        assignment.verify_needs_sandbox,
    );
    let (runner, leaves) = (Some(Arc::new(arrival) as _), Leaves::given_elsewhere());
    let origin = Origin {
        terms: Some(terms),
        slot: Some(slot),
        runner,
        leaves: Some(&leaves),
        ..Origin::new(deputy.clone(), tools)
    };
    let run = runs::start(RunSpec { attachments, ..spec }, origin).await?;
    let ended = reporter.follow(&run, arrived, &mut sender.line).await;
    deputy.close().await;
    ended
}

/// Makes what the user allows at the other end hold here, as far as this process may go.
fn heed(deputy: &Session, Consent { mode, mut grants }: Consent) {
    let ceiling = deputy.engine.config().ok().and_then(|config| config.permission_flag);
    deputy.choices.set_permission_mode(mode.min(ceiling.unwrap_or(mode)));
    for grant in &mut grants {
        if let Grant::Programs { workspace, .. } = grant {
            deputy.opened_in().clone_into(workspace);
        }
    }
    deputy.desk.set_grants(&grants);
    deputy.desk.review();
}

/// What killed processes have left.
async fn clear_abandoned(sessions: &Sessions, config: &Arc<Config>) {
    // A host with a thousand children would otherwise look at all of them for each.
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    {
        let mut last = LAST.lock();
        if last.is_some_and(|at| at.elapsed() < MAX_CHILDLESS) {
            return;
        }
        *last = Some(Instant::now());
    }
    for bundle in Vec::from_iter(sessions.chats()) {
        // A new one has no lock for a moment.
        let has_begun = !bundle.tasks().ids().is_empty() || is_older(bundle.dir(), MAX_CHILDLESS);
        if has_begun && let Ok(lock @ Some(_)) = bundle.lock_turn() {
            clear(&bundle, lock, config).await;
        }
    }
}

async fn clear(deputy: &Bundle, lock: Option<TurnLock>, config: &Arc<Config>) {
    for files in deputy.tasks().records().into_iter().filter_map(|task| task.agent?.worktree) {
        if let Err(why) = copy::discard_at(&files, config).await {
            return tracing::warn!("the copy {} stays for now: {why}", files.display());
        }
    }
    let _held = lock.and_then(TurnLock::for_removal);
    crate::error::or_warn(deputy.delete());
}
