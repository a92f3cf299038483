//! Finds a link one socket after another, for as long as the host remembers it.

use std::time::Duration;

use anyhow::Context;
use coddy_http::{Remote, RemoteError};
use coddy_store::SessionId;
use reqwest::{Method, StatusCode, Upgraded, header};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::acp::Terms;
use crate::acp::wire::{Link, Parting};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const HANDSHAKE_WAIT: Duration = Duration::from_secs(20);
/// A host that was never reached is more likely a mistake than an outage.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_millis(300);

pub struct Dialer {
    remote: Remote,
    terms: Terms,
    /// How long an outage is borne. `None` is for ever.
    patience: Option<Duration>,
    has_connected: bool,
    /// Set while a host that was reached is lost.
    outage: watch::Sender<bool>,
}

impl Dialer {
    pub fn new(
        remote: Remote,
        terms: Terms,
        patience: Option<Duration>,
        outage: watch::Sender<bool>,
    ) -> Self {
        Self { remote, terms, patience, has_connected: false, outage }
    }

    /// Returns when either end has left, or the host no longer knows the link.
    pub async fn carry(&mut self, mut link: Link) -> anyhow::Result<()> {
        let (id, mut is_known) = (SessionId::mint().as_str().replace("sess_", "link_"), false);
        let (mut lost_at, mut pause) = (Instant::now(), FIRST_PAUSE);
        loop {
            match self.dial(&id, is_known).await {
                Ok(stream) => {
                    (is_known, self.has_connected) = (true, true);
                    self.outage.send_if_modified(std::mem::take);
                    if link.carry(stream, Role::Client).await != Parting::Lost {
                        return Ok(());
                    }
                    let host = self.remote.url();
                    tracing::info!("the connection to {host} was lost; reconnecting");
                    (lost_at, pause) = (Instant::now(), FIRST_PAUSE);
                }
                Err(RemoteError::Refused { status: StatusCode::GONE, .. }) if is_known => {
                    return Ok(());
                }
                Err(error) if self.is_worth_retrying(&error, lost_at.elapsed()) => {
                    tracing::debug!("{error}")
                }
                Err(error) => return Err(error).context("the remote agent is not available"),
            }
            if self.has_connected {
                self.outage.send_if_modified(|is_on| !std::mem::replace(is_on, true));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn is_worth_retrying(&self, error: &RemoteError, outage: Duration) -> bool {
        let may_pass = match error {
            RemoteError::Refused { status, .. } => status.is_server_error(),
            // Once the host is known, this is more likely the login page of some network.
            RemoteError::Untrusted { .. } => self.has_connected,
            error => matches!(error, RemoteError::Unreachable { .. }),
        };
        let patience =
            if self.has_connected { self.patience } else { Some(FIRST_CONTACT_PATIENCE) };
        may_pass && patience.is_none_or(|patience| outage < patience)
    }

    async fn dial(&self, id: &str, is_known: bool) -> Result<Upgraded, RemoteError> {
        let request = (self.remote.request(Method::GET, "acp"))
            .query(&[(if is_known { "resume" } else { "link" }, id)])
            .query(&[("patience", self.patience.map(|patience| patience.as_secs()))])
            .query(&self.terms)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key())
            .timeout(HANDSHAKE_WAIT);
        let upgraded = self.remote.send(request).await?.upgrade().await;
        upgraded.map_err(|error| self.remote.failure(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_host_is_given_up_and_one_that_was_reached_only_much_later() {
        let (_silent, url) = crate::testing::listener().await;
        for (has_connected, seconds) in [(false, 20..21), (true, 600..626)] {
            let remote = Remote::resolve(&url, Some("token"), &Default::default()).unwrap();
            let patience = Some(crate::client::OUTAGE_PATIENCE);
            let dialer = Dialer::new(remote, Terms::default(), patience, Default::default());
            let mut dialer = Dialer { has_connected, ..dialer };
            let began = Instant::now();
            let error = dialer.carry(Link::new(true).0).await.unwrap_err();
            assert_eq!(error.to_string(), "the remote agent is not available");
            assert!(seconds.contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
        }
    }
}
