use super::*;

async fn link(shop: &Shop, sub: &Sub) -> String {
    text(&shop.act(sub, "portal", json!({ "return_url": "https://shop.example/account?a=1&b=2" })).await.data()["url"])
        .to_owned()
}

async fn page(shop: &Shop, url: &str) -> (u16, String) {
    let response = shop.api.http.get(url).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn press(shop: &Shop, url: &str, form: &str) -> reqwest::Response {
    shop.api
        .http
        .post(url)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form.to_owned())
        .send()
        .await
        .unwrap()
}

#[track_caller]
fn says((status, page): &(u16, String), sentences: &[&str]) {
    assert!(*status == 200 && sentences.iter().all(|sentence| page.contains(sentence)), "{sentences:?} in {page}");
}

#[tokio::test]
async fn the_pay_page_states_the_trial_the_amount_the_interval_and_how_to_cancel() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.incomplete("c1", json!({ "method": "checkout", "trial": true })).await;
    let url = format!("{}/pay/{}", shop.api.url, sub.order_no);
    says(
        &page(&shop, &url).await,
        &[
            "Free for 7 days.",
            "costs 10.00 USD / 68.00 CNY / 10.00 USDT every month",
            "With Card (option 2), you are charged for each period",
            "cancel at any time",
        ],
    );
    says(&page(&shop, &format!("{url}?lang=zh")).await, &["基础版", "免费试用 7 天", "每月 10.00 USD"]);
    press(&shop, &url, "method=alipay&seen=0").await;
    says(&page(&shop, &url).await, &["Your free trial has begun"]);
    has(&shop.view(&sub).await, json!({ "status": "trialing", "method": "alipay", "currency": "CNY" }));
}

#[tokio::test]
async fn a_buyer_sees_the_next_charge_changes_a_declined_card_cancels_and_resumes() {
    let shop = Shop::open("2027-03-01").await;
    let sub = shop.subscribe("c1", json!({})).await;
    let url = link(&shop, &sub).await;
    says(
        &page(&shop, &url).await,
        &[
            "Basic",
            "10.00 USD will be charged to VISA 4242 on 2027-04-01.",
            "<span>2027-03-01</span>",
            "account?a=1&#38;b=2",
        ],
    );
    says(&page(&shop, &format!("{url}?lang=zh")).await, &["基础版", "将于 2027-04-01 从 VISA 4242 扣款 10.00 USD。"]);
    press(&shop, &url, "action=cancel").await;
    says(&page(&shop, &url).await, &["It will not renew.", "access until 2027-04-01", "Resume"]);
    press(&shop, &url, "action=resume").await;

    shop.switch("decline_charges", json!("lost_card")).await;
    shop.go_to("2027-04-02").await;
    shop.switch("decline_charges", json!(null)).await;
    let url = link(&shop, &sub).await;
    says(
        &page(&shop, &url).await,
        &["was declined, and will not be tried again", &format!("/pay/{}", shop.open_order(&sub).await)],
    );
    let onward = press(&shop, &url, "action=save_card").await.headers()["location"].to_str().unwrap().to_owned();
    let pay_page = page(&shop, &format!("{}{onward}", shop.api.url)).await;
    says(&pay_page, &["only saves a payment method", "value=\"stripe\""]);
    assert!(!pay_page.1.contains("value=\"alipay\"") && !pay_page.1.contains("/portal/"));
    shop.pay_by(onward.trim_start_matches("/pay/").split('?').next().unwrap(), "stripe").await;
    assert_eq!((shop.taken(&sub).await, shop.calls("/detach").await), (vec![1000; 2], 1));
    says(&page(&shop, &url).await, &["will be charged to VISA 4242 on 2027-05-01"]);
    shop.is_in_order(&[&sub]).await;
}

#[tokio::test]
async fn a_link_that_has_expired_or_been_altered_changes_nothing() {
    let shop = Shop::open("2027-03-01").await;
    let (sub, other) = (shop.subscribe("c1", json!({})).await, shop.subscribe("c2", json!({})).await);
    let (url, others) = (link(&shop, &sub).await, link(&shop, &other).await);
    let spliced = format!("{}.{}", others.rsplit_once('.').unwrap().0, url.rsplit_once('.').unwrap().1);
    shop.advance("61m").await;
    for (url, status, words) in [
        (url, 410, "has expired"),
        (spliced, 404, "not valid"),
        (format!("{}/portal/{}", shop.api.url, sub.no), 404, "not valid"),
    ] {
        let shown = page(&shop, &url).await;
        assert!(shown.0 == status && shown.1.contains(words), "{shown:?}");
        assert_eq!(press(&shop, &url, "action=cancel").await.status(), status);
    }
    for sub in [&sub, &other] {
        assert_eq!(shop.view(sub).await["cancel_at_period_end"], false);
    }
    assert_eq!(shop.act(&sub, "portal", json!({ "return_url": "javascript:alert(1)" })).await.status, 400);
}
