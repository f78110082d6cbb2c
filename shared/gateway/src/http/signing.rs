//! Checking who sends a request: a business system by its signature or its API key, or an operator by their token.

use axum::http::HeaderMap;
use paylatch_channels::transport::{
    settings::Secrets,
    signature::{hmac_sha256, is_fresh},
};
use paylatch_domain::model::*;

use crate::{config::Config, outbound::signatures::sign, runtime::metrics::Metric};

pub use paylatch_channels::transport::signature::same;

const HEADERS: [&str; 4] = ["x-pay-system", "x-pay-timestamp", "x-pay-nonce", "x-pay-sign"];
const MAX_NONCE_BYTES: usize = 128;

/// The business system that signed a request.
#[derive(Debug, Clone, PartialEq)]
pub struct Signer {
    pub system: SystemName,
    pub nonce: Digest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BadSignature {
    #[error("a signed request needs X-Pay-System, X-Pay-Timestamp, X-Pay-Nonce (1 to 128 characters) and X-Pay-Sign")]
    Incomplete,
    #[error("X-Pay-Timestamp must be Unix seconds within five minutes of now")]
    Stale,
    #[error("X-Pay-Sign does not match for this system")]
    Wrong,
}

/// Checks the request's signature. Gives `None` if the request has none of the signature's headers.
pub fn verify(
    config: &Config,
    headers: &HeaderMap,
    body: &[u8],
    now: Timestamp,
) -> Result<Option<Signer>, BadSignature> {
    if HEADERS.iter().all(|name| !headers.contains_key(*name)) {
        return Ok(None);
    }
    let [Some(name), Some(timestamp), Some(nonce), Some(given)] = HEADERS.map(|name| headers.get(name)?.to_str().ok())
    else {
        return Err(BadSignature::Incomplete);
    };
    if !(1..=MAX_NONCE_BYTES).contains(&nonce.len()) {
        return Err(BadSignature::Incomplete);
    }
    if !is_fresh(timestamp, 1000, now) {
        return Err(BadSignature::Stale);
    }
    let signed_with = |secret| same(sign(secret, name, timestamp, nonce, body), given);
    let system =
        config.system(name).filter(|system| system.secret.iter().any(signed_with)).ok_or(BadSignature::Wrong)?;
    Ok(Some(Signer { system: system.name.clone(), nonce: Digest::of([name, nonce]) }))
}

/// What follows `Bearer` in the `Authorization` header.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let header = headers.get("authorization")?;
    // A value that is not ASCII is a wrong key, and must not pass for no key.
    let (scheme, given) = header.as_bytes().split_at_checked("bearer".len())?;
    scheme.eq_ignore_ascii_case(b"bearer").then(|| str::from_utf8(given).unwrap_or_default().trim())
}

/// The system that has this API key.
pub fn key_holder<'a>(config: &'a Config, given: &str) -> Option<&'a SystemName> {
    let holder = config.systems.iter().find(|system| find_secret(system.api_key.as_ref(), given).is_some());
    holder.map(|system| &system.name)
}

pub fn is_operator(config: &Config, headers: &HeaderMap) -> bool {
    bearer(headers).is_some_and(|given| operator(config, given).is_some())
}

/// The operator who has this token.
pub fn operator<'a>(config: &'a Config, given: &str) -> Option<&'a Operator> {
    config.operators.iter().find(|one| find_secret(Some(&one.tokens), given).is_some()).map(|one| &one.operator)
}

/// Logs and counts a token that no operator has. `place` is `api` or `console`.
pub fn note_wrong_token(place: &'static str) {
    tracing::warn!(place, "wrong sign-in");
    Metric::WrongSignIns.count();
}

/// The configured token that equals `given`.
pub fn admin_token<'a>(config: &'a Config, given: &str) -> Option<&'a str> {
    find_secret(config.admin_token.as_ref(), given)
}

/// Digests are compared, so that timing does not reveal even a secret's length.
fn find_secret<'a>(secrets: Option<&'a Secrets>, given: &str) -> Option<&'a str> {
    secrets?.iter().find(|secret| same(Digest::of([secret]).as_str(), Digest::of([given]).as_str()))
}

/// Signs `text` with the token, for this purpose only.
pub fn seal(token: &str, purpose: &str, text: &str) -> String {
    hex::encode(hmac_sha256(token.as_bytes(), &[purpose.as_bytes(), b"\n", text.as_bytes()]))
}
