//! Reading Stripe's objects into the core's types.

use std::str::FromStr;

use paylatch_domain::model::*;

use super::amounts;
use crate::transport::json::Object;

/// An id, whether or not its object was expanded in its place.
pub(super) fn link<T: FromStr>(object: &Object, field: &str) -> Option<T> {
    object.id(field).or_else(|| object.part(field).id("id"))
}

/// The id of a Checkout Session's intent, which is a SetupIntent if it only saves a card.
pub(super) fn intent_of(checkout: &Object) -> Option<String> {
    link(checkout, "payment_intent").or_else(|| link(checkout, "setup_intent"))
}

/// A saved card is a success for no money.
pub(super) fn card_saved(object: &Object, at: Option<Timestamp>) -> Result<Status, Flaw> {
    let currency = object.part("metadata").id("paylatch_currency").ok_or(Flaw::InvalidAmount)?;
    Ok(Status::Succeeded(Success { priced: None, collected: Money::zero(currency), paid_at: at }))
}

/// Our references on a Checkout Session or a PaymentIntent.
pub(super) fn origin(object: &Object) -> Origin {
    let metadata = object.part("metadata");
    Origin {
        order_no: metadata.id("paylatch_order").or(object.id("client_reference_id")),
        session_no: metadata.id("paylatch_session").map(SessionNo),
        // An intent made by a Checkout Session doesn't name it.
        session_ref: object.id("id").filter(|_| !metadata.is("paylatch_via", "checkout")),
    }
}

pub(super) fn success(object: &Object, field: &str, paid_at: Option<Timestamp>) -> Result<Status, Flaw> {
    Ok(Status::Succeeded(Success { priced: None, collected: amounts::read(object, field)?, paid_at }))
}

pub(super) fn decline(intent: &Object) -> Status {
    let error: Object = intent.get("last_payment_error").or_else(|| intent.get("last_setup_error")).unwrap_or_default();
    Status::Failed(error.id("code").or(error.id("decline_code")))
}

/// Whether anybody has tried to pay. An intent that is new, or was canceled unused, is not an attempt.
pub(super) fn was_tried(intent: &Object) -> bool {
    let idle = ["requires_payment_method", "canceled"].iter().any(|status| intent.is("status", status));
    !idle || ["last_payment_error", "last_setup_error", "latest_charge"].iter().any(|field| intent.raw(field).is_some())
}

/// Whether it is a voucher or a bank transfer, which the buyer has days to pay.
pub(super) fn awaits_offline_payment(intent: &Object) -> bool {
    let action = intent.part("next_action").text("type").unwrap_or_default();
    action.ends_with("_display_details")
        || ["display_bank_transfer_instructions", "verify_with_microdeposits"].contains(&action.as_str())
}

pub(super) fn attempt_answer(intent: &Object) -> Result<AttemptAnswer, Flaw> {
    let charge = intent.part("latest_charge");
    let status = match intent.text("status").as_deref() {
        Some("succeeded") if intent.is("object", "setup_intent") => Some(card_saved(intent, None)?),
        Some("succeeded") => Some(success(intent, "amount_received", charge.seconds("created"))?),
        Some("processing" | "requires_capture") => Some(Status::Pending),
        Some("requires_action" | "requires_confirmation") => Some(Status::ActionRequired),
        Some("requires_payment_method" | "canceled") => Some(decline(intent)),
        _ => None,
    };
    let refunded = match (charge.get("refunded"), charge.get::<u64>("amount_refunded")) {
        (Some(true), _) => Refunded::Fully,
        (_, Some(1..)) => Refunded::Partly,
        _ => Refunded::Nothing,
    };
    let attempt = intent.id("id").ok_or(Flaw::MissingId)?;
    let created_at = intent.seconds("created");
    Ok(AttemptAnswer { origin: origin(intent), attempt, created_at, status, refunded })
}

pub(super) fn refund(refund: &Object) -> Result<RefundFact, Flaw> {
    let result = match refund.text("status").as_deref() {
        Some("succeeded") => RefundResult::Succeeded,
        Some("failed" | "canceled") => RefundResult::Failed(refund.id("failure_reason").or(refund.id("status"))),
        _ => RefundResult::Pending,
    };
    Ok(RefundFact {
        attempt: link(refund, "payment_intent").ok_or(Flaw::MissingId)?,
        refund: refund.id("id").ok_or(Flaw::MissingId)?,
        refund_no: refund.part("metadata").id("paylatch_refund"),
        amount: amounts::read(refund, "amount")?,
        result,
    })
}

pub(super) fn dispute(dispute: &Object) -> Result<Dispute, Flaw> {
    let status = dispute.text("status");
    let stage = match status.as_deref() {
        Some(status) if status.starts_with("warning_") => Some(DisputeStage::Inquiry),
        // A dispute can be prevented at either stage.
        None | Some("prevented") => None,
        Some(_) => Some(DisputeStage::Chargeback),
    };
    let outcome = match status.as_deref() {
        Some("won") => Some(DisputeOutcome::Won),
        Some("lost") => Some(DisputeOutcome::Lost),
        Some("warning_closed" | "prevented") => Some(DisputeOutcome::Withdrawn),
        _ => None,
    };
    let reference = dispute.id("id").ok_or(Flaw::MissingId)?;
    let attempt = link(dispute, "payment_intent").ok_or(Flaw::MissingId)?;
    let evidence_due_at = dispute.part("evidence_details").seconds("due_by");
    Ok(Dispute {
        evidence_due_at,
        outcome,
        stage,
        ..Dispute::new(reference, attempt, amounts::read(dispute, "amount")?)
    })
}
