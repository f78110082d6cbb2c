//! Orders of several lines, with open amounts, and bound by terms.

use paylatch_sandbox::Charge;

use crate::rig::*;

fn charges(market: &Market) -> Vec<Charge> {
    let sandbox = &market.sandbox;
    [
        sandbox.clink.charges(),
        sandbox.stripe.charges(),
        sandbox.alipay.charges(),
        sandbox.wechatpay.charges(),
        sandbox.tron.charges(),
    ]
    .concat()
}

fn pay(market: &Market, method: &str, order: &Created) {
    match method {
        "clink" => act(&market.sandbox.clink, order, Act::Pay),
        "stripe" => act(&market.sandbox.stripe, order, Act::Pay),
        "alipay" => act(&market.sandbox.alipay, order, Act::Pay),
        "wechatpay" => act(&market.sandbox.wechatpay, order, Act::Pay),
        _ => act(&market.sandbox.tron, order, Act::Pay),
    }
}

/// The expected figures come from the config's prices and the test's own arithmetic.
#[tokio::test]
async fn every_channel_charges_exactly_the_lines_less_the_discount() {
    let addresses = json!((1..=12).map(paylatch_sandbox::tron::address).collect::<Vec<_>>());
    let by_address = format!("matching = \"address\"\naddresses = {addresses}\nretired_addresses = [");
    let market = Market::open(&[POLLING, ("addresses = [", &by_address)]).await;
    let ways = [
        ("clink", "USD", [1999, 850]),
        ("clink", "JPY", [2900, 1200]),
        ("stripe", "USD", [1999, 850]),
        ("stripe", "JPY", [2900, 1200]),
        ("alipay", "CNY", [13_900, 5900]),
        ("wechatpay", "CNY", [13_900, 5900]),
        ("usdt", "USDT", [19_990_000, 8_500_000_u64]),
    ];
    let mut rng = fastrand::Rng::with_seed(16);
    let mut expected = Vec::new();
    for (round, (method, currency, prices)) in ways.into_iter().cycle().take(56).enumerate() {
        let lines: Vec<_> = (0..rng.usize(1..=3)).map(|_| (rng.usize(..2), rng.u64(1..=7))).collect();
        let sku = |product: usize| ["pro_year", "mug"][product];
        let only = rng.bool().then_some(lines[0].0);
        let sum = |only: Option<usize>| -> u64 {
            lines
                .iter()
                .filter(|(product, _)| only.is_none_or(|only| only == *product))
                .map(|(product, count)| prices[*product] * count)
                .sum()
        };
        let (hundredths, amount_off) = (rng.u64(1..8000), rng.u64(1..prices[1] * 3 / 4));
        let mut promotion = json!({ "code": format!("P{round}"), "skus": only.map(|product| [sku(product)]) });
        let discount = match rng.u8(..4) {
            0 => None,
            1 => {
                promotion["amounts_off"] = json!([{ "currency": currency, "amount_minor": amount_off }]);
                Some(amount_off)
            }
            _ => {
                promotion["percent_off"] = format!("{hundredths}e-2").parse().unwrap();
                Some(sum(only) * hundredths / 10_000)
            }
        };
        if discount.is_some() {
            market.api.promote(promotion).await;
        }
        let items: Vec<_> =
            lines.iter().map(|(product, count)| json!({ "sku": sku(*product), "quantity": count })).collect();
        let (code, total) = (discount.map(|_| format!("p{round}")), sum(None) - discount.unwrap_or(0));
        let fields = json!({ "items": items, "method": method, "currency": currency, "promotion_code": code, "expected_amount_minor": total });
        let (order, _) = market.buy(fields).await;
        pay(&market, method, &order);
        let charge =
            charges(&market).into_iter().filter(|charge| charge.reference == order.no || charge.currency == "USDT");
        let mut charged =
            charge.filter(|charge| charge.currency == currency).max_by_key(|charge| charge.at_ms).unwrap().amount;
        charged.rescale(currency.parse::<paylatch_domain::model::Currency>().unwrap().places());
        assert_eq!(charged.mantissa(), i128::from(total), "round {round}");
        let totals: Vec<_> = lines.iter().map(|(product, count)| prices[*product] * count).collect();
        expected.push((
            order,
            totals,
            json!({ "amount_minor": total, "paid_amount_minor": total, "discount_minor": discount.unwrap_or(0) }),
        ));
    }
    for (order, totals, figures) in expected {
        for shown in [market.told(&order, "payment.succeeded").await.remove(0), market.api.view(&order).await] {
            has(&shown, figures.clone());
            assert_eq!(
                Vec::from_iter(list(&shown["items"]).iter().map(|item| item["amount_minor"].as_u64().unwrap())),
                totals
            );
        }
    }
    market.is_quiet().await;
}

#[tokio::test]
async fn bad_input_names_its_field_and_stores_nothing() {
    let huge = "[[products]]\nsku = \"yacht\"\nname = \"Yacht\"\nprices = { EUR = \"90000000000\" }\n[[systems]]";
    let market = Market::idle(&[("[[systems]]", huge)]).await;
    market.api.promote(json!({ "code": "MOST", "percent_off": 99, "max_uses": 5 })).await;
    let credits = |minor: u64| json!([{ "sku": "credits", "amount_minor": minor }]);
    let table = [
        (json!({ "items": vec![json!({ "sku": "mug" }); 51] }), 400, "items: must have 1 to 50"),
        (json!({ "items": [] }), 400, "items: must have 1 to 50"),
        (json!({ "items": [{ "sku": "mug" }], "quantity": 2 }), 400, "items: cannot be given with"),
        (json!({ "items": [{ "sku": "mug" }, { "sku": "mug", "quantity": 0 }] }), 400, "items[1].quantity"),
        (json!({ "items": [{ "sku": "mug" }, { "sku": "none" }] }), 404, "items[1].sku"),
        (
            json!({ "items": [{ "sku": "yacht", "quantity": 10_000 }], "method": "alipay" }),
            400,
            "items: the total is too large",
        ),
        (json!({ "items": credits(99), "currency": "USD" }), 400, "items[0].amount_minor: must be from 100 to 50000"),
        (json!({ "items": credits(50_001), "currency": "USD" }), 400, "items[0].amount_minor: must be from"),
        (json!({ "items": credits(u64::MAX), "currency": "USD" }), 400, "items[0].amount_minor"),
        (json!({ "items": credits(500) }), 400, "currency: is needed"),
        (
            json!({ "items": credits(500), "currency": "JPY" }),
            400,
            "items[0].amount_minor: this product has no open price in JPY",
        ),
        (json!({ "items": [{ "sku": "mug", "amount_minor": 1 }], "currency": "USD" }), 400, "items[0].amount_minor"),
        (json!({ "sku": "credits" }), 400, "sku: this product has an open price"),
        (
            json!({ "items": [{ "sku": "yacht" }, credits(500)[0]], "currency": "USD" }),
            400,
            "items: the lines have no currency",
        ),
        (json!({ "allowed_currencies": ["EUR"] }), 400, "allowed_currencies"),
        (json!({ "allowed_currencies": ["JPY"], "currency": "USD" }), 400, "currency: is not among"),
        (json!({ "allowed_methods": [] }), 400, "allowed_methods"),
        (json!({ "allowed_methods": ["cheque"] }), 400, "allowed_methods"),
        (json!({ "allowed_methods": ["alipay"] }), 400, "method: is not among"),
        (json!({ "expires_in_seconds": 299 }), 400, "expires_in_seconds"),
        (json!({ "expires_in_seconds": 2_592_001 }), 400, "expires_in_seconds"),
        (json!({ "subject": "two\nlines" }), 400, "subject"),
        (
            json!({ "method": "stripe" }),
            400,
            "method: the total of 0.20 USD is under this method's minimum of 0.50 USD",
        ),
        (json!({ "method": "usdt" }), 400, "method: the total of"),
        (
            json!({ "items": [{ "sku": "credits", "amount_minor": 50_000, "quantity": 10_000 }], "currency": "USD", "method": "stripe", "promotion_code": null }),
            400,
            "over this method's maximum",
        ),
        (
            json!({ "items": vec![json!({ "sku": "pro_year", "quantity": 10_000 }); 50], "method": "stripe", "currency": "JPY", "promotion_code": null }),
            400,
            "maximum",
        ),
        (json!({ "promotion_code": "OTHER" }), 409, "promotion_code"),
        (json!({ "promotion_code": "not a code!" }), 409, "promotion_code"),
        (json!({ "expected_amount_minor": 1999 }), 409, "the price is now 0.20 USD"),
    ];
    let rows = market.rows().await;
    for (mut fields, status, cause) in table {
        fields.as_object_mut().unwrap().entry("promotion_code").or_insert(json!("MOST"));
        let refused = market.api.keyed("/api/v2/orders", order_body(fields.clone())).await;
        assert!(refused.status == status && refused.message().contains(cause), "{fields}: {refused:?}");
    }
    let only_with_a_key = [
        json!({ "items": credits(500), "currency": "USD" }),
        json!({ "subject": "Your bank" }),
        json!({ "expires_in_seconds": 300 }),
        json!({ "promotion_code": "MOST" }),
        json!({ "allow_promotion_code": true }),
    ];
    for fields in only_with_a_key {
        assert_eq!(answer(market.api.unsigned("/api/v2/orders", order_body(fields))).await.status, 401);
    }
    assert_eq!(market.rows().await, rows);
}

#[tokio::test]
async fn no_retry_moves_an_order_to_a_method_a_currency_or_a_region_that_it_is_not_allowed() {
    let market = Market::idle(&[]).await;
    let retry = async |order: &Created, body: Value| market.api.act(&order.no, "retry", body).await.status;
    let in_dollars = market.api.order(json!({ "allowed_currencies": ["USD"] })).await;
    let by_card = market.api.order(json!({ "allowed_methods": ["clink", "stripe"] })).await;
    let top_up =
        market.api.order(json!({ "items": [{ "sku": "credits", "amount_minor": 10_000 }], "currency": "USD" })).await;
    for order in [&in_dollars, &by_card, &top_up] {
        assert_eq!(retry(order, json!({ "method": "alipay" })).await, 400);
        assert_eq!(retry(order, json!({ "method": "stripe" })).await, 200);
    }
    assert_eq!(retry(&in_dollars, json!({ "method": "clink", "currency": "JPY" })).await, 400);
    assert_eq!(retry(&by_card, json!({ "method": "clink", "currency": "JPY" })).await, 200);
    assert_eq!(retry(&by_card, json!({ "method": "clink", "region": "cheaper" })).await, 400);
    has(&market.api.view(&top_up).await, json!({ "amount_minor": 10_000, "currency": "USD", "subject": "Credits" }));
}

#[tokio::test]
async fn an_order_has_the_deadline_that_it_was_given() {
    let market = Market::open(&[]).await;
    let order =
        async |seconds| market.api.create(json!({ "method": "checkout", "expires_in_seconds": seconds })).await.order();
    let (short, long) = (order(300).await, order(2_592_000).await);
    market.pass(Duration::from_secs(301));
    market.told(&short, "order.expired").await;
    market.pass(29 * 24 * HOUR);
    market.api.act(&long.no, "retry", json!({ "method": "stripe" })).await.data();
}

#[tokio::test]
async fn an_order_of_one_line_is_stored_as_the_first_release_stored_it() {
    let market = Market::idle(&[]).await;
    market.api.order(json!({ "quantity": 2 })).await;
    market.api.order(json!({ "items": [{ "sku": "pro_year", "quantity": 2 }], "expires_in_seconds": 600 })).await;
    let rows = market.rows().await;
    let orders: Vec<_> = rows.iter().filter(|row| row["pk"]["S"].as_str().unwrap().starts_with("order#")).collect();
    assert_eq!(orders.len(), 2);
    for order in orders {
        let stored = document(order).unwrap();
        assert!(
            order["format"]["N"] == "1" && ["lines", "discount", "terms"].iter().all(|name| stored.get(name).is_none())
        );
    }
}

#[tokio::test]
async fn a_change_of_a_product_keeps_the_fields_that_it_leaves_out() {
    let market = Market::idle(&[]).await;
    let put = async |product: Value| market.api.put("products", json!({ "products": [product] })).await;
    let stored =
        async |sku: &str| list(&market.api.all("products").await).iter().find(|one| one["sku"] == sku).unwrap().clone();
    put(json!({ "sku": "credits", "name": "Coins", "listed": false })).await.data();
    put(json!({ "sku": "credits", "name": "Tokens" })).await.data();
    let range = json!([{ "currency": "USD", "min_minor": 100, "max_minor": 50_000 }]);
    has(
        &stored("credits").await,
        json!({ "name": "Tokens", "names": { "zh": "充值" }, "listed": false, "open_price": range }),
    );
    assert_eq!(column(&market.api.get("/api/v2/products").await.data(), "sku"), ["mug", "pro_month", "pro_year"]);
    market.api.order(json!({ "items": [{ "sku": "credits", "amount_minor": 100 }], "currency": "USD" })).await;
    assert_eq!(put(json!({ "sku": "credits", "name": "Tokens", "open_price": [] })).await.status, 400);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("prices.csv"), "sku,name,currency,price\nmug,Cup,USD,9\n").unwrap();
    assert!(market.api.command(folder.path(), &["products", "import", "prices.csv"]).await.0);
    has(&stored("mug").await, json!({ "name": "Cup", "names": { "zh": "马克杯" } }));
}
