//! A simulator of Clink: its API, its webhooks, a page to pay on and a dashboard.

mod api;
mod books;
mod pages;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::Router;
pub use books::{Attempt, Books, Checkout, Try};
use serde::Serialize;
use serde_json::Value;

use crate::{MAX_KEPT, Switches, hex_mac, http_client, lock, now_ms};

/// Like Clink, it tries a callback ten times. Its gaps double from a quarter of a second, not from a minute.
const CALLBACK_TRIES: u32 = 10;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where [`Clink::router`] is served. The API is under `/api` there.
    pub url: String,
    pub secret_key: String,
    pub webhook_secret: String,
    pub webhook_url: String,
}

#[derive(Clone)]
pub struct Clink(Arc<Shared>);

struct Shared {
    settings: Settings,
    http: reqwest::Client,
    books: Mutex<Books>,
    switches: Mutex<Switches>,
    traffic: Mutex<Traffic>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Traffic {
    /// API calls received, as `METHOD /path`.
    pub calls: Vec<String>,
    pub callbacks: Vec<Sent>,
    /// Callbacks not yet acknowledged or given up on.
    pub unsent: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Sent {
    pub event: Value,
    /// 0 if nothing answered.
    pub status: u16,
    pub reply: Value,
}

impl Clink {
    pub fn new(settings: Settings) -> Self {
        let (books, switches, traffic) = Default::default();
        Self(Arc::new(Shared { settings, http: http_client(), books, switches, traffic }))
    }

    pub fn router(&self) -> Router {
        Router::new().nest("/api", api::routes(self)).merge(pages::routes()).with_state(self.clone())
    }

    /// What has really happened. Changing it returns the events that it raises, and sends nothing.
    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.0.books)
    }

    pub fn switches(&self) -> MutexGuard<'_, Switches> {
        lock(&self.0.switches)
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        lock(&self.0.traffic)
    }

    /// Sends events in the background, as the switches say, until each is acknowledged.
    pub fn dispatch(&self, events: Vec<Value>) {
        let (clink, switches) = (self.clone(), *self.switches());
        let events = switches.disorder(events);
        self.traffic().unsent += events.len();
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(switches.delay_callbacks_ms.into())).await;
            for event in events {
                for tries in 0..CALLBACK_TRIES {
                    if clink.send(&event).await.status == 200 {
                        break;
                    }
                    tokio::time::sleep(Duration::from_millis(250 << tries)).await;
                }
                clink.traffic().unsent -= 1;
            }
        });
    }

    /// Sends one event once.
    pub async fn send(&self, event: &Value) -> Sent {
        let (status, reply) = self.post(event.to_string().into_bytes()).await;
        let sent = Sent { event: event.clone(), status, reply };
        let callbacks = &mut self.traffic().callbacks;
        if callbacks.len() < MAX_KEPT {
            callbacks.push(sent.clone());
        }
        sent
    }

    /// Signs and sends any bytes.
    pub async fn post(&self, body: Vec<u8>) -> (u16, Value) {
        let request = self.0.http.post(&self.0.settings.webhook_url).header("content-type", "application/json");
        let request = self
            .headers(now_ms(), &body)
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value));
        match request.body(body).send().await {
            Ok(response) => (response.status().as_u16(), response.json().await.unwrap_or_default()),
            Err(_) => (0, Value::Null),
        }
    }

    pub fn headers(&self, timestamp_ms: i64, body: &[u8]) -> [(&'static str, String); 3] {
        let signature = hex_mac(&self.0.settings.webhook_secret, &[format!("{timestamp_ms}.").as_bytes(), body]);
        [
            ("X-Clink-Timestamp", timestamp_ms.to_string()),
            ("X-Clink-SignType", "SHA256".into()),
            ("X-Clink-Signature", signature),
        ]
    }
}
