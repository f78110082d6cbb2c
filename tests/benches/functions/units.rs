//! What an order uses of the things that AWS bills for.

use anyhow::ensure;
use aws_sdk_dynamodb::Client;
use paylatch::dev::local::NAME;
use paylatch_domain::model::*;
use paylatch_gateway::runtime::clock;
use paylatch_sandbox::clink::Try;
use serde_json::json;

use crate::{
    abandoned,
    meter::{Meter, Reading},
    report::{Bar, figure},
    runtime::Function,
    stack::{Stack, as_operator, settle},
};

const ORDERS: usize = 100;
const ABANDONED: usize = 20;
const READ_UNIT_KB: f64 = 4.0;

struct Meters {
    table: Meter,
    queue: Meter,
}

impl Meters {
    /// Prints what was used since the last reading, for each of `count`, and gives it.
    fn show(&self, name: &str, count: usize) -> Reading {
        let mut reading = self.table.take();
        reading.insert("messages".to_owned(), self.queue.take().get("SendMessageBatch").copied().unwrap_or_default());
        reading.values_mut().for_each(|amount| *amount /= count as f64);
        let of = |what| reading.get(what).copied().unwrap_or_default();
        let (write, index, read, messages) = (of("write units"), of("index units"), of("read units"), of("messages"));
        println!(
            "  {name:<34}{write:>6.1} write units ({index:.1} on indexes), {read:.1} read units, {messages:.2} messages"
        );
        reading
    }

    fn forget(&self) {
        drop((self.table.take(), self.queue.take()));
    }
}

pub async fn run() -> anyhow::Result<()> {
    let mut stack = Stack::start().await?;
    let meters = Meters { table: Meter::start(&stack.dynamodb).await?, queue: Meter::start(&stack.sqs).await? };
    (stack.dynamodb, stack.sqs) = (meters.table.url.clone(), meters.queue.url.clone());
    let (orders, intake) = (stack.function("orders", 1).await?, stack.function("intake", 1).await?);
    let (worker, admin) = (stack.function("worker", 1).await?, stack.function("admin", 1).await?);

    let mut placed = Vec::new();
    for _ in 0..ORDERS {
        placed.push(stack.place(&orders).await?);
    }
    let created = meters.show("Creating an order", ORDERS);
    for order in &placed {
        for callback in stack.callbacks(order, Try::Pay)? {
            settle(&intake, &callback).await?;
        }
    }
    let heard = meters.show("Its three callbacks", ORDERS);
    stack.drain(&worker).await?;
    let delivered = meters.show("Its delivery", ORDERS);
    for order in &placed {
        let order: Option<Order> = stack.storage.table.record(&order.no).await?;
        ensure!(order.is_some_and(|order| order.fulfillment() == Fulfillment::Fulfilled), "an order is not fulfilled");
    }
    let log_bytes = stack.log_bytes()?;

    let poll = async |name, order_nos: Vec<OrderNo>| {
        for no in &order_nos {
            admin.ask(&as_operator("POST", &format!("/api/v2/admin/orders/{no}/query"), "{}")).await?;
        }
        meters.forget();
        ensure!(stack.drain(&worker).await? == order_nos.len(), "not every order was polled once");
        Ok(meters.show(name, order_nos.len()))
    };
    let listed = poll("The last listing of its attempts", placed.into_iter().map(|order| order.no).collect()).await?;
    let day = json!({ "account": "clink-sandbox", "date": Day::of(clock::now(), 0).to_string() });
    admin.ask(&as_operator("POST", "/api/v2/admin/reconciliations", &day.to_string())).await?;
    stack.drain(&worker).await?;
    let checked = meters.show("Its share of the daily check", ORDERS);
    let scan = Client::new(&paylatch_store::loopback(&stack.dynamodb)).scan().table_name(NAME).consistent_read(true);
    scan.into_paginator().send().try_collect().await?;
    let stored_kb = meters.table.take()["read units"] * READ_UNIT_KB / ORDERS as f64;
    let polled = poll("One poll of an unpaid order", vec![stack.place(&orders).await?.no]).await?;
    stack.function("sweeper", 1).await?.invoke(&json!({})).await?;
    meters.show("A sweep that finds nothing", 1);
    let abandoned = abandon(&mut stack, &meters, &intake).await?;

    let steps = [created, heard, delivered, listed, checked];
    ensure!(steps.iter().all(|step| step["canceled"] == 0.0), "a canceled transaction reports no units, but is billed");
    let is_operation = |name: &str| name.starts_with(char::is_uppercase);
    let calls: f64 = steps[1].iter().filter(|(name, _)| is_operation(name)).map(|(_, calls)| calls).sum();
    figure("DynamoDB calls for a usual callback", calls / 3.0, Bar::AtMost(2.0));
    let written = |steps: &[Reading]| steps.iter().map(|step| step["write units"]).sum();
    figure("Write units for a paid order, all in", written(&steps), Bar::AtMost(67.0));
    figure("  for a poll that finds nothing", polled["write units"], Bar::AtMost(4.0));
    figure("  for an abandoned order, all in", abandoned["write units"], Bar::AtMost(80.0));
    figure("Logged for a paid order, KB", log_bytes as f64 / 1024.0 / ORDERS as f64, Bar::None);
    figure("Stored for a paid order, KB", stored_kb, Bar::None);
    Ok(())
}

/// Places orders with the first poll at its default time, and follows each to its end.
async fn abandon(stack: &mut Stack, meters: &Meters, intake: &Function) -> anyhow::Result<Reading> {
    stack.poll_after(Timing::default().poll_after).await?;
    let orders = stack.function("orders", 1).await?;
    meters.forget();
    let mut runs = 0;
    for _ in 0..ABANDONED {
        runs += abandoned::follow(stack, intake, &stack.place(&orders).await?).await?;
    }
    let name = format!("An abandoned order, in {:.1} runs", runs as f64 / ABANDONED as f64);
    Ok(meters.show(&name, ABANDONED))
}
