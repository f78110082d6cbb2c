//! Refunds that the business system starts, and disputes.

use crate::rig::*;

const REFUNDS: &str = "/api/v2/refunds";

fn sent_refunds(rig: &Rig) -> usize {
    rig.clink.traffic().calls.iter().filter(|call| *call == "POST /api/refund").count()
}

async fn refund_view(rig: &Rig, refund: &Value) -> Value {
    rig.api.get(&format!("{REFUNDS}/{}", refund["refund_no"].as_str().unwrap())).await.data()
}

async fn send_task(rig: &Rig, order: &Created) -> String {
    rig.api.task(order, "send_refund").await["key"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_partial_refund_and_then_the_rest_go_out_in_the_currency_collected() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    let success = altered(&rig.success(&order), json!({ "amountTotal": 3000, "paymentCurrency": "JPY" }));
    {
        let attempt = &mut rig.clink.books().attempts[0];
        (attempt.collected, attempt.collected_currency) = (3000.into(), "JPY".into());
    }
    rig.send(&success).await;
    assert_eq!(rig.api.refund(&order, "r1", 500).await.error(), (400, "unsupported_currency"));

    let part = json!({ "order_no": order.no, "biz_refund_ref": "退款 1", "amount_minor": 500, "currency": "jpy", "reason": "Late" });
    let refund = answer(rig.api.signed(&shop(), REFUNDS, &part)).await.data();
    has(&refund, json!({ "status": "pending", "amount_minor": 500, "currency": "JPY" }));
    assert_eq!(answer(rig.api.signed(&shop(), REFUNDS, &part)).await.data(), refund);
    has(&rig.api.view(&order).await, json!({ "refund_pending_amount_minor": 500, "refunded_amount_minor": 0 }));
    rig.work();
    let posted = rig.receiver.wait("shop", 2).await.remove(1).body;
    has(
        &posted,
        json!({ "event_type": "refund.succeeded", "refund_no": refund["refund_no"], "biz_refund_ref": "退款 1" }),
    );
    assert_eq!(refund_view(&rig, &refund).await["status"], "succeeded");

    let rest =
        answer(rig.api.signed(&shop(), REFUNDS, json!({ "order_no": order.no, "biz_refund_ref": "r2" }))).await.data();
    assert_eq!(rest["amount_minor"], 2500);
    has(
        &rig.api.until(&order, "status", "refunded").await,
        json!({ "refund_pending_amount_minor": 0, "refunded_amount_minor": 3000 }),
    );
    assert_eq!(
        column(&rig.api.all(&format!("orders?q={}", rest["refund_no"].as_str().unwrap())).await, "order_no"),
        [&order.no]
    );
}

#[tokio::test]
async fn a_refund_that_is_refused_stores_nothing_and_never_reaches_the_channel() {
    let rig = Rig::start().await;
    let (order, unpaid) = (rig.paid_order().await, rig.api.order(json!({})).await);
    let before = rig.rows().await;
    let table = [
        (json!({ "amount_minor": 2000, "currency": "USD" }), (409, "refund_exceeds_payment")),
        (json!({ "amount_minor": 1, "currency": "EUR" }), (400, "unsupported_currency")),
        (json!({ "order_no": unpaid.no }), (409, "order_not_paid")),
        (json!({ "order_no": "pl_nothing" }), (404, "order_not_found")),
        (json!({ "amount_minor": 1 }), (400, "bad_request")),
        (json!({ "amount_minor": 0, "currency": "USD" }), (400, "bad_request")),
        (json!({ "amount_minor": -1, "currency": "USD" }), (400, "bad_request")),
        (json!({ "amount": 1 }), (400, "bad_request")),
        (json!({ "biz_refund_ref": "" }), (400, "bad_request")),
    ];
    let all = json!({ "order_no": order.no, "biz_refund_ref": "r" });
    for (fields, expected) in table {
        let mut body = all.clone();
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        assert_eq!(answer(rig.api.signed(&shop(), REFUNDS, body)).await.error(), expected, "{fields}");
    }
    for request in
        [rig.api.signed(&credentials("other", "other-secret"), REFUNDS, &all), rig.api.unsigned(REFUNDS, &all)]
    {
        assert_eq!(answer(request).await.error(), (401, "unauthorized"));
    }
    for refund_no in ["rf_nothing", "%FF", &"x".repeat(99)] {
        assert_eq!(rig.api.get(&format!("{REFUNDS}/{refund_no}")).await.error(), (404, "refund_not_found"));
    }
    assert_eq!((rig.rows().await, sent_refunds(&rig)), (before, 0));
    rig.api.refund(&order, "r", 1).await.data();
    assert_eq!(rig.api.refund(&order, "r", 2).await.error(), (422, "idempotency_conflict"));
}

#[tokio::test]
async fn of_two_refunds_at_once_that_together_exceed_the_payment_the_channel_sees_one() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    rig.dynamodb.inject_when(2, |call| call.operation == "GetItem", Fault::SlowReply(Duration::from_millis(200)));
    let answers = join_all(["r1", "r2"].map(|biz_ref| rig.api.refund(&order, biz_ref, 1500))).await;
    let mut errors: Vec<_> = answers.iter().map(Answer::error).collect();
    errors.sort_unstable();
    assert_eq!(errors, [(200, "none"), (409, "refund_exceeds_payment")]);
    rig.work();
    rig.api.until(&order, "status", "partially_refunded").await;
    assert_eq!((rig.clink.books().refunds.len(), sent_refunds(&rig)), (1, 1));
}

#[tokio::test]
async fn a_refund_that_times_out_with_its_callbacks_lost_is_sent_again_and_paid_once() {
    let rig = Rig::with(&[(r#"http_timeout = "20s""#, r#"http_timeout = "2s""#)]).await;
    let order = rig.paid_order().await;
    rig.api.refund(&order, "r1", 500).await.data();
    (rig.clink.switches().hang_calls, rig.clink.switches().drop_callbacks) = (true, true);
    rig.run(&send_task(&rig, &order).await).await;
    assert_eq!(
        (&rig.api.task(&order, "send_refund").await["last_error"], rig.clink.books().refunds.len()),
        (&json!("timeout"), 1)
    );

    rig.clink.switches().hang_calls = false;
    rig.work();
    has(&rig.api.until(&order, "status", "partially_refunded").await, json!({ "refunded_amount_minor": 500 }));
    assert_eq!((rig.clink.books().refunds.len(), sent_refunds(&rig)), (1, 2));
}

#[tokio::test]
async fn an_accepted_refund_is_settled_by_polling_or_by_a_callback_that_beats_the_answer() {
    let rig = Rig::with(&[(r#"http_timeout = "20s""#, r#"http_timeout = "3s""#)]).await;
    for callback_first in [false, true] {
        let order = rig.paid_order().await;
        let refund = rig.api.refund(&order, "r1", 500).await.data();
        (rig.clink.switches().hang_calls, rig.clink.switches().drop_callbacks) = (callback_first, !callback_first);
        let task = send_task(&rig, &order).await;
        rig.run(&task).await;
        if !callback_first {
            assert_eq!(refund_view(&rig, &refund).await["status"], "pending");
            rig.run(&task).await;
            assert!(rig.clink.traffic().calls.last().unwrap().starts_with("GET /api/refund/rfd_"));
        }
        eventually("the refund", async || (refund_view(&rig, &refund).await["status"] == "succeeded").then_some(()))
            .await;
        assert_eq!(list(&rig.api.file(&order).await["refunds"]).len(), 1);
    }
}

#[tokio::test]
async fn a_refund_that_the_channel_rejects_is_announced_as_failed_and_can_be_asked_for_again() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    rig.clink.switches().refuse_refunds = true;
    rig.work();
    let refund = rig.api.refund(&order, "r1", 1999).await.data();
    let expected = json!({ "event_type": "refund.failed", "refund_no": refund["refund_no"], "biz_refund_ref": "r1", "failure_code": "refused_400" });
    has(&rig.receiver.wait("shop", 2).await[1].body, expected);
    rig.clink.switches().refuse_refunds = false;
    rig.api.refund(&order, "r2", 1999).await.data();
    rig.api.until(&order, "status", "refunded").await;
}

#[tokio::test]
async fn the_fake_channel_refunds_too() {
    let rig = Rig::start().await;
    rig.work();
    let order = rig.api.order(json!({ "method": "fake" })).await;
    rig.api.fake_callback(&order.session, "succeeded", 19_990_000, "USDT").await;
    answer(rig.api.signed(&shop(), REFUNDS, json!({ "order_no": order.no, "biz_refund_ref": "r" }))).await.data();
    rig.api.until(&order, "status", "refunded").await;
    assert!(list(&rig.api.get("/api/v2/methods").await.data()).iter().all(|method| method["supports_refund"] == true));
}

#[tokio::test]
async fn a_dispute_heard_backwards_before_its_payment_is_announced_in_order_and_stops_refunds() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    let success = rig.success(&order);
    let attempt = rig.clink.books().attempts[0].id.clone();
    let opened = altered(
        &rig.clink.books().open_dispute(&attempt).unwrap(),
        json!({ "evidenceDeadline": 1_750_000_000_000_i64 }),
    );
    let closing = rig.clink.books().close_dispute(&attempt, false).unwrap();
    for event in closing.iter().rev().map(|event| altered(event, json!({ "evidenceDeadline": "2025-06-15T15:06:40Z" })))
    {
        assert_eq!(rig.send(&event).await, "deferred");
    }
    assert_eq!([rig.send(&opened).await, rig.send(&success).await], ["deferred", "processed"]);
    rig.work();

    let posts = rig.receiver.wait("shop", 3).await;
    let due = "2025-06-15T15:06:40.000Z";
    let dispute = json!({ "dispute_ref": opened["data"]["object"]["chargeBackId"], "amount_minor": 1999, "currency": "USD", "evidence_due_at": due });
    for (post, event_type, outcome) in
        [(&posts[1], "dispute.opened", None), (&posts[2], "dispute.closed", Some(&json!("lost")))]
    {
        has(&post.body, dispute.clone());
        assert_eq!((&post.body["event_type"], post.body.get("outcome")), (&json!(event_type), outcome));
    }
    has(
        &rig.receiver.wait("desk", 1).await[0].body["context"],
        json!({ "evidence_due_at": due, "order_no": order.no }),
    );
    has(&rig.api.file(&order).await["disputes"][0], dispute);
    assert_eq!(rig.api.refund(&order, "r", 1).await.error(), (409, "refund_not_allowed"));
    assert_eq!(rig.send(&altered(&closing[1], json!({ "status": 2 }))).await, "manual_review");
}
