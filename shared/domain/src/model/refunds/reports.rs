//! What we ask a channel to refund, and what it reports about a refund.

use serde::{Deserialize, Serialize};

use super::Refund;
use crate::model::values::{AttemptRef, ErrorCode, Money, OrderNo, RefundNo, RefundRef};

/// What an adapter needs to send a refund, or to ask about one that the channel has already given an id.
#[derive(Debug, Clone, PartialEq)]
pub struct RefundInstruction {
    pub refund: Refund,
    pub reason: Option<String>,
    /// What the attempt that is being refunded collected.
    pub collected: Money,
    /// How long we have been trying. `None` only if the channel cannot have heard of it yet.
    pub tried_for: Option<std::time::Duration>,
    /// At a store, what was bought is taken back too.
    pub revokes: bool,
}

impl RefundInstruction {
    /// Whether a channel whose queries lag has had time to show what our earlier tries did.
    pub fn has_had_time(&self) -> bool {
        self.tried_for.is_some_and(|time| time >= std::time::Duration::from_secs(60))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum RefundAnswer {
    Made(RefundFact),
    /// The channel has definitely made no refund. If there is any doubt, the adapter gives a failure instead.
    Refused(Option<ErrorCode>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefundFact {
    #[serde(rename = "attempt")]
    pub attempt: AttemptRef,
    #[serde(rename = "refund")]
    pub refund: RefundRef,
    /// Our own reference, if the channel echoes one.
    #[serde(rename = "refund_no")]
    pub refund_no: Option<RefundNo>,
    #[serde(rename = "amount")]
    pub amount: Money,
    #[serde(rename = "result")]
    pub result: RefundResult,
}

impl Refund {
    /// The report that the channel would give of it with this result. `None` until the channel has given it an id.
    pub(crate) fn as_reported(&self, result: RefundResult) -> Option<RefundFact> {
        let refund_no = Some(self.no.clone());
        Some(RefundFact {
            attempt: self.attempt.clone(),
            refund: self.reference.clone()?,
            refund_no,
            amount: self.amount,
            result,
        })
    }
}

impl RefundFact {
    /// What a channel needs to look the refund up.
    pub(crate) fn notice(&self) -> RefundNotice {
        let request = self.refund_no.as_ref().map(|no| RefundRef(no.into()));
        RefundNotice { order_no: None, attempt: self.attempt.clone(), refund: self.refund.clone(), request }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum RefundResult {
    #[serde(rename = "pending")]
    #[strum(serialize = "pending")]
    Pending,
    /// Still pending, and it will stay so until a person acts at the channel.
    #[serde(rename = "stalled")]
    #[strum(serialize = "stalled")]
    Stalled,
    #[serde(rename = "succeeded")]
    #[strum(serialize = "succeeded")]
    Succeeded,
    #[serde(rename = "failed")]
    #[strum(serialize = "failed")]
    Failed(Option<ErrorCode>),
}

impl RefundResult {
    pub(crate) fn is_final(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed(_))
    }
}

/// A channel's notice that a refund was made, without its amount.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RefundNotice {
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "attempt")]
    pub attempt: AttemptRef,
    #[serde(rename = "refund")]
    pub refund: RefundRef,
    /// The merchant's number for the refund, for a channel that looks refunds up by it.
    #[serde(rename = "request")]
    pub request: Option<RefundRef>,
}
