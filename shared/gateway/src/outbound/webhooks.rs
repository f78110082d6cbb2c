//! Building a webhook, posting it, and deciding whether the receiver accepted it.

use paylatch_channels::transport::{
    http::{Http, HttpReply, Repeat},
    settings::{Endpoint, Secrets},
};
use paylatch_domain::model::*;
use serde::Serialize;
use serde_json::Value;

use super::signatures;
use crate::{
    api::{
        Time,
        subscriptions::{PayUrl, SubscriptionView},
        views::DisputeView,
        webhooks::{DisputeClosed, PaymentSucceeded, RefundFailed, RefundSucceeded, SubscriptionBody, WebhookBody},
    },
    config::Ack,
    runtime::clock,
};

pub struct Webhook {
    pub id: String,
    pub event: &'static str,
    pub body: Vec<u8>,
}

impl Webhook {
    pub fn for_delivery(delivery: &Delivery) -> Self {
        match delivery.announcement.news.clone() {
            WebhookPayload::PaymentSucceeded { price, collected, channel, paid_at, late } => {
                let paid_amount_minor = collected.minor();
                let paid_currency = collected.currency();
                let paid_at = Time(paid_at);
                let basket = delivery.itemized.clone().map(Into::into).unwrap_or_default();
                Self::with(
                    delivery,
                    PaymentSucceeded {
                        price: price.into(),
                        paid_amount_minor,
                        paid_currency,
                        basket,
                        channel,
                        paid_at,
                        late,
                    },
                )
            }
            WebhookPayload::RefundSucceeded { refund_no, biz_ref, amount, total_minor, collected, fully } => {
                let details = RefundSucceeded {
                    refund_no,
                    biz_refund_ref: biz_ref,
                    refund_amount_minor: amount.minor(),
                    refunded_amount_minor: total_minor,
                    paid_amount_minor: collected.minor(),
                    currency: collected.currency(),
                    order_status: if fully { OrderStatus::Refunded } else { OrderStatus::PartiallyRefunded },
                };
                Self::with(delivery, details)
            }
            WebhookPayload::RefundFailed { refund_no, biz_ref, code } => {
                Self::with(delivery, RefundFailed { refund_no, biz_refund_ref: biz_ref, failure_code: code })
            }
            WebhookPayload::RefundReversed { refund_no, biz_ref, amount, total_minor, collected } => {
                let details = RefundSucceeded {
                    refund_no,
                    biz_refund_ref: biz_ref,
                    refund_amount_minor: amount.minor(),
                    refunded_amount_minor: total_minor,
                    paid_amount_minor: collected.minor(),
                    currency: collected.currency(),
                    order_status: if total_minor == 0 { OrderStatus::Paid } else { OrderStatus::PartiallyRefunded },
                };
                Self::with(delivery, details)
            }
            WebhookPayload::Dispute(dispute) | WebhookPayload::DisputeReversed(dispute) => match dispute.outcome {
                Some(outcome) => Self::with(delivery, DisputeClosed { dispute: (&dispute).into(), outcome }),
                None => Self::with(delivery, DisputeView::from(&dispute)),
            },
            WebhookPayload::OrderExpired | WebhookPayload::OrderCanceled => Self::with(delivery, ()),
        }
    }

    pub fn for_subscription(delivery: &SubscriptionDelivery, pay_url: PayUrl<'_>) -> Self {
        let event = &delivery.event;
        let body = SubscriptionBody {
            id: &event.id,
            event_type: event.topic,
            created_at: Time(event.created_at),
            biz_system: &delivery.purchase.system,
            sequence: event.sequence,
            order_no: &event.order_no,
            decline_code: &event.decline_code,
            subscription: SubscriptionView::announced(delivery, pay_url),
        };
        let body = serde_json::to_vec(&body).expect("a body holds only strings, integers and JSON");
        Self { id: event.id.clone(), event: event.topic.into(), body }
    }

    fn with(delivery: &Delivery, details: impl Serialize) -> Self {
        let Delivery { order_no, purchase, announcement: webhook, billing, .. } = delivery;
        // A late payment must not change the body of the event that came before it.
        let is_unpaid = matches!(webhook.news, WebhookPayload::OrderExpired | WebhookPayload::OrderCanceled);
        let (start, end) = billing.as_ref().and_then(|link| link.period).filter(|_| !is_unpaid).unzip();
        let body = WebhookBody {
            id: delivery.id(),
            event_type: webhook.news.topic(),
            created_at: Time(webhook.created_at),
            sequence: webhook.sequence,
            order_no,
            out_trade_no: order_no,
            biz_system: &purchase.system,
            biz_ref: &purchase.biz_ref,
            customer_id: &purchase.customer_id,
            sku: &purchase.sku,
            quantity: purchase.quantity,
            metadata: purchase.metadata.as_deref().and_then(|text| serde_json::from_str(text).ok()),
            subscription_no: billing.as_ref().map(|link| &link.subscription_no),
            period_start: start.map(Time),
            period_end: end.map(Time),
            test: delivery.is_test && !is_unpaid,
            details,
        };
        let bytes = serde_json::to_vec(&body).expect("a body holds only strings, integers and JSON");
        Self { id: body.id, event: body.event_type.into(), body: bytes }
    }

    /// Signs the webhook and posts it. It is safe to repeat, because the receiver recognises its id.
    pub async fn post(
        self,
        http: &Http,
        url: &Endpoint,
        system: &str,
        secrets: Option<&Secrets>,
        ack: Ack,
    ) -> Result<Reply, Failure> {
        let headers = signatures::webhook_headers(system, secrets, &self.id, self.event, &self.body, clock::now());
        let post = http.request(Repeat::Safe, reqwest::Method::POST, url.url().clone(), |request| {
            let request = request.header("content-type", "application/json").body(self.body);
            headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))
        });
        accepted(ack, &post.await?)
    }
}

fn accepted(ack: Ack, reply: &HttpReply) -> Result<Reply, Failure> {
    match (ack, reply.status.as_u16()) {
        (Ack::Any2xx, 200..=299) | (_, 204) => Ok(Reply::Accepted),
        (_, 200) if says_success(&reply.body) => Ok(Reply::Accepted),
        (_, status @ 200..=299) => Err(FailureName::NotAcknowledged.with_code(status)),
        (_, status) => Err(FailureName::HttpStatus.with_code(status)),
    }
}

/// It must be the whole word, so that `UNSUCCESSFUL` is not mistaken for it.
fn says_success(body: &[u8]) -> bool {
    let is_word = |text: &[u8]| text.trim_ascii().eq_ignore_ascii_case(b"success");
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut words = ["code", "status", "result"].into_iter().filter_map(|field| json[field].as_str());
    is_word(body) || json["success"] == true || words.any(|word| is_word(word.as_bytes()))
}
