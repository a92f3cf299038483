//! Searching and reading coddy's own documentation, which is part of the program.

use std::cmp::Reverse;

use coddy_config::text::clip;
use coddy_store::Outcome;
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Unasked;
use crate::turn::Call;

/// Each page's path and text.
const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));
const DEFAULT_HITS: u64 = 10;
const MAX_HITS: u64 = 30;
const MAX_QUERY_WORDS: usize = 16;
const MAX_HIT_CHARS: usize = 240;
const MAX_READ_BYTES: usize = 8 << 10;

/// Search coddy's own manual.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["limit"], "ignored" = ["lang"]))]
pub(super) struct DocsSearch {
    query: String,
    #[serde(default, deserialize_with = "lenient::positive")]
    limit: Option<u64>,
}

impl Unasked for DocsSearch {
    const SUBJECT: &str = "query";

    async fn run(self, _: &Call<'_>) -> Result<Outcome, String> {
        let limit = self.limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS);
        Ok(Outcome::success(search(&self.query, limit as usize)))
    }
}

/// Read a page of coddy's manual.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("ignored" = ["lang"]))]
pub(super) struct DocsRead {
    page: String,
    #[serde(default, deserialize_with = "lenient::positive")]
    offset: Option<u64>,
}

impl Unasked for DocsRead {
    const SUBJECT: &str = "page";

    async fn run(self, _: &Call<'_>) -> Result<Outcome, String> {
        read(&self.page, self.offset.unwrap_or(1) as usize).map(Outcome::success)
    }
}

/// The lines that hold most of the query's words, where a long word counts for more.
fn search(query: &str, limit: usize) -> String {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split_whitespace().take(MAX_QUERY_WORDS).collect();
    let mut hits = Vec::new();
    for (name, text) in PAGES {
        for (line, number) in text.lines().zip(1..) {
            let lowered = line.to_lowercase();
            let found = words.iter().filter(|word| lowered.contains(**word));
            let score: usize = found.map(|word| word.len()).sum();
            hits.extend((score > 0).then_some((score, name, number, line)));
        }
    }
    if hits.is_empty() {
        return format!("Nothing matches. The pages are: {}", names());
    }
    hits.sort_by_key(|&(score, .., line)| Reverse((score, line.starts_with('#'))));
    let best = hits.into_iter().take(limit);
    best.map(|(_, name, number, line)| format!("{name}:{number}: {}\n", clip(line, MAX_HIT_CHARS)))
        .collect()
}

/// No two pages share a last name, so `page` may be that name, a path or a link.
fn read(page: &str, first_line: usize) -> Result<String, String> {
    let wanted = page.split(['#', ':']).next().unwrap_or_default().trim().to_lowercase();
    let wanted = wanted.trim_end_matches(".md").rsplit('/').next();
    let (name, text) = PAGES
        .iter()
        .find(|(name, _)| name.rsplit('/').next() == wanted)
        .ok_or_else(|| format!("unknown page {:?}; the pages are: {}", clip(page, 80), names()))?;
    let mut shown = String::new();
    for (index, line) in text.lines().enumerate().skip(first_line - 1) {
        if shown.len() >= MAX_READ_BYTES {
            return Ok(format!("{shown}[The page goes on at offset {}.]", index + 1));
        }
        shown.extend([line, "\n"]);
    }
    if shown.is_empty() {
        return Err(format!("{name} has only {} lines", text.lines().count()));
    }
    Ok(shown)
}

fn names() -> String {
    PAGES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_the_offsets_gives_each_page_whole() {
        assert!(!PAGES.is_empty());
        for (name, text) in PAGES {
            let mut whole = read(name, 1).unwrap();
            while let Some((shown, next)) = whole.rsplit_once("[The page goes on at offset ") {
                let next = next.trim_end_matches(".]").parse().unwrap();
                whole = format!("{shown}{}", read(name, next).unwrap());
            }
            assert!(whole.lines().eq(text.lines()), "{name}");
        }
    }
}
