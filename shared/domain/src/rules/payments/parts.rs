//! Transfers that add up. Each has its own ledger entry, and together they are one payment or one surplus, which has the
//! id of the first.

use super::success;
use crate::{
    Draft, Halt,
    model::*,
    rules::effects::{cases, periods},
};

/// The order's short payment at this account, if another transfer may still join it. None may once a refund has been
/// tried, even one that failed: its case is closed, so nobody would hear of the new money. Nor may one join transfers
/// that have reached the price and were not wanted.
pub(crate) fn gathering(order: &Order, source: &Source) -> Option<(SessionNo, AttemptRef)> {
    let is_open = |(no, first): &(SessionNo, AttemptRef)| {
        let session = &order[*no];
        let is_short = session.collected_by(first).is_some_and(|total| !total.covers(session.price));
        session.source == *source && is_short && order.refunds_of(*no, first).next().is_none()
    };
    order.part_payment.clone().filter(is_open).filter(|_| can_be_paid(order))
}

pub(crate) fn can_be_paid(order: &Order) -> bool {
    matches!(order.status(), OrderStatus::Pending | OrderStatus::Expired)
}

/// Counts a transfer that has succeeded on this session toward the price, and pays the order once that is reached.
pub(crate) fn add(
    draft: &mut Draft<'_>,
    order: &mut Order,
    no: SessionNo,
    attempt: &AttemptRef,
) -> Result<Outcome, Halt> {
    let first = join(order, no, attempt);
    let (Some(total), Some(last)) = (order[no].collected_by(&first), order[no].success_of(attempt).copied()) else {
        return Ok(Outcome::Ignored);
    };
    let short = case_key(&order[no], &first);
    if total.covers(order[no].price) && !success::is_unwanted(draft, order)? {
        if first != *attempt {
            draft.note(Ruling::PartsAddedUp);
            cases::close(draft, &short, "later transfers have made up the price")?;
        }
        order[no].end(Some(EndingKind::Completed));
        return success::accept(draft, order, no, &first, &last, Refunded::Nothing).map(|()| Outcome::Applied);
    }
    draft.note(Ruling::PartReceived);
    // The order follows one short payment at a time. One that it is already following is at another account.
    let is_followed = order.part_payment.as_ref().is_none_or(|(_, other)| *other == first) || !order.is_pending();
    if is_followed {
        order.part_payment = Some((no, first.clone()));
    }
    if is_followed && order.is_pending() {
        return Ok(Outcome::Applied);
    }
    // A case that was opened for less must show the new total to a person.
    if let Some(mut case) = draft.read::<Case>(&short)? {
        case.evidence = cases::with_parts(case.evidence, &order[no], &first);
        case.earlier_resolutions.extend(case.resolution.take_if(|resolution| resolution.action == Action::Dismiss));
        draft.put(case);
    }
    if !total.covers(order[no].price) {
        return Ok(cases::hold_surplus(draft, order, no, &first));
    }
    // Nothing is missing, but the order's subscription has no use for the money.
    let reason = if periods::has_lapsed(draft, order)? { Reason::PaidAfterCancel } else { Reason::DuplicatePayment };
    Ok(cases::hold_surplus_as(draft, reason, &order[no], &first))
}

/// Makes the transfer a part of the order's short payment, if it has one on this session. Gives the id of the whole.
pub(crate) fn join(order: &mut Order, no: SessionNo, attempt: &AttemptRef) -> AttemptRef {
    let first = gathering(order, &order[no].source).filter(|(session, _)| *session == no).map(|(_, first)| first);
    if let Some(stored) = order[no].attempt_mut(attempt) {
        stored.part_of = first.clone();
    }
    first.unwrap_or(attempt.clone())
}

/// Closes the case that was opened when this money was still short, if there is one.
pub(crate) fn close_case(
    draft: &mut Draft<'_>,
    order_no: &OrderNo,
    no: SessionNo,
    first: &AttemptRef,
    why: &str,
) -> Result<(), Halt> {
    let key = case_key(&draft.order(order_no)?[no], first);
    cases::close(draft, &key, why)
}

fn case_key(session: &Session, first: &AttemptRef) -> CaseKey {
    cases::key(Reason::AmountMismatch, &[ClaimKey::attempt(&session.source.channel, first).as_str()])
}
