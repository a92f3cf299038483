//! One page of sessions, found without reading them all.
//!
//! `session.json` is written after the time that it states, so the file's own time is an upper
//! bound on it, also in a copy. Files are read from the newest until no other can make the page.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::thread;

use coddy_config::RealPath;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Bundle, SessionMeta, StoreError};

/// The coarsest file systems keep times to two seconds.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);
const MIN_FILES_PER_THREAD: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    pub cwd: Option<PathBuf>,
    /// Part of a title or an id, in any letter case.
    pub text: Option<String>,
    pub children: bool,
    /// The sessions of scheduled jobs.
    pub jobs: bool,
    pub offset: usize,
    pub limit: Option<usize>,
}

#[derive(Debug)]
pub struct Page {
    pub sessions: Vec<SessionMeta>,
    /// The offset of the next page, if there is one.
    pub next: Option<usize>,
    /// Of the files that were looked at. A damaged session hides no other.
    pub unreadable: Vec<StoreError>,
}

pub(super) fn page(bundles: &[Bundle], query: &Query) -> Page {
    let end = query.offset.saturating_add(query.limit.unwrap_or(usize::MAX));
    let filter = Filter::new(query);
    let mut by_bound = gather(bundles, |bundle| {
        Some((bundle.meta_written_at()?.checked_add(CLOCK_SLACK).ok()?, bundle))
    });
    by_bound.sort_unstable_by_key(|(bound, _)| Reverse(*bound));

    let (mut unread, mut found) = (by_bound.as_slice(), Vec::<(Timestamp, SessionMeta)>::new());
    let (mut batch, mut unreadable) = (end.saturating_add(1), Vec::new());
    while let Some((next_bound, _)) = unread.first() {
        // An archive may have set the files' times back, and then they tell nothing.
        let bounds_hold = found.iter().all(|(bound, meta)| meta.updated_at <= Some(*bound));
        let is_full = found.get(end).is_some_and(|(_, meta)| meta.updated_at > Some(*next_bound));
        if bounds_hold && is_full {
            break;
        }
        let (now, later) = unread.split_at(batch.min(unread.len()));
        for (bound, read) in gather(now, |(bound, bundle)| Some((*bound, filter.read(bundle)?))) {
            match read {
                Ok(meta) => found.push((bound, meta)),
                Err(error) => unreadable.push(error),
            }
        }
        found.sort_by_cached_key(|(_, meta)| (Reverse(meta.updated_at), meta.id.clone()));
        (unread, batch) = (later, batch.saturating_mul(4));
    }
    let next = (found.len() > end).then_some(end);
    let sessions = found.into_iter().take(end).skip(query.offset).map(|(_, meta)| meta).collect();
    Page { sessions, next, unreadable }
}

struct Filter<'a> {
    query: &'a Query,
    canonical_cwd: Option<PathBuf>,
    lowercase_text: Option<String>,
}

impl<'a> Filter<'a> {
    fn new(query: &'a Query) -> Self {
        let canonical_cwd = query.cwd.as_ref().and_then(|cwd| cwd.real_path().ok());
        Self { query, canonical_cwd, lowercase_text: query.text.as_deref().map(str::to_lowercase) }
    }

    /// `None` for a session that is not asked for, or has just been deleted.
    fn read(&self, bundle: &Bundle) -> Option<Result<SessionMeta, StoreError>> {
        let meta = match bundle.meta() {
            Ok(meta) => SessionMeta { id: bundle.id().clone(), ..meta },
            Err(error) => return (!error.is_not_found()).then_some(Err(error)),
        };
        let is_here =
            |cwd: &PathBuf| meta.cwd == *cwd || Some(&meta.cwd) == self.canonical_cwd.as_ref();
        let mentions = |text: &String| {
            let names = [meta.shown_title().unwrap_or_default(), meta.id.as_str()];
            names.iter().any(|name| name.to_lowercase().contains(text))
        };
        let is_listed = (self.query.children || !meta.subagent_run)
            && (self.query.jobs || meta.scheduler_job_id.is_none())
            && self.query.cwd.as_ref().is_none_or(is_here)
            && self.lowercase_text.as_ref().is_none_or(mentions)
            && (meta.shown_title().is_some() || bundle.has_messages());
        is_listed.then_some(Ok(meta))
    }
}

/// `filter_map`, on every core when there are many files to look at.
fn gather<'a, T: Sync, U: Send>(
    items: &'a [T],
    look: impl Fn(&'a T) -> Option<U> + Sync,
) -> Vec<U> {
    let look_at = |share: &'a [T]| share.iter().filter_map(&look).collect::<Vec<_>>();
    if items.len() < 2 * MIN_FILES_PER_THREAD {
        return look_at(items);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let shares = items.chunks(items.len().div_ceil(cores).max(MIN_FILES_PER_THREAD));
    thread::scope(|scope| {
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| look_at(share))).collect();
        let results = threads.into_iter().map(thread::ScopedJoinHandle::join);
        results.flat_map(|all| all.unwrap_or_else(|p| std::panic::resume_unwind(p))).collect()
    })
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::Sessions;

    #[test]
    fn pages_follow_the_stated_times_whatever_the_files_say() {
        let minute = |n: i64| Timestamp::from_second(1_700_000_000 + n * 60).unwrap();
        let file_times: [fn(i64) -> i64; 4] = [
            |n| n,                            // as written
            |n| 1000 - n,                     // copied, the oldest last
            |n| if n < 9 { 1000 } else { n }, // old ones renamed since
            |n| -1000 - n,                    // unpacked with times in the past
        ];
        for file_time in file_times {
            let dir = tempfile::tempdir().unwrap();
            let store = Sessions::at(dir.path().into());
            for n in 0..40 {
                let mut meta = SessionMeta::new(format!("s{n}").parse().unwrap(), "/w".into());
                (meta.title, meta.updated_at) = (Some(format!("Chat {n}")), Some(minute(n)));
                let bundle = store.chat(meta.id.clone());
                bundle.create(&meta).unwrap();
                let file = File::options().write(true).open(bundle.dir().join("session.json"));
                file.unwrap().set_modified(minute(file_time(n)).try_into().unwrap()).unwrap();
            }
            let list = |offset, text: Option<&str>| {
                let text = text.map(str::to_owned);
                let page = store.list(&Query { offset, limit: Some(2), text, ..Query::default() });
                let ids = page.sessions.iter().map(|meta| meta.id.as_str());
                (Vec::from_iter(ids).join(" "), page.next)
            };
            assert_eq!(list(0, None), ("s39 s38".into(), Some(2)));
            assert_eq!(list(2, None), ("s37 s36".into(), Some(4)));
            assert_eq!(list(38, None), ("s1 s0".into(), None));
            assert_eq!(list(10, Some("chat 2")), ("s2".into(), None));
        }
    }
}
