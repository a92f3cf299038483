//! Trusting one certificate alone, and what to do about a handshake that failed.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use crate::ClientError;

/// Settings that trust whoever holds the key of the first certificate in `file`, under any name.
pub(crate) fn trusting_only(file: &Path) -> Result<ClientConfig, ClientError> {
    let unusable = |cause: String| ClientError {
        cause: format!("cannot use the certificate {}: {cause}", file.display()),
        remedy: "check httpserver.tls.cert",
    };
    let certificate = CertificateDer::from_pem_file(file).map_err(|e| unusable(e.to_string()))?;
    let crypto = crate::crypto();
    let pinned = Pinned { certificate, algorithms: crypto.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(crypto.into())
        .with_safe_default_protocol_versions()
        .map_err(|error| unusable(error.to_string()))?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned)).with_no_client_auth())
}

pub(crate) fn fault(error: &reqwest::Error) -> Option<&Error> {
    crate::causes(error).find_map(|cause| cause.downcast_ref())
}

/// `None` if the error is not one of TLS.
pub fn tls_remedy(error: &reqwest::Error) -> Option<&'static str> {
    use CertificateError::*;
    let certificate = match fault(error)? {
        Error::InvalidCertificate(certificate) => certificate,
        Error::InvalidMessage(_) => return Some("it does not speak TLS, so write http://"),
        _ => return Some("check the server's TLS settings"),
    };
    Some(match certificate {
        NotValidForName | NotValidForNameContext { .. } => "use a name that the certificate lists",
        Expired | ExpiredContext { .. } => "renew the certificate",
        ApplicationVerificationFailure => {
            "it is not the one in httpserver.tls.cert, so restart `coddy serve` if that has changed"
        }
        // rustls has no variant for this.
        Other(cause) if cause.to_string().contains("CaUsedAsEndEntity") => {
            "it is marked as an authority's, so make it again with basicConstraints=CA:FALSE"
        }
        _ => "set SSL_CERT_FILE if it comes from an authority of your own",
    })
}

#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if *shown != self.certificate {
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
