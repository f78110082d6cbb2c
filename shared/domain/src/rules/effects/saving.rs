//! Saving an order. Every rule that changes its money or its sessions saves it here, so that none can forget what must
//! follow.

use super::{caps, cases, counters, ledger, periods, scheduling, waiting};
use crate::{Draft, Halt, model::*};

/// Stores the order, with the ledger entries, tasks and wake-ups that its changes call for.
pub(crate) fn save(draft: &mut Draft<'_>, mut order: Order) -> Result<(), Halt> {
    let before = draft.order(&order.no)?;
    ledger::enter_changes(draft, &before, &order)?;
    let newest = order.newest_session().filter(|_| order.is_pending()).map(|session| session.no);
    withdraw_offers(draft, &mut order, newest);
    periods::follow_order(draft, &before, &order)?;
    caps::release_unpaid(draft, &mut order)?;
    counters::follow_order(draft, &mut order)?;
    if before.is_pending() && !order.is_pending() {
        hold_short_payment(draft, &order);
    }
    let now = draft.now;
    let doubt = |order: &Order| waiting::session_in_doubt(order, now).map(|session| (session.no, session.seen));
    if let Some((session, seen)) = doubt(&order).filter(|after| Some(*after) != doubt(&before)) {
        draft.note(Ruling::CurrentAttemptUnknown);
        scheduling::queue(draft, Work::QuerySession { order_no: order.no.clone(), session, seen });
    }
    waiting::wake_satisfied(draft, &mut order)?;
    draft.put(order);
    Ok(())
}

/// Transfers that never reached the price are surplus once the order is no longer pending.
fn hold_short_payment(draft: &mut Draft<'_>, order: &Order) {
    if let Some((no, first)) = &order.part_payment {
        draft.note(Ruling::PartsFellShort);
        cases::hold_surplus(draft, order, *no, first);
    }
}

/// Stops offering every session but `kept`, and has them closed at the channel where that can be done.
pub(crate) fn withdraw_offers(draft: &mut Draft<'_>, order: &mut Order, kept: Option<SessionNo>) {
    for session in &mut order.sessions {
        let payable = session.is_payable();
        let Stage::Opened { render, .. } = &mut session.stage else { continue };
        if (payable && Some(session.no) == kept) || render.take().is_none() {
            continue;
        }
        if payable && draft.policy.traits(&session.source).closes_sessions {
            draft.note(Ruling::SessionWithdrawn);
            scheduling::queue(draft, Work::CloseSession { order_no: order.no.clone(), session: session.no });
        }
    }
}
