//! What a buyer may be told of their subscription's next payment. [`Outlook::of`] is the one place that decides it.

use std::time::Duration;

use super::{Subscription, SubscriptionStatus};
use crate::model::values::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// Its first order is not paid.
    NotStarted,
    /// It has ended, or is canceled.
    NoRenewal,
    /// The next period starts at this time, and costs nothing.
    Free(Timestamp),
    WillCharge(Timestamp),
    Charging,
    /// A charge was declined, and is tried again at this time.
    WillRetry(Timestamp),
    /// A charge was declined, and only the buyer can pay now.
    Declined,
    /// The buyer must pay by this time.
    PayBy(Timestamp),
    Overdue,
    /// A store or a channel renews it at this time, at its own price.
    SourceRenews(Timestamp),
    /// Its period is over, and we know of no renewal at its source.
    SourceOverdue,
}

impl Outlook {
    /// `retry_after` and `end_after` are the policy's.
    pub fn of(subscription: &Subscription, retry_after: &[Duration], end_after: Duration, now: Timestamp) -> Self {
        if subscription.status(now) == SubscriptionStatus::Ended || subscription.cancel_at_period_end {
            return Self::NoRenewal;
        }
        let Some(paid_through) = subscription.paid_through() else { return Self::NotStarted };
        let is_due = paid_through <= now;
        match subscription.next_charge_at(retry_after, end_after) {
            _ if subscription.mirror.is_some() && is_due => Self::SourceOverdue,
            _ if subscription.mirror.is_some() => Self::SourceRenews(paid_through),
            _ if subscription.next_amount().minor() == 0 => Self::Free(paid_through),
            Some(at) if at <= now => Self::Charging,
            Some(at) if is_due || !subscription.renewal.declines.is_empty() => Self::WillRetry(at),
            Some(at) => Self::WillCharge(at),
            None if !subscription.renewal.declines.is_empty() => Self::Declined,
            None if is_due => Self::Overdue,
            None => Self::PayBy(paid_through),
        }
    }
}
