//! The ways out of the cases and the tasks that only a mirror has.

use paylatch_domain::model::{Reason, TaskKind};
use paylatch_sandbox::purchases::{Buy, Item, Source};

use super::*;

const CLINK_PRICES: (&str, &str) = (
    "channel = \"clink\"",
    "channel = \"clink\"\nprices.pro_month = { product_id = \"prd_1\", price_id = \"price_1\" }",
);

pub(super) async fn market(edits: &[(&str, &str)]) -> Market {
    Market::idle_with_stores(&[edits, &[CLINK_PRICES]].concat()).await
}

/// Buys at Google Play, and gives the token.
async fn buy_in_app(market: &Market, product_id: &str, account_token: Option<&str>) -> String {
    let play = &market.sandbox.stores.google_play;
    let buy = Buy { product_id: product_id.into(), account_token: account_token.map(str::to_owned), ..Buy::default() };
    let held = play.buy(buy).unwrap();
    all_sent(play).await;
    held.receipt.unwrap()
}

async fn restore(market: &Market, token: &str) -> Answer {
    market
        .api
        .keyed("/api/v2/receipts", json!({ "method": "google_play", "receipt": token, "customer": { "id": "c1" } }))
        .await
}

/// Causes a task of this kind. Gives its order, what the source holds for that, and the app's token.
pub(super) async fn cause_task(market: &Market, kind: TaskKind) -> (Created, i64, Option<String>) {
    if kind == TaskKind::FindPurchase {
        let signup = json!({ "plan": "pro_month", "method": "clink", "trial": false, "customer": { "id": "c1" } });
        let order = market.follow(&market.api.keyed("/api/v2/subscriptions", signup).await.data()).await;
        events(&market.sandbox.clink, &order, Act::Pay);
        ask_channel(market, &order).await;
        market.run(&format!("poll_session:{}:1", order.no)).await;
        return (order, 999, None);
    }
    if kind == TaskKind::CancelPurchase {
        let token = buy_in_app(market, "pro", None).await;
        let granted = restore(market, &token).await;
        let path = format!("/api/v2/subscriptions/{}/cancel", granted.data()["subscription_no"].as_str().unwrap());
        market.sandbox.stores.google_play.switches().fail_calls = true;
        market.api.keyed(&path, json!({ "when": "period_end" })).await.data();
        market.sandbox.stores.google_play.switches().fail_calls = false;
        return (granted.order(), 999, Some(token));
    }
    let order = buy(market, "google_play").await;
    let token = buy_in_app(market, "pro_year", Some(&order.session)).await;
    if kind == TaskKind::ReadStoreRecord {
        let gateway = market.deployment.gateway().await.unwrap();
        let mut policy = gateway.config.policy.clone();
        policy.accounts.retain(|account| account.source.channel.as_str() == "google_play");
        paylatch_gateway::keep_daily(&market.storage.table, &policy).await.unwrap();
    }
    if kind == TaskKind::AcknowledgePurchase {
        send_again(market, &order, &token).await;
    }
    (order, 1999, Some(token))
}

/// An app sends its receipt until it is granted.
pub(super) async fn send_again(market: &Market, order: &Created, token: &str) {
    market.api.act(&order.no, "receipt", json!({ "receipt": token })).await.data();
}

/// Brings the case about, and does what its advice says. Gives an order, and what the source holds for it.
pub(super) async fn walk_out_of(market: &Market, reason: Reason) -> (Created, i64) {
    market.work();
    match reason {
        Reason::DuplicateSubscription => {
            let (no, _) = market.subscribe_with_card("c1").await;
            let order = restore(market, &buy_in_app(market, "pro", None).await).await.order();
            let case = market.cases(1).await[0].clone();
            market.api.keyed(&format!("/api/v2/subscriptions/{no}/cancel"), json!({ "when": "now" })).await.data();
            market
                .api
                .operate("cases/resolve", json!({ "key": case["key"], "action": "dismiss", "note": "canceled" }))
                .await
                .data();
            (order, 999)
        }
        Reason::UnclaimedPurchase => {
            let token = buy_in_app(market, "pro_year", None).await;
            market.pass(49 * HOUR);
            let key = &market.cases(1).await[0]["evidence"]["purchase_key"];
            market
                .api
                .operate("purchases/assign", json!({ "key": key, "system": "shop", "customer": { "id": "c1" } }))
                .await
                .data();
            (restore(market, &token).await.order(), 1999)
        }
        _ => {
            let prices = vec![(5.into(), "USD".into())];
            let play = &market.sandbox.stores.google_play;
            play.purchases().catalogue.push(Item { id: "unmapped".into(), prices, every: None, trial: None });
            let token = buy_in_app(market, "unmapped", None).await;
            assert_eq!(restore(market, &token).await.data()["status"], "pending");
            assert_eq!(market.cases(1).await[0]["reason"], json!(reason));
            // This stands for the operator's mapping the product, since the test's config cannot change.
            play.purchases().all[0].item.id = "pro_year".into();
            (restore(market, &token).await.order(), 500)
        }
    }
}
