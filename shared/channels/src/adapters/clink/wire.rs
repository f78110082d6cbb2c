//! Reading Clink's objects into the core's types.

use std::ops::Deref;

use paylatch_domain::model::*;
use serde::Deserialize;

use crate::transport::json;

#[derive(Deserialize)]
pub(super) struct Object(json::Object);

impl Deref for Object {
    type Target = json::Object;

    fn deref(&self) -> &json::Object {
        &self.0
    }
}

impl Object {
    pub(super) fn money(&self, amount: &str, currency: &str) -> Result<Money, Flaw> {
        self.major(amount, self.id(currency))
    }

    pub(super) fn is_recurring(&self) -> bool {
        self.is("type", "recurring")
    }

    pub(super) fn is_paid(&self) -> bool {
        ["success", "partial_refunded", "refunded"].iter().any(|status| self.is("status", status))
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
        // A renewal may repeat the first checkout's references, or have none.
        let origin = if self.is_recurring() { Origin::default() } else { self.origin() };
        // `createTime` is not reliably there, so only `order.created` dates an attempt.
        Ok(AttemptAnswer { origin, attempt, created_at: None, status, refunded })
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
}
