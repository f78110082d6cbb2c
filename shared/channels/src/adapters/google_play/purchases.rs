//! Reading a purchase or a subscription by its token.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_domain::model::*;
use serde_json::json;
use url::Url;

use super::{
    GooglePlay,
    api::Rejected,
    orders::{PlayOrder, money},
};
use crate::{
    channel::mirrors::Mirrors,
    transport::{
        http::Http,
        json::{Object, unreadable},
    },
};

const ACKNOWLEDGE_WITHIN: Duration = Duration::from_hours(3 * 24);

pub(super) enum Purchased {
    Product(Object),
    Subscription(Object),
}

pub(super) fn is_unacknowledged(purchase: &Object) -> bool {
    purchase.is("acknowledgementState", "ACKNOWLEDGEMENT_STATE_PENDING")
}

fn state_of(subscription: &Object) -> String {
    subscription.text("subscriptionState").unwrap_or_default().replace("SUBSCRIPTION_STATE_", "")
}

/// The line item that the buyer holds now. A change that is deferred has a second one, which has no order yet.
pub(super) fn held_item(subscription: &Object) -> Result<Option<Object>, Failure> {
    let items = subscription.list("lineItems")?.into_iter();
    Ok(items.filter(|item| item.raw("latestSuccessfulOrderId").is_some()).max_by_key(|item| item.time("expiryTime")))
}

/// A token is longer than a reference may be.
fn charge_id(token: &PurchaseRef) -> Result<SessionRef, Failure> {
    format!("token:{}", Digest::of([token.as_str()])).parse().map_err(unreadable)
}

fn not_shown_yet() -> Failure {
    FailureName::StillWaiting.with_code("order")
}

impl GooglePlay {
    /// A token does not say which kind it is, so both are tried.
    pub(super) async fn purchased(
        &self,
        http: &Http,
        query: &PurchaseQuery,
    ) -> Result<Result<Purchased, Rejected>, Failure> {
        let token = query.purchase.as_str();
        let mut as_product = None;
        if !query.is_subscription {
            match self.get(http, &["purchases", "productsv2", "tokens", token], &[]).await? {
                Ok(product) => return Ok(Ok(Purchased::Product(product))),
                Err(rejected) => as_product = Some(rejected),
            }
        }
        Ok(match self.get(http, &["purchases", "subscriptionsv2", "tokens", token], &[]).await? {
            Ok(subscription) => Ok(Purchased::Subscription(subscription)),
            Err(Rejected::Invalid) => Err(as_product.unwrap_or(Rejected::Invalid)),
            Err(rejected) => Err(rejected),
        })
    }

    /// The first of the purchase's products that is to be consumed, and has not been.
    pub(super) fn unconsumed(&self, purchase: &Object) -> Result<Option<ProductRef>, Failure> {
        let is_left =
            |item: &Object| !item.part("productOfferDetails").is("consumptionState", "CONSUMPTION_STATE_CONSUMED");
        let mut left =
            purchase.list("productLineItem")?.into_iter().filter(is_left).filter_map(|item| item.id("productId"));
        Ok(left.find(|id| self.consumables.contains(id)))
    }

    async fn product(&self, http: &Http, token: &PurchaseRef, purchase: &Object) -> Result<Reading, Failure> {
        let is_test = purchase.raw("testPurchaseContext").is_some();
        let state = purchase.part("purchaseStateContext").text("purchaseState").unwrap_or_default();
        let is_revoked = match state.as_str() {
            "PENDING" => return Ok(Reading { is_pending: true, is_test, ..Reading::default() }),
            "PURCHASED" => false,
            "CANCELLED" => true,
            _ => return Err(unreadable("purchaseState")),
        };
        // One that was canceled while pending never had a charge.
        let Some(paid_at) = purchase.time("purchaseCompletionTime") else {
            return if is_revoked {
                Ok(Reading { is_revoked, is_test, ..Reading::default() })
            } else {
                Err(unreadable("purchaseCompletionTime"))
            };
        };
        let id = charge_id(token)?;
        // A promotion code makes no order.
        let order = match purchase.text("orderId") {
            Some(order_id) => Some(self.order(http, &order_id).await?.ok_or_else(not_shown_yet)?),
            None => None,
        };
        let amount = order.as_ref().map_or(Money::zero("USD".parse().map_err(unreadable)?), |order| order.total);
        let refunded_minor = order.as_ref().map_or(0, |order| order.refunded_minor);
        let charge = SourceCharge {
            attempt: order.as_ref().map_or(id.as_str(), |order| order.id.as_str()).parse().map_err(unreadable)?,
            id,
            account_token: purchase.id("obfuscatedExternalAccountId"),
            lines: lines_of(purchase, order.as_ref())?,
            amount,
            paid_at,
            period: None,
            is_trial: false,
            refunded_minor: Some(refunded_minor),
        };
        Ok(Reading {
            charges: vec![charge],
            is_revoked: is_revoked || (refunded_minor > 0 && refunded_minor == amount.minor()),
            is_test,
            needs_acknowledging: is_unacknowledged(purchase) || self.unconsumed(purchase)?.is_some(),
            acknowledge_by: is_unacknowledged(purchase).then(|| paid_at + ACKNOWLEDGE_WITHIN),
            ..Reading::default()
        })
    }

    /// A purchase whose token Google no longer takes. It is booked already, and only its refunds can still change.
    async fn forgotten_product(
        &self,
        http: &Http,
        token: &PurchaseRef,
        order_id: &AttemptRef,
    ) -> Result<Reading, Failure> {
        let order = self.order(http, order_id.as_str()).await?.ok_or(Failure::from(Rejected::Gone))?;
        let product = order.fields.list("lineItems")?.first().and_then(|line| line.id("productId"));
        let line = SourceLine {
            product: product.ok_or_else(|| unreadable("lineItems"))?,
            quantity: 1,
            total_minor: order.total.minor(),
        };
        let charge = SourceCharge {
            id: charge_id(token)?,
            attempt: order.id,
            account_token: None,
            lines: vec![line],
            amount: order.total,
            paid_at: order.created_at,
            period: None,
            is_trial: false,
            refunded_minor: Some(order.refunded_minor),
        };
        Ok(Reading { charges: vec![charge], is_revoked: order.fields.is("state", "REFUNDED"), ..Reading::default() })
    }

    /// The base plan's own id if the account has a sku for it, and otherwise the product's.
    fn plan_id(&self, item: &Object, details: &Object) -> Option<ProductRef> {
        let product: ProductRef = item.id("productId")?;
        let base_plan = details.text("basePlanId").and_then(|plan| format!("{product}:{plan}").parse().ok());
        Some(base_plan.filter(|id| self.products.has(id)).unwrap_or(product))
    }

    fn period_charge(&self, order: &PlayOrder, account_token: Option<SessionRef>) -> Option<SourceCharge> {
        let item = order.fields.list("lineItems").ok()?.into_iter().next()?;
        let details = item.part("subscriptionDetails");
        let is_trial = details.is("offerPhase", "FREE_TRIAL")
            || details.part("offerPhaseDetails").raw("freeTrialDetails").is_some();
        Some(SourceCharge {
            id: order.id.as_str().parse().ok()?,
            attempt: order.id.clone(),
            account_token,
            lines: vec![SourceLine {
                product: self.plan_id(&item, &details)?,
                quantity: 1,
                total_minor: order.total.minor(),
            }],
            amount: order.total,
            paid_at: order.created_at,
            period: Some(details.time("servicePeriodStartTime").zip(details.time("servicePeriodEndTime"))?),
            is_trial,
            refunded_minor: Some(order.refunded_minor),
        })
    }

    async fn period_charges(
        &self,
        http: &Http,
        latest: &str,
        token: Option<SessionRef>,
    ) -> Result<Vec<SourceCharge>, Failure> {
        let orders = self.orders_up_to(http, latest).await?;
        orders.iter().find(|order| order.id.as_str() == latest).ok_or_else(not_shown_yet)?;
        let charge = |order| self.period_charge(order, token.clone()).ok_or_else(|| unreadable("lineItems"));
        orders.iter().filter(|order| order.is_paid()).map(charge).collect()
    }

    async fn subscription(&self, http: &Http, purchase: &Object) -> Result<Reading, Failure> {
        let state = state_of(purchase);
        let is_test = purchase.raw("testPurchase").is_some();
        let Some(item) = held_item(purchase)?.filter(|_| !state.starts_with("PENDING")) else {
            return Ok(Reading { is_pending: state != "PENDING_PURCHASE_CANCELED", is_test, ..Reading::default() });
        };
        let out_of_app = purchase.part("outOfAppPurchaseContext");
        let identifiers = purchase
            .get("externalAccountIdentifiers")
            .unwrap_or_else(|| out_of_app.part("expiredExternalAccountIdentifiers"));
        let latest = item.text("latestSuccessfulOrderId").unwrap_or_default();
        let mut charges = self.period_charges(http, &latest, identifiers.id("obfuscatedExternalAccountId")).await?;
        let expires_at = item.time("expiryTime").ok_or_else(|| unreadable("expiryTime"))?;
        // A deferral moves the period's end, and is no charge. Google also adds up to a day in silence while it tries a card.
        if let Some((_, end)) = charges.last_mut().and_then(|charge| charge.period.as_mut())
            && state == "ACTIVE"
            && expires_at > *end + DAY
        {
            *end = expires_at;
        }
        let is_refunded = charges
            .last()
            .is_some_and(|last| last.amount.minor() > 0 && last.refunded_minor == Some(last.amount.minor()));
        let is_expired = state == "EXPIRED";
        let plan = item.part("autoRenewingPlan");
        let renewal = SourceRenewal {
            will_renew: plan.get("autoRenewEnabled") == Some(true),
            entitled_until: ["ACTIVE", "IN_GRACE_PERIOD", "CANCELED"].contains(&state.as_str()).then_some(expires_at),
            next_product: item
                .part("deferredItemReplacement")
                .text("productId")
                .and_then(|id| self.products.first_of(&id)),
            next_amount: money(&plan.part("recurringPrice")).filter(|_| item.raw("deferredItemReplacement").is_none()),
            ended: is_expired.then(|| (expires_at, end_reason(purchase, is_refunded))),
        };
        // A prepaid plan of under a week has half of its length.
        let within = |(start, end): (Timestamp, Timestamp)| match item.raw("prepaidPlan") {
            Some(_) => start + ACKNOWLEDGE_WITHIN.min(end.since(start) / 2),
            None => start + ACKNOWLEDGE_WITHIN,
        };
        let needs_acknowledging = is_unacknowledged(purchase) && !is_expired;
        Ok(Reading {
            acknowledge_by: charges.first().and_then(|first| first.period).filter(|_| needs_acknowledging).map(within),
            charges,
            renewal: Some(renewal),
            is_revoked: is_expired && is_refunded,
            is_test,
            replaces: purchase.id("linkedPurchaseToken").or(out_of_app.id("expiredPurchaseToken")),
            needs_acknowledging,
            ..Reading::default()
        })
    }
}

fn end_reason(subscription: &Object, is_refunded: bool) -> EndReason {
    let cause = subscription.part("canceledStateContext");
    if cause.raw("replacementCancellation").is_some() {
        EndReason::Replaced
    } else if is_refunded {
        EndReason::Refunded
    } else if cause.raw("systemInitiatedCancellation").is_some() {
        EndReason::Unpaid
    } else {
        EndReason::Canceled
    }
}

/// The first line has whatever of the total the order gives to no other.
fn lines_of(purchase: &Object, order: Option<&PlayOrder>) -> Result<Vec<SourceLine>, Failure> {
    let priced = order.map(|order| order.fields.list("lineItems")).transpose()?.unwrap_or_default();
    let line = |item: &Object| {
        let product: ProductRef = item.id("productId")?;
        let total = priced
            .iter()
            .find(|line| line.is("productId", product.as_str()))
            .and_then(|line| money(&line.part("total")));
        let quantity = item.part("productOfferDetails").get("quantity").unwrap_or(1);
        Some(SourceLine { product, quantity, total_minor: total.map_or(0, Money::minor) })
    };
    let lines: Option<Vec<_>> = purchase.list("productLineItem")?.iter().map(line).collect();
    let mut lines =
        lines.filter(|lines| (1..=50).contains(&lines.len())).ok_or_else(|| unreadable("productLineItem"))?;
    let others: u64 = lines[1..].iter().map(|line| line.total_minor).sum();
    lines[0].total_minor = order.map_or(0, |order| order.total.minor()).saturating_sub(others);
    Ok(lines)
}

#[async_trait]
impl Mirrors for GooglePlay {
    fn mirroring(&self) -> Mirroring {
        self.products.mirroring(Cancels::AtPeriodEnd)
    }

    async fn read(&self, http: &Http, query: &PurchaseQuery) -> Result<PurchaseAnswer, Failure> {
        let reading = match (self.purchased(http, query).await?, &query.last_charge) {
            (Ok(Purchased::Product(purchase)), _) => self.product(http, &query.purchase, &purchase).await?,
            (Ok(Purchased::Subscription(purchase)), _) => self.subscription(http, &purchase).await?,
            // Google forgets a subscription 60 days after it has expired. Its orders can still be refunded.
            (Err(Rejected::Gone), Some((latest, _))) if query.is_subscription => Reading {
                charges: self.period_charges(http, latest.as_str(), None).await?,
                renewal: Some(SourceRenewal {
                    ended: Some((http.now(), EndReason::Canceled)),
                    ..SourceRenewal::default()
                }),
                ..Reading::default()
            },
            (Err(Rejected::Gone), Some((order_id, _))) => {
                self.forgotten_product(http, &query.purchase, order_id).await?
            }
            (Err(Rejected::NotFound), _) => return Ok(PurchaseAnswer::Unknown),
            (Err(Rejected::Invalid | Rejected::Gone), _) => return Ok(PurchaseAnswer::Invalid),
            (Err(conflict @ Rejected::Conflict), _) => return Err(conflict.into()),
        };
        let is_refused = reading.is_test && !self.allow_test_purchases && query.last_charge.is_none();
        Ok(if is_refused { PurchaseAnswer::Invalid } else { PurchaseAnswer::Found(Box::new(reading)) })
    }

    async fn manage_url(&self, _: &Http, _: &PurchaseRef) -> Result<Url, Failure> {
        let package = [("package", &self.package_name)];
        Url::parse_with_params("https://play.google.com/store/account/subscriptions", package).map_err(unreadable)
    }

    /// The buyer can take this kind of cancellation back, as they could their own.
    async fn cancel(&self, http: &Http, purchase: &PurchaseRef, _: bool) -> Result<(), Failure> {
        let body = json!({ "cancellationContext": { "cancellationType": "USER_REQUESTED_STOP_RENEWALS" } });
        let path = ["purchases", "subscriptionsv2", "tokens", &format!("{purchase}:cancel")];
        let Err(rejected) = self.post(http, &path, &[], body).await? else { return Ok(()) };
        match self.get(http, &["purchases", "subscriptionsv2", "tokens", purchase.as_str()], &[]).await? {
            Err(Rejected::Gone) => Ok(()),
            Ok(found) if ["CANCELED", "EXPIRED"].contains(&state_of(&found).as_str()) => Ok(()),
            Ok(found) if held_item(&found)?.is_some_and(|item| item.raw("prepaidPlan").is_some()) => Ok(()),
            _ => Err(rejected.into()),
        }
    }
}
