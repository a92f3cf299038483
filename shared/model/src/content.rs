//! History as every provider can take it: text and images, and calls that are well formed.

use std::borrow::Cow;

use coddy_config::{ModelConfig, text};
use coddy_store::{Image, Part, Reply, ToolCall, ToolResult};
use serde_json::{Map, Value};

const IMAGE_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_NAME_BYTES: usize = 64;

pub(crate) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

/// The model that is to read the history.
pub(crate) struct Reader {
    id: String,
    sees_images: bool,
}

impl Reader {
    pub fn new(row: &ModelConfig) -> Self {
        Self { id: row.model.clone(), sees_images: row.sees_images() }
    }

    /// Never empty, and no text in it is blank: servers reject both.
    pub fn user<'a>(&self, parts: &'a [Part]) -> Vec<Content<'a>> {
        let content = parts.iter().filter_map(|part| match part {
            Part::Text(text) => (!is_blank(text)).then(|| Content::Text(text.into())),
            Part::Image(image) => Some(self.image(image)),
            Part::Attachment { uri, text } => Some(Content::Text(attachment(uri, text).into())),
        });
        let content: Vec<_> = content.collect();
        if content.is_empty() { vec![Content::Text("(empty message)".into())] } else { content }
    }

    /// The text of a result, which is never blank, and its image if this model can see it.
    pub fn result<'a>(&self, result: &'a ToolResult) -> (Cow<'a, str>, Option<&'a Image>) {
        let text = if is_blank(&result.text) { "(no output)" } else { &result.text };
        match result.image.as_ref().map(|image| self.image(image)) {
            None => (text.into(), None),
            Some(Content::Image(image)) => (text.into(), Some(image)),
            Some(Content::Text(note)) => (format!("{text}\n{note}").into(), None),
        }
    }

    pub fn sealed<'a>(&self, reply: &'a Reply) -> &'a [Value] {
        if reply.model == self.id { &reply.sealed } else { &[] }
    }

    fn image<'a>(&self, image: &'a Image) -> Content<'a> {
        if !self.sees_images {
            Content::Text("[An image is left out: this model is not set up to see images.]".into())
        } else if !IMAGE_TYPES.contains(&image.media_type.as_str()) {
            Content::Text("[An image is left out: it is not PNG, JPEG, GIF or WebP.]".into())
        } else {
            Content::Image(image)
        }
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

pub(crate) fn says_nothing(reply: &Reply) -> bool {
    is_blank(&reply.text) && reply.calls.is_empty()
}

/// The fence is longer than any in the file, so the file cannot close it.
fn attachment(uri: &str, content: &str) -> String {
    let fence = text::fence(content, 3);
    let content = content.strip_suffix('\n').unwrap_or(content);
    format!(
        "Attached from {}:\n{fence}\n{content}\n{fence}",
        text::one_line(uri.trim_end_matches(':'))
    )
}

pub(crate) fn object_arguments(call: &ToolCall) -> Option<Map<String, Value>> {
    serde_json::from_str(&call.arguments).ok()
}

/// Spells `text` with letters, digits, `_` and `-`. Other bytes go in hex, to keep ids apart.
pub(crate) fn identifier(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for byte in text.bytes() {
        match byte {
            b'_' | b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => spelled.push(byte.into()),
            _ => spelled.push_str(&format!("_{byte:02x}")),
        }
    }
    if spelled.is_empty() { "_".into() } else { spelled }
}

/// A name that a model made up must not get every later request rejected.
pub(crate) fn tool_name(call: &ToolCall) -> String {
    let mut name = identifier(&call.name);
    if name != call.name {
        name.truncate(MAX_NAME_BYTES);
    }
    name
}
