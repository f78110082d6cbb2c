//! Simulated channels and a demo shop, for local runs and tests. No deployed function links this crate.
//!
//! Each channel's simulator implements [`Simulator`]. A test or a page acts on one of its [`Sale`]s with an [`Act`],
//! and makes it misbehave with its [`Switches`]. The [`shop`] is a small business system.
//!
//! Nothing here uses the gateway's types or signing code, so a mistake there is not repeated here.

pub mod alipay;
pub mod apple;
pub mod clink;
pub mod clock;
pub mod google_play;
mod jws;
pub mod purchases;
mod rsa;
pub mod shop;
mod simulator;
pub mod stripe;
mod switches;
pub mod tron;
pub mod wallet;
pub mod wechatpay;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use clock::{now_ms, wall_ms};
use hmac::{Hmac, KeyInit, Mac};
pub use rsa::Rsa;
use serde_json::Value;
pub use simulator::{Act, Charge, Letter, Line, Sale, Sent, Simulator, Traffic};
pub use switches::{DeclineCode, Switches};

/// The most sessions, purchases or log lines that the sandbox keeps in memory.
const MAX_KEPT: usize = 100_000;

fn mac(key: &[u8], parts: &[&[u8]]) -> Hmac<sha2::Sha256> {
    let mut mac = Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac
}

fn hex_mac(key: &str, parts: &[&[u8]]) -> String {
    hex::encode(mac(key.as_bytes(), parts).finalize().into_bytes())
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", hex::encode(rand::random::<[u8; 8]>()))
}

/// A long number, as the mainland channels give them.
fn new_number(prefix: &str) -> String {
    format!("{prefix}{:020}", rand::random::<u64>())
}

/// The clock on the wall in Beijing.
fn beijing(ms: i64) -> jiff::civil::DateTime {
    jiff::tz::offset(8).to_datetime(jiff::Timestamp::from_second(ms / 1000).unwrap_or_default())
}

/// Whether no character takes four bytes of UTF-8, as most emoji do.
fn fits_three_bytes(text: &str) -> bool {
    text.chars().all(|character| character.len_utf8() <= 3)
}

fn is_on_loopback(url: &str) -> bool {
    url::Url::parse(url).is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")))
}

fn bearer(headers: &axum::http::HeaderMap) -> Option<&str> {
    headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")
}

/// For the APIs that leave a field out where others would send null.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For loopback only, so it loads no certificates and ignores any proxy.
pub fn http_client() -> reqwest::Client {
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    client.timeout(Duration::from_secs(30)).build().expect("a client with no certificates always builds")
}
