//! One path in an undo or a redo: what is there, what is to be there, and how it gets there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use coddy_config::RealPath;
use coddy_config::atomic::{self, Durability};

use super::{FileChange, Form, Way};
use crate::error::At;
use crate::{StoreError, lines};

/// A file is merged in memory, and may have grown since the task wrote it.
const MAX_CURRENT_BYTES: u64 = 64 << 20;
const IS_ELSEWHERE: &str = "it is no longer a readable file in that place";

/// `None` is nothing at all.
type State = Option<(Form, Vec<u8>)>;

pub(super) struct Planned {
    pub now: State,
    pub wanted: Result<State, String>,
    /// Of what comes back after it was deleted or moved.
    mode: Option<u32>,
}

impl Planned {
    pub fn as_it_is(path: &Path) -> Self {
        let wanted = state_of(path);
        Self { now: wanted.clone().unwrap_or_default(), wanted, mode: None }
    }

    pub fn goes(&self) -> bool {
        self.wanted == Ok(None)
    }

    pub fn is_folder(&self) -> bool {
        self.wanted.iter().chain([&self.now]).flatten().any(|(form, _)| *form == Form::Folder)
    }

    pub fn give_up(&mut self, why: &str) {
        if self.wanted.is_ok() {
            self.wanted = Err(why.into());
        }
    }

    /// Takes `change` back, or makes it again, in what is wanted.
    pub fn follow(&mut self, change: FileChange, way: Way) {
        let Ok(state) = &mut self.wanted else { return };
        let FileChange { before, after, form, mode, .. } = change;
        let (from, to) = if way == Way::Undo { (after, before) } else { (before, after) };
        let [from, to] = [from, to].map(|side| side.map(|content| (form, content)));
        if from.is_none() {
            self.mode = mode;
        }
        self.wanted = match (from, to, state.take()) {
            (Some(_), Some(_), None) => Err("it was deleted since".into()),
            (Some((_, from)), Some((_, to)), Some((Form::File, now))) => {
                let reverted = lines::revert(&to, &from, &now).map(|it| Some((Form::File, it)));
                reverted
                    .map_err(|line| format!("the task's change at line {line} was changed again"))
            }
            (Some(_), Some(_), Some(_)) => Err(IS_ELSEWHERE.into()),
            (None, to, now) if now.is_none() || now == to => Ok(to),
            (None, ..) => Err("another file is in its place".into()),
            (from, None, now) if now.is_none() || now == from => Ok(None),
            _ if way == Way::Undo => Err("the task created it, and it was changed since".into()),
            _ => Err("the task removed it, and it was changed since".into()),
        };
    }

    /// A file that the task created waits at `aside`, with its mode, while it is undone.
    pub fn carry_out(&self, path: &Path, aside: Option<PathBuf>) -> Result<(), StoreError> {
        let Ok(wanted) = &self.wanted else { return Ok(()) };
        let stays_a_file =
            matches!((&self.now, wanted), (Some((Form::File, _)), Some((Form::File, _))));
        if *wanted == self.now && !stays_a_file {
            return Ok(());
        }
        if !stays_a_file {
            self.clear(path, aside.as_deref())?;
        }
        let Some((form, content)) = wanted else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all).at("write", path)?;
        let written = match form {
            Form::Link => return link(content, path).at("write", path),
            Form::Folder => fs::create_dir_all(path),
            Form::File => {
                if let Some(aside) = aside.filter(|aside| self.now.is_none() && aside.exists()) {
                    fs::copy(aside, path).at("write", path)?;
                }
                atomic::replace(path, content, Durability::Synced)
            }
        };
        written.at("write", path)?;
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            // A folder has yet to take in its files.
            let mode = if *form == Form::Folder { mode | 0o700 } else { mode };
            let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
            fs::set_permissions(path, permissions).at("write", path)?;
        }
        Ok(())
    }

    fn clear(&self, path: &Path, aside: Option<&Path>) -> Result<(), StoreError> {
        match (&self.now, aside) {
            (None, _) => return Ok(()),
            (Some((Form::Folder, _)), _) => {
                // It stays for the sake of what others have put in it.
                let is_needed =
                    |error: &io::Error| error.kind() == io::ErrorKind::DirectoryNotEmpty;
                return match fs::remove_dir(path) {
                    Err(error) if self.goes() && is_needed(&error) => Ok(()),
                    removed => removed.at("remove", path),
                };
            }
            (Some((Form::File, content)), Some(aside)) => {
                atomic::replace(aside, content, Durability::Synced).at("write", aside)?;
                let mode = path.metadata().at("read", path)?.permissions();
                fs::set_permissions(aside, mode).at("write", aside)?;
            }
            (Some(_), _) => {}
        }
        fs::remove_file(path).at("remove", path)
    }
}

fn state_of(path: &Path) -> Result<State, String> {
    // Nothing is written through a link that has taken a folder's place.
    let folder = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
    if folder.is_some_and(|it| !it.is_dir() || it.real_path().is_ok_and(|real| real != it)) {
        return Err(IS_ELSEWHERE.into());
    }
    let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
    let state = if metadata.is_dir() {
        Some((Form::Folder, Vec::new()))
    } else if metadata.is_symlink() {
        fs::read_link(path).ok().map(|to| (Form::Link, to.into_os_string().into_encoded_bytes()))
    } else if metadata.len() > MAX_CURRENT_BYTES {
        return Err(format!("it has grown beyond {} MiB", MAX_CURRENT_BYTES >> 20));
    } else {
        metadata.is_file().then(|| fs::read(path).ok()).flatten().map(|it| (Form::File, it))
    };
    state.map(Some).ok_or_else(|| IS_ELSEWHERE.into())
}

fn link(to: &[u8], path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_file as symlink;
    symlink(&*String::from_utf8_lossy(to), path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_has_grown_huge_is_not_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_CURRENT_BYTES + 1).unwrap();
        let path = file.path().real_path().unwrap();
        assert_eq!(state_of(&path), Err("it has grown beyond 64 MiB".into()));
    }
}
