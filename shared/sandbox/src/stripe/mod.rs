//! A simulator of Stripe's Checkout, PaymentIntents, saved cards, refunds and webhooks.

mod account;
mod api;
mod books;
mod cards;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{Router, response::Response};
pub use books::Books;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::{Act, Charge, Letter, Line, Sale, Simulator, hex_mac, lock, wall_ms};

#[derive(Debug, Clone)]
pub struct Settings {
    pub url: String,
    pub secret_key: String,
    /// Several while one is being rolled.
    pub webhook_secrets: Vec<String>,
    pub webhook_url: String,
}

#[derive(Clone)]
pub struct Stripe {
    settings: Arc<Settings>,
    books: Arc<Mutex<Books>>,
    line: Line,
}

impl Stripe {
    pub fn new(settings: Settings) -> Self {
        Self { settings: settings.into(), books: Arc::default(), line: Line::default() }
    }

    /// What has really happened.
    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }
}

/// The decimal places of Stripe's amounts.
fn places(currency: &Value) -> u32 {
    let currency = currency.as_str().unwrap_or_default();
    let among = |codes: &str| codes.split(' ').any(|code| code == currency);
    match () {
        () if among("bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf") => 0,
        () if among("bhd jod kwd omr tnd") => 3,
        () => 2,
    }
}

impl Simulator for Stripe {
    const NAME: &str = "Stripe";

    fn line(&self) -> &Line {
        &self.line
    }

    fn url(&self) -> &str {
        &self.settings.url
    }

    fn api(&self) -> Router<Self> {
        api::routes()
    }

    fn outage(&self, throttled: bool) -> Response {
        api::respond(if throttled { api::error(429, "rate_limit") } else { api::error(500, "api_error") })
    }

    fn sales(&self) -> Vec<Sale> {
        let books = self.books();
        let sale = |id: &String| {
            let own = books.get(id);
            let intent = books.intent_of(id);
            let charge = books.get(intent["latest_charge"].as_str().unwrap_or_default());
            let dispute = books.dispute_of(&intent).unwrap_or_default();
            let mut acts = match intent["status"].as_str() {
                Some("succeeded") if own["mode"] == "setup" => Vec::new(),
                // No buyer has the secret of an intent that charges a saved card.
                Some("requires_payment_method") if !own["customer"].is_null() => Vec::new(),
                Some("succeeded") => match dispute["status"].as_str() {
                    Some("needs_response") => vec![Act::Win, Act::Lose],
                    Some("lost") => vec![Act::Win],
                    Some(_) => vec![Act::Refund, Act::Dispute],
                    None => vec![Act::Refund, Act::Inquire, Act::Dispute],
                },
                Some("processing" | "requires_action") => vec![Act::Succeed, Act::Fail],
                _ if own["status"] == "open" || own["status"] == "requires_payment_method" => {
                    vec![Act::Pay, Act::Underpay, Act::Decline, Act::Challenge, Act::Process]
                }
                _ => Vec::new(),
            };
            acts.extend(books.last_refund(&intent).map(|_| Act::Bounce));
            let text = |value: &Value| value.as_str().map(str::to_owned);
            let major = |minor: Option<i64>| Decimal::new(minor.unwrap_or(0), places(&own["currency"]));
            Sale {
                id: id.clone(),
                reference: text(&own["client_reference_id"]).unwrap_or_default(),
                subject: [&own["description"], &own["custom_text"]["submit"]["message"]]
                    .into_iter()
                    .filter_map(text)
                    .collect::<Vec<_>>()
                    .join(". "),
                amount: major(own["amount_total"].as_i64().or(own["amount"].as_i64())),
                currency: text(&own["currency"]).unwrap_or_default().to_uppercase(),
                refunded: major(charge["amount_refunded"].as_i64()),
                refund_ids: Vec::new(),
                status: text(&own["status"]).unwrap_or_default(),
                declined: !intent["last_payment_error"].is_null() || !intent["last_setup_error"].is_null(),
                acts,
                success_url: text(&own["success_url"]),
                cancel_url: text(&own["cancel_url"]),
            }
        };
        books.sales.iter().map(sale).collect()
    }

    fn charges(&self) -> Vec<Charge> {
        let books = self.books();
        let charge = |(id, at_ms): &(String, i64)| {
            let charge = books.get(id);
            Some(Charge {
                reference: charge["metadata"]["paylatch_order"].as_str().unwrap_or_default().to_owned(),
                amount: Decimal::new(charge["amount"].as_i64()?, places(&charge["currency"])),
                currency: charge["currency"].as_str()?.to_uppercase(),
                at_ms: *at_ms,
            })
        };
        books.charged.iter().filter_map(charge).collect()
    }

    fn carry_out(&self, sale: &Sale, act: Act, mut amount: Decimal) -> Option<Vec<Value>> {
        let mut books = self.books();
        let intent = books.intent_of(&sale.id);
        match act {
            _ if intent["object"] == "setup_intent" => Some(books.try_to_set_up(&sale.id, act)),
            Act::Refund => {
                amount.rescale(places(&intent["currency"]));
                books
                    .refund(&intent, amount.mantissa().try_into().ok(), Value::Null, "succeeded")
                    .ok()
                    .map(|made| made.1)
            }
            Act::Bounce => books.bounce_refund(&intent),
            Act::Inquire => Some(vec![books.open_dispute(&intent, "warning_needs_response")]),
            Act::Dispute => Some(vec![books.open_dispute(&intent, "needs_response")]),
            Act::Win => books.close_dispute(&intent, "won"),
            Act::Lose => books.close_dispute(&intent, "lost"),
            Act::PayAmount => {
                amount.rescale(places(&books.get(&sale.id)["currency"]));
                Some(books.try_to_pay(&sale.id, act, Some(amount.mantissa().try_into().ok()?)))
            }
            _ => Some(books.try_to_pay(&sale.id, act, None)),
        }
    }

    fn seal(&self, event: &Value) -> Option<Letter> {
        let body = serde_json::to_vec_pretty(&self.books().as_delivered(event)).ok()?;
        let seconds = wall_ms() / 1000;
        let sign = |secret: &String| format!(",v1={}", hex_mac(secret, &[format!("{seconds}.").as_bytes(), &body]));
        let signatures: String = self.settings.webhook_secrets.iter().map(sign).collect();
        let signature = format!("t={seconds}{signatures}");
        let headers = vec![("Stripe-Signature", signature), ("Content-Type", "application/json".to_owned())];
        Some(Letter { url: self.settings.webhook_url.clone(), headers, body })
    }
}
