//! A contradiction that no retry can mend, with its evidence, waiting for a person.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub key: CaseKey,
    pub reason: Reason,
    pub order_no: Option<OrderNo>,
    pub evidence: Evidence,
    pub opened_at: Timestamp,
    /// What an action on it would act on. With none, it can only be dismissed.
    pub matter: Option<Matter>,
    pub resolution: Option<Resolution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matter {
    Surplus(SessionNo, AttemptRef),
    RefundByHand(RefundNo),
    /// Money that no order has yet.
    Transfer(Source, Transfer),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    pub action: Action,
    pub note: String,
    /// Of the transfer, for a refund made by hand.
    pub reference: Option<RefundRef>,
    pub at: Timestamp,
    /// Of the request that resolved it.
    pub token: Token,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Accept,
    Refund,
    Dismiss,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    AmountMismatch,
    DuplicatePayment,
    PaidAfterCancel,
    SuccessChanged,
    SuccessDenied,
    PaymentStuck,
    ForeignSession,
    WrongAccount,
    OwnedElsewhere,
    AnswerMismatch,
    EndingConflict,
    MalformedEvent,
    RefundConflict,
    RefundInvalid,
    RefundExceedsPayment,
    RefundOnMixedFunding,
    RefundUnaccounted,
    RefundByHand,
    RefundStalled,
    SurplusRefundFailed,
    DisputeConflict,
    LimitReached,
    UnmatchedTransfer,
    UnreadableTransaction,
    MissingFromBooks,
    MissingFromStatement,
    StatementDiffers,
}

/// Ids, statuses, times, amounts and codes. No type that can hold free text or a buyer's details is [`Evident`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence(BTreeMap<String, String>);

pub(crate) trait Evident: Display {}

macro_rules! evident {
    ($($kind:ty),*) => { $(impl Evident for $kind {})* };
}
evident!(OrderNo, RefundNo, SessionNo, SessionRef, AttemptRef, RefundRef, EventId, AccountId, Method, Code, TaskKey);
evident!(ClaimKey, Day, Address, TransactionRef);
evident!(DisputeRef, DisputeOutcome, Money, Reason, Flaw, EndingKind, TaskKind, Failure, u32, u64, i64, &'static str);

impl Evidence {
    pub(crate) fn with(mut self, field: &'static str, value: &impl Evident) -> Self {
        self.0.insert(field.to_owned(), value.to_string());
        self
    }

    pub(crate) fn with_any(self, field: &'static str, value: Option<&impl Evident>) -> Self {
        match value {
            Some(value) => self.with(field, value),
            None => self,
        }
    }

    pub(crate) fn from_source(source: &Source) -> Self {
        Self::default().with("method", &source.channel).with("account", &source.account)
    }

    pub(crate) fn with_origin(self, origin: &Origin) -> Self {
        self.with_any("reported_order_no", origin.order_no.as_ref())
            .with_any("reported_session_no", origin.session_no.as_ref())
            .with_any("reported_session_ref", origin.session_ref.as_ref())
    }

    pub(crate) fn with_status(self, status: Option<&Status>) -> Self {
        let success = status.and_then(Status::success);
        self.with_any("reported_status", status.map(<&str>::from).as_ref())
            .with_any("priced", success.and_then(|success| success.priced.as_ref()))
            .with_any("collected", success.map(|success| &success.collected))
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(field, value)| (field.as_str(), value.as_str()))
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.0.get(field).map(String::as_str)
    }
}
