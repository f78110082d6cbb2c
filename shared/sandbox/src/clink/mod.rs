//! A simulator of Clink's API and webhooks.

mod api;
mod books;
mod subscriptions;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    http::StatusCode,
    response::{IntoResponse, Response},
};
pub use books::{Attempt, Books, Checkout, Try};
use rust_decimal::Decimal;
use serde_json::Value;

use crate::{Act, Charge, Letter, Line, Sale, Simulator, hex_mac, lock, new_id, purchases::Purchases, wall_ms};

#[derive(Debug, Clone)]
pub struct Settings {
    /// The API is under `/api` there.
    pub url: String,
    pub secret_key: String,
    pub webhook_secret: String,
    pub webhook_url: String,
}

#[derive(Clone)]
pub struct Clink {
    settings: Arc<Settings>,
    books: Arc<Mutex<Books>>,
    purchases: Arc<Mutex<Purchases>>,
    line: Line,
}

impl Clink {
    pub fn new(settings: Settings) -> Self {
        let purchases = Mutex::new(Purchases::new(subscriptions::HABITS)).into();
        Self { settings: settings.into(), books: Arc::default(), purchases, line: Line::default() }
    }

    /// What has really happened. Changing it returns the events that it raises, and sends nothing.
    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }

    /// Signs and sends any bytes.
    pub async fn post(&self, body: Vec<u8>) -> (u16, Value) {
        self.deliver(self.letter(body)).await
    }

    pub fn headers(&self, timestamp_ms: i64, body: &[u8]) -> [(&'static str, String); 3] {
        let signature = hex_mac(&self.settings.webhook_secret, &[format!("{timestamp_ms}.").as_bytes(), body]);
        [
            ("X-Clink-Timestamp", timestamp_ms.to_string()),
            ("X-Clink-SignType", "SHA256".into()),
            ("X-Clink-Signature", signature),
        ]
    }

    fn act_on_checkout(&self, sale: &Sale, act: Act, amount: Decimal) -> Option<Vec<Value>> {
        let lag_ms = self.switches().refund_lag_ms;
        let mut books = self.books();
        let attempt = books.current_attempt(books.checkout(&sale.id)?).map(|one| one.id.clone()).unwrap_or_default();
        let outcome = match act {
            Act::Pay => Try::Pay,
            Act::Underpay | Act::PayAmount => {
                let checkout = books.checkouts.iter_mut().rfind(|checkout| checkout.id == sale.id)?;
                checkout.amount = if act == Act::PayAmount { amount } else { (checkout.amount / Decimal::TWO).trunc() };
                Try::Pay
            }
            Act::Decline => Try::Decline,
            Act::Challenge => Try::Challenge,
            Act::Process => Try::Process,
            Act::Succeed => return books.advance(&attempt, Try::Pay),
            Act::Fail => return books.advance(&attempt, Try::Decline),
            Act::Refund => return books.refund(&attempt, amount, &new_id("dashboard"), lag_ms).ok(),
            Act::Dispute => return books.open_dispute(&attempt).map(|event| vec![event]),
            Act::Bounce | Act::Inquire => return None,
            Act::Win | Act::Lose => return books.close_dispute(&attempt, act == Act::Win),
        };
        books.try_to_pay(&sale.id, outcome).map(|(_, events)| events)
    }

    fn letter(&self, body: Vec<u8>) -> Letter {
        let headers = self.headers(wall_ms(), &body).into_iter().chain([("Content-Type", "application/json".into())]);
        Letter { url: self.settings.webhook_url.clone(), headers: headers.collect(), body }
    }
}

impl Simulator for Clink {
    const NAME: &str = "Clink";

    fn line(&self) -> &Line {
        &self.line
    }

    fn url(&self) -> &str {
        &self.settings.url
    }

    fn api(&self) -> Router<Self> {
        Router::new().nest("/api", api::routes(self))
    }

    fn outage(&self, throttled: bool) -> Response {
        match throttled {
            true => (StatusCode::TOO_MANY_REQUESTS, "Too Many Requests").into_response(),
            false => (StatusCode::INTERNAL_SERVER_ERROR, books::reply(Err((500, "System error")))).into_response(),
        }
    }

    fn sales(&self) -> Vec<Sale> {
        let books = self.books();
        let sale = |checkout: &Checkout| {
            let attempt = books.current_attempt(checkout);
            let status = books.status_of(checkout);
            let mut acts = match attempt {
                Some(one) if one.dispute.is_some() => vec![Act::Win, Act::Lose],
                Some(one) if one.status == "success" => vec![Act::Refund, Act::Dispute],
                Some(one) if one.ended_at_ms.is_none() => vec![Act::Succeed, Act::Fail],
                _ => Vec::new(),
            };
            if status == "open" {
                acts.extend([Act::Pay, Act::Underpay, Act::Decline, Act::Challenge, Act::Process]);
            }
            let text = |value: &Value| value.as_str().map(str::to_owned);
            let refunds = books.refunds.iter().filter(|refund| attempt.is_some_and(|one| refund["orderId"] == one.id));
            Sale {
                id: checkout.id.clone(),
                reference: text(&checkout.request["merchantReferenceId"]).unwrap_or_default(),
                subject: text(&checkout.request["priceDataList"][0]["name"])
                    .or(text(&checkout.request["priceId"]))
                    .unwrap_or_default(),
                amount: checkout.amount,
                currency: checkout.currency.clone(),
                refunded: attempt.map_or(Decimal::ZERO, |one| one.refunded),
                refund_ids: refunds.filter_map(|refund| text(&refund["refundId"])).collect(),
                status: status.to_owned(),
                declined: attempt.is_some_and(|one| one.status == "failed"),
                acts,
                success_url: text(&checkout.request["successUrl"]),
                cancel_url: text(&checkout.request["cancelUrl"]),
            }
        };
        books.checkouts.iter().map(sale).collect()
    }

    fn charges(&self) -> Vec<Charge> {
        let charge = |attempt: &Attempt| Charge {
            reference: attempt.checkout.request["merchantReferenceId"].as_str().unwrap_or_default().to_owned(),
            amount: attempt.collected,
            currency: attempt.collected_currency.clone(),
            at_ms: attempt.ended_at_ms.unwrap_or_default(),
        };
        self.books()
            .attempts
            .iter()
            .filter(|attempt| attempt.status == "success" && !attempt.collected.is_zero())
            .map(charge)
            .collect()
    }

    fn carry_out(&self, sale: &Sale, act: Act, amount: Decimal) -> Option<Vec<Value>> {
        let events = self.act_on_checkout(sale, act, amount)?;
        Some([events, self.start_subscription(&sale.id).unwrap_or_default()].concat())
    }

    fn seal(&self, event: &Value) -> Option<Letter> {
        Some(self.letter(event.to_string().into_bytes()))
    }
}
