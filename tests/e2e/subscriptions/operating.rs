use super::*;

async fn console(shop: &Shop, path: &str) -> String {
    let response =
        shop.api.http.get(format!("{}/admin{path}", shop.api.url)).bearer_auth("admin-token").send().await.unwrap();
    assert_eq!(response.status(), 200, "{path}");
    response.text().await.unwrap()
}

#[tokio::test]
async fn an_operator_lists_searches_extends_and_cancels_and_the_overview_adds_up() {
    let shop = Shop::open("2027-03-01").await;
    let card = shop.subscribe("c1", json!({ "customer": { "id": "c1", "email": "one@example.com" } })).await;
    let yearly = shop.subscribe("c2", json!({ "plan": "yearly" })).await;
    let late = shop.subscribe("c3", json!({ "method": "alipay" })).await;
    let leaving = shop.subscribe("c4", json!({})).await;
    for _ in 0..2 {
        shop.api.printed(&["subscriptions", "extend", &card.no, "--days", "10", "--ref", "sorry"]).await;
    }
    shop.api.printed(&["subscriptions", "cancel", &leaving.no]).await;
    shop.go_to("2027-04-02").await;
    assert_eq!(
        (shop.dates(&card).await.as_str(), shop.taken(&card).await),
        ("active 2027-04-11 2027-04-14", vec![1000])
    );
    assert_eq!(column(&shop.api.all("subscriptions?status=past_due").await, "subscription_no"), [&late.no]);
    for wanted in ["ONE@example.com", &card.order_no, &card.no] {
        assert!(shop.api.printed(&["subscriptions", "search", wanted]).await.contains(&card.no));
        assert!(
            console(&shop, &format!("/subscriptions?q={wanted}"))
                .await
                .contains(&format!("/subscriptions/{}", card.no))
        );
    }
    assert!(shop.api.printed(&["subscriptions", "show", &card.no]).await.contains("subscription.started"));

    let overview = console(&shop, "").await;
    for figure in
        ["Active</span><strong>2<", "Past due</span><strong>1<", "18.33 USD", "68.00 CNY", "25%", "1 of 4 paying"]
    {
        assert!(overview.contains(figure), "{figure} in {overview}");
    }
    let timeline = console(&shop, &format!("/subscriptions/{}", card.no)).await;
    for row in [
        "10.00 USD will be charged at 2027-04-11",
        "Order (first)",
        "Payment of 10.00 USD",
        "Order (free days)",
        "Webhook subscription.started",
    ] {
        assert!(timeline.contains(row), "{row} in {timeline}");
    }
    assert!(console(&shop, &format!("/do/cancel-now?target={}", yearly.no)).await.contains("Nothing is refunded"));
    for (act, fields, dates) in [
        ("free-days", "&days=3&once=x", "active 2028-03-04 2028-03-07"),
        ("cancel-now", "", "ended 2028-03-04 2027-04-02"),
    ] {
        let request = shop.api.http.post(format!("{}/admin/do/{act}", shop.api.url)).bearer_auth("admin-token");
        let request = request
            .header("content-type", "application/x-www-form-urlencoded")
            .body(format!("target={}{fields}", yearly.no));
        assert!(request.send().await.unwrap().status().is_redirection());
        assert_eq!(shop.dates(&yearly).await, dates);
    }
    let started = shop.events(&card).remove(0);
    shop.api.printed(&["events", "redeliver", text(&started["id"])]).await;
    shop.is_in_order(&[&card, &yearly, &late, &leaving]).await;
    assert_eq!(shop.receiver.posts("shop").iter().filter(|post| post.body == started).count(), 2);
}

#[tokio::test]
async fn an_import_takes_a_plans_columns_and_keeps_them_when_a_file_has_none() {
    let (shop, folder) = (Shop::open("2027-03-01").await, tempfile::tempdir().unwrap());
    let import = async |file: &str| {
        std::fs::write(folder.path().join("products.csv"), file).unwrap();
        shop.api.command(folder.path(), &["products", "import", "products.csv"]).await
    };
    let header = "SKU;Name;Currency;Price;Every;Trial;Group\n";
    for (rows, cause) in [
        ("team;Team;USD;50;monthly;;\n", "row 2, column every"),
        ("team;Team;USD;50;;7 days;\n", "row 2, column trial"),
        ("team;Team;USD;50;1 month;;\nteam;Team;CNY;350;1 year;;\n", "row 3, column every"),
    ] {
        let (passed, _, errors) = import(&format!("{header}{rows}")).await;
        assert!(!passed && errors.contains(cause), "{errors}");
    }
    assert!(import(&format!("{header}team;Team;USD;50;3 Months;14 DAYS;plans\ncup;Cup;USD;5;;;\n")).await.0);
    assert!(import("sku,name,currency,price\nteam,Team,USD,60\n").await.0);
    let products = shop.api.all("products").await;
    let find = |sku: &str| list(&products).iter().find(|product| product["sku"] == sku).unwrap();
    has(find("team"), json!({ "every": "3 months", "trial": "14 days", "group": "plans" }));
    assert_eq!(find("cup").get("every"), None);
}
