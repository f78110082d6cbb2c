//! 64 callbacks at once on one order, each in a process of its own, as Lambda would run them.

use anyhow::ensure;
use futures::future::{join_all, try_join_all};
use paylatch_sandbox::clink::Try;
use serde_json::{Value, json};

use crate::{
    report::{Bar, figure},
    runtime::request,
    stack::{Stack, as_operator},
    times::percentile_ms,
};

const CALLBACKS: usize = 64;
const MAX_SWEEPS: usize = 30;

pub async fn run() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let (orders, intake) = (stack.function("orders", 1).await?, stack.function("intake", CALLBACKS).await?);
    let (worker, sweeper) = (stack.function("worker", 1).await?, stack.function("sweeper", 1).await?);
    let (admin, order) = (stack.function("admin", 1).await?, stack.place(&orders).await?);
    let unsigned = request("POST", "/api/v2/callback/clink", &[], "{}");
    try_join_all((0..CALLBACKS).map(|_| intake.invoke(&unsigned))).await?;

    // 31 declined cards and a good one, with two callbacks each.
    let mut callbacks = Vec::new();
    for outcome in [Try::Decline; CALLBACKS / 2 - 1].into_iter().chain([Try::Pay]) {
        callbacks.extend(stack.callbacks(&order, outcome)?.into_iter().take(2));
    }
    fastrand::Rng::with_seed(1).shuffle(&mut callbacks);
    let answers = join_all(callbacks.iter().map(|callback| intake.ask(callback))).await;
    let times: Vec<_> = answers.iter().flatten().map(|(_, took)| *took).collect();
    figure("Acknowledged, of 64 callbacks at once on one order", times.len() as f64, Bar::AtLeast(CALLBACKS as f64));
    figure("  the slowest, ms", percentile_ms(&times, 99), Bar::None);

    let look = async |path: &str| {
        anyhow::Ok(admin.ask(&as_operator("GET", &format!("/api/v2/admin/{path}"), "")).await?.0["data"].take())
    };
    for _ in 0..MAX_SWEEPS {
        sweeper.invoke(&json!({})).await?;
        stack.drain(&worker).await?;
        if look("events?status=pending").await? == json!([]) {
            break;
        }
    }
    let file = look(&format!("orders/{}", order.no)).await?;
    let count = |list: &str, field: &str, value: &str| {
        file[list].as_array().into_iter().flatten().filter(|entry: &&Value| entry[field] == value).count()
    };
    let found = json!([
        file["fulfillment_status"],
        file["cases"],
        count("events", "status", "processed"),
        count("tasks", "kind", "deliver")
    ]);
    ensure!(found == json!(["fulfilled", [], CALLBACKS, 1]), "the order is wrong: {found}");
    println!("  the order is paid and delivered once, with every event closed and no case");
    Ok(())
}
