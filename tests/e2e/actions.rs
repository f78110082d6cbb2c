//! What an operator can do.

use crate::rig::*;

async fn paid_after_cancel(rig: &Rig) -> (Created, Value) {
    let order = rig.api.order(json!({})).await;
    rig.api.act(&order.no, "cancel", json!({})).await.data();
    rig.send(&rig.success(&order)).await;
    let key = rig.api.file(&order).await["cases"][0]["key"].clone();
    (order, key)
}

async fn resolve(rig: &Rig, key: &Value, action: &str) -> Answer {
    rig.api.operate("cases/resolve", json!({ "key": key, "action": action, "note": format!("We {action}.\n好") })).await
}

#[tokio::test]
async fn each_action_does_its_work_and_stays_on_record() {
    let rig = Rig::start().await;
    rig.work();
    for action in ["accept", "refund", "dismiss"] {
        let (order, key) = paid_after_cancel(&rig).await;
        let case = resolve(&rig, &key, action).await.data();
        has(&case["resolution"], json!({ "action": action, "note": format!("We {action}.\n好") }));
        assert!(case["resolution"]["at"].is_string());
        match action {
            "accept" => rig.fulfilled(&order).await,
            "refund" => {
                eventually("the refund", async || {
                    (rig.api.file(&order).await["refunds"][0]["status"] == "succeeded").then_some(())
                })
                .await
            }
            _ => has(&rig.api.file(&order).await, json!({ "status": "canceled", "refunds": [] })),
        }
        assert_eq!(rig.api.all("cases?status=resolved").await[0], case);
    }
    assert_eq!((rig.api.all("cases?status=open").await, rig.clink.books().refunds.len()), (json!([]), 1));
}

#[tokio::test]
async fn of_two_operators_racing_on_one_case_only_one_acts() {
    let rig = Rig::start().await;
    let (order, key) = paid_after_cancel(&rig).await;
    // Both have read the case and the order before either commits.
    rig.dynamodb.inject_when(4, |call| call.operation == "GetItem", Fault::SlowReply(Duration::from_millis(200)));
    let (accept, refund) = tokio::join!(resolve(&rig, &key, "accept"), resolve(&rig, &key, "refund"));
    let (file, accepted) = (rig.api.file(&order).await, accept.status == 200);
    assert_eq!(if accepted { &refund } else { &accept }.error(), (409, "case_resolved"));
    assert_eq!((file["status"] == "paid", list(&file["refunds"]).is_empty()), (accepted, accepted));
    assert_eq!(file["cases"][0], if accepted { accept } else { refund }.data());
}

#[tokio::test]
async fn an_action_that_is_unsigned_incomplete_or_unfit_changes_nothing() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    let second = altered(&rig.clink.traffic().callbacks[0].event, json!({ "orderId": "second" }));
    rig.send(&second).await;
    let (key, before) = (rig.api.file(&order).await["cases"][0]["key"].clone(), rig.rows().await);
    let table = [
        ("cases/resolve", json!({ "key": key, "action": "accept", "note": "n" }), (409, "action_not_allowed")),
        ("cases/resolve", json!({ "key": key, "action": "dismiss", "note": " " }), (400, "bad_request")),
        ("cases/resolve", json!({ "key": key, "action": "dismiss" }), (400, "bad_request")),
        ("cases/resolve", json!({ "key": key, "action": "delete", "note": "n" }), (400, "bad_request")),
        ("cases/resolve", json!({ "key": "none", "action": "dismiss", "note": "n" }), (404, "case_not_found")),
        ("tasks/retry", json!({ "key": "none" }), (404, "task_not_found")),
        ("events/redeliver", json!({ "id": "none" }), (404, "task_not_found")),
        ("orders/pl_none/query", json!({}), (404, "order_not_found")),
    ];
    for (path, body, expected) in table {
        assert_eq!(answer(rig.api.unsigned(&format!("/api/v2/admin/{path}"), &body)).await.status, 401);
        assert_eq!(rig.api.operate(path, body).await.error(), expected);
    }
    assert_eq!(rig.rows().await, before);
}

#[tokio::test]
async fn a_refund_by_hand_is_a_case_that_the_transfers_reference_completes() {
    let rig = Rig::with(&[("shared = false", "refund_by_hand = true")]).await;
    rig.work();
    let order = rig.paid_order().await;
    let refund = rig.api.refund(&order, "r1", 500).await.data();
    let alert = rig.receiver.wait("desk", 1).await.remove(0).body;
    has(
        &alert["context"],
        json!({ "reason": "refund_by_hand", "amount": "5.00 USD", "refund_no": refund["refund_no"] }),
    );
    assert_eq!(resolve(&rig, &alert["key"], "refund").await.error(), (409, "action_not_allowed"));
    rig.api
        .operate(
            "cases/resolve",
            json!({ "key": alert["key"], "action": "refund", "note": "Wired", "reference": "wire-7" }),
        )
        .await
        .data();
    has(
        &rig.receiver.wait("shop", 2).await[1].body,
        json!({ "event_type": "refund.succeeded", "biz_refund_ref": "r1" }),
    );
    assert_eq!(
        (&rig.api.file(&order).await["refunds"][0]["provider_ref"], rig.clink.books().refunds.len()),
        (&json!("wire-7"), 0)
    );
}

#[tokio::test]
async fn a_failed_delivery_is_retried_and_an_accepted_one_redelivered_under_its_old_id() {
    let rig = Rig::with(&[("max_tries = 84", "max_tries = 1")]).await;
    rig.receiver.answer("shop", 500, "");
    rig.work();
    let order = rig.paid_order().await;
    rig.api.until(&order, "fulfillment_status", "failed").await;
    rig.receiver.answer("shop", 204, "");
    let task = rig.api.operate("tasks/retry", json!({ "key": order.delivery() })).await.data();
    rig.fulfilled(&order).await;
    rig.api.operate("events/redeliver", json!({ "id": task["event_id"] })).await.data();
    let posts = rig.receiver.wait("shop", 3).await;
    assert!(posts.iter().all(|post| post.bytes == posts[0].bytes && post.body["id"] == task["event_id"]));
}

#[tokio::test]
async fn asking_the_channel_finds_a_payment_long_before_the_next_poll() {
    let rig = Rig::start().await;
    rig.work();
    let order = rig.api.order(json!({})).await;
    rig.try_to_pay(&order, Try::Pay);
    assert_eq!(
        rig.api.operate(&format!("orders/{}/query", order.no), json!({})).await.data(),
        json!({ "sessions": 1 })
    );
    rig.fulfilled(&order).await;
}
