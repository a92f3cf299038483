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
    /// It means a link itself, and not where that leads.
    is_entry: bool,
}

impl Target {
    pub fn for_reading(written: &Path, context: &Context) -> Result<Self, String> {
        let workspace = &context.workspace;
        let is_saved_output = |path: &Path| {
            let holds_it = |dir: &Path| workspace.resolve(dir).is_ok_and(|it| path.starts_with(it));
            holds_it(&context.spill_dir)
                || context.inherited_spill_dirs.iter().any(|dir| holds_it(dir))
        };
        Self::judge(written, context, |path| match workspace.reading_resolved(written, path) {
            Access::Guarded(_) if is_saved_output(path) => Access::Ordinary,
            access => access,
        })
    }

    pub fn for_writing(written: &Path, context: &Context) -> Result<Self, String> {
        Self::judge(written, context, |path| context.workspace.writing_resolved(written, path))
    }

    /// For a call that moves or deletes what has this name, even if that is a link.
    pub fn for_entry(written: &Path, context: &Context) -> Result<Self, String> {
        let path = resolve_entry(written, context).map_err(unusable)?;
        Ok(Self::entry(written.components().collect(), path, context))
    }

    /// The entry at `relative` in this folder.
    pub fn below(&self, relative: &Path, context: &Context) -> Self {
        Self::entry(self.written.join(relative), self.path.join(relative), context)
    }

    fn entry(written: PathBuf, path: PathBuf, context: &Context) -> Self {
        let workspace = &context.workspace;
        let (shown, on_disk) = (workspace.describe(&written, &path), workspace.on_disk(&path));
        let access = workspace.relocating_resolved(&written, &path);
        Self { written, path, on_disk, shown, access, is_entry: true }
    }

    fn judge(
        written: &Path,
        context: &Context,
        access: impl FnOnce(&Path) -> Access,
    ) -> Result<Self, String> {
        let path = context.workspace.resolve(written).map_err(unusable)?;
        let shown = context.workspace.describe(written, &path);
        let on_disk = context.workspace.on_disk(&path);
        let (written, access) = (written.to_owned(), access(&path));
        Ok(Self { written, access, path, on_disk, shown, is_entry: false })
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
        let now = match self.is_entry {
            true => resolve_entry(&self.written, context),
            false => context.workspace.resolve(&self.written),
        };
        if now.is_ok_and(|now| now == self.path) {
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
        self.metadata()?.ok_or_else(|| self.missing())
    }

    pub fn missing(&self) -> String {
        format!("{} does not exist. Use glob to find the right path.", self.shown)
    }

    pub fn cannot(&self, verb: &str, error: &io::Error) -> String {
        format!("Cannot {verb} {}: {error}.", self.shown)
    }
}

fn resolve_entry(written: &Path, context: &Context) -> io::Result<PathBuf> {
    let workspace = &context.workspace;
    match written.parent().zip(written.file_name()).filter(|_| written != Path::new("~")) {
        Some((folder, name)) => {
            let entry = workspace.resolve(folder)?.join(name);
            let is_link = workspace.on_disk(&entry).is_symlink();
            let resolved = if is_link { entry.clone() } else { workspace.resolve(written)? };
            let is_respelt = resolved.as_os_str().eq_ignore_ascii_case(&entry);
            Ok(if is_respelt { entry } else { resolved })
        }
        None => workspace.resolve(written),
    }
}

fn unusable(error: io::Error) -> String {
    format!("`path` cannot be used: {error}.")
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
