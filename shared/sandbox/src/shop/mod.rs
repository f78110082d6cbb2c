//! A small business system. It buys through the signed API, and hands over goods only on a verified webhook.

mod signing;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use askama::Template;
use axum::{
    Form, Json, Router,
    body::Bytes,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use signing::Credentials;

use crate::{MAX_KEPT, http_client, lock, new_id};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where the router is served.
    pub url: String,
    pub gateway_url: String,
    pub credentials: Credentials,
}

struct Shop {
    settings: Settings,
    http: reqwest::Client,
    purchases: Mutex<HashMap<String, Purchase>>,
}

#[derive(Clone, Default, Serialize)]
struct Purchase {
    /// Each verified event once, by its id.
    webhooks: Vec<Value>,
    /// How many times the goods were handed over.
    fulfilled: u32,
    revoked: bool,
}

pub fn router(settings: Settings) -> Router {
    Router::new()
        .route("/", get(front))
        .route("/buy", post(buy))
        .route("/return", get(async |shop: Shared| Html(ReturnPage { base: &shop.settings.url }.to_string())))
        .route("/status", get(status))
        .route("/refund", post(refund))
        .route("/events", post(webhook))
        .with_state(Arc::new(Shop { settings, http: http_client(), purchases: Mutex::default() }))
}

type Shared = State<Arc<Shop>>;

struct GatewayError(String);

impl IntoResponse for GatewayError {
    fn into_response(self) -> Response {
        (StatusCode::BAD_GATEWAY, Json(json!({ "error": self.0 }))).into_response()
    }
}

impl Shop {
    async fn get(&self, path: &str) -> Result<Value, GatewayError> {
        data(self.http.get(format!("{}{path}", self.settings.gateway_url))).await
    }

    async fn post(&self, path: &str, body: &Value) -> Result<Value, GatewayError> {
        let (request, body) = (self.http.post(format!("{}{path}", self.settings.gateway_url)), body.to_string());
        let headers = self.settings.credentials.sign(body.as_bytes()).into_iter();
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        data(request.header("content-type", "application/json").header("idempotency-key", new_id("key")).body(body))
            .await
    }
}

async fn data(request: reqwest::RequestBuilder) -> Result<Value, GatewayError> {
    let unreachable = |error: reqwest::Error| GatewayError(format!("The gateway did not answer: {error}"));
    let reply: Value = request.send().await.map_err(unreachable)?.json().await.map_err(unreachable)?;
    let refusal =
        || GatewayError(format!("The gateway says: {}", reply["error"]["message"].as_str().unwrap_or("nothing")));
    reply.get("data").cloned().ok_or_else(refusal)
}

#[derive(Template)]
#[template(path = "shop.html")]
struct FrontPage<'a> {
    base: &'a str,
    products: Vec<Value>,
}

#[derive(Template)]
#[template(path = "shop_return.html")]
struct ReturnPage<'a> {
    base: &'a str,
}

/// The product's prices in the currencies that the shop sells in.
fn prices(product: &Value) -> Vec<(&'static str, Decimal)> {
    let price = |(currency, places)| {
        let price = product["prices"].as_array()?.iter().find(|price| price["currency"] == currency)?;
        Some((currency, Decimal::new(price["amount_minor"].as_i64()?, places)))
    };
    [("USD", 2), ("JPY", 0)].into_iter().filter_map(price).collect()
}

async fn front(shop: Shared) -> Result<Html<String>, GatewayError> {
    let products = shop.get("/api/v2/products").await?.as_array().cloned().unwrap_or_default();
    Ok(Html(FrontPage { base: &shop.settings.url, products }.to_string()))
}

#[derive(Deserialize)]
struct Basket {
    sku: String,
    currency: String,
}

async fn buy(shop: Shared, Form(basket): Form<Basket>) -> Result<Redirect, GatewayError> {
    let order = json!({
        "sku": basket.sku,
        "currency": basket.currency,
        "method": "clink",
        "biz_ref": new_id("basket"),
        "return_url": format!("{}/return", shop.settings.url),
    });
    let created = shop.post("/api/v2/orders", &order).await?;
    Ok(Redirect::to(created["session"]["payload"]["url"].as_str().unwrap_or(&shop.settings.url)))
}

#[derive(Deserialize)]
struct Which {
    order_no: String,
}

async fn status(shop: Shared, Query(Which { order_no }): Query<Which>) -> Result<Json<Value>, GatewayError> {
    let escaped: String = url::form_urlencoded::byte_serialize(order_no.as_bytes()).collect();
    let order = shop.get(&format!("/api/v2/orders/{escaped}")).await?;
    Ok(Json(json!({ "order": order, "purchase": lock(&shop.purchases).get(&order_no).cloned().unwrap_or_default() })))
}

/// Refunds all that is left. The reference is the same for a double click, and new after a refund has failed.
async fn refund(shop: Shared, Query(Which { order_no }): Query<Which>) -> Result<Json<Value>, GatewayError> {
    let purchase = lock(&shop.purchases).get(&order_no).cloned().unwrap_or_default();
    let failures = purchase.webhooks.iter().filter(|event| event["event_type"] == "refund.failed").count();
    let request =
        json!({ "order_no": order_no, "biz_refund_ref": format!("return-{failures}"), "reason": "Changed my mind" });
    shop.post("/api/v2/refunds", &request).await.map(Json)
}

async fn webhook(shop: Shared, headers: HeaderMap, body: Bytes) -> Result<&'static str, StatusCode> {
    if !shop.settings.credentials.verifies(&headers, &body) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let event: Value = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
    let mut purchases = lock(&shop.purchases);
    if purchases.len() >= MAX_KEPT {
        return Err(StatusCode::INSUFFICIENT_STORAGE);
    }
    let purchase = purchases.entry(event["order_no"].as_str().unwrap_or_default().to_owned()).or_default();
    // Delivery is at least once, so an id that we have seen is accepted again and not acted on.
    if purchase.webhooks.iter().all(|seen| seen["id"] != event["id"]) {
        purchase.fulfilled += u32::from(event["event_type"] == "payment.succeeded");
        purchase.revoked |= event["order_status"] == "refunded" || event["outcome"] == "lost";
        purchase.webhooks.push(event);
    }
    Ok("SUCCESS")
}
