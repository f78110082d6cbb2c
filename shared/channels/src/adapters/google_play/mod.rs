//! Google Play. A purchase is known by its token, and each of its charges by an order id.

mod api;
mod orders;
mod purchases;
mod pushes;
mod store;

use std::sync::Mutex;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use url::Url;

use self::{api::AccessToken, pushes::PushKeys};
use crate::{
    Callback, Capabilities, Channel, Refunds, Rejection, SessionRequest, Verified,
    channel::{
        checkup::{self, Checkup, Problem},
        mirrors::{Mirrors, Store, StoreProducts},
    },
    transport::{
        http::Http,
        keys::PrivateKey,
        settings::{Endpoint, Invalid},
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GooglePlay {
    base_url: Endpoint,
    token_url: Endpoint,
    /// Where the keys that sign Pub/Sub's tokens are published.
    keys_url: Endpoint,
    package_name: String,
    client_email: String,
    private_key: PrivateKey,
    /// The service account and the audience of the Pub/Sub push subscription.
    push_email: String,
    push_audience: String,
    #[serde(default)]
    allow_test_purchases: bool,
    /// An id is a product's, or `product:base_plan` for one base plan of a subscription.
    products: StoreProducts,
    /// The products that can be bought again.
    #[serde(default)]
    consumables: Vec<ProductRef>,
    #[serde(skip)]
    access_token: Mutex<Option<AccessToken>>,
    #[serde(skip)]
    push_keys: PushKeys,
}

#[async_trait]
impl Channel for GooglePlay {
    fn capabilities(&self) -> Capabilities {
        let events = &["subscriptions", "voided purchases", "all one-time products"];
        Capabilities { events, ..Capabilities::of(&[RenderType::IapReceipt]) }
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let are_known = self.consumables.iter().all(|id| self.products.has(id));
        Invalid::unless(are_known, "consumables", "must list the store's ids, each of which is in products")?;
        let are_one_off = self.consumables.iter().all(|id| !id.as_str().contains(':'));
        Invalid::unless(are_one_off, "consumables", "cannot hold a subscription's base plan")?;
        Invalid::unless(self.client_email.contains('@'), "client_email", "must be a service account's address")?;
        Invalid::unless(self.push_email.contains('@'), "push_email", "must be a service account's address")
    }

    async fn open_session(&self, _: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        self.products.open(request.order, |id| id.split_once(':').map_or(id, |(product, _)| product))
    }

    async fn probe(&self, http: &Http) -> Result<(), Failure> {
        self.get(http, &["purchases", "productsv2", "tokens", "paylatch_probe"], &[]).await.map(drop)
    }

    async fn fetch_keys(&self, http: &Http, callback: &Callback<'_>) {
        self.fetch_key_for(http, callback).await;
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        self.authenticate(callback).ok()
    }

    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        self.verify_push(callback)
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        Some(self)
    }

    fn mirrors(&self) -> Option<&dyn Mirrors> {
        Some(self)
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self)
    }
}

#[async_trait]
impl Checkup for GooglePlay {
    fn test_setting(&self) -> Option<&'static str> {
        checkup::test_host(&self.base_url, &[])
    }

    async fn examine(&self, http: &Http, _: &Account, callback_url: &Url) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Err(failure) = self.published_keys(http).await {
            problems.push(Problem::Failure(format!("keys_url fails ({failure}), so every notification is refused")));
        }
        let last_day = RecordQuery { from: http.now() - DAY, until: http.now(), cursor: None };
        if let Err(failure) = self.record(http, &last_day).await {
            let detail =
                format!("voided purchases cannot be listed ({failure}): let the service account view financial data");
            problems.push(Problem::Failure(detail));
        }
        if self.push_audience != callback_url.as_str() {
            let detail = format!(
                "push_audience is not {callback_url}, so the Pub/Sub subscription must set that audience itself"
            );
            problems.push(Problem::Warning(detail));
        }
        problems
    }
}
