//! A session's events on their way from the turn to whoever reads them.
//!
//! The transcript is the queue. A reader is only a cursor into it, served from a small window
//! in memory or else from the file, so a slow reader holds up nothing and grows nothing.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use coddy_store::{Bundle, Cursor, Entry, Event, StoreError, TaskId, Transcript};
use parking_lot::Mutex;
use tokio::sync::watch;

const WINDOW_BYTES: u64 = 128 << 10;

#[derive(Debug, Clone)]
pub struct Numbered {
    pub event: Arc<Event>,
    /// The cursor from which to go on after this event.
    pub cursor: Cursor,
}

impl From<Entry> for Numbered {
    fn from(entry: Entry) -> Self {
        Self { event: Arc::new(entry.event), cursor: entry.end }
    }
}

/// The stretch of its parent's log that a fork's conversation starts with. It is read from there
/// and never copied: a transcript only grows, so it stays as it was when the parent compacts.
pub(crate) struct Inherited {
    pub feed: Arc<Feed>,
    pub span: Range<Cursor>,
}

pub(crate) struct Feed {
    bundle: Bundle,
    inherited: Option<Inherited>,
    /// Keeps appends and repairs in order. Readers never wait for it.
    writer: Mutex<Option<Transcript>>,
    state: Mutex<State>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    end: Cursor,
    window: VecDeque<Numbered>,
    window_start: Cursor,
    /// The latest unstored event on each topic, with its version.
    latest: BTreeMap<Topic, (u64, Arc<Event>)>,
    version: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Settings,
    Commands,
    Task(TaskId),
    Spending,
    /// A session runs one foreground command at a time.
    Output,
}

impl Feed {
    pub fn new(bundle: Bundle, inherited: Option<Inherited>) -> Self {
        Self {
            bundle,
            inherited,
            writer: Mutex::default(),
            state: Mutex::default(),
            changed: watch::Sender::new(()),
        }
    }

    pub fn end(&self) -> Cursor {
        self.state.lock().end
    }

    pub fn append(&self, event: &Arc<Event>) -> Result<(), StoreError> {
        let mut writer = self.writer.lock();
        let written = self.opened(&mut writer)?.append(event)?;
        let mut state = self.state.lock();
        if written.start != state.end {
            state.skip_to(written.start);
        }
        state.end = written.end;
        state.window.push_back(Numbered { event: event.clone(), cursor: written.end });
        while state.window.len() > 1 && state.end - state.window_start > WINDOW_BYTES {
            state.window_start = state.window.pop_front().map_or(state.end, |first| first.cursor);
        }
        state.forget_progress(event);
        self.changed.send_replace(());
        Ok(())
    }

    /// For a caller that is about to append under a lock of its own.
    pub fn open(&self) -> Result<(), StoreError> {
        self.opened(&mut self.writer.lock()).map(drop)
    }

    /// In place of `append`, for a session that stores no events.
    pub fn pass_over(&self, event: &Event) {
        self.state.lock().forget_progress(event);
    }

    /// Shows an event that the next one of its kind replaces. A reader may never see it.
    pub fn show(&self, event: Event) {
        let topic = match &event {
            Event::TaskProgress(task) => Topic::Task(task.id),
            Event::SettingsChanged => Topic::Settings,
            Event::CommandsChanged => Topic::Commands,
            Event::Printed(_) => Topic::Output,
            _ => Topic::Spending,
        };
        let mut state = self.state.lock();
        state.version += 1;
        let version = state.version;
        state.latest.insert(topic, (version, Arc::new(event)));
        self.changed.send_replace(());
    }

    /// Becomes the writer: drops a torn last line or damage after `from`, and takes in what other
    /// processes appended. After damage it returns where the original is kept.
    pub fn take_over(&self, from: Cursor) -> Result<Option<PathBuf>, StoreError> {
        let mut writer = self.writer.lock();
        let transcript = self.opened(&mut writer)?;
        let (original, end) = (transcript.drop_damage(from)?, transcript.drop_torn_line()?);
        if original.is_some() {
            self.state.lock().skip_to(end);
        }
        if end < self.end() && self.bundle.has_messages() {
            return Err(StoreError::Shortened { path: self.bundle.transcript_path() });
        }
        self.extend_to(end);
        Ok(original)
    }

    /// The next events after `from`; empty at the end.
    pub fn read(&self, from: Cursor) -> Result<Vec<Numbered>, StoreError> {
        let state = self.state.lock();
        if from >= state.window_start.min(state.end) {
            let first = state.window.partition_point(|entry| entry.cursor <= from);
            return Ok(state.window.range(first..).cloned().collect());
        }
        drop(state);
        let events = self.read_stored(from)?;
        let is_lost = || !self.bundle.goes_on_after(from) || self.bundle.is_damaged_after(from);
        if events.is_empty() && is_lost() {
            return Err(StoreError::Shortened { path: self.bundle.transcript_path() });
        }
        Ok(events)
    }

    /// The places of what a fork inherits. Those of its own events count on from their end. In
    /// any other session, a place is a cursor.
    pub fn inherited(&self) -> Range<Cursor> {
        self.inherited.as_ref().map_or(0..0, |inherited| inherited.span.clone())
    }

    /// Where the long output is saved that the inherited events refer to.
    pub fn inherited_spill_dirs(&self) -> Vec<PathBuf> {
        let Some(Inherited { feed, .. }) = &self.inherited else { return Vec::new() };
        let mut folders = feed.inherited_spill_dirs();
        folders.push(feed.bundle.spill_dir());
        folders
    }

    /// Hands over each event within these places, as far as there are any, and where it ends.
    pub fn for_each(
        &self,
        places: Range<Cursor>,
        take: &mut dyn FnMut(&Event, Cursor),
    ) -> Result<(), StoreError> {
        if let Some(Inherited { feed, span }) = &self.inherited {
            feed.for_each(places.start.max(span.start)..places.end.min(span.end), take)?;
        }
        let base = self.inherited().end;
        let mut own = places.start.saturating_sub(base)..places.end.saturating_sub(base);
        while !own.is_empty() {
            let events = self.read(own.start)?;
            for each in events.iter().take_while(|each| each.cursor <= own.end) {
                take(&each.event, base + each.cursor);
            }
            own.start = events.last().map_or(own.end, |last| last.cursor);
        }
        Ok(())
    }

    /// Like `read`, but asks the disk, which may be ahead of this process.
    pub fn read_stored(&self, from: Cursor) -> Result<Vec<Numbered>, StoreError> {
        let entries = self.bundle.read(from)?;
        self.extend_to(entries.last().map_or(0, |last| last.end));
        Ok(entries.into_iter().map(Numbered::from).collect())
    }

    fn opened<'a>(
        &self,
        writer: &'a mut Option<Transcript>,
    ) -> Result<&'a mut Transcript, StoreError> {
        let transcript = writer.take().map_or_else(|| self.bundle.open_transcript(), Ok)?;
        Ok(writer.insert(transcript))
    }

    fn extend_to(&self, end: Cursor) {
        let mut state = self.state.lock();
        if end > state.end {
            state.skip_to(end);
            self.changed.send_replace(());
        }
    }
}

impl State {
    fn forget_progress(&mut self, event: &Event) {
        if let Event::TaskEnded(task) = event {
            self.latest.remove(&Topic::Task(task.id));
        }
    }

    /// What lies before `cursor` is only on the disk.
    fn skip_to(&mut self, cursor: Cursor) {
        self.window.clear();
        (self.window_start, self.end) = (cursor, cursor);
    }
}

pub struct Subscription {
    feed: Arc<Feed>,
    changed: watch::Receiver<()>,
    cursor: Cursor,
    seen_version: u64,
}

impl Subscription {
    pub(crate) fn new(feed: Arc<Feed>, cursor: Cursor) -> Self {
        Self { changed: feed.changed.subscribe(), feed, cursor, seen_version: 0 }
    }

    /// Waits for events, and returns those that are there. Cancel-safe.
    pub async fn next(&mut self) -> Result<Vec<Numbered>, StoreError> {
        loop {
            self.changed.mark_unchanged();
            let mut events = self.feed.read(self.cursor)?;
            self.add_last_output(&mut events);
            self.cursor = events.last().map_or(self.cursor, |last| last.cursor);
            self.add_latest(&mut events);
            if !events.is_empty() {
                return Ok(events);
            }
            // The sender lives in the feed, which this subscription keeps alive.
            let _ = self.changed.changed().await;
        }
    }

    /// The last of a command's output goes before the end of its call.
    fn add_last_output(&self, events: &mut Vec<Numbered>) {
        if let Some((_, event)) = self.feed.state.lock().latest.get(&Topic::Output)
            && let Event::Printed(printed) = &**event
            && let Some(end) = events.iter().position(
                |each| matches!(&*each.event, Event::CallEnded { id, .. } if *id == printed.id),
            )
        {
            let cursor = events[..end].last().map_or(self.cursor, |before| before.cursor);
            events.insert(end, Numbered { event: event.clone(), cursor });
        }
    }

    /// Unstored events follow every stored one, so they never speak of a call not yet announced.
    fn add_latest(&mut self, events: &mut Vec<Numbered>) {
        let state = self.feed.state.lock();
        if self.cursor >= state.end && self.seen_version < state.version {
            let fresh = state.latest.values().filter(|(version, _)| *version > self.seen_version);
            events.extend(
                fresh.map(|(_, event)| Numbered { event: event.clone(), cursor: self.cursor }),
            );
            self.seen_version = state.version;
        }
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{SessionId, SessionMeta, Sessions, Spending};

    use super::*;

    fn feeds() -> (tempfile::TempDir, [Arc<Feed>; 2]) {
        let dir = tempfile::tempdir().unwrap();
        let bundle = Sessions::at(dir.path().into()).chat(SessionId::mint());
        bundle.create(&SessionMeta::new(bundle.id().clone(), "/".into())).unwrap();
        (dir, [(); 2].map(|()| Arc::new(Feed::new(bundle.clone(), None))))
    }

    #[tokio::test]
    async fn a_reader_at_any_pace_gets_every_event_once_from_either_of_two_writers() {
        let (_dir, writers) = feeds();
        let mut random = fastrand::Rng::with_seed(7);
        let mut reader = Subscription::new(writers[0].clone(), 0);
        let (mut written, mut read) = (String::new(), String::new());
        for round in 0..200 {
            for last in (0..random.usize(1..20)).rev() {
                let text = format!("{round} ").repeat(random.usize(1..4000));
                let writer = &writers[usize::from(last > 0 && random.u8(..10) == 0)];
                written.push_str(&text);
                writer.append(&Arc::new(Event::Text(text))).unwrap();
            }
            assert!(writers[0].end() - writers[0].state.lock().window_start <= WINDOW_BYTES);
            while (round == 199 || random.bool()) && read.len() < written.len() {
                for numbered in reader.next().await.unwrap() {
                    if let Event::Text(text) = &*numbered.event {
                        read.push_str(text);
                    }
                }
            }
        }
        assert!(read == written);
    }

    #[tokio::test]
    async fn only_the_latest_unstored_event_is_delivered() {
        let (_dir, [feed, _]) = feeds();
        let spent =
            |context_tokens| Event::Spent(Spending { context_tokens, ..Spending::default() });
        (1..=3).for_each(|tokens| feed.show(spent(tokens)));
        let events = Subscription::new(feed, 0).next().await.unwrap();
        assert_eq!(events.iter().map(|each| &*each.event).collect::<Vec<_>>(), [&spent(3)]);
    }
}
