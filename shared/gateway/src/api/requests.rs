//! What callers send. The doc comments become the OpenAPI descriptions.

use std::{collections::BTreeMap, num::NonZeroU64};

use paylatch_channels::Client;
use paylatch_domain::model::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Line, Time};

pub use crate::compat::requests::*;

pub(crate) const MAX_NOTE_CHARS: usize = 2000;
/// How many methods or currencies an order may be bound to.
pub const MAX_ALLOWED: usize = 32;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CreateOrder", extend("examples" = [{"sku": "pro_year", "method": "checkout"}]))]
pub struct PlaceOrder {
    /// The one product. Give this or `items`.
    #[schemars(with = "Sku", default, skip_serializing_if = "Option::is_none")]
    pub sku: Option<Sku>,
    /// A basket, in place of `sku` and `quantity`.
    #[schemars(length(min = 1, max = MAX_LINES))]
    pub items: Option<Vec<OrderItem>>,
    /// A channel, a name from `[methods]`, or `checkout` to let the buyer choose on the pay page.
    pub method: Method,
    /// If given, it must be the system that sends the request.
    pub biz_system: Option<SystemName>,
    /// Your own reference. It comes back in webhooks.
    pub biz_ref: Option<Line<128>>,
    /// Where the buyer goes afterwards, with `order_no` added to its query.
    #[schemars(length(max = 1024))]
    pub return_url: Option<String>,
    #[schemars(length(max = 1024))]
    pub cancel_url: Option<String>,
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: Option<u32>,
    pub currency: Option<Currency>,
    /// The total that you showed the buyer. If the price differs, the order is refused.
    pub expected_amount_minor: Option<u64>,
    pub region: Option<Region>,
    pub render_type: Option<RenderType>,
    pub client: Option<Client>,
    pub customer: Option<Customer>,
    /// At most 2 KiB. It comes back in webhooks.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub metadata: Option<Box<RawValue>>,
    /// What the buyer sees as the order's name. By default, the names of its products. It needs a key or a signature.
    pub subject: Option<Line<MAX_NAME_CHARS>>,
    /// The only methods that the pay page and every retry may use.
    #[schemars(length(min = 1, max = MAX_ALLOWED))]
    pub allowed_methods: Option<Vec<Method>>,
    /// The only currencies that it may be paid in.
    #[schemars(length(min = 1, max = MAX_ALLOWED))]
    pub allowed_currencies: Option<Vec<Currency>>,
    /// In place of the config's `order_ttl`. It needs a key or a signature.
    #[schemars(range(min = 300, max = 2_592_000))]
    pub expires_in_seconds: Option<u32>,
    /// It needs a key or a signature.
    #[schemars(length(min = 1, max = 40))]
    pub promotion_code: Option<String>,
    /// Lets the buyer enter a code on the pay page, before the first session. It needs a key or a signature.
    pub allow_promotion_code: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OrderItem {
    pub sku: Sku,
    /// By default, 1.
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: Option<u32>,
    /// The unit price of a product that has an open price. It needs the order's `currency`, and a key or a signature.
    pub amount_minor: Option<u64>,
}

/// Give exactly one of `customer_id` and `biz_ref`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OwnOrdersFilter {
    pub customer_id: Option<Line<128>>,
    pub biz_ref: Option<Line<128>>,
    pub status: Option<OrderStatus>,
    pub cursor: Option<String>,
    /// By default, 50.
    #[schemars(range(min = 1, max = 200))]
    pub limit: Option<usize>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Customer {
    pub id: Option<Line<128>>,
    pub email: Option<Line<254>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryOrder {
    pub method: Method,
    pub currency: Option<Currency>,
    pub region: Option<Region>,
    pub render_type: Option<RenderType>,
    pub client: Option<Client>,
    /// Opens a session even though a payment may be under way.
    pub force: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CreateGuideOrder {
    pub product_id: Sku,
    #[schemars(range(min = 1, max = 10_000))]
    pub quantity: Option<u32>,
    pub customer: Option<Customer>,
    pub success_url: Option<String>,
    pub cancel_url: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateRefund {
    pub order_no: OrderNo,
    /// Your own reference. Within an order, a repeat of it gives the same refund.
    pub biz_refund_ref: Line<128>,
    /// By default, all that is left.
    pub amount_minor: Option<NonZeroU64>,
    /// Needed with `amount_minor`. It must be the order's `paid_currency`.
    pub currency: Option<Currency>,
    pub reason: Option<Line<200>>,
    /// Also ends the order's subscription now, whatever becomes of the refund.
    pub end_subscription: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveCase {
    pub key: CaseKey,
    pub action: Action,
    /// Why you chose this action.
    #[schemars(length(min = 1, max = MAX_NOTE_CHARS))]
    pub note: String,
    /// For `record`, the channel's id for the refund. For a refund that you made by hand, the id of the transfer.
    pub reference: Option<RefundRef>,
    /// For `record`, how much the channel refunded, in the currency that was collected.
    pub amount_minor: Option<NonZeroU64>,
    /// The order that an unmatched transfer was meant for.
    pub order_no: Option<OrderNo>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReopenCase {
    pub key: CaseKey,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryTask {
    pub key: TaskKey,
}

/// Give exactly one of these.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RetryTask")]
pub struct RetryTasks {
    /// One task.
    #[schemars(with = "TaskKey", default, skip_serializing_if = "Option::is_none")]
    pub key: Option<TaskKey>,
    /// Every waiting or failed task of this business system, oldest first.
    pub system: Option<SystemName>,
    /// The same, for this account.
    pub account: Option<AccountId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DismissTask {
    pub key: TaskKey,
    /// Why the task is no longer wanted.
    #[schemars(length(min = 1, max = MAX_NOTE_CHARS))]
    pub note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Redeliver {
    /// The webhook's `id`.
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutProducts {
    pub products: Vec<PutProduct>,
    /// Checks the products, and writes nothing.
    pub dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutProduct {
    pub sku: Sku,
    #[schemars(length(min = 1, max = 127))]
    pub name: String,
    /// Leave it out for a product that has an open price.
    #[serde(default)]
    #[schemars(length(max = 32), skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<PutPrice>,
    pub active: Option<bool>,
    /// Its name in other languages, such as `zh`. If this or a later field is left out, the stored value stays.
    pub names: Option<BTreeMap<String, String>>,
    /// Whether it is in the public list of products.
    pub listed: Option<bool>,
    /// The ranges within which a business system may name the price. An empty list removes them.
    #[schemars(length(max = 32))]
    pub open_price: Option<Vec<PutRange>>,
    /// Such as `1 month`. It makes the product a plan, and null makes it one that is sold once.
    #[serde(default, deserialize_with = "given")]
    #[schemars(with = "Option<String>", skip_serializing_if = "Option::is_none")]
    pub every: Option<Option<Interval>>,
    /// Such as `7 days`. Null removes it.
    #[serde(default, deserialize_with = "given")]
    #[schemars(with = "Option<String>", skip_serializing_if = "Option::is_none")]
    pub trial: Option<Option<Interval>>,
    /// A customer has one live subscription in a group. By default, the sku.
    pub group: Option<Group>,
}

/// Tells a null from a field that is left out.
fn given<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Interval>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutRange {
    pub currency: Currency,
    pub min_minor: u64,
    pub max_minor: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PutPrice {
    pub currency: Currency,
    pub amount_minor: u64,
}

/// What to try. An account is asked a question that changes nothing, a system is sent a `ping`, and the desk and the
/// pager are sent a test alert.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Probe {
    Account(AccountId),
    System(SystemName),
    Alerts(AlertTarget),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertTarget {
    Desk,
    Pager,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFilter {
    pub status: Option<String>,
    pub cursor: Option<String>,
    /// By default, 50.
    #[schemars(range(min = 1, max = 200))]
    pub limit: Option<usize>,
    /// For orders and subscriptions: the number of one, an order's `biz_ref`, customer id, email or sku, or any id of a
    /// channel's or a webhook's.
    pub q: Option<String>,
    /// For tasks, such as `deliver`.
    pub kind: Option<String>,
    /// For tasks: the business system of their order or subscription.
    pub system: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerFilter {
    /// The start of the period, which is included.
    pub from: Option<Time>,
    /// The end of the period, which is not included.
    pub to: Option<Time>,
    pub cursor: Option<String>,
    /// By default, 200.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<usize>,
    /// With `csv`, the next cursor is in the header `X-Next-Cursor`.
    pub format: Option<LedgerFormat>,
    /// Gives the rows as they were at this time, to reproduce an earlier export.
    pub as_of: Option<Time>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LedgerFormat {
    Json,
    Csv,
}
