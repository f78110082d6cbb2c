//! The ledger: one entry for each movement of money.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The claim on the channel's id for it.
    pub key: ClaimKey,
    pub kind: EntryKind,
    /// By the channel's clock where it gives a time, and otherwise when we booked it.
    pub at: Timestamp,
    pub amount: Money,
    pub source: Source,
    pub provider_ref: String,
    /// `None` for a transfer that no order has.
    pub order_no: Option<OrderNo>,
    pub biz_ref: Option<String>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntryKind {
    Payment,
    Surplus,
    Refund,
    DisputeLost,
}

impl EntryKind {
    pub fn is_money_in(self) -> bool {
        matches!(self, Self::Payment | Self::Surplus)
    }
}

impl Entry {
    /// Negative going out.
    pub fn signed_minor(&self) -> i64 {
        self.amount.minor().cast_signed() * if self.kind.is_money_in() { 1 } else { -1 }
    }
}
