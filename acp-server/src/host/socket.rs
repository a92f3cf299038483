//! `/acp`: the ACP agent over WebSocket. A connection that its client has named can be resumed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, Request, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use coddy_store::SessionId;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::{ApiError, Host};
use crate::acp::wire::{Link, Parting};
use crate::acp::{Agent, Terms};

/// Connected or waiting for their client. At the limit, the one that has waited longest goes.
const MAX_LINKS: usize = 1024;
/// A client that was killed looks like one that sleeps, and its link keeps its sessions open.
const MAX_FORSAKEN_LINKS: usize = 64;
/// Many clients can lose the network together. They are back before this.
const FORSAKEN_AFTER: Duration = Duration::from_secs(60);
/// Longer than a laptop sleeps overnight.
const RESUMABLE_FOR: Duration = Duration::from_secs(24 * 3600);
const CONNECTION_ID: HeaderName = HeaderName::from_static("acp-connection-id");

#[derive(Default)]
pub struct Links(Mutex<HashMap<String, Known>>);

struct Known {
    sockets: mpsc::Sender<OnUpgrade>,
    alone_since: Option<tokio::time::Instant>,
}

#[derive(Deserialize)]
struct Naming {
    /// Starts a connection that can be resumed under this name.
    link: Option<SessionId>,
    resume: Option<SessionId>,
    /// Seconds after which a client that is cut off will have given up.
    patience: Option<u64>,
}

impl Naming {
    /// How long a new connection waits for its client once its socket is lost.
    fn kept_for(&self) -> Option<Duration> {
        let patience = self.patience.map_or(RESUMABLE_FOR, Duration::from_secs);
        self.link.is_some().then_some(patience.min(RESUMABLE_FOR))
    }
}

pub async fn upgrade(
    State(host): State<Arc<Host>>,
    mut request: Request,
) -> Result<Response, ApiError> {
    let is = |name, word: &str| {
        let value = request.headers().get(name);
        value.is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_upgrade = is(header::UPGRADE, "websocket") && is(header::SEC_WEBSOCKET_VERSION, "13");
    let Some(key) = request.headers().get(header::SEC_WEBSOCKET_KEY).filter(|_| is_upgrade) else {
        return Err(ApiError::new(StatusCode::UPGRADE_REQUIRED, "/acp speaks WebSocket only"));
    };
    let accept = derive_accept_key(key.as_bytes());
    let invalid =
        |error: axum::extract::rejection::QueryRejection| ApiError::bad_request(error.body_text());
    let Query(naming) = Query::<Naming>::try_from_uri(request.uri()).map_err(invalid)?;
    let Query(terms) = Query::try_from_uri(request.uri()).map_err(invalid)?;

    let (kept_for, Naming { link, resume, .. }) = (naming.kept_for(), naming);
    let id =
        resume.clone().or(link).unwrap_or_else(SessionId::mint).as_str().replace("sess_", "link_");
    // Held until the link is there, so that two tries under one name start it once.
    let mut links = host.links.0.lock();
    let sockets = match links.get(&id) {
        Some(known) => known.sockets.clone(),
        None if resume.is_some() => {
            let problem = "that connection has ended; start a new one";
            return Err(ApiError::new(StatusCode::GONE, problem));
        }
        None => start(&host, &mut links, id.clone(), kept_for, terms)?,
    };
    drop(links);
    let busy = |_| ApiError::unavailable("that connection is changing sockets; try again");
    sockets.try_send(hyper::upgrade::on(&mut request)).map_err(busy)?;
    let headers = [
        (header::CONNECTION, "upgrade".into()),
        (header::UPGRADE, "websocket".into()),
        (header::SEC_WEBSOCKET_ACCEPT, accept),
        (CONNECTION_ID, id),
    ];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

fn start(
    host: &Arc<Host>,
    links: &mut HashMap<String, Known>,
    id: String,
    kept_for: Option<Duration>,
    mut terms: Terms,
) -> Result<mpsc::Sender<OnUpgrade>, ApiError> {
    terms.workspace = terms.workspace.map(|folder| host.cwd.join(folder).components().collect());
    let (sockets, arrivals) = mpsc::channel(1);
    make_room(links)?;
    links.insert(id.clone(), Known { sockets: sockets.clone(), alone_since: None });

    let (link, near) = Link::new(kept_for.is_some());
    let stop = host.stopping.clone().cancelled_owned();
    let agent = Agent::hosted(host.engine.clone(), terms);
    host.connections.spawn(agent.run(tokio::io::split(near), stop));
    host.connections.spawn(carry(host.clone(), id, link, kept_for, arrivals));
    Ok(sockets)
}

/// Ends the links that have waited longest, as far as the two limits need.
fn make_room(links: &mut HashMap<String, Known>) -> Result<(), ApiError> {
    let mut waiting: Vec<_> =
        links.iter().filter_map(|(id, known)| Some((known.alone_since?, id.clone()))).collect();
    waiting.sort();
    let forsaken = waiting.partition_point(|(since, _)| since.elapsed() >= FORSAKEN_AFTER);
    let is_full = links.len() >= MAX_LINKS;
    if is_full && waiting.is_empty() {
        let problem = format!("{MAX_LINKS} ACP connections are open, which is the limit");
        return Err(ApiError::unavailable(problem));
    }
    let surplus = forsaken.saturating_sub(MAX_FORSAKEN_LINKS).max(is_full.into());
    waiting.iter().take(surplus).for_each(|(_, id)| drop(links.remove(id)));
    Ok(())
}

/// Ending drops the link, which is the end of input for its agent. Turns go on regardless.
async fn carry(
    host: Arc<Host>,
    id: String,
    mut link: Link,
    kept_for: Option<Duration>,
    mut arrivals: mpsc::Receiver<OnUpgrade>,
) {
    let set_alone = |since| host.links.0.lock().get_mut(&id).map(|known| known.alone_since = since);
    let mut next = arrivals.recv().await;
    while let Some(arrival) = next.take() {
        set_alone(None);
        let carried = async {
            let Ok(stream) = arrival.await else { return Parting::Lost };
            link.carry(TokioIo::new(stream), Role::Server).await
        };
        next = tokio::select! {
            // The client may know before we do that its socket is dead.
            newer = arrivals.recv() => newer,
            parting = carried => {
                let (Parting::Lost, Some(kept_for)) = (parting, kept_for) else { break };
                set_alone(Some(tokio::time::Instant::now()));
                let waiting = tokio::time::timeout(kept_for, arrivals.recv());
                host.stopping.run_until_cancelled(waiting).await.and_then(Result::ok).flatten()
            }
        };
    }
    host.links.0.lock().remove(&id);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The waits, in seconds, of the links that are left. A connected link has none.
    async fn left(waits: Vec<Option<u64>>) -> Option<Vec<Option<u64>>> {
        tokio::time::advance(RESUMABLE_FOR).await;
        let now = tokio::time::Instant::now();
        let known = |wait: Option<u64>| Known {
            sockets: mpsc::channel(1).0,
            alone_since: wait.map(|seconds| now - Duration::from_secs(seconds)),
        };
        let named = waits.into_iter().enumerate().map(|(n, wait)| (n.to_string(), known(wait)));
        let mut links: HashMap<_, _> = named.collect();
        make_room(&mut links).ok()?;
        let wait = |known: &Known| known.alone_since.map(|since| since.elapsed().as_secs());
        let mut left: Vec<_> = links.values().map(wait).collect();
        left.sort();
        Some(left)
    }

    #[test]
    fn only_a_named_link_is_kept_and_for_a_day_at_most() {
        for (query, seconds) in [
            ("patience=5", None),
            ("link=a&patience=5", Some(5)),
            ("link=a", Some(86_400)),
            ("link=a&patience=18446744073709551615", Some(86_400)),
        ] {
            let uri = format!("/acp?{query}").parse().unwrap();
            let Query(naming) = Query::<Naming>::try_from_uri(&uri).unwrap();
            assert_eq!(naming.kept_for(), seconds.map(Duration::from_secs), "{query}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_links_that_have_waited_longest_make_room() {
        let waits = |seconds: std::ops::Range<u64>| seconds.map(Some).collect::<Vec<_>>();
        assert_eq!(left(vec![Some(5); 500]).await, Some(vec![Some(5); 500]));
        assert_eq!(left(waits(0..500)).await, Some(waits(0..60 + 64)));
        let beside_1022 = |waits| [vec![None; 1022], waits].concat();
        assert_eq!(left(beside_1022(waits(1..3))).await, Some(beside_1022(waits(1..2))));
        assert_eq!(left(vec![None; 1024]).await, None);
    }
}
