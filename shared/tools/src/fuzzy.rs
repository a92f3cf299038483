//! Completion: what a person may mean by the few letters that they have typed.

use std::path::Path;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};

const MAX_QUERY_CHARS: usize = 200;
/// A home folder or a disk's root must not hold up an answer for minutes.
const MAX_WALKED: usize = 300_000;

/// The best first, and of equals the earlier one. An empty query matches all.
pub fn best<T: AsRef<str>>(
    query: &str,
    candidates: impl Iterator<Item = T>,
    limit: usize,
) -> Vec<T> {
    let query = String::from_iter(query.chars().take(MAX_QUERY_CHARS));
    let pattern = Pattern::new(&query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let matches = pattern.match_list(candidates, &mut Matcher::new(Config::DEFAULT.match_paths()));
    matches.into_iter().take(limit).map(|(candidate, _score)| candidate).collect()
}

/// The files under `root` that git would not ignore, relative to it and the shortest first.
pub fn file_names(root: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).require_git(root.ancestors().any(|it| it.join(".git").exists()));
    let found = walk.filter_entry(|entry| entry.file_name() != ".git").build().take(MAX_WALKED);
    let files = found.flatten().filter(|it| it.file_type().is_some_and(|kind| !kind.is_dir()));
    let name = |file: ignore::DirEntry| Some(file.path().strip_prefix(root).ok()?.to_str()?.into());
    let mut names: Vec<String> = files.filter_map(name).collect();
    names.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_in_order_match_and_signs_mean_themselves() {
        let names = ["docs/remain.md", "src/main.rs", "!odd$.txt"];
        assert_eq!(best("MAIN", names.into_iter(), 5), ["src/main.rs", "docs/remain.md"]);
        assert_eq!(best("!o$", names.into_iter(), 5), ["!odd$.txt"]);
        assert_eq!(best("", names.into_iter(), 1), ["docs/remain.md"]);
    }
}
