//! What the threads of a search have found: bounded, and the same whichever thread ran first.

use std::collections::BTreeSet;
use std::fmt::Write;

use parking_lot::Mutex;

use super::walk::Missed;
use crate::{Capture, Context};

/// The most results that a search keeps, counting those that only go to the saved file.
pub const MAX_FINDINGS: usize = 10_000;

/// Keeps the items that sort first, each once.
pub struct Findings<T> {
    limit: usize,
    /// One more than the limit, which tells that there were too many.
    kept: Mutex<BTreeSet<T>>,
}

impl<T: Ord> Findings<T> {
    pub fn new(limit: usize) -> Self {
        Self { limit, kept: Mutex::default() }
    }

    /// False if the item sorts too late to be kept, as will every item after it.
    pub fn offer(&self, item: T) -> bool {
        let mut kept = self.kept.lock();
        if kept.len() > self.limit && kept.last().is_some_and(|last| item >= *last) {
            return false;
        }
        kept.insert(item);
        if kept.len() > self.limit + 1 {
            kept.pop_last();
        }
        true
    }

    /// In their order, and whether there were more.
    pub fn into_sorted(self) -> (Vec<T>, bool) {
        let mut items = Vec::from_iter(self.kept.into_inner());
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        (items, has_more)
    }

    /// One line for each item, or `nothing`, and then what the search has missed.
    pub fn report(
        self,
        nothing: &str,
        missed: Missed,
        max_lines: usize,
        context: &Context,
        line: impl Fn(&T) -> String,
    ) -> String {
        let (items, has_more) = self.into_sorted();
        let lines = String::from_iter(items.iter().map(|item| line(item) + "\n"));
        let shown =
            Capture::new(max_lines, context).cut(if items.is_empty() { nothing } else { &lines });
        with_notes(&shown, has_more.then_some(items.len()), missed)
    }
}

/// Adds what a search has missed. `capped_at` is the number of its results, if there were more.
pub fn with_notes(shown: &str, capped_at: Option<usize>, missed: Missed) -> String {
    let Missed { unreadable, untracked } = missed;
    let mut report = shown.trim_end_matches('\n').to_owned();
    if let Some(count) = capped_at {
        _ = write!(report, "\n[There are more than these {count}. Narrow the search.]");
    }
    if unreadable > 0 {
        _ = write!(report, "\n[Files or folders that could not be read: {unreadable}.]");
    }
    if untracked {
        report += "\n[This repository ignores whatever it does not track or list. To search another folder in it, give that as `path`.]";
    }
    report
}

impl Findings<String> {
    pub fn in_one_line(self) -> String {
        let mut items = Vec::from_iter(self.kept.into_inner());
        if let Some(one_too_many) = items.get_mut(self.limit) {
            *one_too_many = "and more".into();
        }
        items.join(", ")
    }
}
