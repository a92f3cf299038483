//! The images of one request. When there are too many, the oldest give way to a note.

use bytes::Bytes;

use crate::splice::Insert;

/// Gemini takes 20 MB in a request, and the text needs room too.
const MAX_TOTAL_BYTES: usize = 15_000_000;

pub(crate) struct Gallery {
    max_images: usize,
    /// What goes into the request for each image, and the note that can take its place.
    places: Vec<(Insert, Bytes)>,
    /// This many, from the first on, have become notes.
    dropped: usize,
    /// This many came before the latest reply.
    seen: usize,
    bytes: usize,
}

impl Gallery {
    pub const NOTE: &str = "[An earlier image is left out, to keep the request within its limits.]";

    pub fn new(max_images: usize) -> Self {
        Self { max_images, places: Vec::new(), dropped: 0, seen: 0, bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn mark_seen(&mut self) {
        self.seen = self.places.len();
    }

    pub fn add(&mut self, at: usize, image: Bytes, note: Bytes) {
        self.bytes += image.len();
        self.places.push(((at, image), note));
        if !self.exceeds_limits_over(1) {
            return;
        }
        // Each change costs the cache, so half of the room is made at once.
        while self.exceeds_limits_over(if self.dropped < self.seen { 2 } else { 1 }) {
            let ((_, image), note) = &mut self.places[self.dropped];
            self.bytes -= std::mem::replace(image, note.clone()).len();
            self.dropped += 1;
        }
    }

    pub fn inserts(&self) -> Vec<Insert> {
        self.places.iter().map(|(insert, _)| insert.clone()).collect()
    }

    fn exceeds_limits_over(&self, divisor: usize) -> bool {
        let count = self.places.len() - self.dropped;
        count > self.max_images / divisor || self.bytes > MAX_TOTAL_BYTES / divisor
    }
}
