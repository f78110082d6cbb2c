//! Playing the buyer on an order's newest session.

use std::{num::NonZeroU64, sync::PoisonError};

use axum::body::Body;
use paylatch_domain::model::*;
use paylatch_gateway::http::web::{self, ApiError, OrderPath, Reply};
use paylatch_sandbox::{
    Act, Sale, clock,
    purchases::{Buy, Held},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Control, Shared, channels::Taken, conflict};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pay {
    outcome: Outcome,
    /// By default, what was asked.
    amount_minor: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    #[default]
    Succeed,
    Decline,
    Processing,
}

pub(super) async fn pay(control: Shared, OrderPath(order_no): OrderPath, body: Body) -> Reply<Value> {
    let body = web::read_body(body, web::MAX_BODY_BYTES).await?;
    let Pay { outcome, amount_minor } = if body.trim_ascii().is_empty() { Pay::default() } else { web::parse(&body)? };
    let order = control.gateway.order(&order_no).await?;
    let (session, reference) =
        order.newest_session().and_then(|one| Some((one, one.reference()?))).ok_or_else(|| {
            conflict(format!(
                "the order has no session: open one with POST /api/v2/orders/{order_no}/retry and a method"
            ))
        })?;
    if control.gateway.config.policy.is_store(&session.source) {
        if amount_minor.is_some() {
            return Err(ApiError::bad_request("amount_minor: a store sets its own price"));
        }
        return buy_in_app(&control, &order, session, outcome).await;
    }
    let asked = match (order.offer(control.gateway.now()), &session.slot) {
        (Some(Offer { render: Render::CryptoAddress { amount, .. }, .. }), _) => amount,
        (_, Some(slot)) => slot.amount,
        _ => session.price,
    };
    let amount = Money::new(amount_minor.map_or(asked.minor(), u64::from), asked.currency())
        .map_err(|error| ApiError::bad_request(format!("amount_minor: {error}")))?;
    let channel = &session.source.channel;
    match control.simulators.get(channel.as_str()) {
        Some(simulator) => {
            let id = session
                .slot
                .as_ref()
                .map_or(reference.to_string(), |slot| format!("{}:{}", slot.address, asked.major()));
            if simulator.find_sale(&id).is_none() {
                visit_alipay(&control, session).await;
            }
            let sale = simulator.find_sale(&id).ok_or_else(|| conflict("the session can no longer be paid"))?;
            let refusal = || conflict(format!("{channel} does not allow this on a session that is `{}`", sale.status));
            if outcome == Outcome::Processing && ["wechatpay", "usdt"].contains(&channel.as_str()) {
                return Err(conflict(format!("a payment at {channel} is never processing")));
            }
            let act = act_for(&sale, outcome, amount == asked).ok_or_else(refusal)?;
            simulator.perform(&id, act, amount).ok_or_else(refusal)?;
            control.wait_for_callbacks().await;
        }
        None if session.took_money() => return Err(conflict("the session is paid")),
        None => pay_at_fake(&control, &order_no, reference, outcome, amount).await?,
    }
    let (amount_minor, currency) = (amount.minor(), amount.currency());
    web::data(
        json!({ "order_no": order_no, "channel": channel, "outcome": outcome, "amount_minor": amount_minor, "currency": currency }),
    )
}

/// Does what the app would, short of sending the receipt, which is in the reply.
async fn buy_in_app(control: &Control, order: &Order, session: &Session, outcome: Outcome) -> Reply<Value> {
    let channel = &session.source.channel;
    let mirroring =
        control.gateway.config.policy.account(&session.source).and_then(|account| account.mirroring.as_ref());
    let product = mirroring.and_then(|mirroring| mirroring.product_for(order).ok());
    let (store, product) =
        control.sources.get(channel.as_str()).zip(product).ok_or_else(|| conflict("the store does not sell this"))?;
    if outcome == Outcome::Decline || session.took_money() {
        return Err(conflict("a store sells once for an order, and tells nobody of a decline"));
    }
    let buy = Buy {
        product_id: product.id.to_string(),
        account_token: session.reference().map(SessionRef::to_string),
        quantity: Some(order.purchase.quantity),
        trial: order.billing.as_ref().is_some_and(|link| link.role == OrderRole::Trial),
        pending: outcome == Outcome::Processing,
        ..Buy::default()
    };
    let Held { purchase_id, receipt } = store.sell(buy).map_err(conflict)?;
    control.wait_for_callbacks().await;
    web::data(
        json!({ "order_no": order.no, "channel": channel, "outcome": outcome, "purchase_id": purchase_id, "receipt": receipt }),
    )
}

/// Alipay knows nothing of a session for a page or an app until the buyer brings it the signed request.
async fn visit_alipay(control: &Control, session: &Session) {
    let url = match &session.stage {
        Stage::Opened { render: Some(Render::Redirect { url }), .. } => Some(url.clone()),
        Stage::Opened {
            render: Some(Render::NativePay { params, .. } | Render::SdkHandoff { params, .. }), ..
        } => params.get("order_string").map(|query| format!("{}/alipay/gateway.do?{query}", control.url)),
        _ => None,
    };
    // A session that is kept from an earlier run may lead anywhere.
    if let Some(url) = url.filter(|url| url.starts_with(&format!("{}/alipay/", control.url))) {
        drop(paylatch_sandbox::http_client().get(url).send().await);
    }
}

/// A payment that is under way is ended, and otherwise one is started.
fn act_for(sale: &Sale, outcome: Outcome, is_as_asked: bool) -> Option<Act> {
    let candidates: &[Act] = match outcome {
        // At WeChat Pay, what is under way may be a refund.
        _ if sale.status == "REFUND" => &[],
        Outcome::Succeed if !is_as_asked => return Some(Act::PayAmount),
        Outcome::Succeed => &[Act::Succeed, Act::Pay],
        Outcome::Decline => &[Act::Fail, Act::Decline],
        Outcome::Processing => &[Act::Process, Act::Challenge],
    };
    candidates.iter().copied().find(|act| sale.acts.contains(act))
}

/// The `fake` channel has no simulator, because it believes any callback.
async fn pay_at_fake(
    control: &Control,
    order_no: &OrderNo,
    reference: &SessionRef,
    outcome: Outcome,
    amount: Money,
) -> Result<(), ApiError> {
    let status = match outcome {
        Outcome::Succeed => "succeeded",
        Outcome::Decline => "failed",
        Outcome::Processing => "pending",
    };
    let (amount_minor, currency) = (amount.minor(), amount.currency());
    let callback =
        json!({ "provider_ref": reference, "status": status, "amount_minor": amount_minor, "currency": currency });
    let sent = paylatch_sandbox::http_client().post(format!("{}/api/v2/callback/fake", control.url)).json(&callback);
    sent.send().await.and_then(reqwest::Response::error_for_status).map_err(conflict)?;
    if outcome == Outcome::Succeed {
        let charge =
            Taken { channel: "fake", order_no: Some(order_no.clone()), amount_minor, currency, at_ms: clock::now_ms() };
        control.fake_charges.lock().unwrap_or_else(PoisonError::into_inner).push(charge);
    }
    Ok(())
}
