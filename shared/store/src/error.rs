//! Why the store could not do what it was asked.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {}: {cause}{}", path.display(), remedy(cause))]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "{}:{line} is damaged ({problem}); nothing was changed: repair that line or restore the file",
        path.display()
    )]
    Damaged { path: PathBuf, line: usize, problem: String },
    #[error("{} was cut short while its session was open; close the session and open it again", path.display())]
    Shortened { path: PathBuf },
    #[error("{} is in format {found}, which a newer coddy wrote; upgrade to open it", path.display())]
    TooNew { path: PathBuf, found: u32 },
}

impl StoreError {
    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

/// For callers whose errors are only words, such as a tool that answers a model.
impl From<StoreError> for String {
    fn from(error: StoreError) -> Self {
        error.to_string()
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space and try again"
        }
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "; check its permissions, or point CODDY_HOME at a writable folder"
        }
        _ => "",
    }
}

pub(crate) trait At<T> {
    /// Names the action and the path that an I/O error is about.
    fn at(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io { action, path: path.to_owned(), cause })
    }
}
