//! The client's `fs/*` methods, through which the file tools see unsaved buffers.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::*;
use coddy_tools::Editor;
use serde::de::IgnoredAny;
use tokio::time::timeout;

use super::wire::Peer;

/// An editor that never answers must not hold up a turn for good.
const ANSWER_WAIT: Duration = Duration::from_secs(30);

pub struct ClientBuffers {
    peer: Arc<Peer>,
    /// Children's requests go out under it too: the client knows no other.
    session: SessionId,
    can_write: bool,
}

impl ClientBuffers {
    pub fn offered(
        fs: &FileSystemCapabilities,
        peer: &Arc<Peer>,
        session: &coddy_store::SessionId,
    ) -> Option<Arc<dyn Editor>> {
        let buffers = Self {
            peer: peer.clone(),
            session: session.to_string().into(),
            can_write: fs.write_text_file,
        };
        fs.read_text_file.then(|| Arc::new(buffers) as _)
    }
}

#[async_trait::async_trait]
impl Editor for ClientBuffers {
    async fn read(&self, path: &Path) -> Option<String> {
        let file = ReadTextFileRequest::new(self.session.clone(), path);
        let request = self.peer.request("fs/read_text_file", file);
        let response: ReadTextFileResponse = timeout(ANSWER_WAIT, request).await.ok()?.ok()?;
        Some(response.content)
    }

    async fn write(&self, path: &Path, text: &str) -> std::result::Result<(), String> {
        if !self.can_write {
            return Err("it has unsaved changes and the editor takes no edits; ask the user to \
                        save it"
                .into());
        }
        let file = WriteTextFileRequest::new(self.session.clone(), path, text);
        let request = self.peer.request("fs/write_text_file", file);
        let response =
            timeout(ANSWER_WAIT, request).await.map_err(|_| "the editor did not answer")?;
        response.map(|IgnoredAny| ()).map_err(|error| error.message)
    }
}
