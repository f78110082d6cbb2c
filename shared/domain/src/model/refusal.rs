//! Why a request is refused. A refusal stores nothing. Each name is the API's error code.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("the nonce has been used")]
    #[strum(serialize = "unauthorized")]
    NonceUsed,
    #[error("this Idempotency-Key was used with another body")]
    IdempotencyConflict,
    #[error("the first request with this Idempotency-Key is still running")]
    RequestInProgress,
    #[error("no active product has this sku")]
    ProductNotFound,
    #[error("no order has this number")]
    OrderNotFound,
    #[error("no account is configured for this method")]
    UnknownMethod,
    #[error("this method has no enabled account for the region")]
    NoAccount,
    #[error("the product has no price in a currency that this request and method allow")]
    UnsupportedCurrency,
    #[error("render_type: this method does not offer it")]
    #[strum(serialize = "bad_request")]
    UnsupportedRenderType,
    #[error("quantity: the total is too large")]
    #[strum(serialize = "bad_request")]
    TotalTooLarge,
    #[error("the price is now {0}")]
    PriceChanged(super::Money),
    #[error("the order is paid, canceled or past its deadline")]
    OrderNotPending,
    #[error("a payment may be under way; pass force to open another session anyway")]
    PaymentInProgress,
    #[error("an order can have {} sessions", super::MAX_SESSIONS)]
    TooManySessions,
}
