//! The files that spawns attach for their children. Siblings get one reading of each, in one
//! order, so that their requests start alike.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use coddy_config::text::clip;
use coddy_store::Outcome;
use coddy_tools::{Context, lenient};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::{Call, calls};

/// For one child.
const MAX_FILES: usize = 100;

/// For spawns that are still to come.
const MAX_KEPT_READINGS: usize = 128;
/// A file that is younger can change again and keep its time, on a coarse file system.
const SETTLES_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Attachments {
    wanted: Mutex<HashMap<String, Wanted>>,
    /// The names whose readings have outlasted a spawn, oldest first.
    kept: Mutex<VecDeque<String>>,
}

#[derive(Default)]
struct Wanted {
    /// By how many spawns.
    times: usize,
    /// How many of those have had it.
    served: usize,
    /// The file's length and time before it was read.
    stamp: Option<(u64, SystemTime)>,
    is_young: bool,
    read: Arc<OnceCell<Result<Arc<FileRead>, String>>>,
}

pub(crate) struct FileRead {
    /// As the call named it.
    pub name: String,
    pub path: Option<PathBuf>,
    pub outcome: Outcome,
}

#[derive(Clone)]
pub(crate) struct Attached {
    pub read: Arc<FileRead>,
    /// False for a file that only this child gets, beside others that its siblings get too.
    pub is_shared: bool,
}

impl Attachments {
    /// Counts the files of a spawn before any of its siblings starts.
    pub(super) fn expect_those_of(&self, arguments: &str) {
        #[derive(Deserialize)]
        struct Spawn {
            #[serde(deserialize_with = "lenient::list")]
            files: Vec<String>,
        }
        if let Ok(Spawn { files }) = serde_json::from_str(arguments) {
            self.expect(&files);
        }
    }

    pub fn expect(&self, files: &[String]) {
        let mut wanted = self.wanted.lock();
        distinct(files).for_each(|name| wanted.entry(name.to_owned()).or_default().times += 1);
    }

    /// After a call that may have changed them, later spawns read the files anew.
    pub(super) fn forget_contents(&self) {
        self.wanted.lock().values_mut().for_each(|wanted| wanted.read = Arc::default());
    }

    /// For a batch that lasts while files change: forgets the readings that may be out of date.
    pub fn refresh(&self, files: &[String], context: &Context) {
        for name in distinct(files) {
            let stamp_of = |name: &str| {
                let file = context.config.home.locate(name, context.workspace.root());
                let file = file.metadata().ok()?;
                Some((file.len(), file.modified().ok()?))
            };
            let stamp = stamp_of(name).or_else(|| stamp_of(lines_of(name)?.0));
            let is_young =
                |(_, time): &(u64, SystemTime)| time.elapsed().is_ok_and(|age| age < SETTLES_AFTER);
            let mut all = self.wanted.lock();
            let wanted = all.entry(name.to_owned()).or_default();
            if wanted.stamp != stamp || (wanted.is_young && wanted.read.initialized()) {
                (wanted.read, wanted.stamp) = (Arc::default(), stamp);
                wanted.is_young = stamp.as_ref().is_some_and(is_young);
            }
        }
    }

    /// For such a batch too: a spawn that was expected has had its files, or needs none.
    pub fn release(&self, files: &[String]) {
        let (mut all, mut kept) = (self.wanted.lock(), self.kept.lock());
        for name in distinct(files) {
            let Some(wanted) = all.get_mut(name) else { continue };
            wanted.served += 1;
            kept.retain(|other| other != name);
            if wanted.served >= wanted.times {
                all.remove(name);
            } else {
                kept.push_back(name.to_owned());
            }
        }
        let surplus = kept.len().saturating_sub(MAX_KEPT_READINGS);
        for name in kept.drain(..surplus) {
            all.entry(name).and_modify(|wanted| wanted.read = Arc::default());
        }
    }

    /// Those that most siblings want come first.
    pub async fn read(&self, files: &[String], call: &Call<'_>) -> Result<Vec<Attached>, String> {
        let count = distinct(files).count();
        if count > MAX_FILES {
            return Err(format!(
                "files has {count} entries, and the limit is {MAX_FILES}; name the rest in the prompt"
            ));
        }
        let mut wanted = Vec::from_iter(distinct(files).map(|name| {
            let mut all = self.wanted.lock();
            let Wanted { times, read, .. } = all.entry(name.to_owned()).or_default();
            (*times, name, read.clone())
        }));
        wanted.sort_by_key(|&(times, ..)| Reverse(times));
        let has_common = wanted.first().is_some_and(|&(times, ..)| times > 1);
        let mut attached = Vec::new();
        for (times, name, cell) in wanted {
            let read = cell.get_or_init(|| read(name, call)).await.clone();
            let read = read.map_err(|why| format!("cannot attach {}: {why}", clip(name, 200)))?;
            attached.push(Attached { read, is_shared: times > 1 || !has_common });
        }
        Ok(attached)
    }
}

fn distinct(files: &[String]) -> impl Iterator<Item = &str> {
    let names = files.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    BTreeSet::from_iter(names).into_iter()
}

async fn read(name: &str, call: &Call<'_>) -> Result<Arc<FileRead>, String> {
    let is_a_file = || call.context.workspace.root().join(name).is_file();
    let arguments = match lines_of(name).filter(|_| !is_a_file()) {
        None => json!({"path": name}),
        Some((path, first, None)) => json!({"path": path, "offset": first}),
        Some((path, first, Some(last))) if first <= last => {
            json!({"path": path, "offset": first, "limit": last - first + 1})
        }
        Some(_) => return Err("its range ends before it starts; write path:first-last".into()),
    };
    let (path, outcome) = calls::read_within(call, arguments.to_string()).await?;
    Ok(Arc::new(FileRead { name: name.to_owned(), path, outcome }))
}

/// The path, first line and last line of `path:10-40`, `path:10` or `path#L10-L40`.
fn lines_of(name: &str) -> Option<(&str, u64, Option<u64>)> {
    let (path, range) = name.rsplit_once([':', '#'])?;
    let line = |text: &str| text.trim().trim_start_matches('L').parse::<u64>().ok();
    let (first, last) = range.split_once('-').unwrap_or((range, ""));
    let last = if last.is_empty() { None } else { Some(line(last)?) };
    Some((path, line(first)?.max(1), last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_read_as_editors_and_forges_write_it() {
        for (name, expected) in [
            ("a.py:10-40", Some(("a.py", 10, Some(40)))),
            ("a.py#L10-L40", Some(("a.py", 10, Some(40)))),
            ("a.py:0-4", Some(("a.py", 1, Some(4)))),
            ("a.py:10", Some(("a.py", 10, None))),
            ("a.py:10-", Some(("a.py", 10, None))),
            ("C:\\src\\a.py", None),
            ("notes#draft-2.md", None),
            ("a.py", None),
        ] {
            assert_eq!(lines_of(name), expected, "{name}");
        }
    }
}
