//! The page on loopback to which the browser returns.

use std::net::Ipv4Addr;

use anyhow::Context;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use url::Url;

const PATH: &str = "/callback";

pub(crate) struct Callback {
    listener: TcpListener,
    pub url: Url,
}

impl Callback {
    /// Port 0 is any free one.
    pub async fn listen(port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        let url = format!("http://{}{PATH}", listener.local_addr()?).parse()?;
        Ok(Self { listener, url })
    }

    /// Sends on each address that is visited with `state`. Any page could send one without it.
    pub async fn serve(self, state: String, visits: mpsc::Sender<Url>) {
        let Self { listener, mut url } = self;
        let page = move |RawQuery(query): RawQuery| async move {
            url.set_query(query.as_deref());
            if parameter(&url, "state") != Some(state) {
                return (StatusCode::BAD_REQUEST, "This is not the login that coddy waits for.");
            }
            let _ = visits.try_send(url);
            (StatusCode::OK, "coddy has the answer. Close this page and return to the terminal.")
        };
        let _ = axum::serve(listener, axum::Router::new().route(PATH, get(page))).await;
    }
}

pub(crate) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
