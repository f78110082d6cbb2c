//! What an order does for its subscription. Each period that gives access is a paid order.

use serde::{Deserialize, Serialize};

use super::Names;
use crate::model::values::{Interval, Method, Money, OrderNo, Sku, SubscriptionNo, Timestamp, named_enum};

/// So many of a plan, at the prices that the subscription has for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(rename = "sku")]
    pub sku: Sku,
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "names")]
    pub names: Names,
    #[serde(rename = "quantity")]
    pub quantity: u32,
    #[serde(rename = "every")]
    pub every: Interval,
    /// For the whole quantity, in each currency.
    #[serde(rename = "totals")]
    pub totals: Vec<Money>,
}

impl Plan {
    pub fn name_in(&self, language: &str) -> &str {
        self.names.iter().find(|(code, _)| code.as_str() == language).map_or(&self.name, |(_, name)| name)
    }
}

named_enum! {
    pub enum OrderRole {
        First = "first",
        Trial = "trial",
        Renewal = "renewal",
        /// It starts another plan at once.
        Change = "change",
        Code = "code",
        FreeDays = "free_days",
        /// It only collects a mandate, and gives no period.
        NewMandate = "new_mandate",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BillingLink {
    #[serde(rename = "subscription_no")]
    pub subscription_no: SubscriptionNo,
    #[serde(rename = "role")]
    pub role: OrderRole,
    #[serde(rename = "plan")]
    pub plan: Plan,
    /// How long a period it gives.
    #[serde(rename = "length")]
    pub length: Interval,
    /// For a change, the unused value that was taken off its price.
    #[serde(rename = "credit_minor")]
    pub credit_minor: u64,
    /// For a change, the orders whose periods it replaces.
    #[serde(rename = "replaces")]
    pub replaces: Vec<OrderNo>,
    /// The channel that the buyer chose, if the order was free and so had no session.
    #[serde(rename = "chosen")]
    pub chosen: Option<Method>,
    /// The start and the end of its period, once it is paid.
    #[serde(rename = "period")]
    pub period: Option<(Timestamp, Timestamp)>,
    /// The end of the paid time that it was made to follow, if there was any.
    #[serde(rename = "follows", default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<Timestamp>,
}

impl BillingLink {
    /// For one period of the plan, not yet paid.
    pub fn new(subscription_no: SubscriptionNo, role: OrderRole, plan: Plan) -> Self {
        let length = plan.every;
        Self {
            subscription_no,
            role,
            plan,
            length,
            credit_minor: 0,
            replaces: Vec::new(),
            chosen: None,
            period: None,
            follows: None,
        }
    }
}
