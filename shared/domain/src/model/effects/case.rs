//! A case is a problem that no retry can fix. It waits for a person, with the evidence.

use serde::{Deserialize, Serialize};

use super::{Evidence, Evident};
use crate::model::{
    payments::Transfer,
    values::{
        AttemptRef, CaseKey, FencingToken, OperatorName, OrderNo, RefundNo, RefundRef, SessionNo, Source, Subject,
        Timestamp, named_enum,
    },
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    #[serde(rename = "key")]
    pub key: CaseKey,
    #[serde(rename = "reason")]
    pub reason: Reason,
    #[serde(rename = "order_no")]
    pub order_no: Option<OrderNo>,
    #[serde(rename = "evidence")]
    pub evidence: Evidence,
    #[serde(rename = "opened_at")]
    pub opened_at: Timestamp,
    /// The money that `accept` and `refund` apply to, if there is any.
    #[serde(rename = "matter")]
    pub matter: Option<CaseTarget>,
    #[serde(rename = "resolution")]
    pub resolution: Option<Resolution>,
    /// How it was resolved before each time that it was opened again, oldest first.
    #[serde(rename = "earlier_resolutions", default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_resolutions: Vec<Resolution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CaseTarget {
    #[serde(rename = "surplus")]
    Surplus(SessionNo, AttemptRef),
    #[serde(rename = "refund_by_hand")]
    RefundByHand(RefundNo),
    /// A transfer that has not been matched to an order.
    #[serde(rename = "transfer")]
    Transfer(Source, Transfer),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    #[serde(rename = "action")]
    pub action: Action,
    #[serde(rename = "note")]
    pub note: String,
    /// The reference of a refund that was made by hand, or at the channel.
    #[serde(rename = "reference")]
    pub reference: Option<RefundRef>,
    #[serde(rename = "at")]
    pub at: Timestamp,
    /// The token of the request that resolved the case.
    #[serde(rename = "token")]
    pub token: FencingToken,
    /// `None` if the case closed itself, or was resolved under the first release.
    #[serde(rename = "operator", default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<OperatorName>,
}

named_enum! {
    /// What an operator does to resolve a case.
    #[derive(schemars::JsonSchema)]
    pub enum Action {
        Accept = "accept",
        Refund = "refund",
        Dismiss = "dismiss",
        Record = "record",
        Release = "release",
        Attach = "attach",
    }
}

named_enum! {
    /// Why a case was opened.
    #[derive(PartialOrd, Ord, schemars::JsonSchema)]
    pub enum Reason {
        AmountMismatch = "amount_mismatch",
        DuplicatePayment = "duplicate_payment",
        PaidAfterCancel = "paid_after_cancel",
        SuccessChanged = "success_changed",
        SuccessDenied = "success_denied",
        PaymentStuck = "payment_stuck",
        ForeignSession = "foreign_session",
        WrongAccount = "wrong_account",
        OwnedElsewhere = "owned_elsewhere",
        AnswerMismatch = "answer_mismatch",
        EndingConflict = "ending_conflict",
        MalformedEvent = "malformed_event",
        RefundConflict = "refund_conflict",
        RefundInvalid = "refund_invalid",
        RefundExceedsPayment = "refund_exceeds_payment",
        RefundOnMixedFunding = "refund_on_mixed_funding",
        RefundUnaccounted = "refund_unaccounted",
        RefundByHand = "refund_by_hand",
        RefundStalled = "refund_stalled",
        SurplusRefundFailed = "surplus_refund_failed",
        DisputeConflict = "dispute_conflict",
        LimitReached = "limit_reached",
        UnmatchedTransfer = "unmatched_transfer",
        UnreadableTransaction = "unreadable_transaction",
        MissingFromBooks = "missing_from_books",
        MissingFromStatement = "missing_from_statement",
        StatementDiffers = "statement_differs",
        DuplicateSubscription = "duplicate_subscription",
        UnclaimedPurchase = "unclaimed_purchase",
        UnknownProduct = "unknown_product",
    }
}

impl Case {
    /// `None` for money or an event that no order has.
    pub fn subject(&self) -> Option<Subject> {
        self.order_no.clone().map(Subject::Order)
    }
}

impl Evident for Reason {}
