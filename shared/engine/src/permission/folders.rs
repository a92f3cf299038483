//! The folders that a line removes, moves, copies or packs with all that is in them.

use std::path::{Component, Path, PathBuf};

use coddy_catalog::Tool;
use coddy_tools::shell::Listing;

/// Each with the tool whose rules its files come under.
pub(super) fn taken_whole(listing: &Listing) -> Vec<(Tool, &Path)> {
    let mut folders = Vec::new();
    for (tool, sources) in listing.commands.iter().filter_map(|command| sources(command)) {
        let is_source = |path: &&PathBuf| sources.iter().any(|word| may_name(word, path));
        for folder in listing.read.iter().filter(is_source).filter(|path| path.is_dir()) {
            if !folders.contains(&(tool, folder.as_path())) {
                folders.push((tool, folder.as_path()));
            }
        }
    }
    folders
}

fn sources(command: &str) -> Option<(Tool, Vec<&str>)> {
    let (program, rest) = command.split_once(' ')?;
    let (flags, mut operands): (Vec<_>, Vec<_>) =
        rest.split(' ').partition(|word| word.starts_with('-'));
    let has = |letters: &[char], long: &[&str]| {
        flags.iter().any(|it| long.contains(it) || !it.starts_with("--") && it.contains(letters))
    };
    let is_deep = has(&['r', 'R', 'a'], &["--recursive", "--archive"]);
    let packs = has(&['c'], &["--create"]) || rest.starts_with('c');
    let tool = match program {
        "mv" => Tool::Write,
        "rm" if is_deep => Tool::Write,
        "cp" | "rsync" | "scp" | "zip" if is_deep => Tool::Read,
        "tar" if packs => Tool::Read,
        _ => return None,
    };
    // The last one is where they go.
    if matches!(program, "mv" | "cp" | "rsync" | "scp") && !flags.contains(&"-t") {
        operands.pop();
    }
    Some((tool, operands))
}

fn may_name(word: &str, path: &Path) -> bool {
    let parts = Path::new(word.trim_start_matches('~')).components();
    let end: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
    word.contains(['*', '?', '[']) || word.ends_with("..") || path.ends_with(end)
}
