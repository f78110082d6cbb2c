//! No state is a dead end. From every kind of case and of failed task, the operator API leads to books that match the
//! channel. Each walk is a `match` with no wildcard, so a new kind does not compile until it has its way out.

mod cases;
mod mirrors;
mod tasks;

use crate::rig::*;

/// Each walk has a runtime of its own, so that its gateway stops when it ends.
fn alone(name: impl std::fmt::Display, walk: impl Future<Output = ()>) {
    println!("{name}");
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(Box::pin(walk));
}

async fn buy(market: &Market, method: &str) -> Created {
    market.buy(json!({ "method": method })).await.0
}

async fn paid<S: Simulator>(market: &Market, simulator: &S, method: &str) -> Created {
    let order = buy(market, method).await;
    act_and_wait(simulator, &order, Act::Pay).await;
    order
}

async fn ask_channel(market: &Market, order: &Created) {
    market.api.operate(&format!("orders/{}/query", order.no), json!({})).await.data();
}

async fn check_today(market: &Market, method: &str) {
    let day = json!({ "account": format!("{method}-sandbox"), "date": today(method).await });
    // What was booked in the last moment would be left to the next day.
    tokio::time::sleep(Duration::from_millis(5)).await;
    market.api.operate("reconciliations", day).await.data();
}

/// Waits until the ledger holds this much for the order, with no refund reserved and no task failed.
async fn ends_with(market: &Market, order: &Created, minor: i64) {
    market.holds(order, minor).await;
    eventually("the refunds to end", async || {
        (!column(&market.api.file(order).await["refunds"], "status").contains(&"pending")).then_some(())
    })
    .await;
    assert_eq!(market.api.all("tasks?status=failed").await, json!([]));
}
