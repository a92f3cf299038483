//! The folders that git ignores: dependencies and build output, warm and private in each copy.
//!
//! A sandbox lays a writable folder over a frozen one. It must be frozen, or a build of the user's
//! would hand the child a program made from other code. Files that tools only ever replace are
//! frozen as hard links, and the rest are copied.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use coddy_config::text::is_listed;
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::PathFilter;
use crate::sandbox::Layer;
use crate::snapshot::{link, remove};
use crate::workspace::{entries, is_cache, walk_without_caches};

/// Past these a file is linked, where it can be.
const MAX_COPIED_FILE_BYTES: u64 = 8 << 20;
const MAX_COPIED_BY_CHOICE_BYTES: u64 = 256 << 20;
/// Of one folder. A larger one starts empty.
const MAX_COPIED_BYTES: u64 = 4 << 30;
const LEFT_OUT: &str = "This folder starts empty, since it holds more than 4 GiB and could not be \
                        linked. With coddy's home on the project's file system it can.\n";
const MAX_THREADS: usize = 4;
const MAX_REWRITTEN_BYTES: u64 = 1 << 20;

/// Package managers and rustc never write into a file that is in one of these.
const REPLACED_WHOLE: &str = "node_modules site-packages incremental";
const STORES_OF_PACKAGES: &str = ".pnpm .store .bin";
const COMPILED: &str = "rlib rmeta so dylib a o";

const NAME: &str = "name";
const BOOT: &str = "boot";

/// Makes a layer in `into` for each of the folders `names` of `source`. It blocks.
pub(super) fn freeze(
    source: &Path,
    names: &[PathBuf],
    into: &Path,
    withheld: &PathFilter,
) -> io::Result<Vec<Layer>> {
    remove(into)?;
    let frozen = |(number, name): (usize, &PathBuf)| {
        let folder = into.join(number.to_string());
        let layer = layer_in(&folder, name.clone());
        [&layer.upper, &layer.work].into_iter().try_for_each(fs::create_dir_all)?;
        Transfer::new(source.join(name), &layer.lower, true).run(withheld)?;
        fs::write(folder.join(BOOT), boot_id())?;
        fs::write(folder.join(NAME), name.to_string_lossy().as_bytes())?;
        Ok(layer)
    };
    names.iter().enumerate().map(frozen).collect()
}

/// The layers that an earlier run left, ready to be mounted again.
pub(super) fn reopen(into: &Path) -> io::Result<Vec<Layer>> {
    let mut layers = stored(into);
    layers.sort_by(|one, other| one.name.cmp(&other.name));
    for layer in &layers {
        empty(&layer.work)?;
        // Layers are never synced, so a power cut may have left torn build output.
        let boot = layer.lower.with_file_name(BOOT);
        if is_made_by_tools(layer) && fs::read(&boot)? != boot_id() {
            empty(&layer.upper)?;
            fs::write(boot, boot_id())?;
        }
    }
    Ok(layers)
}

/// The layers in `into`, to be looked at.
pub(super) fn stored(into: &Path) -> Vec<Layer> {
    let folders = entries(into).map(|entry| entry.path());
    let layer = |at: PathBuf| Some(layer_in(&at, fs::read_to_string(at.join(NAME)).ok()?.into()));
    folders.filter_map(layer).collect()
}

/// What a child made in its layers, caches and build output aside. Paths start at its copy.
pub(super) fn written(layers: &[Layer]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for layer in layers.iter().filter(|layer| !is_made_by_tools(layer)) {
        let entries = walk_without_caches(&layer.upper).standard_filters(false).build().flatten();
        let is_work = |it: &DirEntry| {
            it.file_type().is_some_and(|kind| kind.is_file()) && !is_cache(it.path())
        };
        let name = |it: DirEntry| Some(layer.name.join(it.path().strip_prefix(&layer.upper).ok()?));
        files.extend(entries.filter(is_work).filter_map(name));
    }
    files
}

/// Where nothing can be mounted, the folders are copied, and must stop naming the user's code.
pub(super) fn copy_plainly(
    source: &Path,
    names: &[PathBuf],
    files: &Path,
    seen_at: &Path,
    withheld: &PathFilter,
) -> io::Result<()> {
    for name in names {
        let (from, to) = (source.join(name), files.join(name));
        remove(&to)?;
        // CMake's output names its sources everywhere, so it is made anew.
        if !from.join("CMakeCache.txt").exists() {
            Transfer::new(from, &to, false).run(withheld)?;
            repoint(&to, seen_at, files)?;
        }
    }
    Ok(())
}

fn layer_in(folder: &Path, name: PathBuf) -> Layer {
    let [lower, upper, work] = ["lower", "upper", "work"].map(|part| folder.join(part));
    Layer { name, lower, upper, work }
}

fn is_made_by_tools(layer: &Layer) -> bool {
    let is_named_so = |name: &OsStr| is_cache(&layer.work.join(name));
    is_cache(&layer.lower) || layer.name.iter().any(is_named_so)
}

fn boot_id() -> Vec<u8> {
    fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

fn empty(folder: &Path) -> io::Result<()> {
    remove(folder)?;
    fs::create_dir_all(folder)
}

/// One folder on its way into a copy.
struct Transfer<'a> {
    from: PathBuf,
    to: &'a Path,
    may_link: bool,
    is_cargos: bool,
    copied: AtomicU64,
}

impl<'a> Transfer<'a> {
    fn new(from: PathBuf, to: &'a Path, may_link: bool) -> Self {
        let is_cargos = from.join(".rustc_info.json").exists();
        Self { from, to, may_link, is_cargos, copied: AtomicU64::new(0) }
    }

    fn run(&self, withheld: &PathFilter) -> io::Result<()> {
        fs::create_dir_all(self.to)?;
        let failure = Mutex::new(None);
        let visit = |entry: Result<DirEntry, ignore::Error>| {
            // The user's tools may be at work there, and other people's files may be closed.
            let Ok(entry) = entry else { return WalkState::Continue };
            if withheld(entry.path()) {
                return WalkState::Skip;
            }
            match self.take(&entry).map_err(|error| (error.kind(), error)) {
                Ok(()) | Err((io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied, _)) => {
                    WalkState::Continue
                }
                Err((_, error)) => {
                    *failure.lock() = Some(error);
                    WalkState::Quit
                }
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let mut walk = WalkBuilder::new(&self.from);
        walk.standard_filters(false).threads(threads.min(MAX_THREADS));
        walk.build_parallel().run(|| Box::new(visit));
        match failure.into_inner() {
            Some(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                empty(self.to)?;
                fs::write(self.to.join("LEFT-OUT.txt"), LEFT_OUT)
            }
            failure => failure.map_or(Ok(()), Err),
        }
    }

    fn take(&self, entry: &DirEntry) -> io::Result<()> {
        let (from, Some(kind)) = (entry.path(), entry.file_type()) else { return Ok(()) };
        let to = self.to.join(from.strip_prefix(&self.from).map_err(io::Error::other)?);
        if kind.is_dir() {
            return fs::create_dir_all(to);
        }
        if kind.is_symlink() {
            return link(fs::read_link(from)?, &to);
        }
        let is_linked = || self.may_link && fs::hard_link(from, &to).is_ok();
        if !kind.is_file() || self.is_replaced_whole(from) && is_linked() {
            return Ok(());
        }
        let metadata = from.symlink_metadata()?;
        let is_dear = metadata.len() > MAX_COPIED_FILE_BYTES
            || self.copied.load(Ordering::Relaxed) > MAX_COPIED_BY_CHOICE_BYTES;
        if is_dear && is_linked() { Ok(()) } else { self.copy(from, &to, &metadata) }
    }

    fn is_replaced_whole(&self, file: &Path) -> bool {
        let below = self.from.parent().and_then(|it| file.strip_prefix(it).ok()).unwrap_or(file);
        let mut names = below.iter().map(OsStr::to_string_lossy);
        if names.any(|name| is_listed(REPLACED_WHOLE, &name)) {
            // Tools keep what they generate in hidden folders, such as `node_modules/.vite`.
            return names.all(|it| !it.starts_with('.') || is_listed(STORES_OF_PACKAGES, &it));
        }
        match file.extension() {
            Some(extension) => is_listed(COMPILED, &extension.to_string_lossy()),
            None => self.is_cargos && file.parent().is_some_and(|it| it.ends_with("deps")),
        }
    }

    /// Build tools go by the time of a file.
    fn copy(&self, from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
        if self.copied.fetch_add(metadata.len(), Ordering::Relaxed) + metadata.len()
            > MAX_COPIED_BYTES
        {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let (mut from, mut to) = (crate::target::open(from)?, File::create_new(to)?);
        io::copy(&mut from, &mut to)?;
        to.set_permissions(metadata.permissions())?;
        to.set_modified(metadata.modified()?)
    }
}

/// Makes the links, launchers and editable installs in `folder` lead into the copy.
fn repoint(folder: &Path, old: &Path, new: &Path) -> io::Result<()> {
    for entry in WalkBuilder::new(folder).standard_filters(false).build().flatten() {
        let path = entry.path();
        if entry.path_is_symlink() {
            if let Ok(rest) = fs::read_link(path)?.strip_prefix(old) {
                fs::remove_file(path)?;
                link(new.join(rest), path)?;
            }
        } else if may_name_the_project(path)
            && path.metadata()?.len() <= MAX_REWRITTEN_BYTES
            && let Ok(text) = fs::read_to_string(path)
        {
            let moved = with_path_replaced(&text, &old.to_string_lossy(), &new.to_string_lossy());
            if moved != text {
                fs::write(path, moved)?;
            }
        }
    }
    Ok(())
}

fn may_name_the_project(file: &Path) -> bool {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (name, folder) = (name_of(file), file.parent().map(name_of).unwrap_or_default());
    is_listed("bin .bin Scripts site-packages", &folder)
        || is_listed("pyvenv.cfg direct_url.json", &name)
}

/// `/src/app` is no part of `/src/apple`.
fn with_path_replaced(text: &str, old: &str, new: &str) -> String {
    let mut pieces = text.split(old);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, rest| {
        let goes_on = rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
        text + if goes_on { old } else { new } + rest
    })
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::sync::Arc;

    use super::*;
    use crate::testing::Fixture;

    fn hiding_keys() -> PathFilter {
        Arc::new(|path: &Path| path.ends_with("key"))
    }

    #[test]
    fn what_a_tool_may_rewrite_is_copied_and_the_rest_is_linked() {
        let fixture = Fixture::new();
        let files = [
            ("node_modules/a/index.js", true),
            ("node_modules/.pnpm/a/node_modules/a/index.js", true),
            ("node_modules/.vite/deps.js", false),
            ("target/.rustc_info.json", false),
            ("target/debug/deps/app-1", true),
            ("target/debug/deps/libapp-1.rlib", true),
            ("target/debug/deps/app-1.d", false),
            ("target/debug/.fingerprint/app-1/bin-app", false),
            ("dist/app.js", false),
        ];
        files.iter().for_each(|(name, _)| drop(fixture.file(name, "built")));
        fixture.file("dist/key", "made-up");
        let names = ["node_modules", "target", "dist"].map(PathBuf::from);
        let into = fixture.user.join("layers");
        let layers = freeze(&fixture.path(""), &names, &into, &hiding_keys()).unwrap();
        for (name, is_linked) in files {
            let (folder, rest) = name.split_once('/').unwrap();
            let layer = layers.iter().find(|layer| layer.name == Path::new(folder)).unwrap();
            let [ours, users] =
                [layer.lower.join(rest), fixture.path(name)].map(|it| it.metadata().unwrap());
            assert_eq!(ours.ino() == users.ino(), is_linked, "{name}");
            assert_eq!(ours.modified().unwrap(), users.modified().unwrap(), "{name}");
        }
        assert!(!layers[2].lower.join("key").exists());
    }

    #[test]
    fn only_what_no_tool_made_counts_as_written() {
        let fixture = Fixture::new();
        let (names, into) = (["data", "dist"].map(PathBuf::from), fixture.user.join("layers"));
        for layer in freeze(&fixture.path(""), &names, &into, &hiding_keys()).unwrap() {
            ["new.csv", "new.pyc"]
                .iter()
                .for_each(|it| fs::write(layer.upper.join(it), "").unwrap());
        }
        assert_eq!(written(&reopen(&into).unwrap()), [Path::new("data/new.csv")]);
    }

    #[test]
    fn a_folder_over_the_limit_starts_empty_and_says_so() {
        let fixture = Fixture::new();
        File::create(fixture.file("data/huge", "")).unwrap().set_len(MAX_COPIED_BYTES + 1).unwrap();
        let (root, copy) = (fixture.path(""), fixture.user.join("copy"));
        copy_plainly(&root, &["data".into()], &copy, &root, &hiding_keys()).unwrap();
        assert_eq!(fs::read_to_string(copy.join("data/LEFT-OUT.txt")).unwrap(), LEFT_OUT);
        assert!(!copy.join("data/huge").exists());
    }

    #[test]
    fn a_plain_copy_of_an_environment_leads_to_the_copys_code() {
        let fixture = Fixture::new();
        let (root, copy) = (fixture.user.join("project"), fixture.user.join("copy"));
        let paths = |at: &Path| format!("{}/src\n{}2/src\n", at.display(), root.display());
        fixture.file(".venv/lib/site-packages/app.pth", paths(&root));
        fixture.link(".venv/src", root.join("src").to_str().unwrap());
        copy_plainly(&root, &[".venv".into()], &copy, &root, &hiding_keys()).unwrap();
        let rewritten = fs::read_to_string(copy.join(".venv/lib/site-packages/app.pth")).unwrap();
        assert_eq!(rewritten, paths(&copy));
        assert_eq!(fs::read_link(copy.join(".venv/src")).unwrap(), copy.join("src"));
    }
}
