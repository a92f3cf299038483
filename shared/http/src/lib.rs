//! How coddy reaches other machines: proxies, TLS, and the address and token of a remote host.

mod clients;
mod remote;
mod tls;

use std::error::Error;
use std::io;

pub use clients::{ClientError, Clients, Route, crypto, is_loopback};
pub use remote::{Remote, RemoteError};
pub use tls::tls_remedy;

/// At most `limit` bytes of a body, and whether more followed. The rest is never downloaded.
pub async fn read_body(
    response: &mut reqwest::Response,
    limit: usize,
) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, true));
        }
    }
    Ok((body, false))
}

/// The innermost cause. The outer ones name layers of the client, and the URL with its query.
pub fn describe(error: reqwest::Error) -> String {
    causes(&error.without_url()).last().map(ToString::to_string).unwrap_or_default()
}

pub fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| {
        // The `source` of an I/O error skips the error that it wraps.
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        wrapped.map(|inner| inner as &dyn Error).or_else(|| error.source())
    })
}
