//! Clink's JSON. Any field may be absent, null or of another type, so each is kept raw and read on demand.

use std::{collections::BTreeMap, str::FromStr};

use paylatch_domain::model::*;
use serde::Deserialize;
use serde_json::value::RawValue;

/// Times beyond the year 9999 cannot be written as RFC 3339.
const LATEST_MS: i64 = 253_000_000_000_000;

#[derive(Deserialize)]
pub(super) struct Object(BTreeMap<String, Box<RawValue>>);

impl Object {
    pub(super) fn raw(&self, field: &str) -> Option<&str> {
        self.0.get(field).map(|raw| raw.get()).filter(|raw| *raw != "null")
    }

    pub(super) fn get<T: serde::de::DeserializeOwned>(&self, field: &str) -> Option<T> {
        serde_json::from_str(self.raw(field)?).ok()
    }

    /// Clink writes a missing reference as the word `null`, or as a space.
    pub(super) fn text(&self, field: &str) -> Option<String> {
        self.get::<String>(field).filter(|text| text != "null" && !text.trim().is_empty())
    }

    pub(super) fn id<T: FromStr>(&self, field: &str) -> Option<T> {
        self.text(field)?.parse().ok()
    }

    /// Unix milliseconds, or RFC 3339 as in older editions of the API.
    pub(super) fn time(&self, field: &str) -> Option<Timestamp> {
        let from_text = || Some(self.id::<jiff::Timestamp>(field)?.as_millisecond());
        self.get::<i64>(field).or_else(from_text).filter(|ms| (1..LATEST_MS).contains(ms)).map(Timestamp)
    }

    /// Major units, as a JSON number or a string. The digits never pass through a float.
    pub(super) fn money(&self, amount: &str, currency: &str) -> Result<Money, Flaw> {
        let read =
            || Money::from_major(&self.text(amount).or(self.raw(amount).map(str::to_owned))?, self.id(currency)?).ok();
        read().ok_or(Flaw::InvalidAmount)
    }

    pub(super) fn origin(&self) -> Origin {
        Origin { order_no: self.id("merchantReferenceId"), session_no: None, session_ref: self.id("sessionId") }
    }

    /// `amountSubtotal` is what we asked for; `amountTotal` is what the buyer paid, perhaps in a local currency.
    pub(super) fn success(&self, reported_at: Option<Timestamp>) -> Result<Status, Flaw> {
        let priced =
            self.raw("amountSubtotal").map(|_| self.money("amountSubtotal", "originalCurrency")).transpose()?;
        let collected = self.money("amountTotal", "paymentCurrency")?;
        Ok(Status::Succeeded(Success { priced, collected, paid_at: self.time("paymentTime").or(reported_at) }))
    }

    pub(super) fn attempt_answer(&self) -> Result<AttemptAnswer, Flaw> {
        let (status, refunded) = match self.text("status").as_deref() {
            Some("created" | "pending") => (Some(Status::Pending), Refunded::Nothing),
            Some("requires_action") => (Some(Status::ActionRequired), Refunded::Nothing),
            Some("failed") => (Some(Status::Failed(self.id("failureCode"))), Refunded::Nothing),
            Some("success") => (Some(self.success(None)?), Refunded::Nothing),
            Some("partial_refunded") => (Some(self.success(None)?), Refunded::Partly),
            Some("refunded") => (Some(self.success(None)?), Refunded::Fully),
            _ => (None, Refunded::Nothing),
        };
        let attempt = self.id("orderId").ok_or(Flaw::MissingId)?;
        // `createTime` is not reliably there, so only `order.created` dates an attempt.
        Ok(AttemptAnswer { origin: self.origin(), attempt, created_at: None, status, refunded })
    }

    pub(super) fn refund(&self, result: RefundResult) -> Result<RefundFact, Flaw> {
        Ok(RefundFact {
            attempt: self.id("orderId").ok_or(Flaw::MissingId)?,
            refund: self.id("refundId").ok_or(Flaw::MissingId)?,
            refund_no: self.id("refundMerchantOrderId"),
            amount: self.money("refundAmount", "refundCurrency")?,
            result,
        })
    }

    pub(super) fn ending(&self) -> Option<EndingKind> {
        match self.text("status")?.as_str() {
            "completed" => Some(EndingKind::Completed),
            "expired" => Some(EndingKind::Expired),
            _ => None,
        }
    }

    pub(super) fn digest(&self, type_name: &str) -> Digest {
        Digest::of(self.0.iter().flat_map(|(field, raw)| [field.as_str(), raw.get()]).chain([type_name]))
    }
}
