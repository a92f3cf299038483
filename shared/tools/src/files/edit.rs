//! What `write` and `edit` make of a file's bytes. Nothing here touches the disk.

use coddy_config::REDACTED;
use memchr::memmem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::line_ends::{canonical, has_crlf, push_replacement, split_bom, usual_end, with_lf};
use crate::lenient;

/// A file is changed in memory, so its size has a limit.
pub const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;
/// How many of several matches a refusal points to.
const MAX_LISTED_MATCHES: usize = 5;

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

/// Replace oldString with newString in a file. Copy oldString exactly, with its indentation and
/// without line numbers. It must occur once, unless replaceAll.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: String,
    #[schemars(extend("aliases" = ["old_str", "old_text"]))]
    old_string: String,
    #[schemars(extend("aliases" = ["new_str", "new_text"]))]
    pub new_string: String,
    #[serde(default, deserialize_with = "lenient::flag")]
    replace_all: Option<bool>,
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

impl Edit {
    /// The new content, and the number of replacements.
    pub fn apply(&self, file: &[u8]) -> Result<(Vec<u8>, usize), String> {
        let (bom, body) = split_bom(file);
        let wanted = canonical(self.old_string.as_bytes());
        let new = self.new_string.as_bytes();
        let new = if bom.is_empty() { new } else { split_bom(new).1 };
        if wanted.is_empty() {
            return Err("oldString is empty. Give the text to replace, or use write.".into());
        }
        if wanted == with_lf(new) {
            return Err("oldString and newString are the same. Give the changed text.".into());
        }
        let is_utf8 = str::from_utf8(file).is_ok();
        if !is_utf8 && (file.contains(&0) || !new.is_ascii()) {
            return Err(NOT_UTF8.into());
        }
        let starts = self.find(&with_lf(body), &wanted)?;
        if starts.len().saturating_mul(new.len()) > MAX_FILE_BYTES {
            return Err(format!("it would grow beyond {} MiB.", MAX_FILE_BYTES >> 20));
        }

        // Matches were found in the text with LF, which lacks one byte for each CRLF before.
        let crlfs = memmem::find_iter(body, b"\r\n").enumerate();
        let crlfs = Vec::from_iter(crlfs.map(|(earlier, at)| at - earlier));
        let in_file = |at: usize| at + crlfs.partition_point(|crlf| *crlf < at);
        let file_end = usual_end(body).unwrap_or(b"\n");
        let (mut output, mut done) = (bom.to_vec(), 0);
        for start in &starts {
            let (start, end) = (in_file(*start), in_file(start + wanted.len()));
            if !is_utf8 && may_split_character(body, start) {
                return Err(NOT_UTF8.into());
            }
            let old = &body[start..end];
            output.extend_from_slice(&body[done..start]);
            push_replacement(&mut output, old, new, usual_end(old).unwrap_or(file_end));
            done = end;
        }
        output.extend_from_slice(&body[done..]);
        Ok((output, starts.len()))
    }

    fn find(&self, text: &[u8], wanted: &[u8]) -> Result<Vec<usize>, String> {
        let starts = Vec::from_iter(memmem::find_iter(text, wanted));
        let Some(first) = starts.first() else {
            return Err(if self.old_string.contains(REDACTED) {
                format!("{REDACTED} stands for a secret. Choose an oldString beside it.")
            } else {
                "oldString was not found. Read the file again and copy the text exactly, with its \
                 indentation and without line numbers."
                    .into()
            });
        };
        // Searching again from the next byte also finds a match that overlaps the first.
        if self.replace_all == Some(true) || memmem::find(&text[first + 1..], wanted).is_none() {
            return Ok(starts);
        }
        let line = |at: &usize| (memchr::memchr_iter(b'\n', &text[..*at]).count() + 1).to_string();
        let lines = Vec::from_iter(starts.iter().take(MAX_LISTED_MATCHES).map(line)).join(", ");
        Err(format!(
            "oldString occurs {} times (line {lines}). Add neighbouring lines to make it unique, \
             or set replaceAll.",
            starts.len().max(2)
        ))
    }
}

const NOT_UTF8: &str = "it is not UTF-8 text, so only ASCII can safely be replaced with ASCII. \
                        Convert the file first.";

/// In encodings such as Shift JIS, the second byte of a character can look like a letter.
fn may_split_character(text: &[u8], at: usize) -> bool {
    !text[..at].last().is_none_or(u8::is_ascii) && text[at] >= b'0'
}
