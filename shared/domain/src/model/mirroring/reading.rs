//! What we ask a source about a purchase, and what it answers.

use serde::{Deserialize, Serialize};

use crate::model::{
    billing::EndReason,
    values::{AttemptRef, EventId, Money, ProductRef, PurchaseRef, SessionRef, Timestamp},
};

/// A notification, which says only that a purchase may have changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    #[serde(rename = "purchase")]
    pub purchase: PurchaseRef,
    /// The [`SourceCharge::id`] that it tells of. The source's API may show that only a little later.
    #[serde(rename = "charge")]
    pub charge: Option<SessionRef>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PurchaseQuery {
    pub purchase: PurchaseRef,
    /// `false` also if we do not know yet.
    pub is_subscription: bool,
    /// The attempt and the time of the latest charge that we have booked.
    pub last_charge: Option<(AttemptRef, Timestamp)>,
    /// The mirror's `hints` when it was asked.
    pub(crate) hints: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PurchaseAnswer {
    Found(Box<Reading>),
    /// The source does not know it, which it may also say just after a real purchase.
    Unknown,
    /// It is not a purchase that this account takes, and never will be.
    Invalid,
}

/// A purchase as its source has it now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    /// Oldest first. Those from well before the query's `last_charge` may be left out, unless they carry refunds.
    pub charges: Vec<SourceCharge>,
    /// `None` for a purchase that is made once.
    pub renewal: Option<SourceRenewal>,
    /// It has no charge yet, and may get one.
    pub is_pending: bool,
    /// The source has taken it back from the buyer.
    pub is_revoked: bool,
    pub is_test: bool,
    /// Somebody else has paid for it, and shares it.
    pub is_shared: bool,
    /// The earlier purchase whose place it takes.
    pub replaces: Option<PurchaseRef>,
    /// The source must be told that it has been delivered.
    pub needs_acknowledging: bool,
    /// When the source refunds it, unless it has been told so.
    pub acknowledge_by: Option<Timestamp>,
}

/// One paid invoice or transaction. It becomes one order.
#[derive(Debug, Clone, PartialEq)]
pub struct SourceCharge {
    /// The id that a restore does not change.
    pub id: SessionRef,
    /// The id that refunds and disputes name.
    pub attempt: AttemptRef,
    /// The reference of the session that it was bought through, if it has one.
    pub account_token: Option<SessionRef>,
    /// It has at least one.
    pub lines: Vec<SourceLine>,
    pub amount: Money,
    pub paid_at: Timestamp,
    /// The start and the end of a subscription's period.
    pub period: Option<(Timestamp, Timestamp)>,
    pub is_trial: bool,
    /// The total that has gone back. `None` at a source that reports each refund by an event.
    pub refunded_minor: Option<u64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SourceLine {
    pub product: ProductRef,
    pub quantity: u32,
    /// Its part of the charge's amount.
    pub total_minor: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SourceRenewal {
    pub will_renew: bool,
    /// At a store, until when it gives access, with its own grace. `None` if it gives none now.
    pub entitled_until: Option<Timestamp>,
    pub next_product: Option<ProductRef>,
    pub next_amount: Option<Money>,
    pub ended: Option<(Timestamp, EndReason)>,
}

/// A page of a store's own record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordQuery {
    #[serde(rename = "from")]
    pub from: Timestamp,
    #[serde(rename = "until")]
    pub until: Timestamp,
    #[serde(rename = "cursor")]
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RecordPage {
    /// Each has the id of its notification, where that is known, so that one which has arrived is not followed again.
    pub hints: Vec<(EventId, Hint)>,
    pub next: Option<String>,
}
