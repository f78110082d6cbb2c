//! Clink's hosted checkout. Its "Order" is our attempt.

mod api;
mod events;
mod refunds;
mod wire;

use async_trait::async_trait;
use paylatch_domain::{model::*, rules::checkout::Opened};
use serde::Deserialize;

use crate::{
    Callback, Capabilities, Channel, Queries, Refunds, SessionRequest, Verified,
    http::Http,
    settings::{Endpoint, Secret, Secrets},
    signature,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clink {
    base_url: Endpoint,
    secret_key: Secret,
    webhook_secrets: Secrets,
}

#[async_trait]
impl Channel for Clink {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            several_attempts: true,
            keeps_refund_status: true,
            events: &events::TYPES,
            ..Capabilities::of(&[RenderType::Redirect])
        }
    }

    /// ISO 4217 gives the rupiah two places, but Clink takes whole ones only.
    fn check_price(&self, price: Money) -> Result<(), &'static str> {
        if price.currency().code() != "IDR" || price.major().is_integer() { Ok(()) } else { Err("round it") }
    }

    async fn open_session(&self, http: &Http, request: &SessionRequest<'_>) -> Result<Opened, Failure> {
        self.create_checkout(http, request).await
    }

    fn verify(&self, callback: &Callback<'_>) -> Option<Verified> {
        let header = |name| callback.header(name);
        let (timestamp, given) = (header("x-clink-timestamp")?, header("x-clink-signature")?);
        let signed_with = |secret: &str| {
            let expected = signature::hmac_sha256(secret.as_bytes(), &[timestamp.as_bytes(), b".", callback.body]);
            signature::same(hex::encode(expected), given)
        };
        let genuine = header("x-clink-signtype")? == "SHA256"
            && signature::is_fresh(timestamp, 1, callback.now)
            && self.webhook_secrets.iter().any(signed_with);
        genuine.then(|| events::read(callback.body))
    }

    fn queries(&self) -> Option<&dyn Queries> {
        Some(self)
    }

    fn refunds(&self) -> Option<&dyn Refunds> {
        Some(self)
    }
}
