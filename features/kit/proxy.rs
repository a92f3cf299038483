//! The network between the laptop and the host: a relay on loopback that fails when told to.

use std::collections::BTreeSet;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::watch;

use super::loopback;

pub struct Proxy {
    pub url: String,
    pub line: watch::Sender<Line>,
    _accepting: loopback::Task,
}

#[derive(Default)]
pub struct Line {
    pub condition: Condition,
    /// Bytes carried either way, HTTP handshakes aside.
    pub carried: usize,
    /// The connection is cut when `carried` gets to each of these.
    pub cuts: BTreeSet<usize>,
}

#[derive(Default, PartialEq)]
pub enum Condition {
    #[default]
    Up,
    /// Connections are closed.
    Down,
    /// Connections stay open and carry nothing.
    Stalled,
}

impl Proxy {
    pub fn start(host_port: u16) -> Self {
        let line = watch::Sender::new(Line::default());
        let shared = line.clone();
        let relay = move |laptop| relay(laptop, host_port, shared.clone());
        let (url, _accepting) = loopback::accept(relay);
        Self { url, line, _accepting }
    }
}

async fn relay(mut laptop: TcpStream, host_port: u16, line: watch::Sender<Line>) {
    let Ok(mut host) = TcpStream::connect(("127.0.0.1", host_port)).await else { return };
    laptop.set_nodelay(true).and(host.set_nodelay(true)).ok();
    let ((from_laptop, to_laptop), (from_host, to_host)) = (laptop.split(), host.split());
    let mut changes = line.subscribe();
    tokio::select! {
        biased;
        () = async { drop(changes.wait_for(|line| line.condition == Condition::Down).await) } => {}
        () = copy(from_laptop, to_host, &line) => {}
        () = copy(from_host, to_laptop, &line) => {}
    }
}

/// Returns when an end has closed, or at a cut.
async fn copy(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, line: &watch::Sender<Line>) {
    let (mut buffer, mut is_handshake) = (vec![0; 16 << 10], true);
    while let Ok(mut length @ 1..) = from.read(&mut buffer).await {
        drop(line.subscribe().wait_for(|line| line.condition == Condition::Up).await);
        let mut cut = None;
        if !std::mem::take(&mut is_handshake) {
            line.send_modify(|line| {
                cut = line.cuts.first().copied().filter(|&at| at <= line.carried + length);
                if let Some(at) = cut {
                    line.cuts.remove(&at);
                    length = at - line.carried;
                }
                line.carried += length;
            });
        }
        if to.write_all(&buffer[..length]).await.is_err() || cut.is_some() {
            return;
        }
    }
}
