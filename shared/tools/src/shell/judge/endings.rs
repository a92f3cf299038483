//! The kinds of file to which a search is limited, as by `grep -r --include='*.py'`.

use std::path::Path;

use super::is_listed;
use super::word::Word;

/// Whether the search may open `path`. Any filter but a plain `*.ext` counts as none.
pub(super) fn may_open(name: &str, arguments: &[Word], path: &Path) -> bool {
    let path = path.to_string_lossy();
    endings(name, arguments).is_none_or(|all| all.iter().any(|ending| path.ends_with(ending)))
}

fn endings<'a>(name: &str, arguments: &'a [Word]) -> Option<Vec<&'a str>> {
    let (filters, switches) = match name {
        "rg" => ("-g --glob", "FHILPSUcilnosuvwx"),
        "grep" | "egrep" | "fgrep" | "ggrep" => ("--include", "EFHILPRchilnoqrsvwx"),
        _ => return None,
    };
    let (mut words, mut endings) = (arguments.iter().map(|word| word.text.as_str()), Vec::new());
    while let Some(word) = words.next() {
        let (flag, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        if is_listed(filters, flag) {
            let ending = value.or_else(|| words.next())?.strip_prefix('*')?;
            let is_plain = ending.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
            endings.push(is_plain.then_some(ending)?);
        } else if is_listed("-e -A -B -C -m --exclude-dir", flag) {
            value.or_else(|| words.next());
        } else if let Some(letters) = word.strip_prefix('-') {
            // An unknown flag could widen the search, or take the filter for its value.
            let is_count = letters.ends_with(|c: char| c.is_ascii_digit());
            let is_known = |c: char| {
                switches.contains(c) || is_count && (c.is_ascii_digit() || "ABCm".contains(c))
            };
            letters.chars().all(is_known).then_some(())?;
        }
    }
    (!endings.is_empty()).then_some(endings)
}
