//! The todo list, which editors show as the agent's plan.

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line};
use coddy_store::{Event, Outcome, Todo, TodoStatus};
use coddy_tools::{lenient, parse_arguments};
use serde::Deserialize;

use crate::Session;
use crate::session::numbered_todos;

const MAX_ITEMS: usize = 100;
const MAX_ITEM_CHARS: usize = 300;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    markdown: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    content: Option<String>,
    status: Option<TodoStatus>,
    #[serde(deserialize_with = "lenient::number")]
    index: Option<u64>,
    #[serde(deserialize_with = "lenient::number")]
    after_index: Option<u64>,
}

pub(super) fn run(tool: Tool, arguments: &str, session: &Session) -> Result<Outcome, String> {
    let mut plan = session.notes.plan();
    if tool != Tool::TodoRead {
        change(&mut plan, tool, parse_arguments(tool.name(), arguments)?)?;
        if plan.len() > MAX_ITEMS {
            return Err(format!("a todo list holds at most {MAX_ITEMS} items"));
        }
        session.record(Event::Plan(plan.clone())).map_err(|error| error.to_string())?;
        session.notes.set_plan(&plan);
    }
    Ok(Outcome::success(if plan.is_empty() {
        "The todo list is empty.".into()
    } else {
        numbered_todos(&plan)
    }))
}

fn change(plan: &mut Vec<Todo>, tool: Tool, given: Arguments) -> Result<(), String> {
    let content = given.content.as_deref().map(tidy);
    match tool {
        Tool::TodoReplace => {
            *plan = given.markdown.ok_or("markdown is missing")?.lines().filter_map(item).collect()
        }
        Tool::TodoAdd => {
            let content = content.ok_or("content is missing")?;
            let place = given.after_index.map_or(usize::MAX, |it| (it as usize).saturating_add(1));
            let status = given.status.unwrap_or_default();
            plan.insert(place.min(plan.len()), Todo { content, status });
        }
        _ => {
            let unknown =
                format!("index must name one of the {} items, counted from 0", plan.len());
            let item = given.index.and_then(|index| plan.get_mut(index as usize)).ok_or(unknown)?;
            item.status = given.status.unwrap_or(item.status);
            item.content = content.unwrap_or_else(|| item.content.clone());
        }
    }
    Ok(())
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
            let given = Arguments { content: Some(content.into()), after_index, ..<_>::default() };
            change(&mut plan, Tool::TodoAdd, given).unwrap();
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
