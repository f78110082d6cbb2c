//! Closing a month.

use std::collections::BTreeMap;

use paylatch_domain::model::{Day, Major};
use rust_decimal::Decimal;

use super::*;

fn decimal(value: &Value) -> Decimal {
    value.as_str().unwrap_or_else(|| panic!("not a number: {value}")).parse().unwrap()
}

/// The sum of one field over the rows that have this value in another.
fn sum(rows: &Value, field: &str, (key, wanted): (&str, &str)) -> Decimal {
    list(rows).iter().filter(|row| row[key] == wanted).map(|row| decimal(&row[field])).sum()
}

/// `paylatch dev` on the sandbox's clock, in January 2027.
struct Month {
    api: Api,
    _dev: Dev,
    _folder: tempfile::TempDir,
}

impl Month {
    async fn sandbox(&self, path: &str, body: Value) -> Value {
        answer(self.api.unsigned(&format!("/sandbox/{path}"), body).timeout(Duration::from_secs(130))).await.data()
    }

    async fn go_to(&self, time: &str) {
        self.sandbox("clock", json!({ "to": time })).await;
    }

    async fn sell(&self, method: &str, items: Value) -> String {
        let no = self.api.keyed("/api/v2/orders", json!({ "method": method, "items": items })).await.order().no;
        self.sandbox(&format!("orders/{no}/pay"), json!({})).await;
        self.sandbox("clock", json!({ "advance": "2m" })).await;
        no
    }

    async fn at_stripe(&self, order_no: &str, outcome: &str) {
        let file = self.api.admin(&format!("orders/{order_no}")).await.data();
        let url =
            format!("{}/stripe/dashboard/{}", self.api.url, file["sessions"][0]["provider_ref"].as_str().unwrap());
        let form = self.api.http.post(url).header("content-type", "application/x-www-form-urlencoded");
        assert!(form.body(format!("outcome={outcome}")).send().await.unwrap().status().as_u16() < 400);
        self.sandbox("clock", json!({ "advance": "1m" })).await;
    }

    async fn report(&self, flags: &[&str]) -> Value {
        self.api.printed(&[&["report", "--month", "2027-01", "--json"], flags].concat()).await.parse().unwrap()
    }

    /// Every page of the simulator's own list, for January in UTC.
    async fn stripes_balance(&self) -> Vec<Value> {
        let [from, to] = ["2027-01-01", "2027-02-01"].map(|day| day.parse::<Day>().unwrap().times(0).start.0 / 1000);
        let mut all: Vec<Value> = Vec::new();
        loop {
            let after =
                all.last().map(|last| format!("&starting_after={}", last["id"].as_str().unwrap())).unwrap_or_default();
            let url =
                format!("{}/stripe/v1/balance_transactions?created[gte]={from}&created[lt]={to}{after}", self.api.url);
            let page = answer(
                self.api.http.get(url).bearer_auth("sk_test_sandbox").header("stripe-version", "2026-12-16.endive"),
            )
            .await
            .body;
            all.extend_from_slice(list(&page["data"]));
            if page["has_more"] == false {
                return all;
            }
        }
    }
}

#[tokio::test]
async fn a_month_on_all_channels_closes_to_the_simulators_own_totals() {
    let (folder, port) = (tempfile::tempdir().unwrap(), steady_port());
    let config = format!(
        "admin_token = 'admin-token'\ntime_zone = 'Asia/Shanghai'\n\
         [[products]]\nsku = 'pro'\nname = 'Pro'\nprices = {{ USD = '19.99', CNY = '139', USDT = '19.99' }}\n\
         [[products]]\nsku = 'mug'\nname = 'Mug'\nprices = {{ USD = '8.50', CNY = '59', USDT = '8.50' }}\n\
         [[systems]]\nname = 'shop'\nsecret = 's'\napi_key = '{API_KEY}'\ncallback_url = 'http://127.0.0.1:{port}/healthz'\nevents = []\n"
    );
    std::fs::write(folder.path().join("p.toml"), config).unwrap();
    let dev =
        Dev::start(folder.path(), port, &["--config", "p.toml", "--simulators", "--clock", "2026-12-31T15:00:00Z"])
            .await;
    let month = Month { api: Api::new(&format!("http://127.0.0.1:{port}")), _dev: dev, _folder: folder };
    let (one, basket) = (json!([{ "sku": "pro" }]), json!([{ "sku": "pro" }, { "sku": "mug", "quantity": 2 }]));
    let methods = ["stripe", "clink", "alipay", "wechatpay", "usdt"];

    // In Shanghai this is still December.
    month.sell("alipay", one.clone()).await;
    let before = list(&month.api.get("/sandbox/charges").await.data()).len();
    let mut orders = BTreeMap::<_, Vec<_>>::new();
    for (time, items) in [("2027-01-01T01:00:00Z", &one), ("2027-01-15T04:00:00Z", &basket)] {
        month.go_to(time).await;
        for method in methods {
            orders.entry(method).or_default().push(month.sell(method, items.clone()).await);
        }
    }
    for method in &methods[..4] {
        month.api.printed(&["refunds", "create", &orders[method][0], "--ref", "r", "--amount", "5"]).await;
    }
    month.at_stripe(&orders["stripe"][1], "dispute").await;
    month.at_stripe(&orders["stripe"][1], "lose").await;
    let payout = month.api.http.post(format!("{}/stripe/v1/payouts", month.api.url)).body("amount=1234&currency=eur");
    assert_eq!(
        answer(payout.bearer_auth("sk_test_sandbox").header("stripe-version", "2026-12-16.endive")).await.status,
        200
    );

    // One payment is made before the month ends, and is heard of only after.
    month.go_to("2027-01-31T15:59:58Z").await;
    month.sandbox("switches", json!({ "channel": "wechatpay", "drop_callbacks": true })).await;
    month.sell("wechatpay", one.clone()).await;
    let taken = month.api.get("/sandbox/charges").await.data();
    month.sell("clink", one).await;
    month.go_to("2027-02-02T12:00:00Z").await;

    let early = month.report(&[]).await;
    let export = ["ledger", "--from", "2027-01-01", "--to", "2027-01-31", "--time-zone", "Asia/Shanghai"];
    let first_export = month.api.printed(&export).await;
    assert_eq!(list(&early["unreconciled"]).len(), 2 * 31 + 3 * 32);
    assert_eq!(sum(&early["accounts"], "fees", ("currency", "CNY")), Decimal::ZERO);
    for day in list(&early["unreconciled"]) {
        month.api.operate("reconciliations", json!({ "account": day["account"], "date": day["date"] })).await.data();
    }
    month.sandbox("clock", json!({ "advance": "10m" })).await;
    let report = month.report(&[]).await;
    assert_eq!(report["unreconciled"], json!([]));

    let accounts = &report["accounts"];
    for method in methods {
        let account = ("account", &*format!("{method}-sandbox"));
        let charges = list(&taken)[before..].iter().filter(|charge| charge["channel"] == method);
        let minor = charges.map(|charge| charge["amount_minor"].as_i64().unwrap()).sum();
        assert_eq!(
            sum(accounts, "gross", account),
            Decimal::new(minor, if method == "usdt" { 6 } else { 2 }),
            "{method}"
        );
        assert_eq!(sum(accounts, "refunds", account), Decimal::from(if method == "usdt" { 0 } else { -5 }), "{method}");
    }
    // The Chinese simulators take 0.6 % of each payment, and give that share of a refund back.
    let fee = |amounts: &[i64]| -amounts.iter().map(|yuan| Decimal::new(yuan * 6, 3).round_dp(2)).sum::<Decimal>();
    assert_eq!(sum(accounts, "fees", ("account", "alipay-sandbox")), fee(&[139, 257, -5]));
    assert_eq!(sum(accounts, "fees", ("account", "wechatpay-sandbox")), fee(&[139, 257, 139, -5]));
    assert_eq!(sum(accounts, "disputes", ("currency", "USD")), Decimal::new(-3699, 2));
    for totals in list(&report["currencies"]) {
        let currency = ("currency", totals["currency"].as_str().unwrap());
        let parts = ["gross", "refunds", "disputes", "fees"].map(|field| sum(accounts, field, currency));
        assert_eq!(decimal(&totals["net"]), parts.iter().sum::<Decimal>());
        assert_eq!(
            [sum(&report["products"], "amount", currency), sum(&report["systems"], "amount", currency)],
            [parts[0]; 2]
        );
    }
    let mugs = json!({ "currency": "CNY", "name": "mug", "payments": 2, "amount": "236.00" });
    assert!(list(&report["products"]).contains(&mugs), "{}", report["products"]);

    let balance = month.stripes_balance().await;
    let euros = |field: &str, is_payout: bool| {
        let rows = balance.iter().filter(|row| (row["reporting_category"] == "payout") == is_payout);
        Major::new(rows.map(|row| row[field].as_i64().unwrap()).sum(), 2)
    };
    let settled = json!({ "currency": "EUR", "net": euros("net", false), "fees": -euros("fee", false), "paid_out": euros("amount", true) });
    has(&report["balances"][0]["settled"][0], settled);
    has(&report["balances"][0]["payouts"][0], json!({ "amount": "-12.34", "currency": "EUR", "date": "2027-01-15" }));
    assert_eq!(sum(accounts, "fees", ("currency", "EUR")).to_string(), (-euros("fee", false)).to_string());

    assert_eq!(sum(&report["booked_late"], "gross", ("currency", "CNY")), Decimal::from(139));
    let at_midnight = month.report(&["--as-of", "2027-01-31T16:00:00Z"]).await;
    for account in column(accounts, "account") {
        let net = |rows: &Value| sum(rows, "net", ("account", account));
        assert_eq!(net(accounts) - net(&report["booked_late"]), net(&at_midnight["accounts"]), "{account}");
    }
    assert_eq!(sum(&at_midnight["accounts"], "gross", ("account", "wechatpay-sandbox")), Decimal::from(139 + 257));
    let as_of = ["--as-of", early["as_of"].as_str().unwrap()];
    assert_eq!(month.report(&as_of).await["accounts"], early["accounts"]);
    assert_eq!(month.api.printed(&[&export[..], &as_of].concat()).await, first_export);

    let (_, csv, totals) = month.api.command(&std::env::temp_dir(), &export).await;
    let desk = Desk::sign_in(&month.api).await;
    assert_eq!(desk.get("/admin/ledger.csv?month=2027-01").await.bytes().await.unwrap(), csv.as_bytes());
    let net = report["currencies"][0]["net"].as_str().unwrap();
    for shown in [
        totals,
        desk.page("/admin/report").await,
        month.api.printed(&["report", "--from", "2027-01-01", "--to", "2027-01-31"]).await,
    ] {
        says(&shown, &[net]);
    }
    for flags in [
        &["--month", "2027-13"][..],
        &["--from", "2027-02-01", "--to", "2027-01-01"],
        &["--month", "2027-01", "--tz", "Mars"],
        &[],
    ] {
        assert!(!month.api.command(&std::env::temp_dir(), &[&["report"], flags].concat()).await.0);
    }
}

#[tokio::test]
async fn a_transfer_that_has_since_found_its_order_is_exported_as_it_was() {
    let market = Market::open(&[POLLING]).await;
    let (order, _) = market.buy(json!({ "method": "usdt", "biz_ref": "b" })).await;
    act(&market.sandbox.tron, &order, Act::Underpay);
    let key = market.cases(1).await[0]["key"].clone();
    let then = market.api.all("ledger").await;
    market.pass(Duration::from_secs(1));
    let as_of = paylatch_gateway::api::rfc3339(market.now());
    market
        .api
        .operate("cases/resolve", json!({ "key": key, "action": "accept", "note": "n", "order_no": order.no }))
        .await
        .data();
    assert_ne!(market.api.all("ledger").await, then);
    assert_eq!(market.api.all(&format!("ledger?as_of={as_of}")).await, then);
}

#[tokio::test]
async fn a_report_counts_every_row_of_every_shard_and_a_download_is_whole_or_refused() {
    use paylatch_domain::model::{ClaimKey, Entry, Timestamp};

    let rig = Rig::start().await;
    rig.paid_order().await;
    let key = ClaimKey::attempt(
        &"clink".parse().unwrap(),
        &column(&rig.api.all("ledger").await, "provider_ref")[0].parse().unwrap(),
    );
    let entry: Entry = rig.storage.table.record(&key).await.unwrap().unwrap();
    let start = "2026-03-01".parse::<Day>().unwrap().times(0).start;
    // Many share a millisecond, and each shard has more than a page.
    let copy = |index: i64| Entry {
        key: format!("{key}{index}").parse().unwrap(),
        at: Timestamp(start.0 + index / 100 * 2_000_000),
        biz_ref: Some("x".repeat(1200)),
        ..entry.clone()
    };
    crate::bulk::store(&rig.storage.table, (0..4400).map(|index| copy(index).into())).await.unwrap();
    let report: Value = rig.api.printed(&["report", "--month", "2026-03", "--json"]).await.parse().unwrap();
    has(&report["products"][0], json!({ "payments": 4400, "amount": "87956.00" }));

    let desk = Desk::sign_in(&rig.api).await;
    assert_eq!(desk.page("/admin/ledger.csv?from=2026-03-02&to=2026-03-02").await.lines().count(), 1);
    let refused = desk.get("/admin/ledger.csv?month=2026-03").await;
    assert_eq!(refused.status(), 413);
    says(
        &refused.text().await.unwrap(),
        &["nothing was downloaded", "paylatch ledger --from 2026-03-01 --to 2026-03-31"],
    );
}
