//! Which version of each file a session has seen, so that it overwrites nothing that it has not.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

/// For each session, and for the process. Past it, the record starts anew.
const MAX_FILES: usize = 100_000;

/// The last write of the file tools to each file, by any session of this process.
static WRITES: Mutex<BTreeMap<PathBuf, (Version, Arc<str>)>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq)]
struct Version(Option<SystemTime>, u64, u64);

impl From<&Metadata> for Version {
    fn from(file: &Metadata) -> Self {
        // Each of our writes makes a new inode, which tells apart two in one tick of the clock.
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(file);
        #[cfg(not(unix))]
        let inode = 0;
        Self(file.modified().ok(), file.len(), inode)
    }
}

pub struct Ledger {
    /// How other sessions are told of this one.
    name: Arc<str>,
    seen: Mutex<HashMap<PathBuf, Version>>,
}

impl Ledger {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), seen: Mutex::default() }
    }

    pub(super) fn saw(&self, path: &Path, file: &Metadata) {
        let mut seen = self.seen.lock();
        if seen.len() >= MAX_FILES {
            seen.clear();
        }
        seen.insert(path.to_owned(), file.into());
    }

    /// Why this session may not replace the file whole, if it may not.
    pub(super) fn unseen_change(&self, path: &Path, file: &Metadata) -> Option<String> {
        let (now, seen) = (Version::from(file), self.seen.lock().get(path).copied());
        let writer = WRITES
            .lock()
            .get(path)
            .filter(|(version, _)| *version == now)
            .map(|(_, name)| name.clone());
        match (seen, writer.filter(|name| *name != self.name)) {
            (Some(seen), _) if seen == now => None,
            (Some(_), Some(name)) => Some(format!("{name} changed it since you read it")),
            (Some(_), None) => Some("it changed since you read it".into()),
            (None, writer) => {
                writer.map(|name| format!("{name} wrote it, and you have not read that"))
            }
        }
    }

    pub(super) fn wrote(&self, path: &Path, before: Option<&Metadata>) {
        let Ok(file) = path.metadata() else { return };
        match before.filter(|before| self.unseen_change(path, before).is_some()) {
            // An edit must not pass for a reading of what others changed.
            Some(_) => _ = self.seen.lock().entry(path.to_owned()).or_insert(Version(None, 0, 0)),
            None => self.saw(path, &file),
        }
        let mut writes = WRITES.lock();
        if writes.len() >= MAX_FILES {
            writes.clear();
        }
        writes.insert(path.to_owned(), ((&file).into(), self.name.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_ledger_starts_anew() {
        let (ledger, file) = (Ledger::new("a"), Path::new(".").metadata().unwrap());
        (0..=MAX_FILES).for_each(|n| ledger.saw(n.to_string().as_ref(), &file));
        assert_eq!(ledger.seen.lock().len(), 1);
    }
}
