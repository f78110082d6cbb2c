//! Subscriptions that Clink runs. Its "Order" knows an invoice, and only the invoice knows the subscription and the period.

use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use paylatch_domain::model::*;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{Clink, wire::Object};
use crate::{
    channel::{checkup::Problem, mirrors::Mirrors},
    transport::{http::Http, json::unreadable},
};

/// Each invoice costs a call. So those paid this long before the last one that is booked are not read again.
const READ_BACK: Duration = Duration::from_hours(3 * 24);
/// Any further ones are left to the next reading.
const MAX_INVOICES: usize = 100;
const INVOICES_AT_ONCE: usize = 4;

/// A plan, as it has been made in Clink's dashboard.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Price {
    pub product_id: ProductRef,
    pub price_id: ProductRef,
    /// A trial belongs to a price, so a plan that has one needs two.
    pub trial_price_id: Option<ProductRef>,
}

impl Clink {
    /// What is wrong at Clink with the prices that the account names.
    pub(super) async fn check_prices(&self, http: &Http) -> Vec<Problem> {
        let mut problems = Vec::new();
        for SourceProduct { id, sku, is_trial } in self.mirroring().products {
            let problem = match self.get(http, &["price", id.as_str()]).await {
                Err(failure) => Some(Problem::Warning(format!("the price {id} could not be checked: {failure}"))),
                Ok(Some(price)) if price.is("priceType", "recurring") => {
                    let has_trial =
                        price.part("recurringDetails").get::<u32>("trialPeriodDays").is_some_and(|days| days > 0);
                    let which =
                        if is_trial { "trial_price_id, has no trial" } else { "price_id, gives everybody a trial" };
                    (has_trial != is_trial).then(|| Problem::Warning(format!("{id}, which is {sku}'s {which}")))
                }
                Ok(_) => Some(Problem::Failure(format!("Clink has no recurring price {id}, which prices.{sku} names"))),
            };
            problems.extend(problem);
        }
        problems
    }

    async fn invoice_of(&self, http: &Http, order: &Object) -> Result<Object, Failure> {
        let id = order.text("invoiceId").ok_or_else(|| unreadable("invoiceId"))?;
        self.get(http, &["subscription", "invoice", &id]).await?.ok_or(FailureName::StillWaiting.with_code("invoice"))
    }

    async fn charges(
        &self,
        http: &Http,
        subscription: &Object,
        query: &PurchaseQuery,
    ) -> Result<Vec<SourceCharge>, Failure> {
        let since = query.last_charge.as_ref().map_or(Timestamp(0), |(_, paid_at)| *paid_at - READ_BACK);
        let mut orders = self.orders(http, ("subscriptionId", query.purchase.as_str())).await?;
        orders.retain(|order| {
            order.is_recurring() && order.is_paid() && order.time("paymentTime").is_none_or(|at| at >= since)
        });
        orders.sort_by_key(|order| order.time("paymentTime"));
        orders.truncate(MAX_INVOICES);
        let lookups: Vec<_> = orders.iter().map(|order| self.invoice_of(http, order)).collect();
        let invoices: Vec<_> = stream::iter(lookups).buffered(INVOICES_AT_ONCE).try_collect().await?;
        // The list's filter might be ignored.
        let own =
            orders.iter().zip(&invoices).filter(|(_, invoice)| invoice.is("subscriptionId", query.purchase.as_str()));
        own.map(|(order, invoice)| charge(subscription, order, invoice).ok_or_else(|| unreadable("invoice"))).collect()
    }
}

/// After a change of plan, an invoice also has an item that credits the old one. The period is of the item that costs most.
fn charge(subscription: &Object, order: &Object, invoice: &Object) -> Option<SourceCharge> {
    let currency = invoice.id("originalCurrency");
    let item = invoice
        .list("items")
        .ok()?
        .into_iter()
        .max_by_key(|item| item.major("amount", currency).ok().map(Money::minor))?;
    let (start, end) = item.time("periodStart").zip(item.time("periodEnd"))?;
    let amount = order.money("amountTotal", "paymentCurrency").ok()?;
    let product = item.part("price").id("priceId").or(subscription.id("priceId"))?;
    let quantity = item.part("price").get("quantity").unwrap_or(1);
    Some(SourceCharge {
        id: invoice.id("invoiceId")?,
        attempt: order.id("orderId")?,
        account_token: subscription.id("sessionId"),
        lines: vec![SourceLine { product, quantity, total_minor: amount.minor() }],
        amount,
        paid_at: order.time("paymentTime").or(invoice.time("createTime"))?,
        period: Some((start, end)),
        is_trial: amount.minor() == 0 && subscription.time("trialEnd").is_some_and(|trial_end| start < trial_end),
        refunded_minor: None,
    })
}

#[async_trait]
impl Mirrors for Clink {
    fn mirroring(&self) -> Mirroring {
        let products = self.prices.iter().flat_map(|(sku, price)| {
            let ids = [(Some(&price.price_id), false), (price.trial_price_id.as_ref(), true)].into_iter();
            ids.filter_map(|(id, is_trial)| Some(SourceProduct { id: id?.clone(), sku: sku.clone(), is_trial }))
        });
        Mirroring { kind: RecurringKind::GatewayScheduled, products: products.collect(), cancels: Cancels::AnyTime }
    }

    async fn read(&self, http: &Http, query: &PurchaseQuery) -> Result<PurchaseAnswer, Failure> {
        let Some(subscription) = self.get(http, &["subscription", query.purchase.as_str()]).await? else {
            return Ok(PurchaseAnswer::Unknown);
        };
        let status = subscription.text("status").ok_or_else(|| unreadable("status"))?;
        let charges = self.charges(http, &subscription, query).await?;
        // `canceledAt` is when it was asked for. With none, Clink has given up on a renewal.
        let reason = if subscription.raw("canceledAt").is_some() { EndReason::Canceled } else { EndReason::Unpaid };
        let ended_at = subscription.time("cancelAt").unwrap_or(http.now());
        let renewal = SourceRenewal {
            will_renew: subscription.get("cancelAtPeriodEnd") != Some(true),
            next_product: subscription
                .part("upcomingInvoiceItem")
                .part("price")
                .id("priceId")
                .or(subscription.id("priceId")),
            ended: ["cancelled", "incomplete_expired"].contains(&status.as_str()).then_some((ended_at, reason)),
            ..SourceRenewal::default()
        };
        let is_pending = charges.is_empty() && ["active", "free_trial"].contains(&status.as_str());
        Ok(PurchaseAnswer::Found(Box::new(Reading {
            charges,
            renewal: Some(renewal),
            is_pending,
            ..Reading::default()
        })))
    }

    async fn manage_url(&self, http: &Http, purchase: &PurchaseRef) -> Result<Url, Failure> {
        let subscription = self.get(http, &["subscription", purchase.as_str()]).await?;
        let customer =
            subscription.and_then(|found| found.text("customerId")).ok_or_else(|| unreadable("customerId"))?;
        self.post(http, &["billing", "session"], &json!({ "customerId": customer })).await?.web_page("url")
    }

    /// What Clink says to a second cancel is not known, so after any error the subscription is looked at.
    async fn cancel(&self, http: &Http, purchase: &PurchaseRef, at_once: bool) -> Result<(), Failure> {
        let body = json!({ "reason": "Canceled by the merchant", "cancelImmediately": at_once });
        let Err(failure) = self.post(http, &["subscription", purchase.as_str(), "cancel"], &body).await else {
            return Ok(());
        };
        let is_canceled = |found: Object| {
            found.is("status", "cancelled") || (!at_once && found.get("cancelAtPeriodEnd") == Some(true))
        };
        if self.get(http, &["subscription", purchase.as_str()]).await?.is_some_and(is_canceled) {
            Ok(())
        } else {
            Err(failure)
        }
    }

    /// Clink may have forgotten the checkout, and then its orders lead to the subscription.
    async fn started_by(&self, http: &Http, session: &SessionHandle) -> Result<Option<PurchaseRef>, Failure> {
        let checkout = self.get(http, &["checkout", "session", session.reference.as_str()]).await;
        if let Some(id) = checkout.ok().flatten().and_then(|checkout| checkout.id("subscriptionId")) {
            return Ok(Some(id));
        }
        let orders = self.orders(http, ("merchantReferenceId", session.order_no.as_str())).await?;
        match orders.iter().find(|order| order.is("sessionId", session.reference.as_str()) && order.is_paid()) {
            Some(order) => Ok(self.invoice_of(http, order).await?.id("subscriptionId")),
            None => Ok(None),
        }
    }
}
