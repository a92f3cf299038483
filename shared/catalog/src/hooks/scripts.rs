//! The scripts that a project's hooks name. An approval covers them with the file.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Hook;
use crate::file;

const MAX_SCRIPT_BYTES: u64 = 16 << 20;
/// Of one file. They are read at every turn, even before the file is approved.
pub(super) const MAX_SCRIPTS: usize = 200;
const EXTENSIONS: [&str; 14] =
    ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "cmd", "bat"];

/// Stops at one more than the limit.
pub(super) fn named_by(hooks: &[Hook], root: &Path) -> Vec<PathBuf> {
    let texts = hooks.iter().flat_map(|it| it.args.iter().flatten().chain([&it.command]));
    let mut scripts = Vec::new();
    for text in texts {
        let text = Hook::with_project_dir(text, ".");
        let bare = text.replace(['"', '\''], "");
        let words = bare.split(|c: char| c.is_whitespace() || ";&|<>()`=".contains(c));
        // In `$PWD/x` and `$(git rev-parse --show-toplevel)/x`, the shell supplies the root.
        let tails = words.clone().filter_map(|word| word.split_once('/'));
        let tails = tails.filter(|(head, _)| head.is_empty() || head.starts_with('$'));
        // A quoted path may hold spaces.
        let quoted = text.split(['"', '\'']);
        let paths = words.chain(tails.map(|(_, tail)| tail)).chain(quoted).map(|it| root.join(it));
        scripts.extend(paths.filter(|path| path.starts_with(root)));
    }
    scripts.sort();
    scripts.dedup();
    let scripts = scripts.iter().filter(|path| is_script(path)).take(MAX_SCRIPTS + 1);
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
