//! What only Clink's subscriptions have.

use paylatch_sandbox::purchases::{News, Payment, Source};

use super::*;

#[tokio::test]
async fn a_trials_invoice_of_zero_is_no_extra_period_and_no_ledger_row() {
    let shop = Shop::with_source("clink").await;
    let Mirror { sub, .. } = shop.subscribe_at("clink", "c1", json!({ "trial": true })).await;
    assert!(shop.dates(&sub).await.starts_with("trialing 2031-01-17"));
    assert!(shop.ledger().await.is_empty());
    shop.go_to("2031-01-17").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-02-17"));
    assert_eq!(shop.books("c1").await, ["paid 0", "paid 1000"]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_checkout_whose_events_are_all_lost_still_starts_its_subscription() {
    let shop = Shop::with_source("clink").await;
    shop.set("clink", "drop_callbacks", json!(true)).await;
    let Mirror { sub, .. } = shop.subscribe_at("clink", "c1", json!({})).await;
    assert_eq!((shop.plans_of(&sub).await, shop.ledger().await), (vec!["basic".to_owned()], vec![1000]));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn our_cancel_stops_clinks_renewals_even_if_clink_is_down_at_the_time() {
    let shop = Shop::with_source("clink").await;
    let now = shop.subscribe_at("clink", "c1", json!({})).await.sub;
    let later = shop.subscribe_at("clink", "c2", json!({})).await.sub;
    assert_eq!(shop.act(&now, "cancel", json!({ "when": "now" })).await.data()["status"], "ended");
    shop.set("clink", "fail_calls", json!(true)).await;
    assert_eq!(shop.act(&later, "cancel", json!({ "when": "period_end" })).await.data()["cancel_at_period_end"], true);
    shop.set("clink", "fail_calls", json!(false)).await;
    shop.advance("10m").await;
    assert_eq!((shop.plans_of(&now).await, shop.plans_of(&later).await), (vec![], vec!["basic".to_owned()]));
    shop.go_to("2031-02-12").await;
    assert_eq!((&shop.view(&later).await["status"], shop.ledger().await), (&json!("ended"), vec![1000, 1000]));
    shop.is_in_order(&[&now, &later]).await;
}

#[tokio::test]
async fn a_renewal_can_be_refunded_through_us() {
    let shop = Shop::with_source("clink").await;
    let Mirror { sub, .. } = shop.subscribe_at("clink", "c1", json!({})).await;
    shop.go_to("2031-02-11").await;
    let order_no = &shop.orders("c1").await[1]["order_no"];
    let refund = json!({ "order_no": order_no, "biz_refund_ref": "r1", "amount_minor": 250, "currency": "USD" });
    shop.api.keyed("/api/v2/refunds", refund).await.data();
    shop.advance("5m").await;
    assert_eq!(shop.ledger().await, [-250, 1000, 1000]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn what_clink_has_no_price_for_is_renewed_by_hand() {
    let shop = Shop::with_source("clink").await;
    for (customer, fields) in [("c1", json!({ "plan": "yearly" })), ("c2", json!({ "quantity": 2 }))] {
        let mut fields = fields;
        fields["method"] = "clink".into();
        let sub = shop.subscribe(customer, fields).await;
        has(&shop.view(&sub).await, json!({ "status": "active", "recurring_kind": "none" }));
    }
    assert!(shop.purchases("clink").await.is_empty());
}

#[tokio::test]
async fn an_invoice_of_zero_that_follows_the_signup_gives_no_extra_period() {
    let prices = "channel = \"clink\"\nprices.pro_month = { product_id = \"prd_1\", price_id = \"price_1\" }";
    let market = Market::idle_with_stores(&[("channel = \"clink\"", prices)]).await;
    market.work();
    let clink = &market.sandbox.clink;
    let signup = json!({ "plan": "pro_month", "method": "clink", "customer": { "id": "c1" } });
    let created = market.api.keyed("/api/v2/subscriptions", signup).await.data();
    act(clink, &market.follow(&created).await, Act::Pay);
    let url = format!("{}/api/v2/subscriptions/{}", market.api.url, text(&created["subscription_no"]));
    let with_orders = async |count: usize| {
        let are_paid = async || column(&market.api.all("orders").await, "status") == vec!["paid"; count];
        eventually("the invoice", async || are_paid().await.then_some(())).await;
        answer(market.api.http.get(&url).bearer_auth(API_KEY)).await.data()
    };
    let before = with_orders(1).await;
    assert_eq!(before["status"], "active");

    let mut purchase = clink.purchases().all[0].clone();
    let first = purchase.payments[0].clone();
    let period = first.period.map(|(start, end)| (start + 60_000, end + 60_000));
    purchase.payments.push(Payment { id: "1".into(), amount: 0.into(), period, ..first });
    clink.purchases().all[0] = purchase.clone();
    clink.dispatch(clink.announce(News::Renewed, &purchase));
    assert_eq!(with_orders(2).await["paid_through"], before["paid_through"]);
    assert_eq!(list(&market.api.all("ledger").await).len(), 1);
}
