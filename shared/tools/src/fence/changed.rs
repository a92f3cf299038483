//! The kernel's word on which files were touched, which spares a walk through all of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub(super) use linux::Changed;

#[cfg(not(target_os = "linux"))]
pub(super) struct Changed;

#[cfg(not(target_os = "linux"))]
impl Changed {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add(self, _: &Path) -> Option<Self> {
        None
    }

    pub fn files(&self) -> Option<BTreeSet<PathBuf>> {
        None
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::*;

    /// The user's editor draws on the same allowance.
    const MAX_FOLDERS: usize = 8_192;
    /// A command that writes without a pause must not keep the reader busy.
    const MAX_EVENTS: usize = 16_384;

    pub struct Changed {
        events: OwnedFd,
        folders: HashMap<i32, PathBuf>,
    }

    impl Changed {
        pub fn new() -> Option<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { events, folders: HashMap::new() })
        }

        /// Before the folder is listed. `None` if it cannot be watched.
        pub fn add(mut self, folder: &Path) -> Option<Self> {
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            match inotify::add_watch(&self.events, folder, names | contents) {
                Ok(id) => _ = self.folders.insert(id, folder.to_owned()),
                Err(Errno::NOENT | Errno::ACCESS) => {}
                Err(_) => return None,
            }
            (self.folders.len() <= MAX_FOLDERS).then_some(self)
        }

        /// Those touched since the last call. `None` if a folder was, or events were lost.
        pub fn files(&self) -> Option<BTreeSet<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 8 << 10];
            let (mut reader, mut files) = (Reader::new(&self.events, &mut buffer), BTreeSet::new());
            let mut is_complete = true;
            for _ in 0..MAX_EVENTS {
                let event = match reader.next() {
                    Ok(event) => event,
                    Err(error) => return (is_complete && error == Errno::AGAIN).then_some(files),
                };
                match self.folders.get(&event.wd()).zip(event.file_name()) {
                    Some((folder, name)) if !event.events().contains(ReadFlags::ISDIR) => {
                        files.insert(folder.join(OsStr::from_bytes(name.to_bytes())));
                    }
                    _ => is_complete = false,
                }
            }
            None
        }
    }
}
