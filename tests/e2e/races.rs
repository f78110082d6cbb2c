//! Commits that meet each other, or that DynamoDB refuses or leaves in doubt.

use crate::rig::*;

async fn send_all(rig: &Rig, events: &[Value]) -> Vec<String> {
    join_all(events.iter().map(|event| rig.send(event))).await
}

/// Runs the worker until no event waits, for those that were set aside.
async fn settle(rig: &Rig) {
    rig.work();
    eventually("no waiting events", async || (rig.api.all("events?status=pending").await == json!([])).then_some(()))
        .await;
}

/// Holds back the first two reads, so that two requests have both read before either commits.
fn line_up_two_requests(rig: &Rig) {
    rig.dynamodb.take_calls();
    rig.dynamodb.inject_when(2, |call| call.operation == "GetItem", Fault::SlowReply(Duration::from_millis(500)));
}

/// Asserts that two commits tried to write an item with this prefix, and expected to find it in the same state.
#[track_caller]
fn assert_raced_for(rig: &Rig, prefix: &str) {
    let calls = rig.dynamodb.take_calls();
    let commits = calls.iter().filter(|call| call.is_commit());
    let puts = commits.flat_map(|call| call.puts());
    let puts = puts.filter(|put| put["Item"]["pk"]["S"].as_str().is_some_and(|key| key.starts_with(prefix)));
    let expected: Vec<_> = puts.map(|put| (&put["Item"]["pk"], &put["ExpressionAttributeValues"])).collect();
    let has_rival = |(place, one)| expected[..place].contains(one);
    assert!(expected.iter().enumerate().any(has_rival), "no two commits raced for {prefix}");
}

#[tokio::test]
async fn the_same_event_many_times_at_once_has_its_effect_once() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    line_up_two_requests(&rig);
    let results = send_all(&rig, &vec![rig.success(&order); 12]).await;
    assert_raced_for(&rig, "event#");
    assert!(results.iter().filter(|result| *result == "processed").count() <= 1, "{results:?}");
    settle(&rig).await;
    rig.fulfilled(&order).await;
    assert_eq!((list(&rig.api.file(&order).await["events"]).len(), rig.receiver.posts("shop").len()), (1, 1));
}

#[tokio::test]
async fn sixty_four_callbacks_at_once_on_one_order_are_all_acknowledged_and_pay_once() {
    let rig = Rig::with(&[
        (r#"retry_base = "20ms""#, r#"retry_base = "1s""#),
        (r#"retry_cap = "200ms""#, r#"retry_cap = "5s""#),
        (r#"sweep_every = "200ms""#, r#"sweep_every = "10s""#),
        ("\"60s\"", "\"10s\""),
    ])
    .await;
    let order = rig.api.order(json!({})).await;
    let mut events: Vec<_> = (0..7).flat_map(|_| rig.try_to_pay(&order, Try::Decline)).collect();
    events.extend(rig.try_to_pay(&order, Try::Pay).into_iter().take(2));
    let mut events: Vec<_> = events.iter().flat_map(|event| [(); 4].map(|()| altered(event, json!({})))).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut events);
    line_up_two_requests(&rig);
    // Like Clink, it sends again whatever an overloaded machine could not store.
    events.iter().for_each(|event| rig.clink.dispatch(vec![event.clone()]));
    eventually("every acknowledgement", async || (rig.clink.traffic().unsent == 0).then_some(())).await;
    assert_raced_for(&rig, "order#");
    settle(&rig).await;
    rig.fulfilled(&order).await;
    let file = rig.api.file(&order).await;
    assert_eq!((list(&file["events"]).len(), list(&file["sessions"][0]["attempts"]).len()), (64, 8));
    assert_eq!((&file["cases"], &rig.api.task(&order, "deliver").await["status"]), (&json!([]), &json!("succeeded")));
}

#[tokio::test]
async fn two_orders_that_claim_one_attempt_at_once_get_one_payment_and_one_case() {
    let rig = Rig::start().await;
    let orders = [rig.api.order(json!({})).await, rig.api.order(json!({})).await];
    let events = orders.each_ref().map(|order| altered(&rig.success(order), json!({ "orderId": "contested" })));
    line_up_two_requests(&rig);
    send_all(&rig, &events).await;
    assert_raced_for(&rig, "claim#");
    settle(&rig).await;
    let mut files = join_all(orders.iter().map(|order| rig.api.file(order))).await;
    files.sort_by_key(|file| file["status"].to_string());
    let outcome = |file: &Value| {
        json!([file["status"], column(&file["cases"], "reason"), list(&file["sessions"][0]["attempts"]).len()])
    };
    assert_eq!(
        [outcome(&files[0]), outcome(&files[1])],
        [json!(["paid", [], 1]), json!(["pending", ["owned_elsewhere"], 0])]
    );
}

#[tokio::test]
async fn two_events_that_bring_one_new_attempt_at_once_make_no_case() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    line_up_two_requests(&rig);
    send_all(&rig, &rig.try_to_pay(&order, Try::Pay)[..2]).await;
    assert_raced_for(&rig, "order#");
    settle(&rig).await;
    has(&rig.api.file(&order).await, json!({ "status": "paid", "cases": [] }));
}

#[tokio::test]
async fn a_callback_that_beats_the_stored_session_waits_and_then_settles() {
    let rig = Rig::start().await;
    // The commit of the channel's answer is turned away until the callback has been answered.
    rig.dynamodb.inject_when(usize::MAX, |call| call.commits("opened"), Fault::Cancel("TransactionConflict"));
    let early = async {
        let session = eventually("the checkout", async || {
            rig.clink.books().checkouts.first().map(|checkout| checkout.id.clone())
        })
        .await;
        let result = rig.send(&rig.success(&Created { no: String::new(), session })).await;
        rig.dynamodb.heal();
        result
    };
    let (order, result) = tokio::join!(rig.api.order(json!({})), early);
    assert_eq!(result, "deferred");
    settle(&rig).await;
    has(&rig.api.file(&order).await, json!({ "status": "paid", "cases": [] }));
}

#[tokio::test]
async fn conflicts_and_throttles_are_retried_and_an_order_too_busy_has_its_callback_set_aside() {
    let rig = Rig::start().await;
    for fault in [Fault::Cancel("TransactionConflict"), Fault::Cancel("ThrottlingError"), Fault::Throttle] {
        let order = rig.api.order(json!({})).await;
        rig.dynamodb.inject_when(3, Call::is_commit, fault);
        assert_eq!(rig.send(&rig.success(&order)).await, "processed");
    }
    let order = rig.api.order(json!({})).await;
    rig.dynamodb.inject_when(usize::MAX, |call| call.commits("order#"), Fault::Cancel("TransactionConflict"));
    assert_eq!(rig.send(&rig.success(&order)).await, "deferred");
    assert_eq!(rig.api.view(&order).await["status"], "pending");
    rig.dynamodb.heal();
    settle(&rig).await;
    rig.fulfilled(&order).await;
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_has_its_effect_once() {
    let rig = Rig::start().await;
    // The SDK tries each call twice, so this loses every reply of every commit.
    rig.dynamodb.inject_when(usize::MAX, Call::is_commit, Fault::LoseReply);
    let request = rig.api.signed(&shop(), "/api/v2/orders", order_body(json!({}))).header("idempotency-key", "k");
    let order = answer(request).await.created();
    let order = rig.api.act(&order.no, "retry", json!({ "method": "clink" })).await.created();
    rig.send(&rig.success(&order)).await;
    assert!(rig.run(&order.delivery()).await);
    rig.api.refund(&order, "r1", 1999).await.data();
    let other = rig.api.order(json!({ "method": "fake" })).await;
    assert_eq!(rig.api.act(&other.no, "cancel", json!({})).await.data()["canceled"], true);
    rig.api.fake_callback(&other.session, "succeeded", 1, "USDT").await;
    let case = json!({ "key": rig.api.all("cases").await[0]["key"], "action": "refund", "note": "n" });
    rig.api.operate("cases/resolve", case).await.data();
    assert_eq!(rig.api.view(&order).await["refund_pending_amount_minor"], 1999);

    let file = rig.api.file(&order).await;
    assert_eq!((&file["fulfillment_status"], list(&file["sessions"]).len()), (&json!("fulfilled"), 2));
    assert_eq!((rig.clink.books().checkouts.len(), rig.receiver.posts("shop").len()), (2, 1));
}
