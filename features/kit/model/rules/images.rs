//! The images of a request, as a server reads them.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageFormat, ImageReader};
use serde_json::Value;

use crate::kit::matching::items;
use crate::kit::model::request::Request;

/// Only the two ends of a file are read, which keeps large ones cheap. Both count base64.
const HEAD: usize = 8_192;
const TAIL: usize = 24;

pub struct Image<'a> {
    media_type: &'a str,
    pub base64: &'a str,
}

pub fn all(request: &Request) -> Vec<Image<'_>> {
    request.messages().iter().flat_map(within).collect()
}

fn within(block: &Value) -> Vec<Image<'_>> {
    let (source, url) = (&block["source"], &block["image_url"]);
    let url = url.get("url").unwrap_or(url).as_str();
    let in_url = url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
    match in_url.or(source["media_type"].as_str().zip(source["data"].as_str())) {
        Some((media_type, base64)) => vec![Image { media_type, base64 }],
        None => items(&block["content"])
            .iter()
            .chain(items(&block["output"]))
            .flat_map(within)
            .collect(),
    }
}

impl Image<'_> {
    /// The width and height of a whole PNG, JPEG, GIF or WebP file that is what it is said to be.
    pub fn sides(&self) -> Result<(u32, u32), String> {
        let text = self.base64.as_bytes();
        let [head, tail] =
            [&text[..text.len().min(HEAD)], &text[text.len().saturating_sub(TAIL)..]]
                .map(|part| STANDARD.decode(part).unwrap_or_default());
        let unreadable = || "Could not process image".to_owned();
        let format = image::guess_format(&head).map_err(|_| unreadable())?;
        let said = self.media_type;
        require!(
            format.to_mime_type() == said,
            "Image does not match the provided media type {said}"
        );
        let is_whole = match format {
            ImageFormat::Png => tail.ends_with(b"IEND\xae\x42\x60\x82"),
            ImageFormat::Jpeg => tail.ends_with(b"\xff\xd9"),
            _ => true,
        };
        let sides = ImageReader::with_format(Cursor::new(head), format).into_dimensions();
        sides.ok().filter(|_| is_whole).ok_or_else(unreadable)
    }
}
