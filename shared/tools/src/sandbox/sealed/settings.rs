//! The user's settings for git and for package managers, without their logins. Offline builds
//! need them: a cache is keyed by its registry, and a build's fingerprint by its flags.

use std::io::Read;
use std::path::{Path, PathBuf};

use coddy_config::Config;
use coddy_config::text::{is_listed, without_bom};

use crate::sandbox::Layout;
use crate::target;

const MAX_FILE_BYTES: u64 = 256 * 1024;

/// Relative to the user's home.
const FILES: &str = ".cargo/config.toml .cargo/config .npmrc .yarnrc .yarnrc.yml .config/pip/pip.conf \
    .pip/pip.conf .config/uv/uv.toml .config/go/env .config/pnpm/rc .config/mise/config.toml \
    .tool-versions /etc/pip.conf /etc/npmrc /etc/uv/uv.toml /etc/environment";
const GIT_FILES: &str = ".gitconfig .config/git/config /etc/gitconfig";
/// Lists of patterns, which are shown as they are.
const GIT_PATTERNS: &str = ".config/git/ignore .config/git/attributes";
/// Sections and keys of git's settings that hold no login and need nothing of the home.
const GIT_KEYS: &str = "user.name user.email init.defaultbranch core.autocrlf core.eol core.safecrlf \
    core.quotepath core.whitespace core.excludesfile core.attributesfile pull rebase safe filter.lfs";

const SECRET_WORDS: [&str; 8] =
    ["token", "passw", "passphrase", "secret", "auth", "credential", "key", "cookie"];

/// Each file with the text that commands get.
pub fn without_secrets(layout: &Layout, config: &Config) -> Vec<(PathBuf, String)> {
    let home = config.home.user.clone().unwrap_or_default();
    let in_home = |names: &str| Vec::from_iter(names.split_whitespace().map(|it| home.join(it)));
    let (mut texts, mut patterns) = (Vec::new(), in_home(GIT_PATTERNS));
    for file in in_home(GIT_FILES).into_iter().filter(|file| file.is_file()) {
        let entries = git_entries(&file);
        let named =
            entries.iter().filter(|(key, _)| key.starts_with("core.") && key.ends_with("file"));
        patterns.extend(named.map(|(_, path)| config.home.locate(path, &home)));
        texts.push((file, entries.iter().filter_map(git_line).collect()));
    }
    texts.extend(patterns.into_iter().filter_map(|file| read(&file).map(|text| (file, text))));
    // Cargo also reads the folders above a project.
    let above = layout.seen_at.ancestors().skip(1).map(|folder| folder.join(".cargo"));
    let of_cargo = above.chain(config.env.get("CARGO_HOME").map(PathBuf::from));
    let of_cargo = of_cargo.flat_map(|it| [it.join("config.toml"), it.join("config")]);
    for file in in_home(FILES).into_iter().chain(of_cargo) {
        texts.extend(read(&file).map(|text| (file, cleaned(&text))));
    }
    texts.sort();
    texts.dedup_by(|one, other| one.0 == other.0);
    texts
        .into_iter()
        .map(|(file, text)| (file, config.secrets.redact(&text).into_owned()))
        .collect()
}

/// It is often a link into `/run`, which is never shown.
pub fn name_servers() -> Option<(PathBuf, String)> {
    let file = PathBuf::from("/etc/resolv.conf");
    read(&file).filter(|_| file.is_symlink()).map(|text| (file, text))
}

pub fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Takes `user:password@` out of each URL.
pub fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| {
        let end =
            part.find(|c: char| c.is_whitespace() || "/\"'".contains(c)).unwrap_or(part.len());
        kept + "://" + &part[part[..end].rfind('@').map_or(0, |at| at + 1)..]
    })
}

fn read(file: &Path) -> Option<String> {
    let mut text = String::new();
    // A part of one would not be valid.
    let fits = |it: std::fs::Metadata| it.is_file() && it.len() <= MAX_FILE_BYTES;
    let real = file.canonicalize().ok().filter(|it| it.metadata().is_ok_and(fits))?;
    target::open(&real).ok()?.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(without_bom(&text).to_owned())
}

/// Leaves out comments, and each setting whose name sounds secret with all the lines of its value.
fn cleaned(text: &str) -> String {
    let (mut kept, mut lines) = (String::new(), text.lines());
    while let Some(line) = lines.next() {
        if line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        let mut setting = format!("{line}\n");
        while is_unfinished(&setting)
            && let Some(line) = lines.next()
        {
            setting += &format!("{line}\n");
        }
        let setting = without_logins(&setting);
        let name_before = |(at, _): (usize, &str)| {
            let before = setting[..at].trim_end_matches([' ', '"', '\'']);
            before.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next()
        };
        let assignments = setting.match_indices('=').chain(setting.match_indices(": "));
        let mut names = assignments.filter_map(name_before).chain(
            setting
                .split_whitespace()
                .next()
                .filter(|it| !it.starts_with('[') && !it.contains('=')),
        );
        if !names.any(sounds_secret) {
            kept += &setting;
        }
    }
    kept
}

fn is_unfinished(setting: &str) -> bool {
    let count = |mark: &str| setting.matches(mark).count();
    count("[") + count("{") > count("]") + count("}") || (count("\"\"\"") + count("'''")) % 2 == 1
}

/// The harmless ones, with those of included files.
fn git_entries(file: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let Ok(settings) = git2::Config::open(file) else { return found };
    _ = settings.entries(None).and_then(|entries| {
        entries.for_each(|entry| {
            let key = String::from_utf8_lossy(entry.name_bytes());
            let section = key.rsplit_once('.').unwrap_or_default().0;
            if is_listed(GIT_KEYS, &key) || is_listed(GIT_KEYS, section) {
                let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
                found.push((key.to_string(), String::from_utf8_lossy(value).into_owned()));
            }
        })
    });
    found
}

fn git_line((key, value): &(String, String)) -> Option<String> {
    let (section, name) = key.rsplit_once('.')?;
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    Some(format!("[{section}]\n\t{name} = \"{value}\"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_are_left_out_and_registries_stay() {
        for (text, expected) in [
            (
                "registry=https://a:b@host/x@1\n//host/:_authToken=made-up\n",
                "registry=https://host/x@1\n",
            ),
            (
                "[registries.keys]\r\nindex = \"x\"\r\n# old: made-up\r\n",
                "[registries.keys]\nindex = \"x\"\n",
            ),
            ("a = { index = \"x\", token = \"made-up\" }\njobs = 2\n", "jobs = 2\n"),
            (
                "credential-provider = [\n\"made-up\",\n]\nflags = [\n\"-g\"]",
                "flags = [\n\"-g\"]\n",
            ),
            ("API_KEY = \"\"\"\nmade-up\n\"\"\"\n", ""),
            ("npmAuthToken: made-up\n\"//host/:_password\" \"made-up\"\nnode 22\n", "node 22\n"),
        ] {
            assert_eq!(cleaned(text), expected);
        }
    }

    #[test]
    fn of_git_s_settings_only_harmless_ones_stay() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "[user]\nname = A \\\"B\\\"\nsigningkey = K\n[github]\ntoken = made-up\n\
                    [url \"https://made-up@host\"]\ninsteadOf = x\n[filter \"lfs\"]\nrequired\n";
        std::fs::write(&file, text).unwrap();
        let kept: String = git_entries(file.path()).iter().filter_map(git_line).collect();
        assert_eq!(kept, "[user]\n\tname = \"A \\\"B\\\"\"\n[filter.lfs]\n\trequired = \"true\"\n");
    }

    #[test]
    fn a_huge_file_of_settings_is_left_out() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (size, is_read) in [(MAX_FILE_BYTES, true), (MAX_FILE_BYTES + 1, false)] {
            file.as_file().set_len(size).unwrap();
            assert_eq!(read(file.path()).is_some(), is_read);
        }
    }
}
