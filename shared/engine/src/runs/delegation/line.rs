//! Messages over a wire, with a heartbeat: a machine that dies closes no connection.

use std::time::Duration;

use coddy_config::text::{clip, duration};
use coddy_tools::parcel::{Inbox, Store};
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::message::Message;
use crate::Wire;

const HEARTBEAT: Duration = Duration::from_secs(3);
const SILENCE: Duration = Duration::from_secs(120);
const HUNG_UP: &str = "the connection has ended";
/// Each holds up to a megabyte on its way.
static SENDING: Semaphore = Semaphore::const_new(32);

/// Dropping it hangs up. Each error says why the other end is gone.
pub(crate) struct Line {
    send: mpsc::Sender<Box<RawValue>>,
    heard: mpsc::Receiver<Result<Message, String>>,
    /// Changes with all that comes, the heartbeat included.
    pulse: watch::Receiver<()>,
    _beating: AbortOnDropHandle<()>,
}

impl Line {
    pub fn new(Wire { send, mut receive }: Wire) -> Self {
        let ((tell, heard), pings) = (mpsc::channel(1), send.clone());
        let (beat, pulse) = watch::channel(());
        let listening = async move {
            let why = loop {
                let message = match timeout(SILENCE, receive.recv()).await {
                    Ok(Some(Ok(raw))) => serde_json::from_str(raw.get()),
                    Ok(Some(Err(why))) => break why,
                    Ok(None) => break HUNG_UP.into(),
                    Err(_) => break silent(),
                };
                beat.send_replace(());
                match message {
                    Ok(Message::Ping) => {}
                    Ok(message) => _ = tell.send(Ok(message)).await,
                    Err(error) => {
                        break format!(
                            "a message was not understood: {}",
                            clip(&error.to_string(), 200)
                        );
                    }
                }
            };
            _ = tell.send(Err(why)).await;
        };
        let pinging = async move {
            while let Ok(ping) = to_raw_value(&Message::Ping) {
                tokio::time::sleep(HEARTBEAT).await;
                _ = pings.send(ping).await;
            }
        };
        let beating = tokio::spawn(async {
            tokio::join!(listening, pinging);
        });
        Self { send, heard, pulse, _beating: AbortOnDropHandle::new(beating) }
    }

    /// Resolves once nothing at all has come for `span`, counted from its first poll at the earliest.
    pub fn silence(&self, span: Duration) -> impl Future<Output = ()> + use<> {
        let mut pulse = self.pulse.clone();
        async move {
            while let Ok(beat) = timeout(span, pulse.changed()).await {
                // What came before the end is still to be read.
                if beat.is_err() {
                    return tokio::time::sleep(span).await;
                }
            }
        }
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Result<Message, String> {
        self.heard.recv().await.unwrap_or_else(|| Err(HUNG_UP.into()))
    }

    pub async fn send(&self, message: Message) -> Result<(), String> {
        let raw =
            to_raw_value(&message).map_err(|error| format!("a message cannot be sent: {error}"))?;
        // If the other end has gone, `next` has the reason.
        timeout(SILENCE, self.send.send(raw)).await.map(drop).map_err(|_| silent())
    }

    /// Brings into `inbox` those of `digests` that it lacks.
    pub async fn fetch(&mut self, digests: &[String], inbox: &mut Inbox) -> Result<(), String> {
        let wanted = inbox.expect(digests).map_err(|error| error.to_string())?;
        if !wanted.is_empty() {
            self.send(Message::Want(wanted)).await?;
        }
        while !inbox.is_complete() {
            let Message::Pieces(pieces) = self.next().await? else {
                return Err("it was stopped".into());
            };
            pieces
                .iter()
                .try_for_each(|piece| inbox.take(piece))
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    pub async fn supply(&self, digests: &[String], store: &Store) -> Result<(), String> {
        let _sending = SENDING.acquire().await;
        for batch in store.batches(digests).take_while(|_| !self.send.is_closed()) {
            self.send(Message::Pieces(batch.map_err(|error| error.to_string())?)).await?;
        }
        Ok(())
    }
}

fn silent() -> String {
    format!("nothing has come for {}", duration(SILENCE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_end_is_given_up_and_a_quiet_one_is_not() {
        let ((wire, mut carrier), began) = (Wire::with_carrier(), tokio::time::Instant::now());
        let mut line = Line::new(wire);
        let echoing = async {
            for _ in 0..20 {
                let ping = carrier.outgoing.recv().await.unwrap();
                carrier.incoming.send(Ok(ping)).await.unwrap();
            }
        };
        let (heard, ()) = tokio::join!(line.next(), echoing);
        assert_eq!(heard.err().unwrap(), "nothing has come for 2m");
        assert_eq!(began.elapsed(), HEARTBEAT * 20 + SILENCE);
    }

    #[tokio::test(start_paused = true)]
    async fn an_end_that_only_beats_is_not_silent() {
        let ((wire, mut carrier), began) = (Wire::with_carrier(), tokio::time::Instant::now());
        let (line, span) = (Line::new(wire), HEARTBEAT * 3);
        let echoing = async {
            for _ in 0..20 {
                let ping = carrier.outgoing.recv().await.unwrap();
                carrier.incoming.send(Ok(ping)).await.unwrap();
            }
        };
        let silent_after = async {
            line.silence(span).await;
            began.elapsed()
        };
        assert_eq!(tokio::join!(silent_after, echoing).0, HEARTBEAT * 20 + span);
    }
}
