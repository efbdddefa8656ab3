//! Which certificates a server may show.

use std::error::Error;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::ext::pkix::SubjectAltName;

use crate::encoding::unmarked_bytes;
use crate::journal::JournalError;
use crate::tls;

/// Trusts the certificates in this PEM file, or else what the system trusts.
pub(super) fn config(file: Option<&str>) -> Result<ClientConfig, JournalError> {
    let Some(file) = file else { return tls::client_config().map_err(JournalError::storage) };
    trusting(file)
        .map_err(|cause| JournalError::caused_by(format!("cannot use `sslrootcert` {file:?}: {cause}"), cause))
}

fn trusting(file: &str) -> Result<ClientConfig, Box<dyn Error + Send + Sync>> {
    let pem = std::fs::read(file)?;
    let listed = CertificateDer::pem_slice_iter(unmarked_bytes(&pem));
    let (listed, mut roots) = (listed.collect::<Result<Vec<_>, _>>()?, RootCertStore::empty());
    listed.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
    let builder = tls::builder()?;
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(builder.crypto_provider()));
    let verifier = Arc::new(Listed { listed, chains: chains.build()? });
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

/// Also takes a listed certificate as the server's own, as libpq does. The web's rules refuse one that is
/// marked as an authority, and `openssl req -x509` marks every self-signed certificate so.
#[derive(Debug)]
struct Listed {
    listed: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Listed {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.listed.contains(shown) {
            return self.chains.verify_server_cert(shown, intermediates, host, ocsp, now);
        }
        let fields =
            x509_cert::Certificate::from_der(shown).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate;
        if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        // PostgreSQL's manual makes a certificate with only a common name.
        let has_names = fields.extensions.iter().flatten().any(|extension| extension.extn_id == SubjectAltName::OID);
        let mut subject = fields.subject.0.iter().flat_map(|part| part.0.iter());
        let is_host = |name: &dyn ToString| name.to_string().eq_ignore_ascii_case(&format!("CN={}", host.to_str()));
        if has_names || !subject.any(|attribute| is_host(attribute)) {
            verify_server_name(&ParsedCertificate::try_from(shown)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
