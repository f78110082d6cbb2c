//! What every channel can do, and the capabilities that only some have.

pub mod browser;
pub mod checkup;
pub mod mirrors;
pub(crate) mod refusal;

use std::{net::IpAddr, time::Duration};

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use url::Url;

use self::{
    browser::{AnyBrowser, InBrowser},
    checkup::Checkup,
    mirrors::{Mirrors, Store},
};
use crate::{
    Rejection,
    statements::fetching::Statements,
    transport::{http::Http, settings::Invalid},
};

/// One account at one channel.
#[async_trait]
pub trait Channel: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// Checks that the account's keys fit each other. Each was checked alone when it was read.
    fn check_settings(&self) -> Result<(), Invalid> {
        Ok(())
    }

    fn takes(&self, _currency: Currency) -> bool {
        true
    }

    /// Checks that the channel can charge exactly this amount. The error says what to do about it.
    fn check_price(&self, _price: Money) -> Result<(), &'static str> {
        Ok(())
    }

    /// The totals that it is known to take, for those that are not one product's price.
    fn chargeable(&self, currency: Currency) -> Chargeable {
        Chargeable::any(currency)
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure>;

    /// What a failure of [`Channel::open_session`] means for the next try.
    fn failure_kind(&self, failure: &Failure) -> FailureKind {
        refusal::usual_kind(failure)
    }

    /// Tries the credentials, with a question that changes nothing.
    async fn probe(&self, http: &Http) -> Result<(), Failure> {
        let name = "paylatch_probe";
        let now = http.now();
        if let (Some(queries), Ok(order_no), Ok(reference)) = (self.queries(), name.parse(), name.parse()) {
            queries.attempts(http, &SessionHandle { order_no, no: SessionNo(1), reference, expires_at: now }).await?;
        }
        if let Some(watching) = self.watching() {
            let Pool { addresses, retired, .. } = watching.pool();
            let addresses = Some(addresses.into_iter().chain(retired).take(ADDRESSES_PER_SCAN).collect());
            watching.scan(http, &ScanRequest { from: now, known: Vec::new(), addresses }).await?;
        }
        Ok(())
    }

    /// Fetches any public key that [`Channel::authenticate`] will need for this callback. Anyone can send one, so this
    /// must bound its own calls.
    async fn fetch_keys(&self, _http: &Http, _callback: &Callback<'_>) {}

    /// Checks the signature over the exact bytes, and only then reads them. `None` if the signature is bad.
    fn verify(&self, callback: &Callback<'_>) -> Option<Verified>;

    /// The same as [`Channel::verify`], but a rejection gives its cause.
    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        self.verify(callback).ok_or(Rejection::BadSignature)
    }

    /// The reply that stops the channel sending the callback again.
    fn acknowledge(&self, result: &str) -> Acknowledgement {
        Acknowledgement { content_type: "application/json", body: serde_json::json!({ "result": result }).to_string() }
    }

    /// The body for a bad signature, where the channel expects one of its own.
    fn rejection(&self) -> Option<Acknowledgement> {
        None
    }

    /// The same, where the body can name the cause.
    fn rejection_for(&self, _cause: &Rejection) -> Option<Acknowledgement> {
        self.rejection()
    }

    fn in_browser(&self) -> &dyn InBrowser {
        &AnyBrowser
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        None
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

    fn disputes(&self) -> Option<&dyn Disputes> {
        None
    }

    fn mandates(&self) -> Option<&dyn Mandates> {
        None
    }

    fn mirrors(&self) -> Option<&dyn Mirrors> {
        None
    }

    fn store(&self) -> Option<&dyn Store> {
        None
    }

    fn watching(&self) -> Option<&dyn Watching> {
        None
    }

    fn statements(&self) -> Option<&dyn Statements> {
        None
    }
}

#[async_trait]
pub trait Queries: Send + Sync {
    async fn session(&self, http: &Http, session: &SessionHandle) -> Result<SessionAnswer, Failure>;

    /// `None` if the channel knows no such attempt.
    async fn attempt(&self, http: &Http, attempt: &AttemptRef) -> Result<Option<AttemptAnswer>, Failure>;

    /// Every attempt of the session. A failure must be an error, and never an empty list.
    async fn attempts(&self, http: &Http, session: &SessionHandle) -> Result<Vec<AttemptAnswer>, Failure>;

    /// The attempt that has this other id, which the channel shows to people and we do not store. It makes no call for a
    /// text that cannot be such an id.
    async fn attempt_known_as(&self, _http: &Http, _id: &str) -> Result<Option<AttemptRef>, Failure> {
        Ok(None)
    }
}

#[async_trait]
pub trait Closing: Send + Sync {
    async fn close(&self, http: &Http, session: &SessionHandle) -> Result<(), Failure>;
}

#[async_trait]
pub trait Refunds: Send + Sync {
    /// Called until the refund has a result. However often that is, the channel must pay out once for `refund.no`.
    async fn send(
        &self,
        http: &Http,
        instruction: &RefundInstruction,
        callback_url: &Url,
    ) -> Result<RefundAnswer, Failure>;

    /// Looks a refund up, to learn its amount or to verify its result. The error is `RefundUnconfirmed` if the channel
    /// has no such refund.
    async fn find(&self, _http: &Http, _lead: &RefundNotice) -> Result<RefundFact, Failure> {
        Err(FailureName::NotConfigured.into())
    }

    /// Whether [`Self::find`] needs nothing but the channel's id for the refund.
    fn finds_by_id(&self) -> bool {
        false
    }
}

#[async_trait]
pub trait Disputes: Send + Sync {
    /// The dispute as it stands now.
    async fn dispute(&self, http: &Http, dispute: &DisputeRef) -> Result<Dispute, Failure>;
}

/// For a channel whose own page can save a card or an agreement, when a session's purpose asks for it.
#[async_trait]
pub trait Mandates: Send + Sync {
    fn limits(&self) -> Option<MandateLimits> {
        None
    }

    /// The mandate that a paid session has saved, if it has saved one.
    async fn saved_by(&self, http: &Http, source: &Source, session: &SessionHandle)
    -> Result<Option<Mandate>, Failure>;

    /// Makes the channel's record of a charge, and moves no money. A refusal that is our own fault is a `Failure`, and
    /// never a `Decline`.
    async fn prepare(&self, http: &Http, request: &ChargeRequest) -> Result<Result<SessionRef, Decline>, Failure>;

    /// Called until the outcome is known. However often that is, the channel must take the money at most once.
    async fn charge(&self, http: &Http, charge: &PreparedCharge, callback_url: &Url) -> Result<ChargeAnswer, Failure>;

    /// One that is already gone counts as released.
    async fn release(&self, http: &Http, mandate: &Mandate) -> Result<(), Failure>;
}

/// For a channel that sends no callbacks.
#[async_trait]
pub trait Watching: Send + Sync {
    fn pool(&self) -> Pool;

    /// The final transfers to our addresses, without dust. A failure must be an error, and never an empty list.
    async fn scan(&self, http: &Http, request: &ScanRequest) -> Result<Scan, Failure>;
}

/// See [`Account`] and [`Traits`] for what each means to the rules.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub render_types: &'static [RenderType],
    pub needs: &'static [(RenderType, ClientField)],
    pub several_attempts: bool,
    pub attempts_resume: bool,
    pub keeps_refund_status: bool,
    pub utc_offset_hours: i8,
    /// The event types to subscribe to. Empty where each request names its own callback URL, or nothing calls back.
    pub events: &'static [&'static str],
}

impl Capabilities {
    /// The capabilities of a simple channel, which has one attempt to a session.
    pub(crate) const fn of(render_types: &'static [RenderType]) -> Self {
        Self {
            render_types,
            needs: &[],
            several_attempts: false,
            attempts_resume: false,
            keeps_refund_status: false,
            utc_offset_hours: 0,
            events: &[],
        }
    }
}

/// A session to open. Its intent has already been committed.
#[derive(Debug)]
pub struct SessionRequest<'a> {
    pub order: &'a Order,
    pub session: &'a Session,
    pub return_url: &'a str,
    pub cancel_url: &'a str,
    pub callback_url: &'a Url,
    pub render_type: RenderType,
    pub client: &'a Client,
    pub now: Timestamp,
}

impl SessionRequest<'_> {
    /// Our reference for the session: at most 32 letters, digits or `_`.
    pub(crate) fn own_reference(&self) -> String {
        format!("{}_{}", self.order.no, self.session.no)
    }

    /// The unit price and the quantity to show on the channel's page. They multiply to exactly the session's price, so a
    /// basket or a discounted order is one of its total.
    pub(crate) fn line(&self) -> (Money, u32) {
        let total = self.session.price;
        let Order { terms, purchase, .. } = self.order;
        let unit = Money::new(total.minor() / u64::from(purchase.quantity), total.currency()).ok();
        let is_plain = !terms.is_custom_total && !terms.has_own_subject;
        let unit = unit.filter(|unit| is_plain && unit.times(purchase.quantity) == Ok(total));
        unit.map_or((total, 1), |unit| (unit, purchase.quantity))
    }

    /// The session's deadline, moved into the range that the channel allows.
    pub(crate) fn deadline_within(&self, shortest: Duration, longest: Duration) -> Timestamp {
        self.order.deadline_of(self.session).clamp(self.now + shortest, self.now + longest)
    }
}

/// Reads a [`SessionRequest::own_reference`] back, for a channel that knows the session by it.
pub(crate) fn origin_of(reference: Option<&str>) -> Origin {
    let parts = reference.and_then(|reference| {
        let (order_no, no) = reference.rsplit_once('_')?;
        Some((order_no.parse().ok()?, SessionNo(no.parse().ok()?)))
    });
    let (order_no, session_no) = parts.unzip();
    Origin { order_no, session_no, session_ref: reference.and_then(|reference| reference.parse().ok()) }
}

/// The buyer's device, for channels that need to know. It is passed on and never stored.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub platform: Option<ShortName>,
    pub ip: Option<IpAddr>,
    pub openid: Option<ShortName>,
    pub locale: Option<ShortName>,
}

impl Client {
    pub fn fields(&self) -> Vec<ClientField> {
        let ip = self.ip.map(|_| ClientField::Ip);
        let openid = self.openid.as_ref().map(|_| ClientField::Openid);
        ip.into_iter().chain(openid).collect()
    }

    pub(crate) fn is_on(&self, platforms: &[&str]) -> bool {
        self.platform.as_ref().is_some_and(|own| platforms.iter().any(|one| own.as_str().eq_ignore_ascii_case(one)))
    }
}

#[derive(Debug)]
pub struct Callback<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    pub now: Timestamp,
}

impl Callback<'_> {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verified {
    pub id: EventId,
    pub type_name: Option<ShortName>,
    pub fact: Fact,
}

impl Verified {
    /// The result for a signed body of which nothing can be read, not even its id.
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
