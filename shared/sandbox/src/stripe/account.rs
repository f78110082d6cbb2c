//! How the simulated Stripe account is set up: what its key may do, and where its events go.

use axum::http::Method;
use serde_json::{Value, json};

use super::{Books, Stripe, books::Form};

/// Every event type that the simulator can be subscribed to.
const EVENT_TYPES: [&str; 18] = [
    "charge.dispute.closed",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.refunded",
    "charge.succeeded",
    "checkout.session.async_payment_failed",
    "checkout.session.async_payment_succeeded",
    "checkout.session.completed",
    "checkout.session.expired",
    "payment_intent.canceled",
    "payment_intent.created",
    "payment_intent.payment_failed",
    "payment_intent.processing",
    "payment_intent.requires_action",
    "payment_intent.succeeded",
    "refund.created",
    "refund.failed",
    "refund.updated",
];

impl Books {
    /// The 403 for a call that a restricted key may not make. Only its message names the permission.
    pub(super) fn forbid(&self, method: &Method, resource: &str, form: &Form) -> Option<(u16, Value)> {
        let subject = match resource {
            "checkout" => "checkout_session",
            "payment_intents" => "payment_intent",
            "setup_intents" => "setup_intent",
            "payment_methods" => "payment_method",
            "refunds" | "charges" => "charge",
            "disputes" => "dispute",
            "balance_transactions" => "balance",
            "core" => "webhook",
            _ => return None,
        };
        let mut needed = vec![format!("rak_{subject}_{}", if method == Method::POST { "write" } else { "read" })];
        // Expanding an object takes the permission to read it.
        for (_, field) in form.iter().filter(|(name, _)| name.starts_with("expand[")) {
            match field.as_str() {
                "latest_charge" => needed.push("rak_charge_read".to_owned()),
                "data.source" => needed.push("rak_balance_transaction_source_read".to_owned()),
                _ => {}
            }
        }
        let missing = needed.iter().find(|name| self.missing_permissions.contains(&name.as_str()))?;
        let message = format!("The key is restricted. Having the '{missing}' permission would allow this request.");
        Some((403, json!({ "error": { "type": "invalid_request_error", "message": message } })))
    }

    /// The event as the endpoint is set to receive it.
    pub(super) fn as_delivered(&self, event: &Value) -> Value {
        if !self.thin_events {
            return event.clone();
        }
        let object = &event["data"]["object"];
        json!({
            "id": event["id"],
            "object": "v2.core.event",
            "type": format!("v1.{}", event["type"].as_str().unwrap_or_default()),
            "created": jiff::Timestamp::now().to_string(),
            "livemode": false,
            "related_object": { "id": object["id"], "type": object["object"] },
        })
    }
}

/// An endpoint's URL is left out unless it is asked for.
pub(super) fn list_destinations(stripe: &Stripe, books: &Books, form: &Form) -> Value {
    let shows_url = form.iter().any(|(name, value)| name.starts_with("include") && value == "webhook_endpoint.url");
    let prefix = if books.thin_events { "v1." } else { "" };
    let subscribed = EVENT_TYPES.iter().filter(|name| !books.unsubscribed.contains(name));
    let destination = json!({
        "id": "we_sandbox",
        "object": "v2.core.event_destination",
        "type": "webhook_endpoint",
        "status": "enabled",
        "event_payload": if books.thin_events { "thin" } else { "snapshot" },
        "enabled_events": subscribed.map(|name| format!("{prefix}{name}")).collect::<Vec<_>>(),
        "webhook_endpoint": { "url": shows_url.then_some(&stripe.settings.webhook_url) },
    });
    json!({ "data": [destination], "next_page_url": null, "previous_page_url": null })
}
