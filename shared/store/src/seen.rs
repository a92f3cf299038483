//! What a call showed the model of a file.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// Absolute, and after links.
    pub path: String,
    /// Of the whole text, which may be an editor's.
    pub digest: String,
    /// Of what the disk held meanwhile.
    pub on_disk: String,
    pub sight: Sight,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    Whole,
    /// From 1. They end at `u32::MAX` if the text ends with them.
    Lines(Range<u32>),
    /// The model made it by an edit of the text with this digest.
    EditOf(String),
    /// The file or folder had this path before. The digests are empty.
    MovedFrom(String),
}

pub fn digest(content: &[u8]) -> String {
    coddy_config::text::hex(&Sha256::digest(content)[..16])
}
