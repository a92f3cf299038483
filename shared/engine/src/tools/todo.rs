//! The todo list, which editors show as the agent's plan.

use coddy_config::text::{clip, one_line};
use coddy_store::{Event, Outcome, Todo, TodoStatus};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Unasked;
use crate::Session;
use crate::session::numbered_todos;
use crate::turn::Call;

const MAX_ITEMS: usize = 100;
const MAX_ITEM_CHARS: usize = 300;

/// Set the todo list that the user sees. For work of several steps.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TodoReplace {
    /// Lines of - [ ] to do, - [~] doing, - [x] done
    markdown: String,
}

impl Unasked for TodoReplace {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        save(self.markdown.lines().filter_map(item).collect(), &call.turn.session)
    }
}

/// Add a todo.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["status", "after_index"]))]
pub(super) struct TodoAdd {
    content: String,
    #[schemars(skip)]
    status: Option<TodoStatus>,
    #[serde(default, deserialize_with = "lenient::number")]
    after_index: Option<u64>,
}

impl Unasked for TodoAdd {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let plan = call.turn.session.notes.plan.lock().clone();
        save(self.add_to(plan)?, &call.turn.session)
    }
}

impl TodoAdd {
    fn add_to(self, mut plan: Vec<Todo>) -> Result<Vec<Todo>, String> {
        if self.content.trim().is_empty() {
            return Err("content is missing".into());
        }
        let place = self.after_index.map_or(usize::MAX, |it| (it as usize).saturating_add(1));
        let todo = Todo { content: tidy(&self.content), status: self.status.unwrap_or_default() };
        plan.insert(place.min(plan.len()), todo);
        Ok(plan)
    }
}

/// Change a todo.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["index"]))]
pub(super) struct TodoUpdate {
    #[serde(default, deserialize_with = "lenient::number")]
    index: Option<u64>,
    #[schemars(with = "Option<String>", extend("enum" = ["pending", "in_progress", "completed"]))]
    status: Option<TodoStatus>,
    #[serde(default, deserialize_with = "lenient::text")]
    content: Option<String>,
}

impl Unasked for TodoUpdate {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let mut plan = call.turn.session.notes.plan.lock().clone();
        let unknown = format!("index must name one of the {} items, counted from 0", plan.len());
        let item = self.index.and_then(|index| plan.get_mut(index as usize)).ok_or(unknown)?;
        item.status = self.status.unwrap_or(item.status);
        item.content = self.content.as_deref().map_or_else(|| item.content.clone(), tidy);
        save(plan, &call.turn.session)
    }
}

/// Read the todo list.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TodoRead {}

impl Unasked for TodoRead {
    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        Ok(show(&call.turn.session.notes.plan.lock()))
    }
}

fn save(plan: Vec<Todo>, session: &Session) -> Result<Outcome, String> {
    if plan.len() > MAX_ITEMS {
        return Err(format!("a todo list holds at most {MAX_ITEMS} items"));
    }
    session.record(Event::Plan(plan.clone()))?;
    session.notes.plan.lock().clone_from(&plan);
    Ok(show(&plan))
}

fn show(plan: &[Todo]) -> Outcome {
    Outcome::success(if plan.is_empty() {
        "The todo list is empty.".into()
    } else {
        numbered_todos(plan)
    })
}

/// A line of a Markdown list, with or without a checkbox.
fn item(line: &str) -> Option<Todo> {
    let text = line
        .trim()
        .trim_start_matches(|c: char| c.is_ascii_digit())
        .trim_start_matches(['-', '*', '+', '.', ')'])
        .trim();
    let (status, text) = match text.split_at_checked(3) {
        Some(("[x]" | "[X]", rest)) => (TodoStatus::Completed, rest),
        Some(("[~]" | "[>]" | "[-]", rest)) => (TodoStatus::InProgress, rest),
        Some(("[ ]", rest)) => (TodoStatus::Pending, rest),
        _ => (TodoStatus::Pending, text),
    };
    (!text.trim().is_empty() && !text.starts_with('#'))
        .then(|| Todo { content: tidy(text), status })
}

fn tidy(text: &str) -> String {
    clip(&one_line(text), MAX_ITEM_CHARS).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_added_after_the_one_named_or_last() {
        let mut plan = Vec::new();
        for (content, after_index) in [("a", Some(7)), ("c", None), ("b", Some(0))] {
            let added = TodoAdd { content: content.into(), status: None, after_index };
            plan = added.add_to(plan).unwrap();
        }
        assert_eq!(numbered_todos(&plan), "0. [ ] a\n1. [ ] b\n2. [ ] c");
    }

    #[test]
    fn a_list_is_read_however_it_is_marked() {
        let plan: Vec<_> =
            "# Plan\n- [x] read\n\n2. [~] edit\n* test".lines().filter_map(item).collect();
        assert_eq!(numbered_todos(&plan), "0. [x] read\n1. [~] edit\n2. [ ] test");
    }
}
