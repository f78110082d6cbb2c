//! Google's access tokens for the merchant, and the tokens with which Pub/Sub signs in to the merchant.

use axum::{Form, Json, extract::State, http::StatusCode};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::GooglePlay;
use crate::{hex_mac, jws, wall_ms};

const SCOPE: &str = "https://www.googleapis.com/auth/androidpublisher";
/// Google's own libraries always name this audience.
const REAL_TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const TOKEN_SECONDS: i64 = 3600;

#[derive(Deserialize)]
pub(super) struct Grant {
    grant_type: String,
    assertion: String,
}

pub(super) async fn grant(State(play): State<GooglePlay>, Form(grant): Form<Grant>) -> (StatusCode, Json<Value>) {
    let (settings, now) = (&play.settings, wall_ms() / 1000);
    let assertion = jws::read(&grant.assertion, |message, signature| {
        settings.merchant_key.signed(message, &STANDARD.encode(signature))
    });
    let is_sound = |(header, claims): &(Value, Value)| {
        let life = claims["iat"].as_i64().zip(claims["exp"].as_i64());
        header["alg"] == "RS256"
            && claims["iss"] == settings.client_email
            && (claims["aud"] == REAL_TOKEN_URL || claims["aud"] == format!("{}/token", settings.url))
            && life.is_some_and(|(from, until)| now < until && until.saturating_sub(from) <= TOKEN_SECONDS)
    };
    let error = match assertion.filter(is_sound) {
        _ if grant.grant_type != "urn:ietf:params:oauth:grant-type:jwt-bearer" => "unsupported_grant_type",
        None => "invalid_grant",
        Some((_, claims)) if claims["scope"] != SCOPE => "invalid_scope",
        Some(_) => {
            let token = play.access_token(now + TOKEN_SECONDS);
            return (
                StatusCode::OK,
                Json(json!({ "access_token": token, "expires_in": TOKEN_SECONDS - 1, "token_type": "Bearer" })),
            );
        }
    };
    (StatusCode::BAD_REQUEST, Json(json!({ "error": error })))
}

pub(super) async fn keys(State(play): State<GooglePlay>) -> Json<Value> {
    let [n, e] = play.settings.own_key.public_parts().map(|part| URL_SAFE_NO_PAD.encode(part));
    Json(json!({ "keys": [{ "kty": "RSA", "alg": "RS256", "use": "sig", "kid": play.key_id(), "n": n, "e": e }] }))
}

impl GooglePlay {
    fn key_id(&self) -> String {
        hex_mac("key id", &[self.settings.own_key.public_text().as_bytes()])[..40].to_owned()
    }

    fn access_token(&self, until: i64) -> String {
        format!("ya29.{until}.{}", hex_mac(&self.token_secret, &[&until.to_be_bytes()]))
    }

    pub(super) fn has_issued(&self, token: &str) -> bool {
        let until = token.split('.').nth(1).and_then(|until| until.parse().ok());
        until.is_some_and(|until| wall_ms() / 1000 < until && token == self.access_token(until))
    }

    /// What Pub/Sub would send, with these claims in place of its own.
    pub fn push_token(&self, changes: &Value) -> String {
        let (settings, now) = (&self.settings, wall_ms() / 1000);
        let mut claims = json!({
            "iss": "https://accounts.google.com",
            "aud": settings.push_url,
            "sub": "100000000000000000001",
            "email": settings.push_email,
            "email_verified": true,
            "iat": now,
            "exp": now + TOKEN_SECONDS,
        });
        changes.as_object().into_iter().flatten().for_each(|(name, value)| claims[name] = value.clone());
        jws::write(&json!({ "alg": "RS256", "kid": self.key_id(), "typ": "JWT" }), &claims, |message| {
            STANDARD.decode(settings.own_key.sign(message)).unwrap_or_default()
        })
    }
}
