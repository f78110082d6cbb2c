//! A gateway with every channel's simulator around it, as in the sandbox.

use paylatch::dev::sandbox::{Keys, Sandbox};
use paylatch_sandbox::Rsa;

use super::*;

const FAST: &str = r#"order_ttl = "2h"
poll_after = "1h"
retry_base = "20ms"
retry_cap = "200ms"
http_timeout = "20s"
sweep_every = "100ms"
day_edge = "1ms"
[alerts]
pager_url = "{receiver}/pager"
"#;

/// Edits to the config.
pub const POLLING: (&str, &str) = ("poll_after = \"1h\"", "poll_after = \"50ms\"");
pub const SHORT_ORDERS: (&str, &str) = ("order_ttl = \"2h\"", "order_ttl = \"1s\"");
pub const IMPATIENT: (&str, &str) = ("http_timeout = \"20s\"", "http_timeout = \"2s\"");
pub const DESK: (&str, &str) = ("[alerts]", "[alerts]\ndesk_url = \"{receiver}/desk\"");
/// Twelve tries then take over a minute, so that none runs out while a test waits.
pub const SLOW_RETRIES: (&str, &str) = ("retry_cap = \"200ms\"", "retry_cap = \"30s\"");

/// A throwaway key or certificate.
pub fn key_file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/interop/keys/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn keys() -> Keys {
    let [merchant, channel] = ["merchant.pem", "channel.pem"].map(|name| Rsa::from_pem(&key_file(name)).unwrap());
    Keys { merchant, channel }
}

pub struct Market {
    rig: Rig,
    pub sandbox: Sandbox,
}

impl std::ops::Deref for Market {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Market {
    /// With the worker and the sweeper running.
    pub async fn open(edits: &[(&str, &str)]) -> Self {
        let market = Self::idle(edits).await;
        market.work();
        market
    }

    /// `{url}` in an edit stands for the sandbox's.
    pub async fn idle(edits: &[(&str, &str)]) -> Self {
        Self::idle_in(edits, |sandbox| sandbox).await
    }

    pub async fn idle_with_stores(edits: &[(&str, &str)]) -> Self {
        let market = Self::idle_in(edits, Sandbox::with_stores).await;
        market.sandbox.stock(market.deployment.gateway().await.unwrap().config.as_ref());
        market
    }

    async fn idle_in(edits: &[(&str, &str)], extend: fn(Sandbox) -> Sandbox) -> Self {
        let (port, sandbox_port) = (Port::bind(0).await.unwrap(), Port::bind(0).await.unwrap());
        let (mut around, sandbox) =
            (Surroundings::start(&port.url).await, extend(Sandbox::new(&sandbox_port.url, &port.url, &keys())));
        let url = sandbox_port.serve(sandbox.router.clone());
        let joins = [
            ("sandbox-admin-token", "admin-token"),
            ("sandbox-shop-secret", "shop-secret"),
            (&format!("{url}/shop/events"), "{receiver}/shop"),
            ("poll_after = \"5s\"\nsweep_every = \"5s\"\nday_edge = \"1s\"\n", FAST),
        ];
        let config = edited(&edited(&sandbox.config, &joins), edits);
        around.config = config.replace("{receiver}", &around.receiver.url).replace("{url}", &url);
        Self { rig: Rig::serve_at(port, around, &[]).await, sandbox }
    }

    /// An order, with the simulator's id for its sale as the `session`, and its payload.
    pub async fn buy(&self, fields: Value) -> (Created, Value) {
        let data = self.api.create(fields).await.data();
        (self.follow(&data).await, data["session"]["payload"].clone())
    }

    /// Does what a buyer's client would do with a new session, as far as the channel's own page.
    pub async fn follow(&self, opened: &Value) -> Created {
        let (no, payload) = (opened["order_no"].as_str().unwrap().to_owned(), &opened["session"]["payload"]);
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let from_app = text(&payload["params"]["order_string"])
            .map(|query| format!("{}/gateway.do?{query}", self.sandbox.alipay.url()));
        if let Some(url) = text(&payload["url"]).or(from_app) {
            let page = self.api.http.get(url).header("referer", &self.api.url).send().await.unwrap();
            assert!(page.status().is_redirection() || page.text().await.unwrap().contains("no real money"));
        }
        let session = match payload["amount_minor"].as_u64() {
            Some(minor) => {
                format!("{}:{}.{:06}", text(&payload["address"]).unwrap(), minor / 1_000_000, minor % 1_000_000)
            }
            None => {
                let file = self.api.admin(&format!("orders/{no}")).await.data();
                text(&list(&file["sessions"]).last().unwrap()["provider_ref"]).unwrap()
            }
        };
        Created { no, session }
    }

    /// What the business system has been told of the order, once it has been told of `last`.
    pub async fn told(&self, order: &Created, last: &str) -> Vec<Value> {
        eventually(last, async || {
            let mut told: Vec<_> = self.receiver.posts("shop").into_iter().map(|post| post.body).collect();
            told.retain(|event| event["order_no"] == order.no);
            told.dedup();
            told.iter().any(|event| event["event_type"] == last).then_some(told)
        })
        .await
    }

    /// Waits for so many open cases.
    pub async fn cases(&self, count: usize) -> Value {
        eventually("cases", async || {
            Some(self.api.all("cases?status=open").await).filter(|cases| list(cases).len() >= count)
        })
        .await
    }

    pub async fn refund(&self, order: &Created, biz_ref: &str, minor: u64) -> Value {
        let currency = self.api.view(order).await["paid_currency"].clone();
        let body = json!({ "order_no": order.no, "biz_refund_ref": biz_ref, "amount_minor": minor, "currency": currency, "reason": "🎁退款 ".repeat(40) });
        answer(self.api.signed(&shop(), "/api/v2/refunds", body)).await.data()
    }

    /// An order that is paid and fulfilled.
    pub async fn sell<S: Simulator>(&self, simulator: &S, method: &str) -> Created {
        let (order, _) = self.buy(json!({ "method": method })).await;
        act(simulator, &order, Act::Pay);
        self.fulfilled(&order).await;
        order
    }

    /// Runs `paylatch reconcile`. Gives whether it succeeded, its report, and its errors.
    pub async fn reconcile(&self, arguments: &[&str]) -> (bool, Value, String) {
        // What was booked in the last moment would be left to the next day.
        tokio::time::sleep(Duration::from_millis(5)).await;
        let arguments = [&["reconcile", "--json", "--timeout", "120"], arguments].concat();
        let (passed, report, errors) = self.api.command(&std::env::temp_dir(), &arguments).await;
        (passed, serde_json::from_str(&report).unwrap_or_default(), errors)
    }

    /// Waits until the order's rows in the ledger come to this.
    pub async fn holds(&self, order: &Created, minor: i64) {
        eventually(&format!("the ledger to hold {minor}"), async || {
            let rows = self.api.all("ledger").await;
            let of_order = list(&rows).iter().filter(|row| row["order_no"] == order.no);
            (of_order.map(|row| row["amount_minor"].as_i64().unwrap()).sum::<i64>() == minor).then_some(())
        })
        .await;
    }

    /// Asserts that nothing needs a person.
    pub async fn is_quiet(&self) {
        assert_eq!((self.api.all("cases").await, self.api.all("tasks?status=failed").await), (json!([]), json!([])));
    }
}

/// The buyer or the merchant acts at the channel, and its callbacks go out as the switches say.
pub fn act<S: Simulator>(simulator: &S, order: &Created, act: Act) {
    simulator.dispatch(events(simulator, order, act));
}

/// The same, with the events held back.
pub fn events<S: Simulator>(simulator: &S, order: &Created, act: Act) -> Vec<Value> {
    simulator
        .act(&order.session, act, 5.into())
        .unwrap_or_else(|| panic!("{act:?} on {:?}", simulator.sale(&order.session)))
}

/// The same as [`act`], and waits until the gateway has answered each callback.
pub async fn act_and_wait<S: Simulator>(simulator: &S, order: &Created, what: Act) {
    act(simulator, order, what);
    all_sent(simulator).await;
}

pub async fn all_sent<S: Simulator>(simulator: &S) {
    eventually("the callbacks", async || (simulator.traffic().unsent == 0).then_some(())).await;
}

/// Waits for so many calls whose method and path hold this text.
pub async fn called<S: Simulator>(simulator: &S, text: &str, count: usize) {
    eventually(text, async || (calls(simulator, text) >= count).then_some(())).await;
}

pub fn calls<S: Simulator>(simulator: &S, text: &str) -> usize {
    simulator.traffic().calls.iter().filter(|call| call.contains(text)).count()
}

/// The date at a channel. Close to its midnight, this waits for the new day, so that a test falls within one.
pub async fn today(method: &str) -> paylatch_domain::model::Day {
    use paylatch_domain::model::{Day, Timestamp};
    let offset = if ["alipay", "wechatpay"].contains(&method) { 8 } else { 0 };
    let left = Day::of(Timestamp(now_ms()), offset).times(offset).end.0 - now_ms();
    tokio::time::sleep(Duration::from_millis(if left < 120_000 { left as u64 + 1000 } else { 0 })).await;
    Day::of(Timestamp(now_ms()), offset)
}

impl Market {
    /// A subscription to the monthly plan whose first order is paid by card. Gives its number and that order.
    pub async fn subscribe(&self, customer: &str) -> (String, Created) {
        let body = json!({ "plan": "pro_month", "method": "stripe", "trial": false, "customer": { "id": customer } });
        let opened = self.api.keyed("/api/v2/subscriptions", body).await.data();
        let order = self.follow(&opened).await;
        act_and_wait(&self.sandbox.stripe, &order, Act::Pay).await;
        (opened["subscription_no"].as_str().unwrap().to_owned(), order)
    }

    /// The same for a gateway whose worker is not running, with the card fetched.
    pub async fn subscribe_with_card(&self, customer: &str) -> (String, Created) {
        let (no, order) = self.subscribe(customer).await;
        assert!(self.run(&format!("fetch_mandate:{}:1", order.no)).await);
        (no, order)
    }
}
