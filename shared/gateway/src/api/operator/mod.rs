//! The operator API's replies.

mod order;
mod setup;
mod subscription;

use std::collections::BTreeMap;

use paylatch_domain::model::*;
use paylatch_store::{case_status, event_status, task_status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Time, views::*};
use crate::api::rfc3339;

pub use order::*;
pub use setup::*;
pub use subscription::*;

/// The views of those items that are of one kind.
pub fn all<R: Record, V: for<'a> From<&'a R>>(items: &[Item]) -> Vec<V> {
    items.iter().filter_map(R::within).map(V::from).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct EventView {
    pub id: EventId,
    #[serde(rename = "type")]
    pub type_name: Option<ShortName>,
    #[schemars(extend("enum" = ["pending", "processed"]))]
    pub status: &'static str,
    pub method: Method,
    pub account: AccountId,
    pub order_no: Option<OrderNo>,
    pub received_at: Time,
}

impl From<&Event> for EventView {
    fn from(event: &Event) -> Self {
        let Event { id, type_name, source: Source { channel: method, account }, order_no, received_at, .. } =
            event.clone();
        Self { id, type_name, status: event_status(event), method, account, order_no, received_at: Time(received_at) }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct TaskView {
    pub key: TaskKey,
    pub kind: String,
    #[schemars(extend("enum" = ["pending", "processing", "succeeded", "failed", "withdrawn"]))]
    pub status: &'static str,
    pub tries: u32,
    pub last_error: Option<String>,
    pub next_try_at: Option<Time>,
    /// When the task was queued, or last started again.
    pub since: Time,
    pub order_no: Option<OrderNo>,
    /// Set if it is a subscription's own task, and not one of its orders'.
    pub subscription_no: Option<SubscriptionNo>,
    /// The webhook's id, if the task delivers one.
    pub event_id: Option<String>,
    pub event_type: Option<Topic>,
    /// Why an operator dismissed it.
    pub note: Option<String>,
}

impl From<&Task> for TaskView {
    fn from(task: &Task) -> Self {
        Self {
            key: task.work.key(),
            kind: task.work.kind().to_string(),
            status: task_status(task),
            tries: task.tries,
            last_error: task.last_error.as_ref().map(Failure::to_string),
            next_try_at: task.due_at().map(Time),
            since: Time(task.since),
            order_no: task.order_no.clone(),
            note: task.note.clone(),
            event_id: task.work.event_id(),
            event_type: task.work.topic(),
            subscription_no: task.work.subscription_no().cloned(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct CaseView {
    pub key: CaseKey,
    pub reason: Reason,
    #[schemars(extend("enum" = ["open", "resolved"]))]
    pub status: &'static str,
    pub evidence: BTreeMap<String, String>,
    pub resolution: Option<ResolutionView>,
    /// How it was resolved before each time that it was reopened.
    pub earlier_resolutions: Vec<ResolutionView>,
    pub order_no: Option<OrderNo>,
    pub opened_at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct ResolutionView {
    pub action: Action,
    pub note: String,
    pub reference: Option<RefundRef>,
    pub at: Time,
    /// Null if the case closed itself.
    pub operator: Option<OperatorName>,
}

impl From<&Case> for CaseView {
    fn from(case: &Case) -> Self {
        let resolution = |Resolution { action, note, reference, at, operator, .. }| ResolutionView {
            action,
            note,
            reference,
            at: Time(at),
            operator,
        };
        Self {
            key: case.key.clone(),
            reason: case.reason,
            status: case_status(case),
            evidence: evidence(&case.evidence),
            resolution: case.resolution.clone().map(resolution),
            earlier_resolutions: case.earlier_resolutions.iter().cloned().map(resolution).collect(),
            order_no: case.order_no.clone(),
            opened_at: Time(case.opened_at),
        }
    }
}

/// The evidence as people see it. The core stores a time as milliseconds, under a name that ends in `_ms`, and this
/// writes it as RFC 3339.
pub(crate) fn evidence(evidence: &Evidence) -> BTreeMap<String, String> {
    let readable = |(field, value): (&str, &str)| match field.strip_suffix("_ms").zip(value.parse().ok()) {
        Some((field, ms)) => (field.to_owned(), rfc3339(Timestamp(ms))),
        None => (field.to_owned(), value.to_owned()),
    };
    evidence.fields().map(readable).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct ProductRow {
    #[serde(flatten)]
    pub view: ProductView,
    pub active: bool,
    pub listed: bool,
}

impl From<&Product> for ProductRow {
    fn from(product: &Product) -> Self {
        Self { view: product.into(), active: product.active, listed: !product.unlisted }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LedgerRow {
    pub at: Time,
    pub kind: EntryKind,
    /// The amount, which is negative for money going out.
    pub amount_minor: i64,
    pub currency: Currency,
    pub order_no: Option<OrderNo>,
    pub biz_ref: Option<String>,
    pub method: Method,
    pub account: AccountId,
    pub provider_ref: String,
    /// The channel's fee in major units, once a statement has given it. It is negative if the channel returned it.
    pub fee: Option<Fee>,
    /// When the row was written. For a row of the first release it equals `at`.
    #[serde(default)]
    pub booked_at: Option<Time>,
    #[serde(default)]
    pub biz_system: Option<SystemName>,
    #[serde(default)]
    pub sku: Option<Sku>,
}

impl LedgerRow {
    pub fn with_fee((entry, fee): (Entry, Option<Fee>)) -> Self {
        Self { fee, ..Self::from(&entry) }
    }
}

impl From<&Entry> for LedgerRow {
    fn from(entry: &Entry) -> Self {
        Self {
            at: Time(entry.at),
            kind: entry.kind,
            amount_minor: entry.signed_minor(),
            currency: entry.amount.currency(),
            order_no: entry.order_no.clone(),
            biz_ref: entry.biz_ref.clone(),
            method: entry.source.channel.clone(),
            account: entry.source.account.clone(),
            provider_ref: entry.provider_ref.clone(),
            fee: None,
            booked_at: Some(Time(entry.booked_at.unwrap_or(entry.at))),
            biz_system: entry.system.clone(),
            sku: entry.sku.clone(),
        }
    }
}

/// An account or a business system that has been failing for longer than `alert_after`.
#[derive(Serialize, JsonSchema)]
pub struct OutageView {
    pub account: Option<AccountId>,
    pub system: Option<SystemName>,
    pub since: Time,
    pub error: String,
    /// The task that follows the outage. To end one that will never end by itself, dismiss the tasks that it holds up, and then this.
    pub task_key: TaskKey,
}

impl From<&Outage> for OutageView {
    fn from(outage: &Outage) -> Self {
        let (account, system) = match outage.target.clone() {
            Target::Account(source) => (Some(source.account), None),
            Target::System(name) => (None, Some(name)),
        };
        let task_key = Work::WatchOutage { target: outage.target.clone() }.key();
        Self { account, system, since: Time(outage.since), error: outage.cause.to_string(), task_key }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WrittenView {
    pub written: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct AskedView {
    /// How many sessions the channels will be asked about.
    pub sessions: usize,
}
