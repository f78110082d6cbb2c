//! What only the App Store has.

use super::*;

#[tokio::test]
async fn only_what_the_app_store_has_signed_for_our_app_is_taken() {
    let shop = Shop::with_source("apple").await;
    let held = shop.buy_at("apple", json!({ "product_id": "app.mug" })).await;
    let samples = shop.api.get(&format!("/apple/purchases/{}/samples", held.id)).await.body;
    let unsound = samples["unsound"].as_object().unwrap();
    assert_eq!(unsound.len(), 7);
    for (flaw, receipt) in unsound {
        assert_eq!(shop.restore("apple", "c1", text(receipt)).await.error(), (400, "receipt_invalid"), "{flaw}");
        let forged = shop.api.unsigned("/api/v2/callback/apple/apple-sandbox", json!({ "signedPayload": receipt }));
        assert_eq!(answer(forged).await.status, 401, "{flaw}");
    }
    assert!(shop.books("c1").await.is_empty());
    // The certificate has run out since it signed this.
    let old = text(&samples["sound"]["leaf_expired_since"]);
    assert_eq!(shop.restore("apple", "c1", old).await.data()["status"], "granted");
}

#[tokio::test]
async fn a_reversed_refund_gives_the_money_and_the_access_back() {
    let shop = Shop::with_source("apple").await;
    let Mirror { sub, id, source } = shop.subscribe_at("apple", "c1", json!({})).await;
    shop.at_source(source, &id, json!({ "action": "refund", "percent": 50 })).await;
    assert_eq!(
        (shop.books("c1").await, shop.plans_of(&sub).await),
        (vec!["partially_refunded 1000".to_owned()], vec![])
    );
    shop.at_source(source, &id, json!({ "action": "reverse_refund" })).await;
    assert_eq!(shop.books("c1").await, ["paid 1000"]);
    assert_eq!((shop.plans_of(&sub).await, shop.ledger().await), (vec!["basic".to_owned()], vec![-500, 500, 1000]));
    assert_eq!(shop.order_events(), ["payment.succeeded", "refund.reversed", "refund.succeeded"]);
}

#[tokio::test]
async fn family_sharing_and_test_purchases_give_access_and_no_ledger_row() {
    let shop = Shop::with_source("apple").await;
    let mut ids = Vec::new();
    for (customer, is_test) in [("family", false), ("reviewer", true)] {
        let held =
            shop.buy_at("apple", json!({ "product_id": "app.basic", "shared": !is_test, "test": is_test })).await;
        shop.restore("apple", customer, &held.receipt).await.data();
        assert_eq!(list(&shop.get(&format!("entitlements?customer_id={customer}")).await.data()).len(), 1);
        assert_eq!(shop.orders(customer).await[0]["test"] == true, is_test);
        ids.push(held.id);
    }
    shop.go_to("2031-02-11").await;
    assert!(shop.ledger().await.is_empty());
    // To pay for what the family shares is not to pay twice.
    let own = shop.buy_at("apple", json!({ "product_id": "app.plus" })).await;
    shop.restore("apple", "family", &own.receipt).await.data();
    shop.at_source("apple", &ids[0], json!({ "action": "stop_sharing" })).await;
    assert_eq!(column(&shop.get("entitlements?customer_id=family").await.data(), "plan"), ["plus"]);
    shop.is_in_order(&[]).await;
}

#[tokio::test]
async fn a_downgrade_waits_for_the_renewal_and_a_return_revives_the_subscription() {
    let shop = Shop::with_source("apple").await;
    let Mirror { sub, id, source } = shop.subscribe_at("apple", "c1", json!({ "plan": "plus" })).await;
    shop.at_source(source, &id, json!({ "action": "downgrade", "product_id": "app.basic" })).await;
    has(&shop.view(&sub).await, json!({ "plan": "plus", "next_plan": "basic" }));
    shop.go_to("2031-02-10").await;
    assert_eq!(shop.plans_of(&sub).await, ["basic"]);
    shop.at_source(source, &id, json!({ "action": "cancel" })).await;
    shop.go_to("2031-03-20").await;
    assert_eq!(shop.view(&sub).await["status"], "ended");
    shop.at_source(source, &id, json!({ "action": "resubscribe" })).await;
    assert_eq!(shop.dates(&sub).await, "active 2031-04-20 2031-04-20");
    assert_eq!(shop.books("c1").await, ["paid 3000", "paid 1000", "paid 1000"]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn only_the_buyer_can_cancel_and_only_apple_can_refund() {
    let shop = Shop::with_source("apple").await;
    let Mirror { sub, .. } = shop.subscribe_at("apple", "c1", json!({})).await;
    let refused = shop.act(&sub, "cancel", json!({ "when": "period_end" })).await;
    assert_eq!(refused.error(), (409, "managed_elsewhere"));
    assert!(refused.body.to_string().contains("https://apps.apple.com/account/subscriptions"));
    let refund = json!({ "order_no": sub.order_no, "biz_refund_ref": "r1", "amount_minor": 1000, "currency": "USD" });
    assert_eq!(shop.api.keyed("/api/v2/refunds", refund).await.error(), (409, "refund_not_allowed"));
    has(&shop.view(&sub).await, json!({ "status": "active", "cancel_at_period_end": false }));
}
