//! Whether to believe a server's certificate.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::base::diagnostic::InputError;

/// The usual check of a chain. As in Go, a trusted certificate also vouches for itself: `openssl req -x509` marks a
/// self-signed one as an authority, and the usual check refuses an authority as a server.
#[derive(Debug)]
pub struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl Trust {
    /// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, and Mozilla's.
    pub fn usual(provider: Arc<CryptoProvider>) -> Result<Self, InputError> {
        let mozilla = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        Self::new(mozilla, rustls_native_certs::load_native_certs().certs, provider)
    }

    pub fn only(trusted: Vec<CertificateDer<'static>>, provider: Arc<CryptoProvider>) -> Result<Self, InputError> {
        Self::new(RootCertStore::empty(), trusted, provider)
    }

    fn new(
        mut roots: RootCertStore,
        trusted: Vec<CertificateDer<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> Result<Self, InputError> {
        roots.add_parsable_certificates(trusted.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build();
        Ok(Self { chains: chains.map_err(InputError::new)?, trusted })
    }
}

/// Whether nothing vouches for a certificate. Its dates are checked before either of these faults is found.
pub fn lacks_an_issuer(error: &Error) -> bool {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp_response, now) {
            Err(error) if lacks_an_issuer(&error) && self.trusted.iter().any(|trusted| trusted == certificate) => {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;

    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, UnixTime};

    use super::Trust;

    /// Both are self-signed authorities for `localhost`, valid for ten years from December 2026.
    const CERTIFICATES: &[u8] = include_bytes!("../../../testdata/self-signed.pem");

    #[test]
    fn a_self_signed_certificate_needs_to_be_trusted_current_and_for_the_name() {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(CERTIFICATES).map(Result::unwrap).collect();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let trust = Trust::only(vec![certificates[0].clone()], provider).unwrap();
        let accepts = |certificate: usize, name: &str, year: u64| {
            let now = UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * 365 * 86_400));
            trust.verify_server_cert(&certificates[certificate], &[], &name.try_into().unwrap(), &[], now).is_ok()
        };
        assert!(accepts(0, "localhost", 2030));
        assert!(!accepts(1, "localhost", 2030));
        assert!(!accepts(0, "other.test", 2030));
        assert!(!accepts(0, "localhost", 2020));
        assert!(!accepts(0, "localhost", 2040));
    }
}
