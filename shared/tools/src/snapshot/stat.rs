//! What the file system says about a file without its being read.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use coddy_store::{Content, FileKind, Version};

const NANOS: i64 = 1_000_000_000;
/// How far a file system's clock may lag, where it counts fractions of a second and where not.
const FINE_TICK: i64 = NANOS / 50;
const COARSE_TICK: i64 = 2 * NANOS;

const LINK: u32 = 0o120_000;
const PERMISSIONS: u32 = 0o777;
const EXECUTABLE: u32 = 0o100;

/// While it stays the same, so does the file. The default is that of no file.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Stamp {
    /// In nanoseconds since 1970, as `changed` is.
    pub modified: i64,
    pub changed: i64,
    pub size: u64,
    pub inode: u64,
}

/// A link, or a file with its permission bits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mode(pub u32);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Stat {
    pub mode: Mode,
    pub stamp: Stamp,
}

impl Stamp {
    /// The stamp to remember. A file that was written in this tick of the clock can be written
    /// again without a new stamp, so it gets one that never matches.
    pub fn if_settled(self) -> Self {
        let tick = if self.changed % NANOS == 0 { COARSE_TICK } else { FINE_TICK };
        let is_settled = self.modified.min(self.changed) < nanos(SystemTime::now()) - tick;
        if is_settled { self } else { Self::default() }
    }

    pub fn modified_at(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.modified.try_into().unwrap_or_default())
    }
}

impl Mode {
    pub const LINK: Self = Self(LINK);
    pub const FILE: Self = Self(0o644);

    pub fn is_link(self) -> bool {
        self == Self::LINK
    }

    /// For a file that takes the place of one with the mode `replaced`, or of none.
    pub fn of(version: &Version, replaced: Option<Self>) -> Self {
        if version.kind == FileKind::Link {
            return Self::LINK;
        }
        let known = replaced.filter(|it| !it.is_link()).or(version.rights.map(Self));
        let mut rights = Self(known.unwrap_or(Self::FILE).0 & PERMISSIONS);
        // Taking back a `chmod 777` must not leave the file open to all.
        if rights.is_executable() && version.kind == FileKind::File {
            let usual = if rights.0 & 0o002 == 0 { rights.0 } else { Self::FILE.0 };
            rights.0 &= version.rights.unwrap_or(usual) | 0o700;
        }
        rights.with_executable(version.kind == FileKind::Executable)
    }

    pub fn kind(self) -> FileKind {
        match self {
            Self::LINK => FileKind::Link,
            _ if self.is_executable() => FileKind::Executable,
            _ => FileKind::File,
        }
    }

    pub fn version(self, content: Content) -> Version {
        Version { kind: self.kind(), content, rights: (!self.is_link()).then_some(self.0) }
    }

    fn is_executable(self) -> bool {
        self.0 & EXECUTABLE != 0
    }

    /// Whoever may read the file may run it, or nobody may.
    fn with_executable(self, is_executable: bool) -> Self {
        match (self.is_executable(), is_executable) {
            (false, true) => Self(self.0 | EXECUTABLE | (self.0 & 0o444) >> 2),
            (true, false) => Self(self.0 & !0o111),
            _ => self,
        }
    }
}

impl Stat {
    /// `None` for a folder, a pipe, a socket or a device.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let (permissions, stamp) = details(metadata);
        match metadata.file_type() {
            kind if kind.is_symlink() => Some(Self { mode: Mode::LINK, stamp }),
            kind if kind.is_file() => Some(Self { mode: Mode(permissions & PERMISSIONS), stamp }),
            _ => None,
        }
    }
}

/// The permission bits, also of a folder.
pub(crate) fn rights_of(metadata: &Metadata) -> u32 {
    details(metadata).0 & 0o7777
}

fn nanos(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos().try_into().unwrap_or(i64::MAX)
}

#[cfg(unix)]
fn details(file: &Metadata) -> (u32, Stamp) {
    use std::os::unix::fs::MetadataExt;
    let time = |seconds: i64, rest| seconds.saturating_mul(NANOS).saturating_add(rest);
    let stamp = Stamp {
        modified: time(file.mtime(), file.mtime_nsec()),
        changed: time(file.ctime(), file.ctime_nsec()),
        size: file.size(),
        inode: file.ino(),
    };
    (file.mode(), stamp)
}

#[cfg(not(unix))]
fn details(file: &Metadata) -> (u32, Stamp) {
    let modified = file.modified().map(nanos).unwrap_or_default();
    (Mode::FILE.0, Stamp { modified, changed: modified, size: file.len(), inode: 0 })
}
