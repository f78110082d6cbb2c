//! The one HTTP client for calls to channels and receivers: bounded in time and size, and never redirected.
//!
//! While Lambda has a function frozen, the other end may drop its idle connections, and the next request on one
//! fails. So a request that is safe to repeat is repeated once on a new connection, and any other starts on a new one.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use paylatch_domain::model::{Failure, FailureName, Timestamp};
use reqwest::{Certificate, Client, Method, RequestBuilder, StatusCode, header::HeaderMap, redirect};
use url::Url;
use x509_parser::pem::Pem;

/// A longer reply is cut here, and so fails to parse.
const MAX_REPLY_BYTES: usize = 2 << 20;
/// A connection that was dropped in silence shows only as a time-out, so an idle one is not kept for long.
const KEEP_IDLE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Http {
    /// Each client is built on first use, since a callback needs none.
    pooled: OnceLock<Option<Client>>,
    unpooled: OnceLock<Option<Client>>,
    bundle: Option<Arc<[u8]>>,
    roots: OnceLock<Option<Vec<Certificate>>>,
    timeout: Duration,
    clock: fn() -> Timestamp,
}

/// Whether a request may be sent again when its connection breaks. The other end may have acted on the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Safe,
    Never,
}

#[derive(Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Http {
    pub fn new(timeout: Duration) -> Self {
        Self {
            pooled: OnceLock::new(),
            unpooled: OnceLock::new(),
            bundle: None,
            roots: OnceLock::new(),
            timeout,
            clock: super::signature::now,
        }
    }

    /// For channels that are simulated, and follow another clock than the wall's.
    pub fn with_clock(self, clock: fn() -> Timestamp) -> Self {
        Self { clock, ..self }
    }

    /// The time by which the channels expire sessions and close their days. Signatures do not use it.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// Uses these root certificates, instead of searching for the system's.
    pub fn trusting(self, roots: Option<Vec<Certificate>>) -> Self {
        Self { roots: roots.into(), ..self }
    }

    /// The same for a bundle in PEM, which is parsed only if a call is made.
    pub fn trusting_bundle(self, bundle: Option<Arc<[u8]>>) -> Self {
        Self { bundle, roots: OnceLock::new(), ..self }
    }

    fn roots(&self) -> Option<&Vec<Certificate>> {
        // reqwest's own parser decodes in constant time, which public certificates do not need, and is much slower.
        let blocks = Pem::iter_from_buffer(self.bundle.as_deref().unwrap_or_default()).map_while(Result::ok);
        let certificates = blocks.filter(|pem| pem.label == "CERTIFICATE");
        let certificates = certificates.map(|pem| Certificate::from_der(&pem.contents).ok());
        self.roots.get_or_init(|| certificates.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())).as_ref()
    }

    pub(crate) fn client(&self, repeat: Repeat) -> Result<&Client, Failure> {
        let (slot, idle_connections) = match repeat {
            Repeat::Safe => (&self.pooled, usize::MAX),
            Repeat::Never => (&self.unpooled, 0),
        };
        let client = slot.get_or_init(|| {
            let client = Client::builder().redirect(redirect::Policy::none()).no_proxy().timeout(self.timeout);
            let client = client.pool_max_idle_per_host(idle_connections).pool_idle_timeout(KEEP_IDLE);
            let client = match self.roots() {
                Some(roots) => client.tls_certs_only(roots.clone()),
                None => client,
            };
            client.user_agent(concat!("paylatch/", env!("CARGO_PKG_VERSION"))).build().ok()
        });
        client.as_ref().ok_or_else(|| FailureName::Unreachable.with_code("no_root_certificates"))
    }

    /// Sends a request that must not be repeated.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<HttpReply, Failure> {
        self.request(Repeat::Never, method, url, fill).await
    }

    /// Sends a request. An error has only a name, since `reqwest`'s own would show the URL and any secret in it.
    pub async fn request(
        &self,
        repeat: Repeat,
        method: Method,
        url: Url,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<HttpReply, Failure> {
        let client = self.client(repeat)?;
        let request = fill(client.request(method, url)).build().map_err(failure)?;
        let copy = if repeat == Repeat::Safe { request.try_clone() } else { None };
        let mut response = match (client.execute(request).await, copy) {
            (Err(error), Some(copy)) if !error.is_timeout() && !error.is_connect() => {
                self.client(Repeat::Never)?.execute(copy).await.map_err(failure)?
            }
            (first, _) => first.map_err(failure)?,
        };
        let mut body = Vec::new();
        while body.len() < MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await.map_err(failure)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(HttpReply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }
}

pub(crate) fn failure(error: reqwest::Error) -> Failure {
    Failure::from(if error.is_timeout() { FailureName::Timeout } else { FailureName::Unreachable })
}
