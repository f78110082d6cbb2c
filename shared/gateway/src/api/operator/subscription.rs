//! A subscription, with its orders and its tasks.

use paylatch_domain::model::{billing::Subscription, *};
use schemars::JsonSchema;
use serde::Serialize;

use super::{OrderRow, TaskView, all};
use crate::api::{
    Time,
    subscriptions::{PayUrl, SubscriptionView},
};

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionRow {
    #[serde(flatten)]
    pub view: SubscriptionView,
    pub biz_system: Option<SystemName>,
    pub customer_email: Option<String>,
    pub created_at: Time,
}

impl SubscriptionRow {
    pub fn of(subscription: &Subscription, now: Timestamp, pay_url: PayUrl<'_>) -> Self {
        Self {
            view: SubscriptionView::of(subscription, now, pay_url),
            biz_system: subscription.purchase.system.clone(),
            customer_email: subscription.purchase.customer_email.clone(),
            created_at: Time(subscription.created_at),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionFileView {
    #[serde(flatten)]
    pub row: SubscriptionRow,
    /// Both lists are newest first.
    pub orders: Vec<OrderRow>,
    /// Its own tasks, such as its webhooks. Each order has more.
    pub tasks: Vec<TaskView>,
    /// There are older orders or tasks than these.
    pub truncated: bool,
}

impl SubscriptionFileView {
    pub fn of(row: SubscriptionRow, file: &paylatch_store::Page, now: Timestamp) -> Self {
        Self {
            row,
            orders: OrderRow::all(&file.items, now),
            tasks: all::<Task, _>(&file.items),
            truncated: file.next_cursor.is_some(),
        }
    }
}
