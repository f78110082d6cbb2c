//! A gateway with a Clink simulator, a receiver, and a proxy in front of each engine.

mod client;
mod market;
mod process;
mod proxy;
mod receiver;
mod samples;

pub use std::time::Duration;
use std::{
    path::Path,
    sync::{Arc, Mutex},
    time::Instant,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::bufread::ZlibDecoder;
use paylatch::dev::local::{self, Functions, Port, Storage, engines};
use paylatch_domain::{Draft, Halt, Moment, Snapshot, model::Timestamp};
use paylatch_gateway::{
    Deployment,
    config::{Config, Document},
    runtime::clock::Clock,
};
use paylatch_sandbox::clink::{self, Clink};
use paylatch_worker::{Batch, Record};

pub use client::*;
pub use futures::future::join_all;
pub use market::*;
pub use paylatch_sandbox::{Act, Simulator, clink::Try};
pub use process::*;
pub use proxy::*;
pub use receiver::*;
pub use serde_json::{Value, json};

pub const HOUR: Duration = Duration::from_hours(1);

/// Waits for something that must come. The limit is only so that a failure ends.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = check().await {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Everything around a gateway that is to listen at `url`.
pub struct Surroundings {
    pub api: Api,
    pub clink: Clink,
    pub receiver: Receiver,
    pub dynamodb: Proxy,
    pub sqs: Proxy,
    /// A config that joins them, for a test to edit.
    pub config: String,
}

impl Surroundings {
    pub async fn start(url: &str) -> Self {
        let (receiver, clink_port) = (Receiver::start().await, Port::bind(0).await.unwrap());
        let clink = Clink::new(clink::Settings {
            url: clink_port.url.clone(),
            secret_key: "sk_test_key".into(),
            webhook_secret: "whsec_main".into(),
            webhook_url: format!("{url}/api/v2/callback/clink/main"),
        });
        let config = include_str!("paylatch.toml").replace("http://clink", &clink_port.serve(clink.router()));
        Self {
            api: Api::new(url),
            config: config.replace("http://receiver", &receiver.url).replace("http://gateway", url),
            dynamodb: Proxy::start(engines::dynamodb(None).await.unwrap()).await,
            sqs: Proxy::start(engines::sqs().await.unwrap()).await,
            clink,
            receiver,
        }
    }

    /// A buyer's try at Clink. Its events are not sent.
    pub fn try_to_pay(&self, order: &Created, outcome: Try) -> Vec<Value> {
        self.clink.books().try_to_pay(&order.session, outcome).unwrap().1
    }

    /// The `order.succeeded` of a payment, not sent.
    pub fn success(&self, order: &Created) -> Value {
        self.try_to_pay(order, Try::Pay).remove(1)
    }

    /// Sends an event, which must be acknowledged, and gives the result.
    pub async fn send(&self, event: &Value) -> String {
        let sent = self.clink.send(event).await;
        assert_eq!(sent.status, 200, "{}", sent.reply);
        sent.reply["result"].as_str().unwrap().to_owned()
    }

    pub async fn paid_order(&self) -> Created {
        let order = self.api.order(json!({})).await;
        assert_eq!(self.send(&self.success(&order)).await, "processed");
        order
    }

    pub async fn fulfilled(&self, order: &Created) {
        self.api.until(order, "fulfillment_status", "fulfilled").await;
    }
}

/// So far ahead of the wall clock.
#[derive(Default)]
struct Ahead(Mutex<Duration>);

impl Clock for Ahead {
    fn now(&self) -> Timestamp {
        Timestamp(now_ms()) + *self.0.lock().unwrap()
    }
}

/// A gateway in this process. Tasks run only when a test runs them, or after [`Rig::work`].
pub struct Rig {
    surroundings: Surroundings,
    pub deployment: Deployment,
    pub storage: Storage,
    sweep_every: Duration,
    clock: Arc<Ahead>,
}

impl std::ops::Deref for Rig {
    type Target = Surroundings;

    fn deref(&self) -> &Surroundings {
        &self.surroundings
    }
}

impl Rig {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    /// With these replacements made in the config.
    pub async fn with(edits: &[(&str, &str)]) -> Self {
        let port = Port::bind(0).await.unwrap();
        let surroundings = Surroundings::start(&port.url).await;
        Self::serve_at(port, surroundings, edits).await
    }

    async fn serve_at(port: Port, surroundings: Surroundings, edits: &[(&str, &str)]) -> Self {
        let clock = Arc::new(Ahead::default());
        let config =
            Config::new(&Document::from_toml(&edited(&surroundings.config, edits), Path::new("")).unwrap()).unwrap();
        let storage = Storage::prepare(&surroundings.dynamodb.url, &surroundings.sqs.url).await.unwrap();
        paylatch_gateway::stock(&storage.table, &config.policy, &config.products).await.unwrap();
        let sweep_every = config.sweep_every;
        let deployment =
            Deployment::fixed_with_clock(config, storage.table.clone(), storage.queue.clone(), clock.clone());
        port.serve(local::api(deployment.clone()));
        Self { surroundings, deployment, storage, sweep_every, clock }
    }

    /// Moves the gateway's clock on. The simulators keep the wall clock.
    pub fn pass(&self, time: Duration) {
        *self.clock.0.lock().unwrap() += time;
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Starts the worker and the sweeper.
    pub fn work(&self) {
        Functions::InProcess(self.deployment.clone()).trigger(&self.storage, self.sweep_every);
    }

    /// Hands the worker one batch, and gives the positions of the messages that it did not handle.
    pub async fn batch(&self, bodies: &[String], time_left: Duration) -> Vec<usize> {
        let record = |(index, body): (usize, &String)| Record { message_id: index.to_string(), body: body.clone() };
        let batch = Batch { records: bodies.iter().enumerate().map(record).collect() };
        let unhandled = paylatch_worker::handle(&self.deployment, batch, time_left).await;
        unhandled.batch_item_failures.iter().map(|failure| failure.item_identifier.parse().unwrap()).collect()
    }

    /// Whether the worker handled a message for this task.
    pub async fn run(&self, task: &str) -> bool {
        self.batch(&[message(task)], Duration::from_secs(60)).await.is_empty()
    }

    /// Runs a rule of the core, and commits what it decides.
    pub async fn decide<T>(&self, rule: impl Fn(&mut Draft<'_>) -> Result<T, Halt>) {
        let (config, mut snapshot) = (self.deployment.gateway().await.unwrap().config, Snapshot::new());
        loop {
            let keys = match paylatch_domain::decide(
                &config.policy,
                &snapshot,
                Moment { now: self.now(), random: 0 },
                &rule,
            ) {
                Err(Halt::Refused(refusal)) => panic!("{refusal}"),
                Err(Halt::Unread(key)) => vec![key],
                Ok(decision) if decision.commit.writes.is_empty() => return,
                Ok(decision) => {
                    let keys: Vec<_> = decision.commit.writes.iter().map(|write| write.key.clone()).collect();
                    if keys.iter().all(|key| snapshot.contains_key(key)) {
                        return drop(self.storage.table.commit(&decision.commit).await.unwrap());
                    }
                    keys
                }
            };
            snapshot.extend(self.storage.table.snapshot(&keys).await.unwrap());
        }
    }

    /// Every row of the table, by key.
    pub async fn rows(&self) -> Vec<Value> {
        let (mut rows, mut scan) = (Vec::new(), json!({ "TableName": "paylatch" }));
        loop {
            let page = self.dynamodb.directly("Scan", &scan).await;
            rows.extend(list(&page["Items"]).iter().cloned());
            scan["ExclusiveStartKey"] = page["LastEvaluatedKey"].clone();
            if scan["ExclusiveStartKey"].is_null() {
                rows.sort_by_key(|row| row["pk"]["S"].to_string());
                return rows;
            }
        }
    }
}

/// The JSON that a row holds, compressed or not.
pub fn document(row: &Value) -> Option<Value> {
    match row["doc"]["B"].as_str() {
        Some(compressed) => serde_json::from_reader(ZlibDecoder::new(&STANDARD.decode(compressed).unwrap()[..])).ok(),
        None => row["doc"]["S"].as_str()?.parse().ok(),
    }
}

/// The part of a callback's body that a row holds, compressed or not.
pub fn body_of(row: &Value) -> Vec<u8> {
    let bytes = |name: &str| Some(STANDARD.decode(row[name]["B"].as_str()?).unwrap());
    let Some(compressed) = bytes("zlib_body") else { return bytes("body").unwrap_or_default() };
    let mut body = Vec::new();
    std::io::copy(&mut ZlibDecoder::new(&compressed[..]), &mut body).unwrap();
    body
}

pub fn message(task: &str) -> String {
    json!({ "task": task, "hops": 1 }).to_string()
}

pub fn edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old} is not there to replace");
        text.replacen(old, new, 1)
    })
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One text field of each entry.
pub fn column<'a>(entries: &'a Value, field: &str) -> Vec<&'a str> {
    list(entries).iter().map(|entry| entry[field].as_str().unwrap_or("null")).collect()
}

/// Asserts that `value` has at least these fields.
#[track_caller]
pub fn has(value: &Value, expected: Value) {
    for (field, wanted) in expected.as_object().unwrap() {
        assert_eq!(value.get(field), Some(wanted), "{field} in {value}");
    }
}

/// The event with these fields of its object replaced, under a new id.
pub fn altered(event: &Value, fields: Value) -> Value {
    let mut event = event.clone();
    event["id"] = format!("event_{}", fastrand::u64(..)).into();
    event["data"]["object"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub fn now_ms() -> i64 {
    paylatch_gateway::runtime::clock::now().0
}
