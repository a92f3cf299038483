//! The web as the tools reach it: public pages, and a search engine of the operator's choice.

mod address;
mod fetch;
mod links;
mod page;
mod search;
#[cfg(test)]
mod tests;

pub(crate) use address::parse_url;
pub(crate) use fetch::{Internet, fetch};
pub(crate) use links::Links;
pub(crate) use search::{Query, SearchEngine};

/// What is read of one response. The rest is never downloaded.
const MAX_BODY_BYTES: usize = 4 << 20;

/// The start of a body, and whether more followed.
async fn read_body(mut response: reqwest::Response) -> Result<(Vec<u8>, bool), String> {
    coddy_http::read_body(&mut response, MAX_BODY_BYTES).await.map_err(coddy_http::describe)
}
