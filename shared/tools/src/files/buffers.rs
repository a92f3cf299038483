//! The editor's view of a file, which may be ahead of the disk or behind it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::line_ends::canonical;
use crate::{Context, Editor, Workspace};

/// Larger files are not worth a trip through the protocol.
const MAX_BUFFER_BYTES: u64 = 8 * 1024 * 1024;
/// How long an editor may take to notice that a file has changed on disk.
const RELOAD_TIME: Duration = Duration::from_secs(10);

/// Fingerprints of the texts that were replaced on disk within [`RELOAD_TIME`]. A buffer that
/// still holds one is late. Taking it for unsaved work would undo the write.
static REPLACED: Mutex<Vec<(Instant, u64)>> = Mutex::new(Vec::new());

/// The editor's text of an existing text file, unless the disk is to be used.
pub async fn read(path: &Path, bytes_on_disk: u64, context: &Context) -> Option<String> {
    let reading = read_from(context.editor.as_deref()?, &context.workspace, path, bytes_on_disk);
    context.cancel.run_until_cancelled(reading).await?
}

pub async fn read_from(
    editor: &dyn Editor,
    workspace: &Workspace,
    path: &Path,
    bytes_on_disk: u64,
) -> Option<String> {
    if bytes_on_disk > MAX_BUFFER_BYTES || !path.starts_with(workspace.root()) {
        return None;
    }
    let text = editor.read(&workspace.for_client(path)).await?;
    let fingerprint = fingerprint(path, text.as_bytes());
    let is_late = REPLACED
        .lock()
        .iter()
        .any(|(when, replaced)| *replaced == fingerprint && when.elapsed() < RELOAD_TIME);
    (!is_late).then_some(text)
}

pub fn note_replaced(path: &Path, old: &[u8]) {
    let fingerprint = fingerprint(path, old);
    let mut replaced = REPLACED.lock();
    replaced.retain(|(when, _)| when.elapsed() < RELOAD_TIME);
    replaced.push((Instant::now(), fingerprint));
}

fn fingerprint(path: &Path, text: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path, canonical(text)).hash(&mut hasher);
    hasher.finish()
}
