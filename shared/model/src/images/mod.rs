//! Images as every vendor takes them: of the type that they claim, whole, and small enough.

mod gallery;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::Cursor;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use coddy_store::Image;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

pub(crate) use self::gallery::Gallery;

/// Claude's limit once a request holds over 20 images. It is kept from the first one on, so that
/// the 21st changes nothing that was sent before.
const MAX_SIDE: u32 = 2_000;
const MAX_BASE64_BYTES: usize = 4_000_000;
/// A redrawn image that is larger than this as a PNG is a photograph, and goes as a JPEG.
const MAX_PNG_BYTES: usize = 1_000_000;
const JPEG_QUALITY: u8 = 80;
/// A small file can claim any number of pixels.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const MAX_REMEMBERED_BYTES: usize = 64 << 20;
/// What an entry counts for, even if it holds no image.
const ENTRY_BYTES: usize = 1 << 10;

const UNREADABLE: &str = "[An image is left out: it is not a readable PNG, JPEG, GIF or WebP.]";
const TOO_LARGE: &str = "[An image is left out: it has too many pixels. Use a smaller copy.]";

/// The error is a note for the model.
type Redrawn = Result<Image, &'static str>;

/// By the digest of the original, oldest first. A request is rebuilt often, and redrawing is slow.
static REMEMBERED: Mutex<VecDeque<([u8; 32], Redrawn)>> = Mutex::new(VecDeque::new());

/// Only PNG and JPEG are taken everywhere, so GIF and WebP are redrawn unless `takes_any_type`.
pub(crate) fn fit(image: &Image, takes_any_type: bool) -> Result<Cow<'_, Image>, &'static str> {
    let Ok(bytes) = BASE64_STANDARD.decode(&image.base64) else {
        let bare = image.base64.replace(|c: char| c == '=' || c.is_ascii_whitespace(), "");
        let bytes = BASE64_STANDARD_NO_PAD.decode(bare).map_err(|_| UNREADABLE)?;
        return redraw_once(&bytes).map(Cow::Owned);
    };
    let format = image::guess_format(&bytes).map_err(note)?;
    // A file that does not end as its type should is read in full, to see whether it was cut.
    let needs_no_change = match format {
        ImageFormat::Png => bytes.ends_with(b"IEND\xae\x42\x60\x82"),
        ImageFormat::Jpeg => bytes.ends_with(b"\xff\xd9"),
        ImageFormat::Gif => takes_any_type && bytes.ends_with(b";"),
        ImageFormat::WebP => takes_any_type && riff_length(&bytes) == Some(bytes.len()),
        _ => return Err(UNREADABLE),
    };
    let (width, height) = decoder(&bytes).map_err(note)?.dimensions();
    let is_small = image.base64.len() <= MAX_BASE64_BYTES && width.max(height) <= MAX_SIDE;
    if !needs_no_change || !is_small || width.min(height) == 0 {
        redraw_once(&bytes).map(Cow::Owned)
    } else if image.media_type == format.to_mime_type() {
        Ok(Cow::Borrowed(image))
    } else {
        Ok(Cow::Owned(Image { media_type: format.to_mime_type().into(), ..image.clone() }))
    }
}

fn riff_length(bytes: &[u8]) -> Option<usize> {
    (u32::from_le_bytes(bytes.get(4..8)?.try_into().ok()?) as usize).checked_add(8)
}

fn note(error: ImageError) -> &'static str {
    if matches!(error, ImageError::Limits(_)) { TOO_LARGE } else { UNREADABLE }
}

/// Reads the header alone.
fn decoder(bytes: &[u8]) -> Result<impl ImageDecoder + '_, ImageError> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    reader.limits(limits.clone());
    let decoder = reader.into_decoder()?;
    limits.reserve(decoder.total_bytes())?;
    Ok(decoder)
}

fn redraw_once(bytes: &[u8]) -> Redrawn {
    let digest: [u8; 32] = Sha256::digest(bytes).into();
    if let Some((_, known)) = REMEMBERED.lock().iter().find(|(key, _)| *key == digest) {
        return known.clone();
    }
    let redrawn = redraw(bytes);
    let size = |redrawn: &Redrawn| ENTRY_BYTES + redrawn.as_ref().map_or(0, |it| it.base64.len());
    let mut remembered = REMEMBERED.lock();
    remembered.push_back((digest, redrawn.clone()));
    let mut total: usize = remembered.iter().map(|(_, redrawn)| size(redrawn)).sum();
    while total > MAX_REMEMBERED_BYTES
        && let Some((_, oldest)) = remembered.pop_front()
    {
        total -= size(&oldest);
    }
    redrawn
}

fn redraw(bytes: &[u8]) -> Redrawn {
    let mut decoder = decoder(bytes).map_err(note)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut picture = DynamicImage::from_decoder(decoder).map_err(note)?;
    if picture.width().min(picture.height()) == 0 {
        return Err(UNREADABLE);
    }
    let mut side = MAX_SIDE;
    loop {
        if picture.width().max(picture.height()) > side {
            picture = picture.thumbnail(side, side);
        }
        let mut upright = picture.clone();
        upright.apply_orientation(orientation);
        let image = encode(&upright).map_err(note)?;
        if image.base64.len() <= MAX_BASE64_BYTES {
            return Ok(image);
        }
        side = side / 4 * 3;
    }
}

fn encode(picture: &DynamicImage) -> Result<Image, ImageError> {
    let (mut format, mut bytes) = (ImageFormat::Png, Vec::new());
    picture.write_with_encoder(PngEncoder::new(&mut bytes))?;
    if bytes.len() > MAX_PNG_BYTES {
        (format, bytes) = (ImageFormat::Jpeg, Vec::new());
        JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&on_white(picture))?;
    }
    Ok(Image { media_type: format.to_mime_type().into(), base64: BASE64_STANDARD.encode(bytes) })
}

/// A JPEG has no transparency, and without a ground dark lines would stand on black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let pixels = picture.to_rgba8();
    RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u16::from);
        [red, green, blue].map(|colour| (colour * alpha / 255 + 255 - alpha) as u8).into()
    })
}
