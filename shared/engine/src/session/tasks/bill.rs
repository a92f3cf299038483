//! Counts each request, as it is answered, for every run above it and for their chat.

use std::collections::BTreeMap;

use coddy_store::{Event, History, Spending, Usage};

use crate::Session;

pub(crate) fn count(session: &Session, event: &Event) {
    // The requests of a task that ends have been counted already.
    let Some(usage) = event.usage().filter(|_| !matches!(event, Event::TaskEnded(_))) else {
        return;
    };
    let chat = session.root();
    let mut shown = chat.tasks.shown_spending.lock();
    for run in session.runs() {
        run.task.spend(usage);
    }
    if let Some(shown) = &mut *shown {
        shown.total += usage;
        // The chat's own turn shows its total before its next request.
        if session.run().is_some() {
            chat.feed.show(Event::Spent(*shown));
        }
    }
}

/// Shows what a chat and all its descendants have spent.
pub(crate) fn show(chat: &Session, history: &History, context_limit: u64) {
    let unended = history.mail.unended.iter();
    let running: BTreeMap<_, _> =
        unended.filter_map(|&id| Some((id, chat.tasks.get(id)?))).collect();
    let mut total = history.usage(|id| match running.contains_key(&id) {
        true => Usage::default(),
        false => chat.tasks.folder.usage(id),
    });
    // Under the lock, or a request could be counted both here and by `count`.
    let mut shown = chat.tasks.shown_spending.lock();
    total += running.values().map(|task| task.spent()).sum();
    let spending = Spending { context_tokens: history.context_tokens, context_limit, total };
    chat.feed.show(Event::Spent(*shown.insert(spending)));
}
