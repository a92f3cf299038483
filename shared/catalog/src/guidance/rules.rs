//! Rules: pages that apply always, to some files, or when a message names them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_config::Config;
use coddy_config::yaml::Node;
use globset::{GlobBuilder, GlobSet};

use super::page::{Page, Reader, has_extension};

/// The first of these that holds a rule is a folder's.
const PROJECT_FOLDERS: [&str; 5] =
    [".coddy/rules", ".agents/rules", ".cursor/rules", ".claude/rules", ".codex/rules"];
const MAX_DEPTH: usize = 8;
const MAX_PATTERNS: usize = 100;

pub(super) struct Rule {
    pub page: Page,
    pub when: When,
    /// Where its patterns start.
    base: PathBuf,
}

pub(super) enum When {
    Always,
    Touched(GlobSet),
    Mentioned,
}

impl Rule {
    pub fn is_named(&self, name: &str) -> bool {
        let names = [self.page.path.file_stem(), self.page.path.file_name()];
        names.iter().flatten().any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn matches(&self, file: &Path) -> bool {
        let When::Touched(patterns) = &self.when else { return false };
        file.strip_prefix(&self.base).is_ok_and(|relative| patterns.is_match(relative))
    }
}

/// `folders` lead from the repository's root down to the working folder.
pub(super) fn load(config: &Config, folders: &[&Path], reader: &mut Reader<'_>) -> Vec<Rule> {
    let mut listed = |dir: PathBuf| {
        let paths = reader.markdown_under(&dir, MAX_DEPTH).into_iter();
        let by_name = |path: PathBuf| Some((path.strip_prefix(&dir).ok()?.to_owned(), path));
        paths.filter_map(by_name).collect::<Vec<_>>()
    };
    let mut own: BTreeMap<_, _> = listed(config.home.dir.join("rules")).into_iter().collect();
    let mut paths = Vec::new();
    for &folder in folders {
        let mut candidates = PROJECT_FOLDERS.iter().map(|name| listed(folder.join(name)));
        for (name, path) in candidates.find(|found| !found.is_empty()).unwrap_or_default() {
            // The project's file replaces the home's of the same name.
            own.remove(&name);
            paths.push((path, folder));
        }
    }
    let own = own.into_values().filter_map(|path| Some((path, *folders.last()?)));
    let read = |(path, base): (PathBuf, &Path)| {
        let mut page = reader.page(&path)?;
        let when = when(&mut page).inspect_err(|cause| reader.refuse(&path, cause)).ok()?;
        Some(Rule { page, when, base: base.to_owned() })
    };
    own.chain(paths).filter_map(read).collect()
}

fn when(page: &mut Page) -> Result<When, String> {
    let Some(header) = page.take_header()? else { return Ok(When::Always) };
    let always = header.get("alwaysApply").and_then(Node::as_str);
    let is_always = always.is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let patterns: Vec<_> =
        ["globs", "paths"].iter().filter_map(|key| header.get(key)).flat_map(patterns).collect();
    match patterns.len() {
        _ if is_always => Ok(When::Always),
        0 if has_extension(&page.path, "mdc") => Ok(When::Mentioned),
        0 => Ok(When::Always),
        1..=MAX_PATTERNS => {
            let glob = |pattern: &String| {
                // As in .gitignore, a pattern without a slash matches at any depth.
                let anywhere = if pattern.contains('/') { "" } else { "**/" };
                GlobBuilder::new(&format!("{anywhere}{}", pattern.trim_start_matches("./")))
                    .literal_separator(true)
                    .build()
            };
            let globs: Result<Vec<_>, _> = patterns.iter().map(glob).collect();
            globs.and_then(GlobSet::new).map(When::Touched).map_err(|error| error.to_string())
        }
        _ => Err(format!("it has more than {MAX_PATTERNS} patterns")),
    }
}

/// A list, or text that is split at the commas outside braces.
fn patterns(value: &Node) -> Vec<String> {
    if let Node::List(items) = value {
        return items.iter().flat_map(patterns).collect();
    }
    let mut depth = 0;
    let pieces = value.as_str().unwrap_or_default().split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    pieces.map(str::trim).filter(|piece| !piece.is_empty()).map(str::to_owned).collect()
}
