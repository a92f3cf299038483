//! The scripts that a project's hooks name. An approval covers them with the file.

use std::path::{Path, PathBuf};

use coddy_config::Home;
use sha2::{Digest, Sha256};

use super::Hook;
use crate::file;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;
/// Of one file. They are read at every turn, even before the file is approved.
pub(super) const MAX_SCRIPTS: usize = 200;
const EXTENSIONS: [&str; 14] =
    ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "cmd", "bat"];

/// Stops at one more than the limit.
pub(super) fn named_by<'a>(hooks: impl IntoIterator<Item = &'a Hook>, root: &Path) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    for text in hooks.into_iter().flat_map(texts) {
        let words = words(&Hook::with_project_dir(text, "."));
        // In `$PWD/x` and `$(git rev-parse --show-toplevel)/x`, the shell supplies the root.
        let tails = words.iter().filter_map(|word| word.split_once('/'));
        let tails = tails.filter(|(head, _)| head.is_empty() || head.starts_with('$'));
        let names = words.iter().map(String::as_str).chain(tails.map(|(_, tail)| tail));
        scripts.extend(names.map(|it| root.join(it)).filter(|path| path.starts_with(root)));
    }
    only_scripts(scripts)
}

/// Those with an absolute path, or one from the user's home folder or coddy's.
pub(super) fn named_outside(hooks: &[Hook], home: &Home) -> Vec<PathBuf> {
    let locate = |word: String| match word.split_once('/')? {
        ("", _) => Some(PathBuf::from(&word)),
        ("~" | "$HOME" | "${HOME}", rest) => Some(home.user.as_ref()?.join(rest)),
        ("$CODDY_HOME" | "${CODDY_HOME}", rest) => Some(home.dir.join(rest)),
        _ => None,
    };
    let all = hooks.iter().flat_map(texts).flat_map(|text| words(text));
    let mut scripts = only_scripts(all.filter_map(locate).collect());
    let folders = scripts.iter().filter_map(|it| it.parent()).filter(|it| it.ends_with("hooks"));
    let beside = folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let beside = only_scripts(beside.map(|entry| entry.path()).collect());
    scripts.extend(beside);
    scripts
}

fn texts(hook: &Hook) -> impl Iterator<Item = &String> {
    hook.args.iter().flatten().chain([&hook.command])
}

fn words(text: &str) -> Vec<String> {
    let bare = text.replace(['"', '\''], "");
    let words = bare.split(|c: char| c.is_whitespace() || ";&|<>()`=".contains(c));
    // A quoted path may hold spaces.
    words.chain(text.split(['"', '\''])).map(str::to_owned).collect()
}

fn only_scripts(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup();
    let scripts = paths.iter().filter(|path| is_script(path)).take(MAX_SCRIPTS + 1);
    scripts.map(|path| path.components().collect()).collect()
}

/// A log that a hook appends to is none, or each run would take the approval away.
fn is_script(path: &Path) -> bool {
    let Some(metadata) = path.metadata().ok().filter(|it| it.is_file()) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0 {
        return true;
    }
    path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
        || (metadata.len() > 2 && file::read_start(path, 2).is_ok_and(|start| start == b"#!"))
}

/// A program too large to read before each run is known by its size and time.
fn content(script: &Path) -> Vec<u8> {
    file::read_bounded(script, MAX_SCRIPT_BYTES).unwrap_or_else(|_| {
        format!("{:?}", script.metadata().ok().map(|it| (it.len(), it.modified().ok()))).into()
    })
}

/// With no scripts it is the SHA-256 of the file alone.
pub(super) fn digest(file: &[u8], scripts: &[PathBuf]) -> String {
    let mut hash = Sha256::new_with_prefix(file);
    scripts.iter().for_each(|script| hash.update(Sha256::digest(content(script))));
    format!("sha256:{}", coddy_config::text::hex(&hash.finalize()))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_script_is_found_however_its_folder_is_spelled() {
        let root = tempfile::tempdir().unwrap();
        let scripts = [root.path().join("guard.sh")];
        std::fs::write(&scripts[0], "").unwrap();
        for folder in [".", "\"$PWD\"", "${CLAUDE_PROJECT_DIR:-.}", "$(git rev-parse --show-cdup)"]
        {
            let hook = serde_json::json!({"command": format!("sh {folder}/guard.sh")});
            let hook = serde_json::from_value(hook).unwrap();
            assert_eq!(named_by(&[hook], root.path()), scripts, "{folder}");
        }
    }

    #[test]
    fn a_large_script_is_covered_by_its_size_and_time() {
        let root = tempfile::tempdir().unwrap();
        let scripts = [root.path().join("guard")];
        let mut script = std::fs::File::create(&scripts[0]).unwrap();
        script.write_all(b"#!").unwrap();
        let [first, second] = [1, 2].map(|more| {
            script.set_len(MAX_SCRIPT_BYTES + more).unwrap();
            digest(b"", &scripts)
        });
        assert!(is_script(&scripts[0]) && first != second);

        let time = script.metadata().unwrap().modified().unwrap();
        script.write_all(b"not read").unwrap();
        script.set_modified(time).unwrap();
        assert_eq!(digest(b"", &scripts), second);
    }
}
