//! TLS settings from PEM files.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, ClientConfig, InconsistentKeys};

use super::trust::{Trust, lacks_an_issuer};
use crate::base::diagnostic::{InputError, Source};
use crate::base::option_name::OptionName;

/// What to show a server that asks for a client certificate.
pub struct Identity {
    pub certificate: Source,
    pub key: Source,
}

/// `authorities` are trusted instead of the usual ones.
pub fn settings(authorities: Option<&Source>, identity: Option<&Identity>) -> Result<ClientConfig, InputError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let trust = match authorities {
        Some(file) => Trust::only(certificates(file)?, provider.clone())
            .map_err(|_| InputError::new(format!("{} has no valid certificate", file.name)))?,
        None => Trust::usual(provider.clone())?,
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(InputError::new)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trust));
    let Some(identity) = identity else { return Ok(builder.with_no_client_auth()) };
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified_key(identity, &provider)?))))
}

fn certificates(file: &Source) -> Result<Vec<CertificateDer<'static>>, InputError> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(file.text.as_bytes()).flatten().collect();
    if found.is_empty() {
        return Err(InputError::new(format!("{} has no PEM certificate", file.name)));
    }
    Ok(found)
}

fn certified_key(identity: &Identity, provider: &CryptoProvider) -> Result<CertifiedKey, InputError> {
    let Identity { certificate, key } = identity;
    let chain = certificates(certificate)?;
    let encoded = PrivateKeyDer::from_pem_slice(key.text.as_bytes())
        .map_err(|_| InputError::new(format!("{} has no unencrypted PEM private key", key.name)))?;
    let signer = (provider.key_provider.load_private_key(encoded))
        .map_err(|error| InputError::new(format!("cannot use the key in {}: {error}", key.name)))?;
    let certified = CertifiedKey::new(chain, signer);
    // Any other fault is the server's to judge: Go takes the version 1 certificates that rustls cannot parse.
    if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(InputError::new(format!("the key in {} does not belong to {}", key.name, certificate.name)));
    }
    Ok(certified)
}

/// What went wrong in a handshake, and the way out where there is a usual one.
pub fn describe(error: &rustls::Error) -> String {
    use AlertDescription::{BadCertificate, CertificateRequired, DecryptError, UnknownCA};
    match error {
        _ if lacks_an_issuer(error) => {
            format!("its certificate is not trusted; give it, or its authority's, with {}", OptionName::CaFile)
        }
        rustls::Error::AlertReceived(BadCertificate | CertificateRequired | UnknownCA) => {
            format!(
                "it wants a client certificate that it trusts ({error}); see {} and {}",
                OptionName::CertFile,
                OptionName::KeyFile
            )
        }
        rustls::Error::AlertReceived(DecryptError) => {
            format!(
                "it refused our signature ({error}); check that {} belongs to {}",
                OptionName::KeyFile,
                OptionName::CertFile
            )
        }
        rustls::Error::InvalidMessage(_) => format!("it does not seem to speak TLS ({error}); try http://"),
        _ => error.to_string(),
    }
}
