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
        "refund_pending_amount_minor": 0,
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
