//! Reading a request's path, query and body. Each extractor also describes what it reads, and how it can fail.

use aide::{OperationInput, OperationOutput, generate::GenContext, openapi::Operation, operation::ParamLocation};
use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::request::Parts,
};
use paylatch_domain::model::{OrderNo, Refusal, SubscriptionNo};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    schemas,
    web::{self, ApiError, OrderPath},
};
use crate::Gateway;

/// A JSON object of at most 64 KiB.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        web::read_json(request.into_body()).await.map(Self)
    }
}

impl<T: JsonSchema> OperationInput for JsonBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_json_body::<T>(context, operation);
    }
}

/// The same, where an empty body stands for an empty object.
pub struct OptionalBody<T>(pub T);

impl<T: DeserializeOwned + Default, S: Send + Sync> FromRequest<S> for OptionalBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let body = web::read_body(request.into_body(), web::MAX_BODY_BYTES).await?;
        if body.trim_ascii().is_empty() { Ok(T::default()) } else { web::parse(&body) }.map(Self)
    }
}

impl<T: JsonSchema> OperationInput for OptionalBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_json_body::<T>(context, operation);
        operation.request_body.iter_mut().filter_map(|body| body.as_item_mut()).for_each(|body| body.required = false);
    }
}

/// A body that is empty, or an empty JSON object.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

impl<S: Send + Sync> FromRequest<S> for NoFields {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let body = web::read_body(request.into_body(), web::MAX_BODY_BYTES).await?;
        if body.trim_ascii().is_empty() { Ok(Self {}) } else { web::parse(&body) }
    }
}

impl OperationInput for NoFields {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_errors(context, operation, &[400, 413]);
    }
}

/// The query's parameters.
pub struct Filter<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Filter<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&parts.uri).map_err(|rejection| ApiError::bad_request(rejection.body_text()));
        Ok(Self(query?.0))
    }
}

impl<T: JsonSchema> OperationInput for Filter<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_parameters::<T>(context, operation, ParamLocation::Query);
        schemas::add_errors(context, operation, &[400]);
    }
}

/// A path's parameters, as the fields of a struct.
pub trait PathParameters: DeserializeOwned + JsonSchema + Send {
    /// A parameter that is malformed cannot name anything of ours, so the answer is a 404.
    fn not_found() -> ApiError;
}

#[derive(Deserialize, JsonSchema)]
pub struct SubscriptionPath {
    pub subscription_no: SubscriptionNo,
}

impl PathParameters for SubscriptionPath {
    fn not_found() -> ApiError {
        Refusal::SubscriptionNotFound.into()
    }
}

pub struct InPath<T>(pub T);

impl<T: PathParameters, S: Send + Sync> FromRequestParts<S> for InPath<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Path(parameters) = Path::from_request_parts(parts, state).await.map_err(|_| T::not_found())?;
        Ok(Self(parameters))
    }
}

impl<T: JsonSchema> OperationInput for InPath<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_parameters::<T>(context, operation, ParamLocation::Path);
        schemas::add_errors(context, operation, &[404]);
    }
}

impl OperationInput for OrderPath {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct Parameters {
            order_no: OrderNo,
        }
        InPath::<Parameters>::operation_input(context, operation);
    }
}

impl OperationInput for Gateway {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_errors(context, operation, &[503]);
    }
}

/// Which statuses it can have is said by the extractors and by the route.
impl OperationOutput for ApiError {
    type Inner = Self;
}
