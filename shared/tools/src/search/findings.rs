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

    /// One line for each item, or `nothing`, and then what the search has missed.
    pub fn report(
        self,
        nothing: &str,
        Missed { unreadable, untracked }: Missed,
        max_lines: usize,
        context: &Context,
        line: impl Fn(&T) -> String,
    ) -> String {
        let items = Vec::from_iter(self.kept.into_inner());
        let lines = String::from_iter(items.iter().take(self.limit).map(|item| line(item) + "\n"));
        let mut capture = Capture::new(max_lines, context);
        capture.push(if items.is_empty() { nothing } else { &lines }.as_bytes());
        let mut report = capture.finish().trim_end_matches('\n').to_owned();
        if items.len() > self.limit {
            _ = write!(report, "\n[There are more than these {}. Narrow the search.]", self.limit);
        }
        if unreadable > 0 {
            _ = write!(report, "\n[Files or folders that could not be read: {unreadable}.]");
        }
        if untracked {
            report += "\n[This repository ignores whatever it does not track or list. To search another folder in it, give that as `path`.]";
        }
        report
    }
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
