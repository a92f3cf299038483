//! A child whose work another maker's agent does, in the child's copy.

mod exchange;
mod loan;
pub(super) mod surroundings;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::{clip, duration, one_line};
use coddy_store::{Part, Stop};
use coddy_tools::sandbox::Network;
use parking_lot::Mutex;

use self::exchange::Exchange;
use self::loan::Loan;
use super::placement::Placement;
use super::plan::Plan;
use super::profile;
use super::relay::Asker;
use super::runner::{self, Ending, Runner};
use super::transport::{self, Transport};
use crate::session::{Cause, run_turn};
use crate::turn::{Profile, Respondent, Role, Turn};
use crate::{Guest, GuestFault, Session};

const MAX_MODEL_CHARS: usize = 80;
const MAX_ERROR_CHARS: usize = 1_000;
const HAND_BACK_EVERY: Duration = Duration::from_secs(1);

pub(super) struct OnGuest(pub Placement);

/// One run's conversation. The agent is started by the first prompt, and ends with the turn.
struct Visit {
    placement: Placement,
    asker: Asker,
    stay: tokio::sync::Mutex<Option<Stay>>,
    loan: Mutex<Option<Loan>>,
    /// Why the agent went away in the middle of its work.
    lost: Mutex<Option<String>>,
}

struct Stay {
    guest: Box<dyn Guest>,
    transport: Transport,
    /// As it is shown and billed.
    model: String,
}

#[async_trait::async_trait]
impl Runner for OnGuest {
    async fn run(&self, plan: &Plan, child: &Arc<Session>) -> Ending {
        let (placement, asker) = (self.0.clone(), Asker::new(plan, child));
        let visit = Arc::new(Visit {
            placement,
            asker,
            stay: None.into(),
            loan: None.into(),
            lost: None.into(),
        });
        let turn = child.config().and_then(|config| {
            let role = Role::Lent(Box::new(visit.clone()));
            let profile = Profile { role, ..profile::of_child(child, plan, &config) };
            let role = plan.resumes.is_none().then(|| profile::for_guest(plan));
            let cause = Cause::Input(runner::task(plan, role));
            run_turn(child, Turn::admit(child.clone(), config, profile)?, cause)
        });
        // A task of its own, since this future is dropped at the time limit.
        let (ended, stop) = tokio::sync::oneshot::channel();
        let (leaving, config) = (visit.clone(), plan.config.clone());
        child.spawn(async move {
            let stop = runner::stop_of(turn).await;
            if let Some(Stay { guest, transport, .. }) = leaving.stay.lock().await.take() {
                drop(guest);
                transport.close(false, &config).await;
            }
            *leaving.loan.lock() = None;
            _ = ended.send(stop);
        });
        let stop = stop.await.unwrap_or(Stop::Cancelled);
        let lost = visit.lost.lock().take().filter(|_| stop != Stop::Cancelled);
        lost.map_or(Ending::Stopped(stop), Ending::Lost)
    }
}

#[async_trait::async_trait]
impl Respondent for Arc<Visit> {
    async fn respond(&self, parts: Vec<Part>, turn: &Turn) -> Result<Stop, Stop> {
        let mut kept = self.stay.lock().await;
        let is_first = kept.is_none();
        let stay = match &mut *kept {
            Some(stay) => stay,
            none => none.insert(self.start(turn).map_err(Stop::ProviderFailed)?),
        };
        let worked = async {
            if is_first {
                self.open(stay, turn).await?;
            }
            let runner = &self.placement.settings.name;
            Exchange::new(&mut *stay.guest, turn, &self.asker, (runner, &stay.model))
                .run(&parts)
                .await
        };
        let (runner, secrets) = (&self.placement.settings, &turn.config.secrets);
        let said = |words: &str| {
            Some(clip(&one_line(&secrets.redact(words)), MAX_ERROR_CHARS).into_owned())
        };
        let worked = tokio::select! {
            worked = worked => worked,
            never = self.keep_login_fresh() => match never {},
        };
        Err(match worked {
            Ok(stop) => return Ok(stop),
            Err(Halt::Ours(stop)) => stop,
            Err(Halt::Guest(GuestFault::Refused(words))) => {
                Stop::ProviderFailed(transport::failure(runner, "has failed", said(&words)))
            }
            Err(Halt::Guest(GuestFault::NeedsLogin(words))) => {
                let what = "is not logged in; the user can log in with that agent's own program, or \
                            name its key under variables in the runner's entry";
                Stop::ProviderFailed(transport::failure(runner, what, said(&words)))
            }
            Err(Halt::Guest(GuestFault::Gone)) => {
                let mut last_words = None;
                if let Some(Stay { transport, .. }) = kept.take() {
                    last_words = transport.close(true, &turn.config).await;
                }
                let why = transport::failure(runner, "ended before its work was done", last_words);
                Stop::Failed(self.lost.lock().insert(why).clone())
            }
        })
    }
}

/// Why an exchange did not come to its end.
enum Halt {
    Guest(GuestFault),
    Ours(Stop),
}

impl From<coddy_store::StoreError> for Halt {
    fn from(error: coddy_store::StoreError) -> Self {
        Self::Ours(error.into())
    }
}

impl Visit {
    fn start(&self, turn: &Turn) -> Result<Stay, String> {
        let (runner, child) = (&self.placement.settings, &turn.session);
        let sandbox = child.sandbox().ok_or("it has no copy")?;
        if let (Some(name), Some(user)) = (surroundings::lent_login(runner), &turn.config.home.user)
        {
            let loan = Loan::new(name, user, &sandbox);
            *self.loan.lock() =
                loan.map_err(|error| format!("cannot lend it ~/{name}: {error}"))?;
        }
        let within = sandbox.with(Network::Host);
        let (connector, workspace) = (transport::connector(&child.engine)?, child.workspace());
        let (transport, pipes) =
            Transport::open(runner, (workspace.root(), Some(&within)), connector, &turn.config)?;
        Ok(Stay { guest: connector.guest(pipes), transport, model: runner.name.clone() })
    }

    async fn keep_login_fresh(&self) -> Infallible {
        loop {
            tokio::time::sleep(HAND_BACK_EVERY).await;
            self.loan.lock().iter_mut().for_each(Loan::hand_back);
        }
    }

    async fn open(&self, stay: &mut Stay, turn: &Turn) -> Result<(), Halt> {
        let (child, Placement { settings: runner, model: wish, .. }) =
            (&turn.session, &self.placement);
        let earlier = child.choices.read(|meta| meta.subagent_runner.as_ref()?.session.clone());
        let (workspace, seconds) = (child.workspace(), turn.config.subagents.startup_grace_seconds);
        let (cwd, grace) = (workspace.seen(workspace.root()), Duration::from_secs(seconds));
        let opening =
            tokio::time::timeout(grace, stay.guest.open(&cwd, earlier.as_deref(), wish.as_deref()));
        let opened =
            turn.cancel.run_until_cancelled(opening).await.ok_or(Halt::Ours(Stop::Cancelled))?;
        let opened = opened.map_err(|_| {
            let what = format!(
                "opened no session within {} (subagents.startup_grace_seconds); check that its \
                 command speaks ACP",
                duration(grace)
            );
            Halt::Ours(Stop::ProviderFailed(transport::failure(runner, &what, None)))
        })?;
        let opened = opened.map_err(Halt::Guest)?;
        child.choices.update(|meta| {
            meta.subagent_runner.iter_mut().for_each(|it| it.session.clone_from(&opened.session))
        })?;
        if let Some(model) = opened.model {
            stay.model = format!("{}/{}", runner.name, clip(&one_line(&model), MAX_MODEL_CHARS));
        }
        let Some(run) = child.run() else { return Ok(()) };
        run.task.update_run(|run| run.model.clone_from(&stay.model));
        if let Some(wish) = wish.as_ref().filter(|_| !opened.has_wish) {
            run.watcher.note(
                &format!("{} offers no model {wish}, so its own choice is used.", runner.name),
                &stay.model,
            );
        }
        run.watcher.attest(format!(
            "{} did the work, so only its copy is evidence: no command is listed.",
            runner.name
        ));
        Ok(())
    }
}
