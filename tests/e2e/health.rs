//! The sweeper's readings, which the alarms watch, and a sweep of more than one round.

use std::collections::BTreeSet;

use paylatch_domain::model::*;
use paylatch_gateway::runtime::{
    clock,
    metrics::{self, Metric},
};

use crate::{bulk, rig::*};

async fn readings(rig: &Rig) -> Value {
    json!(paylatch_sweeper::handle(&rig.deployment).await.unwrap())
}

/// Stores tasks that began, and fell due, so long ago.
async fn owe(rig: &Rig, ago: Duration, works: impl IntoIterator<Item = Work>) {
    let since = clock::now() - ago;
    let task = |work| Task::new(work, since, since).into();
    bulk::store(&rig.storage.table, works.into_iter().map(task)).await.unwrap();
}

fn expiry(number: usize) -> Work {
    Work::ExpireOrder { order_no: format!("pl_{number}").parse().unwrap() }
}

#[tokio::test]
async fn a_healthy_gateway_reads_zero() {
    let rig = Rig::start().await;
    assert!(rig.run(&rig.paid_order().await.delivery()).await);
    let zero = json!({ "rung": 0, "overdue_seconds": 0, "open_cases": 0, "failed_tasks": 0, "unsent_alert_seconds": 0, "outages": 0 });
    assert_eq!(readings(&rig).await, zero);
}

#[tokio::test]
async fn a_case_counts_until_it_is_resolved_though_its_commit_was_never_confirmed() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({ "method": "fake" })).await;
    rig.dynamodb.inject_when(usize::MAX, Call::is_commit, Fault::LoseReply);
    rig.api.fake_callback(&order.session, "succeeded", 1, "USDT").await;
    rig.dynamodb.heal();
    has(&readings(&rig).await, json!({ "open_cases": 1, "failed_tasks": 0 }));
    let key = rig.api.all("cases").await[0]["key"].take();
    rig.api.operate("cases/resolve", json!({ "key": key, "action": "dismiss", "note": "n" })).await.data();
    has(&readings(&rig).await, json!({ "open_cases": 0 }));
}

#[tokio::test]
async fn a_task_that_runs_out_of_tries_counts_whether_or_not_its_page_has_gone() {
    let rig = Rig::with(&[("max_tries = 84", "max_tries = 1")]).await;
    rig.receiver.answer("shop", 500, "");
    let delivery = rig.paid_order().await.delivery();
    for task in [delivery.clone(), format!("page:{delivery}:0")] {
        assert!(rig.run(&task).await);
        has(&readings(&rig).await, json!({ "failed_tasks": 1 }));
    }
    assert_eq!(rig.receiver.posts("pager").len(), 1);
}

#[tokio::test]
async fn the_oldest_task_and_the_oldest_alert_are_timed_apart() {
    let rig = Rig::start().await;
    owe(&rig, Duration::from_hours(5), [expiry(1)]).await;
    let page = Work::Page { task: expiry(2).key(), round: 0, context: Evidence::default() };
    owe(&rig, Duration::from_hours(2), [page]).await;
    let read = readings(&rig).await;
    let hours = |name: &str| read[name].as_u64().unwrap() / 3600;
    assert_eq!((hours("overdue_seconds"), hours("unsent_alert_seconds"), &read["failed_tasks"]), (5, 2, &json!(0)));
    assert_eq!(list(&rig.api.all("tasks?status=pending").await).len(), 2);
}

#[tokio::test]
async fn a_backlog_all_due_at_one_moment_is_rung_once_each() {
    let rig = Rig::start().await;
    owe(&rig, Duration::from_secs(1), (0..4200).map(expiry)).await;
    rig.sqs.inject(|_| Fault::Swallow);
    rig.sqs.take_calls();
    assert_eq!(readings(&rig).await["rung"], 4200);
    assert!(rig.dynamodb.take_calls().iter().any(|call| call.body["ExclusiveStartKey"].is_object()));
    let entries = rig.sqs.take_calls().into_iter().flat_map(|call| list(&call.body["Entries"]).to_vec());
    assert_eq!(entries.map(|entry| entry["MessageBody"].to_string()).collect::<BTreeSet<_>>().len(), 4200);
}

#[tokio::test]
async fn a_sweep_that_cannot_take_its_readings_still_rings_and_then_fails() {
    let rig = Rig::start().await;
    owe(&rig, Duration::from_secs(1), [expiry(1)]).await;
    rig.sqs.take_calls();
    rig.dynamodb.inject_when(usize::MAX, |call| call.body["IndexName"] == "shelf", Fault::Down);
    assert!(paylatch_sweeper::handle(&rig.deployment).await.is_err());
    assert_eq!(rig.sqs.take_calls().len(), 1);
}

#[test]
fn metrics_are_in_the_embedded_format() {
    let metrics = json!([{ "Name": "OpenCases", "Unit": "Count" }, { "Name": "OverdueSeconds", "Unit": "Seconds" }]);
    let directive = json!({ "Namespace": "paylatch", "Dimensions": [["Stack"]], "Metrics": metrics });
    assert_eq!(
        metrics::line("prod", Timestamp(5), &[(Metric::OpenCases, 2), (Metric::OverdueSeconds, 0)]),
        json!({ "_aws": { "Timestamp": 5, "CloudWatchMetrics": [directive] }, "Stack": "prod", "OpenCases": 2, "OverdueSeconds": 0 })
    );
}
