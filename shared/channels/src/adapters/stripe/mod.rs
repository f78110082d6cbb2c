//! Stripe Checkout and PaymentIntents. The PaymentIntent is our attempt, and a declined one can still succeed.

mod amounts;
mod api;
mod checkup;
mod disputes;
mod events;
mod mandates;
mod refunds;
mod sessions;
mod statement;
mod wire;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;

use crate::{
    Callback, Capabilities, Channel, Closing, Disputes, Mandates, Queries, Refunds, Rejection, SessionRequest,
    Verified,
    channel::{checkup::Checkup, refusal},
    statements::fetching::Statements,
    transport::{
        http::Http,
        settings::{Endpoint, Invalid, Secret, Secrets},
        signature,
    },
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stripe {
    base_url: Endpoint,
    secret_key: Secret,
    webhook_secrets: Secrets,
    /// Handed to clients beside the client secret.
    publishable_key: Option<Secret>,
}

fn is_live(key: &Secret) -> bool {
    key.expose().split('_').nth(1) == Some("live")
}

#[async_trait]
impl Channel for Stripe {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            attempts_resume: true,
            events: &events::TYPES,
            ..Capabilities::of(&[RenderType::Redirect, RenderType::SdkHandoff])
        }
    }

    fn check_settings(&self) -> Result<(), Invalid> {
        let starts = |key: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
        let has_version = self.base_url.url().path().trim_end_matches('/').ends_with("/v1");
        Invalid::unless(!has_version, "base_url", "must not end in /v1: use https://api.stripe.com")?;
        let misplaced = starts(self.secret_key.expose(), &["pk_", "whsec_"]);
        Invalid::unless(!misplaced, "secret_key", "is not a secret key: give the one that starts with sk_ or rk_")?;
        let misplaced = self.webhook_secrets.iter().any(|secret| starts(secret, &["sk_", "rk_", "pk_"]));
        Invalid::unless(!misplaced, "webhook_secrets", "holds an API key: give the endpoint's secret, whsec_…")?;
        let fits = |key: &Secret| starts(key.expose(), &["pk_"]) && is_live(key) == is_live(&self.secret_key);
        let problem = "must start with pk_, since buyers see it, and be of the same mode as secret_key";
        Invalid::unless(self.publishable_key.as_ref().is_none_or(fits), "publishable_key", problem)
    }

    fn takes(&self, currency: Currency) -> bool {
        amounts::places(currency).is_some()
    }

    fn check_price(&self, price: Money) -> Result<(), &'static str> {
        amounts::write(price).map(drop)
    }

    fn chargeable(&self, currency: Currency) -> Chargeable {
        amounts::chargeable(currency)
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        match request.render_type {
            RenderType::SdkHandoff => self.create_intent(http, request).await,
            _ => self.create_checkout(http, request).await,
        }
    }

    fn failure_kind(&self, failure: &Failure) -> FailureKind {
        match failure.code.as_ref().map(ErrorCode::as_str) {
            Some("amount_too_small") => FailureKind::AmountTooSmall,
            Some("amount_too_large") => FailureKind::AmountTooLarge,
            _ => refusal::usual_kind(failure),
        }
    }

    /// A key that lacks this permission is still valid. The checkup names what it lacks.
    async fn probe(&self, http: &Http) -> Result<(), Failure> {
        match self.get(http, &["refunds"], &[("limit", "1".to_owned())]).await {
            Err(failure) if api::is_forbidden(&failure) => Ok(()),
            answer => Ok(answer?.map(drop)?),
        }
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        self.authenticate(callback).ok()
    }

    /// While a secret is being rolled, the header has a `v1` for each live one. The whole secret is the key, including
    /// its prefix.
    fn authenticate(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        let header = callback.header("stripe-signature").ok_or(Rejection::NoSignature)?;
        let items = header.split(',').filter_map(|item| item.split_once('='));
        let named = |name| items.clone().filter(move |(key, _)| *key == name).map(|(_, value)| value);
        let timestamp = named("t").next().ok_or(Rejection::NoSignature)?;
        let signed_with = |secret: &str| {
            let expected = signature::hmac_sha256(secret.as_bytes(), &[timestamp.as_bytes(), b".", callback.body]);
            named("v1").any(|given| signature::same(hex::encode(expected), given))
        };
        Rejection::StaleTimestamp.unless(signature::is_fresh(timestamp, 1000, callback.now))?;
        Rejection::BadSignature.unless(self.webhook_secrets.iter().any(signed_with))?;
        Ok(events::read(callback.body, is_live(&self.secret_key)))
    }

    fn checkup(&self) -> Option<&dyn Checkup> {
        Some(self)
    }

    fn queries(&self) -> Option<&dyn Queries> {
        Some(self)
    }

    fn statements(&self) -> Option<&dyn Statements> {
        Some(self)
    }

    fn disputes(&self) -> Option<&dyn Disputes> {
        Some(self)
    }

    fn mandates(&self) -> Option<&dyn Mandates> {
        Some(self)
    }

    fn closing(&self) -> Option<&dyn Closing> {
        Some(self)
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        Some(self)
    }
}
