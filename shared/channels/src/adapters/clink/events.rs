//! Reading a verified webhook as a fact.

use paylatch_domain::model::*;

use super::wire::Object;
use crate::Verified;

/// How many of [`TYPES`] an account needs if it maps no plan to a price.
pub(super) const TYPES_WITHOUT_PLANS: usize = 13;
pub(super) const TYPES: [&str; 27] = [
    "order.created",
    "order.next_action",
    "order.succeeded",
    "order.failed",
    "session.complete",
    "session.expired",
    "refund.succeeded",
    "refund.failed",
    "dispute.created",
    "dispute.updated",
    "dispute.won",
    "dispute.lost",
    "dispute.closed",
    "invoice.open",
    "invoice.paid",
    "invoice.void",
    "subscription.created",
    "subscription.trialing",
    "subscription.activated",
    "subscription.incomplete_expired",
    "subscription.past_due",
    "subscription.cancelled",
    "subscription.updated.plan_changed",
    "subscription.updated.plan_change_canceled",
    "subscription.updated.renewed",
    "subscription.updated.cancel_at_period_end_set",
    "subscription.updated.cancel_at_period_end_revoked",
];

pub(super) fn read(body: &[u8], has_plans: bool) -> Verified {
    let Ok(envelope) = serde_json::from_slice::<Object>(body) else { return Verified::unreadable(body) };
    let Some(type_name) = envelope.text("type") else { return Verified::unreadable(body) };
    let id = envelope.id("id").unwrap_or_else(|| Digest::of([body]).into());
    let verified = |fact| Verified { id, type_name: type_name.parse().ok(), fact };
    let reader = match type_name.as_str() {
        "order.created" | "order.next_action" | "order.succeeded" | "order.failed" => attempt,
        "session.complete" | "session.expired" => ending,
        "refund.succeeded" | "refund.failed" => refund,
        "dispute.created" | "dispute.updated" | "dispute.won" | "dispute.lost" | "dispute.closed" => dispute,
        name if has_plans && TYPES[TYPES_WITHOUT_PLANS..].contains(&name) => hint,
        _ => return verified(Fact::Unhandled),
    };
    // Older editions put the object directly in `data`.
    let Some(object) = envelope.get::<Object>("data").map(|data| data.get("object").unwrap_or(data)) else {
        return verified(Verified::unreadable(body).fact);
    };
    let fact = envelope.time("created").ok_or(Flaw::MissingTime).and_then(|at| reader(&type_name, &object, at));
    verified(fact.unwrap_or_else(|flaw| {
        let content = object.digest(&type_name);
        let names_its_order = type_name.starts_with("order.") || type_name.starts_with("session.");
        Fact::Malformed(Malformed {
            flaw,
            origin: object.origin(),
            attempt: object.id("orderId"),
            names_its_order,
            content,
        })
    }))
}

/// Whether the body's status agrees with the event's type. If it does not, the event is not acted on.
fn agrees(object: &Object, statuses: &[&str]) -> Result<(), Flaw> {
    let agrees = object.text("status").is_none_or(|status| statuses.contains(&status.as_str()));
    if agrees { Ok(()) } else { Err(Flaw::StatusDisagrees) }
}

fn origin(object: &Object) -> Result<Origin, Flaw> {
    Some(object.origin()).filter(|origin| origin.session_ref.is_some()).ok_or(Flaw::MissingId)
}

fn hint(type_name: &str, object: &Object, _: Timestamp) -> Result<Fact, Flaw> {
    let charge = object.id("invoiceId").filter(|_| type_name == "invoice.paid");
    Ok(Fact::Hint(Hint { purchase: object.id("subscriptionId").ok_or(Flaw::MissingId)?, charge }))
}

fn attempt(type_name: &str, object: &Object, at: Timestamp) -> Result<Fact, Flaw> {
    // It is booked by its invoice, whose own event names the subscription.
    if object.is_recurring() {
        return Ok(Fact::Unhandled);
    }
    let origin = origin(object)?;
    let attempt = object.id("orderId").ok_or(Flaw::MissingId)?;
    let status = match type_name {
        "order.created" => None,
        "order.next_action" => Some(Status::ActionRequired),
        "order.failed" => Some(Status::Failed(object.id("failureCode"))),
        _ => {
            agrees(object, &["success", "partial_refunded", "refunded"])?;
            Some(object.success(Some(at))?)
        }
    };
    let created_at = status.is_none().then_some(at);
    let report = status.map(|status| Report { status, at });
    Ok(Fact::Attempt(AttemptFact { origin, attempt, created_at, report, ending: None }))
}

fn ending(type_name: &str, object: &Object, at: Timestamp) -> Result<Fact, Flaw> {
    let (kind, status) = match type_name {
        "session.complete" => (EndingKind::Completed, "completed"),
        _ => (EndingKind::Expired, "expired"),
    };
    agrees(object, &[status])?;
    Ok(Fact::Ending(EndingFact { origin: origin(object)?, kind, at }))
}

fn refund(type_name: &str, object: &Object, _: Timestamp) -> Result<Fact, Flaw> {
    let (result, status) = match type_name {
        "refund.succeeded" => (RefundResult::Succeeded, "success"),
        _ => (RefundResult::Failed(object.id("failureCode")), "failed"),
    };
    agrees(object, &[status])?;
    object.refund(result).map(Fact::Refund)
}

fn dispute(type_name: &str, object: &Object, _: Timestamp) -> Result<Fact, Flaw> {
    let in_body = match object.get::<u8>("status") {
        Some(3) => Some(DisputeOutcome::Won),
        Some(4) => Some(DisputeOutcome::Lost),
        Some(5) => Some(DisputeOutcome::Withdrawn),
        _ => None,
    };
    let outcome = match (type_name, in_body) {
        ("dispute.won", None | Some(DisputeOutcome::Won)) => Some(DisputeOutcome::Won),
        ("dispute.lost", None | Some(DisputeOutcome::Lost)) => Some(DisputeOutcome::Lost),
        ("dispute.won" | "dispute.lost", _) | ("dispute.closed", None) => return Err(Flaw::StatusDisagrees),
        _ => in_body,
    };
    let reference = object.id("chargeBackId").ok_or(Flaw::MissingId)?;
    let attempt = object.id("orderId").ok_or(Flaw::MissingId)?;
    let opened = Dispute::new(reference, attempt, object.money("disputeAmount", "disputeCurrency")?);
    Ok(Fact::Dispute(Dispute { evidence_due_at: object.time("evidenceDeadline"), outcome, ..opened }))
}
