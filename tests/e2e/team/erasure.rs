//! Erasing a customer.

use paylatch_domain::model::Label;

use super::*;

const ID: &str = "user-73519";
const EMAIL: &str = "Buyer.One@example.com";
const SECRET: &str = "lives-at-7-elm-street";

fn theirs(method: &str) -> Value {
    let back = format!("https://shop.example/back?user={ID}");
    json!({ "method": method, "customer": { "id": ID, "email": EMAIL }, "metadata": { "address": SECRET }, "return_url": back })
}

/// The keys of the rows that hold any of these texts, in any attribute, compressed or not.
async fn rows_with(market: &Market, texts: &[&str]) -> Vec<String> {
    let holds = |row: &&Value| {
        let body = body_of(row);
        let all = format!("{row}{}{}", json!(document(row)), String::from_utf8_lossy(&body)).to_lowercase();
        texts.iter().any(|text| all.contains(&text.to_lowercase()))
    };
    market.rows().await.iter().filter(holds).map(|row| row["pk"]["S"].as_str().unwrap().to_owned()).collect()
}

async fn traces(market: &Market) -> Vec<String> {
    rows_with(market, &[ID, EMAIL, SECRET, Label::digest(ID).as_str(), Label::digest(EMAIL).as_str()]).await
}

async fn erase(market: &Market, mut who: Value) -> Answer {
    who["note"] = format!("{EMAIL} has asked").into();
    market.api.operate("customers/erase", who).await
}

/// A callback from Stripe of a type that belongs to no order, padded to this size.
async fn unfiled_callback(market: &Market, email: &str, size: usize) {
    let object = json!({ "id": format!("cus_{}", fastrand::u64(..)), "object": "customer", "description": "x".repeat(size), "email": email });
    let event = market.sandbox.stripe.books().raise("customer.updated", &object);
    assert_eq!(market.sandbox.stripe.send(&event).await.status, 200);
}

#[tokio::test]
async fn a_scan_after_an_erasure_finds_nothing_of_the_customer_and_all_of_the_money() {
    for who in [json!({ "email": " buyer.one@EXAMPLE.com" }), json!({ "customer_id": ID, "system": "shop" })] {
        let market = Market::open(&[]).await;
        let (stripe, clink) = (&market.sandbox.stripe, &market.sandbox.clink);
        let (by_card, _) = market.buy(theirs("stripe")).await;
        let mut fields = theirs("clink");
        fields["biz_ref"] = format!("cart of {EMAIL}").into();
        let (at_clink, _) = market.buy(fields).await;
        let (by_id, _) =
            market.buy(json!({ "method": "clink", "customer": { "id": ID }, "metadata": { "a": SECRET } })).await;
        let (as_guest, _) = market.buy(json!({ "method": "clink", "customer": { "email": EMAIL } })).await;
        let (other, _) = market.buy(json!({ "method": "clink", "customer": { "id": "user-735190", "email": "other@example.com" }, "metadata": { "kept": 1 } })).await;
        act(stripe, &by_card, Act::Pay);
        [&at_clink, &by_id, &other].into_iter().for_each(|order| act(clink, order, Act::Pay));
        for order in [&by_card, &at_clink, &by_id, &other] {
            market.fulfilled(order).await;
        }
        let refund = json!({ "order_no": by_card.no, "biz_refund_ref": "r", "amount_minor": 100, "currency": "USD", "reason": format!("{EMAIL} wrote") });
        market.api.operate("refunds", refund).await.data();
        market.told(&by_card, "refund.succeeded").await;
        market.api.operate("code-batches", json!({ "sku": "mug", "count": 1 })).await.data();
        let batch = market.api.all("code-batches").await[0]["batch_no"].as_str().unwrap().to_owned();
        market
            .api
            .operate(&format!("code-batches/{batch}/revoke"), json!({ "note": format!("{EMAIL} lost it") }))
            .await
            .data();
        unfiled_callback(&market, EMAIL, 300_000).await;
        unfiled_callback(&market, "other@example.com", 1).await;

        let body = json!({ "plan": "pro_month", "method": "stripe", "trial": false, "customer": { "id": ID, "email": EMAIL }, "metadata": { "a": SECRET } });
        let opened = market.api.keyed("/api/v2/subscriptions", body).await.data();
        let first = market.follow(&opened).await;
        act_and_wait(stripe, &first, Act::Pay).await;
        market.fulfilled(&first).await;
        let found = traces(&market).await;
        let refused = erase(&market, who.clone()).await;
        assert!(refused.status == 409 && refused.message().contains("live subscription"), "{}", refused.body);
        assert_eq!(traces(&market).await, found);
        for kind in ["order#", "label#", "event#", "part#", "subscription#", "task#", "entry#", "audit#"] {
            assert!(found.iter().any(|key| key.starts_with(kind)), "no {kind} names them: {found:?}");
        }

        let subscription = opened["subscription_no"].as_str().unwrap();
        market.api.operate(&format!("subscriptions/{subscription}/cancel"), json!({ "when": "now" })).await.data();
        all_sent(stripe).await;
        let amounts = async || {
            list(&market.api.all("ledger").await)
                .iter()
                .map(|row| json!([row["order_no"], row["amount_minor"]]))
                .collect::<Vec<_>>()
        };
        let ledger = amounts().await;
        // A slow machine needs more than one request.
        let mut erased = 0;
        while erased < 5 {
            let reply = erase(&market, who.clone()).await.data();
            erased += reply["orders"].as_u64().filter(|orders| *orders > 0).unwrap();
            has(&reply, json!({ "orders_left": 5 - erased, "searched_all_callbacks": true }));
        }
        let mut left =
            rows_with(&market, &[&format!("{ID}\""), &format!("{ID}\\"), &format!("{ID}&"), EMAIL, SECRET]).await;
        left.extend(rows_with(&market, &[Label::digest(ID).as_str(), Label::digest(EMAIL).as_str()]).await);
        assert_eq!((left, amounts().await), (vec![], ledger));
        has(&erase(&market, who).await.data(), json!({ "orders": 0 }));
        has(&market.api.all("audit").await[0], json!({ "action": "erase_customer", "note": "[erased] has asked" }));
        has(&market.api.file(&as_guest).await, json!({ "customer": null, "status": "pending" }));
        assert_eq!(market.api.file(&other).await["customer"]["id"], "user-735190");
        assert_eq!(
            rows_with(&market, &["other@example.com"])
                .await
                .iter()
                .filter(|key| key.starts_with("event#stripe"))
                .count(),
            1
        );
        let listed = answer(
            market
                .api
                .http
                .get(format!("{}/api/v2/subscriptions?customer_id={ID}", market.api.url))
                .bearer_auth(API_KEY),
        )
        .await;
        assert_eq!(listed.data(), json!([]));

        // Money still moves, and neither its callbacks nor its webhooks bring the customer back.
        act(clink, &as_guest, Act::Pay);
        act(stripe, &first, Act::Dispute);
        market.told(&first, "dispute.opened").await;
        act(stripe, &first, Act::Lose);
        market.holds(&first, 0).await;
        market.api.operate("events/redeliver", json!({ "id": format!("evt_{}_1", by_id.no) })).await.data();
        let paid = market.told(&as_guest, "payment.succeeded").await;
        assert!(!json!(paid).to_string().contains(EMAIL));
        assert_eq!(rows_with(&market, &[EMAIL, SECRET]).await, [""; 0]);
        market.is_quiet().await;
    }
}

#[tokio::test]
async fn an_erasure_that_stops_at_any_commit_is_finished_by_asking_again() {
    let market = Market::idle(&[]).await;
    for commits in 0.. {
        let (order, _) = market.buy(theirs("clink")).await;
        market.buy(json!({ "method": "clink", "customer": { "id": ID } })).await;
        act_and_wait(&market.sandbox.clink, &order, Act::Pay).await;
        let mut seen = 0;
        market.dynamodb.inject(move |call| {
            seen += usize::from(call.is_commit());
            if call.is_commit() && seen > commits { Fault::Down } else { Fault::None }
        });
        let status = erase(&market, json!({ "email": EMAIL })).await.status;
        market.dynamodb.heal();
        erase(&market, json!({ "email": EMAIL })).await.data();
        assert_eq!(traces(&market).await, [""; 0], "after {commits} commits");
        if status == 200 {
            return assert!(commits >= 4);
        }
    }
}

#[tokio::test]
async fn a_late_payment_does_not_revive_an_erased_customers_subscription() {
    let market = Market::idle(&[]).await;
    let body = json!({ "plan": "pro_month", "method": "clink", "trial": false, "customer": { "id": ID } });
    let opened = market.api.keyed("/api/v2/subscriptions", body).await.data();
    let (order, no) = (market.follow(&opened).await, opened["subscription_no"].as_str().unwrap());
    let payment = events(&market.sandbox.clink, &order, Act::Pay);
    market.api.operate(&format!("subscriptions/{no}/cancel"), json!({ "when": "now" })).await.data();
    erase(&market, json!({ "customer_id": ID, "system": "shop" })).await.data();
    market.sandbox.clink.dispatch(payment);
    assert_eq!(column(&market.cases(1).await, "reason"), ["paid_after_cancel"]);
    assert_eq!(market.api.admin(&format!("subscriptions/{no}")).await.data()["status"], "ended");
    assert_eq!(
        rows_with(&market, &[&format!("\"{ID}")]).await.iter().filter(|key| !key.starts_with("audit#")).count(),
        0
    );
}

#[tokio::test]
async fn an_erasure_needs_one_customer_and_a_note_and_leaves_a_namesake_alone() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({ "customer": { "id": ID }, "biz_ref": EMAIL })).await;
    let before = rig.rows().await;
    for body in [
        json!({ "email": EMAIL }),
        json!({ "email": EMAIL, "note": " " }),
        json!({ "customer_id": ID, "note": "n" }),
        json!({ "email": EMAIL, "customer_id": ID, "system": "shop", "note": "n" }),
    ] {
        assert_eq!(rig.api.operate("customers/erase", body).await.error(), (400, "bad_request"));
    }
    for (flag, who, system) in [("--customer", ID, "another"), ("--customer", "USER-73519", "shop")] {
        let (passed, _, errors) = rig
            .api
            .command(&std::env::temp_dir(), &["customers", "erase", flag, who, "--system", system, "--note", "n"])
            .await;
        assert!(passed && errors.contains("No order has this customer"), "{errors}");
    }
    assert_eq!(rig.rows().await, before);
    let desk = Desk::sign_in(&rig.api).await;
    assert_eq!(desk.confirm(&order_page(&order), "erase", &[("note", "asked")], 1).await.0, 303);
    let page = desk.page(&order_page(&order)).await;
    assert!(page.contains("Erased at") && !page.contains(ID));
}
