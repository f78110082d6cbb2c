//! Opening a case, and closing one whose problem has gone away.

use super::scheduling;
use crate::{Draft, Halt, model::*};

/// Opens a case, unless it exists. `conflict` makes the case's key. It must name what is in conflict, and never the
/// event that showed it, so that a replay opens no second case.
pub(crate) fn open(draft: &mut Draft<'_>, reason: Reason, conflict: &[&str], evidence: Evidence) -> Outcome {
    open_about(draft, reason, conflict, evidence, None)
}

pub(crate) fn key(reason: Reason, conflict: &[&str]) -> CaseKey {
    CaseKey(format!("{reason}:{}", Digest::of(conflict)).into())
}

/// The same as [`open`], for a case about money that an operator can accept or refund.
pub(crate) fn open_about(
    draft: &mut Draft<'_>,
    reason: Reason,
    conflict: &[&str],
    evidence: Evidence,
    target: Option<CaseTarget>,
) -> Outcome {
    let key = key(reason, conflict);
    if draft.assume_absent::<Case>(&key).is_none() {
        scheduling::queue(draft, Work::OpenCase { case: key.clone(), desk_told: false });
        draft.put(Case {
            key,
            reason,
            order_no: draft.subject_order_no(),
            evidence,
            opened_at: draft.now,
            matter: target,
            resolution: None,
            earlier_resolutions: Vec::new(),
        });
    }
    Outcome::Case(reason)
}

/// Closes the case if it is open, because nothing is left for a person to decide.
pub(crate) fn close(draft: &mut Draft<'_>, key: &CaseKey, why: &str) -> Result<(), Halt> {
    if let Some(case) = draft.read::<Case>(key)?.filter(|case| case.resolution.is_none()) {
        draft.note(Ruling::CaseClosedItself);
        let resolution = Resolution {
            action: Action::Dismiss,
            note: format!("Closed by paylatch: {why}"),
            reference: None,
            at: draft.now,
            token: FencingToken(draft.random),
            operator: None,
        };
        draft.put(Case { resolution: Some(resolution), ..case });
    }
    Ok(())
}

/// The evidence that is common to every case about one of a session's attempts.
pub(crate) fn about(session: &Session, attempt: &AttemptRef) -> Evidence {
    Evidence::from_source(&session.source)
        .with("session_no", &session.no)
        .with_any("session_ref", session.reference())
        .with("attempt_ref", attempt)
}

pub(crate) fn about_refund(order: &Order, refund: &Refund) -> Evidence {
    about(&order[refund.session], &refund.attempt).with("refund_no", &refund.no).with("amount", &refund.amount)
}

/// Opens a case because a session was given an id that belongs to another session.
pub(crate) fn owned_elsewhere(
    draft: &mut Draft<'_>,
    key: &ClaimKey,
    (order, session): (&Order, SessionNo),
    holder: &Holder,
    mut evidence: Evidence,
) -> Outcome {
    if let Holder::Ours(owner, owner_session) = holder {
        evidence = evidence.with("owner_order_no", owner).with("owner_session_no", owner_session);
    }
    open(draft, Reason::OwnedElsewhere, &[key.as_str(), order.no.as_str(), &session.to_string()], evidence)
}

/// Opens the case for transfers that have not paid the order.
pub(crate) fn hold_surplus(draft: &mut Draft<'_>, order: &Order, no: SessionNo, first: &AttemptRef) -> Outcome {
    let reason = match order.status() {
        OrderStatus::Pending | OrderStatus::Expired | OrderStatus::Canceled => Reason::AmountMismatch,
        OrderStatus::Paid | OrderStatus::PartiallyRefunded | OrderStatus::Refunded => Reason::DuplicatePayment,
    };
    hold_surplus_as(draft, reason, &order[no], first)
}

pub(crate) fn hold_surplus_as(draft: &mut Draft<'_>, reason: Reason, session: &Session, first: &AttemptRef) -> Outcome {
    let evidence = with_parts(about(session, first).with("price", &session.price), session, first);
    let claim = ClaimKey::attempt(&session.source.channel, first);
    open_about(draft, reason, &[claim.as_str()], evidence, Some(CaseTarget::Surplus(session.no, first.clone())))
}

/// Adds what the transfers come to, and how many they are.
pub(crate) fn with_parts(evidence: Evidence, session: &Session, first: &AttemptRef) -> Evidence {
    let later = session.attempts.iter().filter(|attempt| attempt.part_of.as_ref() == Some(first)).count();
    evidence.with_any("collected", session.collected_by(first).as_ref()).with("transfers", &(later as u64 + 1))
}
