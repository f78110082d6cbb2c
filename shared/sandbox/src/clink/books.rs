//! The simulator's own record of checkouts, attempts and refunds, and their JSON.

use axum::Json;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::{new_id, now_ms};

const CHECKOUT_LIFE_MS: i64 = 3_600_000;
const EVIDENCE_WITHIN_MS: i64 = 7 * 86_400_000;

#[derive(Debug, Default)]
pub struct Books {
    pub checkouts: Vec<Checkout>,
    pub attempts: Vec<Attempt>,
    /// As the API gives them.
    pub refunds: Vec<Value>,
    /// Looking a checkout up answers with this `code`, under HTTP 200.
    pub checkout_error: Option<u32>,
    last_event_ms: i64,
}

#[derive(Debug, Clone)]
pub struct Checkout {
    pub id: String,
    /// The request that created it.
    pub request: Value,
    pub amount: Decimal,
    pub currency: String,
    pub expires_at_ms: i64,
}

/// What Clink calls an Order.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub id: String,
    pub checkout: Checkout,
    pub status: &'static str,
    pub collected: Decimal,
    pub collected_currency: String,
    pub refunded: Decimal,
    /// From when its status shows the refunds.
    pub refunds_show_at_ms: i64,
    pub ended_at_ms: Option<i64>,
    /// The open dispute, as its events give it.
    pub dispute: Option<Value>,
}

/// What comes of a buyer's try.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Try {
    Pay,
    Decline,
    /// The bank wants the buyer to confirm.
    Challenge,
    /// A method that takes its time.
    Process,
}

pub(super) fn reply(result: Result<Value, (u32, &str)>) -> Json<Value> {
    Json(match result {
        Ok(data) => json!({ "code": 200, "msg": "success", "data": data }),
        Err((code, message)) => json!({ "code": code, "msg": message, "data": null }),
    })
}

pub(super) fn number(amount: Decimal) -> Value {
    amount.normalize().to_string().parse().unwrap_or_default()
}

pub(super) fn date(ms: i64) -> String {
    jiff::Timestamp::from_millisecond(ms).unwrap_or_default().to_string()
}

impl Books {
    pub fn checkout(&self, id: &str) -> Option<&Checkout> {
        self.checkouts.iter().rfind(|checkout| checkout.id == id)
    }

    pub fn attempt(&mut self, id: &str) -> Option<&mut Attempt> {
        self.attempts.iter_mut().rfind(|attempt| attempt.id == id)
    }

    fn attempts_of(&self, checkout: &Checkout) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.checkout.id == checkout.id)
    }

    /// The one that paid, or else the last.
    pub(super) fn current_attempt(&self, checkout: &Checkout) -> Option<&Attempt> {
        let paid = self.attempts_of(checkout).find(|attempt| attempt.status == "success");
        paid.or(self.attempts_of(checkout).next_back())
    }

    pub fn status_of(&self, checkout: &Checkout) -> &'static str {
        match self.attempts_of(checkout).any(|attempt| attempt.status == "success") {
            true => "completed",
            false if now_ms() >= checkout.expires_at_ms => "expired",
            false => "open",
        }
    }

    /// A buyer tries to pay. Gives the new attempt's id and the events, or `None` if the checkout is not open.
    pub fn try_to_pay(&mut self, checkout: &str, outcome: Try) -> Option<(String, Vec<Value>)> {
        let checkout = self.checkout(checkout).filter(|checkout| self.status_of(checkout) == "open")?.clone();
        let attempt = Attempt {
            id: new_id("order"),
            status: "created",
            collected: checkout.amount,
            collected_currency: checkout.currency.clone(),
            refunded: Decimal::ZERO,
            refunds_show_at_ms: 0,
            ended_at_ms: None,
            dispute: None,
            checkout,
        };
        let mut events = vec![self.event("order.created", attempt.json())];
        let id = attempt.id.clone();
        self.attempts.push(attempt);
        events.extend(self.advance(&id, outcome)?);
        Some((id, events))
    }

    /// Moves an attempt on.
    pub fn advance(&mut self, attempt: &str, outcome: Try) -> Option<Vec<Value>> {
        let attempt = self.attempt(attempt)?;
        let (status, event) = match outcome {
            Try::Pay => ("success", Some("order.succeeded")),
            Try::Decline => ("failed", Some("order.failed")),
            Try::Challenge => ("requires_action", Some("order.next_action")),
            Try::Process => ("pending", None),
        };
        attempt.status = status;
        attempt.ended_at_ms = matches!(outcome, Try::Pay | Try::Decline).then(now_ms);
        let attempt = attempt.clone();
        let mut events = Vec::from_iter(event.map(|name| self.event(name, attempt.json())));
        if outcome == Try::Pay {
            events.push(self.event("session.complete", self.checkout_json(&attempt.checkout)));
        }
        Some(events)
    }

    /// Ends a checkout now.
    pub fn expire(&mut self, checkout: &str) -> Option<Value> {
        let checkout = self.checkouts.iter_mut().rfind(|known| known.id == checkout)?;
        checkout.expires_at_ms = now_ms();
        let checkout = checkout.clone();
        Some(self.event("session.expired", self.checkout_json(&checkout)))
    }

    /// Refunds part of a payment, in the currency collected. Gives the events, or the reason for refusing.
    pub fn refund(
        &mut self,
        attempt: &str,
        amount: Decimal,
        reference: &str,
        lag_ms: u16,
    ) -> Result<Vec<Value>, &'static str> {
        let attempt =
            self.attempt(attempt).filter(|attempt| attempt.status == "success").ok_or("The order is not paid")?;
        if amount <= Decimal::ZERO || amount > attempt.collected - attempt.refunded {
            return Err("The amount must be above zero and at most what is left");
        }
        attempt.refunded += amount;
        attempt.refunds_show_at_ms = now_ms() + i64::from(lag_ms);
        let mut refund = json!({
            "refundId": new_id("rfd"),
            "refundMerchantOrderId": reference,
            "orderId": attempt.id,
            "refundAmount": number(amount),
            "refundCurrency": attempt.collected_currency,
            "status": "created",
            "refundReason": "Customer Initiated Refund",
            "createTime": now_ms(),
            "metadata": {},
        });
        let created = self.event("refund.created", refund.clone());
        refund["status"] = "success".into();
        self.refunds.push(refund.clone());
        Ok(vec![created, self.event("refund.succeeded", refund)])
    }

    /// The buyer disputes a payment. Gives the event, or `None` if it is unpaid or already in dispute.
    pub fn open_dispute(&mut self, attempt: &str) -> Option<Value> {
        let attempt =
            self.attempt(attempt).filter(|attempt| attempt.status == "success" && attempt.dispute.is_none())?;
        let dispute = json!({
            "chargeBackId": new_id("cbi"),
            "orderId": attempt.id,
            "merchantReferenceId": "null",
            "disputeAmount": number(attempt.collected),
            "disputeCurrency": attempt.collected_currency,
            "reasonDescription": "The cardholder does not recognise the charge",
            "evidenceDeadline": now_ms() + EVIDENCE_WITHIN_MS,
            "status": 1,
        });
        attempt.dispute = Some(dispute.clone());
        Some(self.event("dispute.created", dispute))
    }

    pub fn close_dispute(&mut self, attempt: &str, won: bool) -> Option<Vec<Value>> {
        let mut dispute = self.attempt(attempt)?.dispute.take()?;
        let (name, status) = if won { ("dispute.won", 3) } else { ("dispute.lost", 4) };
        dispute["status"] = status.into();
        Some(vec![self.event(name, dispute.clone()), self.event("dispute.closed", dispute)])
    }

    /// Each event is later than the last.
    pub fn event(&mut self, name: &str, object: Value) -> Value {
        self.last_event_ms = now_ms().max(self.last_event_ms + 1);
        json!({ "id": new_id("event"), "object": "event", "type": name, "created": self.last_event_ms, "data": { "object": object } })
    }

    pub fn checkout_json(&self, checkout: &Checkout) -> Value {
        let paid = self.attempts_of(checkout).find(|attempt| attempt.status == "success");
        let processing = self.attempts_of(checkout).any(|attempt| attempt.status == "pending");
        json!({
            "sessionId": checkout.id,
            "merchantReferenceId": checkout.request["merchantReferenceId"],
            "status": self.status_of(checkout),
            "paymentStatus": if paid.is_some() { "paid" } else if processing { "processing" } else { "unpaid" },
            "orderId": self.current_attempt(checkout).map(|attempt| &attempt.id),
            "amountSubtotal": number(checkout.amount),
            "amountTotal": null,
            "originalCurrency": checkout.currency,
            "paymentCurrency": null,
            "created": date(checkout.expires_at_ms - CHECKOUT_LIFE_MS),
            "expire": date(checkout.expires_at_ms),
            "customer": null,
        })
    }
}

impl Checkout {
    pub(super) fn new(request: Value, amount: Decimal, currency: String) -> Self {
        Self { id: new_id("sess"), request, amount, currency, expires_at_ms: now_ms() + CHECKOUT_LIFE_MS }
    }
}

impl Attempt {
    pub fn json(&self) -> Value {
        let status = match self.refunded {
            refunded if refunded.is_zero() || now_ms() < self.refunds_show_at_ms => self.status,
            refunded if refunded < self.collected => "partial_refunded",
            _ => "refunded",
        };
        let (failed, is_recurring) = (self.status == "failed", self.checkout.request["priceId"].is_string());
        json!({
            "orderId": self.id,
            "type": if is_recurring { "recurring" } else { "onetime" },
            "invoiceId": is_recurring.then(|| self.id.replace("order_", "inv_")),
            "status": status,
            "sessionId": self.checkout.id,
            "merchantReferenceId": self.checkout.request["merchantReferenceId"],
            "customerEmail": self.checkout.request["customerEmail"].as_str().unwrap_or("buyer@example.com"),
            "amountSubtotal": number(self.checkout.amount),
            "originalCurrency": self.checkout.currency,
            "amountTotal": number(self.collected),
            "paymentCurrency": self.collected_currency,
            "paymentTime": self.ended_at_ms,
            "paymentMethod": { "paymentMethodType": "CARD", "cardScheme": "VISA", "cardLastFour": "4242" },
            "failureCode": failed.then_some("card_declined"),
            "failureMessage": failed.then_some("Your card was declined."),
            "metadata": {},
        })
    }
}
