//! The evidence that goes with a case or an alert.

use std::{collections::BTreeMap, fmt::Display};

use serde::{Deserialize, Serialize};

use crate::model::{
    intake::Flaw,
    payments::{EndingKind, Origin, Status},
    refunds::{DisputeOutcome, DisputeStage},
    values::{
        AccountId, Address, AttemptRef, ClaimKey, Day, DisputeRef, ErrorCode, EventId, Failure, Method, MirrorKey,
        Money, OrderNo, ProductRef, RefundNo, RefundRef, SessionNo, SessionRef, Source, SubscriptionNo, SystemName,
        TaskKey, TransactionRef,
    },
};

/// Named ids, statuses, times, amounts and codes. It accepts no type that could hold free text or a buyer's details.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence(BTreeMap<String, String>);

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

pub(crate) trait Evident: Display {}

macro_rules! evident {
    ($($kind:ty),*) => { $(impl Evident for $kind {})* };
}
evident!(
    OrderNo, RefundNo, SessionNo, SessionRef, AttemptRef, RefundRef, EventId, AccountId, Method, ErrorCode, TaskKey
);
evident!(ClaimKey, Day, Address, TransactionRef, SystemName, DisputeStage, SubscriptionNo, MirrorKey, ProductRef);
evident!(DisputeRef, DisputeOutcome, Money, Flaw, EndingKind, Failure, u32, u64, i64, &'static str);
