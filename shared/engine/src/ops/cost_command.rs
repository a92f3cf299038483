//! `/cost`: what a chat and its descendants have spent.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use coddy_config::text::{clip, count, fenced, one_line};
use coddy_store::{Bundle, Event, StoreError, TaskRecord, Usage};
use futures_util::FutureExt;

use super::commands::Effect;
use crate::session::tasks::TaskView;
use crate::{Result, Session};

/// Those that used the most tokens. The others share a row.
const LISTED_RUNS: usize = 20;
const MAX_NAME_CHARS: usize = 40;

#[derive(Default)]
struct Row {
    name: String,
    usage: Usage,
    /// A request in it had no price, so its cost is too low.
    has_unpriced: bool,
}

pub(super) fn run(chat: &Arc<Session>, _: &str) -> Result<Effect> {
    let owner = chat.clone();
    // It reads every transcript of the tree.
    let reading = chat.engine.work.spawn_blocking(move || rows(&owner));
    let answer = async {
        match reading.await {
            Ok(Ok(rows)) => table(&rows),
            Ok(Err(error)) => fenced(&format!("The cost cannot be read: {error}")),
            Err(error) => fenced(&format!("The cost cannot be read: {error}")),
        }
    };
    Ok(Effect::Answer(answer.boxed()))
}

/// The chat's own row, and then its runs.
fn rows(chat: &Arc<Session>) -> Result<Vec<Row>, StoreError> {
    let mut own = Row { name: "this chat".into(), ..Row::default() };
    // From the log, which also has the runs whose folders were cleared away.
    let (mut tasks, mut unended) = (Vec::new(), BTreeSet::new());
    chat.feed.for_each(0..chat.cursor(), &mut |event, _| match event {
        Event::TaskStarted(id) => {
            unended.insert(*id);
        }
        Event::TaskEnded(task) => {
            if unended.remove(&task.id) {
                tasks.push((**task).clone());
            }
        }
        _ => {
            own.usage += event.usage().unwrap_or_default();
            own.has_unpriced |= is_unpriced(event);
        }
    })?;
    let view = TaskView::of(chat);
    tasks.extend(unended.into_iter().filter_map(|id| view.record(id).ok()));
    tasks.sort_by_key(|task| (Reverse(task.usage().total_tokens()), task.id));
    let mut runs = Vec::from_iter(tasks.iter().filter_map(|task| row_of(task, &chat.bundle)));
    if runs.len() > LISTED_RUNS {
        let others = runs.split_off(LISTED_RUNS);
        runs.push(sum(format!("{} more", others.len()), &others));
    }
    runs.insert(0, own);
    Ok(runs)
}

fn row_of(task: &TaskRecord, chat: &Bundle) -> Option<Row> {
    let run = task.agent.as_ref()?;
    let name = match &run.workflow {
        Some(workflow) => format!("{} workflow {}", task.id, workflow.name),
        None => format!("{} {}", task.id, run.name),
    };
    let has_unpriced = match run.usage.cost {
        Some(_) => holds_unpriced(&chat.child(run.session_id.clone())),
        None => run.usage.total_tokens() > 0 || run.turns > 0,
    };
    let name = clip(&one_line(&name), MAX_NAME_CHARS).into_owned();
    Some(Row { name, usage: run.usage, has_unpriced })
}

/// A run's record sums the prices that were known, and only transcripts tell of the others.
fn holds_unpriced(session: &Bundle) -> bool {
    let mut found = false;
    let is_unreadable = session.has_messages()
        && session.for_each_event(|event| found |= is_unpriced(&event)).is_err();
    found || is_unreadable || session.children().iter().any(holds_unpriced)
}

fn is_unpriced(event: &Event) -> bool {
    match event {
        // A server may report no tokens either.
        Event::Replied(reply) => reply.usage.cost.is_none() && !reply.model.is_empty(),
        _ => event.usage().is_some_and(|usage| usage.cost.is_none() && usage.total_tokens() > 0),
    }
}

fn sum(name: String, rows: &[Row]) -> Row {
    let has_unpriced = rows.iter().any(|row| row.has_unpriced);
    Row { name, usage: rows.iter().map(|row| row.usage).sum(), has_unpriced }
}

fn table(rows: &[Row]) -> String {
    let total = sum("total".into(), rows);
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0);
    let line = |name: &str, [input, cached, output, cost]: [String; 4]| {
        format!("{name:<width$}  {input:>6}  {cached:>6}  {output:>6}  {cost}")
    };
    let mut lines = vec![line("", ["input", "cached", "output", "cost"].map(String::from))];
    lines.extend(rows.iter().chain([&total]).map(|row| line(&row.name, row.cells())));
    let mut text = fenced(&lines.join("\n"));
    if total.has_unpriced {
        text += "\nSome requests went to a model with no known price. `models[].price` sets one \
                 for later requests.";
    }
    text
}

impl Row {
    fn cells(&self) -> [String; 4] {
        let Usage { input_tokens, output_tokens, cache_read_tokens, cost, .. } = self.usage;
        let cached = cache_read_tokens.saturating_mul(100).checked_div(input_tokens).unwrap_or(0);
        let cost = match (cost, self.has_unpriced) {
            (None, true) => "unknown".into(),
            (Some(cost), true) => format!("at least ${cost:.4}"),
            (cost, false) => format!("${:.4}", cost.unwrap_or(0.0)),
        };
        [count(input_tokens), format!("{cached}%"), count(output_tokens), cost]
    }
}
