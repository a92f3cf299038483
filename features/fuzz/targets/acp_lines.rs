//! Any bytes, split anywhere, give the same messages, and never cost the line that follows.

#![no_main]

// The agent is a program and no library, so its reader is compiled in from its source.
#[allow(dead_code)]
#[path = "../../../acp-server/src/acp/wire/incoming.rs"]
mod incoming;

use incoming::{Incoming, Lines};
use tokio::io::{AsyncRead, AsyncReadExt};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = [bytes, b"\n{\"method\":\"last\"}"].concat();
    let whole = read(input.as_slice());
    assert!(
        matches!(whole.last(), Some(Incoming::Notification { method, .. }) if method == "last")
    );
    let (head, tail) = input.split_at(bytes.len() / 2);
    assert_eq!(format!("{:?}", read(head.chain(tail))), format!("{whole:?}"));
});

fn read(input: impl AsyncRead + Unpin) -> Vec<Incoming> {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (mut lines, mut messages) = (Lines::new(input), Vec::new());
        while let Some(message) = lines.next().await.unwrap() {
            messages.push(message);
        }
        messages
    })
}
