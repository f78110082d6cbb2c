//! The operator's commands, as processes; and the shapes of alerts.

use crate::rig::*;

async fn scripted(api: &Api, arguments: &[&str]) -> Value {
    api.printed(&[arguments, &["--json"]].concat()).await.parse().unwrap()
}

#[tokio::test]
async fn lists_are_tables_for_people_and_json_for_scripts() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    rig.api.order(json!({ "biz_ref": "篮子-7" })).await;
    let table = rig.api.printed(&["orders", "list"]).await;
    assert!(table.starts_with("ORDER_NO") && table.lines().count() == 3 && table.contains("19.99 USD"), "{table}");
    assert_eq!(column(&scripted(&rig.api, &["orders", "list", "--status", "paid"]).await, "order_no"), [&order.no]);
    assert_eq!(column(&scripted(&rig.api, &["orders", "search", "篮子-7"]).await, "status"), ["pending"]);
    assert_eq!(scripted(&rig.api, &["orders", "show", &order.no]).await, rig.api.file(&order).await);
    let shown = rig.api.printed(&["orders", "show", &order.no]).await;
    assert!(
        shown.contains("sessions:") && shown.contains(&order.delivery()) && shown.contains("order.succeeded"),
        "{shown}"
    );
    assert!(rig.api.printed(&["products", "list"]).await.contains("2900 JPY"));
    assert_eq!(rig.api.printed(&["cases", "list"]).await, "None.\n");
    let (_, output, errors) = rig.api.command(".".as_ref(), &["tasks", "list", "--limit", "2"]).await;
    assert!(output.lines().count() == 3 && errors.contains("There are more"));
    assert!(rig.api.printed(&["completions", "zsh"]).await.contains("redeliver"));
}

#[tokio::test]
async fn a_command_that_cannot_work_says_why() {
    let rig = Rig::start().await;
    let closed = format!("http://127.0.0.1:{}", steady_port());
    for (arguments, cause) in [
        (&["orders", "show", "pl_none"][..], "order_not_found"),
        (&["orders", "list", "--status", "lost"], "must be one of pending"),
        (&["orders", "list", "--token", "wrong"], "refused the token"),
        (&["orders", "list", "--url", &closed], "is PAYLATCH_URL right"),
        (&["orders", "list", "--url", &rig.receiver.url], "not as paylatch would"),
        (&["events", "replay", "--since", "yesterday"], "must be like"),
    ] {
        let (passed, _, errors) = rig.api.command(".".as_ref(), arguments).await;
        assert!(!passed && errors.contains(cause), "{errors}");
    }
    assert!(outcome(paylatch(".".as_ref(), &["orders", "list"])).await.1.contains("set PAYLATCH_ADMIN_TOKEN"));
}

#[tokio::test]
async fn cases_are_resolved_and_refunds_started_once() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    rig.send(&altered(&rig.success(&order), json!({ "amountSubtotal": 10, "amountTotal": 10 }))).await;
    let key = scripted(&rig.api, &["cases", "list"]).await[0]["key"].as_str().unwrap().to_owned();
    assert!(rig.api.printed(&["cases", "show", &key]).await.contains("10.00 USD"));
    assert_eq!(
        scripted(&rig.api, &["cases", "resolve", &key, "--action", "accept", "--note", "Agreed"]).await["status"],
        "resolved"
    );
    let refund =
        async || scripted(&rig.api, &["refunds", "create", &order.no, "--ref", "goodwill", "--amount", "2.5"]).await;
    assert_eq!(refund().await, refund().await);
    has(
        &scripted(&rig.api, &["refunds", "list", &order.no]).await[0],
        json!({ "amount_minor": 250, "status": "pending" }),
    );
    assert_eq!(rig.api.view(&order).await["refund_pending_amount_minor"], 250);
}

#[tokio::test]
async fn replay_sends_every_delivery_that_failed_since_a_time_and_no_other() {
    let rig = Rig::with(&[("max_tries = 84", "max_tries = 1")]).await;
    rig.receiver.answer("shop", 500, "");
    let mut orders = Vec::new();
    for _ in 0..3 {
        orders.push(rig.paid_order().await);
        rig.run(&orders.last().unwrap().delivery()).await;
    }
    let since = rig.api.task(&orders[1], "deliver").await["since"].as_str().unwrap().to_owned();
    rig.receiver.answer("shop", 200, "SUCCESS");
    assert_eq!(
        column(&scripted(&rig.api, &["events", "replay", "--since", "1d", "--dry-run"]).await, "result"),
        ["would be sent"; 3]
    );
    assert_eq!(column(&scripted(&rig.api, &["events", "replay", "--since", &since]).await, "result"), ["queued"; 2]);
    rig.work();
    join_all(orders[1..].iter().map(|order| rig.fulfilled(order))).await;
    assert_eq!(rig.api.view(&orders[0]).await["fulfillment_status"], "failed");
}

#[tokio::test]
async fn doctor_tries_every_credential_and_receiver_and_says_what_to_enter_at_each_channel() {
    let market = Market::idle(&[]).await;
    let before = market.rows().await;
    let printed = market.api.printed(&["doctor"]).await;
    assert_eq!(printed.matches("takes our credentials").count(), 5, "{printed}");
    for expected in [
        "/api/v2/callback/stripe/stripe-sandbox",
        "charge.dispute.closed",
        "order.next_action",
        "usdt is watched",
        "allow_unsigned_orders is on",
    ] {
        assert!(printed.contains(expected), "{expected} in {printed}");
    }
    assert_eq!(
        (&market.receiver.posts("shop")[0].body["event_type"], market.receiver.posts("pager").len()),
        (&json!("ping"), 0)
    );
    assert_eq!(market.rows().await, before);

    let other = paylatch_sandbox::Rsa::generate().private_text();
    let (key, private) = (("sk_test_sandbox", "sk_test_other"), (&*keys().merchant.private_text(), other.as_str()));
    let market = Market::idle(&[key, key, private, private, ("sandbox-tron-key", "other")]).await;
    market.receiver.answer("shop", 200, "Hello");
    market.receiver.answer("pager", 404, "");
    let (passed, output, _) = market.api.command(".".as_ref(), &["doctor", "--alerts", "--json"]).await;
    let failed = column(&output.parse::<Value>().unwrap()["checks"], "result")
        .iter()
        .filter(|result| **result == "failed")
        .count();
    assert_eq!((passed, failed), (false, 7), "{output}");
}

#[tokio::test]
async fn trigger_sends_signed_samples_of_every_type_and_fails_if_they_are_refused() {
    let (folder, around) = (tempfile::tempdir().unwrap(), Surroundings::start("http://127.0.0.1:1").await);
    std::fs::write(folder.path().join("paylatch.toml"), &around.config).unwrap();
    let types = [
        "payment.succeeded",
        "refund.succeeded",
        "refund.failed",
        "dispute.opened",
        "dispute.closed",
        "order.expired",
        "order.canceled",
    ];
    assert!(outcome(paylatch(folder.path(), &[&["trigger"], &types[..]].concat())).await.0);
    let posts = around.receiver.posts("shop");
    assert_eq!(column(&posts.iter().map(|post| post.body.clone()).collect(), "event_type"), types);
    assert!(posts.iter().all(|post| shop().verifies(&post.headers, &post.bytes)));
    around.receiver.answer("mine", 200, "OK");
    let (passed, printed) = outcome(paylatch(
        ".".as_ref(),
        &["trigger", "--url", &format!("{}/mine", around.receiver.url), "--secret", "s"],
    ))
    .await;
    assert!(!passed && printed.contains("not_acknowledged"), "{printed}");
}

#[tokio::test]
async fn alerts_take_the_shapes_of_slack_and_pagerduty_and_a_channels_text_stays_text() {
    let formats = "desk_format = \"slack\"\npager_format = \"pagerduty\"\nrouting_key = \"R0\"\ndesk_url";
    let rig = Rig::with(&[("desk_url", formats)]).await;
    let order = rig.api.order(json!({})).await;
    rig.send(&altered(&rig.success(&order), json!({ "orderId": "`<!channel>", "amountSubtotal": 1 }))).await;
    rig.work();
    let (page, key) =
        (rig.receiver.wait("pager", 1).await.remove(0).body, rig.api.all("cases").await[0]["key"].clone());
    let (text, link) = (
        rig.receiver.posts("desk")[0].body["text"].to_string(),
        format!("{}/admin/cases/{}", rig.api.url, key.as_str().unwrap()),
    );
    assert!(text.contains("`'&lt;!channel&gt;`") && text.contains(&format!("<{link}|")), "{text}");
    has(
        &page,
        json!({ "routing_key": "R0", "event_action": "trigger", "links": [{ "href": link, "text": "Open in the console" }] }),
    );
    has(
        &page["payload"],
        json!({ "severity": "critical", "source": "paylatch", "summary": "A payment case needs a decision: amount_mismatch" }),
    );
    assert!(page["dedup_key"].is_string() && page["payload"]["custom_details"]["order_no"] == order.no);
}
