use super::*;

#[tokio::test]
async fn one_subscription_moves_through_every_method_and_back_to_a_card_without_losing_a_day() {
    let shop = Shop::open("2027-01-01").await;
    let sub = shop.subscribe("c1", json!({ "return_url": "https://shop.example/done?from=pay#top" })).await;
    shop.switch("decline_charges", json!("insufficient_funds")).await;
    shop.go_to("2027-02-02").await;
    let methods = [
        ("wechatpay", "CNY", "02-27"),
        ("usdt", "USDT", "03-30"),
        ("alipay", "CNY", "04-29"),
        ("clink", "USD", "05-30"),
        ("stripe", "USD", "06-02"),
    ];
    for (month, (method, currency, next_stop)) in (3..).zip(methods) {
        let order_no = shop.open_order(&sub).await;
        shop.pay_by(&order_no, method).await;
        let kind = if method == "stripe" { "token_offsession" } else { "none" };
        has(
            &shop.view(&sub).await,
            json!({ "method": method, "currency": currency, "recurring_kind": kind, "open_order_no": null }),
        );
        assert_eq!(shop.dates(&sub).await, format!("active 2027-0{month}-01 2027-0{month}-04"));
        let page =
            shop.api.http.get(format!("{}/pay/{order_no}", shop.api.url)).send().await.unwrap().text().await.unwrap();
        assert!(page.contains(&format!("order_no={order_no}#top")) && !page.contains(&sub.order_no), "{page}");
        shop.go_to(&format!("2027-{next_stop}")).await;
    }
    shop.switch("decline_charges", json!(null)).await;
    shop.go_to("2027-07-01").await;
    assert_eq!((shop.taken(&sub).await.len(), shop.calls("/detach").await), (7, 1));
    let reminders = shop.events(&sub).into_iter().filter(|event| event["event_type"] == "subscription.renewal_due");
    let has_link: Vec<_> = reminders.map(|event| event["subscription"]["pay_url"].is_string()).collect();
    assert_eq!(has_link, [false, true, true, true, true, false]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_weekly_plan_that_is_paid_ten_days_late_is_charged_once_and_runs_a_week_from_the_payment() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({ "plan": "weekly", "method": "alipay" })).await;
    shop.go_to("2027-03-18").await;
    assert_eq!(shop.plans_of(&sub).await, [""; 0]);
    shop.pay_by(&shop.open_order(&sub).await, "wechatpay").await;
    assert_eq!(
        (shop.dates(&sub).await.as_str(), shop.taken(&sub).await),
        ("active 2027-03-25 2027-03-28", vec![2000; 2])
    );
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_trial_with_no_card_starts_at_once_and_has_no_grace() {
    let shop = Shop::open("2027-03-01").await;
    assert_eq!(
        shop.sign_up("c1", json!({ "method": "wechatpay", "trial": true })).await.data()["session"],
        json!(null)
    );
    let no = text(&shop.get("subscriptions?customer_id=c1").await.data()[0]["subscription_no"]).to_owned();
    let sub = Sub { no, customer: "c1".into(), order_no: String::new() };
    assert_eq!(shop.dates(&sub).await, "trialing 2027-03-08 2027-03-08");
    shop.go_to("2027-03-08").await;
    has(&shop.view(&sub).await, json!({ "status": "past_due", "method": "wechatpay", "amount_minor": 6800 }));
    assert_eq!((shop.plans_of(&sub).await, shop.told(&sub, "renewal_due")), (vec![], vec!["2027-03-05".to_owned()]));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_renewal_order_outlives_its_sessions_cannot_be_canceled_by_anyone_and_is_replaced_when_it_runs_out() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({ "method": "alipay" })).await;
    shop.go_to("2027-03-29").await;
    let first = shop.open_order(&sub).await;
    assert_eq!(shop.api.act(&first, "cancel", json!({})).await.error(), (409, "action_not_allowed"));
    let session = shop.api.act(&first, "retry", json!({ "method": "usdt" })).await.data();
    assert_eq!(
        [
            date(&session["session"]["expires_at"]),
            date(&shop.get(&format!("orders/{first}")).await.data()["expires_at"])
        ],
        ["2027-03-29", "2027-04-15"]
    );
    for _ in 1..20 {
        shop.api.act(&first, "retry", json!({ "method": "stripe" })).await.data();
    }
    shop.go_to("2027-03-31").await;
    let second = shop.open_order(&sub).await;
    assert_ne!(first, second);
    shop.pay_by(&second, "alipay").await;
    assert_eq!(shop.dates(&sub).await, "active 2027-05-01 2027-05-04");
    shop.is_in_order(&[&sub]).await;
}
