//! What every source must do alike. Each case runs against each of them.

use super::*;

macro_rules! at_every_source {
    ($($case:ident),*) => {$(
        mod $case {
            #[tokio::test]
            async fn apple() { super::$case("apple").await }
            #[tokio::test]
            async fn google_play() { super::$case("google_play").await }
            #[tokio::test]
            async fn clink() { super::$case("clink").await }
        }
    )*};
}

at_every_source!(
    each_period_is_one_order_however_the_events_come,
    a_failed_renewal_recovers_or_ends_when_the_source_says,
    a_cancel_at_the_source_runs_to_the_periods_end,
    a_refund_is_booked_against_its_own_period,
    renewals_during_an_outage_are_all_found,
    an_upgrade_changes_the_plan_at_once,
    a_second_subscription_in_the_group_gives_access_and_tells_a_person
);

async fn each_period_is_one_order_however_the_events_come(source: &'static str) {
    let shop = Shop::with_source(source).await;
    shop.set(source, "double_callbacks", json!(true)).await;
    shop.set(source, "reorder_callbacks", json!(true)).await;
    let Mirror { sub, .. } = shop.subscribe_at(source, "c1", json!({})).await;
    let kind = if source == "clink" { "gateway_scheduled" } else { "store_managed" };
    has(&shop.view(&sub).await, json!({ "status": "active", "method": source, "recurring_kind": kind }));
    assert_eq!(shop.plans_of(&sub).await, ["basic"]);
    shop.go_to("2031-02-10").await;
    shop.set(source, "drop_callbacks", json!(true)).await;
    shop.go_to("2031-03-10").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-04-10"));
    assert_eq!((shop.books("c1").await, shop.ledger().await), (vec!["paid 1000".to_owned(); 3], vec![1000; 3]));
    assert_eq!(shop.told(&sub, "renewed"), ["2031-02-10", "2031-03-10"]);
    assert_eq!(shop.order_events(), ["payment.succeeded"; 3]);
    shop.is_in_order(&[&sub]).await;
}

async fn a_failed_renewal_recovers_or_ends_when_the_source_says(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let Mirror { sub, id, .. } = shop.subscribe_at(source, "c1", json!({})).await;
    shop.set(source, "decline_charges", json!("insufficient_funds")).await;
    shop.go_to("2031-02-11").await;
    // A store's grace is its own. At Clink it is ours.
    let grace_ends = [("apple", "02-26"), ("google_play", "02-17"), ("clink", "02-13")];
    let (_, grace_ends) = grace_ends.into_iter().find(|(name, _)| *name == source).unwrap();
    assert_eq!(shop.dates(&sub).await, format!("past_due 2031-02-10 2031-{grace_ends}"));
    assert_eq!(shop.plans_of(&sub).await, ["basic"]);
    shop.set(source, "decline_charges", json!("")).await;
    shop.go_to("2031-02-12").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-03-10"));

    shop.set(source, "decline_charges", json!("insufficient_funds")).await;
    // Our own `end_after` has passed by now, and the source is still trying.
    shop.go_to("2031-03-27").await;
    assert_eq!((&shop.view(&sub).await["status"], shop.plans_of(&sub).await), (&json!("past_due"), vec![]));
    // Apple would go on for 60 days, so there the buyer gives up first.
    if source == "apple" {
        shop.at_source(source, &id, json!({ "action": "cancel" })).await;
    }
    shop.go_to("2031-03-31").await;
    has(
        &shop.view(&sub).await,
        json!({ "status": "ended", "end_reason": if source == "apple" { "canceled" } else { "unpaid" } }),
    );
    assert_eq!(shop.books("c1").await, ["paid 1000"; 2]);
    shop.is_in_order(&[&sub]).await;
}

async fn a_cancel_at_the_source_runs_to_the_periods_end(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let Mirror { sub, id, .. } = shop.subscribe_at(source, "c1", json!({})).await;
    for (action, is_ending) in [("cancel", true), ("resume", false), ("cancel", true)] {
        shop.at_source(source, &id, json!({ "action": action })).await;
        has(&shop.view(&sub).await, json!({ "status": "active", "cancel_at_period_end": is_ending }));
    }
    for (action, body) in [("resume", json!({})), ("change", json!({ "plan": "plus", "when": "now" }))] {
        let refused = shop.act(&sub, action, body).await;
        assert_eq!(refused.error(), (409, "managed_elsewhere"));
        assert!(refused.body.to_string().contains("http"), "{}", refused.body);
    }
    shop.go_to("2031-02-09").await;
    assert_eq!(shop.plans_of(&sub).await, ["basic"]);
    shop.go_to("2031-02-10").await;
    has(&shop.view(&sub).await, json!({ "status": "ended", "end_reason": "canceled" }));
    assert_eq!((shop.plans_of(&sub).await, shop.books("c1").await), (vec![], vec!["paid 1000".to_owned()]));
    shop.is_in_order(&[&sub]).await;
}

async fn a_refund_is_booked_against_its_own_period(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let Mirror { sub, id, .. } = shop.subscribe_at(source, "c1", json!({})).await;
    shop.go_to("2031-02-11").await;
    shop.at_source(source, &id, json!({ "action": "refund", "payment": 0, "percent": 40 })).await;
    assert_eq!(shop.books("c1").await, ["partially_refunded 1000", "paid 1000"]);
    shop.at_source(source, &id, json!({ "action": "refund", "payment": 0 })).await;
    assert_eq!(shop.books("c1").await, ["refunded 1000", "paid 1000"]);
    assert_eq!(shop.plans_of(&sub).await, ["basic"]);

    // A store takes back what it refunds of the present period. Clink does not.
    shop.at_source(source, &id, json!({ "action": "refund" })).await;
    assert_eq!(shop.plans_of(&sub).await.len(), usize::from(source == "clink"));
    assert_eq!(shop.ledger().await, [-1000, -600, -400, 1000, 1000]);
    shop.is_in_order(&[&sub]).await;
}

async fn renewals_during_an_outage_are_all_found(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let Mirror { sub, .. } = shop.subscribe_at(source, "c1", json!({ "plan": "weekly" })).await;
    shop.set(source, "drop_callbacks", json!(true)).await;
    shop.set(source, "fail_calls", json!(true)).await;
    shop.go_to("2031-02-01").await;
    assert_eq!(shop.books("c1").await.len(), 1);
    shop.set(source, "fail_calls", json!(false)).await;
    shop.go_to("2031-02-02").await;
    shop.advance("2h").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-02-07"));
    assert_eq!(shop.books("c1").await, ["paid 300"; 4]);
}

async fn an_upgrade_changes_the_plan_at_once(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let Mirror { sub, id, .. } = shop.subscribe_at(source, "c1", json!({})).await;
    shop.go_to("2031-01-20").await;
    shop.at_source(source, &id, json!({ "action": "upgrade", "product_id": "app.plus" })).await;
    assert_eq!(shop.plans_of(&sub).await, ["plus"]);
    shop.go_to("2031-02-21").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-03-20"));
    assert_eq!(shop.books("c1").await, ["paid 1000", "paid 3000", "paid 3000"]);
    shop.is_in_order(&[&sub]).await;
}

async fn a_second_subscription_in_the_group_gives_access_and_tells_a_person(source: &'static str) {
    let shop = Shop::with_source(source).await;
    let late = shop.incomplete("c1", json!({ "method": source })).await;
    let by_card = shop.subscribe("c1", json!({ "plan": "plus" })).await;
    shop.sandbox(&format!("orders/{}/pay", late.order_no), json!({})).await;
    shop.advance("2m").await;
    assert_eq!(shop.ledger().await, [1000, 3000]);
    if source == "clink" {
        // Its order had been canceled, so the money is surplus, and Clink is told to stop.
        assert_eq!(shop.open_cases().await, ["paid_after_cancel"]);
        assert_eq!(shop.purchases(source).await[0]["stage"]["ended"][0], "canceled");
        return assert_eq!(shop.plans_of(&by_card).await, ["plus"]);
    }
    let mut plans = shop.plans_of(&by_card).await;
    plans.sort();
    assert_eq!(plans, ["basic", "plus"]);
    assert_eq!(shop.open_cases().await, ["duplicate_subscription"]);
}
