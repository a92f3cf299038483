//! A stream of lines over WebSocket that outlives its sockets. Host and bridge each run one.
//!
//! Each line is a text frame. Where both ends agreed to it, they also exchange binary frames
//! that count the lines received, and keep what is not yet counted. A new socket opens with
//! those counts and resends the rest, so every line arrives once and in order.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message, Utf8Bytes};

use super::incoming::{Lines, MAX_LINE_BYTES};

const PIPE_BYTES: usize = 64 << 10;
/// With this much unconfirmed, no more is taken: the agent's updates wait on the disk.
const MAX_UNCONFIRMED_BYTES: usize = 2 << 20;
const CONFIRM_EVERY_BYTES: usize = 64 << 10;
const HEARTBEAT: Duration = Duration::from_secs(15);
/// A socket that is silent or stuck for this long is given up. It doubles with each such loss in
/// a row, since one large message on a slow line looks the same.
const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Debug, PartialEq)]
pub enum Parting {
    /// Our own side has ended, and the other was told.
    Finished,
    /// The other end has left for good.
    Closed,
    /// The socket failed. Another may carry on.
    Lost,
}

pub struct Link {
    lines: Lines<ReadHalf<DuplexStream>>,
    writer: WriteHalf<DuplexStream>,
    /// What is left to hand on of the last line received.
    undelivered: Bytes,
    ledger: Ledger,
}

struct Ledger {
    is_resumable: bool,
    counts: Mutex<Counts>,
    /// There is room to send again, or a count is due.
    changed: Notify,
}

#[derive(Default)]
struct Counts {
    unconfirmed: VecDeque<Utf8Bytes>,
    unconfirmed_bytes: usize,
    confirmed: u64,
    received: u64,
    bytes_since_count: usize,
    timeouts_in_a_row: u32,
}

impl Link {
    /// Also returns the near end, on which lines are read and written as on stdio.
    pub fn new(is_resumable: bool) -> (Self, DuplexStream) {
        let (ours, near) = tokio::io::duplex(PIPE_BYTES);
        let (reader, writer) = tokio::io::split(ours);
        let ledger = Ledger { is_resumable, counts: Mutex::default(), changed: Notify::new() };
        (Self { lines: Lines::new(reader), writer, undelivered: Bytes::new(), ledger }, near)
    }

    /// Carries lines both ways while the upgraded connection lasts. Cancel-safe.
    pub async fn carry(
        &mut self,
        upgraded: impl AsyncRead + AsyncWrite + Unpin,
        role: Role,
    ) -> Parting {
        let config = WebSocketConfig::default()
            .read_buffer_size(16 << 10)
            .max_message_size(Some(MAX_LINE_BYTES))
            .max_frame_size(Some(MAX_LINE_BYTES));
        let socket = WebSocketStream::from_raw_socket(upgraded, role, Some(config)).await;
        let Self { lines, writer, undelivered, ledger } = self;
        let (mut sink, mut stream) = socket.split();
        let carried = async {
            if ledger.is_resumable {
                ledger.in_time(sink.send(ledger.count())).await?;
                let Message::Binary(count) = ledger.next(&mut stream).await? else {
                    return Err(Parting::Closed);
                };
                ledger.confirm(&count)?;
            }
            tokio::select! {
                parting = ledger.send(lines, &mut sink) => parting,
                parting = ledger.receive(&mut stream, writer, undelivered) => parting,
            }
        };
        let Err(parting) = carried.await;
        if parting == Parting::Closed {
            let _ = timeout(Duration::from_secs(1), sink.close()).await;
        }
        parting
    }
}

impl Ledger {
    async fn send(
        &self,
        lines: &mut Lines<ReadHalf<DuplexStream>>,
        sink: &mut (impl Sink<Message> + Unpin),
    ) -> Result<Infallible, Parting> {
        let missed = self.counts.lock().unconfirmed.clone();
        for line in missed {
            self.in_time(sink.feed(Message::Text(line))).await?;
        }
        let mut heartbeat =
            tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT, HEARTBEAT);
        loop {
            // Lines that are already waiting share one write.
            let message = match self.outgoing(lines).now_or_never() {
                Some(message) => message,
                None => {
                    self.in_time(sink.flush()).await?;
                    tokio::select! {
                        message = self.outgoing(lines) => message,
                        _ = heartbeat.tick() => Message::Ping(Bytes::new()),
                    }
                }
            };
            let is_last = message.is_close();
            self.in_time(sink.feed(message)).await?;
            if is_last {
                return self.in_time(sink.flush()).await.and(Err(Parting::Finished));
            }
        }
    }

    /// Cancel-safe.
    async fn outgoing(&self, lines: &mut Lines<ReadHalf<DuplexStream>>) -> Message {
        loop {
            if self.is_resumable && self.counts.lock().bytes_since_count >= CONFIRM_EVERY_BYTES {
                return self.count();
            }
            let has_room = self.counts.lock().unconfirmed_bytes < MAX_UNCONFIRMED_BYTES;
            let line = tokio::select! {
                line = lines.next_line(), if has_room => line,
                () = self.changed.notified() => continue,
            };
            match line {
                Ok(Some(Ok(line))) => return Message::Text(self.keep(line.into())),
                Ok(Some(Err(error))) => tracing::warn!("a message was not sent: {}", error.message),
                Ok(None) | Err(_) => return Message::Close(None),
            }
        }
    }

    async fn receive(
        &self,
        stream: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
        writer: &mut WriteHalf<DuplexStream>,
        undelivered: &mut Bytes,
    ) -> Result<Infallible, Parting> {
        loop {
            // If the near end has gone, `send` finds that out and says goodbye.
            let _ = writer.write_all_buf(undelivered).await;
            match self.next(stream).await? {
                Message::Text(text) => {
                    // In JSON a newline is only space, and here it would end the message.
                    *undelivered = (text.replace('\n', " ") + "\n").into();
                    let mut counts = self.counts.lock();
                    counts.received += 1;
                    counts.bytes_since_count = counts.bytes_since_count.saturating_add(text.len());
                    counts.timeouts_in_a_row = 0;
                    if counts.bytes_since_count >= CONFIRM_EVERY_BYTES && self.is_resumable {
                        self.changed.notify_one();
                    }
                }
                Message::Binary(count) if self.is_resumable => self.confirm(&count)?,
                Message::Close(_) => return Err(Parting::Closed),
                _ => {}
            }
        }
    }

    fn keep(&self, line: Utf8Bytes) -> Utf8Bytes {
        if self.is_resumable {
            let mut counts = self.counts.lock();
            counts.unconfirmed_bytes += line.len();
            counts.unconfirmed.push_back(line.clone());
        }
        line
    }

    fn count(&self) -> Message {
        let mut counts = self.counts.lock();
        counts.bytes_since_count = 0;
        Message::binary(counts.received.to_be_bytes().to_vec())
    }

    /// A count that cannot be true means that the two ends are not of one link.
    fn confirm(&self, count: &[u8]) -> Result<(), Parting> {
        let mut counts = self.counts.lock();
        let count = u64::from_be_bytes(count.try_into().map_err(|_| Parting::Closed)?);
        let newly = count.checked_sub(counts.confirmed).ok_or(Parting::Closed)?;
        if newly > counts.unconfirmed.len() as u64 {
            return Err(Parting::Closed);
        }
        let freed: usize = counts.unconfirmed.drain(..newly as usize).map(|line| line.len()).sum();
        counts.unconfirmed_bytes -= freed;
        counts.confirmed += newly;
        self.changed.notify_one();
        Ok(())
    }

    async fn next(
        &self,
        stream: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
    ) -> Result<Message, Parting> {
        self.in_time(stream.next().map(Option::transpose)).await?.ok_or(Parting::Lost)
    }

    async fn in_time<T, E>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, Parting> {
        let patience = PATIENCE * (1 << self.counts.lock().timeouts_in_a_row.min(4));
        let Ok(done) = timeout(patience, work).await else {
            self.counts.lock().timeouts_in_a_row += 1;
            return Err(Parting::Lost);
        };
        done.map_err(|_| Parting::Lost)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    use super::*;

    /// Joins two links by a socket that fails after `bytes` have gone one way.
    async fn connect(a: &mut Link, b: &mut Link, bytes: u64) {
        let ((near, wire_a), (far, wire_b)) = (tokio::io::duplex(512), tokio::io::duplex(512));
        let ((from_a, mut to_a), (mut from_b, mut to_b)) =
            (tokio::io::split(wire_a), tokio::io::split(wire_b));
        let mut from_a = from_a.take(bytes);
        tokio::select! {
            _ = futures_util::future::join(a.carry(near, Role::Client), b.carry(far, Role::Server)) => {}
            _ = tokio::io::copy(&mut from_a, &mut to_b) => {}
            _ = tokio::io::copy(&mut from_b, &mut to_a) => {}
        }
    }

    #[tokio::test(start_paused = true)]
    async fn lines_arrive_once_and_in_order_wherever_sockets_fail() {
        let mut random = fastrand::Rng::with_seed(5);
        let text: String =
            (0..1500).map(|n| format!("{n} {}\n", "x".repeat(random.usize(..4000)))).collect();
        let ((mut a, near_a), (mut b, near_b)) = (Link::new(true), Link::new(true));
        let exchange = async |near| {
            let ((mut reader, mut writer), mut heard) =
                (tokio::io::split(near), vec![0; text.len()]);
            tokio::try_join!(writer.write_all(text.as_bytes()), reader.read_exact(&mut heard))
                .unwrap();
            (heard == text.as_bytes(), reader, writer)
        };
        let mut sockets = 0;
        let failing = async {
            loop {
                sockets += 1;
                connect(&mut a, &mut b, random.u64(..100_000)).await;
            }
        };
        tokio::select! {
            (a, b) = futures_util::future::join(exchange(near_a), exchange(near_b)) => assert!(a.0 && b.0),
            never = failing => never,
        }
        assert!(sockets > 50);
    }

    #[tokio::test(start_paused = true)]
    async fn a_silent_socket_is_given_up_and_the_next_one_later() {
        let (mut link, _near) = Link::new(false);
        for seconds in [45, 90, 180, 360, 720, 720] {
            let ((near, _far), began) = (tokio::io::duplex(512), tokio::time::Instant::now());
            assert_eq!(link.carry(near, Role::Server).await, Parting::Lost);
            assert_eq!(began.elapsed().as_secs(), seconds);
        }
    }

    #[tokio::test]
    async fn nothing_more_is_taken_until_the_other_end_has_counted() {
        let (Link { mut lines, ledger, .. }, mut near) = Link::new(true);
        ledger.keep("x".repeat(2 << 20).into());
        near.write_all(b"next\n").await.unwrap();
        assert_eq!(ledger.outgoing(&mut lines).now_or_never(), None);
        ledger.confirm(&1_u64.to_be_bytes()).unwrap();
        assert_eq!(ledger.outgoing(&mut lines).await, Message::text("next"));
    }

    #[tokio::test(start_paused = true)]
    async fn a_frame_over_the_limit_ends_the_socket_at_once() {
        let ((mut link, _near), (near, mut far)) = (Link::new(false), tokio::io::duplex(512));
        let length = (MAX_LINE_BYTES as u64 + 1).to_be_bytes();
        far.write_all(&[&[0x81, 0x7f][..], &length].concat()).await.unwrap();
        let began = tokio::time::Instant::now();
        assert_eq!(link.carry(near, Role::Client).await, Parting::Lost);
        assert_eq!(began.elapsed(), Duration::ZERO);
    }
}
