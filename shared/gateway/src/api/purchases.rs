//! The requests and the replies that concern store purchases.

use paylatch_domain::{model::*, rules::mirroring::receipts::ReceiptOutcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Time, codes::RedeemingCustomer};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OrderReceipt {
    /// Apple's signed transaction, or Google's purchase token.
    pub receipt: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomerReceipt {
    pub method: Method,
    /// Needed only if you have several apps at Google Play.
    pub account: Option<AccountId>,
    /// Apple's signed transaction, or Google's purchase token.
    pub receipt: String,
    pub customer: RedeemingCustomer,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptStatus {
    Granted,
    Pending,
}

#[derive(Serialize, JsonSchema)]
pub struct ReceiptView {
    pub status: ReceiptStatus,
    /// Once granted, the order that the purchase has paid. It may be another than the one that was named.
    pub order_no: Option<OrderNo>,
    pub subscription_no: Option<SubscriptionNo>,
}

impl ReceiptView {
    /// `named` is the order that the receipt was sent to.
    pub fn of(outcome: ReceiptOutcome, named: Option<OrderNo>) -> Self {
        match outcome {
            ReceiptOutcome::Granted { order_no, subscription_no } => {
                Self { status: ReceiptStatus::Granted, order_no: Some(order_no), subscription_no }
            }
            ReceiptOutcome::Pending => Self { status: ReceiptStatus::Pending, order_no: named, subscription_no: None },
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AssignPurchase {
    /// The `purchase_key` of an order, of a case, or of a row in the list of purchases.
    pub key: MirrorKey,
    pub system: SystemName,
    pub customer: RedeemingCustomer,
}

#[derive(Serialize, JsonSchema)]
pub struct PurchaseRow {
    pub key: MirrorKey,
    pub account: AccountId,
    /// When we first heard of it.
    pub created_at: Time,
    pub status: MirrorState,
    pub biz_system: Option<SystemName>,
    pub customer_id: Option<String>,
    pub order_no: Option<OrderNo>,
    pub subscription_no: Option<SubscriptionNo>,
}

impl From<&Mirror> for PurchaseRow {
    fn from(mirror: &Mirror) -> Self {
        let owner = mirror.owner.as_ref();
        Self {
            key: mirror.key(),
            account: mirror.source.account.clone(),
            created_at: Time(mirror.created_at),
            status: mirror.state,
            biz_system: owner.and_then(|owner| owner.system.clone()),
            customer_id: owner.and_then(|owner| owner.customer_id.clone()),
            order_no: mirror.order_no.clone(),
            subscription_no: mirror.subscription_no.clone(),
        }
    }
}
