//! The ledger: one entry for each movement of money.

use serde::{Deserialize, Serialize};

use crate::model::values::{ClaimKey, Money, OrderNo, Sku, Source, SystemName, Timestamp, named_enum};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The key of the claim on the channel's id for this movement, or that key's [`ClaimKey::reversal`].
    #[serde(rename = "key")]
    pub key: ClaimKey,
    #[serde(rename = "kind")]
    pub kind: EntryKind,
    /// The channel's time for the movement if it gives one, and otherwise the time when we booked it.
    #[serde(rename = "at")]
    pub at: Timestamp,
    #[serde(rename = "amount")]
    pub amount: Money,
    #[serde(rename = "source")]
    pub source: Source,
    #[serde(rename = "provider_ref")]
    pub provider_ref: String,
    /// `None` for a transfer that no order has.
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "biz_ref")]
    pub biz_ref: Option<String>,
    /// When the row was written. The first release stored none of these three.
    #[serde(rename = "booked_at", default, skip_serializing_if = "Option::is_none")]
    pub booked_at: Option<Timestamp>,
    #[serde(rename = "system", default, skip_serializing_if = "Option::is_none")]
    pub system: Option<SystemName>,
    #[serde(rename = "sku", default, skip_serializing_if = "Option::is_none")]
    pub sku: Option<Sku>,
    /// Its order has several lines, of which `sku` is the first.
    #[serde(rename = "is_of_basket", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_basket: bool,
    /// When a transfer that no order had was given its order.
    #[serde(rename = "matched_at", default, skip_serializing_if = "Option::is_none")]
    pub matched_at: Option<Timestamp>,
    /// When surplus became the payment.
    #[serde(rename = "accepted_at", default, skip_serializing_if = "Option::is_none")]
    pub accepted_at: Option<Timestamp>,
}

named_enum! {
    #[derive(PartialOrd, Ord, schemars::JsonSchema)]
    #[non_exhaustive]
    pub enum EntryKind {
        Payment = "payment",
        Surplus = "surplus",
        Refund = "refund",
        DisputeLost = "dispute_lost",
        RefundReversed = "refund_reversed",
        DisputeReversed = "dispute_reversed",
    }
}

impl EntryKind {
    /// Whether a buyer paid it. A reversal is positive too, but is no income.
    pub fn is_money_in(self) -> bool {
        matches!(self, Self::Payment | Self::Surplus)
    }

    /// Whether it cancels an earlier refund or lost dispute.
    pub fn is_reversal(self) -> bool {
        matches!(self, Self::RefundReversed | Self::DisputeReversed)
    }
}

impl Entry {
    /// The entry as it was just before this time. `None` if it had not been booked.
    pub fn as_of(mut self, time: Timestamp) -> Option<Self> {
        if self.accepted_at >= Some(time) {
            self.kind = EntryKind::Surplus;
        }
        if self.matched_at >= Some(time) {
            self = Self { order_no: None, biz_ref: None, system: None, sku: None, ..self };
        }
        (self.booked_at.unwrap_or(self.at) < time).then_some(self)
    }

    /// The amount, which is negative for money going out.
    pub fn signed_minor(&self) -> i64 {
        self.amount.minor().cast_signed() * if self.kind.is_money_in() || self.kind.is_reversal() { 1 } else { -1 }
    }
}
