//! Follows a child on another machine from its start: its events, its prompts and the work that comes back.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line, plain};
use coddy_store::{Grant, Queued, Stop};
use coddy_tools::landing::blocking;
use coddy_tools::parcel::{Inbox, MAX_FILES, Parcel, Revision};
use coddy_tools::shell::CommandLine;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::line::Line;
use super::message::{Ask, Ended, Message};
use super::mirror::Mirror;
use super::{Errand, Fault, assignment};
use crate::Session;
use crate::runs::MAX_TRANSCRIPT_BYTES;
use crate::runs::relay::{Relay, Wish};
use crate::turn::output::NO_FIT;

/// After a stop, a machine is given up that says nothing for this long.
const STOP_SILENCE: Duration = Duration::from_secs(10);
/// One that answers has this long to end its child, and then this long to send the work.
const END_WAIT: Duration = Duration::from_secs(60);
const WORK_WAIT: Duration = Duration::from_secs(600);
const MAX_OPEN_PROMPTS: usize = 256;
const MAX_WAITING_MAIL: usize = 256;
const MAX_WORDS_CHARS: usize = 3_000;
const MAX_NAME_CHARS: usize = 100;
const MAX_FACTS: usize = 20;

pub(super) struct Follower<'a> {
    errand: &'a Errand,
    line: &'a mut Line,
    mirror: Mirror,
    /// Each prompt, with what ends its wait.
    waiting: HashMap<String, CancellationToken>,
    asking: FuturesUnordered<BoxFuture<'a, (String, Relay<'a>)>>,
    answered: HashMap<String, Relay<'a>>,
}

/// Words from outside, fit for a log or a report.
pub(super) fn safe(child: &Session, words: &str) -> String {
    clip(&plain(words, child.engine.config_source().secrets()), MAX_WORDS_CHARS).into_owned()
}

fn name(child: &Session, words: &str) -> String {
    clip(&one_line(&safe(child, words)), MAX_NAME_CHARS).into_owned()
}

pub(super) fn log(child: &Session, what: &str) {
    child
        .run()
        .iter()
        .for_each(|run| run.task.log(&format!("note: {}\n", one_line(&safe(child, what)))));
}

impl<'a> Follower<'a> {
    pub fn new(errand: &'a Errand, line: &'a mut Line) -> Self {
        let (mirror, waiting, asking, answered) = Default::default();
        Self { errand, line, mirror, waiting, asking, answered }
    }

    pub async fn run(
        mut self,
        (machine, model): (Option<String>, String),
        parcel: Arc<Parcel>,
    ) -> Result<Stop, Fault> {
        let (child, runner) = (&*self.errand.child, &self.errand.placement.settings.name);
        let run = child.run().ok_or(Fault::Ours(Stop::Cancelled))?;
        let machine = machine.map(|it| format!(" ({})", name(child, &it))).unwrap_or_default();
        run.task.update_run(|run| run.model = name(child, &model));
        run.task.leave_queue();
        log(child, &format!("running on {runner}{machine}"));
        let (forward, mail) = mpsc::channel(MAX_WAITING_MAIL);
        run.forward.get_or_init(|| forward);

        let lost =
            |why| Fault::Lost(format!("was lost{machine}, with what this run had changed: {why}"));
        let Ended { stop, verification, facts, notes, model, work } =
            self.follow(mail, &lost).await?;
        (self.asking, self.answered) = Default::default();
        verification.into_iter().for_each(|it| run.watcher.verified_elsewhere(it));
        facts
            .iter()
            .take(MAX_FACTS)
            .for_each(|fact| run.watcher.attest(one_line(&safe(child, fact))));
        for note in notes.iter().take(MAX_FACTS) {
            run.watcher.note(&one_line(&safe(child, note)), &name(child, &model));
        }
        let work = work.map_err(|why| refuse_work(runner, &safe(child, &why)))?;
        self.bring_back(work, parcel, &lost).await?;
        let is_ours = child.closing.is_cancelled();
        let there = |why: String| format!("on the runner {runner}: {}", safe(child, &why));
        Ok(match self.mirror.halt.take().unwrap_or(stop) {
            Stop::Cancelled | Stop::Interrupted if !is_ours => {
                return Err(Fault::Lost(format!("was shut down{machine}")));
            }
            // The key that is missing is not this machine's.
            Stop::NeedsKey(why) | Stop::ProviderFailed(why) => Stop::ProviderFailed(there(why)),
            Stop::Failed(why) | Stop::Rejected(why) => Stop::Failed(safe(child, &why)),
            Stop::EndTurn
                if self
                    .errand
                    .output
                    .as_ref()
                    .is_some_and(|it| !it.accept(&self.mirror.last_message)) =>
            {
                Stop::Failed(NO_FIT.into())
            }
            stop => stop,
        })
    }

    async fn follow(
        &mut self,
        mut mail: mpsc::Receiver<Queued>,
        lost: &(dyn Fn(String) -> Fault + Sync),
    ) -> Result<Ended, Fault> {
        let child = &*self.errand.child;
        let (mut reviews, mut given, mut is_stopping) = (child.desk.reviews(), None, false);
        let mut too_late = pin!(self.patience_after_stop(END_WAIT));
        loop {
            let consent = assignment::consent(child);
            if given.as_ref() != Some(&consent) {
                self.line
                    .send(Message::Consent(given.insert(consent).clone()))
                    .await
                    .map_err(lost)?;
            }
            let must_stop = child.closing.is_cancelled() || self.mirror.halt.is_some();
            if must_stop && !is_stopping {
                is_stopping = true;
                self.line.send(Message::Stop).await.map_err(lost)?;
            }
            let outgoing = tokio::select! {
                message = self.line.next() => match message.map_err(lost)? {
                    Message::Ended(ended) => return Ok(*ended),
                    message => {
                        self.take(message).map_err(|fault| fault.unwrap_or_else(|| lost("it broke the limits of a run".into())))?;
                        continue;
                    }
                },
                Some((id, relay)) = self.asking.next() => {
                    let refusal = relay.refusal.clone();
                    self.waiting.remove(&id);
                    self.answered.insert(id.clone(), relay);
                    Message::Answer { id, refusal }
                }
                Some(message) = mail.recv() => Message::Mail(message),
                _ = reviews.changed() => continue,
                () = child.closing.cancelled(), if !is_stopping => continue,
                () = &mut too_late, if is_stopping => {
                    return Err(self.mirror.halt.take().map_or_else(|| lost("it did not stop".into()), Fault::Ours));
                }
            };
            self.line.send(outgoing).await.map_err(lost)?;
        }
    }

    /// The wait begins at its first poll.
    fn patience_after_stop(&self, limit: Duration) -> impl Future<Output = ()> + use<> {
        let silence = self.line.silence(STOP_SILENCE);
        async move { _ = tokio::time::timeout(limit, silence).await }
    }

    /// The error is `None` for a message that no coddy would send.
    fn take(&mut self, message: Message) -> Result<(), Option<Fault>> {
        let child = &*self.errand.child;
        match message {
            Message::Events(_) if child.cursor() > MAX_TRANSCRIPT_BYTES => {
                let why = format!(
                    "its transcript is over {} MiB, which is the limit",
                    MAX_TRANSCRIPT_BYTES >> 20
                );
                return Err(Some(Fault::Ours(Stop::Failed(why))));
            }
            Message::Events(events) => {
                for (event, end) in events {
                    self.mirror.take(event, end, child).map_err(|error| Some(error.into()))?;
                }
            }
            Message::Ask(ask) if self.asking.len() + self.answered.len() < MAX_OPEN_PROMPTS => {
                self.ask(*ask)
            }
            Message::Settled(id) => {
                self.waiting.get(&id).iter().for_each(|needless| needless.cancel())
            }
            Message::CallEnded { id, outcome } => {
                // It may have been settled there, and have ended, before its prompt was withdrawn here.
                while self.waiting.contains_key(&id)
                    && let Some(Some((id, relay))) = self.asking.next().now_or_never()
                {
                    self.waiting.remove(&id);
                    self.answered.insert(id, relay);
                }
                self.answered.remove(&id).into_iter().for_each(|relay| relay.close(&outcome));
            }
            Message::Notice(words) => {
                let runner = &self.errand.placement.settings.name;
                child
                    .tell_once(&format!("On the runner {runner}: {}", safe(child, &words)))
                    .map_err(|error| Some(error.into()))?;
            }
            _ => return Err(None),
        }
        Ok(())
    }

    fn ask(&mut self, Ask { id, mut card, reason, preview, is_sandboxed }: Ask) {
        let Errand { child, asker, placement, .. } = self.errand;
        card.tool = name(child, &card.tool);
        // What `/allow` can grant is judged here, since a grant holds on this machine too.
        let programs = (card.tool == Tool::RunCommand.name())
            .then(|| CommandLine::parse(&card.subject).program_grants());
        let workspace = child.root().workspace().root().to_owned();
        let offers = match is_sandboxed {
            true => child.takes_standing_choice().then_some(Grant::SandboxedCopies),
            false => programs.flatten().map(|entries| Grant::Programs { entries, workspace }),
        };
        let place = format!("it runs on {}", placement.settings.name);
        let reason = reason
            .map_or(place.clone(), |why| format!("{place}; {}", one_line(&safe(child, &why))));
        let asked = format!("{}-{}", name(child, &id), child.cursor());
        let wish = Wish {
            id: asked,
            card,
            reason,
            preview,
            offers: Vec::from_iter(offers),
            implied: None,
        };
        let needless = self.waiting.entry(id.clone()).or_default().clone();
        self.asking
            .push(async move { (id, asker.ask(wish, needless.cancelled_owned()).await) }.boxed());
    }

    /// Saves the work with the run, from where it lands as a local child's does.
    async fn bring_back(
        &mut self,
        work: Vec<Revision>,
        parcel: Arc<Parcel>,
        lost: &(dyn Fn(String) -> Fault + Sync),
    ) -> Result<(), Fault> {
        let (child, runner) = (&self.errand.child, &self.errand.placement.settings.name);
        let run = child.run().ok_or(Fault::Ours(Stop::Cancelled))?;
        if work.len() > MAX_FILES {
            return Err(refuse_work(runner, &format!("it has more than {MAX_FILES} files")));
        }
        let inbox = Inbox::new(child.bundle.dir().join("inbox"));
        let mut inbox = inbox.map_err(|error| refuse_work(runner, &error.to_string()))?;
        let digests = Vec::from_iter(work.iter().filter_map(Revision::digest).cloned());
        let patience = self.patience_after_stop(WORK_WAIT);
        let too_late = async {
            child.closing.cancelled().await;
            patience.await;
        };
        tokio::select! {
            fetched = self.line.fetch(&digests, &mut inbox) => fetched.map_err(lost)?,
            () = too_late => return Err(lost("its work did not arrive".into())),
        }
        let (owner, task) = (run.parent.bundle.clone(), run.task.id);
        let saving = blocking(move || {
            let changes = parcel.changes(&work, &inbox).map_err(|error| error.to_string())?;
            changes.save_for_task(&owner, task).map_err(|error| error.to_string())
        });
        let saved = saving.await.unwrap_or_else(|error| Err(error.to_string()));
        saved.map_err(|why| refuse_work(runner, &safe(child, &why)))
    }
}

fn refuse_work(runner: &str, why: &str) -> Fault {
    Fault::Ours(Stop::Failed(format!("the work from the runner {runner} cannot be taken: {why}")))
}
