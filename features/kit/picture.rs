//! Real PNG files of any size.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

/// Reads `png 100x9000`, which is black and small, or `noisy png 2000x2000`, which takes a byte for each pixel.
pub fn png(description: &str) -> Option<Vec<u8>> {
    let (kind, size) = description.rsplit_once(' ')?;
    let (width, height) = size.split_once('x')?;
    let (width, height): (u32, u32) = (width.parse().ok()?, height.parse().ok()?);
    let mut pixels = vec![0; width as usize * height as usize];
    let compression = match kind {
        "png" => CompressionType::Fast,
        "noisy png" => {
            fastrand::Rng::with_seed(1).fill(&mut pixels);
            CompressionType::Uncompressed
        }
        _ => return None,
    };
    let mut file = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut file, compression, FilterType::NoFilter);
    encoder.write_image(&pixels, width, height, ExtendedColorType::L8).unwrap();
    Some(file)
}

/// Replaces each `{png 100x9000}` by the file in base64.
pub fn expand(text: &str) -> String {
    let mut pieces = text.split('{');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(inside, rest)| Some((png(inside)?, rest))) {
            Some((file, rest)) => expanded.extend([&STANDARD.encode(file), rest]),
            None => expanded.extend(["{", piece]),
        }
    }
    expanded
}
