//! The six tools of the memory run. They never ask, so they touch nothing but notes.

mod place;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};

use coddy_catalog::{Pace, Tool};
use coddy_config::Mode;
use coddy_config::atomic::{self, Durability};
use coddy_config::text::{clip, one_line, without_bom};
use coddy_store::Outcome;
use serde::Deserialize;

use self::place::Place;
use crate::{Context, lenient, parse_arguments, target};

const MAX_READ_BYTES: u64 = 64 << 10;
const SNIPPET_CHARS: usize = 1_200;
const MAX_LISTED: usize = 500;
const MAX_TITLE_CHARS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    path: String,
    query: String,
    title: String,
    body: String,
    #[serde(deserialize_with = "lenient::text")]
    scope: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    relative_path: Option<String>,
}

pub async fn run(
    tool: Tool,
    arguments: &str,
    mode: Mode,
    context: &Context,
) -> Result<Outcome, String> {
    let arguments: Arguments =
        parse_arguments(tool.name(), &context.config.secrets.redact(arguments))?;
    let work = move |context: &Context| {
        let at_path = |work: fn(&Place) -> io::Result<String>| {
            let place = Place::parse(&arguments.path, context)?;
            if tool.pace() == Pace::Change {
                place.check_change(mode == Mode::Agent)?;
            }
            work(&place).map_err(|error| format!("{place}: {error}"))
        };
        match tool {
            Tool::MemorySearch => search(&arguments, context),
            Tool::MemorySave => save(&arguments, mode, context),
            Tool::MemoryList => at_path(list),
            Tool::MemoryRead => at_path(read),
            Tool::MemoryMkdir => at_path(|place| make(place).map(|()| format!("Made {place}."))),
            _ => at_path(delete),
        }
    };
    Ok(Outcome::success(context.config.secrets.redact(&context.offload(work).await?)))
}

fn search(Arguments { query, scope, .. }: &Arguments, context: &Context) -> Result<String, String> {
    let roots = match scope.as_deref() {
        // A project's root that is refused must not hide the user's own notes.
        None | Some("both") => {
            ["project", "global"].iter().flat_map(|scope| Place::parse(scope, context)).collect()
        }
        Some(scope) => vec![Place::parse(scope, context)?],
    };
    let wanted = words(query);
    let hit = |place: Place| {
        let text = read(&place).ok().filter(|_| !context.cancel.is_cancelled())?;
        let name = place.to_string();
        let all = words(&format!("{} {text}", name.split_once(':')?.1));
        let shared = all.intersection(&wanted).count();
        (shared > 0).then(|| (Reverse(shared), format!("{name}\n{}", clip(&text, SNIPPET_CHARS))))
    };
    let mut hits: Vec<_> = roots.iter().flat_map(Place::walk).filter_map(hit).collect();
    hits.sort();
    let best = hits.into_iter().take(context.config.memory.max_search_hits).map(|(_, hit)| hit);
    Ok(or_none(best.collect(), "\n\n"))
}

fn words(text: &str) -> HashSet<String> {
    let all = text.split(|c: char| !c.is_alphanumeric());
    all.filter(|word| word.len() > 1).map(str::to_lowercase).collect()
}

fn list(place: &Place) -> io::Result<String> {
    let line = |it: &Place| format!("{it}{}", if it.path().is_dir() { "/" } else { "" });
    Ok(or_none(
        place
            .walk()
            .iter()
            .filter(|it| it.path() != place.path())
            .take(MAX_LISTED)
            .map(line)
            .collect(),
        "\n",
    ))
}

fn or_none(items: Vec<String>, between: &str) -> String {
    if items.is_empty() { "No notes.".into() } else { items.join(between) }
}

fn read(place: &Place) -> io::Result<String> {
    require_note(place)?;
    let mut bytes = Vec::new();
    target::open(&place.path())?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}

fn save(arguments: &Arguments, mode: Mode, context: &Context) -> Result<String, String> {
    let Arguments { title, body, scope, relative_path, .. } = arguments;
    let (title, limit) =
        (one_line(&clip(title, MAX_TITLE_CHARS)), context.config.memory.max_note_chars);
    if title.is_empty() || body.trim().is_empty() || body.chars().count() > limit {
        return Err(format!("a note needs a title, and a body of 1 to {limit} characters"));
    }
    let named = || title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-") + ".md";
    let name = relative_path.clone().unwrap_or_else(named);
    let place = Place::parse(&format!("{}:{name}", scope.as_deref().unwrap_or_default()), context)?;
    place.check_change(mode == Mode::Agent)?;
    if read(&place).is_ok_and(|old| old.chars().count() > limit + 2 * MAX_TITLE_CHARS) {
        return Err(format!("{place} is longer than a note that you may write; save a new one"));
    }
    let path = place.path();
    if relative_path.is_none() && path.exists() {
        return Err(format!("{place} exists: read it, and give relative_path to replace it"));
    }
    let write = || {
        require_note(&place)?;
        path.parent().map(atomic::create_private_dir).transpose()?;
        let text = format!("# {title}\n\n{}\n", body.trim());
        atomic::replace(&path, text.as_bytes(), Durability::Synced)
    };
    write().map(|()| format!("Saved {place}.")).map_err(|error| format!("{place}: {error}"))
}

fn make(place: &Place) -> io::Result<()> {
    atomic::create_private_dir(&place.path())
}

/// What is no note stays, and so does its folder.
fn delete(place: &Place) -> io::Result<String> {
    let found = place.walk();
    if place.is_root() || found.is_empty() {
        return Err(io::Error::other("it is a root, or no note"));
    }
    for path in found.iter().rev().map(Place::path) {
        if path.is_dir() {
            _ = fs::remove_dir(path);
        } else {
            fs::remove_file(path)?;
        }
    }
    Ok(format!("Deleted the notes at {place}."))
}

fn require_note(place: &Place) -> io::Result<()> {
    let other = || io::Error::other("a note is a .md or .txt file, and no instruction file");
    place.has_note_name().then_some(()).ok_or_else(other)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::Fixture;

    #[tokio::test]
    async fn notes_are_bounded_in_size_and_number() {
        let fixture = Fixture::new();
        let call = async |tool, arguments: Value| {
            run(tool, &arguments.to_string(), Mode::Agent, &fixture.context).await.map(|it| it.text)
        };
        let saved = call(Tool::MemorySave, json!({"title": "a", "body": "x".repeat(901)})).await;
        assert_eq!(saved, Err("a note needs a title, and a body of 1 to 900 characters".into()));

        fixture.file("../.coddy/memory/a.md", "x".repeat(70_000));
        let read = call(Tool::MemoryRead, json!({"path": "global:a.md"})).await;
        assert_eq!(read.unwrap().len(), 64 << 10);

        (0..10_000).for_each(|n| drop(fixture.file(&format!("memory/note-{n}.md"), "")));
        let listed = call(Tool::MemoryList, json!({"path": "project:"})).await.unwrap();
        assert_eq!(listed.lines().count(), 500);
        assert_eq!(Place::parse("project:", &fixture.context).unwrap().walk().len(), 10_000);

        (0..9).for_each(|n| drop(fixture.file(&format!("../.coddy/memory/{n}.md"), "tabs")));
        let found = call(Tool::MemorySearch, json!({"query": "tabs", "scope": "global"})).await;
        assert_eq!(found.unwrap().matches("tabs").count(), 8);
    }
}
