//! Tells the coddy that sent a child what the child does, and passes its answers on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_store::{Card, ChangeSet, Choice, Cursor, Event, Grant, Outcome, Stop};
use coddy_tools::landing::blocking;
use coddy_tools::parcel::{Revision, Store};
use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::arrival::Arrived;
use crate::runs::RunHandle;
use crate::runs::delegation::line::Line;
use crate::runs::delegation::message::{Ask, Ended, Message};
use crate::{Answer, Approver, Numbered, Session, Subscription};

pub(super) struct Reporter<'a> {
    deputy: &'a Arc<Session>,
    /// The prompts of the child, and notices for the user.
    stage: Subscription,
    /// The user's checkout, and the folders here that stand for it.
    project: PathBuf,
    stand_ins: Vec<PathBuf>,
    _approver: Approver,
}

impl<'a> Reporter<'a> {
    pub fn new(deputy: &'a Arc<Session>, project: PathBuf, checkout: PathBuf) -> Self {
        let (stage, _approver) = (deputy.subscribe(0), deputy.desk.attach_approver());
        Self { deputy, stage, project, stand_ins: vec![checkout], _approver }
    }

    /// The error is why the child did not begin, or why the other end is gone.
    pub async fn follow(
        &mut self,
        run: &RunHandle,
        arrived: oneshot::Receiver<Arrived>,
        line: &mut Line,
    ) -> Result<(), String> {
        let arrived = tokio::select! {
            arrived = arrived => arrived,
            // Before a child has begun, its parent only ever hangs up.
            heard = line.next() => return heard.map(drop),
        };
        let Ok((child, from)) = arrived else {
            run.task.finished().await;
            return Err(run.task.record().error.unwrap_or(super::SHUTTING_DOWN.into()));
        };
        let about = run.task.record().agent.unwrap_or_default();
        self.stand_ins.extend(about.worktree);
        let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
        line.send(Message::Begun { machine, model: about.model }).await?;
        let mut events = child.subscribe(from);
        loop {
            tokio::select! {
                biased;
                message = line.next() => self.take(message?, &child, run)?,
                batch = events.next() => self.send_events(batch?, line).await?,
                batch = self.stage.next() => self.send_prompts(batch?, line).await?,
                () = run.task.finished() => break,
            }
        }
        while let Some(batch) = events.next().now_or_never() {
            self.send_events(batch?, line).await?;
        }
        while let Some(batch) = self.stage.next().now_or_never() {
            self.send_prompts(batch?, line).await?;
        }
        self.hand_in(run, line).await
    }

    fn take(&self, message: Message, child: &Session, run: &RunHandle) -> Result<(), String> {
        match message {
            Message::Consent(consent) => super::heed(self.deputy, consent),
            Message::Answer { id, refusal } => {
                let answer =
                    refusal.map_or(Answer::Chosen(Choice::Allow.id().into()), Answer::Failed);
                self.deputy.desk.answer(&format!("{}:{id}", child.id()), answer);
            }
            Message::Mail(message) => _ = child.turns.post(child, message, true),
            Message::Stop => run.task.stop.cancel(),
            _ => return Err("the parent spoke out of turn".into()),
        }
        Ok(())
    }

    async fn send_events(&self, batch: Vec<Numbered>, line: &Line) -> Result<(), String> {
        let stored = batch.into_iter().filter(|it| it.event.is_stored());
        let mut events: Vec<(Event, Cursor)> =
            stored.map(|it| (Arc::unwrap_or_clone(it.event), it.cursor)).collect();
        for (event, _) in &mut events {
            match event {
                Event::CallStarted { card, .. } => self.as_at_home(card),
                Event::CallEnded { outcome, .. } => {
                    outcome.diff.iter_mut().for_each(|it| self.move_home(&mut it.path))
                }
                _ => {}
            }
        }
        if events.is_empty() { Ok(()) } else { line.send(Message::Events(events)).await }
    }

    async fn send_prompts(&self, batch: Vec<Numbered>, line: &Line) -> Result<(), String> {
        let of_call = |id: &str| id.split_once(':').map_or(id, |(_, call)| call).to_owned();
        for Numbered { event, .. } in batch {
            let message = match Arc::unwrap_or_clone(event) {
                Event::Asked(mut request) => {
                    let is_sandboxed = request.offers(&Grant::SandboxedCopies);
                    self.as_at_home(&mut request.card);
                    request.preview.iter_mut().for_each(|it| self.move_home(&mut it.path));
                    let (card, reason, preview) = (request.card, request.reason, request.preview);
                    Message::Ask(Box::new(Ask {
                        id: of_call(&request.id),
                        card,
                        reason,
                        preview,
                        is_sandboxed,
                    }))
                }
                Event::Settled { id, allowed: true, .. } => Message::Settled(of_call(&id)),
                Event::RelayEnded { id, ok, ran } => {
                    let outcome =
                        ran.unwrap_or_else(|| Box::new(Outcome { ok, ..Outcome::default() }));
                    Message::CallEnded { id: of_call(&id), outcome }
                }
                Event::Notice(words) => Message::Notice(words),
                _ => continue,
            };
            line.send(message).await?;
        }
        Ok(())
    }

    /// A person knows a file by its path on their own machine.
    fn as_at_home(&self, card: &mut Card) {
        card.location.iter_mut().for_each(|it| self.move_home(&mut it.path));
    }

    fn move_home(&self, path: &mut PathBuf) {
        let below =
            self.stand_ins.iter().find_map(|top| path.strip_prefix(top).ok().map(Path::to_owned));
        if let Some(below) = below {
            *path = self.project.join(below);
        }
    }

    async fn hand_in(&self, run: &RunHandle, line: &mut Line) -> Result<(), String> {
        let (task, config) = (run.task.record(), self.deputy.config()?);
        let (owner, id) = (self.deputy.bundle.clone(), task.id);
        let packing = blocking(move || {
            let changes =
                ChangeSet::of_task(&owner, id)?.ok_or("it could not be read from its copy")?;
            let store = Store::new(&config).map_err(|error| error.to_string())?;
            let work = Revision::all_of(&changes, &store).map_err(|error| error.to_string())?;
            Ok::<_, String>((work, store))
        });
        let (work, store) = match packing.await.map_err(|error| error.to_string())? {
            Ok((work, store)) => (Ok(work), Some(store)),
            Err(why) => (Err(why), None),
        };
        let stop = run.task.result.get().map(|result| result.stop.clone());
        let about = task.agent.unwrap_or_default();
        let evidence = about.evidence.unwrap_or_default();
        let ended = Ended {
            stop: stop.unwrap_or_else(|| Stop::Failed(task.error.unwrap_or_default())),
            verification: evidence.verification,
            facts: evidence.notes.latest,
            notes: about.notes.into_iter().chain(run.notes.clone()).collect(),
            model: about.model,
            work,
        };
        let has_contents = ended.work.iter().flatten().any(|it| it.digest().is_some());
        line.send(Message::Ended(Box::new(ended))).await?;
        let Some(store) = store.filter(|_| has_contents) else { return Ok(()) };
        // An answer or a stop may have crossed the end.
        while let Some(heard) = self.deputy.closing.run_until_cancelled(line.next()).await {
            if let Message::Want(digests) = heard? {
                return line.supply(&digests, &store).await;
            }
        }
        Ok(())
    }
}
