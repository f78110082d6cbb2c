//! `cargo bench --bench scale`: reconciliation, the lists, the overview and a report, with 10,000 paid orders and with 100,000.
//!
//! The gateway is a process of its own, so that its peak memory leaves out the engines and the simulator. Linux only.

#![expect(clippy::float_arithmetic, reason = "these are times and sizes, not money")]

#[path = "../bulk.rs"]
mod bulk;
mod process;
mod times;

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use paylatch::dev::{
    local::{Port, Storage, engines},
    sandbox::{ADMIN_TOKEN, Keys, Sandbox},
};
use paylatch_domain::model::*;
use paylatch_sandbox::{Act, Simulator, http_client, wechatpay::Transaction};
use process::Process;
use serde_json::{Value, json};

/// A number given as an argument takes its place.
const SMALL: usize = 10_000;
const LOOKS: usize = 31;
const SLOW_LOOKS: usize = 5;
const PHASES: [&str; 4] =
    ["  fetching and storing, s", "  matching rows, s", "  checking the ledger, s", "  the rest, s"];
const TICKS_A_SECOND: f64 = 100.0;

type Figures = Vec<(&'static str, f64)>;

impl Process {
    fn start(url: &str, arguments: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paylatch"));
        command.env_clear().env("PAYLATCH_URL", url).env("PAYLATCH_ADMIN_TOKEN", ADMIN_TOKEN).args(arguments);
        Ok(Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }

    /// Gives its seconds and its peak memory. `reconcile` ends by itself within its timeout.
    async fn finish(mut self) -> anyhow::Result<(f64, f64)> {
        let (started, mut peak) = (Instant::now(), 0.0);
        while self.0.try_wait()?.is_none() {
            peak = self.peak_megabytes().unwrap_or(peak);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        ensure!(self.0.wait()?.success(), "the command failed");
        Ok((started.elapsed().as_secs_f64(), peak))
    }
}

async fn get(url: &str, path: &str) -> anyhow::Result<Value> {
    let reply = http_client().get(format!("{url}{path}")).bearer_auth(ADMIN_TOKEN).send().await?.error_for_status()?;
    Ok(serde_json::from_slice::<Value>(&reply.bytes().await?)?["data"].take())
}

/// The whole of the month's report, as the command gets it.
async fn report(url: &str, day: Day, size: usize) -> anyhow::Result<()> {
    let (first, last) = day.whole_month();
    let (mut cursor, mut payments) = (Some(String::new()), 0);
    while let Some(after) = cursor {
        let query = [("from", first.to_string()), ("to", last.to_string()), ("cursor", after)];
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let part = get(url, &format!("/api/v2/admin/report?time_zone=Asia/Shanghai&{query}")).await?;
        payments += part["products"][0]["payments"].as_u64().unwrap_or(0);
        cursor = part["next_cursor"].as_str().map(str::to_owned);
    }
    ensure!(payments >= size as u64, "the report has only {payments} payments");
    Ok(())
}

async fn overview(url: &str) -> anyhow::Result<()> {
    http_client().get(format!("{url}/admin")).bearer_auth(ADMIN_TOKEN).send().await?.error_for_status()?;
    Ok(())
}

/// Pays one order through the gateway, and gives it as stored.
async fn sell_one(url: &str, sandbox: &Sandbox, storage: &Storage) -> anyhow::Result<(Order, Entry)> {
    let body = json!({ "sku": "pro_year", "method": "wechatpay" }).to_string();
    for _ in 0..100 {
        let request = http_client().post(format!("{url}/api/v2/orders")).header("content-type", "application/json");
        if request.body(body.clone()).send().await.is_ok() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let wechat = &sandbox.wechatpay;
    let sale = wechat.sales().pop().context("no order was opened")?;
    wechat.send(&wechat.act(&sale.id, Act::Pay, sale.amount).context("it cannot be paid")?[0]).await;
    let id = wechat.books().transactions[0].paid.clone().context("it is unpaid")?.0;
    let key = ClaimKey::attempt(&"wechatpay".parse()?, &id.parse()?);
    let entry: Entry = storage.table.record(&key).await?.context("it has no entry")?;
    Ok((storage.table.record(entry.order_no.as_ref().context("no order")?).await?.context("no order")?, entry))
}

/// Copies the sale straight into the table and the simulator, evenly over `day`.
async fn fill(
    sandbox: &Sandbox,
    storage: &Storage,
    sold: &(Order, Entry),
    day: Day,
    size: usize,
) -> anyhow::Result<()> {
    let ((order, entry), start, model) =
        (sold, day.times(8).start.0, sandbox.wechatpay.books().transactions[0].clone());
    let (prefix, _) = order.no.as_str().split_at(order.no.as_str().len() - 6);
    let mut items = Vec::<Item>::new();
    for index in 0..size {
        let (at, id) = (Timestamp(start + 5000 + (index * (86_000_000 / size)) as i64), format!("42{index:025}1"));
        let (no, key): (OrderNo, _) =
            (format!("{prefix}{index:06}").parse()?, ClaimKey::attempt(&entry.source.channel, &id.parse()?));
        items.extend([
            Order { no: no.clone(), created_at: at, ..order.clone() }.into(),
            Entry { key, at, order_no: Some(no), provider_ref: id.clone(), ..entry.clone() }.into(),
        ]);
        sandbox.wechatpay.books().transactions.push(Transaction { paid: Some((id, at.0)), ..model.clone() });
    }
    bulk::store(&storage.table, items).await
}

async fn median_ms<T>(looks: usize, look: impl AsyncFn() -> anyhow::Result<T>) -> anyhow::Result<f64> {
    let mut times = Vec::new();
    for _ in 0..looks {
        let started = Instant::now();
        look().await?;
        times.push(started.elapsed());
    }
    Ok(times::percentile_ms(&times, 50))
}

/// Adds up how long the reconciliation is seen in each phase, for as long as it is polled.
async fn time_phases(storage: &Storage, id: DayKey, phases: &mut [(&str, f64)]) -> anyhow::Result<()> {
    loop {
        let started = Instant::now();
        tokio::time::sleep(Duration::from_millis(50)).await;
        let place = match storage.table.record::<Reconciliation>(&id).await?.map(|check| check.phase) {
            Some(Phase::Fetching(_)) => 0,
            Some(Phase::Matching(..) | Phase::Judging(..)) => 1,
            Some(Phase::Checking(..)) => 2,
            _ => 3,
        };
        phases[place].1 += started.elapsed().as_secs_f64();
    }
}

/// Of all the process's threads.
fn cpu_seconds(process: u32) -> anyhow::Result<f64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let user_and_system = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    Ok(user_and_system.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

async fn measure(folder: &Path, size: usize) -> anyhow::Result<Figures> {
    let (port, url) = (Port::bind(0).await?, Port::bind(0).await?.url);
    let sandbox = Sandbox::new(&port.url, &url, &Keys::generate());
    port.serve(sandbox.router.clone());
    let (dynamodb, sqs) = (engines::dynamodb(None).await?, engines::sqs().await?);
    let storage = Storage::prepare(&dynamodb, &sqs).await?;
    let [config, bill] = ["paylatch.toml", "bill.csv"].map(|name| folder.join(name).display().to_string());
    std::fs::write(&config, &sandbox.config)?;
    let port = url.rsplit(':').next().context("no port")?;
    let gateway = Process::start(
        &url,
        &["dev", "--port", port, "--config", &config, "--dynamodb-url", &dynamodb, "--sqs-url", &sqs],
    )?;

    let sold = sell_one(&url, &sandbox, &storage).await?;
    let day = Day::of(sold.1.at, 8).plus(-2);
    fill(&sandbox, &storage, &sold, day, size).await?;
    let (date, account) = (day.to_string(), "wechatpay-sandbox");
    let mut figures = Vec::new();
    std::fs::write(&bill, sandbox.wechatpay.books().bill(&date).context("no bill")?)?;
    for (name, source) in [("reconcile --date, s", ["--date", &date]), ("reconcile --file, s", ["--file", &bill])] {
        let arguments = [&["reconcile", "--account", account], &source[..]].concat();
        let cpu_before = [cpu_seconds(gateway.0.id())?, cpu_seconds(std::process::id())?];
        let mut phases = PHASES.map(|phase| (phase, 0.0));
        let (seconds, peak) = tokio::select! {
            finished = Process::start(&url, &arguments)?.finish() => finished?,
            Err(error) = time_phases(&storage, Reconciliation::id(&account.parse()?, day), &mut phases) => return Err(error),
        };
        let check = get(&url, &format!("/api/v2/admin/reconciliations/{account}/{date}")).await?;
        ensure!(check["matched"] == size, "not every row matched: {check}");
        figures.push((name, seconds));
        figures.extend(phases);
        figures.extend([
            ("  the gateway's CPU, s", cpu_seconds(gateway.0.id())? - cpu_before[0]),
            ("  the engines' CPU, s", cpu_seconds(std::process::id())? - cpu_before[1]),
            ("  the command's peak, MB", peak),
        ]);
    }
    figures.extend([
        ("a month's report, ms", median_ms(SLOW_LOOKS, async || report(&url, day, size).await).await?),
        ("the overview, ms", median_ms(SLOW_LOOKS, async || overview(&url).await).await?),
    ]);
    figures.push(("the gateway's peak, MB", gateway.peak_megabytes().context("no /proc")?));
    for (name, path) in [("a page of orders, ms", "orders?limit=50"), ("a page of the ledger, ms", "ledger?limit=50")] {
        figures.push((name, median_ms(LOOKS, async || get(&url, &format!("/api/v2/admin/{path}")).await).await?));
    }
    Ok(figures)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (folder, size) = (tempfile::tempdir()?, std::env::args().find_map(|given| given.parse().ok()).unwrap_or(SMALL));
    let (small, large) = (measure(folder.path(), size).await?, measure(folder.path(), size * 10).await?);
    println!("{:<28}{:>10}{:>10}{:>8}", "", size, size * 10, "ratio");
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        println!("{name:<28}{small:>10.2}{large:>10.2}{:>8.2}", large / small);
    }
    Ok(())
}
