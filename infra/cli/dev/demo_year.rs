//! `paylatch demo --subscription`: a monthly plan for a year, on the sandbox's clock.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::sandbox::API_KEY;

const MONTHS: usize = 12;
/// The renewal for which the card has no funds at first.
const DECLINED_MONTH: usize = 5;
/// A little over what one move of the clock may take.
const PATIENCE: Duration = Duration::from_secs(130);

async fn data(request: RequestBuilder) -> anyhow::Result<Value> {
    let reply = request.bearer_auth(API_KEY).timeout(PATIENCE).send().await?;
    let no_clock = "this sandbox has no clock to move: run `paylatch dev` without --watch, or leave out --sandbox";
    let mut reply: Value = reply.json().await.ok().context(no_clock)?;
    ensure!(reply["error"].is_null(), "the sandbox says: {}", reply["error"]["message"]);
    Ok(reply["data"].take())
}

fn date(time: &Value) -> &str {
    time.as_str().and_then(|time| time.get(..10)).unwrap_or("-")
}

pub(super) async fn run(url: &str) -> anyhow::Result<()> {
    let http = paylatch_sandbox::http_client();
    let get = async |path: &str| data(http.get(format!("{url}{path}"))).await;
    let post = async |path: &str, body: Value| data(http.post(format!("{url}{path}")).json(&body)).await;
    let decline = async |code: Option<&str>| {
        post("/sandbox/switches", json!({ "channel": "stripe", "decline_charges": code })).await
    };

    let customer = format!("demo-{:x}", rand::random::<u32>());
    let signup = json!({ "plan": "pro_month", "method": "stripe", "trial": false, "customer": { "id": customer } });
    let signup = post("/api/v2/subscriptions", signup).await?;
    let path = format!("/api/v2/subscriptions/{}", signup["subscription_no"].as_str().unwrap_or_default());
    post(&format!("/sandbox/orders/{}/pay", signup["order_no"].as_str().unwrap_or_default()), json!({})).await?;
    let step = async |movement: Value, what: &str| {
        let now = post("/sandbox/clock", movement).await?;
        let view = get(&path).await?;
        let status = view["status"].as_str().unwrap_or_default();
        println!("{}  {what:<33} {status:<9} paid through {}", date(&now["now"]), date(&view["paid_through"]));
        anyhow::Ok(view)
    };

    let mut view = step(json!({ "advance": 0 }), "The buyer pays, and saves a card").await?;
    for month in 2..=MONTHS {
        // Each charge waits a moment for its turn at the account.
        let due: jiff::Timestamp = view["paid_through"].as_str().unwrap_or_default().parse()?;
        let after_renewal = json!({ "to": (due + Duration::from_secs(60)).to_string() });
        view = if month == DECLINED_MONTH {
            decline(Some("insufficient_funds")).await?;
            step(after_renewal, "The card is declined").await?;
            decline(None).await?;
            step(json!({ "advance": "25h" }), "It is tried again a day later").await?
        } else {
            step(after_renewal, "The card is charged").await?
        };
    }
    post(&format!("{path}/cancel"), json!({})).await?;
    step(json!({ "advance": "32d" }), "The buyer has canceled").await?;

    let orders = get(&format!("/api/v2/orders?customer_id={customer}")).await?;
    let is_ours =
        |charge: &&Value| orders.as_array().into_iter().flatten().any(|order| order["order_no"] == charge["order_no"]);
    let charges = get("/sandbox/charges").await?.as_array().into_iter().flatten().filter(is_ours).count();
    ensure!(charges == MONTHS, "Stripe took {charges} payments for {MONTHS} months");
    println!("Stripe took {charges} payments for {MONTHS} months.");
    Ok(())
}
