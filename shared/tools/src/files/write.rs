//! What `write` makes of a file's bytes. Nothing here touches the disk.

use schemars::JsonSchema;
use serde::Deserialize;

use super::line_ends::{has_crlf, push_replacement, split_bom, usual_end};

/// Create a file, with its folders, or replace all of it. To change a part, use edit.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Write {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: String,
    #[schemars(extend("aliases" = ["contents", "file_text"]))]
    pub content: String,
    /// A hash of the file under the preview, which shares it with the write that follows.
    #[serde(skip)]
    pub previewed: std::sync::Arc<std::sync::OnceLock<u64>>,
}

impl Write {
    pub fn apply(&self, file: &[u8]) -> Result<Vec<u8>, String> {
        if str::from_utf8(file).is_err() {
            return Err("it is not UTF-8 text, and writing would change its encoding. Use edit, \
                        or delete the file first."
                .into());
        }
        let (bom, old) = split_bom(file);
        let content = self.content.as_bytes();
        let new = if bom.is_empty() { content } else { split_bom(content).1 };
        let mut output = bom.to_vec();
        match usual_end(old) {
            Some(end) if has_crlf(old) => push_replacement(&mut output, old, new, end),
            _ => output.extend_from_slice(new),
        }
        Ok(output)
    }
}
