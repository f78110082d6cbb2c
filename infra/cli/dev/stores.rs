//! The simulated app stores, and the catalogues of all the simulators that keep one.

use axum::Router;
use paylatch_domain::model::{Interval, Product, SourceProduct};
use paylatch_gateway::config::Config;
use paylatch_sandbox::{
    Rsa, Simulator,
    apple::{self, Apple},
    google_play::{self, GooglePlay},
    purchases::{self, Item},
};

const APP: &str = "com.example.shop";

#[derive(Clone)]
pub struct Stores {
    pub apple: Apple,
    pub google_play: GooglePlay,
    /// Their accounts, as TOML.
    pub(super) config: String,
}

impl Stores {
    pub(super) fn new(url: &str, gateway_url: &str, merchant_key: &Rsa, own_key: &Rsa) -> Self {
        let callback_url = |channel| format!("{gateway_url}/api/v2/callback/{channel}/{channel}-sandbox");
        let apple = Apple::new(apple::Settings {
            url: format!("{url}/apple"),
            bundle_id: APP.into(),
            app_apple_id: 1_000_000_001,
            issuer_id: "00000000-0000-4000-8000-000000000001".into(),
            key_id: "SANDBOX001".into(),
            notification_url: callback_url("apple"),
        });
        let google_play = GooglePlay::new(google_play::Settings {
            url: format!("{url}/google_play"),
            package_name: APP.into(),
            client_email: "paylatch@example.iam.gserviceaccount.com".into(),
            merchant_key: merchant_key.clone(),
            own_key: own_key.clone(),
            push_email: "push@example.iam.gserviceaccount.com".into(),
            push_url: callback_url("google_play"),
        });
        let blanks = [
            ("{gateway_url}", gateway_url),
            ("{url}", url),
            ("{merchant_key}", &merchant_key.private_text()),
            ("{apple_key}", &apple.api_key.private_text()),
            ("{apple_root}", &apple.root.text),
        ];
        let fill = |config: String, (blank, value): (&str, &str)| config.replace(blank, value);
        let config = blanks.into_iter().fold(include_str!("stores.toml").to_owned(), fill);
        Self { apple, google_play, config }
    }

    pub(super) fn router(&self) -> Router {
        Router::new()
            .nest("/apple", self.apple.router().merge(self.apple.buyer()))
            .nest("/google_play", self.google_play.router().merge(purchases::router(&self.google_play)))
    }
}

/// What the merchant would have set up in the channel's console: each product that its account names, at our own price.
pub(super) fn catalogue(config: &Config, channel: &str) -> Vec<Item> {
    let accounts = config.policy.accounts.iter().filter(|account| account.source.channel.as_str() == channel);
    let mut items = Vec::new();
    for mirroring in accounts.filter_map(|account| account.mirroring.as_ref()) {
        for SourceProduct { id, sku, is_trial } in &mirroring.products {
            let product = config.products.iter().find(|product| product.sku == *sku);
            items.extend(product.map(|product| item(id.as_str(), product, *is_trial || mirroring.is_store())));
        }
    }
    items
}

fn item(id: &str, product: &Product, has_trial: bool) -> Item {
    let span = |interval: Interval| String::from(interval).parse().ok();
    let mut prices: Vec<_> = product.prices.iter().map(|price| (price.major(), price.currency().to_string())).collect();
    prices.retain(|(_, currency)| currency != "USDT");
    prices.sort_by_key(|(_, currency)| currency != "USD");
    let recurrence = product.recurrence.as_ref();
    Item {
        id: id.to_owned(),
        prices,
        every: recurrence.and_then(|plan| span(plan.every)),
        trial: recurrence.and_then(|plan| plan.trial).filter(|_| has_trial).and_then(span),
    }
}
