//! Reading a verified webhook as a fact.

use paylatch_domain::model::*;

use super::{amounts, wire};
use crate::{Verified, transport::json::Object};

pub(super) const TYPES: [&str; 15] = [
    "checkout.session.completed",
    "checkout.session.async_payment_succeeded",
    "checkout.session.async_payment_failed",
    "checkout.session.expired",
    "payment_intent.succeeded",
    "payment_intent.payment_failed",
    "payment_intent.processing",
    "payment_intent.requires_action",
    "payment_intent.canceled",
    "refund.created",
    "refund.updated",
    "refund.failed",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.closed",
];

/// Whether it is one of our types from an endpoint that is set to thin payloads.
pub(super) fn is_thin(type_name: &str) -> bool {
    type_name.strip_prefix("v1.").is_some_and(|name| TYPES.contains(&name))
}

pub(super) fn read(body: &[u8], live: bool) -> Verified {
    let Some(envelope) = Object::parse(body) else { return Verified::unreadable(body) };
    let Some(type_name) = envelope.text("type") else { return Verified::unreadable(body) };
    let object = envelope.part("data").part("object");
    let names_its_order = type_name.starts_with("checkout.") || type_name.starts_with("payment_intent.");
    // Test money must never pay a live order.
    let is_our_mode = envelope.get("livemode") != Some(!live);
    let wanted = is_our_mode && TYPES.contains(&type_name.as_str()) && !amounts::is_foreign(&object);
    let fact = if is_our_mode && is_thin(&type_name) {
        // Every thin event has the same content, so they open one case between them.
        let origin = Origin::default();
        let content = Digest::of(["thin"]);
        Ok(Fact::Malformed(Malformed {
            flaw: Flaw::UnreadableBody,
            origin,
            attempt: None,
            names_its_order: false,
            content,
        }))
    } else if wanted {
        envelope.seconds("created").ok_or(Flaw::MissingTime).and_then(|at| fact(&type_name, &object, at))
    } else {
        Ok(Fact::Unhandled)
    };
    let fact = fact.unwrap_or_else(|flaw| {
        let origin = if names_its_order { wire::origin(&object) } else { Origin::default() };
        let attempt = wire::link(&object, "payment_intent");
        Fact::Malformed(Malformed { flaw, origin, attempt, names_its_order, content: object.digest(&type_name) })
    });
    let id = envelope.id("id").unwrap_or_else(|| Digest::of([body]).into());
    Verified { id, type_name: type_name.parse().ok(), fact }
}

fn fact(type_name: &str, object: &Object, at: Timestamp) -> Result<Fact, Flaw> {
    let ended = |kind| Ok(Fact::Ending(EndingFact { origin: wire::origin(object), kind, at }));
    let attempt = |field, status, ending| {
        let origin = wire::origin(object);
        let attempt = wire::link(object, field).ok_or(Flaw::MissingId)?;
        let created_at = object.seconds("created").or(Some(at));
        let report = Some(Report { status, at });
        Ok(Fact::Attempt(AttemptFact { origin, attempt, created_at, report, ending }))
    };
    let paid = object.is("payment_status", "paid");
    let completed = Some(EndingKind::Completed);
    match type_name {
        "checkout.session.expired" | "payment_intent.canceled" => ended(EndingKind::Expired),
        "checkout.session.completed" | "checkout.session.async_payment_succeeded" if paid => {
            attempt("payment_intent", wire::success(object, "amount_total", Some(at))?, completed)
        }
        "checkout.session.completed"
            if object.is("mode", "setup") && object.part("metadata").raw("paylatch_order").is_some() =>
        {
            attempt("setup_intent", wire::card_saved(object, Some(at))?, completed)
        }
        // A Checkout that is complete and unpaid has a delayed method. If it has no intent, nothing was to be paid.
        "checkout.session.completed" if object.raw("payment_intent").is_none() => ended(EndingKind::Completed),
        "checkout.session.completed" => attempt("payment_intent", Status::Pending, completed),
        "checkout.session.async_payment_failed" => attempt("payment_intent", Status::Failed(None), completed),
        "payment_intent.succeeded" if object.is("status", "succeeded") => {
            attempt("id", wire::success(object, "amount_received", Some(at))?, completed)
        }
        "checkout.session.async_payment_succeeded" | "payment_intent.succeeded" => Err(Flaw::StatusDisagrees),
        "payment_intent.payment_failed" => attempt("id", wire::decline(object), None),
        "payment_intent.processing" => attempt("id", Status::Pending, None),
        "payment_intent.requires_action" => attempt("id", Status::ActionRequired, None),
        // The event is about a bare charge, which we never make.
        _ if object.raw("payment_intent").is_none() && object.raw("charge").is_some() => Ok(Fact::Unhandled),
        _ if type_name.starts_with("refund.") => wire::refund(object).map(Fact::Refund),
        _ => wire::dispute(object).map(Fact::Dispute),
    }
}
