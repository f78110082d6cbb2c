//! Bringing an order's refunds to the total that its store shows.

use crate::{
    Draft, Halt,
    model::*,
    rules::{
        effects::{cases, deliveries, ownership, saving, scheduling},
        refunds::{reported, reversals},
    },
};

/// Takes one step toward `refunded_minor`. Gives whether the order has changed.
pub(super) fn follow(draft: &mut Draft<'_>, order_no: &OrderNo, charge: &SourceCharge) -> Result<bool, Halt> {
    let mut order = draft.order_as_subject(order_no)?;
    let Some(payment) = order.payment.clone().filter(|payment| payment.attempt == charge.attempt) else {
        return Ok(false);
    };
    let at_store = charge.refunded_minor.unwrap_or_default().min(payment.collected.minor());
    let booked = order.refunded_minor();
    // A refund that we sent has had its own answer, which a reading may lag.
    let newest = order.refunds.iter().rfind(|refund| refund.has_succeeded() && refund.started_by == Starter::Channel);
    match newest.cloned() {
        // The refund that it was found with has been reversed before it could be booked.
        None if payment.found_refunded && at_store < payment.collected.minor() => {
            order.payment.iter_mut().for_each(|payment| payment.found_refunded = false);
            let awaited = Work::AccountForRefund { order_no: order.no.clone() };
            scheduling::end(draft, &awaited.key(), TaskState::Withdrawn(draft.now))?;
            announce_if_unheard(draft, &mut order, &payment)?;
        }
        _ if at_store > booked => {
            let missing = payment.collected.less(payment.collected.minor() - (at_store - booked));
            if order.refunds.len() >= MAX_REFUNDS && reserved_for(&order, missing).is_none() {
                report_no_room(draft, &order, &payment, missing);
                return Ok(false);
            }
            book(draft, &mut order, &payment, missing)?;
        }
        Some(newest) if at_store < booked => {
            reversals::reverse(draft, &mut order, newest, "reversed".parse().ok())?;
            announce_if_unheard(draft, &mut order, &payment)?;
        }
        _ => return Ok(false),
    }
    saving::save(draft, order).map(|()| true)
}

fn reserved_for(order: &Order, amount: Money) -> Option<&Refund> {
    order.refunds.iter().find(|refund| refund.state == RefundState::Reserved && refund.amount == amount)
}

/// If an operator then records the wrong amount, the next reading opens another case.
fn report_no_room(draft: &mut Draft<'_>, order: &Order, payment: &Payment, missing: Money) {
    let evidence = cases::about(&order[payment.session], &payment.attempt).with("amount", &missing);
    let conflict = [order.no.as_str(), &order.refunds.len().to_string(), &missing.minor().to_string()];
    cases::open(draft, Reason::LimitReached, &conflict, evidence);
}

fn book(draft: &mut Draft<'_>, order: &mut Order, payment: &Payment, amount: Money) -> Result<(), Halt> {
    let Payment { session, attempt, .. } = payment.clone();
    let holder = Holder::Ours(order.no.clone(), session);
    // A store gives a refund no id.
    let reference = RefundRef(format!("{attempt}:{}", order.refunds.len() + 1).into());
    let mut refund = match reserved_for(order, amount).cloned() {
        Some(ours) => {
            scheduling::end(draft, &TaskKey::send_refund(&ours.no), TaskState::Succeeded(draft.now))?;
            ours
        }
        None => {
            let no = RefundNo::derive(&order.no, "store", reference.as_str());
            ownership::take(draft, &ClaimKey::refund_no(&no), holder.clone())?;
            let (state, started_by) = (RefundState::Reserved, Starter::Channel);
            Refund {
                no,
                session,
                attempt,
                reference: None,
                amount,
                state,
                started_by,
                started_at: draft.now,
                reason: None,
                operator: None,
            }
        }
    };
    let reference = refund.reference.get_or_insert(reference);
    ownership::take(draft, &ClaimKey::refund(&order[session].source.channel, reference), holder)?;
    reported::record(draft, order, refund, &RefundResult::Succeeded)
}

/// A purchase that was found already refunded was never delivered. Now that the money is back, it must be.
fn announce_if_unheard(draft: &mut Draft<'_>, order: &mut Order, before: &Payment) -> Result<(), Halt> {
    if before.found_refunded {
        let Payment { collected, paid_at, session, .. } = *before;
        let channel = order[session].source.channel.clone();
        let payload = WebhookPayload::PaymentSucceeded { price: collected, collected, channel, paid_at, late: true };
        let fulfillment = deliveries::queue_payment(draft, order, payload)?;
        order.payment.iter_mut().for_each(|payment| payment.fulfillment = fulfillment);
    }
    Ok(())
}
