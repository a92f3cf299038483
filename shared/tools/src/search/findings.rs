//! What the threads of a search have found: bounded, and the same whichever thread ran first.

use std::collections::BinaryHeap;
use std::fmt::Write;

use parking_lot::Mutex;

use crate::{Capture, Context};

/// The most results that a search keeps, counting those that only go to the saved file.
pub const MAX_FINDINGS: usize = 10_000;

/// Keeps the items that sort first.
pub struct Findings<T> {
    limit: usize,
    /// One more than the limit, which tells that there were too many.
    kept: Mutex<BinaryHeap<T>>,
}

impl<T: Ord> Findings<T> {
    pub fn new(limit: usize) -> Self {
        Self { limit, kept: Mutex::default() }
    }

    /// False if the item sorts too late to be kept, as will every item after it.
    pub fn offer(&self, item: T) -> bool {
        let mut kept = self.kept.lock();
        if kept.len() <= self.limit {
            kept.push(item);
            return true;
        }
        kept.peek_mut().filter(|last| item < **last).map(|mut last| *last = item).is_some()
    }

    /// One line for each item, or `nothing`, and then what the search has missed.
    pub fn report(
        self,
        nothing: &str,
        unreadable: usize,
        max_lines: usize,
        context: &Context,
        line: impl Fn(&T) -> String,
    ) -> String {
        let items = self.kept.into_inner().into_sorted_vec();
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
        report
    }
}

impl Findings<String> {
    pub fn in_one_line(self) -> String {
        let mut items = self.kept.into_inner().into_sorted_vec();
        if let Some(one_too_many) = items.get_mut(self.limit) {
            *one_too_many = "and more".into();
        }
        items.join(", ")
    }
}
