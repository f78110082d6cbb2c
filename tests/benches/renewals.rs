//! `cargo bench --bench renewals`: 1,000 subscriptions that fall due in the same minute, and then 10,000.
//!
//! The gateway is a process of its own, so that its peak memory leaves out the engines and the simulator. Linux only.

#![expect(clippy::float_arithmetic, reason = "these are times and sizes, not money")]

#[path = "../bulk.rs"]
mod bulk;
#[path = "functions/meter.rs"]
mod meter;
mod process;

use std::{
    collections::BTreeSet,
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use axum::{
    Router,
    extract::Request,
    middleware::{self, Next},
};
use meter::Meter;
use paylatch::dev::{
    local::{Port, Storage, engines},
    sandbox::{API_KEY, Keys, Sandbox},
};
use paylatch_domain::model::{billing::Subscription, *};
use paylatch_gateway::runtime::clock;
use paylatch_sandbox::{Act, Simulator, http_client};
use process::Process;
use serde_json::{Value, json};
use tokio::{
    runtime::{Handle, Runtime},
    time::sleep,
};

/// A number given as an argument takes its place.
const SMALL: usize = 1000;
/// Each charge is two calls.
const CHARGES_PER_SECOND: usize = 25;
const PATIENCE: Duration = Duration::from_mins(60);
/// They fall due this long after the gateway starts, which is just before its second sweep.
const DUE_AFTER: Duration = Duration::from_secs(58);

async fn until(what: &str, mut is_done: impl AsyncFnMut() -> bool) -> anyhow::Result<()> {
    let started = Instant::now();
    while !is_done().await {
        ensure!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

/// Starts one subscription through the gateway, and gives it as stored with its card.
async fn subscribe(url: &str, sandbox: &Sandbox, storage: &Storage) -> anyhow::Result<Subscription> {
    let body = json!({ "plan": "pro_month", "method": "stripe", "trial": false, "biz_ref": "account-1", "customer": { "id": "c1", "email": "c1@example.com" } });
    let reply =
        http_client().post(format!("{url}/api/v2/subscriptions")).bearer_auth(API_KEY).json(&body).send().await?;
    let no = reply.json::<Value>().await?["data"]["subscription_no"].as_str().context("no subscription")?.parse()?;
    let sale = sandbox.stripe.sales().pop().context("no sale")?;
    sandbox.stripe.dispatch(sandbox.stripe.act(&sale.id, Act::Pay, 0.into()).context("it cannot be paid")?);
    let read = async || {
        storage.table.record::<Subscription>(&no).await.ok().flatten().filter(|one| one.mandate.held().is_some())
    };
    until("the card", async || read().await.is_some()).await?;
    read().await.context("it has gone")
}

/// Copies that have been reminded, and whose periods end at this time.
fn copies(first: &Subscription, count: usize, due_at: Timestamp) -> Vec<Item> {
    let copy = |_| {
        let mut copy = Subscription { no: SubscriptionNo::random(fastrand::u128(..)), ..first.clone() };
        copy.purchase.customer_id = Some(copy.no.to_string());
        copy.periods[0].dates.end = due_at;
        copy.renewal.is_reminded = true;
        [
            Task::new(Work::RunSubscription { subscription_no: copy.no.clone() }, clock::now(), due_at).into(),
            copy.into(),
        ]
    };
    (0..count).flat_map(copy).collect()
}

/// The simulator runs on `channel`, so that a busy engine does not hold up its note of when each call came.
async fn measure(count: usize, channel: &Handle) -> anyhow::Result<Vec<(&'static str, f64)>> {
    let (port, url) = (channel.spawn(Port::bind(0)).await??, Port::bind(0).await?.url);
    let sandbox = Sandbox::new(&port.url, &url, &Keys::generate());
    let (called, renewed) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicUsize::new(0)));
    let (times, webhooks) = (called.clone(), renewed.clone());
    let note_time = move |request: Request, next: Next| {
        times
            .lock()
            .expect("nothing panics under this lock")
            .extend(request.uri().path().contains("/payment_intents").then(Instant::now));
        next.run(request)
    };
    let receive = async move |body: String| {
        webhooks.fetch_add(usize::from(body.contains("subscription.renewed")), Ordering::Relaxed);
        "SUCCESS"
    };
    let routes =
        sandbox.simulators.clone().merge(Router::new().fallback(receive)).layer(middleware::from_fn(note_time));
    channel.spawn(async move { port.serve(routes) });

    let (dynamodb, sqs) = (engines::dynamodb(None).await?, engines::sqs().await?);
    let (storage, meter) = (Storage::prepare(&dynamodb, &sqs).await?, Meter::start(&dynamodb).await?);
    let config = tempfile::NamedTempFile::new()?;
    // Each sweep sends a message for every task that is overdue, so it runs as seldom as in a deployment.
    let text = sandbox.config.replace("sweep_every = \"5s\"", "sweep_every = \"60s\"");
    std::fs::write(&config, format!("{text}\n[billing]\ncharges_per_second = {CHARGES_PER_SECOND}\n"))?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_paylatch"));
    command
        .env_clear()
        .args(["dev", "--port", url.rsplit(':').next().context("no port")?, "--config"])
        .arg(config.path());
    command.args(["--dynamodb-url", &meter.url, "--sqs-url", &sqs]).stdout(Stdio::null()).stderr(Stdio::null());
    let gateway = Process(command.spawn()?);
    until("the gateway", async || http_client().get(format!("{url}/healthz")).send().await.is_ok()).await?;

    let due_at = clock::now() + DUE_AFTER;
    let first = subscribe(&url, &sandbox, &storage).await?;
    bulk::store(&storage.table, copies(&first, count, due_at)).await?;
    meter.take();
    sleep(due_at.since(clock::now())).await;
    let idle = meter.take();
    until("the renewals", async || renewed.load(Ordering::Relaxed) >= count).await?;
    let seconds = clock::now().since(due_at).as_secs_f64();
    until("the callbacks", async || sandbox.stripe.traffic().unsent == 0).await?;
    sleep(Duration::from_secs(2)).await;

    let charges = sandbox.stripe.charges();
    let orders: BTreeSet<_> = charges.iter().map(|charge| &charge.reference).collect();
    ensure!(
        charges.len() == count + 1 && orders.len() == count + 1,
        "{} charges for {count} renewals",
        charges.len() - 1
    );
    let times = called.lock().expect("nothing panics under this lock").clone();
    let in_second = |index: usize| times[index..].partition_point(|time| *time - times[index] < Duration::from_secs(1));
    let used = meter.take();
    let each = |name: &str| used.get(name).copied().unwrap_or_default() / count as f64;
    println!("Write units for each of {count} renewals, by what was written together:");
    for name in used.keys().filter(|name| name.starts_with("wrote ") && each(name) >= 0.05) {
        println!("{:>8.1}  {name}", each(name));
    }
    Ok(vec![
        ("Seconds until the last webhook", seconds),
        ("Peak memory of the gateway, MB", gateway.peak_megabytes().context("no peak")?),
        ("Most calls in one second", (0..times.len()).map(in_second).max().unwrap_or_default() as f64),
        ("Calls for a renewal", times.len() as f64 / count as f64),
        ("Write units while none is due", idle.get("write units").copied().unwrap_or_default()),
        ("Write units for a renewal", each("write units")),
        ("Read units for a renewal", each("read units")),
        ("Canceled commits for a renewal", each("canceled")),
    ])
}

fn main() -> anyhow::Result<()> {
    let small = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(SMALL);
    // Each has runtimes of its own, so that its engines stop when it ends.
    let run = |count| Runtime::new()?.block_on(measure(count, Runtime::new()?.handle()));
    let (few, many) = (run(small)?, run(10 * small)?);
    println!("{:<36}{small:>10}{:>10}{:>8}", format!("At {CHARGES_PER_SECOND} charges a second"), 10 * small, "ratio");
    for ((name, few), (_, many)) in few.into_iter().zip(many) {
        println!("{name:<36}{few:>10.1}{many:>10.1}{:>8.2}", many / few);
    }
    Ok(())
}
