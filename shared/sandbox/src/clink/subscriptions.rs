//! The subscriptions that Clink runs. Each payment is an attempt and an invoice, whose ids end in the payment's.
//!
//! A renewal repeats the first checkout's references, which is the worst that Clink is thought to do.

use std::sync::MutexGuard;

use axum::{
    Json, Router,
    extract::{Path, State},
    routing::{get, post},
};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::{
    Attempt, Clink, Try,
    books::{date, number, reply},
};
use crate::{
    Simulator, lock, new_id, now_ms,
    purchases::{Buy, DAY_MS, Deed, Ending, Habits, News, Payment, Purchase, Purchases, Source, Stage},
};

/// How long Clink tries a renewal is not known.
pub(super) const HABITS: Habits = Habits {
    grace_days: 20,
    retry_days: 20,
    acknowledge_days: None,
    starts_afresh: false,
    refund_revokes: false,
    lacks: &["Complete", "Abandon", "Resubscribe", "Restore", "ReverseRefund", "StopSharing"],
};

pub(super) fn routes() -> Router<Clink> {
    Router::new()
        .route("/price/{id}", get(price))
        .route("/subscription/{id}", get(subscription))
        .route("/subscription/invoice/{id}", get(invoice))
        .route("/subscription/{id}/cancel", post(cancel))
        .route("/billing/session", post(portal))
}

fn line(purchase: &Purchase, price_id: &str, amount: Decimal, period: Option<(i64, i64)>) -> Value {
    json!({
        "amount": number(amount),
        "currency": purchase.currency,
        "periodStart": period.map(|(start, _)| start),
        "periodEnd": period.map(|(_, end)| end),
        "price": { "priceId": price_id, "quantity": 1 },
    })
}

fn subscription_json(purchase: &Purchase) -> Value {
    let (first, last) = (&purchase.payments[0], &purchase.payments[purchase.payments.len() - 1]);
    let (status, ended_at_ms) = match purchase.stage {
        Stage::Ended(_, at_ms) => ("cancelled", Some(at_ms)),
        Stage::Retrying(_) => ("past_due", None),
        _ if last.is_trial => ("free_trial", None),
        _ => ("active", None),
    };
    let is_ending = purchase.is_live() && !purchase.will_renew();
    json!({
        "subscriptionId": format!("sub_{}", purchase.id),
        "sessionId": purchase.account_token,
        "customerId": format!("cus_{}", purchase.id),
        "merchantReference": "mcht_0001",
        "priceId": last.product_id,
        "status": status,
        "trialEnd": first.period.filter(|_| first.is_trial).map(|(_, end)| end),
        "currentPeriodStart": first.at_ms,
        "currentPeriodEnd": purchase.paid_through_ms(),
        "cancelAtPeriodEnd": is_ending.then_some(true),
        "canceledAt": purchase.canceled_at_ms,
        "cancelAt": ended_at_ms.or(purchase.paid_through_ms().filter(|_| is_ending)),
        "recurringInvoiceItem": line(purchase, &last.product_id, last.amount, last.period),
        "upcomingInvoiceItem": purchase.will_renew().then(|| line(purchase, &purchase.item.id, purchase.price(), None)),
    })
}

fn invoice_json(purchase: &Purchase, payment: &Payment) -> Value {
    json!({
        "invoiceId": format!("inv_{}", payment.id),
        "subscriptionId": format!("sub_{}", purchase.id),
        "orderId": format!("order_{}", payment.id),
        "status": "paid",
        "originalAmount": number(payment.amount),
        "paymentAmount": payment.amount.to_string(),
        "originalCurrency": purchase.currency,
        "createTime": payment.at_ms,
        "items": [line(purchase, &payment.product_id, payment.amount, payment.period)],
        "metadata": null,
    })
}

impl Clink {
    /// What a checkout for a price is to collect, which is nothing if the price has a trial.
    pub(super) fn first_amount(
        &self,
        request: &Value,
        total: Decimal,
        currency: &str,
    ) -> Result<Decimal, &'static str> {
        let purchases = self.purchases();
        let price = request["priceId"].as_str().filter(|_| request["productId"].is_string());
        let item = price.and_then(|id| purchases.item(id).ok()).ok_or("productId and priceId must name a price")?;
        match item.prices.iter().any(|(amount, one)| *amount == total && one == currency) {
            true => Ok(if item.trial.is_some() { Decimal::ZERO } else { total }),
            false => Err("originalAmount and originalCurrency must be the price's"),
        }
    }

    pub(super) fn subscription_of(&self, checkout: &str) -> Option<Purchase> {
        self.purchases().all.iter().rfind(|one| one.account_token.as_deref() == Some(checkout)).cloned()
    }

    pub(super) fn find(&self, subscription_id: &str) -> Option<Purchase> {
        self.purchases().find(subscription_id.strip_prefix("sub_")?).cloned()
    }

    /// Starts the subscription of a checkout for a price that has just been paid.
    pub(super) fn start_subscription(&self, checkout: &str) -> Option<Vec<Value>> {
        let attempt = {
            let books = self.books();
            books.current_attempt(books.checkout(checkout)?).filter(|attempt| attempt.status == "success")?.clone()
        };
        let product_id =
            attempt.checkout.request["priceId"].as_str().filter(|_| self.subscription_of(checkout).is_none())?;
        let (account_token, currency) = (Some(checkout.to_owned()), Some(attempt.collected_currency.clone()));
        let buy = Buy { product_id: product_id.to_owned(), account_token, currency, trial: true, ..Buy::default() };
        let purchase = {
            let mut purchases = self.purchases();
            let (id, _) = purchases.buy(buy).ok()?;
            let purchase = purchases.find(&id)?;
            purchase.payments[0].id = attempt.id.strip_prefix("order_")?.to_owned();
            purchase.clone()
        };
        Some(self.announce(News::Bought, &purchase))
    }

    /// Records a renewal's attempt, and gives its events.
    fn charge(&self, purchase: &Purchase, payment: Option<&Payment>) -> Option<Vec<Value>> {
        let mut books = self.books();
        let first = books.attempt(&format!("order_{}", purchase.payments[0].id))?.clone();
        let id = payment.map_or(new_id("order"), |payment| format!("order_{}", payment.id));
        let collected = payment.map_or(purchase.price(), |payment| payment.amount);
        books.attempts.push(Attempt { id: id.clone(), collected, refunded: Decimal::ZERO, dispute: None, ..first });
        let mut events = books.advance(&id, if payment.is_some() { Try::Pay } else { Try::Decline })?;
        books.attempt(&id)?.ended_at_ms = Some(payment.map_or(now_ms(), |payment| payment.at_ms));
        events.truncate(1);
        Some(events)
    }
}

impl Source for Clink {
    fn purchases(&self) -> MutexGuard<'_, Purchases> {
        lock(&self.purchases)
    }

    fn announce(&self, news: News, purchase: &Purchase) -> Vec<Value> {
        let last = &purchase.payments[purchase.payments.len() - 1];
        let follows_trial = purchase.payments.len() == 2 && purchase.payments[0].is_trial;
        let names: &[&str] = match news {
            News::Bought if last.is_trial => &["created", "trialing"],
            News::Bought => &["created", "activated"],
            News::Renewed if !follows_trial => &["updated.renewed"],
            News::Renewed | News::Recovered => &["activated"],
            News::Declined => &["past_due"],
            News::Canceled => &["updated.cancel_at_period_end_set"],
            News::Resumed => &["updated.cancel_at_period_end_revoked"],
            News::Upgraded | News::ChangeScheduled => &["updated.plan_changed"],
            News::Ended => &["cancelled"],
            News::Refunded(index) => {
                let (attempt, mut books) = (format!("order_{}", purchase.payments[index].id), self.books());
                let more = purchase.payments[index].refunded
                    - books.attempt(&attempt).map_or(Decimal::ZERO, |one| one.refunded);
                return books.refund(&attempt, more, &new_id("dashboard"), 0).unwrap_or_default();
            }
            News::Resubscribed | News::GraceEnded | News::RefundReversed(_) => &[],
        };
        let is_paid = matches!(news, News::Renewed | News::Recovered | News::Upgraded);
        let charged =
            if is_paid || news == News::Declined { self.charge(purchase, is_paid.then_some(last)) } else { None };
        let (mut events, mut books) = (charged.unwrap_or_default(), self.books());
        events
            .extend(names.iter().map(|name| books.event(&format!("subscription.{name}"), subscription_json(purchase))));
        if is_paid || news == News::Bought {
            events.push(books.event("invoice.paid", invoice_json(purchase, last)));
        }
        events
    }

    fn receipt(&self, _: &Purchase) -> Option<String> {
        None
    }

    fn check(&self, _: &Buy) -> Result<(), &'static str> {
        Err("a subscription begins at a checkout")
    }
}

async fn price(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    let days = |trial: jiff::Span| trial.get_days() + 7 * trial.get_weeks() + 30 * trial.get_months();
    let found = clink.purchases().item(&id).map(|item| {
        json!({ "priceId": id, "priceType": "recurring", "recurringDetails": { "trialPeriodDays": item.trial.map(days) } })
    });
    reply(found.map_err(|_| (404, "Price not found")))
}

async fn subscription(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    reply(clink.find(&id).as_ref().map(subscription_json).ok_or((404, "Subscription not found")))
}

async fn invoice(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    let of = |purchase: &Purchase| {
        let payment = purchase.payments.iter().find(|payment| id.strip_prefix("inv_") == Some(&payment.id))?;
        Some(invoice_json(purchase, payment))
    };
    reply(clink.purchases().all.iter().find_map(of).ok_or((404, "Invoice not found")))
}

async fn cancel(State(clink): State<Clink>, Path(id): Path<String>, Json(request): Json<Value>) -> Json<Value> {
    let Some(purchase) = clink.find(&id).filter(Purchase::is_live) else {
        return reply(Err((400, "The subscription is not running")));
    };
    if !request["reason"].is_string() {
        return reply(Err((400, "reason is required")));
    }
    if request["cancelImmediately"] != true {
        let canceled = clink.perform(&purchase.id, &Deed::Cancel).map(|_| json!({ "subscriptionId": id }));
        return reply(canceled.map_err(|why| (400, why)));
    }
    let ended =
        Purchase { stage: Stage::Ended(Ending::Canceled, now_ms()), canceled_at_ms: Some(now_ms()), ..purchase };
    if let Some(purchase) = clink.purchases().find(&ended.id) {
        *purchase = ended.clone();
    }
    clink.dispatch(clink.announce(News::Ended, &ended));
    reply(Ok(json!({ "subscriptionId": id })))
}

async fn portal(State(clink): State<Clink>, Json(request): Json<Value>) -> Json<Value> {
    let id = request["customerId"].as_str().and_then(|id| id.strip_prefix("cus_")).unwrap_or_default();
    let session = json!({ "url": format!("{}/dashboard", clink.settings.url), "expiresAt": date(now_ms() + DAY_MS) });
    reply(clink.purchases().find(id).map(|_| session).ok_or((404, "CUSTOMER_NOT_FOUND")))
}
