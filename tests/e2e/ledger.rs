//! The ledger, through the API and the command.

use crate::rig::*;

fn movements(ledger: &Value) -> Vec<String> {
    let mut rows: Vec<_> = list(ledger)
        .iter()
        .map(|row| format!("{} {} {}", row["kind"], row["amount_minor"], row["method"]).replace('"', ""))
        .collect();
    rows.sort();
    rows
}

#[tokio::test]
async fn every_movement_of_money_has_one_row_and_nothing_else_has_any() {
    let market = Market::open(&[POLLING]).await;
    let (stripe, tron) = (&market.sandbox.stripe, &market.sandbox.tron);
    stripe.switches().double_callbacks = true;
    let (order, _) = market.buy(json!({ "method": "stripe", "biz_ref": "b-1" })).await;
    for (what, event) in [
        (Act::Pay, "payment.succeeded"),
        (Act::Refund, "refund.succeeded"),
        (Act::Dispute, "dispute.opened"),
        (Act::Lose, "dispute.closed"),
    ] {
        act(stripe, &order, what);
        market.told(&order, event).await;
    }
    act(stripe, &market.buy(json!({ "method": "stripe" })).await.0, Act::Decline);
    let (short, payload) = market.buy(json!({ "method": "usdt" })).await;
    act(tron, &short, Act::Underpay);
    let (key, half) = (market.cases(1).await[0]["key"].clone(), payload["amount_minor"].as_u64().unwrap() / 2);
    let before = market.api.all("ledger").await;
    let expected =
        ["dispute_lost -1999 stripe", "payment 1999 stripe", "refund -500 stripe", &format!("surplus {half} usdt")];
    assert_eq!(movements(&before), expected);
    has(
        &before[0],
        json!({ "order_no": order.no, "biz_ref": "b-1", "account": "stripe-sandbox", "currency": "USD", "at": market.api.view(&order).await["paid_at"] }),
    );

    market
        .api
        .operate("cases/resolve", json!({ "key": key, "action": "accept", "note": "n", "order_no": short.no }))
        .await
        .data();
    let after = market.api.all("ledger?limit=1").await;
    has(
        &after[3],
        json!({ "kind": "payment", "order_no": short.no, "at": before[3]["at"], "provider_ref": before[3]["provider_ref"] }),
    );
    assert_eq!((list(&after).len(), &before[3]["order_no"]), (4, &Value::Null));
}

/// Paid at these times, with these references.
async fn paid(rig: &Rig, payments: &[(&str, &str)]) {
    for (at, biz_ref) in payments {
        let order = rig.api.order(json!({ "biz_ref": biz_ref })).await;
        rig.send(&altered(&rig.success(&order), json!({ "paymentTime": at }))).await;
    }
}

#[tokio::test]
async fn a_range_holds_its_start_and_not_its_end_and_is_read_without_a_scan() {
    let rig = Rig::start().await;
    paid(
        &rig,
        &[
            ("2026-03-02T00:00:00Z", "next"),
            ("2026-03-01T23:59:59.999Z", "last"),
            ("2026-03-01T00:00:00Z", "first"),
            ("2026-02-28T23:59:59.999Z", "before"),
        ],
    )
    .await;
    rig.dynamodb.take_calls();
    assert_eq!(
        column(&rig.api.all("ledger?from=2026-03-01&to=2026-03-02T08:00:00%2B08:00&limit=1").await, "biz_ref"),
        ["first", "last"]
    );
    assert!(rig.dynamodb.take_calls().iter().all(|call| ["Query", "BatchGetItem"].contains(&call.operation.as_str())));
    for query in ["from=March", "from=2026-03-02&to=2026-03-01", "format=xlsx", "limit=0"] {
        assert_eq!(rig.api.admin(&format!("ledger?{query}")).await.error(), (400, "bad_request"));
    }
    let reply = rig.api.as_operator(reqwest::Method::GET, "ledger?format=csv&limit=3").send().await.unwrap();
    assert!(
        reply.headers().contains_key("x-next-cursor")
            && reply.bytes().await.unwrap().split(|byte| *byte == b'\n').count() == 5
    );
}

#[tokio::test]
async fn the_export_keeps_chinese_and_long_ids_makes_no_formula_and_totals_days_of_a_time_zone() {
    let rig = Rig::start().await;
    let texts = ["订单, \"甲\"", "=1+1", "-2", "a;@SUM(A1)", "2026010122001400000000000001", "1-2", "plain-7"];
    let times: Vec<_> = (0..7).map(|minute| format!("2026-02-28T16:0{minute}:00Z")).collect();
    let mut payments: Vec<_> = times.iter().map(String::as_str).zip(texts).collect();
    payments.push(("2026-03-01T16:00:00Z", "the next day in Shanghai"));
    paid(&rig, &payments).await;
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["ledger", "--from", "2026-03-01", "--to", "2026-03-01", "--time-zone", "Asia/Shanghai"];
    let (passed, csv, totals) = rig.api.command(folder.path(), &arguments).await;
    assert!(
        passed
            && csv.starts_with("\u{feff}at,kind,")
            && csv.contains("\r\n2026-03-01T00:00:00.000+08:00,payment,1999,USD,"),
        "{csv}{totals}"
    );
    for cell in [
        ",\"订单, \"\"甲\"\"\",",
        ",'=1+1,",
        ",'-2,",
        ",a;'@SUM(A1),",
        ",'2026010122001400000000000001,",
        ",'1-2,",
        ",plain-7,",
    ] {
        assert!(csv.contains(cell), "{cell} in {csv}");
    }
    assert!(totals.lines().count() == 3 && totals.matches("139.93 USD").count() == 4, "{totals}");
    assert_eq!(rig.api.command(folder.path(), &[&arguments[..], &["-o", "l.csv"]].concat()).await.1, totals);
    assert_eq!(std::fs::read_to_string(folder.path().join("l.csv")).unwrap(), csv);
    assert!(!rig.api.command(folder.path(), &[&arguments[..], &["-o", "m.csv", "--token", "wrong"]].concat()).await.0);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
