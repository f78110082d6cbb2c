use super::*;

#[tokio::test]
async fn every_configured_retry_runs_and_no_more_then_access_and_the_subscription_end_and_nobody_is_paged() {
    let shop =
        Shop::with("2027-03-01", "[billing]\nretry_after = [\"2d\", \"5d\"]\ngrace = \"4d\"\nend_after = \"10d\"")
            .await;
    let sub = shop.subscribe("c1", json!({})).await;
    shop.switch("decline_charges", json!("insufficient_funds")).await;
    shop.go_to("2027-04-04").await;
    assert_eq!(
        (shop.dates(&sub).await.as_str(), shop.plans_of(&sub).await),
        ("past_due 2027-04-01 2027-04-05", vec!["basic".to_owned()])
    );
    shop.go_to("2027-04-05").await;
    assert_eq!(shop.plans_of(&sub).await, [""; 0]);
    shop.go_to("2027-06-01").await;
    assert_eq!(shop.told(&sub, "payment_failed"), ["2027-04-01", "2027-04-03", "2027-04-06"]);
    let failed =
        shop.events(&sub).into_iter().find(|event| event["event_type"] == "subscription.payment_failed").unwrap();
    assert_eq!(failed["decline_code"], "insufficient_funds");
    assert_eq!(text(&failed["subscription"]["pay_url"]), format!("{}/pay/{}", shop.api.url, text(&failed["order_no"])));
    assert_eq!(
        (shop.told(&sub, "ended"), shop.calls("/confirm").await, shop.calls("/detach").await),
        (vec!["2027-04-11".to_owned()], 3, 1)
    );
    has(&shop.view(&sub).await, json!({ "status": "ended", "end_reason": "unpaid", "pay_url": null }));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_hard_decline_or_a_demand_for_authentication_is_not_retried_and_the_buyer_pays_by_the_link() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    for (index, code) in
        ["stolen_card", "authentication_required", "do_not_try_again", "expired_card"].into_iter().enumerate()
    {
        shop.switch("decline_charges", json!(code)).await;
        shop.go_to(&format!("2027-0{}-03", index + 4)).await;
        assert_eq!(shop.calls("/confirm").await, index + 1, "{code}");
        shop.pay_by(&shop.open_order(&sub).await, "stripe").await;
        assert_eq!(shop.dates(&sub).await, format!("active 2027-0{0}-01 2027-0{0}-04", index + 5));
    }
    shop.switch("decline_charges", json!(null)).await;
    shop.go_to("2027-08-02").await;
    assert_eq!((shop.taken(&sub).await, shop.calls("/detach").await), (vec![1000; 6], 4));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_card_that_was_detached_at_stripe_is_a_decline_that_is_not_retried() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    let at_stripe = async |method, path: &str| {
        let request = shop.api.http.request(method, format!("{}/stripe/v1/{path}", shop.api.url));
        answer(request.bearer_auth("sk_test_sandbox").header("stripe-version", "any")).await.body
    };
    let intents = at_stripe(reqwest::Method::GET, "payment_intents").await;
    at_stripe(
        reqwest::Method::POST,
        &format!("payment_methods/{}/detach", text(&intents["data"][0]["payment_method"])),
    )
    .await;
    shop.go_to("2027-05-01").await;
    assert_eq!(
        (shop.told(&sub, "payment_failed"), shop.taken(&sub).await),
        (vec!["2027-04-01".to_owned()], vec![1000])
    );
    assert!(shop.events(&sub).iter().any(|event| event["decline_code"] == "payment_method_detached"));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn an_outage_uses_no_retry_and_keeps_access_and_the_card_is_charged_once_afterwards() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    shop.go_to("2027-03-31").await;
    shop.switch("fail_calls", json!(true)).await;
    shop.go_to("2027-04-04").await;
    assert_eq!((shop.told(&sub, "payment_failed"), shop.plans_of(&sub).await), (vec![], vec!["basic".to_owned()]));
    shop.switch("fail_calls", json!(false)).await;
    shop.go_to("2027-04-07").await;
    assert_eq!(
        (shop.dates(&sub).await.as_str(), shop.taken(&sub).await),
        ("active 2027-05-01 2027-05-04", vec![1000; 2])
    );
}

#[tokio::test]
async fn a_retry_waits_for_a_payment_by_link_that_is_under_way_and_is_not_used_up() {
    let shop = Shop::open("2027-03-01").await;
    let (pays, fails) = (shop.subscribe("c1", json!({})).await, shop.subscribe("c2", json!({})).await);
    shop.switch("decline_charges", json!("insufficient_funds")).await;
    shop.go_to("2027-04-01").await;
    shop.switch("decline_charges", json!(null)).await;
    let orders = [shop.open_order(&pays).await, shop.open_order(&fails).await];
    for order_no in &orders {
        shop.api.act(order_no, "retry", json!({ "method": "stripe" })).await.data();
        shop.sandbox(&format!("orders/{order_no}/pay"), json!({ "outcome": "processing" })).await;
    }
    shop.go_to("2027-04-02").await;
    assert_eq!(shop.calls("/confirm").await, 2);
    shop.pay(&orders[0]).await;
    shop.sandbox(&format!("orders/{}/pay", orders[1]), json!({ "outcome": "decline" })).await;
    shop.advance("3h").await;
    for sub in [&pays, &fails] {
        assert_eq!(
            (shop.dates(sub).await.as_str(), shop.taken(sub).await),
            ("active 2027-05-01 2027-05-04", vec![1000; 2])
        );
    }
    shop.is_in_order(&[&pays, &fails]).await;
}

#[tokio::test]
async fn a_charge_whose_reply_and_callbacks_are_lost_is_made_once() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    shop.switch("lose_charge_replies", json!(true)).await;
    shop.switch("drop_callbacks", json!(true)).await;
    shop.go_to("2027-05-02").await;
    assert_eq!((shop.taken(&sub).await, shop.calls("/confirm").await), (vec![1000; 3], 2));
    assert_eq!(shop.dates(&sub).await, "active 2027-06-01 2027-06-04");
}

#[tokio::test]
async fn a_retry_waits_for_a_buyer_who_has_just_opened_a_checkout() {
    let shop = Shop::with("2027-03-01", "[billing]\nretry_after = [\"13h\"]").await;
    let subs = [shop.subscribe("c1", json!({})).await, shop.subscribe("c2", json!({})).await];
    shop.switch("decline_charges", json!("insufficient_funds")).await;
    shop.sandbox("clock", json!({ "to": "2027-04-01T12:55:00Z" })).await;
    shop.switch("decline_charges", json!(null)).await;
    for (sub, method) in subs.iter().zip(["clink", "stripe"]) {
        shop.api.act(&shop.open_order(sub).await, "retry", json!({ "method": method })).await.data();
    }
    shop.advance("20m").await;
    assert_eq!(shop.calls("/confirm").await, 2);
    shop.pay(&shop.open_order(&subs[0]).await).await;
    shop.advance("30m").await;
    assert_eq!([shop.taken(&subs[0]).await, shop.taken(&subs[1]).await], [[1000; 2]; 2]);
    shop.is_in_order(&[&subs[0], &subs[1]]).await;
}
