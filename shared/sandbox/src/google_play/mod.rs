//! A simulator of Google Play: the Android Publisher API, Google's tokens, and Pub/Sub's pushes.

mod api;
mod identity;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::{
    Act, Charge, Letter, Line, Rsa, Sale, Sent, Simulator, lock, new_id, new_number, now_ms,
    purchases::{self, Buy, Habits, News, Purchase, Purchases, Source},
};

const HABITS: Habits = Habits {
    grace_days: 7,
    retry_days: 20,
    acknowledge_days: Some(3),
    starts_afresh: true,
    refund_revokes: true,
    lacks: &["Downgrade", "ReverseRefund", "StopSharing"],
};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Access tokens are at `/token` there, and the keys of Pub/Sub's tokens at `/certs`.
    pub url: String,
    pub package_name: String,
    /// The merchant's service account.
    pub client_email: String,
    pub merchant_key: Rsa,
    pub own_key: Rsa,
    pub push_email: String,
    pub push_url: String,
}

#[derive(Clone)]
pub struct GooglePlay {
    settings: Arc<Settings>,
    token_secret: Arc<str>,
    purchases: Arc<Mutex<Purchases>>,
    line: Line,
}

impl GooglePlay {
    pub fn new(settings: Settings) -> Self {
        let purchases = Mutex::new(Purchases::new(HABITS)).into();
        Self { settings: settings.into(), token_secret: new_id("secret").into(), purchases, line: Line::default() }
    }
}

impl Source for GooglePlay {
    fn purchases(&self) -> MutexGuard<'_, Purchases> {
        lock(&self.purchases)
    }

    fn announce(&self, news: News, purchase: &Purchase) -> Vec<Value> {
        let event = |(name, content): (&str, Value)| {
            let (package, at) = (&self.settings.package_name, now_ms().to_string());
            let data = json!({ "version": "1.0", "packageName": package, "eventTimeMillis": at, name: content });
            json!({ "id": new_number(""), "type": name, "data": data })
        };
        wire::notifications(news, purchase).into_iter().map(event).collect()
    }

    fn receipt(&self, purchase: &Purchase) -> Option<String> {
        Some(wire::token(&purchase.id))
    }

    fn check(&self, buy: &Buy) -> Result<(), &'static str> {
        let fits = buy.account_token.as_ref().is_none_or(|token| token.len() <= 64);
        if fits { Ok(()) } else { Err("account_token has at most 64 characters") }
    }
}

impl Simulator for GooglePlay {
    const NAME: &str = "Google Play";

    fn line(&self) -> &Line {
        &self.line
    }

    fn url(&self) -> &str {
        &self.settings.url
    }

    fn api(&self) -> Router<Self> {
        api::routes(self)
    }

    fn outage(&self, throttled: bool) -> Response {
        if throttled { api::Refusal(429, "rateLimitExceeded") } else { api::Refusal(500, "backendError") }
            .into_response()
    }

    fn sales(&self) -> Vec<Sale> {
        self.purchases().sales()
    }

    fn charges(&self) -> Vec<Charge> {
        self.purchases().charges()
    }

    fn carry_out(&self, sale: &Sale, act: Act, _: Decimal) -> Option<Vec<Value>> {
        purchases::carry_out(self, sale, act)
    }

    fn seal(&self, event: &Value) -> Option<Letter> {
        let message = json!({ "data": STANDARD.encode(event["data"].to_string()), "messageId": event["id"] });
        let body = json!({ "message": message, "subscription": "projects/example/subscriptions/paylatch" });
        let token = format!("Bearer {}", self.push_token(&Value::Null));
        let headers = vec![("Content-Type", "application/json".to_owned()), ("Authorization", token)];
        Some(Letter { url: self.settings.push_url.clone(), headers, body: body.to_string().into_bytes() })
    }

    fn is_acknowledged(sent: &Sent) -> bool {
        [200, 201, 202, 204].contains(&sent.status)
    }
}
