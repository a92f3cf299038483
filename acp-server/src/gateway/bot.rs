//! One bot: whom it listens to, and which chat each message and tap belongs to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use coddy_config::{BotSettings, Isolation};
use coddy_engine::Engine;
use tokio::sync::mpsc;

use super::Gateways;
use super::api::LONGEST_PAUSE;
use super::chat::{self, Signal};
use super::commands::is_urgent;
use super::service::{Batch, Kind, Place, Service, Update, UserId};
use super::state::{Letter, Record, State, Store};

/// Past this, the chat that was used longest ago is forgotten. Its session stays.
const MAX_CHATS: usize = 256;
pub const MAX_WAITING_LETTERS: usize = 200;
const MAX_WAITING_SIGNALS: usize = 256;

pub struct Bot {
    pub kind: &'static Kind,
    pub service: Box<dyn Service>,
    pub store: Store,
    pub engine: Arc<Engine>,
    pub cwd: PathBuf,
    pub gateways: Gateways,
}

/// The running chats by their keys. A chat ends when its sender is dropped.
type Chats = HashMap<String, mpsc::Sender<Signal>>;

impl Bot {
    pub async fn run(self: Arc<Self>) {
        let mut chats = Chats::new();
        self.gateways.stopping.run_until_cancelled(self.listen(&mut chats)).await;
    }

    async fn listen(self: &Arc<Self>, chats: &mut Chats) {
        let settings = self.settings();
        for (key, record) in self.store.read(|state| state.chats.clone()) {
            if record.owner.is_none_or(|owner| settings.admins.contains(&owner)) {
                self.signal(chats, key, Signal::Mail);
            }
        }
        loop {
            let position = self.store.read(|state| state.position.clone());
            match self.service.poll(position.as_deref()).await {
                Ok(batch) if batch.updates.is_empty() && batch.position == position => {}
                Ok(batch) => self.take(batch, chats),
                Err(error) => {
                    tracing::error!("{}: {error}; trying again in a minute", self.kind.name);
                    tokio::time::sleep(LONGEST_PAUSE).await;
                }
            }
        }
    }

    /// As they are now, so that the list of people needs no restart.
    pub fn settings(&self) -> BotSettings {
        self.engine.config().map(|config| (self.kind.settings)(&config).clone()).unwrap_or_default()
    }

    /// One write files the messages and moves the position past them.
    fn take(self: &Arc<Self>, batch: Batch, chats: &mut Chats) {
        let settings = self.settings();
        let signals: Vec<_> = self.store.update(|state| {
            state.position = batch.position;
            let updates = batch.updates.into_iter();
            let signals = updates.flat_map(|update| self.file(update, &settings, state)).collect();
            chats.retain(|key, _| state.chats.contains_key(key));
            signals
        });
        for (key, signal) in signals {
            self.signal(chats, key, signal);
        }
    }

    /// Returns what to tell which chats.
    fn file(
        &self,
        update: Update,
        settings: &BotSettings,
        state: &mut State,
    ) -> Vec<(String, Signal)> {
        let name = self.kind.name;
        match update {
            Update::Message { from, .. } if !settings.admins.contains(&from) => {
                tracing::info!("{name}: ignored user {from}, who is not in gateways.{name}.admins");
                Vec::new()
            }
            Update::Message { place, from, is_private, mut text } => {
                let isolation = (!is_private).then(|| settings.isolation_in(place.chat));
                let key = self.key(place, from, isolation);
                let owner = matches!(isolation, None | Some(Isolation::Individual)).then_some(from);
                self.enrol(state, &key, place, owner);
                let waiting = state.inbox.iter().filter(|letter| letter.key == key).count();
                // One place more, so that a full inbox can still be cancelled.
                if waiting >= MAX_WAITING_LETTERS + usize::from(is_urgent(&text)) {
                    return vec![(key, Signal::Overflow)];
                }
                self.engine.config_source().secrets().redact_in_place(&mut text);
                state.inbox.push(Letter { key: key.clone(), from: Some(from), text });
                vec![(key, Signal::Mail)]
            }
            Update::Tap(tap) => {
                let may_answer = |record: &Record| {
                    settings.admins.contains(&tap.from)
                        && record.place.chat == tap.chat
                        && record.owner.is_none_or(|owner| owner == tap.from)
                };
                let theirs = state.chats.iter().filter(|(_, record)| may_answer(record));
                theirs.map(|(key, _)| (key.clone(), Signal::Tap(tap.clone()))).collect()
            }
        }
    }

    /// A private chat has no isolation.
    fn key(&self, place: Place, user: UserId, isolation: Option<Isolation>) -> String {
        let (prefix, chat) = (self.kind.prefix, place.chat);
        let topic = place.topic.map(|topic| format!(":topic:{topic}")).unwrap_or_default();
        match isolation {
            None => format!("{prefix}:user:{user}{topic}"),
            Some(Isolation::Individual) => format!("{prefix}:chat:{chat}{topic}:user:{user}"),
            Some(Isolation::Shared) => format!("{prefix}:chat:{chat}{topic}"),
            Some(Isolation::Admin) => format!("{prefix}:chat:{chat}{topic}:admin"),
        }
    }

    fn enrol(&self, state: &mut State, key: &str, place: Place, owner: Option<UserId>) {
        if state.chats.contains_key(key) {
            return;
        }
        let oldest = state.chats.iter().min_by_key(|(_, record)| record.used_at);
        if let Some((oldest, _)) = oldest.filter(|_| state.chats.len() >= MAX_CHATS) {
            state.inbox.retain(|letter| letter.key != *oldest);
            state.chats.remove(&oldest.clone());
        }
        let (session, used_at) = (self.store.inherited_session(key), coddy_store::now());
        let record = Record { place, owner, session, used_at, ..Record::default() };
        state.chats.insert(key.into(), record);
    }

    fn signal(self: &Arc<Self>, chats: &mut Chats, key: String, signal: Signal) {
        chats.retain(|_, chat| !chat.is_closed());
        let chat = chats.entry(key).or_insert_with_key(|key| {
            let (sender, signals) = mpsc::channel(MAX_WAITING_SIGNALS);
            self.gateways.work.spawn(chat::run(self.clone(), key.clone(), signals));
            sender
        });
        // A chat that is this far behind will still find its mail, and a tap can be made again.
        let _ = chat.try_send(signal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gateway::api::Api;
    use crate::gateway::telegram::KIND;

    #[tokio::test]
    async fn chats_and_what_waits_for_each_are_bounded() {
        let (home, engine) = crate::testing::engine("");
        let (_silent, url) = crate::testing::listener().await;
        let settings = BotSettings { admins: vec![1], ..BotSettings::default() };
        let bot = Arc::new(Bot {
            kind: &KIND,
            service: (KIND.connect)(Api::at(&url), &settings),
            store: Store::open(home.path(), KIND.name).unwrap().unwrap(),
            engine,
            cwd: home.path().into(),
            gateways: Gateways::default(),
        });
        let mut state = State::default();
        let mut is_taken = |chat, text: &str| {
            let place = Place { chat, topic: None };
            let message = Update::Message { place, from: 1, is_private: false, text: text.into() };
            matches!(bot.file(message, &settings, &mut state)[..], [(_, Signal::Mail)])
        };
        assert!((0..200).all(|_| is_taken(0, "Hello")));
        assert_eq!(["Hello", "/cancel", "/cancel"].map(|it| is_taken(0, it)), [false, true, false]);
        assert!((1..=256).all(|chat| is_taken(chat, "Hello")));
        assert_eq!((state.chats.len(), state.inbox.len()), (256, 256));

        let mut chats = Chats::new();
        (0..257).for_each(|_| bot.signal(&mut chats, "a".into(), Signal::Mail));
        assert_eq!((chats["a"].max_capacity(), chats["a"].capacity()), (256, 0));
    }
}
