//! An order, with its events, tasks and cases.

use paylatch_domain::model::*;
use paylatch_store::OrderFile;
use schemars::JsonSchema;
use serde::Serialize;

use super::{CaseView, EventView, TaskView, all};
use crate::api::{Time, views::*};

#[derive(Serialize, JsonSchema)]
pub struct OrderRow {
    #[serde(flatten)]
    pub view: OrderView,
    pub sku: Sku,
    pub quantity: u32,
    pub biz_system: Option<SystemName>,
    pub biz_ref: Option<String>,
    pub customer: Option<CustomerView>,
    pub subscription_no: Option<SubscriptionNo>,
    /// Only if a store or a channel keeps the record of the purchase that paid it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purchase_key: Option<MirrorKey>,
}

#[derive(Serialize, JsonSchema)]
pub struct CustomerView {
    pub id: Option<String>,
    pub email: Option<String>,
}

impl CustomerView {
    pub fn of(purchase: &Purchase) -> Option<Self> {
        let (id, email) = (purchase.customer_id.clone(), purchase.customer_email.clone());
        (id.is_some() || email.is_some()).then_some(Self { id, email })
    }
}

impl OrderRow {
    /// The rows of those items that are orders.
    pub fn all(items: &[Item], now: Timestamp) -> Vec<Self> {
        items.iter().filter_map(Order::within).map(|order| Self::of(order, now)).collect()
    }

    pub fn of(order: &Order, now: Timestamp) -> Self {
        let Purchase { sku, quantity, system, biz_ref, .. } = order.purchase.clone();
        let customer = CustomerView::of(&order.purchase);
        Self {
            view: OrderView::of(order, now),
            sku,
            quantity,
            biz_system: system,
            biz_ref,
            customer,
            subscription_no: order.billing.as_ref().map(|link| link.subscription_no.clone()),
            purchase_key: order.mirror.as_ref().map(|link| link.key.clone()),
        }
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
    /// Some cases, tasks or events are left out. Either there are over 1,000, or a later release wrote them.
    pub truncated: bool,
}

impl OrderFileView {
    pub fn of(OrderFile { order, items, truncated }: &OrderFile, now: Timestamp) -> Self {
        let payment =
            |payment: &Payment| PaymentView { attempt_ref: payment.attempt.clone(), amount: payment.collected.into() };
        let refund = |refund: &Refund| RefundRow {
            view: refund.into(),
            created_at: Time(refund.started_at),
            biz_refund_ref: refund.biz_ref().cloned(),
            attempt_ref: refund.attempt.clone(),
            provider_ref: refund.reference.clone(),
            surplus: !order.is_paid_by(refund.session, &refund.attempt),
            reversed: refund.was_reversed(),
            reason: refund.reason.clone(),
            operator: refund.operator.clone(),
        };
        Self {
            row: OrderRow::of(order, now),
            payment: order.payment.as_ref().map(payment),
            sessions: order.sessions.iter().map(|session| SessionView::of(order, session)).collect(),
            refunds: order.refunds.iter().map(refund).collect(),
            disputes: order.disputes.iter().map(DisputeRow::from).collect(),
            cases: all::<Case, _>(items),
            tasks: all::<Task, _>(items),
            events: all::<Event, _>(items),
            truncated: *truncated,
        }
    }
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
    /// Why the channel did not open it.
    pub error: Option<String>,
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
    pub failure_code: Option<ErrorCode>,
    pub amount_minor: Option<u64>,
    pub currency: Option<Currency>,
    pub surplus: bool,
    /// The earlier transfer that this one adds to.
    pub part_of: Option<AttemptRef>,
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
                surplus: order
                    .surplus()
                    .any(|(_, first, _)| first == attempt.part_of.as_ref().unwrap_or(&attempt.reference)),
                part_of: attempt.part_of.clone(),
            }
        };
        Self {
            method: session.source.channel.clone(),
            account: session.source.account.clone(),
            provider_ref: session.reference().cloned(),
            created_at: Time(session.started_at),
            state,
            error: session.failure.as_ref().map(|failure| failure.error.to_string()),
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
    /// It had succeeded, and then the money came back.
    pub reversed: bool,
    pub reason: Option<String>,
    /// The operator who started it, if one did.
    pub operator: Option<OperatorName>,
}

#[derive(Serialize, JsonSchema)]
pub struct DisputeRow {
    #[serde(flatten)]
    pub view: DisputeView,
    pub attempt_ref: AttemptRef,
    pub outcome: Option<DisputeOutcome>,
    /// It had been lost, and then the money came back.
    pub reversed: bool,
}

impl From<&Dispute> for DisputeRow {
    fn from(dispute: &Dispute) -> Self {
        Self {
            view: dispute.into(),
            attempt_ref: dispute.attempt.clone(),
            outcome: dispute.outcome,
            reversed: dispute.reversed,
        }
    }
}
