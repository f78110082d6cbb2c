//! The functions against the floor. The two take turns, so that the machine's noise falls on both.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use aws_sdk_dynamodb::{Client, types::AttributeValue};
use futures::{StreamExt, TryStreamExt, stream};
use paylatch::dev::local::NAME;
use paylatch_domain::model::{Order, Record, billing::Subscription};
use paylatch_sandbox::clink::Try;
use serde_json::{Value, json};

use crate::{
    report::{Bar, ratio},
    runtime::{Function, request},
    stack::{LEAN_FLOOR, Placed, Stack, as_shop, new_order, settle},
    times::percentile_ms,
};

const COLD_STARTS: usize = 31;
const WARM_UP_ORDERS: usize = 30;
const WARM_ORDERS: usize = 1000;
const WEBHOOKS: usize = 300;
const QUERIES: usize = 2000;
const PROCESSES: usize = 8;
const ROUNDS: usize = 6;
const ORDERS_A_ROUND: usize = 250;

/// The three callbacks of a payment, for `intake` and for the floor.
struct Payment {
    ours: Vec<Value>,
    floors: Vec<Value>,
}

/// Places orders, and gives the floor a copy of each, so that both read and write as many bytes.
async fn payments(stack: &Stack, count: usize) -> anyhow::Result<Vec<Payment>> {
    let (orders, mut payments) = (stack.function("orders", 1).await?, Vec::new());
    let client = Client::new(&paylatch_store::loopback(&stack.dynamodb));
    for _ in 0..count {
        let placed = stack.place(&orders).await?;
        let order: Order = stack.storage.table.record(&placed.no).await?.context("no order")?;
        let put =
            client.put_item().table_name(NAME).item("pk", AttributeValue::S(format!("floor-order#/{}", order.no)));
        let put = put.item("doc", AttributeValue::S(serde_json::to_string(&order)?));
        put.item("version", AttributeValue::N("1".into())).send().await?;

        let ours = stack.callbacks(&placed, Try::Pay)?;
        let mut floors = ours.clone();
        floors.iter_mut().for_each(|event| event["rawPath"] = format!("/{}/{}", order.no, fastrand::u64(..)).into());
        payments.push(Payment { ours, floors });
    }
    Ok(payments)
}

/// From exec to the first answer.
async fn cold_start(stack: &Stack, name: &'static str, event: &Value) -> anyhow::Result<Duration> {
    let (mut function, started) = (stack.function(name, 0).await?, Instant::now());
    function.start()?;
    function.ask(event).await?;
    Ok(started.elapsed())
}

pub async fn cold() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let [mut intake, mut orders, mut floor, mut node, mut lean] = [const { Vec::new() }; 5];
    for Payment { ours, floors } in payments(&stack, COLD_STARTS).await? {
        floor.push(cold_start(&stack, "floor", &floors[0]).await?);
        intake.push(cold_start(&stack, "intake", &ours[0]).await?);
        orders.push(cold_start(&stack, "orders", &new_order()).await?);
        node.push(cold_start(&stack, "floor in Node", &floors[1]).await?);
        lean.push(cold_start(&stack, LEAN_FLOOR, &floors[2]).await?);
    }
    let [intake, orders, floor, node, lean] =
        [intake, orders, floor, node, lean].map(|times| percentile_ms(&times, 50));
    for (name, ours, bar) in [("intake", intake, 1.3), ("orders", orders, 1.7)] {
        ratio(&format!("Cold start of {name} against the floor, ms"), ours, floor, Bar::AtMost(1.5));
        ratio(&format!("  against the {LEAN_FLOOR}, ms"), ours, lean, Bar::AtMost(bar));
        ratio(&format!("Cold start of the floor in Node against {name}, ms"), node, ours, Bar::AtLeast(5.0));
    }
    Ok(())
}

pub async fn warm() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let (intake, floor) = (stack.function("intake", 1).await?, stack.function("floor", 1).await?);
    let (mut ours, mut floors) = (Vec::new(), Vec::new());
    for payment in payments(&stack, WARM_UP_ORDERS + WARM_ORDERS).await? {
        for (our_event, floor_event) in payment.ours.iter().zip(&payment.floors) {
            ours.push(settle(&intake, our_event).await?);
            floors.push(floor.ask(floor_event).await?.1);
        }
    }
    let each_ms = |total: Duration| total.as_secs_f64() * 1000.0 / ours.len() as f64;
    let (our_cpu, floor_cpu) = (each_ms(intake.cpu_time()?), each_ms(floor.cpu_time()?));
    let (our_wait, floor_wait) = (each_ms(ours.iter().sum()) - our_cpu, each_ms(floors.iter().sum()) - floor_cpu);
    let (ours, floors) = (&ours[3 * WARM_UP_ORDERS..], &floors[3 * WARM_UP_ORDERS..]);
    for (percent, bar) in [(50, 1.25), (99, 1.3)] {
        let name = format!("Warm callback against the floor, p{percent} ms");
        ratio(&name, percentile_ms(ours, percent), percentile_ms(floors, percent), Bar::AtMost(bar));
    }
    for (place, kind) in ["order.created", "order.succeeded", "session.complete"].into_iter().enumerate() {
        let median = |times: &[Duration]| percentile_ms(&Vec::from_iter(times[place..].iter().step_by(3).copied()), 50);
        ratio(&format!("  {kind} alone, p50 ms"), median(ours), median(floors), Bar::None);
    }
    ratio("  the function's CPU time, mean ms", our_cpu, floor_cpu, Bar::None);
    ratio("  the rest, mostly the engines, mean ms", our_wait, floor_wait, Bar::None);
    Ok(())
}

/// An order's callbacks go in turn, and as many orders at once as there are processes.
async fn seconds_for(function: &Function, orders: impl Iterator<Item = &Vec<Value>>) -> anyhow::Result<f64> {
    let started = Instant::now();
    let send = async |callbacks: &Vec<Value>| {
        for callback in callbacks {
            function.ask(callback).await?;
        }
        anyhow::Ok(())
    };
    stream::iter(orders).map(send).buffer_unordered(PROCESSES).try_collect::<()>().await?;
    Ok(started.elapsed().as_secs_f64())
}

pub async fn throughput() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let (intake, floor) = (stack.function("intake", PROCESSES).await?, stack.function("floor", PROCESSES).await?);
    let (mut ours, mut floors) = (Vec::new(), Vec::new());
    for round in payments(&stack, (1 + ROUNDS) * ORDERS_A_ROUND).await?.chunks(ORDERS_A_ROUND) {
        ours.push(seconds_for(&intake, round.iter().map(|payment| &payment.ours)).await?);
        floors.push(seconds_for(&floor, round.iter().map(|payment| &payment.floors)).await?);
    }
    // The first round warms the processes.
    let rate = |seconds: &[f64]| (3 * ROUNDS * ORDERS_A_ROUND) as f64 / seconds[1..].iter().sum::<f64>();
    ratio("Callbacks a second against the floor", rate(&ours), rate(&floors), Bar::AtLeast(0.8));
    Ok(())
}

/// From the callback that pays an order until its webhook reaches the shop, through the queue and the worker.
pub async fn webhook() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let (intake, worker) = (stack.function("intake", 1).await?, stack.function("worker", 1).await?);
    let floor = stack.function("floor", 1).await?;
    let (mut ours, mut floors) = (Vec::new(), Vec::new());
    for payment in payments(&stack, WARM_UP_ORDERS + WEBHOOKS).await? {
        // As on Lambda, the queue is already being polled when the message comes.
        let pay = async {
            settle(&intake, &payment.ours[0]).await?;
            let started = Instant::now();
            settle(&intake, &payment.ours[1]).await.map(|_| started)
        };
        let (messages, started) = tokio::try_join!(stack.feed(&worker), pay)?;
        ensure!(messages == 1, "a payment led to {messages} messages");
        ours.push(stack.webhooks.lock().await.try_recv().context("no webhook came")? - started);
        floors.push(floor.ask(&payment.floors[1]).await?.1);
    }
    let [ours, floors] = [ours, floors].map(|times| percentile_ms(&times[WARM_UP_ORDERS..], 50));
    ratio("A paying callback to its webhook, against the floor, p50 ms", ours, floors, Bar::AtMost(4.0));
    Ok(())
}

/// For a customer with one subscription, against a function that only reads that subscription's row.
pub async fn entitlements() -> anyhow::Result<()> {
    let stack = Stack::start().await?;
    let (orders, intake) = (stack.function("orders", 1).await?, stack.function("intake", 1).await?);
    let bare = stack.function("bare-read", 1).await?;
    let signup = json!({ "plan": "pro_month", "method": "clink", "trial": false, "customer": { "id": "c1" } });
    let created = orders.ask(&as_shop("POST", "/api/v2/subscriptions", &signup.to_string())).await?.0["data"].take();
    for callback in stack.callbacks(&Placed::from_reply(&created)?, Try::Pay)? {
        settle(&intake, &callback).await?;
    }
    let no = created["subscription_no"].as_str().context("no subscription")?.parse()?;
    let row = Subscription::key_of(&no);
    let (query, read) =
        (as_shop("GET", "/api/v2/entitlements?customer_id=c1", ""), request("POST", "/", &[], &row.to_string()));

    let (mut ours, mut floors) = (Vec::new(), Vec::new());
    for _ in 0..QUERIES {
        let (answer, took) = orders.ask(&query).await?;
        ensure!(answer.to_string().contains("pro_month"), "the customer has no plan: {answer}");
        ours.push(took);
        floors.push(bare.ask(&read).await?.1);
    }
    let [ours, floors] = [ours, floors].map(|times| percentile_ms(&times, 50));
    ratio("An entitlement query against one bare GetItem, p50 ms", ours, floors, Bar::AtMost(2.2));
    Ok(())
}
