//! Who is calling: a POST with its signature or API key checked, and a GET with its API key checked.

use std::marker::PhantomData;

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, request::Parts},
};
use paylatch_domain::model::{Caller, Digest, FencingToken, SystemName};
use paylatch_gateway::{
    Deployment, Gateway,
    config::Config,
    http::{
        idempotency, schemas, signing,
        web::{self, ApiError},
    },
    runtime::clock,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

const UUID_DIGITS: usize = 32;

/// `Body` is the type that [`Post::parse`] gives.
pub struct Post<Body> {
    pub gateway: Gateway,
    /// The business system that signed it or gave its API key, if one did.
    pub system: Option<SystemName>,
    pub caller: Caller,
    body: Bytes,
    shape: PhantomData<Body>,
}

impl<Body: DeserializeOwned> Post<Body> {
    /// The handler calls this once it has checked who is calling.
    pub fn parse(&self) -> Result<Body, ApiError> {
        web::parse(&self.body)
    }

    pub fn required_system(&self) -> Result<&SystemName, ApiError> {
        self.system.as_ref().ok_or_else(|| {
            ApiError::unauthorized(
                "this request needs `Authorization: Bearer <api_key>`, or must be signed with the X-Pay-* headers",
            )
        })
    }
}

impl<Body: JsonSchema> OperationInput for Post<Body> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Gateway::operation_input(context, operation);
        schemas::add_json_body::<Body>(context, operation);
        idempotency::describe(context, operation);
        schemas::add_errors(context, operation, &[401]);
    }
}

impl<Body> FromRequest<Deployment> for Post<Body> {
    type Rejection = ApiError;

    async fn from_request(request: Request, deployment: &Deployment) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        let gateway = Gateway::from_request_parts(&mut parts, deployment).await?;
        let body = web::read_body(body, web::MAX_BODY_BYTES).await?;
        let signer = signing::verify(&gateway.config, &parts.headers, &body, clock::now())?;
        let (system, nonce) = match signer {
            Some(signer) => (Some(signer.system), Some(signer.nonce)),
            None => (key_holder(&gateway.config, &parts.headers)?, None),
        };
        let scope =
            |key: &[u8]| system.as_ref().map_or_else(|| anonymous_scope(key, &parts.headers), SystemName::to_string);
        let idempotency = idempotency::read(&parts, &body, scope)?;
        let caller = Caller { token: FencingToken(rand::random()), nonce, idempotency };
        Ok(Self { gateway, system, caller, body, shape: PhantomData })
    }
}

/// The system whose API key the request has. An operator's token is ignored, and so is any token while no system has a key,
/// because programs have always been free to send those.
fn key_holder(config: &Config, headers: &HeaderMap) -> Result<Option<SystemName>, ApiError> {
    let has_keys = config.systems.iter().any(|system| system.api_key.is_some());
    let key = signing::bearer(headers).filter(|key| has_keys && signing::operator(config, key).is_none());
    let holder = |key| signing::key_holder(config, key).ok_or(ApiError::unauthorized("no system has this api_key"));
    Ok(key.map(holder).transpose()?.cloned())
}

/// A GET that anyone may make, and that shows more to a system with its API key.
pub struct Reader {
    pub gateway: Gateway,
    pub system: Option<SystemName>,
}

impl FromRequestParts<Deployment> for Reader {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, deployment: &Deployment) -> Result<Self, ApiError> {
        let gateway = Gateway::from_request_parts(parts, deployment).await?;
        let system = key_holder(&gateway.config, &parts.headers)?;
        Ok(Self { gateway, system })
    }
}

impl OperationInput for Reader {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Gateway::operation_input(context, operation);
        operation.security.extend([[("apiKey".to_owned(), Vec::new())].into(), [].into()]);
        schemas::add_errors(context, operation, &[401]);
    }
}

/// A GET that needs a system's API key.
pub struct KeyHolder {
    pub gateway: Gateway,
    pub system: SystemName,
}

impl FromRequestParts<Deployment> for KeyHolder {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, deployment: &Deployment) -> Result<Self, ApiError> {
        let Reader { gateway, system } = Reader::from_request_parts(parts, deployment).await?;
        let missing = || ApiError::unauthorized("send your system's api_key as `Authorization: Bearer <api_key>`");
        Ok(Self { gateway, system: system.ok_or_else(missing)? })
    }
}

impl OperationInput for KeyHolder {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Reader::operation_input(context, operation);
        operation.security.retain(|requirement| !requirement.is_empty());
    }
}

/// Unsigned callers have no name. A key as random as a UUID is its caller's own, even after a change of network. Other keys are
/// kept apart by the browser and its address, which API Gateway appends to `X-Forwarded-For`. A system's name has no colon.
fn anonymous_scope(key: &[u8], headers: &HeaderMap) -> String {
    if key.iter().filter(|byte| byte.is_ascii_hexdigit()).count() >= UUID_DIGITS {
        return String::new();
    }
    let lines = ["x-forwarded-for", "user-agent"].into_iter().flat_map(|name| headers.get_all(name));
    format!("unsigned:{}", Digest::of(lines))
}
