//! Where package managers keep their downloads.

use std::path::PathBuf;

use coddy_config::Config;

/// None holds a program that is on anyone's `PATH`.
const USUAL: &str = "~/.cargo/registry ~/.cargo/git ~/.npm/_cacache ~/.cache/pip ~/.cache/uv \
    ~/.cache/yarn ~/.cache/pnpm ~/.cache/node/corepack ~/.cache/go-build ~/go/pkg/mod ~/go/pkg/sumdb \
    ~/.local/share/pnpm/store ~/.m2/repository ~/.gradle/caches ~/.gradle/wrapper";
/// Locks and logs. A sealed sandbox starts with its own.
const BOOKKEEPING: &str =
    "~/.cargo/.package-cache ~/.cargo/.package-cache-mutate ~/.cargo/.global-cache ~/.npm/_logs";
/// A variable, and the caches in the folder that it names.
const MOVED: [(&str, &[&str]); 9] = [
    ("CARGO_HOME", &["registry", "git"]),
    ("npm_config_cache", &["_cacache"]),
    ("XDG_CACHE_HOME", &["pip", "uv", "yarn", "pnpm", "go-build"]),
    ("PIP_CACHE_DIR", &[""]),
    ("UV_CACHE_DIR", &[""]),
    ("GOPATH", &["pkg/mod", "pkg/sumdb"]),
    ("GOMODCACHE", &[""]),
    ("GOCACHE", &[""]),
    ("GRADLE_USER_HOME", &["caches", "wrapper"]),
];

/// They need not exist.
pub fn folders(config: &Config) -> Vec<PathBuf> {
    let mut folders = located(USUAL.split_whitespace(), config);
    for (variable, names) in MOVED {
        let moved = config.env.get(variable).map(PathBuf::from).filter(|it| it.is_absolute());
        folders.extend(moved.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))));
    }
    folders.sort();
    folders.dedup();
    folders
}

pub fn bookkeeping(config: &Config) -> Vec<PathBuf> {
    located(BOOKKEEPING.split(' '), config)
}

/// What the user lists as writable. A cache stays private even so, since later builds outside
/// the sandbox run what it holds.
pub fn really_writable(config: &Config) -> Vec<PathBuf> {
    let mut listed = located(config.tools.sandbox.writable.iter().map(String::as_str), config);
    if !listed.is_empty() {
        let private = [folders(config), bookkeeping(config)].concat();
        listed.retain(|path| !private.contains(path));
    }
    listed
}

fn located<'a>(paths: impl Iterator<Item = &'a str>, config: &Config) -> Vec<PathBuf> {
    paths.map(|path| config.home.locate(path, &config.home.dir)).collect()
}
