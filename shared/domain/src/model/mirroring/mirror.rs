//! Our copy of one purchase or subscription at a source: whose it is, and how far it has been booked.

use serde::{Deserialize, Serialize};

use crate::model::{
    orders::{Order, Purchase},
    values::{
        AttemptRef, Digest, MirrorKey, OrderNo, PurchaseRef, SessionNo, SessionRef, Sku, Source, SubscriptionNo,
        SystemName, Timestamp, named_enum,
    },
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "purchase")]
    pub purchase: PurchaseRef,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    #[serde(rename = "state")]
    pub state: MirrorState,
    /// When the source first said that it does not know the purchase.
    #[serde(rename = "unknown_since")]
    pub unknown_since: Option<Timestamp>,
    /// The source itself has told us of it.
    #[serde(rename = "is_notified")]
    pub is_notified: bool,
    #[serde(rename = "owner")]
    pub owner: Option<Owner>,
    /// Those who have sent its receipt while it had no owner, first come first.
    #[serde(rename = "claimants")]
    pub claimants: Vec<Owner>,
    /// The last token that named the owner. A renewal repeats it, which must not undo an operator's move.
    #[serde(rename = "account_token")]
    pub account_token: Option<SessionRef>,
    /// The owner's first order.
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "subscription_no")]
    pub subscription_no: Option<SubscriptionNo>,
    /// The attempt and the time of the latest charge that is booked, and its order.
    #[serde(rename = "last_charge")]
    pub last_charge: Option<(AttemptRef, Timestamp, OrderNo)>,
    /// A charge that we have been told of, and when. It is looked for until it shows.
    #[serde(rename = "awaited_charge")]
    pub awaited_charge: Option<(SessionRef, Timestamp)>,
    /// The charges that had a refund when last read, so that its reversal is noticed.
    #[serde(rename = "refunded")]
    pub refunded: Vec<AttemptRef>,
    /// It was started by a payment that its order could not take. All its charges are surplus in this session.
    #[serde(rename = "surplus_in")]
    pub surplus_in: Option<(OrderNo, SessionNo)>,
    /// A later purchase has taken its place, so it gives no access.
    #[serde(rename = "is_replaced")]
    pub is_replaced: bool,
    /// We are asking the source to cancel it.
    #[serde(rename = "is_canceling")]
    pub is_canceling: bool,
    /// How many times a reading has been asked for, and how many of those have had one.
    #[serde(rename = "hints")]
    pub hints: u32,
    #[serde(rename = "answered")]
    pub answered: u32,
    /// It limits how often receipts have the source called.
    #[serde(rename = "paced_until")]
    pub paced_until: Timestamp,
}

named_enum! {
    /// What the last reading showed.
    #[derive(schemars::JsonSchema)]
    pub enum MirrorState {
        Unread = "unread",
        Unknown = "unknown",
        Invalid = "invalid",
        Pending = "pending",
        Unowned = "unowned",
        UnknownProduct = "unknown_product",
        Booked = "booked",
        Revoked = "revoked",
    }
}

impl MirrorState {
    /// Whether the source has shown the purchase.
    pub fn is_confirmed(self) -> bool {
        !matches!(self, Self::Unread | Self::Unknown | Self::Invalid)
    }
}

/// A customer, or for an order that has none, only that order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    #[serde(rename = "system")]
    pub system: Option<SystemName>,
    #[serde(rename = "customer_id")]
    pub customer_id: Option<String>,
    #[serde(rename = "customer_email")]
    pub customer_email: Option<String>,
    /// The order through which they are known.
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
}

impl Owner {
    pub fn customer(system: SystemName, id: String, email: Option<String>) -> Self {
        Self { system: Some(system), customer_id: Some(id), customer_email: email, order_no: None }
    }

    pub(crate) fn of(order: &Order) -> Self {
        let Purchase { system, customer_id, customer_email, .. } = order.purchase.clone();
        Self { system, customer_id, customer_email, order_no: Some(order.no.clone()) }
    }

    pub(crate) fn is_customer(&self) -> bool {
        self.system.is_some() && self.customer_id.is_some()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        let is_same_customer = (&self.system, &self.customer_id) == (&other.system, &other.customer_id);
        is_same_customer && (self.is_customer() || self.order_no == other.order_no)
    }

    /// It has no `biz_ref` or `metadata`. Those of the order that named the owner may stand for dearer goods.
    pub(crate) fn buying(&self, sku: Sku) -> Purchase {
        let Self { system, customer_id, customer_email, .. } = self.clone();
        Purchase { system, customer_id, customer_email, ..Purchase::of(sku) }
    }
}

impl Mirror {
    pub fn key_at(source: &Source, purchase: &PurchaseRef) -> MirrorKey {
        MirrorKey(format!("{}:{}", source.account, Digest::of([purchase.as_str()])).into())
    }

    pub fn key(&self) -> MirrorKey {
        Self::key_at(&self.source, &self.purchase)
    }

    pub(crate) fn new(source: Source, purchase: PurchaseRef, now: Timestamp) -> Self {
        Self {
            source,
            purchase,
            created_at: now,
            state: MirrorState::Unread,
            unknown_since: None,
            is_notified: false,
            owner: None,
            claimants: Vec::new(),
            account_token: None,
            order_no: None,
            subscription_no: None,
            last_charge: None,
            awaited_charge: None,
            refunded: Vec::new(),
            surplus_in: None,
            is_replaced: false,
            is_canceling: false,
            hints: 0,
            answered: 0,
            paced_until: now,
        }
    }

    /// The order in whose file its events, tasks and cases go.
    pub fn latest_order_no(&self) -> Option<&OrderNo> {
        self.last_charge.as_ref().map(|(.., order_no)| order_no)
    }
}
