//! The JSON that both the public and the operator API give. Anyone with an order's number may see these, so they hold
//! nothing about the buyer.

use paylatch_domain::model::*;
use serde_json::{Value, json};

use crate::clock::{self, rfc3339};

pub fn order(order: &Order) -> Value {
    let payment = order.payment.as_ref();
    json!({
        "order_no": order.no,
        "subject": order.subject,
        "amount_minor": order.price().minor(),
        "currency": order.price().currency(),
        "created_at": rfc3339(order.created_at),
        "expires_at": rfc3339(order.expires_at),
        "paid_at": payment.map(|payment| rfc3339(payment.paid_at)),
        "paid_amount_minor": payment.map(|payment| payment.collected.minor()),
        "paid_currency": payment.map(|payment| payment.collected.currency()),
        "refunded_amount_minor": order.refunded_minor(),
        "refund_pending_amount_minor": order.reserved_minor(),
        "payment_in_progress": order.payment_in_progress(),
        "session": order.offer(clock::now()).as_ref().map(offer),
        "status": order.status(),
        "payment_status": order.payment_status(),
        "fulfillment_status": order.fulfillment(),
        "session_status": order.session_status(),
    })
}

pub fn offer(offer: &Offer) -> Value {
    let payload = match &offer.render {
        Render::Redirect { url } => json!({ "url": url }),
        Render::Qr { content } => json!({ "content": content }),
        Render::CryptoAddress { address, amount, provider_ref } => json!({
            "address": address,
            "amount_minor": amount.minor(),
            "currency": amount.currency(),
            "provider_ref": provider_ref,
        }),
        Render::NativePay { sdk, params } | Render::SdkHandoff { sdk, params } => {
            json!({ "sdk": sdk, "params": params })
        }
        Render::IapReceipt => json!({}),
    };
    json!({ "render_type": RenderType::from(&offer.render), "payload": payload, "expires_at": rfc3339(offer.expires_at) })
}

pub fn product(product: &Product) -> Value {
    let price = |price: &Money| json!({ "currency": price.currency(), "amount_minor": price.minor() });
    json!({ "sku": product.sku, "name": product.name, "prices": product.prices.iter().map(price).collect::<Vec<_>>() })
}

pub fn refund(refund: &Refund) -> Value {
    json!({
        "refund_no": refund.no,
        "status": refund.status(),
        "amount_minor": refund.amount.minor(),
        "currency": refund.amount.currency(),
        "failure_code": if let RefundState::Failed(code) = &refund.state { code.as_ref() } else { None },
    })
}

pub fn dispute(dispute: &Dispute) -> Value {
    let mut view = json!({
        "dispute_ref": dispute.reference,
        "amount_minor": dispute.amount.minor(),
        "currency": dispute.amount.currency(),
        "evidence_due_at": dispute.evidence_due_at.map(rfc3339),
    });
    if let Some(outcome) = dispute.outcome {
        view["outcome"] = json!(outcome);
    }
    view
}

/// The core keeps a time as milliseconds under a name that ends in `_ms`. People get RFC 3339.
pub fn evidence(evidence: &Evidence) -> Value {
    let readable = |(field, value): (&str, &str)| match field.strip_suffix("_ms").zip(value.parse().ok()) {
        Some((field, ms)) => (field.to_owned(), rfc3339(Timestamp(ms))),
        None => (field.to_owned(), value.to_owned()),
    };
    evidence.fields().map(readable).collect()
}
