//! `--remote`: passes a client's lines to a host, and keeps the connection alive for it.
//!
//! A lost socket is replaced unseen. A host that has restarted cannot resume: then open calls and
//! requests fail, and the client's sessions are opened again on a new connection.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol_schema::v1::{Error, RequestId};
use anyhow::Context;
use coddy_http::Remote;
use futures_util::future::OptionFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::dialer::Dialer;
use super::open_work::OpenWork;
use crate::acp::Terms;
use crate::acp::wire::{Lines, Link, Peer};

/// After the end of input, for responses that are on their way.
const LAST_RESPONSES_WAIT: Duration = Duration::from_secs(2);
const GOODBYE_WAIT: Duration = Duration::from_secs(1);
const RESTARTED: &str = "the host has restarted, which ended this request; try again";

struct Bridge<R> {
    from_client: Lines<R>,
    client: Arc<Peer>,
    open: OpenWork,
}

enum EndedBy {
    Client,
    Host,
}

/// Runs until the client's input ends. Turns on the host go on after that.
pub async fn run(
    remote: Remote,
    terms: Terms,
    (reader, writer): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
    patience: Option<Duration>,
    outage: watch::Sender<bool>,
) -> anyhow::Result<()> {
    let client = Arc::<Peer>::default();
    let writing = client.write_in_background(writer);
    let (from_client, open) = (Lines::new(reader), OpenWork::default());
    let mut bridge = Bridge { from_client, client: client.clone(), open };
    let mut dialer = Dialer::new(remote, terms, patience, outage);
    let ended = loop {
        match bridge.connection(&mut dialer).await {
            Ok(EndedBy::Host) => bridge.open.fail(&client, RESTARTED),
            Ok(EndedBy::Client) => break Ok(()),
            Err(error) => break Err(error),
        }
    };
    if let Err(error) = &ended {
        // An editor hides stderr, so its first request gets the error too.
        if !bridge.open.has_greeted()
            && let Ok(Ok(Some(Ok(line)))) =
                timeout(GOODBYE_WAIT, bridge.from_client.next_line()).await
        {
            bridge.open.note_client(&line);
        }
        bridge.open.fail(&client, &format!("{error:#}"));
    }
    client.close();
    let _ = timeout(GOODBYE_WAIT, writing).await;
    ended
}

impl<R: AsyncRead + Unpin> Bridge<R> {
    async fn connection(&mut self, dialer: &mut Dialer) -> anyhow::Result<EndedBy> {
        let Self { from_client, client, open } = self;
        let (link, near) = Link::new(true);
        let (reader, writer) = tokio::io::split(near);
        let (mut from_host, host) = (Lines::new(reader), Arc::<Peer>::default());
        let _writing = host.write_in_background(writer);
        open.reintroduce(&host);
        let mut carrying = std::pin::pin!(dialer.carry(link));
        // The deadline is set once the client's input has ended.
        let (mut carried, mut deadline) = (None, None);
        while deadline.is_none() || open.awaits_responses() {
            tokio::select! {
                end = &mut carrying, if carried.is_none() => carried = Some(end),
                line = next_for(client, &mut from_host) => match line {
                    Some(Ok(line)) if open.note_host(&line) => client.pass(&line),
                    Some(_) => {}
                    None => {
                        carried.context("the link has gone")??;
                        return Ok(deadline.map_or(EndedBy::Host, |_| EndedBy::Client));
                    }
                },
                line = next_for(&host, from_client), if deadline.is_none() => match line {
                    Some(Ok(line)) => {
                        open.note_client(&line);
                        host.pass(&line);
                    }
                    Some(Err(error)) => client.refuse(&RequestId::Null, error),
                    None => deadline = Some(Instant::now() + LAST_RESPONSES_WAIT),
                },
                Some(()) = OptionFuture::from(deadline.map(sleep_until)) => break,
            }
        }
        host.close();
        match carried {
            Some(end) => end?,
            None => timeout(GOODBYE_WAIT, carrying).await.unwrap_or(Ok(()))?,
        }
        Ok(EndedBy::Client)
    }
}

/// Takes a line only when its receiver has room, so that nothing piles up here. Cancel-safe.
async fn next_for(
    receiver: &Peer,
    lines: &mut Lines<impl AsyncRead + Unpin>,
) -> Option<Result<String, Error>> {
    receiver.room_for_updates().await;
    lines.next_line().await.ok().flatten()
}
