//! The simulator's API. Like Clink, it reports most failures with HTTP 200.

use axum::{
    Json, Router,
    extract::{Path, Query, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Attempt, Checkout, Clink,
    books::{date, number, reply},
    subscriptions,
};
use crate::{MAX_KEPT, Simulator, purchases, wall_ms};

/// Clink's limit in production.
const MAX_SKEW_MS: u64 = 120_000;

pub(super) fn routes(clink: &Clink) -> Router<Clink> {
    Router::new()
        .route("/checkout/session", post(create_checkout))
        .route("/checkout/session/{id}", get(checkout))
        .route("/order", get(attempts))
        .route("/order/{id}", get(attempt))
        .route("/refund", post(create_refund))
        .route("/refund/{id}", get(refund))
        .merge(subscriptions::routes())
        .layer(middleware::from_fn_with_state(clink.clone(), purchases::catch_up_first::<Clink>))
        .layer(middleware::from_fn_with_state(clink.clone(), gate))
}

async fn gate(State(clink): State<Clink>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let timely = header("x-timestamp")
        .and_then(|ms| ms.parse::<i64>().ok())
        .is_some_and(|ms| ms.abs_diff(wall_ms()) <= MAX_SKEW_MS);
    if header("x-api-key") != Some(&clink.settings.secret_key) || !timely {
        return (StatusCode::UNAUTHORIZED, "Unauthorized").into_response();
    }
    next.run(request).await
}

fn amount(value: &Value) -> Option<Decimal> {
    value.as_number()?.to_string().parse().ok().filter(|amount| *amount > Decimal::ZERO)
}

fn check(clink: &Clink, request: &Value) -> Result<(Decimal, String), &'static str> {
    let total = amount(&request["originalAmount"]).ok_or("originalAmount must be a number above zero")?;
    let currency = request["originalCurrency"].as_str().ok_or("originalCurrency is required")?;
    if ["JPY", "KRW", "IDR"].contains(&currency) && !total.is_integer() {
        return Err("This currency takes whole amounts");
    }
    if ["customerId", "customerEmail", "referenceCustomerId"].iter().all(|field| !request[field].is_string()) {
        return Err("CUSTOMER_NOT_FOUND");
    }
    if !request["priceId"].is_null() {
        return Ok((clink.first_amount(request, total, currency)?, currency.to_owned()));
    }
    let add = |sum: Decimal, line: &Value| {
        line["name"].as_str()?;
        sum.checked_add(amount(&line["unitAmount"])?.checked_mul(amount(&line["quantity"])?)?)
    };
    if request["priceDataList"].as_array().and_then(|lines| lines.iter().try_fold(Decimal::ZERO, add)) != Some(total) {
        return Err("priceDataList must add up to originalAmount");
    }
    Ok((total, currency.to_owned()))
}

async fn create_checkout(State(clink): State<Clink>, Json(request): Json<Value>) -> Json<Value> {
    let checked = check(&clink, &request);
    let mut books = clink.books();
    if books.checkouts.len() >= MAX_KEPT {
        return reply(Err((500, "The simulator is full: restart it")));
    }
    reply(checked.map_err(|message| (400, message)).map(|(amount, currency)| {
        let checkout = Checkout::new(request, amount, currency);
        let created = json!({
            "sessionId": checkout.id,
            "url": format!("{}/pay/{}", clink.settings.url, checkout.id),
            "originalAmount": number(amount),
            "originalCurrency": checkout.currency,
            "merchantReferenceId": checkout.request["merchantReferenceId"],
            "uiMode": "hostedPage",
            "expireTime": date(checkout.expires_at_ms),
        });
        books.checkouts.push(checkout);
        created
    }))
}

async fn checkout(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    let subscription_id = clink.subscription_of(&id).map(|purchase| format!("sub_{}", purchase.id));
    let books = clink.books();
    if let Some(code) = books.checkout_error {
        return reply(Err((code, "System error")));
    }
    let mut checkout = books.checkout(&id).map(|checkout| books.checkout_json(checkout));
    checkout.iter_mut().for_each(|checkout| checkout["subscriptionId"] = subscription_id.clone().into());
    reply(checkout.ok_or((404, "Session not found")))
}

async fn attempt(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    reply(clink.books().attempt(&id).map(|attempt| attempt.json()).ok_or((404, "Order not found")))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    merchant_reference_id: Option<String>,
    subscription_id: Option<String>,
    page_num: Option<u16>,
    page_size: Option<usize>,
}

async fn attempts(State(clink): State<Clink>, Query(filter): Query<Filter>) -> Json<Value> {
    let checkout = filter.subscription_id.as_ref().map(|id| clink.find(id).and_then(|purchase| purchase.account_token));
    let wanted = |attempt: &&Attempt| {
        checkout.as_ref().is_none_or(|id| id.as_ref() == Some(&attempt.checkout.id))
            && filter
                .merchant_reference_id
                .as_ref()
                .is_none_or(|wanted| attempt.checkout.request["merchantReferenceId"] == *wanted)
    };
    let books = clink.books();
    let all: Vec<_> = books.attempts.iter().filter(wanted).collect();
    let size = filter.page_size.unwrap_or(20).min(50);
    let page = all.iter().skip(usize::from(filter.page_num.unwrap_or(1).saturating_sub(1)) * size).take(size);
    Json(
        json!({ "code": 200, "msg": "Success", "total": all.len(), "rows": page.map(|attempt| attempt.json()).collect::<Vec<_>>() }),
    )
}

/// A repeat of `refundMerchantOrderId` gets the earlier refund. The reply says only that it has been created.
async fn create_refund(State(clink): State<Clink>, Json(request): Json<Value>) -> Json<Value> {
    let (Some(attempt), Some(reference), Some(amount)) =
        (request["orderId"].as_str(), request["refundMerchantOrderId"].as_str(), amount(&request["refundAmount"]))
    else {
        return reply(Err((400, "orderId, refundMerchantOrderId and refundAmount are required")));
    };
    if request["remark"].as_str().is_some_and(|remark| remark.chars().count() > 500) {
        return reply(Err((400, "remark is too long")));
    }
    let switches = *clink.switches();
    let mut books = clink.books();
    if let Some(earlier) = books.refunds.iter().find(|refund| refund["refundMerchantOrderId"] == reference) {
        return reply(Ok(earlier.clone()));
    }
    if switches.refuse_refunds {
        return reply(Err((400, "The merchant's balance is too low")));
    }
    reply(books.refund(attempt, amount, reference, switches.refund_lag_ms).map_err(|message| (400, message)).map(
        |events| {
            let created = events[0]["data"]["object"].clone();
            clink.dispatch(events);
            created
        },
    ))
}

async fn refund(State(clink): State<Clink>, Path(id): Path<String>) -> Json<Value> {
    reply(
        clink.books().refunds.iter().find(|refund| refund["refundId"] == id).cloned().ok_or((404, "Refund not found")),
    )
}
