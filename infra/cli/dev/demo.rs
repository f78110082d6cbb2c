//! `paylatch demo`: one purchase through the sandbox, made over HTTP as a browser would make it.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::Args;
use reqwest::Client;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use url::Url;

use crate::dev::{self, demo_year, local};

const DISORDER: &str = "double_callbacks=true&reorder_callbacks=true";

#[derive(Args)]
pub struct Options {
    /// Buy in the sandbox that is running at this URL, instead of starting one
    #[arg(long, value_parser = local::loopback_url, value_name = "URL")]
    sandbox: Option<String>,
    /// Run a subscription for a year instead, with a decline and a recovery. It moves the sandbox's clock
    #[arg(long)]
    subscription: bool,
    /// How long to wait for each step
    #[arg(long, default_value_t = 90, value_name = "SECONDS")]
    timeout: u16,
}

struct Buyer {
    http: Client,
    timeout: Duration,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let url = match options.sandbox {
        Some(url) => url,
        None => dev::start(&dev::Options::default()).await?,
    };
    let buyer = Buyer { http: paylatch_sandbox::http_client(), timeout: Duration::from_secs(options.timeout.into()) };

    // The shop's front page needs the gateway, which may still be compiling.
    buyer.wait(&format!("{url}/shop"), "the gateway", |reply| reply["error"].is_null()).await?;
    if options.subscription {
        return demo_year::run(&url).await;
    }
    let pay_page = buyer.submit(&format!("{url}/shop/buy?method=clink"), "").await?;
    println!("1. The shop creates an order through the signed API, and sends the buyer to Clink.");
    buyer.submit(&format!("{pay_page}?outcome=decline"), DISORDER).await?;
    let return_page = buyer.submit(&format!("{pay_page}?outcome=pay"), DISORDER).await?;
    let order_no = return_page.query_pairs().find(|(name, _)| name == "order_no").context("no order_no came back")?.1;
    println!("2. One card is declined, and a second pays. Clink sends every callback twice, and out of order:");

    let traffic =
        buyer.wait(&format!("{url}/clink/traffic"), "the callbacks", |traffic| traffic["unsent"] == 0).await?;
    for sent in
        list(&traffic["callbacks"]).filter(|sent| sent["event"]["data"]["object"]["merchantReferenceId"] == *order_no)
    {
        println!("     {:<17} {} {}", text(&sent["event"]["type"]), sent["status"], text(&sent["reply"]["result"]));
    }
    buyer.submit(&format!("{url}/clink/switches"), "").await?;

    let fulfilled = |state: &Value| state["order"]["fulfillment_status"] == "fulfilled";
    let state = buyer.wait(&format!("{url}/shop/status?order_no={order_no}"), "the webhook", fulfilled).await?;
    println!("3. The shop verifies both signatures on what paylatch delivers:");
    for event in list(&state["purchase"]["webhooks"]) {
        println!("     {:<17} {}", text(&event["event_type"]), text(&event["id"]));
    }
    let times = &state["purchase"]["fulfilled"];
    ensure!(*times == 1, "order {order_no} was fulfilled {times} times");
    println!("Order {order_no} is {}, and was fulfilled once.", text(&state["order"]["status"]));
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Buyer {
    /// Submits a form, and gives the page that it leads to.
    async fn submit(&self, url: &str, form: &'static str) -> anyhow::Result<Url> {
        let request = self.http.post(url).header("content-type", "application/x-www-form-urlencoded").body(form);
        let response = request.send().await.with_context(|| format!("cannot reach {url}"))?;
        match response.headers().get("location") {
            Some(location) => Ok(response.url().join(location.to_str()?)?),
            None => bail!("{url} answered {}: {}", response.status(), response.text().await?),
        }
    }

    async fn wait(&self, url: &str, what: &str, ready: impl Fn(&Value) -> bool) -> anyhow::Result<Value> {
        let deadline = Instant::now() + self.timeout;
        loop {
            let state = match self.http.get(url).send().await {
                Err(error) if error.is_timeout() => json!({ "error": "timed out" }),
                Ok(response) if response.status().is_server_error() => json!({ "error": response.status().as_u16() }),
                response => response.with_context(|| format!("cannot reach {url}"))?.json().await.unwrap_or_default(),
            };
            if ready(&state) {
                return Ok(state);
            }
            ensure!(Instant::now() < deadline, "gave up waiting for {what}; last seen: {state}");
            sleep(Duration::from_millis(100)).await;
        }
    }
}
