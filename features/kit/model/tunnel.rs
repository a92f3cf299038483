//! An HTTPS proxy on loopback that answers for OpenAI's own address with the scripted server.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::kit::FEATURES;

pub const OPENAI_HOST: &str = "api.openai.com";

pub fn certificate() -> PathBuf {
    Path::new(FEATURES).join("fixtures/tls-openai/cert.pem")
}

pub async fn is_asked_for(stream: &TcpStream) -> io::Result<bool> {
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(first == *b"C")
}

/// Relays a `CONNECT` to the server that accepted it, and never anywhere else.
pub async fn relay(stream: TcpStream) -> io::Result<()> {
    let server = stream.local_addr()?;
    let mut client = BufReader::new(stream);
    let mut lines = (&mut client).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    if !first.starts_with(&format!("CONNECT {OPENAI_HOST}:443 ")) {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await;
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    let mut client = acceptor().accept(client).await?;
    let mut server = TcpStream::connect(server).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

fn acceptor() -> TlsAcceptor {
    let chain = vec![CertificateDer::from_pem_file(certificate()).unwrap()];
    let key = PrivateKeyDer::from_pem_file(certificate().with_file_name("key.pem")).unwrap();
    let settings = rustls::ServerConfig::builder_with_provider(coddy_http::crypto().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key);
    Arc::new(settings.unwrap()).into()
}
