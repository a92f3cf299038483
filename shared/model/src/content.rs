//! History as every provider can take it: text and images, and calls that are well formed.

use std::borrow::Cow;

use coddy_config::text;
use coddy_store::{Image, Part, Reply, ToolCall, ToolResult};
use serde_json::{Map, Value};

use crate::api::{Opening, begin_item, write_open};
use crate::family::Family;
use crate::images::{self, Gallery};

/// Said for the user where a server wants to hear from them first.
pub(crate) const GO_ON: &str = "Go on.";
const MAX_IMAGES: usize = 100;
const MAX_MISTRAL_IMAGES: usize = 8;
const MAX_NAME_BYTES: usize = 64;

pub(crate) enum Content<'a> {
    Text(Cow<'a, str>),
    Image(Cow<'a, Image>),
}

/// How an API writes a text or an image.
pub(crate) type Spelling = fn(&Content<'_>) -> Value;

/// The model that is to read the history.
pub(crate) struct Reader {
    id: String,
    sees_images: bool,
    pub family: Family,
    pub made_latest_reply: bool,
    pub gallery: Gallery,
}

impl Reader {
    pub fn new(&Opening { row, family, .. }: &Opening<'_>) -> Self {
        let most = if family == Family::Mistral { MAX_MISTRAL_IMAGES } else { MAX_IMAGES };
        let max_images = row.facts().and_then(|facts| facts.max_images).unwrap_or(most).min(most);
        Self {
            id: row.model.clone(),
            sees_images: row.sees_images(),
            family,
            made_latest_reply: false,
            gallery: Gallery::new(max_images),
        }
    }

    /// Never empty, and no text in it is blank: servers reject both. A row of attachments is one
    /// text, since a cache is looked for only so many blocks back.
    pub fn user<'a>(&self, parts: &'a [Part]) -> Vec<Content<'a>> {
        let is_attached = |part: &Part| matches!(part, Part::Attachment { .. });
        let rows = parts.chunk_by(|one, next| is_attached(one) && is_attached(next));
        let content = rows.filter_map(|row| match &row[0] {
            Part::Text(text) => (!is_blank(text)).then(|| Content::Text(text.into())),
            Part::Image(image) => Some(self.image(image)),
            Part::Attachment { .. } => {
                let texts: Vec<_> = row.iter().filter_map(attachment).collect();
                Some(Content::Text(texts.join("\n\n").into()))
            }
        });
        let content: Vec<_> = content.collect();
        if content.is_empty() { vec![Content::Text("(empty message)".into())] } else { content }
    }

    /// The text of a result, which is never blank, and its image if this model can see it.
    pub fn result<'a>(&self, result: &'a ToolResult) -> (Cow<'a, str>, Option<Cow<'a, Image>>) {
        let text = if is_blank(&result.text) { "(no output)" } else { &result.text };
        match result.image.as_ref().map(|image| self.image(image)) {
            None => (text.into(), None),
            Some(Content::Image(image)) => (text.into(), Some(image)),
            Some(Content::Text(note)) => (format!("{text}\n{note}").into(), None),
        }
    }

    /// Returns as much of `sealed` as this model can read.
    pub fn take_reply<'a>(&mut self, reply: &'a Reply) -> &'a [Value] {
        self.gallery.mark_seen();
        self.made_latest_reply = reply.model == self.id;
        if self.made_latest_reply { &reply.sealed } else { &[] }
    }

    /// Writes a part without its closing brace. An image goes to the gallery instead.
    pub fn write_open_part(&mut self, part: &Content<'_>, spell: Spelling, out: &mut Vec<u8>) {
        if matches!(part, Content::Text(_)) {
            return write_open(&spell(part), out);
        }
        let [image, note] = [part, &Content::Text(Gallery::NOTE.into())].map(|part| {
            let mut bytes = Vec::new();
            write_open(&spell(part), &mut bytes);
            bytes
        });
        self.gallery.add(out.len(), image.into(), note.into());
    }

    /// Writes one more key of an open object.
    pub fn write_list(
        &mut self,
        key: &str,
        parts: &[Content<'_>],
        spell: Spelling,
        out: &mut Vec<u8>,
    ) {
        out.extend_from_slice(format!(r#","{key}":["#).as_bytes());
        for part in parts {
            begin_item(out);
            self.write_open_part(part, spell, out);
            out.push(b'}');
        }
        out.push(b']');
    }

    fn image<'a>(&self, image: &'a Image) -> Content<'a> {
        let fitted = if self.sees_images {
            images::fit(image, self.family == Family::Claude)
        } else {
            Err("[An image is left out: this model is not set up to see images.]")
        };
        fitted.map_or_else(|note| Content::Text(note.into()), Content::Image)
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

pub(crate) fn says_nothing(reply: &Reply) -> bool {
    is_blank(&reply.text) && reply.calls.is_empty()
}

/// The fence is longer than any in the file, so the file cannot close it.
fn attachment(part: &Part) -> Option<String> {
    let Part::Attachment { uri, text: content } = part else { return None };
    let fence = text::fence(content, 3);
    let content = content.strip_suffix('\n').unwrap_or(content);
    let name = text::one_line(uri.trim_end_matches(':'));
    Some(format!("Attached from {name}:\n{fence}\n{content}\n{fence}"))
}

pub(crate) fn object_arguments(call: &ToolCall) -> Option<Map<String, Value>> {
    serde_json::from_str(&call.arguments).ok()
}

pub(crate) fn arguments(call: &ToolCall) -> &str {
    if object_arguments(call).is_some() { &call.arguments } else { "{}" }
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
