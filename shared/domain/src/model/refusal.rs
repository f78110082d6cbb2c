//! Why a request is refused. A refusal stores nothing. Each name is the API's error code.

use super::{
    checkout::ClientField,
    orders::MAX_SESSIONS,
    values::{Currency, Method, Money},
};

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
    #[error("this payment would take every account of this method past a cap")]
    #[strum(serialize = "no_account")]
    OverCap,
    #[error("every address and amount for this price is reserved")]
    #[strum(serialize = "no_account")]
    PoolFull,
    #[error("client.{0}: this method needs it for this render_type")]
    #[strum(serialize = "bad_request")]
    ClientNeeded(ClientField),
    #[error("the product has no price in a currency that this request and method allow")]
    UnsupportedCurrency,
    #[error("render_type: this method does not offer it")]
    #[strum(serialize = "bad_request")]
    UnsupportedRenderType,
    #[error("quantity: the total is too large")]
    #[strum(serialize = "bad_request")]
    TotalTooLarge,
    #[error("{0}")]
    #[strum(serialize = "bad_request")]
    BadOrder(String),
    #[error("items[{0}].sku: no active product has this sku")]
    #[strum(serialize = "product_not_found")]
    LineNotFound(usize),
    #[error("{0}")]
    #[strum(serialize = "unsupported_currency")]
    NoCommonCurrency(&'static str),
    #[error("allowed_methods: no account is configured for {0}")]
    #[strum(serialize = "unknown_method")]
    UnknownAllowedMethod(Method),
    #[error("method: the total of {total} is under this method's minimum of {min}")]
    #[strum(serialize = "bad_request")]
    UnderMinimum { total: Money, min: Money },
    #[error("method: the total of {0} is over this method's maximum")]
    #[strum(serialize = "bad_request")]
    OverMaximum(Money),
    #[error("amount_minor: the total is {total}, and this method charges multiples of {step_minor} minor units")]
    #[strum(serialize = "bad_request")]
    OddTotal { total: Money, step_minor: u64 },
    #[error("promotion_code: {0}")]
    PromotionNotValid(&'static str),
    #[error("promotion_code: {0}")]
    PromotionUsedUp(&'static str),
    #[error("this code is unknown, spent, revoked or expired")]
    CodeNotValid,
    #[error("no batch of codes has this number")]
    BatchNotFound,
    #[error("no subscription has this number")]
    SubscriptionNotFound,
    #[error("this customer already has a subscription in this group")]
    AlreadySubscribed,
    #[error("the subscription has ended")]
    SubscriptionEnded,
    #[error("{0}")]
    ChangeNotPossible(&'static str),
    #[error("a store or a channel runs this subscription, and only the buyer can do this, there")]
    ManagedElsewhere { manage_url: Option<String> },
    #[error("receipt: {0}")]
    ReceiptInvalid(&'static str),
    #[error("this purchase belongs to another customer")]
    ReceiptOwnedElsewhere,
    #[error("this purchase has been refunded, revoked or canceled")]
    ReceiptRevoked,
    #[error("too many receipts that the store has not confirmed: try again in ten minutes")]
    TooManyReceipts,
    #[error("no purchase has this key")]
    PurchaseNotFound,
    #[error("the price is now {0}")]
    PriceChanged(Money),
    #[error("the order is paid, canceled or past its deadline")]
    OrderNotPending,
    #[error("a payment may be under way; pass force to open another session anyway")]
    PaymentInProgress,
    #[error("an order can have {} sessions", MAX_SESSIONS)]
    TooManySessions,
    #[error("the request must be signed by the order's own business system")]
    #[strum(serialize = "unauthorized")]
    AnotherSystems,
    #[error("the order has no payment")]
    OrderNotPaid,
    #[error("currency: must be {0}, which is what was collected")]
    #[strum(serialize = "unsupported_currency")]
    RefundCurrency(Currency),
    #[error("only {0} is left to refund")]
    RefundExceedsPayment(Money),
    #[error("{0}")]
    RefundNotAllowed(&'static str),
    #[error("this biz_refund_ref was used with another amount")]
    #[strum(serialize = "idempotency_conflict")]
    RefundRefConflict,
    #[error("your max_refund is {0} for all of an order's refunds: ask an operator who has a higher one")]
    #[strum(serialize = "forbidden")]
    OverRefundLimit(Money),
    #[error("your max_refund allows no refund in {0}")]
    #[strum(serialize = "forbidden")]
    NoRefundsIn(Currency),
    #[error("no refund has this number")]
    RefundNotFound,
    #[error("no case has this key")]
    CaseNotFound,
    #[error("the case is already resolved")]
    CaseResolved,
    #[error("this account has no such reconciliation")]
    ReconciliationNotFound,
    #[error("no task or event has this key; finished ones are kept for 90 days")]
    TaskNotFound,
    #[error("{0}")]
    ActionNotAllowed(&'static str),
}
