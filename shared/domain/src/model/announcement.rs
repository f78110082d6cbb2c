//! What business systems are told.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    pub sequence: u32,
    pub created_at: Timestamp,
    pub news: News,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    PaymentSucceeded {
        price: Money,
        collected: Money,
        channel: Method,
        paid_at: Timestamp,
        late: bool,
    },
    RefundSucceeded {
        refund_no: RefundNo,
        biz_ref: Option<String>,
        amount: Money,
        total_minor: u64,
        collected: Money,
        fully: bool,
    },
    RefundFailed {
        refund_no: RefundNo,
        biz_ref: Option<String>,
        code: Option<Code>,
    },
    /// Opened if it has no outcome, and otherwise closed.
    Dispute(Dispute),
    OrderExpired,
    OrderCanceled,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
    schemars::JsonSchema,
    strum::EnumString,
)]
pub enum Topic {
    #[serde(rename = "payment.succeeded")]
    #[strum(serialize = "payment.succeeded")]
    PaymentSucceeded,
    #[serde(rename = "refund.succeeded")]
    #[strum(serialize = "refund.succeeded")]
    RefundSucceeded,
    #[serde(rename = "refund.failed")]
    #[strum(serialize = "refund.failed")]
    RefundFailed,
    #[serde(rename = "order.expired")]
    #[strum(serialize = "order.expired")]
    OrderExpired,
    #[serde(rename = "order.canceled")]
    #[strum(serialize = "order.canceled")]
    OrderCanceled,
    #[serde(rename = "dispute.opened")]
    #[strum(serialize = "dispute.opened")]
    DisputeOpened,
    #[serde(rename = "dispute.closed")]
    #[strum(serialize = "dispute.closed")]
    DisputeClosed,
}

impl Announcement {
    pub(crate) fn id(&self, order_no: &OrderNo) -> String {
        format!("evt_{order_no}_{}", self.sequence)
    }
}

impl Topic {
    /// Whether a payment makes it untrue.
    pub(crate) fn is_closure(self) -> bool {
        matches!(self, Self::OrderExpired | Self::OrderCanceled)
    }
}

impl News {
    pub fn topic(&self) -> Topic {
        match self {
            Self::PaymentSucceeded { .. } => Topic::PaymentSucceeded,
            Self::RefundSucceeded { .. } => Topic::RefundSucceeded,
            Self::RefundFailed { .. } => Topic::RefundFailed,
            Self::Dispute(Dispute { outcome: None, .. }) => Topic::DisputeOpened,
            Self::Dispute(_) => Topic::DisputeClosed,
            Self::OrderExpired => Topic::OrderExpired,
            Self::OrderCanceled => Topic::OrderCanceled,
        }
    }
}
