//! Saved cards: saving one in a Checkout, charging it while its owner is away, and detaching it.

use serde_json::{Value, json};

use super::books::{Books, Form, nested};
use crate::{Act, DeclineCode, new_id, now_ms};

/// The SetupIntent that a Checkout in setup mode has from the start.
pub(super) fn new_setup_intent(form: &Form) -> Value {
    json!({
        "id": new_id("seti"),
        "object": "setup_intent",
        "created": now_ms() / 1000,
        "last_setup_error": null,
        "livemode": false,
        "metadata": nested(form, "setup_intent_data[metadata]"),
        "status": "requires_payment_method",
    })
}

/// Some declines have their reason as the error's code too.
fn card_error(DeclineCode(reason): DeclineCode) -> Value {
    let has_own_code =
        ["authentication_required", "expired_card", "incorrect_cvc", "incorrect_number", "processing_error"];
    let code = if has_own_code.contains(&reason) { reason } else { "card_declined" };
    let advice = if reason == "do_not_try_again" { reason } else { "try_again_later" };
    json!({ "type": "card_error", "code": code, "decline_code": reason, "advice_code": advice, "message": "Your card was declined." })
}

impl Books {
    /// Gives the intent its card. That can be charged again only if the Checkout has saved it to a customer.
    pub(super) fn use_card(&mut self, sale: &str, intent: &mut Value) {
        let asks = |name: &str, value: &str| self.requests[sale].get(name).is_some_and(|given| given == value);
        let is_saved = asks("mode", "setup") || asks("payment_intent_data[setup_future_usage]", "off_session");
        if intent["payment_method"].is_null() {
            let customer = (is_saved && asks("customer_creation", "always")).then(|| new_id("cus"));
            let card = json!({
                "id": new_id("pm"),
                "object": "payment_method",
                "type": "card",
                "card": { "brand": "visa", "last4": "4242" },
                "customer": customer,
            });
            self.put(&card);
            intent["payment_method"] = card["id"].clone();
            intent["customer"] = card["customer"].clone();
        }
    }

    /// The buyer's try on a Checkout that only saves a card.
    pub(super) fn try_to_set_up(&mut self, sale: &str, act: Act) -> Vec<Value> {
        let (mut checkout, mut intent) = (self.get(sale), self.intent_of(sale));
        let (status, name) = match act {
            Act::Decline | Act::Fail => ("requires_payment_method", "setup_intent.setup_failed"),
            Act::Challenge | Act::Process => ("requires_action", "setup_intent.requires_action"),
            _ => ("succeeded", "setup_intent.succeeded"),
        };
        intent["status"] = status.into();
        intent["last_setup_error"] =
            json!((status == "requires_payment_method").then(|| card_error(DeclineCode("generic_decline"))));
        if status != "succeeded" {
            return vec![self.raise(name, &intent)];
        }
        self.use_card(sale, &mut intent);
        checkout["status"] = "complete".into();
        checkout["url"] = Value::Null;
        vec![self.raise(name, &intent), self.raise("checkout.session.completed", &checkout)]
    }

    /// A card can be charged only together with the customer whom it is attached to.
    pub(super) fn check_card(&self, card: &Value, customer: &Value) -> Result<(), &'static str> {
        match self.get(card.as_str().unwrap_or_default()) {
            Value::Null => Err("resource_missing"),
            card if card["customer"].is_null() || card["customer"] != *customer => Err("invalid_request_error"),
            _ => Ok(()),
        }
    }

    /// Confirms an intent off session. A declined intent loses its card, so it cannot just be confirmed again.
    pub(super) fn confirm(
        &mut self,
        id: &str,
        form: &Form,
        decline: Option<DeclineCode>,
    ) -> Result<Vec<Value>, &'static str> {
        let mut intent = Some(self.get(id)).filter(Value::is_object).ok_or("resource_missing")?;
        if intent["status"] != "requires_confirmation" {
            return Err("payment_intent_unexpected_state");
        }
        self.check_card(&intent["payment_method"], &intent["customer"])?;
        if form.get("off_session").is_none_or(|flag| flag != "true") {
            return Ok(self.try_to_pay(id, Act::Challenge, None));
        }
        let Some(code) = decline else { return Ok(self.try_to_pay(id, Act::Pay, None)) };
        intent["status"] = "requires_payment_method".into();
        intent["payment_method"] = Value::Null;
        intent["last_payment_error"] = card_error(code);
        Ok(vec![self.raise("payment_intent.payment_failed", &intent)])
    }

    /// It cannot be undone.
    pub fn detach(&mut self, id: &str) -> Result<Value, &'static str> {
        let mut card = Some(self.get(id)).filter(Value::is_object).ok_or("resource_missing")?;
        if card["customer"].take().is_null() {
            return Err("invalid_request_error");
        }
        self.put(&card);
        Ok(card)
    }

    /// The ids of the cards that can be charged.
    pub fn saved_cards(&self) -> Vec<String> {
        let is_saved = |object: &Value| object["object"] == "payment_method" && !object["customer"].is_null();
        self.objects.iter().filter(|(_, object)| is_saved(object)).map(|(id, _)| id.clone()).collect()
    }
}
