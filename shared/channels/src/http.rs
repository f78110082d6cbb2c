//! The one HTTP client for calls to channels and receivers: bounded in time and size, and never redirected.

use std::{sync::OnceLock, time::Duration};

use paylatch_domain::model::{Failure, FailureName};
use reqwest::{Client, Method, RequestBuilder, StatusCode, header::HeaderMap, redirect};
use url::Url;

/// A longer reply is cut here, and so fails to parse.
const MAX_REPLY_BYTES: usize = 2 << 20;

#[derive(Debug)]
pub struct Http {
    /// Built on first use: loading the system's certificates is slow, and a callback needs none.
    client: OnceLock<Option<Client>>,
    timeout: Duration,
}

#[derive(Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Http {
    pub fn new(timeout: Duration) -> Self {
        Self { client: OnceLock::new(), timeout }
    }

    /// Errors carry a name only, since `reqwest`'s own would show the URL and any secret in it.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<HttpReply, Failure> {
        let client = self.client.get_or_init(|| {
            let client = Client::builder().redirect(redirect::Policy::none()).no_proxy().timeout(self.timeout);
            client.user_agent(concat!("paylatch/", env!("CARGO_PKG_VERSION"))).build().ok()
        });
        let client = client.as_ref().ok_or_else(|| FailureName::Unreachable.with_code("no_root_certificates"))?;
        let failure = |error: reqwest::Error| {
            Failure::from(if error.is_timeout() { FailureName::Timeout } else { FailureName::Unreachable })
        };
        let mut response = fill(client.request(method, url)).send().await.map_err(failure)?;
        let mut body = Vec::new();
        while body.len() < MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await.map_err(failure)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(HttpReply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }
}
