//! The bodies of the webhooks that business systems receive.

use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::{
    Time,
    subscriptions::SubscriptionView,
    views::{Amount, BasketView, DisputeView},
};

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct WebhookBody<'a, Details> {
    /// The event's id, which is the same on every try. Act once for each id.
    pub id: String,
    pub event_type: Topic,
    pub created_at: Time,
    /// It grows with each event of the same order.
    pub sequence: u32,
    pub order_no: &'a OrderNo,
    /// The same as `order_no`.
    pub out_trade_no: &'a OrderNo,
    pub biz_system: &'a Option<SystemName>,
    pub biz_ref: &'a Option<String>,
    pub customer_id: &'a Option<String>,
    pub sku: &'a Sku,
    pub quantity: u32,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub metadata: Option<&'a RawValue>,
    /// Only if the order is a subscription's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscription_no: Option<&'a SubscriptionNo>,
    /// These two are the period that such an order has paid for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_start: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period_end: Option<Time>,
    /// A store's test purchase has paid the order, so no money moved.
    pub test: bool,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct SubscriptionBody<'a> {
    /// The event's id, which is the same on every try.
    pub id: &'a str,
    pub event_type: Topic,
    pub created_at: Time,
    pub biz_system: &'a Option<SystemName>,
    /// It grows with each event of the same subscription. Keep the `subscription` that has the highest.
    pub sequence: u32,
    /// The order that the event is about, if there is one.
    pub order_no: &'a Option<OrderNo>,
    /// With `subscription.payment_failed`, the channel's reason.
    pub decline_code: &'a Option<ErrorCode>,
    pub subscription: SubscriptionView,
}

#[derive(Serialize, JsonSchema)]
pub struct PaymentSucceeded {
    #[serde(flatten)]
    pub price: Amount,
    /// What was collected.
    pub paid_amount_minor: u64,
    pub paid_currency: Currency,
    #[serde(flatten)]
    pub basket: BasketView,
    /// `free` if a promotion made the total zero, and `code` for a redeemed code.
    pub channel: Method,
    pub paid_at: Time,
    /// The payment came after the order's deadline.
    pub late: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct RefundSucceeded {
    pub refund_no: RefundNo,
    /// Your own reference, or null if you did not ask for the refund.
    pub biz_refund_ref: Option<String>,
    pub refund_amount_minor: u64,
    /// The total of the order's refunds so far.
    pub refunded_amount_minor: u64,
    pub paid_amount_minor: u64,
    pub currency: Currency,
    pub order_status: OrderStatus,
}

#[derive(Serialize, JsonSchema)]
pub struct RefundFailed {
    pub refund_no: RefundNo,
    pub biz_refund_ref: Option<String>,
    pub failure_code: Option<ErrorCode>,
}

#[derive(Serialize, JsonSchema)]
pub struct DisputeClosed {
    #[serde(flatten)]
    pub dispute: DisputeView,
    pub outcome: DisputeOutcome,
}
