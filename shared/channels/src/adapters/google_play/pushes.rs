//! Pub/Sub's pushes. Google signs a token for the sender and not the body, so a push is believed only as a hint.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use base64::{Engine, engine::general_purpose::STANDARD};
use paylatch_domain::model::*;
use reqwest::Method;

use super::{GooglePlay, store};
use crate::{
    Callback, Rejection, Verified,
    transport::{
        http::{Http, Repeat},
        json::{Object, unreadable},
        jws::{self, Jws},
        signature::TOLERANCE,
    },
};

const ISSUERS: [&str; 2] = ["https://accounts.google.com", "accounts.google.com"];
const KINDS: [&str; 4] = [
    "subscriptionNotification",
    "oneTimeProductNotification",
    "voidedPurchaseNotification",
    "pendingRefundReviewNotification",
];
/// Keys are fetched again once they are this old, and for an unknown key. Never more often than the gap.
const KEEP_KEYS: Duration = Duration::from_hours(6);
const FETCH_GAP: Duration = Duration::from_secs(30);
const MAX_KEYS: usize = 16;

type Keys = BTreeMap<ShortName, RsaPublicKeyComponents<Vec<u8>>>;

#[derive(Default)]
pub(super) struct PushKeys {
    fetched: Mutex<Option<(Keys, Instant)>>,
    /// It is held during a fetch, so that pushes which come together share one.
    last_try: tokio::sync::Mutex<Option<Instant>>,
}

impl PushKeys {
    /// The key, and its age.
    fn get(&self, id: &ShortName) -> Option<(RsaPublicKeyComponents<Vec<u8>>, Duration)> {
        let fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        let (keys, at) = fetched.as_ref()?;
        Some((keys.get(id)?.clone(), at.elapsed()))
    }
}

impl GooglePlay {
    pub(super) async fn published_keys(&self, http: &Http) -> Result<Keys, Failure> {
        let reply = http.request(Repeat::Safe, Method::GET, self.keys_url.url().clone(), |request| request).await?;
        if !reply.status.is_success() {
            return Err(FailureName::HttpStatus.with_code(reply.status.as_u16()));
        }
        let key = |key: &Object| {
            let part = |name| jws::decode(key.text(name)?.trim_end_matches('='));
            Some((key.id("kid")?, RsaPublicKeyComponents { n: part("n")?, e: part("e")? }))
        };
        let keys: Keys = Object::parse(&reply.body)
            .unwrap_or_default()
            .list("keys")?
            .iter()
            .filter_map(key)
            .take(MAX_KEYS)
            .collect();
        if keys.is_empty() { Err(unreadable("keys")) } else { Ok(keys) }
    }

    /// The token with its key's id, if it says what ours would. Its signature is still to be checked.
    fn claimed<'a>(&self, callback: &'a Callback<'_>) -> Result<(Jws<'a>, ShortName), Rejection> {
        let bearer = callback.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        let token = bearer.and_then(Jws::parse).ok_or(Rejection::NoSignature)?;
        let claims = &token.payload;
        let key_id =
            token.header.id("kid").filter(|_| token.header.is("alg", "RS256")).ok_or(Rejection::BadSignature)?;
        Rejection::BadSignature.unless(ISSUERS.iter().any(|issuer| claims.is("iss", issuer)))?;
        // Any customer of Google's can get a token for our audience, so the sender's address must be ours too.
        let is_ours = claims.is("aud", &self.push_audience) && claims.is("email", &self.push_email);
        Rejection::AnotherMerchant.unless(is_ours && claims.get("email_verified") == Some(true))?;
        Rejection::StaleTimestamp
            .unless(claims.seconds("exp").is_some_and(|expires_at| callback.now < expires_at + TOLERANCE))?;
        Ok((token, key_id))
    }

    pub(super) async fn fetch_key_for(&self, http: &Http, callback: &Callback<'_>) {
        let Ok((_, key_id)) = self.claimed(callback) else { return };
        if self.push_keys.get(&key_id).is_some_and(|(_, age)| age < KEEP_KEYS) {
            return;
        }
        let mut last_try = self.push_keys.last_try.lock().await;
        if last_try.is_some_and(|at| at.elapsed() < FETCH_GAP) {
            return;
        }
        *last_try = Some(Instant::now());
        // If this fails the push is refused, and Pub/Sub sends it again.
        if let Ok(keys) = self.published_keys(http).await {
            *self.push_keys.fetched.lock().unwrap_or_else(PoisonError::into_inner) = Some((keys, Instant::now()));
        }
    }

    pub(super) fn verify_push(&self, callback: &Callback<'_>) -> Result<Verified, Rejection> {
        let (token, key_id) = self.claimed(callback)?;
        let (key, _) = self.push_keys.get(&key_id).ok_or(Rejection::UnknownKey(key_id))?;
        Rejection::BadSignature
            .unless(key.verify(&RSA_PKCS1_2048_8192_SHA256, token.signed, &token.signature).is_ok())?;
        let message = Object::parse(callback.body).unwrap_or_default().part("message");
        let data = message.text("data").and_then(|text| Object::parse(&STANDARD.decode(text).ok()?));
        let Some(data) = data else { return Ok(Verified::unreadable(callback.body)) };
        Rejection::AnotherMerchant.unless(data.is("packageName", &self.package_name))?;
        let id = message.id("messageId").unwrap_or_else(|| Digest::of([callback.body]).into());
        let kind = KINDS.into_iter().find(|kind| data.raw(kind).is_some());
        let fact = match kind.and_then(|kind| data.part(kind).text("purchaseToken")).map(|text| store::token(&text)) {
            Some(Some(purchase)) => Fact::Hint(Hint { purchase, charge: None }),
            Some(None) => Verified::unreadable(callback.body).fact,
            None => Fact::Unhandled,
        };
        Ok(Verified { id, type_name: kind.and_then(|kind| kind.parse().ok()), fact })
    }
}
