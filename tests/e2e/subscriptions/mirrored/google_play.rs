//! What only Google Play has.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;

const PLAY: &str = "google_play";

#[tokio::test]
async fn a_purchase_is_acknowledged_or_consumed_before_google_would_refund_it() {
    let shop = Shop::with_source(PLAY).await;
    for product in ["app.mug", "app.coins", "app.basic"] {
        let held = shop.buy_at(PLAY, json!({ "product_id": product })).await;
        shop.restore(PLAY, "c1", &held.receipt).await.data();
    }
    shop.advance("4d").await;
    let state = |one: &Value| (one["is_acknowledged"] == true, one["is_consumed"] == true);
    assert_eq!(
        shop.purchases(PLAY).await.iter().map(state).collect::<Vec<_>>(),
        [(true, false), (true, true), (true, false)]
    );
    assert_eq!(shop.ledger().await, [100, 800, 1000]);
    shop.is_in_order(&[]).await;
}

#[tokio::test]
async fn a_purchase_that_nobody_claims_is_a_case_a_day_before_it_is_refunded() {
    let shop = Shop::with_source(PLAY).await;
    shop.buy_at(PLAY, json!({ "product_id": "app.mug" })).await;
    shop.advance("47h").await;
    assert!(shop.open_cases().await.is_empty());
    shop.advance("2h").await;
    assert_eq!(shop.open_cases().await, ["unclaimed_purchase"]);
    shop.advance("1d").await;
    assert_eq!((shop.open_cases().await, shop.ledger().await), (vec![], vec![]));
}

#[tokio::test]
async fn a_pending_purchase_grants_nothing_and_pays_its_order_even_after_that_has_expired() {
    let shop = Shop::with_source(PLAY).await;
    for (action, in_the_end) in [("complete", "paid 800"), ("abandon", "expired 800")] {
        let (order_no, mut buy) = shop.order_in_app(PLAY, action, "mug").await;
        buy["pending"] = true.into();
        let held = shop.buy_at(PLAY, buy).await;
        assert_eq!(shop.send_receipt(&order_no, &held.receipt).await.data()["status"], "pending");
        shop.advance("1d").await;
        assert_eq!(shop.books(action).await, ["expired 800"]);
        shop.at_source(PLAY, &held.id, json!({ "action": action })).await;
        assert_eq!(shop.books(action).await, [in_the_end]);
    }
    shop.is_in_order(&[]).await;
}

#[tokio::test]
async fn a_pending_purchase_does_not_bring_back_a_customer_who_has_been_erased() {
    let shop = Shop::with_source(PLAY).await;
    let held = shop.buy_at(PLAY, json!({ "product_id": "app.mug", "pending": true })).await;
    assert_eq!(shop.restore(PLAY, "c1", &held.receipt).await.data()["status"], "pending");
    shop.api.operate("customers/erase", json!({ "system": "shop", "customer_id": "c1", "note": "n" })).await.data();
    shop.at_source(PLAY, &held.id, json!({ "action": "complete" })).await;
    assert_eq!(shop.books("c1").await, [""; 0]);
    assert_eq!(column(&shop.api.all("purchases").await, "status"), ["unowned"]);
}

#[tokio::test]
async fn tokens_that_google_does_not_know_wait_three_at_a_time_for_ten_minutes() {
    let shop = Shop::with_source(PLAY).await;
    shop.set(PLAY, "drop_callbacks", json!(true)).await;
    let slow = shop.buy_at(PLAY, json!({ "product_id": "app.mug", "shown_after": 120 })).await;
    for token in [&slow.receipt, "1.AO-made-up", "2.AO-made-up"] {
        assert_eq!(shop.restore(PLAY, "c1", token).await.data()["status"], "pending");
    }
    assert_eq!(shop.restore(PLAY, "c1", "3.AO-made-up").await.error(), (429, "too_many_receipts"));
    for _ in 0..3 {
        shop.advance("4m").await;
    }
    assert_eq!(shop.books("c1").await, ["paid 800"]);
    assert_eq!(shop.restore(PLAY, "c1", "1.AO-made-up").await.error(), (400, "receipt_invalid"));
    shop.is_in_order(&[]).await;
}

#[tokio::test]
async fn a_licence_testers_purchase_is_refused_unless_the_account_allows_it() {
    let shop = Shop::with_source(PLAY).await;
    for product in ["app.mug", "app.basic"] {
        let held = shop.buy_at(PLAY, json!({ "product_id": product, "test": true })).await;
        assert_eq!(shop.restore(PLAY, "c1", &held.receipt).await.error(), (400, "receipt_invalid"));
    }
    assert!(shop.books("c1").await.is_empty());
}

#[tokio::test]
async fn we_can_refund_a_whole_order_and_stop_the_renewals() {
    let shop = Shop::with_source(PLAY).await;
    let Mirror { sub, .. } = shop.subscribe_at(PLAY, "c1", json!({})).await;
    let refund = |minor: u64| json!({ "order_no": sub.order_no, "biz_refund_ref": "r1", "amount_minor": minor, "currency": "USD" });
    assert_eq!(shop.api.keyed("/api/v2/refunds", refund(400)).await.error(), (409, "refund_not_allowed"));
    shop.api.keyed("/api/v2/refunds", refund(1000)).await.data();
    has(
        &shop.act(&sub, "cancel", json!({ "when": "period_end" })).await.data(),
        json!({ "cancel_at_period_end": true }),
    );
    shop.advance("1d").await;
    assert_eq!(
        (shop.books("c1").await, shop.plans_of(&sub).await),
        (vec!["refunded 1000".to_owned()], vec!["basic".to_owned()])
    );
    shop.go_to("2031-02-11").await;
    assert_eq!((&shop.view(&sub).await["status"], shop.ledger().await), (&json!("ended"), vec![-1000, 1000]));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_return_through_the_stores_own_app_goes_to_the_same_customer() {
    let shop = Shop::with_source(PLAY).await;
    let Mirror { sub, id, .. } = shop.subscribe_at(PLAY, "c1", json!({})).await;
    shop.at_source(PLAY, &id, json!({ "action": "cancel" })).await;
    shop.go_to("2031-02-20").await;
    shop.at_source(PLAY, &id, json!({ "action": "resubscribe" })).await;
    shop.go_to("2031-03-21").await;
    assert_eq!((shop.plans_of(&sub).await, shop.books("c1").await.len()), (vec!["basic".to_owned()], 3));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_push_needs_our_own_projects_token_and_cannot_make_us_fetch_keys_again_and_again() {
    let market = Market::idle_with_stores(&[]).await;
    let play = &market.sandbox.stores.google_play;
    let event = json!({ "id": "1", "data": { "packageName": "com.example.shop", "testNotification": {} } });
    let push = async |token: String| {
        let mut letter = play.seal(&event).unwrap();
        letter.headers = vec![("Authorization", format!("Bearer {token}"))];
        play.deliver(letter).await.0
    };
    assert_eq!(push(play.push_token(&json!({}))).await, 200);
    for claims in [
        json!({ "email": "push@another-project.iam.gserviceaccount.com" }),
        json!({ "aud": "https://another.example" }),
        json!({ "iss": "https://another.example" }),
        json!({ "email_verified": false }),
        json!({ "exp": now_ms() / 1000 - 3600 }),
    ] {
        assert_eq!(push(play.push_token(&claims)).await, 401, "{claims}");
    }
    let token = play.push_token(&json!({}));
    for number in 0..20 {
        let header = URL_SAFE_NO_PAD.encode(json!({ "alg": "RS256", "kid": format!("key{number}") }).to_string());
        assert_eq!(push(format!("{header}.{}", token.split_once('.').unwrap().1)).await, 401);
    }
    assert!(calls(play, "/certs") <= 2);
}
