//! A simulator of the App Store: signed transactions, the Server API and version 2 notifications.

mod api;
mod authority;
mod wire;

use std::sync::{Arc, Mutex, MutexGuard};

pub use authority::{Chain, Flaw, Key, Root};
use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::{
    Act, Charge, Letter, Line, MAX_KEPT, Sale, Sent, Simulator, lock,
    purchases::{self, Buy, DAY_MS, Habits, News, Purchase, Purchases, Source},
    wall_ms,
};

const HABITS: Habits = Habits {
    grace_days: 16,
    retry_days: 60,
    acknowledge_days: None,
    starts_afresh: false,
    refund_revokes: true,
    lacks: &["Complete", "Abandon"],
};

#[derive(Debug, Clone)]
pub struct Settings {
    /// The two hosts of the API are under `/production` and `/sandbox` there.
    pub url: String,
    pub bundle_id: String,
    pub app_apple_id: u64,
    pub issuer_id: String,
    pub key_id: String,
    pub notification_url: String,
}

#[derive(Clone)]
pub struct Apple {
    settings: Arc<Settings>,
    pub root: Arc<Root>,
    pub chain: Arc<Chain>,
    /// The merchant's.
    pub api_key: Arc<Key>,
    purchases: Arc<Mutex<Purchases>>,
    /// Every one that was raised, sent or not.
    notifications: Arc<Mutex<Vec<Value>>>,
    line: Line,
}

impl Apple {
    pub fn new(settings: Settings) -> Self {
        let root = Root::generate();
        Self {
            settings: settings.into(),
            chain: root.issue(None).into(),
            root: root.into(),
            api_key: Key::generate().into(),
            purchases: Mutex::new(Purchases::new(HABITS)).into(),
            notifications: Arc::default(),
            line: Line::default(),
        }
    }

    /// A purchase's transaction, signed in the ways that a server must accept, and in those that it must refuse.
    pub fn samples(&self, purchase_id: &str) -> Option<Value> {
        let purchase = self.purchases().find(purchase_id)?.clone();
        let transaction = self.latest(&purchase)?;
        let with = |field: &str, value: Value| {
            let mut changed = transaction.clone();
            changed[field] = value;
            changed
        };
        let flawed = |flaw| self.root.issue(Some(flaw)).sign(&transaction);
        let before_expiry = (i64::from(authority::EXPIRED_IN) - 1971) * 365 * DAY_MS;
        Some(json!({
            "root": self.root.text,
            "sound": {
                "plain": self.chain.sign(&transaction),
                "leaf_expired_since": self.root.issue(Some(Flaw::ExpiredLeaf)).sign(&with("signedDate", before_expiry.into())),
            },
            "unsound": {
                "unmarked_leaf": flawed(Flaw::UnmarkedLeaf),
                "unmarked_intermediate": flawed(Flaw::UnmarkedIntermediate),
                "intermediate_is_no_authority": flawed(Flaw::IntermediateIsNoAuthority),
                "leaf_expired_before": flawed(Flaw::ExpiredLeaf),
                "another_root": Root::generate().issue(None).sign(&transaction),
                "another_app": self.chain.sign(&with("bundleId", "com.example.other".into())),
                "xcode": self.chain.sign(&with("environment", "Xcode".into())),
            },
        }))
    }

    /// The routes through which a test plays the app and the buyer.
    pub fn buyer(&self) -> Router {
        let samples = async |State(apple): State<Self>, Path(id): Path<String>| {
            apple.samples(&id).map(Json).ok_or(StatusCode::NOT_FOUND)
        };
        purchases::router(self)
            .merge(Router::new().route("/purchases/{id}/samples", get(samples)).with_state(self.clone()))
    }
}

impl Source for Apple {
    fn purchases(&self) -> MutexGuard<'_, Purchases> {
        lock(&self.purchases)
    }

    fn announce(&self, news: News, purchase: &Purchase) -> Vec<Value> {
        let notification = self.notification(news, purchase);
        let mut history = lock(&self.notifications);
        if history.len() < MAX_KEPT {
            history.extend(notification.clone());
        }
        Vec::from_iter(notification)
    }

    fn receipt(&self, purchase: &Purchase) -> Option<String> {
        self.latest(purchase).map(|transaction| self.chain.sign(&transaction))
    }

    fn check(&self, buy: &Buy) -> Result<(), &'static str> {
        let is_uuid = buy.account_token.as_ref().is_none_or(|token| uuid::Uuid::try_parse(token).is_ok());
        if is_uuid { Ok(()) } else { Err("account_token must be a UUID") }
    }
}

impl Simulator for Apple {
    const NAME: &str = "App Store";

    fn line(&self) -> &Line {
        &self.line
    }

    fn url(&self) -> &str {
        &self.settings.url
    }

    fn api(&self) -> Router<Self> {
        api::routes(self)
    }

    /// Apple's `Retry-After` is a time, in milliseconds.
    fn outage(&self, throttled: bool) -> Response {
        let retry_after = [("retry-after", (wall_ms() + 1000).to_string())];
        match throttled {
            true => (retry_after, api::Refusal(4_290_000, "Rate limit exceeded.")).into_response(),
            false => api::Refusal(5_000_000, "An unknown error occurred.").into_response(),
        }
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
        let body = json!({ "signedPayload": self.chain.sign(event) }).to_string().into_bytes();
        let headers = vec![("Content-Type", "application/json".to_owned())];
        Some(Letter { url: self.settings.notification_url.clone(), headers, body })
    }

    /// The sandbox sends each notification once, whatever the reply.
    fn is_acknowledged(sent: &Sent) -> bool {
        (200..=206).contains(&sent.status) || sent.event["data"]["environment"] == "Sandbox"
    }
}
