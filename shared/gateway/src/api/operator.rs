//! What the operator API gives.

use std::collections::BTreeMap;

use paylatch_domain::model::*;
use paylatch_store::{case_status, event_status, task_status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Time, views::*};
use crate::{OrderFile, clock::rfc3339};

#[derive(Serialize, JsonSchema)]
pub struct OrderRow {
    #[serde(flatten)]
    pub view: OrderView,
    pub sku: Sku,
    pub quantity: u32,
    pub biz_system: Option<SystemName>,
    pub biz_ref: Option<String>,
    pub customer: Option<CustomerView>,
}

#[derive(Serialize, JsonSchema)]
pub struct CustomerView {
    pub id: Option<String>,
    pub email: Option<String>,
}

impl From<&Order> for OrderRow {
    fn from(order: &Order) -> Self {
        let Purchase { sku, quantity, system, biz_ref, customer_id: id, customer_email: email, .. } =
            order.purchase.clone();
        let customer = (id.is_some() || email.is_some()).then_some(CustomerView { id, email });
        Self { view: order.into(), sku, quantity, biz_system: system, biz_ref, customer }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct OrderFileView {
    #[serde(flatten)]
    pub row: OrderRow,
    pub payment: Option<PaymentView>,
    pub sessions: Vec<SessionView>,
    pub refunds: Vec<RefundRow>,
    pub disputes: Vec<DisputeRow>,
    pub cases: Vec<CaseView>,
    pub tasks: Vec<TaskView>,
    pub events: Vec<EventView>,
    /// It has over 1,000 cases, tasks and events, and only the newest are here.
    pub truncated: bool,
}

impl From<&OrderFile> for OrderFileView {
    fn from(OrderFile { order, items, truncated }: &OrderFile) -> Self {
        let payment =
            |payment: &Payment| PaymentView { attempt_ref: payment.attempt.clone(), amount: payment.collected.into() };
        let refund = |refund: &Refund| RefundRow {
            view: refund.into(),
            created_at: Time(refund.started_at),
            biz_refund_ref: refund.biz_ref().cloned(),
            attempt_ref: refund.attempt.clone(),
            provider_ref: refund.reference.clone(),
            surplus: !order.is_paid_by(refund.session, &refund.attempt),
        };
        let dispute =
            |one: &Dispute| DisputeRow { view: one.into(), attempt_ref: one.attempt.clone(), outcome: one.outcome };
        Self {
            row: order.into(),
            payment: order.payment.as_ref().map(payment),
            sessions: order.sessions.iter().map(|session| SessionView::of(order, session)).collect(),
            refunds: order.refunds.iter().map(refund).collect(),
            disputes: order.disputes.iter().map(dispute).collect(),
            cases: all::<Case, _>(items),
            tasks: all::<Task, _>(items),
            events: all::<Event, _>(items),
            truncated: *truncated,
        }
    }
}

/// The views of those items that are of one kind.
pub fn all<R: Record, V: for<'a> From<&'a R>>(items: &[Item]) -> Vec<V> {
    items.iter().filter_map(R::within).map(V::from).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct PaymentView {
    pub attempt_ref: AttemptRef,
    #[serde(flatten)]
    pub amount: Amount,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionView {
    pub method: Method,
    pub account: AccountId,
    pub provider_ref: Option<SessionRef>,
    pub created_at: Time,
    #[schemars(extend("enum" = ["opening", "failed", "open", "superseded", "completed", "expired"]))]
    pub state: String,
    #[serde(flatten)]
    pub price: Amount,
    pub attempts: Vec<AttemptView>,
    /// Unsuccessful attempts that are kept only as a count.
    pub attempts_folded: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct AttemptView {
    #[serde(rename = "ref")]
    pub reference: AttemptRef,
    #[schemars(extend("enum" = ["pending", "action_required", "succeeded", "failed"]))]
    pub status: &'static str,
    pub failure_code: Option<Code>,
    pub amount_minor: Option<u64>,
    pub currency: Option<Currency>,
    pub surplus: bool,
}

impl SessionView {
    pub fn of(order: &Order, session: &Session) -> Self {
        let state = match (&session.stage, session.ending) {
            (Stage::Opening { .. }, _) => "opening".to_owned(),
            (Stage::Failed, _) => "failed".to_owned(),
            (_, Some(ending)) => ending.kind.to_string(),
            _ if order.newest_session() == Some(session) => "open".to_owned(),
            _ => "superseded".to_owned(),
        };
        let attempt = |attempt: &Attempt| {
            let collected = attempt.success().map(|success| success.collected);
            AttemptView {
                reference: attempt.reference.clone(),
                status: attempt.status.as_ref().map_or("pending", Into::into),
                failure_code: if let Some(Status::Failed(code)) = &attempt.status { code.clone() } else { None },
                amount_minor: collected.map(Money::minor),
                currency: collected.map(Money::currency),
                surplus: collected.is_some() && !order.is_paid_by(session.no, &attempt.reference),
            }
        };
        Self {
            method: session.source.channel.clone(),
            account: session.source.account.clone(),
            provider_ref: session.reference().cloned(),
            created_at: Time(session.started_at),
            state,
            price: session.price.into(),
            attempts: session.attempts.iter().map(attempt).collect(),
            attempts_folded: (session.seen as usize).saturating_sub(session.attempts.len()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct RefundRow {
    #[serde(flatten)]
    pub view: RefundView,
    pub created_at: Time,
    pub biz_refund_ref: Option<String>,
    pub attempt_ref: AttemptRef,
    pub provider_ref: Option<RefundRef>,
    pub surplus: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct DisputeRow {
    #[serde(flatten)]
    pub view: DisputeView,
    pub attempt_ref: AttemptRef,
    pub outcome: Option<DisputeOutcome>,
}

#[derive(Serialize, JsonSchema)]
pub struct EventView {
    pub id: EventId,
    #[serde(rename = "type")]
    pub type_name: Option<Code>,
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
    /// When it was queued, or last brought back.
    pub since: Time,
    pub order_no: Option<OrderNo>,
    /// Of a delivery's webhook.
    pub event_id: Option<String>,
    pub event_type: Option<Topic>,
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
            event_id: task.work.event_id(),
            event_type: if let Work::Deliver { announcement, .. } = &task.work {
                Some(announcement.news.topic())
            } else {
                None
            },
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
    pub order_no: Option<OrderNo>,
    pub opened_at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct ResolutionView {
    pub action: Action,
    pub note: String,
    pub reference: Option<RefundRef>,
    pub at: Time,
}

impl From<&Case> for CaseView {
    fn from(case: &Case) -> Self {
        let resolution =
            |Resolution { action, note, reference, at, .. }| ResolutionView { action, note, reference, at: Time(at) };
        Self {
            key: case.key.clone(),
            reason: case.reason,
            status: case_status(case),
            evidence: evidence(&case.evidence),
            resolution: case.resolution.clone().map(resolution),
            order_no: case.order_no.clone(),
            opened_at: Time(case.opened_at),
        }
    }
}

/// The core keeps a time as milliseconds under a name that ends in `_ms`. People get RFC 3339.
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
}

impl From<&Product> for ProductRow {
    fn from(product: &Product) -> Self {
        Self { view: product.into(), active: product.active }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LedgerRow {
    pub at: Time,
    pub kind: EntryKind,
    /// Negative going out.
    pub amount_minor: i64,
    pub currency: Currency,
    pub order_no: Option<OrderNo>,
    pub biz_ref: Option<String>,
    pub method: Method,
    pub account: AccountId,
    pub provider_ref: String,
    /// In major units, once a statement has given it. Negative if the channel gave it back.
    pub fee: Option<Fee>,
}

impl From<&Entry> for LedgerRow {
    fn from(entry: &Entry) -> Self {
        let Entry {
            at,
            kind,
            amount,
            order_no,
            biz_ref,
            source: Source { channel: method, account },
            provider_ref,
            ..
        } = entry.clone();
        let (amount_minor, currency) = (entry.signed_minor(), amount.currency());
        Self { at: Time(at), kind, amount_minor, currency, order_no, biz_ref, method, account, provider_ref, fee: None }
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

/// The running configuration, without its secrets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetupView {
    pub public_url: Option<String>,
    pub accounts: Vec<AccountSetup>,
    pub systems: Vec<SystemName>,
    pub has_desk: bool,
    pub has_pager: bool,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AccountSetup {
    pub id: AccountId,
    pub channel: Method,
    pub enabled: bool,
    /// Null for a channel that sends no callbacks.
    pub callback_url: Option<String>,
    /// To subscribe to at the channel. With none, there is nothing to enter there.
    pub events: Vec<String>,
    /// By which a statement's file shows whose it is.
    pub merchant_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ProbeView {
    /// Null if it answered well.
    pub error: Option<String>,
}
