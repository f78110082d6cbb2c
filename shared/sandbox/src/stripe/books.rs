//! The simulator's objects, as the API gives them, and what buyers and banks do to them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Act, new_id, now_ms};

pub(super) type Form = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub struct Books {
    pub objects: BTreeMap<String, Value>,
    /// Checkout Sessions and bare intents, oldest first.
    pub sales: Vec<String>,
    /// The id of each charge, and its time in milliseconds.
    pub charged: Vec<(String, i64)>,
    /// The request that created each sale.
    pub requests: BTreeMap<String, Form>,
    /// Each idempotency key's request and reply.
    pub keys: BTreeMap<String, (Form, (u16, Value))>,
    /// When each key was first used. It is forgotten a day later.
    pub keys_since: BTreeMap<String, i64>,
    /// What the key may not do, by Stripe's names, such as `rak_charge_write`.
    pub missing_permissions: Vec<&'static str>,
    /// The webhook endpoint is set to thin payloads, which hold no object.
    pub thin_events: bool,
    /// Event types that the webhook endpoint is not subscribed to.
    pub unsubscribed: Vec<&'static str>,
    /// Each refund or dispute whose money has come back, with the category and the time of that balance transaction.
    pub returned: Vec<(String, &'static str, i64)>,
}

/// The fields of a form that are nested under `prefix`.
pub(super) fn nested(form: &Form, prefix: &str) -> Value {
    let field = |(name, value): (&String, &String)| {
        Some((name.strip_prefix(prefix)?.strip_prefix('[')?.strip_suffix(']')?.to_owned(), value.clone()))
    };
    form.iter().filter_map(field).collect()
}

pub(super) fn new_intent(amount: &Value, currency: &Value, metadata: Value) -> Value {
    let id = new_id("pi");
    json!({
        "id": id,
        "object": "payment_intent",
        "amount": amount,
        "amount_received": 0,
        "currency": currency,
        "client_secret": format!("{id}_{}", new_id("secret")),
        "created": now_ms() / 1000,
        "last_payment_error": null,
        "latest_charge": null,
        "livemode": false,
        "metadata": metadata,
        "status": "requires_payment_method",
    })
}

impl Books {
    /// Null if there is none.
    pub fn get(&self, id: &str) -> Value {
        let mut object = self.objects.get(id).cloned().unwrap_or_default();
        if object["status"] == "open" && object["expires_at"].as_i64() <= Some(now_ms() / 1000) {
            object["status"] = "expired".into();
            object["url"] = Value::Null;
        }
        object
    }

    pub fn intent_of(&self, sale: &str) -> Value {
        let own = self.get(sale);
        if own["object"] == "payment_intent" {
            own
        } else {
            self.get(own["payment_intent"].as_str().or(own["setup_intent"].as_str()).unwrap_or_default())
        }
    }

    /// The refunds or disputes of an intent.
    pub fn all(&self, kind: &str, intent: &Value) -> Vec<Value> {
        let wanted = |object: &&Value| object["object"] == kind && object["payment_intent"] == *intent;
        self.objects.values().filter(wanted).cloned().collect()
    }

    /// The dispute that is open or lost.
    pub(super) fn dispute_of(&self, intent: &Value) -> Option<Value> {
        let is_over = |dispute: &Value| dispute["status"] == "won" || dispute["status"] == "warning_closed";
        self.all("dispute", &intent["id"]).into_iter().find(|dispute| !is_over(dispute))
    }

    pub(super) fn last_refund(&self, intent: &Value) -> Option<Value> {
        let paid_out = self.all("refund", &intent["id"]).into_iter().filter(|refund| refund["status"] == "succeeded");
        paid_out.max_by_key(|refund| refund["created"].as_i64())
    }

    pub(super) fn bounce_refund(&mut self, intent: &Value) -> Option<Vec<Value>> {
        let mut refund = self.last_refund(intent)?;
        let mut charge = self.get(refund["charge"].as_str()?);
        charge["amount_refunded"] = (charge["amount_refunded"].as_u64()? - refund["amount"].as_u64()?).into();
        charge["refunded"] = false.into();
        self.put(&charge);
        refund["status"] = "failed".into();
        refund["failure_reason"] = "expired_or_canceled_card".into();
        self.returned.push((refund["id"].as_str()?.to_owned(), "refund_failure", now_ms() / 1000));
        Some(vec![self.raise("refund.failed", &refund), self.raise("refund.updated", &refund)])
    }

    /// Sends some of the balance, which is kept in euros, to the merchant's bank.
    pub(super) fn pay_out(&mut self, form: &Form) -> Result<Value, &'static str> {
        let cents: u64 =
            form.get("amount").and_then(|amount| amount.parse().ok()).ok_or("parameter_invalid_integer")?;
        if form.get("currency").is_none_or(|currency| currency != "eur") {
            return Err("balance_insufficient");
        }
        let (id, created) = (new_id("po"), now_ms() / 1000);
        let payout = json!({ "id": id, "object": "payout", "amount": cents, "currency": "eur", "created": created });
        self.put(&payout);
        Ok(payout)
    }

    pub(super) fn put(&mut self, object: &Value) {
        self.objects.insert(object["id"].as_str().unwrap_or_default().to_owned(), object.clone());
    }

    /// Stores the object, and gives the event that tells of it.
    pub fn raise(&mut self, name: &str, object: &Value) -> Value {
        self.put(object);
        json!({
            "id": new_id("evt"),
            "object": "event",
            "api_version": "2026-12-16.endive",
            "created": now_ms() / 1000,
            "livemode": false,
            "type": name,
            "data": { "object": object },
        })
    }

    /// `other_amount` is paid in place of what was asked.
    pub(super) fn try_to_pay(&mut self, sale: &str, act: Act, other_amount: Option<u64>) -> Vec<Value> {
        let mut checkout = self.get(sale);
        let mut intent = self.intent_of(sale);
        let mut events = Vec::new();
        if intent.is_null() {
            let metadata = nested(&self.requests[sale], "payment_intent_data[metadata]");
            intent = new_intent(&checkout["amount_total"], &checkout["currency"], metadata);
            checkout["payment_intent"] = intent["id"].clone();
            events.push(self.raise("payment_intent.created", &intent));
        }
        let half = intent["amount"].as_u64().unwrap_or(0) / 200 * 100;
        if let Some(amount) = other_amount.or((act == Act::Underpay).then_some(half)) {
            intent["amount"] = amount.into();
            checkout["amount_total"] = intent["amount"].clone();
        }
        let (status, name) = match act {
            Act::Decline | Act::Fail => ("requires_payment_method", "payment_intent.payment_failed"),
            Act::Challenge => ("requires_action", "payment_intent.requires_action"),
            Act::Process => ("processing", "payment_intent.processing"),
            _ => ("succeeded", "payment_intent.succeeded"),
        };
        let paid = status == "succeeded";
        let failed = status == "requires_payment_method";
        let decline = json!({ "type": "card_error", "code": "card_declined", "message": "Your card was declined." });
        intent["status"] = status.into();
        intent["last_payment_error"] = json!(failed.then_some(decline));
        if paid {
            self.use_card(sale, &mut intent);
            let charge = json!({
                "id": new_id("ch"),
                "object": "charge",
                "amount": intent["amount"],
                "amount_refunded": 0,
                "refunded": false,
                "status": "succeeded",
                "currency": intent["currency"],
                "created": now_ms() / 1000,
                "metadata": intent["metadata"],
                "payment_intent": intent["id"],
            });
            self.charged.push((charge["id"].as_str().unwrap_or_default().to_owned(), now_ms()));
            events.push(self.raise("charge.succeeded", &charge));
            intent["latest_charge"] = charge["id"].clone();
            intent["amount_received"] = intent["amount"].clone();
        }
        events.push(self.raise(name, &intent));
        if checkout["object"] == "checkout.session" {
            let name = match (checkout["status"] == "complete", paid) {
                (true, true) => Some("checkout.session.async_payment_succeeded"),
                (true, false) => Some("checkout.session.async_payment_failed"),
                (false, _) => (paid || act == Act::Process).then_some("checkout.session.completed"),
            };
            if let Some(name) = name {
                checkout["status"] = "complete".into();
                checkout["url"] = Value::Null;
                checkout["payment_status"] = if paid { "paid" } else { "unpaid" }.into();
                events.push(self.raise(name, &checkout));
            }
            self.put(&checkout);
        }
        events
    }

    /// Gives the refund and its events, or an error code.
    pub(super) fn refund(
        &mut self,
        intent: &Value,
        amount: Option<u64>,
        metadata: Value,
        status: &str,
    ) -> Result<(Value, Vec<Value>), &'static str> {
        let mut charge = self.get(intent["latest_charge"].as_str().ok_or("charge_not_refundable")?);
        let [total, refunded] = ["amount", "amount_refunded"].map(|field| charge[field].as_u64().unwrap_or(0));
        let amount = amount.unwrap_or(total - refunded);
        let dispute = self.dispute_of(intent);
        match () {
            () if dispute.as_ref().is_some_and(|dispute| dispute["is_charge_refundable"] == false) => {
                return Err("charge_disputed");
            }
            () if refunded == total => return Err("charge_already_refunded"),
            () if !(1..=total - refunded).contains(&amount) => return Err("amount_too_large"),
            () => {}
        }
        charge["amount_refunded"] = (refunded + amount).into();
        charge["refunded"] = (refunded + amount == total).into();
        let refund = json!({
            "id": new_id("re"),
            "object": "refund",
            "amount": amount,
            "currency": charge["currency"],
            "charge": charge["id"],
            "payment_intent": intent["id"],
            "created": now_ms() / 1000,
            "metadata": metadata,
            "status": status,
        });
        let mut events = vec![self.raise("refund.created", &refund), self.raise("charge.refunded", &charge)];
        // Only a refund in full ends an inquiry.
        if dispute.is_some() && charge["refunded"] == true {
            events.extend(self.close_dispute(intent, "warning_closed").into_iter().flatten());
        }
        Ok((refund, events))
    }

    /// Opens an inquiry or a chargeback. An inquiry that is open becomes the chargeback, with a later deadline.
    pub(super) fn open_dispute(&mut self, intent: &Value, status: &str) -> Value {
        let inquiry = self.dispute_of(intent);
        let days_to_answer = if inquiry.is_some() { 14 } else { 7 };
        let dispute = json!({
            "id": inquiry.as_ref().map_or_else(|| new_id("du").into(), |inquiry| inquiry["id"].clone()),
            "object": "dispute",
            "amount": intent["amount_received"],
            "currency": intent["currency"],
            "charge": intent["latest_charge"],
            "payment_intent": intent["id"],
            "created": now_ms() / 1000,
            "evidence_details": { "due_by": now_ms() / 1000 + days_to_answer * 86_400 },
            "is_charge_refundable": status.starts_with("warning_"),
            "status": status,
        });
        self.raise(if inquiry.is_some() { "charge.dispute.updated" } else { "charge.dispute.created" }, &dispute)
    }

    pub(super) fn close_dispute(&mut self, intent: &Value, status: &str) -> Option<Vec<Value>> {
        let mut dispute = self.dispute_of(intent)?;
        dispute["status"] = status.into();
        if status == "won" {
            self.returned.push((dispute["id"].as_str()?.to_owned(), "dispute_reversal", now_ms() / 1000));
        }
        Some(vec![self.raise("charge.dispute.closed", &dispute)])
    }
}
