//! An order is one purchase and all that has happened to it. It is stored as one item, so one read gives a consistent
//! picture.

use std::{
    ops::{Index, IndexMut, Range},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{Awaited, BillingLink, Discount, Itemized, Names, OrderLine, PricedLine, Terms, Topic};
use crate::model::{
    payments::{Attempt, FailureKind, OpeningFailure, Session, SessionHandle, Stage},
    refunds::{Dispute, DisputeOutcome, Refund},
    values::{
        AttemptRef, Currency, Digest, EventKey, FencingToken, MirrorKey, Money, OrderNo, RefundNo, Region, SessionNo,
        Sku, SystemName, Timestamp, named_enum,
    },
};

pub const MAX_SESSIONS: usize = 20;
/// Past this many unsuccessful attempts, the oldest are dropped, and only their session's count remembers them.
pub const MAX_UNSUCCESSFUL_ATTEMPTS: usize = 32;
pub const MAX_SUCCESSES: usize = 20;
pub const MAX_REFUNDS: usize = 50;
pub const MAX_DISPUTES: usize = 10;
/// The most events that one commit wakes for each thing awaited. A task wakes any others.
pub const MAX_WAITERS: usize = 8;
/// The most events that are listed as waiting for a payment or an order. Any others are retried on their own timers.
pub const MAX_LISTED_WAITERS: usize = 256;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    #[serde(rename = "no")]
    pub no: OrderNo,
    #[serde(rename = "subject")]
    pub subject: String,
    /// The total to pay in each of its currencies, after any discount. The price that was offered first comes
    /// first.
    #[serde(rename = "prices")]
    pub prices: Vec<Money>,
    #[serde(rename = "purchase")]
    pub purchase: Purchase,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    #[serde(rename = "expires_at")]
    pub expires_at: Timestamp,
    #[serde(rename = "closure", default, skip_serializing_if = "Option::is_none")]
    pub closure: Option<Closure>,
    #[serde(rename = "sessions")]
    pub sessions: Vec<Session>,
    #[serde(rename = "payment", default, skip_serializing_if = "Option::is_none")]
    pub payment: Option<Payment>,
    /// The refunds that succeeded are in the order in which they were booked.
    #[serde(rename = "refunds", default, skip_serializing_if = "Vec::is_empty")]
    pub refunds: Vec<Refund>,
    #[serde(rename = "disputes", default, skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Dispute>,
    /// The `sequence` of the order's latest webhook event.
    #[serde(rename = "sequence")]
    pub sequence: u32,
    /// The webhook events that are still being delivered, oldest first.
    #[serde(rename = "unsent", default, skip_serializing_if = "Vec::is_empty")]
    pub unsent: Vec<(u32, Topic)>,
    /// The events that are waiting for something on this order, and what each is waiting for.
    #[serde(rename = "waiters", default, skip_serializing_if = "Vec::is_empty")]
    pub waiters: Vec<(EventKey, Awaited)>,
    /// Empty if its subject, its purchase and its prices say it all. Read it through [`Order::lines`].
    #[serde(rename = "lines", default, skip_serializing_if = "Vec::is_empty")]
    pub stored_lines: Vec<OrderLine>,
    #[serde(rename = "discount", default, skip_serializing_if = "Option::is_none")]
    pub discount: Option<Discount>,
    #[serde(rename = "terms", default, skip_serializing_if = "Terms::is_plain")]
    pub terms: Terms,
    /// The first of the transfers that are being added up, while they fall short of the price.
    #[serde(rename = "part_payment", default, skip_serializing_if = "Option::is_none")]
    pub part_payment: Option<(SessionNo, AttemptRef)>,
    #[serde(rename = "billing", default, skip_serializing_if = "Option::is_none")]
    pub billing: Option<Box<BillingLink>>,
    #[serde(rename = "mirror", default, skip_serializing_if = "Option::is_none")]
    pub mirror: Option<MirrorLink>,
    /// When its customer was erased.
    #[serde(rename = "erased_at", default, skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
}

/// The purchase at a source that one of its charges has paid this order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MirrorLink {
    #[serde(rename = "key")]
    pub key: MirrorKey,
    /// It was bought with a store's test account, so no money moved.
    #[serde(rename = "is_test")]
    pub is_test: bool,
    /// A refund that we send is also to take back what was bought.
    #[serde(rename = "refund_revokes")]
    pub refund_revokes: bool,
}

/// What the business system asked for. Only erasing its customer changes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Purchase {
    /// This and `quantity` are the first line's.
    #[serde(rename = "sku")]
    pub sku: Sku,
    #[serde(rename = "quantity")]
    pub quantity: u32,
    /// The system that signed the order. An unsigned order has none, and causes no webhooks.
    #[serde(rename = "system", default, skip_serializing_if = "Option::is_none")]
    pub system: Option<SystemName>,
    #[serde(rename = "biz_ref", default, skip_serializing_if = "Option::is_none")]
    pub biz_ref: Option<String>,
    #[serde(rename = "customer_id", default, skip_serializing_if = "Option::is_none")]
    pub customer_id: Option<String>,
    #[serde(rename = "customer_email", default, skip_serializing_if = "Option::is_none")]
    pub customer_email: Option<String>,
    #[serde(rename = "region", default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    #[serde(rename = "return_url", default, skip_serializing_if = "Option::is_none")]
    pub return_url: Option<String>,
    #[serde(rename = "cancel_url", default, skip_serializing_if = "Option::is_none")]
    pub cancel_url: Option<String>,
    /// A JSON object, kept as text and handed back as it came.
    #[serde(rename = "metadata", default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl Purchase {
    /// An unsigned purchase of one of the product, with no other detail.
    pub fn of(sku: Sku) -> Self {
        Self {
            sku,
            quantity: 1,
            system: None,
            biz_ref: None,
            customer_id: None,
            customer_email: None,
            region: None,
            return_url: None,
            cancel_url: None,
            metadata: None,
        }
    }

    /// Stands for the customer's id within their system. An unsigned order has none, because anyone could give any id.
    pub fn customer(&self) -> Option<Digest> {
        Some(Digest::of([self.system.as_ref()?.as_str(), self.customer_id.as_ref()?]))
    }
}

/// Why an order stopped being offered. A late payment does not remove it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Closure {
    /// It was canceled by the request that held this token.
    #[serde(rename = "canceled")]
    Canceled(FencingToken),
    #[serde(rename = "expired")]
    Expired,
}

/// The attempt that paid the order. Any other success is surplus.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    /// For a total of zero this is [`SessionNo::NONE`], and `attempt` is `free` or `code`.
    #[serde(rename = "session")]
    pub session: SessionNo,
    #[serde(rename = "attempt")]
    pub attempt: AttemptRef,
    #[serde(rename = "collected")]
    pub collected: Money,
    #[serde(rename = "paid_at")]
    pub paid_at: Timestamp,
    #[serde(rename = "fulfillment")]
    pub fulfillment: Fulfillment,
    /// It had been refunded in full by the time we learned of it.
    #[serde(rename = "found_refunded", default, skip_serializing_if = "std::ops::Not::not")]
    pub found_refunded: bool,
}

named_enum! {
    /// Whether the business system has accepted `payment.succeeded`.
    #[derive(schemars::JsonSchema)]
    pub enum Fulfillment {
        None = "none",
        Pending = "pending",
        Fulfilled = "fulfilled",
        Failed = "failed",
    }
}

impl Order {
    /// An unpaid order of one line, with no session.
    pub fn new(no: OrderNo, subject: String, prices: Vec<Money>, purchase: Purchase, times: Range<Timestamp>) -> Self {
        Self {
            no,
            subject,
            prices,
            purchase,
            created_at: times.start,
            expires_at: times.end,
            closure: None,
            sessions: Vec::new(),
            payment: None,
            refunds: Vec::new(),
            disputes: Vec::new(),
            sequence: 0,
            unsent: Vec::new(),
            waiters: Vec::new(),
            stored_lines: Vec::new(),
            discount: None,
            terms: Terms::default(),
            part_payment: None,
            billing: None,
            mirror: None,
            erased_at: None,
        }
    }

    /// Whether a store's test purchase has paid it.
    pub fn is_test(&self) -> bool {
        self.mirror.as_ref().is_some_and(|link| link.is_test)
    }

    pub fn lines(&self) -> Vec<OrderLine> {
        if !self.stored_lines.is_empty() {
            return self.stored_lines.clone();
        }
        let Purchase { sku, quantity, .. } = self.purchase.clone();
        vec![OrderLine { sku, name: self.subject.clone(), names: Names::new(), quantity, totals: self.prices.clone() }]
    }

    pub fn itemized(&self, currency: Currency) -> Itemized {
        let minor = |amounts: &[Money]| Money::find(amounts, currency).map_or(0, Money::minor);
        let priced = |OrderLine { sku, name, quantity, totals, .. }| PricedLine {
            sku,
            name,
            quantity,
            total_minor: minor(&totals),
        };
        Itemized {
            items: self.lines().into_iter().map(priced).collect(),
            discount_minor: self.discount.as_ref().map_or(0, |discount| minor(&discount.amounts)),
            promotion_code: self.discount.as_ref().map(|discount| discount.code.clone()),
        }
    }

    /// Until when the session may be offered.
    pub fn deadline_of(&self, session: &Session) -> Timestamp {
        session.ends_at.unwrap_or(self.expires_at).min(self.expires_at)
    }

    /// The deadline of a session that opens now, if that is not the order's. A renewal order lasts for weeks.
    pub(crate) fn own_deadline(&self, now: Timestamp, order_ttl: Duration) -> Option<Timestamp> {
        Some(now + order_ttl).filter(|end| self.billing.is_some() && *end < self.expires_at)
    }

    /// `None` while it is unpaid, and if it needed no money.
    pub fn paying_session(&self) -> Option<&Session> {
        self.sessions.iter().find(|session| self.payment.as_ref().is_some_and(|payment| payment.session == session.no))
    }

    /// Whether the buyer may type a promotion code now.
    pub fn takes_code(&self, now: Timestamp) -> bool {
        self.is_on_sale(now)
            && self.discount.is_none()
            && self.terms.code_tries_left.is_some_and(|left| left > 0)
            && self.sessions.iter().all(|session| session.stage == Stage::Failed)
    }

    /// The session that the buyer was last shown. Every earlier one is superseded.
    pub fn newest_session(&self) -> Option<&Session> {
        self.sessions.iter().rfind(|session| session.reference().is_some())
    }

    /// What a channel needs to find the session. `None` unless the session was opened.
    pub fn handle(&self, no: SessionNo) -> Option<SessionHandle> {
        let Stage::Opened { reference, expires_at, .. } = self[no].stage.clone() else { return None };
        Some(SessionHandle { order_no: self.no.clone(), no, reference, expires_at })
    }

    /// Why the request with this [`Caller::id`](crate::model::Caller::id) got no session. If it tried several accounts,
    /// a temporary failure is preferred.
    pub fn failure_of(&self, request: &Digest) -> Option<&OpeningFailure> {
        let failures = self.sessions.iter().filter_map(|session| session.failure.as_ref());
        failures
            .filter(|failure| failure.request == *request)
            .max_by_key(|failure| failure.kind == FailureKind::Temporary)
    }

    pub(crate) fn next_session(&self) -> SessionNo {
        SessionNo(self.sessions.len() as u8 + 1)
    }

    pub fn is_pending(&self) -> bool {
        self.payment.is_none() && self.closure.is_none()
    }

    /// Whether a session may be opened.
    pub fn is_on_sale(&self, now: Timestamp) -> bool {
        self.is_pending() && now < self.expires_at
    }

    /// Whether the attempt is the payment, or a part of it.
    pub fn is_paid_by(&self, session: SessionNo, attempt: &AttemptRef) -> bool {
        let whole = self.paying_session().map_or(attempt, |session| session.first_part(attempt));
        self.payment.as_ref().is_some_and(|payment| payment.session == session && payment.attempt == *whole)
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.sessions.iter().flat_map(|session| &session.attempts)
    }

    pub fn refund(&self, no: &RefundNo) -> Option<&Refund> {
        self.refunds.iter().find(|refund| refund.no == *no)
    }

    /// The refund of the payment that an operator has started under this reference.
    pub fn operators_refund(&self, reference: &str) -> Option<&Refund> {
        self.refund(&RefundNo::derive(&self.no, "desk", reference))
    }

    /// Whether the attempt has a dispute that is open or lost.
    pub(crate) fn is_disputed(&self, attempt: &AttemptRef) -> bool {
        let takes_it = |dispute: &Dispute| matches!(dispute.outcome, None | Some(DisputeOutcome::Lost));
        self.disputes.iter().any(|dispute| dispute.attempt == *attempt && takes_it(dispute))
    }

    /// The total of the attempt's refunds for which `counts` is true, in the currency collected.
    pub(crate) fn total_refunds(&self, session: SessionNo, attempt: &AttemptRef, counts: fn(&Refund) -> bool) -> u64 {
        self.refunds_of(session, attempt).filter(|refund| counts(refund)).map(|refund| refund.amount.minor()).sum()
    }

    pub fn refunds_of(&self, session: SessionNo, attempt: &AttemptRef) -> impl Iterator<Item = &Refund> {
        self.refunds.iter().filter(move |refund| refund.session == session && refund.attempt == *attempt)
    }
}

/// This cannot panic for a number that came from the order, since sessions are never removed. A number that came from
/// outside must be looked up instead.
impl Index<SessionNo> for Order {
    type Output = Session;

    fn index(&self, no: SessionNo) -> &Session {
        &self.sessions[usize::from(no.0) - 1]
    }
}

impl IndexMut<SessionNo> for Order {
    fn index_mut(&mut self, no: SessionNo) -> &mut Session {
        &mut self.sessions[usize::from(no.0) - 1]
    }
}
