use super::*;

/// Presses a button on Stripe's dashboard, for the subscription's first payment.
async fn at_dashboard(shop: &Shop, sub: &Sub, outcome: &str) {
    let file = shop.api.admin(&format!("orders/{}", sub.order_no)).await.data();
    let url = format!("{}/stripe/dashboard/{}", shop.api.url, text(&file["sessions"][0]["provider_ref"]));
    let request = shop.api.http.post(url).header("content-type", "application/x-www-form-urlencoded");
    assert!(request.body(format!("outcome={outcome}")).send().await.unwrap().status().is_redirection());
    shop.advance("1m").await;
}

#[tokio::test]
async fn a_cancellation_can_be_resumed_until_the_period_ends_and_then_releases_the_card() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    let bare = shop.api.http.post(format!("{}/api/v2/subscriptions/{}/cancel", shop.api.url, sub.no));
    has(&answer(bare.bearer_auth(API_KEY)).await.data(), json!({ "cancel_at_period_end": true }));
    assert_eq!(shop.dates(&sub).await, "active 2027-04-01 2027-04-01");
    shop.act(&sub, "resume", json!({})).await.data();
    shop.go_to("2027-04-02").await;
    shop.act(&sub, "cancel", json!({})).await.data();
    shop.go_to("2027-05-01").await;
    has(&shop.view(&sub).await, json!({ "status": "ended", "end_reason": "canceled" }));
    assert_eq!(
        (shop.taken(&sub).await, shop.plans_of(&sub).await, shop.calls("/detach").await),
        (vec![1000; 2], vec![], 1)
    );
    for (action, body) in [("resume", json!({})), ("change", json!({ "plan": "plus" }))] {
        assert_eq!(shop.act(&sub, action, body).await.error(), (409, "subscription_ended"));
    }
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_payment_that_was_under_way_at_a_cancel_is_surplus_and_accepting_it_revives_the_subscription() {
    let shop = Shop::open("2027-03-01").await;
    let subs = [
        shop.subscribe("c1", json!({ "method": "clink" })).await,
        shop.subscribe("c2", json!({ "method": "clink" })).await,
    ];
    shop.go_to("2027-04-02").await;
    let mut keys = Vec::new();
    for sub in &subs {
        let order_no = shop.open_order(sub).await;
        shop.api.act(&order_no, "retry", json!({ "method": "stripe" })).await.data();
        shop.sandbox(&format!("orders/{order_no}/pay"), json!({ "outcome": "processing" })).await;
        assert_eq!(shop.act(sub, "change", json!({ "plan": "plus" })).await.error(), (409, "payment_in_progress"));
        assert_eq!(shop.act(sub, "cancel", json!({})).await.data()["status"], "ended");
        shop.advance("1m").await;
        shop.pay(&order_no).await;
        let case = shop.api.admin(&format!("orders/{order_no}")).await.data()["cases"][0].take();
        assert_eq!((text(&case["reason"]), shop.plans_of(sub).await), ("paid_after_cancel", vec![]));
        keys.push(case["key"].clone());
    }
    shop.subscribe("c2", json!({ "plan": "plus" })).await;
    let accept = async |key: &Value| {
        shop.api.operate("cases/resolve", json!({ "key": key, "action": "accept", "note": "wanted" })).await
    };
    accept(&keys[0]).await.data();
    assert_eq!(shop.dates(&subs[0]).await, "active 2027-05-02 2027-05-05");
    assert_eq!(accept(&keys[1]).await.error(), (409, "already_subscribed"));
}

#[tokio::test]
async fn a_refund_ends_the_subscription_only_if_asked_and_a_lost_chargeback_ends_its_access() {
    let shop = Shop::open("2027-03-01").await;
    let mut subs = Vec::new();
    for customer in ["kept", "ended", "disputed"] {
        subs.push(shop.subscribe(customer, json!({})).await);
    }
    for (sub, ends) in subs.iter().zip([false, true]) {
        shop.api
            .keyed(
                "/api/v2/refunds",
                json!({ "order_no": sub.order_no, "biz_refund_ref": "r1", "end_subscription": ends }),
            )
            .await
            .data();
    }
    assert_eq!((shop.plans_of(&subs[0]).await.len(), shop.plans_of(&subs[1]).await.len()), (1, 0));
    assert_eq!(shop.view(&subs[1]).await["end_reason"], "refunded");

    at_dashboard(&shop, &subs[2], "dispute").await;
    has(&shop.view(&subs[2]).await, json!({ "status": "active", "recurring_kind": "none" }));
    at_dashboard(&shop, &subs[2], "lose").await;
    assert_eq!(
        (text(&shop.view(&subs[2]).await["end_reason"]), shop.plans_of(&subs[2]).await),
        ("charged_back", vec![])
    );
}

#[tokio::test]
async fn a_lost_chargeback_takes_back_its_time_even_behind_free_days_or_inside_a_change_of_plan() {
    let shop = Shop::open("2027-04-01").await;
    let (extended, changed) = (shop.subscribe("c1", json!({})).await, shop.subscribe("c2", json!({})).await);
    shop.api
        .operate(&format!("subscriptions/{}/free-days", extended.no), json!({ "days": 5, "reference": "r" }))
        .await
        .data();
    shop.act(&changed, "change", json!({ "plan": "plus", "when": "now" })).await.data();
    shop.advance("1h").await;
    for sub in [&extended, &changed] {
        at_dashboard(&shop, sub, "dispute").await;
        at_dashboard(&shop, sub, "lose").await;
    }
    // The credit was a third of the new plan's price.
    assert_eq!(
        [shop.dates(&extended).await, shop.dates(&changed).await],
        ["active 2027-04-06 2027-04-09", "active 2027-04-21 2027-04-24"]
    );
}

#[tokio::test]
async fn a_card_that_goes_after_the_reminder_brings_another_reminder_with_a_link() {
    let shop = Shop::open("2027-04-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    shop.go_to("2027-04-29").await;
    at_dashboard(&shop, &sub, "dispute").await;
    assert_eq!(shop.told(&sub, "renewal_due"), ["2027-04-28", "2027-04-29"]);
    assert_eq!(shop.events(&sub).last().unwrap()["order_no"], shop.open_order(&sub).await);
}
