//! Which version of each file a session has seen, so that it overwrites nothing that it has not.
//!
//! It is read from the transcript, and so outlives the process.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_store::{Cursor, Event, Part, Refused, Seen, Sight};
use parking_lot::Mutex;

use super::line_ends::canonical;

/// For each session, and for the process. Past it, the record starts anew.
const MAX_FILES: usize = 100_000;
const ALL_LINES: Range<u32> = 1..u32::MAX;

/// The digest and author of the last write to each file, by any session of this process.
static WRITES: Mutex<BTreeMap<String, (String, Arc<str>)>> = Mutex::new(BTreeMap::new());

/// Leaves out what a model is not shown: the kind of line ends, and blanks after the last line.
pub(super) fn digest(text: &[u8]) -> String {
    coddy_store::digest(canonical(text).trim_ascii_end())
}

pub struct Ledger {
    /// How other sessions are told of this one.
    name: Arc<str>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cursor: Cursor,
    files: HashMap<String, Version>,
    /// The digests of attachments and of commands' output, any of which may be a whole file.
    texts: HashMap<String, Cursor>,
    /// The folder that the session's copy was made from, and the copy.
    copy: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
struct Version {
    digest: String,
    on_disk: String,
    lines: Vec<Range<u32>>,
    /// Where the model began to learn it.
    since: Cursor,
}

impl Ledger {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), state: Mutex::default() }
    }

    /// What the session was shown of a file in `original` counts for the same file in `copy`.
    pub fn work_in_copy(&self, original: PathBuf, copy: PathBuf) {
        self.state.lock().copy = Some((original, copy));
    }

    /// How far it has followed the transcript.
    pub fn cursor(&self) -> Cursor {
        self.state.lock().cursor
    }

    /// Takes the transcript's next event, which ends at `cursor`.
    pub fn follow(&self, event: &Event, cursor: Cursor) {
        let mut state = self.state.lock();
        state.cursor = cursor;
        match event {
            Event::Input(input) => {
                input.seen.iter().for_each(|seen| state.add(seen));
                for part in &input.parts {
                    if let Part::Attachment { text, .. } = part {
                        state.add_text(text);
                    }
                }
            }
            Event::CallEnded { outcome, .. } => match &outcome.seen {
                Some(seen) => state.add(seen),
                None if outcome.exit.is_some() => state.add_text(&outcome.text),
                None => {}
            },
            // A file written from a summary of it would lose what the summary left out.
            Event::Compacted(compacted) => state.forget(0..compacted.keep_from),
            Event::Rewound(rewound) if !rewound.are_back => state.forget(rewound.turns.clone()),
            Event::LeftOut(left) if left.what == Refused::Content => {
                state.forget(left.messages.clone())
            }
            _ => {}
        }
    }

    /// Why this session may not replace the text with `digest`, and what to do, if it may not.
    pub(super) fn objection(&self, path: &str, digest: &str, on_disk: &str) -> Option<String> {
        let state = self.state.lock();
        if state.shown_as_text(path, digest).is_some() {
            return None;
        }
        let known = state.files.get(path);
        let is_same = |known: &&Version| {
            known.digest == digest && (on_disk == digest || on_disk == known.on_disk)
        };
        if let Some(known) = known.filter(is_same) {
            let line = known.first_unread()?;
            return Some(format!(
                "you have read only a part of it. Read on from offset={line}, or use edit."
            ));
        }
        let writes = WRITES.lock();
        let writer = writes.get(path).filter(|(last, name)| last == digest && *name != self.name);
        let problem = match (known, writer) {
            (Some(_), Some((_, name))) => format!("{name} changed it since you read it"),
            (Some(_), None) => "it changed since you read it".into(),
            (None, Some((_, name))) => format!("{name} wrote it, and you have not read that"),
            (None, None) => "it exists, and what it holds now is not in your context".into(),
        };
        Some(format!("{problem}. Read it first, or use edit."))
    }

    /// Unlike a read, a change counts at once, also for the other calls of the same reply.
    pub(super) fn wrote(&self, seen: &Seen) {
        self.state.lock().add(seen);
        let mut writes = WRITES.lock();
        if writes.len() >= MAX_FILES {
            writes.clear();
        }
        writes.insert(seen.path.clone(), (seen.digest.clone(), self.name.clone()));
    }
}

impl State {
    fn add(&mut self, Seen { path, digest, on_disk, sight }: &Seen) {
        let path = &self.in_copy(Path::new(path)).unwrap_or_else(|| path.clone());
        let known = |digest: &str| self.files.get(path).filter(|known| known.digest == digest);
        let (lines, since) = match sight {
            Sight::Whole => (vec![ALL_LINES], self.cursor),
            Sight::Lines(more) => match known(digest) {
                Some(known) => {
                    let mut lines = known.lines.clone();
                    lines.push(more.clone());
                    lines.sort_by_key(|lines| lines.start);
                    lines.dedup();
                    (lines, known.since)
                }
                None => (vec![more.clone()], self.cursor),
            },
            Sight::EditOf(before) => {
                let read = known(before).filter(|known| known.first_unread().is_none());
                let since = self.shown_as_text(path, before).or(read.map(|known| known.since));
                // An edit must not pass for a reading of the rest.
                let Some(since) = since else { return };
                (vec![ALL_LINES], since)
            }
            Sight::MovedFrom(from) => return self.carry_over(from, path),
        };
        if self.files.len() >= MAX_FILES {
            self.files.clear();
        }
        let version = Version { digest: digest.clone(), on_disk: on_disk.clone(), lines, since };
        self.files.insert(path.clone(), version);
    }

    fn in_copy(&self, path: &Path) -> Option<String> {
        let (original, copy) = self.copy.as_ref().filter(|(_, copy)| !path.starts_with(copy))?;
        Some(copy.join(path.strip_prefix(original).ok()?).to_string_lossy().into())
    }

    /// What was known of a file, or of those in a folder, holds under the new name too.
    fn carry_over(&mut self, from: &str, to: &str) {
        let renamed = |(path, known): (&String, &Version)| {
            let rest = path.strip_prefix(from)?;
            let is_moved = rest.is_empty() || rest.starts_with(std::path::is_separator);
            is_moved.then(|| (format!("{to}{rest}"), known.clone()))
        };
        let moved = Vec::from_iter(self.files.iter().filter_map(renamed));
        self.files.extend(moved);
    }

    fn add_text(&mut self, text: &str) {
        if self.texts.len() >= MAX_FILES {
            self.texts.clear();
        }
        self.texts.insert(digest(text.as_bytes()), self.cursor);
    }

    /// Where the text was shown, unless the model has since come to know the file as another.
    fn shown_as_text(&self, path: &str, digest: &str) -> Option<Cursor> {
        let at = *self.texts.get(digest)?;
        let is_latest = |known: &Version| known.since < at || known.digest == digest;
        self.files.get(path).is_none_or(is_latest).then_some(at)
    }

    fn forget(&mut self, span: Range<Cursor>) {
        let stays = |end: Cursor| end <= span.start || end > span.end;
        self.files.retain(|_, known| stays(known.since));
        self.texts.retain(|_, at| stays(*at));
    }
}

impl Version {
    fn first_unread(&self) -> Option<u32> {
        let mut next = ALL_LINES.start;
        for lines in &self.lines {
            if lines.start <= next {
                next = next.max(lines.end);
            }
        }
        (next < ALL_LINES.end).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{Compacted, Outcome};

    use super::*;

    fn seen(path: &str) -> Seen {
        Seen { path: path.into(), digest: "d".into(), on_disk: "d".into(), sight: Sight::Whole }
    }

    #[test]
    fn a_full_ledger_starts_anew() {
        let mut state = State::default();
        (0..=MAX_FILES).for_each(|n| state.add(&seen(&n.to_string())));
        assert_eq!(state.files.len(), 1);
    }

    #[test]
    fn a_compaction_forgets_only_what_it_takes_out() {
        let ledger = Ledger::new("a");
        for (path, cursor) in [("old", 10), ("kept", 20)] {
            let outcome = Outcome { seen: Some(Box::new(seen(path))), ..Outcome::default() };
            ledger.follow(&Event::CallEnded { id: path.into(), outcome }, cursor);
        }
        let compacted = Compacted { keep_from: 10, ..Compacted::default() };
        ledger.follow(&Event::Compacted(Box::new(compacted)), 30);
        let may_write = |path| ledger.objection(path, "d", "d").is_none();
        assert_eq!(["old", "kept"].map(may_write), [false, true]);
    }
}
