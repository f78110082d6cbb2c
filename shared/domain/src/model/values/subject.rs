//! What a claim, a task, a case, an event or a webhook belongs to.

use super::{OrderNo, SubscriptionNo};

/// The owner of an item. The store files the item under it, and the console shows it there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Order(OrderNo),
    Subscription(SubscriptionNo),
}

impl Subject {
    /// The number, if the subject is an order. Stored items keep their subject in an `order_no` field.
    pub fn order_no(&self) -> Option<&OrderNo> {
        match self {
            Self::Order(order_no) => Some(order_no),
            Self::Subscription(_) => None,
        }
    }
}
