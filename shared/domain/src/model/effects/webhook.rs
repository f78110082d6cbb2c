//! Webhook events, which tell a business system what has happened to an order.

use serde::{Deserialize, Serialize};

use crate::model::{
    orders::{BillingLink, Itemized, Purchase, Topic},
    refunds::Dispute,
    values::{ErrorCode, Method, Money, OrderNo, RefundNo, ShortName, Subject, TaskKey, Timestamp},
};

/// One event of an order, as it is stored in the task that delivers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WebhookEvent {
    #[serde(rename = "sequence")]
    pub sequence: u32,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    #[serde(rename = "news")]
    pub news: WebhookPayload,
    /// What follows the order's number in the event's id, if that is not its sequence.
    #[serde(rename = "tag", default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<ShortName>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WebhookPayload {
    #[serde(rename = "payment_succeeded")]
    PaymentSucceeded {
        #[serde(rename = "price")]
        price: Money,
        #[serde(rename = "collected")]
        collected: Money,
        #[serde(rename = "channel")]
        channel: Method,
        #[serde(rename = "paid_at")]
        paid_at: Timestamp,
        #[serde(rename = "late")]
        late: bool,
    },
    #[serde(rename = "refund_succeeded")]
    RefundSucceeded {
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
        #[serde(rename = "biz_ref")]
        biz_ref: Option<String>,
        #[serde(rename = "amount")]
        amount: Money,
        #[serde(rename = "total_minor")]
        total_minor: u64,
        #[serde(rename = "collected")]
        collected: Money,
        #[serde(rename = "fully")]
        fully: bool,
    },
    #[serde(rename = "refund_failed")]
    RefundFailed {
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
        #[serde(rename = "biz_ref")]
        biz_ref: Option<String>,
        #[serde(rename = "code")]
        code: Option<ErrorCode>,
    },
    /// This is `dispute.opened` if the dispute has no outcome, and otherwise `dispute.closed`.
    #[serde(rename = "dispute")]
    Dispute(Dispute),
    #[serde(rename = "order_expired")]
    OrderExpired,
    #[serde(rename = "order_canceled")]
    OrderCanceled,
    #[serde(rename = "refund_reversed")]
    RefundReversed {
        #[serde(rename = "refund_no")]
        refund_no: RefundNo,
        #[serde(rename = "biz_ref")]
        biz_ref: Option<String>,
        #[serde(rename = "amount")]
        amount: Money,
        /// What is still refunded.
        #[serde(rename = "total_minor")]
        total_minor: u64,
        #[serde(rename = "collected")]
        collected: Money,
    },
    #[serde(rename = "dispute_reversed")]
    DisputeReversed(Dispute),
}

impl WebhookEvent {
    pub(crate) fn id(&self, order_no: &OrderNo) -> String {
        match &self.tag {
            Some(tag) => format!("evt_{order_no}_{tag}"),
            None => format!("evt_{order_no}_{}", self.sequence),
        }
    }
}

impl WebhookPayload {
    pub fn topic(&self) -> Topic {
        match self {
            Self::PaymentSucceeded { .. } => Topic::PaymentSucceeded,
            Self::RefundSucceeded { .. } => Topic::RefundSucceeded,
            Self::RefundFailed { .. } => Topic::RefundFailed,
            Self::Dispute(Dispute { outcome: None, .. }) => Topic::DisputeOpened,
            Self::Dispute(_) => Topic::DisputeClosed,
            Self::OrderExpired => Topic::OrderExpired,
            Self::OrderCanceled => Topic::OrderCanceled,
            Self::RefundReversed { .. } => Topic::RefundReversed,
            Self::DisputeReversed(_) => Topic::DisputeReversed,
        }
    }
}

/// A webhook event with the order's details, which together make the webhook's body.
#[derive(Debug, Clone, PartialEq)]
pub struct Delivery {
    /// For `payment.succeeded`, what was bought.
    pub itemized: Option<Itemized>,
    pub billing: Option<Box<BillingLink>>,
    pub is_test: bool,
    pub order_no: OrderNo,
    pub purchase: Purchase,
    pub announcement: WebhookEvent,
}

impl Delivery {
    pub fn subject(&self) -> Subject {
        Subject::Order(self.order_no.clone())
    }

    /// The webhook's id. It is the same on every try, and no other event has it.
    pub fn id(&self) -> String {
        self.announcement.id(&self.order_no)
    }

    /// The order of the event with this id.
    pub fn order_of(id: &str) -> Option<OrderNo> {
        id.strip_prefix("evt_")?.rsplit_once('_')?.0.parse().ok()
    }

    /// The task that delivers the event with this id, if the id ends in the event's sequence.
    pub fn task_of(id: &str) -> Option<TaskKey> {
        let (order_no, sequence) = id.strip_prefix("evt_")?.rsplit_once('_')?;
        Some(TaskKey::deliver(&order_no.parse().ok()?, sequence.parse().ok()?))
    }
}
