//! ACP's content blocks, to and from the parts of our messages.

use agent_client_protocol_schema::v1::*;
use coddy_store::{Image, Part};

use super::wire::error;

pub fn to_parts(blocks: Vec<ContentBlock>) -> Result<Vec<Part>> {
    let parts = blocks.into_iter().map(to_part).collect::<Result<Vec<_>>>()?;
    if parts.iter().all(|part| matches!(part, Part::Text(text) if text.trim().is_empty())) {
        return Err(error(ErrorCode::InvalidParams, "the prompt is empty"));
    }
    Ok(parts)
}

fn to_part(block: ContentBlock) -> Result<Part> {
    Ok(match block {
        ContentBlock::Text(content) => Part::Text(content.text),
        ContentBlock::Image(image) => {
            Part::Image(Image { media_type: image.mime_type, base64: image.data })
        }
        ContentBlock::ResourceLink(link) => Part::Text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => {
                Part::Attachment { uri: file.uri, text: file.text }
            }
            EmbeddedResourceResource::BlobResourceContents(file) => match file.mime_type {
                Some(media_type) if media_type.starts_with("image/") => {
                    Part::Image(Image { media_type, base64: file.blob })
                }
                _ => Part::Attachment { uri: file.uri, text: "[binary content, not shown]".into() },
            },
            _ => return Err(unsupported()),
        },
        _ => return Err(unsupported()),
    })
}

fn unsupported() -> Error {
    let problem = "a prompt may hold text, images and resources; audio is not supported";
    error(ErrorCode::InvalidParams, problem)
}

pub fn to_block(part: &Part) -> ContentBlock {
    match part {
        Part::Text(text) => text.as_str().into(),
        Part::Image(image) => {
            ContentBlock::Image(ImageContent::new(&image.base64, &image.media_type))
        }
        Part::Attachment { uri, text } => ContentBlock::Resource(EmbeddedResource::new(
            EmbeddedResourceResource::TextResourceContents(TextResourceContents::new(text, uri)),
        )),
    }
}
