//! What the memory run does with notes. It never asks, so it touches nothing else.

mod place;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};

use coddy_config::Mode;
use coddy_config::atomic::{self, Durability};
use coddy_config::text::{clip, one_line, without_bom};

pub use self::place::Place;
use crate::{Context, target};

const MAX_READ_BYTES: u64 = 64 << 10;
const SNIPPET_CHARS: usize = 1_200;
const MAX_LISTED: usize = 500;
const MAX_TITLE_CHARS: usize = 100;

pub fn search(query: &str, scope: Option<&str>, context: &Context) -> Result<String, String> {
    let roots = match scope {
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

pub fn list(place: &Place) -> io::Result<String> {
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

pub fn read(place: &Place) -> io::Result<String> {
    require_note(place)?;
    let mut bytes = Vec::new();
    target::open(&place.path())?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}

/// Without `relative_path` it replaces no note.
pub fn save(
    (title, body): (&str, &str),
    (scope, relative_path): (&str, Option<&str>),
    mode: Mode,
    context: &Context,
) -> Result<String, String> {
    let (title, limit) =
        (one_line(&clip(title, MAX_TITLE_CHARS)), context.config.memory.max_note_chars);
    if title.is_empty() || body.trim().is_empty() || body.chars().count() > limit {
        return Err(format!("a note needs a title, and a body of 1 to {limit} characters"));
    }
    let named = || title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-") + ".md";
    let name = relative_path.map_or_else(named, str::to_owned);
    let place = Place::parse(&format!("{scope}:{name}"), context)?;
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

pub fn make(place: &Place) -> io::Result<String> {
    atomic::create_private_dir(&place.path()).map(|()| format!("Made {place}."))
}

/// What is no note stays, and so does its folder.
pub fn delete(place: &Place) -> io::Result<String> {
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
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn notes_are_bounded_in_size_and_number() {
        let fixture = Fixture::new();
        let place = |path| Place::parse(path, &fixture.context).unwrap();
        let saved = save(("a", &"x".repeat(901)), ("global", None), Mode::Agent, &fixture.context);
        assert_eq!(saved, Err("a note needs a title, and a body of 1 to 900 characters".into()));

        fixture.file("../.coddy/memory/a.md", "x".repeat(70_000));
        assert_eq!(read(&place("global:a.md")).unwrap().len(), 64 << 10);

        (0..10_000).for_each(|n| drop(fixture.file(&format!("memory/note-{n}.md"), "")));
        assert_eq!(list(&place("project:")).unwrap().lines().count(), 500);
        assert_eq!(place("project:").walk().len(), 10_000);

        (0..9).for_each(|n| drop(fixture.file(&format!("../.coddy/memory/{n}.md"), "tabs")));
        let found = search("tabs", Some("global"), &fixture.context);
        assert_eq!(found.unwrap().matches("tabs").count(), 8);
    }
}
