//! Attaching an image: from a file on the person's own machine, or from their clipboard.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use coddy_store::Image;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::client::console::Console;

const MAX_IMAGES: usize = 8;
const MAX_IMAGE_BYTES: u64 = 5_000_000;
const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// A terminal pastes only text, so the image is asked of the first of these that has one.
const CLIPBOARD_READERS: [(&str, &[&str]); 3] = [
    ("wl-paste", &["--type", "image/png"]),
    ("xclip", &["-selection", "clipboard", "-target", "image/png", "-out"]),
    ("pngpaste", &["-"]),
];
const CLIPBOARD_WAIT: Duration = Duration::from_secs(5);

pub struct Attached {
    name: String,
    pub image: Image,
}

impl fmt::Display for Attached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[image {}]", self.name)
    }
}

pub fn attach_file(console: &mut Console, typed: &str) {
    let path = locate(console, typed);
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let bytes = match typed {
        "" => Err(anyhow::anyhow!("name its file, as in /image shot.png")),
        _ => read(&path).with_context(|| path.display().to_string()),
    };
    attach(console, name, bytes);
}

/// A file that is dropped on a terminal arrives as its pasted path. False for other text.
pub fn attach_dropped(console: &mut Console, pasted: &str) -> bool {
    let path = locate(console, pasted);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_image = EXTENSIONS.iter().any(|known| extension == *known)
        && Path::new(pasted.trim().trim_start_matches(['\'', '"'])).is_absolute()
        && !console.draft.text().starts_with(['!', '/'])
        && path.is_file();
    if is_image {
        attach_file(console, pasted);
    }
    is_image
}

pub fn attach_from_clipboard(console: &mut Console) {
    console.agent.after(clipboard(), |console, bytes| attach(console, "clipboard".into(), bytes));
}

fn attach(console: &mut Console, name: String, bytes: anyhow::Result<Vec<u8>>) {
    let image = bytes.and_then(|bytes| {
        ensure!(console.draft.images.len() < MAX_IMAGES, "a prompt takes {MAX_IMAGES} at most");
        ensure!(bytes.len() as u64 <= MAX_IMAGE_BYTES, "it is over 5 MB; scale it down");
        let image = coddy_tools::image_from_base64(&BASE64_STANDARD.encode(bytes));
        image.with_context(|| format!("{name} is no PNG, JPEG, GIF or WebP"))
    });
    match image {
        Ok(image) => console.draft.images.push(Attached { name, image }),
        Err(error) => console.remark = Some(format!("No image was attached: {error:#}")),
    }
}

/// Terminals quote a dropped path, or escape its spaces.
fn locate(console: &Console, typed: &str) -> PathBuf {
    let path = typed.trim().trim_matches(['\'', '"']).replace("\\ ", " ");
    let start = if console.host.is_some() { Path::new(".") } else { &console.cwd };
    console.source.home().locate(&path, start)
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    ensure!(path.metadata()?.is_file(), "it is not a file");
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn clipboard() -> anyhow::Result<Vec<u8>> {
    for (program, arguments) in CLIPBOARD_READERS {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let Ok(mut reader) = command.kill_on_drop(true).spawn() else { continue };
        let mut output = reader.stdout.take().context("no output")?.take(MAX_IMAGE_BYTES + 1);
        let mut bytes = Vec::new();
        let read = tokio::time::timeout(CLIPBOARD_WAIT, output.read_to_end(&mut bytes)).await;
        if let Ok(Ok(1..)) = read {
            return Ok(bytes);
        }
    }
    anyhow::bail!("wl-paste, xclip or pngpaste found none on the clipboard; try /image PATH")
}
