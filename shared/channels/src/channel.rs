//! What every channel can do, and the capabilities that only some have.

use std::net::IpAddr;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use reqwest::header::HeaderMap;
use serde::Deserialize;

use crate::http::Http;

/// One account at one channel.
#[async_trait]
pub trait Channel: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// Whether it can charge exactly this amount.
    fn can_charge(&self, _price: Money) -> bool {
        true
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure>;

    /// Checks the signature over the exact bytes, and only then reads them. `None` if the signature is bad.
    fn verify(&self, callback: &Callback<'_>) -> Option<Verified>;

    /// The reply that stops the channel sending the callback again.
    fn acknowledge(&self, result: &str) -> Acknowledgement {
        Acknowledgement { content_type: "application/json", body: serde_json::json!({ "result": result }).to_string() }
    }

    fn queries(&self) -> Option<&dyn Queries> {
        None
    }

    fn closing(&self) -> Option<&dyn Closing> {
        None
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        None
    }
}

#[async_trait]
pub trait Queries: Send + Sync {
    async fn session(&self, http: &Http, session: &SessionHandle) -> Result<SessionAnswer, Failure>;

    /// `None` if the channel knows no such attempt.
    async fn attempt(&self, http: &Http, attempt: &AttemptRef) -> Result<Option<AttemptAnswer>, Failure>;

    /// Every attempt of the session. An error is never an empty list.
    async fn attempts(&self, http: &Http, session: &SessionHandle) -> Result<Vec<AttemptAnswer>, Failure>;
}

#[async_trait]
pub trait Closing: Send + Sync {
    async fn close(&self, http: &Http, session: &SessionHandle) -> Result<(), Failure>;
}

#[async_trait]
pub trait Refunds: Send + Sync {
    /// Called until the refund has a result. However often that is, the channel must pay out once for `refund.no`.
    async fn send(&self, http: &Http, refund: &Refund, reason: Option<&str>) -> Result<RefundAnswer, Failure>;
}

/// See [`Traits`] for what each flag means to the rules.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub render_types: &'static [RenderType],
    pub several_attempts: bool,
    pub attempts_resume: bool,
    pub keeps_refund_status: bool,
}

/// A session that has been committed as intended.
#[derive(Debug)]
pub struct SessionRequest<'a> {
    pub order: &'a Order,
    pub session: &'a Session,
    pub return_url: &'a str,
    pub cancel_url: &'a str,
    pub render_type: Option<RenderType>,
    pub client: &'a Client,
}

/// The buyer's device, for channels that need to know. It is passed on and never stored.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub platform: Option<Code>,
    pub ip: Option<IpAddr>,
    pub openid: Option<Code>,
    pub locale: Option<Code>,
}

#[derive(Debug)]
pub struct Callback<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    pub now: Timestamp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verified {
    pub id: EventId,
    pub type_name: Option<Code>,
    pub fact: Fact,
}

impl Verified {
    /// For a signed body that says nothing we can read, not even its id.
    pub(crate) fn unreadable(body: &[u8]) -> Self {
        let content = Digest::of([body]);
        let fact = Malformed {
            flaw: Flaw::UnreadableBody,
            origin: Origin::default(),
            attempt: None,
            names_its_order: false,
            content,
        };
        Self { id: fact.content.clone().into(), type_name: None, fact: Fact::Malformed(fact) }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Acknowledgement {
    pub content_type: &'static str,
    pub body: String,
}
