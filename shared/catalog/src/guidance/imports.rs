//! `@path` in a project's instructions brings in another file of the repository.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};

use coddy_config::{canonical, without_dots};
use pulldown_cmark::{Event, Parser, Tag};

use super::page::{Page, Reader, has_extension};

const MAX_HOPS: usize = 4;
const MAX_PATH_BYTES: usize = 1_024;
/// Of the pages that arrive together. Each costs a look at the disk.
const MAX_MENTIONS: usize = 1_000;

/// Each page, followed by what it imports. No file comes twice, nor one that is `known`.
pub(super) fn expand(
    mut pages: Vec<Page>,
    reader: &mut Reader<'_>,
    known: &dyn Fn(&Path) -> bool,
) -> Vec<Page> {
    let mut seen = HashSet::new();
    pages.retain(|page| {
        let real = canonical(&page.path);
        !known(&real) && seen.insert(real)
    });
    let (mut all, mut mention_count) = (Vec::new(), 0);
    for page in pages {
        // Nearest first, so that a file is reached by its shortest way.
        let mut queue = VecDeque::from([(page, 0)]);
        while let Some((page, hops)) = queue.pop_front() {
            let imports = reader.is_projects(&page.path) && is_prose(&page.path);
            for mention in if imports { mentions(&page.text) } else { Vec::new() } {
                mention_count += 1;
                if mention_count == MAX_MENTIONS + 1 {
                    reader.problems.push(format!(
                        "imports from @{mention} in {} on are left out: only {MAX_MENTIONS} \
                         words with @ are looked up",
                        page.path.display()
                    ));
                }
                if mention_count > MAX_MENTIONS {
                    break;
                }
                let Some(path) = locate(&mention, &page.path, reader) else { continue };
                let real = canonical(&path);
                if known(&real) || seen.contains(&real) {
                    continue;
                }
                if let Err(cause) = admit(&path, &real, hops, reader) {
                    reader.refuse(&path, &cause);
                    continue;
                }
                queue.extend(reader.page(&real).map(|page| (page, hops + 1)));
                seen.insert(real);
            }
            all.push(page);
        }
    }
    all
}

fn admit(path: &Path, real: &Path, hops: usize, reader: &Reader<'_>) -> Result<(), String> {
    if !path.starts_with(reader.top) {
        return Err("it is imported from outside the repository; to have it read, list it in \
                    instructions.files"
            .into());
    }
    (reader.may_read)(path)?;
    // A remote's address can hold a password.
    let below = real.strip_prefix(reader.top).unwrap_or(real);
    if below.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
        return Err("it is git's own data".into());
    }
    if hops == MAX_HOPS {
        return Err(format!("imports may be {MAX_HOPS} files deep"));
    }
    Ok(())
}

/// In source code, `@` starts a decorator.
fn is_prose(path: &Path) -> bool {
    let extensions = ["md", "mdc", "mdx", "markdown", "txt"];
    path.extension().is_none() || extensions.iter().any(|it| has_extension(path, it))
}

/// The file that a mention names. Most that name none are people or packages.
fn locate(mention: &str, importer: &Path, reader: &Reader<'_>) -> Option<PathBuf> {
    let bare = mention.split('#').next()?.trim_end_matches(|c| ".,:;!?)]*_\"'".contains(c));
    let importers = [importer.to_owned(), canonical(importer)];
    let folders = importers.iter().filter_map(|importer| importer.parent());
    let paths = folders.flat_map(|folder| {
        [mention, bare].map(|name| match (name.strip_prefix("~/"), &reader.home.user) {
            (Some(rest), Some(user)) => user.join(rest),
            _ => folder.join(name),
        })
    });
    paths.map(|path| without_dots(&path)).find(|path| path.is_file())
}

/// The words that start with `@` outside code and comments, without it. `\ ` is a blank in one.
fn mentions(text: &str) -> Vec<String> {
    let starts_word = |&at: &usize| {
        text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || "(*".contains(c))
    };
    let starts = Vec::from_iter(text.match_indices('@').map(|(at, _)| at).filter(starts_word));
    if starts.is_empty() {
        return Vec::new();
    }
    let literal = literal_parts(text);
    let is_in_prose = |at: &usize| {
        let next = literal.partition_point(|part| part.end <= *at);
        !literal.get(next).is_some_and(|part| part.contains(at))
    };
    let word = |at: usize| {
        let rest = &text[at + 1..];
        let ends = |&(end, c): &(usize, char)| c.is_whitespace() && !rest[..end].ends_with('\\');
        let end = rest.char_indices().take(MAX_PATH_BYTES + 1).find(ends);
        let end = end.map_or(rest.len(), |(end, _)| end);
        (1..=MAX_PATH_BYTES).contains(&end).then(|| rest[..end].replace("\\ ", " "))
    };
    starts.into_iter().filter(is_in_prose).take(MAX_MENTIONS + 1).filter_map(word).collect()
}

/// In the order of the text.
fn literal_parts(text: &str) -> Vec<Range<usize>> {
    let parts = Parser::new(text).into_offset_iter().filter(|(event, part)| match event {
        Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => true,
        Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
            text[part.clone()].trim_start().starts_with("<!--")
        }
        _ => false,
    });
    parts.map(|(_, part)| part).collect()
}
