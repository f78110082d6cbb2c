//! Clink's hosted checkout. Its "Order" is our attempt.

mod api;
mod events;
mod refunds;
mod subscriptions;
mod wire;

use std::collections::BTreeMap;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;
use url::Url;

use crate::{
    Callback, Capabilities, Channel, Queries, Refunds, Rejection, SessionRequest, Verified,
    channel::{
        checkup::{self, Checkup, Problem},
        mirrors::Mirrors,
    },
    transport::{
        http::Http,
        settings::{Endpoint, Secret, Secrets},
        signature,
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clink {
    base_url: Endpoint,
    secret_key: Secret,
    webhook_secrets: Secrets,
    /// The plans whose subscriptions Clink runs.
    #[serde(default)]
    prices: BTreeMap<Sku, subscriptions::Price>,
}

#[async_trait]
impl Channel for Clink {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            several_attempts: true,
            keeps_refund_status: true,
            events: if self.prices.is_empty() { &events::TYPES[..events::TYPES_WITHOUT_PLANS] } else { &events::TYPES },
            ..Capabilities::of(&[RenderType::Redirect])
        }
    }

    /// ISO 4217 gives the rupiah two places, but Clink takes whole ones only.
    fn check_price(&self, price: Money) -> Result<(), &'static str> {
        if price.currency().code() != "IDR" || price.major().is_integer() { Ok(()) } else { Err("round it") }
    }

    fn chargeable(&self, currency: Currency) -> Chargeable {
        Chargeable { step_minor: if currency.code() == "IDR" { 100 } else { 1 }, ..Chargeable::any(currency) }
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        self.create_checkout(http, request).await
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        self.authenticate(callback).ok()
    }

    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        let header = |name| callback.header(name).ok_or(Rejection::NoSignature);
        let timestamp = header("x-clink-timestamp")?;
        let given = header("x-clink-signature")?;
        let signed_with = |secret: &str| {
            let expected = signature::hmac_sha256(secret.as_bytes(), &[timestamp.as_bytes(), b".", callback.body]);
            signature::same(hex::encode(expected), given)
        };
        Rejection::StaleTimestamp.unless(signature::is_fresh(timestamp, 1, callback.now))?;
        Rejection::BadSignature
            .unless(header("x-clink-signtype")? == "SHA256" && self.webhook_secrets.iter().any(signed_with))?;
        Ok(events::read(callback.body, !self.prices.is_empty()))
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn queries(&self) -> Option<&dyn Queries> {
        Some(self)
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        Some(self)
    }

    fn mirrors(&self) -> Option<&dyn Mirrors> {
        (!self.prices.is_empty()).then_some(self)
    }
}

#[async_trait]
impl Checkup for Clink {
    fn test_setting(&self) -> Option<&'static str> {
        let is_test_key = ["sk_test_", "sk_uat_"].iter().any(|prefix| self.secret_key.expose().starts_with(prefix));
        if is_test_key { Some("secret_key") } else { checkup::test_host(&self.base_url, &["uat-"]) }
    }

    async fn examine(&self, http: &Http, _: &Account, _: &Url) -> Vec<Problem> {
        self.check_prices(http).await
    }
}
