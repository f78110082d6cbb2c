//! Calls to the Android Publisher API, as the service account.

use std::{
    sync::PoisonError,
    time::{Duration, Instant},
};

use paylatch_domain::model::*;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::GooglePlay;
use crate::transport::{
    http::{Http, Repeat},
    json::{Object, unreadable},
    jws, signature,
};

const SCOPE: &str = "https://www.googleapis.com/auth/androidpublisher";
const ASSERTION_SECONDS: i64 = 600;
/// A token is used for this long at most, and for at most half of its life.
const KEEP_TOKEN: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub(super) struct AccessToken {
    text: String,
    until: Instant,
}

/// Google's verdict on the token or the order that was asked about. Any other error is a [`Failure`], such as a 401 or a
/// 403, which is about our own rights.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Rejected {
    Invalid = 400,
    NotFound = 404,
    Conflict = 409,
    Gone = 410,
}

impl From<Rejected> for Failure {
    fn from(rejected: Rejected) -> Self {
        FailureName::ChannelRefused.with_code(rejected as u16)
    }
}

impl GooglePlay {
    fn keep_token(&self, token: Option<AccessToken>) {
        *self.access_token.lock().unwrap_or_else(PoisonError::into_inner) = token;
    }

    async fn access_token(&self, http: &Http) -> Result<String, Failure> {
        let kept = self.access_token.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(kept) = kept.filter(|kept| Instant::now() < kept.until) {
            return Ok(kept.text);
        }
        let now = signature::now().0 / 1000;
        let url = self.token_url.url();
        let claims =
            json!({ "iss": self.client_email, "aud": url, "scope": SCOPE, "iat": now, "exp": now + ASSERTION_SECONDS });
        let assertion =
            jws::write(&json!({ "alg": "RS256", "typ": "JWT" }), &claims, |text| self.private_key.signature(text));
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
            .append_pair("assertion", &assertion)
            .finish();
        let fill =
            |request: RequestBuilder| request.header("content-type", "application/x-www-form-urlencoded").body(form);
        let reply = http.request(Repeat::Safe, Method::POST, url.clone(), fill).await?;
        let answer = Object::parse(&reply.body).unwrap_or_default();
        let Some(text) = answer.text("access_token").filter(|_| reply.status == StatusCode::OK) else {
            return Err(match answer.text("error") {
                Some(error) => FailureName::ChannelRefused.with_code(error),
                None => FailureName::HttpStatus.with_code(reply.status.as_u16()),
            });
        };
        let life = Duration::from_secs(answer.get("expires_in").unwrap_or_default());
        self.keep_token(Some(AccessToken { text: text.clone(), until: Instant::now() + KEEP_TOKEN.min(life / 2) }));
        Ok(text)
    }

    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url =
            self.base_url.at(&[&["androidpublisher", "v3", "applications", &self.package_name], path].concat());
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub(super) async fn get(
        &self,
        http: &Http,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Result<Object, Rejected>, Failure> {
        self.call(http, self.url(path, query), None).await
    }

    pub(super) async fn post(
        &self,
        http: &Http,
        path: &[&str],
        query: &[(&str, &str)],
        body: Value,
    ) -> Result<Result<Object, Rejected>, Failure> {
        self.call(http, self.url(path, query), Some(body)).await
    }

    async fn call(&self, http: &Http, url: Url, body: Option<Value>) -> Result<Result<Object, Rejected>, Failure> {
        let token = self.access_token(http).await?;
        let reply = match body {
            Some(body) => http.send(Method::POST, url, |request| request.bearer_auth(token).json(&body)).await?,
            None => http.request(Repeat::Safe, Method::GET, url, |request| request.bearer_auth(token)).await?,
        };
        let answer = if reply.body.is_empty() { Some(Object::default()) } else { Object::parse(&reply.body) };
        if reply.status.is_success() {
            return answer.map(Ok).ok_or_else(|| unreadable("body"));
        }
        if reply.status == StatusCode::UNAUTHORIZED {
            self.keep_token(None);
        }
        let error: Option<Object> = answer.and_then(|answer| answer.get("error"));
        let reason = error.as_ref().and_then(|error| error.list("errors").ok()?.first()?.text("reason"));
        let verdicts = [Rejected::Invalid, Rejected::NotFound, Rejected::Conflict, Rejected::Gone];
        match (verdicts.into_iter().find(|verdict| *verdict as u16 == reply.status.as_u16()), reason) {
            (_, Some(reason)) if reason == "applicationNotFound" => Err(FailureName::ChannelRefused.with_code(reason)),
            // A proxy's 404 has no such body, and says nothing about the purchase.
            (Some(verdict), _) if error.is_some() => Ok(Err(verdict)),
            _ => Err(FailureName::HttpStatus.with_code(reply.status.as_u16())),
        }
    }
}
