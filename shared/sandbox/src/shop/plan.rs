//! The shop's monthly plan. The shop keeps no dates of its own: it asks the gateway what the customer may use.

use std::time::Duration;

use askama::Template;
use axum::{
    extract::Query,
    response::{Html, Redirect},
};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ErrorPage, GatewayError, Shared, Shop, data};
use crate::{lock, new_id, now_ms};

/// A little over what one move of the clock may take.
const PATIENCE: Duration = Duration::from_secs(130);

#[derive(Template)]
#[template(path = "shop_account.html")]
struct AccountPage<'a> {
    base: &'a str,
    customer: &'a str,
    today: String,
    access_until: Option<&'a str>,
    subscription: &'a Value,
    /// Newest first.
    webhooks: Vec<Value>,
}

/// A real shop would know its customer by their sign-in.
#[derive(Deserialize)]
pub(super) struct Visitor {
    customer: String,
}

impl Visitor {
    fn escaped(&self) -> String {
        url::form_urlencoded::byte_serialize(self.customer.as_bytes()).collect()
    }
}

/// The date of a time, or the whole of any other text.
fn text(value: &Value) -> &str {
    let text = value.as_str().unwrap_or_default();
    text.split_once('T').map_or(text, |(date, _)| date)
}

impl Shop {
    async fn with_key(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, GatewayError> {
        let request = self.http.request(method, format!("{}{path}", self.settings.gateway_url)).timeout(PATIENCE);
        data(body.iter().fold(request.bearer_auth(&self.settings.api_key), |request, body| request.json(body))).await
    }

    async fn subscription_of(&self, visitor: &Visitor) -> Result<Value, GatewayError> {
        let listed = self
            .with_key(Method::GET, &format!("/api/v2/subscriptions?customer_id={}", visitor.escaped()), None)
            .await?;
        listed.get(0).cloned().ok_or(GatewayError("This customer has no subscription.".to_owned()))
    }

    fn account_url(&self, visitor: &Visitor) -> String {
        format!("{}/account?customer={}", self.settings.url, visitor.escaped())
    }
}

pub(super) async fn subscribe(shop: Shared) -> Result<Redirect, ErrorPage> {
    let visitor = Visitor { customer: new_id("customer") };
    let signup = json!({ "plan": "pro_month", "method": "checkout", "customer": { "id": visitor.customer }, "return_url": shop.account_url(&visitor) });
    Ok(shop.onward(&shop.post("/api/v2/subscriptions", &signup).await?))
}

pub(super) async fn account(shop: Shared, Query(visitor): Query<Visitor>) -> Result<Html<String>, ErrorPage> {
    let subscription = &shop.subscription_of(&visitor).await?;
    let entitlements =
        shop.with_key(Method::GET, &format!("/api/v2/entitlements?customer_id={}", visitor.escaped()), None).await?;
    let heard = lock(&shop.purchases).get(subscription["subscription_no"].as_str().unwrap_or_default()).cloned();
    let mut webhooks = heard.unwrap_or_default().webhooks;
    webhooks.sort_by_key(|event| std::cmp::Reverse(event["sequence"].as_u64()));
    let today = jiff::Timestamp::from_millisecond(now_ms()).unwrap_or_default().strftime("%Y-%m-%d").to_string();
    let access_until = entitlements.get(0).map(|entitlement| text(&entitlement["access_until"]));
    Ok(Html(
        AccountPage {
            base: &shop.settings.url,
            customer: &visitor.escaped(),
            today,
            access_until,
            subscription,
            webhooks,
        }
        .to_string(),
    ))
}

pub(super) async fn portal(shop: Shared, Query(visitor): Query<Visitor>) -> Result<Redirect, ErrorPage> {
    let subscription = shop.subscription_of(&visitor).await?;
    let path = format!("/api/v2/subscriptions/{}/portal", subscription["subscription_no"].as_str().unwrap_or_default());
    let link = shop.with_key(Method::POST, &path, Some(json!({ "return_url": shop.account_url(&visitor) }))).await?;
    Ok(Redirect::to(link["url"].as_str().unwrap_or_default()))
}

#[derive(Deserialize)]
pub(super) struct Advance {
    advance: String,
}

pub(super) async fn move_clock(
    shop: Shared,
    Query(visitor): Query<Visitor>,
    Query(Advance { advance }): Query<Advance>,
) -> Result<Redirect, ErrorPage> {
    shop.with_key(Method::POST, "/sandbox/clock", Some(json!({ "advance": advance }))).await?;
    Ok(Redirect::to(&shop.account_url(&visitor)))
}
