//! The path that a call acts on, as it was judged.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Access, Context};

#[derive(Debug, Clone)]
pub struct Target {
    written: PathBuf,
    /// Absolute and after links.
    pub path: PathBuf,
    /// Where it can be opened.
    pub on_disk: PathBuf,
    /// How messages name it.
    pub shown: String,
    pub access: Access,
}

impl Target {
    pub fn for_reading(written: &Path, context: &Context) -> Result<Self, String> {
        let workspace = &context.workspace;
        let is_saved_output = |path: &Path| {
            workspace.resolve(&context.spill_dir).is_ok_and(|folder| path.starts_with(folder))
        };
        Self::judge(written, context, |path| match workspace.reading_resolved(written, path) {
            Access::Guarded(_) if is_saved_output(path) => Access::Ordinary,
            access => access,
        })
    }

    pub fn for_writing(written: &Path, context: &Context) -> Result<Self, String> {
        Self::judge(written, context, |path| context.workspace.writing_resolved(written, path))
    }

    fn judge(
        written: &Path,
        context: &Context,
        access: impl FnOnce(&Path) -> Access,
    ) -> Result<Self, String> {
        let resolved = context.workspace.resolve(written);
        let path = resolved.map_err(|error| format!("`path` cannot be used: {error}."))?;
        let shown = context.workspace.describe(written, &path);
        let on_disk = context.workspace.on_disk(&path);
        Ok(Self { written: written.to_owned(), access: access(&path), path, on_disk, shown })
    }

    pub fn may_be_read_unasked(&self, context: &Context) -> bool {
        context.workspace.reading_resolved(&self.written, &self.path) == Access::Ordinary
            && !context.hides(&self.path)
    }

    /// Checks that the judgement permits going on, and is still about the same file.
    pub fn confirm(&self, context: &Context) -> Result<(), String> {
        context.check_cancelled()?;
        // A write would make the folder anew, as a place that nobody looks at.
        let root = context.workspace.root();
        if self.path.starts_with(root) && !root.is_dir() {
            return Err(format!(
                "The workspace {} is gone. The user must restore it, or open another.",
                root.display()
            ));
        }
        if let Access::Sealed(reason) = self.access {
            return Err(format!("{} is {reason}. No mode lets an agent use it.", self.shown));
        }
        if context.workspace.resolve(&self.written).is_ok_and(|now| now == self.path) {
            return Ok(());
        }
        Err(format!(
            "{} leads somewhere else than when the call was checked, so nothing was done. Call \
             again to have it checked anew.",
            self.shown
        ))
    }

    /// Fails for anything that is neither a file nor a folder. `None` if nothing is there.
    pub fn metadata(&self) -> Result<Option<Metadata>, String> {
        match self.on_disk.symlink_metadata() {
            Ok(metadata) if metadata.is_file() || metadata.is_dir() => Ok(Some(metadata)),
            Ok(_) => Err(format!("{} is a pipe, socket or device, not a file.", self.shown)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.cannot("open", &error)),
        }
    }

    pub fn existing(&self) -> Result<Metadata, String> {
        let missing = || format!("{} does not exist. Use glob to find the right path.", self.shown);
        self.metadata()?.ok_or_else(missing)
    }

    pub fn cannot(&self, verb: &str, error: &io::Error) -> String {
        format!("Cannot {verb} {}: {error}.", self.shown)
    }
}

/// Opens a resolved path that was seen to be a file. If it has become a link since, this fails,
/// and if it has become a pipe, this does not wait for a writer.
pub fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits().cast_signed());
    }
    options.read(true).open(path)
}
