//! Stands in front of an engine, has it report `ConsumedCapacity`, and adds up what passes.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use paylatch::dev::local::Port;
use serde_json::Value;

/// Calls by operation, `read units` and `write units`, and the write units by the kinds of item that a call `wrote`.
pub type Reading = BTreeMap<String, f64>;

#[derive(Clone)]
pub struct Meter {
    pub url: String,
    engine: String,
    http: reqwest::Client,
    reading: Arc<Mutex<Reading>>,
}

impl Meter {
    pub async fn start(engine: &str) -> anyhow::Result<Self> {
        let (port, http) = (Port::bind(0).await?, paylatch_sandbox::http_client());
        let meter = Self { url: port.url.clone(), engine: engine.to_owned(), http, reading: Arc::default() };
        port.serve(Router::new().fallback(relay).with_state(meter.clone()));
        Ok(meter)
    }

    /// Since it was last read.
    pub fn take(&self) -> Reading {
        std::mem::take(&mut self.reading.lock().expect("nothing panics under this lock"))
    }

    fn add(&self, name: &str, amount: f64) {
        *self.reading.lock().expect("nothing panics under this lock").entry(name.to_owned()).or_default() += amount;
    }

    async fn pass(&self, mut headers: HeaderMap, body: &[u8]) -> Option<(StatusCode, Bytes)> {
        let (service, operation) = headers.get("x-amz-target")?.to_str().ok()?.split_once('.')?;
        let (mut call, operation) = (serde_json::from_slice::<Value>(body).ok()?, operation.to_owned());
        if service.starts_with("DynamoDB") {
            call["ReturnConsumedCapacity"] = "INDEXES".into();
        }
        headers.remove("content-length");
        let reply = self.http.post(&self.engine).headers(headers).body(call.to_string()).send().await.ok()?;
        let (status, bytes) = (reply.status(), reply.bytes().await.ok()?);

        self.add(&operation, 1.0);
        let consumed = serde_json::from_slice::<Value>(&bytes).ok()?["ConsumedCapacity"].take();
        let table = consumed.get(0).unwrap_or(&consumed);
        let units = |part: &Value| part["CapacityUnits"].as_f64().unwrap_or_default();
        if ["TransactWriteItems", "PutItem", "UpdateItem"].contains(&operation.as_str()) {
            let indexes: f64 =
                table["GlobalSecondaryIndexes"].as_object().into_iter().flat_map(|all| all.values()).map(units).sum();
            let written = units(&table["Table"]) + indexes;
            self.add("write units", written);
            self.add(&format!("wrote {}", kinds_written(&call).join(" ")), written);
            self.add("index units", indexes);
            self.add("canceled", f64::from(!status.is_success()));
        } else {
            self.add("read units", units(table));
        }
        Some((status, bytes))
    }
}

/// A task is named by its own kind.
fn kinds_written(call: &Value) -> Vec<&str> {
    let writes = match call["TransactItems"].as_array() {
        Some(items) => items.iter().map(|item| &item["Put"]).collect(),
        None => vec![call],
    };
    let keys =
        writes.into_iter().filter_map(|write| write["Item"]["pk"]["S"].as_str().or(write["Key"]["pk"]["S"].as_str()));
    keys.filter_map(|key| key.trim_start_matches("task#").split(['#', ':']).next()).collect()
}

async fn relay(State(meter): State<Meter>, headers: HeaderMap, body: Bytes) -> impl IntoResponse {
    let (status, bytes) = meter.pass(headers, &body).await.unwrap_or((StatusCode::BAD_GATEWAY, Bytes::new()));
    (status, [("content-type", "application/x-amz-json-1.0")], bytes)
}
