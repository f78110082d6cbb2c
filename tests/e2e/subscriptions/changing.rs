use super::*;

fn now(plan: &str) -> Value {
    json!({ "plan": plan, "when": "now" })
}

#[tokio::test]
async fn a_declined_upgrade_keeps_the_old_plan_and_a_second_upgrade_credits_the_plan_that_is_held() {
    let shop = Shop::open("2027-04-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    // Just short of half of the period.
    shop.sandbox("clock", json!({ "to": "2027-04-15T23:50:00Z" })).await;
    let preview = shop.act(&sub, "change", json!({ "plan": "plus", "when": "now", "preview": true })).await.data();
    assert_eq!(preview, json!({ "amount_minor": 2500, "currency": "USD", "order_no": null, "pay_url": null }));
    assert_eq!(shop.view(&sub).await["open_order_no"], json!(null));

    shop.switch("decline_charges", json!("insufficient_funds")).await;
    let declined = shop.act(&sub, "change", now("plus")).await.data();
    assert_eq!(shop.act(&sub, "change", now("plus")).await.data(), declined);
    shop.advance("1m").await;
    assert_eq!((shop.plans_of(&sub).await, shop.told(&sub, "payment_failed").len()), (vec!["basic".to_owned()], 1));
    shop.pay_by(text(&declined["order_no"]), "stripe").await;
    assert_eq!(
        (shop.plans_of(&sub).await, shop.dates(&sub).await.as_str()),
        (vec!["plus".to_owned()], "active 2027-05-15 2027-05-18")
    );

    shop.switch("decline_charges", json!(null)).await;
    shop.sandbox("clock", json!({ "to": "2027-04-30T23:45:00Z" })).await;
    let change = || {
        shop.api
            .unsigned(&format!("/api/v2/subscriptions/{}/change", sub.no), now("yearly"))
            .bearer_auth(API_KEY)
            .header("idempotency-key", "up")
    };
    let second = answer(change()).await.data();
    shop.advance("1m").await;
    assert_eq!(answer(change()).await.data(), second);
    assert_eq!(
        (shop.taken(&sub).await, shop.dates(&sub).await.as_str()),
        (vec![1000, 2500, 8500], "active 2028-04-30 2028-05-03")
    );
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_change_at_period_end_costs_nothing_now_and_one_that_cannot_be_made_changes_nothing() {
    let shop = Shop::open("2027-04-01").await;
    let sub = shop.subscribe("c1", json!({ "plan": "plus" })).await;
    let before = shop.view(&sub).await;
    let table = [
        (now("basic"), 409, "period_end"),
        (now("plus"), 409, "has it already"),
        (now("weekly"), 409, "another group"),
        (now("mug"), 400, "not a plan"),
        (now("none"), 404, "product"),
        (json!({ "plan": "basic", "quantity": 0 }), 400, "quantity"),
        (json!({ "plan": "basic", "when": "soon" }), 400, "when"),
    ];
    for (body, status, cause) in table {
        let refused = shop.act(&sub, "change", body).await;
        assert!(refused.status == status && refused.message().contains(cause), "{refused:?}");
    }
    assert_eq!(shop.view(&sub).await, before);
    has(
        &shop.act(&sub, "change", json!({ "plan": "basic", "quantity": 2 })).await.data(),
        json!({ "amount_minor": 0, "order_no": null }),
    );
    has(
        &shop.view(&sub).await,
        json!({ "plan": "plus", "next_plan": "basic", "next_quantity": 2, "amount_minor": 2000 }),
    );
    shop.go_to("2027-05-01").await;
    has(&shop.view(&sub).await, json!({ "plan": "basic", "quantity": 2, "next_plan": null }));
    assert_eq!(shop.taken(&sub).await, [3000, 2000]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn what_was_refunded_gives_no_credit_and_an_unpaid_change_lapses() {
    let shop = Shop::open("2027-04-01").await;
    let sub = shop.subscribe("c1", json!({ "method": "clink" })).await;
    let refund = json!({ "order_no": sub.order_no, "biz_refund_ref": "r1", "amount_minor": 600, "currency": "USD" });
    shop.api.keyed("/api/v2/refunds", refund).await.data();
    shop.sandbox("clock", json!({ "to": "2027-04-15T23:50:00Z" })).await;
    assert_eq!(shop.act(&sub, "change", now("plus")).await.data()["amount_minor"], 2800);
    shop.go_to("2027-04-17").await;
    has(&shop.view(&sub).await, json!({ "status": "active", "plan": "basic", "open_order_no": null }));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_change_that_is_paid_after_a_later_period_is_surplus_and_cannot_be_accepted() {
    let shop = Shop::open("2027-04-01").await;
    let sub = shop.subscribe("c1", json!({ "method": "clink" })).await;
    let change = shop.act(&sub, "change", now("plus")).await.order().no;
    shop.api.act(&change, "retry", json!({ "method": "clink" })).await.data();
    shop.api
        .operate(&format!("subscriptions/{}/free-days", sub.no), json!({ "days": 5, "reference": "r" }))
        .await
        .data();
    shop.pay(&change).await;
    let case = json!({ "key": shop.api.all("cases").await[0]["key"], "action": "accept", "note": "wanted" });
    let refused = shop.api.operate("cases/resolve", case).await;
    assert!(refused.status == 409 && refused.message().contains("refund it"), "{refused:?}");
    assert!(shop.act(&sub, "change", now("plus")).await.message().contains("free time"));
    shop.act(&sub, "cancel", json!({})).await.data();
    assert!(shop.act(&sub, "change", now("plus")).await.message().contains("resume it first"));
    assert_eq!(
        (shop.plans_of(&sub).await, shop.dates(&sub).await.as_str()),
        (vec!["basic".to_owned()], "active 2027-05-06 2027-05-06")
    );
}
