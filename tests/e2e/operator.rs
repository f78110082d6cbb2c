//! The operator API's views and lists.

use crate::rig::*;

#[tokio::test]
async fn every_route_needs_one_of_the_admin_tokens() {
    let rig = Rig::start().await;
    for path in ["orders", "orders/pl_1", "cases", "tasks", "events", "products"] {
        let get = || rig.api.http.get(format!("{}/api/v2/admin/{path}", rig.api.url));
        for request in [
            get(),
            get().bearer_auth("admin-toke"),
            get().bearer_auth(""),
            get().header("authorization", "admin-token"),
        ] {
            assert_eq!(answer(request).await.error(), (401, "unauthorized"));
        }
        assert_ne!(answer(get().bearer_auth("old-admin-token")).await.status, 401);
    }
    let without = Rig::with(&[("admin_token =", "# ")]).await;
    assert_eq!(without.api.admin("orders").await.status, 401);
}

#[tokio::test]
async fn the_order_view_shows_all_that_happened_and_any_reference_finds_it() {
    let rig = Rig::start().await;
    rig.api.order(json!({ "biz_ref": "another" })).await;
    let customer = json!({ "id": "c#1", "email": "Buyer@example.com" });
    let order = rig.api.order(json!({ "biz_ref": "订单 7", "customer": customer })).await;
    for event in [rig.try_to_pay(&order, Try::Decline), rig.try_to_pay(&order, Try::Pay)].concat() {
        rig.send(&event).await;
    }
    let attempt = rig.clink.books().attempts[1].id.clone();
    let file = rig.api.file(&order).await;
    has(&file, json!({ "biz_ref": "订单 7", "sku": "pro_year", "customer": customer, "refunds": [], "cases": [] }));
    assert_eq!(file["payment"], json!({ "attempt_ref": attempt, "amount_minor": 1999, "currency": "USD" }));
    has(
        &file["sessions"][0],
        json!({ "method": "clink", "account": "main", "provider_ref": order.session, "state": "completed" }),
    );
    has(&file["sessions"][0]["attempts"][0], json!({ "status": "failed", "failure_code": "card_declined" }));
    assert_eq!(
        column(&file["events"], "type"),
        ["order.created", "order.failed", "order.created", "order.succeeded", "session.complete"]
    );
    has(
        &file["tasks"][1],
        json!({ "key": order.delivery(), "kind": "deliver", "status": "pending", "tries": 0, "last_error": null }),
    );

    for text in [&order.no, "订单 7", "c%231", "buyer@EXAMPLE.com", &order.session, &attempt] {
        assert_eq!(column(&rig.api.all(&format!("orders?q={text}")).await, "order_no"), [&order.no], "{text}");
    }
    for query in ["q=nothing", &format!("q={}", "x".repeat(3000)), "q=another&status=paid"] {
        assert_eq!(rig.api.all(&format!("orders?{query}")).await, json!([]));
    }
}

#[tokio::test]
async fn lists_page_newest_first_without_a_scan() {
    let rig = Rig::start().await;
    let mut newest_first = Vec::new();
    for index in 0..11 {
        let order = if index % 2 == 0 { rig.paid_order().await } else { rig.api.order(json!({})).await };
        newest_first.insert(0, order.no);
    }
    assert_eq!(column(&rig.api.all("orders?limit=3").await, "order_no"), newest_first);
    assert_eq!(
        column(&rig.api.all("orders?limit=3&status=paid").await, "order_no"),
        newest_first.iter().step_by(2).collect::<Vec<_>>()
    );
    assert_eq!(column(&rig.api.all("products?status=inactive").await, "sku"), ["retired"]);
    assert!(rig.dynamodb.take_calls().iter().all(|call| call.operation != "Scan"));

    for query in
        ["orders?status=open", "orders?limit=0", "orders?limit=x", "orders?cursor=%00", "orders?sort=x", "tasks?q=x"]
    {
        assert_eq!(rig.api.admin(query).await.error(), (400, "bad_request"), "{query}");
    }
}

#[tokio::test]
async fn products_are_all_checked_before_any_is_written() {
    let rig = Rig::with(&[(r#"["USD", "JPY"]"#, r#"["USD", "IDR"]"#)]).await;
    let product = |sku: &str, currency: &str, minor: i64| json!({ "sku": sku, "name": "N", "prices": [{ "currency": currency, "amount_minor": minor }] });
    let put = async |products: Vec<Value>| {
        answer(rig.api.as_operator(reqwest::Method::PUT, "products").json(&json!({ "products": products }))).await
    };
    for bad in [
        product("b", "USD", 0),
        product("b", "USD", -1),
        product("b", "IDR", 150),
        product("b", "USD", i64::MAX),
        product("a", "USD", 1),
    ] {
        let refused = put(vec![product("a", "USD", 1), bad]).await;
        assert!(refused.status == 400 && refused.body.to_string().contains("products[1]"), "{}", refused.body);
    }
    assert_eq!(list(&rig.api.all("products").await).len(), 2);
    put((0..150).map(|index| product(&format!("sku{index}"), "USD", 1)).collect()).await.data();
    assert_eq!(list(&rig.api.get("/api/v2/products").await.data()).len(), 151);
}
