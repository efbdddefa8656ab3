//! The TLS settings of every client in the library.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, ConfigBuilder, WantsVerifier};
use rustls_platform_verifier::BuilderVerifierExt;

/// Trusts what the operating system trusts.
pub(crate) fn client_config() -> Result<ClientConfig, rustls::Error> {
    Ok(builder()?.with_platform_verifier()?.with_no_client_auth())
}

/// Trusts nobody. It lets a client speak plain HTTP on a system that has no certificates.
#[allow(dead_code, reason = "for HTTP clients")]
pub(crate) fn distrustful_config() -> Result<ClientConfig, rustls::Error> {
    Ok(builder()?.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth())
}

/// Uses the program's own default provider if it has one.
pub(crate) fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds quickly and without CMake")]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()
}
