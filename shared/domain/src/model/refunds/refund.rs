//! A refund of a payment, or of surplus.

use serde::{Deserialize, Serialize};

use crate::model::values::{AttemptRef, ErrorCode, Money, OperatorName, RefundNo, RefundRef, SessionNo, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    #[serde(rename = "no")]
    pub no: RefundNo,
    #[serde(rename = "session")]
    pub session: SessionNo,
    #[serde(rename = "attempt")]
    pub attempt: AttemptRef,
    #[serde(rename = "ref")]
    pub reference: Option<RefundRef>,
    #[serde(rename = "amount")]
    pub amount: Money,
    #[serde(rename = "state")]
    pub state: RefundState,
    #[serde(rename = "started_by")]
    pub started_by: Starter,
    /// When we started it, or first heard of it.
    #[serde(rename = "started_at")]
    pub started_at: Timestamp,
    #[serde(rename = "reason", default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The operator who started it, if one did.
    #[serde(rename = "operator", default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<OperatorName>,
}

/// Who started a refund.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Starter {
    /// It was made in the channel's dashboard, or by the channel itself.
    #[serde(rename = "channel")]
    Channel,
    /// The business system asked for it, under this `biz_refund_ref`.
    #[serde(rename = "system")]
    System(String),
    /// An operator is refunding surplus, to resolve its case.
    #[serde(rename = "operator")]
    Operator,
    /// An operator is refunding the order's payment.
    #[serde(rename = "desk")]
    Desk,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RefundState {
    /// We have started it. Until its result is known, its amount cannot be refunded again.
    #[serde(rename = "reserved")]
    Reserved,
    /// It has succeeded and counts in the total, but the channel's own refund status does not show it yet.
    #[serde(rename = "booked")]
    Booked,
    #[serde(rename = "confirmed")]
    Confirmed,
    #[serde(rename = "failed")]
    Failed(Option<ErrorCode>),
    /// It succeeded, and then the money came back. The ledger has a row for each.
    #[serde(rename = "reversed")]
    Reversed(Option<ErrorCode>),
}

impl Refund {
    pub fn biz_ref(&self) -> Option<&String> {
        if let Starter::System(biz_ref) = &self.started_by { Some(biz_ref) } else { None }
    }

    /// The status as the API writes it.
    pub fn status(&self) -> &'static str {
        match self.state {
            RefundState::Reserved => "pending",
            RefundState::Booked | RefundState::Confirmed => "succeeded",
            RefundState::Failed(_) | RefundState::Reversed(_) => "failed",
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, RefundState::Failed(_) | RefundState::Reversed(_))
    }

    pub fn was_reversed(&self) -> bool {
        matches!(self.state, RefundState::Reversed(_))
    }

    pub fn failure_code(&self) -> Option<&ErrorCode> {
        match &self.state {
            RefundState::Failed(code) | RefundState::Reversed(code) => code.as_ref(),
            RefundState::Reserved | RefundState::Booked | RefundState::Confirmed => None,
        }
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.state, RefundState::Booked | RefundState::Confirmed)
    }
}
