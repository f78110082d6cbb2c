//! An API key stands in for a signature, and shows a system its own orders.

use std::path::Path;

use paylatch_gateway::config::{Config, Document};

use super::{OTHER_KEY, OTHER_SYSTEM};
use crate::rig::*;

async fn get(market: &Market, key: &str, path: &str) -> Answer {
    answer(market.api.http.get(format!("{}/api/v2/{path}", market.api.url)).bearer_auth(key)).await
}

#[tokio::test]
async fn a_key_does_what_a_signature_does_and_a_wrong_one_never_makes_an_unsigned_order() {
    let market = Market::open(&[OTHER_SYSTEM]).await;
    for wrong in ["Bearer wrong", "Bearer shop-secret", "Bearer", "bearer ключ"] {
        let request =
            market.api.unsigned("/api/v2/orders", order_body(json!({}))).header("authorization", wrong.as_bytes());
        assert_eq!(answer(request).await.error(), (401, "unauthorized"), "{wrong}");
    }
    assert_eq!(market.api.all("orders").await, json!([]));

    let create = |key| market.api.unsigned("/api/v2/orders", order_body(json!({}))).bearer_auth(key);
    let once = async |key| answer(create(key).header("idempotency-key", "k")).await.created();
    let order = once(API_KEY).await;
    assert_eq!(once(API_KEY).await.no, order.no);
    assert_ne!(once(OTHER_KEY).await.no, order.no);
    act(&market.sandbox.clink, &order, Act::Pay);
    has(&market.told(&order, "payment.succeeded").await[0], json!({ "biz_system": "shop" }));

    let refund = json!({ "order_no": order.no, "biz_refund_ref": "r" });
    assert_eq!(answer(market.api.unsigned("/api/v2/refunds", &refund).bearer_auth(OTHER_KEY)).await.status, 401);
    market.api.keyed("/api/v2/refunds", refund).await.data();
    market.told(&order, "refund.succeeded").await;
    let own = get(&market, API_KEY, &format!("orders/{}", order.no)).await.data();
    has(&own["refunds"][0], json!({ "biz_refund_ref": "r", "status": "succeeded", "amount_minor": 1999 }));
}

#[tokio::test]
async fn a_config_with_no_key_ignores_a_token_as_the_first_release_did() {
    let rig = Rig::with(&[("allow_unsigned_orders = false", "allow_unsigned_orders = true")]).await;
    let order =
        answer(rig.api.unsigned("/api/v2/orders", order_body(json!({}))).bearer_auth("of-a-proxy")).await.order();
    let view = rig.api.http.get(format!("{}/api/v2/orders/{}", rig.api.url, order.no)).bearer_auth("of-a-proxy");
    assert_eq!(answer(view).await.data(), rig.api.view(&order).await);
}

#[tokio::test]
async fn a_system_finds_exactly_its_own_orders_and_only_it_sees_the_customer() {
    let market = Market::idle(&[OTHER_SYSTEM]).await;
    let make = async |key, customer: &str, biz_ref: &str| {
        let body = order_body(json!({ "customer": { "id": customer }, "biz_ref": biz_ref, "metadata": { "n": 1 } }));
        tokio::time::sleep(Duration::from_millis(2)).await;
        answer(market.api.unsigned("/api/v2/orders", body).bearer_auth(key)).await.order().no
    };
    let first = make(API_KEY, "Ann & co", "a").await;
    let second = make(API_KEY, "Ann & co", "b").await;
    make(API_KEY, "ann & co", "A").await;
    make(API_KEY, "a", "Ann & co").await;
    make(OTHER_KEY, "Ann & co", "a").await;
    answer(market.api.unsigned("/api/v2/orders", order_body(json!({ "customer": { "id": "Ann & co" } })))).await.data();
    market.api.act(&first, "cancel", json!({})).await.data();

    let find = async |query: &str| {
        let (mut found, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(from) = cursor {
            let page = get(&market, API_KEY, &format!("orders?{query}&limit=2&cursor={from}")).await;
            found.extend(column(&page.data(), "order_no").into_iter().map(str::to_owned));
            cursor = page.body["next_cursor"].as_str().map(str::to_owned);
        }
        found
    };
    assert_eq!(find("customer_id=Ann+%26+co").await, [second, first.clone()]);
    assert_eq!(find("customer_id=Ann+%26+co&status=canceled").await, [first.as_str()]);
    assert_eq!(find("biz_ref=a").await, [first.as_str()]);
    make(OTHER_KEY, "theirs", "x").await;
    make(OTHER_KEY, "theirs", "y").await;
    assert_eq!(
        get(&market, API_KEY, "orders?customer_id=theirs&limit=1").await.body,
        json!({ "data": [], "next_cursor": null })
    );
    for query in ["", "customer_id=a&biz_ref=a", "biz_ref=a&status=lost", "biz_ref=a&limit=0", "email=a"] {
        assert_eq!(get(&market, API_KEY, &format!("orders?{query}")).await.status, 400, "{query}");
    }
    assert_eq!(market.api.get("/api/v2/orders?biz_ref=a").await.status, 401);
    assert_eq!(get(&market, "admin-token", "orders?biz_ref=a").await.status, 401);

    let path = format!("orders/{first}");
    let own = get(&market, API_KEY, &path).await.data();
    has(&own, json!({ "biz_ref": "a", "customer": { "id": "Ann & co", "email": null }, "metadata": { "n": 1 } }));
    let public = market.api.get(&format!("/api/v2/{path}")).await.data();
    assert!(["biz_ref", "customer", "metadata", "refunds"].iter().all(|field| public.get(field).is_none()));
    assert_eq!(get(&market, OTHER_KEY, &path).await.data(), public);
    assert_eq!(get(&market, "wrong", &path).await.status, 401);
}

#[tokio::test]
async fn the_config_refuses_a_weak_or_shared_key_and_a_bad_open_price_and_never_shows_the_key() {
    let config = Market::idle(&[OTHER_SYSTEM]).await.config.clone();
    let table = [
        ((API_KEY, "short-key"), "systems[0].api_key: must be at least 24"),
        ((OTHER_KEY, API_KEY), "systems[1].api_key: is also another key"),
        (("\"admin-token\"", "\"sandbox-shop-api-key-0000\""), "systems[0].api_key: is also"),
        (("min = \"1\"", "min = \"501\""), "products[3]: open_price must name USD once"),
        (("min = \"1\"", "min = 1"), "products[3].open_price.USD.min: put the amount in quotes"),
        (("open_price =", "prices = { USD = \"1\" }\nopen_price ="), "products[3].prices: give either"),
    ];
    for (edit, cause) in table {
        let document = Document::from_toml(&edited(&config, &[edit]), Path::new("")).unwrap();
        let error = Config::new(&document).err().unwrap().to_string();
        assert!(error.starts_with(cause) && !error.contains("-key"), "{error}");
    }
}
