use coddy_store::{Message, Part};
use image::{GrayImage, Rgba, RgbaImage};

use super::*;
use crate::testing::*;

fn labelled(media_type: &str, bytes: &[u8]) -> Image {
    Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) }
}

fn file(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn opened(image: &Image) -> (&str, u32, u32) {
    let bytes = BASE64_STANDARD.decode(&image.base64).unwrap();
    assert_eq!(image::guess_format(&bytes).unwrap().to_mime_type(), image.media_type);
    let picture = image::load_from_memory(&bytes).unwrap();
    (&image.media_type, picture.width(), picture.height())
}

#[test]
fn a_small_image_keeps_its_bytes_and_gets_its_real_type() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let bytes = file(RgbImage::new(3, 2), format);
        let right = labelled(format.to_mime_type(), &bytes);
        assert!(matches!(fit(&right, true), Ok(Cow::Borrowed(_))), "{format:?}");
        assert_eq!(*fit(&labelled("image/bmp", &bytes), true).unwrap(), right);
        let common = if format == ImageFormat::Jpeg { "image/jpeg" } else { "image/png" };
        assert_eq!(opened(&fit(&right, false).unwrap()), (common, 3, 2));
    }
    let wrapped = Image { base64: DOT.replace("AAAA", "AA\r\nAA"), ..dot() };
    assert_eq!(opened(&fit(&wrapped, false).unwrap()), ("image/png", 1, 1));
}

#[test]
fn a_long_image_is_shrunk_once_and_always_alike() {
    for (size, shrunk) in [((90, 9_000), (20, 2_000)), ((9_000, 1), (2_000, 1))] {
        let bytes = file(GrayImage::new(size.0, size.1), ImageFormat::Png);
        let fitted = fit(&labelled("image/png", &bytes), true).unwrap().into_owned();
        assert_eq!(opened(&fitted), ("image/png", shrunk.0, shrunk.1));
        assert_eq!(redraw(&bytes).as_ref(), Ok(&fitted));
        assert!(REMEMBERED.lock().iter().any(|(_, known)| known.as_ref() == Ok(&fitted)));
    }
}

#[test]
fn a_heavy_image_becomes_a_jpeg_within_the_limit() {
    let mut state = 1_u32;
    let noise = RgbaImage::from_fn(900, 900, |_, _| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        Rgba(state.to_be_bytes())
    });
    let heavy = labelled("image/png", &file(noise, ImageFormat::Png));
    assert!(heavy.base64.len() > MAX_BASE64_BYTES);
    let fitted = fit(&heavy, true).unwrap();
    assert!(fitted.media_type == "image/jpeg" && fitted.base64.len() <= MAX_BASE64_BYTES);
}

#[test]
fn a_broken_image_or_a_bomb_becomes_a_note() {
    let png = file(GrayImage::from_fn(64, 64, |x, y| [(x * y) as u8].into()), ImageFormat::Png);
    for bytes in [&b""[..], b"<svg/>", b"BM", &png[..8], &png[..png.len() / 2]] {
        assert_eq!(fit(&labelled("image/png", bytes), true), Err(UNREADABLE));
    }
    assert_eq!(fit(&Image { base64: "?".into(), ..dot() }, true), Err(UNREADABLE));

    let mut bomb = file(RgbImage::new(1, 1), ImageFormat::Gif);
    bomb[6..10].fill(0xff);
    assert_eq!(fit(&labelled("image/gif", &bomb), true), Err(TOO_LARGE));
}

#[test]
fn the_oldest_images_give_way_in_one_batch() {
    for (provider, id, most) in [
        ("type: anthropic", "claude-opus-4-6", 100),
        ("type: openai_responses", "gpt-5.4", 100),
        (GATEWAY, "mistral-large-latest", 8),
    ] {
        let model = model(provider, &format!("model: p/{id}, multimodal: true"));
        let counts = |history: &[Message]| {
            let sent = request(&model, &[], history).to_string();
            (sent.matches(DOT).count(), sent.matches(Gallery::NOTE).count())
        };
        let images = |count| Message::User(vec![Part::Image(dot()); count]);
        assert_eq!(counts(&[images(most)]), (most, 0));
        assert_eq!(counts(&[images(most + 1)]), (most, 1));
        assert_eq!(counts(&[images(most), said("Seen."), images(1)]), (most / 2, most / 2 + 1));
    }
}

#[test]
fn images_give_way_when_they_are_too_heavy_together() {
    let (mut gallery, heavy) = (Gallery::new(100), bytes::Bytes::from(vec![0; MAX_BASE64_BYTES]));
    (0..5).for_each(|at| gallery.add(at, heavy.clone(), "note".into()));
    let kept: Vec<_> = gallery.inserts().iter().map(|(_, bytes)| bytes != "note").collect();
    assert_eq!(kept, [false, false, true, true, true]);
}
