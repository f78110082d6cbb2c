use super::*;

#[tokio::test]
async fn a_signup_that_is_sent_twice_at_once_makes_one_subscription_and_one_order() {
    let shop = Shop::open("2027-03-01").await;
    let replies = join_all((0..4).map(|_| shop.sign_up("c1", json!({ "method": "checkout" })))).await;
    assert!(replies.iter().all(|reply| reply.data()["order_no"] == replies[0].data()["order_no"]), "{replies:?}");
    let first = shop.incomplete("c1", json!({ "method": "alipay" })).await;
    assert_eq!(replies[0].data()["subscription_no"], first.no);
    assert_eq!(list(&shop.get("orders?customer_id=c1").await.data()).len(), 1);

    let second = shop.subscribe("c1", json!({ "plan": "plus" })).await;
    has(&shop.view(&first).await, json!({ "status": "ended", "end_reason": "replaced", "access_until": null }));
    assert_eq!(shop.sign_up("c1", json!({})).await.error(), (409, "already_subscribed"));
    shop.subscribe("c1", json!({ "plan": "weekly" })).await;
    assert_eq!(shop.plans_of(&second).await, ["plus", "weekly"]);

    let abandoned = shop.incomplete("c2", json!({})).await;
    shop.advance("1d").await;
    has(&shop.view(&abandoned).await, json!({ "status": "ended", "end_reason": "never_paid" }));
    shop.is_in_order(&[&first, &second, &abandoned]).await;
}

#[tokio::test]
async fn bad_input_and_another_systems_requests_get_a_clear_error_and_change_nothing() {
    let shop = Shop::open("2027-03-01").await;
    let table = [
        (json!({ "plan": "mug" }), 400, "not a plan"),
        (json!({ "plan": "none" }), 404, "product"),
        (json!({ "customer": {} }), 400, "id"),
        (json!({ "quantity": 0 }), 400, "quantity"),
        (json!({ "method": "paypal" }), 400, "method"),
        (json!({ "plan": "yearly", "method": "alipay" }), 400, "currenc"),
        (json!({ "return_url": "javascript:alert(1)" }), 400, "return_url"),
        (json!({ "promotion_code": "NONE" }), 409, "promotion"),
        (json!({ "every": "1 day" }), 400, "every"),
    ];
    for (fields, status, cause) in table {
        let refused = shop.sign_up("c1", fields).await;
        assert!(refused.status == status && refused.message().contains(cause), "{refused:?}");
    }
    for fields in [json!({ "sku": "basic" }), json!({ "items": [{ "sku": "mug" }, { "sku": "basic" }] })] {
        let refused = shop.api.create(fields).await;
        assert!(refused.status == 400 && refused.message().contains("is a plan"), "{refused:?}");
    }
    for (fields, cause) in [
        (json!({ "every": "0 months" }), "every"),
        (json!({ "every": "monthly" }), "1 month"),
        (json!({ "trial": "1 day" }), "needs every"),
    ] {
        let mut product =
            json!({ "sku": "mug", "name": "Mug", "prices": [{ "currency": "USD", "amount_minor": 800 }] });
        product.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let refused = shop.api.put("products", json!({ "products": [product] })).await;
        assert!(refused.status == 400 && refused.message().contains(cause), "{refused:?}");
    }
    assert_eq!((shop.api.all("orders").await, shop.api.all("subscriptions").await), (json!([]), json!([])));

    let sub = shop.subscribe("c1", json!({})).await;
    let (before, path) = (shop.view(&sub).await, format!("/api/v2/subscriptions/{}", sub.no));
    for (action, body) in
        [("cancel", json!({})), ("resume", json!({})), ("portal", json!({})), ("change", json!({ "plan": "plus" }))]
    {
        let path = format!("{path}/{action}");
        assert_eq!(
            answer(shop.api.unsigned(&path, &body).bearer_auth(OTHER_KEY)).await.error(),
            (404, "subscription_not_found")
        );
        assert_eq!(answer(shop.api.signed(&crate::rig::shop(), &path, &body)).await.status, 401);
    }
    let as_other =
        async |path: &str| answer(shop.api.http.get(format!("{}{path}", shop.api.url)).bearer_auth(OTHER_KEY)).await;
    assert_eq!([as_other(&path).await.status, shop.api.get(&path).await.status], [404, 401]);
    assert_eq!(as_other("/api/v2/entitlements?customer_id=c1").await.data(), json!([]));
    assert_eq!(shop.get("entitlements?customer_id=C1").await.data(), json!([]));
    assert!(!shop.api.get(&format!("/api/v2/orders/{}", sub.order_no)).await.body.to_string().contains(&sub.no));
    assert_eq!(shop.view(&sub).await, before);
    let methods = shop.api.get("/api/v2/methods").await.data();
    for method in list(&methods) {
        assert_eq!(method["recurring_kind"], if method["method"] == "stripe" { "token_offsession" } else { "none" });
    }
}

#[tokio::test]
async fn a_buyer_cannot_move_to_a_currency_that_the_discount_covers_nor_skip_saving_the_card() {
    let shop = Shop::open("2027-03-01").await;
    let amounts_off = json!([{ "currency": "USD", "amount_minor": 500 }, { "currency": "CNY", "amount_minor": 7000 }]);
    shop.api.promote(json!({ "code": "OFF", "amounts_off": amounts_off, "periods": 3 })).await;
    for (customer, trial) in [("c1", false), ("c2", true)] {
        let sub = shop.incomplete(customer, json!({ "promotion_code": "OFF", "trial": trial })).await;
        assert_eq!(shop.api.act(&sub.order_no, "retry", json!({ "method": "alipay" })).await.status, 400);
    }
    let sub = shop.incomplete("c3", json!({ "trial": true, "allowed_methods": ["stripe"] })).await;
    let refused =
        shop.api.act(&sub.order_no, "retry", json!({ "method": "stripe", "render_type": "sdk_handoff" })).await;
    assert!(refused.status == 400 && refused.message().contains("must be redirect"), "{refused:?}");
    assert_eq!(column(&shop.api.all("subscriptions").await, "status"), ["incomplete"; 3]);
}
