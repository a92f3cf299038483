//! A request body, from the bytes that never change and the few that may.

use bytes::Bytes;

/// Bytes that go in before this place of what was written.
pub(crate) type Insert = (usize, Bytes);

/// Copies nothing. Inserts at one place keep their order.
pub(crate) fn splice(written: Bytes, mut inserts: Vec<Insert>, tail: &'static str) -> Vec<Bytes> {
    inserts.sort_by_key(|(at, _)| *at);
    let (mut parts, mut done) = (Vec::with_capacity(inserts.len() * 2 + 2), 0);
    for (at, insert) in inserts {
        parts.extend([written.slice(done..at), insert]);
        done = at;
    }
    parts.extend([written.slice(done..), tail.into()]);
    parts.retain(|part| !part.is_empty());
    parts
}
