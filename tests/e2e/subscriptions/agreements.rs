//! Renewals that are deducted under an agreement with Alipay.

use super::*;

const TERMS: &str = r#"agreements = { sign_scene = "INDUSTRY|DIGITAL_MEDIA", personal_product_code = "CYCLE_PAY_AUTH_P", product_code = "GENERAL_WITHHOLDING", window = "5d", max_charge = "100" }"#;

impl Shop {
    async fn with_agreements(date: &str) -> Self {
        Self::with(date, &format!("[[accounts]]\nchannel = \"alipay\"\n{TERMS}")).await
    }

    async fn sign(&self, customer: &str, mut fields: Value) -> Sub {
        (fields["method"], fields["render_type"]) = ("alipay".into(), "redirect".into());
        self.subscribe(customer, fields).await
    }

    async fn at_alipay(&self, name: &str, value: Value) {
        self.sandbox("switches", json!({ "channel": "alipay", name: value })).await;
    }

    async fn agreements(&self) -> Vec<String> {
        column(&self.api.get("/alipay/agreements").await.body, "state").into_iter().map(str::to_owned).collect()
    }

    async fn unsign_in_app(&self) {
        let all = self.api.get("/alipay/agreements").await.body;
        let path = format!("/alipay/agreements/{}/unsign", text(&list(&all).last().unwrap()["agreement_no"]));
        assert_eq!(answer(self.api.unsigned(&path, "")).await.status, 200);
        self.advance("1m").await;
    }
}

#[tokio::test]
async fn each_period_is_deducted_once_inside_alipays_window_after_a_reminder() {
    // Alipay has no monthly date after the 28th, so the second subscription's windows open later than we would charge.
    for (start, charged, reminded, in_the_end) in [
        ("2031-01-10", ["2031-02-05", "2031-03-05"], "2031-02-02", "active 2031-04-10"),
        ("2031-04-29", ["2031-05-26", "2031-06-25"], "2031-05-21", "active 2031-07-29"),
    ] {
        let shop = Shop::with_agreements(start).await;
        let sub = shop.sign("c1", json!({})).await;
        assert_eq!(shop.view(&sub).await["recurring_kind"], "token_offsession");
        shop.advance("62d").await;
        assert_eq!(shop.told(&sub, "renewed"), charged);
        assert_eq!(shop.told(&sub, "renewal_due")[0], reminded);
        assert!(shop.dates(&sub).await.starts_with(in_the_end) && shop.told(&sub, "payment_failed").is_empty());
        assert_eq!(shop.taken(&sub).await, [6800; 3]);
        shop.is_in_order(&[&sub]).await;
    }
}

#[tokio::test]
async fn a_trial_signs_without_paying_and_is_not_charged_before_its_end() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let heard = shop.sign("c1", json!({ "trial": true })).await;
    shop.at_alipay("drop_callbacks", json!(true)).await;
    let unheard = shop.sign("c2", json!({ "trial": true })).await;
    shop.go_to("2031-01-18").await;
    for sub in [&heard, &unheard] {
        assert_eq!((shop.told(sub, "renewed"), shop.taken(sub).await), (vec!["2031-01-17".to_owned()], vec![6800]));
    }
    shop.is_in_order(&[&heard, &unheard]).await;
}

#[tokio::test]
async fn declines_are_tried_again_only_inside_the_window_and_paying_by_link_signs_afresh() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let sub = shop.sign("c1", json!({})).await;
    shop.at_alipay("decline_charges", json!("insufficient_funds")).await;
    shop.go_to("2031-02-12").await;
    let declined = shop.told(&sub, "payment_failed");
    assert!(
        declined.len() >= 3 && declined[0] == "2031-02-05" && declined.iter().all(|date| date.as_str() <= "2031-02-10")
    );
    shop.at_alipay("decline_charges", json!("")).await;
    let order_no = shop.open_order(&sub).await;
    shop.api.act(&order_no, "retry", json!({ "method": "alipay", "render_type": "redirect" })).await.data();
    shop.pay(&order_no).await;
    assert_eq!(shop.agreements().await, ["unsigned", "signed"]);
    shop.go_to("2031-03-11").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-04-10"));
    assert_eq!(shop.taken(&sub).await, [6800; 3]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_deduction_whose_result_is_unknown_or_pending_is_made_once() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let sub = shop.sign("c1", json!({})).await;
    shop.at_alipay("lose_charge_replies", json!(true)).await;
    shop.go_to("2031-02-06").await;
    assert_eq!(shop.taken(&sub).await, [6800; 2]);
    // This one stays pending until Alipay closes it, and only then is another begun.
    shop.at_alipay("decline_charges", json!("try_again_later")).await;
    shop.go_to("2031-03-05").await;
    shop.at_alipay("decline_charges", json!("")).await;
    let by_hand = shop.api.act(&shop.open_order(&sub).await, "retry", json!({ "method": "stripe" })).await;
    assert_eq!(by_hand.error(), (409, "payment_in_progress"));
    shop.go_to("2031-03-09").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-04-10"));
    assert_eq!(shop.taken(&sub).await, [6800; 3]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn either_side_can_unsign_and_the_paid_time_stays() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let canceled = shop.sign("c1", json!({})).await;
    shop.act(&canceled, "cancel", json!({ "when": "period_end" })).await.data();
    let heard = shop.sign("c2", json!({})).await;
    shop.unsign_in_app().await;
    has(&shop.view(&heard).await, json!({ "status": "active", "recurring_kind": "none" }));
    let unheard = shop.sign("c3", json!({})).await;
    shop.at_alipay("drop_callbacks", json!(true)).await;
    shop.unsign_in_app().await;
    assert_eq!(shop.agreements().await, ["unsigned"; 3]);
    shop.go_to("2031-02-09").await;
    for sub in [&canceled, &heard, &unheard] {
        assert_eq!((shop.plans_of(sub).await, shop.taken(sub).await), (vec!["basic".to_owned()], vec![6800]));
    }
    assert_eq!((shop.told(&heard, "renewal_due").len(), shop.told(&unheard, "payment_failed").len()), (1, 1));
    shop.is_in_order(&[&canceled, &heard, &unheard]).await;
}

#[tokio::test]
async fn free_days_move_the_agreements_date() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let sub = shop.sign("c1", json!({})).await;
    shop.api
        .operate(&format!("subscriptions/{}/free-days", sub.no), json!({ "days": 14, "reference": "sorry" }))
        .await
        .data();
    shop.go_to("2031-03-25").await;
    assert!(shop.dates(&sub).await.starts_with("active 2031-04-24"));
    assert_eq!(shop.taken(&sub).await, [6800; 3]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_plan_above_the_cap_a_code_or_an_account_without_agreements_is_renewed_by_hand() {
    let (shop, plain) = (Shop::with_agreements("2031-01-10").await, Shop::open("2031-01-10").await);
    let subs = [
        (&shop, shop.sign("c1", json!({ "plan": "plus" })).await),
        (&shop, shop.subscribe("c2", json!({ "method": "alipay", "render_type": "qr" })).await),
        (&plain, plain.sign("c3", json!({})).await),
    ];
    for (shop, sub) in subs {
        has(&shop.view(&sub).await, json!({ "status": "active", "recurring_kind": "none" }));
        assert!(shop.agreements().await.is_empty());
    }
}

#[tokio::test]
async fn a_buyer_whose_agreement_never_shows_renews_by_hand_an_hour_later() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let sub = shop.incomplete("c1", json!({ "method": "alipay", "render_type": "sdk_handoff" })).await;
    shop.at_alipay("drop_callbacks", json!(true)).await;
    shop.sandbox(&format!("orders/{}/pay", sub.order_no), json!({})).await;
    shop.unsign_in_app().await;
    shop.advance("3h").await;
    has(&shop.view(&sub).await, json!({ "status": "active", "recurring_kind": "none" }));
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn an_agreement_that_is_signed_beside_a_surplus_payment_is_unsigned() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let created = shop.sign_up("c1", json!({ "method": "alipay", "render_type": "redirect" })).await.data();
    shop.api.http.get(text(&created["session"]["payload"]["url"])).send().await.unwrap();
    let cancel = format!("/api/v2/subscriptions/{}/cancel", text(&created["subscription_no"]));
    shop.api.keyed(&cancel, json!({ "when": "now" })).await.data();
    shop.pay(text(&created["order_no"])).await;
    assert_eq!(column(&shop.api.all("cases").await, "reason"), ["paid_after_cancel"]);
    assert_eq!(shop.agreements().await, ["unsigned"]);
}

#[tokio::test]
async fn the_portal_says_that_the_date_can_slip_and_that_canceling_unsigns() {
    let shop = Shop::with_agreements("2031-01-10").await;
    let sub = shop.sign("c1", json!({})).await;
    let link = shop.act(&sub, "portal", json!({})).await.data();
    let page = shop.api.http.get(text(&link["url"])).send().await.unwrap().text().await.unwrap();
    assert!(
        page.contains("2031-02-05, or up to three days later") && page.contains("agreement to be charged ends now"),
        "{page}"
    );
}
