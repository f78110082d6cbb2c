//! The Android Publisher API.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, Query, Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GooglePlay, identity, wire};
use crate::{
    Simulator, bearer, now_ms,
    purchases::{self, DAY_MS, Deed, News, Purchase, Purchases, Source, Stage},
    without_nulls,
};

const FORGOTTEN_AFTER_MS: i64 = 60 * DAY_MS;
const VOIDS_KEPT_MS: i64 = 30 * DAY_MS;
const MAX_ROWS: usize = 1000;

/// An HTTP status with Google's `reason`.
pub(super) struct Refusal(pub u16, pub &'static str);

const INVALID: Refusal = Refusal(400, "invalid");
const WRONG_STATE: Refusal = Refusal(400, "invalidPurchaseState");

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = json!({ "code": self.0, "message": self.1, "errors": [{ "domain": "androidpublisher", "reason": self.1 }] });
        (StatusCode::from_u16(self.0).unwrap_or_default(), Json(json!({ "error": error }))).into_response()
    }
}

type Reply = Result<Json<Value>, Refusal>;
type Pairs = Query<Vec<(String, String)>>;

/// The last part of a path may end in `:` and a verb.
#[derive(Deserialize)]
struct Named {
    id: String,
    product: Option<String>,
}

impl Named {
    fn with_verb(&self) -> (&str, &str) {
        self.id.rsplit_once(':').unwrap_or((&self.id, ""))
    }
}

pub(super) fn routes(play: &GooglePlay) -> Router<GooglePlay> {
    let app = Router::new()
        .route("/purchases/productsv2/tokens/{id}", get(product))
        .route("/purchases/subscriptionsv2/tokens/{id}", get(subscription).post(cancel))
        .route("/purchases/products/{product}/tokens/{id}", post(async |play, named| acknowledge(play, named, false)))
        .route(
            "/purchases/subscriptions/{product}/tokens/{id}",
            post(async |play, named| acknowledge(play, named, true)),
        )
        .route("/purchases/voidedpurchases", get(voided))
        .route("/orders:batchGet", get(orders))
        .route("/orders/{id}", get(order).post(refund));
    let apps = Router::new()
        .nest(&format!("/androidpublisher/v3/applications/{}", play.settings.package_name), app)
        .route("/androidpublisher/{*other}", get(async || Refusal(404, "applicationNotFound")))
        .layer(middleware::from_fn_with_state(play.clone(), purchases::catch_up_first::<GooglePlay>))
        .layer(middleware::from_fn_with_state(play.clone(), gate));
    apps.route("/token", post(identity::grant)).route("/certs", get(identity::keys))
}

async fn gate(State(play): State<GooglePlay>, request: Request, next: Next) -> Response {
    match bearer(request.headers()).is_some_and(|token| play.has_issued(token)) {
        true => next.run(request).await,
        false => Refusal(401, "authError").into_response(),
    }
}

fn find<'a>(purchases: &'a mut Purchases, token: &str, is_subscription: bool) -> Result<&'a mut Purchase, Refusal> {
    let (id, _) = token.split_once(".AO-").ok_or(INVALID)?;
    let purchase = purchases.find(id).filter(|one| wire::token(id) == token && one.shown_at_ms <= now_ms());
    let purchase = purchase.ok_or(Refusal(404, "purchaseTokenNotFound"))?;
    match purchase.stage {
        _ if purchase.is_subscription() != is_subscription => Err(INVALID),
        Stage::Ended(_, at_ms) if is_subscription && now_ms() > at_ms + FORGOTTEN_AFTER_MS => {
            Err(Refusal(410, "subscriptionNoLongerAvailable"))
        }
        Stage::Ended(_, at_ms) if now_ms() > at_ms + DAY_MS && !is_subscription && !purchase.payments.is_empty() => {
            Err(Refusal(410, "purchaseTokenNoLongerValid"))
        }
        _ => Ok(purchase),
    }
}

async fn product(State(play): State<GooglePlay>, Path(named): Path<Named>) -> Reply {
    Ok(Json(wire::product(find(&mut play.purchases(), &named.id, false)?)))
}

async fn subscription(State(play): State<GooglePlay>, Path(named): Path<Named>) -> Reply {
    Ok(Json(wire::subscription(find(&mut play.purchases(), &named.id, true)?)))
}

/// Neither verb can be repeated.
fn acknowledge(
    State(play): State<GooglePlay>,
    Path(named): Path<Named>,
    is_subscription: bool,
) -> Result<StatusCode, Refusal> {
    let ((token, verb), mut purchases) = (named.with_verb(), play.purchases());
    let purchase = find(&mut purchases, token, is_subscription)?;
    if named.product.as_deref() != Some(wire::ids(&purchase.item.id).0) {
        return Err(Refusal(400, "purchaseTokenDoesNotMatchProductId"));
    }
    match verb {
        _ if !purchase.is_live() => return Err(WRONG_STATE),
        "acknowledge" if !purchase.is_acknowledged => {}
        "consume" if !is_subscription && !purchase.is_consumed => purchase.is_consumed = true,
        _ => return Err(WRONG_STATE),
    }
    purchase.is_acknowledged = true;
    Ok(StatusCode::NO_CONTENT)
}

async fn cancel(State(play): State<GooglePlay>, Path(named): Path<Named>, body: Bytes) -> Reply {
    let (token, verb) = named.with_verb();
    let request: Value = serde_json::from_slice(&body).map_err(|_| INVALID)?;
    let kinds = ["USER_REQUESTED_STOP_RENEWALS", "DEVELOPER_REQUESTED_STOP_PAYMENTS"];
    if verb != "cancel" || !kinds.iter().any(|kind| request["cancellationContext"]["cancellationType"] == *kind) {
        return Err(INVALID);
    }
    let id = find(&mut play.purchases(), token, true)?.id.clone();
    play.perform(&id, &Deed::Cancel).map(|_| Json(json!({}))).map_err(|_| WRONG_STATE)
}

/// The purchase, and which of its payments the order is.
fn find_order<'a>(purchases: &'a mut Purchases, id: &str) -> Result<(&'a mut Purchase, usize), Refusal> {
    let digits: String = id.split("..").next().unwrap_or_default().chars().filter(char::is_ascii_digit).collect();
    let purchase = purchases.find(&digits).ok_or(Refusal(404, "orderNotFound"))?;
    let index = (0..purchase.payments.len()).find(|index| wire::order_id(purchase, *index) == id);
    Ok((purchase, index.ok_or(Refusal(404, "orderNotFound"))?))
}

async fn order(State(play): State<GooglePlay>, Path(named): Path<Named>) -> Reply {
    find_order(&mut play.purchases(), &named.id).map(|(purchase, index)| Json(wire::order(purchase, index)))
}

/// One id that is unknown fails them all.
async fn orders(State(play): State<GooglePlay>, Query(pairs): Pairs) -> Reply {
    let ids: Vec<_> = pairs.iter().filter(|(name, _)| name == "orderIds").map(|(_, id)| id).collect();
    let read =
        |id: &&String| find_order(&mut play.purchases(), id).ok().map(|(purchase, index)| wire::order(purchase, index));
    let orders: Option<Vec<_>> = ids.iter().map(read).collect();
    Ok(Json(json!({ "orders": orders.filter(|orders| (1..=MAX_ROWS).contains(&orders.len())).ok_or(INVALID)? })))
}

fn parameter<'a>(pairs: &'a [(String, String)], wanted: &str) -> Option<&'a str> {
    pairs.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
}

async fn refund(
    State(play): State<GooglePlay>,
    Path(named): Path<Named>,
    Query(pairs): Pairs,
) -> Result<StatusCode, Refusal> {
    let ((id, verb), revokes) = (named.with_verb(), parameter(&pairs, "revoke") == Some("true"));
    let is_refused = play.switches().refuse_refunds;
    let notice = {
        let mut purchases = play.purchases();
        let (purchase, index) = find_order(&mut purchases, id)?;
        let payment = &mut purchase.payments[index];
        if verb != "refund" || is_refused || payment.refunded == payment.amount {
            return Err(INVALID);
        }
        payment.is_goodwill = !revokes;
        let amount = payment.amount;
        purchase.refund(index, amount, revokes, now_ms());
        (News::Refunded(index), purchase.clone())
    };
    play.dispatch(play.events(vec![notice]));
    Ok(StatusCode::NO_CONTENT)
}

async fn voided(State(play): State<GooglePlay>, Query(pairs): Pairs) -> Reply {
    let number =
        |name, default| parameter(&pairs, name).map_or(Ok(default), |text| text.parse::<i64>().map_err(|_| INVALID));
    let (from, until) = (number("startTime", now_ms() - VOIDS_KEPT_MS)?, number("endTime", now_ms())?);
    // Google allows its own clock a little more than the 30 days.
    if from < now_ms() - VOIDS_KEPT_MS - 60_000 || until > now_ms() {
        return Err(INVALID);
    }
    let has_subscriptions = number("type", 0)? == 1;
    let has_parts = parameter(&pairs, "includeQuantityBasedPartialRefund") == Some("true");
    let mut rows = Vec::new();
    for purchase in play.purchases().all.iter().filter(|purchase| has_subscriptions || !purchase.is_subscription()) {
        for (index, payment) in purchase.payments.iter().enumerate() {
            let is_listed = !payment.is_goodwill && (has_parts || payment.refunded == payment.amount);
            rows.extend(payment.refunded_at_ms.filter(|at| is_listed && (from..=until).contains(at)).map(|at| {
                json!({
                    "purchaseToken": wire::token(&purchase.id),
                    "orderId": wire::order_id(purchase, index),
                    "purchaseTimeMillis": payment.at_ms.to_string(),
                    "voidedTimeMillis": at.to_string(),
                    "voidedReason": if purchase.is_acknowledged { 0 } else { 8 },
                })
            }));
        }
    }
    let (skipped, size) =
        (number("token", 0)?.max(0) as usize, (number("maxResults", 1000)?.max(1) as usize).min(MAX_ROWS));
    let next =
        (rows.len().saturating_sub(skipped) > size).then(|| json!({ "nextPageToken": (skipped + size).to_string() }));
    let rows: Vec<_> = rows.into_iter().skip(skipped).take(size).collect();
    Ok(Json(without_nulls(json!({ "voidedPurchases": (!rows.is_empty()).then_some(rows), "tokenPagination": next }))))
}
