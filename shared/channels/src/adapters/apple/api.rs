//! Calls to the App Store Server API.

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair},
};
use paylatch_domain::model::*;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Apple, wire::Environment};
use crate::transport::{
    http::{Http, Repeat},
    json::{Object, unreadable},
    jws, keys, signature,
};

const TOKEN_SECONDS: i64 = 300;
/// The codes for a transaction id that is malformed, and for one that Apple does not know.
const NO_SUCH_TRANSACTION: [&str; 2] = ["4000006", "4040010"];

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct ApiKey(EcdsaKeyPair);

impl TryFrom<String> for ApiKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = |der: &Vec<u8>| EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, der).ok();
        keys::blocks(&text)?
            .iter()
            .find_map(read)
            .map(Self)
            .ok_or("is not a P-256 key: give the In-App Purchase key's .p8 file")
    }
}

impl Apple {
    fn token(&self) -> String {
        let now = signature::now().0 / 1000;
        let header = json!({ "alg": "ES256", "kid": self.key_id, "typ": "JWT" });
        let claims = json!({
            "iss": self.issuer_id,
            "iat": now,
            "exp": now + TOKEN_SECONDS,
            "aud": "appstoreconnect-v1",
            "bid": self.bundle_id,
        });
        jws::write(&header, &claims, |message| {
            let signed = self.private_key.0.sign(&SystemRandom::new(), message);
            signed.expect("a key that was checked signs any message").as_ref().to_vec()
        })
    }

    /// With a body it is a POST. No call here changes anything, so each can be repeated.
    pub(super) async fn call(
        &self,
        http: &Http,
        environment: Environment,
        (path, query): (&[&str], &[(&str, &str)]),
        body: Option<Value>,
    ) -> Result<Object, Failure> {
        let host = match environment {
            Environment::Production => Some(&self.base_url),
            Environment::Sandbox => self.test_base_url.as_ref(),
        };
        let mut url =
            host.ok_or(FailureName::NotConfigured.with_code("test_base_url"))?.at(&[&["inApps"], path].concat());
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let fill = |request: reqwest::RequestBuilder| match &body {
            Some(body) => request.bearer_auth(self.token()).json(body),
            None => request.bearer_auth(self.token()),
        };
        let reply = http.request(Repeat::Safe, method, url, fill).await?;
        let answer = Object::parse(&reply.body);
        if reply.status == StatusCode::OK {
            return answer.ok_or_else(|| unreadable("body"));
        }
        Err(match answer.and_then(|error| error.get::<u32>("errorCode")) {
            Some(code) => FailureName::ChannelRefused.with_code(code),
            None => FailureName::HttpStatus.with_code(reply.status.as_u16()),
        })
    }

    /// `None` if Apple has no transaction with this id.
    pub(super) async fn look_up(
        &self,
        http: &Http,
        environment: Environment,
        id: &str,
    ) -> Result<Option<Object>, Failure> {
        match self.call(http, environment, (&["v1", "transactions", id], &[]), None).await {
            Err(Failure { code: Some(code), .. }) if NO_SUCH_TRANSACTION.contains(&code.as_str()) => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub(super) async fn try_key(&self, http: &Http, environment: Environment) -> Result<(), Failure> {
        self.look_up(http, environment, "0").await.map(drop)
    }

    /// Whether production's failure may mean only that the app is not yet released.
    pub(super) fn may_be_unreleased(&self, failure: &Failure) -> bool {
        self.allow_test_purchases && *failure == FailureName::HttpStatus.with_code(401)
    }
}
