//! The files below a folder, reached without following any link.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use coddy_config::RealPath;
use coddy_store::{Content, Version};
use foldhash::HashMap;
use tokio_util::sync::CancellationToken;

use super::stat::{Mode, Stat};
use super::threads::{self, FILES_PER_TURN};

pub(crate) struct Tree {
    /// Without links.
    pub root: PathBuf,
}

impl Tree {
    pub fn at(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.real_path().map_err(naming(root))? })
    }

    /// Those of `names` that are files or links, and not behind a link.
    pub fn stat_all<'a>(
        &self,
        names: &'a [PathBuf],
        cancel: &CancellationToken,
    ) -> io::Result<Vec<(&'a Path, Stat)>> {
        let mut folders = HashMap::default();
        let mut last = (OsStr::new(""), true);
        let reachable = Vec::from_iter(names.iter().map(PathBuf::as_path).filter(|name| {
            let Some(folder) = name.parent() else { return false };
            if last.0 != folder.as_os_str() {
                last = (folder.as_os_str(), self.is_folder(folder, &mut folders));
            }
            last.1
        }));
        let stats = threads::map(&reachable, FILES_PER_TURN, cancel, |name| Ok(self.stat(name)))?;
        Ok(reachable
            .into_iter()
            .zip(stats)
            .filter_map(|(name, stat)| Some((name, stat?)))
            .collect())
    }

    pub fn stat(&self, name: &Path) -> Option<Stat> {
        Stat::of(&self.root.join(name).symlink_metadata().ok()?)
    }

    fn is_folder<'a>(&self, name: &'a Path, known: &mut HashMap<&'a OsStr, bool>) -> bool {
        let Some(parent) = name.parent() else { return true };
        if let Some(answer) = known.get(name.as_os_str()) {
            return *answer;
        }
        let answer = self.is_folder(parent, known) && self.has_folder(name);
        known.insert(name.as_os_str(), answer);
        answer
    }

    fn has_folder(&self, name: &Path) -> bool {
        self.root.join(name).symlink_metadata().is_ok_and(|it| it.is_dir())
    }

    /// Whether `name` is a folder that no link leads to.
    pub fn holds_folder(&self, name: &Path) -> bool {
        self.is_folder(name, &mut HashMap::default())
    }

    pub fn open(&self, name: &Path) -> io::Result<File> {
        let path = self.root.join(name);
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
            use rustix::io::Errno;
            // A running command may swap a folder for a link after it was looked at.
            let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            match openat2(CWD, &path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                Err(Errno::NOSYS | Errno::PERM) => {}
                opened => return Ok(opened?.into()),
            }
        }
        crate::target::open(&path)
    }

    /// A link's content is its target.
    pub fn read(&self, name: &Path, stat: &Stat) -> io::Result<Vec<u8>> {
        if stat.mode.is_link() {
            return Ok(fs::read_link(self.root.join(name))?.into_os_string().into_encoded_bytes());
        }
        let mut content = Vec::with_capacity(stat.stamp.size as usize + 1);
        // Through `take`, it does not ask for the size again.
        self.open(name)?.take(u64::MAX).read_to_end(&mut content)?;
        Ok(content)
    }

    /// A large file stays where it is.
    pub fn version(&self, name: &Path, stat: &Stat) -> io::Result<Version> {
        let content = match stat.mode.is_link() {
            true => Content::new(self.read(name, stat)?),
            false => Content::of_open_file(self.open(name)?, &self.root.join(name))?,
        };
        Ok(stat.mode.version(content))
    }

    /// Makes the folder and those above it, in place of whatever else has their names.
    pub fn make_folder(&self, name: &Path) -> io::Result<()> {
        let mut path = self.root.clone();
        for part in name {
            path.push(part);
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => continue,
                Ok(_) => fs::remove_file(&path)?,
                Err(_) => {}
            }
            fs::create_dir(&path).map_err(naming(&path))?;
        }
        Ok(())
    }

    /// Writes a file anew, in a folder that exists. Another name of the old file keeps its content.
    pub fn write(
        &self,
        name: &Path,
        (mode, modified): (Mode, SystemTime),
        content: &mut impl Read,
    ) -> io::Result<Stat> {
        let path = self.root.join(name);
        let metadata = if mode.is_link() {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            let target = os_string(target);
            replacing(&path, || link(&target, &path))?;
            path.symlink_metadata()?
        } else {
            let mut file = replacing(&path, || File::create_new(&path))?;
            io::copy(content, &mut file)?;
            #[cfg(unix)]
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode.0))?;
            file.set_modified(modified)?;
            file.metadata()?
        };
        Stat::of(&metadata).ok_or_else(|| ErrorKind::InvalidData.into())
    }
}

fn replacing<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            remove(path).and_then(|()| create())
        }
        created => created,
    }
}

/// Removes a file or a folder, also one that was made read-only. None being there is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            open_up(path);
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    };
    removed.map_err(naming(path))
}

fn open_up(top: &Path) {
    let mut left = vec![top.to_owned()];
    while let Some(folder) = left.pop() {
        make_usable(&folder);
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        // On Windows it is the file's own mark that keeps it, and git gives that to its objects.
        #[cfg(windows)]
        let entries = entries.inspect(|entry| {
            if let Some(file) = entry.metadata().ok().filter(fs::Metadata::is_file) {
                let mut rights = file.permissions();
                #[expect(clippy::permissions_set_readonly_false, reason = "it is no Unix")]
                rights.set_readonly(false);
                _ = fs::set_permissions(entry.path(), rights);
            }
        });
        let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        left.extend(folders.map(|it| it.path()));
    }
}

/// Gives the owner of a folder its rights back.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(crate) fn make_usable(folder: &Path) {
    #[cfg(unix)]
    if let Ok(found) = folder.symlink_metadata() {
        use std::os::unix::fs::PermissionsExt;
        let mode = found.permissions().mode();
        if found.is_dir() && mode & 0o700 != 0o700 {
            // If this fails, so does what needed it.
            let _ = fs::set_permissions(folder, PermissionsExt::from_mode(mode | 0o700));
        }
    }
}

/// A relative path, and then each folder that it lies in, the innermost first.
pub(crate) fn with_folders(name: &Path) -> impl Iterator<Item = &Path> {
    name.ancestors().filter(|it| !it.as_os_str().is_empty())
}

/// A relative path in a message, where the top folder is a dot.
pub(crate) fn shown(name: &Path) -> String {
    if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy().into_owned() }
}

/// Puts the path in front of an error.
pub(crate) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error + '_ {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[cfg(unix)]
pub(crate) fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
pub(crate) fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub(crate) fn link(target: impl AsRef<Path>, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, path);
}
