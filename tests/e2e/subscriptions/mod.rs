//! Subscriptions, on the sandbox's clock, as a merchant and a buyer use them.

mod agreements;
mod by_hand;
mod changing;
mod charging;
mod declines;
mod ending;
mod mirrored;
mod operating;
mod portal;
mod renewing;
mod starting;

use crate::rig::*;

const OTHER_KEY: &str = "other-system-api-key-0000";

/// `paylatch dev --simulators`, selling the plans of `paylatch.toml`.
struct Shop {
    api: Api,
    receiver: Receiver,
    dev: Dev,
    _folder: tempfile::TempDir,
}

/// One subscription, with its customer and its first order.
struct Sub {
    no: String,
    customer: String,
    order_no: String,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a text: {value}"))
}

fn date(time: &Value) -> &str {
    &text(time)[..10]
}

impl Shop {
    async fn open(date: &str) -> Self {
        Self::with(date, "").await
    }

    /// With these tables added to the config.
    async fn with(date: &str, tables: &str) -> Self {
        let (folder, port, receiver) = (tempfile::tempdir().unwrap(), steady_port(), Receiver::start().await);
        let config = include_str!("paylatch.toml").replace("http://receiver", &receiver.url) + tables;
        std::fs::write(folder.path().join("paylatch.toml"), config).unwrap();
        let dev =
            Dev::start(folder.path(), port, &["--config", "paylatch.toml", "--simulators", "--clock", date]).await;
        Self { api: Api::new(&format!("http://127.0.0.1:{port}")), receiver, dev, _folder: folder }
    }

    async fn get(&self, path: &str) -> Answer {
        answer(self.api.http.get(format!("{}/api/v2/{path}", self.api.url)).bearer_auth(API_KEY)).await
    }

    /// The basic plan by card, with no trial, but for these fields.
    async fn sign_up(&self, customer: &str, fields: Value) -> Answer {
        let mut body = json!({ "plan": "basic", "method": "stripe", "trial": false, "customer": { "id": customer } });
        body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.api.keyed("/api/v2/subscriptions", body).await
    }

    async fn incomplete(&self, customer: &str, fields: Value) -> Sub {
        let created = self.sign_up(customer, fields).await.data();
        Sub {
            no: text(&created["subscription_no"]).into(),
            customer: customer.into(),
            order_no: text(&created["order_no"]).into(),
        }
    }

    async fn subscribe(&self, customer: &str, fields: Value) -> Sub {
        let sub = self.incomplete(customer, fields).await;
        self.pay(&sub.order_no).await;
        sub
    }

    async fn sandbox(&self, path: &str, body: Value) -> Value {
        answer(self.api.unsigned(&format!("/sandbox/{path}"), body).timeout(Duration::from_secs(130))).await.data()
    }

    /// Pays the order's newest session, and lets a minute pass.
    async fn pay(&self, order_no: &str) {
        self.sandbox(&format!("orders/{order_no}/pay"), json!({})).await;
        self.advance("1m").await;
    }

    async fn pay_by(&self, order_no: &str, method: &str) {
        self.api.act(order_no, "retry", json!({ "method": method })).await.data();
        self.pay(order_no).await;
    }

    async fn advance(&self, by: &str) {
        self.sandbox("clock", json!({ "advance": by })).await;
    }

    /// To noon of this day. Every test starts just after a midnight.
    async fn go_to(&self, date: &str) {
        self.sandbox("clock", json!({ "to": format!("{date}T12:00:00Z") })).await;
    }

    async fn switch(&self, name: &str, value: Value) {
        self.sandbox("switches", json!({ "channel": "stripe", name: value })).await;
    }

    async fn view(&self, sub: &Sub) -> Value {
        self.get(&format!("subscriptions/{}", sub.no)).await.data()
    }

    async fn act(&self, sub: &Sub, action: &str, body: Value) -> Answer {
        self.api.keyed(&format!("/api/v2/subscriptions/{}/{action}", sub.no), body).await
    }

    async fn open_order(&self, sub: &Sub) -> String {
        text(&self.view(sub).await["open_order_no"]).to_owned()
    }

    /// Its status, and the dates of `paid_through` and `access_until`.
    async fn dates(&self, sub: &Sub) -> String {
        let view = self.view(sub).await;
        format!("{} {} {}", text(&view["status"]), date(&view["paid_through"]), date(&view["access_until"]))
    }

    async fn plans_of(&self, sub: &Sub) -> Vec<String> {
        let entitlements = self.get(&format!("entitlements?customer_id={}", sub.customer)).await.data();
        column(&entitlements, "plan").into_iter().map(str::to_owned).collect()
    }

    /// The amounts that the channels really took from the customer.
    async fn taken(&self, sub: &Sub) -> Vec<u64> {
        let orders = self.get(&format!("orders?customer_id={}&limit=200", sub.customer)).await.data();
        let charges = self.api.get("/sandbox/charges").await.data();
        let own =
            list(&charges).iter().filter(|charge| column(&orders, "order_no").contains(&text(&charge["order_no"])));
        own.map(|charge| charge["amount_minor"].as_u64().unwrap()).collect()
    }

    async fn calls(&self, ending: &str) -> usize {
        list(&self.api.get("/stripe/traffic").await.body["calls"])
            .iter()
            .filter(|call| text(call).ends_with(ending))
            .count()
    }

    /// The subscription's own events, by sequence.
    fn events(&self, sub: &Sub) -> Vec<Value> {
        let mut events: Vec<_> = self.receiver.posts("shop").into_iter().map(|post| post.body).collect();
        events.retain(|event| event["subscription"]["subscription_no"] == sub.no);
        events.sort_by_key(|event| event["sequence"].as_u64());
        events.dedup();
        events
    }

    /// The date of each event of this type.
    fn told(&self, sub: &Sub, name: &str) -> Vec<String> {
        let events = self.events(sub).into_iter().filter(|event| event["event_type"] == format!("subscription.{name}"));
        events.map(|event| date(&event["created_at"]).to_owned()).collect()
    }

    /// Asserts that nothing needed a person, and that a receiver which keeps the highest sequence is right.
    async fn is_in_order(&self, subs: &[&Sub]) {
        self.advance("1s").await;
        for sub in subs {
            assert_eq!(self.events(sub).last().unwrap()["subscription"], self.view(sub).await);
        }
        let pages: Vec<_> = self.receiver.posts("pager").into_iter().map(|post| post.body).collect();
        assert_eq!((self.api.all("cases").await, pages), (json!([]), vec![]), "{}", self.dev.log());
    }
}
