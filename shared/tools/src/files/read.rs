//! The `read` tool: text, images and folders.

use std::io::{self, BufRead, BufReader, Read as _};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use coddy_config::text::without_bom;
use coddy_store::{Image, Outcome, Seen, Sight};
use encoding_rs_io::DecodeReaderBytesBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ledger::digest;
use super::page::{Start, page};
use super::replace::MAX_FILE_BYTES;
use super::{buffers, notebook};
use crate::output::Limits;
use crate::sandbox::open_unlinked;
use crate::search::Listing;
use crate::target::Target;
use crate::{Context, lenient};

/// What providers accept.
const MAX_IMAGE_BYTES: u64 = 5_000_000;
/// How much of a file is looked at to tell what it is.
const HEAD_BYTES: u64 = 8 * 1024;
/// No context holds more, so a larger file is never seen whole and needs no digest.
const MAX_SEEN_BYTES: u64 = 4 * 1024 * 1024;

/// Read a text file or image, or list a folder. Each line starts with its number and a tab, which
/// are not in the file. offset is the first line (from 1), limit the number of lines. Paths are
/// relative to the workspace.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["keep", "column", "recursive", "show_hidden"]))]
pub struct Read {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: String,
    #[serde(default, deserialize_with = "lenient::number")]
    pub offset: Option<u64>,
    #[serde(default, deserialize_with = "lenient::number")]
    limit: Option<u64>,
    // A line that is cut tells of it.
    #[serde(default, deserialize_with = "lenient::number")]
    column: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    recursive: Option<bool>,
    #[serde(default, deserialize_with = "lenient::flag")]
    show_hidden: Option<bool>,
}

enum Content {
    Text { page: (String, Sight), digest: Option<String> },
    Image(Image),
    LargeImage,
    Binary,
}

impl Read {
    pub(crate) async fn run(self, target: Target, context: &Context) -> Result<Outcome, String> {
        let metadata = target.existing()?;
        if metadata.is_dir() {
            return context.offload(move |context| self.list(&target, context)).await;
        }
        if notebook::is_named_so(&target.path)
            && let Some(cells) = self.cells(&target, metadata.len(), context).await?
        {
            return Ok(Outcome::success(cells));
        }
        let (size, file, read) = (metadata.len(), target.clone(), self.clone());
        let load = move |context: &Context| {
            read.load(&file, size, context).map_err(|error| file.cannot("read", &error))
        };
        let name = &target.shown;
        match context.offload_if_large(size, load).await? {
            Content::Text { mut page, digest: on_disk } => {
                let mut in_buffer = None;
                if let Some(buffer) = buffers::read(&target.path, size, context).await {
                    let text = self.page(without_bom(&buffer).as_bytes(), context);
                    page = text.map_err(|error| target.cannot("read", &error))?;
                    in_buffer = Some(digest(buffer.as_bytes()));
                }
                let (text, sight) = page;
                let seen = on_disk.map(|on_disk| {
                    let digest = in_buffer.unwrap_or_else(|| on_disk.clone());
                    let path = target.path.to_string_lossy().into();
                    Box::new(Seen { path, digest, on_disk, sight })
                });
                Ok(Outcome { seen, ..Outcome::success(text) })
            }
            Content::Image(image) => {
                let text = format!("{name} is an image ({}, {size} bytes).", image.media_type);
                Ok(Outcome { image: Some(image), ..Outcome::success(text) })
            }
            Content::LargeImage => Err(format!(
                "{name} is an image of {size} bytes, and the limit is {MAX_IMAGE_BYTES}. Read a \
                 smaller copy."
            )),
            Content::Binary => {
                Ok(Outcome::success(format!("{name} is a binary file of {size} bytes.")))
            }
        }
    }

    /// `None` if it is no valid notebook, and so is read as text.
    async fn cells(
        &self,
        target: &Target,
        size: u64,
        context: &Context,
    ) -> Result<Option<String>, String> {
        if size > MAX_FILE_BYTES as u64 {
            return Ok(None);
        }
        let buffer = buffers::read(&target.path, size, context).await;
        let (target, read) = (target.clone(), self.clone());
        let show = move |context: &Context| {
            let text =
                buffer.map_or_else(|| io::read_to_string(open_unlinked(&target.on_disk)?), Ok);
            let Some(view) = text.ok().and_then(|it| notebook::view(it.as_bytes(), context)) else {
                return Ok(None);
            };
            let page = read.page(view.as_bytes(), context);
            let (page, _) = page.map_err(|error| target.cannot("read", &error))?;
            Ok(Some(format!("{}\n{page}", notebook::HOW_TO_EDIT)))
        };
        context.offload_if_large(size, show).await
    }

    fn list(&self, folder: &Target, context: &Context) -> Result<Outcome, String> {
        let is_recursive = self.recursive == Some(true);
        let listing = Listing {
            depth: (!is_recursive).then_some(1),
            shows_ignored: !is_recursive,
            shows_hidden: self.show_hidden != Some(false),
            max_lines: context.config.tools.output_limits.read,
        };
        listing.run(folder, context).map(Outcome::success)
    }

    fn load(&self, target: &Target, size: u64, context: &Context) -> io::Result<Content> {
        let mut file = open_unlinked(&target.on_disk)?;
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if let Some(media_type) = image_type(&head) {
            if size > MAX_IMAGE_BYTES {
                return Ok(Content::LargeImage);
            }
            file.take(MAX_IMAGE_BYTES).read_to_end(&mut head)?;
            let base64 = BASE64_STANDARD.encode(head);
            return Ok(Content::Image(Image { media_type: media_type.into(), base64 }));
        }
        let mut is_all = (head.len() as u64) < HEAD_BYTES;
        if !is_all && size <= MAX_SEEN_BYTES {
            file.by_ref().take(MAX_SEEN_BYTES).read_to_end(&mut head)?;
            is_all = head.len() as u64 <= MAX_SEEN_BYTES;
        }
        let rest = file.take(if is_all { 0 } else { u64::MAX });
        // Drops a byte order mark, and decodes UTF-16 that has one.
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(head.as_slice().chain(rest));
        let mut start = Vec::with_capacity(head.len().min(HEAD_BYTES as usize));
        let mut decoded = decoded.take(HEAD_BYTES);
        decoded.read_to_end(&mut start)?;
        if start.contains(&0) {
            return Ok(Content::Binary);
        }
        let text = start.as_slice().chain(BufReader::new(decoded.into_inner()));
        Ok(Content::Text { page: self.page(text, context)?, digest: is_all.then(|| digest(&head)) })
    }

    fn page(&self, text: impl BufRead, context: &Context) -> io::Result<(String, Sight)> {
        let mut limits = Limits::of_lines(context.config.tools.output_limits.read, context);
        if let Some(limit @ 1..) = self.limit {
            limits.lines = limits.lines.min(limit.try_into().unwrap_or(usize::MAX));
        }
        let start = Start { line: self.offset.unwrap_or(1).max(1), column: self.column };
        page(text, start, limits, context)
    }
}

/// An image that another program sent, if providers would accept it.
pub fn image_from_base64(base64: &str) -> Option<Image> {
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    let media_type = image_type(&bytes).filter(|_| bytes.len() as u64 <= MAX_IMAGE_BYTES)?;
    Some(Image { media_type: media_type.into(), base64: base64.into() })
}

/// By content, since a provider refuses the whole request over an image of the wrong type.
fn image_type(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', rest @ ..] if rest.contains(&0) => {
            Some("image/gif")
        }
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
