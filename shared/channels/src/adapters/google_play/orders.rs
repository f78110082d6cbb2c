//! Google's orders. They alone say what was charged and what was refunded.

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;
use url::Url;

use super::{GooglePlay, api::Rejected};
use crate::{
    Refunds,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

const IDS_PER_CALL: usize = 50;
const MAX_RENEWALS: u32 = 1000;
const NANOS: u128 = 1_000_000_000;

pub(super) struct PlayOrder {
    pub id: AttemptRef,
    pub total: Money,
    pub refunded_minor: u64,
    pub created_at: Timestamp,
    pub fields: Object,
}

/// Google may leave out a part that is zero. It is rounded to the minor unit.
pub(super) fn money(money: &Object) -> Option<Money> {
    let currency: Currency = money.id("currencyCode")?;
    let units: u64 = money.raw("units").map_or(Some(0), |_| money.id("units"))?;
    let nanos: u32 = money.raw("nanos").map_or(Some(0), |_| money.get("nanos"))?;
    let minor = ((u128::from(units) * NANOS + u128::from(nanos)) * 10_u128.pow(currency.places()) + NANOS / 2) / NANOS;
    Money::new(minor.try_into().ok()?, currency).ok()
}

impl PlayOrder {
    fn read(fields: Object) -> Result<Self, Failure> {
        let total = money(&fields.part("total")).ok_or_else(|| unreadable("total"))?;
        let refunded_minor = if fields.is("state", "REFUNDED") { total.minor() } else { partly_refunded(&fields)? };
        let id = fields.id("orderId").ok_or_else(|| unreadable("orderId"))?;
        let processed_at = fields.part("orderHistory").part("processedEvent").time("eventTime");
        let created_at = processed_at.or(fields.time("createTime")).ok_or_else(|| unreadable("createTime"))?;
        Ok(Self { id, total, refunded_minor, created_at, fields })
    }

    pub(super) fn is_paid(&self) -> bool {
        !self.fields.is("state", "PENDING") && !self.fields.is("state", "CANCELED")
    }
}

fn partly_refunded(order: &Object) -> Result<u64, Failure> {
    let events = order.part("orderHistory").list("partialRefundEvents")?;
    let amount =
        |event: &Object| money(&event.part("refundDetails").part("total")).ok_or_else(|| unreadable("refundDetails"));
    events.iter().filter(|event| !event.is("state", "PENDING")).map(|event| amount(event).map(Money::minor)).sum()
}

/// The first order's id, and each renewal's up to this one. Renewals add `..0`, `..1` and so on.
fn ids_up_to(latest: &str) -> Result<Vec<String>, Failure> {
    let Some((first, last)) = latest.split_once("..") else { return Ok(vec![latest.to_owned()]) };
    let last = last.parse().ok().filter(|last| *last < MAX_RENEWALS).ok_or_else(|| unreadable("orderId"))?;
    Ok([first.to_owned()].into_iter().chain((0..=last).map(|renewal| format!("{first}..{renewal}"))).collect())
}

impl GooglePlay {
    /// `None` if Google does not show it, as it may not just after the purchase.
    pub(super) async fn order(&self, http: &Http, id: &str) -> Result<Option<PlayOrder>, Failure> {
        match self.get(http, &["orders", id], &[]).await? {
            Err(Rejected::NotFound | Rejected::Invalid) => Ok(None),
            found => PlayOrder::read(found?).map(Some),
        }
    }

    /// A subscription's orders up to this one, oldest first.
    pub(super) async fn orders_up_to(&self, http: &Http, latest: &str) -> Result<Vec<PlayOrder>, Failure> {
        let mut orders = Vec::new();
        for ids in ids_up_to(latest)?.chunks(IDS_PER_CALL) {
            let query: Vec<_> = ids.iter().map(|id| ("orderIds", id.as_str())).collect();
            match self.get(http, &["orders:batchGet"], &query).await? {
                Ok(batch) => orders
                    .extend(batch.list("orders")?.into_iter().map(PlayOrder::read).collect::<Result<Vec<_>, _>>()?),
                // One id that Google has skipped fails them all.
                Err(_) => {
                    let each = futures::future::try_join_all(ids.iter().map(|id| self.order(http, id))).await?;
                    orders.extend(each.into_iter().flatten());
                }
            }
        }
        orders.sort_by_key(|order| order.created_at);
        Ok(orders)
    }
}

#[async_trait]
impl Refunds for GooglePlay {
    /// Google takes no amount and no idempotency key. It can refund an order only once, and the order shows whether it has.
    async fn send(&self, http: &Http, instruction: &RefundInstruction, _: &Url) -> Result<RefundAnswer, Failure> {
        let RefundInstruction { refund, revokes, .. } = instruction;
        let read = async || self.order(http, refund.attempt.as_str()).await?.ok_or(Failure::from(Rejected::NotFound));
        let is_refunded = |order: &PlayOrder| order.fields.is("state", "REFUNDED");
        let is_begun = |order: &PlayOrder| is_refunded(order) || order.fields.is("state", "PENDING_REFUND");
        let mut order = read().await?;
        if !is_begun(&order) && refund.reference.is_none() {
            let path = ["orders", &format!("{}:refund", refund.attempt)];
            let sent = self.post(http, &path, &[("revoke", &revokes.to_string())], json!({})).await?;
            order = read().await?;
            match sent {
                _ if is_begun(&order) => {}
                Err(Rejected::Invalid) if instruction.tried_for.is_none() || instruction.has_had_time() => {
                    return Ok(RefundAnswer::Refused("refused_400".parse().ok()));
                }
                sent => drop(sent?),
            }
        }
        let left = order.total.minor().saturating_sub(partly_refunded(&order.fields)?);
        Ok(RefundAnswer::Made(RefundFact {
            attempt: refund.attempt.clone(),
            refund: format!("{}:{}", refund.attempt, refund.no).parse().map_err(unreadable)?,
            refund_no: Some(refund.no.clone()),
            amount: Money::new(left, order.total.currency()).map_err(unreadable)?,
            result: if is_refunded(&order) { RefundResult::Succeeded } else { RefundResult::Pending },
        }))
    }
}
