//! The system's root certificates, read once for both HTTP clients. By default each client reads the system's bundle
//! and then the same certificates again file by file, which is much of a cold start.

use std::sync::Arc;

use aws_smithy_http_client::{
    Connector,
    tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::{SharedHttpClient, SharedHttpConnector, http_client_fn};

pub(crate) struct Roots {
    pub(crate) aws_client: SharedHttpClient,
    /// As PEM, for the client that calls channels and receivers, which some functions never build.
    pub(crate) bundle: Arc<[u8]>,
}

impl Roots {
    /// Gives `None` if there is no usable bundle, or `SSL_CERT_DIR` is set. Each client then does its own search.
    pub(crate) fn load() -> Option<Self> {
        let path = openssl_probe::probe().cert_file.filter(|_| std::env::var_os("SSL_CERT_DIR").is_none())?;
        let text = std::fs::read_to_string(path).ok().filter(|text| text.contains("-----BEGIN CERTIFICATE-----"))?;
        let bundle: Arc<[u8]> = text.into_bytes().into();
        // One connector for every service. The SDK would build one for each, and parse the bundle each time.
        let connect = || {
            let trust = TlsContext::builder().with_trust_store(TrustStore::empty().with_pem_certificate(&*bundle));
            let connector = Connector::builder().tls_provider(Provider::Rustls(CryptoMode::AwsLc));
            Some(SharedHttpConnector::new(connector.tls_context(trust.build().ok()?).build()))
        };
        // The SDK panics on a certificate that it cannot parse. Checking them all first would double the time.
        let connector = std::panic::catch_unwind(connect).ok()??;
        Some(Self { aws_client: http_client_fn(move |_, _| connector.clone()), bundle })
    }
}
