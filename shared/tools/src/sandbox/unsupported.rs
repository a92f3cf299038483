//! The stand-ins for systems other than Linux, which have neither namespaces nor Landlock.

pub mod landlock {
    use std::io;
    use std::path::{Path, PathBuf};

    use tokio::process::Command;

    pub fn is_enforced() -> bool {
        false
    }

    pub fn limit_thread(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn limit_files(_: &mut Command, _: &[PathBuf], _: Option<&[PathBuf]>) -> io::Result<()> {
        Ok(())
    }
}

pub mod unlinked {
    use std::io;
    use std::path::Path;

    pub use crate::target::open as open_unlinked;

    pub fn write_unlinked(
        file: &Path,
        write: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<()> {
        write(file)
    }
}

pub mod sealed {
    use std::io;
    use std::path::{Path, PathBuf};
    use std::sync::Arc;

    use coddy_config::Config;
    use tokio::process::Command;

    use crate::sandbox::{Layout, Network, Ward};

    pub enum Sealed {}

    pub fn hold_if_asked() {}

    #[cfg(unix)]
    pub fn finish_entering(_: &io::PipeWriter) -> io::Result<bool> {
        Ok(false)
    }

    pub async fn try_out(_: &Arc<Config>) -> Result<(), String> {
        Err("only Linux has one; run coddy there, for example in a virtual machine or WSL 2".into())
    }

    impl Sealed {
        pub async fn start(_: &Layout, _: &Arc<Config>) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn confine(&self, _: &mut Command, _: &Path, _: Network) -> io::Result<()> {
            match *self {}
        }

        pub fn on_disk(&self, _: &Path) -> Option<PathBuf> {
            match *self {}
        }

        pub fn open(&self, _: &Path) -> io::Result<std::fs::File> {
            match *self {}
        }

        pub fn temporary(&self) -> &Path {
            match *self {}
        }

        pub async fn guard(&self, _: Ward, _: &[PathBuf]) -> io::Result<()> {
            match *self {}
        }

        pub async fn close(&self) {
            match *self {}
        }
    }
}
