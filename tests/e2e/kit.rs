//! Testing an integration: `paylatch init`, `dev --simulators` and the `/sandbox` routes, as a merchant's CI uses them.

use crate::rig::*;

/// `paylatch dev` on the config that `init` writes.
struct Kit {
    api: Api,
    key: String,
    receiver: Receiver,
    dev: Dev,
    folder: tempfile::TempDir,
}

impl Kit {
    async fn start(edits: &[(&str, &str)], arguments: &[&str]) -> Self {
        let (folder, port, receiver) = (tempfile::tempdir().unwrap(), steady_port(), Receiver::start().await);
        assert!(outcome(paylatch(folder.path(), &["init"])).await.0);
        let path = folder.path().join("paylatch.toml");
        let config = std::fs::read_to_string(&path).unwrap();
        let key = config.split_once("\napi_key = \"").unwrap().1.split('"').next().unwrap().to_owned();
        let config = edited(&config, &[("http://127.0.0.1:3000/pay/events", &format!("{}/shop", receiver.url))]);
        std::fs::write(&path, edited(&config, edits)).unwrap();
        let dev = Dev::start(folder.path(), port, &[&["--config", "paylatch.toml"], arguments].concat()).await;
        Self { api: Api::new(&format!("http://127.0.0.1:{port}")), key, receiver, dev, folder }
    }

    async fn order(&self, fields: Value) -> Created {
        answer(self.api.unsigned("/api/v2/orders", order_body(fields)).bearer_auth(&self.key)).await.order()
    }

    /// It waits for as long as the sandbox may take to move its clock.
    async fn post(&self, path: &str, body: Value) -> Answer {
        answer(self.api.unsigned(&format!("/sandbox/{path}"), body).timeout(Duration::from_secs(130))).await
    }

    async fn pay(&self, order: &Created, body: Value) -> Answer {
        self.post(&format!("orders/{}/pay", order.no), body).await
    }

    async fn advance(&self, by: &str) -> String {
        self.post("clock", json!({ "advance": by })).await.data()["now"].as_str().unwrap().to_owned()
    }

    /// It does not wait, because moving the clock has.
    fn heard(&self, order: &Created) -> Vec<Value> {
        self.receiver
            .posts("shop")
            .into_iter()
            .map(|post| post.body)
            .filter(|event| event["order_no"] == order.no)
            .collect()
    }
}

#[tokio::test]
async fn a_new_config_takes_a_payment_at_every_channel_in_every_render_type_at_any_date() {
    let kit = Kit::start(&[], &["--simulators", "--clock", "2031-03-01"]).await;
    let mut expected = Vec::new();
    let mut orders = Vec::new();
    for method in list(&kit.api.get("/api/v2/methods").await.data()) {
        for render_type in list(&method["render_types"]) {
            let client = json!({ "ip": "203.0.113.7", "openid": "o-buyer" });
            let order =
                kit.order(json!({ "method": method["method"], "render_type": render_type, "client": client })).await;
            let paid = kit.pay(&order, json!({})).await.data();
            expected.push(json!({ "channel": method["method"], "order_no": order.no, "amount_minor": paid["amount_minor"], "currency": paid["currency"] }));
            orders.push(order);
        }
    }
    assert!(orders.len() >= 11);
    kit.advance("1m").await;
    for (order, charge) in orders.iter().zip(&expected) {
        let [event] =
            kit.heard(order).try_into().unwrap_or_else(|heard| panic!("{charge}: {heard:?}\n{}", kit.dev.log()));
        has(
            &event,
            json!({ "event_type": "payment.succeeded", "paid_amount_minor": charge["amount_minor"], "late": false }),
        );
        assert!(event["paid_at"].as_str().unwrap().starts_with("2031-03-01T00:0"), "{event}");
    }
    assert_eq!(kit.api.get("/sandbox/charges").await.data(), json!(expected));
}

#[tokio::test]
async fn a_test_can_decline_underpay_lose_callbacks_and_run_a_year() {
    let kit = Kit::start(&[], &["--simulators", "--clock", "2021-01-31"]).await;
    let declined = kit.order(json!({ "method": "stripe" })).await;
    kit.pay(&declined, json!({ "outcome": "decline" })).await.data();
    assert_eq!(kit.api.view(&declined).await["payment_status"], "payment_failed");
    let slow = kit.order(json!({ "method": "stripe" })).await;
    kit.pay(&slow, json!({ "outcome": "processing" })).await.data();
    assert_eq!(kit.api.view(&slow).await["payment_in_progress"], true);
    kit.pay(&slow, json!({})).await.data();
    assert_eq!(kit.pay(&slow, json!({})).await.status, 409);
    for method in ["clink", "stripe", "alipay", "wechatpay"] {
        let short = kit.order(json!({ "method": method })).await;
        kit.pay(&short, json!({ "amount_minor": 777 })).await.data();
        has(&kit.api.view(&short).await, json!({ "status": "pending", "surplus_payments": 1 }));
        assert_eq!(list(&kit.api.get("/sandbox/charges").await.data()).last().unwrap()["amount_minor"], 777);
    }

    has(
        &kit.post("switches", json!({ "channel": "alipay", "drop_callbacks": true })).await.data(),
        json!({ "drop_callbacks": true }),
    );
    has(
        &kit.post("switches", json!({ "channel": "alipay", "refuse_refunds": true })).await.data(),
        json!({ "drop_callbacks": true }),
    );
    let unheard = kit.order(json!({ "method": "alipay" })).await;
    kit.pay(&unheard, json!({})).await.data();
    let mut abandoned = vec![declined];
    for method in ["checkout", "clink", "alipay", "wechatpay", "usdt"] {
        abandoned.push(kit.order(json!({ "method": method, "expires_in_seconds": 86_400 })).await);
    }
    assert!(kit.advance("1y").await.starts_with("2022-01-31"));
    assert_eq!(column(&json!(kit.heard(&unheard)), "event_type"), ["payment.succeeded"]);
    for order in &abandoned {
        let [event] = kit.heard(order).try_into().unwrap();
        let at = event["created_at"].as_str().unwrap();
        assert!(event["event_type"] == "order.expired" && at < "2021-02-01T02", "{event}");
    }
    kit.pay(&kit.order(json!({ "method": "wechatpay" })).await, json!({})).await.data();
    assert_eq!(kit.pay(&abandoned[2], json!({})).await.status, 409);
    assert!(
        !kit.dev.log().contains("lease was lost") && !kit.dev.log().contains("failed for good"),
        "{}",
        kit.dev.log()
    );
}

#[tokio::test]
async fn the_sandbox_refuses_bad_input_and_other_sites_and_a_receiver_that_is_down_does_not_hold_the_clock() {
    let kit = Kit::start(&[], &["--simulators"]).await;
    let unopened = kit.order(json!({ "method": "checkout" })).await;
    let pay = format!("orders/{}/pay", unopened.no);
    let table = [
        (pay.as_str(), json!({}), 409, "no session"),
        (&pay, json!({ "outcome": "win" }), 400, "outcome"),
        ("orders/pl_none/pay", json!({}), 404, "order"),
        ("switches", json!({ "channel": "paypal" }), 400, "channel: must be one of"),
        ("switches", json!({ "channel": "usdt", "explode": true }), 400, "explode"),
        ("clock", json!({}), 400, "exactly one"),
        ("clock", json!({ "to": "2020-01-01" }), 400, "to: the clock is at"),
        ("clock", json!({ "advance": -5 }), 400, "advance"),
        ("clock", json!({ "advance": "soon" }), 400, "advance"),
    ];
    for (path, body, status, cause) in table {
        let refused = kit.post(path, body).await;
        assert!(refused.status == status && refused.message().contains(cause), "{refused:?}");
    }
    let from = async |origin: &str| {
        answer(kit.api.unsigned("/sandbox/clock", json!({ "advance": 0 })).header("origin", origin)).await.status
    };
    assert_eq!([from("http://127.0.0.1:1").await, from("null").await, from(&kit.api.url).await], [403, 403, 200]);

    kit.receiver.answer("shop", 500, "");
    kit.advance("5y").await;
    assert!((1..10).contains(&kit.heard(&unopened).len()));
}

#[tokio::test]
async fn a_production_config_runs_on_the_simulators_without_its_keys_or_its_pager() {
    let edits = [
        ("# public_url", "public_url"),
        ("# pager_url", "pager_url"),
        ("# routing_key", "routing_key"),
        ("USD = \"19.99\"", "EUR = \"18\", USD = \"19.99\""),
        (
            "channel = \"fake\"\ncurrencies = [\"USD\"]",
            "channel = \"stripe\"\ncurrencies = [\"EUR\"]\nsecret_key = \"env:UNSET\"",
        ),
        (
            "# [[accounts]]\n# id = \"usdt-main\"\n# channel = \"usdt\"",
            "[[accounts]]\nchannel = \"usdt\"\nmatching = \"address\"",
        ),
    ];
    let kit = Kit::start(&edits, &["--simulators"]).await;
    assert!(kit.dev.log().contains("Alerts are off"));
    has(
        &kit.pay(&kit.order(json!({ "method": "stripe" })).await, json!({})).await.data(),
        json!({ "amount_minor": 1800, "currency": "EUR" }),
    );
    let order = kit.order(json!({ "method": "usdt" })).await;
    kit.pay(&order, json!({ "amount_minor": 15_000_000 })).await.data();
    kit.advance("1m").await;
    assert_eq!(kit.pay(&order, json!({})).await.data()["amount_minor"], 4_990_000);
    kit.advance("1m").await;
    has(&kit.heard(&order)[0], json!({ "paid_amount_minor": 19_990_000 }));
    assert_eq!(kit.api.get("/api/v2/openapi.json").await.body["servers"][0]["url"], kit.api.url);
}

#[tokio::test]
async fn with_a_real_account_there_is_no_sandbox_and_no_clock_to_set() {
    let kit = Kit::start(&[], &[]).await;
    assert_eq!(
        [kit.post("clock", json!({ "advance": 1 })).await.status, kit.api.get("/sandbox/charges").await.status],
        [404; 2]
    );
    let arguments = ["dev", "--port", "0", "--config", "paylatch.toml", "--clock", "2030-01-01"];
    let (passed, printed) = outcome(paylatch(kit.folder.path(), &arguments)).await;
    assert!(!passed && printed.contains("--clock needs --simulators"), "{printed}");
}
