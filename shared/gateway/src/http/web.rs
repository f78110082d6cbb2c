//! The reply envelope, errors, and reading a request within its size limit.

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{FromRequestParts, Path},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use paylatch_domain::model::{ErrorCode, FailureKind, OpeningFailure, OrderNo, Refusal};
use paylatch_store::StoreError;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Deployment, Error, Gateway, api::Data, http::signing::BadSignature};

pub const MAX_BODY_BYTES: usize = 64 << 10;
/// An error may quote a field's name, which is the caller's text.
const MAX_MESSAGE_CHARS: usize = 400;

pub type Reply<T> = Result<Json<Data<T>>, ApiError>;

pub fn data<T>(data: T) -> Reply<T> {
    Ok(Json(Data { data }))
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ErrorBody {
    error: ApiError,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    order_no: Option<OrderNo>,
    /// With `managed_elsewhere`: where the buyer can do it. Give it only to them.
    #[serde(skip_serializing_if = "Option::is_none")]
    manage_url: Option<Box<str>>,
    #[serde(flatten)]
    channel: Option<Box<ChannelFailure>>,
}

/// What `channel_failed` adds.
#[derive(Debug, Serialize, JsonSchema)]
struct ChannelFailure {
    /// With `channel_failed`: the channel's own error code or HTTP status. Null if it gave none.
    channel_code: Option<ErrorCode>,
    /// With `channel_failed`: false if the same request will fail again until somebody changes it or the account.
    retryable: bool,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        let message = message.to_string().chars().take(MAX_MESSAGE_CHARS).collect();
        Self { status, code, message, order_no: None, manage_url: None, channel: None }
    }

    /// The cause is unknown if the request that called the channel died.
    pub fn channel_failed(order_no: OrderNo, cause: Option<&OpeningFailure>) -> Self {
        let kind = cause.map_or(FailureKind::Temporary, |cause| cause.kind);
        let advice = match kind {
            FailureKind::Temporary => "the order stands and can be retried",
            FailureKind::AmountTooSmall => "the total is under the channel's minimum, so retry with another method",
            FailureKind::AmountTooLarge => "the total is over the channel's maximum, so retry with another method",
            _ => "it will refuse this request again, so check the account or retry with another method",
        };
        let error = cause.map(|cause| format!(" ({})", cause.error)).unwrap_or_default();
        let message = format!("the channel opened no session{error}; {advice}");
        let channel_code = cause.and_then(|cause| cause.error.code.clone());
        let channel = Some(Box::new(ChannelFailure { channel_code, retryable: kind == FailureKind::Temporary }));
        Self { channel, ..Self::new(StatusCode::BAD_GATEWAY, "channel_failed", message).about(order_no) }
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn unauthorized(message: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", "there is no such route")
    }

    fn unavailable(message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    pub fn about(self, order_no: OrderNo) -> Self {
        Self { order_no: Some(order_no), ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(ErrorBody { error: self })).into_response()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        let status = match refusal {
            UnknownMethod
            | UnsupportedCurrency
            | UnsupportedRenderType
            | ClientNeeded(_)
            | TotalTooLarge
            | BadOrder(_)
            | NoCommonCurrency(_)
            | UnknownAllowedMethod(_)
            | UnderMinimum { .. }
            | OverMaximum(_)
            | OddTotal { .. }
            | RefundCurrency(_) => StatusCode::BAD_REQUEST,
            NonceUsed | AnotherSystems => StatusCode::UNAUTHORIZED,
            OverRefundLimit(_) | NoRefundsIn(_) => StatusCode::FORBIDDEN,
            ProductNotFound | OrderNotFound | RefundNotFound | CaseNotFound | TaskNotFound | ReconciliationNotFound => {
                StatusCode::NOT_FOUND
            }
            LineNotFound(_) | CodeNotValid | BatchNotFound => StatusCode::NOT_FOUND,
            SubscriptionNotFound => StatusCode::NOT_FOUND,
            AlreadySubscribed | SubscriptionEnded | ChangeNotPossible(_) => StatusCode::CONFLICT,
            ReceiptInvalid(_) => StatusCode::BAD_REQUEST,
            PurchaseNotFound => StatusCode::NOT_FOUND,
            ManagedElsewhere { .. } | ReceiptOwnedElsewhere | ReceiptRevoked => StatusCode::CONFLICT,
            TooManyReceipts => StatusCode::TOO_MANY_REQUESTS,
            PromotionNotValid(_) | PromotionUsedUp(_) => StatusCode::CONFLICT,
            RequestInProgress | PriceChanged(_) | OrderNotPending | PaymentInProgress | TooManySessions => {
                StatusCode::CONFLICT
            }
            OrderNotPaid | RefundExceedsPayment(_) | RefundNotAllowed(_) | CaseResolved | ActionNotAllowed(_) => {
                StatusCode::CONFLICT
            }
            IdempotencyConflict | RefundRefConflict => StatusCode::UNPROCESSABLE_ENTITY,
            NoAccount | OverCap | PoolFull => StatusCode::SERVICE_UNAVAILABLE,
        };
        let manage_url = if let ManagedElsewhere { manage_url } = &refusal { manage_url.as_deref() } else { None };
        Self { manage_url: manage_url.map(Box::from), ..Self::new(status, (&refusal).into(), &refusal) }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        if let Error::Refused(refusal) = error {
            return refusal.into();
        }
        tracing::error!(%error, "the request failed");
        Self::unavailable(match error {
            // The log names the item. The caller may be anyone, and a key can hold an order's number.
            Error::Store(StoreError::Unreadable(_) | StoreError::UnknownKind(_)) => {
                "an item is in a format that this release cannot read. If you have rolled back, deploy the later release"
            }
            _ => "the gateway's store is busy or down: try again",
        })
    }
}

impl From<BadSignature> for ApiError {
    fn from(bad: BadSignature) -> Self {
        Self::unauthorized(bad)
    }
}

impl FromRequestParts<Deployment> for Gateway {
    type Rejection = ApiError;

    async fn from_request_parts(_: &mut Parts, deployment: &Deployment) -> Result<Self, ApiError> {
        deployment.gateway().await.map_err(ApiError::unavailable)
    }
}

/// The order number in the path. A malformed one gives 404.
pub struct OrderPath(pub OrderNo);

impl<S: Send + Sync> FromRequestParts<S> for OrderPath {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(order_no)| Self(order_no)).map_err(|_| Refusal::OrderNotFound.into())
    }
}

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    let message = || format!("the body is over {} KiB, or was cut short", limit >> 10);
    let bytes = axum::body::to_bytes(body, limit).await;
    bytes.map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", message()))
}

pub async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    parse(&read_body(body, MAX_BODY_BYTES).await?)
}

/// Reads a JSON object. An error names the field.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    // serde would also fill a struct from an array, by position.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(ApiError::bad_request("the body must be a JSON object"));
    }
    let mut reader = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| match error.path().iter().next() {
        Some(_) if error.inner().is_data() => ApiError::bad_request(error),
        _ => ApiError::bad_request(error.inner()),
    })?;
    reader.end().map(|()| value).map_err(ApiError::bad_request)
}

pub async fn wrong_method() -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route does not take this HTTP method")
}

/// Gives a function's routes their state, and answers every other path and method with an error in our envelope.
pub fn serve(routes: Router<Deployment>, deployment: Deployment) -> Router {
    routes.method_not_allowed_fallback(wrong_method).fallback(async || ApiError::not_found()).with_state(deployment)
}
