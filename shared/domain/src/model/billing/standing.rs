//! What a business system is told of a subscription. Each event carries all of it, so the latest is always right.

use serde::{Deserialize, Serialize};

use super::{EndReason, RecurringKind, Subscription, SubscriptionStatus};
use crate::model::{
    orders::{Purchase, Topic},
    values::{Digest, ErrorCode, Group, Method, Money, OrderNo, Sku, SubscriptionNo, Timestamp},
};

/// All of a subscription's view that can change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    #[serde(rename = "status")]
    pub status: SubscriptionStatus,
    #[serde(rename = "plan")]
    pub plan: Sku,
    #[serde(rename = "quantity")]
    pub quantity: u32,
    #[serde(rename = "method")]
    pub method: Method,
    #[serde(rename = "recurring_kind")]
    pub recurring_kind: RecurringKind,
    #[serde(rename = "next_amount")]
    pub next_amount: Money,
    #[serde(rename = "paid_through")]
    pub paid_through: Option<Timestamp>,
    #[serde(rename = "access_until")]
    pub access_until: Option<Timestamp>,
    #[serde(rename = "cancel_at_period_end")]
    pub cancel_at_period_end: bool,
    /// The plan and the quantity that will follow, if either is another.
    #[serde(rename = "next_plan")]
    pub next_plan: Option<(Sku, u32)>,
    #[serde(rename = "open_order_no")]
    pub open_order_no: Option<OrderNo>,
    #[serde(rename = "end_reason")]
    pub end_reason: Option<EndReason>,
    #[serde(rename = "is_test", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_test: bool,
}

impl Standing {
    pub fn of(subscription: &Subscription, now: Timestamp) -> Self {
        let renewed = (&subscription.plan.sku, subscription.plan.quantity);
        let (plan, quantity) = subscription.period_at(now).map_or(renewed, |period| (&period.sku, period.quantity));
        let to_come = subscription.periods.iter().filter(|period| now < period.dates.start);
        let mut later = to_come.map(|period| (&period.sku, period.quantity)).chain([renewed]);
        let end_reason = subscription.ending(now).map(|(_, reason)| reason);
        Self {
            status: subscription.status(now),
            plan: plan.clone(),
            quantity,
            method: subscription.method.clone(),
            recurring_kind: subscription.recurring_kind(),
            next_amount: subscription.next_amount(),
            paid_through: subscription.paid_through(),
            access_until: subscription.access_until(),
            cancel_at_period_end: subscription.cancel_at_period_end,
            next_plan: later
                .find(|next| *next != (plan, quantity) && end_reason.is_none())
                .map(|(sku, count)| (sku.clone(), count)),
            open_order_no: subscription.open_order.as_ref().map(|(order_no, _)| order_no.clone()),
            end_reason,
            is_test: subscription.is_test(),
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of([format!("{self:?}")])
    }
}

/// One event of a subscription, as it is stored in the task that delivers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubscriptionEvent {
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "subscription_no")]
    pub subscription_no: SubscriptionNo,
    #[serde(rename = "sequence")]
    pub sequence: u32,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    #[serde(rename = "topic")]
    pub topic: Topic,
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "decline_code")]
    pub decline_code: Option<ErrorCode>,
    #[serde(rename = "standing")]
    pub standing: Standing,
}

impl SubscriptionEvent {
    /// The subscription and the sequence of the event with this id.
    pub fn place_of(id: &str) -> Option<(SubscriptionNo, u32)> {
        let (no, rest) = id.strip_prefix("evt_")?.rsplit_once('_')?;
        Some((no.parse().ok()?, rest.split_once('x')?.0.parse().ok()?))
    }
}

/// An event with the details that never change, which together make the webhook's body.
#[derive(Debug, Clone, PartialEq)]
pub struct SubscriptionDelivery {
    pub event: SubscriptionEvent,
    pub purchase: Purchase,
    pub group: Group,
}
