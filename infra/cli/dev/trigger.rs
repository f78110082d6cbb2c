//! `paylatch trigger`: sample webhooks, made and signed by the same code as real ones.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, anyhow, ensure};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use paylatch_channels::transport::http::Http;
use paylatch_domain::model::*;
use paylatch_gateway::{
    config::{Ack, Document, Endpoint, Secrets},
    outbound::webhooks::Webhook,
    runtime::clock,
};
use strum::VariantArray;

const PRICE_MINOR: u64 = 1999;

#[derive(Args)]
pub struct Options {
    /// The event types to send, in this order
    #[arg(default_value = "payment.succeeded",
          value_parser = PossibleValuesParser::new(Topic::VARIANTS.iter().map(<&str>::from)).try_map(|name| name.parse::<Topic>()))]
    events: Vec<Topic>,
    /// The receiver. By default, the system's callback_url in the config
    #[arg(long, value_parser = |url: &str| Endpoint::try_from(url.to_owned()))]
    url: Option<Endpoint>,
    /// By default, the system's secret in the config
    #[arg(long, env = "PAYLATCH_SYSTEM_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// By default, the first system in the config, or else `shop`
    #[arg(long)]
    system: Option<SystemName>,
    /// Read unless both --url and --secret are given
    #[arg(long, env = "PAYLATCH_CONFIG", default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
    /// The same number gives the same event ids, to try repeats. By default, a new one
    #[arg(long)]
    order_no: Option<OrderNo>,
    #[arg(long, default_value = "sample")]
    biz_ref: String,
    #[arg(long, default_value = "sample")]
    sku: Sku,
}

struct Receiver {
    name: SystemName,
    url: Endpoint,
    secrets: Secrets,
    ack: Ack,
}

fn receiver(options: &Options) -> anyhow::Result<Receiver> {
    let given = options.secret.clone().map(|secret| Secrets::try_from(serde_json::Value::from(secret)));
    let secrets = given.transpose().map_err(|problem| anyhow!("--secret {problem}"))?;
    if let (Some(url), Some(secrets)) = (options.url.clone(), secrets.clone()) {
        return Ok(Receiver {
            name: options.system.clone().unwrap_or("shop".parse()?),
            url,
            secrets,
            ack: Ack::default(),
        });
    }
    let (_, config) = Document::load(&options.config, None).context("give --url and --secret, or a config")?;
    let named =
        config.systems.into_iter().find(|system| options.system.as_ref().is_none_or(|name| *name == system.name));
    let system = named.context("the config has no such system")?;
    let url = options.url.clone().unwrap_or(system.callback_url);
    let secrets = secrets.unwrap_or(system.secret);
    Ok(Receiver { name: system.name, url, secrets, ack: system.ack })
}

fn subscription_sample(
    topic: Topic,
    order_no: &OrderNo,
    purchase: &Purchase,
    now: Timestamp,
) -> anyhow::Result<SubscriptionDelivery> {
    let (status, paid_through) = match topic {
        Topic::SubscriptionPaymentFailed => (SubscriptionStatus::PastDue, now),
        Topic::SubscriptionEnded => (SubscriptionStatus::Ended, now),
        Topic::SubscriptionRenewalDue => (SubscriptionStatus::Active, now + 3 * DAY),
        _ => (SubscriptionStatus::Active, now + 30 * DAY),
    };
    let is_open = matches!(topic, Topic::SubscriptionPaymentFailed | Topic::SubscriptionRenewalDue);
    let is_canceled = matches!(topic, Topic::SubscriptionUpdated | Topic::SubscriptionEnded);
    let standing = Standing {
        is_test: false,
        status,
        plan: purchase.sku.clone(),
        quantity: 1,
        method: "fake".parse()?,
        recurring_kind: if topic == Topic::SubscriptionPaymentFailed {
            RecurringKind::TokenOffsession
        } else {
            RecurringKind::None
        },
        next_amount: Money::new(PRICE_MINOR, "USD".parse()?)?,
        paid_through: Some(paid_through),
        access_until: Some(if is_canceled { paid_through } else { paid_through + 3 * DAY }),
        cancel_at_period_end: is_canceled,
        next_plan: None,
        open_order_no: is_open.then(|| order_no.clone()),
        end_reason: (status == SubscriptionStatus::Ended).then_some(EndReason::Canceled),
    };
    let subscription_no =
        SubscriptionNo::random(u128::from_str_radix(&Digest::of([order_no.as_str()]).as_str()[..32], 16)?);
    let sequence = topic as u32 - Topic::SubscriptionStarted as u32 + 1;
    let event = SubscriptionEvent {
        id: format!("evt_{subscription_no}_{sequence}"),
        subscription_no,
        sequence,
        created_at: now,
        topic,
        order_no: (!is_canceled).then(|| order_no.clone()),
        decline_code: "insufficient_funds".parse().ok().filter(|_| topic == Topic::SubscriptionPaymentFailed),
        standing,
    };
    let purchase = Purchase { customer_id: Some("sample".to_owned()), ..purchase.clone() };
    Ok(SubscriptionDelivery { event, group: purchase.sku.clone().into(), purchase })
}

/// `None` for a subscription's own events.
fn sample(topic: Topic, now: Timestamp) -> anyhow::Result<Option<WebhookPayload>> {
    let price = Money::new(PRICE_MINOR, "USD".parse()?)?;
    let refund_no = "rf_sample".parse()?;
    let biz_ref = Some("sample".to_owned());
    let opened = Dispute::new("dp_sample".parse()?, "sample".parse()?, price);
    let dispute = Dispute { evidence_due_at: Some(now + 7 * DAY), ..opened };
    Ok(Some(match topic {
        Topic::SubscriptionStarted
        | Topic::SubscriptionRenewalDue
        | Topic::SubscriptionRenewed
        | Topic::SubscriptionPaymentFailed
        | Topic::SubscriptionUpdated
        | Topic::SubscriptionEnded => return Ok(None),
        Topic::PaymentSucceeded => WebhookPayload::PaymentSucceeded {
            price,
            collected: price,
            channel: "fake".parse()?,
            paid_at: now,
            late: false,
        },
        Topic::RefundSucceeded => WebhookPayload::RefundSucceeded {
            refund_no,
            biz_ref,
            amount: price,
            total_minor: price.minor(),
            collected: price,
            fully: true,
        },
        Topic::RefundFailed => {
            WebhookPayload::RefundFailed { refund_no, biz_ref, code: "balance_insufficient".parse().ok() }
        }
        Topic::OrderExpired => WebhookPayload::OrderExpired,
        Topic::OrderCanceled => WebhookPayload::OrderCanceled,
        Topic::DisputeOpened => WebhookPayload::Dispute(dispute),
        Topic::DisputeClosed => WebhookPayload::Dispute(Dispute { outcome: Some(DisputeOutcome::Lost), ..dispute }),
        Topic::RefundReversed => {
            WebhookPayload::RefundReversed { refund_no, biz_ref, amount: price, total_minor: 0, collected: price }
        }
        Topic::DisputeReversed => {
            WebhookPayload::DisputeReversed(Dispute { outcome: Some(DisputeOutcome::Won), reversed: true, ..dispute })
        }
    }))
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let Receiver { name, url, secrets, ack } = receiver(&options)?;
    let http = Http::new(Duration::from_secs(10));
    let order_no = options.order_no.unwrap_or("sample".parse::<OrderPrefix>()?.order_no(rand::random()));
    let purchase = Purchase { system: Some(name.clone()), biz_ref: Some(options.biz_ref), ..Purchase::of(options.sku) };
    let line =
        PricedLine { sku: purchase.sku.clone(), name: "Sample".to_owned(), quantity: 1, total_minor: PRICE_MINOR };
    let itemized = Itemized { items: vec![line], discount_minor: 0, promotion_code: None };
    let mut refused = 0;
    for topic in options.events {
        let sequence = topic as u32 + 1;
        let created_at = clock::now();
        let webhook = match sample(topic, created_at)? {
            Some(news) => Webhook::for_delivery(&Delivery {
                is_test: false,
                itemized: Some(itemized.clone()),
                billing: None,
                order_no: order_no.clone(),
                purchase: purchase.clone(),
                announcement: WebhookEvent { sequence, created_at, news, tag: None },
            }),
            None => {
                Webhook::for_subscription(&subscription_sample(topic, &order_no, &purchase, created_at)?, &|order_no| {
                    Some(format!("https://pay.example.com/pay/{order_no}"))
                })
            }
        };
        let label = format!("{} {}", webhook.event, webhook.id);
        let sent = webhook.post(&http, &url, name.as_str(), Some(&secrets), ack).await;
        refused += usize::from(sent.is_err());
        println!(
            "{label}: {}",
            sent.map_or_else(|failure| format!("not accepted ({failure})"), |_| "accepted".to_owned())
        );
    }
    ensure!(
        refused == 0,
        "the receiver did not accept {refused} of them. It must answer 204, or 200 with the body SUCCESS"
    );
    Ok(())
}
