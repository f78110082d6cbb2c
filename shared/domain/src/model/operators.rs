//! The people who operate the gateway: what each may do, and the record of what each has done.

use serde::{Deserialize, Serialize};

use super::values::{Digest, Money, OperatorName, OrderNo, Subject, SubscriptionNo, Timestamp, named_enum};

#[derive(Debug, Clone, PartialEq)]
pub struct Operator {
    pub name: OperatorName,
    pub role: Role,
    /// The most that an order's refunds may come to once this operator has added one. With it, any other currency is
    /// refused.
    pub max_refund: Option<Vec<Money>>,
}

named_enum! {
    pub enum Role {
        Viewer = "viewer",
        Support = "support",
        Finance = "finance",
        Admin = "admin",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Reading orders, cases and subscriptions, with their tasks, events and products.
    Read,
    /// Refunding, resolving cases, retrying and canceling.
    Support,
    /// Reading the ledger, and reconciling.
    KeepBooks,
    /// Everything else.
    Administer,
}

impl Role {
    pub fn may(self, permission: Permission) -> bool {
        matches!(
            (self, permission),
            (Self::Admin, _)
                | (_, Permission::Read)
                | (Self::Support, Permission::Support)
                | (Self::Finance, Permission::KeepBooks)
        )
    }
}

/// One change that an operator has made. It is written in the same commit as the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    /// It is random, and the same each time that the rule runs.
    #[serde(rename = "key")]
    pub key: Digest,
    #[serde(rename = "at")]
    pub at: Timestamp,
    #[serde(rename = "operator")]
    pub operator: OperatorName,
    #[serde(rename = "action")]
    pub action: AuditAction,
    /// The number or the key of what was acted on.
    #[serde(rename = "subject")]
    pub about: String,
    /// What was done to money or to prices, such as `refund 5.00 USD`.
    #[serde(rename = "detail", default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(rename = "note")]
    pub note: Option<String>,
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "subscription_no")]
    pub subscription_no: Option<SubscriptionNo>,
}

impl AuditEntry {
    /// In whose file it goes.
    pub fn subject(&self) -> Option<Subject> {
        self.order_no.clone().map(Subject::Order).or(self.subscription_no.clone().map(Subject::Subscription))
    }
}

named_enum! {
    #[derive(schemars::JsonSchema)]
    #[non_exhaustive]
    pub enum AuditAction {
        Refund = "refund",
        AskChannel = "ask_channel",
        ResolveCase = "resolve_case",
        ReopenCase = "reopen_case",
        RetryTask = "retry_task",
        RetryAll = "retry_all",
        DismissTask = "dismiss_task",
        Redeliver = "redeliver",
        CancelSubscription = "cancel_subscription",
        GiveFreeDays = "give_free_days",
        AssignPurchase = "assign_purchase",
        Reconcile = "reconcile",
        PutProducts = "put_products",
        PutPromotions = "put_promotions",
        CreateCodes = "create_codes",
        RevokeCodes = "revoke_codes",
        EraseCustomer = "erase_customer",
    }
}
