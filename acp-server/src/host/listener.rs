//! Accepting connections: how many, for how long, and whether under TLS.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use coddy_config::{Config, TlsFiles};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::Host;

const MAX_CONNECTIONS: usize = 2048;
/// For a TLS handshake, and for the head of each request.
const HEAD_WAIT: Duration = Duration::from_secs(30);
/// A client that takes nothing for this long is dropped. It can come back and resume.
const STALL_WAIT: Duration = Duration::from_secs(45);
const TOO_MANY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n\
    Content-Type: application/json\r\n\r\n\
    {\"error\":{\"message\":\"2048 connections are open, which is the limit\"}}";

pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    pub url: String,
}

impl Listener {
    pub async fn bind(name: &str, port: u16, config: &Config) -> anyhow::Result<Self> {
        let addresses = tokio::net::lookup_host((name.trim_matches(['[', ']']), port)).await;
        let address = addresses.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        let address =
            address.with_context(|| format!("{name:?} is not an address of this machine"))?;
        let tls =
            config.httpserver.tls.as_ref().map(|files| acceptor(files, config)).transpose()?;
        ensure!(
            tls.is_some()
                || address.ip().to_canonical().is_loopback()
                || config.httpserver.allow_insecure,
            "plain HTTP on {name} would show the token and every conversation to the network; set \
             httpserver.tls.cert and httpserver.tls.key, listen on loopback behind a tunnel, or \
             set httpserver.allow_insecure"
        );
        let socket = listen(address)
            .with_context(|| format!("cannot listen on {address} (--port picks another)"))?;
        let mut shown = socket.local_addr()?;
        if shown.ip().is_unspecified() {
            shown.set_ip(IpAddr::V4(Ipv4Addr::LOCALHOST));
        }
        let url = format!("{}://{shown}", if tls.is_some() { "https" } else { "http" });
        Ok(Self { socket, tls, url })
    }

    pub async fn accept(&self, routes: Router, host: &Host) -> Infallible {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let stream = match self.socket.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    // Most likely out of descriptors, which only time mends.
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let Ok(permit) = room.clone().try_acquire_owned() else {
                let plain = stream.into_std().ok().filter(|_| self.tls.is_none());
                let _ = plain.map(|mut stream| std::io::Write::write(&mut stream, TOO_MANY));
                continue;
            };
            let _ = stream.set_nodelay(true);
            let stream = unless_stalled(stream);
            let (tls, routes, stopping) = (self.tls.clone(), routes.clone(), host.stopping.clone());
            host.connections.spawn(async move {
                let _permit = permit;
                match tls {
                    None => converse(stream, routes, stopping).await,
                    Some(tls) => converse_under_tls(stream, tls, routes, stopping).await,
                }
            });
        }
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // So that a restart can have its port back. On Windows this would share the port instead.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(1024)
}

fn unless_stalled<S: AsyncRead + AsyncWrite>(stream: S) -> Pin<Box<TimeoutStream<S>>> {
    let mut stream = Box::pin(TimeoutStream::new(stream));
    stream.as_mut().set_write_timeout_pinned(Some(STALL_WAIT));
    stream
}

async fn converse_under_tls(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    tls: TlsAcceptor,
    routes: Router,
    stopping: CancellationToken,
) {
    if let Ok(Ok(stream)) = tokio::time::timeout(HEAD_WAIT, tls.accept(stream)).await {
        converse(stream, routes, stopping).await;
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    stopping: CancellationToken,
) {
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_WAIT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
        .with_upgrades();
    let mut connection = std::pin::pin!(connection);
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

fn acceptor(files: &TlsFiles, config: &Config) -> anyhow::Result<TlsAcceptor> {
    let [cert, key] =
        [&files.cert, &files.key].map(|path| config.home.locate(path, &config.home.dir));
    let chain = CertificateDer::pem_file_iter(&cert).and_then(Iterator::collect);
    let chain = chain.with_context(|| {
        format!("httpserver.tls.cert: {} is not a readable PEM file", cert.display())
    })?;
    let key = PrivateKeyDer::from_pem_file(&key).with_context(|| {
        format!("httpserver.tls.key: {} is not a readable PEM key", key.display())
    })?;
    let settings = rustls::ServerConfig::builder_with_provider(coddy_http::crypto().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .context("httpserver.tls: the certificate and the key do not go together")?;
    Ok(Arc::new(settings).into())
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_that_sends_half_a_head_or_reads_nothing_is_dropped() {
        for (request, seconds) in [("GET / HT", 30), ("GET / HTTP/1.1\r\n\r\n", 45)] {
            let (mut client, stream) = tokio::io::duplex(512);
            client.write_all(request.as_bytes()).await.unwrap();
            let routes = Router::new().fallback(async || "x".repeat(1 << 20));
            let began = tokio::time::Instant::now();
            converse(unless_stalled(stream), routes, CancellationToken::new()).await;
            assert_eq!(began.elapsed().as_secs(), seconds);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_never_shakes_hands_is_dropped() {
        let settings = rustls::ServerConfig::builder_with_provider(coddy_http::crypto().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(rustls::server::ResolvesServerCertUsingSni::new()));
        let ((_client, stream), began) = (tokio::io::duplex(512), tokio::time::Instant::now());
        let tls = Arc::new(settings).into();
        converse_under_tls(stream, tls, Router::new(), CancellationToken::new()).await;
        assert_eq!(began.elapsed().as_secs(), 30);
    }
}
