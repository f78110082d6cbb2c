//! `paylatch doctor` finds now what would fail later.

use crate::rig::*;

/// Whether it passed, and the details of its checks about this subject that have this result.
async fn doctor(market: &Market, subject: &str, result: &str) -> (bool, String) {
    let (passed, output, _) = market.api.command(".".as_ref(), &["doctor", "--json"]).await;
    let report: Value = output.parse().unwrap();
    let checks =
        list(&report["checks"]).iter().filter(|check| check["subject"] == subject && check["result"] == result);
    (passed, checks.map(|check| format!("{}\n", check["detail"].as_str().unwrap())).collect())
}

const STRIPE: &str = "account stripe-sandbox";

#[tokio::test]
async fn every_permission_that_a_restricted_key_lacks_is_named_and_nothing_is_created() {
    let market = Market::idle(&[]).await;
    let stripe = &market.sandbox.stripe;
    let permissions = [
        ("rak_checkout_session_write", "Checkout Sessions: Write"),
        ("rak_payment_intent_write", "PaymentIntents: Write"),
        ("rak_payment_intent_read", "PaymentIntents: Read"),
        ("rak_charge_write", "Charges and Refunds: Write"),
        ("rak_charge_read", "Charges and Refunds: Read"),
        ("rak_dispute_read", "Disputes: Read"),
        ("rak_balance_read", "Balance: Read"),
        ("rak_balance_transaction_source_read", "Balance Transaction Sources: Read"),
    ];
    for (name, label) in permissions {
        stripe.books().missing_permissions = vec![name];
        let (passed, failures) = doctor(&market, STRIPE, "failed").await;
        assert!(!passed && failures.contains(label) && failures.lines().count() == 1, "{name}: {failures}");
        let (resource, _) = label.split_once(':').unwrap();
        assert!(include_str!("../../docs/channels/stripe.md").contains(&format!("| {resource} |")), "{resource}");
    }
    stripe.books().missing_permissions = vec!["rak_checkout_session_write", "rak_dispute_read"];
    assert_eq!(doctor(&market, STRIPE, "failed").await.1.lines().count(), 2);
    assert!(stripe.books().objects.is_empty());
}

#[tokio::test]
async fn an_account_is_not_asked_for_permissions_that_its_settings_never_use() {
    let settings =
        "channel = \"stripe\"\nrender_types = [\"redirect\"]\nreconcile_daily = false\nrefund_by_hand = true";
    let market = Market::idle(&[("channel = \"stripe\"", settings)]).await;
    market.sandbox.stripe.books().missing_permissions =
        vec!["rak_payment_intent_write", "rak_charge_write", "rak_balance_read"];
    assert_eq!(doctor(&market, STRIPE, "failed").await, (true, String::new()));
}

#[tokio::test]
async fn a_stripe_endpoint_that_is_thin_or_lacks_an_event_fails() {
    let market = Market::idle(&[]).await;
    let stripe = &market.sandbox.stripe;
    stripe.books().unsubscribed = vec!["refund.failed"];
    let (passed, failures) = doctor(&market, STRIPE, "failed").await;
    assert!(!passed && failures.contains("refund.failed") && !failures.contains("refund.created"), "{failures}");
    stripe.books().thin_events = true;
    let (passed, failures) = doctor(&market, STRIPE, "failed").await;
    assert!(!passed && failures.contains("thin"), "{failures}");

    // A key that may not list endpoints leaves only the events that have come.
    stripe.books().missing_permissions = vec!["rak_webhook_read"];
    let (passed, warnings) = doctor(&market, STRIPE, "warning").await;
    assert!(passed && warnings.contains("was not checked"), "{warnings}");
    for (thin_events, passes) in [(true, false), (false, true)] {
        stripe.books().thin_events = thin_events;
        act(stripe, &market.buy(json!({ "method": "stripe" })).await.0, Act::Pay);
        all_sent(stripe).await;
        let (passed, failures) = doctor(&market, STRIPE, "failed").await;
        assert!(passed == passes && failures.contains("thin") == thin_events, "{failures}");
    }
}

#[tokio::test]
async fn a_wrong_secret_for_wechats_oauth_fails() {
    let market = Market::idle(&[("sandbox-wechat-app-secret", "another-secret")]).await;
    let (passed, failures) = doctor(&market, "account wechatpay-sandbox", "failed").await;
    assert!(!passed && failures.contains("app_secret") && failures.contains("40125"), "{failures}");
}

/// These hosts are only named in the config. Reading the setup calls no channel.
#[tokio::test]
async fn a_test_key_or_host_draws_a_warning_behind_a_public_url_only() {
    async fn warnings(edits: &[(&str, &str)]) -> String {
        Market::idle(edits).await.api.admin("setup").await.data()["warnings"].to_string()
    }
    assert!(!warnings(&[]).await.contains("no real money"));
    let public = ("public_url =", "public_url = \"https://abc.execute-api.us-east-1.amazonaws.com\" #");
    let hosts = |hosts: [&str; 5]| hosts.map(|host| format!("base_url= \"https://{host}\" #"));
    let at = async |hosts: [String; 5], more: &[(&str, &str)]| {
        warnings(&[&hosts.each_ref().map(|host| ("base_url =", host.as_str()))[..], more, &[public]].concat()).await
    };
    let live_keys =
        [("sk_test_sandbox", "sk_prod_key"), ("sk_test_sandbox", "rk_live_key"), ("pk_test_sandbox", "pk_live_key")];
    let [stripe, wechat] = ["api.stripe.com", "api.mch.weixin.qq.com"];
    let live = ["api.clinkbill.com/api", stripe, "openapi.alipay.com", wechat, "api.trongrid.io"];
    let said = at(hosts(live), &live_keys).await;
    assert!(!said.contains("no real money") && said.contains("ICP filing"), "{said}");

    let said = at(hosts(live), &[]).await;
    assert!(said.contains("clink-sandbox") && said.contains("stripe-sandbox"), "{said}");
    assert_eq!(said.matches("no real money").count(), 2, "{said}");

    let test = ["uat-api.clinkbill.com/api", stripe, "openapi-sandbox.dl.alipaydev.com", wechat, "nile.trongrid.io"];
    let token = (paylatch_sandbox::tron::CONTRACT, "TXYZopYRdj2D9XRtbG411XZZ3kM5VkAeBf");
    let said = at(hosts(test), &[&live_keys[..], &[token]].concat()).await;
    assert_eq!(said.matches("no real money").count(), 3, "{said}");
    assert_eq!(warnings(&[&live_keys[..], &[public]].concat()).await.matches("no real money").count(), 5);
}

#[tokio::test]
async fn a_product_draws_a_warning_only_if_no_account_takes_its_price_or_its_range() {
    let in_euros = |price: &'static str| (price, price.replace("USD", "EUR"));
    for (edit, unsellable) in [
        (("", String::new()), None),
        (in_euros("open_price = { USD"), Some("credits")),
        ((r#"USD = "8.50", JPY = "1200", CNY = "59", USDT = "8.50""#, r#"EUR = "8.50""#.to_owned()), Some("mug")),
    ] {
        let setup = Market::idle(&[(edit.0, &edit.1)]).await.api.admin("setup").await.data();
        let warning = list(&setup["warnings"]).iter().map(Value::to_string).find(|text| text.contains("any currency"));
        assert_eq!(warning.is_some(), unsellable.is_some(), "{warning:?}");
        assert!(warning.zip(unsellable).is_none_or(|(text, sku)| text.contains(sku)));
    }
}

#[tokio::test]
async fn a_missing_alert_url_draws_a_warning_that_names_what_nobody_would_be_told() {
    let (desk, pager) = ("desk_url = \"{receiver}/desk\"", "pager_url = \"{receiver}/pager\"");
    for (urls, untold) in [
        (vec![], Some("has no URL, so nobody is told of a case")),
        (vec![desk], Some("has no pager_url, so nobody is told of a failed task")),
        (vec![pager], Some("has no desk_url, so nobody is told of a new dispute")),
        (vec![desk, pager], None),
    ] {
        let market = Market::idle(&[(pager, &urls.join("\n"))]).await;
        let (passed, warnings) = doctor(&market, "config", "warning").await;
        assert!(passed, "{warnings}");
        assert_eq!(warnings.matches("[alerts]").count(), usize::from(untold.is_some()), "{warnings}");
        assert!(untold.is_none_or(|untold| warnings.contains(untold)), "{warnings}");
    }
}
