//! A small business system. It buys through the signed API, and hands over goods only on a verified webhook.

mod extras;
mod plan;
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
use tokio::sync::OnceCell;

use crate::{MAX_KEPT, http_client, lock, new_id};

const SKU: &str = "pro_year";

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where the router is served.
    pub url: String,
    pub gateway_url: String,
    pub credentials: Credentials,
    /// The shop plays its own operator, to set up its promotion and to give out a gift code.
    pub admin_token: String,
    pub api_key: String,
}

struct Shop {
    settings: Settings,
    http: reqwest::Client,
    /// By the number of the order or the subscription.
    purchases: Mutex<HashMap<String, Purchase>>,
    promotion: OnceCell<()>,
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
        .route("/basket", post(extras::buy_basket))
        .route("/top-up", post(extras::top_up))
        .route("/gift", post(extras::give_code))
        .route("/redeem", post(extras::redeem))
        .route("/subscribe", post(plan::subscribe))
        .route("/account", get(plan::account))
        .route("/portal", post(plan::portal))
        .route("/clock", post(plan::move_clock))
        .route("/return", get(order_page))
        .route("/switch", post(switch))
        .route("/status", get(status))
        .route("/refund", post(refund))
        .route("/events", post(webhook))
        .with_state(Arc::new(Shop {
            settings,
            http: http_client(),
            purchases: Mutex::default(),
            promotion: OnceCell::new(),
        }))
}

type Shared = State<Arc<Shop>>;

/// As a reply to the page's script.
struct GatewayError(String);

impl IntoResponse for GatewayError {
    fn into_response(self) -> Response {
        (StatusCode::BAD_GATEWAY, Json(json!({ "error": self.0 }))).into_response()
    }
}

/// The same, as a page for a person.
#[derive(Template)]
#[template(path = "shop_error.html")]
struct ErrorPage {
    message: String,
}

impl From<GatewayError> for ErrorPage {
    fn from(GatewayError(message): GatewayError) -> Self {
        Self { message }
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        (StatusCode::BAD_GATEWAY, Html(self.to_string())).into_response()
    }
}

impl Shop {
    async fn get(&self, path: &str) -> Result<Value, GatewayError> {
        data(self.http.get(format!("{}{path}", self.settings.gateway_url))).await
    }

    async fn post(&self, path: &str, body: &Value) -> Result<Value, GatewayError> {
        let request = self.http.post(format!("{}{path}", self.settings.gateway_url));
        let body = body.to_string();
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
    /// A code to fill in.
    gift: &'a str,
    ways: Vec<Way>,
}

#[derive(Template)]
#[template(path = "shop_return.html")]
struct OrderPage<'a> {
    base: &'a str,
    ways: Vec<Way>,
}

/// One way to pay for the product.
struct Way {
    method: String,
    currency: String,
    price: Decimal,
}

impl Shop {
    async fn ways(&self) -> Result<Vec<Way>, GatewayError> {
        let products = self.get("/api/v2/products").await?;
        let methods = self.get("/api/v2/methods").await?;
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let prices =
            list(&products).into_iter().find(|product| product["sku"] == SKU).map(|product| list(&product["prices"]));
        let way = |method: &Value, price: &Value| {
            let currency =
                price["currency"].as_str().filter(|_| list(&method["currencies"]).contains(&price["currency"]))?;
            let places = [("JPY", 0), ("USDT", 6)]
                .into_iter()
                .find(|(code, _)| *code == currency)
                .map_or(2, |(_, places)| places);
            let price = Decimal::new(price["amount_minor"].as_i64()?, places).normalize();
            Some(Way { method: method["method"].as_str()?.to_owned(), currency: currency.to_owned(), price })
        };
        let methods: Vec<_> = list(&methods).into_iter().filter(|method| method["method"] != "fake").collect();
        Ok(methods.iter().flat_map(|method| prices.iter().flatten().filter_map(|price| way(method, price))).collect())
    }

    /// To the channel's page if it has one, and otherwise to ours, which shows the code or the address.
    fn onward(&self, opened: &Value) -> Redirect {
        let own = format!("{}/return?order_no={}", self.settings.url, opened["order_no"].as_str().unwrap_or_default());
        Redirect::to(opened["session"]["payload"]["url"].as_str().unwrap_or(&own))
    }
}

async fn front(shop: Shared) -> Result<Html<String>, ErrorPage> {
    Ok(Html(FrontPage { base: &shop.settings.url, gift: "", ways: shop.ways().await? }.to_string()))
}

async fn order_page(shop: Shared) -> Result<Html<String>, ErrorPage> {
    Ok(Html(OrderPage { base: &shop.settings.url, ways: shop.ways().await? }.to_string()))
}

#[derive(Deserialize)]
struct Chosen {
    method: String,
    currency: Option<String>,
}

async fn buy(shop: Shared, Query(Chosen { method, currency }): Query<Chosen>) -> Result<Redirect, ErrorPage> {
    let return_url = format!("{}/return", shop.settings.url);
    let order = json!({ "sku": SKU, "method": method, "currency": currency, "biz_ref": new_id("basket"), "return_url": return_url });
    Ok(shop.onward(&shop.post("/api/v2/orders", &order).await?))
}

async fn switch(shop: Shared, Query(chosen): Query<Chosen>, Form(which): Form<Which>) -> Result<Redirect, ErrorPage> {
    let retry = json!({ "method": chosen.method, "currency": chosen.currency });
    Ok(shop.onward(&shop.post(&format!("{}/retry", which.path()), &retry).await?))
}

#[derive(Deserialize)]
struct Which {
    order_no: String,
}

impl Which {
    fn path(&self) -> String {
        format!("/api/v2/orders/{}", url::form_urlencoded::byte_serialize(self.order_no.as_bytes()).collect::<String>())
    }
}

async fn status(shop: Shared, Query(which): Query<Which>) -> Result<Json<Value>, GatewayError> {
    let order = shop.get(&which.path()).await?;
    let order_no = which.order_no;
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
    let subject = event["subscription"]["subscription_no"].as_str().or(event["order_no"].as_str());
    let purchase = purchases.entry(subject.unwrap_or_default().to_owned()).or_default();
    // Delivery is at least once, so an id that we have seen is accepted again and not acted on.
    if purchase.webhooks.iter().all(|seen| seen["id"] != event["id"]) {
        purchase.fulfilled += u32::from(event["event_type"] == "payment.succeeded");
        purchase.revoked |= event["order_status"] == "refunded" || event["outcome"] == "lost";
        purchase.webhooks.push(event);
    }
    Ok("SUCCESS")
}
