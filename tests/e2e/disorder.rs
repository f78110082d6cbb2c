//! The simulator's switches, against the whole gateway.

use crate::rig::*;

const QUICK_POLL: (&str, &str) = (r#"poll_after = "1h""#, r#"poll_after = "100ms""#);

async fn at_rest(rig: &Rig) {
    let quiet = async |path| rig.api.all(path).await == json!([]);
    let rested = async || (rig.clink.traffic().unsent == 0 && quiet("events?status=pending").await).then_some(());
    eventually("every event to close", rested).await;
    assert!(quiet("cases").await && rig.receiver.posts("pager").is_empty());
}

#[tokio::test]
async fn polling_finds_a_payment_behind_sixty_declines_with_every_callback_lost() {
    let rig = Rig::with(&[QUICK_POLL]).await;
    let order = rig.api.order(json!({})).await;
    (0..60).for_each(|_| drop(rig.try_to_pay(&order, Try::Decline)));
    let events = rig.try_to_pay(&order, Try::Pay);
    // Clink has forgotten the checkout, so only the second page of its orders shows the money.
    rig.clink.books().checkouts.clear();
    rig.work();
    rig.fulfilled(&order).await;

    rig.clink.dispatch(events);
    at_rest(&rig).await;
    assert_eq!(rig.receiver.posts("shop").len(), 1);
}

#[tokio::test]
async fn callbacks_dropped_doubled_reordered_or_delayed_come_to_the_same() {
    let rig = Rig::with(&[QUICK_POLL]).await;
    rig.work();
    for switch in ["drop_callbacks=true", "double_callbacks=true&reorder_callbacks=true", "delay_callbacks_ms=500"] {
        let created = rig.api.create(json!({})).await;
        let page = created.data()["session"]["payload"]["url"].as_str().unwrap().to_owned();
        for outcome in ["decline", "challenge", "pay"] {
            let form = rig.api.http.post(format!("{page}?outcome={outcome}"));
            assert_eq!(
                answer(form.header("content-type", "application/x-www-form-urlencoded").body(switch)).await.status,
                303
            );
        }
        rig.fulfilled(&created.created()).await;
        assert_eq!(rig.clink.traffic().callbacks.is_empty(), switch.starts_with("drop"));
    }
    at_rest(&rig).await;
    assert_eq!(rig.receiver.posts("shop").len(), 3);
}

#[tokio::test]
async fn the_channel_is_asked_which_attempt_counts_and_a_failing_channel_is_asked_again() {
    let rig = Rig::with(&[
        (r#"retry_base = "20ms""#, r#"retry_base = "200ms""#),
        (r#"retry_cap = "200ms""#, r#"retry_cap = "5s""#),
    ])
    .await;
    let order = rig.api.order(json!({})).await;
    assert_eq!(rig.send(&rig.try_to_pay(&order, Try::Decline)[1]).await, "deferred");
    assert_eq!(rig.api.view(&order).await["payment_status"], "pending");

    rig.clink.switches().fail_calls = true;
    rig.run(rig.api.task(&order, "query_session").await["key"].as_str().unwrap()).await;
    assert_eq!(rig.api.task(&order, "query_session").await["last_error"], "http_status:500");
    rig.clink.switches().fail_calls = false;
    rig.work();
    rig.api.until(&order, "payment_status", "payment_failed").await;
    at_rest(&rig).await;
}

#[tokio::test]
async fn an_order_outlives_its_deadline_while_processing_and_is_paid_late_after_expiring() {
    let rig = Rig::with(&[(r#"order_ttl = "2h""#, r#"order_ttl = "2s""#)]).await;
    let (slow, late) = (rig.api.order(json!({})).await, rig.api.order(json!({})).await);
    rig.try_to_pay(&slow, Try::Process);
    rig.receiver.answer("shop", 500, "");
    rig.work();
    rig.api.until(&late, "status", "expired").await;
    eventually("a poll", async || (rig.api.view(&slow).await["payment_in_progress"] == true).then_some(())).await;
    assert_eq!(rig.api.view(&slow).await["status"], "pending");

    rig.try_to_pay(&late, Try::Pay);
    let attempt = rig.clink.books().attempts[0].id.clone();
    rig.clink.books().advance(&attempt, Try::Pay);
    rig.api.until(&late, "status", "paid").await;
    assert_eq!(rig.api.all("tasks?status=withdrawn").await[0]["key"], late.delivery());
    rig.receiver.answer("shop", 204, "");
    for (order, is_late) in [(slow, false), (late, true)] {
        rig.fulfilled(&order).await;
        let paid = |post: &Posted| post.body["order_no"] == order.no && post.body["event_type"] == "payment.succeeded";
        assert_eq!(rig.receiver.posts("shop").into_iter().find(paid).unwrap().body["late"], is_late);
    }
}

#[tokio::test]
async fn dashboard_refunds_that_beat_the_payment_are_announced_after_it_with_running_totals() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    rig.try_to_pay(&order, Try::Pay);
    let attempt = rig.clink.books().attempts[0].id.clone();
    let refund =
        |amount: &str| rig.clink.books().refund(&attempt, amount.parse().unwrap(), amount, u16::MAX).unwrap().remove(1);
    let first = refund("5");
    assert_eq!(rig.send(&first).await, "deferred");
    rig.work();
    rig.fulfilled(&order).await;
    at_rest(&rig).await;
    assert_eq!(rig.send(&altered(&first, json!({ "refundAmount": "5.00" }))).await, "duplicate");
    assert_eq!(rig.send(&refund("14.99")).await, "processed");
    has(&rig.api.view(&order).await, json!({ "status": "paid", "refunded_amount_minor": 1999 }));

    rig.clink.books().attempts[0].refunds_show_at_ms = 0;
    let posts = rig.receiver.wait("shop", 3).await;
    let refund_no = rig.api.file(&order).await["refunds"][0]["refund_no"].clone();
    has(
        &posts[1].body,
        json!({ "event_type": "refund.succeeded", "sequence": 2, "refund_no": refund_no, "biz_refund_ref": null }),
    );
    has(
        &posts[1].body,
        json!({ "refund_amount_minor": 500, "refunded_amount_minor": 500, "order_status": "partially_refunded" }),
    );
    has(
        &posts[2].body,
        json!({ "refund_amount_minor": 1499, "refunded_amount_minor": 1999, "order_status": "refunded" }),
    );
    has(&posts[2].body, json!({ "paid_amount_minor": 1999, "currency": "USD" }));
}
