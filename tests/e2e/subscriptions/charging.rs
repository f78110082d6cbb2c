//! Charges, with each task run by hand.

use paylatch_domain::model::DAY;

use super::*;

/// A subscription whose renewal is due, so many days ago.
async fn due(market: &Market, days_late: u32) -> String {
    let (no, _) = market.subscribe_with_card("c1").await;
    market.pass((31 + days_late) * DAY);
    no
}

async fn view(market: &Market, no: &str) -> Value {
    market.api.admin(&format!("subscriptions/{no}")).await.data()
}

/// Runs the subscription's task in two workers at once, and gives the key of the charge that it starts.
async fn start_charge(market: &Market, no: &str) -> String {
    let task = format!("run_subscription:{no}");
    join_all([market.run(&task), market.run(&task)]).await;
    format!("charge_mandate:{}:1", text(&view(market, no).await["open_order_no"]))
}

#[tokio::test]
async fn a_worker_that_dies_after_the_call_with_the_outcome_unknown_for_two_days_and_the_key_forgotten_charges_once() {
    let market = Market::idle(&[]).await;
    let (stripe, no) = (&market.sandbox.stripe, due(&market, 0).await);
    let charge = start_charge(&market, &no).await;
    stripe.switches().drop_callbacks = true;
    // Whichever worker makes the charge dies as it goes to store the outcome.
    let charges = stripe.clone();
    market.dynamodb.inject_when(usize::MAX, move |call| call.is_commit() && charges.charges().len() == 2, Fault::Down);
    join_all([market.run(&charge), market.run(&charge)]).await;
    market.run(&charge).await;
    market.dynamodb.heal();
    assert_eq!((stripe.charges().len(), text(&view(&market, &no).await["status"])), (2, "past_due"));

    stripe.switches().fail_calls = true;
    for _ in 0..2 {
        market.pass(DAY);
        market.run(&charge).await;
        market.run(&format!("run_subscription:{no}")).await;
    }
    stripe.books().keys.clear();
    stripe.switches().fail_calls = false;
    market.pass(HOUR);
    market.work();
    let renewed =
        eventually("the renewal", async || Some(view(&market, &no).await).filter(|view| view["status"] == "active"))
            .await;
    assert_eq!((stripe.charges().len(), list(&renewed["orders"]).len(), calls(stripe, "/confirm")), (2, 2, 1));
}

#[tokio::test]
async fn no_charge_starts_after_a_cancel_and_one_that_was_prepared_is_made_impossible() {
    for stages_run in [0, 1] {
        let market = Market::idle(&[]).await;
        let (stripe, no) = (&market.sandbox.stripe, due(&market, 0).await);
        let charge = start_charge(&market, &no).await;
        for _ in 0..stages_run {
            market.run(&charge).await;
        }
        market.api.keyed(&format!("/api/v2/subscriptions/{no}/cancel"), json!({})).await.data();
        market.work();
        called(stripe, "/detach", 1).await;
        eventually("the charge to end", async || {
            column(&market.api.all("tasks?status=succeeded").await, "key").contains(&charge.as_str()).then_some(())
        })
        .await;
        assert_eq!((stripe.charges().len(), calls(stripe, "/confirm"), calls(stripe, "/cancel")), (1, 0, stages_run));
        market.is_quiet().await;
    }
}

#[tokio::test]
async fn a_gateway_that_was_down_across_three_renewal_dates_charges_once_on_its_return() {
    let market = Market::idle(&[]).await;
    let (stripe, no) = (&market.sandbox.stripe, due(&market, 70).await);
    market.work();
    let renewed =
        eventually("the renewal", async || Some(view(&market, &no).await).filter(|view| view["status"] == "active"))
            .await;
    assert_eq!((stripe.charges().len(), list(&renewed["orders"]).len()), (2, 2));
}

#[tokio::test]
async fn a_key_that_may_not_charge_is_no_decline_and_tells_a_person() {
    let market = Market::idle(&[]).await;
    let (stripe, no) = (&market.sandbox.stripe, due(&market, 0).await);
    stripe.books().missing_permissions.push("rak_payment_intent_write");
    market.work();
    assert!(market.receiver.wait("pager", 1).await[0].body.to_string().contains("rak_payment_intent_write"));
    assert!(!market.receiver.posts("shop").iter().any(|post| post.body["event_type"] == "subscription.payment_failed"));
    stripe.books().missing_permissions.clear();
    market.api.operate("tasks/retry", json!({ "account": "stripe-sandbox" })).await.data();
    eventually("the renewal", async || (view(&market, &no).await["status"] == "active").then_some(())).await;
}

#[tokio::test]
async fn an_entitlement_query_makes_two_consistent_reads() {
    let market = Market::idle(&[]).await;
    market.subscribe("c1").await;
    market.dynamodb.take_calls();
    let request = market.api.http.get(format!("{}/api/v2/entitlements?customer_id=c1", market.api.url));
    assert_eq!(column(&answer(request.bearer_auth(API_KEY)).await.data(), "plan"), ["pro_month"]);
    let calls = market.dynamodb.take_calls();
    assert!(
        calls.len() == 2 && calls.iter().all(|call| call.body.to_string().contains("\"ConsistentRead\":true")),
        "{calls:?}"
    );
}

#[tokio::test]
async fn a_subscription_that_is_declined_recovers_and_is_canceled_sends_every_type_of_event() {
    let market = Market::idle(&[]).await;
    let stripe = &market.sandbox.stripe;
    market.api.promote(json!({ "code": "HALF", "percent_off": 50, "periods": 3 })).await;
    let signup = json!({ "plan": "pro_month", "method": "stripe", "promotion_code": "HALF", "customer": { "id": "c1" }, "metadata": { "seat": 1 } });
    let opened = market.api.keyed("/api/v2/subscriptions", signup).await.data();
    let path = format!("/api/v2/subscriptions/{}", text(&opened["subscription_no"]));
    let heard = async |name: &str| {
        let find = || {
            market
                .receiver
                .posts("shop")
                .into_iter()
                .map(|post| post.body)
                .find(|body| body["event_type"] == format!("subscription.{name}"))
        };
        eventually(name, async || find()).await
    };
    market.work();
    act(stripe, &market.follow(&opened).await, Act::Pay);
    let mut events = vec![heard("started").await];
    stripe.switches().decline_charges = Some(paylatch_sandbox::DeclineCode("insufficient_funds"));
    for (days, name) in [(5, "renewal_due"), (2, "payment_failed"), (1, "renewed")] {
        market.pass(days * DAY + HOUR / 60);
        events.push(heard(name).await);
        stripe.switches().decline_charges.take_if(|_| name == "payment_failed");
    }
    market
        .api
        .keyed(&format!("{path}/change"), json!({ "plan": "pro_month", "quantity": 2, "when": "now" }))
        .await
        .data();
    eventually("the change", async || {
        (view(&market, text(&opened["subscription_no"])).await["quantity"] == 2).then_some(())
    })
    .await;
    market.api.keyed(&format!("{path}/cancel"), json!({ "when": "now" })).await.data();
    events.extend([heard("ended").await, heard("updated").await]);
    called(stripe, "/detach", 1).await;
    let statuses: Vec<_> = events.iter().map(|event| text(&event["subscription"]["status"])).collect();
    assert_eq!(statuses[..5], ["trialing", "trialing", "past_due", "active", "ended"]);
}

#[tokio::test]
async fn a_charge_whose_gate_is_crowded_makes_no_call_until_it_has_a_turn() {
    use paylatch_domain::model::{Lane, Task, TaskState};

    let market = Market::idle(&[]).await;
    let (stripe, no) = (&market.sandbox.stripe, due(&market, 0).await);
    let charge = start_charge(&market, &no).await;
    for gate in [Lane::Prepare, Lane::Charge] {
        let lane = gate.at(&"stripe-sandbox".parse().unwrap());
        market.storage.table.take_turn(&lane, market.now(), HOUR / 6, market.now()).await.unwrap().unwrap();
        let sales = stripe.sales().len();
        assert!(market.run(&charge).await);
        assert_eq!((stripe.sales().len(), stripe.charges().len()), (sales, 1), "{gate}");
        let task: Task = market.storage.table.record(&charge.parse().unwrap()).await.unwrap().unwrap();
        assert!(matches!(task.state, TaskState::Due(_)) && task.tries == 0 && task.last_error.is_none(), "{task:?}");
        market.pass(HOUR / 6);
        assert!(market.run(&charge).await);
    }
    assert_eq!((stripe.charges().len(), text(&view(&market, &no).await["status"])), (2, "active"));
}
