//! Purchases and subscriptions that a store or a channel keeps the record of.

mod apple;
mod clink;
mod conformance;
mod google_play;
mod receipts;

use super::*;

const STORES: [&str; 2] = ["apple", "google_play"];

/// A subscription, with its id at its source.
struct Mirror {
    sub: Sub,
    source: &'static str,
    id: String,
}

/// What an app holds after a purchase.
struct Held {
    id: String,
    receipt: String,
}

impl Held {
    fn of(reply: &Value) -> Self {
        Self { id: text(&reply["purchase_id"]).into(), receipt: reply["receipt"].as_str().unwrap_or_default().into() }
    }
}

impl Shop {
    async fn with_sources() -> Self {
        Self::with("2031-01-10", include_str!("sources.toml")).await
    }

    async fn with_source(source: &str) -> Self {
        let tables = include_str!("sources.toml").split("\n\n");
        let wanted = tables.filter(|table| !table.contains("[[accounts]]") || table.contains(source));
        Self::with("2031-01-10", &wanted.collect::<Vec<_>>().join("\n")).await
    }

    async fn set(&self, source: &str, name: &str, value: Value) {
        self.sandbox("switches", json!({ "channel": source, name: value })).await;
    }

    /// Nothing is sent to the gateway but the source's own notification.
    async fn buy_at(&self, source: &str, buy: Value) -> Held {
        let reply = answer(self.api.unsigned(&format!("/{source}/purchases"), buy)).await;
        assert_eq!(reply.status, 200, "{}", reply.body);
        Held::of(&reply.body)
    }

    /// The buyer, or the source's staff, acts there. A minute then passes.
    async fn at_source(&self, source: &str, id: &str, deed: Value) -> Held {
        let reply = answer(self.api.unsigned(&format!("/{source}/purchases/{id}"), deed)).await;
        assert_eq!(reply.status, 200, "{}", reply.body);
        self.advance("1m").await;
        Held::of(&reply.body)
    }

    async fn purchases(&self, source: &str) -> Vec<Value> {
        list(&self.api.get(&format!("/{source}/purchases")).await.body).to_vec()
    }

    /// An order for the mug, and the account token that the app is given for it.
    async fn order_in_app(&self, store: &str, customer: &str, sku: &str) -> (String, Value) {
        let order = json!({ "sku": sku, "method": store, "customer": { "id": customer } });
        let created = self.api.keyed("/api/v2/orders", order).await.data();
        assert_eq!(created["session"]["render_type"], "iap_receipt");
        (text(&created["order_no"]).into(), created["session"]["payload"].clone())
    }

    async fn send_receipt(&self, order_no: &str, receipt: &str) -> Answer {
        self.api.act(order_no, "receipt", json!({ "receipt": receipt })).await
    }

    async fn restore(&self, store: &str, customer: &str, receipt: &str) -> Answer {
        self.api
            .keyed("/api/v2/receipts", json!({ "method": store, "receipt": receipt, "customer": { "id": customer } }))
            .await
    }

    /// Signs up and pays. An app then sends its receipt.
    async fn subscribe_at(&self, source: &'static str, customer: &str, mut fields: Value) -> Mirror {
        fields["method"] = source.into();
        let sub = self.incomplete(customer, fields).await;
        let paid = self.sandbox(&format!("orders/{}/pay", sub.order_no), json!({})).await;
        if let Some(receipt) = paid["receipt"].as_str() {
            let granted = json!({ "status": "granted", "order_no": sub.order_no, "subscription_no": sub.no });
            assert_eq!(self.send_receipt(&sub.order_no, receipt).await.data(), granted);
        }
        self.advance("2m").await;
        Mirror { sub, source, id: text(&self.purchases(source).await.last().unwrap()["id"]).into() }
    }

    /// The customer's orders, oldest first.
    async fn orders(&self, customer: &str) -> Vec<Value> {
        let mut orders = list(&self.get(&format!("orders?customer_id={customer}&limit=200")).await.data()).to_vec();
        orders.sort_by_key(|order| order["paid_at"].as_str().map(str::to_owned));
        orders
    }

    /// The status and the amount of each.
    async fn books(&self, customer: &str) -> Vec<String> {
        let line = |order: &Value| format!("{} {}", text(&order["status"]), order["amount_minor"]);
        self.orders(customer).await.iter().map(line).collect()
    }

    async fn ledger(&self) -> Vec<i64> {
        let mut rows: Vec<_> =
            list(&self.api.all("ledger").await).iter().map(|row| row["amount_minor"].as_i64().unwrap()).collect();
        rows.sort_unstable();
        rows
    }

    /// The types of the webhooks about orders, in order of their names.
    fn order_events(&self) -> Vec<String> {
        let mut events: Vec<_> = self.receiver.posts("shop").into_iter().map(|post| post.body).collect();
        events.retain(|event| !text(&event["event_type"]).starts_with("subscription."));
        events.sort_by_key(|event| (text(&event["event_type"]).to_owned(), text(&event["id"]).to_owned()));
        events.dedup();
        events.iter().map(|event| text(&event["event_type"]).to_owned()).collect()
    }

    async fn open_cases(&self) -> Vec<String> {
        column(&self.api.all("cases?status=open").await, "reason").into_iter().map(str::to_owned).collect()
    }
}
