//! The bodies that we post to business systems, the desk and the pager, and what counts as their acceptance.

use paylatch_channels::http::HttpReply;
use paylatch_domain::model::*;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use crate::{clock::rfc3339, config::Ack, views};

pub(crate) struct Webhook {
    pub id: String,
    pub event: &'static str,
    pub body: Vec<u8>,
}

#[derive(Serialize)]
struct Body<'a> {
    id: &'a str,
    event_type: &'static str,
    created_at: String,
    sequence: u32,
    order_no: &'a OrderNo,
    out_trade_no: &'a OrderNo,
    biz_system: &'a Option<SystemName>,
    biz_ref: &'a Option<String>,
    customer_id: &'a Option<String>,
    sku: &'a Sku,
    quantity: u32,
    metadata: Option<&'a RawValue>,
    #[serde(flatten)]
    details: Value,
}

const PLAIN: &str = "a body holds only strings, integers and JSON";

pub(crate) fn announcement(delivery: &Delivery) -> Webhook {
    let Delivery { order_no, purchase, announcement } = delivery;
    let (id, event) = (delivery.id(), announcement.news.topic().into());
    let body = Body {
        id: &id,
        event_type: event,
        created_at: rfc3339(announcement.created_at),
        sequence: announcement.sequence,
        order_no,
        out_trade_no: order_no,
        biz_system: &purchase.system,
        biz_ref: &purchase.biz_ref,
        customer_id: &purchase.customer_id,
        sku: &purchase.sku,
        quantity: purchase.quantity,
        metadata: purchase.metadata.as_deref().and_then(|text| serde_json::from_str(text).ok()),
        details: details(&announcement.news),
    };
    Webhook { body: serde_json::to_vec(&body).expect(PLAIN), id, event }
}

fn details(news: &News) -> Value {
    match news {
        News::PaymentSucceeded { price, collected, channel, paid_at, late } => json!({
            "amount_minor": price.minor(),
            "currency": price.currency(),
            "paid_amount_minor": collected.minor(),
            "paid_currency": collected.currency(),
            "channel": channel,
            "paid_at": rfc3339(*paid_at),
            "late": late,
        }),
        News::RefundSucceeded { refund_no, biz_ref, amount, total_minor, collected, fully } => json!({
            "refund_no": refund_no,
            "biz_refund_ref": biz_ref,
            "refund_amount_minor": amount.minor(),
            "refunded_amount_minor": total_minor,
            "paid_amount_minor": collected.minor(),
            "currency": collected.currency(),
            "order_status": if *fully { OrderStatus::Refunded } else { OrderStatus::PartiallyRefunded },
        }),
        News::RefundFailed { refund_no, biz_ref, code } => {
            json!({ "refund_no": refund_no, "biz_refund_ref": biz_ref, "failure_code": code })
        }
        News::Dispute(dispute) => views::dispute(dispute),
        News::OrderExpired | News::OrderCanceled => json!({}),
    }
}

pub(crate) fn alert(alert: &Alert) -> Webhook {
    let id = format!("alert_{}", Digest::of([&alert.key]));
    let body = json!({ "key": alert.key, "title": alert.title, "context": views::evidence(&alert.context) });
    Webhook { id, event: "alert", body: body.to_string().into_bytes() }
}

pub(crate) fn accepted(ack: Ack, reply: &HttpReply) -> Result<Reply, Failure> {
    match (ack, reply.status.as_u16()) {
        (Ack::Any2xx, 200..=299) | (_, 204) => Ok(Reply::Accepted),
        (_, 200) if says_success(&reply.body) => Ok(Reply::Accepted),
        (_, status @ 200..=299) => Err(FailureName::NotAcknowledged.with_code(status)),
        (_, status) => Err(FailureName::HttpStatus.with_code(status)),
    }
}

/// The whole word, so that `UNSUCCESSFUL` is not taken for it.
fn says_success(body: &[u8]) -> bool {
    let is_word = |text: &[u8]| text.trim_ascii().eq_ignore_ascii_case(b"success");
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut words = ["code", "status", "result"].into_iter().filter_map(|field| json[field].as_str());
    is_word(body) || json["success"] == true || words.any(|word| is_word(word.as_bytes()))
}
