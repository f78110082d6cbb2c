//! The App Store Server API. Production and the sandbox are two hosts, and neither knows the other's purchases.

use axum::{
    Extension, Json, Router,
    extract::{Path, Query, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Apple, wire};
use crate::{
    bearer, jws, lock, now_ms,
    purchases::{self, DAY_MS, Payment, Purchase, Source},
    wall_ms,
};

const PAGE: usize = 20;
const MAX_TOKEN_SECONDS: i64 = 3600;

#[derive(Clone, Copy)]
struct Host {
    is_test: bool,
}

/// Apple's `errorCode`, whose first three digits are the HTTP status.
pub(super) struct Refusal(pub u32, pub &'static str);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16((self.0 / 10_000) as u16).unwrap_or(StatusCode::BAD_REQUEST);
        (status, Json(json!({ "errorCode": self.0, "errorMessage": self.1 }))).into_response()
    }
}

type Reply = Result<Json<Value>, Refusal>;

pub(super) fn routes(apple: &Apple) -> Router<Apple> {
    let host = |is_test| {
        Router::new()
            .route("/inApps/v1/transactions/{id}", get(transaction))
            .route("/inApps/v2/history/{id}", get(history))
            .route("/inApps/v1/subscriptions/{id}", get(statuses))
            .route("/inApps/v1/notifications/history", post(notifications))
            .layer(Extension(Host { is_test }))
    };
    Router::new()
        .nest("/production", host(false))
        .nest("/sandbox", host(true))
        .layer(middleware::from_fn_with_state(apple.clone(), purchases::catch_up_first::<Apple>))
        .layer(middleware::from_fn_with_state(apple.clone(), gate))
}

async fn gate(State(apple): State<Apple>, request: Request, next: Next) -> Response {
    let settings = &apple.settings;
    let token = bearer(request.headers())
        .and_then(|token| jws::read(token, |message, signature| apple.api_key.has_signed(message, signature)));
    let is_sound = token.is_some_and(|(header, claims)| {
        let left = claims["exp"].as_i64().unwrap_or_default() - wall_ms() / 1000;
        header["alg"] == "ES256"
            && header["kid"] == settings.key_id
            && claims["iss"] == settings.issuer_id
            && claims["aud"] == "appstoreconnect-v1"
            && claims["bid"] == settings.bundle_id
            && (1..=MAX_TOKEN_SECONDS).contains(&left)
    });
    if is_sound { next.run(request).await } else { (StatusCode::UNAUTHORIZED, "Unauthenticated").into_response() }
}

/// Each of a purchase's transactions, with its id.
fn transactions(purchase: &Purchase) -> impl Iterator<Item = (&Payment, &String)> {
    let restored = purchase.restores.iter().filter_map(|id| Some((purchase.payments.last()?, id)));
    purchase.payments.iter().map(|payment| (payment, &payment.id)).chain(restored)
}

fn find(apple: &Apple, host: Host, id: &str) -> Result<Purchase, Refusal> {
    id.parse::<u64>().map_err(|_| Refusal(4_000_006, "Invalid transaction id."))?;
    let is_meant = |purchase: &&Purchase| {
        purchase.is_test == host.is_test
            && purchase.shown_at_ms <= now_ms()
            && transactions(purchase).any(|(_, one)| one == id)
    };
    apple.purchases().all.iter().find(is_meant).cloned().ok_or(Refusal(4_040_010, "Transaction id not found."))
}

async fn transaction(State(apple): State<Apple>, Extension(host): Extension<Host>, Path(id): Path<String>) -> Reply {
    let purchase = find(&apple, host, &id)?;
    let found = transactions(&purchase).find(|(_, one)| **one == id);
    let signed = found.map(|(payment, id)| apple.chain.sign(&apple.transaction(&purchase, payment, id)));
    Ok(Json(json!({ "signedTransactionInfo": signed })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paging {
    #[serde(alias = "paginationToken")]
    revision: Option<String>,
    product_type: Option<String>,
}

impl Paging {
    /// The rows of this page, the token of the next, and whether that has any.
    fn page<T>(&self, rows: Vec<T>) -> Result<(Vec<T>, String, bool), Refusal> {
        let from = self.revision.as_ref().map_or(Some(0), |token| token.strip_prefix("from_")?.parse::<u32>().ok());
        let from = from.ok_or(Refusal(4_000_005, "Invalid request revision."))? as usize;
        let has_more = rows.len() > from + PAGE;
        Ok((rows.into_iter().skip(from).take(PAGE).collect(), format!("from_{}", from + PAGE), has_more))
    }
}

async fn history(
    State(apple): State<Apple>,
    Extension(host): Extension<Host>,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Reply {
    let purchase = find(&apple, host, &id)?;
    let is_wanted =
        paging.product_type.as_ref().is_none_or(|kind| (kind == "AUTO_RENEWABLE") == purchase.is_subscription());
    let (rows, revision, has_more) = paging.page(transactions(&purchase).filter(|_| is_wanted).collect())?;
    let signed: Vec<_> =
        rows.iter().map(|(payment, id)| apple.chain.sign(&apple.transaction(&purchase, payment, id))).collect();
    Ok(Json(json!({
        "signedTransactions": signed,
        "revision": revision,
        "hasMore": has_more,
        "bundleId": apple.settings.bundle_id,
        "environment": wire::environment(host.is_test),
    })))
}

async fn statuses(State(apple): State<Apple>, Extension(host): Extension<Host>, Path(id): Path<String>) -> Reply {
    let purchase = find(&apple, host, &id)?;
    let group = apple.signed_renewal(&purchase).map(|renewal| {
        let last = json!({
            "status": wire::status(&purchase),
            "originalTransactionId": purchase.id,
            "signedTransactionInfo": apple.receipt(&purchase),
            "signedRenewalInfo": renewal,
        });
        json!({ "subscriptionGroupIdentifier": "20000001", "lastTransactions": [last] })
    });
    let environment = wire::environment(host.is_test);
    Ok(Json(json!({ "data": Vec::from_iter(group), "bundleId": apple.settings.bundle_id, "environment": environment })))
}

async fn notifications(
    State(apple): State<Apple>,
    Extension(host): Extension<Host>,
    Query(paging): Query<Paging>,
    Json(request): Json<Value>,
) -> Reply {
    let from = request["startDate"]
        .as_i64()
        .ok_or(Refusal(4_000_015, "Invalid request. The start date is not a timestamp."))?;
    let until = request["endDate"].as_i64().filter(|until| *until > from);
    let until = until.ok_or(Refusal(4_000_013, "Invalid request. The end date precedes the start date."))?;
    if from < now_ms() - if host.is_test { 30 } else { 180 } * DAY_MS {
        return Err(Refusal(4_000_012, "Invalid request. The start date is earlier than the allowed start date."));
    }
    let is_wanted = |notification: &&Value| {
        notification["data"]["environment"] == wire::environment(host.is_test)
            && notification["signedDate"].as_i64().is_some_and(|at| (from..until).contains(&at))
    };
    let (rows, token, has_more) =
        paging.page(lock(&apple.notifications).iter().filter(is_wanted).cloned().collect())?;
    let rows: Vec<_> =
        rows.iter().map(|row| json!({ "signedPayload": apple.chain.sign(row), "sendAttempts": [] })).collect();
    Ok(Json(json!({ "notificationHistory": rows, "hasMore": has_more, "paginationToken": token })))
}
