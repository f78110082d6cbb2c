//! Receipts from an app, at both stores.

use super::*;

#[tokio::test]
async fn a_purchase_pays_its_order_once_whether_the_app_or_the_store_tells_first() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        for (customer, is_notified) in [("told", true), ("untold", false)] {
            let customer = format!("{store}-{customer}");
            shop.set(store, "drop_callbacks", json!(!is_notified)).await;
            let (order_no, payload) = shop.order_in_app(store, &customer, "mug").await;
            let Held { receipt, .. } = shop.buy_at(store, payload).await;
            shop.advance("1s").await;
            assert_eq!(shop.books(&customer).await, [if is_notified { "paid 800" } else { "pending 800" }]);
            for sent in join_all((0..4).map(|_| shop.send_receipt(&order_no, &receipt))).await {
                assert_eq!(sent.data(), json!({ "status": "granted", "order_no": order_no, "subscription_no": null }));
            }
            assert_eq!(shop.books(&customer).await, ["paid 800"]);
        }
    }
    shop.is_in_order(&[]).await;
    assert_eq!((shop.ledger().await, shop.order_events()), (vec![800; 4], vec!["payment.succeeded".to_owned(); 4]));
}

#[tokio::test]
async fn the_cheapest_product_does_not_pay_a_dearer_order() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let (order_no, payload) = shop.order_in_app(store, store, "mug").await;
        let cheap =
            shop.buy_at(store, json!({ "product_id": "app.coins", "account_token": payload["account_token"] })).await;
        let granted = shop.send_receipt(&order_no, &cheap.receipt).await.data();
        assert_ne!(granted["order_no"], order_no);
        assert_eq!(shop.books(store).await, ["pending 800", "paid 100"]);
        assert_eq!(shop.orders(store).await[1]["items"][0]["sku"], "coins");
    }
}

#[tokio::test]
async fn the_first_customer_to_claim_a_purchase_owns_it_until_an_operator_moves_it() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let (first, second) = (format!("{store}-1"), format!("{store}-2"));
        let held = shop.buy_at(store, json!({ "product_id": "app.basic" })).await;
        shop.advance("1h").await;
        let granted = shop.restore(store, &first, &held.receipt).await.data();
        // At Apple, a restore has another transaction's id.
        let restored = shop.at_source(store, &held.id, json!({ "action": "restore" })).await;
        assert_eq!(shop.restore(store, &first, &restored.receipt).await.data(), granted);
        assert_eq!(shop.restore(store, &second, &restored.receipt).await.error(), (409, "receipt_owned_elsewhere"));
        assert_eq!((shop.books(&first).await, shop.books(&second).await), (vec!["paid 1000".to_owned()], vec![]));

        let file = shop.api.admin(&format!("orders/{}", text(&granted["order_no"]))).await.data();
        let moved = json!({ "key": file["purchase_key"], "system": "shop", "customer": { "id": second } });
        shop.api.operate("purchases/assign", moved).await.data();
        let plans =
            async |customer: &str| list(&shop.get(&format!("entitlements?customer_id={customer}")).await.data()).len();
        assert_eq!((plans(&first).await, plans(&second).await), (0, 1));
        assert_eq!(shop.restore(store, &first, &held.receipt).await.error(), (409, "receipt_owned_elsewhere"));
    }
    assert_eq!(shop.ledger().await, [1000, 1000]);
    shop.is_in_order(&[]).await;
}

#[tokio::test]
async fn an_account_token_outranks_a_receipt_that_comes_first() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        shop.set(store, "drop_callbacks", json!(true)).await;
        let (_, payload) = shop.order_in_app(store, store, "mug").await;
        let held = shop.buy_at(store, payload).await;
        assert_eq!(shop.restore(store, "thief", &held.receipt).await.error(), (409, "receipt_owned_elsewhere"));
        assert_eq!(shop.books(store).await, ["paid 800"]);
    }
}

#[tokio::test]
async fn a_malformed_oversized_or_refunded_receipt_grants_nothing() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let (order_no, _) = shop.order_in_app(store, store, "mug").await;
        for receipt in ["", "a.b.c", "../../orders", "收据", &"a".repeat(40_000)] {
            assert_eq!(shop.send_receipt(&order_no, receipt).await.error(), (400, "receipt_invalid"), "{receipt:.20}");
        }
        let held = shop.buy_at(store, json!({ "product_id": "app.mug" })).await;
        shop.at_source(store, &held.id, json!({ "action": "refund" })).await;
        assert_eq!(shop.send_receipt(&order_no, &held.receipt).await.error(), (409, "receipt_revoked"));
        assert_eq!(shop.books(store).await, ["pending 800"]);
    }
    assert_eq!(shop.restore("stripe", "c1", "token").await.error().0, 400);
    assert_eq!((shop.ledger().await, shop.order_events()), (vec![], vec![]));
}

#[tokio::test]
async fn a_receipt_is_pending_while_the_store_is_down_and_a_task_finishes_it() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let (order_no, payload) = shop.order_in_app(store, store, "mug").await;
        shop.set(store, "drop_callbacks", json!(true)).await;
        shop.set(store, "fail_calls", json!(true)).await;
        let held = shop.buy_at(store, payload).await;
        has(
            &shop.send_receipt(&order_no, &held.receipt).await.data(),
            json!({ "status": "pending", "order_no": order_no }),
        );
        shop.set(store, "fail_calls", json!(false)).await;
        shop.advance("10m").await;
        assert_eq!(shop.books(store).await, ["paid 800"]);
    }
}

#[tokio::test]
async fn a_refund_that_no_notification_told_of_is_found_in_the_stores_record() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let (_, payload) = shop.order_in_app(store, store, "mug").await;
        let held = shop.buy_at(store, payload).await;
        shop.advance("1m").await;
        shop.set(store, "drop_callbacks", json!(true)).await;
        shop.at_source(store, &held.id, json!({ "action": "refund" })).await;
        assert_eq!(shop.books(store).await, ["paid 800"]);
        // By then Google no longer takes the token.
        shop.set(store, "fail_calls", json!(true)).await;
        shop.advance("25h").await;
        shop.set(store, "fail_calls", json!(false)).await;
        shop.advance("2h").await;
        shop.advance("1h").await;
        assert_eq!(shop.books(store).await, ["refunded 800"]);
    }
    assert_eq!(shop.ledger().await, [-800, -800, 800, 800]);
}

#[tokio::test]
async fn a_stores_trial_gives_access_and_no_ledger_row() {
    let shop = Shop::with_sources().await;
    for store in STORES {
        let held = shop.buy_at(store, json!({ "product_id": "app.basic", "trial": true })).await;
        let granted = shop.restore(store, store, &held.receipt).await.data();
        let view = shop.get(&format!("subscriptions/{}", text(&granted["subscription_no"]))).await.data();
        assert_eq!((&view["status"], date(&view["access_until"])), (&json!("trialing"), "2031-01-17"));
    }
    assert!(shop.ledger().await.is_empty());
    shop.go_to("2031-01-17").await;
    assert_eq!(shop.ledger().await, [1000, 1000]);
}

#[tokio::test]
async fn a_store_is_not_offered_on_the_pay_page() {
    let shop = Shop::with_sources().await;
    let created = shop.api.keyed("/api/v2/orders", json!({ "sku": "mug", "method": "checkout" })).await.data();
    let page = shop
        .api
        .http
        .get(format!("{}/pay/{}", shop.api.url, text(&created["order_no"])))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(page.contains("stripe") && !page.contains("google_play") && !page.contains("\"apple\""), "{page}");
}

#[tokio::test]
async fn a_purchase_that_was_partly_refunded_before_we_heard_of_it_is_booked_with_its_refund() {
    let shop = Shop::with_source("google_play").await;
    let held = shop.buy_at("google_play", json!({ "product_id": "app.coins", "quantity": 4 })).await;
    shop.at_source("google_play", &held.id, json!({ "action": "refund", "percent": 25 })).await;
    assert_eq!(shop.restore("google_play", "c1", &held.receipt).await.data()["status"], "granted");
    shop.is_in_order(&[]).await;
    assert_eq!(shop.ledger().await, [-100, 400]);
}
