//! Money going back to the buyer.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    pub no: RefundNo,
    pub session: SessionNo,
    pub attempt: AttemptRef,
    #[serde(rename = "ref")]
    pub reference: Option<RefundRef>,
    pub amount: Money,
    pub state: RefundState,
    pub started_by: Starter,
    /// When we started it, or first heard of it.
    pub started_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Starter {
    /// Its dashboard, or the channel itself.
    Channel,
    /// The business system, under this `biz_refund_ref`.
    System(String),
    /// An operator, giving back surplus.
    Operator,
    /// An operator, giving back some of the payment.
    Desk,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefundState {
    /// We have started it. Until its result is known, its amount cannot be refunded again.
    Reserved,
    /// Counted in the total, but the channel's own refund status has not caught up.
    Booked,
    Confirmed,
    Failed(Option<Code>),
}

impl Refund {
    pub fn biz_ref(&self) -> Option<&String> {
        if let Starter::System(biz_ref) = &self.started_by { Some(biz_ref) } else { None }
    }

    /// As the API says it.
    pub fn status(&self) -> &'static str {
        match self.state {
            RefundState::Reserved => "pending",
            RefundState::Booked | RefundState::Confirmed => "succeeded",
            RefundState::Failed(_) => "failed",
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, RefundState::Failed(_))
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.state, RefundState::Booked | RefundState::Confirmed)
    }
}

/// How much of a payment has gone back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Refunded {
    Nothing,
    Partly,
    Fully,
}

impl Refunded {
    pub(crate) fn of(total_minor: u64, collected: Money) -> Self {
        match total_minor {
            0 => Self::Nothing,
            total if total < collected.minor() => Self::Partly,
            _ => Self::Fully,
        }
    }
}
