//! The one way that commands reach the admin API, so they print the same wherever it runs.

use std::fmt::Debug;
use std::time::Duration;

use coddy_admin_api::MAX_RESPONSE_BYTES;
use coddy_http::Remote;
use jsonrpsee::core::client::{BatchResponse, ClientT, Error};
use jsonrpsee::core::params::BatchRequestBuilder;
use jsonrpsee::core::traits::ToRpcParams;
use jsonrpsee::types::{Id, Request, Response, ResponseSuccess};
use jsonrpsee::{Methods, MethodsError};
use reqwest::{Method, header};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// Longer than any call waits on purpose.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
/// A landing answers only after its check, which may run many times.
const LANDING_LIMIT: Duration = Duration::from_secs(12 * 3600);

/// Has the methods of [`coddy_admin_api::AdminClient`] and of its `LiveClient`, which only a host
/// answers.
pub(crate) enum Connection {
    InProcess(Methods),
    Http(Remote),
}

impl ClientT for Connection {
    async fn request<R, Params>(&self, method: &str, params: Params) -> Result<R, Error>
    where
        R: DeserializeOwned,
        Params: ToRpcParams + Send,
    {
        let reply: Box<RawValue> = match self {
            Self::InProcess(methods) => {
                methods.call(method, params).await.map_err(|error| match error {
                    MethodsError::JsonRpc(refusal) => Error::Call(refusal),
                    other => Error::Transport(other.into()),
                })?
            }
            Self::Http(remote) => {
                let call = Request::owned(method.into(), params.to_rpc_params()?, Id::Number(1));
                let limit = if method == "tasks_land" { LANDING_LIMIT } else { SILENCE_LIMIT };
                post(remote, serde_json::to_vec(&call)?, limit).await?
            }
        };
        Ok(serde_json::from_str(reply.get())?)
    }

    async fn notification<Params>(&self, method: &str, params: Params) -> Result<(), Error>
    where
        Params: ToRpcParams + Send,
    {
        self.request::<serde::de::IgnoredAny, _>(method, params).await.map(drop)
    }

    async fn batch_request<'a, R>(
        &self,
        _: BatchRequestBuilder<'a>,
    ) -> Result<BatchResponse<'a, R>, Error>
    where
        R: DeserializeOwned + Debug + 'a,
    {
        Err(Error::Custom("the admin API takes one call at a time".into()))
    }
}

async fn post(remote: &Remote, call: Vec<u8>, limit: Duration) -> Result<Box<RawValue>, Error> {
    let fault = |what: String| Error::Transport(format!("{} {what}", remote.url()).into());
    let request = remote.request(Method::POST, "rpc").timeout(limit);
    let request = request.header(header::CONTENT_TYPE, "application/json").body(call);
    let mut response =
        remote.send(request).await.map_err(|error| Error::Transport(error.into()))?;
    let cut_off = |error| fault(format!("broke off its answer: {}", coddy_http::describe(error)));
    let read = coddy_http::read_body(&mut response, MAX_RESPONSE_BYTES as usize);
    let (body, is_cut) = read.await.map_err(cut_off)?;
    if is_cut {
        let limit = MAX_RESPONSE_BYTES >> 20;
        return Err(fault(format!("sent more than {limit} MiB; run the command on the host")));
    }
    let reply = serde_json::from_slice::<Response<Box<RawValue>>>(&body)
        .map_err(|_| fault("is not a coddy host: its answer is not JSON-RPC".into()))?;
    Ok(ResponseSuccess::try_from(reply)?.result)
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_host_may_neither_flood_nor_stay_silent() {
        for (floods, cause) in [(true, "sent more than 256 MiB"), (false, "timed out")] {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let remote = Remote::resolve(&url, Some("token"), &Default::default()).unwrap();
            tokio::spawn(async move {
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.read_u8().await.unwrap();
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                if !floods {
                    tokio::time::pause();
                    std::future::pending::<()>().await;
                }
                let mebibyte = vec![b' '; 1 << 20];
                while stream.write_all(&mebibyte).await.is_ok() {}
            });
            let error = post(&remote, Vec::new(), SILENCE_LIMIT).await.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
