use paylatch_domain::{
    model::{FencingToken, TaskKey, TaskKind, TaskState},
    rules::outbox,
};
use strum::VariantArray;

use super::*;

/// Causes a task of this kind. Gives its order, the method, and what the channel holds once the task has run.
async fn bring_about(market: &Market, kind: TaskKind) -> Option<(Created, &'static str, i64)> {
    let (stripe, clink) = (&market.sandbox.stripe, &market.sandbox.clink);
    let at_stripe = async |unheard: &[Act], heard: &[Act]| {
        let order = buy(market, "stripe").await;
        unheard.iter().for_each(|what| drop(events(stripe, &order, *what)));
        for what in heard {
            act_and_wait(stripe, &order, *what).await;
        }
        order
    };
    Some(match kind {
        TaskKind::Deliver => (at_stripe(&[], &[Act::Pay]).await, "stripe", 1999),
        TaskKind::ReprocessEvent | TaskKind::QueryAttempt => {
            (at_stripe(&[Act::Pay], &[Act::Refund]).await, "stripe", 1499)
        }
        TaskKind::ReportDispute => (at_stripe(&[], &[Act::Pay, Act::Dispute]).await, "stripe", 1999),
        TaskKind::VerifyRefund => (at_stripe(&[], &[Act::Pay, Act::Refund, Act::Bounce]).await, "stripe", 1999),
        TaskKind::QueryDispute => {
            (at_stripe(&[], &[Act::Pay, Act::Dispute, Act::Lose, Act::Win]).await, "stripe", 1999)
        }
        TaskKind::PollSession => {
            let order = at_stripe(&[Act::Pay], &[]).await;
            ask_channel(market, &order).await;
            (order, "stripe", 1999)
        }
        TaskKind::CloseSession => {
            let order = at_stripe(&[], &[]).await;
            market.api.act(&order.no, "cancel", json!({})).await.data();
            (order, "stripe", 0)
        }
        TaskKind::SendRefund => {
            let order = at_stripe(&[], &[Act::Pay]).await;
            market.refund(&order, "r1", 500).await;
            (order, "stripe", 1499)
        }
        TaskKind::Reconcile => {
            let order = at_stripe(&[Act::Pay], &[]).await;
            check_today(market, "stripe").await;
            (order, "stripe", 1999)
        }
        TaskKind::ResumeTasks => {
            let order = at_stripe(&[], &[Act::Pay]).await;
            market.api.operate("tasks/retry", json!({ "system": "shop" })).await.data();
            (order, "stripe", 1999)
        }
        TaskKind::QuerySession => {
            let order = buy(market, "clink").await;
            for _ in 0..2 {
                clink.send(&events(clink, &order, Act::Decline)[1]).await;
            }
            events(clink, &order, Act::Pay);
            (order, "clink", 1999)
        }
        TaskKind::ConfirmRefund => {
            let order = paid(market, clink, "clink").await;
            act_and_wait(clink, &order, Act::Refund).await;
            (order, "clink", 1499)
        }
        TaskKind::OpenCase => {
            let order = buy(market, "clink").await;
            market.api.act(&order.no, "cancel", json!({})).await.data();
            act_and_wait(clink, &order, Act::Pay).await;
            (order, "clink", 1999)
        }
        TaskKind::QueryRefund => {
            let order = paid(market, &market.sandbox.alipay, "alipay").await;
            act_and_wait(&market.sandbox.alipay, &order, Act::Refund).await;
            (order, "alipay", 13_400)
        }
        TaskKind::WatchAccount => {
            let (order, payload) = market.buy(json!({ "method": "usdt" })).await;
            act(&market.sandbox.tron, &order, Act::Pay);
            ask_channel(market, &order).await;
            (order, "usdt", payload["amount_minor"].as_i64().unwrap())
        }
        TaskKind::DeliverSubscription | TaskKind::FetchMandate => (market.subscribe("c1").await.1, "stripe", 999),
        TaskKind::ReleaseMandate => {
            let (no, order) = market.subscribe_with_card("c1").await;
            market.api.keyed(&format!("/api/v2/subscriptions/{no}/cancel"), json!({ "when": "now" })).await.data();
            (order, "stripe", 999)
        }
        TaskKind::ChargeMandate => {
            let (no, _) = market.subscribe_with_card("c1").await;
            let change = json!({ "plan": "pro_month", "quantity": 3, "when": "now" });
            let quote = market.api.keyed(&format!("/api/v2/subscriptions/{no}/change"), change).await;
            (quote.order(), "stripe", quote.data()["amount_minor"].as_i64().unwrap())
        }
        TaskKind::ReadPurchase
        | TaskKind::FindPurchase
        | TaskKind::AcknowledgePurchase
        | TaskKind::CancelPurchase
        | TaskKind::ReadStoreRecord => unreachable!("they need a market with stores"),
        // These make no call, so they cannot fail.
        TaskKind::ExpireOrder
        | TaskKind::CloseDay
        | TaskKind::AccountForRefund
        | TaskKind::WakeEvents
        | TaskKind::RunSubscription => return None,
        // These are tried for ever.
        TaskKind::Page | TaskKind::Notify | TaskKind::WatchOutage => return None,
    })
}

/// Lets worker after worker claim the task of this kind and die, until it has failed.
async fn fail(market: &Market, kind: TaskKind) -> TaskKey {
    let tasks = market.api.all("tasks?status=pending").await;
    let task = list(&tasks).iter().find(|task| task["kind"] == kind.to_string());
    let key: TaskKey = task.unwrap_or_else(|| panic!("none in {tasks}"))["key"].as_str().unwrap().parse().unwrap();
    let gateway = market.deployment.gateway().await.unwrap();
    for token in 0..=u64::from(outbox::MAX_TRIES) {
        let Some(due_at) = gateway.task(&key).await.unwrap().due_at() else { break };
        // A poll that is on time takes no lease, and so leaves no trace of a worker that dies.
        let late = Duration::from_mins(if kind == TaskKind::PollSession && token == 0 { 3 } else { 0 });
        market.pass((due_at + late).since(market.now()));
        market.decide(|draft| outbox::claim(draft, &key, FencingToken(token))).await;
    }
    assert_eq!(gateway.task(&key).await.unwrap().state, TaskState::Failed);
    key
}

fn is_of_mirror(kind: TaskKind) -> bool {
    kind.to_string().ends_with("_purchase") || kind == TaskKind::ReadStoreRecord
}

fn kinds(of_mirror: bool) -> impl Iterator<Item = TaskKind> {
    TaskKind::VARIANTS.iter().copied().filter(move |kind| is_of_mirror(*kind) == of_mirror)
}

async fn walk_out_of(kind: TaskKind, is_dismissed: bool) {
    let edits =
        [DESK, ("[timing]", "[timing]\nlease = \"3s\""), ("name = \"shop\"", "name = \"shop\"\nmax_tries = 12")];
    let is_of_mirror = is_of_mirror(kind);
    // Each poll of a paid checkout has its mirror read afresh, so polls that outpace the readings would leave none standing.
    let for_mirror = [&edits[..], &[SLOW_RETRIES]].concat();
    let market = if is_of_mirror { mirrors::market(&for_mirror).await } else { Market::idle(&edits).await };
    join_all(["stripe", "alipay", "clink"].map(today)).await;
    let (order, method, mut held_minor, token) = if is_of_mirror {
        let (order, held_minor, token) = Box::pin(mirrors::cause_task(&market, kind)).await;
        (order, "clink", held_minor, token)
    } else {
        let Some((order, method, held_minor)) = Box::pin(bring_about(&market, kind)).await else { return };
        (order, method, held_minor, None)
    };
    let never_finishes = matches!(kind, TaskKind::WatchAccount | TaskKind::ReadStoreRecord);
    let key = fail(&market, kind).await;
    let dismiss = async || market.api.operate("tasks/dismiss", json!({ "key": key, "note": "seen" })).await;
    if is_dismissed && never_finishes {
        return assert_eq!(dismiss().await.error(), (409, "action_not_allowed"));
    }
    if is_dismissed {
        has(&dismiss().await.data(), json!({ "status": "withdrawn", "note": "seen" }));
        held_minor = match kind {
            TaskKind::SendRefund => held_minor + 500,
            TaskKind::ChargeMandate => 0,
            _ => held_minor,
        };
        // Whatever the task would have found, these find.
        if let Some(token) = token {
            mirrors::send_again(&market, &order, &token).await;
        } else {
            ask_channel(&market, &order).await;
            check_today(&market, method).await;
        }
    } else {
        market.api.operate("tasks/retry", json!({ "key": key })).await.data();
    }
    market.work();
    ends_with(&market, &order, held_minor).await;
    if !is_dismissed && !never_finishes {
        let has_succeeded =
            async || column(&market.api.all("tasks?status=succeeded").await, "key").contains(&key.as_str());
        eventually("the task to succeed", async || has_succeeded().await.then_some(())).await;
    }
}

#[test]
fn every_kind_of_failed_task_can_be_retried() {
    kinds(false).for_each(|kind| alone(kind, walk_out_of(kind, false)));
}

#[test]
fn every_kind_of_failed_task_can_be_dismissed_but_an_accounts_watcher() {
    kinds(false).for_each(|kind| alone(kind, walk_out_of(kind, true)));
}

#[test]
fn a_mirrors_failed_task_can_be_retried() {
    kinds(true).for_each(|kind| alone(kind, walk_out_of(kind, false)));
}

#[test]
fn a_mirrors_failed_task_can_be_dismissed_but_the_reader_of_a_stores_record() {
    kinds(true).for_each(|kind| alone(kind, walk_out_of(kind, true)));
}
