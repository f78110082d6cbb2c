//! The types of webhook that an order or a subscription can cause.

use crate::model::values::named_enum;

named_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum Topic {
        PaymentSucceeded = "payment.succeeded",
        RefundSucceeded = "refund.succeeded",
        RefundFailed = "refund.failed",
        OrderExpired = "order.expired",
        OrderCanceled = "order.canceled",
        DisputeOpened = "dispute.opened",
        DisputeClosed = "dispute.closed",
        RefundReversed = "refund.reversed",
        DisputeReversed = "dispute.reversed",
        SubscriptionStarted = "subscription.started",
        SubscriptionRenewalDue = "subscription.renewal_due",
        SubscriptionRenewed = "subscription.renewed",
        SubscriptionPaymentFailed = "subscription.payment_failed",
        SubscriptionUpdated = "subscription.updated",
        SubscriptionEnded = "subscription.ended",
    }
}

impl Topic {
    pub fn is_of_subscription(self) -> bool {
        <&str>::from(self).starts_with("subscription.")
    }

    /// Whether it says that the order has ended unpaid. A later payment makes such an event untrue.
    pub(crate) fn is_closure(self) -> bool {
        matches!(self, Self::OrderExpired | Self::OrderCanceled)
    }
}
